//! The prior of a model's coefficients.

use crate::linear::Statistics;

/// The prior on standardised coefficients.
#[derive(Clone, Debug, Default)]
pub struct Ridge {
    /// The precision that all inputs have.
    pub common: f64,
    /// For each input, a further precision as a share of its curvature beside the intercept. It may be empty.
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
            let intercept = precisions.len();
            precisions.push(0.0);
            for &input in inputs {
                let coef = precisions.len();
                // An input's plain mean may lie far from the rows that have the curvature, as those of a rare class do.
                let of_level = hessian(coef, intercept).powi(2) / hessian(intercept, intercept);
                let curvature = (hessian(coef, coef) - of_level).max(0.0);
                let further = self.shares.get(input).map_or(0.0, |share| share * curvature);
                precisions.push(self.common + further);
            }
        }
        precisions
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::objective::Derivatives;
    use crate::table::Matrix;

    #[test]
    fn a_share_is_of_the_spread_among_the_rows_that_have_curvature() {
        let x = Matrix::from_columns(4, [[-5.0, -5.0, 4.0, 6.0]]);
        let hessians = Matrix::from_columns(4, [[0.0, 0.0, 1.0, 1.0]]);
        let derivatives = Derivatives { loss: 0.0, gradients: Matrix::zeros(4, 1), hessians, shared: None };
        let predictors: [(usize, &[usize]); 1] = [(0, &[0])];
        let statistics = Statistics::of_rows(&x, 0..4, &predictors, &derivatives);
        let ridge = Ridge { common: 0.25, shares: vec![0.5] };
        assert_eq!(ridge.precisions(&predictors, &statistics), [0.0, 1.25]);
    }
}
