//! The exact price of adding or dropping an effect.
//!
//! An effect with the *pull* c (minus the gradient) and the D of [`super::inverse`] lowers twice the loss by
//! cᵀ(D + λ)⁻¹c under a ridge λ, and pays ½ ln det(I + D/λ) nats for its freedom. The difference is its gain in log
//! evidence, and λ is chosen to make that greatest. Unless the loss is quadratic, the rows' curvatures are those of a
//! recent Newton step, while the gradient is always the true one.

use std::sync::Arc;

use super::additive::Additive;
use super::form::Form;
use super::inverse::{factor, inverted, times};
use super::layout::Effect;
use super::novelty::{Novelty, Solution};
use super::term::{Term, add_terms};
use crate::linear::vector::{add_scaled, dot};
use crate::table::Matrix;
use crate::threads::each;

/// The nats that detail must gain.
const DETAIL: f64 = 2.0;
/// The share of the loss that new terms may remove before the rows' pulls are measured anew.
const SMALL_STEP: f64 = 0.05;
/// The share of the loss beyond which the classes are all but parted.
const PARTED: f64 = 0.7;

/// An effect that could join a model.
#[derive(Clone)]
pub struct Priced {
    /// Its layout.
    pub effect: Arc<Effect>,
    /// Its gain in log evidence, in nats.
    pub gain: f64,
    /// The same where the noise is taken from the rows that give the gain.
    pub sure_gain: f64,
    /// How many times greater its noise is than on independent rows. The gains have paid for that.
    pub design_effect: f64,
    ridge: f64,
}

impl Additive {
    /// What the effect would gain, at its best ridge.
    pub fn price(&self, effect: &Arc<Effect>) -> Priced {
        let (mut pulls, mut imitation) = (effect.pulls(&self.pulls), None);
        let novelty = if effect.is_apart() {
            Novelty::alone(effect, pulls, &self.curvature)
        } else {
            let (cross, own) = self.products(effect);
            let inverse =
                if self.is_monotone() { self.tied.get_or_init(|| self.tied_inverse()) } else { &self.inverse };
            let (imitating, novelty) = inverse.imitate(&cross, &own);
            add_scaled(&mut pulls, -1.0, &times(imitation.insert(imitating), &self.joint_slack()));
            Novelty::Joint(novelty, pulls)
        };
        let (mut best, mut design_effect) = (self.solve(&novelty, 1.0, |fall| self.nats(fall)), 1.0);
        let variables = effect.form.variables();
        if best.gain > 0.0 && self.dependence.bears_on(&variables) {
            let change = self.remainder().centred(self.change(effect, &best.coefs, imitation.as_ref()));
            let rows = self.pulls.iter().zip(self.curvatures()).zip(&change);
            let pulls_after: Vec<f64> = rows.map(|((pull, curvature), change)| pull - curvature * change).collect();
            design_effect = self.dependence.effect(&variables, &change, self.remainder(), &pulls_after);
            best = self.solve(&novelty, design_effect, |fall| self.nats(fall));
        }
        let Solution { mut gain, ridge, coefs } = best;
        if let (Novelty::Joint(matrix, pulls), true) = (&novelty, effect.is_monotone() && gain > 0.0) {
            let fall = dot(&coefs, pulls);
            let lost = effect.cost_of_order(&coefs, &inverted(&factor(matrix, ridge), coefs.len()));
            gain -= self.nats(fall) - self.nats(fall - lost);
        }
        // The noise of a class follows from its probability.
        let is_doubted = gain > 0.0 && !self.objective.has_classes();
        // An effect of a single coefficient is not shrunk, and may differ from the model's imitation of it on only a few
        // rows, as two rules with near thresholds do. So only that difference counts.
        let change = || self.change(effect, &coefs, imitation.as_ref().filter(|_| coefs.len() == 1));
        let sure_gain = if is_doubted { gain * self.evenness(&change()) } else { gain };
        Priced { effect: Arc::clone(effect), gain, sure_gain, design_effect, ridge }
    }

    /// The best ridge where the noise is `design_effect` times greater. The gain stays in the nats of independent rows.
    fn solve(&self, novelty: &Novelty, design_effect: f64, nats: impl Fn(f64) -> f64) -> Solution {
        let best = novelty.best(self.ridges(), design_effect * self.dispersion, |fall| nats(fall) / design_effect);
        Solution { gain: (design_effect * best.gain).max(f64::MIN), ..best }
    }

    /// What an effect would do to each row, less any `imitation` of it by the model's effects.
    fn change(&self, effect: &Effect, coefs: &[f64], imitation: Option<&Matrix>) -> Vec<f64> {
        let mut change = effect.on_rows(coefs);
        if let Some(imitation) = imitation {
            let mut shifts = vec![0.0; imitation.rows()];
            imitation.columns().zip(coefs).for_each(|(column, coef)| add_scaled(&mut shifts, -coef, column));
            let joint = self.terms.iter().enumerate().filter(|(_, term)| !term.effect.is_apart());
            add_terms(joint.map(|(position, term)| (term, &shifts[self.span(position)])), &mut change);
        }
        change
    }

    /// The share of a gain that stands when the noise is taken from the rows that give it, as in a sandwich estimate.
    /// So no effect rests on a handful of odd rows.
    fn evenness(&self, change: &[f64]) -> f64 {
        let mean = dot(change, self.curvatures()) / self.curvature.total;
        let (mut noise, mut expected) = (0.0, 0.0);
        for ((change, pull), curvature) in change.iter().zip(&self.pulls).zip(self.curvatures()) {
            let square = (change - mean) * (change - mean);
            (noise, expected) = (noise + square * pull * pull, expected + square * curvature * self.dispersion);
        }
        (expected / noise).min(1.0)
    }

    /// Adds an effect, and refits the others.
    pub fn add(&mut self, priced: &Priced, is_fixed: bool) {
        self.push(priced, is_fixed);
        self.settle();
    }

    /// Adds an effect, but leaves the refit to [`Additive::settle`] while that would change little. Until then the slack
    /// says what the new terms would take of a candidate's gain, so no row need be read.
    pub fn join(&mut self, priced: &Priced) {
        self.push(priced, false);
        self.promised += priced.gain;
        if self.promised > SMALL_STEP * self.loss() / self.dispersion || priced.effect.is_apart() || self.is_monotone()
        {
            self.settle();
        }
    }

    /// The same as [`Additive::price`] after [`Additive::join`]. An effect that is solved apart needs the refit first.
    pub fn price_again(&mut self, effect: &Arc<Effect>) -> Priced {
        if effect.is_apart() && self.promised > 0.0 {
            self.settle();
        }
        self.price(effect)
    }

    fn push(&mut self, priced: &Priced, is_fixed: bool) {
        let (effect, slack) = (Arc::clone(&priced.effect), priced.effect.pulls(&self.pulls));
        let Priced { ridge, design_effect, .. } = *priced;
        let mut term = Term { coefs: vec![0.0; effect.size()], effect, is_fixed, design_effect, ridge, slack };
        if !term.is_shrunk() {
            term.ridge = self.ridges().0;
        }
        if !term.effect.is_apart() {
            let (cross, own) = self.products(&term.effect);
            let mut inverse = self.inverse.with_room(own.width());
            inverse.extend(&cross, &own, term.ridge);
            self.inverse = Arc::new(inverse);
        }
        self.terms.push(term);
    }

    /// Gives each curve and surface the best of its detailed `layouts`, if that has more evidence while the other
    /// effects stand still.
    pub fn add_detail(&mut self, layouts: impl Fn(&Form) -> Vec<Effect> + Sync) {
        let joint_size = self.joint_size();
        let mut pulls = self.pulls.clone();
        // An effect that is solved apart could not be kept to its order.
        let laid_out = each(&self.terms, |term| {
            let detailed = if term.effect.is_monotone() { Vec::new() } else { layouts(&term.effect.form) };
            each(&detailed, |effect| self.curvature.product(effect, effect));
            detailed
        });
        for (position, detailed) in laid_out.into_iter().enumerate().filter(|(_, own)| !own.is_empty()) {
            let term = &self.terms[position];
            let shift = |pulls: &mut [f64], values: Vec<f64>, sign: f64| {
                pulls
                    .iter_mut()
                    .zip(values)
                    .zip(self.curvatures())
                    .for_each(|((pull, value), n)| *pull += sign * value * n);
            };
            let mut without = pulls.clone();
            shift(&mut without, term.on_rows(), 1.0);
            let solve = |effect: &Effect| {
                let novelty = Novelty::alone(effect, effect.pulls(&without), &self.curvature);
                self.solve(&novelty, term.design_effect, |fall| 0.5 * fall / self.dispersion)
            };
            let solved = each(detailed, |effect| (solve(&effect), effect));
            let best = solved.into_iter().max_by(|a, b| a.0.gain.total_cmp(&b.0.gain));
            if let Some((finer, finest)) =
                best.filter(|best| best.0.gain > solve(&term.effect).gain + term.design_effect * DETAIL)
            {
                shift(&mut without, finest.on_rows(&finer.coefs), -1.0);
                let finest = Term { effect: Arc::new(finest), ridge: finer.ridge, coefs: finer.coefs, ..term.clone() };
                (self.terms[position], pulls) = (finest, without);
            }
        }
        if self.joint().map(|term| term.coefs.len()).sum::<usize>() < joint_size {
            self.add_up();
            self.measure();
            self.invert();
            self.holds_curvatures = true;
            self.settle();
        }
    }

    /// The log evidence that would be lost without a term.
    pub fn drop_cost(&self, position: usize) -> f64 {
        let (rise, freedom) = self.rise_and_freedom(position);
        -self.nats(-rise) - freedom
    }

    /// The same by the true loss of the model `without` it. Where a term all but parts the classes, the curvature near
    /// the fit says little of that.
    pub fn true_drop_cost(&self, position: usize, without: &Self) -> f64 {
        let rise = 2.0 * (without.loss() - self.loss()) + without.penalty() - self.penalty();
        -self.nats(-rise) - self.rise_and_freedom(position).1
    }

    fn rise_and_freedom(&self, position: usize) -> (f64, f64) {
        let (term, span) = (&self.terms[position], self.span(position));
        if term.effect.is_apart() {
            let own = Novelty::alone(&term.effect, term.slack.clone(), &self.curvature);
            (own.rise(&term.coefs, term.ridge), term.design_effect * own.at(term.ridge).2)
        } else {
            let block = self.inverse.block(&span);
            let freedom = -0.5 * (block.log_determinant() + span.len() as f64 * term.ridge.ln());
            (dot(&block.solve(&term.coefs), &term.coefs), term.design_effect * freedom)
        }
    }

    /// Drops a term, and refits the others.
    pub fn remove(&mut self, position: usize) {
        self.take_out(position);
        self.add_up();
        self.measure();
        self.settle();
    }

    /// Frees a term's place, so that it and its like can be priced against each other. One of them will come back, so the
    /// loss is expanded around the whole model. Around what is left without a strong term, one Newton step would misprice
    /// them all.
    pub fn vacate(&mut self, position: usize) {
        // The curvatures of classes may have all but vanished, and would then price nothing rightly. And an expansion
        // knows of no order.
        let are_parted = self.objective.has_classes() && self.explained() > PARTED;
        if self.objective.is_quadratic() || are_parted || self.is_monotone() {
            return self.remove(position);
        }
        let whole = self.clone();
        self.take_out(position);
        self.settle_around(&whole);
    }

    /// Hands the joint effects what they can imitate of a term that goes.
    fn take_out(&mut self, position: usize) {
        let span = self.span(position);
        let gone = self.terms.remove(position);
        if !gone.effect.is_apart() {
            let (inverse, shifts) = self.inverse.without(&span, &gone.coefs);
            for i in 0..self.terms.len() {
                let own = &shifts[self.span(i)];
                add_scaled(&mut self.terms[i].coefs, 1.0, own);
            }
            self.inverse = Arc::new(inverse);
        }
    }
}
