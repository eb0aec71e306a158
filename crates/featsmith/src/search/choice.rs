//! Picks among a search's offers and the raw columns, and scores that pick on folds that did not make it.

use super::prepared::{Prepared, Trained};
use super::{Judge, Offer, Problem, Proposal, Standard, Trial};
use crate::Result;
use crate::linear::glm::Glm;
use crate::table::{Fold, Matrix, Target, stats};

/// By how many standard errors an offer must beat a constant prediction, so that noise claims no gain. Features that
/// have each paid a price need the first. Others, and predictions that only win when moved toward the constant, need
/// the second.
const MARGIN_OVER_CONSTANT: f64 = 1.5;
const WIDE_MARGIN: f64 = 3.0;
/// A linear model of features yields to the raw columns if they beat it by so many standard errors, and by this share
/// of a constant's loss. A lesser difference is a tie, which the model that can be read wins.
const MARGIN_OF_RAW_COLUMNS: f64 = 1.5;
const LEAST_LEAD_OF_RAW_COLUMNS: f64 = 0.01;

/// The driver's decision.
pub(super) struct Verdict {
    /// The position of the chosen offer, or `None` for no features.
    pub offer: Option<usize>,
    /// Whether a model with no features is a constant, and not the learner on the raw columns.
    pub is_constant: bool,
    /// Each fold as predicted by what the other folds would have chosen.
    pub trial: Option<Trial>,
}

impl Verdict {
    /// The learner on the raw columns.
    pub fn raw(proposal: &Proposal) -> Self {
        Self { offer: None, is_constant: false, trial: proposal.baseline.clone() }
    }
}

/// A trial with its loss on each row and its merit on each fold.
struct Entry<'a> {
    offer: Option<usize>,
    trial: &'a Trial,
    losses: Vec<Vec<f64>>,
    merits: Vec<f64>,
}

pub(super) fn decide(judge: &Judge, proposal: &Proposal) -> Result<Verdict> {
    let verdict = by_trials(judge, proposal)?;
    let is_in_doubt = proposal.standard.is_some() && judge.control.watch.is_cut_short();
    Ok(match verdict.offer.filter(|_| is_in_doubt) {
        Some(offer) if loses_to_standby(judge, &proposal.offers[offer])? => Verdict::raw(proposal),
        _ => verdict,
    })
}

/// Whether the standby beats an offer that no trial speaks for. A search's own linear model is one, since a stop may
/// have left it far behind those of the folds.
fn loses_to_standby(judge: &Judge, offer: &Offer) -> Result<bool> {
    let (problem, watch) = (judge.problem, &judge.control.watch);
    let Some(standby) = judge.standby.get().filter(|_| offer.keeps_linear || offer.trial.is_none()) else {
        return Ok(false);
    };
    judge.control.parallel(|| {
        let prepared = Prepared::in_time(problem, &offer.design, &standby.rows, watch);
        let learner = prepared.learner_of(problem, offer, watch)?;
        Ok(standby.beats(problem, &Trained { representation: prepared.representation, learner }, watch))
    })
}

fn by_trials(judge: &Judge, proposal: &Proposal) -> Result<Verdict> {
    let (problem, folds) = (judge.problem, &proposal.folds);
    let offers = || proposal.offers.iter().enumerate().filter(|(_, offer)| !offer.design.features.is_empty());
    let enter = |offer: Option<usize>, trial| -> Result<Entry> {
        let losses = trial_losses(problem, folds, trial);
        Ok(Entry { offer, trial, merits: merits(judge, folds, trial, || &losses)?, losses })
    };
    let measured = offers().filter_map(|(position, offer)| Some(enter(Some(position), offer.trial.as_ref()?)));
    let entries = measured.collect::<Result<Vec<Entry>>>()?;
    let flat = || constant(problem, folds);
    let is_cut_short = judge.control.watch.is_cut_short();
    let raw = proposal.baseline.as_ref().map(|trial| enter(None, trial)).transpose()?;
    let yields_to_raw = |trial: &Trial| {
        let may_yield = proposal.standard == Some(Standard::Constant { may_yield: true });
        may_yield && raw.as_ref().is_some_and(|raw| clearly_beats(problem, folds, raw.trial, trial))
    };
    let plain = || match proposal.standard {
        // A search that was cut short has not shown that the raw columns know nothing.
        Some(Standard::Constant { .. }) if !is_cut_short && !yields_to_raw(&flat()) => {
            Verdict { offer: None, is_constant: true, trial: Some(flat()) }
        }
        _ => Verdict::raw(proposal),
    };
    if entries.is_empty() {
        let unmeasured = |(position, _)| Verdict { offer: Some(position), is_constant: false, trial: None };
        return Ok(offers().next().map_or_else(plain, unmeasured));
    }
    let best = |without: Option<usize>| {
        let merit = |entry: &Entry| -> f64 { others(&entry.merits, without).sum() };
        entries.iter().fold(&entries[0], |best, entry| if merit(entry) > merit(best) { entry } else { best })
    };
    let winner = best(None);
    let held_out: Trial =
        (0..folds.len()).map(|fold| best(Some(fold).filter(|_| folds.len() > 1)).trial[fold].clone()).collect();
    let beats_raw = match (proposal.standard, &raw) {
        (Some(_), Some(raw)) if is_cut_short && raw.merits.iter().sum::<f64>() > winner.merits.iter().sum() => false,
        (Some(Standard::RawColumns(margin)), Some(raw)) if judge.has_own_metric() && margin >= 0.0 => {
            winner.merits.iter().sum::<f64>() > raw.merits.iter().sum()
        }
        (Some(Standard::RawColumns(margin)), Some(raw)) => advantage(&winner.losses, &raw.losses) > margin,
        _ => !yields_to_raw(&held_out),
    };
    let is_waived = matches!(proposal.standard, None | Some(Standard::Waived));
    let stands = beats_raw && (is_waived || has_signal(judge, folds, &held_out, &flat(), proposal.standard));
    Ok(if stands { Verdict { offer: winner.offer, is_constant: false, trial: Some(held_out) } } else { plain() })
}

/// What offers are compared by on each fold, higher being better: the user's own metric, or else minus the loss.
pub(super) fn merits<L: AsRef<[Vec<f64>]>>(
    judge: &Judge,
    folds: &[Fold],
    trial: &Trial,
    losses: impl FnOnce() -> L,
) -> Result<Vec<f64>> {
    match judge.has_own_metric() {
        true => judge.scores(folds, trial),
        false => Ok(losses().as_ref().iter().map(|rows| -rows.iter().sum::<f64>()).collect()),
    }
}

fn others(values: &[f64], without: Option<usize>) -> impl Iterator<Item = f64> {
    values.iter().enumerate().filter(move |(fold, _)| Some(*fold) != without).map(|(_, value)| *value)
}

/// Whether one trial beats another by more than luck, and by enough to matter.
fn clearly_beats(problem: &Problem, folds: &[Fold], trial: &Trial, rival: &Trial) -> bool {
    let measure = |trial: &Trial| {
        let losses = folds.iter().zip(trial).map(|(fold, predictions)| linear_losses(problem, &fold.test, predictions));
        // The rows of one stretch of time share the luck of its level.
        let per_unit =
            |losses: Vec<f64>| if problem.fold_rule.looks_forward() { vec![losses.iter().sum()] } else { losses };
        losses.map(per_unit).collect::<Vec<Vec<f64>>>()
    };
    let (losses, rival_losses) = (measure(trial), measure(rival));
    let least_lead = LEAST_LEAD_OF_RAW_COLUMNS * total(&measure(&constant(problem, folds)));
    total(&rival_losses) - total(&losses) > least_lead && advantage(&losses, &rival_losses) > MARGIN_OF_RAW_COLUMNS
}

/// Whether a linear model of priced features would stand against a constant.
pub(super) fn beats_a_constant(judge: &Judge, folds: &[Fold], trial: &Trial) -> bool {
    has_signal(judge, folds, trial, &constant(judge.problem, folds), Some(Standard::Constant { may_yield: false }))
}

/// Whether the predictions know anything of the target. An overfitted learner, such as a full tree, can lose to a
/// constant and still do so, and then its predictions moved halfway to that constant win. A linear one must not lose.
fn has_signal(judge: &Judge, folds: &[Fold], trial: &Trial, flat: &Trial, standard: Option<Standard>) -> bool {
    let (problem, is_priced) = (judge.problem, matches!(standard, Some(Standard::Constant { .. })));
    let measure = |trial: &Trial| match is_priced {
        true => folds.iter().zip(trial).map(|(fold, own)| linear_losses(problem, &fold.test, own)).collect(),
        false => trial_losses(problem, folds, trial),
    };
    let constant_losses = &measure(flat);
    let toward_constant = |share: f64| {
        let blend = |(flat, own): (&Matrix, &Matrix)| {
            let mix =
                |(a, b): (&[f64], &[f64])| a.iter().zip(b).map(|(a, b)| a + share * (b - a)).collect::<Vec<f64>>();
            Matrix::from_columns(own.rows(), own.columns().zip(flat.columns()).map(mix))
        };
        measure(&flat.iter().zip(trial).map(blend).collect())
    };
    let losses = toward_constant(0.0);
    if judge.hooks.has_linear_learner(&problem.options) && total(&losses) >= total(constant_losses) {
        return false;
    }
    // Where a few huge targets hold all the loss, no gain is many standard errors, but half of it is not luck.
    total(&losses) < 0.5 * total(constant_losses)
        || advantage(&losses, constant_losses) > if is_priced { MARGIN_OVER_CONSTANT } else { WIDE_MARGIN }
        || advantage(&toward_constant(0.5), constant_losses) > WIDE_MARGIN
        || advantage(&toward_constant(0.9), constant_losses) > WIDE_MARGIN
}

fn total(losses: &[Vec<f64>]) -> f64 {
    losses.iter().flatten().sum()
}

/// The best predictions that read no input.
pub(super) fn constant(problem: &Problem, folds: &[Fold]) -> Trial {
    let of_fold = |Fold { train, test }: &Fold| {
        let intercepts = Glm::null_intercepts(&problem.response(train), &problem.objective);
        problem.predict(test, Matrix::from_columns(test.len(), intercepts.into_iter().map(|sum| vec![sum; test.len()])))
    };
    folds.iter().map(of_fold).collect()
}

/// For each fold, the [`losses`] of its test rows, or of its entities.
pub(super) fn trial_losses(problem: &Problem, folds: &[Fold], trial: &Trial) -> Vec<Vec<f64>> {
    let of_fold = |(fold, predictions): (&Fold, &Matrix)| {
        problem.units.pooled(&fold.test, losses(problem, &fold.test, predictions))
    };
    folds.iter().zip(trial).map(of_fold).collect()
}

/// Each row's weighted error. For classes it is the Brier score, which stays finite for
/// learners that give a probability of zero.
pub(super) fn losses(problem: &Problem, rows: &[u32], predictions: &Matrix) -> Vec<f64> {
    let loss = |(i, &row): (usize, &u32)| {
        let loss = match &problem.target {
            Target::Numbers(values) => problem.objective.error(values[row as usize], predictions.at(i, 0)),
            Target::Classes { labels, count } => (0..*count)
                .map(|class| {
                    0.5 * (f64::from(labels[row as usize] as usize == class) - predictions.at(i, class)).powi(2)
                })
                .sum(),
        };
        stats::weight(problem.weights.as_deref(), row as usize) * if loss.is_finite() { loss } else { 1e305 }
    };
    rows.iter().enumerate().map(loss).collect()
}

/// The losses of some rows or their entities under the linear learner. That never gives a probability of zero, and the
/// log loss shows a rare class's signal far better.
fn linear_losses(problem: &Problem, rows: &[u32], predictions: &Matrix) -> Vec<f64> {
    let Target::Classes { labels, .. } = &problem.target else {
        return problem.units.pooled(rows, losses(problem, rows, predictions));
    };
    let loss = |(i, &row): (usize, &u32)| {
        let probability = predictions.at(i, labels[row as usize] as usize);
        -stats::weight(problem.weights.as_deref(), row as usize) * probability.max(1e-9).ln()
    };
    problem.units.pooled(rows, rows.iter().enumerate().map(loss).collect())
}

/// By how many standard errors of the paired differences `losses` lie below `rival`.
pub(super) fn advantage(losses: &[Vec<f64>], rival: &[Vec<f64>]) -> f64 {
    let gains: Vec<f64> = rival.iter().flatten().zip(losses.iter().flatten()).map(|(rival, own)| rival - own).collect();
    let (mean, spread) = stats::mean_and_spread(&gains, None);
    if mean == 0.0 { 0.0 } else { mean / spread * (gains.len() as f64).sqrt() }
}
