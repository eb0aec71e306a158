//! What a solver is fitted to, and what the loss says of each row.

use crate::table::{Matrix, gather, stats};

/// Times the median absolute deviation, this is the standard deviation of normal noise.
const NORMAL_PER_MEDIAN: f64 = 1.4826;
/// Residuals below this share of the goals' own spread are rounding.
const LEAST_SPREAD: f64 = 1e-6;

/// The goals of some rows.
#[derive(Clone, Debug)]
pub struct Response {
    /// What each sum's mean should be. It may be another model's prediction.
    pub goals: Matrix,
    /// Row weights.
    pub weights: Option<Vec<f64>>,
    /// What is added to the one sum before the link.
    pub offsets: Option<Vec<f64>>,
}

impl Response {
    /// Unweighted goals.
    pub fn plain(goals: Matrix) -> Self {
        Self { goals, weights: None, offsets: None }
    }

    /// The given rows, in the given order.
    pub fn take(&self, rows: &[u32]) -> Self {
        let take = |values: &Option<Vec<f64>>| values.as_ref().map(|values| gather(values, rows));
        Self { goals: self.goals.take(rows), weights: take(&self.weights), offsets: take(&self.offsets) }
    }

    /// The same with `(goal - center) / scale` for each goal.
    pub fn scaled(mut self, (center, scale): (f64, f64)) -> Self {
        self.goals.values_mut().iter_mut().for_each(|goal| *goal = (*goal - center) / scale);
        self
    }

    /// The sums of the rows from `first` on, with their offsets.
    pub fn predictors(&self, first: usize, sums: Matrix) -> Matrix {
        sums.shifted(self.offsets.as_ref().map(|offsets| &offsets[first..]))
    }

    /// The weighted sum of a function of each goal and its mean.
    pub(super) fn total(&self, means: &Matrix, of: impl Fn(f64, f64) -> f64) -> f64 {
        let pairs = self.goals.columns().zip(means.columns()).flat_map(|(a, b)| a.iter().zip(b).enumerate());
        pairs.map(|(row, (&goal, &mean))| stats::weight(self.weights.as_deref(), row) * of(goal, mean)).sum()
    }

    /// Each row's goal less its mean.
    pub(super) fn residuals(&self, means: &[f64]) -> Vec<f64> {
        self.goals.column(0).iter().zip(means).map(|(goal, mean)| goal - mean).collect()
    }

    /// A standard deviation of the residuals that outliers do not move. It is never zero.
    pub(super) fn residual_spread(&self, means: &[f64]) -> f64 {
        let (goals, weights) = (self.goals.column(0), self.weights.as_deref());
        let spread = |values: &[f64]| {
            let middle = stats::median(values, weights);
            // Values that tie with the median are left out, or a target that is mostly zero would have no spread.
            let gaps = values.iter().map(|&value| if value == middle { f64::NAN } else { (value - middle).abs() });
            NORMAL_PER_MEDIAN * stats::median(&gaps.collect::<Vec<_>>(), weights)
        };
        let found = spread(&self.residuals(means)).max(LEAST_SPREAD * spread(goals));
        if found > 0.0 { found } else { LEAST_SPREAD * goals[0].abs().max(LEAST_SPREAD) }
    }
}

/// Each row's loss and derivatives, before its weight. Each matrix has a column for each sum.
pub(super) struct RowTerms {
    pub values: Matrix,
    pub gradients: Matrix,
    pub hessians: Matrix,
    pub shared: Option<Matrix>,
}

impl RowTerms {
    pub fn weighted(self, weights: Option<&[f64]>) -> Derivatives {
        let Self { mut values, mut gradients, mut hessians, mut shared } = self;
        if let Some(weights) = weights {
            [&mut values, &mut gradients, &mut hessians].into_iter().for_each(|terms| terms.scale_rows(weights));
            shared
                .iter_mut()
                .for_each(|shared| shared.scale_rows(&weights.iter().map(|w| w.sqrt()).collect::<Vec<_>>()));
        }
        Derivatives { loss: values.values().iter().sum(), gradients, hessians, shared }
    }
}

/// The weighted loss of some rows, and its derivatives by each row's sums.
pub struct Derivatives {
    /// The total.
    pub loss: f64,
    /// The first derivatives.
    pub gradients: Matrix,
    /// The second derivatives by one sum twice, damped as in [`super::Objective::damp`].
    pub hessians: Matrix,
    /// Where the sums act on each other, the second derivative by two of them is minus the product of these.
    pub shared: Option<Matrix>,
}

impl Derivatives {
    /// The first and second derivative of one row's loss by a value that enters each sum with these coefficients.
    #[inline]
    pub fn along(&self, row: usize, coefs: &[f64]) -> (f64, f64) {
        let (mut gradient, mut hessian, mut together) = (0.0, 0.0, 0.0);
        for (output, coef) in coefs.iter().enumerate().filter(|(_, coef)| **coef != 0.0) {
            let shared = self.shared.as_ref().map_or(0.0, |shared| shared.at(row, output));
            gradient += coef * self.gradients.at(row, output);
            hessian += coef * coef * (self.hessians.at(row, output) + shared * shared);
            together += coef * shared;
        }
        (gradient, hessian - together * together)
    }

    /// The gradients' variance over the mean Hessian, if that is a positive number.
    pub(super) fn dispersion(&self, weights: Option<&[f64]>) -> Option<f64> {
        let moment = |power| (0..self.gradients.rows()).map(|row| stats::weight(weights, row).powi(power)).sum::<f64>();
        let variance = self.gradients.values().iter().map(|gradient| gradient * gradient).sum::<f64>() / moment(2);
        let hessian = self.hessians.values().iter().sum::<f64>() / moment(1);
        Some(variance / hessian).filter(|dispersion| dispersion.is_normal())
    }
}
