//! A linear predictor that is a sum of effects, and how those are fitted together.
//!
//! This file holds the model's state. `loss` evaluates it on the rows, `joint` keeps the inverse of the effects that
//! are solved together, `descent` fits the coefficients, and `priors` sets their ridges.

mod descent;
mod joint;
mod loss;
mod priors;

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use super::curvature::Curvature;
use super::design_effect::Dependence;
use super::form::Form;
use super::inverse::GramInverse;
use super::layout::Effect;
use super::remainder::Remainder;
use super::term::EffectTerm;
use crate::objective::{Link, Objective, Response};
use crate::table::{Data, Schema, Task, stats};
use crate::threads::each;

/// A model of one linear predictor. Its first term is the intercept.
#[derive(Clone)]
pub struct Additive {
    /// The effects.
    pub terms: Vec<EffectTerm>,
    /// The linear predictor on each row, before any offset.
    pub predictors: Vec<f64>,
    /// Each row's weighted negative gradient.
    pub negative_gradients: Vec<f64>,
    /// The loss, adapted to the residuals.
    pub objective: Objective,
    /// Whether the curvatures stay as they are until the next [`Additive::refresh`], however far they drift.
    pub(super) holds_curvatures: bool,
    /// The nats that terms promise which have joined, but have not yet been fitted.
    pub(super) pending_gain: f64,
    /// Whether the gradients are the true ones of this linear predictor.
    is_measured: bool,
    response: Arc<Response>,
    pub(super) curvature: Arc<Curvature>,
    pub(super) inverse: Arc<GramInverse>,
    /// Of a monotone model: [`Additive::tied_inverse`], once a candidate has asked for it since the last steps.
    pub(super) tied: Arc<OnceLock<GramInverse>>,
    /// The loss without the priors.
    loss: f64,
    /// The loss of the intercept alone.
    null_loss: f64,
    pub(super) dispersion: f64,
    /// The greatest prior variance of an effect.
    most_variance: f64,
    pub(super) dependence: Arc<Dependence>,
}

impl Additive {
    /// The intercept alone. `response` has one column, of about unit size.
    pub fn new(
        objective: &Objective,
        response: Response,
        schema: &Schema,
        data: &Data,
        dependence: Dependence,
        most_variance: f64,
    ) -> Self {
        let best_constant = match objective.task() {
            Task::Regression => objective.intercepts(&response)[0],
            Task::Classification => {
                let class_share = stats::mean(response.values.column(0), response.weights.as_deref());
                Link::Logistic.predictor(class_share)
            }
        };
        let intercept = EffectTerm {
            effect: Arc::new(Effect::intercept(schema, data)),
            is_fixed: true,
            design_effect: 1.0,
            ridge: 0.0,
            coefs: vec![best_constant],
            negative_penalised_gradient: vec![0.0],
        };
        let mut model = Self {
            terms: vec![intercept],
            predictors: vec![best_constant; data.rows()],
            negative_gradients: Vec::new(),
            objective: objective.clone(),
            holds_curvatures: false,
            pending_gain: 0.0,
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
        let growth = data.rows() as f64 / self.predictors.len() as f64;
        let mut moved = Self {
            terms: each(&self.terms, |term| term.moved(growth, schema, data)),
            response: Arc::new(response),
            dependence: Arc::default(),
            curvature: Arc::default(),
            predictors: vec![0.0; data.rows()],
            ..self.clone()
        };
        moved.update_predictor();
        moved
    }

    /// Sets what is added to the linear predictor. For one class of several, that stands for the others.
    pub fn set_offsets(&mut self, offsets: Vec<f64>) {
        Arc::make_mut(&mut self.response).offsets = Some(offsets);
        self.loss = self.loss_of(&self.predictors);
        self.update_derivatives();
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

    /// The negative gradients by which rough gains are to rank candidates.
    pub fn screening_gradients(&self) -> Cow<'_, [f64]> {
        match self.dependence.decorrelated(self.remainder()) {
            Some(decorrelated) => Cow::Owned(decorrelated),
            None => Cow::Borrowed(&self.negative_gradients),
        }
    }

    pub(super) fn remainder(&self) -> Remainder<'_> {
        Remainder { negative_gradients: &self.negative_gradients, curvatures: self.curvatures() }
    }

    /// Each row's weighted Hessian.
    pub fn curvatures(&self) -> &[f64] {
        &self.curvature.rows
    }

    /// Twice the loss that is worth one nat: the variance of the gradients over the mean curvature. Unlike Pearson's
    /// estimate it is a ratio of sums, which a tiny exposure does not upset.
    pub fn dispersion(&self) -> f64 {
        self.dispersion
    }

    /// The coefficients, term after term.
    pub(super) fn coefs(&self) -> Vec<f64> {
        self.terms.iter().flat_map(|term| term.coefs.iter().copied()).collect()
    }

    /// Also brings the linear predictor and the loss up to date.
    pub(super) fn set_coefs(&mut self, coefs: &[f64]) {
        let present = self.terms.iter_mut().flat_map(|term| &mut term.coefs);
        for (coef, &value) in present.zip(coefs) {
            *coef = value;
        }
        self.update_predictor();
    }
}
