//! Rows that lie near each other in time err alike, so together they tell less than their number suggests.

use std::sync::Arc;

use super::form::Form;
use crate::table::{Data, Schema, stats};

/// Enough periods to measure a variance by, and few enough that each outlasts a run of like errors.
const PERIODS: usize = 64;

/// For each row, which of some equal stretches of time it lies in.
pub(super) struct Periods {
    of_rows: Vec<u8>,
    /// Without a history, nothing says that the rows are a series, and only forms of these parts of a date are in doubt.
    parts: Option<Vec<u32>>,
}

impl Periods {
    /// Those of the history's time, or without a history those of each column of dates.
    pub fn all(schema: &Schema, data: &Data) -> Arc<[Self]> {
        let new = |elapsed: u32| {
            let days = Some(data.raw(elapsed)).filter(|days| !days.is_empty())?;
            let (first, last) = stats::range(days);
            // Rows without a date have nothing in common, and are dealt out in turn.
            let period = |(row, day): (usize, &f64)| match day.is_nan() {
                true => row % PERIODS,
                false => (((day - first) / (last - first) * PERIODS as f64) as usize).min(PERIODS - 1),
            };
            let parts = schema.ids().filter(|&id| schema.variable(id).column == schema.variable(elapsed).column);
            let parts = schema.history.is_none().then(|| parts.collect());
            Some(Self { of_rows: days.iter().enumerate().map(|own| period(own) as u8).collect(), parts })
        };
        let is_date = |&id: &u32| {
            let variable = schema.variable(id);
            variable.is_elapsed() && !schema.has_times_of_day(variable.column)
        };
        let time = schema.elapsed();
        schema.ids().filter(is_date).filter(|&id| time.is_none_or(|time| time == id)).flat_map(new).collect()
    }

    /// Whether these periods measure the noise of a form.
    pub fn bear_on(&self, form: &Form) -> bool {
        self.parts.as_ref().is_none_or(|parts| form.variables().iter().any(|id| parts.contains(id)))
    }

    /// The *design effect* of a sum of these terms, one for each row: its variance when whole periods are taken as
    /// independent, over that when rows are. It is at least 1.
    pub fn design_effect(&self, terms: impl Iterator<Item = f64>) -> f64 {
        let (mut totals, mut squares) = ([0.0; PERIODS], 0.0);
        for (&period, term) in self.of_rows.iter().zip(terms) {
            totals[usize::from(period)] += term;
            squares += term * term;
        }
        (totals.iter().map(|total| total * total).sum::<f64>() / squares).max(1.0)
    }
}
