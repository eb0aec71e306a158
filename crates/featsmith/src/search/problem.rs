//! The checked and encoded data of one fit.

use super::Training;
use crate::linear::Link;
use crate::model::{Decision, Model};
use crate::options::{Loss, Options};
use crate::random::{sample, stream};
use crate::table::{Data, Fold, Schema, Target, TargetInfo, Task, all_rows, gather, stats};
use crate::{Error, Result};

/// The most training and test rows of one fold in [`Problem::trials`].
const TRIAL_ROWS: (usize, usize) = (80_000, 20_000);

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
    /// Checks the data. With `known`, the columns and classes are read as that model reads them.
    pub fn new(training: Training, options: &Options, known: Option<&Model>) -> Result<Self> {
        let total = training.table.rows();
        if training.target.rows() != total {
            return Err(Error::Data(format!("the target has {} values for {total} rows", training.target.rows())));
        }
        let rows = weighted_rows(training.weights, total)?;
        if rows.len() < 2 {
            return Err(Error::Data(format!("a fit needs at least 2 rows, but there is {} sample", rows.len())));
        }
        let weights = training.weights.map(|weights| gather(weights, &rows)).and_then(normalised);
        let (table, column) = match rows.len() == total {
            true => (training.table.clone(), training.target.clone()),
            false => (training.table.take(&rows), training.target.take(&rows)),
        };
        let in_callers_rows = |error: Error| match error {
            Error::Cell { row, column, problem } => Error::Cell { row: rows[row] as usize, column, problem },
            other => other,
        };
        let task = options.task.unwrap_or_else(|| match options.loss {
            Loss::Poisson => Task::Regression,
            Loss::Squared => Task::infer(&column),
        });
        let (schema, target_info) = match known {
            Some(model) => (model.schema.clone(), model.target.clone()),
            None => (
                Schema::learn(&table, weights.as_deref(), &options.categorical, &options.ignore)
                    .map_err(in_callers_rows)?,
                TargetInfo::learn(&column, task)?,
            ),
        };
        if schema.columns.is_empty() {
            return Err(Error::Data("there is no input column".to_owned()));
        }
        let target = target_info.encode(&column).map_err(in_callers_rows)?;
        match (&target, options.loss) {
            (Target::Classes { .. }, Loss::Poisson) => {
                return Err(Error::Usage("Poisson loss is for counts, not classes".to_owned()));
            }
            (Target::Numbers(values), loss) => {
                let problem = |value: f64| match value {
                    _ if value.abs() > 1e150 => Some("the target is too large to square; rescale it"),
                    _ if value < 0.0 && loss == Loss::Poisson => {
                        Some("Poisson loss needs a target that is not negative")
                    }
                    _ => None,
                };
                if let Some((row, problem)) = values.iter().enumerate().find_map(|(row, &v)| Some((row, problem(v)?))) {
                    return Err(in_callers_rows(column.fault(row, problem)));
                }
            }
            _ => {}
        }
        let split = training.split.take(&rows, total)?;
        let mut rng = stream(options.seed, &[]);
        let folds = split.folds(options.cv, &target, &mut rng).map_err(in_callers_rows)?;
        let mut cut =
            |rows: &[u32], limit| if rows.len() > limit { sample(rows, limit, &mut rng) } else { rows.to_vec() };
        let trials = folds
            .iter()
            .map(|fold| Fold { train: cut(&fold.train, TRIAL_ROWS.0), test: cut(&fold.test, TRIAL_ROWS.1) })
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

    /// The weights of the given rows.
    pub fn weights_of(&self, rows: &[u32]) -> Option<Vec<f64>> {
        self.weights.as_ref().map(|weights| gather(weights, rows))
    }
}

fn weighted_rows(weights: Option<&[f64]>, total: usize) -> Result<Vec<u32>> {
    let mut rows = all_rows(total);
    let Some(weights) = weights else { return Ok(rows) };
    if weights.len() != total {
        return Err(Error::Data(format!("there are {} weights for {total} rows", weights.len())));
    }
    if let Some(row) = weights.iter().position(|weight| !weight.is_finite() || *weight < 0.0) {
        return Err(Error::Data(format!(
            "the weight of row {} is {}; weights must be zero or more",
            row + 1,
            weights[row]
        )));
    }
    rows.retain(|&row| weights[row as usize] > 0.0);
    if rows.is_empty() { Err(Error::Data("all sample weights are zero".to_owned())) } else { Ok(rows) }
}

fn normalised(weights: Vec<f64>) -> Option<Vec<f64>> {
    let (mean, (low, high)) = (stats::mean(&weights, None), stats::range(&weights));
    (low < high).then(|| weights.into_iter().map(|weight| (weight / mean).max(f64::MIN_POSITIVE)).collect())
}
