//! Log loss for two classes.

use std::sync::Arc;

use super::link::Link;
use super::loss::{Dispersion, Loss, Point, Pointwise};
use crate::eval::Float;

/// ln(1 + exp(predictor)) − response · predictor.
pub(super) struct Logistic;

pub(super) fn new() -> Arc<dyn Loss> {
    Arc::new(Logistic)
}

/// −response · ln(probability), kept finite.
#[inline]
pub(super) fn surprise(response: f64, probability: f64) -> f64 {
    if response > 0.0 { -response * probability.max(1e-15).ln() } else { 0.0 }
}

impl Pointwise for Logistic {
    #[inline(always)]
    fn at<T: Float>(&self, response: T, predictor: T) -> Point<T> {
        let zero = T::of(0.0);
        let one = T::of(1.0);
        // The odds of the less likely class are at most 1, so nothing overflows.
        let odds = (-predictor.abs()).finite_exp();
        let likelier = one / (one + odds);
        let probability = if predictor < zero { odds * likelier } else { likelier };
        Point {
            value: (one + odds).finite_ln() + (predictor.max(zero) - response * predictor),
            gradient: probability - response,
            hessian: odds * likelier * likelier,
        }
    }
}

impl Loss for Logistic {
    fn title(&self) -> String {
        "log loss".to_owned()
    }

    fn link(&self) -> Link {
        Link::Logistic
    }

    fn dispersion(&self) -> Dispersion {
        Dispersion::One
    }

    fn error(&self, response: f64, prediction: f64) -> f64 {
        surprise(response, prediction) + surprise(1.0 - response, 1.0 - prediction)
    }
}
