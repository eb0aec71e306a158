//! Fits a linear model's ranges, tables and coefficients to all rows, with one pass for each step.

use super::tally::{Errors, Tally, layout, tables};
use crate::Result;
use crate::formula::{Cell, Formula, Lookup};
use crate::learner::Fitted;
use crate::linear::vector::dot;
use crate::linear::{Cholesky, Linear, Link};
use crate::model::{Feature, Model, Source};
use crate::search::auto::{ridge_share, shorten_table};

/// The most passes for the tables, and for the coefficients.
const TABLE_PASSES: usize = 3;
const NEWTON_PASSES: usize = 12;
/// A Newton step that promises less than this share of the loss is the last.
const SETTLED: f64 = 1e-5;
/// The ridge on standardised coefficients of classes, as scikit-learn's C = 1.
const CLASS_RIDGE: f64 = 1.0;

/// Tallies a model on all rows, unless the fit has been stopped.
type Pass<'a> = &'a dyn Fn(&Model) -> Result<Option<Tally>>;

/// What [`refit`] says when the sample's model stands.
pub(super) const NOT_REFITTED: &str = "the learner was fitted to those alone";

/// Refits `model`, which was fitted to rows that gave the tally `seen`. It returns what happened, for a note.
pub(super) fn refit(model: &mut Model, seen: Option<Tally>, pass: Pass) -> Result<String> {
    let Some(mut tally) = pass(model)?.filter(|tally| tally.loss.is_finite()) else {
        return Ok(NOT_REFITTED.to_owned());
    };
    let score = seen.and_then(|seen| score_beyond(tally.errors, seen.errors, model.target.classes.is_empty()));
    // A formula may blow up on a few rows that the search never saw. Then the sample's ranges stay, and clamp them.
    let widens = tally.open_loss <= tally.loss;
    let tally_of = |model: &mut Model| -> Result<Option<Tally>> {
        let clip = model.options.clip;
        model.options.clip &= !widens;
        let tally = pass(model);
        model.options.clip = clip;
        tally
    };
    if widens && tally.clamped > 0 {
        let Some(open) = tally_of(model)? else { return Ok(NOT_REFITTED.to_owned()) };
        tally = open;
    }
    // Tables on the same columns each correct the same error, so a step that raises the loss is halved.
    let mut share = 1.0;
    let mut next = with_cells(model, &tally, 0.0);
    for _ in 0..if tally.cells.is_empty() { 0 } else { TABLE_PASSES } {
        let mut moved = with_cells(&next, &tally, share);
        match tally_of(&mut moved)? {
            Some(reached) if reached.loss < tally.loss => (next, tally) = (moved, reached),
            Some(_) => share /= 2.0,
            None => break,
        }
    }
    if widens {
        for (feature, &range) in next.representation.features.iter_mut().zip(&tally.ranges) {
            let Feature { range, limits, .. } = Feature::new(feature.formula.clone(), feature.median, range);
            (feature.range, feature.limits) = (range, limits);
        }
    }
    next.evidence.rows = tally.errors.rows;
    *model = with_coefficients(next, tally, pass)?;
    Ok(match score {
        Some(score) => format!("its model scored {score} on the others, and was then fitted to all"),
        None => "its model was then fitted to all".to_owned(),
    })
}

/// R² or accuracy on the rows of `all` that are not among those `seen`.
fn score_beyond(all: Errors, seen: Errors, is_number: bool) -> Option<String> {
    let (weight, misses) = (all.weight - seen.weight, all.misses - seen.misses);
    let variation = all.spread.1 - seen.spread.1 - (all.spread.0 - seen.spread.0).powi(2) / weight;
    let (name, score) = if is_number { ("R²", 1.0 - misses / variation) } else { ("accuracy", 1.0 - misses / weight) };
    (all.rows >= seen.rows + 1000 && score.is_finite()).then(|| format!("{name} {score:.4}"))
}

/// The model with its tables' counts from the tally, and each cell moved by `share` of a Newton step under its prior.
fn with_cells(model: &Model, tally: &Tally, share: f64) -> Model {
    let mut next = model.clone();
    for ((_, feature, (position, table, _)), pulls) in tables(&model.representation).into_iter().zip(&tally.cells) {
        let prior = table.shrinkage * pulls.values().map(|pull| pull.1).sum::<f64>() / tally.errors.rows as f64;
        // A table of several sides is meant to be read, so it gains no cells.
        let has_cell =
            |key: &u64| table.axes.len() == 1 || table.cells.binary_search_by_key(key, |cell| cell.key).is_ok();
        let cells = pulls.iter().filter(|(key, _)| has_cell(key)).map(|(&key, &(slope, curvature, rows))| {
            let old = table.get(Some(key));
            let step = (slope - prior * (old - table.prior)) / (curvature + prior);
            let value = old + share * if step.is_finite() { step } else { 0.0 };
            Cell { key, value, rows: u32::try_from(rows).unwrap_or(u32::MAX) }
        });
        let mut table = Lookup { cells: cells.collect(), ..table.clone() };
        if share > 0.0 {
            shorten_table(&mut table, 1.0);
        }
        let formula = &mut next.representation.features[feature].formula;
        *formula = formula.replace(position, &Formula::lookup(table));
    }
    next
}

/// Newton steps from `tally`, which is that of `model`. One is exact for squared loss.
fn with_coefficients(mut model: Model, mut tally: Tally, pass: Pass) -> Result<Model> {
    let Some(start) = model.linear().cloned() else { return Ok(model) };
    let (scaling, ridges) = (model.representation.scaling(), ridges(&model, &start, &tally));
    let penalty = |coefs: &[f64]| 0.5 * coefs.iter().zip(&ridges).map(|(coef, ridge)| ridge * coef * coef).sum::<f64>();
    let (mut coefs, mut share) = (standardised(&start, &scaling), 1.0);
    for _ in 0..NEWTON_PASSES {
        let gradient: Vec<f64> = (0..coefs.len()).map(|i| tally.gradient[i] - ridges[i] * coefs[i]).collect();
        let step = solve(&tally, &ridges, &gradient);
        let reached: Vec<f64> = coefs.iter().zip(&step).map(|(coef, step)| coef + share * step).collect();
        if !reached.iter().all(|coef| coef.is_finite()) {
            break;
        }
        let next = with_linear(&model, restored(&start, &reached).unscaled(&scaling));
        if start.link == Link::Identity || 0.5 * dot(&gradient, &step) <= SETTLED * tally.loss {
            return Ok(next);
        }
        match pass(&next)? {
            Some(new) if new.loss + penalty(&reached) <= tally.loss + penalty(&coefs) => {
                (model, tally, coefs, share) = (next, new, reached, 1.0);
            }
            Some(_) => share /= 2.0,
            None => break,
        }
    }
    Ok(model)
}

/// The prior's precision for each coefficient. That of a table keeps least squares from undoing its shrinkage.
fn ridges(model: &Model, linear: &Linear, tally: &Tally) -> Vec<f64> {
    let mean_weight = tally.errors.weight / tally.errors.rows as f64;
    let common = if model.target.classes.is_empty() { 0.0 } else { CLASS_RIDGE * mean_weight };
    let mut ridges = Vec::new();
    for (inputs, block) in layout(linear).into_iter().zip(&tally.blocks) {
        let own = |(i, input): (usize, usize)| match model.representation.inputs[input].source {
            Source::Feature(feature) => common + ridge_share(&model.features()[feature].formula) * block.at(i, i),
            _ => common,
        };
        ridges.extend([0.0].into_iter().chain((1..).zip(inputs).map(own)));
    }
    ridges
}

fn solve(tally: &Tally, ridges: &[f64], gradient: &[f64]) -> Vec<f64> {
    // Each coefficient's sum, and its place there.
    let places: Vec<(usize, usize)> =
        tally.blocks.iter().enumerate().flat_map(|(sum, block)| (0..block.width()).map(move |i| (sum, i))).collect();
    let is_coupled = tally.coupling.width() > 0;
    let hessian = |i: usize, j: usize| {
        let own = if places[i].0 == places[j].0 { tally.blocks[places[i].0].at(places[i].1, places[j].1) } else { 0.0 };
        own + if i == j { ridges[i] } else { 0.0 } - if is_coupled { tally.coupling.at(i, j) } else { 0.0 }
    };
    let mut step = Vec::new();
    for part in places.chunk_by(|a, b| is_coupled || a.0 == b.0) {
        let first = step.len();
        let factor = Cholesky::new(part.len(), 1e-11, |i, j| hessian(first + i, first + j));
        step.extend(factor.solve(&gradient[first..first + part.len()]));
    }
    step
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
