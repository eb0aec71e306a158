//! How a linear predictor becomes a prediction.

use serde::{Deserialize, Serialize};

use crate::eval::Float;
use crate::table::{Matrix, Target, stats};
use crate::vector::vectorised;

/// The least prediction that a caller's learner may make under a log link, whose losses need a positive mean.
const LEAST_MEAN: f64 = 1e-9;

/// How the linear predictors of a model become predictions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Link {
    /// The linear predictor itself.
    Identity,
    /// exp(min(predictor, [`Link::MAX_LOG`])).
    Log,
    /// One linear predictor, whose sigmoid is the probability of the second of two classes.
    Logistic,
    /// One linear predictor for each class.
    Softmax,
}

/// The link that a user asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LinkChoice {
    /// The loss's own.
    Auto,
    /// [`Link::Identity`].
    Identity,
    /// [`Link::Log`].
    Log,
}

impl LinkChoice {
    /// Each choice under the name that users type.
    pub const NAMES: [(&'static str, Self); 3] =
        [("auto", Self::Auto), ("identity", Self::Identity), ("log", Self::Log)];

    pub(super) fn link(self) -> Option<Link> {
        match self {
            Self::Auto => None,
            Self::Identity => Some(Link::Identity),
            Self::Log => Some(Link::Log),
        }
    }
}

impl Link {
    /// The cap on a log link's predictor, which keeps every prediction finite.
    pub const MAX_LOG: f64 = 700.0;

    /// The name in the model file.
    pub fn name(self) -> &'static str {
        match self {
            Self::Identity => "identity",
            Self::Log => "log",
            Self::Logistic => "logistic",
            Self::Softmax => "softmax",
        }
    }

    /// The column of a prediction that holds the first predictor's mean.
    pub fn first_column(self) -> usize {
        usize::from(self == Self::Logistic)
    }

    /// What each predictor's mean should equal on each row: the target, or an indicator of a class.
    pub fn responses(self, target: &Target) -> Matrix {
        Matrix::from_columns(target.rows(), (self.first_column()..target.width()).map(|column| target.column(column)))
    }

    /// The mean that goes with each predictor.
    pub fn means(self, mut predictors: Matrix) -> Matrix {
        match self {
            Self::Identity => {}
            Self::Log => {
                for predictor in predictors.column_mut(0) {
                    *predictor = predictor.min(Self::MAX_LOG).exp();
                }
            }
            Self::Logistic => {
                for predictor in predictors.column_mut(0) {
                    *predictor = 1.0 / (1.0 + (-*predictor).exp());
                }
            }
            Self::Softmax => softmax(&mut predictors),
        }
        predictors
    }

    /// Predictions from linear predictors: one column of numbers, or a column of probabilities for each class. The first
    /// predictor is clamped to any `limits`, and then gets any `offsets`.
    pub fn predict(self, mut predictors: Matrix, limits: Option<(f64, f64)>, offsets: Option<&[f64]>) -> Matrix {
        if let Some((low, high)) = limits {
            for predictor in predictors.column_mut(0) {
                *predictor = predictor.clamp(low, high);
            }
        }
        let means = self.means(predictors.shifted(offsets));
        if self != Self::Logistic {
            return means;
        }
        let first: Vec<f64> = means.column(0).iter().map(|second| 1.0 - second).collect();
        Matrix::from_columns(means.rows(), [&first, means.column(0)])
    }

    /// The means in some predictions: the reverse of the last step of [`Link::predict`].
    pub fn means_in(self, predictions: &Matrix) -> Matrix {
        Matrix::from_columns(predictions.rows(), predictions.columns().skip(self.first_column()))
    }

    /// The predictor whose mean is `mean`, kept finite at the ends of its range.
    pub fn predictor(self, mean: f64) -> f64 {
        let share = mean.clamp(1e-9, 1.0 - 1e-9);
        match self {
            Self::Identity => mean,
            Self::Log => mean.max(1e-300).ln(),
            Self::Logistic => (share / (1.0 - share)).ln(),
            Self::Softmax => share.ln(),
        }
    }

    /// The one offset that gives about the same mean prediction as these.
    pub(super) fn typical(self, offsets: &[f64], weights: Option<&[f64]>) -> f64 {
        if self != Self::Log {
            return stats::mean(offsets, weights);
        }
        let (_, greatest) = stats::range(offsets);
        let factors: Vec<f64> = offsets.iter().map(|offset| (offset - greatest).exp()).collect();
        greatest + stats::mean(&factors, weights).ln()
    }

    /// A linear predictor that was fitted to `(response - center) / scale` becomes `shift + stretch · predictor` for
    /// the response itself.
    pub fn shift_and_stretch(self, (center, scale): (f64, f64)) -> (f64, f64) {
        if self == Self::Log { (scale.ln(), 1.0) } else { (center, scale) }
    }

    /// Brings the predictions of a caller's learner within the link's range.
    pub fn admit(self, predictions: &mut [f64]) {
        if self == Self::Log {
            for prediction in predictions {
                *prediction = prediction.clamp(LEAST_MEAN, f64::MAX);
            }
        }
    }
}

/// Turns each row's linear predictors into probabilities. The row's greatest comes off first, so nothing overflows.
fn softmax(predictors: &mut Matrix) {
    let mut greatest = vec![f64::NEG_INFINITY; predictors.rows()];
    let mut totals = vec![0.0; predictors.rows()];
    for column in predictors.columns() {
        for (greatest, &predictor) in greatest.iter_mut().zip(column) {
            *greatest = greatest.max(predictor);
        }
    }
    for class in 0..predictors.width() {
        let rows = predictors.column_mut(class).iter_mut().zip(&greatest).zip(&mut totals);
        vectorised(
            #[inline(always)]
            || {
                for ((value, greatest), total) in rows {
                    *value = f64::bounded_exp(*value - greatest);
                    *total += *value;
                }
            },
        );
    }
    for class in 0..predictors.width() {
        for (value, total) in predictors.column_mut(class).iter_mut().zip(&totals) {
            *value /= total;
        }
    }
}
