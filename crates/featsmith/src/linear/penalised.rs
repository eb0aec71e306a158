//! Linear models of any objective with a fixed penalty, on more inputs than Newton steps could afford.

use super::descent::Descent;
use super::sharpen::sharpened;
use super::vector::{add_scaled, dot};
use super::{Linear, Term};
use crate::control::Watch;
use crate::eval::vectorised;
use crate::objective::{ADAPTATIONS, Objective, Response};
use crate::table::{Matrix, stats};
use crate::threads::each;

/// Rows whose sums and gradient are formed while they are in the cache.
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
    /// Goals near 1 in size.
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
            match objective.adapted(self.response, &linear.sums(self.x)) {
                Some(adapted) => objective = adapted,
                None if round > 0 => break,
                None => {}
            }
            linear = Penalised { objective: &objective, ..*self }.descend(&linear, steps, watch);
        }
        let refitted =
            |start: &Linear, sharper| Penalised { objective: &sharper, ..*self }.descend(start, steps, watch);
        sharpened(linear, (&objective, self.response), |linear| linear.sums(self.x), refitted, watch)
    }

    fn descend(&self, start: &Linear, steps: usize, watch: &Watch) -> Linear {
        // A point holds, for each sum in turn, its coefficients and then its intercept.
        let (inputs, stride, outputs) = (self.x.width(), self.x.width() + 1, start.intercepts.len());
        let mut point = vec![0.0; stride * outputs];
        for (output, &intercept) in start.intercepts.iter().enumerate() {
            point[output * stride + inputs] = intercept;
        }
        for term in &start.terms {
            point[term.output * stride + term.input] = term.coef;
        }
        let weight: f64 = (0..self.x.rows()).map(|row| stats::weight(self.response.weights.as_deref(), row)).sum();
        let strength = self.objective.dispersion().unwrap_or(1.0) / weight;
        let strengths = |penalty: Penalty| -> Vec<f64> {
            (0..point.len()).map(|i| f64::from(penalty == self.penalty && i % stride < inputs) * strength).collect()
        };
        let (l1, ridge) = (strengths(Penalty::L1), strengths(Penalty::Ridge));
        let (work, mut spent) = (self.x.rows() * (stride + 30) * outputs, 0);
        let point = Descent { l1: &l1, tolerance: 2e-5, steps }.minimise(point, |point| {
            spent += work;
            let (loss, mut gradient) = self.loss(point, &|| spent > QUICK_WORK && watch.stopped())?;
            let mut value = loss / weight;
            for ((slope, at), ridge) in gradient.iter_mut().zip(point).zip(&ridge) {
                value += 0.5 * ridge * at * at;
                *slope = *slope / weight + ridge * at;
            }
            Some((value, gradient))
        });
        let terms = point.iter().enumerate().map(|(i, &coef)| Term { input: i % stride, output: i / stride, coef });
        Linear {
            link: start.link,
            intercepts: point.chunks(stride).map(|sum| sum[inputs]).collect(),
            terms: terms.filter(|term| term.input < inputs && term.coef != 0.0).collect(),
        }
    }

    /// The total loss and its gradient, added up in an order that threads do not change, unless it `gives_up` first.
    fn loss(&self, point: &[f64], gives_up: &(dyn Fn() -> bool + Sync)) -> Option<(f64, Vec<f64>)> {
        let job = |job: usize| {
            let mut gradient = vec![0.0; point.len()];
            let starts = (job * BLOCKS_PER_JOB * BLOCK..self.x.rows()).step_by(BLOCK).take(BLOCKS_PER_JOB);
            let losses = starts.map(|start| (!gives_up()).then(|| self.block_loss(point, start, &mut gradient)));
            Some((losses.sum::<Option<f64>>()?, gradient))
        };
        let jobs = each(0..self.x.rows().div_ceil(BLOCKS_PER_JOB * BLOCK), job).into_iter();
        let add = |(total, mut slopes): (f64, Vec<f64>), (loss, gradient): (f64, Vec<f64>)| {
            add_scaled(&mut slopes, 1.0, &gradient);
            (total + loss, slopes)
        };
        Some(jobs.collect::<Option<Vec<_>>>()?.into_iter().fold((0.0, vec![0.0; point.len()]), add))
    }

    fn block_loss(&self, point: &[f64], start: usize, gradient: &mut [f64]) -> f64 {
        let (rows, inputs) = (start..self.x.rows().min(start + BLOCK), self.x.width());
        vectorised(
            #[inline(always)]
            || {
                let mut sums = Matrix::zeros(rows.len(), self.response.goals.width());
                for (output, coefs) in point.chunks(inputs + 1).enumerate() {
                    let sums = sums.column_mut(output);
                    sums.fill(coefs[inputs]);
                    for (input, &coef) in coefs[..inputs].iter().enumerate().filter(|(_, coef)| **coef != 0.0) {
                        add_scaled(sums, coef, &self.x.column(input)[rows.clone()]);
                    }
                }
                let derivatives = self.objective.derivatives(self.response, start, sums);
                for (gradient, pulls) in gradient.chunks_mut(inputs + 1).zip(derivatives.gradients.columns()) {
                    for (input, slope) in gradient[..inputs].iter_mut().enumerate() {
                        *slope += dot(pulls, &self.x.column(input)[rows.clone()]);
                    }
                    gradient[inputs] += pulls.iter().sum::<f64>();
                }
                derivatives.loss
            },
        )
    }
}
