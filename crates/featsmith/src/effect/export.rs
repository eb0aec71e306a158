//! From a fitted model's terms to formulas that a person can read: centred, with no knot and no digit to spare.

use super::additive::Additive;
use super::drift;
use super::form::Shape;
use super::knots::telling_knots;
use super::main_effects::{counted, hand_to_curve, hand_to_table, hidden_curves};
use super::table::{shorten_table, shortener};
use super::term::Term;
use crate::eval::keys;
use crate::formula::{Cell, Formula, Lookup, LookupKind, Node, Side, Spline};
use crate::linear::vector::dot;
use crate::table::{Data, stats};
use crate::threads::each;

/// A knot goes if the curve then moves by less than these shares of both its own range and the noise.
const IDLE_KNOT: (f64, f64) = (0.015, 0.1);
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

/// A term's own values.
enum Fitted {
    Coef(f64),
    Spline(Spline),
    Table(Lookup),
}

/// Each term after the intercept, on the rows that the model was fitted to. Their sum is the linear predictor, less a
/// constant. Up to `room` further parts are curves that would otherwise lie hidden in surfaces.
pub fn parts(model: &Additive, data: &Data, room: usize) -> Vec<Part> {
    let (terms, total) = (&model.terms[1..], model.curvatures().iter().sum::<f64>());
    let mut fitted: Vec<Fitted> = each(terms, |term| values(term, model, data));
    // A monotone surface without its average slope would no longer be monotone.
    let is_free = |term: &Term| term.effect.form.factor.is_none() && !term.effect.is_monotone();
    let bare = fitted.iter_mut().zip(terms).filter(|(_, term)| is_free(term));
    let (surfaces, singles): (Vec<_>, Vec<_>) = bare.partition(|(_, term)| term.effect.form.is_spline(2));
    let mut surfaces: Vec<&mut Spline> = surfaces
        .into_iter()
        .filter_map(|(own, _)| if let Fitted::Spline(spline) = own { Some(spline) } else { None })
        .collect();
    for (single, _) in singles {
        match single {
            Fitted::Spline(curve) => hand_to_curve(&mut surfaces, curve),
            Fitted::Table(table) if table.axes.len() == 1 && table.has_category() => {
                hand_to_table(&mut surfaces, table)
            }
            _ => {}
        }
    }
    let curves = hidden_curves(&mut surfaces, stats::mean_and_spread(&model.sums, None).1.powi(2), room, data);
    let noise = (model.dispersion() * data.rows() as f64 / total).sqrt();
    let part = |(term, fitted): (&Term, Fitted)| {
        let (factor, own) = (term.effect.form.factor.clone(), term.on_rows());
        let spread = stats::mean_and_spread(&own, Some(model.curvatures())).1;
        let shrinkage =
            Some(term.penalty() / (total * spread * spread)).filter(|share| share.is_finite()).unwrap_or(0.0);
        let (leaf, coef) = match fitted {
            Fitted::Coef(coef) => (None, coef),
            Fitted::Table(table) => (Some(Formula::lookup(table)), 1.0),
            Fitted::Spline(spline) => {
                (Some(Formula::spline(Spline { shrinkage, ..tidied(spline, factor.is_none(), noise, data) })), 1.0)
            }
        };
        let formula = Formula::product(factor.into_iter().chain(leaf)).unwrap_or(Formula::constant(0.0));
        Part { formula, coef, shrinkage: if term.is_shrunk() { shrinkage } else { 0.0 }, is_fixed: term.is_fixed }
    };
    let curve = |curve: Spline| Part {
        formula: Formula::spline(tidied(curve, true, noise, data)),
        coef: 1.0,
        shrinkage: 0.0,
        is_fixed: false,
    };
    each(terms.iter().zip(fitted), part).into_iter().chain(curves.into_iter().map(curve)).collect()
}

fn values(term: &Term, model: &Additive, data: &Data) -> Fitted {
    let effect = &term.effect;
    let mut values = effect.values(&term.coefs);
    effect.mend(&mut values);
    let is_void = effect.is_monotone() && values.iter().all(|value| value.abs() < VOID * model.dispersion().sqrt());
    values.iter_mut().for_each(|value| *value = if is_void { 0.0 } else { *value / effect.unit });
    match &effect.form.shape {
        Shape::Plain => Fitted::Coef(values[0]),
        Shape::Spline(..) => {
            let is_level = effect.is_monotone() && effect.sides.len() > 1;
            let mut spline = Spline { sides: effect.sides.clone(), values, is_level, ..Spline::default() };
            if effect.is_drift && !effect.is_monotone() {
                drift::continue_later(&mut spline);
            }
            Fitted::Spline(counted(spline, data))
        }
        Shape::Table(axes) => {
            let mut cells: Vec<Cell> =
                effect.keys.iter().zip(&values).map(|(&key, &value)| Cell { key, value, rows: 0 }).collect();
            let found = keys(axes, data, 0..data.rows()).into_iter().flatten();
            found.filter_map(|key| effect.keys.binary_search(&key).ok()).for_each(|at| cells[at].rows += 1);
            let prior = if effect.form.factor.is_some() { stats::mean(&values, None) } else { 0.0 };
            let shrinkage = term.ridge / stats::mean(model.curvatures(), None);
            Fitted::Table(Lookup { kind: LookupKind::Effect, axes: axes.clone(), cells, prior, shrinkage })
        }
    }
}

/// Without a curve's idle knots, and with a mean of zero if it `is_bare` of any factor.
fn tidied(mut spline: Spline, is_bare: bool, noise: f64, data: &Data) -> Spline {
    if let [Side::Knots { knots, .. }] = &mut spline.sides[..] {
        let (low, high) = stats::range(&spline.values);
        let kept = telling_knots(knots, &spline.values, (IDLE_KNOT.0 * (high - low)).min(IDLE_KNOT.1 * noise));
        let slots = kept.iter().copied().chain(knots.len()..spline.values.len());
        spline.values = slots.map(|at| spline.values[at]).collect();
        *knots = kept.iter().map(|&at| knots[at]).collect();
    }
    spline = counted(spline, data);
    let rows: Vec<f64> = spline.rows.iter().map(|&rows| rows.into()).collect();
    let mean = if is_bare { dot(&spline.values, &rows) / data.rows() as f64 } else { 0.0 };
    spline.values.iter_mut().for_each(|value| *value -= mean);
    (0..spline.sides.len()).for_each(|side| fill_empty_slots(&mut spline, side, data.rows()));
    spline
}

/// Where none of so many training rows was missing, special or of another level, such a row gets the average along that
/// side.
fn fill_empty_slots(spline: &mut Spline, side: usize, rows: usize) {
    let stride: usize = spline.sides[side + 1..].iter().map(Side::size).product();
    let slots: Vec<usize> = (0..spline.values.len()).map(|at| spline.slots(at)[side]).collect();
    let mut shares = vec![0.0; spline.sides[side].size()];
    slots.iter().zip(&spline.rows).for_each(|(&slot, &count)| shares[slot] += f64::from(count) / rows as f64);
    for (at, &slot) in slots.iter().enumerate() {
        if slot >= spline.sides[side].listed() && shares[slot] == 0.0 {
            let along = spline.values[at - slot * stride..].iter().step_by(stride);
            spline.values[at] = shares.iter().zip(along).map(|(share, value)| share * value).sum();
        }
    }
}

/// The formula with its curve, surface or effect table multiplied by `coef` and rounded, if it has one as a factor.
pub fn absorb(formula: &Formula, coef: f64) -> Option<Formula> {
    let last = formula.size() - 1 - usize::from(formula.size() > 1);
    let leaf = match &formula.nodes()[last] {
        Node::Spline(spline) => {
            let short = shortener(&spline.values, coef);
            Formula::spline(Spline {
                values: spline.values.iter().map(|&value| short(value)).collect(),
                ..Spline::clone(spline)
            })
        }
        Node::Lookup(table) if table.kind == LookupKind::Effect => {
            let mut table = Lookup::clone(table);
            shorten_table(&mut table, coef);
            Formula::lookup(table)
        }
        _ => return None,
    };
    Some(formula.replace(last, &leaf))
}
