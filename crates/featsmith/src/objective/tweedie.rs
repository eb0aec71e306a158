//! Tweedie deviance, for amounts that are often exactly zero, such as the cost of a policy's claims.

use std::sync::Arc;

use super::link::Link;
use super::loss::{Dispersion, Loss, Point, Pointwise, Settings};
use super::{gamma, poisson};
use crate::eval::Float;
use crate::table::number_text;
use crate::{Error, Result};

/// With a = 2 − power, b = 1 − power and μ = exp(predictor): yᵃ/(ab) − y·μᵇ/b + μᵃ/a.
struct Tweedie {
    power: f64,
}

pub(super) fn new(settings: &Settings) -> Result<Arc<dyn Loss>> {
    of_power(settings.options.power, settings)
}

pub(super) fn of_power(power: f64, settings: &Settings) -> Result<Arc<dyn Loss>> {
    match power {
        1.0 => poisson::new(settings),
        2.0 => gamma::new(settings),
        power if power > 1.0 && power < 2.0 => Ok(Arc::new(Tweedie { power })),
        _ => Err(Error::Usage("power must lie between 1 (Poisson) and 2 (gamma)".to_owned())),
    }
}

impl Pointwise for Tweedie {
    #[inline(always)]
    fn at<T: Float>(&self, response: T, predictor: T) -> Point<T> {
        let a = T::of(2.0 - self.power);
        let b = T::of(1.0 - self.power);
        let expected = (a * predictor).finite_exp();
        let observed = response * (b * predictor).finite_exp();
        let saturated = if response > T::of(0.0) { (a * response.finite_ln()).finite_exp() } else { T::of(0.0) };
        Point {
            value: (saturated - observed) / b + (expected - saturated) / a,
            gradient: expected - observed,
            hessian: a * expected - b * observed,
        }
    }
}

impl Loss for Tweedie {
    fn title(&self) -> String {
        format!("Tweedie loss of power {}", number_text(self.power))
    }

    fn link(&self) -> Link {
        Link::Log
    }

    fn dispersion(&self) -> Dispersion {
        Dispersion::FromGradients
    }

    fn refusal(&self, target: f64) -> Option<&'static str> {
        (target < 0.0).then_some("not negative")
    }
}
