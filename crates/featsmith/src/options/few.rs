//! Settings of the `few` search.

use serde::{Deserialize, Serialize};

use super::require::require;
use crate::error::choose;
use crate::formula::{Op, Operators};
use crate::table::Task;
use crate::{Error, Result};

/// The largest population.
const MOST_FEATURES: usize = 20_000;
/// The deepest formula whose full tree, with its columns' units written out, can still be saved.
const MOST_DEPTH: usize = 8;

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
    /// The per-case fitness: `mse`, `mae`, `log_loss` or `entropy`; `None` suits it to the learner.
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

/// How survivors are chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Survival {
    /// By their errors on cases taken in random order.
    EpsilonLexicase,
    /// By their mean error, a few at a time.
    Tournament,
}

/// One feature's error on one case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CaseError {
    /// The squared error on a row.
    Squared,
    /// The absolute error on a row.
    Absolute,
    /// Minus the log of the probability that the feature alone gives to a row's class.
    LogLoss,
    /// The entropy of the classes of a few random rows, after the best cut by the feature.
    Entropy,
}

impl FewOptions {
    pub(super) fn check(&self) -> Result<()> {
        let rates = [self.mutation_rate, self.crossover_rate];
        let are_shares = rates.iter().all(|rate| (0.0..=1.0).contains(rate));
        require(are_shares, "mutation_rate and crossover_rate must lie between 0 and 1")?;
        require(rates != [0.0; 2], "mutation_rate and crossover_rate cannot both be 0")?;
        require(self.generations >= 1, "generations must be at least 1")?;
        require((1..=MOST_DEPTH).contains(&self.max_depth), &format!("max_depth must lie between 1 and {MOST_DEPTH}"))?;
        require(self.tourn_size >= 1, "tourn_size must be at least 1")?;
        require(self.max_stall >= 1, "max_stall must be at least 1")?;
        self.population(1)?;
        self.survival()?;
        self.ops(Task::Regression)?;
        Ok(())
    }

    /// The size of the population for a table that has `columns` raw inputs.
    pub fn population(&self, columns: usize) -> Result<usize> {
        let text = self.population_size.trim();
        let size = parse_population(text, columns);
        size.ok_or_else(|| {
            Error::Usage(format!(
                "population_size must be a whole number from 1 to {MOST_FEATURES}, or a multiple of the number of \
                 columns such as 3x, not `{text}`"
            ))
        })
    }

    /// Reads `sel`.
    pub fn survival(&self) -> Result<Survival> {
        let choices = [("epsilon_lexicase", Survival::EpsilonLexicase), ("tournament", Survival::Tournament)];
        choose("sel", &self.sel, &choices)
    }

    /// Reads `fit_choice`, where it is given.
    pub fn case_error(&self, task: Task) -> Result<Option<CaseError>> {
        let Some(name) = &self.fit_choice else { return Ok(None) };
        match task {
            Task::Regression => {
                let choices = [("mse", CaseError::Squared), ("mae", CaseError::Absolute)];
                choose("fit_choice for a regression", name, &choices).map(Some)
            }
            Task::Classification => {
                let choices = [("log_loss", CaseError::LogLoss), ("entropy", CaseError::Entropy)];
                choose("fit_choice for classes", name, &choices).map(Some)
            }
        }
    }

    /// Reads `operators`.
    pub fn ops(&self, task: Task) -> Result<Vec<Op>> {
        let usual = match task {
            Task::Regression => "paper",
            Task::Classification => "paper,lt,gt,and,or,not,xor",
        };
        let ops = match &self.operators {
            Some(names) => Operators::parse(names)?.ops,
            None => Operators::parse(&[usual])?.ops,
        };
        require(!ops.is_empty(), "the method `few` needs at least one operator, and builds no lookup tables")?;
        Ok(ops)
    }
}

/// The size that a whole number gives, or a multiple of `columns` such as `3x`.
fn parse_population(text: &str, columns: usize) -> Option<usize> {
    let Some(multiple) = text.strip_suffix(['x', 'X']) else {
        return text.parse().ok().filter(|size| (1..=MOST_FEATURES).contains(size));
    };
    let multiple =
        multiple.parse::<f64>().ok().filter(|&multiple| multiple > 0.0 && multiple <= MOST_FEATURES as f64)?;
    let size = (multiple * columns as f64).round() as usize;
    Some(size.clamp(1, MOST_FEATURES))
}
