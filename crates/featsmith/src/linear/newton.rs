//! Fits a linear model of any link by Newton steps, one sum at a time, and drops inputs from it.

use super::vector::dot;
use super::{Cholesky, Linear, Link, Matrix, Term};
use crate::control::Watch;
use crate::table::stats;

/// Rows whose products are formed at once.
const BLOCK: usize = 2048;

/// One sum of the model. Position 0 of `coefs` and `hessian` is the intercept.
#[derive(Clone, Default)]
struct Sum {
    inputs: Vec<usize>,
    coefs: Vec<f64>,
    /// At the last step, with the ridge.
    hessian: Matrix,
}

/// A ridge-penalised model in the course of being fitted.
#[derive(Clone)]
pub struct Newton<'a> {
    x: &'a Matrix,
    goals: &'a Matrix,
    weights: Option<&'a [f64]>,
    link: Link,
    ridge: f64,
    parts: Vec<Sum>,
    sums: Matrix,
}

impl<'a> Newton<'a> {
    /// Starts from the intercepts alone. `x` should be standardised, `goals` is as from [`Link::goals`] but may be
    /// soft, and `inputs` lists the columns of each sum. The penalty is `ridge`/2 times each squared coefficient.
    pub fn new(
        x: &'a Matrix,
        goals: &'a Matrix,
        weights: Option<&'a [f64]>,
        link: Link,
        inputs: Vec<Vec<usize>>,
        ridge: f64,
    ) -> Self {
        let start = |(inputs, goal): (Vec<usize>, &[f64])| {
            let mut coefs = vec![0.0; inputs.len() + 1];
            coefs[0] = link.sum_for(stats::mean(goal, weights));
            Sum { inputs, coefs, hessian: Matrix::default() }
        };
        let parts: Vec<Sum> = inputs.into_iter().zip(goals.columns()).map(start).collect();
        let sums = Matrix::from_columns(x.rows(), parts.iter().map(|part| vec![part.coefs[0]; x.rows()]));
        Self { x, goals, weights, link, ridge, parts, sums }
    }

    /// Continues from a model on the same columns.
    pub fn start_from(&mut self, start: &Linear) {
        for output in 0..self.parts.len() {
            let slopes = self.parts[output].inputs.iter().map(|&input| start.coefs(input)[output]);
            self.set(output, std::iter::once(start.intercepts[output]).chain(slopes).collect());
        }
    }

    /// Steps until the loss settles or `sweeps` have passed over all sums. One sweep is made even when stopped.
    pub fn converge(&mut self, sweeps: usize, watch: &Watch) {
        let mut state = self.state();
        // Steps on one class at a time converge slowly at the very end, where nothing is left to gain.
        let tolerance = if self.link == Link::Softmax { 1e-4 } else { 1e-10 };
        for _ in 0..if self.link == Link::Identity { 1 } else { sweeps } {
            let before = state.0;
            for output in 0..self.parts.len() {
                state = self.step(output, state);
            }
            if before - state.0 <= tolerance * before.abs() || watch.stopped() {
                break;
            }
        }
    }

    /// The penalised loss and the means.
    fn state(&self) -> (f64, Matrix) {
        let means = self.link.means(self.sums.clone());
        let mut loss: f64 =
            self.parts.iter().map(|part| 0.5 * self.ridge * dot(&part.coefs[1..], &part.coefs[1..])).sum();
        for (goals, means) in self.goals.columns().zip(means.columns()) {
            let rows = goals.iter().zip(means).enumerate();
            loss += rows
                .map(|(row, (&goal, &mean))| stats::weight(self.weights, row) * self.link.loss(goal, mean))
                .sum::<f64>();
        }
        (loss, means)
    }

    fn set(&mut self, output: usize, coefs: Vec<f64>) {
        let sums = self.sums.column_mut(output);
        sums.fill(coefs[0]);
        for (&input, coef) in self.parts[output].inputs.iter().zip(&coefs[1..]) {
            sums.iter_mut().zip(self.x.column(input)).for_each(|(sum, value)| *sum += coef * value);
        }
        self.parts[output].coefs = coefs;
    }

    /// One Newton step on one sum, halved until the loss falls.
    fn step(&mut self, output: usize, state: (f64, Matrix)) -> (f64, Matrix) {
        let (goals, means, part) = (self.goals.column(output), state.1.column(output), &self.parts[output]);
        let size = part.coefs.len();
        let (mut hessian, mut gradient) = (Matrix::zeros(size, size), vec![0.0; size]);
        for start in (0..self.x.rows()).step_by(BLOCK) {
            let rows = start..self.x.rows().min(start + BLOCK);
            let weight = |row: usize| stats::weight(self.weights, row);
            let roots: Vec<f64> =
                rows.clone().map(|row| (weight(row) * self.link.curvature(means[row])).sqrt()).collect();
            let residuals: Vec<f64> = rows.clone().map(|row| weight(row) * (goals[row] - means[row])).collect();
            let mut block = Matrix::zeros(rows.len(), size);
            block.column_mut(0).copy_from_slice(&roots);
            gradient[0] += residuals.iter().sum::<f64>();
            for (i, &input) in (1..).zip(&part.inputs) {
                let values = &self.x.column(input)[rows.clone()];
                gradient[i] += dot(values, &residuals);
                block.column_mut(i).iter_mut().zip(values.iter().zip(&roots)).for_each(|(out, (a, b))| *out = a * b);
            }
            for (i, products) in block.cross(&block).columns().enumerate() {
                hessian.column_mut(i).iter_mut().zip(products).for_each(|(total, product)| *total += product);
            }
        }
        for (i, slope) in gradient.iter_mut().enumerate().skip(1) {
            hessian.column_mut(i)[i] += self.ridge;
            *slope -= self.ridge * part.coefs[i];
        }
        let (direction, from) = (factor(&hessian).solve(&gradient), part.coefs.clone());
        self.parts[output].hessian = hessian;
        for halvings in 0..8 {
            self.set(
                output,
                from.iter().zip(&direction).map(|(coef, step)| coef + step / f64::from(1 << halvings)).collect(),
            );
            let reached = self.state();
            if reached.0 <= state.0 || self.link == Link::Identity {
                return reached;
            }
        }
        self.set(output, from);
        state
    }

    /// For each column of `x`, how much the loss would rise without it: βᵢ² / 2Hᵢᵢ with H the inverse Hessian.
    pub fn drop_costs(&self) -> Vec<f64> {
        let mut costs = vec![0.0; self.x.width()];
        for part in &self.parts {
            let (inverse, size) = (factor(&part.hessian).inverse(), part.coefs.len());
            for (i, &input) in (1..).zip(&part.inputs).filter(|(i, _)| inverse[i * size + i] > 0.0) {
                costs[input] += part.coefs[i].powi(2) / (2.0 * inverse[i * size + i]);
            }
        }
        costs
    }

    /// Takes a column out of every sum and refits those sums.
    pub fn remove(&mut self, input: usize) {
        for output in 0..self.parts.len() {
            let part = &mut self.parts[output];
            let Some(gone) = part.inputs.iter().position(|&kept| kept == input).map(|i| i + 1) else { continue };
            let kept: Vec<usize> = (0..part.coefs.len()).filter(|&i| i != gone).collect();
            let entries = |j: usize| kept.iter().map(|&i| part.hessian.at(i, j)).collect::<Vec<f64>>();
            // The other inputs take over what they can of the dropped one, which is exact for squared loss.
            let hessian = Matrix::from_columns(kept.len(), kept.iter().map(|&j| entries(j)));
            let takeover = factor(&hessian).solve(&entries(gone));
            let coefs = kept.iter().zip(takeover).map(|(&i, share)| part.coefs[i] + share * part.coefs[gone]).collect();
            part.inputs.remove(gone - 1);
            part.hessian = hessian;
            self.set(output, coefs);
            if self.link != Link::Identity {
                let state = self.step(output, self.state());
                self.step(output, state);
            }
        }
    }

    /// The model so far.
    pub fn linear(&self) -> Linear {
        let terms = self.parts.iter().enumerate().flat_map(|(output, part)| {
            part.inputs.iter().zip(&part.coefs[1..]).map(move |(&input, &coef)| Term { input, output, coef })
        });
        let intercepts = self.parts.iter().map(|part| part.coefs[0]).collect();
        Linear { link: self.link, intercepts, terms: terms.filter(|term| term.coef != 0.0).collect() }
    }
}

fn factor(hessian: &Matrix) -> Cholesky {
    Cholesky::new(hessian.width(), 1e-12, |i, j| hessian.at(i, j))
}
