//! Poisson deviance, for counts.

use std::sync::Arc;

use super::link::Link;
use super::loss::{Dispersion, Loss, Point, Pointwise, Settings};
use crate::Result;
use crate::eval::Float;

/// μ − y + y·ln(y/μ), with μ = exp(predictor).
struct Poisson;

pub(super) fn new(_: &Settings) -> Result<Arc<dyn Loss>> {
    Ok(Arc::new(Poisson))
}

/// The deviance of one prediction, which is also a metric for any other loss.
pub fn poisson_deviance(response: f64, prediction: f64) -> f64 {
    let prediction = prediction.max(1e-300);
    let log_term = if response > 0.0 { response * (response / prediction).ln() } else { 0.0 };
    2.0 * (prediction - response + log_term)
}

impl Pointwise for Poisson {
    #[inline(always)]
    fn at<T: Float>(&self, response: T, predictor: T) -> Point<T> {
        let mean = predictor.finite_exp();
        Point {
            value: mean - response + response * (response.finite_ln() - predictor),
            gradient: mean - response,
            hessian: mean,
        }
    }
}

impl Loss for Poisson {
    fn title(&self) -> String {
        "Poisson loss".to_owned()
    }

    fn link(&self) -> Link {
        Link::Log
    }

    fn dispersion(&self) -> Dispersion {
        Dispersion::FromDeviance
    }

    fn error(&self, response: f64, prediction: f64) -> f64 {
        0.5 * poisson_deviance(response, prediction)
    }

    fn refusal(&self, target: f64) -> Option<&'static str> {
        (target < 0.0).then_some("not negative")
    }
}
