//! Linear models of any objective with a fixed penalty, on more inputs than Newton steps could afford.

use super::descent::Descent;
use super::sharpen::sharpened;
use super::{Linear, Term};
use crate::control::Watch;
use crate::objective::{ADAPTATIONS, Link, Objective, Response};
use crate::table::{Matrix, stats};
use crate::threads::each;
use crate::vector::{add_scaled, dot, vectorised};

/// Rows whose linear predictors and gradient are formed while they are in the cache.
const BLOCK: usize = 512;
/// Blocks that one thread takes at a time.
const BLOCKS_PER_JOB: usize = 16;
/// Multiplications that a stopped fit may still spend, a few hundredths of a second.
const QUICK_WORK: usize = 30_000_000;

/// The penalty on the coefficients, against the sum of the rows' losses in nats. Both are scikit-learn's `C=1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Penalty {
    /// Σ|β|
    L1,
    /// ½·Σβ²
    Ridge,
}

/// A linear model to be fitted.
#[derive(Clone, Copy)]
pub struct Penalised<'a> {
    /// Standardised inputs.
    pub x: &'a Matrix,
    /// A response near 1 in size.
    pub response: &'a Response,
    /// The loss and the link.
    pub objective: &'a Objective,
    /// The penalty.
    pub penalty: Penalty,
}

impl Penalised<'_> {
    /// Fits in at most `steps` steps for each adaptation of the loss, from `start` or else from the intercepts alone.
    pub fn fit(&self, start: Option<Linear>, steps: usize, watch: &Watch) -> Linear {
        let link = self.objective.link();
        let flat = || Linear { link, intercepts: self.objective.intercepts(self.response), terms: Vec::new() };
        let mut linear = start.unwrap_or_else(flat);
        if !self.objective.is_adaptive() {
            return self.descend(&linear, steps, watch);
        }
        let mut objective = self.objective.clone();
        for round in (0..ADAPTATIONS).take_while(|&round| round == 0 || !watch.stopped()) {
            match objective.adapted(self.response, &linear.predictors(self.x)) {
                Some(adapted) => objective = adapted,
                None if round > 0 => break,
                None => {}
            }
            linear = Penalised { objective: &objective, ..*self }.descend(&linear, steps, watch);
        }
        let refitted =
            |start: &Linear, sharper| Penalised { objective: &sharper, ..*self }.descend(start, steps, watch);
        sharpened(linear, &objective, self.response, |linear| linear.predictors(self.x), refitted, watch)
    }

    fn descend(&self, start: &Linear, steps: usize, watch: &Watch) -> Linear {
        let inputs = self.x.width();
        let stride = inputs + 1;
        let point = to_point(start, inputs);
        let weight: f64 = (0..self.x.rows()).map(|row| stats::weight(self.response.weights.as_deref(), row)).sum();
        let strength = self.objective.dispersion().unwrap_or(1.0) / weight;
        let strengths = |penalty: Penalty| -> Vec<f64> {
            let applies = |i: usize| penalty == self.penalty && i % stride < inputs;
            (0..point.len()).map(|i| f64::from(applies(i)) * strength).collect()
        };
        let l1 = strengths(Penalty::L1);
        let ridge = strengths(Penalty::Ridge);
        let work_per_pass = self.x.rows() * (stride + 30) * start.intercepts.len();
        let mut work_done = 0;
        let descent = Descent { l1: &l1, tolerance: 2e-5, steps };
        let point = descent.minimise(point, |point| {
            work_done += work_per_pass;
            let (loss, mut gradient) = self.loss(point, &|| work_done > QUICK_WORK && watch.stopped())?;
            let mut value = loss / weight;
            for ((slope, coef), ridge) in gradient.iter_mut().zip(point).zip(&ridge) {
                value += 0.5 * ridge * coef * coef;
                *slope = *slope / weight + ridge * coef;
            }
            Some((value, gradient))
        });
        from_point(&point, inputs, start.link)
    }

    /// The total loss and its gradient, added up in an order that threads do not change, unless it `gives_up` first.
    fn loss(&self, point: &[f64], gives_up: &(dyn Fn() -> bool + Sync)) -> Option<(f64, Vec<f64>)> {
        let jobs = self.x.rows().div_ceil(BLOCKS_PER_JOB * BLOCK);
        let mut loss = 0.0;
        let mut gradient = vec![0.0; point.len()];
        for outcome in each(0..jobs, |job| self.job_loss(point, job, gives_up)) {
            let (job_loss, job_gradient) = outcome?;
            loss += job_loss;
            add_scaled(&mut gradient, 1.0, &job_gradient);
        }
        Some((loss, gradient))
    }

    /// The same on the blocks of one job.
    fn job_loss(&self, point: &[f64], job: usize, gives_up: &(dyn Fn() -> bool + Sync)) -> Option<(f64, Vec<f64>)> {
        let first_row = job * BLOCKS_PER_JOB * BLOCK;
        let mut loss = 0.0;
        let mut gradient = vec![0.0; point.len()];
        for start in (first_row..self.x.rows()).step_by(BLOCK).take(BLOCKS_PER_JOB) {
            if gives_up() {
                return None;
            }
            loss += self.block_loss(point, start, &mut gradient);
        }
        Some((loss, gradient))
    }

    /// The loss on the block from row `start`. Its gradient is added to `gradient`.
    fn block_loss(&self, point: &[f64], start: usize, gradient: &mut [f64]) -> f64 {
        let rows = start..self.x.rows().min(start + BLOCK);
        let inputs = self.x.width();
        vectorised(
            #[inline(always)]
            || {
                let mut predictors = Matrix::zeros(rows.len(), self.response.values.width());
                for (output, coefs) in point.chunks(inputs + 1).enumerate() {
                    let predictor = predictors.column_mut(output);
                    predictor.fill(coefs[inputs]);
                    for (input, &coef) in coefs[..inputs].iter().enumerate().filter(|(_, coef)| **coef != 0.0) {
                        add_scaled(predictor, coef, &self.x.column(input)[rows.clone()]);
                    }
                }
                let derivatives = self.objective.derivatives(self.response, start, predictors);
                for (gradient, row_gradients) in gradient.chunks_mut(inputs + 1).zip(derivatives.gradients.columns()) {
                    for (input, slope) in gradient[..inputs].iter_mut().enumerate() {
                        *slope += dot(row_gradients, &self.x.column(input)[rows.clone()]);
                    }
                    gradient[inputs] += row_gradients.iter().sum::<f64>();
                }
                derivatives.loss
            },
        )
    }
}

/// A model as a point of the descent, which holds, for each output in turn, its coefficients and then its intercept.
fn to_point(linear: &Linear, inputs: usize) -> Vec<f64> {
    let stride = inputs + 1;
    let mut point = vec![0.0; stride * linear.intercepts.len()];
    for (output, &intercept) in linear.intercepts.iter().enumerate() {
        point[output * stride + inputs] = intercept;
    }
    for term in &linear.terms {
        point[term.output * stride + term.input] = term.coef;
    }
    point
}

/// The inverse of [`to_point`].
fn from_point(point: &[f64], inputs: usize, link: Link) -> Linear {
    let mut linear = Linear { link, intercepts: Vec::new(), terms: Vec::new() };
    for (output, coefs) in point.chunks(inputs + 1).enumerate() {
        linear.intercepts.push(coefs[inputs]);
        for (input, &coef) in coefs[..inputs].iter().enumerate() {
            if coef != 0.0 {
                linear.terms.push(Term { input, output, coef });
            }
        }
    }
    linear
}
