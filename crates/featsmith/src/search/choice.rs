//! Picks among a search's offers and the raw columns, and scores that pick on folds that did not make it.

use super::blend::blended_trial;
use super::comparison::{advantage, constant, linear_losses, losses_within_entities, total, trial_losses};
use super::judge::Judge;
use super::offer::{Offer, Trial};
use super::problem::Problem;
use super::proposal::{Proposal, Standard};
use crate::Result;
use crate::objective::Link;
use crate::table::Fold;

/// By how many standard errors an offer must beat a constant prediction, so that noise claims no gain. Features that
/// have each paid a price need the first. Others, and predictions that only win when moved toward the constant, need
/// the second.
const MARGIN_OVER_CONSTANT: f64 = 1.5;
const WIDE_MARGIN: f64 = 3.0;
/// Where a few huge targets hold all the loss, no gain is many standard errors. But one that leaves only this share of
/// the loss is not luck.
const SURE_SHARE: f64 = 0.5;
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
struct Contestant<'a> {
    /// The position of its offer, or `None` for the raw columns.
    offer: Option<usize>,
    trial: &'a Trial,
    losses: Vec<Vec<f64>>,
    merits: Vec<f64>,
}

impl<'a> Contestant<'a> {
    fn new(judge: &Judge, folds: &[Fold], offer: Option<usize>, trial: &'a Trial) -> Result<Self> {
        let losses = trial_losses(judge.problem, folds, trial);
        let merits = merits(judge, folds, trial, || &losses)?;
        Ok(Self { offer, trial, losses, merits })
    }

    fn total_merit(&self) -> f64 {
        self.merits.iter().sum()
    }
}

/// The raw columns and the constant, which the best offer must beat as far as the proposal's standard says.
struct Alternatives<'a> {
    judge: &'a Judge<'a>,
    proposal: &'a Proposal,
    /// `None` when the fit was stopped before the raw columns were measured.
    raw: Option<Contestant<'a>>,
    is_cut_short: bool,
}

impl<'a> Alternatives<'a> {
    fn new(judge: &'a Judge<'a>, proposal: &'a Proposal) -> Result<Self> {
        let is_cut_short = judge.control.watch.is_cut_short();
        let raw = match &proposal.baseline {
            Some(trial) => Some(Contestant::new(judge, &proposal.folds, None, trial)?),
            None => None,
        };
        Ok(Self { judge, proposal, raw, is_cut_short })
    }

    /// Whether the `winner` stands against the raw columns. `held_out` is the trial of the choice itself.
    fn raw_is_beaten(&self, winner: &Contestant, held_out: &Trial) -> bool {
        let (Some(standard), Some(raw)) = (self.proposal.standard, &self.raw) else { return true };
        if self.is_cut_short && raw.total_merit() > winner.total_merit() {
            return false;
        }
        let Standard::RawColumns(margin) = standard else { return !self.yields_to_raw(held_out) };
        if self.judge.has_chosen_metric() && margin >= 0.0 {
            winner.total_merit() > raw.total_merit()
        } else {
            advantage(&winner.losses, &raw.losses) > margin
        }
    }

    /// Whether a trial stands against the constant.
    fn constant_is_beaten(&self, trial: &Trial) -> bool {
        let folds = &self.proposal.folds;
        match self.proposal.standard {
            None | Some(Standard::Waived) => true,
            Some(Standard::Constant { link, .. }) => {
                beats_a_constant(self.judge, folds, trial)
                    || wins_a_tie_within_entities(self.judge.problem, folds, trial, link)
            }
            Some(Standard::RawColumns(_)) => has_signal(self.judge, folds, trial, false),
        }
    }

    fn yields_to_raw(&self, trial: &Trial) -> bool {
        let Some(raw) = &self.raw else { return false };
        let may_yield = matches!(self.proposal.standard, Some(Standard::Constant { may_yield: true, .. }));
        // The raw columns get no table of the entities, so known ones would pay for a lucky lead on new ones.
        let margin = if self.proposal.entity_table.is_some() { WIDE_MARGIN } else { MARGIN_OF_RAW_COLUMNS };
        may_yield && clearly_beats(self.judge.problem, &self.proposal.folds, raw.trial, trial, margin)
    }

    /// The verdict where no offer stands.
    fn fallback(&self) -> Verdict {
        let is_priced = matches!(self.proposal.standard, Some(Standard::Constant { .. }));
        // A search that was cut short has not shown that the raw columns know nothing.
        if is_priced && !self.is_cut_short {
            let trial = constant(self.judge.problem, &self.proposal.folds);
            if !self.yields_to_raw(&trial) {
                return Verdict { offer: None, is_constant: true, trial: Some(trial) };
            }
        }
        Verdict::raw(self.proposal)
    }
}

pub(super) fn decide(judge: &Judge, proposal: &Proposal) -> Result<Verdict> {
    let contestants = measured_offers(judge, proposal)?;
    let alternatives = Alternatives::new(judge, proposal)?;
    if contestants.is_empty() {
        return Ok(match proposal.offers.iter().position(Offer::adds_to_raw_columns) {
            Some(position) => Verdict { offer: Some(position), is_constant: false, trial: None },
            None => alternatives.fallback(),
        });
    }
    let choice = choose(&Vec::from_iter(contestants.iter().map(|contestant| &contestant.merits)));
    let winner = &contestants[choice.overall];
    let of_fold = |(fold, &chosen): (usize, &usize)| contestants[chosen].trial[fold].clone();
    let held_out: Trial = choice.by_fold.iter().enumerate().map(of_fold).collect();
    if alternatives.raw_is_beaten(winner, &held_out) && alternatives.constant_is_beaten(&held_out) {
        return Ok(Verdict { offer: winner.offer, is_constant: false, trial: Some(held_out) });
    }
    Ok(alternatives.fallback())
}

/// The offers that add to the raw columns, and have a trial.
fn measured_offers<'a>(judge: &Judge, proposal: &'a Proposal) -> Result<Vec<Contestant<'a>>> {
    let mut contestants = Vec::new();
    for (position, offer) in proposal.offers.iter().enumerate() {
        if offer.adds_to_raw_columns()
            && let Some(trial) = &offer.trial
        {
            contestants.push(Contestant::new(judge, &proposal.folds, Some(position), trial)?);
        }
    }
    Ok(contestants)
}

/// The positions of the best of some rivals. Of equals the first is best.
pub(super) struct Choice {
    pub overall: usize,
    /// For each fold, the best on the other folds, if there are others.
    pub by_fold: Vec<usize>,
}

/// Chooses by each rival's merits on the folds.
pub(super) fn choose(merits: &[impl AsRef<[f64]>]) -> Choice {
    let best_without = |left_out: Option<usize>| {
        let merit = |rival: usize| -> f64 {
            let others = merits[rival].as_ref().iter().enumerate().filter(|&(fold, _)| Some(fold) != left_out);
            others.map(|(_, merit)| merit).sum()
        };
        (0..merits.len()).fold(0, |best, rival| if merit(rival) > merit(best) { rival } else { best })
    };
    let folds = merits[0].as_ref().len();
    let by_fold = (0..folds).map(|fold| best_without((folds > 1).then_some(fold))).collect();
    Choice { overall: best_without(None), by_fold }
}

/// What offers are compared by on each fold, higher being better: the user's own metric, or else minus the loss.
pub(super) fn merits<L: AsRef<[Vec<f64>]>>(
    judge: &Judge,
    folds: &[Fold],
    trial: &Trial,
    losses: impl FnOnce() -> L,
) -> Result<Vec<f64>> {
    if judge.has_chosen_metric() {
        return judge.scores(folds, trial);
    }
    Ok(losses().as_ref().iter().map(|of_fold| -of_fold.iter().sum::<f64>()).collect())
}

/// Whether one trial beats another by this `margin` of standard errors, and by enough to matter.
fn clearly_beats(problem: &Problem, folds: &[Fold], trial: &Trial, rival: &Trial, margin: f64) -> bool {
    let losses = independent_losses(problem, folds, trial);
    let rival_losses = independent_losses(problem, folds, rival);
    let constant_losses = independent_losses(problem, folds, &constant(problem, folds));
    let lead = total(&rival_losses) - total(&losses);
    let least_lead = LEAST_LEAD_OF_RAW_COLUMNS * total(&constant_losses);
    lead > least_lead && advantage(&losses, &rival_losses) > margin
}

/// The [`linear_losses`], with just one for a fold that looks forward: the rows of one stretch of time share the luck
/// of its level.
fn independent_losses(problem: &Problem, folds: &[Fold], trial: &Trial) -> Vec<Vec<f64>> {
    let by_fold = linear_losses(problem, folds, trial);
    if !problem.fold_rule.looks_forward() {
        return by_fold;
    }
    by_fold.iter().map(|losses| vec![losses.iter().sum()]).collect()
}

/// Whether a linear model of priced features would stand against a constant.
pub(super) fn beats_a_constant(judge: &Judge, folds: &[Fold], trial: &Trial) -> bool {
    has_signal(judge, folds, trial, true)
}

/// Whether a trial is not clearly behind a constant on new entities, and clearly ahead within them. Where one or two
/// entities hold most of the loss, the luck of their levels hides all that the features know.
fn wins_a_tie_within_entities(problem: &Problem, folds: &[Fold], trial: &Trial, link: Link) -> bool {
    let constant_trial = constant(problem, folds);
    let Some(within) = losses_within_entities(problem, folds, trial, link) else { return false };
    let Some(constant_within) = losses_within_entities(problem, folds, &constant_trial, link) else { return false };
    let on_new = trial_losses(problem, folds, trial);
    let constant_on_new = trial_losses(problem, folds, &constant_trial);
    let is_behind = advantage(&constant_on_new, &on_new) > MARGIN_OVER_CONSTANT
        || total(&constant_on_new) < SURE_SHARE * total(&on_new);
    !is_behind && advantage(&within, &constant_within) > WIDE_MARGIN
}

/// Whether the predictions know anything of the target. An overfitted learner, such as a full tree, can lose to a
/// constant and still do so, and then its predictions moved halfway to that constant win. A linear one must not lose.
fn has_signal(judge: &Judge, folds: &[Fold], trial: &Trial, is_priced: bool) -> bool {
    let problem = judge.problem;
    let measure = if is_priced { linear_losses } else { trial_losses };
    let margin = if is_priced { MARGIN_OVER_CONSTANT } else { WIDE_MARGIN };
    let constant_trial = constant(problem, folds);
    let constant_losses = measure(problem, folds, &constant_trial);
    let toward_constant = |share: f64| measure(problem, folds, &blended_trial(share, &constant_trial, trial));

    let losses = toward_constant(0.0);
    if judge.has_linear_learner() && total(&losses) >= total(&constant_losses) {
        return false;
    }
    total(&losses) < SURE_SHARE * total(&constant_losses)
        || advantage(&losses, &constant_losses) > margin
        || advantage(&toward_constant(0.5), &constant_losses) > WIDE_MARGIN
        || advantage(&toward_constant(0.9), &constant_losses) > WIDE_MARGIN
}
