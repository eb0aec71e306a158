//! Measures how far intervals must reach on rows that have something which the model cannot know.
//!
//! For each kind of unknown cell, that is the least reach which covers the held-out rows that have one. Where those
//! are few, other held-out rows are given such a cell to make up their number. So what the folds have already met, as
//! with a new group in each, is not counted twice.

use std::collections::BTreeMap;

use super::stretches::stretches;
use super::unknowns::{Unknown, as_the_folds_saw, unknowns};
use crate::control::Watch;
use crate::eval::Tape;
use crate::linear::Linear;
use crate::model::{Bound, Growth, Intervals, Model, Substitute, TAILS, UnknownCell, Widening};
use crate::objective::Link;
use crate::random::{sample, stream};
use crate::search::problem::Problem;
use crate::table::{Data, Fold, all_rows, gather, stats};
use crate::threads::each;

/// The held-out rows that are given each kind of unknown cell.
const TRIED_ROWS: usize = 1500;
/// The rows with one kind of unknown cell speak for it alone if they are this share of all, within these counts.
const ENOUGH_SHARE: f64 = 0.05;
const LEAST_ENOUGH_ROWS: f64 = 20.0;
const MOST_ENOUGH_ROWS: f64 = 100.0;
/// Enough such rows need no reach unless the interval of this coverage misses a greater share of them than this.
const CHECKED_COVERAGE: f64 = 0.9;
const MOST_MISSED: f64 = 0.16;
/// The held-out errors speak for units up to this quantile. The few rows beyond it cannot shape the scale.
const KNOWN_UNITS: f64 = 0.995;

/// One held-out row.
#[derive(Clone, Copy)]
struct Outcome {
    actual: f64,
    prediction: f64,
    /// What a step of the linear predictor does to the prediction.
    unit: f64,
    /// What the columns add to the logarithm of its scale.
    shift: f64,
    weight: f64,
}

impl Outcome {
    fn error(&self) -> f64 {
        self.actual - self.prediction
    }

    /// The same row with its linear predictor moved by `step`.
    fn moved(self, step: f64, link: Link) -> Self {
        if link == Link::Log {
            let prediction = self.prediction * step.exp();
            Self { prediction, unit: prediction, ..self }
        } else {
            Self { prediction: self.prediction + step * self.unit, ..self }
        }
    }
}

/// The held-out rows, and the model that is asked about them.
struct ReachGauge<'a> {
    model: &'a Model,
    intervals: &'a Intervals,
    link: Link,
    data: Data,
    outcomes: Vec<Outcome>,
    /// The sample of those rows that is given unknown cells.
    tried_data: Data,
    tried: Vec<Outcome>,
    /// For each variable, the learner's inputs that read it, with their coefficients.
    readers: BTreeMap<u32, Vec<(usize, f64)>>,
}

/// The widening of `intervals`, given the `predictions` of each fold's test rows in turn. There is none if the
/// `watch` stops first, as it may for a model of very many raw columns.
pub(super) fn measure(
    problem: &Problem,
    model: &Model,
    intervals: &Intervals,
    folds: &[Fold],
    predictions: &[f64],
    watch: &Watch,
) -> Option<Widening> {
    let linear = model.linear()?;
    let link = linear.link;
    let unknowns = unknowns(model);
    let rows: Vec<u32> = folds.iter().flat_map(|fold| &fold.test).copied().collect();
    let formulas = model.representation.formulas(true).chain([&intervals.by_columns]);
    let data = as_the_folds_saw(problem, folds, &problem.data_for(formulas, &rows), &unknowns);
    let data = data.within(&model.input_limits);
    let shifts = Tape::default().column(&intervals.by_columns, &data);
    let outcomes = outcomes(problem, link, &rows, predictions, &shifts);

    let rng = &mut stream(problem.options.seed, &[8]);
    let tried_positions = sample(&all_rows(rows.len()), TRIED_ROWS.min(rows.len()), rng);
    let tried_data = data.take(&tried_positions);
    let tried = gather(&outcomes, &tried_positions);
    let readers = readers(model, linear);
    let gauge = ReachGauge { model, intervals, link, data, outcomes, tried_data, tried, readers };

    let relative_errors: Vec<f64> = gauge.outcomes.iter().map(|outcome| outcome.error() / outcome.unit).collect();
    let is_unit_fixed = link != Link::Log && model.options.exposure.is_none();
    let cells = each(&unknowns, |unknown| watch.go_on().map(|()| gauge.reaches(unknown)));
    let cells: Vec<Option<UnknownCell>> = cells.into_iter().collect::<Option<_>>()?;
    Some(Widening {
        cells: cells.into_iter().flatten().collect(),
        correlation: gauge.correlation(&unknowns, watch)?,
        growth: if is_unit_fixed { None } else { growth(&gauge.outcomes) },
        stretches: stretches(problem, model, &rows, &relative_errors),
    })
}

/// The problem's `rows`, which have these predictions and shifts.
fn outcomes(problem: &Problem, link: Link, rows: &[u32], predictions: &[f64], shifts: &[f64]) -> Vec<Outcome> {
    let observed = &problem.observed;
    let actuals = observed.target.take(rows).column(0);
    let units = observed.adjustments.take(rows).units(link, predictions);
    let mut outcomes = Vec::with_capacity(rows.len());
    for (position, &row) in rows.iter().enumerate() {
        outcomes.push(Outcome {
            actual: actuals[position],
            prediction: predictions[position],
            unit: units[position],
            shift: shifts[position],
            weight: stats::weight(observed.weights.as_deref(), row as usize),
        });
    }
    outcomes
}

/// For each variable, the learner's inputs that read it, with their coefficients.
fn readers(model: &Model, linear: &Linear) -> BTreeMap<u32, Vec<(usize, f64)>> {
    let mut readers: BTreeMap<u32, Vec<(usize, f64)>> = BTreeMap::new();
    for term in &linear.terms {
        for variable in model.input_variables(term.input) {
            readers.entry(variable).or_default().push((term.input, term.coef));
        }
    }
    readers
}

impl ReachGauge<'_> {
    /// The reaches of one kind of cell, unless it needs none.
    fn reaches(&self, unknown: &Unknown) -> Option<UnknownCell> {
        let conditions = Tape::default().column(&unknown.condition, &self.data);
        let having = self.outcomes.iter().zip(conditions).filter(|(_, condition)| *condition > 0.0);
        let mut outcomes: Vec<Outcome> = having.map(|(outcome, _)| *outcome).collect();

        let enough = (ENOUGH_SHARE * self.outcomes.len() as f64).clamp(LEAST_ENOUGH_ROWS, MOST_ENOUGH_ROWS);
        let lacking = enough - outcomes.len() as f64;
        if lacking > 0.0 {
            outcomes.extend(self.given(&unknown.substitutes, lacking));
        } else if self.missed_share(&outcomes) <= MOST_MISSED {
            return None;
        }
        let reaches = Bound::BOTH.map(|bound| self.least_reaches(&outcomes, bound));
        let widens = reaches.as_flattened().iter().any(|&reach| reach > 0.0);
        widens.then(|| UnknownCell { condition: unknown.condition.clone(), reaches })
    }

    /// The tried rows with these substitutes, weighed so that they count as so many `rows`.
    fn given(&self, substitutes: &[Substitute], rows: f64) -> Vec<Outcome> {
        let data = self.model.substituted(&self.tried_data, substitutes);
        let shifts = Tape::default().column(&self.intervals.by_columns, &data);
        let steps = self.steps(substitutes, &data);
        let share = rows / self.tried.len() as f64;
        let mut outcomes = Vec::with_capacity(self.tried.len());
        for (position, outcome) in self.tried.iter().enumerate() {
            let moved = outcome.moved(steps[position], self.link);
            outcomes.push(Outcome { shift: shifts[position], weight: share * outcome.weight, ..moved });
        }
        outcomes
    }

    /// What these substitutes add to the linear predictor of each tried row.
    fn steps(&self, substitutes: &[Substitute], data: &Data) -> Vec<f64> {
        let readers = substitutes.iter().filter_map(|substitute| self.readers.get(&substitute.variable));
        let readers: BTreeMap<usize, f64> = readers.flatten().copied().collect();
        let mut tape = Tape::default();
        let mut steps = vec![0.0; self.tried.len()];
        for (input, coef) in readers {
            let before = self.model.input_column(input, &self.tried_data, &mut tape);
            let after = self.model.input_column(input, data, &mut tape);
            for (row, step) in steps.iter_mut().enumerate() {
                *step += coef * (after[row] - before[row]);
            }
        }
        steps
    }

    /// The share of these rows that the checked interval misses before it is widened.
    fn missed_share(&self, outcomes: &[Outcome]) -> f64 {
        let scores = self.intervals.scores(CHECKED_COVERAGE);
        let is_missed = |outcome: &Outcome| {
            let scale = self.intervals.scale(outcome.prediction, outcome.shift);
            let [lower, upper] = scores[self.intervals.band_of(outcome.prediction)];
            !(lower..=upper).contains(&(outcome.error() / scale))
        };
        let missed: Vec<f64> = outcomes.iter().map(|outcome| f64::from(is_missed(outcome))).collect();
        let weights: Vec<f64> = outcomes.iter().map(|outcome| outcome.weight).collect();
        stats::mean(&missed, Some(&weights))
    }

    /// For each of the tails, the least reach that leaves no greater share of these rows beyond one bound.
    fn least_reaches(&self, outcomes: &[Outcome], bound: Bound) -> [f64; TAILS.len()] {
        let total: f64 = outcomes.iter().map(|outcome| outcome.weight).sum();
        let scale = |outcome: &Outcome| self.intervals.scale(outcome.prediction, outcome.shift);
        let scales: Vec<f64> = outcomes.iter().map(scale).collect();
        let mut reaches = [0.0; TAILS.len()];
        let mut widest: f64 = 0.0;
        for (position, tail) in TAILS.into_iter().enumerate().rev() {
            let needs = self.needs(outcomes, &scales, bound, tail);
            // A greater coverage must never give a narrower interval.
            widest = widest.max(least_reach(needs, tail * total));
            reaches[position] = stats::round_digits(widest, 3);
        }
        reaches
    }

    /// The rows of these `scales` that lie beyond one bound of the interval with this `tail`.
    fn needs(&self, outcomes: &[Outcome], scales: &[f64], bound: Bound, tail: f64) -> Vec<Need> {
        let scores = self.intervals.scores(1.0 - 2.0 * tail);
        let mut needs = Vec::new();
        for (outcome, scale) in outcomes.iter().zip(scales) {
            let score = scores[self.intervals.band_of(outcome.prediction)][bound as usize];
            let error = outcome.error() / scale;
            let reach = bound.reach_to_cover(score, error) * scale / outcome.unit;
            if reach > 0.0 && (reach * reach).is_finite() {
                needs.push(Need { reach, weight: outcome.weight });
            }
        }
        needs
    }

    /// The one correlation between any two columns' steps that gives the step of emptying them all.
    fn correlation(&self, unknowns: &[Unknown], watch: &Watch) -> Option<f64> {
        let size = |substitutes: &[Substitute]| {
            let data = self.model.substituted(&self.tried_data, substitutes);
            let (mean, spread) = stats::mean_and_spread(&self.steps(substitutes, &data), None);
            mean.hypot(spread)
        };
        let emptied = unknowns.iter().filter(|unknown| unknown.is_empty_cell());
        let by_cell: Vec<&[Substitute]> = emptied.map(|unknown| unknown.substitutes.as_slice()).collect();
        let sizes = each(&by_cell, |substitutes| watch.go_on().map(|()| size(substitutes)));
        let sizes: Vec<f64> = sizes.into_iter().collect::<Option<_>>()?;
        // The squared size of all steps together is linear in the correlation, between these two.
        let if_uncorrelated: f64 = sizes.iter().map(|size| size * size).sum();
        let if_fully_correlated = sizes.iter().sum::<f64>().powi(2);
        let observed = size(&by_cell.concat()).powi(2);
        let correlation = (observed - if_uncorrelated) / (if_fully_correlated - if_uncorrelated);
        Some(if correlation > 0.0 { (100.0 * correlation.min(1.0)).round() / 100.0 } else { 0.0 })
    }
}

/// A row beyond a bound, and the reach that would cover it.
struct Need {
    reach: f64,
    weight: f64,
}

/// The least reach that leaves at most this weight of the `needs` unmet.
fn least_reach(mut needs: Vec<Need>, most_unmet: f64) -> f64 {
    needs.sort_unstable_by(|a, b| b.reach.total_cmp(&a.reach));
    let mut unmet = 0.0;
    for need in needs {
        unmet += need.weight;
        if unmet > most_unmet {
            return need.reach;
        }
    }
    0.0
}

/// Fits variance = independent · unit + shared · unit², as a line through the squared errors over their units.
fn growth(outcomes: &[Outcome]) -> Option<Growth> {
    let units: Vec<f64> = outcomes.iter().map(|outcome| outcome.unit).collect();
    let weights: Vec<f64> = outcomes.iter().map(|outcome| outcome.weight).collect();
    let mean = |values: &[f64]| stats::mean(values, Some(&weights));
    let from = stats::round_digits(stats::quantile(&units, None, KNOWN_UNITS), 4);

    // The few rows beyond `from` count as if they lay there, or one of them could decide the line.
    let sizes: Vec<f64> = units.iter().map(|unit| unit.min(from) / from).collect();
    let square = |(outcome, size): (&Outcome, &f64)| size * (outcome.error() / outcome.unit).powi(2);
    let squares: Vec<f64> = outcomes.iter().zip(&sizes).map(square).collect();
    let mean_size = mean(&sizes);
    let mean_square = mean(&squares);

    let deviations: Vec<f64> = sizes.iter().map(|size| size - mean_size).collect();
    let squared_deviations: Vec<f64> = deviations.iter().map(|deviation| deviation * deviation).collect();
    let variance = mean(&squared_deviations);
    // The slope is the mean of these, which so give its standard error too.
    let slope = |(deviation, square): (&f64, &f64)| deviation * (square - mean_square) / variance;
    let slopes: Vec<f64> = deviations.iter().zip(&squares).map(slope).collect();
    let (_, spread) = stats::mean_and_spread(&slopes, Some(&weights));
    let standard_error = spread / (slopes.len() as f64).sqrt();
    // Small rows hardly show a shared variance that would rule a great one, so the doubt counts in its favour.
    let cautious_slope = mean(&slopes).max(0.0) + standard_error;

    // Units that are all alike say nothing of the slope, and all variance may then be shared.
    let all_shared = mean_square / mean_size;
    let shared = if variance > 0.0 { cautious_slope.min(all_shared) } else { all_shared };
    let independent = (mean_square - shared * mean_size).max(0.0);
    let shared = stats::round_digits(shared, 3);
    let independent = stats::round_digits(independent, 3);
    (from > 0.0 && (shared + independent).is_finite()).then_some(Growth { from, shared, independent })
}
