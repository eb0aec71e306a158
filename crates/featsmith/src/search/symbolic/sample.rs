//! The rows of one search, in `f32`.

use std::sync::Arc;

use super::SymbolicProblem;
use super::shapes::SCAN_BINS;
use super::space::Space;
use crate::eval::vectorised;
use crate::objective::{Objective, Response};
use crate::table::{Data, all_rows, stats};
use crate::threads::each;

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
    /// The precision of the prior on a standardised coefficient.
    pub prior: f64,
}

impl Sample {
    pub fn new(space: &Space, problem: &SymbolicProblem) -> Self {
        let (rows, response, objective) = (problem.data.rows(), problem.response.clone(), problem.objective);
        let data: Data<f32> = space.data.take(&all_rows(rows));
        let (weights, narrow) =
            (response.weights.as_deref(), |values: &[f64]| values.iter().map(|&v| v as f32).collect());
        let mean_weight = weights.map_or(1.0, |weights| stats::mean(weights, None));
        let weights: Vec<f32> = (0..rows).map(|row| (stats::weight(weights, row) / mean_weight) as f32).collect();
        let squares: f64 = weights.iter().map(|&weight| f64::from(weight).powi(2)).sum();
        Self {
            bins: each(space.schema.ids(), |id| bins(space, id, data.filled(id))),
            goals: response.goals.columns().map(narrow).collect(),
            offsets: response.offsets.as_deref().map(|offsets| Arc::new(narrow(offsets))),
            is_uniform: weights.iter().all(|&weight| weight == 1.0),
            count: (rows as f64).powi(2) / squares,
            prior: if objective.has_classes() { space.config.ridge.1 } else { space.config.ridge.0 },
            data,
            weights,
            objective: objective.clone(),
            response: objective.is_adaptive().then_some(response),
        }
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
