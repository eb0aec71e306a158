//! Settings of the `few` search.

use serde::{Deserialize, Serialize};

use super::require;
use crate::Result;

/// FEW's settings, under the names of its Python arguments. The defaults are the paper's Table 1.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FewOptions {
    /// A number of features, or a multiple of the column count such as `3x`.
    pub population_size: String,
    /// The most generations.
    pub generations: usize,
    /// The share of offspring made by point mutation.
    pub mutation_rate: f64,
    /// The share of offspring made by subtree crossover.
    pub crossover_rate: f64,
    /// The most operators between a formula's root and a leaf.
    pub max_depth: usize,
    /// Survival: `epsilon_lexicase` or `tournament`.
    pub sel: String,
    /// The size of a tournament.
    pub tourn_size: usize,
    /// The per-case fitness; `None` suits it to the learner.
    pub fit_choice: Option<String>,
    /// Whether a slope and an intercept are fitted before a feature's error is taken.
    pub scale_fitness: bool,
    /// Whether the fittest feature always survives.
    pub elitism: bool,
    /// Whether the raw columns that the first model uses join the first population.
    pub seed_with_ml: bool,
    /// Generations without a better model after which the search ends.
    pub max_stall: usize,
    /// Whether random constants are leaves.
    pub erc: bool,
    /// Presets and operator names; `None` is the paper's, with the Boolean operators for classes.
    pub operators: Option<Vec<String>>,
    /// Whether the history records the diversity of each generation.
    pub track_diversity: bool,
}

impl Default for FewOptions {
    fn default() -> Self {
        Self {
            population_size: "3x".to_owned(),
            generations: 100,
            mutation_rate: 0.5,
            crossover_rate: 0.5,
            max_depth: 2,
            sel: "epsilon_lexicase".to_owned(),
            tourn_size: 2,
            fit_choice: None,
            scale_fitness: true,
            elitism: true,
            seed_with_ml: true,
            max_stall: 100,
            erc: false,
            operators: None,
            track_diversity: false,
        }
    }
}

impl FewOptions {
    pub(super) fn check(&self) -> Result<()> {
        require(self.tourn_size >= 1, "tourn_size must be at least 1")
    }
}
