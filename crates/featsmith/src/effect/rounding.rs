//! Scales the values of curves, surfaces and effect tables, and rounds them to a few digits.

use crate::formula::{Formula, Lookup, LookupKind, Node, Spline, TokenSum};

/// Values are rounded to a power of ten of which the greatest is at least this many.
const STEPS: f64 = 200.0;

/// Multiplies values by a scale, and rounds them to one decimal place.
struct ScaledRounding {
    scale: f64,
    /// The power of ten of that place.
    exponent: i32,
}

impl ScaledRounding {
    /// To a few digits of the greatest of these `sizes`.
    fn new(sizes: &[f64], scale: f64) -> Self {
        let largest = sizes.iter().fold(0.0, |largest: f64, size| largest.max((scale * size).abs()));
        let exponent = (largest.max(1e-300) / STEPS).log10().floor() as i32;
        Self { scale, exponent }
    }

    fn apply(&self, value: f64) -> f64 {
        let Self { scale, exponent } = *self;
        // Adding zero turns −0 into 0.
        let steps = (scale * value / 10f64.powi(exponent)).round() + 0.0;
        match format!("{steps}e{exponent}").parse::<f64>() {
            Ok(rounded) if rounded.is_finite() => rounded,
            _ => 0.0,
        }
    }
}

/// Multiplies an effect table by `scale`, and rounds its values to a few digits.
pub fn shorten_table(table: &mut Lookup, scale: f64) {
    let effects: Vec<f64> = table.cells.iter().map(|cell| cell.value - table.prior).collect();
    let rounding = ScaledRounding::new(&effects, scale);
    table.prior = rounding.apply(table.prior);
    for cell in &mut table.cells {
        cell.value = rounding.apply(cell.value);
    }
}

/// The formula with its curve, surface or effect table multiplied by `coef` and rounded, if it has one as a factor.
pub fn absorb(formula: &Formula, coef: f64) -> Option<Formula> {
    // It is either the only node, or the last operand of the product at the root.
    let position = formula.size() - 1 - usize::from(formula.size() > 1);
    let leaf = match &formula.nodes()[position] {
        Node::Spline(spline) => {
            let rounding = ScaledRounding::new(&spline.values, coef);
            let values = spline.values.iter().map(|&value| rounding.apply(value)).collect();
            Formula::spline(Spline { values, ..Spline::clone(spline) })
        }
        Node::Lookup(table) if table.kind == LookupKind::Effect => {
            let mut table = Lookup::clone(table);
            shorten_table(&mut table, coef);
            Formula::lookup(table)
        }
        Node::Tokens(sum) => {
            let rounding = ScaledRounding::new(&sum.values, coef);
            let values =
                sum.values.iter().map(|&value| if value == 0.0 { 0.0 } else { rounding.apply(value) }).collect();
            Formula::of_tokens(TokenSum { values, ..TokenSum::clone(sum) })
        }
        _ => return None,
    };
    Some(formula.replace(position, &leaf))
}
