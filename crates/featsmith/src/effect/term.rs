//! An effect with its fitted values.

use std::sync::Arc;

use super::form::Shape;
use super::layout::Effect;
use crate::linear::vector::dot;
use crate::threads::by_rows;

/// An effect in a model.
#[derive(Clone)]
pub struct Term {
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
    /// The pull on each coefficient that its ridge does not balance.
    pub(super) slack: Vec<f64>,
}

impl Term {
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
}

/// Adds to each row's sum what the terms give it under the coefficients beside them.
pub(super) fn add_terms<'a>(terms: impl Iterator<Item = (&'a Term, &'a [f64])>, sums: &mut [f64]) {
    let effects: Vec<_> = terms.map(|(term, coefs)| (&term.effect.basis, term.effect.values(coefs))).collect();
    by_rows(sums, |start, own| effects.iter().for_each(|(basis, values)| basis.add_to(values, start, own)));
}
