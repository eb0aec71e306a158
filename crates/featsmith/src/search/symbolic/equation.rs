//! One sum of a linear model under search, and the price of every move on it.
//!
//! Moves are priced by [`Stepwise`], with S the intercept and the terms. Unless the loss is quadratic, W and r are
//! those of a Newton step, so prices are approximate, and a move stands only if the true loss agrees.

use std::convert::Infallible;
use std::sync::Arc;

use super::sample::Sample;
use super::term::Term;
use crate::eval::kernels::{add_columns, combine, cross_products, exact_dot, lower_products, reduce, sum};
use crate::eval::{Float, vectorised};
use crate::formula::Formula;
use crate::linear::newton::Newton;
use crate::linear::stepwise::Stepwise;
use crate::linear::vector::dot;
use crate::linear::{Cholesky, Statistics};
use crate::objective::{CAUTIOUS_PULL, Kernel, Link, Objective};
use crate::table::Matrix;

/// A candidate must keep this share of its squared length beyond the model's terms, since d cancels in `f32`.
const LEAST_NEW_SHARE: f64 = 1e-4;
/// Where the terms leave less than this share of the variance, products of columns are summed in `f64`.
const NEARLY_EXACT: f64 = 1e-3;
/// Squared errors below this share of the target's variance are `f32` rounding, and not worth a feature.
const PRECISION: f64 = 1e-10;
/// In `f32`: the share of the loss that is rounding, and the share of its length that a term must have to itself.
const ROUNDING: f64 = 1e-4;
const DEPENDENCE: f64 = 1e-6;

/// The quadratic approximation of the loss around some sums.
struct Quadratic {
    /// W.
    weights: Arc<Vec<f32>>,
    /// W times the working response.
    response: Vec<f32>,
    /// The sample's own, or for one class of several what the others add to its log odds.
    offsets: Option<Arc<Vec<f32>>>,
}

/// Terms with their best coefficients. Position 0 of every vector and matrix is the intercept.
#[derive(Clone)]
pub(super) struct Equation {
    pub terms: Vec<Term>,
    pub coefs: Vec<f64>,
    /// The sum on each row.
    pub sums: Arc<Vec<f32>>,
    /// Wr.
    pub residuals: Arc<Vec<f32>>,
    /// The true loss, with the priors on the coefficients.
    pub loss: f64,
    /// The columns of WS.
    pub weighted: Vec<Arc<Vec<f32>>>,
    pub output: usize,
    /// The prior's precision for a standardised coefficient.
    pub ridge: f64,
    /// Adapted to this equation's residuals.
    objective: Objective,
    /// What keeps the description length from jumping when the objective adapts.
    carried: f64,
    quadratic: Arc<Quadratic>,
    /// The lower triangle of SᵀWS.
    gram: Vec<Vec<f64>>,
    moments: Vec<f64>,
    inverse: Vec<f64>,
}

/// The best thing to do with one candidate.
pub(super) struct Move {
    /// The nats saved, after the price of the features.
    pub saving: f64,
    /// The term that it replaces; otherwise it is added.
    pub replaces: Option<usize>,
    /// Its coefficient, were it added.
    pub slope: f64,
    /// b: how the model's columns imitate it.
    pub imitation: Vec<f64>,
}

/// A candidate's products with the model.
pub(super) struct Products<'a> {
    /// SᵀWf, and then c.
    pub cross: &'a [f64],
    /// fᵀWf.
    pub length: f64,
    /// The prior's precision for its coefficient.
    pub ridge: f64,
    /// Its code length.
    pub price: f64,
}

impl Equation {
    /// The intercept alone.
    pub fn new(sample: &Sample, output: usize) -> Self {
        let mean = exact_dot(&sample.goals[output], &sample.weights) / sample.rows() as f64;
        let link = if sample.is_quantity() { sample.objective.link() } else { Link::Logistic };
        let start = sample.response.as_ref().map_or(link.predictor(mean), |all| sample.objective.intercepts(all)[0]);
        let coefs = vec![start.max(-20.0)];
        let mut equation = Self {
            terms: Vec::new(),
            sums: Arc::new(vec![coefs[0] as f32; sample.rows()]),
            coefs,
            residuals: Arc::default(),
            loss: 0.5 * sample.rows() as f64,
            weighted: Vec::new(),
            output,
            ridge: 0.0,
            objective: sample.objective.clone(),
            carried: 0.0,
            quadratic: Arc::new(Quadratic { weights: Arc::default(), response: Vec::new(), offsets: None }),
            gram: Vec::new(),
            moments: Vec::new(),
            inverse: Vec::new(),
        };
        equation.objective = equation.adapted(sample).unwrap_or(equation.objective);
        equation.ridge = sample.prior * equation.dispersion(sample);
        equation.refitted(sample, sample.offsets.clone())
    }

    fn adapted(&self, sample: &Sample) -> Option<Objective> {
        let response = sample.response.as_ref()?;
        let sums = Matrix::from_columns(sample.rows(), [self.sums.iter().map(|&sum| sum.into()).collect::<Vec<f64>>()]);
        self.objective.roughly_adapted(response, &sums)
    }

    /// Adapts the objective to the present residuals. A refit must follow.
    pub fn adapt(&mut self, sample: &Sample) {
        let Some(adapted) = self.adapted(sample) else { return };
        let before = self.nats(sample, self.loss);
        self.objective = adapted;
        self.loss = self.loss_of(sample, &self.terms, &self.coefs).0;
        self.carried += before - self.nats(sample, self.loss);
    }

    fn mean_deviance(sample: &Sample, loss: f64) -> f64 {
        2.0 * loss.max(0.0) / sample.rows() as f64 + PRECISION
    }

    /// The code length in nats of the goals, given a model with this total loss.
    pub fn nats(&self, sample: &Sample, loss: f64) -> f64 {
        match self.objective.dispersion() {
            Some(_) => self.carried + loss / self.dispersion(sample),
            None => 0.5 * sample.count * Self::mean_deviance(sample, loss).ln(),
        }
    }

    /// The loss that is worth one nat, near this model.
    pub fn dispersion(&self, sample: &Sample) -> f64 {
        let own = self
            .objective
            .dispersion()
            .map_or_else(|| Self::mean_deviance(sample, self.loss), |own| own.max(PRECISION));
        sample.rows() as f64 / sample.count * own
    }

    /// The formulas that the search chose.
    pub fn free_formulas(&self) -> Vec<Formula> {
        self.terms.iter().filter(|term| term.fixed.is_none()).map(|term| Formula::clone(&term.formula)).collect()
    }

    /// W.
    pub fn weights(&self) -> &[f32] {
        &self.quadratic.weights
    }

    /// The offsets that the last refit was given.
    pub fn offsets(&self) -> Option<Arc<Vec<f32>>> {
        self.quadratic.offsets.clone()
    }

    /// The prior's precision for the coefficient of a column of this squared length.
    pub fn ridge_for(&self, squares: f64) -> f64 {
        self.ridge * squares / self.sums.len() as f64
    }

    /// The description length in nats, when features pay `penalty` times their price.
    pub fn length(&self, sample: &Sample, penalty: f64) -> f64 {
        self.nats(sample, self.loss) + penalty * self.terms.iter().map(|term| term.price).sum::<f64>()
    }

    /// Takes a Newton step from the present sums, which for squared loss is the whole fit.
    pub fn refitted(mut self, sample: &Sample, offsets: Option<Arc<Vec<f32>>>) -> Self {
        let (goals, mut weights) = (&sample.goals[self.output], sample.weights.clone());
        let mut response = goals.clone();
        if sample.objective.is_quadratic() {
            combine(&mut response, &weights, |goal, weight| goal * weight);
        } else {
            let (predictors, mut hessians) = (shifted(&self.sums, offsets.as_deref()), goals.clone());
            self.objective.kernel().derivatives(goals, &predictors, &mut response, &mut hessians);
            vectorised(
                #[inline(always)]
                || self.objective.damp(goals, &predictors, &response, &mut hessians, CAUTIOUS_PULL),
            );
            combine(&mut response, &weights, |gradient, weight| -gradient * weight);
            combine(&mut weights, &hessians, |weight, hessian| weight * hessian.max(1e-6));
            response.iter_mut().zip(weights.iter().zip(self.sums.iter())).for_each(|(out, (w, sum))| *out += w * sum);
        }
        self.quadratic = Arc::new(Quadratic { weights: Arc::new(weights), response, offsets });
        let weighted = self.terms.iter().map(|term| self.weigh(sample, &term.values));
        self.weighted = std::iter::once(Arc::clone(&self.quadratic.weights)).chain(weighted).collect();
        let ones = vec![1.0; sample.rows()];
        let plain: Vec<&[f32]> =
            [&ones[..]].into_iter().chain(self.terms.iter().map(|term| &term.values[..])).collect();
        self.gram = match self.is_nearly_exact(sample) {
            true => (0..plain.len()).map(|i| self.products(sample, &plain[..=i], &self.weighted[i])).collect(),
            false => lower_products(&slices(&self.weighted), &plain),
        };
        self.moments = self.products(sample, &plain, &self.quadratic.response);
        match sample.objective.is_quadratic() {
            true => self.solve(sample),
            false => self.step(sample),
        }
        self
    }

    /// Scales the prior to the noise that is left, so that it fades as a fit becomes exact.
    pub fn rescale_prior(&mut self, sample: &Sample) {
        let ridge = sample.prior * self.dispersion(sample);
        if ridge < 0.8 * self.ridge {
            self.ridge = ridge;
            self.solve(sample);
        }
    }

    /// One damped Newton step on the quadratic approximation, whose gradient is SᵀWS·β less the moments.
    fn step(&mut self, sample: &Sample) {
        let (size, gram) = (self.coefs.len(), |i: usize, j: usize| self.gram[i.max(j)][i.min(j)]);
        let hessian = Matrix::from_columns(size, (0..size).map(|j| (0..size).map(|i| gram(i, j)).collect::<Vec<_>>()));
        let gradient =
            hessian.columns().zip(&self.moments).map(|(row, moment)| dot(row, &self.coefs) - moment).collect();
        let ridges = &(0..size).map(|i| self.precision(i)).collect::<Vec<_>>();
        let loss = |coefs: &[f64]| self.loss_on(sample, &sums_of(&self.terms, coefs, sample.rows()));
        let newton = Newton { ridges, settled: ROUNDING, dependence: DEPENDENCE, ..Newton::ONE_STEP };
        let start = Statistics::new(loss(&self.coefs), gradient, hessian);
        let evaluate = |coefs: &[f64], _, _: &Statistics| Ok::<_, Infallible>(Some(Statistics::of_loss(loss(coefs))));
        let Ok(minimum) = newton.minimise(self.coefs.clone(), start, evaluate);
        (self.coefs, self.inverse) = (minimum.coefs, self.factor().inverse());
        self.update_rows(sample);
    }

    /// Other terms in the same places, with coefficients to start from.
    pub fn retuned(&self, sample: &Sample, terms: Vec<Term>, coefs: Vec<f64>) -> Self {
        let sums = Arc::new(sums_of(&terms, &coefs, sample.rows()));
        Self { terms, coefs, sums, ..self.clone() }.refitted(sample, self.offsets())
    }

    /// The equation after a drop, an add or both.
    pub fn changed(&self, sample: &Sample, dropped: Option<usize>, added: Option<Term>) -> Self {
        let mut next = self.clone();
        if let Some(i) = dropped {
            next.terms.remove(i);
            next.weighted.remove(i + 1);
            next.moments.remove(i + 1);
            next.gram.remove(i + 1);
            next.gram[i + 1..].iter_mut().for_each(|row| _ = row.remove(i + 1));
        }
        added.into_iter().for_each(|term| next.append(sample, term));
        next.solve(sample);
        // Where the loss is nearly straight, a new term's whole step overshoots, though a part of it gains.
        if dropped.is_none() && next.loss > self.loss && self.objective.is_adaptive() {
            next.coefs = self.coefs.iter().copied().chain([0.0]).collect();
            next.step(sample);
        }
        next
    }

    fn append(&mut self, sample: &Sample, term: Term) {
        self.weighted.push(self.weigh(sample, &term.values));
        let mut columns = slices(&self.weighted);
        columns.push(&self.quadratic.response);
        let mut products = self.products(sample, &columns, &term.values);
        self.moments.extend(products.pop());
        self.gram.push(products);
        self.terms.push(term);
    }

    fn is_nearly_exact(&self, sample: &Sample) -> bool {
        self.terms.len() < 4 || 2.0 * self.loss < NEARLY_EXACT * sample.rows() as f64
    }

    /// The product of each column with `other`, in as much precision as the fit needs.
    fn products(&self, sample: &Sample, columns: &[&[f32]], other: &[f32]) -> Vec<f64> {
        if self.is_nearly_exact(sample) {
            return columns.iter().map(|column| exact_dot(column, other)).collect();
        }
        let mut products = vec![0.0; columns.len()];
        cross_products(columns, &[other], &mut products);
        products
    }

    /// The columns of WS, and then Wr: what a candidate is multiplied by.
    pub fn basis(&self) -> Vec<&[f32]> {
        self.weighted.iter().chain([&self.residuals]).map(|column| column.as_slice()).collect()
    }

    /// W times a column.
    pub fn weigh(&self, sample: &Sample, column: &Arc<Vec<f32>>) -> Arc<Vec<f32>> {
        if sample.is_unweighted() {
            return Arc::clone(column);
        }
        let mut weighted = column.to_vec();
        combine(&mut weighted, self.weights(), |value, weight| value * weight);
        Arc::new(weighted)
    }

    /// The prior's precision at a position among the coefficients.
    fn precision(&self, position: usize) -> f64 {
        if position == 0 { 0.0 } else { self.ridge }
    }

    fn factor(&self) -> Cholesky {
        Cholesky::new(self.gram.len(), DEPENDENCE, |i, j| {
            self.gram[i][j] + if i == j { self.precision(i) } else { 0.0 }
        })
    }

    fn solve(&mut self, sample: &Sample) {
        let factor = self.factor();
        (self.coefs, self.inverse) = (factor.solve(&self.moments), factor.inverse());
        self.update_rows(sample);
    }

    fn update_rows(&mut self, sample: &Sample) {
        let (loss, sums) = self.loss_of(sample, &self.terms, &self.coefs);
        let mut residuals = sums.clone();
        combine(&mut residuals, self.weights(), |sum, weight| sum * weight);
        combine(&mut residuals, &self.quadratic.response, |fitted, response| response - fitted);
        (self.loss, self.sums, self.residuals) = (loss, Arc::new(sums), Arc::new(residuals));
    }

    /// The true loss and the sums, were `terms` to stand in the places of the present ones.
    pub fn loss_of(&self, sample: &Sample, terms: &[Term], coefs: &[f64]) -> (f64, Vec<f32>) {
        let sums = sums_of(terms, coefs, sample.rows());
        let priors: f64 = (0..terms.len()).map(|i| 0.5 * self.ridge * coefs[i + 1].powi(2)).sum();
        ((priors + self.loss_on(sample, &sums)).min(f64::MAX), sums)
    }

    /// The true loss of some sums, without the priors.
    fn loss_on(&self, sample: &Sample, sums: &[f32]) -> f64 {
        let mut losses = shifted(sums, self.quadratic.offsets.as_deref());
        self.objective.kernel().values(&sample.goals[self.output], &mut losses);
        let loss = if sample.is_uniform { sum(&losses) } else { reduce(&losses, &sample.weights, |loss, w| loss * w) };
        if loss.is_finite() { loss } else { f64::MAX }
    }

    fn stepwise(&self) -> Stepwise<'_> {
        Stepwise { coefs: &self.coefs, inverse: &self.inverse }
    }

    /// The rise in squared error from dropping term `i`.
    pub fn drop_cost(&self, i: usize) -> f64 {
        self.stepwise().drop_cost(i + 1)
    }

    /// The residuals as they would be without term `i`, were the others to stay as they are.
    pub fn residuals_without(&self, i: usize) -> Vec<f32> {
        let (mut residuals, coef) = (self.residuals.to_vec(), self.coefs[i + 1] as f32);
        combine(&mut residuals, &self.weighted[i + 1], |residual, weighted| residual + coef * weighted);
        residuals
    }

    /// Prices one term. With `only`, it may do nothing but replace that term.
    pub fn price(
        &self,
        sample: &Sample,
        term: &Term,
        penalty: f64,
        may_add: bool,
        only: Option<usize>,
    ) -> Option<Move> {
        let weighted = self.weigh(sample, &term.values);
        let cross = self.products(sample, &[self.basis(), vec![&weighted]].concat(), &term.values);
        let length = cross[cross.len() - 1];
        let ridge = self.ridge;
        self.best_move(sample, Products { cross: &cross, length, ridge, price: term.price }, penalty, may_add, only)
    }

    /// The add or swap that saves most, or `None` where the model already spans the candidate.
    pub fn best_move(
        &self,
        sample: &Sample,
        candidate: Products,
        penalty: f64,
        may_add: bool,
        only: Option<usize>,
    ) -> Option<Move> {
        let (size, model, least) = (self.coefs.len(), self.stepwise(), LEAST_NEW_SHARE * candidate.length);
        let placed =
            model.candidate(&candidate.cross[..size], candidate.length, candidate.cross[size], candidate.ridge);
        let slope = if placed.novelty > least { placed.slope() } else { 0.0 };
        // Moves are ranked at the present rate of nats to error, and only the winner's logarithm is taken.
        let rate = 0.5 / self.dispersion(sample);
        let mut best = (may_add && placed.novelty > least).then(|| (None, placed.add_gain(), 0.0));
        for (i, term) in
            self.terms.iter().enumerate().filter(|(i, term)| term.fixed.is_none() && only.is_none_or(|only| only == *i))
        {
            let (fall, novelty) = model.swap_gain(&placed, i + 1);
            if novelty > least {
                let refund = penalty * term.price;
                if best.is_none_or(|(_, best_fall, best_refund)| rate * fall + refund > rate * best_fall + best_refund)
                {
                    best = Some((Some(i), fall, refund));
                }
            }
        }
        let (replaces, fall, refund) = best?;
        let saving = self.nats(sample, self.loss) - self.nats(sample, self.loss - 0.5 * fall) + refund
            - penalty * candidate.price;
        saving.is_finite().then_some(Move { saving, replaces, slope, imitation: placed.imitation })
    }
}

/// `coefs[0] + Σ coefs[i + 1] · terms[i]` on each row.
pub(super) fn sums_of(terms: &[Term], coefs: &[f64], rows: usize) -> Vec<f32> {
    let mut sums = vec![coefs[0] as f32; rows];
    let columns = coefs[1..].iter().zip(terms).map(|(&coef, term)| (coef as f32, term.values.as_slice()));
    add_columns(&mut sums, &columns.collect::<Vec<_>>());
    sums
}

fn slices(columns: &[Arc<Vec<f32>>]) -> Vec<&[f32]> {
    columns.iter().map(|column| column.as_slice()).collect()
}

fn shifted(sums: &[f32], offsets: Option<&Vec<f32>>) -> Vec<f32> {
    let mut sums = sums.to_vec();
    offsets.into_iter().for_each(|offsets| combine(&mut sums, offsets, |sum, offset| sum + offset));
    sums
}

/// What the other classes' sums add to the log odds of class `output`: −ln Σ exp(sum).
pub(super) fn class_offsets(equations: &[Equation], output: usize) -> Option<Arc<Vec<f32>>> {
    let others = || equations.iter().filter(|equation| equation.output != output);
    let mut most = others().next()?.sums.to_vec();
    others().for_each(|other| combine(&mut most, &other.sums, f32::max));
    let (mut total, mut power) = (vec![0.0; most.len()], most.clone());
    for other in others() {
        power.copy_from_slice(&other.sums);
        combine(&mut power, &most, |sum, most| (sum - most).max(-30.0));
        f32::exp_all(&mut power);
        combine(&mut total, &power, |total, power| total + power);
    }
    f32::ln_all(&mut total);
    combine(&mut total, &most, |log, most| -log - most);
    Some(Arc::new(total))
}
