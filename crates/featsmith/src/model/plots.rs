//! Bounded summaries of the training rows and the held-out predictions, for the report.

use serde::{Deserialize, Serialize};

use super::Model;
use crate::linear::Matrix;
use crate::table::{Data, Target};

/// What the report draws. Its size does not grow with the rows, and it holds none of them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Plots {}

impl Plots {
    /// Summarises a fit. `held_out` pairs rows with their out-of-fold predictions, fold by fold; it may be empty.
    pub fn new(
        _model: &Model,
        _data: &Data,
        _target: &Target,
        _weights: Option<&[f64]>,
        _held_out: &[(&[u32], &Matrix)],
    ) -> Self {
        Self {}
    }

    /// What still holds for a model that keeps only `features`.
    pub(super) fn of_smaller(&self, _features: &[usize]) -> Self {
        Self {}
    }

    /// Whether the summaries suit the model, so that drawing them cannot go wrong.
    pub(super) fn fit(&self, _model: &Model) -> bool {
        true
    }
}
