//! Prices many candidates by one matrix product, and keeps the promising ones by ε-lexicase survival.

use rand::RngExt;

use super::equation::{Equation, Products};
use super::island::Rules;
use super::recipe::Recipe;
use super::sample::Sample;
use super::space::Space;
use super::tables::ridge_share;
use super::term::centre;
use crate::control::Watch;
use crate::eval::Tape;
use crate::eval::kernels::{cross_products, reduce};
use crate::evolve::lexicase;
use crate::formula::Formula;
use crate::linear::Link;
use crate::random::Rng;

/// Candidates whose values are held at once.
const GROUP: usize = 8;
/// Rows drawn in a generation as cases for ε-lexicase survival.
const CASES: usize = 32;

/// A candidate with its price.
pub(super) struct Rated {
    pub formula: Formula,
    /// The nats that its best move saves.
    pub saving: f64,
    /// How much it would change the sum on each case, were it added.
    changes: [f32; CASES],
    /// The size of the residual on each case, were it added.
    errors: [f32; CASES],
}

/// Scratch space for rating.
#[derive(Default)]
pub(super) struct Rater {
    tape: Tape<f32>,
    values: Vec<Vec<f32>>,
    cross: Vec<f64>,
}

impl Rater {
    /// The candidates that could join the equation, best first and without repeats.
    #[allow(clippy::too_many_arguments)]
    pub fn rate(
        &mut self,
        candidates: Vec<Formula>,
        equation: &Equation,
        space: &Space,
        sample: &Sample,
        rules: &Rules,
        rng: &mut Rng,
        watch: &Watch,
    ) -> Vec<Rated> {
        let (rows, weights) = (sample.rows(), equation.weights());
        let basis: Vec<&[f32]> =
            equation.weighted.iter().chain([&equation.residuals]).map(|column| column.as_slice()).collect();
        // Of two random rows, the one that the model cares more about becomes a case.
        let cases: [usize; CASES] = std::array::from_fn(|_| {
            std::cmp::max_by(rng.random_range(0..rows), rng.random_range(0..rows), |&a, &b| {
                weights[a].total_cmp(&weights[b])
            })
        });
        let on_cases = |column: &[f32]| cases.map(|row| column[row]);
        let model: Vec<[f32; CASES]> =
            std::iter::once([1.0; CASES]).chain(equation.terms.iter().map(|term| on_cases(&term.values))).collect();
        let residuals = cases.map(|row| equation.residuals[row] / weights[row].max(1e-20));
        let least_support = space.recipe.support.min(rows as f64 / 10.0);
        self.values.resize_with(GROUP, || vec![0.0; rows]);
        self.cross.resize(GROUP * basis.len(), 0.0);
        let (mut candidates, mut rated, mut group) = (candidates.into_iter(), Vec::new(), Vec::with_capacity(GROUP));
        while candidates.len() > 0 && !watch.stopped() {
            for formula in candidates.by_ref() {
                let values = &mut self.values[group.len()];
                self.tape.evaluate(&formula, &sample.data, 0..rows, values);
                group.extend(
                    centre(values)
                        .filter(|centred| centred.support >= least_support)
                        .map(|centred| (formula, centred.squares)),
                );
                if group.len() == GROUP {
                    break;
                }
            }
            cross_products(
                &self.values[..group.len()].iter().map(Vec::as_slice).collect::<Vec<_>>(),
                &basis,
                &mut self.cross,
            );
            for (((formula, squares), values), cross) in
                group.drain(..).zip(&self.values).zip(self.cross.chunks(basis.len()))
            {
                let length = match sample.is_uniform && sample.link == Link::Identity {
                    true => squares,
                    false => reduce(values, weights, |value, weight| [value * value * weight])[0],
                };
                let ridge = equation.ridge_for(squares, length, ridge_share(&formula));
                let products = Products { cross, length, ridge, price: space.price(&formula, sample.count) };
                let Some(best) =
                    equation.best_move(sample, products, rules.penalty, equation.terms.len() < rules.cap, None)
                else {
                    continue;
                };
                let mut changes = on_cases(values);
                for (column, share) in model.iter().zip(best.imitation.iter().map(|&share| share as f32)) {
                    changes.iter_mut().zip(column).for_each(|(change, value)| *change -= share * value);
                }
                let changes = changes.map(|change| change * best.slope as f32);
                let errors = std::array::from_fn(|case| (residuals[case] - changes[case]).abs());
                rated.push(Rated { formula, saving: best.saving, changes, errors });
            }
        }
        rated.sort_by(|a, b| b.saving.total_cmp(&a.saving));
        rated.dedup_by(|a, b| (a.saving - b.saving).abs() < 1e-4 && a.formula.size() == b.formula.size());
        rated
    }
}

/// The next pool, best first. Only the better candidates compete, since a useless one changes no row's error.
pub(super) fn survivors(mut rated: Vec<Rated>, recipe: &Recipe, rng: &mut Rng) -> Vec<Rated> {
    rated.truncate(if recipe.lexicase { 3 * recipe.pool } else { recipe.pool });
    if rated.len() <= recipe.pool {
        return rated;
    }
    let errors =
        |case: usize, out: &mut [f32]| out.iter_mut().zip(&rated).for_each(|(out, one)| *out = one.errors[case]);
    let kept = lexicase(rated.len(), recipe.pool, CASES, errors, rng);
    rated.into_iter().enumerate().filter(|(i, _)| kept.contains(i)).map(|(_, survivor)| survivor).collect()
}

/// One minus the mean squared correlation between what neighbours in the pool would add, on this generation's cases.
pub(super) fn diversity(pool: &[Rated]) -> Option<f64> {
    let dot =
        |a: &Rated, b: &Rated| a.changes.iter().zip(b.changes).map(|(&a, b)| f64::from(a) * f64::from(b)).sum::<f64>();
    let likeness = pool
        .windows(2)
        .map(|pair| dot(&pair[0], &pair[1]).powi(2) / (dot(&pair[0], &pair[0]) * dot(&pair[1], &pair[1])));
    let likeness: Vec<f64> = likeness.filter(|value| value.is_finite()).collect();
    (!likeness.is_empty()).then(|| 1.0 - crate::table::stats::mean(&likeness, None))
}
