//! Fits a linear model's ranges, tables and coefficients to all rows, with one pass for each step.

use std::cell::Cell;

use super::tally::{Review, Subject, Tally, Wants, layout, tables};
use crate::Result;
use crate::effect::{CellSums, Prior, ridge_share, shorten_table};
use crate::formula::{Formula, Lookup, Node, Spline};
use crate::learner::Fitted;
use crate::linear::glm::{Ridge, coef_bounds};
use crate::linear::newton::{Newton, Wanted};
use crate::linear::{Linear, Statistics};
use crate::model::{Feature, Input, Metric, Model, Source};

/// The most passes for the tables, and the most steps for the coefficients.
const TABLE_PASSES: usize = 3;
const NEWTON_STEPS: usize = 12;
/// A Newton step that promises less than this share of the loss is the last.
const SETTLED: f64 = 1e-5;
/// The share of its curvature that an input must have to itself.
const DEPENDENCE: f64 = 1e-11;
/// Fewer rows than this beyond the sample give no score.
const ROWS_TO_SCORE: u64 = 1000;

/// Tallies a model on all rows, unless the fit has been stopped.
type Pass<'a> = &'a dyn Fn(Subject) -> Result<Option<Tally>>;

/// What [`refit`] says when the sample's model stands.
pub(super) const NOT_REFITTED: &str = "the learner was fitted to those alone";

/// Refits `model`, which was fitted to rows that gave the tally `seen`, within any `bounds` on each input's
/// coefficient. It returns what happened, for a note.
pub(super) fn refit(
    model: &mut Model,
    subject: &Subject,
    bounds: &[(f64, f64)],
    seen: Option<Tally>,
    pass: Pass,
) -> Result<String> {
    let is_cut = Cell::new(false);
    let pass: Pass = &|subject| pass(subject).inspect(|tally| is_cut.set(is_cut.get() || tally.is_none()));
    // The pass before the coefficients' first step brings its derivatives along, which saves a pass.
    let table_passes = if tables(&model.representation).is_empty() { 0 } else { TABLE_PASSES };
    let wants = |done: usize| Wants {
        review: done == 0,
        counts: done == 0,
        cells: done < table_passes,
        derivatives: done == table_passes,
    };
    let Some(mut tally) = pass(subject.asking(model, wants(0)))?.filter(|tally| tally.statistics.loss.is_finite())
    else {
        return Ok(NOT_REFITTED.to_owned());
    };
    let (review, counts) = (std::mem::take(&mut tally.review), std::mem::take(&mut tally.counts));
    let score = seen.and_then(|seen| score_beyond(model, &review, &seen.review));
    // A formula may blow up on a few rows that the search never saw. Then the sample's ranges stay, and clamp them.
    let widens = review.open_loss <= tally.statistics.loss;
    let mut subject = subject.clone();
    subject.clip &= !widens;
    subject.objective = subject.objective.for_rows(review.rows as f64);
    if (widens && review.clamped > 0) || subject.objective.is_adaptive() {
        let Some(anew) = pass(subject.asking(model, Wants { review: false, counts: false, ..wants(0) }))? else {
            return Ok(NOT_REFITTED.to_owned());
        };
        tally = anew;
    }
    // Tables on the same columns each correct the same error, so a step that raises the loss is halved.
    let (mut next, mut share, mut ranges) = (with_cells(model, &tally.cells, 0.0), 1.0, review.ranges.clone());
    for done in 1..=table_passes {
        let moved = with_cells(&next, &tally.cells, share);
        match pass(subject.asking(&moved, Wants { review: widens, ..wants(done) }))? {
            Some(mut reached) if reached.statistics.loss < tally.statistics.loss => {
                (next, ranges, tally) = (moved, std::mem::take(&mut reached.review.ranges), reached);
            }
            Some(_) => share /= 2.0,
            None => break,
        }
    }
    for (feature, range) in next.representation.features.iter_mut().zip(ranges).filter(|_| widens) {
        let Feature { range, limits, .. } = Feature::new(feature.formula.clone(), feature.median, range);
        (feature.range, feature.limits) = (range, limits);
    }
    next.representation.features.iter_mut().zip(counts).for_each(|(feature, counts)| recount(feature, &counts));
    next.evidence.rows = review.rows as usize;
    let ridge =
        if subject.objective.has_classes() { Ridge::FOR_CLASSES * review.weight / review.rows as f64 } else { 0.0 };
    *model = with_coefficients(next, &subject, tally.statistics, (ridge, bounds), pass)?;
    let fitted = if is_cut.get() { "partly fitted to all, until the fit was stopped" } else { "fitted to all" };
    Ok(match score {
        Some(score) => format!("its model scored {score} on the others, and was then {fitted}"),
        None => format!("its model was then {fitted}"),
    })
}

/// Gives a feature its [`Tally::counts`] on all rows.
fn recount(feature: &mut Feature, counts: &[f64]) {
    feature.nonzero_rows = feature.nonzero_rows.map(|_| counts[0] as usize);
    let mut nodes = feature.formula.nodes().iter().enumerate();
    if let Some((position, Node::Spline(spline))) = nodes.find(|(_, node)| matches!(node, Node::Spline(_))) {
        let counted = Spline { rows: counts.iter().map(|&rows| rows as u32).collect(), ..Spline::clone(spline) };
        feature.formula = feature.formula.replace(position, &Formula::spline(counted));
    }
}

/// The score on the rows of `all` that are not among those `seen`, by the leading metric if that one adds up.
fn score_beyond(model: &Model, all: &Review, seen: &Review) -> Option<String> {
    let (lead, weight, error) = (model.evidence.lead().metric, all.weight - seen.weight, all.error - seen.error);
    let explained = 1.0 - error / (all.flat_error - seen.flat_error);
    let (metric, score) = match Metric::named(Some(&lead), &model.target) {
        Ok(Metric::Accuracy) => (Metric::Accuracy, (all.hits - seen.hits) / weight),
        _ if !model.target.classes.is_empty() => (Metric::LogLoss, error / weight),
        Ok(Metric::R2) if model.options.scoring.is_none() => (Metric::R2, explained),
        _ => (Metric::D2, explained),
    };
    let text = || format!("{} {score:.4}", model.metric_title(metric.name()));
    (all.rows >= seen.rows + ROWS_TO_SCORE && score.is_finite()).then(text)
}

/// The model with its tables' counts from the sums, and each cell moved by `share` of the way to its estimate.
fn with_cells(model: &Model, sums: &[CellSums], share: f64) -> Model {
    let mut next = model.clone();
    for ((_, feature, (position, table, _)), sums) in tables(&model.representation).into_iter().zip(sums) {
        let prior = Prior { mean: table.prior, precision: sums.precision(table.shrinkage) };
        let mut cells = sums.clone().at_prior_of(table).estimate(prior);
        // A table of several sides is meant to be read, so it gains no cells.
        cells.retain(|cell| table.axes.len() == 1 || table.has(cell.key));
        cells.iter_mut().for_each(|cell| cell.value = share * cell.value + (1.0 - share) * table.get(Some(cell.key)));
        let mut table = Lookup { cells, ..table.clone() };
        if share > 0.0 {
            shorten_table(&mut table, 1.0);
        }
        let formula = &mut next.representation.features[feature].formula;
        *formula = formula.replace(position, &Formula::lookup(table));
    }
    next
}

/// Newton steps from `known`, the statistics of `model`, which may lack their derivatives.
fn with_coefficients(
    model: Model,
    subject: &Subject,
    known: Statistics,
    (ridge, bounds): (f64, &[(f64, f64)]),
    pass: Pass,
) -> Result<Model> {
    let Some(start) = model.linear() else { return Ok(model) };
    let scaling = model.representation.scaling();
    let at = |coefs: &[f64]| with_linear(&model, restored(start, coefs).unscaled(&scaling));
    let evaluate = |coefs: &[f64], wanted| {
        let wants = Wants { derivatives: wanted == Wanted::Derivatives, ..Wants::default() };
        Ok(pass(subject.asking(&at(coefs), wants))?.map(|tally| tally.statistics))
    };
    let coefs = standardised(start, &scaling);
    let statistics = if known.gradient.is_empty() { evaluate(&coefs, Wanted::Derivatives)? } else { Some(known) };
    let Some(statistics) = statistics else { return Ok(model) };
    // A table's prior joins its coefficient, or the fit would undo its shrinkage.
    let share = |input: &Input| match input.source {
        Source::Feature(feature) => ridge_share(&model.features()[feature].formula),
        _ => 0.0,
    };
    let (ridge, layout) =
        (Ridge { common: ridge, shares: model.representation.inputs.iter().map(share).collect() }, layout(start));
    let ridges = &ridge.precisions(&layout.iter().map(Vec::as_slice).enumerate().collect::<Vec<_>>(), &statistics);
    let is_quadratic = subject.objective.is_quadratic();
    let newton = Newton {
        ridges,
        bounds: &coef_bounds(bounds, layout.iter().map(Vec::as_slice)),
        steps: NEWTON_STEPS,
        settled: SETTLED,
        dependence: DEPENDENCE,
        is_quadratic,
        ..Newton::ONE_STEP
    };
    Ok(at(&newton.minimise::<_, crate::Error>(coefs, statistics, |coefs, wanted, _| evaluate(coefs, wanted))?.coefs))
}

/// The coefficients on standardised inputs, in the order of [`layout`].
fn standardised(linear: &Linear, scaling: &[(f64, f64)]) -> Vec<f64> {
    let mut sums: Vec<Vec<f64>> = linear.intercepts.iter().map(|&intercept| vec![intercept]).collect();
    for term in &linear.terms {
        let (center, scale) = scaling[term.input];
        sums[term.output][0] += term.coef * center;
        sums[term.output].push(term.coef * scale);
    }
    sums.concat()
}

/// A model with the terms of `pattern`, from coefficients in the order of [`layout`].
fn restored(pattern: &Linear, coefs: &[f64]) -> Linear {
    let (mut linear, mut coefs) = (pattern.clone(), coefs.iter().copied());
    for (output, intercept) in linear.intercepts.iter_mut().enumerate() {
        let slopes = linear.terms.iter_mut().filter(|term| term.output == output).map(|term| &mut term.coef);
        [intercept].into_iter().chain(slopes).zip(&mut coefs).for_each(|(own, coef)| *own = coef);
    }
    linear
}

fn with_linear(model: &Model, linear: Linear) -> Model {
    let mut next = model.clone();
    if let Some(top) = next.ladder.last_mut() {
        top.linear = linear.clone();
    }
    next.learner = Some(Fitted::Linear(linear));
    next
}
