//! The strength of each term's prior, which is set by the evidence, and what the priors cost.

use super::Additive;
use crate::effect::schur::{RidgeRange, SchurComplement};
use crate::effect::term::EffectTerm;
use crate::effect::{Shape, TokenChoice};
use crate::table::Matrix;
use crate::threads::each;
use crate::vector::dot;

/// The least ridge, as a share of the rows' total curvature.
const LEAST_RIDGE: f64 = 1e-8;
/// The greatest ridge, likewise.
const MOST_RIDGE: f64 = 10.0;
/// The greatest ridge that a prior's variance can force, likewise. The noise is measured before an effect joins, and on
/// a few rows that would shrink even an exact one.
const MOST_FORCED_RIDGE: f64 = 0.01;
/// The evidence is so flat around the best ridges that they stay until one of them is this many times off.
const RIDGE_TOLERANCE: f64 = 2.0;

impl Additive {
    /// Sets the ridges, adapts the loss to the residuals, and fits all effects anew.
    pub fn refresh(&mut self) {
        // A model that is new to its rows has no curvatures yet, by which to judge its ridges.
        let has_curvatures = !self.curvatures().is_empty();
        if has_curvatures && self.dependence.has_groups() {
            self.update_design_effects();
        }
        let has_new_ridges = has_curvatures && self.update_ridges();
        if self.objective.is_adaptive() {
            self.adapt_objective();
        }
        let held_curvatures = std::mem::take(&mut self.holds_curvatures);
        if held_curvatures || has_new_ridges || !self.is_measured {
            self.loss = self.loss_of(&self.predictors);
            let has_new_inverse = self.update_derivatives();
            if has_new_ridges && !has_new_inverse {
                self.update_inverse();
            }
        }
        self.settle();
    }

    /// The entities' share of what is left changes with every term that joins, and with it each term's design effect.
    fn update_design_effects(&mut self) {
        let design_effects = each(&self.terms[1..], |term| {
            let change = self.remainder().centred(term.on_rows());
            self.dependence.effect(&term.effect.form.variables(), &change, self.remainder())
        });
        for (term, design_effect) in self.terms[1..].iter_mut().zip(design_effects) {
            term.design_effect = design_effect;
        }
    }

    /// Gives every term its best ridge if one of them is far from that. It returns whether it did.
    fn update_ridges(&mut self) -> bool {
        let ridges: Vec<f64> = (0..self.terms.len()).map(|position| self.best_ridge(position)).collect();
        let is_far = |(term, ridge): (&EffectTerm, &f64)| (ridge / term.ridge).ln().abs() > RIDGE_TOLERANCE.ln();
        if !self.terms.iter().zip(&ridges).any(is_far) {
            return false;
        }
        for (term, ridge) in self.terms.iter_mut().zip(ridges) {
            term.ridge = ridge;
        }
        true
    }

    /// The ridge under which a term has the most evidence, by MacKay's rule.
    fn best_ridge(&self, position: usize) -> f64 {
        let term = &self.terms[position];
        // Tokens that were kept for their size would flatter their own prior.
        if matches!(term.effect.form.shape, Shape::Tokens(_, TokenChoice::Strongest(_))) {
            return term.ridge;
        }
        let range = self.ridge_range();
        let degrees_of_freedom = if term.effect.is_backfitted() {
            SchurComplement::of_backfitted(term, &self.curvature).degrees_of_freedom(term.ridge)
        } else {
            self.span(position).map(|coef| 1.0 - term.ridge * self.inverse.matrix.at(coef, coef)).sum()
        };
        let ridge = term.design_effect * self.dispersion * degrees_of_freedom / dot(&term.coefs, &term.coefs);
        if term.is_shrunk() && ridge > 0.0 { ridge.clamp(range.least, range.most) } else { term.ridge }
    }

    /// The least ridge keeps effects from growing until they cancel each other.
    pub(in crate::effect) fn ridge_range(&self) -> RidgeRange {
        let total = self.curvature.total;
        let most_forced = if self.objective.is_quadratic() { MOST_FORCED_RIDGE * total } else { f64::MAX };
        let forced = (self.dispersion / self.most_variance).min(most_forced);
        let least = forced.max(LEAST_RIDGE * total);
        RidgeRange { least, most: least.max(MOST_RIDGE * total) }
    }

    fn adapt_objective(&mut self) {
        let rows = self.predictors.len();
        let predictors = Matrix::from_columns(rows, [&self.predictors]);
        let Some(objective) = self.objective.roughly_adapted(&self.response, &predictors) else { return };
        self.objective = objective;
        self.is_measured = false;
        let best_constant = self.objective.intercepts(&self.response)[0];
        self.null_loss = self.loss_of(&vec![best_constant; rows]);
    }

    /// The nats that all effects pay for their log-determinants and their size.
    pub fn complexity(&self) -> f64 {
        let half_log_determinant = |term: &EffectTerm| {
            SchurComplement::of_backfitted(term, &self.curvature).solve(term.ridge).half_log_determinant
        };
        let of_joint = self.invert_joint().half_log_determinant;
        let backfitted = self.terms.iter().filter(|term| term.effect.is_backfitted());
        let of_backfitted: f64 = backfitted.map(half_log_determinant).sum();
        of_joint + of_backfitted + 0.5 * self.penalty() / self.dispersion
    }
}
