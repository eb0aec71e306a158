//! The rows of one search, in `f32`.

use std::sync::Arc;

use rayon::prelude::*;

use super::space::{SCAN_BINS, Space};
use crate::eval::vectorised;
use crate::objective::{Objective, Response};
use crate::search::Problem;
use crate::table::{Data, stats};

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
    /// What is added to the one sum.
    pub offsets: Option<Arc<Vec<f32>>>,
    pub objective: Objective,
    /// The goals again in `f64`, where the objective adapts to them.
    pub response: Option<Response>,
    /// How many independent rows these stand for.
    pub count: f64,
    /// Noise that counts toward the mean deviance though the goals do not show it.
    pub hidden_noise: f64,
    /// The precision of the prior on a standardised coefficient.
    pub prior: f64,
}

impl Sample {
    /// `data` is in the search's units, and the goals in the target's.
    pub fn new(space: &Space, data: Data<f32>, response: Response, objective: &Objective) -> Self {
        let (rows, (center, scale)) = (data.rows(), space.target_scaling);
        let response = response.scaled((center, if scale > 0.0 { scale } else { 1.0 }));
        let (weights, narrow) =
            (response.weights.as_deref(), |values: &[f64]| values.iter().map(|&v| v as f32).collect());
        let mean_weight = weights.map_or(1.0, |weights| stats::mean(weights, None));
        let weights: Vec<f32> = (0..rows).map(|row| (stats::weight(weights, row) / mean_weight) as f32).collect();
        let squares: f64 = weights.iter().map(|&weight| f64::from(weight).powi(2)).sum();
        Self {
            bins: space.schema.ids().into_par_iter().map(|id| bins(space, id, data.filled(id))).collect(),
            goals: response.goals.columns().map(narrow).collect(),
            offsets: response.offsets.as_deref().map(|offsets| Arc::new(narrow(offsets))),
            is_uniform: weights.iter().all(|&weight| weight == 1.0),
            count: (rows as f64).powi(2) / squares,
            hidden_noise: 0.0,
            prior: if objective.has_classes() { space.recipe.ridge } else { space.recipe.quantity_ridge },
            data,
            weights,
            objective: objective.clone(),
            response: objective.is_adaptive().then_some(response),
        }
    }

    /// Rows of the problem with their true target.
    pub fn of_rows(space: &Space, problem: &Problem, rows: &[u32]) -> Self {
        Self::new(space, space.data.take(rows), problem.response(rows), &problem.objective)
    }

    pub fn rows(&self) -> usize {
        self.data.rows()
    }

    /// Whether the target is a number.
    pub fn is_quantity(&self) -> bool {
        !self.objective.has_classes()
    }

    /// Whether every row has the same weight in a Newton step, whatever the model.
    pub fn is_unweighted(&self) -> bool {
        self.is_uniform && self.objective.is_quadratic()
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
