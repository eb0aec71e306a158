//! The scale of a scorecard.

use std::f64::consts::LN_2;

use serde::{Deserialize, Serialize};

use super::require;
use crate::Result;

/// Beyond this, doubles would no longer count whole points.
const MOST_POINTS: f64 = 1e9;

/// A row has `score` points where the odds against the positive class are `odds` to 1, and `to_double` more for each
/// doubling of those.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the sentence above names each")]
pub struct Points {
    pub score: f64,
    pub odds: f64,
    pub to_double: f64,
}

impl Points {
    /// Refuses numbers that make no scale.
    pub fn check(self) -> Result<()> {
        let is_in_range = |value: f64| (1.0 / MOST_POINTS..=MOST_POINTS).contains(&value);
        require(
            self.score.abs() <= MOST_POINTS && is_in_range(self.odds) && is_in_range(self.to_double),
            "points need a score, the odds there and the points that double them, as in 600, 50, 20; the last two are positive",
        )
    }

    /// What one point takes off the log odds of the positive class.
    pub fn step(self) -> f64 {
        LN_2 / self.to_double
    }

    /// The points at even odds.
    pub fn at_even_odds(self) -> f64 {
        self.score - self.odds.ln() / self.step()
    }

    /// The whole points that an effect on those log odds adds.
    pub fn of_effect(self, effect: f64) -> f64 {
        (-effect / self.step()).round() + 0.0
    }

    /// The whole points of a row that has these log odds.
    pub fn of_log_odds(self, log_odds: f64) -> f64 {
        (self.at_even_odds() - log_odds / self.step()).round() + 0.0
    }

    /// The nearest effect that is whole points.
    pub fn whole_effect(self, effect: f64) -> f64 {
        0.0 - self.step() * self.of_effect(effect)
    }

    /// The nearest log odds that are whole points.
    pub fn whole_log_odds(self, log_odds: f64) -> f64 {
        self.step() * (self.at_even_odds() - self.of_log_odds(log_odds))
    }
}
