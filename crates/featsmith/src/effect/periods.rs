//! Rows that lie near each other in time err alike, so together they tell less than their number suggests.

use std::rc::Rc;

use super::form::Form;
use crate::table::{Data, Schema, stats};

/// Enough periods to measure a variance by, and few enough that each outlasts a run of like errors.
const PERIODS: usize = 64;

/// For each row, which of some equal stretches of time it lies in.
#[derive(Clone)]
pub(super) struct Periods {
    of_rows: Rc<[u8]>,
    /// Without a history, nothing says that the rows are a series, and only a trend in this variable is in doubt.
    trend: Option<u32>,
}

impl Periods {
    /// Those of the history's time, or without a history those of each column of dates.
    pub fn all(schema: &Schema, data: &Data) -> Rc<[Self]> {
        let new = |variable: u32, trend: Option<u32>| {
            let days = Some(data.raw(variable)).filter(|days| !days.is_empty())?;
            let (first, last) = stats::range(days);
            let period = |day: &f64| (((day - first) / (last - first) * PERIODS as f64) as usize).min(PERIODS - 1);
            Some(Self { of_rows: days.iter().map(|day| period(day) as u8).collect(), trend })
        };
        match schema.elapsed() {
            Some(variable) => new(variable, None).into_iter().collect(),
            None => {
                schema.ids().filter(|&id| schema.variable(id).is_elapsed()).flat_map(|id| new(id, Some(id))).collect()
            }
        }
    }

    /// Whether these periods measure the noise of a form.
    pub fn bear_on(&self, form: &Form) -> bool {
        self.trend.is_none_or(|variable| form.variables() == [variable])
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
