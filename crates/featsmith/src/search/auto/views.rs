//! Offers the features to a learner that is not linear, in the few ways that might serve it.

use rayon::prelude::*;

use super::Limits;
use super::archipelago::general_rules;
use super::draft::Draft;
use super::island::{Island, Rules};
use super::polish::{Polished, Teaching, polish};
use super::round::round_constants;
use super::sample::Sample;
use super::space::Space;
use crate::Result;
use crate::control::Watch;
use crate::formula::Op;
use crate::linear::Linear;
use crate::model::{Design, View};
use crate::objective::{Objective, Response};
use crate::options::LearnerKind;
use crate::random::{sample, stream};
use crate::search::cross_fit::cross_fit;
use crate::search::{Judge, Offer, Problem, Trial};
use crate::table::{Fold, all_rows, gather};

const WITH_SCORE: View = View { score: true, ..View::BOTH };
const WEIGHTED: View = View { weighted: true, ..View::FEATURES };
const WEIGHTED_WITH_SCORE: View = View { score: true, ..WEIGHTED };
/// The most features sought in an ensemble's residuals.
const RESIDUAL_FEATURES: usize = 6;

/// The views worth trying, likeliest first.
fn views(judge: &Judge) -> &'static [View] {
    match (judge.hooks.learner, judge.problem.options.learner()) {
        (Some(own), _) if own.is_tree_ensemble() => &[View::BOTH, WITH_SCORE],
        (Some(_), _) => &[WITH_SCORE, View::BOTH, WEIGHTED_WITH_SCORE, View::FEATURES],
        (None, LearnerKind::Knn | LearnerKind::Svr) => &[WEIGHTED_WITH_SCORE, WEIGHTED, WITH_SCORE],
        (None, LearnerKind::Tree) => &[WITH_SCORE, View::BOTH, WEIGHTED_WITH_SCORE, View::FEATURES],
        (None, _) => &[View::FEATURES, View::BOTH],
    }
}

/// One offer for each view. `by_fold` holds a model from each fold's own search, if there was time for them.
pub(super) fn offers(judge: &Judge, whole: &Polished, by_fold: &[Polished], watch: &Watch) -> Result<Vec<Offer>> {
    let views = views(judge);
    watch.stage("trying the learner", (views.len() * by_fold.len()) as u64);
    in_views(judge, whole, by_fold, views, watch)
}

fn in_views(
    judge: &Judge,
    whole: &Polished,
    by_fold: &[Polished],
    views: &[View],
    watch: &Watch,
) -> Result<Vec<Offer>> {
    let problem = judge.problem;
    let crossed = |polished: &Polished, rows: &[u32]| Design {
        overrides: cross_fit(problem, &polished.design, rows),
        ..polished.design.clone()
    };
    let (design, designs) = judge.control.parallel(|| {
        let designs: Vec<Design> =
            by_fold.par_iter().zip(&problem.trials).map(|(own, fold)| crossed(own, &fold.train)).collect();
        (crossed(whole, &all_rows(problem.rows())), designs)
    });
    let offer = |&view: &View| {
        let shown = |design: &Design| {
            if design.features.is_empty() { Design::raw() } else { Design { view, ..design.clone() } }
        };
        let trial = match designs.len() == problem.trials.len() && !design.features.is_empty() {
            true => judge.trial(&problem.trials, &designs.iter().map(shown).collect::<Vec<_>>(), watch)?,
            false => None,
        };
        let (importance, ladder) = (Some(whole.importance.clone()), whole.ladder.clone());
        Ok(Offer { design: shown(&design), trial, importance, ladder, ..Offer::default() })
    };
    views.iter().map(offer).collect()
}

/// For an ensemble of trees: features found in its own out-of-fold residuals, with the operators that trees imitate
/// badly, such as ratios, differences, counts and group statistics.
pub(super) fn residual_offer(
    judge: &Judge,
    space: &Space,
    baseline: &Trial,
    limits: Limits,
    watch: &Watch,
) -> Result<Vec<Offer>> {
    let problem = judge.problem;
    // The baseline's residuals on a fold's training rows come from fits that saw its test rows, and would leak them.
    // So each fold gets residuals of its own, from folds within it.
    let mut tasks = Vec::new();
    for fold in &problem.trials {
        let in_problem =
            |inner: Fold| Fold { train: gather(&fold.train, &inner.train), test: gather(&fold.train, &inner.test) };
        let inner: Vec<Fold> = Fold::within(&problem.trials, &fold.train).into_iter().map(in_problem).collect();
        let Some(trial) = judge.baseline(&inner, watch)? else { return Ok(Vec::new()) };
        tasks.push((inner, trial));
    }
    tasks.push((problem.trials.clone(), baseline.clone()));
    watch.stage("searching the learner's residuals", 0);
    let mut found: Vec<Polished> = judge.control.parallel(|| {
        let search = |(task, (folds, trial)): (usize, &(Vec<Fold>, Trial))| {
            in_residuals(problem, space, folds, trial, limits, task, watch)
        };
        tasks.par_iter().enumerate().map(search).collect()
    });
    found.pop().map_or(Ok(Vec::new()), |whole| in_views(judge, &whole, &found, &[View::BOTH], watch))
}

/// Searches what `trial` leaves of the target on the test rows of `folds`.
fn in_residuals(
    problem: &Problem,
    space: &Space,
    folds: &[Fold],
    trial: &Trial,
    limits: Limits,
    task: usize,
    watch: &Watch,
) -> Polished {
    let mut rng = stream(problem.options.seed, &[6, task as u64]);
    let tested: Vec<u32> = folds.iter().flat_map(|fold| fold.test.iter().copied()).collect();
    let picked = sample(&all_rows(tested.len()), space.recipe.island_rows, &mut rng);
    let rows = if picked.is_empty() { vec![0] } else { gather(&tested, &picked) };
    let (link, Response { mut goals, weights, .. }) = (problem.objective.link(), problem.response(&rows));
    for column in 0..goals.width() {
        let predicted = column + link.first_column();
        let predictions: Vec<f64> = trial.iter().flat_map(|fold| fold.column(predicted).iter().copied()).collect();
        // The sample takes the target's centre off again.
        let pairs = goals.column_mut(column).iter_mut().zip(gather(&predictions, &picked));
        pairs.for_each(|(goal, prediction)| *goal += space.target_scaling.0 - prediction);
    }
    let (outputs, residuals) = (goals.width(), Response { goals, weights, offsets: None });
    let sample = Sample::new(space, space.data.take(&rows), residuals, &Objective::least_squares());
    let cap = (space.fixed.len() + RESIDUAL_FEATURES.div_ceil(outputs)).min(limits.per_equation);
    let mut rules = Rules { cap, penalty: space.recipe.strict_penalty, effects: false, ..general_rules(space, limits) };
    rules.operators.ops.retain(|op| {
        matches!(op, Op::Add | Op::Sub | Op::Mul | Op::Div | Op::Square | Op::Abs | Op::Count(_) | Op::Parity(_))
    });
    let mut island = Island::new(space, &sample, rules, rng);
    (0..outputs).for_each(|output| _ = super::interactions::seed(&mut island, output, watch));
    island.evolve(super::archipelago::generations(space).div_ceil(2), watch);
    round_constants(&mut island, 0.5, watch);
    // The features were made for the residuals, but their ranks and smaller sets should speak of the target.
    let mut draft = Draft::of(&island);
    draft.linear = Linear { link, terms: Vec::new(), ..draft.linear };
    polish(problem, &draft, Teaching::Truth(&rows, space.recipe.ridge), space.fixed.len(), limits.total, watch)
}
