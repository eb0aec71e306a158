//! Weighted sums of products: all that least squares needs to know of some rows.
//!
//! The columns are the inputs, then the target, then a column of ones.

use std::ops::{AddAssign, SubAssign};

use crate::control::Watch;
use crate::table::{Matrix, stats};
use crate::vector::{add_scaled, dot, vectorised};

/// Rows whose products are formed at once.
const BLOCK: usize = 512;
/// Columns whose products are formed at once, so that only half of a wide matrix is computed.
const PANEL: usize = 128;

/// The products of some rows' columns, however they are held.
pub trait Products: Sync {
    /// The number of inputs.
    fn inputs(&self) -> usize;

    /// A bound on how many inputs can be independent.
    fn rank(&self) -> usize;

    /// The product of a column with itself.
    fn square(&self, column: usize) -> f64;

    /// Writes the products of a column with every column.
    fn column(&self, column: usize, out: &mut [f64]);

    /// The squared length of Σ `mix[j]` · column j.
    fn squared_length(&self, mix: &[f64]) -> f64;
}

/// Every product, computed beforehand. Those of disjoint rows add up.
#[derive(Clone, Debug, PartialEq)]
pub struct Gram(Matrix);

/// The rows themselves, for data so wide that most products are never needed.
pub struct WeightedRows(Matrix);

/// Neighbouring columns on one block of rows.
struct GramPanel {
    first_column: usize,
    values: Matrix,
}

/// Inputs and a target, from which products are taken.
#[derive(Clone, Copy)]
pub struct RegressionSample<'a> {
    /// The inputs.
    pub x: &'a Matrix,
    /// The target, which should be centred.
    pub y: &'a [f64],
    /// Row weights.
    pub weights: Option<&'a [f64]>,
}

impl RegressionSample<'_> {
    /// Some columns on some rows, each row times the root of its weight.
    fn panel(&self, rows: &[u32], columns: impl ExactSizeIterator<Item = usize>) -> Matrix {
        let roots: Vec<f64> = rows.iter().map(|&row| stats::weight(self.weights, row as usize).sqrt()).collect();
        let mut panel = Matrix::zeros(rows.len(), columns.len());
        for (position, column) in columns.enumerate() {
            let out = panel.column_mut(position);
            out.copy_from_slice(&roots);
            if column <= self.x.width() {
                let values = if column < self.x.width() { self.x.column(column) } else { self.y };
                for (out, &row) in out.iter_mut().zip(rows) {
                    *out *= values[row as usize];
                }
            }
        }
        panel
    }

    /// The given rows as they are.
    pub fn rows(&self, rows: &[u32]) -> WeightedRows {
        WeightedRows(self.panel(rows, 0..self.x.width() + 2))
    }

    /// The same with only these inputs.
    pub fn rows_of(&self, inputs: &[usize], rows: &[u32]) -> WeightedRows {
        let target = self.x.width();
        let ones = target + 1;
        let columns = [inputs, &[target, ones]].concat();
        WeightedRows(self.panel(rows, columns.into_iter()))
    }

    /// The products on the given rows. Once `watch` has stopped, those of an even sample of them.
    pub fn gram(&self, rows: &[u32], watch: &Watch) -> Gram {
        let size = self.x.width() + 2;
        let blocks = rows.len().div_ceil(BLOCK);
        let mut products = Matrix::zeros(size, size);
        for block in 0..blocks {
            if block > 0 && watch.stopped() {
                break;
            }
            // Runs of eight rows are dealt to the blocks in turn: a fair sample that still reads whole cache lines.
            let block_rows: Vec<u32> = rows.chunks(8).skip(block).step_by(blocks).flatten().copied().collect();
            self.add_lower_products(&block_rows, &mut products);
        }
        for column in 0..size {
            for row in 0..column {
                products.column_mut(column)[row] = products.at(column, row);
            }
        }
        Gram(products)
    }

    /// Adds the products on `rows` to the lower triangle of `totals`.
    fn add_lower_products(&self, rows: &[u32], totals: &mut Matrix) {
        let size = totals.width();
        let mut panels = Vec::new();
        for first_column in (0..size).step_by(PANEL) {
            let values = self.panel(rows, first_column..size.min(first_column + PANEL));
            panels.push(GramPanel { first_column, values });
        }
        for (position, panel) in panels.iter().enumerate() {
            for later in &panels[position..] {
                for (column, products) in later.values.cross(&panel.values).columns().enumerate() {
                    let totals = totals.column_mut(panel.first_column + column);
                    add_scaled(&mut totals[later.first_column..], 1.0, products);
                }
            }
        }
    }
}

impl Gram {
    /// The products of no rows.
    pub fn zeros(inputs: usize) -> Self {
        Self(Matrix::zeros(inputs + 2, inputs + 2))
    }

    /// The product of two columns.
    #[inline]
    pub fn at(&self, a: usize, b: usize) -> f64 {
        self.0.at(a, b)
    }

    /// Sets the product of two columns.
    #[inline]
    pub fn set(&mut self, a: usize, b: usize, product: f64) {
        self.0.column_mut(a)[b] = product;
        self.0.column_mut(b)[a] = product;
    }
}

impl AddAssign<&Self> for Gram {
    fn add_assign(&mut self, other: &Self) {
        self.0.add_times(1.0, &other.0);
    }
}

impl SubAssign<&Self> for Gram {
    fn sub_assign(&mut self, other: &Self) {
        self.0.add_times(-1.0, &other.0);
    }
}

impl Products for Gram {
    fn inputs(&self) -> usize {
        self.0.width() - 2
    }

    fn rank(&self) -> usize {
        self.inputs()
    }

    fn square(&self, column: usize) -> f64 {
        self.at(column, column)
    }

    fn column(&self, column: usize, out: &mut [f64]) {
        out.copy_from_slice(self.0.column(column));
    }

    fn squared_length(&self, mix: &[f64]) -> f64 {
        vectorised(
            #[inline(always)]
            || {
                let mut total = 0.0;
                for (column, &share) in mix.iter().enumerate().filter(|(_, share)| **share != 0.0) {
                    let products = self.0.column(column);
                    total += share * (2.0 * dot(&products[..column], mix) + share * products[column]);
                }
                total
            },
        )
    }
}

impl Products for WeightedRows {
    fn inputs(&self) -> usize {
        self.0.width() - 2
    }

    fn rank(&self) -> usize {
        self.0.rows().min(self.inputs())
    }

    fn square(&self, column: usize) -> f64 {
        dot(self.0.column(column), self.0.column(column))
    }

    fn column(&self, column: usize, out: &mut [f64]) {
        vectorised(
            #[inline(always)]
            || {
                for (other, out) in out.iter_mut().enumerate() {
                    *out = dot(self.0.column(column), self.0.column(other));
                }
            },
        );
    }

    fn squared_length(&self, mix: &[f64]) -> f64 {
        let mut mixed = vec![0.0; self.0.rows()];
        for (values, &share) in self.0.columns().zip(mix).filter(|(_, share)| **share != 0.0) {
            add_scaled(&mut mixed, share, values);
        }
        dot(&mixed, &mixed)
    }
}
