//! Rows that lie near each other in time err alike, so together they tell less than their number suggests.

use std::rc::Rc;

use crate::table::{Data, Schema, stats};

/// Enough periods to measure a variance by, and few enough that each outlasts a run of like errors.
const PERIODS: usize = 64;

/// For each row, which of some equal stretches of time it lies in.
#[derive(Clone)]
pub(super) struct Periods(Rc<[u8]>);

impl Periods {
    /// `None` unless the rows have a history.
    pub fn new(schema: &Schema, data: &Data) -> Option<Self> {
        let days = Some(data.raw(schema.elapsed()?)).filter(|days| !days.is_empty())?;
        let (first, last) = stats::range(days);
        let period = |day: &f64| (((day - first) / (last - first) * PERIODS as f64) as usize).min(PERIODS - 1) as u8;
        Some(Self(days.iter().map(period).collect()))
    }

    /// The *design effect* of a sum of these terms, one for each row: its variance when whole periods are taken as
    /// independent, over that when rows are. It is at least 1.
    pub fn design_effect(&self, terms: impl Iterator<Item = f64>) -> f64 {
        let (mut totals, mut squares) = ([0.0; PERIODS], 0.0);
        for (&period, term) in self.0.iter().zip(terms) {
            totals[usize::from(period)] += term;
            squares += term * term;
        }
        (totals.iter().map(|total| total * total).sum::<f64>() / squares).max(1.0)
    }
}
