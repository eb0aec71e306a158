//! Exposures and offsets: the parts of a prediction that are known, and so are not fitted.
//!
//! A prediction is `exposure · link⁻¹(linear predictor + offset)`. A fit sees the target as a rate, weighted by its
//! exposure. Under the identity link the offset comes off that rate, so that least squares needs no offsets of its own.

use serde::{Deserialize, Serialize};

use super::link::Link;
use crate::Result;
use crate::table::{Kind, Matrix, Table, Target, gather, stats};

/// Each row's exposure and offset, where the model has them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Adjustments {
    exposures: Option<Vec<f64>>,
    /// As they add to the learner's linear predictor, which of two classes is the log odds of the second.
    offsets: Option<Vec<f64>>,
}

impl Adjustments {
    /// Reads the columns of these names, and refuses a cell that is empty or an exposure below zero.
    pub fn read(table: &Table, exposure: Option<&str>, offset: Option<&str>, negates_offsets: bool) -> Result<Self> {
        let exposures = exposure.map(|name| read_column(table, name, "exposure", 0.0)).transpose()?;
        let mut offsets = offset.map(|name| read_column(table, name, "offset", f64::MIN)).transpose()?;
        if negates_offsets {
            for offset in offsets.iter_mut().flatten() {
                *offset = -*offset;
            }
        }
        Ok(Self { exposures, offsets })
    }

    /// Whether there is nothing to adjust.
    pub fn is_empty(&self) -> bool {
        self.exposures.is_none() && self.offsets.is_none()
    }

    /// The offsets.
    pub fn offsets(&self) -> Option<&[f64]> {
        self.offsets.as_deref()
    }

    /// What they add to the linear predictor of so many rows: the offset, and under a log link that of the exposure.
    pub fn on_predictor(&self, link: Link, rows: usize) -> Vec<f64> {
        let mut added = self.offsets.clone().unwrap_or_else(|| vec![0.0; rows]);
        if link == Link::Log
            && let Some(exposures) = &self.exposures
        {
            for (added, exposure) in added.iter_mut().zip(exposures) {
                *added += exposure.ln();
            }
        }
        added
    }

    /// What a step of the linear predictor does to each of these predictions of a number.
    pub fn units(&self, link: Link, predictions: &[f64]) -> Vec<f64> {
        if link == Link::Log {
            return predictions.to_vec();
        }
        match &self.exposures {
            Some(exposures) => exposures.clone(),
            None => vec![1.0; predictions.len()],
        }
    }

    /// Whether a row had no chance of any outcome.
    pub fn is_unexposed(&self, row: usize) -> bool {
        self.exposures.as_ref().is_some_and(|exposures| exposures[row] == 0.0)
    }

    /// The given rows, in the given order.
    pub fn take(&self, rows: &[u32]) -> Self {
        let take = |values: &Option<Vec<f64>>| values.as_ref().map(|values| gather(values, rows));
        Self { exposures: take(&self.exposures), offsets: take(&self.offsets) }
    }

    /// A run of rows.
    pub fn part(&self, rows: std::ops::Range<usize>) -> Self {
        let part = |values: &Option<Vec<f64>>| values.as_ref().map(|values| values[rows.clone()].to_vec());
        Self { exposures: part(&self.exposures), offsets: part(&self.offsets) }
    }

    /// Appends further rows.
    pub fn extend(&mut self, other: Self) {
        if let Some(exposures) = other.exposures {
            self.exposures.get_or_insert_default().extend(exposures);
        }
        if let Some(offsets) = other.offsets {
            self.offsets.get_or_insert_default().extend(offsets);
        }
    }

    /// The target as a fit sees it.
    pub fn fitted_target(&self, link: Link, mut target: Target) -> Target {
        if let Target::Numbers(values) = &mut target {
            self.to_fitted(link, values);
        }
        target
    }

    /// The weights that go with [`Adjustments::fitted_target`].
    pub fn fitted_weights(&self, weights: Option<&[f64]>) -> Option<Vec<f64>> {
        let Some(exposures) = &self.exposures else { return weights.map(<[f64]>::to_vec) };
        Some(exposures.iter().enumerate().map(|(row, exposure)| exposure * stats::weight(weights, row)).collect())
    }

    /// The offsets that [`Adjustments::fitted_target`] leaves to the solver.
    pub fn fitted_offsets(&self, link: Link) -> Option<Vec<f64>> {
        if link == Link::Identity { None } else { self.offsets.clone() }
    }

    /// Turns totals into what a fit sees. An unexposed row has no weight there, so its value does not matter.
    pub fn to_fitted(&self, link: Link, totals: &mut [f64]) {
        for (value, &exposure) in totals.iter_mut().zip(self.exposures.iter().flatten()) {
            *value = if exposure > 0.0 { *value / exposure } else { 0.0 };
        }
        if link == Link::Identity
            && let Some(offsets) = &self.offsets
        {
            for (value, offset) in totals.iter_mut().zip(offsets) {
                *value -= offset;
            }
        }
    }

    /// The reverse of [`Adjustments::to_fitted`], for predictions.
    pub fn to_totals(&self, link: Link, predictions: Matrix) -> Matrix {
        let offsets = if link == Link::Identity { self.offsets() } else { None };
        let mut predictions = predictions.shifted(offsets);
        self.expose(predictions.values_mut());
        predictions
    }

    /// Multiplies rates by their exposures.
    pub fn expose(&self, rates: &mut [f64]) {
        let Some(exposures) = &self.exposures else { return };
        for (rate, exposure) in rates.iter_mut().zip(exposures) {
            *rate *= exposure;
        }
    }
}

/// The numbers of the column that has this `role`. A cell that is empty or below `least` is refused.
fn read_column(table: &Table, name: &str, role: &str, least: f64) -> Result<Vec<f64>> {
    let column = table.column(name)?;
    let values = column.as_numbers(Kind::Number)?;
    match values.iter().position(|&value| value.is_nan() || value < least) {
        Some(row) if values[row].is_nan() => Err(column.fault(row, format!("the {role} is missing"))),
        Some(row) => Err(column.fault(row, format!("the {role} is negative"))),
        None => Ok(values.to_vec()),
    }
}
