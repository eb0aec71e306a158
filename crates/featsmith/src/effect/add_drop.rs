//! Adds terms to a model and drops them, by updates of its inverse.

use std::sync::Arc;

use super::additive::Additive;
use super::inverse::BlockRemoval;
use super::pricing::Priced;
use super::term::EffectTerm;
use crate::vector::add_scaled;

/// The share of the loss that new terms may remove before the rows' gradients are measured anew.
const SMALL_STEP: f64 = 0.05;
/// The share of the loss beyond which the classes are all but separated.
const SEPARATED: f64 = 0.7;

impl Additive {
    /// Adds an effect, and refits the others.
    pub fn add(&mut self, priced: &Priced, is_fixed: bool) {
        self.push(priced, is_fixed);
        self.settle();
    }

    /// Adds an effect, but leaves the refit to [`Additive::settle`] while that would change little. Until then the
    /// penalised gradient says what the new terms would take of a candidate's gain, so no row need be read.
    pub fn join(&mut self, priced: &Priced) {
        self.push(priced, false);
        self.pending_gain += priced.gain;
        let is_large_step = self.pending_gain > SMALL_STEP * self.loss() / self.dispersion;
        if is_large_step || priced.effect.is_backfitted() || self.is_monotone() {
            self.settle();
        }
    }

    /// Appends a term whose coefficients are zero.
    fn push(&mut self, priced: &Priced, is_fixed: bool) {
        let effect = &priced.effect;
        let mut term = EffectTerm {
            effect: Arc::clone(effect),
            is_fixed,
            design_effect: priced.design_effect,
            ridge: priced.ridge,
            coefs: vec![0.0; effect.size()],
            negative_penalised_gradient: effect.coef_totals(&self.negative_gradients),
        };
        if !term.is_shrunk() {
            term.ridge = self.ridge_range().least;
        }
        if !effect.is_backfitted() {
            let blocks = self.gram_blocks(effect);
            let mut inverse = self.inverse.with_room(blocks.gram.width());
            inverse.extend(&blocks, term.ridge);
            self.inverse = Arc::new(inverse);
        }
        self.terms.push(term);
    }

    /// Drops a term, and refits the others.
    pub fn remove(&mut self, position: usize) {
        self.take_out(position);
        self.update_predictor();
        self.update_gradients();
        self.settle();
    }

    /// Frees a term's place, so that it and its like can be priced against each other. One of them will come back, so
    /// the loss is expanded around the whole model. Around what is left without a strong term, one Newton step would
    /// misprice them all.
    pub fn vacate(&mut self, position: usize) {
        // The curvatures of classes may have all but vanished, and would then price nothing rightly. And an expansion
        // knows of no order.
        let are_separated = self.objective.task().is_classification() && self.explained() > SEPARATED;
        if self.objective.is_quadratic() || are_separated || self.is_monotone() {
            self.remove(position);
            return;
        }
        let whole = self.clone();
        self.take_out(position);
        self.settle_around(&whole);
    }

    /// Drops a term, and hands the joint effects its projection on them.
    fn take_out(&mut self, position: usize) {
        let span = self.span(position);
        let dropped = self.terms.remove(position);
        if dropped.effect.is_backfitted() {
            return;
        }
        let BlockRemoval { inverse, shifts } = self.inverse.without(&span, &dropped.coefs);
        for other in 0..self.terms.len() {
            let term_shifts = &shifts[self.span(other)];
            add_scaled(&mut self.terms[other].coefs, 1.0, term_shifts);
        }
        self.inverse = Arc::new(inverse);
    }
}
