//! The default search: islands that judge a feature by what it adds, distilled into one small model.
//! `docs/auto.md` describes the method.

mod aim;
mod archipelago;
mod breed;
mod cross_fit;
mod distil;
mod draft;
mod equation;
mod grammar;
mod interactions;
mod island;
mod law;
mod polish;
mod rating;
mod recipe;
mod round;
mod sample;
mod space;
mod tables;
mod teacher;
mod term;
mod tune;
mod units;
mod views;

use rayon::prelude::*;

use self::archipelago::{Harvest, Voyage};
pub(super) use self::cross_fit::cross_fit;
use self::draft::Draft;
use self::polish::{Polished, Teaching, polish};
use self::space::Space;
use self::teacher::Teacher;
use super::{Judge, Offer, Problem, Proposal, Trial};
use crate::Result;
use crate::control::Watch;
use crate::formula::{Formula, LookupKind};
use crate::linear::{Link, Matrix};
use crate::model::Generation;
use crate::options::{AutoOptions, LearnerKind};
use crate::random::{sample, stream};
use crate::table::{Fold, all_rows, stats};

/// A linear model on a few features is worth having unless it is clearly worse than one on all raw columns.
const LINEAR_MARGIN: f64 = -1.0;
/// Any other learner must gain from the features by this many standard errors.
const LEARNER_MARGIN: f64 = 0.5;
/// An ensemble of trees is seldom helped, so a small gain of its is more likely to be luck.
const ENSEMBLE_MARGIN: f64 = 1.5;
/// The ridge on standardised coefficients when fixed formulas are fitted to classes, as scikit-learn's C = 1.
const FIXED_RIDGE: f64 = 1.0;

/// The most rows on which the distilled model's coefficients are refitted.
const REFIT_ROWS: usize = 120_000;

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
        let outputs = if problem.link == Link::Softmax { problem.target.width() } else { 1 };
        let default = 40.max(20 * outputs).max(fixed);
        let total = settings.max_features.unwrap_or(default);
        let share = |total: usize| fixed + total.saturating_sub(fixed).div_ceil(outputs).min(1000);
        let roomy = share(total.max(default));
        Self { total, per_equation: share(total), while_searching: roomy + roomy / 5, is_tight: total < default }
    }
}

/// A linear model for the user, with the evidence for it.
struct Outcome {
    whole: Polished,
    /// The model of each fold's own search; empty if the fit was stopped first.
    by_fold: Vec<Polished>,
    trial: Option<Trial>,
    /// The linear learner on the raw columns.
    baseline: Option<Trial>,
    harvests: Vec<Harvest>,
    /// Whether the model is a concept that gives every row its class, which islands on fewer rows may well miss.
    is_exact: bool,
}

pub(super) fn search(judge: &Judge, settings: &AutoOptions) -> Result<Proposal> {
    let (problem, control, watch) = (judge.problem, judge.control, &judge.control.watch);
    let is_linear =
        judge.hooks.learner.is_none() && matches!(problem.options.learner(), LearnerKind::Linear | LearnerKind::Lasso);
    let space = control.parallel(|| Space::new(problem, settings, is_linear))?;
    let limits = Limits::new(problem, settings, space.fixed.len());
    let is_ensemble = judge.hooks.learner.is_some_and(|learner| learner.is_tree_ensemble());
    let own_baseline = if is_linear { None } else { judge.baseline_on(&problem.trials, &watch.share(0.3))? };
    let share = watch.share(if is_linear { 0.95 } else { 0.5 });
    let mut outcome = control.parallel(|| match space.is_worth_searching() {
        true => evolve(problem, &space, limits, &share),
        false => fit_fixed(problem, &space, &share),
    })?;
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
    let sampled = if problem.trials == problem.folds { "" } else { "samples of " };
    let blind = if harvests.is_empty() { "a model fitted" } else { "features chosen and fitted" };
    Ok(Proposal {
        offers,
        folds: problem.trials.clone(),
        baseline: if is_linear { outcome.baseline } else { own_baseline },
        margin: (space.fixed.is_empty() && !(is_linear && outcome.is_exact)).then_some(margin),
        method: format!(
            "Measured on {sampled}{} folds {}; each is predicted by {blind} without it.",
            problem.trials.len(),
            problem.split
        ),
        history: mean_history(harvests),
        history_measure: if problem.link == Link::Identity { "training R²" } else { "share of training loss removed" }
            .to_owned(),
        islands: harvests.len(),
        scans: harvests.first().map_or(Vec::new(), |harvest| harvest.scans.clone()),
        notes: Vec::new(),
    })
}

/// Islands, their average, and its distillation.
fn evolve(problem: &Problem, space: &Space, limits: Limits, watch: &Watch) -> Result<Outcome> {
    let raw = teacher::raw_models(problem, &watch.share(0.3))?.unwrap_or_default();
    let voyages = archipelago::plan(problem, space)?;
    let harvests = archipelago::sail(problem, space, &voyages, limits, &watch.share(0.65));
    let teacher = Teacher::new(problem, space, &voyages, &harvests, &raw);
    let (rows, fixed) = (all_rows(problem.rows()), space.fixed.len());
    let finish = |draft: &Draft, teaching: Teaching| polish(problem, draft, teaching, fixed, limits.total, watch);
    let of_island = |(voyage, harvest): (&Voyage, &Harvest)| {
        finish(harvest.answer(), Teaching::Draft(&problem.data.take(&voyage.rows)))
    };
    let all_sailed = harvests.iter().all(|harvest| !harvest.history.is_empty());
    let concept = interactions::exact_concept(problem, space, archipelago::general_rules(space, limits), watch);
    let whole = || {
        if let Some(law) = distil::law(problem, space, &harvests, &teacher, limits, watch) {
            return finish(&law, Teaching::Truth(&rows, 0.0));
        }
        if let Some(concept) = &concept {
            return finish(concept, Teaching::Truth(&rows, space.recipe.ridge));
        }
        let furthest = voyages.iter().zip(&harvests).rev().max_by_key(|(_, harvest)| harvest.history.len());
        if let Some(island) =
            furthest.filter(|_| !all_sailed || watch.stopped() || space.recipe.student_generations == 0.0)
        {
            return of_island(island);
        }
        let (draft, data) = distil::student(problem, space, &harvests, &teacher, limits, watch);
        let has_effects =
            draft.features.iter().flat_map(|f| f.formula.lookups()).any(|table| table.kind == LookupKind::Effect);
        // Least squares on the true target would undo the shrinkage of a table.
        let refits = problem.rows() > space.recipe.student_rows && !has_effects && !watch.stopped();
        let rows = sample(&rows, REFIT_ROWS, &mut stream(problem.options.seed, &[7]));
        finish(&draft, if refits { Teaching::Truth(&rows, space.recipe.ridge) } else { Teaching::Draft(&data) })
    };
    let by_fold = || -> Option<Vec<Polished>> {
        let leaders = voyages.par_iter().zip(&harvests).take(problem.trials.len());
        leaders.map(|island| (all_sailed && !watch.interrupted()).then(|| of_island(island))).collect()
    };
    let (whole, by_fold) = rayon::join(whole, by_fold);
    let (trial, baseline) = (all_sailed.then_some(teacher.trial), teacher.baseline);
    Ok(Outcome { whole, by_fold: by_fold.unwrap_or_default(), trial, baseline, harvests, is_exact: concept.is_some() })
}

/// No search: the user's fixed formulas, fitted and validated.
fn fit_fixed(problem: &Problem, space: &Space, watch: &Watch) -> Result<Outcome> {
    let (link, fixed) = (problem.link, space.fixed.len());
    let draft = Draft::fixed(space, link, link.goals(&problem.target).width());
    let fit = |rows: &[u32]| polish(problem, &draft, Teaching::Truth(rows, FIXED_RIDGE), fixed, fixed, watch);
    let raw = teacher::raw_models(problem, watch)?;
    let raw_on = |(raw, fold): (&Draft, &Fold)| link.predict(raw.sums(&problem.data.take(&fold.test), false));
    let by_fold: Option<Vec<Polished>> =
        problem.trials.par_iter().map(|fold| (!watch.stopped()).then(|| fit(&fold.train))).collect();
    let predict = |(own, fold): (&Polished, &Fold)| {
        Some(own.design.linear.as_ref()?.predict(&own.features_on(problem, &fold.test)))
    };
    Ok(Outcome {
        whole: fit(&all_rows(problem.rows())),
        trial: by_fold.as_ref().and_then(|by_fold| by_fold.par_iter().zip(&problem.trials).map(predict).collect()),
        by_fold: by_fold.unwrap_or_default(),
        baseline: raw.map(|raw| raw.iter().zip(&problem.trials).map(raw_on).collect()),
        harvests: Vec::new(),
        is_exact: false,
    })
}

/// Scores each size on the ladder by each fold's own model of that size, or its largest if it has none so large.
fn score_ladder(judge: &Judge, outcome: &mut Outcome) -> Result<()> {
    let (problem, by_fold) = (judge.problem, &outcome.by_fold);
    if by_fold.is_empty() || judge.control.watch.interrupted() {
        return Ok(());
    }
    let features: Vec<Matrix> = judge.control.parallel(|| {
        by_fold.par_iter().zip(&problem.trials).map(|(own, fold)| own.features_on(problem, &fold.test)).collect()
    });
    // Past this many rungs, only some are scored.
    let stride = outcome.whole.ladder.len().div_ceil(40).max(1);
    let last = outcome.whole.ladder.len().saturating_sub(1);
    for (_, rung) in
        outcome.whole.ladder.iter_mut().enumerate().filter(|(i, _)| *i < 10 || (last - i).is_multiple_of(stride))
    {
        let mut scores = Vec::new();
        for ((own, fold), features) in by_fold.iter().zip(&problem.trials).zip(&features) {
            let same_size = own.ladder.iter().rfind(|own| own.features.len() <= rung.features.len());
            let kept = same_size.map_or(&[][..], |own| &own.features);
            let Some(linear) =
                same_size.map(|own| &own.linear).or(own.design.linear.as_ref().filter(|_| own.ladder.is_empty()))
            else {
                continue;
            };
            let x = Matrix::from_columns(features.rows(), kept.iter().map(|&feature| features.column(feature)));
            scores.push(judge.score(&fold.test, &linear.predict(&x))?);
        }
        rung.score = (scores.len() == by_fold.len()).then(|| stats::mean(&scores, None));
    }
    Ok(())
}

/// Whether the island has a feature that brings together all the variables of this one.
fn found(harvest: &Harvest, feature: &Formula) -> bool {
    let wanted = feature.variables();
    harvest.generous.draft.features.iter().any(|own| wanted.iter().all(|id| own.formula.variables().contains(id)))
}

/// The mean over the islands at each generation. An island that has ended counts with its last.
fn mean_history(harvests: &[Harvest]) -> Vec<Generation> {
    let at = |generation: usize| {
        let points: Vec<&Generation> =
            harvests.iter().filter_map(|one| one.history.get(generation).or(one.history.last())).collect();
        let mean = |values: Vec<f64>| (!values.is_empty()).then(|| stats::mean(&values, None));
        Generation {
            generation,
            score: mean(points.iter().map(|point| point.score).collect()).unwrap_or(0.0),
            features: mean(points.iter().map(|point| point.features as f64).collect()).unwrap_or(0.0).round() as usize,
            diversity: mean(points.iter().filter_map(|point| point.diversity).collect()),
        }
    };
    (0..harvests.iter().map(|harvest| harvest.history.len()).max().unwrap_or(0)).map(at).collect()
}
