//! Offers the features to a learner that is not linear, in the few ways that might serve it.

use rand::seq::SliceRandom;

use super::draft::Draft;
use super::plan::Plan;
use super::polish::polish;
use super::propose::{Columns, Concepts, Quantities, Screen};
use super::sample::Sample;
use super::searched::Searched;
use super::selection::Selection;
use crate::Result;
use crate::control::Watch;
use crate::effect::Form;
use crate::formula::Formula;
use crate::model::{Design, View};
use crate::objective::{Objective, Response};
use crate::options::LearnerKind;
use crate::random::{sample, stream};
use crate::search::cross_fit::{cross_fit, cross_fit_in_time};
use crate::search::judge::Judge;
use crate::search::offer::{Offer, Trial};
use crate::search::problem::Problem;
use crate::table::{Fold, all_rows, gather};
use crate::threads::each;

const WITH_SCORE: View = View { score: true, ..View::BOTH };
const WEIGHTED_WITH_SCORE: View = View { score: true, weighted: true, ..View::FEATURES };
const ALL_WEIGHTED: View = View { weighted: true, ..WITH_SCORE };
/// The most features sought in an ensemble's residuals.
const RESIDUAL_FEATURES: usize = 6;

/// The views worth trying, likeliest first.
fn views(judge: &Judge) -> &'static [View] {
    match (judge.hooks.learner, judge.problem.options.learner()) {
        (Some(learner), _) if learner.is_tree_ensemble() => &[View::BOTH, WITH_SCORE],
        (Some(_), _) => &[WITH_SCORE, View::BOTH, WEIGHTED_WITH_SCORE, View::FEATURES],
        (None, LearnerKind::Knn | LearnerKind::Svr) => &[ALL_WEIGHTED, WEIGHTED_WITH_SCORE, WITH_SCORE],
        (None, LearnerKind::Tree) => &[WITH_SCORE, View::BOTH, WEIGHTED_WITH_SCORE, View::FEATURES],
        (None, _) => &[View::FEATURES, View::BOTH],
    }
}

/// One offer for each view.
pub(super) fn offers(judge: &Judge, whole: &Searched, by_fold: &[Searched], watch: &Watch) -> Result<Vec<Offer>> {
    let views = views(judge);
    watch.stage("trying the learner", (views.len() * by_fold.len()) as u64);
    in_views(judge, whole, by_fold, views, watch)
}

fn in_views(
    judge: &Judge,
    whole: &Searched,
    by_fold: &[Searched],
    views: &[View],
    watch: &Watch,
) -> Result<Vec<Offer>> {
    let problem = judge.problem;
    let crossed = |(model, fold): (&Searched, &Fold)| {
        watch.go_on()?;
        let design = model.design();
        Some(Design { overrides: cross_fit(problem, &design, &fold.train), ..design })
    };
    // The caller fits its own learner to all rows, whatever the time.
    let crossing = if judge.hooks.learner.is_none() { watch } else { &Watch::default() };
    let (design, designs) = judge.control.parallel(|| {
        let mut design = whole.design();
        design.overrides = cross_fit_in_time(problem, &design, crossing);
        let of_folds = each(by_fold.iter().zip(&problem.trials), crossed);
        let designs: Vec<Design> = of_folds.into_iter().flatten().collect();
        (design, designs)
    });
    let can_be_tried = designs.len() == problem.trials.len() && !design.features.is_empty();
    let mut offers = Vec::new();
    for &view in views {
        // A view that there is no time to try could not be chosen, unless it is the first.
        if !offers.is_empty() && watch.stopped() {
            break;
        }
        let mut trial = None;
        if can_be_tried {
            let shown: Vec<Design> = designs.iter().map(|design| in_view(design, view)).collect();
            trial = judge.trial(&problem.trials, &shown, watch)?;
        }
        offers.push(Offer {
            design: in_view(&design, view),
            trial,
            importance: Some(whole.importance()),
            ladder: whole.ladder.clone(),
            ..Offer::default()
        });
    }
    Ok(offers)
}

/// A design without features shows the raw columns, whatever the view.
fn in_view(design: &Design, view: View) -> Design {
    if design.features.is_empty() { Design::raw() } else { Design { view, ..design.clone() } }
}

/// What the forms look at, as far as that is more than a column. Trees can bend a quantity themselves.
fn bare_quantities<'a>(forms: impl Iterator<Item = &'a Form>) -> impl Iterator<Item = Formula> {
    forms
        .flat_map(Form::quantities)
        .filter(|quantity| quantity.variables().len() > 1 || quantity.lookups().next().is_some())
}

/// For an ensemble of trees: the bare quantities that trees imitate badly, such as ratios, differences, counts and group
/// statistics. They are those of the searches' models, and more that are found in its own out-of-fold residuals.
pub(super) fn bare_offer(
    judge: &Judge,
    plan: &Plan,
    whole: &Searched,
    by_fold: &[Searched],
    baseline: &Trial,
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
        let Some(trial) = judge.raw_trial(&inner, watch)? else { return Ok(Vec::new()) };
        tasks.push((inner, trial));
    }
    tasks.push((problem.trials.clone(), baseline.clone()));
    watch.stage("searching the learner's residuals", 0);
    let found: Vec<Option<Searched>> = judge.control.parallel(|| {
        let search = |(task, (folds, trial)): (usize, &(Vec<Fold>, Trial))| {
            let model = if task < problem.trials.len() { by_fold.get(task) } else { Some(whole) };
            let known = bare_quantities(model.into_iter().flat_map(|model| model.findings.forms.iter().flatten()));
            in_residuals(&plan.of_fold(task), folds, trial, known.collect(), task, watch)
        };
        each(tasks.iter().enumerate(), search)
    });
    let mut found: Vec<Searched> = found.into_iter().collect::<Option<_>>().unwrap_or_default();
    let Some(of_all_rows) = found.pop() else { return Ok(Vec::new()) };
    in_views(judge, &of_all_rows, &found, &[View::BOTH], watch)
}

/// Adds to the quantities that were `found` those in what `trial` leaves of the target on the test rows of `folds`.
fn in_residuals(
    plan: &Plan,
    folds: &[Fold],
    trial: &Trial,
    mut found: Vec<Formula>,
    task: usize,
    watch: &Watch,
) -> Option<Searched> {
    let problem = plan.problem;
    let config = &plan.config;
    let mut rng = stream(problem.options.seed, &[6, task as u64]);
    let tested: Vec<u32> = folds.iter().flat_map(|fold| fold.test.iter().copied()).collect();
    let mut picked = sample(&all_rows(tested.len()), config.search_rows, &mut rng);
    picked.shuffle(&mut rng);
    let rows = if picked.is_empty() { vec![0] } else { gather(&tested, &picked) };
    let residuals = residuals(problem, trial, &rows, &picked);
    let outputs = residuals.values.width();
    let sample = Sample::new(problem, &Objective::least_squares(), rows, residuals);
    let screen = Screen::new(&sample.data, &problem.schema, config.screen_rows);
    let quiet = watch.quiet();
    for output in 0..outputs {
        if watch.stopped() {
            break;
        }
        let mut selection = Selection::new(plan, &sample, &screen, output, &quiet);
        let mut quantities = Quantities::new(plan, &screen.data);
        selection.grow(&mut [&mut Concepts::default(), &mut Columns { is_thorough: false }], &mut rng);
        for _ in 0..plan.rounds() {
            selection.grow_by(2, &mut [&mut quantities], &mut rng);
        }
        selection.swap(&[&quantities], |_| true, &mut rng);
        let forms = selection.model.terms.iter().filter(|term| !term.is_fixed).map(|term| &term.effect.form);
        found.extend(bare_quantities(forms).take(RESIDUAL_FEATURES.div_ceil(outputs)));
    }
    // The features were made for the residuals, but their ranks and smaller sets should speak of the target.
    polish(plan, &Draft::unfitted(plan, &problem.objective, found), &sample.rows, watch)
}

/// What `trial` leaves of the response on `rows`, which are at the `picked` positions among its test rows.
fn residuals(problem: &Problem, trial: &Trial, rows: &[u32], picked: &[u32]) -> Response {
    let Response { mut values, weights, .. } = problem.response(rows);
    for column in 0..values.width() {
        let predicted = column + problem.objective.link().first_column();
        let predictions: Vec<f64> = trial.iter().flat_map(|fold| fold.column(predicted).iter().copied()).collect();
        for (value, prediction) in values.column_mut(column).iter_mut().zip(gather(&predictions, picked)) {
            *value -= prediction;
        }
    }
    Response { values, weights, offsets: None }
}
