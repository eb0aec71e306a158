//! Gamma deviance, for positive amounts whose errors grow in proportion to them.

use std::sync::Arc;

use super::link::Link;
use super::loss::{Dispersion, Loss, Point, Pointwise, Settings};
use crate::Result;
use crate::eval::Float;

/// y/μ − 1 − ln(y/μ), with μ = exp(predictor).
struct Gamma;

pub(super) fn new(_: &Settings) -> Result<Arc<dyn Loss>> {
    Ok(Arc::new(Gamma))
}

impl Pointwise for Gamma {
    #[inline(always)]
    fn at<T: Float>(&self, response: T, predictor: T) -> Point<T> {
        let log_ratio = response.finite_ln() - predictor;
        let ratio = log_ratio.finite_exp();
        let one = T::of(1.0);
        Point { value: ratio - one - log_ratio, gradient: one - ratio, hessian: ratio }
    }
}

impl Loss for Gamma {
    fn title(&self) -> String {
        "gamma loss".to_owned()
    }

    fn link(&self) -> Link {
        Link::Log
    }

    fn dispersion(&self) -> Dispersion {
        Dispersion::FromDeviance
    }

    fn refusal(&self, target: f64) -> Option<&'static str> {
        (target <= 0.0).then_some("above zero (Tweedie loss allows zeros)")
    }
}
