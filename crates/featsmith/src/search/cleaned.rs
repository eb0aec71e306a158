//! The data of a fit, without the targets that cannot be right.

use super::rows::{CountedRows, Training};
use crate::Result;
use crate::checks::WrongTargets;
use crate::options::Options;
use crate::table::{Column, Kind};

/// What takes the place of the caller's target and weights.
pub(super) struct Cleaned {
    pub wrong: WrongTargets,
    /// The rows that had a wrong target now have none, and no weight.
    target: Column,
    weights: Vec<f64>,
}

impl Cleaned {
    /// `None` where no target is wrong. With `numbers_rows`, a warning gives the number of a row.
    pub fn new(training: Training, options: &Options, numbers_rows: bool) -> Result<Option<Self>> {
        let rows = CountedRows::new(training, options.count_weights)?.kept;
        let given = training.target.take(&rows);
        if options.task_for(&given).is_classification() {
            return Ok(None);
        }
        // A target that is not numbers is refused later, by its row.
        let Ok(numbers) = given.as_numbers(Kind::Number) else { return Ok(None) };
        let Some(wrong) = WrongTargets::find(&given.name, &numbers, training.table, &rows, numbers_rows) else {
            return Ok(None);
        };
        let mut targets = vec![f64::NAN; training.target.rows()];
        let mut weights = training.weights.map_or_else(|| vec![1.0; targets.len()], <[f64]>::to_vec);
        for (&row, &target) in rows.iter().zip(&*numbers) {
            if wrong.values.contains(&target) {
                weights[row as usize] = 0.0;
            } else {
                targets[row as usize] = target;
            }
        }
        Ok(Some(Self { wrong, target: Column::numbers(given.name, targets), weights }))
    }

    /// What the fit reads.
    pub fn training<'a>(&'a self, given: Training<'a>) -> Training<'a> {
        Training { target: &self.target, weights: Some(&self.weights), ..given }
    }
}
