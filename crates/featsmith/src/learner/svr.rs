//! Support vector regression with an RBF kernel: LIBSVM's solver on vectorised kernel rows.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use libsvm_rs::cache::Cache;
use libsvm_rs::qmatrix::QMatrix;
use libsvm_rs::solver::{Solver, SolverVariant};
use rand::RngExt;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use super::points::Points;
use super::{Lesson, StandardisedTarget};
use crate::control::Watch;
use crate::eval::{Float, kernels};
use crate::memory::claim;
use crate::random::stream;
use crate::table::{Matrix, all_rows, stats};

/// scikit-learn's `C`, `epsilon` and `tol`.
const COST: f64 = 1.0;
const TUBE: f64 = 0.1;
const TOLERANCE: f64 = 1e-3;
const CACHE_BYTES: usize = 200 << 20;
/// The time of a fit grows faster than the square of its rows, so larger tables are sampled.
const MOST_ROWS: usize = 20_000;
/// Rows that can still be fitted once the watch has stopped, and the multiplications that their kernel may take.
const QUICK_ROWS: usize = 600;
const QUICK_MULTIPLICATIONS: usize = 100_000_000;

/// `intercept + Σ coef · exp(−gamma · squared distance to a support vector)`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Svr {
    gamma: f64,
    intercept: f64,
    coefs: Vec<f64>,
    support: Points,
}

/// Unwinds out of the solver, which has no other way to be stopped.
struct Stopped;

impl Svr {
    pub(super) fn new(lesson: &Lesson, target: &StandardisedTarget) -> Self {
        libsvm_rs::set_quiet(true);
        let solve = |most: usize, watch: &Watch| Self::solve(lesson, target, &drawn_rows(lesson, most), watch);
        match catch_unwind(AssertUnwindSafe(|| solve(MOST_ROWS, lesson.watch))) {
            Ok(fitted) => fitted,
            Err(cause) if cause.is::<Stopped>() => {
                let affordable_rows = (QUICK_MULTIPLICATIONS / lesson.x.width().max(1)).isqrt();
                solve(QUICK_ROWS.min(affordable_rows), &Watch::default())
            }
            Err(cause) => resume_unwind(cause),
        }
    }

    /// Each row has one dual variable for lying above the tube, and then one for lying below it.
    fn solve(lesson: &Lesson, target: &StandardisedTarget, rows: &[u32], watch: &Watch) -> Self {
        let x = lesson.x.take(rows);
        let count = rows.len();
        // scikit-learn's `gamma="scale"`.
        let (_, spread) = stats::mean_and_spread(x.values(), None);
        let variance = x.width() as f64 * spread.powi(2);
        let gamma = if variance > 1e-30 { variance.recip() } else { 1.0 };
        let sides: Vec<i8> = (0..2 * count).map(|variable| if variable < count { 1 } else { -1 }).collect();
        let cost = |(&side, &row): (&i8, &u32)| TUBE - f64::from(side) * target.values[row as usize];
        let costs: Vec<f64> = sides.iter().zip(rows.iter().cycle()).map(cost).collect();
        // The cache grows row by row, inside the solver.
        claim::<f32>((count * count).min(CACHE_BYTES / size_of::<f32>()));
        let variable = |(row, &side): (u32, &i8)| DualVariable { row, sign: f32::from(side) };
        let kernel = Box::new(RbfKernel {
            x: x.values().iter().map(|value| (value * gamma.sqrt()) as f32).collect(),
            variables: (0..count as u32).cycle().zip(&sides).map(variable).collect(),
            cache: Cache::new(count, CACHE_BYTES),
            diagonal: vec![1.0; 2 * count],
            out: vec![0.0; 2 * count],
            watch,
        });
        let mut duals = vec![0.0; 2 * count];
        let variant = SolverVariant::Standard;
        let solution =
            Solver::solve(variant, 2 * count, kernel, &costs, &sides, &mut duals, COST, COST, TOLERANCE, true);
        let coef = |row: usize| target.scale * (duals[row] - duals[count + row]);
        let support: Vec<usize> = (0..count).filter(|&row| coef(row) != 0.0).collect();
        Self {
            gamma,
            intercept: target.center - target.scale * solution.rho,
            coefs: support.iter().map(|&row| coef(row)).collect(),
            support: Points::new(&x, support.into_iter()),
        }
    }

    pub(super) fn predict(&self, x: &Matrix, watch: &Watch) -> Matrix {
        let mut out = Matrix::zeros(x.rows(), 1);
        self.support.for_each_row(x, watch, |row, length, rest| {
            let term = |(rest, coef): (&f64, &f64)| coef * (-self.gamma * (length + rest).max(0.0)).exp();
            out.column_mut(0)[row] = self.intercept + rest.iter().zip(&self.coefs).map(term).sum::<f64>();
        });
        out
    }

    pub(super) fn is_valid(&self, inputs: usize, width: usize) -> bool {
        let are_modest = self.coefs.iter().chain([&self.intercept, &self.gamma]).all(|value| value.abs() <= 1e200);
        width == 1 && are_modest && self.gamma > 0.0 && self.support.is_valid(inputs, self.coefs.len())
    }
}

/// The rows to fit. The solver knows no weights, so each row is drawn in proportion to its weight, by evenly spaced
/// draws: it appears its expected number of times, rounded up or down.
fn drawn_rows(lesson: &Lesson, most: usize) -> Vec<u32> {
    let mut order = all_rows(lesson.x.rows());
    let rng = &mut stream(lesson.seed, &[]);
    if lesson.weights.is_none() && order.len() <= most {
        return order;
    }
    order.shuffle(rng);
    let weight = |row: u32| stats::weight(lesson.weights, row as usize);
    let total_weight: f64 = order.iter().map(|&row| weight(row)).sum();
    let density = order.len().min(most) as f64 / total_weight;
    let mut drawn = Vec::new();
    let mut due = rng.random_range(0.01..0.99);
    for row in order {
        due += density * weight(row);
        drawn.resize(due as usize, row);
    }
    drawn.sort_unstable();
    drawn
}

/// One of the two variables of a row.
#[derive(Clone, Copy)]
struct DualVariable {
    row: u32,
    /// 1 for lying above the tube, and -1 for lying below it.
    sign: f32,
}

/// The kernel between dual variables, in the order that the solver has shuffled them into.
struct RbfKernel<'a> {
    /// By column, times the root of gamma.
    x: Vec<f32>,
    variables: Vec<DualVariable>,
    cache: Cache,
    diagonal: Vec<f64>,
    out: Vec<f32>,
    watch: &'a Watch,
}

impl QMatrix for RbfKernel<'_> {
    fn get_q(&mut self, variable: usize, length: usize) -> &[f32] {
        if self.watch.stopped() {
            resume_unwind(Box::new(Stopped));
        }
        let DualVariable { row, sign } = self.variables[variable];
        let rows = self.variables.len() / 2;
        let (likeness, known) = self.cache.get_data(row as usize, rows);
        if known < rows {
            likeness.fill(0.0);
            for column in self.x.chunks(rows) {
                let value = column[row as usize];
                kernels::combine(likeness, column, |sum, other| sum - (other - value) * (other - value));
            }
            kernels::apply(likeness, f32::floor_exponent);
            f32::exp_all(likeness);
        }
        for (out, other) in self.out[..length].iter_mut().zip(&self.variables) {
            *out = sign * other.sign * likeness[other.row as usize];
        }
        &self.out[..length]
    }

    fn get_qd(&self) -> &[f64] {
        &self.diagonal
    }

    fn swap_index(&mut self, a: usize, b: usize) {
        self.variables.swap(a, b);
    }
}
