//! The rows of one search, in `f32`.

use std::sync::Arc;

use super::SymbolicProblem;
use super::shapes::SCAN_BINS;
use super::space::Space;
use crate::objective::{Objective, Response};
use crate::table::{Data, Task, all_rows, stats};
use crate::threads::each;
use crate::vector::vectorised;

/// Rows to fit, and how much an error on them costs.
pub(super) struct SymbolicSample {
    pub data: Data<f32>,
    /// Each variable's bin on each row; empty where it is not scanned.
    pub bins: Vec<Vec<u8>>,
    /// For each linear predictor, what its mean should be.
    pub responses: Vec<Vec<f32>>,
    /// With mean 1.
    pub weights: Vec<f32>,
    /// Whether all weights are 1.
    pub is_uniform: bool,
    /// What is added to the one linear predictor.
    pub offsets: Option<Arc<Vec<f32>>>,
    pub objective: Objective,
    /// The response again in `f64`, where the objective adapts to it.
    pub exact_response: Option<Response>,
    /// How many independent rows these stand for.
    pub effective_rows: f64,
    /// The precision of the prior on a standardised coefficient.
    pub prior: f64,
}

impl SymbolicSample {
    pub fn new(space: &Space, problem: &SymbolicProblem) -> Self {
        let SymbolicProblem { response, objective, .. } = *problem;
        let rows = problem.data.rows();
        let data: Data<f32> = space.data.take(&all_rows(rows));
        let weights = with_mean_one(response.weights.as_deref(), rows);
        let squared_weights: f64 = weights.iter().map(|&weight| f64::from(weight).powi(2)).sum();
        let (prior_for_numbers, prior_for_classes) = space.settings.ridge;
        Self {
            bins: each(space.schema.ids(), |id| bins(space, id, data.filled(id))),
            responses: response.values.columns().map(narrowed).collect(),
            offsets: response.offsets.as_deref().map(|offsets| Arc::new(narrowed(offsets))),
            is_uniform: weights.iter().all(|&weight| weight == 1.0),
            effective_rows: (rows as f64).powi(2) / squared_weights,
            prior: match objective.task() {
                Task::Regression => prior_for_numbers,
                Task::Classification => prior_for_classes,
            },
            data,
            weights,
            objective: objective.clone(),
            exact_response: objective.is_adaptive().then(|| response.clone()),
        }
    }

    pub fn rows(&self) -> usize {
        self.data.rows()
    }

    /// The number of linear predictors.
    pub fn outputs(&self) -> usize {
        self.responses.len()
    }

    /// Whether every row has the same weight in a Newton step, whatever the model.
    pub fn is_unweighted(&self) -> bool {
        self.is_uniform && self.objective.is_quadratic()
    }
}

fn narrowed(values: &[f64]) -> Vec<f32> {
    values.iter().map(|&value| value as f32).collect()
}

fn with_mean_one(weights: Option<&[f64]>, rows: usize) -> Vec<f32> {
    let mean = weights.map_or(1.0, |weights| stats::mean(weights, None));
    (0..rows).map(|row| (stats::weight(weights, row) / mean) as f32).collect()
}

fn bins(space: &Space, id: u32, values: &[f32]) -> Vec<u8> {
    match space.schema.variable(id).levels() {
        Some(levels) if levels.len() >= SCAN_BINS => Vec::new(),
        Some(levels) => values.iter().map(|&code| if code >= 0.0 { code as u8 } else { levels.len() as u8 }).collect(),
        None => count_edges_below(&space.grid(id).edges, values),
    }
}

fn count_edges_below(edges: &[f64], values: &[f32]) -> Vec<u8> {
    let mut counts = vec![0; values.len()];
    vectorised(
        #[inline(always)]
        || {
            for edge in edges.iter().map(|&edge| edge as f32) {
                for (count, &value) in counts.iter_mut().zip(values) {
                    *count += u8::from(edge < value);
                }
            }
        },
    );
    counts
}
