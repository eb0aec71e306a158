//! The column that weighs the rows.

use std::sync::Arc;

use featsmith::table::{Column, Kind};

use crate::cells::number;
use crate::cells::spelling::DecimalMark;
use crate::rows::cell::Cell;

/// A column as row weights.
pub fn weights(column: &Column) -> featsmith::Result<Arc<Vec<f64>>> {
    let weights = column.as_numbers(Kind::Number)?;
    match weights.iter().position(|weight| weight.is_nan() || *weight < 0.0) {
        Some(row) => Err(column.fault(row, "a weight must be a number that is zero or more")),
        None => Ok(weights),
    }
}

/// Whether a cell of the weight column says that its row counts for nothing.
pub(crate) fn is_zero(cell: Cell) -> bool {
    match cell.trimmed() {
        Cell::Text(text) => {
            [DecimalMark::Point, DecimalMark::Comma].iter().any(|&mark| number::parse(text, mark) == Some(0.0))
        }
        other => [Cell::Number(0.0), Cell::Integer(0), Cell::Boolean(false)].contains(&other),
    }
}
