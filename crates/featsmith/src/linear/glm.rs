//! A ridge-penalised linear model of any objective on rows in memory, from which inputs can be dropped.

use std::convert::Infallible;

use super::cholesky::Cholesky;
use super::equation::{Linear, Term};
use super::newton::{Newton, Wanted};
use super::shapley;
use super::sharpen::sharpened;
use super::statistics::Statistics;
use super::stepwise::Stepwise;
use super::vector::add_scaled;
use crate::control::Watch;
use crate::objective::{ADAPTATIONS, Objective, Response};
use crate::table::Matrix;
use crate::threads::each;

/// Rows whose products are formed at once.
const BLOCK: usize = 2048;
/// The blocks whose statistics are made side by side, and so held at once.
const WAVE: usize = 16;
/// The rows of several sums that a stopped fit still reads. With more, it takes no step and learns no Hessian.
pub const QUICK_ROWS: usize = 4000;
/// The most Newton steps, or sweeps over the sums, of one fit.
const STEPS: usize = 50;
/// The share of the loss below which a step gains nothing, and likewise a sweep, which converges more slowly.
const SETTLED: (f64, f64) = (1e-10, 1e-4);
/// The share of its curvature that an input must have to itself.
const DEPENDENCE: f64 = 1e-12;

/// The prior on standardised coefficients.
#[derive(Clone, Debug, Default)]
pub struct Ridge {
    /// The precision that all inputs have.
    pub common: f64,
    /// For each input, a further precision as a share of its own curvature. It may be empty.
    pub shares: Vec<f64>,
}

impl Ridge {
    /// The precision for classes where nothing is to be shrunk: scikit-learn's `C=1`. It keeps coefficients finite
    /// where the classes can be told apart without error.
    pub const FOR_CLASSES: f64 = 1.0;

    /// The same precision for every input.
    pub fn common(common: f64) -> Self {
        Self { common, shares: Vec::new() }
    }

    /// The precision of each coefficient of these sums, as [`Statistics::of_rows`] takes them.
    pub fn precisions(&self, sums: &[(usize, &[usize])], statistics: &Statistics) -> Vec<f64> {
        let hessian = statistics.hessian();
        let inputs = sums.iter().flat_map(|sum| [None].into_iter().chain(sum.1.iter().map(Some)));
        let precision =
            |i: usize, &input: &usize| self.common + self.shares.get(input).map_or(0.0, |s| s * hessian(i, i));
        inputs.enumerate().map(|(i, input)| input.map_or(0.0, |input| precision(i, input))).collect()
    }
}

/// One sum of the model. Position 0 of `coefs` and `hessian` is the intercept.
#[derive(Clone)]
struct Sum {
    inputs: Vec<usize>,
    coefs: Vec<f64>,
    /// At the last step, with the ridge.
    hessian: Matrix,
}

impl Sum {
    fn write(&self, x: &Matrix, coefs: &[f64], out: &mut [f64]) {
        out.fill(coefs[0]);
        self.inputs.iter().zip(&coefs[1..]).for_each(|(&input, &coef)| add_scaled(out, coef, x.column(input)));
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
    parts: Vec<Sum>,
    sums: Matrix,
    /// Of several classes: the exponential of each sum.
    odds: Matrix,
}

impl<'a> Glm<'a> {
    /// Starts from the intercepts alone. `x` should be standardised, and `inputs` lists the columns of each sum.
    pub fn new(
        x: &'a Matrix,
        response: &'a Response,
        objective: &Objective,
        inputs: Vec<Vec<usize>>,
        ridge: Ridge,
    ) -> Self {
        let start = |(inputs, intercept): (Vec<usize>, f64)| {
            let coefs = [intercept].into_iter().chain(inputs.iter().map(|_| 0.0)).collect();
            Sum { inputs, coefs, hessian: Matrix::default() }
        };
        let parts: Vec<Sum> = inputs.into_iter().zip(objective.intercepts(response)).map(start).collect();
        let sums = Matrix::from_columns(x.rows(), parts.iter().map(|part| vec![part.coefs[0]; x.rows()]));
        let odds = parts.iter().filter(|_| parts.len() > 1).map(|part| vec![odds_of(part.coefs[0]); x.rows()]);
        let odds = Matrix::from_columns(x.rows(), odds);
        Self { x, response, objective: objective.clone(), ridge, bounds: Vec::new(), parts, sums, odds }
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
        let nothing = Matrix::zeros(response.goals.rows(), 0);
        let mut fit = Glm::new(&nothing, response, objective, vec![Vec::new()], Ridge::default());
        fit.converge(&Watch::default());
        fit.linear().intercepts
    }

    /// Continues from a model on the same columns.
    pub fn start_from(&mut self, start: &Linear) {
        for output in 0..self.parts.len() {
            let slopes = self.parts[output].inputs.iter().map(|&input| start.coefs(input)[output]);
            self.set(output, std::iter::once(start.intercepts[output]).chain(slopes).collect());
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
        *self = sharpened(self.clone(), (&self.objective, self.response), |fit| fit.sums.clone(), refitted, watch);
    }

    fn settle(&mut self, watch: &Watch) {
        for round in 0..ADAPTATIONS {
            match self.objective.adapted(self.response, &self.sums) {
                Some(adapted) if round == 0 || !watch.stopped() => self.objective = adapted,
                _ if round > 0 => break,
                _ => {}
            }
            let size: usize = self.parts.iter().map(|part| part.coefs.len()).sum();
            match self.parts.len() == 1 || size <= Statistics::MOST_COUPLED {
                true => _ = self.descend(STEPS, watch),
                false => self.sweep(STEPS, watch),
            }
        }
    }

    /// Takes one step on each sum in turn, up to `sweeps` times. That is cheaper than steps on all sums at once.
    pub fn sweep(&mut self, sweeps: usize, watch: &Watch) {
        self.objective = self.objective.adapted(self.response, &self.sums).unwrap_or_else(|| self.objective.clone());
        let mut before = f64::INFINITY;
        for sweep in 0..sweeps {
            let turns = (0..self.parts.len()).take_while(|_| !watch.stopped());
            let losses: Vec<f64> = turns.filter_map(|output| self.descend_one(output, 1, watch)).collect();
            if losses.len() < self.parts.len() {
                // One step on all is the quickest way to give each its Hessian.
                if sweep == 0 {
                    self.descend(1, watch);
                }
                return;
            }
            let loss: f64 = losses.iter().sum();
            if (before - loss).abs() <= SETTLED.1 * loss.abs() || watch.stopped() {
                break;
            }
            before = loss;
        }
    }

    fn set(&mut self, output: usize, mut coefs: Vec<f64>) {
        let bounds = coef_bounds(&self.bounds, [&self.parts[output].inputs[..]]);
        coefs.iter_mut().zip(bounds).for_each(|(coef, (low, high))| *coef = coef.clamp(low, high));
        self.parts[output].write(self.x, &coefs, self.sums.column_mut(output));
        self.parts[output].coefs = coefs;
        if self.parts.len() > 1 {
            self.odds
                .column_mut(output)
                .iter_mut()
                .zip(self.sums.column(output))
                .for_each(|(own, &sum)| *own = odds_of(sum));
        }
    }

    /// Newton steps on one sum. Against the other classes that is a logistic problem, which reads only their odds. It
    /// returns the loss of that problem from which the last step was taken.
    fn descend_one(&mut self, output: usize, steps: usize, watch: &Watch) -> Option<f64> {
        if self.parts.len() == 1 {
            return self.descend(steps, watch);
        }
        let (mut others, own) =
            (vec![0.0; self.x.rows()], |all: &Matrix| Matrix::from_columns(all.rows(), [all.column(output)]));
        (0..self.parts.len())
            .filter(|&other| other != output)
            .for_each(|other| add_scaled(&mut others, 1.0, self.odds.column(other)));
        let offsets = Some(others.into_iter().map(|odds| -odds.ln()).collect());
        let response = Response { goals: own(&self.response.goals), weights: self.response.weights.clone(), offsets };
        let mut alone = Glm {
            x: self.x,
            response: &response,
            objective: Objective::logistic(),
            ridge: self.ridge.clone(),
            bounds: self.bounds.clone(),
            parts: vec![self.parts[output].clone()],
            sums: own(&self.sums),
            odds: Matrix::default(),
        };
        let loss = alone.descend(steps, watch);
        self.parts[output] = alone.parts.swap_remove(0);
        self.set(output, self.parts[output].coefs.clone());
        loss
    }

    fn statistics(&self, sums: &Matrix, free: &[(usize, &[usize])], watch: &Watch) -> Option<Statistics> {
        let of_block = |start: usize| {
            let rows = start..self.x.rows().min(start + BLOCK);
            let block = Matrix::from_columns(rows.len(), sums.columns().map(|column| &column[rows.clone()]));
            Statistics::of_rows(self.x, rows, free, &self.objective.derivatives(self.response, start, block))
        };
        let mut total = of_block(0);
        let may_stop = self.parts.len() > 1 && self.x.rows() > QUICK_ROWS;
        for wave in Vec::from_iter((BLOCK..self.x.rows()).step_by(BLOCK)).chunks(WAVE) {
            for block in each(wave, |&start| (!(may_stop && watch.stopped())).then(|| of_block(start))) {
                total.merge(&block?);
            }
        }
        Some(total)
    }

    /// Newton steps on all sums together. It returns the loss from which the last step was taken.
    fn descend(&mut self, steps: usize, watch: &Watch) -> Option<f64> {
        let parts = &self.parts;
        let free: Vec<(usize, &[usize])> = parts.iter().map(|part| &part.inputs[..]).enumerate().collect();
        let (start, mut sums) = (self.statistics(&self.sums, &free, watch)?, self.sums.clone());
        let (ridges, mut evaluations) = (self.ridge.precisions(&free, &start), 0);
        let evaluate = |mut coefs: &[f64], wanted, _: &Statistics| {
            for (output, part) in parts.iter().enumerate() {
                part.write(self.x, coefs, sums.column_mut(output));
                coefs = &coefs[part.coefs.len()..];
            }
            evaluations += 1;
            let free = if wanted == Wanted::Loss { &[][..] } else { &free };
            Ok::<_, Infallible>(
                (evaluations == 1 || !watch.stopped()).then(|| self.statistics(&sums, free, watch)).flatten(),
            )
        };
        let is_quadratic = self.objective.is_quadratic();
        let newton = Newton {
            ridges: &ridges,
            bounds: &coef_bounds(&self.bounds, free.iter().map(|sum| sum.1)),
            steps,
            settled: SETTLED.0,
            dependence: DEPENDENCE,
            is_quadratic,
            ..Newton::ONE_STEP
        };
        let Ok(minimum) = newton.minimise(parts.iter().flat_map(|part| part.coefs.clone()).collect(), start, evaluate);
        let (hessian, mut first) = (minimum.statistics.hessian(), 0);
        for output in 0..self.parts.len() {
            let own = first..first + self.parts[output].coefs.len();
            let column =
                |j| own.clone().map(|i| hessian(i, j) + if i == j { ridges[i] } else { 0.0 }).collect::<Vec<_>>();
            self.parts[output].hessian = Matrix::from_columns(own.len(), own.clone().map(column));
            self.set(output, minimum.coefs[own.clone()].to_vec());
            first = own.end;
        }
        Some(minimum.statistics.loss)
    }

    /// For each column of `x`, how much the loss would rise without it.
    pub fn drop_costs(&self) -> Vec<f64> {
        let mut costs = vec![0.0; self.x.width()];
        for part in &self.parts {
            let model = Stepwise { coefs: &part.coefs, inverse: &factor(&part.hessian).inverse() };
            (1..).zip(&part.inputs).for_each(|(i, &input)| costs[input] += 0.5 * model.drop_cost(i));
        }
        costs
    }

    /// For each column of `x`, its Shapley share of what the model takes off the loss.
    pub fn shares(&self, watch: &Watch) -> Vec<f64> {
        let mut shares = vec![0.0; self.x.width()];
        for part in &self.parts {
            let own = shapley::shares(&part.hessian, &part.coefs, watch);
            part.inputs.iter().zip(own).for_each(|(&input, share)| shares[input] += share);
        }
        shares
    }

    /// Takes a column out of every sum and refits those sums: only by their Hessians, once `watch` has stopped.
    pub fn remove(&mut self, input: usize, watch: &Watch) {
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
            if watch.stopped() {
                continue;
            } else if self.objective.is_adaptive() {
                self.settle(watch);
            } else if !self.objective.is_quadratic() || !self.bounds.is_empty() {
                self.descend_one(output, 2, watch);
            }
        }
    }

    /// The model so far.
    pub fn linear(&self) -> Linear {
        let terms = self.parts.iter().enumerate().flat_map(|(output, part)| {
            part.inputs.iter().zip(&part.coefs[1..]).map(move |(&input, &coef)| Term { input, output, coef })
        });
        let intercepts = self.parts.iter().map(|part| part.coefs[0]).collect();
        Linear { link: self.objective.link(), intercepts, terms: terms.filter(|term| term.coef != 0.0).collect() }
    }
}

/// The bounds of each coefficient of some sums, intercepts included, given their inputs and the bounds of all inputs.
pub fn coef_bounds<'a>(of_inputs: &[(f64, f64)], sums: impl IntoIterator<Item = &'a [usize]>) -> Vec<(f64, f64)> {
    let of_sum = |inputs: &'a [usize]| [(f64::MIN, f64::MAX)].into_iter().chain(inputs.iter().map(|&i| of_inputs[i]));
    sums.into_iter().filter(|_| !of_inputs.is_empty()).flat_map(of_sum).collect()
}

/// exp(sum), cut so that the odds of any number of classes add up.
pub fn odds_of(sum: f64) -> f64 {
    sum.clamp(-600.0, 600.0).exp()
}

fn factor(hessian: &Matrix) -> Cholesky {
    Cholesky::new(hessian.width(), DEPENDENCE, |i, j| hessian.at(i, j))
}
