//! The prior of a model's coefficients.

use crate::linear::Statistics;

/// The prior on standardised coefficients.
#[derive(Clone, Debug, Default)]
pub struct Ridge {
    /// The precision that all inputs have.
    pub common: f64,
    /// For each input, a further precision as a share of its own curvature. It may be empty.
    pub shares: Vec<f64>,
}

impl Ridge {
    /// The precision for classes where nothing is to be shrunk: scikit-learn's `C=1`. It keeps coefficients finite
    /// where the classes can be told apart without error.
    pub const FOR_CLASSES: f64 = 1.0;

    /// The same precision for every input.
    pub fn common(common: f64) -> Self {
        Self { common, shares: Vec::new() }
    }

    /// The precision of each coefficient of these linear predictors, as [`Statistics::of_rows`] takes them.
    pub fn precisions(&self, predictors: &[(usize, &[usize])], statistics: &Statistics) -> Vec<f64> {
        let hessian = statistics.hessian();
        let mut precisions = Vec::new();
        for &(_, inputs) in predictors {
            // The intercept has no prior.
            precisions.push(0.0);
            for &input in inputs {
                let coef = precisions.len();
                let further = self.shares.get(input).map_or(0.0, |share| share * hessian(coef, coef));
                precisions.push(self.common + further);
            }
        }
        precisions
    }
}
