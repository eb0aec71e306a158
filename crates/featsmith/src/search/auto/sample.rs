//! The rows of one search, in `f32`, with the cost of describing their target.

use rayon::prelude::*;

use super::space::{SCAN_BINS, Space};
use crate::eval::vectorised;
use crate::linear::{Link, Matrix};
use crate::search::Problem;
use crate::table::{Data, stats};

/// Squared errors below this share of the target's variance are `f32` rounding, and not worth a feature.
const PRECISION: f64 = 1e-10;

/// Rows to fit, and how much an error on them costs.
pub(super) struct Sample {
    pub data: Data<f32>,
    /// Each variable's bin on each row; empty where it is not scanned.
    pub bins: Vec<Vec<u8>>,
    /// What each sum's mean should be.
    pub goals: Vec<Vec<f32>>,
    /// With mean 1.
    pub weights: Vec<f32>,
    /// Whether all weights are 1.
    pub is_uniform: bool,
    pub link: Link,
    /// How many independent rows these stand for.
    pub count: f64,
    /// Noise that counts toward the mean deviance though the goals do not show it.
    pub hidden_noise: f64,
    /// The precision of the prior on a standardised coefficient.
    pub prior: f64,
}

impl Sample {
    /// `data` is in the search's units, and `goals` in the target's.
    pub fn new(space: &Space, data: Data<f32>, goals: &Matrix, weights: Option<&[f64]>, link: Link) -> Self {
        let (rows, (center, scale)) = (data.rows(), space.target_scaling);
        let scale = if scale > 0.0 { scale } else { 1.0 };
        let mean_weight = weights.map_or(1.0, |weights| stats::mean(weights, None));
        let weights: Vec<f32> = (0..rows).map(|row| (stats::weight(weights, row) / mean_weight) as f32).collect();
        let squares: f64 = weights.iter().map(|&weight| f64::from(weight).powi(2)).sum();
        Self {
            bins: space.schema.ids().into_par_iter().map(|id| bins(space, id, data.filled(id))).collect(),
            goals: goals
                .columns()
                .map(|goal| goal.iter().map(|value| ((value - center) / scale) as f32).collect())
                .collect(),
            is_uniform: weights.iter().all(|&weight| weight == 1.0),
            count: (rows as f64).powi(2) / squares,
            hidden_noise: 0.0,
            prior: if matches!(link, Link::Identity | Link::Log) {
                space.recipe.quantity_ridge
            } else {
                space.recipe.ridge
            },
            data,
            weights,
            link,
        }
    }

    /// Rows of the problem with their true target.
    pub fn of_rows(space: &Space, problem: &Problem, rows: &[u32]) -> Self {
        let goals = problem.link.goals(&problem.target.take(rows));
        Self::new(space, space.data.take(rows), &goals, problem.weights_of(rows).as_deref(), problem.link)
    }

    pub fn rows(&self) -> usize {
        self.data.rows()
    }

    /// Whether the size of the noise is unknown, as for quantities and unlike for classes.
    pub fn is_quantity(&self) -> bool {
        matches!(self.link, Link::Identity | Link::Log)
    }

    fn mean_deviance(&self, loss: f64) -> f64 {
        2.0 * loss.max(0.0) / self.rows() as f64 + self.hidden_noise + PRECISION
    }

    /// The code length in nats of the goals, given a model with this total loss.
    pub fn nats(&self, loss: f64) -> f64 {
        if self.is_quantity() { 0.5 * self.count * self.mean_deviance(loss).ln() } else { loss / self.dispersion(loss) }
    }

    /// The loss that is worth one nat, near a model with this total loss.
    pub fn dispersion(&self, loss: f64) -> f64 {
        self.rows() as f64 / self.count * if self.is_quantity() { self.mean_deviance(loss) } else { 1.0 }
    }
}

fn bins(space: &Space, id: u32, values: &[f32]) -> Vec<u8> {
    match space.schema.variable(id).levels() {
        Some(levels) if levels.len() >= SCAN_BINS => Vec::new(),
        Some(levels) => values.iter().map(|&code| if code >= 0.0 { code as u8 } else { levels.len() as u8 }).collect(),
        None => {
            let mut bins = vec![0; values.len()];
            vectorised(
                #[inline(always)]
                || {
                    for edge in space.grid(id).edges.iter().map(|&edge| edge as f32) {
                        for (bin, &value) in bins.iter_mut().zip(values) {
                            *bin += u8::from(edge < value);
                        }
                    }
                },
            );
            bins
        }
    }
}
