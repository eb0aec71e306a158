//! The checked and encoded data of one fit.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Training;
use crate::formula::Formula;
use crate::linear::Link;
use crate::model::{Decision, Model};
use crate::options::{Loss, Options};
use crate::random::{sample, stream};
use crate::table::{Column, Data, Fold, Schema, Target, TargetInfo, Task, all_rows, gather, stats};
use crate::{Error, Result};

/// The most training and test rows of one fold in [`Problem::trials`].
const TRIAL_ROWS: (usize, usize) = (80_000, 20_000);
/// A wide table trains on fewer: about this many cells, but at least so many rows.
const TRIAL_CELLS: (usize, usize) = (6_000_000, 8000);

/// Everything that worker threads need to know. It holds only the rows of positive weight.
pub(super) struct Problem {
    pub options: Options,
    pub schema: Schema,
    pub data: Data,
    pub target_info: TargetInfo,
    pub target: Target,
    /// Scaled to mean 1, so that they sum to the number of rows; `None` when all are equal.
    pub weights: Option<Vec<f64>>,
    pub folds: Vec<Fold>,
    /// The folds with each side cut to a sample that is large enough to judge by.
    pub trials: Vec<Fold>,
    /// The user's rule for the folds, to follow "5 folds".
    pub split: &'static str,
    pub link: Link,
    pub decision: Decision,
    /// Each row's position in the caller's table, and that table's length.
    pub origin: (Vec<u32>, usize),
}

impl Problem {
    /// Checks the data.
    pub fn new(training: Training, options: &Options) -> Result<Self> {
        Self::on_rows(training, training.weighted_rows()?, options, None)
    }

    /// The data as a model reads it.
    pub fn of_model(training: Training, model: &Model) -> Result<Self> {
        Self::on_rows(training, training.weighted_rows()?, &model.options, Some((&model.schema, &model.target)))
    }

    /// The problem on `rows`, which have positive weight. With `known`, columns and classes are read by those.
    pub fn on_rows(
        training: Training,
        rows: Vec<u32>,
        options: &Options,
        known: Option<(&Schema, &TargetInfo)>,
    ) -> Result<Self> {
        let total = training.table.rows();
        if rows.len() < 2 {
            return Err(Error::Data(format!("a fit needs at least 2 rows, but there is {} sample", rows.len())));
        }
        let weights = training.weights.map(|weights| gather(weights, &rows)).and_then(normalised);
        let (table, column) = match rows.len() == total {
            true => (training.table.clone(), training.target.clone()),
            false => (training.table.take(&rows), training.target.take(&rows)),
        };
        let in_callers_rows = |error: Error| error.among(&rows);
        let (schema, target_info) = match known {
            Some((schema, target)) => (schema.clone(), target.clone()),
            None => (
                Schema::learn(&table, weights.as_deref(), &options.categorical, &options.ignore)
                    .map_err(in_callers_rows)?,
                TargetInfo::learn(&column, task_of(options, &column))?,
            ),
        };
        if schema.columns.is_empty() {
            return Err(Error::Data("there is no input column".to_owned()));
        }
        let target = read_target(&target_info, &column, options.loss).map_err(in_callers_rows)?;
        let split = training.split.take(&rows, total)?;
        let mut rng = stream(options.seed, &[]);
        let folds = split.folds(options.cv, &target, &mut rng).map_err(in_callers_rows)?;
        let mut cut =
            |rows: &[u32], limit| if rows.len() > limit { sample(rows, limit, &mut rng) } else { rows.to_vec() };
        let most = (TRIAL_CELLS.0 / schema.variables.len().max(1)).clamp(TRIAL_CELLS.1, TRIAL_ROWS.0);
        let trials = folds
            .iter()
            .map(|fold| Fold { train: cut(&fold.train, most), test: cut(&fold.test, TRIAL_ROWS.1) })
            .collect();
        Ok(Self {
            options: options.clone(),
            data: schema.encode(&table, |_| true).map_err(in_callers_rows)?,
            folds,
            trials,
            split: split.describe(),
            link: Link::of(&target, options.loss),
            decision: Decision::new(options, &target_info)?,
            schema,
            target_info,
            target,
            weights,
            origin: (rows, total),
        })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.data.rows()
    }

    /// Such as "5 folds of shuffled rows".
    pub fn trials_in_words(&self) -> String {
        let sampled = if self.trials == self.folds { "" } else { "samples of " };
        format!("{sampled}{} folds {}", self.trials.len(), self.split)
    }

    /// What another process needs to search it.
    pub fn packed(&self) -> Packed {
        Packed {
            options: self.options.clone(),
            schema: self.schema.clone(),
            columns: self.data.to_columns(),
            target_info: self.target_info.clone(),
            target: self.target.clone(),
            weights: self.weights.clone(),
            folds: self.folds.clone(),
        }
    }

    /// The given rows of only the variables that the formulas read.
    pub fn data_for<'a>(&self, formulas: impl IntoIterator<Item = &'a Formula>, rows: &[u32]) -> Data {
        self.data.only(&Formula::read_by(formulas, &self.schema)).part(rows)
    }

    /// The weights of the given rows.
    pub fn weights_of(&self, rows: &[u32]) -> Option<Vec<f64>> {
        self.weights.as_ref().map(|weights| gather(weights, rows))
    }
}

/// A problem on its way to another process.
#[derive(Serialize, Deserialize)]
pub(super) struct Packed {
    options: Options,
    schema: Schema,
    columns: Vec<Arc<Vec<f64>>>,
    target_info: TargetInfo,
    target: Target,
    weights: Option<Vec<f64>>,
    folds: Vec<Fold>,
}

impl Packed {
    /// The problem, without what only the driver reads.
    pub fn unpacked(self) -> Result<Problem> {
        let Self { options, schema, columns, target_info, target, weights, folds } = self;
        Ok(Problem {
            data: Data::new(columns, target.rows(), &schema),
            link: Link::of(&target, options.loss),
            decision: Decision::new(&options, &target_info)?,
            trials: Vec::new(),
            split: "",
            origin: (Vec::new(), 0),
            options,
            schema,
            target_info,
            target,
            weights,
            folds,
        })
    }
}

/// The task that the options name, or else the one that the target suggests.
pub(super) fn task_of(options: &Options, target: &Column) -> Task {
    options.task.unwrap_or_else(|| if options.loss == Loss::Poisson { Task::Regression } else { Task::infer(target) })
}

/// The target's values, if they suit the loss.
pub(super) fn read_target(info: &TargetInfo, column: &Column, loss: Loss) -> Result<Target> {
    let problem = |value: f64| match value {
        _ if value.abs() > 1e150 => Some("the target is too large to square; rescale it"),
        _ if value < 0.0 && loss == Loss::Poisson => Some("Poisson loss needs a target that is not negative"),
        _ => None,
    };
    let target = info.encode(column)?;
    match &target {
        Target::Numbers(values) => match values.iter().enumerate().find_map(|(row, &v)| Some((row, problem(v)?))) {
            Some((row, problem)) => Err(column.fault(row, problem)),
            None => Ok(target),
        },
        _ if loss == Loss::Poisson => Err(Error::Usage("Poisson loss is for counts, not classes".to_owned())),
        _ => Ok(target),
    }
}

impl Training<'_> {
    /// The rows of positive weight, once the lengths and the weights are checked.
    pub(super) fn weighted_rows(&self) -> Result<Vec<u32>> {
        let total = self.table.rows();
        if self.target.rows() != total {
            return Err(Error::Data(format!("the target has {} values for {total} rows", self.target.rows())));
        }
        let mut rows = all_rows(total);
        let Some(weights) = self.weights else { return Ok(rows) };
        if weights.len() != total {
            return Err(Error::Data(format!("there are {} weights for {total} rows", weights.len())));
        }
        if let Some(row) = weights.iter().position(|weight| !weight.is_finite() || *weight < 0.0) {
            let weight = weights[row];
            return Err(Error::Data(format!(
                "the weight of row {} is {weight}; weights must be zero or more",
                row + 1
            )));
        }
        rows.retain(|&row| weights[row as usize] > 0.0);
        if rows.is_empty() { Err(Error::Data("all sample weights are zero".to_owned())) } else { Ok(rows) }
    }
}

fn normalised(weights: Vec<f64>) -> Option<Vec<f64>> {
    let (mean, (low, high)) = (stats::mean(&weights, None), stats::range(&weights));
    (low < high).then(|| weights.into_iter().map(|weight| (weight / mean).max(f64::MIN_POSITIVE)).collect())
}
