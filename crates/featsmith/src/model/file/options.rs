//! The file's `options`, which hold the facts of the fit among the user's options.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::objective::LossOptions;
use crate::options::{FitFacts, FittedWith, LearnerKind, Method, Options};
use crate::table::Task;

/// The keys of the file's `options`, in their order.
#[derive(Serialize)]
pub struct SavedOptions {
    method: Method,
    learner: Option<LearnerKind>,
    task: Option<Task>,
    #[serde(flatten)]
    objective: LossOptions,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    centers_on_medians: bool,
    exposure: Option<String>,
    offset: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    offset_is_reversed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    time: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    series: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    horizon: Option<String>,
    count_weights: bool,
    #[serde(skip_serializing_if = "FittedWith::is_nothing")]
    fitted_with: FittedWith,
    categorical: Vec<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    special_values: BTreeMap<String, Vec<f64>>,
    ignore: Vec<String>,
    clip: bool,
    cv: usize,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    shuffled: bool,
    scoring: Option<String>,
    positive_class: Option<String>,
    threshold: Option<f64>,
    max_time: Option<f64>,
    seed: u64,
}

impl SavedOptions {
    /// Everything but the number of threads, which never changes a model.
    pub fn new(options: Options, facts: FitFacts) -> Self {
        let Options {
            method,
            learner,
            task,
            objective,
            exposure,
            offset,
            time,
            series,
            horizon,
            count_weights,
            categorical,
            special_values,
            ignore,
            clip,
            cv,
            shuffled,
            scoring,
            positive_class,
            threshold,
            max_time,
            threads: _,
            seed,
        } = options;
        let FitFacts { centers_on_medians, offset_is_reversed, fitted_with } = facts;
        Self {
            method,
            learner,
            task,
            objective,
            centers_on_medians,
            exposure,
            offset,
            offset_is_reversed,
            time,
            series,
            horizon,
            count_weights,
            fitted_with,
            categorical,
            special_values,
            ignore,
            clip,
            cv,
            shuffled,
            scoring,
            positive_class,
            threshold,
            max_time,
            seed,
        }
    }
}

/// The facts among the `options` of a file of the present format.
pub(super) fn facts_in(text: &str) -> serde_json::Result<FitFacts> {
    #[derive(Deserialize)]
    struct File {
        options: FitFacts,
    }
    serde_json::from_str::<File>(text).map(|file| file.options)
}
