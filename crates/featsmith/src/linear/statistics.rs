//! All that a Newton step needs to know of some rows.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::vector::{add_scaled, dot};
use crate::objective::Derivatives;
use crate::table::Matrix;

/// The loss of a linear model, with its derivatives by the coefficients. Those of disjoint rows merge.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Statistics {
    /// The loss, without any prior.
    pub loss: f64,
    /// Empty where only the loss was asked for.
    pub gradient: Vec<f64>,
    /// The Hessian is a block for each sum, less `coupling` where that is not empty.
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

    /// The statistics of one sum.
    pub fn new(loss: f64, gradient: Vec<f64>, hessian: Matrix) -> Self {
        Self { loss, gradient, blocks: vec![hessian], coupling: Matrix::default() }
    }

    /// The statistics on the `rows` of `x`, which are those of `derivatives`. Each of `sums` is an output and its
    /// inputs; its coefficients are its intercept and then theirs.
    pub fn of_rows(x: &Matrix, rows: Range<usize>, sums: &[(usize, &[usize])], derivatives: &Derivatives) -> Self {
        let shared = derivatives.shared.as_ref().filter(|_| sums.len() > 1);
        let couples = sums.iter().map(|sum| sum.1.len() + 1).sum::<usize>() <= Self::MOST_COUPLED;
        let (ones, mut coupled) = (vec![1.0; rows.len()], Matrix::zeros(rows.len(), 0));
        let mut statistics = Self::of_loss(derivatives.loss);
        for &(output, inputs) in sums {
            let columns = || [&ones[..]].into_iter().chain(inputs.iter().map(|&input| &x.column(input)[rows.clone()]));
            let scaled = |factors: &[f64]| {
                let mut block = Matrix::from_columns(rows.len(), columns());
                block.scale_rows(factors);
                block
            };
            statistics.gradient.extend(columns().map(|column| dot(column, derivatives.gradients.column(output))));
            let hessians = derivatives.hessians.column(output).iter().enumerate();
            let roots = hessians.map(|(row, own)| (own + shared.map_or(0.0, |all| all.at(row, output).powi(2))).sqrt());
            let block = scaled(&roots.collect::<Vec<_>>());
            statistics.blocks.push(block.cross(&block));
            if let Some(shared) = shared.filter(|_| couples) {
                scaled(shared.column(output)).columns().for_each(|column| coupled.push(column));
            }
        }
        statistics.coupling = coupled.cross(&coupled);
        statistics
    }

    /// Adds further rows.
    pub fn merge(&mut self, other: &Self) {
        self.loss += other.loss;
        add_scaled(&mut self.gradient, 1.0, &other.gradient);
        self.blocks.iter_mut().zip(&other.blocks).for_each(|(own, more)| own.add_times(1.0, more));
        self.coupling.add_times(1.0, &other.coupling);
    }

    /// The Hessian's entry for any two coefficients.
    pub fn hessian(&self) -> impl Fn(usize, usize) -> f64 {
        let sums = self.blocks.iter().enumerate();
        let places: Vec<(usize, usize)> =
            sums.flat_map(|(sum, block)| (0..block.width()).map(move |i| (sum, i))).collect();
        move |i, j| {
            let own =
                if places[i].0 == places[j].0 { self.blocks[places[i].0].at(places[i].1, places[j].1) } else { 0.0 };
            if self.coupling.width() > 0 { own - self.coupling.at(i, j) } else { own }
        }
    }

    /// The runs of coefficients between which the Hessian is zero.
    pub(super) fn independent_parts(&self) -> Vec<Range<usize>> {
        let sizes = match self.coupling.width() {
            0 => self.blocks.iter().map(Matrix::width).collect(),
            all => vec![all],
        };
        let part = |end: &mut usize, size: usize| Some(std::mem::replace(end, *end + size)..*end);
        sizes.into_iter().scan(0, part).collect()
    }
}
