//! One row at a time: the oracle for the batched interpreter.

use crate::formula::{Formula, Node};
use crate::table::Data;

/// The formula's value on one row.
pub fn value(formula: &Formula, data: &Data, row: usize) -> f64 {
    formula.fold(|node, arguments: Vec<f64>| match node {
        Node::Const(value) => *value,
        Node::Var(variable) => data.filled(*variable)[row],
        Node::IsMissing(variable) => f64::from(data.raw(*variable)[row].is_nan()),
        Node::Equals(variable, value) => f64::from(data.filled(*variable)[row] == *value),
        Node::Lookup(lookup) => {
            let positions: Option<Vec<u32>> =
                lookup.axes.iter().map(|axis| axis.locator()(data.raw(axis.variable)[row])).collect();
            let cell = lookup.cells.iter().find(|cell| Some(lookup.positions(cell.key)) == positions);
            cell.map_or(lookup.prior, |cell| cell.value)
        }
        Node::Op(op) => op.apply(&arguments),
    })
}
