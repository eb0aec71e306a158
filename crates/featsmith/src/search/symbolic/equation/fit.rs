//! Fits an equation's coefficients, and keeps its products up to date as terms come and go.

use std::convert::Infallible;
use std::sync::Arc;

use super::{Equation, Quadratic, linear_predictor, with_offsets};
use crate::eval::kernels::{combine, cross_products, exact_dot, lower_products};
use crate::linear::newton::Newton;
use crate::linear::{Cholesky, Statistics};
use crate::objective::{CAUTIOUS_STEP, Kernel};
use crate::search::symbolic::sample::SymbolicSample;
use crate::search::symbolic::term::FormulaTerm;
use crate::table::Matrix;
use crate::vector::{dot, vectorised};

/// Where the terms leave less than this share of the variance, products of columns are summed in `f64`.
const NEARLY_EXACT: f64 = 1e-3;
/// The share of the loss that is rounding in `f32`.
const ROUNDING: f64 = 1e-4;
/// The share of its length that a term must have to itself in `f32`.
const DEPENDENCE: f64 = 1e-6;

impl Equation {
    /// Takes a Newton step from the present linear predictor, which for squared loss is the whole fit.
    pub fn refitted(mut self, sample: &SymbolicSample, offsets: Option<Arc<Vec<f32>>>) -> Self {
        self.quadratic = Arc::new(self.approximation(sample, offsets));
        let weighted_terms = self.terms.iter().map(|term| self.weigh(sample, &term.values));
        self.weighted = std::iter::once(Arc::clone(&self.quadratic.weights)).chain(weighted_terms).collect();
        let ones = vec![1.0; sample.rows()];
        let columns = self.columns(&ones);
        let gram = if self.is_nearly_exact(sample) {
            (0..columns.len()).map(|i| self.products(sample, &columns[..=i], &self.weighted[i])).collect()
        } else {
            lower_products(&slices(&self.weighted), &columns)
        };
        self.moments = self.products(sample, &columns, &self.quadratic.weighted_response);
        self.gram = gram;
        if sample.objective.is_quadratic() {
            self.solve(sample);
        } else {
            self.newton_step(sample);
        }
        self
    }

    /// The weights and the working response at the present linear predictor.
    fn approximation(&self, sample: &SymbolicSample, offsets: Option<Arc<Vec<f32>>>) -> Quadratic {
        let response = &sample.responses[self.output];
        let mut weights = sample.weights.clone();
        if sample.objective.is_quadratic() {
            let mut weighted_response = response.clone();
            combine(&mut weighted_response, &weights, |value, weight| value * weight);
            return Quadratic { weights: Arc::new(weights), weighted_response, offsets };
        }
        let shifted = with_offsets(&self.predictor, offsets.as_deref());
        let mut gradients = response.clone();
        let mut hessians = response.clone();
        self.objective.kernel().derivatives(response, &shifted, &mut gradients, &mut hessians);
        vectorised(
            #[inline(always)]
            || self.objective.damp(response, &shifted, &gradients, &mut hessians, CAUTIOUS_STEP),
        );
        // W times the working response is the weighted negative gradient, plus W times the linear predictor.
        let mut weighted_response = gradients;
        combine(&mut weighted_response, &weights, |gradient, weight| -gradient * weight);
        combine(&mut weights, &hessians, |weight, hessian| weight * hessian.max(1e-6));
        for (value, (weight, predictor)) in weighted_response.iter_mut().zip(weights.iter().zip(self.predictor.iter()))
        {
            *value += weight * predictor;
        }
        Quadratic { weights: Arc::new(weights), weighted_response, offsets }
    }

    /// Scales the prior to the noise that is left, so that it fades as a fit becomes exact.
    pub fn rescale_prior(&mut self, sample: &SymbolicSample) {
        let ridge = sample.prior * self.dispersion(sample);
        if ridge < 0.8 * self.ridge {
            self.ridge = ridge;
            self.solve(sample);
        }
    }

    /// Other terms in the same places, with coefficients to start from.
    pub fn retuned(&self, sample: &SymbolicSample, terms: Vec<FormulaTerm>, coefs: Vec<f64>) -> Self {
        let predictor = Arc::new(linear_predictor(&terms, &coefs, sample.rows()));
        let start = Self { terms, coefs, predictor, ..self.clone() };
        start.refitted(sample, self.quadratic.offsets.clone())
    }

    /// The equation after a drop, an add or both.
    pub fn changed(&self, sample: &SymbolicSample, dropped: Option<usize>, added: Option<FormulaTerm>) -> Self {
        let mut next = self.clone();
        if let Some(index) = dropped {
            next.remove(index);
        }
        if let Some(term) = added {
            next.append(sample, term);
        }
        next.solve(sample);
        // Where the loss is nearly straight, a new term's whole step overshoots, though a part of it gains.
        if dropped.is_none() && next.loss > self.loss && self.objective.is_adaptive() {
            next.coefs = self.coefs.iter().copied().chain([0.0]).collect();
            next.newton_step(sample);
        }
        next
    }

    fn remove(&mut self, index: usize) {
        let column = index + 1;
        self.terms.remove(index);
        self.weighted.remove(column);
        self.moments.remove(column);
        self.gram.remove(column);
        for row in &mut self.gram[column..] {
            row.remove(column);
        }
    }

    fn append(&mut self, sample: &SymbolicSample, term: FormulaTerm) {
        self.weighted.push(self.weigh(sample, &term.values));
        let mut columns = slices(&self.weighted);
        columns.push(&self.quadratic.weighted_response);
        let mut products = self.products(sample, &columns, &term.values);
        self.moments.extend(products.pop());
        self.gram.push(products);
        self.terms.push(term);
    }

    fn is_nearly_exact(&self, sample: &SymbolicSample) -> bool {
        self.terms.len() < 4 || 2.0 * self.loss < NEARLY_EXACT * sample.rows() as f64
    }

    /// The product of each column with `other`, in as much precision as the fit needs.
    pub(super) fn products(&self, sample: &SymbolicSample, columns: &[&[f32]], other: &[f32]) -> Vec<f64> {
        if self.is_nearly_exact(sample) {
            return columns.iter().map(|column| exact_dot(column, other)).collect();
        }
        let mut products = vec![0.0; columns.len()];
        cross_products(columns, &[other], &mut products);
        products
    }

    /// The prior's precision at a position among the coefficients.
    fn precision(&self, position: usize) -> f64 {
        if position == 0 { 0.0 } else { self.ridge }
    }

    fn cholesky(&self) -> Cholesky {
        Cholesky::new(self.gram.len(), DEPENDENCE, |i, j| {
            self.gram[i][j] + if i == j { self.precision(i) } else { 0.0 }
        })
    }

    /// Goes to the minimum of the quadratic approximation.
    fn solve(&mut self, sample: &SymbolicSample) {
        let cholesky = self.cholesky();
        self.coefs = cholesky.solve(&self.moments);
        self.gram_inverse = cholesky.inverse();
        self.update_rows(sample);
    }

    /// One damped Newton step on the quadratic approximation, whose gradient is SᵀWS·β less the moments.
    fn newton_step(&mut self, sample: &SymbolicSample) {
        let size = self.coefs.len();
        let gram_column = |j: usize| (0..size).map(|i| self.gram[i.max(j)][i.min(j)]).collect::<Vec<f64>>();
        let hessian = Matrix::from_columns(size, (0..size).map(gram_column));
        let gradient =
            hessian.columns().zip(&self.moments).map(|(row, moment)| dot(row, &self.coefs) - moment).collect();
        let ridges: Vec<f64> = (0..size).map(|position| self.precision(position)).collect();
        let loss = |coefs: &[f64]| self.loss_on(sample, &linear_predictor(&self.terms, coefs, sample.rows()));
        let newton = Newton { ridges: &ridges, settled: ROUNDING, dependence: DEPENDENCE, ..Newton::ONE_STEP };
        let start = Statistics::new(loss(&self.coefs), gradient, hessian);
        let evaluate = |coefs: &[f64], _, _: &Statistics| Ok::<_, Infallible>(Some(Statistics::of_loss(loss(coefs))));
        let Ok(minimum) = newton.minimise(self.coefs.clone(), start, evaluate);
        self.coefs = minimum.coefs;
        self.gram_inverse = self.cholesky().inverse();
        self.update_rows(sample);
    }

    /// Brings the loss, the linear predictor and the residuals up to date with the coefficients.
    fn update_rows(&mut self, sample: &SymbolicSample) {
        let predictor = linear_predictor(&self.terms, &self.coefs, sample.rows());
        self.loss = self.penalised_loss(sample, &predictor, &self.coefs);
        let mut residuals = predictor.clone();
        combine(&mut residuals, self.weights(), |value, weight| value * weight);
        combine(&mut residuals, &self.quadratic.weighted_response, |fitted, response| response - fitted);
        self.predictor = Arc::new(predictor);
        self.residuals = Arc::new(residuals);
    }
}

fn slices(columns: &[Arc<Vec<f32>>]) -> Vec<&[f32]> {
    columns.iter().map(|column| column.as_slice()).collect()
}
