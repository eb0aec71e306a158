//! A curve or table takes in a rule on the same variable, so that a reader finds the variable's whole effect in one
//! place.

use super::form::{Form, Shape};
use super::part::Part;
use super::tidy::tidied;
use crate::eval::Tape;
use crate::formula::{Bins, Formula, Lookup, Node, Side, Spline};
use crate::table::{Data, Schema, stats};

/// A value of no more digits than this is a knot as it stands.
const SHORT_DIGITS: usize = 4;

impl Form {
    /// Whether it is a condition on one variable.
    pub fn is_rule_of_one_variable(&self) -> bool {
        self.shape == Shape::Plain
            && self.factor.as_ref().is_some_and(Formula::is_condition)
            && self.variables().len() == 1
    }

    /// Whether it is the curve of a number or the table of a category, and `rule` is a condition on just that.
    pub fn takes_in(&self, rule: &Self) -> bool {
        let is_of_one_variable = match &self.shape {
            Shape::Spline(sides, _) => matches!(&sides[..], [side] if matches!(side.nodes(), [Node::Var(_)])),
            Shape::Table(axes) => matches!(&axes[..], [axis] if matches!(axis.bins, Bins::Levels(_))),
            Shape::Plain | Shape::Tokens(..) => false,
        };
        is_of_one_variable
            && self.factor.is_none()
            && self.bands.is_none()
            && rule.is_rule_of_one_variable()
            && self.variables() == rule.variables()
    }
}

/// The parts of some forms, with each rule that the search found inside the curve or table of its variable. Several
/// rules on a number that has no curve make one.
pub(super) fn with_rules_taken_in(parts: Vec<(&Form, Part)>, schema: &Schema, data: &Data) -> Vec<Part> {
    let forms: Vec<Option<&Form>> = parts.iter().map(|(form, part)| (!part.is_fixed).then_some(*form)).collect();
    let mut parts: Vec<Option<Part>> = parts.into_iter().map(|(_, part)| Some(part)).collect();
    for (position, rule) in forms.iter().enumerate() {
        let Some(rule) = rule.filter(|rule| rule.is_rule_of_one_variable()) else { continue };
        let is_number = schema.variable(rule.variables()[0]).levels().is_none();
        let is_fellow =
            |other: &Form| is_number && other.is_rule_of_one_variable() && other.variables() == rule.variables();
        let first_that = |suits: &dyn Fn(&Form) -> bool| forms.iter().position(|form| form.is_some_and(suits));
        let taker = first_that(&|form| form.takes_in(rule)).or(first_that(&is_fellow));
        if let Some(taker) = taker.filter(|&taker| taker != position)
            && let Some(taken) = parts[position].take()
            && let Some(taker) = &mut parts[taker]
        {
            if taker.formula.is_condition() {
                *taker = Part { formula: as_curve(taker, schema, data), coef: 1.0, ..*taker };
            }
            taker.formula = with_rule(&taker.formula, &taken, schema, data);
        }
    }
    parts.into_iter().flatten().collect()
}

/// A rule on a number, as a curve that is level but for its jump.
fn as_curve(rule: &Part, schema: &Schema, data: &Data) -> Formula {
    let variable = rule.formula.variables()[0];
    let (least, greatest) = stats::range(data.numbers(variable));
    let side = Side::of_quantity(Formula::variable(variable), vec![least, greatest], schema);
    let level = Spline { values: vec![0.0; side.size()], sides: vec![side], ..Spline::default() };
    with_rule(&Formula::spline(level), rule, schema, data)
}

/// A curve or table plus a `rule` on its variable, up to a constant. `data` are their rows.
fn with_rule(feature: &Formula, rule: &Part, schema: &Schema, data: &Data) -> Formula {
    let Part { formula: rule, coef, .. } = rule;
    let variable = rule.variables()[0];
    let effects_at = |cells: Vec<f64>| -> Vec<f64> {
        let holds: Vec<f64> = Tape::default().column(rule, &Data::of_one_variable(variable, cells, schema));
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
fn knots_at_jumps(numbers: &[f64], effects: &[f64]) -> Vec<[f64; 2]> {
    let mut jumps = Vec::new();
    for (pair, effects) in numbers.windows(2).zip(effects.windows(2)) {
        if effects[0] != effects[1] {
            let middle = pair[0].midpoint(pair[1]);
            let is_short = |value: f64| stats::round_digits(value, SHORT_DIGITS) == value;
            let before = if is_short(pair[0]) { pair[0] } else { stats::short_between(pair[0], middle) };
            let after = if is_short(pair[1]) { pair[1] } else { stats::short_between(middle, pair[1]) };
            jumps.push([before, after]);
        }
    }
    jumps
}

fn curve_plus(curve: &Spline, jumps: &[[f64; 2]], effects_at: impl Fn(Vec<f64>) -> Vec<f64>) -> Spline {
    let old_side = &curve.sides[0];
    let side = old_side.clone().with_knots(jumps.as_flattened());
    let at_knots = side.knots().iter().map(|&knot| curve.at(&[old_side.place(knot, false)]));
    let old_values = at_knots.chain(curve.values[old_side.listed()..].iter().copied());
    let specials = side.specials().iter().map(|special| special.value);
    let cells = side.knots().iter().copied().chain(specials).chain([f64::NAN]);
    let values = old_values.zip(effects_at(cells.collect())).map(|(value, effect)| value + effect).collect();
    Spline { sides: vec![side], values, jumps: [&curve.jumps, jumps].concat(), ..curve.clone() }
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
