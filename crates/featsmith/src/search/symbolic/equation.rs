//! One linear predictor of a model under search: its terms, its loss and its description length.
//!
//! S stands for the intercept and the terms, W for the rows' weights and r for their residuals. Unless the loss is
//! quadratic, W and r are those of a Newton step.

mod fit;
mod moves;

use std::sync::Arc;

pub(super) use self::moves::{CandidateProducts, TermMove};
use super::sample::SymbolicSample;
use super::term::FormulaTerm;
use crate::eval::kernels::{add_columns, combine, exact_dot, reduce, sum};
use crate::formula::Formula;
use crate::objective::{Kernel, Link, Objective};
use crate::table::{Matrix, Task};

/// Squared errors below this share of the target's variance are `f32` rounding, and not worth a feature.
const PRECISION: f64 = 1e-10;

/// The quadratic approximation of the loss around some linear predictor.
#[derive(Default)]
struct Quadratic {
    /// W.
    weights: Arc<Vec<f32>>,
    /// W times the working response.
    weighted_response: Vec<f32>,
    /// The sample's own, or for one class of several what the others add to its log odds.
    offsets: Option<Arc<Vec<f32>>>,
}

/// Terms with their best coefficients. Position 0 of every vector and matrix is the intercept.
#[derive(Clone)]
pub(super) struct Equation {
    pub terms: Vec<FormulaTerm>,
    pub coefs: Vec<f64>,
    /// The linear predictor on each row, before any offset.
    pub predictor: Arc<Vec<f32>>,
    /// Wr.
    pub residuals: Arc<Vec<f32>>,
    /// The true loss, with the priors on the coefficients.
    pub loss: f64,
    /// The columns of WS.
    pub weighted: Vec<Arc<Vec<f32>>>,
    /// Which of several classes it is for.
    pub output: usize,
    /// The prior's precision for a standardised coefficient.
    pub ridge: f64,
    /// Adapted to this equation's residuals.
    objective: Objective,
    /// What keeps the description length from jumping when the objective adapts.
    carried_nats: f64,
    quadratic: Arc<Quadratic>,
    /// The lower triangle of SᵀWS.
    gram: Vec<Vec<f64>>,
    /// SᵀW times the working response.
    moments: Vec<f64>,
    /// The inverse of SᵀWS with its ridges.
    gram_inverse: Vec<f64>,
}

impl Equation {
    /// The intercept alone.
    pub fn new(sample: &SymbolicSample, output: usize) -> Self {
        let intercept = first_intercept(sample, output).max(-20.0);
        let mut equation = Self {
            terms: Vec::new(),
            coefs: vec![intercept],
            predictor: Arc::new(vec![intercept as f32; sample.rows()]),
            residuals: Arc::default(),
            loss: 0.5 * sample.rows() as f64,
            weighted: Vec::new(),
            output,
            ridge: 0.0,
            objective: sample.objective.clone(),
            carried_nats: 0.0,
            quadratic: Arc::default(),
            gram: Vec::new(),
            moments: Vec::new(),
            gram_inverse: Vec::new(),
        };
        if let Some(adapted) = equation.adapted_objective(sample) {
            equation.objective = adapted;
        }
        equation.ridge = sample.prior * equation.dispersion(sample);
        equation.refitted(sample, sample.offsets.clone())
    }

    fn adapted_objective(&self, sample: &SymbolicSample) -> Option<Objective> {
        let response = sample.exact_response.as_ref()?;
        let predictor: Vec<f64> = self.predictor.iter().map(|&value| value.into()).collect();
        self.objective.roughly_adapted(response, &Matrix::from_columns(sample.rows(), [predictor]))
    }

    /// Adapts the objective to the present residuals. A refit must follow.
    pub fn adapt(&mut self, sample: &SymbolicSample) {
        let Some(adapted) = self.adapted_objective(sample) else { return };
        let before = self.nats(sample, self.loss);
        self.objective = adapted;
        self.loss = self.loss_of(sample, &self.terms, &self.coefs);
        self.carried_nats += before - self.nats(sample, self.loss);
    }

    /// The code length in nats of the response, given a model with this total loss.
    pub fn nats(&self, sample: &SymbolicSample, loss: f64) -> f64 {
        match self.objective.dispersion() {
            Some(_) => self.carried_nats + loss / self.dispersion(sample),
            None => 0.5 * sample.effective_rows * mean_deviance(sample, loss).ln(),
        }
    }

    /// The loss that is worth one nat, near this model.
    pub fn dispersion(&self, sample: &SymbolicSample) -> f64 {
        let of_a_row = match self.objective.dispersion() {
            Some(known) => known.max(PRECISION),
            None => mean_deviance(sample, self.loss),
        };
        sample.rows() as f64 / sample.effective_rows * of_a_row
    }

    /// The description length in nats, when features pay `penalty` times their price.
    pub fn description_length(&self, sample: &SymbolicSample, penalty: f64) -> f64 {
        let prices: f64 = self.terms.iter().map(|term| term.price).sum();
        self.nats(sample, self.loss) + penalty * prices
    }

    /// The formulas that the search chose.
    pub fn free_formulas(&self) -> Vec<Formula> {
        self.terms.iter().filter(|term| !term.is_fixed).map(|term| Formula::clone(&term.formula)).collect()
    }

    /// W.
    pub fn weights(&self) -> &[f32] {
        &self.quadratic.weights
    }

    /// The prior's precision for the coefficient of a column of this squared length.
    pub fn ridge_for(&self, squares: f64) -> f64 {
        self.ridge * squares / self.predictor.len() as f64
    }

    /// The columns of S, given that of the intercept.
    pub fn columns<'a>(&'a self, ones: &'a [f32]) -> Vec<&'a [f32]> {
        std::iter::once(ones).chain(self.terms.iter().map(|term| term.values.as_slice())).collect()
    }

    /// The columns of WS, and then Wr: what a candidate is multiplied by.
    pub fn basis(&self) -> Vec<&[f32]> {
        self.weighted.iter().chain([&self.residuals]).map(|column| column.as_slice()).collect()
    }

    /// W times a column.
    pub fn weigh(&self, sample: &SymbolicSample, column: &Arc<Vec<f32>>) -> Arc<Vec<f32>> {
        if sample.is_unweighted() {
            return Arc::clone(column);
        }
        let mut weighted = column.to_vec();
        combine(&mut weighted, self.weights(), |value, weight| value * weight);
        Arc::new(weighted)
    }

    /// The residuals as they would be without a term, were the others to stay as they are.
    pub fn residuals_without(&self, index: usize) -> Vec<f32> {
        let coef = self.coefs[index + 1] as f32;
        let mut residuals = self.residuals.to_vec();
        combine(&mut residuals, &self.weighted[index + 1], |residual, weighted| residual + coef * weighted);
        residuals
    }

    /// The true loss, were `terms` to stand in the places of the present ones.
    pub fn loss_of(&self, sample: &SymbolicSample, terms: &[FormulaTerm], coefs: &[f64]) -> f64 {
        self.penalised_loss(sample, &linear_predictor(terms, coefs, sample.rows()), coefs)
    }

    /// The true loss of a linear predictor, with the priors on its coefficients.
    fn penalised_loss(&self, sample: &SymbolicSample, predictor: &[f32], coefs: &[f64]) -> f64 {
        let priors: f64 = coefs[1..].iter().map(|coef| 0.5 * self.ridge * coef.powi(2)).sum();
        (priors + self.loss_on(sample, predictor)).min(f64::MAX)
    }

    /// The true loss of a linear predictor, without the priors.
    fn loss_on(&self, sample: &SymbolicSample, predictor: &[f32]) -> f64 {
        let mut losses = with_offsets(predictor, self.quadratic.offsets.as_deref());
        self.objective.kernel().values(&sample.responses[self.output], &mut losses);
        let total = if sample.is_uniform {
            sum(&losses)
        } else {
            reduce(&losses, &sample.weights, |loss, weight| loss * weight)
        };
        if total.is_finite() { total } else { f64::MAX }
    }
}

/// The best constant, or nearly so.
fn first_intercept(sample: &SymbolicSample, output: usize) -> f64 {
    if let Some(response) = &sample.exact_response {
        return sample.objective.intercepts(response)[0];
    }
    let mean = exact_dot(&sample.responses[output], &sample.weights) / sample.rows() as f64;
    let link = match sample.objective.task() {
        Task::Regression => sample.objective.link(),
        Task::Classification => Link::Logistic,
    };
    link.predictor(mean)
}

fn mean_deviance(sample: &SymbolicSample, loss: f64) -> f64 {
    2.0 * loss.max(0.0) / sample.rows() as f64 + PRECISION
}

/// `coefs[0] + Σ coefs[i + 1] · terms[i]` on each row.
pub(super) fn linear_predictor(terms: &[FormulaTerm], coefs: &[f64], rows: usize) -> Vec<f32> {
    let mut predictor = vec![coefs[0] as f32; rows];
    let columns = coefs[1..].iter().zip(terms).map(|(&coef, term)| (coef as f32, term.values.as_slice()));
    add_columns(&mut predictor, &columns.collect::<Vec<_>>());
    predictor
}

fn with_offsets(predictor: &[f32], offsets: Option<&Vec<f32>>) -> Vec<f32> {
    let mut shifted = predictor.to_vec();
    if let Some(offsets) = offsets {
        combine(&mut shifted, offsets, |value, offset| value + offset);
    }
    shifted
}
