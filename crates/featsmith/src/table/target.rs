//! The column to predict.

use serde::{Deserialize, Serialize};

use super::matching::match_levels;
use super::{Column, Kind, gather, sorted_levels, stats};
use crate::{Error, Result};

/// Integer targets with at most this many values are taken for classes, unless the user names the task.
const MOST_INFERRED_CLASSES: usize = 10;
/// The rows that each value needs on average to be a class, where the values look like readings of a scale.
const ROWS_FOR_EACH_READING: usize = 30;
/// The most classes that a target may have.
pub const MOST_CLASSES: usize = 1000;

/// What kind of answer is wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    /// A number.
    Regression,
    /// One of several labels.
    Classification,
}

impl Task {
    /// Whether the answer is a number.
    pub fn is_regression(self) -> bool {
        self == Self::Regression
    }

    /// Whether the answer is a label.
    pub fn is_classification(self) -> bool {
        self == Self::Classification
    }

    /// Text, Booleans and a few whole numbers that repeat enough are classes; other numbers are quantities.
    pub fn infer(target: &Column) -> Self {
        if target.kind() != Kind::Number {
            return Self::Classification;
        }
        let Ok(values) = target.as_numbers(Kind::Number) else { return Self::Regression };
        let mut distinct: Vec<f64> = Vec::new();
        for value in values.iter().filter(|value| !value.is_nan()) {
            if !distinct.contains(value) {
                if value.fract() != 0.0 || distinct.len() == MOST_INFERRED_CLASSES {
                    return Self::Regression;
                }
                distinct.push(*value);
            }
        }
        let repeats = values.len() >= rows_for_each_class(&distinct) * distinct.len();
        if distinct.len() >= 2 && repeats { Self::Classification } else { Self::Regression }
    }
}

/// A short table has few values of any quantity, so the more there are, the more often each must repeat.
fn rows_for_each_class(values: &[f64]) -> usize {
    let (low, high) = stats::range(values);
    // Classes are numbered from 0 or 1, or have codes far apart. An index stays in a narrow band far from 0.
    let are_readings = values.len() > 3 && low > 10.0 && high - low < 3.0 * values.len() as f64;
    if are_readings { ROWS_FOR_EACH_READING } else { values.len() }
}

/// The target's values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    /// Quantities.
    Numbers(Vec<f64>),
    /// Classes.
    Classes {
        /// Each row's class, below `count`.
        labels: Vec<u32>,
        /// The number of classes, some of which these rows may lack.
        count: usize,
    },
}

impl Target {
    /// Regression or classification.
    pub fn task(&self) -> Task {
        match self {
            Self::Numbers(_) => Task::Regression,
            Self::Classes { .. } => Task::Classification,
        }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        match self {
            Self::Numbers(values) => values.len(),
            Self::Classes { labels, .. } => labels.len(),
        }
    }

    /// The columns of a prediction: one number, or a probability for each class.
    pub fn width(&self) -> usize {
        match self {
            Self::Numbers(_) => 1,
            Self::Classes { count, .. } => *count,
        }
    }

    /// The values, or for classes 1 where the row has class `column` and 0 elsewhere.
    pub fn column(&self, column: usize) -> Vec<f64> {
        match self {
            Self::Numbers(values) => values.clone(),
            Self::Classes { labels, .. } => labels.iter().map(|&label| f64::from(label as usize == column)).collect(),
        }
    }

    /// The given rows, in the given order.
    pub fn take(&self, rows: &[u32]) -> Self {
        match self {
            Self::Numbers(values) => Self::Numbers(gather(values, rows)),
            Self::Classes { labels, count } => Self::Classes { labels: gather(labels, rows), count: *count },
        }
    }
}

/// What a model remembers of its target.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TargetInfo {
    /// The column's name.
    pub name: String,
    /// What its cells held, so that labels can come back in their own type.
    pub kind: Kind,
    /// The labels in ascending order; empty for a regression.
    pub classes: Vec<String>,
}

impl TargetInfo {
    /// Learns the classes, if `task` has any.
    pub fn learn(target: &Column, task: Task) -> Result<Self> {
        let name = target.name.clone();
        let mut classes = Vec::new();
        if task.is_classification() {
            let (codes, levels) = target.as_categories();
            classes = sorted_levels(&codes, &levels);
            if classes.len() < 2 {
                return Err(Error::Data(format!("the target `{name}` has only one class; at least two are needed")));
            }
            if classes.len() > MOST_CLASSES {
                let count = classes.len();
                return Err(Error::Data(format!(
                    "the target `{name}` has {count} classes; the limit is {MOST_CLASSES}"
                )));
            }
        }
        Ok(Self { name, kind: target.kind(), classes })
    }

    /// Regression or classification.
    pub fn task(&self) -> Task {
        if self.classes.is_empty() { Task::Regression } else { Task::Classification }
    }

    /// The columns of a prediction: one number, or a probability for each class.
    pub fn width(&self) -> usize {
        self.classes.len().max(1)
    }

    /// Reads a target column. Every cell must hold a number or a known class.
    pub fn encode(&self, target: &Column) -> Result<Target> {
        if let Some(row) = (0..target.rows()).find(|&row| target.is_missing(row)) {
            return Err(target.fault(row, "the target is missing (NaN)"));
        }
        if self.task().is_regression() {
            return Ok(Target::Numbers(target.as_numbers(Kind::Number)?.to_vec()));
        }
        let (codes, found) = target.as_categories();
        let matched = match_levels(&found, &self.classes);
        let label = |(row, &code): (usize, &u32)| {
            let unknown = || format!("{:?} is not one of the model's classes", found[code as usize]);
            matched[code as usize].ok_or_else(|| target.fault(row, unknown()))
        };
        let labels = codes.iter().enumerate().map(label).collect::<Result<_>>()?;
        Ok(Target::Classes { labels, count: self.classes.len() })
    }

    /// The position of a label among the classes.
    pub fn class(&self, label: &str) -> Result<usize> {
        match match_levels(&[label.to_owned()], &self.classes)[0] {
            Some(class) => Ok(class as usize),
            None => Err(Error::Usage(format!("`{label}` is not one of the classes {:?}", self.classes))),
        }
    }
}
