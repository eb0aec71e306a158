//! Settings of the `mfe` search.

use serde::{Deserialize, Serialize};

use super::require;
use crate::Result;

/// MFE's settings, under the names of its Python arguments.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MfeOptions {
    /// `mdl`, `entropy` or `error`.
    pub fitness: String,
    /// Individuals in a generation.
    pub population_size: usize,
    /// The most generations.
    pub generations: usize,
    /// Generations without a fitter individual after which the search ends.
    pub max_stall: usize,
    /// The most subsets in an individual.
    pub max_subsets: usize,
    /// The most columns in a subset.
    pub max_subset_size: usize,
}

impl Default for MfeOptions {
    fn default() -> Self {
        Self {
            fitness: "mdl".to_owned(),
            population_size: 100,
            generations: 350,
            max_stall: 100,
            max_subsets: 5,
            max_subset_size: 6,
        }
    }
}

impl MfeOptions {
    pub(super) fn check(&self) -> Result<()> {
        require(self.max_subsets >= 1, "max_subsets must be at least 1")
    }
}
