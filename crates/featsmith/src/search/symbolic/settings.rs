//! The constants of the evolution. Users set none of them.

use serde::Deserialize;

use super::Purpose;

/// The settings of the evolution of closed forms, which finds laws, and every feature where curves are not allowed.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(in crate::search) struct SymbolicSettings {
    /// Generations at effort 1 in search of a law, and where closed forms are all that there is.
    pub generations: (f64, f64),
    /// The multiple of its code length that a formula pays, in the same two cases.
    pub penalty: (f64, f64),
    /// The share of its naming that a formula pays where curves are not allowed. Many formulas say the same bend.
    pub naming: f64,
    /// Offspring by random variation in a generation.
    pub offspring: usize,
    /// Formulas whose best extension is sought by a histogram scan in a generation.
    pub scans: usize,
    /// The variables of a wide table that are favoured for what they say of the residual.
    pub shortlist: usize,
    /// Promising formulas kept beside the model.
    pub pool: usize,
    /// The generations for which a random offspring that was already tried is passed over.
    pub memory: usize,
    /// The most adds and swaps in a generation.
    pub moves: usize,
    /// Generations between gradient steps on the constants.
    pub tune_every: usize,
    /// The least damping of a gradient step.
    pub damping: f64,
    /// The share of its price that a formula must earn by a statistic that single rows cannot dominate.
    pub robustness: f64,
    /// The fewest rows that may carry a formula.
    pub support: f64,
    /// The precision of the prior on a standardised coefficient, for a number and for classes.
    pub ridge: (f64, f64),
}

impl Default for SymbolicSettings {
    fn default() -> Self {
        Self {
            generations: (20.0, 90.0),
            penalty: (1.5, 0.8),
            naming: 0.25,
            offspring: 70,
            scans: 10,
            shortlist: 40,
            pool: 20,
            memory: 4,
            moves: 4,
            tune_every: 3,
            damping: 1e-4,
            robustness: 0.5,
            support: 6.0,
            ridge: (10.0, 0.3),
        }
    }
}

impl SymbolicSettings {
    /// The generations at effort 1.
    pub(super) fn generations_for(&self, purpose: Purpose) -> f64 {
        match purpose {
            Purpose::Law => self.generations.0,
            Purpose::Features => self.generations.1,
        }
    }

    /// The multiple of its code length that a formula pays.
    pub(super) fn penalty_for(&self, purpose: Purpose) -> f64 {
        match purpose {
            Purpose::Law => self.penalty.0,
            Purpose::Features => self.penalty.1,
        }
    }
}
