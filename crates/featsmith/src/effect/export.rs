//! From a fitted model's terms to formulas that a person can read: centred, and with no knot to spare.

use super::additive::Additive;
use super::drift;
use super::form::Shape;
use super::main_effects::{hand_to_curve, hand_to_table, hidden_curves};
use super::term::EffectTerm;
use super::tidy::{tidied, with_row_counts};
use crate::eval::keys;
use crate::formula::{Axis, Cell, Formula, Lookup, LookupKind, Spline};
use crate::table::{Data, stats};
use crate::threads::each;

/// Where an order has flattened an effect, what is left below this share of the noise is rounding.
const VOID: f64 = 1e-6;

/// One term of a linear predictor.
pub struct Part {
    /// The feature.
    pub formula: Formula,
    /// Its coefficient.
    pub coef: f64,
    /// The precision of the prior on that coefficient, as a share of the rows' own.
    pub shrinkage: f64,
    /// Whether it must stay.
    pub is_fixed: bool,
}

/// A term's fitted values.
enum TermValues {
    Coef(f64),
    Spline(Spline),
    Table(Lookup),
}

/// Each term after the intercept, on the rows that the model was fitted to. Their sum is the linear predictor, less a
/// constant. Up to `room` further parts are curves that would otherwise lie hidden in surfaces.
pub fn parts(model: &Additive, data: &Data, room: usize) -> Vec<Part> {
    let terms = &model.terms[1..];
    let mut values = each(terms, |term| term_values(term, model, data));
    let new_curves = move_main_effects(model, &mut values, room, data);
    let total_curvature: f64 = model.curvatures().iter().sum();
    let noise = (model.dispersion() * data.rows() as f64 / total_curvature).sqrt();
    let mut parts = each(terms.iter().zip(values), |(term, values)| {
        let shrinkage = shrinkage(term, model.curvatures(), total_curvature);
        term_part(term, values, shrinkage, noise, data)
    });
    for curve in new_curves {
        let formula = Formula::spline(tidied(curve, true, noise, data));
        parts.push(Part { formula, coef: 1.0, shrinkage: 0.0, is_fixed: false });
    }
    parts
}

/// Moves the main effects of the surfaces into the model's curves and tables, and returns up to `room` new curves.
/// `values` are those of the terms after the intercept.
fn move_main_effects(model: &Additive, values: &mut [TermValues], room: usize, data: &Data) -> Vec<Spline> {
    let mut surfaces = Vec::new();
    let mut others = Vec::new();
    for (values, term) in values.iter_mut().zip(&model.terms[1..]) {
        // A monotone surface without its average slope would no longer be monotone.
        if term.effect.form.factor.is_some() || term.effect.is_monotone() {
            continue;
        }
        if !term.effect.form.is_spline(2) {
            others.push(values);
        } else if let TermValues::Spline(surface) = values {
            surfaces.push(surface);
        }
    }
    for values in others {
        match values {
            TermValues::Spline(curve) => hand_to_curve(&mut surfaces, curve),
            TermValues::Table(table) if table.axes.len() == 1 && table.has_category() => {
                hand_to_table(&mut surfaces, table)
            }
            _ => {}
        }
    }
    let (_, spread) = stats::mean_and_spread(&model.predictors, None);
    hidden_curves(&mut surfaces, spread.powi(2), room, data)
}

/// A term's penalty, as a share of its weighted sum of squares on the rows.
fn shrinkage(term: &EffectTerm, curvatures: &[f64], total_curvature: f64) -> f64 {
    let (_, spread) = stats::mean_and_spread(&term.on_rows(), Some(curvatures));
    let share = term.penalty() / (total_curvature * spread * spread);
    if share.is_finite() { share } else { 0.0 }
}

fn term_part(term: &EffectTerm, values: TermValues, shrinkage: f64, noise: f64, data: &Data) -> Part {
    let factor = term.effect.form.factor.clone();
    let (leaf, coef) = match values {
        TermValues::Coef(coef) => (None, coef),
        TermValues::Table(table) => (Some(Formula::lookup(table)), 1.0),
        TermValues::Spline(spline) => {
            let spline = tidied(spline, factor.is_none(), noise, data);
            (Some(Formula::spline(Spline { shrinkage, ..spline })), 1.0)
        }
    };
    let formula = Formula::product(factor.into_iter().chain(leaf)).unwrap_or(Formula::constant(0.0));
    Part { formula, coef, shrinkage: if term.is_shrunk() { shrinkage } else { 0.0 }, is_fixed: term.is_fixed }
}

fn term_values(term: &EffectTerm, model: &Additive, data: &Data) -> TermValues {
    let effect = &term.effect;
    let mut values = effect.values(&term.coefs);
    effect.mend_order(&mut values);
    let is_void = effect.is_monotone() && values.iter().all(|value| value.abs() < VOID * model.dispersion().sqrt());
    for value in &mut values {
        *value = if is_void { 0.0 } else { *value / effect.unit };
    }
    match &effect.form.shape {
        Shape::Plain => TermValues::Coef(values[0]),
        Shape::Spline(..) => {
            let is_level = effect.is_monotone() && effect.sides.len() > 1;
            let mut spline = Spline { sides: effect.sides.clone(), values, is_level, ..Spline::default() };
            if effect.is_drift && !effect.is_monotone() {
                drift::continue_later(&mut spline);
            }
            TermValues::Spline(with_row_counts(spline, data))
        }
        Shape::Table(axes) => TermValues::Table(effect_table(term, axes, &values, model, data)),
    }
}

/// The table of a term, with these `values` in its cells.
fn effect_table(term: &EffectTerm, axes: &[Axis], values: &[f64], model: &Additive, data: &Data) -> Lookup {
    let effect = &term.effect;
    let mut cells: Vec<Cell> =
        effect.keys.iter().zip(values).map(|(&key, &value)| Cell { key, value, rows: 0 }).collect();
    for key in keys(axes, data, 0..data.rows()).into_iter().flatten() {
        if let Ok(slot) = effect.keys.binary_search(&key) {
            cells[slot].rows += 1;
        }
    }
    let prior = if effect.form.factor.is_some() { stats::mean(values, None) } else { 0.0 };
    let shrinkage = term.ridge / stats::mean(model.curvatures(), None);
    Lookup { kind: LookupKind::Effect, axes: axes.to_vec(), cells, prior, shrinkage }
}
