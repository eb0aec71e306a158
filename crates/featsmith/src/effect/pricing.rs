//! The exact price of adding or dropping an effect.
//!
//! An effect with the negative gradient c and the Schur complement D of [`super::inverse`] lowers twice the loss by
//! cᵀ(D + λ)⁻¹c under a ridge λ, and pays ½ ln det(I + D/λ) nats for that. The difference is its gain in log
//! evidence, and λ is chosen to make that greatest. Unless the loss is quadratic, the rows' curvatures are those of a
//! recent Newton step, while the gradient is always the true one.

use std::sync::Arc;

use super::additive::Additive;
use super::inverse::{ProjectedBlock, cholesky, inverted};
use super::layout::Effect;
use super::sandwich::Sandwich;
use super::schur::{RatedRidge, SchurComplement};
use super::term::add_terms;
use crate::table::Matrix;
use crate::vector::{add_scaled, dot};

/// An effect that could join a model.
#[derive(Clone)]
pub struct Priced {
    /// Its layout.
    pub effect: Arc<Effect>,
    /// Its gain in log evidence, in nats.
    pub gain: f64,
    /// The same where the noise is taken from the rows that give the gain.
    pub sure_gain: f64,
    /// In a series, the gain when its noise is taken from the periods that give it.
    pub lasting_gain: Option<f64>,
    /// How many times greater its noise is than on independent rows. The gains have paid for that.
    pub design_effect: f64,
    pub(super) ridge: f64,
}

/// A candidate, set against the joint effects of a model.
struct ProjectedEffect {
    schur_complement: SchurComplement,
    /// B of [`super::inverse`]. A backfitted effect has none.
    projection: Option<Matrix>,
}

/// The two sides of a term's log evidence.
struct TermEvidence {
    /// How much twice the loss would rise without the term.
    rise: f64,
    /// ½ ln det(I + D/λ), times the term's design effect.
    half_log_determinant: f64,
}

impl Additive {
    /// What the effect would gain, at its best ridge.
    pub fn price(&self, effect: &Arc<Effect>) -> Priced {
        let ProjectedEffect { schur_complement, projection } = self.project(effect);
        let mut design_effect = 1.0;
        let mut best = self.rate_best_ridge(&schur_complement, design_effect, |fall| self.nats(fall));
        let variables = effect.form.variables();
        if best.gain > 0.0 && self.dependence.bears_on(&variables) {
            let before = self.remainder();
            let change = before.centred(self.change(effect, &best.coefs, projection.as_ref()));
            design_effect = self.dependence.effect_of_candidate(&variables, &change, best.coefs.len(), before);
            best = self.rate_best_ridge(&schur_complement, design_effect, |fall| self.nats(fall));
        }
        let RatedRidge { mut gain, ridge, coefs } = best;
        if effect.is_monotone()
            && gain > 0.0
            && let SchurComplement::Dense { matrix, negative_gradient } = &schur_complement
        {
            let fall = dot(&coefs, negative_gradient);
            let covariance = inverted(&cholesky(matrix, ridge), coefs.len());
            let lost = effect.cost_of_order(&coefs, &covariance);
            gain -= self.nats(fall) - self.nats(fall - lost);
        }
        let mut sure_gain = gain;
        let mut lasting_gain = None;
        // The noise of a class follows from its probability.
        if gain > 0.0 && self.objective.task().is_regression() {
            // An effect of a single coefficient is not shrunk, and may differ from its projection on the model on only
            // a few rows, as two rules with near thresholds do. So only that difference counts.
            let subtracted = if coefs.len() == 1 { projection.as_ref() } else { None };
            let change = self.remainder().centred(self.change(effect, &coefs, subtracted));
            let sandwich = Sandwich::new(&change, self.remainder(), self.dispersion, effect.is_flag);
            sure_gain *= sandwich.share_by_rows().min(1.0);
            if let Some(periods) = self.dependence.periods_of_series() {
                lasting_gain = Some(gain * (design_effect * sandwich.share_by_periods(periods)).min(1.0));
            }
        }
        Priced { effect: Arc::clone(effect), gain, sure_gain, lasting_gain, design_effect, ridge }
    }

    fn project(&self, effect: &Effect) -> ProjectedEffect {
        let mut negative_gradient = effect.coef_totals(&self.negative_gradients);
        if effect.is_backfitted() {
            let schur_complement = SchurComplement::unprojected(effect, negative_gradient, &self.curvature);
            return ProjectedEffect { schur_complement, projection: None };
        }
        let blocks = self.gram_blocks(effect);
        let inverse = if self.is_monotone() { self.tied.get_or_init(|| self.tied_inverse()) } else { &self.inverse };
        let ProjectedBlock { projection, schur_complement: matrix } = inverse.project(&blocks);
        let taken_by_model = projection.dots(&self.joint_negative_penalised_gradient());
        add_scaled(&mut negative_gradient, -1.0, &taken_by_model);
        let schur_complement = SchurComplement::Dense { matrix, negative_gradient };
        ProjectedEffect { schur_complement, projection: Some(projection) }
    }

    /// The best ridge where the noise is `design_effect` times greater. The gain stays in the nats of independent rows.
    pub(super) fn rate_best_ridge(
        &self,
        schur_complement: &SchurComplement,
        design_effect: f64,
        nats: impl Fn(f64) -> f64,
    ) -> RatedRidge {
        let dispersion = design_effect * self.dispersion;
        let best = schur_complement.best_ridge(self.ridge_range(), dispersion, |fall| nats(fall) / design_effect);
        RatedRidge { gain: (design_effect * best.gain).max(f64::MIN), ..best }
    }

    /// What an effect would do to each row, less any `projection` of it on the model's effects.
    fn change(&self, effect: &Effect, coefs: &[f64], projection: Option<&Matrix>) -> Vec<f64> {
        let mut change = effect.on_rows(coefs);
        if let Some(projection) = projection {
            let negated: Vec<f64> = coefs.iter().map(|coef| -coef).collect();
            let shifts = projection.combination(&negated);
            let joint = self.terms.iter().enumerate().filter(|(_, term)| !term.effect.is_backfitted());
            add_terms(joint.map(|(position, term)| (term, &shifts[self.span(position)])), &mut change);
        }
        change
    }

    /// The same as [`Additive::price`] after [`Additive::join`]. A backfitted effect needs the refit first.
    pub fn price_again(&mut self, effect: &Arc<Effect>) -> Priced {
        if effect.is_backfitted() && self.pending_gain > 0.0 {
            self.settle();
        }
        self.price(effect)
    }

    /// The log evidence that would be lost without a term.
    pub fn drop_cost(&self, position: usize) -> f64 {
        let evidence = self.term_evidence(position);
        -self.nats(-evidence.rise) - evidence.half_log_determinant
    }

    /// The same by the true loss of the model `without` it. Where a term all but parts the classes, the curvature near
    /// the fit says little of that.
    pub fn true_drop_cost(&self, position: usize, without: &Self) -> f64 {
        let rise = 2.0 * (without.loss() - self.loss()) + without.penalty() - self.penalty();
        -self.nats(-rise) - self.term_evidence(position).half_log_determinant
    }

    fn term_evidence(&self, position: usize) -> TermEvidence {
        let term = &self.terms[position];
        if term.effect.is_backfitted() {
            let schur_complement = SchurComplement::of_backfitted(term, &self.curvature);
            let rise = schur_complement.rise(term, &self.curvature);
            let half_log_determinant = schur_complement.solve(term.ridge).half_log_determinant;
            TermEvidence { rise, half_log_determinant: term.design_effect * half_log_determinant }
        } else {
            let span = self.span(position);
            let block = self.inverse.block(&span);
            let rise = dot(&block.solve(&term.coefs), &term.coefs);
            let half_log_determinant = -0.5 * (block.log_determinant() + span.len() as f64 * term.ridge.ln());
            TermEvidence { rise, half_log_determinant: term.design_effect * half_log_determinant }
        }
    }
}
