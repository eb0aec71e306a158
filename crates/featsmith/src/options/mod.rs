//! Everything a user can set, and apart from that the context of a fit. Python sends both as JSON.

mod auto;
mod context;
mod few;
mod learner;
mod mfe;
mod points;
mod require;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use self::auto::*;
pub use self::context::{FitContext, FitFacts, FittedWith, Inherited, Intercept};
pub use self::few::*;
pub use self::learner::LearnerKind;
pub use self::mfe::*;
pub use self::points::Points;
pub(crate) use self::require::require;
use crate::Result;
use crate::derive::related::Declared;
use crate::objective::{Adjustments, LossOptions, Objective};
use crate::table::history::Span;
use crate::table::{Column, Table, TargetInfo, Task};

/// Settings common to all searches.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    /// The search, with its own settings.
    pub method: Method,
    /// The native learner, or `None` for the method's default. A caller's own learner overrides it.
    pub learner: Option<LearnerKind>,
    /// `None` infers the task from the target.
    pub task: Option<Task>,
    /// The loss of a regression, and its link.
    #[serde(flatten)]
    pub objective: LossOptions,
    /// The column that predictions are proportional to.
    pub exposure: Option<String>,
    /// The column that is added to the linear predictor.
    pub offset: Option<String>,
    /// The column of dates, which turns on history variables.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<String>,
    /// The columns that name a series.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub series: Vec<String>,
    /// The tables whose rows belong to those of the main one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub related: Vec<Declared>,
    /// The column that says when each prediction is made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cutoff: Option<String>,
    /// How far ahead one predicts, such as `1d`. With a `time`, `None` reads anything strictly earlier.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub horizon: Option<String>,
    /// Whether a weight of 7 stands for seven rows.
    pub count_weights: bool,
    /// Columns to read as categories, whatever they hold.
    pub categorical: Vec<String>,
    /// Values of a column that are codes and not quantities. An empty list says that the column has none.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub special_values: BTreeMap<String, Vec<f64>>,
    /// Columns to leave out.
    pub ignore: Vec<String>,
    /// Whether constructed features are clamped to their stored range.
    pub clip: bool,
    /// The number of validation folds.
    pub cv: usize,
    /// Whether new rows are a random draw like these, so that the fit does not look for entities or periods.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub shuffled: bool,
    /// A metric's name; `None` is R² or accuracy.
    pub scoring: Option<String>,
    /// The label that `threshold` applies to; `None` is the last of two.
    pub positive_class: Option<String>,
    /// The probability from which the positive class is predicted; `None` is one half.
    pub threshold: Option<f64>,
    /// Seconds after which the best model so far is returned.
    pub max_time: Option<f64>,
    /// `None` uses every core. It never changes the model, so it is not saved.
    #[serde(skip_serializing)]
    pub threads: Option<usize>,
    /// The seed of every random choice.
    pub seed: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            method: Method::Auto(AutoOptions::default()),
            learner: None,
            task: None,
            objective: LossOptions::default(),
            exposure: None,
            offset: None,
            time: None,
            series: Vec::new(),
            related: Vec::new(),
            cutoff: None,
            horizon: None,
            count_weights: false,
            categorical: Vec::new(),
            special_values: BTreeMap::new(),
            ignore: Vec::new(),
            clip: true,
            cv: 5,
            shuffled: false,
            scoring: None,
            positive_class: None,
            threshold: None,
            max_time: None,
            threads: None,
            seed: 0,
        }
    }
}

impl Options {
    /// Refuses values that make no sense whatever the data.
    pub fn check(&self) -> Result<()> {
        require(self.cv >= 2, "cv must be at least 2")?;
        require(self.threads != Some(0), "the number of threads must be at least 1")?;
        require(self.max_time.is_none_or(|time| time > 0.0), "max_time must be a positive number of seconds")?;
        let is_probability = self.threshold.is_none_or(|threshold| (0.0..=1.0).contains(&threshold));
        require(is_probability, "threshold must lie between 0 and 1")?;
        Objective::new(&self.objective, 0)?;
        let are_distinct = self.exposure.is_none() || self.exposure != self.offset;
        require(are_distinct, "one column cannot be both exposure and offset")?;
        let is_categorical = self.exposure.iter().chain(&self.offset).any(|name| self.categorical.contains(name));
        require(!is_categorical, "an exposure or offset cannot be categorical")?;
        let mut special_values = self.special_values.values().flatten();
        require(special_values.all(|value| value.is_finite()), "a special value must be a finite number")?;
        self.check_time()?;
        match &self.method {
            Method::Auto(auto) => auto.check(),
            Method::Few(few) => few.check(),
            Method::Mfe(mfe) => mfe.check(),
        }
    }

    fn check_time(&self) -> Result<()> {
        if let Some(horizon) = &self.horizon {
            Span::parse(horizon)?;
        }
        let is_linked = self.cutoff.is_some() || !self.related.is_empty();
        require(!is_linked || self.auto().is_some(), "related tables and a cutoff need the default search")?;
        let Some(time) = &self.time else {
            require(self.series.is_empty(), "a series needs a time")?;
            return require(self.horizon.is_none() || self.cutoff.is_some(), "a horizon needs a time or a cutoff");
        };
        require(
            self.cutoff.is_none(),
            "give a time or a cutoff; with a time, the cutoff is the time less the horizon",
        )?;
        require(self.auto().is_some(), "a time needs the default search")?;
        require(!self.shuffled, "shuffled folds cannot go with a time, whose folds look forward")?;
        let mut columns_with_roles =
            self.series.iter().chain(&self.categorical).chain(&self.ignore).chain(&self.exposure).chain(&self.offset);
        let is_only_time = columns_with_roles.all(|name| name != time);
        require(is_only_time, &format!("`{time}` is the time, so it cannot have another role or be ignored"))
    }

    /// Takes back what was said of a column's values, since it is no longer read.
    pub(crate) fn forget(&mut self, column: &str) {
        self.categorical.retain(|name| name != column);
        self.special_values.remove(column);
        if let Method::Auto(auto) = &mut self.method {
            auto.monotonic_cst.remove(column);
            auto.units.remove(column);
            auto.text_features.iter_mut().for_each(|named| named.retain(|name, _| name != column));
            auto.coordinates.take_if(|names| names.iter().any(|name| name == column));
            if let Some(Interactions::Lists(lists)) = &mut auto.interaction_cst {
                for list in lists {
                    list.retain(|name| name != column);
                }
            }
        }
    }

    /// The task that is named, or that some other option leaves no doubt of.
    pub fn implied_task(&self) -> Option<Task> {
        let needs_numbers = self.objective.for_numbers_only().is_some()
            || self.exposure.is_some()
            || self.learner.is_some_and(LearnerKind::has_own_loss);
        let needs_classes = matches!(self.method, Method::Mfe(_));
        if self.task.is_some() {
            self.task
        } else if needs_classes {
            Some(Task::Classification)
        } else if needs_numbers {
            Some(Task::Regression)
        } else {
            None
        }
    }

    /// The task that the options imply, or else the one that the target suggests.
    pub fn task_for(&self, target: &Column) -> Task {
        self.implied_task().unwrap_or_else(|| Task::infer(target))
    }

    /// The exposures and offsets of a table's rows.
    pub(crate) fn adjustments(&self, facts: FitFacts, table: &Table, target: &TargetInfo) -> Result<Adjustments> {
        let negates_offsets = self.negates_offsets(facts, target);
        Adjustments::read(table, self.exposure.as_deref(), self.offset.as_deref(), negates_offsets)
    }

    /// Whether the user's offsets are log odds of the first of two classes, and so come off the learner's predictor.
    pub(crate) fn negates_offsets(&self, facts: FitFacts, target: &TargetInfo) -> bool {
        let is_first_positive = self.positive_class.as_ref().is_some_and(|label| matches!(target.class(label), Ok(0)));
        is_first_positive != facts.offset_is_reversed
    }

    /// The settings of the default search, if that is the method.
    pub fn auto(&self) -> Option<&AutoOptions> {
        if let Method::Auto(settings) = &self.method { Some(settings) } else { None }
    }

    /// The native learner in force.
    pub fn learner(&self) -> LearnerKind {
        self.learner.unwrap_or(match self.method {
            Method::Auto(_) => LearnerKind::Linear,
            Method::Few(_) => LearnerKind::Lasso,
            Method::Mfe(_) => LearnerKind::Tree,
        })
    }
}

/// Which search proposes the features.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    /// The default search.
    Auto(AutoOptions),
    /// La Cava & Moore 2017.
    Few(FewOptions),
    /// Shafti & Pérez 2007.
    Mfe(MfeOptions),
}

impl Method {
    /// `auto`, `few` or `mfe`.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Auto(_) => "auto",
            Self::Few(_) => "few",
            Self::Mfe(_) => "mfe",
        }
    }
}
