//! One sum of a linear model under search, and the price of every move on it.
//!
//! With the intercept and the terms S, row weights W, H = (SᵀWS)⁻¹, coefficients β and residual r, a candidate f
//! has b = HSᵀWf, d = fᵀWf − bᵀSᵀWf and c = fᵀWr. Adding it lowers the squared error by c²/d. Dropping term i raises
//! it by βᵢ²/Hᵢᵢ. A swap does both, with c + bᵢβᵢ/Hᵢᵢ and d + bᵢ²/Hᵢᵢ in place of c and d. For classes and counts, W and
//! r are those of a Newton step, so prices are approximate, and a move stands only if the true loss agrees.

use std::sync::Arc;

use super::sample::Sample;
use super::term::Term;
use crate::eval::kernels::{add_columns, apply, combine, cross_products, exact_dot, lower_products, reduce, sum};
use crate::eval::{Float, vectorised};
use crate::formula::Formula;
use crate::linear::vector::{add_scaled, dot};
use crate::linear::{Cholesky, Link};

/// A candidate must keep this share of its squared length beyond the model's terms, since d cancels in `f32`.
const LEAST_NEW_SHARE: f64 = 1e-4;
/// Where the terms leave less than this share of the variance, products of columns are summed in `f64`.
const NEARLY_EXACT: f64 = 1e-3;
/// No row pulls its sum further than this in a Newton step, however sure and wrong the model is about it.
const LONGEST_PULL: f32 = 4.0;

/// The quadratic approximation of the loss around some sums.
struct Quadratic {
    /// W.
    weights: Arc<Vec<f32>>,
    /// W times the working response.
    response: Vec<f32>,
    /// For one class of several: what the others add to its log odds.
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
    ridge: f64,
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
        let link = if sample.is_quantity() { sample.link } else { Link::Logistic };
        let intercept = link.sum_for(mean).max(-20.0);
        let sums = Arc::new(vec![intercept as f32; sample.rows()]);
        let ridge = sample.prior * sample.dispersion(0.5 * sample.rows() as f64);
        let quadratic = Arc::new(Quadratic { weights: Arc::default(), response: Vec::new(), offsets: None });
        let (terms, weighted, gram, moments, inverse) = Default::default();
        let (coefs, residuals) = (vec![intercept], Arc::default());
        Self { terms, coefs, sums, residuals, loss: 0.0, weighted, output, ridge, quadratic, gram, moments, inverse }
            .refitted(sample, None)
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

    /// The prior's precision for the coefficient of a column with these squared lengths: plain and under W.
    pub fn ridge_for(&self, squares: f64, length: f64, table_ridge: f64) -> f64 {
        self.ridge * squares / self.sums.len() as f64 + table_ridge * length
    }

    /// The prior's precision for the coefficient of term `i`.
    pub fn term_ridge(&self, i: usize) -> f64 {
        self.ridge + self.terms[i].table_ridge * self.gram[i + 1][i + 1]
    }

    /// The description length in nats, when features pay `penalty` times their price.
    pub fn length(&self, sample: &Sample, penalty: f64) -> f64 {
        sample.nats(self.loss) + penalty * self.terms.iter().map(|term| term.price).sum::<f64>()
    }

    /// Takes a Newton step from the present sums, which for squared loss is the whole fit.
    pub fn refitted(mut self, sample: &Sample, offsets: Option<Arc<Vec<f32>>>) -> Self {
        let (goals, mut weights) = (&sample.goals[self.output], sample.weights.clone());
        let mut response = goals.clone();
        if sample.link == Link::Identity {
            combine(&mut response, &weights, |goal, weight| goal * weight);
        } else {
            let mut curvatures = means(sample.link, &self.sums, offsets.as_deref());
            combine(&mut response, &curvatures, |goal, mean| goal - mean);
            if !sample.is_quantity() {
                apply(&mut curvatures, |mean| mean * (1.0 - mean));
            }
            combine(&mut curvatures, &response, |curvature, pull| curvature.max(pull.abs() / LONGEST_PULL).max(1e-6));
            combine(&mut response, &weights, |pull, weight| pull * weight);
            combine(&mut weights, &curvatures, |weight, curvature| weight * curvature);
            response.iter_mut().zip(weights.iter().zip(self.sums.iter())).for_each(|(out, (w, sum))| *out += w * sum);
        }
        self.quadratic = Arc::new(Quadratic { weights: Arc::new(weights), response, offsets });
        let weighted = self.terms.iter().map(|term| self.weigh(sample, term));
        self.weighted = std::iter::once(Arc::clone(&self.quadratic.weights)).chain(weighted).collect();
        let ones = vec![1.0; sample.rows()];
        let plain: Vec<&[f32]> =
            [&ones[..]].into_iter().chain(self.terms.iter().map(|term| &term.values[..])).collect();
        self.gram = match self.is_nearly_exact(sample) {
            true => (0..plain.len()).map(|i| self.products(sample, &plain[..=i], &self.weighted[i])).collect(),
            false => lower_products(&slices(&self.weighted), &plain),
        };
        self.moments = self.products(sample, &plain, &self.quadratic.response);
        let before = self.coefs.clone();
        self.solve(sample);
        if sample.link != Link::Identity {
            self.back_off(sample, &before);
        }
        self
    }

    /// Scales the prior to the noise that is left, so that it fades as a fit becomes exact.
    pub fn rescale_prior(&mut self, sample: &Sample) {
        let ridge = sample.prior * sample.dispersion(self.loss);
        if ridge < 0.8 * self.ridge {
            self.ridge = ridge;
            self.solve(sample);
        }
    }

    /// Halves a Newton step for as long as it leaves the loss above where it began.
    fn back_off(&mut self, sample: &Sample, before: &[f64]) {
        let start = self.loss_of(sample, &self.terms, before).0;
        for _ in 0..6 {
            if self.loss <= start + 1e-4 * start.abs() {
                return;
            }
            self.coefs.iter_mut().zip(before).for_each(|(coef, before)| *coef = coef.midpoint(*before));
            self.update_rows(sample);
        }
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
        next
    }

    fn append(&mut self, sample: &Sample, term: Term) {
        self.weighted.push(self.weigh(sample, &term));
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

    fn weigh(&self, sample: &Sample, term: &Term) -> Arc<Vec<f32>> {
        if sample.is_uniform && sample.link == Link::Identity {
            return Arc::clone(&term.values);
        }
        let mut weighted = term.values.to_vec();
        combine(&mut weighted, self.weights(), |value, weight| value * weight);
        Arc::new(weighted)
    }

    fn solve(&mut self, sample: &Sample) {
        let entry = |i: usize, j: usize| self.gram[i][j] + if i == j && i > 0 { self.term_ridge(i - 1) } else { 0.0 };
        let factor = Cholesky::new(self.gram.len(), 1e-6, entry);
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
        let priors: f64 = (0..terms.len()).map(|i| 0.5 * self.term_ridge(i) * coefs[i + 1].powi(2)).sum();
        let losses = losses(sample.link, &sample.goals[self.output], &sums, self.quadratic.offsets.as_deref());
        let loss = priors
            + if sample.is_uniform {
                sum(&losses)
            } else {
                reduce(&losses, &sample.weights, |loss, weight| loss * weight)
            };
        (if loss.is_finite() { loss } else { f64::MAX }, sums)
    }

    /// The rise in squared error from dropping term `i`.
    pub fn drop_cost(&self, i: usize) -> f64 {
        let diagonal = self.inverse[(i + 1) * (self.coefs.len() + 1)];
        if diagonal > 0.0 { self.coefs[i + 1].powi(2) / diagonal } else { 0.0 }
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
        let weighted = self.weigh(sample, term);
        let cross = self.products(sample, &[self.basis(), vec![&weighted]].concat(), &term.values);
        let length = cross[cross.len() - 1];
        let ridge = self.ridge_for(sample.rows() as f64, length, term.table_ridge);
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
        let size = self.coefs.len();
        let (cross, c) = (&candidate.cross[..size], candidate.cross[size]);
        let mut imitation = vec![0.0; size];
        vectorised(
            #[inline(always)]
            || {
                for (row, &product) in self.inverse.chunks_exact(size).zip(cross) {
                    add_scaled(&mut imitation, product, row);
                }
            },
        );
        let (d, least) = (candidate.length - dot(&imitation, cross), LEAST_NEW_SHARE * candidate.length);
        let slope = if d > least { c / (d + candidate.ridge) } else { 0.0 };
        // Moves are ranked at the present rate of nats to error, and only the winner's logarithm is taken.
        let rate = 0.5 / sample.dispersion(self.loss);
        let mut best = (may_add && d > least).then_some((None, slope * c, 0.0));
        for (i, term) in
            self.terms.iter().enumerate().filter(|(i, term)| term.fixed.is_none() && only.is_none_or(|only| only == *i))
        {
            let (own, b, coef) = (self.inverse[(i + 1) * (size + 1)].recip(), imitation[i + 1], self.coefs[i + 1]);
            let d = d.max(0.0) + b * b * own;
            if d > least {
                let fall = (c + b * coef * own).powi(2) / (d + candidate.ridge) - coef * coef * own;
                let refund = penalty * term.price;
                if best.is_none_or(|(_, best_fall, best_refund)| rate * fall + refund > rate * best_fall + best_refund)
                {
                    best = Some((Some(i), fall, refund));
                }
            }
        }
        let (replaces, fall, refund) = best?;
        let saving = sample.nats(self.loss) - sample.nats(self.loss - 0.5 * fall) + refund - penalty * candidate.price;
        saving.is_finite().then_some(Move { saving, replaces, slope, imitation })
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

/// The mean count, or the probability of the equation's class.
fn means(link: Link, sums: &[f32], offsets: Option<&Vec<f32>>) -> Vec<f32> {
    let mut means = shifted(sums, offsets);
    apply(&mut means, |sum| sum.clamp(-30.0, 30.0));
    f32::exp_all(&mut means);
    if link != Link::Log {
        apply(&mut means, |odds| odds / (1.0 + odds));
    }
    means
}

/// As [`Link::loss`], vectorised. One class among several is a logistic problem with offsets.
fn losses(link: Link, goals: &[f32], sums: &[f32], offsets: Option<&Vec<f32>>) -> Vec<f32> {
    let mut sums = shifted(sums, offsets);
    let mut losses = sums.clone();
    match link {
        Link::Identity => combine(&mut losses, goals, |sum, goal| 0.5 * (goal - sum) * (goal - sum)),
        Link::Log => {
            losses.copy_from_slice(goals);
            apply(&mut losses, |goal| goal.max(1e-30));
            f32::ln_all(&mut losses);
            combine(&mut losses, &sums, |log_goal, sum| log_goal - sum - 1.0);
            combine(&mut losses, goals, |gap, goal| gap * goal);
            f32::exp_all(&mut sums);
            combine(&mut losses, &sums, |loss, mean| loss + mean);
        }
        Link::Logistic | Link::Softmax => {
            apply(&mut losses, |sum| -sum.abs().min(30.0));
            f32::exp_all(&mut losses);
            apply(&mut losses, |odds| 1.0 + odds);
            f32::ln_all(&mut losses);
            combine(&mut sums, goals, |sum, goal| sum.max(0.0) - goal * sum);
            combine(&mut losses, &sums, |soft, hard| soft + hard);
        }
    }
    losses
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
