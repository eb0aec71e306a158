//! How a linear predictor becomes a prediction.

use serde::{Deserialize, Serialize};

use crate::table::{Matrix, Target, stats};

/// The least prediction that a caller's learner may make under a log link, whose losses need a positive mean.
const LEAST_MEAN: f64 = 1e-9;

/// How the sums of a linear model become predictions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Link {
    /// The sum itself.
    Identity,
    /// exp(min(sum, [`Link::MAX_LOG`])).
    Log,
    /// One sum, whose sigmoid is the probability of the second of two classes.
    Logistic,
    /// One sum for each class.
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
    /// The cap on a log link's sum, which keeps every prediction finite.
    pub const MAX_LOG: f64 = 700.0;

    /// The name in the model file.
    pub fn name(self) -> &'static str {
        ["identity", "log", "logistic", "softmax"][self as usize]
    }

    /// The column of a prediction that holds the first sum's mean.
    pub fn first_column(self) -> usize {
        usize::from(self == Self::Logistic)
    }

    /// What each sum's mean should equal on each row: the target, or an indicator of a class.
    pub fn goals(self, target: &Target) -> Matrix {
        Matrix::from_columns(target.rows(), (self.first_column()..target.width()).map(|column| target.column(column)))
    }

    /// The mean that goes with each sum.
    pub fn means(self, mut sums: Matrix) -> Matrix {
        match self {
            Self::Identity => {}
            Self::Log => sums.column_mut(0).iter_mut().for_each(|sum| *sum = sum.min(Self::MAX_LOG).exp()),
            Self::Logistic => sums.column_mut(0).iter_mut().for_each(|sum| *sum = 1.0 / (1.0 + (-*sum).exp())),
            Self::Softmax => {
                let (mut most, mut total) = (vec![f64::NEG_INFINITY; sums.rows()], vec![0.0; sums.rows()]);
                for column in sums.columns() {
                    most.iter_mut().zip(column).for_each(|(most, &sum)| *most = most.max(sum));
                }
                for class in 0..sums.width() {
                    for (row, sum) in sums.column_mut(class).iter_mut().enumerate() {
                        *sum = (*sum - most[row]).exp();
                        total[row] += *sum;
                    }
                }
                for class in 0..sums.width() {
                    sums.column_mut(class).iter_mut().zip(&total).for_each(|(power, total)| *power /= total);
                }
            }
        }
        sums
    }

    /// Predictions from sums: one column of numbers, or a column of probabilities for each class.
    pub fn predict(self, sums: Matrix) -> Matrix {
        let means = self.means(sums);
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

    /// The sum whose mean is `mean`, kept finite at the ends of its range.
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
        let most = stats::range(offsets).1;
        most + stats::mean(&offsets.iter().map(|offset| (offset - most).exp()).collect::<Vec<_>>(), weights).ln()
    }

    /// A sum that was fitted to `(goal - center) / scale` becomes `shift + stretch · sum` for the goal itself.
    pub fn shift_and_stretch(self, (center, scale): (f64, f64)) -> (f64, f64) {
        if self == Self::Log { (scale.ln(), 1.0) } else { (center, scale) }
    }

    /// Brings the predictions of a caller's learner within the link's range.
    pub fn admit(self, predictions: &mut [f64]) {
        predictions
            .iter_mut()
            .filter(|_| self == Self::Log)
            .for_each(|value| *value = value.clamp(LEAST_MEAN, f64::MAX));
    }
}
