//! The Lasso on a population that is much like the one before: most of its products are known, and the same penalty
//! suits it.

use std::collections::HashMap;
use std::ops::Range;

use super::arena::{Arena, MeanAndSpread};
use super::evolution::{Population, matrix};
use super::individual::Individual;
use crate::control::Watch;
use crate::eval::kernels;
use crate::learner::{Answer, Fitted};
use crate::linear::gram::{Gram, RegressionSample};
use crate::linear::lasso;
use crate::linear::lasso::Tuning;
use crate::table::Matrix;

/// Evolved features were chosen on the rows that cross-validate them, which favours too light a penalty. That leaves
/// huge coefficients that cancel on those rows and on no outlying one.
pub(super) const CAUTIOUS: Tuning = Tuning { error_margin: 0.03, ..Tuning::PLAIN };
/// The penalty is cross-validated in generations 1, 2, 4 and so on up to this, and then at this interval.
const TUNING_INTERVAL: usize = 16;
/// The share of a column that must be its own, given products that were summed in `f32`.
const TOLERANCE: f64 = 1e-5;
/// New columns whose products are computed at once.
const RUN: usize = 12;

pub(super) struct QuickLasso<'a> {
    arena: &'a Arena<'a>,
    ones: Vec<f32>,
    /// The products of the last population's columns, followed by the response and a column of ones.
    gram: Gram,
    /// Each individual's position in them, by its id.
    known: HashMap<u64, usize>,
    alpha: f64,
}

impl<'a> QuickLasso<'a> {
    pub fn new(arena: &'a Arena) -> Self {
        Self { arena, ones: vec![1.0; arena.train.len()], gram: Gram::zeros(0), known: HashMap::new(), alpha: 0.0 }
    }

    /// Cross-validates the penalty. Call it in the pool.
    pub fn tune(&mut self, population: &Population, watch: &Watch) {
        let x = matrix(population, Individual::train);
        let y: Vec<f64> = self.arena.response.iter().map(|&response| response.into()).collect();
        let sample = RegressionSample { x: &x, y: &y, weights: self.arena.weights.as_deref() };
        let tuning = Tuning { tolerance: TOLERANCE, ..CAUTIOUS };
        let (_, alpha) = lasso::fit(sample, &self.arena.inner_folds, tuning, watch);
        self.alpha = alpha;
    }

    pub fn is_due_for_tuning(generation: usize) -> bool {
        generation.is_power_of_two() || generation.is_multiple_of(TUNING_INTERVAL)
    }

    /// Fits the population and predicts the held-out rows.
    pub fn fit(&mut self, population: &Population, watch: &Watch) -> Answer {
        self.update_products(population, watch);
        let linear = lasso::at_penalty(&self.gram, self.alpha, TOLERANCE, watch);
        let mut predictor = vec![linear.intercepts[0] as f32; self.arena.held_out.len()];
        for term in &linear.terms {
            let coef = term.coef as f32;
            let values = population[term.input].individual.held_out();
            kernels::combine(&mut predictor, values, move |sum, value| sum + coef * value);
        }
        let MeanAndSpread { mean, spread } = self.arena.response_scaling;
        let predictions: Vec<f64> = predictor.iter().map(|&value| mean + spread * f64::from(value)).collect();
        Answer {
            predictions: Matrix::from_columns(predictor.len(), [predictions]),
            relevance: Fitted::Linear(linear).relevance(population.len()),
        }
    }

    /// Moves the survivors' products to their new positions, and computes those of the newcomers.
    fn update_products(&mut self, population: &Population, watch: &Watch) {
        // The positions whose products are known come first in `order`, and then the newcomers.
        let mut order = Vec::new();
        let mut old_positions = Vec::new();
        let mut newcomers = Vec::new();
        for position in 0..population.len() + 2 {
            if let Some(old_position) = self.old_position(population, position) {
                order.push(position);
                old_positions.push(old_position);
            } else {
                newcomers.push(position);
            }
        }
        let mut gram = Gram::zeros(population.len());
        for (rank, (&a, &old_a)) in order.iter().zip(&old_positions).enumerate() {
            for (&b, &old_b) in order[..=rank].iter().zip(&old_positions) {
                gram.set(a, b, self.gram.at(old_a, old_b));
            }
        }
        order.extend(newcomers);

        // Each run of newcomers meets the survivors, the newcomers before it, and itself.
        let columns: Vec<&[f32]> = order.iter().map(|&position| self.column(population, position)).collect();
        let starts = (old_positions.len()..order.len()).step_by(RUN);
        let runs: Vec<Range<usize>> = starts.map(|start| start..order.len().min(start + RUN)).collect();
        let products_by_run = self.arena.map(runs.clone(), |(), run| {
            let mut products = vec![0.0; run.len() * run.end];
            if !watch.stopped() {
                self.weighted_products(&columns[run.clone()], &columns[..run.end], &mut products);
            }
            products
        });
        for (run, products_of_run) in runs.into_iter().zip(products_by_run) {
            for (&a, products) in order[run.clone()].iter().zip(products_of_run.chunks(run.end)) {
                for (&b, &product) in order.iter().zip(products) {
                    gram.set(a, b, product);
                }
            }
        }
        self.gram = gram;
        self.known = population.iter().map(|member| member.individual.id).zip(0..).collect();
    }

    /// Where a column of the population's products was among the last ones, if it was.
    fn old_position(&self, population: &Population, position: usize) -> Option<usize> {
        match population.get(position) {
            Some(member) => self.known.get(&member.individual.id).copied(),
            None if self.known.is_empty() => None,
            None => Some(position - population.len() + self.known.len()),
        }
    }

    /// The training rows of a column of the population's products.
    fn column<'c>(&'c self, population: &'c Population, position: usize) -> &'c [f32] {
        match population.get(position) {
            Some(member) => member.individual.train(),
            None if position == population.len() => &self.arena.response,
            None => &self.ones,
        }
    }

    fn weighted_products(&self, left: &[&[f32]], right: &[&[f32]], out: &mut [f64]) {
        if self.arena.weights.is_none() {
            return kernels::cross_products(left, right, out);
        }
        let weights = &self.arena.row_weights;
        let weigh = |values: &&[f32]| values.iter().zip(weights).map(|(value, weight)| value * weight).collect();
        let weighted: Vec<Vec<f32>> = left.iter().map(weigh).collect();
        let weighted: Vec<&[f32]> = weighted.iter().map(Vec::as_slice).collect();
        kernels::cross_products(&weighted, right, out);
    }
}
