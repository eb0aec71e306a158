//! A curve or table takes in a rule on the same variable, so that a reader finds the variable's whole effect in one place.

use std::sync::Arc;

use super::form::{Form, Shape};
use super::tidy::tidied;
use crate::eval::Tape;
use crate::formula::{Bins, Formula, Lookup, Node, Side, Spline};
use crate::table::{Data, Schema, stats};

/// A value of no more digits than this is a knot as it stands.
const SHORT_DIGITS: usize = 4;

impl Form {
    /// Whether it is the curve of a number or the table of a category, and `rule` is a condition on just that.
    pub fn takes_in(&self, rule: &Self) -> bool {
        let is_bare = match &self.shape {
            Shape::Spline(sides, _) => matches!(&sides[..], [side] if side.size() == 1 && side.numbers().count() == 1),
            Shape::Table(axes) => matches!(&axes[..], [axis] if matches!(axis.bins, Bins::Levels(_))),
            Shape::Plain => false,
        };
        let is_rule = rule.shape == Shape::Plain && rule.factor.as_ref().is_some_and(Formula::is_condition);
        is_bare && self.factor.is_none() && is_rule && self.variables() == rule.variables()
    }
}

/// A `feature` plus so many times a `rule` that it [takes in](Form::takes_in), up to a constant. `data` are their rows.
pub(super) fn with_rule(feature: &Formula, rule: &Formula, coef: f64, schema: &Schema, data: &Data) -> Formula {
    let variable = rule.variables()[0];
    let effects_at = |cells: Vec<f64>| -> Vec<f64> {
        let rows = cells.len();
        let mut columns = vec![Arc::default(); schema.variables.len()];
        columns[variable as usize] = Arc::new(cells);
        let holds: Vec<f64> = Tape::default().column(rule, &Data::new(columns, rows, schema));
        holds.into_iter().map(|holds| coef * holds).collect()
    };
    match feature.root() {
        Node::Spline(curve) => {
            let mut numbers = stats::sorted(data.numbers(variable));
            numbers.dedup();
            let jumps = knots_at_jumps(&numbers, &effects_at(numbers.clone()));
            Formula::spline(tidied(curve_plus(curve, &jumps, effects_at), true, data))
        }
        Node::Lookup(table) => Formula::lookup(table_plus(table, effects_at)),
        _ => unreachable!("only a curve or a table takes in a rule"),
    }
}

/// Two short numbers between each two neighbours among ascending `numbers` whose `effects` differ.
fn knots_at_jumps(numbers: &[f64], effects: &[f64]) -> Vec<f64> {
    let mut knots = Vec::new();
    for (pair, _) in numbers.windows(2).zip(effects.windows(2)).filter(|(_, effects)| effects[0] != effects[1]) {
        let middle = pair[0].midpoint(pair[1]);
        let is_short = |value: f64| stats::round_digits(value, SHORT_DIGITS) == value;
        knots.push(if is_short(pair[0]) { pair[0] } else { stats::short_between(pair[0], middle) });
        knots.push(if is_short(pair[1]) { pair[1] } else { stats::short_between(middle, pair[1]) });
    }
    knots
}

fn curve_plus(curve: &Spline, jumps: &[f64], effects_at: impl Fn(Vec<f64>) -> Vec<f64>) -> Spline {
    let mut sides = curve.sides.clone();
    let Side::Knots { knots, specials, .. } = &mut sides[0] else { unreachable!("a curve is of a number") };
    let unlisted = &curve.values[knots.len()..];
    *knots = stats::sorted(&[knots, jumps].concat());
    knots.dedup();
    let at_knots = knots.iter().map(|&knot| curve.at(&[curve.sides[0].place(knot, false)]));
    let cells = knots.iter().copied().chain(specials.iter().map(|special| special.value)).chain([f64::NAN]);
    let effects = effects_at(cells.collect());
    let values = at_knots.chain(unlisted.iter().copied()).zip(effects).map(|(value, effect)| value + effect).collect();
    Spline { sides, values, ..curve.clone() }
}

fn table_plus(table: &Lookup, effects_at: impl Fn(Vec<f64>) -> Vec<f64>) -> Lookup {
    let mut table = table.clone();
    // The key after those of the levels is for a missing cell.
    let missing = u64::from(table.axes[0].size() - 1);
    let code = |key: u64| if key == missing { f64::NAN } else { key as f64 };
    let effects = effects_at(table.cells.iter().map(|cell| code(cell.key)).collect());
    let of_others = effects_at(vec![f64::NAN])[0];
    for (cell, effect) in table.cells.iter_mut().zip(effects) {
        cell.value += effect - of_others;
    }
    table
}
