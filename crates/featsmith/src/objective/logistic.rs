//! Log loss for two classes.

use std::sync::Arc;

use super::link::Link;
use super::loss::{Dispersion, Loss, Point, Pointwise};
use crate::eval::Float;

/// ln(1 + exp(predictor)) − goal · predictor.
pub(super) struct Logistic;

pub(super) fn new() -> Arc<dyn Loss> {
    Arc::new(Logistic)
}

/// −goal · ln(probability), kept finite.
#[inline]
pub(super) fn surprise(goal: f64, probability: f64) -> f64 {
    if goal > 0.0 { -goal * probability.max(1e-15).ln() } else { 0.0 }
}

impl Pointwise for Logistic {
    #[inline(always)]
    fn at<T: Float>(&self, goal: T, predictor: T) -> Point<T> {
        // The odds of the less likely class are at most 1, so nothing overflows.
        let (zero, one, odds) = (T::of(0.0), T::of(1.0), (-predictor.abs()).finite_exp());
        let likelier = one / (one + odds);
        Point {
            value: (one + odds).finite_ln() + (predictor.max(zero) - goal * predictor),
            gradient: (if predictor < zero { odds * likelier } else { likelier }) - goal,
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

    fn error(&self, goal: f64, prediction: f64) -> f64 {
        surprise(goal, prediction) + surprise(1.0 - goal, 1.0 - prediction)
    }
}
