//! Fits the coefficients of an additive model by Newton steps.

use std::convert::Infallible;
use std::sync::Arc;

use super::Additive;
use crate::effect::step::newton_step;
use crate::linear::newton::{Expansion, Newton};
use crate::vector::{add_scaled, dot};

/// A step that promises fewer nats than this is not taken.
const SETTLED: f64 = 0.02;
/// The most steps in a row.
const STEPS: usize = 8;

impl Additive {
    /// Newton steps from a measured state, until they gain nothing.
    pub fn settle(&mut self) {
        self.pending_gain = 0.0;
        if self.is_monotone() {
            self.tied = Arc::default();
            self.restore_orders();
        }
        let ridges: Vec<f64> = self.terms.iter().flat_map(|term| term.coefs.iter().map(|_| term.ridge)).collect();
        let newton = Newton { ridges: &ridges, steps: STEPS, least_fall: self.least_fall(), ..Newton::ONE_STEP };
        let start = NewtonIterate { model: self.clone(), is_measured: true };
        let Ok(minimum) =
            newton.minimise(self.coefs(), start, |coefs, _, from| Ok::<_, Infallible>(Some(from.moved_to(coefs))));
        *self = minimum.statistics.model;
        if self.coefs() != minimum.coefs {
            self.set_coefs(&minimum.coefs);
            self.update_derivatives();
        }
    }

    /// The fall in the loss that is worth a step.
    fn least_fall(&self) -> f64 {
        SETTLED * self.dispersion
    }

    /// Fits the effects to the quadratic expansion of the loss around `center`, and takes the gradients and the loss
    /// from that. The curvatures and the dispersion stay as they are.
    pub(in crate::effect) fn settle_around(&mut self, center: &Self) {
        let mut coefs = self.coefs();
        self.set_coefs_around(center, &coefs);
        if !center.has_backfitted() {
            return;
        }
        let (step, promise) = newton_step(&self.terms, &self.curvature, &self.inverse, self.least_fall());
        if promise > self.least_fall() {
            add_scaled(&mut coefs, 1.0, &step);
            self.set_coefs_around(center, &coefs);
        }
    }

    /// Moves to `coefs`, with the gradients and the loss of the quadratic expansion around `center`.
    fn set_coefs_around(&mut self, center: &Self, coefs: &[f64]) {
        self.set_coefs(coefs);
        let change: Vec<f64> = self.predictors.iter().zip(&center.predictors).map(|(new, old)| new - old).collect();
        let negative_gradients = center.remainder().negative_gradients_after(&change);
        if center.has_backfitted() {
            self.set_negative_gradients(negative_gradients);
        } else {
            // Joint effects have already taken over from the one that went, so their penalised gradients stand.
            self.negative_gradients = negative_gradients;
        }
        self.loss =
            center.loss - 0.5 * (dot(&center.negative_gradients, &change) + dot(&self.negative_gradients, &change));
    }

    fn has_backfitted(&self) -> bool {
        self.terms.iter().any(|term| term.effect.is_backfitted())
    }
}

/// A model on the way to its minimum. Its derivatives are only measured once a step starts from it.
struct NewtonIterate {
    model: Additive,
    is_measured: bool,
}

impl NewtonIterate {
    fn moved_to(&self, coefs: &[f64]) -> Self {
        let mut model = self.model.clone();
        model.set_coefs(coefs);
        Self { model, is_measured: false }
    }
}

impl Expansion for NewtonIterate {
    fn loss(&self) -> f64 {
        self.model.loss
    }

    fn step(&mut self, _: &Newton, _: &[f64]) -> (Vec<f64>, f64) {
        if !self.is_measured {
            self.is_measured = true;
            self.model.update_derivatives();
        }
        let model = &self.model;
        if model.is_monotone() {
            return model.step_in_order();
        }
        newton_step(&model.terms, &model.curvature, &model.inverse, model.least_fall())
    }
}
