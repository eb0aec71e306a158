//! The scores of a model and the record of its search.

use serde::{Deserialize, Serialize};

/// Why a search ended early.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    /// `max_time` ran out.
    TimeLimit,
    /// The user interrupted it.
    Interrupted,
}

/// Something that the user should hear about a fit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Note {
    /// Whether it calls for action. Python raises these as warnings.
    pub warning: bool,
    /// One sentence.
    pub text: String,
}

impl Note {
    /// A fact.
    pub fn remark(text: impl Into<String>) -> Self {
        Self { warning: false, text: text.into() }
    }

    /// A reason for doubt.
    pub fn warning(text: impl Into<String>) -> Self {
        Self { warning: true, text: text.into() }
    }
}

/// One point in the progress of a search.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Generation {
    /// Counted from 0, the start.
    pub generation: usize,
    /// Higher is better; [`Evidence::history_measure`] says what it is.
    pub score: f64,
    /// The features in use.
    pub features: usize,
    /// One minus the mean squared correlation between the population's features, where it was tracked.
    pub diversity: Option<f64>,
}

/// How much of one order of column subsets was tried.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Scan {
    /// Columns in a subset.
    pub order: usize,
    /// Subsets tried.
    pub scanned: f64,
    /// Subsets that there are.
    pub total: f64,
}

/// How good a model is. A score is absent when the fit was stopped before it could be measured.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Evidence {
    /// The metric's name. Higher is always better.
    pub metric: String,
    /// The learner on the raw columns: the mean of `baseline_fold_scores`.
    pub baseline_score: Option<f64>,
    /// The learner with the features, on rows that did not choose them: the mean of `fold_scores`.
    pub validation_score: Option<f64>,
    /// With the features, fold by fold.
    pub fold_scores: Vec<f64>,
    /// On the raw columns, on the same folds.
    pub baseline_fold_scores: Vec<f64>,
    /// How the scores were measured, as a sentence.
    pub method: String,
    /// The training rows.
    pub rows: usize,
    /// Independent searches whose results were pooled; 0 for a method without islands.
    pub islands: usize,
    /// The search's progress, thinned to a bounded length.
    pub history: Vec<Generation>,
    /// What the history's score is, such as `training R²`.
    pub history_measure: String,
    /// The exhaustive scans for interactions.
    pub scans: Vec<Scan>,
    /// Why the search ended early, if it did.
    pub stopped: Option<Stop>,
    /// What else the user should know.
    pub notes: Vec<Note>,
}

impl Evidence {
    /// The evidence of a model from the ladder, which has one score and no folds.
    pub(super) fn of_smaller(&self, score: Option<f64>) -> Self {
        Self { validation_score: score, fold_scores: Vec::new(), ..self.clone() }
    }
}
