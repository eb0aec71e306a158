//! Huber loss: squared for small residuals and absolute for large ones, so that a wild target has little say.

use std::sync::Arc;

use super::link::Link;
use super::loss::{Dispersion, Loss, Point, Pointwise, Settings};
use crate::Result;
use crate::eval::Float;
use crate::table::stats;

/// The threshold in robust standard deviations. On normal noise it keeps 95% of the efficiency of least squares.
const THRESHOLD: f64 = 1.345;

pub(super) struct Huber {
    pub threshold: f64,
}

pub(super) fn new(settings: &Settings) -> Result<Arc<dyn Loss>> {
    Ok(Arc::new(Huber { threshold: THRESHOLD * settings.spread }))
}

impl Pointwise for Huber {
    #[inline(always)]
    fn at<T: Float>(&self, response: T, predictor: T) -> Point<T> {
        let error = predictor - response;
        let threshold = T::of(self.threshold);
        let gradient = error.max(-threshold).min(threshold);
        let hessian = if error.abs() <= threshold { T::of(1.0) } else { T::of(0.0) };
        Point { value: gradient * (error - T::of(0.5) * gradient), gradient, hessian }
    }
}

impl Loss for Huber {
    fn title(&self) -> String {
        "Huber loss".to_owned()
    }

    fn link(&self) -> Link {
        Link::Identity
    }

    fn dispersion(&self) -> Dispersion {
        Dispersion::FromGradients
    }

    /// Each model has its own threshold, so models are compared by the absolute error, which needs none.
    fn error(&self, response: f64, prediction: f64) -> f64 {
        (response - prediction).abs()
    }

    fn error_name(&self) -> &'static str {
        "absolute error"
    }

    fn best_constant(&self, responses: &[f64], weights: Option<&[f64]>) -> f64 {
        stats::median(responses, weights)
    }

    fn statistic(&self) -> Option<String> {
        Some("robust mean".to_owned())
    }
}
