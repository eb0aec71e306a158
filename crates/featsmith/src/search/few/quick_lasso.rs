//! The Lasso on a population that is much like the one before: most of its products are known, and the same penalty
//! suits it.

use std::collections::HashMap;

use super::arena::Arena;
use super::evolution::{Population, matrix};
use crate::control::Watch;
use crate::eval::kernels;
use crate::learner::{Answer, Fitted};
use crate::linear::gram::{Gram, Sample};
use crate::linear::lasso;
use crate::linear::lasso::Tuning;
use crate::table::Matrix;

/// Evolved features were chosen on the rows that cross-validate them, which favours too light a penalty. That leaves
/// huge coefficients that cancel on those rows and on no outlying one.
pub(super) const CAUTIOUS: Tuning = Tuning { slack: 0.03, ..Tuning::PLAIN };
/// The penalty is cross-validated in generations 1, 2, 4 and so on up to this, and then at this interval.
const TUNING_INTERVAL: usize = 16;
/// The share of a column that must be its own, given products that were summed in `f32`.
const TOLERANCE: f64 = 1e-5;
/// New columns whose products are computed at once.
const RUN: usize = 12;

pub(super) struct QuickLasso<'a> {
    arena: &'a Arena<'a>,
    ones: Vec<f32>,
    /// The products of the last population, and each individual's position in them.
    gram: Gram,
    known: HashMap<u64, usize>,
    alpha: f64,
}

impl<'a> QuickLasso<'a> {
    pub fn new(arena: &'a Arena) -> Self {
        Self { arena, ones: vec![1.0; arena.train.len()], gram: Gram::zeros(0), known: HashMap::new(), alpha: 0.0 }
    }

    /// Cross-validates the penalty. Call it in the pool.
    pub fn tune(&mut self, population: &Population, watch: &Watch) {
        let (x, y) = (matrix(population, |one| one.train()), self.arena.goal.iter().map(|&goal| goal.into()));
        let sample = Sample { x: &x, y: &y.collect::<Vec<f64>>(), weights: self.arena.weights.as_deref() };
        self.alpha = lasso::fit(sample, &self.arena.inner_folds, Tuning { tolerance: TOLERANCE, ..CAUTIOUS }, watch).1;
    }

    pub fn is_due_for_tuning(generation: usize) -> bool {
        generation.is_power_of_two() || generation.is_multiple_of(TUNING_INTERVAL)
    }

    /// Fits the population and predicts the held-out rows.
    pub fn fit(&mut self, population: &Population, watch: &Watch) -> Answer {
        self.update_products(population, watch);
        let linear = lasso::at_penalty(&self.gram, self.alpha, TOLERANCE, watch);
        let mut sums = vec![linear.intercepts[0] as f32; self.arena.held_out.len()];
        for term in &linear.terms {
            let coef = term.coef as f32;
            let values = population[term.input].individual.held_out();
            kernels::combine(&mut sums, values, move |sum, value| sum + coef * value);
        }
        let (center, scale) = self.arena.goal_scaling;
        let predictions: Vec<f64> = sums.iter().map(|&sum| center + scale * f64::from(sum)).collect();
        Answer {
            predictions: Matrix::from_columns(sums.len(), [predictions]),
            relevance: Fitted::Linear(linear).relevance(population.len()),
        }
    }

    /// Moves the survivors' products to their new positions, and computes those of the newcomers.
    fn update_products(&mut self, population: &Population, watch: &Watch) {
        let (inputs, before) = (population.len(), self.known.len());
        let origin = |position: usize| match population.get(position) {
            Some(one) => self.known.get(&one.individual.id).copied(),
            None => (before > 0).then_some(position - inputs + before),
        };
        let (mut order, newcomers): (Vec<usize>, Vec<usize>) = (0..inputs + 2).partition(|&i| origin(i).is_some());
        let origins: Vec<usize> = order.iter().filter_map(|&position| origin(position)).collect();
        let mut gram = Gram::zeros(inputs);
        for (rank, (&a, &old_a)) in order.iter().zip(&origins).enumerate() {
            order[..=rank].iter().zip(&origins).for_each(|(&b, &old_b)| gram.set(a, b, self.gram.at(old_a, old_b)));
        }
        order.extend(newcomers);
        let column = |&position: &usize| match population.get(position) {
            Some(one) => one.individual.train(),
            None if position == inputs => self.arena.goal.as_slice(),
            None => &self.ones,
        };
        let columns: Vec<&[f32]> = order.iter().map(column).collect();
        // Each run of newcomers meets the survivors, the newcomers before it, and itself.
        let runs: Vec<_> = (origins.len()..order.len()).step_by(RUN).map(|i| i..order.len().min(i + RUN)).collect();
        let products = self.arena.map(runs.clone(), |(), run| {
            let mut products = vec![0.0; run.len() * run.end];
            if !watch.stopped() {
                self.weighted_products(&columns[run.clone()], &columns[..run.end], &mut products);
            }
            products
        });
        for (run, products) in runs.into_iter().zip(products) {
            for (&a, products) in order[run.clone()].iter().zip(products.chunks(run.end)) {
                order.iter().zip(products).for_each(|(&b, &product)| gram.set(a, b, product));
            }
        }
        self.gram = gram;
        self.known = population.iter().map(|one| one.individual.id).zip(0..).collect();
    }

    fn weighted_products(&self, left: &[&[f32]], right: &[&[f32]], out: &mut [f64]) {
        if self.arena.weights.is_none() {
            return kernels::cross_products(left, right, out);
        }
        let weigh = |values: &&[f32]| values.iter().zip(&self.arena.shares.0).map(|(a, b)| a * b).collect();
        let weighted: Vec<Vec<f32>> = left.iter().map(weigh).collect();
        kernels::cross_products(&weighted.iter().map(Vec::as_slice).collect::<Vec<_>>(), right, out);
    }
}
