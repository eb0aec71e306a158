//! Gives curves and surfaces more knots than the joint effects can have, where the evidence asks for them.

use std::sync::Arc;

use super::additive::Additive;
use super::form::Form;
use super::layout::Effect;
use super::schur::{RatedRidge, SchurComplement};
use super::term::EffectTerm;
use crate::threads::each;

/// The nats that detail must gain.
const DETAIL: f64 = 2.0;

impl Additive {
    /// Gives each curve and surface the best of its detailed `layouts`, if that has more evidence while the other
    /// effects stand still.
    pub fn add_detail(&mut self, layouts: impl Fn(&Form) -> Vec<Effect> + Sync) {
        let old_joint_size = self.joint_size();
        let mut negative_gradients = self.negative_gradients.clone();
        let candidates_by_term = each(&self.terms, |term| {
            // A backfitted effect could not be kept to its order.
            let candidates = if term.effect.is_monotone() { Vec::new() } else { layouts(&term.effect.form) };
            // The products are remembered, so they can be made for all terms at once.
            each(&candidates, |effect| self.curvature.product(effect, effect));
            candidates
        });
        for (position, candidates) in candidates_by_term.into_iter().enumerate() {
            if candidates.is_empty() {
                continue;
            }
            let term = &self.terms[position];
            let mut partial_residuals = negative_gradients.clone();
            self.add_weighted(&mut partial_residuals, 1.0, term.on_rows());
            if let Some(detailed) = self.more_detailed(term, candidates, &partial_residuals) {
                self.add_weighted(&mut partial_residuals, -1.0, detailed.on_rows());
                negative_gradients = partial_residuals;
                self.terms[position] = detailed;
            }
        }
        let joint_size: usize = self.joint_terms().map(|term| term.coefs.len()).sum();
        if joint_size < old_joint_size {
            self.update_predictor();
            self.update_gradients();
            self.update_inverse();
            self.holds_curvatures = true;
            self.settle();
        }
    }

    /// The term with the best of the `candidates` as its effect, if that gains enough over its present one.
    /// `partial_residuals` are the rows' negative gradients without the term.
    fn more_detailed(
        &self,
        term: &EffectTerm,
        candidates: Vec<Effect>,
        partial_residuals: &[f64],
    ) -> Option<EffectTerm> {
        let rate = |effect: &Effect| {
            let negative_gradient = effect.coef_totals(partial_residuals);
            let schur_complement = SchurComplement::unprojected(effect, negative_gradient, &self.curvature);
            self.rate_best_ridge(&schur_complement, term.design_effect, |fall| 0.5 * fall / self.dispersion)
        };
        let rated = each(candidates, |effect| (rate(&effect), effect));
        let (best, effect) = rated.into_iter().max_by(|(a, _), (b, _)| a.gain.total_cmp(&b.gain))?;
        let RatedRidge { gain, ridge, coefs } = best;
        let least_gain = rate(&term.effect).gain + term.design_effect * DETAIL;
        if gain > least_gain {
            Some(EffectTerm { effect: Arc::new(effect), ridge, coefs, ..term.clone() })
        } else {
            None
        }
    }

    /// Adds sign · value · curvature to each row's negative gradient.
    fn add_weighted(&self, negative_gradients: &mut [f64], sign: f64, values: Vec<f64>) {
        for ((negative_gradient, value), curvature) in negative_gradients.iter_mut().zip(values).zip(self.curvatures())
        {
            *negative_gradient += sign * value * curvature;
        }
    }
}
