//! What a solver is fitted to, and what the loss says of each row.

use crate::table::{Matrix, gather, stats};

/// Times the median absolute deviation, this is the standard deviation of normal noise.
const NORMAL_PER_MEDIAN: f64 = 1.4826;
/// Residuals below this share of the response's own spread are rounding.
const LEAST_SPREAD: f64 = 1e-6;

/// The response of some rows.
#[derive(Clone, Debug)]
pub struct Response {
    /// What each linear predictor's mean should be. It may be another model's prediction.
    pub values: Matrix,
    /// Row weights.
    pub weights: Option<Vec<f64>>,
    /// What is added to the one linear predictor before the link.
    pub offsets: Option<Vec<f64>>,
}

impl Response {
    /// A response with no weights and no offsets.
    pub fn plain(values: Matrix) -> Self {
        Self { values, weights: None, offsets: None }
    }

    /// The given rows, in the given order.
    pub fn take(&self, rows: &[u32]) -> Self {
        let take = |values: &Option<Vec<f64>>| values.as_ref().map(|values| gather(values, rows));
        Self { values: self.values.take(rows), weights: take(&self.weights), offsets: take(&self.offsets) }
    }

    /// The same with `(response - center) / scale` for each response.
    pub fn scaled(mut self, (center, scale): (f64, f64)) -> Self {
        for response in self.values.values_mut() {
            *response = (*response - center) / scale;
        }
        self
    }

    /// The linear predictors of the rows from `first` on, with their offsets added.
    pub fn predictors(&self, first: usize, before_offsets: Matrix) -> Matrix {
        before_offsets.shifted(self.offsets.as_ref().map(|offsets| &offsets[first..]))
    }

    /// The weighted sum of a function of each response and its mean.
    pub(super) fn total(&self, means: &Matrix, of: impl Fn(f64, f64) -> f64) -> f64 {
        let weights = self.weights.as_deref();
        let columns = self.values.columns().zip(means.columns());
        let cells = columns.flat_map(|(responses, means)| responses.iter().zip(means).enumerate());
        cells.map(|(row, (&response, &mean))| stats::weight(weights, row) * of(response, mean)).sum()
    }

    /// Each row's response less its mean.
    pub(super) fn residuals(&self, means: &[f64]) -> Vec<f64> {
        self.values.column(0).iter().zip(means).map(|(response, mean)| response - mean).collect()
    }

    /// A standard deviation of the residuals that outliers do not move. It is never zero.
    pub(super) fn residual_spread(&self, means: &[f64]) -> f64 {
        let responses = self.values.column(0);
        let weights = self.weights.as_deref();
        let of_residuals = robust_spread(&self.residuals(means), weights);
        let spread = of_residuals.max(LEAST_SPREAD * robust_spread(responses, weights));
        if spread > 0.0 { spread } else { LEAST_SPREAD * responses[0].abs().max(LEAST_SPREAD) }
    }
}

/// The median absolute deviation, on the scale of a standard deviation.
fn robust_spread(values: &[f64], weights: Option<&[f64]>) -> f64 {
    let median = stats::median(values, weights);
    // Values that tie with the median are left out, or a target that is mostly zero would have no spread.
    let deviation = |&value: &f64| if value == median { f64::NAN } else { (value - median).abs() };
    let deviations: Vec<f64> = values.iter().map(deviation).collect();
    NORMAL_PER_MEDIAN * stats::median(&deviations, weights)
}

/// Each row's loss and derivatives, before its weight. Each matrix has a column for each linear predictor.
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
            values.scale_rows(weights);
            gradients.scale_rows(weights);
            hessians.scale_rows(weights);
            if let Some(shared) = &mut shared {
                let roots: Vec<f64> = weights.iter().map(|weight| weight.sqrt()).collect();
                shared.scale_rows(&roots);
            }
        }
        Derivatives { loss: values.values().iter().sum(), gradients, hessians, shared }
    }
}

/// The weighted loss of some rows, and its derivatives by each row's linear predictors.
pub struct Derivatives {
    /// The total.
    pub loss: f64,
    /// The first derivatives.
    pub gradients: Matrix,
    /// The second derivatives by one linear predictor twice, damped as in [`super::Objective::damp`].
    pub hessians: Matrix,
    /// Where the predictors act on each other, the second derivative by two of them is minus the product of these.
    pub shared: Option<Matrix>,
}

impl Derivatives {
    /// The first and second derivative of one row's loss by a value that enters each linear predictor with these
    /// coefficients.
    #[inline]
    pub fn along(&self, row: usize, coefs: &[f64]) -> (f64, f64) {
        let mut gradient = 0.0;
        let mut hessian = 0.0;
        let mut together = 0.0;
        for (output, &coef) in coefs.iter().enumerate() {
            if coef == 0.0 {
                continue;
            }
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
        let squared_gradients: f64 = self.gradients.values().iter().map(|gradient| gradient * gradient).sum();
        let total_hessian: f64 = self.hessians.values().iter().sum();
        let variance = squared_gradients / moment(2);
        let mean_hessian = total_hessian / moment(1);
        let dispersion = variance / mean_hessian;
        dispersion.is_normal().then_some(dispersion)
    }
}
