//! Learns how large the errors are, and where, from those of held-out rows. `docs/sign-off.md` describes the method.

use std::sync::Arc;

use super::plan::Plan;
use super::propose::{Columns, Screen};
use super::sample::Sample;
use super::selection::Selection;
use super::widening;
use crate::control::Watch;
use crate::effect::{Additive, Effect, Form, ShapePrices, absorb, parts};
use crate::eval::Tape;
use crate::formula::{Formula, Node, Op, Side, Spline};
use crate::model::{Band, Intervals, Model};
use crate::objective::{Objective, Response};
use crate::random::{Rng, sample, stream};
use crate::search::problem::Problem;
use crate::table::history::Past;
use crate::table::{Column, Fold, Matrix, Schema, Table, all_rows, gather, stats};
use crate::threads::each;

/// Rows enough to learn the size of the errors from, and the most columns that it may depend on.
const ROWS: usize = 6000;
const MOST_COLUMNS: usize = 4;
/// Fewer held-out rows cannot be halved.
const FEWEST_ROWS: usize = 4;
/// The smallest errors, up to this share of all, count as equal, or their logarithms would be wild.
const SMALLEST: f64 = 0.03;
/// The rows for each band of predictions, and the most bands.
const BAND_ROWS: usize = 400;
const MOST_BANDS: usize = 8;
/// An end of the target's range is a floor or a ceiling if this share of the rows, and so many, lie on it.
const PILE_SHARE: f64 = 0.01;
const PILE_ROWS: usize = 3;
/// The score of a row on the floor or the ceiling: it might have lain anywhere beyond.
const BEYOND: f64 = 1e9;
/// Unless it was predicted to within this share of the way from the mean, as a day on which a shop is shut is.
const FORESEEN: f64 = 0.02;

/// Rows of the problem with the logarithms of their errors' sizes, less what the prediction says of those.
struct Sizes {
    rows: Vec<u32>,
    logs: Vec<f64>,
}

impl Sizes {
    fn take(&self, some: &[u32]) -> Self {
        Self { rows: gather(&self.rows, some), logs: gather(&self.logs, some) }
    }

    /// The values of a formula on these rows.
    fn shifts(&self, problem: &Problem, formula: &Formula) -> Vec<f64> {
        Tape::default().column(formula, &problem.data_for([formula], &self.rows))
    }

    /// The squares that the formula explains, about their mean.
    fn gain(&self, problem: &Problem, formula: &Formula) -> f64 {
        let shifts = self.shifts(problem, formula);
        let level = stats::mean(&shifts, None);
        self.logs.iter().zip(shifts).map(|(log, shift)| log * log - (log - shift + level).powi(2)).sum()
    }

    /// What the columns say of the sizes. They could learn the errors of some groups or days by heart, so they count
    /// only if what they say of the rows on each side of `cut` also holds on the other.
    fn by_columns(&self, cut: usize, problem: &Problem, watch: &Watch) -> Formula {
        let halves = [0..cut as u32, cut as u32..self.rows.len() as u32].map(|half| self.take(&Vec::from_iter(half)));
        let learn = |(task, sizes): (usize, &Self)| {
            let rng = &mut stream(problem.options.seed, &[8, task as u64]);
            let count = sizes.rows.len();
            let picked = sample(&all_rows(count), ROWS.min(count), rng);
            let Self { rows, logs } = sizes.take(&picked);
            along_columns(problem, rows, logs, rng, watch)
        };
        let mut found: Vec<Formula> = each([&halves[1], &halves[0], self].into_iter().enumerate(), learn);
        let gain: f64 = halves.iter().zip(&found).map(|(half, others)| half.gain(problem, others)).sum();
        match found.pop() {
            Some(of_all_rows) if gain > 0.0 => of_all_rows,
            _ => Formula::constant(0.0),
        }
    }
}

/// The intervals of a regression, given the `folds` and the predictions of each one's test rows.
pub(in crate::search) fn calibrate(
    problem: &Problem,
    model: &Model,
    folds: &[Fold],
    predictions: &[Matrix],
    watch: &Watch,
) -> Option<Intervals> {
    let target = problem.observed.target.column(0);
    let (folds, predictions) = exposed(problem, folds, predictions);
    let rows: Vec<u32> = folds.iter().flat_map(|fold| &fold.test).copied().collect();
    let errors: Vec<f64> =
        gather(&target, &rows).iter().zip(&predictions).map(|(actual, prediction)| actual - prediction).collect();
    let count = rows.len();
    if count < FEWEST_ROWS || !errors.iter().all(|error| error.is_finite()) {
        return None;
    }
    let mut logs = log_sizes(&errors);
    let some = sample(&all_rows(count), ROWS.min(count), &mut stream(problem.options.seed, &[8]));
    let (knots, sizes) = along_prediction(gather(&predictions, &some), &gather(&logs, &some))?;
    let mut intervals = Intervals { knots, sizes, ..Intervals::default() };
    for (log, &prediction) in logs.iter_mut().zip(&predictions) {
        *log -= intervals.size_at(prediction);
    }

    let all = Sizes { rows, logs };
    let first_folds: usize = folds[..folds.len() / 2].iter().map(|fold| fold.test.len()).sum();
    let folds_can_be_halved = first_folds.min(count - first_folds) >= FEWEST_ROWS / 2;
    let cut = if folds_can_be_halved { first_folds } else { count / 2 };
    intervals.by_columns = all.by_columns(cut, problem, watch);
    let shifts = all.shifts(problem, &intervals.by_columns);
    let level = stats::mean(&shifts, None);
    for size in &mut intervals.sizes {
        *size = ((*size - level) * 1e3).round() / 1e3;
    }
    intervals.shifts = stats::range(&shifts);
    let score = |i: usize| (errors[i] / intervals.scale(predictions[i], shifts[i])).clamp(-BEYOND, BEYOND);
    let mut scores: Vec<f64> = (0..count).map(score).collect();

    let (floor, ceiling) = valid_range(problem, model, &target);
    let mean_prediction = stats::mean(&predictions, None);
    for ((score, actual), prediction) in scores.iter_mut().zip(gather(&target, &all.rows)).zip(&predictions) {
        let is_foreseen = (prediction - actual).abs() < FORESEEN * (mean_prediction - actual).abs();
        if is_foreseen {
            continue;
        } else if Some(actual) == floor {
            *score = -BEYOND;
        } else if Some(actual) == ceiling {
            *score = BEYOND;
        }
    }
    let mut intervals = Intervals { edges: edges(&stats::sorted(&predictions)), floor, ceiling, ..intervals };
    let band = |band: usize| {
        let mut members = all_rows(count);
        members.retain(|&i| intervals.band_of(predictions[i as usize]) == band);
        let weights = problem.observed.weights.as_ref().map(|weights| gather(weights, &gather(&all.rows, &members)));
        Band::new(&gather(&scores, &members), weights.as_deref(), problem.objective.statistic().is_none())
    };
    intervals.bands = (0..=intervals.edges.len()).map(band).collect();
    if !intervals.is_valid(model) {
        return None;
    }
    intervals.widening = widening::measure(problem, model, &intervals, &folds, &predictions, &watch.with_grace())?;
    intervals.is_valid(model).then_some(intervals)
}

/// The logarithm of each error's size.
fn log_sizes(errors: &[f64]) -> Vec<f64> {
    let sizes: Vec<f64> = errors.iter().map(|error| error.abs()).collect();
    let least = stats::quantile(&sizes, None, SMALLEST).max(1e-6 * stats::mean(&sizes, None)).max(1e-250);
    sizes.iter().map(|size| size.max(least).ln()).collect()
}

/// The folds with only those test rows that had some exposure, and the predictions of all those rows in turn.
fn exposed(problem: &Problem, folds: &[Fold], predictions: &[Matrix]) -> (Vec<Fold>, Vec<f64>) {
    let mut kept_folds = Vec::new();
    let mut kept_predictions = Vec::new();
    for (fold, predictions) in folds.iter().zip(predictions) {
        let mut test = Vec::new();
        for (&row, &prediction) in fold.test.iter().zip(predictions.column(0)) {
            if !problem.observed.adjustments.is_unexposed(row as usize) {
                test.push(row);
                kept_predictions.push(prediction);
            }
        }
        kept_folds.push(Fold { train: fold.train.clone(), test });
    }
    (kept_folds, kept_predictions)
}

/// The target's floor and ceiling: an end of its range that rows pile up on or that the model stops at, or else zero
/// under a target that is never negative, unless a base may carry it there.
fn valid_range(problem: &Problem, model: &Model, target: &[f64]) -> (Option<f64>, Option<f64>) {
    let (least, most) = stats::range(target);
    let link = model.objective().map_or(problem.objective.link(), |objective| objective.link());
    let is_end = |end: f64| {
        let on_it = target.iter().filter(|&&value| value == end).count();
        let stops = model.limits.of_target.is_some_and(|(low, high)| [low, high].contains(&link.predictor(end)));
        let is_pile = on_it >= PILE_ROWS && on_it as f64 >= PILE_SHARE * target.len() as f64;
        problem.observed.adjustments.is_empty() && least < most && (stops || is_pile)
    };
    let floor = if is_end(least) {
        Some(least)
    } else if least >= 0.0 && model.base().is_none_or(Past::is_exposure) {
        Some(0.0)
    } else {
        None
    };
    let ceiling = is_end(most).then_some(most);
    (floor, ceiling)
}

/// The knots and values of a curve of the errors' `logs` along the predictions.
fn along_prediction(predictions: Vec<f64>, logs: &[f64]) -> Option<(Vec<f64>, Vec<f64>)> {
    let table = Table::new(vec![Column::numbers("prediction", predictions)], logs.len()).ok()?;
    let schema = Schema::learn_with(&table, None, &[], &[], |_| false, &Watch::default()).ok()?;
    let data = schema.encode(&table, |_| true).ok()?;
    let mean = stats::mean(logs, None);
    let centered = Matrix::from_columns(logs.len(), [logs.iter().map(|log| log - mean).collect::<Vec<_>>()]);
    let mut model = Additive::new(
        &Objective::least_squares(),
        Response::plain(centered),
        &schema,
        &data,
        Default::default(),
        f64::MAX,
    );
    let form = Form::of(vec![Formula::variable(0)], &schema);
    let priced = model.price(&Arc::new(Effect::new(form, &schema, &data)));
    model.add(&priced, false);
    let curve = absorb(&parts(&model, &schema, &data, |_| ShapePrices::LEAST).pop()?.formula, 1.0)?;
    let Spline { sides, values, .. } = curve.splines().next()?;
    let Side::Knots { knots, .. } = &sides[0] else { return None };
    Some((knots.clone(), values[..knots.len()].iter().map(|value| mean + value).collect()))
}

/// A sum of the few curves and tables of single columns that pay their price on what is left of the `logs`.
fn along_columns(problem: &Problem, rows: Vec<u32>, logs: Vec<f64>, rng: &mut Rng, watch: &Watch) -> Formula {
    let Some(plan) = watch.go_on().and_then(|()| Plan::unconstrained(problem).ok()) else {
        return Formula::constant(0.0);
    };
    let response = Response::plain(Matrix::from_columns(logs.len(), [logs]));
    let sample = Sample::new(problem, &Objective::least_squares(), rows, response);
    let screen = Screen::new(&sample.data, &problem.schema, plan.config.screen_rows);
    let mut selection = Selection::new(&plan, &sample, &screen, 0, watch);
    selection.grow_by(MOST_COLUMNS, &mut [&mut Columns { is_thorough: false }], rng);
    let (_, scale) = sample.scaling;
    let terms = parts(&selection.model, &problem.schema, &sample.data, |_| ShapePrices::LEAST)
        .into_iter()
        .map(|part| scaled_term(&part.formula, part.coef * scale));
    terms.reduce(|sum, term| sum.with(Op::Add, term)).unwrap_or(Formula::constant(0.0))
}

/// A formula times its coefficient, as a term of that sum.
fn scaled_term(formula: &Formula, coef: f64) -> Formula {
    let product = || Formula::constant(stats::round_digits(coef, 3)).with(Op::Mul, formula.clone());
    let term = absorb(formula, coef).unwrap_or_else(product);
    match term.root() {
        Node::Spline(spline) => Formula::spline(Spline { is_level: true, ..Spline::clone(spline) }),
        _ => term,
    }
}

/// The predictions that part the bands. Ties may make bands uneven, but leave none with under half its rows.
fn edges(sorted: &[f64]) -> Vec<f64> {
    let bands = (sorted.len() / BAND_ROWS).clamp(1, MOST_BANDS);
    let mut edges = stats::bin_edges(sorted, bands);
    let mut passed = 0;
    edges.retain(|&edge| {
        let below = sorted.partition_point(|&value| value <= edge);
        let is_kept = 2 * (below - passed).min(sorted.len() - below) >= BAND_ROWS;
        if is_kept {
            passed = below;
        }
        is_kept
    });
    edges
}
