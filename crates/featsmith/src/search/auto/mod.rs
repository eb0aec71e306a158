//! The default search. Evolution finds what to look at, a shrunk curve, table or surface says how it matters, and one
//! price decides what stays. `procedure.rs` has the steps of one search, and `docs/auto.md` describes the method.

mod config;
mod constraints;
mod dates;
mod entity_table;
mod findings;
mod held_out;
mod intervals;
mod law;
mod link;
mod pilot;
mod plan;
mod polish;
mod price;
mod procedure;
mod propose;
mod rivals;
mod sample;
mod select;
mod stages;
#[cfg(test)]
mod tests;
mod unknowns;
mod validate;
mod views;
mod widening;

pub(super) use self::entity_table::EntityTable;
use self::held_out::HeldOut;
pub(super) use self::intervals::calibrate;
pub(super) use self::pilot::{Pilot, pilot};
use self::plan::Plan;
pub use self::polish::Polished;
pub use self::validate::Job;
use self::validate::Models;
use super::clock::{self, timed};
use super::cross_fit::cross_fit_in_time;
use super::{Judge, Offer, Proposal, Standard, Trial, baseline, choice};
use crate::Result;
use crate::model::Note;
use crate::options::{AutoOptions, Options};

/// A learner that is not linear must gain from the features by this many standard errors.
const LEARNER_MARGIN: f64 = 0.5;
/// An ensemble of trees is seldom helped, so a small gain of its is more likely to be luck.
const ENSEMBLE_MARGIN: f64 = 1.5;

/// The raw columns are no rival of features that the user has limited, or that are meant for another model.
fn linear_standard(options: &Options, settings: &AutoOptions) -> Standard {
    let default = AutoOptions::default();
    let is_limited = settings.max_features.is_some()
        || settings.operators != default.operators
        || settings.max_complexity < default.max_complexity;
    Standard::Constant { may_yield: !is_limited && !options.keeps_link }
}

pub(super) fn search(judge: &Judge, settings: &AutoOptions) -> Result<Proposal> {
    let (problem, control, watch) = (judge.problem, judge.control, &judge.control.watch);
    let plan = Plan::new(problem, settings)?;
    let is_linear = judge.hooks.has_linear_learner(&problem.options);
    let is_ensemble = judge.hooks.learner.is_some_and(|learner| learner.is_tree_ensemble());
    let count = problem.trials.len();
    let first =
        if is_linear && plan.searches() { held_out::first_folds(problem, plan.config.held_out_rows) } else { count };
    let raw_trial = |folds| timed("raw baseline", || baseline::trial(judge, folds, if is_linear { 0.25 } else { 0.3 }));
    let mut baseline = raw_trial(first)?;
    let objective = match is_linear {
        true => control.parallel(|| timed("link", || link::choose(&plan, first, &watch.share(0.2)))),
        false => problem.objective.clone(),
    };
    let share = watch.share(if is_linear && first == count { 0.85 } else { 0.45 });
    let mut models = Models::search(judge, &plan, &objective, first, &share)?;
    control.parallel(|| models.agree(&plan, &objective, &watch.share(if is_linear { 0.7 } else { 0.1 })));
    let parts = HeldOut::new(problem, models.by_fold.len().max(first));
    if models.by_fold.len() > first {
        baseline = raw_trial(models.by_fold.len())?;
    }
    let (mut offers, standard) = if is_linear {
        let mut trial = models.trial(judge, &parts)?;
        // A level that did not last must not cost the model its other features.
        let is_beaten = |trial: &Trial| !choice::beats_a_constant(judge, &parts.folds, trial);
        if !problem.units.drifting_dates.is_empty() && trial.as_ref().is_some_and(is_beaten) {
            models.end_drifts(problem);
            trial = models.trial(judge, &parts)?;
        }
        let mut design = models.whole.design();
        design.overrides = control.parallel(|| cross_fit_in_time(problem, &design, watch));
        let (importance, ladder) = (Some(models.whole.importance.clone()), models.whole.ladder.clone());
        (
            vec![Offer { design, trial, importance, ladder, keeps_linear: true, islands: Vec::new() }],
            linear_standard(&problem.options, settings),
        )
    } else {
        let mut offers = views::offers(judge, &models, watch)?;
        if let Some(baseline) = baseline.as_ref().filter(|_| {
            is_ensemble
                && plan.searches()
                && plan.fixed.iter().all(|form| form.shape == crate::effect::Shape::Plain)
                && !watch.stopped()
        }) {
            offers.extend(views::bare_offer(judge, &plan, &models, baseline, watch)?);
        }
        (offers, Standard::RawColumns(if is_ensemble { ENSEMBLE_MARGIN } else { LEARNER_MARGIN }))
    };
    let folds = if plan.searches() { models.by_fold.len() } else { 0 };
    for offer in offers.iter_mut().filter(|_| folds > 0) {
        offer.islands = offer.design.features.iter().map(|feature| models.folds_with(feature)).collect();
    }
    let is_concept = is_linear && models.whole.findings.is_concept;
    let blind = if plan.searches() { "features chosen and fitted" } else { "a model fitted" };
    Ok(Proposal {
        offers,
        baseline: baseline.map(|trial| parts.deal(&trial)),
        standard: plan.fixed.is_empty().then_some(standard).filter(|_| plan.searches() && !is_concept),
        method: format!("Measured on {}; each is predicted by {blind} without it.", parts.in_words(problem)),
        folds: parts.folds,
        history: models.whole.history,
        history_measure: if objective.is_quadratic() { "training R²" } else { "share of training loss removed" }
            .to_owned(),
        islands: folds,
        entity_table: EntityTable::of(&plan),
        scans: models.whole.scans,
        notes: clock::reading().map(Note::remark).into_iter().collect(),
    })
}
