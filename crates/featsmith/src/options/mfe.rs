//! Settings of the `mfe` search.

use serde::{Deserialize, Serialize};

use super::require::require;
use crate::Result;
use crate::error::choose;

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

/// What the genetic algorithm minimises.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fitness {
    /// The rows that the features leave inconsistent, plus the length of their tables.
    Mdl,
    /// The entropy of the class, given the features.
    Entropy,
    /// The learner's cross-validated error on the features.
    Error,
}

impl MfeOptions {
    pub(crate) fn fitness(&self) -> Result<Fitness> {
        let choices = [("mdl", Fitness::Mdl), ("entropy", Fitness::Entropy), ("error", Fitness::Error)];
        choose("fitness", &self.fitness, &choices)
    }

    pub(super) fn check(&self) -> Result<()> {
        self.fitness()?;
        require((2..=100_000).contains(&self.population_size), "population_size must lie between 2 and 100000")?;
        require(self.max_stall >= 1, "max_stall must be at least 1")?;
        require((1..=100).contains(&self.max_subsets), "max_subsets must lie between 1 and 100")?;
        require((1..=32).contains(&self.max_subset_size), "max_subset_size must lie between 1 and 32")
    }
}
