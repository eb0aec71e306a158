//! A ridge-penalised linear model of any objective on rows in memory, from which inputs can be dropped.

mod inputs;
mod quadratic;
mod ridge;

use std::convert::Infallible;

pub use self::quadratic::QuadraticModel;
pub use self::ridge::Ridge;
use super::equation::{Linear, Term};
use super::newton::{Minimum, Newton, Wanted};
use super::sharpen::sharpened;
use super::statistics::Statistics;
use crate::control::Watch;
use crate::objective::{ADAPTATIONS, Link, Objective, Response};
use crate::table::Matrix;
use crate::threads::each;
use crate::vector::add_scaled;

/// Rows whose products are formed at once.
const BLOCK: usize = 2048;
/// The blocks whose statistics are made side by side, and so held at once.
const WAVE: usize = 16;
/// The rows of several outputs that a stopped fit still reads. With more, it takes no step and learns no Hessian.
pub const QUICK_ROWS: usize = 4000;
/// The most Newton steps, or sweeps over the outputs, of one fit.
const STEPS: usize = 50;
/// The share of the loss below which a step gains nothing.
const STEP_SETTLED: f64 = 1e-10;
/// The same for a sweep, which converges more slowly.
const SWEEP_SETTLED: f64 = 1e-4;
/// The share of its curvature that an input must have to itself.
const DEPENDENCE: f64 = 1e-12;

/// The model of one output's linear predictor. Position 0 of `coefs` and `hessian` is the intercept.
#[derive(Clone)]
struct OutputModel {
    inputs: Vec<usize>,
    coefs: Vec<f64>,
    /// At the last step, with the ridge.
    hessian: Matrix,
}

impl OutputModel {
    /// The intercept alone, with a zero for each input.
    fn flat(inputs: Vec<usize>, intercept: f64) -> Self {
        let mut coefs = vec![0.0; inputs.len() + 1];
        coefs[0] = intercept;
        Self { inputs, coefs, hessian: Matrix::default() }
    }

    /// Writes the linear predictor that it would have with these coefficients.
    fn write_predictor(&self, x: &Matrix, coefs: &[f64], out: &mut [f64]) {
        out.fill(coefs[0]);
        for (&input, &coef) in self.inputs.iter().zip(&coefs[1..]) {
            add_scaled(out, coef, x.column(input));
        }
    }
}

/// A model in the course of being fitted.
#[derive(Clone)]
pub struct Glm<'a> {
    x: &'a Matrix,
    response: &'a Response,
    objective: Objective,
    ridge: Ridge,
    /// Each input's least and greatest coefficient, or empty where all are free.
    bounds: Vec<(f64, f64)>,
    outputs: Vec<OutputModel>,
    /// Each output's linear predictor on each row.
    predictors: Matrix,
    /// Of several classes: the exponential of each linear predictor.
    odds: Matrix,
}

impl<'a> Glm<'a> {
    /// Starts from the intercepts alone. `x` should be standardised, and `inputs` lists the columns of each output.
    pub fn new(
        x: &'a Matrix,
        response: &'a Response,
        objective: &Objective,
        inputs: Vec<Vec<usize>>,
        ridge: Ridge,
    ) -> Self {
        let mut outputs = Vec::with_capacity(inputs.len());
        for (inputs, intercept) in inputs.into_iter().zip(objective.intercepts(response)) {
            outputs.push(OutputModel::flat(inputs, intercept));
        }
        let predictors = Matrix::from_columns(x.rows(), outputs.iter().map(|model| vec![model.coefs[0]; x.rows()]));
        let mut odds = Matrix::zeros(x.rows(), 0);
        if outputs.len() > 1 {
            for model in &outputs {
                odds.push(&vec![odds_of(model.coefs[0]); x.rows()]);
            }
        }
        Self { x, response, objective: objective.clone(), ridge, bounds: Vec::new(), outputs, predictors, odds }
    }

    /// The same with each input's coefficients kept between bounds, which allow zero. None leaves all free.
    pub fn within(self, bounds: Vec<(f64, f64)>) -> Self {
        Self { bounds, ..self }
    }

    /// The intercepts of the model that has no input.
    pub fn null_intercepts(response: &Response, objective: &Objective) -> Vec<f64> {
        if response.offsets.is_none() {
            return objective.intercepts(response);
        }
        let nothing = Matrix::zeros(response.values.rows(), 0);
        let mut fit = Glm::new(&nothing, response, objective, vec![Vec::new()], Ridge::default());
        fit.converge(&Watch::default());
        fit.linear().intercepts
    }

    /// Continues from a model on the same columns.
    pub fn start_from(&mut self, start: &Linear) {
        for output in 0..self.outputs.len() {
            let mut coefs = vec![start.intercepts[output]];
            coefs.extend(self.outputs[output].inputs.iter().map(|&input| start.coefs(input)[output]));
            self.set(output, coefs);
        }
    }

    /// Steps until the loss, and any scale that it takes from the residuals, has settled. One step is made even when
    /// stopped, within [`QUICK_ROWS`].
    pub fn converge(&mut self, watch: &Watch) {
        self.settle(watch);
        let refitted = |fit: &Self, objective| {
            let mut sharper = Self { objective, ..fit.clone() };
            sharper.descend(STEPS, watch);
            sharper
        };
        *self = sharpened(self.clone(), &self.objective, self.response, |fit| fit.predictors.clone(), refitted, watch);
    }

    /// Adapts the loss to the residuals and fits the coefficients in turn.
    fn settle(&mut self, watch: &Watch) {
        for round in 0..ADAPTATIONS {
            match self.objective.adapted(self.response, &self.predictors) {
                Some(adapted) if round == 0 || !watch.stopped() => self.objective = adapted,
                _ if round > 0 => break,
                _ => {}
            }
            let coef_count: usize = self.outputs.iter().map(|model| model.coefs.len()).sum();
            if self.outputs.len() == 1 || coef_count <= Statistics::MOST_COUPLED {
                self.descend(STEPS, watch);
            } else {
                self.sweep(STEPS, watch);
            }
        }
    }

    /// Takes one step on each output in turn, up to `sweeps` times. That is cheaper than steps on all outputs at once.
    pub fn sweep(&mut self, sweeps: usize, watch: &Watch) {
        if let Some(adapted) = self.objective.adapted(self.response, &self.predictors) {
            self.objective = adapted;
        }
        let mut previous_loss = f64::INFINITY;
        for sweep in 0..sweeps {
            let mut losses = Vec::new();
            for output in (0..self.outputs.len()).take_while(|_| !watch.stopped()) {
                losses.extend(self.descend_one(output, 1, watch));
            }
            if losses.len() < self.outputs.len() {
                // One step on all is the quickest way to give each its Hessian.
                if sweep == 0 {
                    self.descend(1, watch);
                }
                return;
            }
            let loss: f64 = losses.iter().sum();
            if (previous_loss - loss).abs() <= SWEEP_SETTLED * loss.abs() || watch.stopped() {
                break;
            }
            previous_loss = loss;
        }
    }

    /// Gives an output these coefficients, cut to their bounds, and brings its predictor and odds up to date.
    fn set(&mut self, output: usize, mut coefs: Vec<f64>) {
        let bounds = coef_bounds(&self.bounds, [&self.outputs[output].inputs[..]]);
        for (coef, (low, high)) in coefs.iter_mut().zip(bounds) {
            *coef = coef.clamp(low, high);
        }
        self.outputs[output].write_predictor(self.x, &coefs, self.predictors.column_mut(output));
        self.outputs[output].coefs = coefs;
        if self.outputs.len() > 1 {
            for (odds, &predictor) in self.odds.column_mut(output).iter_mut().zip(self.predictors.column(output)) {
                *odds = odds_of(predictor);
            }
        }
    }

    /// Newton steps on one output. Against the other classes that is a logistic problem, which reads only their odds.
    /// It returns the loss of that problem from which the last step was taken.
    fn descend_one(&mut self, output: usize, steps: usize, watch: &Watch) -> Option<f64> {
        if self.outputs.len() == 1 {
            return self.descend(steps, watch);
        }
        let response = self.response_against_rest(output);
        let mut alone = Glm {
            x: self.x,
            response: &response,
            objective: Objective::logistic(),
            ridge: self.ridge.clone(),
            bounds: self.bounds.clone(),
            outputs: vec![self.outputs[output].clone()],
            predictors: single_column(&self.predictors, output),
            odds: Matrix::default(),
        };
        let loss = alone.descend(steps, watch);
        self.outputs[output] = alone.outputs.swap_remove(0);
        self.set(output, self.outputs[output].coefs.clone());
        loss
    }

    /// The response of one class, with the odds of all the others as its offsets.
    fn response_against_rest(&self, output: usize) -> Response {
        let mut other_odds = vec![0.0; self.x.rows()];
        for other in (0..self.outputs.len()).filter(|&other| other != output) {
            add_scaled(&mut other_odds, 1.0, self.odds.column(other));
        }
        let offsets = Some(other_odds.into_iter().map(|odds| -odds.ln()).collect());
        Response {
            values: single_column(&self.response.values, output),
            weights: self.response.weights.clone(),
            offsets,
        }
    }

    /// The loss at these linear predictors, with its derivatives by the coefficients of the `free` outputs and inputs.
    /// `None` where a stop came first.
    fn statistics(&self, predictors: &Matrix, free: &[(usize, &[usize])], watch: &Watch) -> Option<Statistics> {
        let of_block = |start: usize| {
            let rows = start..self.x.rows().min(start + BLOCK);
            let block = Matrix::from_columns(rows.len(), predictors.columns().map(|column| &column[rows.clone()]));
            let derivatives = self.objective.derivatives(self.response, start, block);
            Statistics::of_rows(self.x, rows, free, &derivatives)
        };
        let mut total = of_block(0);
        let may_stop = self.outputs.len() > 1 && self.x.rows() > QUICK_ROWS;
        let later_starts: Vec<usize> = (BLOCK..self.x.rows()).step_by(BLOCK).collect();
        for wave in later_starts.chunks(WAVE) {
            let blocks = each(wave, |&start| if may_stop && watch.stopped() { None } else { Some(of_block(start)) });
            for block in blocks {
                total.merge(&block?);
            }
        }
        Some(total)
    }

    /// Newton steps on all outputs together. It returns the loss from which the last step was taken.
    fn descend(&mut self, steps: usize, watch: &Watch) -> Option<f64> {
        let free: Vec<(usize, &[usize])> = self.outputs.iter().map(|model| &model.inputs[..]).enumerate().collect();
        let start = self.statistics(&self.predictors, &free, watch)?;
        let ridges = self.ridge.precisions(&free, &start);
        let mut predictors = self.predictors.clone();
        let mut evaluations = 0;
        let evaluate = |coefs: &[f64], wanted, _: &Statistics| {
            self.write_predictors(coefs, &mut predictors);
            evaluations += 1;
            if evaluations > 1 && watch.stopped() {
                return Ok::<_, Infallible>(None);
            }
            let free = if wanted == Wanted::Loss { &[][..] } else { &free };
            Ok(self.statistics(&predictors, free, watch))
        };
        let newton = Newton {
            ridges: &ridges,
            bounds: &coef_bounds(&self.bounds, free.iter().map(|&(_, inputs)| inputs)),
            steps,
            settled: STEP_SETTLED,
            dependence: DEPENDENCE,
            is_quadratic: self.objective.is_quadratic(),
            ..Newton::ONE_STEP
        };
        let coefs = self.outputs.iter().flat_map(|model| model.coefs.clone()).collect();
        let Ok(minimum) = newton.minimise(coefs, start, evaluate);
        self.move_to(&minimum, &ridges);
        Some(minimum.statistics.loss)
    }

    /// Writes the linear predictors for `coefs`, which hold those of each output in turn.
    fn write_predictors(&self, mut coefs: &[f64], predictors: &mut Matrix) {
        for (output, model) in self.outputs.iter().enumerate() {
            model.write_predictor(self.x, coefs, predictors.column_mut(output));
            coefs = &coefs[model.coefs.len()..];
        }
    }

    /// Gives each output its part of the minimum's coefficients and of its Hessian, with the ridges added.
    fn move_to(&mut self, minimum: &Minimum, ridges: &[f64]) {
        let hessian = minimum.statistics.penalised_hessian(ridges);
        let mut first = 0;
        for output in 0..self.outputs.len() {
            let size = self.outputs[output].coefs.len();
            self.outputs[output].hessian = Matrix::from_fn(size, size, |i, j| hessian(first + i, first + j));
            self.set(output, minimum.coefs[first..first + size].to_vec());
            first += size;
        }
    }

    /// The model so far.
    pub fn linear(&self) -> Linear {
        linear_of(&self.outputs, self.objective.link())
    }
}

fn linear_of(outputs: &[OutputModel], link: Link) -> Linear {
    let mut terms = Vec::new();
    for (output, model) in outputs.iter().enumerate() {
        for (&input, &coef) in model.inputs.iter().zip(&model.coefs[1..]) {
            if coef != 0.0 {
                terms.push(Term { input, output, coef });
            }
        }
    }
    let intercepts = outputs.iter().map(|model| model.coefs[0]).collect();
    Linear { link, intercepts, terms }
}

/// The bounds of each coefficient of some outputs, intercepts included, given their inputs and every input's bounds.
pub fn coef_bounds<'a>(of_inputs: &[(f64, f64)], outputs: impl IntoIterator<Item = &'a [usize]>) -> Vec<(f64, f64)> {
    if of_inputs.is_empty() {
        return Vec::new();
    }
    let mut bounds = Vec::new();
    for inputs in outputs {
        // The intercept is free.
        bounds.push((f64::MIN, f64::MAX));
        bounds.extend(inputs.iter().map(|&input| of_inputs[input]));
    }
    bounds
}

/// The exponential of a linear predictor, cut so that the odds of any number of classes add up.
pub fn odds_of(predictor: f64) -> f64 {
    predictor.clamp(-600.0, 600.0).exp()
}

fn single_column(matrix: &Matrix, column: usize) -> Matrix {
    Matrix::from_columns(matrix.rows(), [matrix.column(column)])
}
