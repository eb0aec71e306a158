//! Training rows that a model keeps, and their distances to new rows.

use serde::{Deserialize, Serialize};

use crate::control::Watch;
use crate::table::Matrix;
use crate::vector::dot;

/// Distances that are computed at once, where that leaves a block enough rows.
const BLOCK_CELLS: usize = 1 << 17;

/// Rows of standardised inputs, each held as one column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct Points(Matrix);

impl Points {
    /// Copies the given rows.
    pub fn new(x: &Matrix, rows: impl ExactSizeIterator<Item = usize>) -> Self {
        let mut points = Matrix::zeros(x.width(), rows.len());
        for (point, row) in rows.enumerate() {
            for (input, value) in points.column_mut(point).iter_mut().enumerate() {
                *value = x.at(row, input);
            }
        }
        Self(points)
    }

    /// Whether there are `count` points of `inputs` values each, small enough to square.
    pub fn is_valid(&self, inputs: usize, count: usize) -> bool {
        let has_shape = self.0.is_valid() && self.0.rows() == inputs && self.0.width() == count;
        has_shape && self.0.values().iter().all(|value| value.abs() < 1e150)
    }

    /// Calls `visit` with each row of `x`, its squared length |q|², and for each point p the rest of their squared
    /// distance, |p|² − 2·p·q, which one matrix product gives. Rows are passed over once `watch` has stopped.
    pub fn for_each_row(&self, x: &Matrix, watch: &Watch, mut visit: impl FnMut(usize, f64, &mut [f64])) {
        let lengths: Vec<f64> = self.0.columns().map(|point| dot(point, point)).collect();
        let block_rows = (BLOCK_CELLS / lengths.len().max(1)).clamp(24, 256);
        for start in (0..x.rows()).step_by(block_rows) {
            if watch.stopped() {
                break;
            }
            let Self(block) = Self::new(x, start..x.rows().min(start + block_rows));
            let mut products = self.0.cross(&block);
            for (offset, row) in block.columns().enumerate() {
                let rest = products.column_mut(offset);
                for (product, length) in rest.iter_mut().zip(&lengths) {
                    *product = length - 2.0 * *product;
                }
                visit(start + offset, dot(row, row), rest);
            }
        }
    }
}
