//! A linear predictor that is a sum of effects, and how those are fitted together.

use std::borrow::Cow;
use std::convert::Infallible;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::curvature::Curvature;
use super::design_effect::{Dependence, Remainder};
use super::form::Form;
use super::inverse::Inverse;
use super::layout::Effect;
use super::novelty::Novelty;
use super::step::newton_step;
use super::term::{Term, add_terms};
use crate::linear::newton::{Expansion, Newton};
use crate::linear::vector::{add_scaled, dot};
use crate::objective::{CAUTIOUS_PULL, Kernel, Link, Objective, Response};
use crate::table::{Data, Matrix, Schema, stats};
use crate::threads::each;

/// The least and greatest ridge, as shares of the rows' total curvature.
const RIDGES: (f64, f64) = (1e-8, 10.0);
/// The greatest ridge that a prior's variance can force, likewise. The noise is measured before an effect joins, and on
/// a few rows that would shrink even an exact one.
const MOST_FORCED_RIDGE: f64 = 0.01;
/// The evidence is so flat around the best ridges that they stay until one of them is this many times off.
const RIDGE_SLACK: f64 = 2.0;
/// Mean squared errors below this share of the target's variance are rounding.
const PRECISION: f64 = 1e-9;
/// A step that promises fewer nats than this is not taken.
const SETTLED: f64 = 0.02;
/// The most steps in a row.
const STEPS: usize = 8;

/// A model of one linear predictor. Its first term is the intercept.
#[derive(Clone)]
pub struct Additive {
    /// The effects.
    pub terms: Vec<Term>,
    /// The linear predictor on each row, before any offset.
    pub sums: Vec<f64>,
    /// Minus each row's weighted gradient.
    pub pulls: Vec<f64>,
    /// The loss, adapted to the residuals.
    pub objective: Objective,
    /// Whether the curvatures stay as they are until the next [`Additive::refresh`], however far they drift.
    pub(super) holds_curvatures: bool,
    /// The nats that terms promise which have joined, but have not yet been fitted.
    pub(super) promised: f64,
    /// Whether the pulls are the true ones of these sums.
    is_measured: bool,
    response: Arc<Response>,
    pub(super) curvature: Arc<Curvature>,
    pub(super) inverse: Arc<Inverse>,
    /// Of a monotone model: [`Additive::tied_inverse`], once a candidate has asked for it since the last steps.
    pub(super) tied: Arc<OnceLock<Inverse>>,
    /// The loss without the priors, and that of the intercept alone.
    loss: f64,
    null_loss: f64,
    pub(super) dispersion: f64,
    /// The greatest prior variance of an effect.
    most_variance: f64,
    pub(super) dependence: Arc<Dependence>,
}

impl Additive {
    /// The intercept alone. `response` has one goal, of about unit size.
    pub fn new(
        objective: &Objective,
        response: Response,
        schema: &Schema,
        data: &Data,
        dependence: Dependence,
        most_variance: f64,
    ) -> Self {
        let start = match objective.has_classes() {
            true => Link::Logistic.predictor(stats::mean(response.goals.column(0), response.weights.as_deref())),
            false => objective.intercepts(&response)[0],
        };
        let effect = Arc::new(Effect::intercept(schema, data));
        let mut model = Self {
            terms: vec![Term {
                effect,
                is_fixed: true,
                design_effect: 1.0,
                ridge: 0.0,
                coefs: vec![start],
                slack: vec![0.0],
            }],
            sums: vec![start; data.rows()],
            pulls: Vec::new(),
            objective: objective.clone(),
            holds_curvatures: false,
            promised: 0.0,
            is_measured: false,
            response: Arc::new(response),
            curvature: Arc::default(),
            inverse: Arc::default(),
            tied: Arc::default(),
            loss: 0.0,
            null_loss: 0.0,
            dispersion: 1.0,
            most_variance,
            dependence: Arc::new(dependence),
        };
        model.refresh();
        model.null_loss = model.loss;
        model
    }

    /// The same effects on other rows, ready for [`Additive::refresh`] but not to price others.
    pub fn moved(&self, response: Response, schema: &Schema, data: &Data) -> Self {
        // More rows of the same entities and periods repeat more of the same errors.
        let growth = data.rows() as f64 / self.sums.len() as f64;
        let grown = |term: &Term| Term { design_effect: 1.0 + (term.design_effect - 1.0) * growth, ..term.clone() };
        let term = |term: &Term| match term.effect.moved(data) {
            Some(effect) => Term { effect: Arc::new(effect), ..grown(term) },
            None => {
                let effect = Arc::new(Effect::new(term.effect.form.clone(), schema, data));
                Term { coefs: vec![0.0; effect.size()], effect, ..grown(term) }
            }
        };
        let (terms, response) = (each(&self.terms, term), Arc::new(response));
        let dependence = Arc::default();
        let mut moved = Self {
            terms,
            response,
            dependence,
            curvature: Arc::default(),
            sums: vec![0.0; data.rows()],
            ..self.clone()
        };
        moved.add_up();
        moved
    }

    /// Sets what is added to the linear predictor. For one class of several, that stands for the others.
    pub fn set_offsets(&mut self, offsets: Vec<f64>) {
        Arc::make_mut(&mut self.response).offsets = Some(offsets);
        self.loss = self.loss_of(&self.sums);
        self.follow();
        self.settle();
    }

    /// The forms of its terms after the intercept.
    pub fn forms(&self) -> impl Iterator<Item = &Form> {
        self.terms[1..].iter().map(|term| &term.effect.form)
    }

    /// The constant of the linear predictor.
    pub fn intercept(&self) -> f64 {
        self.terms[0].coefs[0]
    }

    /// The pulls by which rough gains are to rank candidates.
    pub fn screening_pulls(&self) -> Cow<'_, [f64]> {
        self.dependence.decorrelated(self.remainder()).map_or(Cow::Borrowed(&self.pulls), Cow::Owned)
    }

    pub(super) fn remainder(&self) -> Remainder<'_> {
        Remainder { pulls: &self.pulls, curvatures: self.curvatures() }
    }

    /// Each row's weighted Hessian.
    pub fn curvatures(&self) -> &[f64] {
        &self.curvature.rows
    }

    /// Twice the loss that is worth one nat: the variance of the pulls over the mean curvature. Unlike Pearson's
    /// estimate it is a ratio of sums, which a tiny exposure does not upset.
    pub fn dispersion(&self) -> f64 {
        self.dispersion
    }

    /// The share of the loss that the effects remove: R² for squared loss.
    pub fn explained(&self) -> f64 {
        if self.null_loss > 0.0 { (1.0 - self.loss / self.null_loss).clamp(0.0, 1.0) } else { 0.0 }
    }

    /// The loss of the intercept alone, in nats at the present dispersion.
    pub fn null_nats(&self) -> f64 {
        self.null_loss / self.dispersion
    }

    /// The loss without the priors.
    pub fn loss(&self) -> f64 {
        self.loss
    }

    /// The loss of some linear predictors, without the priors.
    pub fn loss_of(&self, sums: &[f64]) -> f64 {
        let mut losses = self.predictors(sums);
        self.objective.kernel().values(self.response.goals.column(0), &mut losses);
        let loss = self.response.weights.as_ref().map_or_else(|| losses.iter().sum(), |weights| dot(&losses, weights));
        if loss.is_finite() { loss } else { f64::MAX }
    }

    /// The nats that all effects pay for their freedom and their size.
    pub fn complexity(&self) -> f64 {
        let apart = self.terms.iter().filter(|term| term.effect.is_apart());
        let freedoms =
            apart.map(|term| Novelty::alone(&term.effect, term.slack.clone(), &self.curvature).at(term.ridge).2);
        self.inverted().1 + freedoms.sum::<f64>() + 0.5 * self.penalty() / self.dispersion
    }

    /// The nats saved when twice the loss falls by `fall`. Squared loss has its noise fitted too, hence the logarithm.
    pub fn nats(&self, fall: f64) -> f64 {
        let squares = 2.0 * self.loss + self.penalty() + PRECISION * self.curvature.total;
        match self.objective.is_quadratic() {
            true => -0.5 * squares / self.dispersion * (1.0 - fall / squares).max(PRECISION).ln(),
            false => 0.5 * fall / self.dispersion,
        }
    }

    pub(super) fn penalty(&self) -> f64 {
        self.terms.iter().map(Term::penalty).sum()
    }

    fn predictors(&self, sums: &[f64]) -> Vec<f64> {
        let mut predictors = sums.to_vec();
        self.response.offsets.iter().for_each(|offsets| add_scaled(&mut predictors, 1.0, offsets));
        predictors
    }

    /// Brings the sums and the loss up to date with the coefficients.
    pub(super) fn add_up(&mut self) {
        self.is_measured = false;
        self.sums.fill(0.0);
        add_terms(self.terms.iter().map(|term| (term, &term.coefs[..])), &mut self.sums);
        self.loss = self.loss_of(&self.sums);
    }

    /// The number of coefficients that are solved together, on whose square the cost of pricing rests.
    pub fn joint_size(&self) -> usize {
        self.inverse.0.width()
    }

    pub(super) fn joint_slack(&self) -> Vec<f64> {
        self.joint().flat_map(|term| term.slack.iter().copied()).collect()
    }

    pub(super) fn joint(&self) -> impl Iterator<Item = &Term> {
        self.terms.iter().filter(|term| !term.effect.is_apart())
    }

    /// A term's place in the inverse.
    pub(super) fn span(&self, term: usize) -> Range<usize> {
        let start = self.terms[..term].iter().map(|term| term.effect.joint_size()).sum();
        start..start + self.terms[term].effect.joint_size()
    }

    /// Brings the pulls and the dispersion up to date with the sums, and returns the true curvatures.
    pub(super) fn measure(&mut self) -> Vec<f64> {
        let (goals, predictors) = (self.response.goals.column(0), self.predictors(&self.sums));
        let (mut pulls, mut curvatures) = (vec![0.0; goals.len()], vec![0.0; goals.len()]);
        self.objective.kernel().derivatives(goals, &predictors, &mut pulls, &mut curvatures);
        if !self.objective.is_quadratic() {
            self.objective.damp(goals, &predictors, &pulls, &mut curvatures, CAUTIOUS_PULL);
        }
        for (row, (pull, curvature)) in pulls.iter_mut().zip(&mut curvatures).enumerate() {
            let weight = stats::weight(self.response.weights.as_deref(), row);
            (*pull, *curvature) = (-weight * *pull, weight * curvature.max(1e-9));
        }
        let noise = dot(&pulls, &pulls) / curvatures.iter().sum::<f64>();
        self.dispersion = match self.objective.has_classes() {
            true => noise.max(1.0),
            false => noise + self.penalty() / goals.len() as f64 + PRECISION,
        };
        self.set_pulls(pulls);
        self.is_measured = true;
        curvatures
    }

    fn set_pulls(&mut self, pulls: Vec<f64>) {
        each(&mut self.terms, |term| {
            term.slack = term.effect.pulls(&pulls);
            add_scaled(&mut term.slack, -term.ridge, &term.coefs);
        });
        self.pulls = pulls;
    }

    /// Fits the effects to the quadratic expansion of the loss around `center`, and takes the pulls and the loss from
    /// that. The curvatures and the dispersion stay as they are.
    pub(super) fn settle_around(&mut self, center: &Self) {
        let has_apart = center.terms.iter().any(|term| term.effect.is_apart());
        let expand = |model: &mut Self, coefs: &[f64]| {
            model.set_coefs(coefs);
            let moves: Vec<f64> = model.sums.iter().zip(&center.sums).map(|(own, old)| own - old).collect();
            let rows = center.pulls.iter().zip(center.curvatures()).zip(&moves);
            let pulls = rows.map(|((pull, curvature), moved)| pull - curvature * moved).collect();
            // Where all effects are joint, they have already taken over from the one that went, and have no new slack.
            match has_apart {
                true => model.set_pulls(pulls),
                false => model.pulls = pulls,
            }
            model.loss = center.loss - 0.5 * (dot(&center.pulls, &moves) + dot(&model.pulls, &moves));
        };
        let mut coefs = self.coefs();
        expand(self, &coefs);
        if !has_apart {
            return;
        }
        let (step, promise) = newton_step(&self.terms, &self.curvature, &self.inverse, SETTLED * self.dispersion);
        if promise > SETTLED * self.dispersion {
            add_scaled(&mut coefs, 1.0, &step);
            expand(self, &coefs);
        }
    }

    /// Measures, and takes the true curvatures if the old ones have drifted. It returns whether it took them.
    fn follow(&mut self) -> bool {
        let curvatures = self.measure();
        let has_drifted = !self.holds_curvatures && self.curvature.is_far_from(&curvatures);
        if has_drifted {
            self.curvature = Arc::new(Curvature::new(curvatures));
            self.invert();
        }
        has_drifted
    }

    pub(super) fn invert(&mut self) {
        self.inverse = Arc::new(self.inverted().0);
    }

    /// The inverse of the joint effects' penalised Gram matrix, and ½ ln det(I + G/λ).
    fn inverted(&self) -> (Inverse, f64) {
        let (joint, mut freedom) = (self.joint().collect::<Vec<_>>(), 0.0);
        let mut inverse = Inverse::default().with_room(joint.iter().map(|term| term.coefs.len()).sum());
        for (i, term) in joint.iter().enumerate() {
            let (cross, own) = self.curvature.products(joint[..i].iter().map(|term| &*term.effect), &term.effect);
            let log_determinant = inverse.extend(&cross, &own, term.ridge.max(1e-12 * self.curvature.total));
            freedom += if term.is_shrunk() { 0.5 * log_determinant } else { 0.0 };
        }
        (inverse, freedom)
    }

    /// C and G of an effect.
    pub(super) fn products(&self, effect: &Effect) -> (Matrix, Arc<Matrix>) {
        self.curvature.products(self.joint().map(|term| &*term.effect), effect)
    }

    /// Forgets the products of effects that are not in the model.
    pub fn forget_candidates(&self) {
        self.curvature.retain(|id| self.terms.iter().any(|term| term.effect.id == id));
    }

    /// The least and greatest ridge. The least keeps effects from growing until they cancel each other.
    pub(super) fn ridges(&self) -> (f64, f64) {
        let most = if self.objective.is_quadratic() { MOST_FORCED_RIDGE * self.curvature.total } else { f64::MAX };
        let least = (self.dispersion / self.most_variance).min(most).max(RIDGES.0 * self.curvature.total);
        (least, least.max(RIDGES.1 * self.curvature.total))
    }

    /// The ridge under which a term has the most evidence, by MacKay's rule.
    fn best_ridge(&self, position: usize) -> f64 {
        let (term, (least, most)) = (&self.terms[position], self.ridges());
        let degrees = match term.effect.is_apart() {
            true => Novelty::alone(&term.effect, term.slack.clone(), &self.curvature).degrees(term.ridge),
            false => self.span(position).map(|at| 1.0 - term.ridge * self.inverse.0.at(at, at)).sum(),
        };
        let ridge = term.design_effect * self.dispersion * degrees / dot(&term.coefs, &term.coefs);
        if term.is_shrunk() && ridge > 0.0 { ridge.clamp(least, most) } else { term.ridge }
    }

    /// Sets the ridges, adapts the loss to the residuals, and fits all effects anew.
    pub fn refresh(&mut self) {
        let measured = if self.curvatures().is_empty() { 0 } else { self.terms.len() };
        if measured > 0 && self.dependence.has_groups() {
            self.measure_design_effects();
        }
        let ridges: Vec<f64> = (0..measured).map(|position| self.best_ridge(position)).collect();
        let is_off = |(term, ridge): (&Term, &f64)| (ridge / term.ridge).ln().abs() > RIDGE_SLACK.ln();
        let has_new_ridges = self.terms.iter().zip(&ridges).any(is_off);
        self.terms.iter_mut().zip(ridges).filter(|_| has_new_ridges).for_each(|(term, ridge)| term.ridge = ridge);
        let sums = || Matrix::from_columns(self.sums.len(), [&self.sums]);
        let adapted = self.objective.is_adaptive().then(|| self.objective.roughly_adapted(&self.response, &sums()));
        if let Some(objective) = adapted.flatten() {
            (self.objective, self.is_measured) = (objective, false);
            self.null_loss = self.loss_of(&vec![self.objective.intercepts(&self.response)[0]; self.sums.len()]);
        }
        if std::mem::take(&mut self.holds_curvatures) || has_new_ridges || !self.is_measured {
            self.loss = self.loss_of(&self.sums);
            if !self.follow() && has_new_ridges {
                self.invert();
            }
        }
        self.settle();
    }

    /// The entities' share of what is left changes with every term that joins, and with it each term's design effect.
    fn measure_design_effects(&mut self) {
        let effects = each(&self.terms[1..], |term| {
            let change = self.remainder().centred(term.on_rows());
            self.dependence.effect(&term.effect.form.variables(), &change, self.remainder(), &self.pulls)
        });
        self.terms[1..].iter_mut().zip(effects).for_each(|(term, effect)| term.design_effect = effect);
    }

    /// Newton steps from a measured state, until they gain nothing.
    pub fn settle(&mut self) {
        self.promised = 0.0;
        if self.is_monotone() {
            self.tied = Arc::default();
            self.restore_orders();
        }
        let ridges: Vec<f64> = self.terms.iter().flat_map(|term| term.coefs.iter().map(|_| term.ridge)).collect();
        let newton =
            Newton { ridges: &ridges, steps: STEPS, least_fall: SETTLED * self.dispersion, ..Newton::ONE_STEP };
        let start = Place { model: self.clone(), is_measured: true };
        let Ok(minimum) =
            newton.minimise(self.coefs(), start, |coefs, _, from| Ok::<_, Infallible>(Some(from.moved_to(coefs))));
        *self = minimum.statistics.model;
        if self.coefs() != minimum.coefs {
            self.set_coefs(&minimum.coefs);
            self.follow();
        }
    }

    pub(super) fn coefs(&self) -> Vec<f64> {
        self.terms.iter().flat_map(|term| term.coefs.iter().copied()).collect()
    }

    pub(super) fn set_coefs(&mut self, coefs: &[f64]) {
        self.terms.iter_mut().flat_map(|term| &mut term.coefs).zip(coefs).for_each(|(own, coef)| *own = *coef);
        self.add_up();
    }
}

/// A model on the way to its minimum. It is only measured once a step starts from it.
struct Place {
    model: Additive,
    is_measured: bool,
}

impl Place {
    fn moved_to(&self, coefs: &[f64]) -> Self {
        let mut model = self.model.clone();
        model.set_coefs(coefs);
        Self { model, is_measured: false }
    }
}

impl Expansion for Place {
    fn loss(&self) -> f64 {
        self.model.loss
    }

    fn step(&mut self, _: &Newton, _: &[f64]) -> (Vec<f64>, f64) {
        if !std::mem::replace(&mut self.is_measured, true) {
            self.model.follow();
        }
        if self.model.is_monotone() {
            return self.model.step_in_order();
        }
        let Additive { terms, curvature, inverse, dispersion, .. } = &self.model;
        newton_step(terms, curvature, inverse, SETTLED * dispersion)
    }
}
