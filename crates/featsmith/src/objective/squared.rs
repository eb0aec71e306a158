//! Least squares.

use std::sync::Arc;

use super::link::Link;
use super::loss::{Dispersion, Loss, Point, Pointwise, Settings};
use super::tweedie;
use crate::Result;
use crate::eval::Float;

/// Half the squared error.
pub(super) struct Squared;

pub(super) fn new(_: &Settings) -> Result<Arc<dyn Loss>> {
    Ok(Arc::new(Squared))
}

impl Pointwise for Squared {
    #[inline(always)]
    fn at<T: Float>(&self, response: T, predictor: T) -> Point<T> {
        let error = predictor - response;
        Point { value: T::of(0.5) * error * error, gradient: error, hessian: T::of(1.0) }
    }
}

impl Loss for Squared {
    fn title(&self) -> String {
        "squared loss".to_owned()
    }

    fn link(&self) -> Link {
        Link::Identity
    }

    fn dispersion(&self) -> Dispersion {
        Dispersion::FromDeviance
    }

    fn error(&self, response: f64, prediction: f64) -> f64 {
        self.at(response, prediction).value
    }

    fn error_name(&self) -> &'static str {
        "variance"
    }

    fn is_quadratic(&self) -> bool {
        true
    }

    /// Squared error is not convex in a logarithm. A quasi-likelihood is, and it also predicts the mean.
    fn under(&self, link: Link, settings: &Settings) -> Option<Arc<dyn Loss>> {
        tweedie::of_power(settings.options.variance_power, settings).ok().filter(|loss| loss.link() == link)
    }
}
