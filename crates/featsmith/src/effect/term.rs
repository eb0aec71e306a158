//! An effect with its fitted values.

use std::sync::Arc;

use super::form::Shape;
use super::layout::Effect;
use super::sides::Sides;
use crate::table::{Data, Schema};
use crate::threads::by_rows;
use crate::vector::dot;

/// An effect in a model.
#[derive(Clone)]
pub struct EffectTerm {
    /// Its layout.
    pub effect: Arc<Effect>,
    /// Whether it must stay.
    pub is_fixed: bool,
    /// How many times greater its noise is than on independent rows.
    pub design_effect: f64,
    /// λ.
    pub(super) ridge: f64,
    /// z.
    pub(super) coefs: Vec<f64>,
    /// Each coefficient's negative gradient of the loss, less λz. It is zero at the minimum.
    pub(super) negative_penalised_gradient: Vec<f64>,
}

impl EffectTerm {
    /// λ‖z‖².
    pub(super) fn penalty(&self) -> f64 {
        self.ridge * dot(&self.coefs, &self.coefs)
    }

    /// Its value on each row.
    pub fn on_rows(&self) -> Vec<f64> {
        self.effect.on_rows(&self.coefs)
    }

    /// The user's closed forms and the intercept are not shrunk.
    pub(super) fn is_shrunk(&self) -> bool {
        !self.is_fixed || self.effect.form.shape != Shape::Plain
    }

    /// The same on other rows, which are `growth` times as many. A table starts again from zero.
    pub(super) fn moved(&self, growth: f64, schema: &Schema, data: &Data) -> Self {
        // More rows of the same entities and periods repeat more of the same errors.
        let design_effect = 1.0 + (self.design_effect - 1.0) * growth;
        if let Some(effect) = self.effect.moved(data) {
            return Self { effect: Arc::new(effect), design_effect, ..self.clone() };
        }
        let effect = Effect::remembering(
            self.effect.form.clone(),
            self.effect.main_effects.clone(),
            schema,
            data,
            &Sides::default(),
        );
        let coefs = vec![0.0; effect.size()];
        Self { effect: Arc::new(effect), design_effect, coefs, ..self.clone() }
    }
}

/// That of all coefficients, term after term.
pub(super) fn negative_penalised_gradient(terms: &[EffectTerm]) -> Vec<f64> {
    terms.iter().flat_map(|term| term.negative_penalised_gradient.iter().copied()).collect()
}

/// Adds to each row's linear predictor what the terms give it under the coefficients beside them.
pub(super) fn add_terms<'a>(terms: impl Iterator<Item = (&'a EffectTerm, &'a [f64])>, predictors: &mut [f64]) {
    let effects: Vec<_> = terms.map(|(term, coefs)| (&term.effect.basis, term.effect.values(coefs))).collect();
    by_rows(predictors, |start, run| {
        for (basis, values) in &effects {
            basis.add_to(values, start, run);
        }
    });
}
