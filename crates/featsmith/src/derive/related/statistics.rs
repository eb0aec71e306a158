//! The value of an aggregate on each main row.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::branch::Branch;
use super::selection::{Selection, Visit};
use crate::Result;
use crate::derive::sliding::{Extremes, Latest, Line, Moments, Sliding, Summary, Total};
use crate::table::history::DAY;
use crate::table::related::{Aggregate, Condition, FieldId, RelatedVariable, Statistic, Subject};
use crate::table::{Column, MISSING};

impl Branch<'_> {
    /// A variable of this branch's table.
    pub fn column(&self, variable: &RelatedVariable) -> Result<Column> {
        let aggregate = &variable.aggregate;
        if let (Statistic::Cell, &Subject::Field(field)) = (aggregate.statistic, &aggregate.subject) {
            return Ok(Column { name: variable.name.clone(), ..self.cells(field)? });
        }
        let values = self.aggregate(aggregate, &|field, conditions| self.select(field, conditions).map(Arc::new))?;
        Ok(Column::numbers(&variable.name, values))
    }

    /// The cell of each main row's one matching row.
    fn cells(&self, field: FieldId) -> Result<Column> {
        let selection = self.select(None, &[])?;
        let rows = self.rows_of(field.table)?;
        let mut matching = vec![MISSING; self.main_rows()];
        self.visit(&selection, None, |visit| {
            matching[visit.row] = selection.seen(&visit).next().map_or(MISSING, |position| rows[position]);
        });
        Ok(self.given(field)?.take_or_empty(&matching))
    }

    /// An aggregate that is a number. `select` does the work of [`Branch::select`], and may remember it.
    pub fn aggregate(&self, aggregate: &Aggregate, select: &Select) -> Result<Vec<f64>> {
        let window = aggregate.window;
        let mut conditions = Vec::from_iter(&aggregate.condition);
        let field = if let Subject::Field(field) = aggregate.subject { Some(field) } else { None };
        let selection = &*select(field, &conditions)?;
        let Selection { ticks, values, .. } = selection;
        let total = |position: usize| Total::of(values[position]);
        let extremes = |position: usize| Extremes::of(values[position]);
        let days_since = |position: Option<usize>, cutoff: i64| days(position.map(|position| ticks[position]), cutoff);
        let mut derived = match aggregate.statistic {
            Statistic::Count => self.counts(selection, window),
            Statistic::Share => {
                conditions.extend(if let Subject::Test(test) = &aggregate.subject { Some(test) } else { None });
                let meeting = self.counts(&*select(None, &conditions)?, window);
                meeting.iter().zip(self.counts(selection, window)).map(|(meeting, all)| meeting / all).collect()
            }
            Statistic::DaysSinceLast => {
                self.each_row(selection, window, |visit| days_since(selection.seen(visit).next_back(), visit.cutoff))
            }
            Statistic::DaysSinceFirst => {
                self.each_row(selection, window, |visit| days_since(selection.seen(visit).next(), visit.cutoff))
            }
            Statistic::DaysSince => self.each_row(selection, None, |visit| {
                let date =
                    selection.seen(visit).next().and_then(|position| self.relations.clock.tick(values[position]));
                days(date, visit.cutoff)
            }),
            Statistic::Distinct => self.distinct(selection, window),
            Statistic::Sum => self.summarise(selection, window, total, |total| total.sum),
            Statistic::Cell | Statistic::Mean => self.summarise(selection, window, total, Total::mean),
            Statistic::Min => self.summarise(selection, window, extremes, |extremes| extremes.least),
            Statistic::Max => self.summarise(selection, window, extremes, |extremes| extremes.greatest),
            Statistic::Std => {
                self.summarise(selection, window, |position| Moments::of(values[position]), Moments::spread)
            }
            Statistic::Last => {
                let latest = |position: usize| Latest::of(ticks[position], values[position]);
                self.summarise(selection, window, latest, |latest| latest.total.mean())
            }
            Statistic::Trend => {
                let point = |position: usize| Line::of(ticks[position] as f64, values[position]);
                self.summarise(selection, window, point, |line| line.slope() * DAY as f64)
            }
        };
        let of_no_rows = if aggregate.statistic.is_total() { 0.0 } else { f64::NAN };
        for value in derived.iter_mut().filter(|value| !value.is_finite()) {
            *value = if value.is_nan() { of_no_rows } else { f64::MAX.copysign(*value) };
        }
        Ok(derived)
    }

    /// What `value` gives at each main row's visit. A row without a key gets NaN.
    fn each_row(&self, selection: &Selection, window: Option<i64>, mut value: impl FnMut(&Visit) -> f64) -> Vec<f64> {
        let mut values = vec![f64::NAN; self.main_rows()];
        self.visit(selection, window, |visit| values[visit.row] = value(&visit));
        values
    }

    pub(super) fn counts(&self, selection: &Selection, window: Option<i64>) -> Vec<f64> {
        let count = |visit: &Visit| if visit.has_unknown { selection.seen(visit).count() } else { visit.window.len() };
        self.each_row(selection, window, |visit| count(visit) as f64)
    }

    fn summarise<S: Summary>(
        &self,
        selection: &Selection,
        window: Option<i64>,
        summary_of: impl Fn(usize) -> S,
        finish: impl Fn(S) -> f64,
    ) -> Vec<f64> {
        let mut sliding = Sliding::default();
        self.each_row(selection, window, |visit| {
            if let Some(start) = visit.restart {
                sliding.restart(start);
            }
            finish(if visit.has_unknown {
                selection.seen(visit).map(&summary_of).fold(S::default(), S::joined)
            } else {
                sliding.over(visit.window.clone(), &summary_of)
            })
        })
    }

    /// Counts the positions of a window that are the latest there with their value.
    fn distinct(&self, selection: &Selection, window: Option<i64>) -> Vec<f64> {
        // Adding zero takes the sign off a negative zero.
        let key = |position: usize| (selection.values[position] + 0.0).to_bits();
        let mut latest_position: FxHashMap<u64, usize> = FxHashMap::default();
        let mut is_latest = vec![false; selection.size()];
        let mut counted = 0..0;
        let mut count = 0;
        self.each_row(selection, window, |visit| {
            if visit.restart.is_some() || visit.window.start >= counted.end {
                counted = visit.window.start..visit.window.start;
                count = 0;
            }
            if visit.has_unknown {
                return selection.seen(visit).map(key).collect::<FxHashSet<_>>().len() as f64;
            }
            count -= is_latest[counted.start..visit.window.start].iter().filter(|&&is_latest| is_latest).count();
            for position in counted.end..visit.window.end {
                is_latest[position] = true;
                match latest_position.insert(key(position), position) {
                    Some(previous) if previous >= visit.window.start => is_latest[previous] = false,
                    _ => count += 1,
                }
            }
            counted = visit.window.clone();
            count as f64
        })
    }
}

/// Gives the positions that have a value of a column and meet some conditions.
pub type Select<'a> = dyn Fn(Option<FieldId>, &[&Condition]) -> Result<Arc<Selection>> + 'a;

/// The days from a tick to the cutoff.
fn days(tick: Option<i64>, cutoff: i64) -> f64 {
    tick.map_or(f64::NAN, |tick| (cutoff - tick) as f64 / DAY as f64)
}
