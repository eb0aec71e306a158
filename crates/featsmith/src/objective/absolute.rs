//! The absolute error of a standardised target: the linear SVR's own loss.

use super::huber::Huber;
use super::link::Link;
use super::loss::{Dispersion, Loss, Point, Pointwise};
use crate::eval::Float;

/// It is rounded to a parabola within this distance of zero, so that it has a gradient everywhere.
const ROUNDING: f64 = 0.01;

pub(super) struct Absolute;

impl Pointwise for Absolute {
    #[inline(always)]
    fn at<T: Float>(&self, response: T, predictor: T) -> Point<T> {
        let Point { value, gradient, hessian } = Huber { threshold: ROUNDING }.at(response, predictor);
        let unit = T::of(ROUNDING);
        Point { value: value / unit, gradient: gradient / unit, hessian: hessian / unit }
    }
}

impl Loss for Absolute {
    fn title(&self) -> String {
        "absolute loss".to_owned()
    }

    fn link(&self) -> Link {
        Link::Identity
    }

    fn dispersion(&self) -> Dispersion {
        Dispersion::One
    }
}
