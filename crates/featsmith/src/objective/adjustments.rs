//! Exposures and offsets: the parts of a prediction that are known, and so are not fitted.
//!
//! A prediction is `exposure · link⁻¹(sum + offset)`. A fit sees the target as a rate, weighted by its exposure.
//! Under the identity link the offset comes off that rate, so that least squares needs no offsets of its own.

use super::link::Link;
use crate::Result;
use crate::table::{Kind, Matrix, Table, Target, gather, stats};

/// Each row's exposure and offset, where the model has them.
#[derive(Clone, Debug, Default)]
pub struct Adjustments {
    exposures: Option<Vec<f64>>,
    offsets: Option<Vec<f64>>,
}

impl Adjustments {
    /// Reads the named columns, and refuses a cell that is empty or an exposure below zero.
    pub fn read(table: &Table, exposure: Option<&str>, offset: Option<&str>) -> Result<Self> {
        let read = |name: &str, role: &str, least: f64| {
            let column = table.column(name)?;
            let values = column.as_numbers(Kind::Number)?;
            match values.iter().position(|&value| value.is_nan() || value < least) {
                Some(row) if values[row].is_nan() => Err(column.fault(row, format!("the {role} is missing"))),
                Some(row) => Err(column.fault(row, format!("the {role} is negative"))),
                None => Ok(values.to_vec()),
            }
        };
        Ok(Self {
            exposures: exposure.map(|name| read(name, "exposure", 0.0)).transpose()?,
            offsets: offset.map(|name| read(name, "offset", f64::MIN)).transpose()?,
        })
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
        let exposures = self.exposures.iter().filter(|_| link == Link::Log).flatten();
        added.iter_mut().zip(exposures).for_each(|(added, exposure)| *added += exposure.ln());
        added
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
        for (own, more) in [(&mut self.exposures, other.exposures), (&mut self.offsets, other.offsets)] {
            more.into_iter().for_each(|more| own.get_or_insert_default().extend(more));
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
        match &self.exposures {
            Some(exposures) => {
                Some(exposures.iter().enumerate().map(|(row, e)| e * stats::weight(weights, row)).collect())
            }
            None => weights.map(<[f64]>::to_vec),
        }
    }

    /// The offsets that [`Adjustments::fitted_target`] leaves to the solver.
    pub fn fitted_offsets(&self, link: Link) -> Option<Vec<f64>> {
        self.offsets.clone().filter(|_| link != Link::Identity)
    }

    /// Turns totals into what a fit sees. An unexposed row has no weight there, so its value does not matter.
    pub fn to_fitted(&self, link: Link, totals: &mut [f64]) {
        for (value, &exposure) in totals.iter_mut().zip(self.exposures.iter().flatten()) {
            *value = if exposure > 0.0 { *value / exposure } else { 0.0 };
        }
        let offsets = self.offsets.iter().filter(|_| link == Link::Identity).flatten();
        totals.iter_mut().zip(offsets).for_each(|(value, offset)| *value -= offset);
    }

    /// The reverse of [`Adjustments::to_fitted`], for predictions.
    pub fn to_totals(&self, link: Link, predictions: Matrix) -> Matrix {
        let mut predictions = predictions.shifted(self.offsets().filter(|_| link == Link::Identity));
        self.expose(predictions.values_mut());
        predictions
    }

    /// Multiplies rates by their exposures.
    pub fn expose(&self, rates: &mut [f64]) {
        rates.iter_mut().zip(self.exposures.iter().flatten()).for_each(|(rate, exposure)| *rate *= exposure);
    }
}
