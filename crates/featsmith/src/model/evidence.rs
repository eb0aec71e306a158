//! The scores of a model and the record of its search.

use serde::{Deserialize, Serialize};

use crate::control::Watch;
use crate::table::stats;

/// Why a search ended early.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    /// `max_time` ran out.
    TimeLimit,
    /// The user interrupted it.
    Interrupted,
}

impl Stop {
    /// What has cut the work under this watch short, if anything has.
    pub fn of(watch: &Watch) -> Option<Self> {
        if watch.interrupted() {
            Some(Self::Interrupted)
        } else if watch.timed_out() {
            Some(Self::TimeLimit)
        } else {
            None
        }
    }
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

/// One metric on the held-out rows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Score {
    /// The metric's name. Higher is always better.
    pub metric: String,
    /// The learner on the raw columns: the mean of `baseline_folds`.
    pub baseline: Option<f64>,
    /// The learner with the features: the mean of `folds`, where they are known.
    pub validation: Option<f64>,
    /// The readable model alone, where another learner was weighed against it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub readable: Option<f64>,
    /// On the raw columns, fold by fold.
    pub baseline_folds: Vec<f64>,
    /// With the features, on the same folds.
    pub folds: Vec<f64>,
}

impl Score {
    /// The score of these folds. There are none where the fit was stopped first.
    pub fn of_folds(metric: String, baseline_folds: Vec<f64>, readable_folds: &[f64], folds: Vec<f64>) -> Self {
        let mean = |scores: &[f64]| (!scores.is_empty()).then(|| stats::mean(scores, None));
        Self {
            metric,
            baseline: mean(&baseline_folds),
            validation: mean(&folds),
            readable: mean(readable_folds),
            baseline_folds,
            folds,
        }
    }
}

/// A forecast that takes no model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Naive {
    /// `last value`, `last season`, `last season with growth` or `base alone`.
    pub title: String,
    /// The history variable that it is.
    pub formula: String,
    /// Its held-out score by [`Evidence::lead`], if that is finite.
    pub score: Option<f64>,
    /// As [`Evidence::percentage_error`].
    pub percentage_error: Option<f64>,
}

/// How good a model is. A score is absent when the fit was stopped before it could be measured.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Evidence {
    /// The name of the metric that the fit was judged by.
    pub metric: String,
    /// Each metric that suits the task, with `metric` among them. The one that tells most is first.
    pub scores: Vec<Score>,
    /// For a number with a time: the total size of the held-out errors, as a share of that of the targets.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub percentage_error: Option<f64>,
    /// For a regular series of numbers: the forecasts to beat, on the same folds.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub naive: Vec<Naive>,
    /// How the scores were measured, as a sentence.
    pub method: String,
    /// The training rows.
    pub rows: usize,
    /// The folds that were searched on their own, for [`super::Feature::islands`].
    pub islands: usize,
    /// The search's progress, thinned to a bounded length.
    pub history: Vec<Generation>,
    /// What the history's score is, such as `training R²`.
    pub history_measure: String,
    /// The exhaustive scans for interactions.
    pub scans: Vec<Scan>,
    /// Why the search ended early, if it did.
    pub stopped: Option<Stop>,
    /// The values of the target that were taken to be wrong. No fit read their rows, and no later learner may.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub wrong_targets: Vec<f64>,
    /// What else the user should know.
    pub notes: Vec<Note>,
}

impl Evidence {
    /// The score by [`Evidence::metric`].
    pub fn in_force(&self) -> Score {
        self.scores.iter().find(|score| score.metric == self.metric).cloned().unwrap_or_default()
    }

    /// The score by the metric that tells most.
    pub fn lead(&self) -> Score {
        self.scores.first().cloned().unwrap_or_default()
    }

    /// What is left of it once the learner has been fitted to so many other rows.
    pub(super) fn of_other_rows(&self, rows: usize) -> Self {
        let unmeasured = |score: &Score| Score { metric: score.metric.clone(), ..Score::default() };
        Self {
            metric: self.metric.clone(),
            scores: self.scores.iter().map(unmeasured).collect(),
            method: "The learner was fitted anew to other rows, and has no held-out score.".to_owned(),
            rows,
            islands: self.islands,
            ..Self::default()
        }
    }

    /// The evidence of a model from the ladder, which has at most its score by `metric` and by the lead, and no folds.
    pub(super) fn of_smaller(&self, score: Option<f64>, lead_score: Option<f64>) -> Self {
        let smaller = |(rank, full): (usize, &Score)| {
            let validation = if full.metric == self.metric {
                score
            } else if rank == 0 {
                lead_score
            } else {
                None
            };
            Score { validation, readable: None, folds: Vec::new(), ..full.clone() }
        };
        Self { scores: self.scores.iter().enumerate().map(smaller).collect(), percentage_error: None, ..self.clone() }
    }
}
