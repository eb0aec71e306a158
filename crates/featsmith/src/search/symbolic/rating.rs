//! Prices many candidates by one matrix product, and keeps the promising ones by ε-lexicase survival.

use rand::RngExt;

use super::equation::{CandidateProducts, Equation};
use super::grammar::IslandRules;
use super::sample::SymbolicSample;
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
    /// The coefficients of its projection on the model's columns.
    projection: Vec<f64>,
    /// Its coefficient, were it added.
    slope: f64,
}

impl Rated {
    /// What adding it would do to the linear predictor on the cases, given the model's columns there.
    fn change_on_cases(&self, columns: &[[f32; CASES]]) -> [f32; CASES] {
        let shares = self.projection.iter().map(|&share| -share as f32);
        let scaled_columns: Vec<(f32, &[f32])> = shares.zip(columns.iter().map(|column| &column[..])).collect();
        let mut unexplained = self.values;
        add_columns(&mut unexplained, &scaled_columns);
        unexplained.map(|value| value * self.slope as f32)
    }
}

/// A candidate that is finite, and varies on enough rows.
struct SoundCandidate {
    formula: Formula,
    /// The sum of squares of its centred values.
    squares: f64,
}

/// Prices candidates against one state of an equation.
pub(super) struct Rater<'a> {
    equation: &'a Equation,
    space: &'a Space,
    sample: &'a SymbolicSample,
    basis: Vec<&'a [f32]>,
    cases: [usize; CASES],
}

impl<'a> Rater<'a> {
    pub fn new(equation: &'a Equation, space: &'a Space, sample: &'a SymbolicSample, rng: &mut Rng) -> Self {
        let weights = equation.weights();
        // Of two random rows, the one that the model cares more about becomes a case.
        let cases = std::array::from_fn(|_| {
            let first = rng.random_range(0..sample.rows());
            let second = rng.random_range(0..sample.rows());
            std::cmp::max_by(first, second, |&a, &b| weights[a].total_cmp(&weights[b]))
        });
        Self { equation, space, sample, basis: equation.basis(), cases }
    }

    /// The candidates that could join the equation, best first and without repeats.
    pub fn rate(&self, candidates: Vec<Formula>, rules: &IslandRules, watch: &Watch) -> Vec<Rated> {
        let rate_group = |group: Vec<Formula>| {
            if watch.stopped() { Vec::new() } else { with_scratch(|scratch| self.rate_group(group, rules, scratch)) }
        };
        let mut rated: Vec<Rated> = each(in_runs(candidates, GROUP), rate_group).into_iter().flatten().collect();
        rated.sort_descending(|candidate| (candidate.saving * 1e6) as i64);
        rated.dedup_by(|a, b| (a.saving - b.saving).abs() < 1e-4 && a.formula.size() == b.formula.size());
        rated
    }

    fn rate_group(&self, group: Vec<Formula>, rules: &IslandRules, scratch: &mut Scratch) -> Vec<Rated> {
        scratch.columns.resize_with(GROUP, Vec::new);
        let sound = timed("evaluating", || self.evaluate(group, scratch));
        let columns: Vec<&[f32]> = scratch.columns[..sound.len()].iter().map(Vec::as_slice).collect();
        let mut cross = vec![0.0; sound.len() * self.basis.len()];
        timed("matrix product", || cross_products(&columns, &self.basis, &mut cross));
        let mut rated = Vec::new();
        for (i, candidate) in sound.into_iter().enumerate() {
            rated.extend(self.rate_candidate(candidate, columns[i], &cross[i * self.basis.len()..], rules));
        }
        rated
    }

    /// The sound candidates of a group. Their centred values are left in the first columns of the `scratch`.
    fn evaluate(&self, group: Vec<Formula>, scratch: &mut Scratch) -> Vec<SoundCandidate> {
        let rows = self.sample.rows();
        let least_support = self.space.settings.support.min(rows as f64 / 10.0);
        let mut sound = Vec::with_capacity(GROUP);
        for formula in group {
            let values = &mut scratch.columns[sound.len()];
            values.resize(rows, 0.0);
            scratch.tape.evaluate(&formula, &self.sample.data, 0..rows, values);
            if let Some(centred) = centre(values)
                && centred.support >= least_support
            {
                sound.push(SoundCandidate { formula, squares: centred.squares });
            }
        }
        sound
    }

    /// `cross` starts with the products of the candidate's `values` with the basis.
    fn rate_candidate(
        &self,
        candidate: SoundCandidate,
        values: &[f32],
        cross: &[f64],
        rules: &IslandRules,
    ) -> Option<Rated> {
        let Self { equation, space, sample, .. } = self;
        let SoundCandidate { formula, squares } = candidate;
        let length = if sample.is_unweighted() {
            squares
        } else {
            reduce(values, equation.weights(), |value, weight| value * value * weight)
        };
        let products = CandidateProducts {
            cross,
            length,
            ridge: equation.ridge_for(squares),
            price: space.price(&formula, sample.effective_rows),
        };
        let best = equation.best_move(sample, products, equation.moves_under(rules))?;
        Some(Rated {
            formula,
            saving: best.saving,
            values: self.cases.map(|row| values[row]),
            projection: best.projection,
            slope: best.slope,
        })
    }

    /// The positions of the next pool. Only the better candidates compete, since a useless one changes no row's error.
    pub fn survivors(&self, rated: &[Rated], rng: &mut Rng) -> Vec<usize> {
        let equation = self.equation;
        let pool_size = self.space.settings.pool;
        let rated = &rated[..rated.len().min(3 * pool_size)];
        if rated.len() <= pool_size {
            return (0..rated.len()).collect();
        }
        let terms = equation.terms.iter().map(|term| self.cases.map(|row| term.values[row]));
        let columns: Vec<[f32; CASES]> = std::iter::once([1.0; CASES]).chain(terms).collect();
        let changes: Vec<[f32; CASES]> = rated.iter().map(|candidate| candidate.change_on_cases(&columns)).collect();
        let write_errors = |case: usize, errors: &mut [f32]| {
            let row = self.cases[case];
            let residual = equation.residuals[row] / equation.weights()[row].max(1e-20);
            for (error, change) in errors.iter_mut().zip(&changes) {
                *error = (residual - change[case]).abs();
            }
        };
        lexicase(rated.len(), pool_size, CASES, write_errors, rng)
    }
}
