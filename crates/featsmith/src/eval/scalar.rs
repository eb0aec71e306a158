//! One row at a time: the oracle for the batched interpreter.

use crate::formula::{Formula, Node, Side};
use crate::table::Data;

/// The formula's value on one row.
pub fn value(formula: &Formula, data: &Data, row: usize) -> f64 {
    let (value, _) = formula.fold(|node, arguments: Vec<(f64, bool)>| {
        let (arguments, are_special): (Vec<f64>, Vec<bool>) = arguments.into_iter().unzip();
        let reads_special = are_special.contains(&true) || matches!(node, Node::Var(id) if data.is_special(*id, row));
        let fails = reads_special && matches!(node, Node::Op(op) if op.compares());
        (if fails { 0.0 } else { node_value(node, &arguments, data, row) }, reads_special)
    });
    value
}

fn node_value(node: &Node, arguments: &[f64], data: &Data, row: usize) -> f64 {
    match node {
        Node::Const(value) => *value,
        Node::Var(variable) => data.filled(*variable)[row],
        Node::IsMissing(variable) => f64::from(data.raw(*variable)[row].is_nan()),
        Node::IsSpecial(variable, value) => f64::from(data.raw(*variable)[row] == *value),
        Node::Equals(variable, _) if data.is_special(*variable, row) => 0.0,
        Node::Equals(variable, value) => f64::from(data.filled(*variable)[row] == *value),
        Node::Lookup(lookup) => {
            let positions: Option<Vec<u32>> =
                lookup.axes.iter().map(|axis| axis.locator()(data.raw(axis.variable)[row])).collect();
            let cell = lookup.cells.iter().find(|cell| Some(lookup.positions(cell.key)) == positions);
            cell.map_or(lookup.prior, |cell| cell.value)
        }
        Node::Spline(spline) => {
            let weights: Vec<Vec<f64>> = spline.sides.iter().map(|side| slot_weights(side, data, row)).collect();
            let weight =
                |at: usize| spline.slots(at).iter().zip(&weights).map(|(&slot, all)| all[slot]).product::<f64>();
            spline.values.iter().enumerate().map(|(at, value)| weight(at) * value).sum()
        }
        Node::Op(op) => op.apply(arguments),
    }
}

/// The height of each slot's hat function on one row.
fn slot_weights(side: &Side, data: &Data, row: usize) -> Vec<f64> {
    let mut weights: Vec<f64> = match side {
        Side::Levels { variable, codes } => {
            codes.iter().map(|&code| f64::from(data.raw(*variable)[row] == f64::from(code))).collect()
        }
        Side::Knots { quantity, knots, infinity_is_missing, .. } => {
            let x = value(quantity, data, row);
            let is_defined = if *infinity_is_missing { x.is_finite() } else { !x.is_nan() };
            let is_present = is_defined && quantity.numbers().all(|id| !data.numbers(id)[row].is_nan());
            let slope = |own: f64, other: Option<&f64>| other.map_or(1.0, |other| (x - other) / (own - other));
            let hat = |(i, &own): (usize, &f64)| slope(own, knots[..i].last()).min(slope(own, knots.get(i + 1)));
            knots.iter().enumerate().map(|knot| if is_present { hat(knot).clamp(0.0, 1.0) } else { 0.0 }).collect()
        }
    };
    let held = side.specials().iter().position(|special| data.raw(special.variable)[row] == special.value);
    weights.extend((0..side.specials().len()).map(|special| f64::from(held == Some(special))));
    weights.push(f64::from(weights.iter().all(|&weight| weight == 0.0)));
    weights
}
