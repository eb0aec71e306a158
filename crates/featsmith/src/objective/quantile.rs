//! Quantile (pinball) loss, smoothed so that Newton steps work.

use std::sync::Arc;

use super::link::Link;
use super::logistic::Logistic;
use super::loss::{Dispersion, Loss, Point, Pointwise, Settings};
use crate::eval::Float;
use crate::table::{number_text, stats};
use crate::{Error, Result};

/// The width is the residuals' spread over the rows to this power. The bias from smoothing goes with the width
/// squared, so it falls faster than the sampling error does.
const NARROWING: f64 = 0.4;

/// The pinball loss of a residual that is blurred by logistic noise of scale `width`.
struct Quantile {
    share: f64,
    width: f64,
}

pub(super) fn new(settings: &Settings) -> Result<Arc<dyn Loss>> {
    let share = settings.options.quantile;
    if share > 0.0 && share < 1.0 {
        Ok(Arc::new(Quantile { share, width: settings.spread / settings.rows.powf(NARROWING) }))
    } else {
        Err(Error::Usage("quantile must lie strictly between 0 and 1".to_owned()))
    }
}

impl Pointwise for Quantile {
    #[inline(always)]
    fn at<T: Float>(&self, response: T, predictor: T) -> Point<T> {
        let width = T::of(self.width);
        let Point { value, gradient, hessian } = Logistic.at(T::of(self.share), (predictor - response) / width);
        Point { value: value * width, gradient, hessian: hessian / width }
    }
}

impl Loss for Quantile {
    fn title(&self) -> String {
        format!("quantile loss at {}", number_text(self.share))
    }

    fn link(&self) -> Link {
        Link::Identity
    }

    fn dispersion(&self) -> Dispersion {
        Dispersion::FromGradients
    }

    fn error(&self, response: f64, prediction: f64) -> f64 {
        let slope = if response > prediction { self.share } else { self.share - 1.0 };
        (response - prediction) * slope
    }

    fn error_name(&self) -> &'static str {
        "pinball loss"
    }

    fn best_constant(&self, responses: &[f64], weights: Option<&[f64]>) -> f64 {
        stats::quantile(responses, weights, self.share)
    }

    fn is_smoothed(&self) -> bool {
        true
    }

    /// Where most rows are fitted almost exactly, a shift that hardly moves the loss puts very many on the wrong side.
    fn recentering(&self, residuals: &[f64], weights: Option<&[f64]>) -> Option<f64> {
        let chance = 2.0 * (self.share * (1.0 - self.share) / residuals.len() as f64).sqrt();
        let shares = [-chance, 0.0, chance].map(|off| (self.share + off).clamp(0.0, 1.0));
        let [low, exact, high] = stats::quantiles(residuals, weights, shares);
        (low > 0.0 || high < 0.0).then_some(exact)
    }

    fn statistic(&self) -> Option<String> {
        Some(format!("{} quantile", number_text(self.share)))
    }
}
