//! From a fitted model's terms to formulas that a person can read: centred, and with no knot to spare.

use super::additive::Additive;
use super::design_effect::Noise;
use super::drift;
use super::form::{Form, Shape};
use super::jumps::with_rules_taken_in;
use super::monotone::OrderedSlots;
use super::part::Part;
use super::simplify::{ShapePrices, ShapeRules, simplified};
use super::term::EffectTerm;
use super::tidy::tidied;
use crate::eval::keys;
use crate::formula::{Axis, Cell, Formula, Lookup, LookupKind, Spline, TokenSum};
use crate::table::{Data, Schema, stats};
use crate::threads::each;

/// Where an order has flattened an effect, what is left below this share of the noise is rounding.
const VOID: f64 = 1e-6;

/// Each term after the intercept, on the rows that the model was fitted to, with the knots and turns that pay their
/// `prices`. Their sum is close to the linear predictor, less a constant.
pub fn parts(
    model: &Additive,
    schema: &Schema,
    data: &Data,
    prices: impl Fn(&Form) -> ShapePrices + Sync,
) -> Vec<Part> {
    let weights = weights_of_rows(model);
    let parts =
        each(&model.terms[1..], |term| term_part(term, model, &weights, (schema, data), prices(&term.effect.form)));
    with_rules_taken_in(model.forms().zip(parts).collect(), schema, data)
}

fn term_part(
    term: &EffectTerm,
    model: &Additive,
    weights: &[f64],
    (schema, data): (&Schema, &Data),
    prices: ShapePrices,
) -> Part {
    let effect = &term.effect;
    let shrinkage = shrinkage(term, model.curvatures());
    let values = slot_values(term, model);
    let (leaf, coef) = match &effect.form.shape {
        Shape::Plain => (None, values[0] / effect.unit),
        Shape::Table(axes) => (Some(Formula::lookup(effect_table(term, axes, &values, model, data))), 1.0),
        Shape::Tokens(variable, _) => {
            (Some(Formula::of_tokens(TokenSum { shrinkage, ..model.token_sum(term, *variable, schema, data) })), 1.0)
        }
        Shape::Spline(..) => {
            let spline =
                tidied(simple_spline(term, values, model, weights, prices), effect.form.factor.is_none(), data);
            (Some(Formula::spline(Spline { shrinkage, ..spline })), 1.0)
        }
    };
    let formula =
        Formula::product(effect.form.factor.clone().into_iter().chain(leaf)).unwrap_or(Formula::constant(0.0));
    Part { formula, coef, shrinkage: if term.is_shrunk() { shrinkage } else { 0.0 }, is_fixed: term.is_fixed }
}

/// A term's penalty, as a share of its weighted sum of squares on the rows.
fn shrinkage(term: &EffectTerm, curvatures: &[f64]) -> f64 {
    let (_, spread) = stats::mean_and_spread(&term.on_rows(), Some(curvatures));
    let share = term.penalty() / (curvatures.iter().sum::<f64>() * spread * spread);
    if share.is_finite() { share } else { 0.0 }
}

/// For each unit of the term's scaled factor.
fn slot_values(term: &EffectTerm, model: &Additive) -> Vec<f64> {
    let effect = &term.effect;
    let mut values = effect.values(&term.coefs);
    OrderedSlots::mend(&OrderedSlots::along(&effect.sides, &effect.slopes), &mut values);
    if effect.is_monotone() && values.iter().all(|value| value.abs() < VOID * model.dispersion().sqrt()) {
        values.fill(0.0);
    }
    values
}

/// The curve or surface of a term that has these `values`. A drift keeps its knots, whose course tells its future.
fn simple_spline(
    term: &EffectTerm,
    values: Vec<f64>,
    model: &Additive,
    weights: &[f64],
    prices: ShapePrices,
) -> Spline {
    let effect = &term.effect;
    if let Some(bands) = effect.form.cut_bands() {
        return Spline { values: values.iter().map(|value| value / effect.unit).collect(), ..bands.clone() };
    }
    let is_level = effect.is_monotone() && effect.sides.len() > 1;
    let mut spline =
        Spline { sides: effect.sides.clone(), values, is_level, jumps: effect.form.jumps.clone(), ..Spline::default() };
    if !effect.is_drift {
        let gram = effect.basis.gram(&effect.basis.own_products(weights));
        let noise = Noise { dispersion: model.dispersion(), design_effect: term.design_effect };
        spline =
            simplified(spline, &gram, noise, ShapeRules { slopes: &effect.slopes, cycles: &effect.cycles }, prices);
    } else if !effect.is_monotone() {
        drift::continue_later(&mut spline);
    }
    for value in &mut spline.values {
        *value /= effect.unit;
    }
    spline
}

/// How much each row minds a change to its linear predictor. Where a class is all but certain the curvature vanishes,
/// though a large change would still cost much. So such a row counts as an average one.
fn weights_of_rows(model: &Additive) -> Vec<f64> {
    let curvatures = model.curvatures();
    let least = if model.objective.task().is_classification() { stats::mean(curvatures, None) } else { 0.0 };
    curvatures.iter().map(|curvature| curvature.max(least)).collect()
}

/// The table of a term, with these `values` in its cells.
fn effect_table(term: &EffectTerm, axes: &[Axis], values: &[f64], model: &Additive, data: &Data) -> Lookup {
    let effect = &term.effect;
    let cell = |(&key, value): (&u64, &f64)| Cell { key, value: value / effect.unit, rows: 0 };
    let mut cells: Vec<Cell> = effect.keys.iter().zip(values).map(cell).collect();
    for key in keys(axes, data, 0..data.rows()).into_iter().flatten() {
        if let Ok(slot) = effect.keys.binary_search(&key) {
            cells[slot].rows += 1;
        }
    }
    let prior = if effect.form.factor.is_some() { stats::mean(values, None) / effect.unit } else { 0.0 };
    let shrinkage = term.ridge / stats::mean(model.curvatures(), None);
    Lookup { kind: LookupKind::Effect, axes: axes.to_vec(), cells, prior, shrinkage }
}
