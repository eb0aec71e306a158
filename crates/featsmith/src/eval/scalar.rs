//! One row at a time: the oracle for the batched interpreter.

use crate::formula::{Formula, Lookup, Node, Side, Spline};
use crate::table::Data;

/// What a subtree comes to on one row.
struct SubtreeValue {
    value: f64,
    /// Whether it reads a special value, which makes any comparison false.
    reads_special: bool,
}

/// The formula's value on one row.
pub fn value(formula: &Formula, data: &Data, row: usize) -> f64 {
    formula.fold(|node, arguments| subtree_value(node, &arguments, data, row)).value
}

fn subtree_value(node: &Node, arguments: &[SubtreeValue], data: &Data, row: usize) -> SubtreeValue {
    let is_special = matches!(node, Node::Var(variable) if data.is_special(*variable, row));
    let reads_special = is_special || arguments.iter().any(|argument| argument.reads_special);
    if reads_special && matches!(node, Node::Op(op) if op.compares()) {
        return SubtreeValue { value: 0.0, reads_special };
    }
    let arguments: Vec<f64> = arguments.iter().map(|argument| argument.value).collect();
    SubtreeValue { value: node_value(node, &arguments, data, row), reads_special }
}

fn node_value(node: &Node, arguments: &[f64], data: &Data, row: usize) -> f64 {
    match node {
        Node::Const(value) => *value,
        Node::Var(variable) => data.filled(*variable)[row],
        Node::IsMissing(variable) => f64::from(data.raw(*variable)[row].is_nan()),
        Node::IsSpecial(variable, value) => f64::from(data.raw(*variable)[row] == *value),
        Node::Equals(variable, _) if data.is_special(*variable, row) => 0.0,
        Node::Equals(variable, value) => f64::from(data.filled(*variable)[row] == *value),
        Node::Lookup(lookup) => lookup_value(lookup, data, row),
        Node::Spline(spline) => spline_value(spline, data, row),
        Node::Tokens(sum) => data.bags(sum.variable).row(row).iter().map(|&token| sum.values[token as usize]).sum(),
        Node::Op(op) => op.apply(arguments),
    }
}

fn lookup_value(lookup: &Lookup, data: &Data, row: usize) -> f64 {
    let positions: Option<Vec<u32>> =
        lookup.axes.iter().map(|axis| axis.locator()(data.raw(axis.variable)[row])).collect();
    let cell = lookup.cells.iter().find(|cell| Some(lookup.positions(cell.key)) == positions);
    cell.map_or(lookup.prior, |cell| cell.value)
}

fn spline_value(spline: &Spline, data: &Data, row: usize) -> f64 {
    let side_weights: Vec<Vec<f64>> = spline.sides.iter().map(|side| slot_weights(side, data, row)).collect();
    let weight = |position: usize| -> f64 {
        spline.slots(position).iter().zip(&side_weights).map(|(&slot, weights)| weights[slot]).product()
    };
    spline.values.iter().enumerate().map(|(position, value)| weight(position) * value).sum()
}

/// The height of each slot's hat function on one row.
fn slot_weights(side: &Side, data: &Data, row: usize) -> Vec<f64> {
    let mut weights: Vec<f64> = match side {
        Side::Levels { variable, codes } => {
            codes.iter().map(|&code| f64::from(data.raw(*variable)[row] == f64::from(code))).collect()
        }
        Side::Bands { quantity, edges, .. } => {
            let x = value(quantity, data, row);
            let is_present = !x.is_nan() && quantity.numbers().all(|id| !data.numbers(id)[row].is_nan());
            let reached = edges.iter().filter(|&&edge| x >= edge).count();
            (0..=edges.len()).map(|band| f64::from(is_present && band == reached)).collect()
        }
        Side::Knots { quantity, knots, infinity_is_missing, .. } => {
            let x = value(quantity, data, row);
            let is_defined = if *infinity_is_missing { x.is_finite() } else { !x.is_nan() };
            let is_present = is_defined && quantity.numbers().all(|id| !data.numbers(id)[row].is_nan());
            (0..knots.len()).map(|knot| if is_present { hat(knots, knot, x) } else { 0.0 }).collect()
        }
    };
    let held = side.specials().iter().position(|special| data.raw(special.variable)[row] == special.value);
    weights.extend((0..side.specials().len()).map(|special| f64::from(held == Some(special))));
    weights.push(f64::from(weights.iter().all(|&weight| weight == 0.0)));
    weights
}

/// The height at `x` of the function that is 1 at one knot and 0 at its neighbours. Beyond an outer knot it is level.
fn hat(knots: &[f64], knot: usize, x: f64) -> f64 {
    let ramp_from = |neighbour: &f64| (x - neighbour) / (knots[knot] - neighbour);
    let rising = knots[..knot].last().map_or(1.0, ramp_from);
    let falling = knots.get(knot + 1).map_or(1.0, ramp_from);
    rising.min(falling).clamp(0.0, 1.0)
}
