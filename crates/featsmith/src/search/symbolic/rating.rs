//! Prices many candidates by one matrix product, and keeps the promising ones by ε-lexicase survival.

use rand::RngExt;

use super::equation::{Equation, Products};
use super::grammar::Rules;
use super::sample::Sample;
use super::scratch::{Scratch, with_scratch};
use super::space::Space;
use super::term::centre;
use crate::control::Watch;
use crate::eval::kernels::{add_columns, cross_products, reduce};
use crate::evolve::lexicase;
use crate::formula::Formula;
use crate::random::Rng;
use crate::search::clock::timed;
use crate::sorting::SortByNumber;
use crate::threads::{each, in_runs};

/// Candidates whose values a thread holds at once.
const GROUP: usize = 12;
/// Rows drawn in a generation as cases for ε-lexicase survival.
const CASES: usize = 32;

/// A candidate with its price.
pub(super) struct Rated {
    pub formula: Formula,
    /// The nats that its best move saves.
    pub saving: f64,
    /// Its centred values on the cases.
    values: [f32; CASES],
    /// How the model's columns imitate it, and its coefficient were it added.
    imitation: Vec<f64>,
    slope: f64,
}

/// Prices candidates against one state of an equation.
pub(super) struct Rater<'a> {
    equation: &'a Equation,
    space: &'a Space,
    sample: &'a Sample,
    basis: Vec<&'a [f32]>,
    cases: [usize; CASES],
}

impl<'a> Rater<'a> {
    pub fn new(equation: &'a Equation, space: &'a Space, sample: &'a Sample, rng: &mut Rng) -> Self {
        let (rows, weights) = (sample.rows(), equation.weights());
        // Of two random rows, the one that the model cares more about becomes a case.
        let case = |_| {
            let pair = (rng.random_range(0..rows), rng.random_range(0..rows));
            std::cmp::max_by(pair.0, pair.1, |&a, &b| weights[a].total_cmp(&weights[b]))
        };
        Self { equation, space, sample, basis: equation.basis(), cases: std::array::from_fn(case) }
    }

    /// The candidates that could join the equation, best first and without repeats.
    pub fn rate(&self, candidates: Vec<Formula>, rules: &Rules, watch: &Watch) -> Vec<Rated> {
        let rate_group = |group: Vec<Formula>| {
            if watch.stopped() { Vec::new() } else { with_scratch(|scratch| self.rate_group(group, rules, scratch)) }
        };
        let mut rated: Vec<Rated> = each(in_runs(candidates, GROUP), rate_group).into_iter().flatten().collect();
        rated.sort_descending(|one| (one.saving * 1e6) as i64);
        rated.dedup_by(|a, b| (a.saving - b.saving).abs() < 1e-4 && a.formula.size() == b.formula.size());
        rated
    }

    fn rate_group(&self, group: Vec<Formula>, rules: &Rules, scratch: &mut Scratch) -> Vec<Rated> {
        let (Self { equation, space, sample, basis, .. }, rows) = (self, self.sample.rows());
        let least_support = space.config.support.min(rows as f64 / 10.0);
        scratch.columns.resize_with(GROUP, Vec::new);
        let mut sound = Vec::with_capacity(GROUP);
        timed("evaluating", || {
            for formula in group {
                let values = &mut scratch.columns[sound.len()];
                values.resize(rows, 0.0);
                scratch.tape.evaluate(&formula, &sample.data, 0..rows, values);
                let centred = centre(values).filter(|centred| centred.support >= least_support);
                sound.extend(centred.map(|centred| (formula, centred.squares)));
            }
        });
        let columns: Vec<&[f32]> = scratch.columns[..sound.len()].iter().map(Vec::as_slice).collect();
        let mut cross = vec![0.0; sound.len() * basis.len()];
        timed("matrix product", || cross_products(&columns, basis, &mut cross));
        let rate = |(i, (formula, squares)): (usize, (Formula, f64))| {
            let (values, cross) = (columns[i], &cross[i * basis.len()..]);
            let length = match sample.is_unweighted() {
                true => squares,
                false => reduce(values, equation.weights(), |value, weight| value * value * weight),
            };
            let ridge = equation.ridge_for(squares);
            let products = Products { cross, length, ridge, price: space.price(&formula, sample.count) };
            let best = equation.best_move(sample, products, rules.penalty, equation.terms.len() < rules.cap, None)?;
            let values = self.cases.map(|row| values[row]);
            Some(Rated { formula, saving: best.saving, values, imitation: best.imitation, slope: best.slope })
        };
        sound.into_iter().enumerate().filter_map(rate).collect()
    }

    /// The positions of the next pool. Only the better candidates compete, since a useless one changes no row's error.
    pub fn survivors(&self, rated: &[Rated], rng: &mut Rng) -> Vec<usize> {
        let (equation, pool) = (self.equation, self.space.config.pool);
        let rated = &rated[..rated.len().min(3 * pool)];
        let terms = equation.terms.iter().map(|term| self.cases.map(|row| term.values[row]));
        let model: Vec<[f32; CASES]> = std::iter::once([1.0; CASES]).chain(terms).collect();
        let change = |one: &Rated| {
            let (mut change, shares) = (one.values, one.imitation.iter().map(|&share| -share as f32));
            add_columns(&mut change, &shares.zip(model.iter().map(|column| &column[..])).collect::<Vec<_>>());
            change.map(|change| change * one.slope as f32)
        };
        let changes: Vec<[f32; CASES]> = rated.iter().map(change).collect();
        let errors = |case: usize, out: &mut [f32]| {
            let row = self.cases[case];
            let residual = equation.residuals[row] / equation.weights()[row].max(1e-20);
            out.iter_mut().zip(&changes).for_each(|(out, change)| *out = (residual - change[case]).abs());
        };
        match rated.len() > pool {
            true => lexicase(rated.len(), pool, CASES, errors, rng),
            false => (0..rated.len()).collect(),
        }
    }
}
