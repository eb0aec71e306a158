//! All that a Newton step needs to know of some rows.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::objective::Derivatives;
use crate::table::Matrix;
use crate::vector::{add_scaled, dot};

/// The loss of a linear model, with its derivatives by the coefficients. Those of disjoint rows merge.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Statistics {
    /// The loss, without any prior.
    pub loss: f64,
    /// Empty where only the loss was asked for.
    pub gradient: Vec<f64>,
    /// The Hessian is a block for each linear predictor, less `coupling` where that is not empty.
    blocks: Vec<Matrix>,
    coupling: Matrix,
}

impl Statistics {
    /// Up to this many coefficients, the Hessian of several classes includes how they act on each other. Without
    /// that, steps are shorter than they could be, but never too long.
    pub const MOST_COUPLED: usize = 512;

    /// The loss alone.
    pub fn of_loss(loss: f64) -> Self {
        Self { loss, ..Self::default() }
    }

    /// The statistics of one linear predictor.
    pub fn new(loss: f64, gradient: Vec<f64>, hessian: Matrix) -> Self {
        Self { loss, gradient, blocks: vec![hessian], coupling: Matrix::default() }
    }

    /// The statistics on the `rows` of `x`, which are those of `derivatives`. Each of `predictors` is an output and its
    /// inputs; its coefficients are its intercept and then theirs.
    pub fn of_rows(
        x: &Matrix,
        rows: Range<usize>,
        predictors: &[(usize, &[usize])],
        derivatives: &Derivatives,
    ) -> Self {
        let shared = if predictors.len() > 1 { derivatives.shared.as_ref() } else { None };
        let coef_count: usize = predictors.iter().map(|(_, inputs)| inputs.len() + 1).sum();
        let ones = vec![1.0; rows.len()];
        let mut coupled = Matrix::zeros(rows.len(), 0);
        let mut statistics = Self::of_loss(derivatives.loss);
        for &(output, inputs) in predictors {
            let columns = || [&ones[..]].into_iter().chain(inputs.iter().map(|&input| &x.column(input)[rows.clone()]));
            let scaled = |factors: &[f64]| {
                let mut block = Matrix::from_columns(rows.len(), columns());
                block.scale_rows(factors);
                block
            };
            statistics.gradient.extend(columns().map(|column| dot(column, derivatives.gradients.column(output))));
            let block = scaled(&curvature_roots(&derivatives.hessians, shared, output));
            statistics.blocks.push(block.cross(&block));
            if let Some(shared) = shared
                && coef_count <= Self::MOST_COUPLED
            {
                for column in scaled(shared.column(output)).columns() {
                    coupled.push(column);
                }
            }
        }
        statistics.coupling = coupled.cross(&coupled);
        statistics
    }

    /// Adds further rows.
    pub fn merge(&mut self, other: &Self) {
        self.loss += other.loss;
        add_scaled(&mut self.gradient, 1.0, &other.gradient);
        for (block, other_block) in self.blocks.iter_mut().zip(&other.blocks) {
            block.add_times(1.0, other_block);
        }
        self.coupling.add_times(1.0, &other.coupling);
    }

    /// The Hessian's entry for any two coefficients.
    pub fn hessian(&self) -> impl Fn(usize, usize) -> f64 {
        // For each coefficient, its block and its position there.
        let mut places = Vec::new();
        for (block, entries) in self.blocks.iter().enumerate() {
            places.extend((0..entries.width()).map(|position| (block, position)));
        }
        move |i, j| {
            let (row_block, row) = places[i];
            let (column_block, column) = places[j];
            let entry = if row_block == column_block { self.blocks[row_block].at(row, column) } else { 0.0 };
            if self.coupling.width() > 0 { entry - self.coupling.at(i, j) } else { entry }
        }
    }

    /// The same with a ridge for each coefficient on its diagonal.
    pub(super) fn penalised_hessian(&self, ridges: &[f64]) -> impl Fn(usize, usize) -> f64 {
        let hessian = self.hessian();
        move |i, j| hessian(i, j) + if i == j { ridges[i] } else { 0.0 }
    }

    /// The runs of coefficients between which the Hessian is zero.
    pub(super) fn independent_parts(&self) -> Vec<Range<usize>> {
        let sizes = match self.coupling.width() {
            0 => self.blocks.iter().map(Matrix::width).collect(),
            all => vec![all],
        };
        let mut parts = Vec::new();
        let mut start = 0;
        for size in sizes {
            parts.push(start..start + size);
            start += size;
        }
        parts
    }
}

/// The root of each row's weight in the block of one output. It includes what the coupling takes off again.
fn curvature_roots(hessians: &Matrix, shared: Option<&Matrix>, output: usize) -> Vec<f64> {
    let root = |(row, hessian): (usize, &f64)| {
        let coupled = shared.map_or(0.0, |shared| shared.at(row, output).powi(2));
        (hessian + coupled).sqrt()
    };
    hessians.column(output).iter().enumerate().map(root).collect()
}
