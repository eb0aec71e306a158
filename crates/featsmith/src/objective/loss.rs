//! What each loss must say of itself.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::link::{Link, LinkChoice};
use super::response::RowTerms;
use crate::eval::Float;
use crate::table::{Matrix, Task, stats};
use crate::vector::vectorised;

/// The user's choice of loss for a regression.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LossOptions {
    /// The loss's name.
    pub loss: String,
    /// The link.
    pub link: LinkChoice,
    /// Of Tweedie loss: the variance is proportional to the mean to this power.
    pub power: f64,
    /// Of quantile loss: the share of the rows that should lie below their prediction.
    pub quantile: f64,
    /// Of squared loss under the log link: the power of the mean to which the variance is proportional. The fit
    /// chooses it.
    pub variance_power: f64,
}

impl Default for LossOptions {
    fn default() -> Self {
        Self { loss: "squared".to_owned(), link: LinkChoice::Auto, power: 1.5, quantile: 0.5, variance_power: 1.0 }
    }
}

impl LossOptions {
    /// The choice, in words, that only makes sense if the target is a number.
    pub fn for_numbers_only(&self) -> Option<String> {
        if self.loss != Self::default().loss {
            return Some(format!("the loss `{}`", self.loss));
        }
        self.link.link().map(|link| format!("the link `{}`", link.name()))
    }

    /// Whether the loss is meant for a target that is mostly zero, such as counts or claims.
    pub fn is_for_sparse_target(&self) -> bool {
        matches!(self.loss.as_str(), "poisson" | "tweedie")
    }
}

/// All that a loss is made from.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Settings {
    pub(super) options: LossOptions,
    /// 0 for a regression.
    pub(super) classes: usize,
    /// The robust standard deviation of the residuals, and the number of rows.
    pub(super) spread: f64,
    pub(super) rows: f64,
    /// As estimated under [`Dispersion::FromGradients`].
    pub(super) dispersion: f64,
}

impl Settings {
    pub(super) fn task(&self) -> Task {
        if self.classes == 0 { Task::Regression } else { Task::Classification }
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self { options: LossOptions::default(), classes: 0, spread: 1.0, rows: 1.0, dispersion: 1.0 }
    }
}

/// Where the dispersion comes from: the loss that is worth one nat of evidence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Dispersion {
    /// The loss is a log likelihood as it stands.
    One,
    /// Twice the mean loss. Pearson's estimate would explode on a count with a tiny exposure.
    FromDeviance,
    /// Σ gradient² / Σ Hessian, for a loss whose mean says little of the noise: a robust one, or one that is
    /// small on the many rows that are zero.
    FromGradients,
}

/// A loss and its first two derivatives by the linear predictor, on one row.
#[derive(Clone, Copy, Debug)]
pub(super) struct Point<T> {
    pub value: T,
    pub gradient: T,
    pub hessian: T,
}

/// A loss's arithmetic, written once for both precisions.
pub(super) trait Pointwise {
    /// Mark it `#[inline(always)]` and keep it free of branches, so that loops over it vectorise.
    fn at<T: Float>(&self, response: T, predictor: T) -> Point<T>;
}

/// A loss on many rows at once.
pub trait Kernel<T> {
    /// Replaces each linear predictor by its loss.
    fn values(&self, responses: &[T], predictors: &mut [T]);

    /// Writes the first and second derivatives by each linear predictor.
    fn derivatives(&self, responses: &[T], predictors: &[T], gradients: &mut [T], hessians: &mut [T]);

    /// Both at once, for the price of one.
    fn all(&self, responses: &[T], predictors: &mut [T], gradients: &mut [T], hessians: &mut [T]);
}

impl<T: Float, L: Pointwise> Kernel<T> for L {
    fn values(&self, responses: &[T], predictors: &mut [T]) {
        vectorised(
            #[inline(always)]
            || {
                for (predictor, &response) in predictors.iter_mut().zip(responses) {
                    *predictor = self.at(response, *predictor).value;
                }
            },
        );
    }

    fn derivatives(&self, responses: &[T], predictors: &[T], gradients: &mut [T], hessians: &mut [T]) {
        vectorised(
            #[inline(always)]
            || {
                let outputs = gradients.iter_mut().zip(hessians);
                let inputs = responses.iter().zip(predictors);
                for ((gradient, hessian), (&response, &predictor)) in outputs.zip(inputs) {
                    let point = self.at(response, predictor);
                    *gradient = point.gradient;
                    *hessian = point.hessian;
                }
            },
        );
    }

    fn all(&self, responses: &[T], predictors: &mut [T], gradients: &mut [T], hessians: &mut [T]) {
        vectorised(
            #[inline(always)]
            || {
                let outputs = gradients.iter_mut().zip(hessians);
                let inputs = responses.iter().zip(predictors);
                for ((gradient, hessian), (&response, predictor)) in outputs.zip(inputs) {
                    let point = self.at(response, *predictor);
                    *predictor = point.value;
                    *gradient = point.gradient;
                    *hessian = point.hessian;
                }
            },
        );
    }
}

/// A loss. Implementing [`Pointwise`] gives it the kernels.
pub(super) trait Loss: Kernel<f32> + Kernel<f64> + Send + Sync {
    /// Its name in a sentence, such as `Poisson loss`.
    fn title(&self) -> String;

    /// The link under which [`Pointwise::at`] is written.
    fn link(&self) -> Link;

    fn dispersion(&self) -> Dispersion;

    /// The loss of a prediction, with no smoothing and no scale. By default, half the deviance.
    fn error(&self, response: f64, prediction: f64) -> f64 {
        let mut value = [self.link().predictor(prediction)];
        self.values(&[response], &mut value);
        value[0]
    }

    /// What [`Loss::error`] is called.
    fn error_name(&self) -> &'static str {
        "deviance"
    }

    /// What a target must be, if this one is not.
    fn refusal(&self, _target: f64) -> Option<&'static str> {
        None
    }

    /// The prediction with the least [`Loss::error`].
    fn best_constant(&self, responses: &[f64], weights: Option<&[f64]>) -> f64 {
        stats::mean(responses, weights)
    }

    /// What is predicted of the target, unless that is its mean.
    fn statistic(&self) -> Option<String> {
        None
    }

    /// Whether its Hessian is 1 everywhere.
    fn is_quadratic(&self) -> bool {
        false
    }

    /// Whether it rounds off a corner of [`Loss::error`], the less so the more rows there are.
    fn is_smoothed(&self) -> bool {
        false
    }

    /// What to add to every prediction where smoothing or rounding has clearly left them beside the statistic.
    fn recentering(&self, _residuals: &[f64], _weights: Option<&[f64]>) -> Option<f64> {
        None
    }

    /// The loss that predicts the same statistic under another link.
    fn under(&self, _link: Link, _settings: &Settings) -> Option<Arc<dyn Loss>> {
        None
    }

    /// The loss and derivatives of each row, given a column of responses and of linear predictors for each output.
    fn on_rows(&self, responses: &[&[f64]], predictors: &Matrix) -> RowTerms {
        let mut gradients = Matrix::zeros(predictors.rows(), predictors.width());
        let mut hessians = Matrix::zeros(predictors.rows(), predictors.width());
        let mut values = predictors.clone();
        for (output, responses) in responses.iter().enumerate() {
            self.all(responses, values.column_mut(output), gradients.column_mut(output), hessians.column_mut(output));
        }
        RowTerms { values, gradients, hessians, shared: None }
    }
}
