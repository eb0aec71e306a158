//! The loss of an additive model on its rows, its derivatives, and its worth in nats.

use std::sync::Arc;

use super::Additive;
use crate::effect::curvature::Curvature;
use crate::effect::term::{EffectTerm, add_terms};
use crate::objective::{CAUTIOUS_STEP, Kernel};
use crate::table::{Task, stats};
use crate::threads::each;
use crate::vector::{add_scaled, dot};

/// Mean squared errors below this share of the target's variance are rounding.
const PRECISION: f64 = 1e-9;

impl Additive {
    /// The loss without the priors.
    pub fn loss(&self) -> f64 {
        self.loss
    }

    /// The loss of some linear predictors, without the priors.
    pub fn loss_of(&self, predictors: &[f64]) -> f64 {
        let mut losses = self.with_offsets(predictors);
        self.objective.kernel().values(self.response.values.column(0), &mut losses);
        let loss = match &self.response.weights {
            Some(weights) => dot(&losses, weights),
            None => losses.iter().sum(),
        };
        if loss.is_finite() { loss } else { f64::MAX }
    }

    /// The share of the loss that the effects remove: R² for squared loss.
    pub fn explained(&self) -> f64 {
        if self.null_loss > 0.0 { (1.0 - self.loss / self.null_loss).clamp(0.0, 1.0) } else { 0.0 }
    }

    /// The loss of the intercept alone, in nats at the present dispersion.
    pub fn null_nats(&self) -> f64 {
        self.null_loss / self.dispersion
    }

    /// The nats saved when twice the loss falls by `fall`. Squared loss has its noise fitted too, hence the logarithm.
    pub fn nats(&self, fall: f64) -> f64 {
        if self.objective.is_quadratic() {
            let squares = 2.0 * self.loss + self.penalty() + PRECISION * self.curvature.total;
            -0.5 * squares / self.dispersion * (1.0 - fall / squares).max(PRECISION).ln()
        } else {
            0.5 * fall / self.dispersion
        }
    }

    /// Σ λ‖z‖² over the terms.
    pub(in crate::effect) fn penalty(&self) -> f64 {
        self.terms.iter().map(EffectTerm::penalty).sum()
    }

    fn with_offsets(&self, predictors: &[f64]) -> Vec<f64> {
        let mut predictors = predictors.to_vec();
        if let Some(offsets) = &self.response.offsets {
            add_scaled(&mut predictors, 1.0, offsets);
        }
        predictors
    }

    /// Brings the linear predictor and the loss up to date with the coefficients.
    pub(in crate::effect) fn update_predictor(&mut self) {
        self.is_measured = false;
        self.predictors.fill(0.0);
        add_terms(self.terms.iter().map(|term| (term, &term.coefs[..])), &mut self.predictors);
        self.loss = self.loss_of(&self.predictors);
    }

    /// Brings the gradients and the dispersion up to date with the linear predictor, and returns the true curvatures.
    pub(in crate::effect) fn update_gradients(&mut self) -> Vec<f64> {
        let response = self.response.values.column(0);
        let predictors = self.with_offsets(&self.predictors);
        let mut gradients = vec![0.0; response.len()];
        let mut curvatures = vec![0.0; response.len()];
        self.objective.kernel().derivatives(response, &predictors, &mut gradients, &mut curvatures);
        if !self.objective.is_quadratic() {
            self.objective.damp(response, &predictors, &gradients, &mut curvatures, CAUTIOUS_STEP);
        }
        for (row, (gradient, curvature)) in gradients.iter_mut().zip(&mut curvatures).enumerate() {
            let weight = stats::weight(self.response.weights.as_deref(), row);
            *gradient *= -weight;
            *curvature = weight * curvature.max(1e-9);
        }
        let negative_gradients = gradients;
        let noise = dot(&negative_gradients, &negative_gradients) / curvatures.iter().sum::<f64>();
        self.dispersion = match self.objective.task() {
            Task::Regression => noise + self.penalty() / response.len() as f64 + PRECISION,
            Task::Classification => noise.max(1.0),
        };
        self.set_negative_gradients(negative_gradients);
        self.is_measured = true;
        curvatures
    }

    /// Takes those of the rows, and works out each term's penalised gradient from them.
    pub(super) fn set_negative_gradients(&mut self, negative_gradients: Vec<f64>) {
        each(&mut self.terms, |term| {
            term.negative_penalised_gradient = term.effect.coef_totals(&negative_gradients);
            add_scaled(&mut term.negative_penalised_gradient, -term.ridge, &term.coefs);
        });
        self.negative_gradients = negative_gradients;
    }

    /// Updates the gradients, and takes the true curvatures if the old ones have drifted. It returns whether it took
    /// them.
    pub(super) fn update_derivatives(&mut self) -> bool {
        let curvatures = self.update_gradients();
        let has_drifted = !self.holds_curvatures && self.curvature.is_far_from(&curvatures);
        if has_drifted {
            self.curvature = Arc::new(Curvature::new(curvatures));
            self.update_inverse();
        }
        has_drifted
    }
}
