//! The *joint* effects, which are solved together by one inverse. The others are backfitted.

use std::ops::Range;
use std::sync::Arc;

use super::Additive;
use crate::effect::inverse::{GramBlocks, GramInverse};
use crate::effect::layout::Effect;
use crate::effect::term::EffectTerm;
use crate::vector::dot;

/// The joint effects' penalised Gram matrix G + λ, inverted.
pub(super) struct JointInversion {
    inverse: GramInverse,
    /// ½ ln det(I + G/λ), without the share of the terms that are not shrunk.
    pub half_log_determinant: f64,
}

impl Additive {
    /// The number of coefficients that are solved together, on whose square the cost of pricing rests.
    pub fn joint_size(&self) -> usize {
        self.inverse.matrix.width()
    }

    pub(in crate::effect) fn joint_terms(&self) -> impl Iterator<Item = &EffectTerm> {
        self.terms.iter().filter(|term| !term.effect.is_backfitted())
    }

    pub(in crate::effect) fn joint_negative_penalised_gradient(&self) -> Vec<f64> {
        self.joint_terms().flat_map(|term| term.negative_penalised_gradient.iter().copied()).collect()
    }

    /// The place in the inverse of the term at this position.
    pub(in crate::effect) fn span(&self, position: usize) -> Range<usize> {
        let start = self.terms[..position].iter().map(|term| term.effect.joint_size()).sum();
        start..start + self.terms[position].effect.joint_size()
    }

    /// Brings the inverse up to date with the terms, their ridges and the curvatures.
    pub(in crate::effect) fn update_inverse(&mut self) {
        self.inverse = Arc::new(self.invert_joint().inverse);
    }

    pub(super) fn invert_joint(&self) -> JointInversion {
        let joint: Vec<&EffectTerm> = self.joint_terms().collect();
        let size = joint.iter().map(|term| term.coefs.len()).sum();
        let mut inverse = GramInverse::default().with_room(size);
        let mut half_log_determinant = 0.0;
        for (position, term) in joint.iter().enumerate() {
            let earlier = joint[..position].iter().map(|term| &*term.effect);
            let blocks = self.curvature.gram_blocks(earlier, &term.effect);
            let ridge = term.ridge.max(1e-12 * self.curvature.total);
            let log_determinant = inverse.extend(&blocks, ridge);
            if term.is_shrunk() {
                half_log_determinant += 0.5 * log_determinant;
            }
        }
        JointInversion { inverse, half_log_determinant }
    }

    /// The products of an effect against the joint ones and against itself.
    pub(in crate::effect) fn gram_blocks(&self, effect: &Effect) -> GramBlocks {
        self.curvature.gram_blocks(self.joint_terms().map(|term| &*term.effect), effect)
    }

    /// The weighted sum of products of two terms' values about their means. A large table has none.
    pub fn covariance(&self, first: usize, second: usize) -> Option<f64> {
        // The product of an earlier term with a later one is already known.
        let [earlier, later] = [first.min(second), first.max(second)].map(|position| &self.terms[position]);
        if earlier.effect.is_large_table() || later.effect.is_large_table() {
            return None;
        }
        let intercept = &self.terms[0].effect;
        let total = |term: &EffectTerm| dot(self.curvature.product(intercept, &term.effect).values(), &term.coefs);
        let of_both = dot(&self.curvature.product(&earlier.effect, &later.effect).dots(&earlier.coefs), &later.coefs);
        Some(of_both - total(earlier) * total(later) / self.curvature.total)
    }

    /// Forgets the products of effects that are not in the model.
    pub fn forget_candidates(&self) {
        self.curvature.retain(|id| self.terms.iter().any(|term| term.effect.id == id));
    }
}
