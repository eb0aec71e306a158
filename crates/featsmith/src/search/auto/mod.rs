//! The default search: islands that judge a feature by what it adds, distilled into one small model.
//! `docs/auto.md` describes the method.

mod aim;
mod archipelago;
mod breed;
mod clock;
mod distil;
mod draft;
mod equation;
mod grammar;
mod interactions;
mod island;
mod law;
mod outcome;
mod polish;
mod rating;
mod recipe;
mod record;
mod round;
mod sample;
mod scratch;
mod shapes;
mod space;
mod tables;
mod teacher;
mod term;
mod tune;
mod units;
mod views;

pub use self::archipelago::{Charter, Harvest};
use self::clock::timed;
use self::outcome::{evolve, fit_fixed};
use self::polish::Polished;
use self::record::{found, mean_history, score_ladder};
use self::space::Space;
use super::cross_fit::cross_fit;
use super::{Judge, Offer, Problem, Proposal};
use crate::Result;
use crate::model::Note;
use crate::options::AutoOptions;
use crate::table::all_rows;

/// A linear model on a few features is worth having unless it is clearly worse than one on all raw columns.
const LINEAR_MARGIN: f64 = -1.0;
/// Any other learner must gain from the features by this many standard errors.
const LEARNER_MARGIN: f64 = 0.5;
/// An ensemble of trees is seldom helped, so a small gain of its is more likely to be luck.
const ENSEMBLE_MARGIN: f64 = 1.5;
/// How many features a model may have.
#[derive(Clone, Copy)]
struct Limits {
    total: usize,
    /// In each sum of the final model.
    per_equation: usize,
    /// In each sum of a model under search.
    while_searching: usize,
    /// Whether the user asks for fewer than the default.
    is_tight: bool,
}

impl Limits {
    fn new(problem: &Problem, settings: &AutoOptions, fixed: usize) -> Self {
        let outputs = problem.objective.outputs();
        let default = 40.max(20 * outputs).max(fixed);
        let total = settings.max_features.unwrap_or(default);
        let share = |total: usize| fixed + total.saturating_sub(fixed).div_ceil(outputs).min(1000);
        let roomy = share(total.max(default));
        Self { total, per_equation: share(total), while_searching: roomy + roomy / 5, is_tight: total < default }
    }
}

pub(super) fn search(judge: &Judge, settings: &AutoOptions) -> Result<Proposal> {
    let (problem, control, watch) = (judge.problem, judge.control, &judge.control.watch);
    let is_linear = judge.hooks.has_linear_learner(&problem.options);
    let space = control.parallel(|| timed("other", || Space::new(problem, settings, is_linear)))?;
    let limits = Limits::new(problem, settings, space.fixed.len());
    let is_ensemble = judge.hooks.learner.is_some_and(|learner| learner.is_tree_ensemble());
    let own_baseline = if is_linear { None } else { judge.baseline(&problem.trials, &watch.share(0.3))? };
    let share = watch.share(if is_linear { 0.95 } else { 0.5 });
    let mut outcome = match space.is_worth_searching() {
        true => evolve(judge, &space, limits, &share)?,
        false => control.parallel(|| fit_fixed(problem, &space, &share))?,
    };
    let mut offers = Vec::new();
    if is_linear {
        score_ladder(judge, &mut outcome)?;
        let Polished { mut design, importance, ladder, .. } = outcome.whole;
        design.overrides = control.parallel(|| cross_fit(problem, &design, &all_rows(problem.rows())));
        offers.push(Offer {
            design,
            trial: outcome.trial,
            importance: Some(importance),
            ladder,
            keeps_linear: true,
            islands: Vec::new(),
        });
    } else {
        offers = views::offers(judge, &outcome.whole, &outcome.by_fold, watch)?;
        if let Some(baseline) =
            own_baseline.as_ref().filter(|_| is_ensemble && space.is_worth_searching() && !watch.stopped())
        {
            offers.extend(views::residual_offer(judge, &space, baseline, limits, watch)?);
        }
    }
    let harvests = &outcome.harvests;
    for offer in offers.iter_mut().filter(|_| !harvests.is_empty()) {
        offer.islands = offer
            .design
            .features
            .iter()
            .map(|feature| harvests.iter().filter(|one| found(one, feature)).count())
            .collect();
    }
    let margin = if is_linear {
        LINEAR_MARGIN
    } else if is_ensemble {
        ENSEMBLE_MARGIN
    } else {
        LEARNER_MARGIN
    };
    let blind = if harvests.is_empty() { "a model fitted" } else { "features chosen and fitted" };
    Ok(Proposal {
        offers,
        folds: problem.trials.clone(),
        baseline: if is_linear { outcome.baseline } else { own_baseline },
        margin: (space.fixed.is_empty() && !(is_linear && outcome.is_exact)).then_some(margin),
        method: format!("Measured on {}; each is predicted by {blind} without it.", problem.trials_in_words()),
        history: mean_history(harvests),
        history_measure: if problem.objective.is_quadratic() {
            "training R²"
        } else {
            "share of training loss removed"
        }
        .to_owned(),
        islands: harvests.len(),
        scans: harvests.first().map_or(Vec::new(), |harvest| harvest.scans.clone()),
        notes: clock::reading().map(Note::remark).into_iter().collect(),
    })
}
