//! Log loss for more than two classes, with one linear predictor for each.

use std::sync::Arc;

use super::link::Link;
use super::logistic::{Logistic, surprise};
use super::loss::{Dispersion, Loss, Point, Pointwise};
use super::response::RowTerms;
use crate::eval::Float;
use crate::table::Matrix;

/// −Σ response · ln(probability), where the probabilities are the softmax of the linear predictors.
struct Softmax;

pub(super) fn new() -> Arc<dyn Loss> {
    Arc::new(Softmax)
}

impl Pointwise for Softmax {
    /// With the others held still, one class is a logistic problem in its linear predictor less ln Σ exp(the others).
    #[inline(always)]
    fn at<T: Float>(&self, response: T, predictor: T) -> Point<T> {
        Logistic.at(response, predictor)
    }
}

impl Loss for Softmax {
    fn title(&self) -> String {
        "log loss".to_owned()
    }

    fn link(&self) -> Link {
        Link::Softmax
    }

    fn dispersion(&self) -> Dispersion {
        Dispersion::One
    }

    fn error(&self, response: f64, prediction: f64) -> f64 {
        surprise(response, prediction)
    }

    fn on_rows(&self, responses: &[&[f64]], predictors: &Matrix) -> RowTerms {
        let probabilities = Link::Softmax.means(predictors.clone());
        let mut values = probabilities.clone();
        let mut gradients = probabilities.clone();
        let mut hessians = probabilities.clone();
        // Each starts as the probability, and is turned into its own term in place.
        for (class, &responses) in responses.iter().enumerate() {
            for (value, &response) in values.column_mut(class).iter_mut().zip(responses) {
                *value = surprise(response, *value);
            }
            for (gradient, &response) in gradients.column_mut(class).iter_mut().zip(responses) {
                *gradient -= response;
            }
        }
        for hessian in hessians.values_mut() {
            *hessian *= 1.0 - *hessian;
        }
        RowTerms { values, gradients, hessians, shared: Some(probabilities) }
    }
}
