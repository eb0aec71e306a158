//! The dates along which the errors may drift.

use crate::search::problem::Problem;
use crate::sorting::SortByNumber;
use crate::table::names::names_a_birth;
use crate::table::{Data, Partition, SECONDS_PER_DAY, Schema, TimePart, stats};

/// Fewer dates cannot show a drift, nor give folds that look forward.
const FEWEST_DATES: usize = 6;
/// Irregular dates over more days than this, some thirty years, say how old something is.
const LONGEST_RECORD: f64 = 11_000.0;
/// Regular dates have a usual gap that is at least this share of their mean gap.
const REGULAR: f64 = 0.9;
/// Each date gives the short search a curve to fit.
const MOST_COLUMNS: usize = 3;
/// A variable is slow if this share of its variance lies between so many periods.
const SLOW: f64 = 0.5;
const PERIODS: usize = 32;

/// The elapsed time of each column that may say when a row was recorded, the latest first.
pub(super) fn latest_first(schema: &Schema, data: &Data) -> Vec<u32> {
    let is_a_record = |&id: &u32| !names_a_birth(&schema.column_of(id).name) && may_be_a_record(data.raw(id));
    let mut dates: Vec<u32> = schema.dates().filter(is_a_record).collect();
    dates.sort_descending(|&date| usual_time(schema, date));
    dates.truncate(MOST_COLUMNS);
    dates
}

/// The median of a date, in seconds.
fn usual_time(schema: &Schema, date: u32) -> f64 {
    let variable = schema.variable(date);
    match (variable.part, variable.median()) {
        (Some(TimePart::DaysSince(origin)), Some(days)) => origin + days * SECONDS_PER_DAY,
        _ => f64::MIN,
    }
}

/// The variables that change so slowly along a date that they could pass for its drift.
pub(super) fn slow_variables(problem: &Problem, date: u32) -> Vec<u32> {
    let periods = Partition::by_stretches(problem.data.raw(date), PERIODS);
    let sizes = periods.sizes();
    let is_slow = |&variable: &u32| {
        let squares = squares_between(&periods, &sizes, problem.data.filled(variable).to_vec());
        squares > SLOW * problem.rows() as f64
    };
    problem.schema.ids().filter(|&variable| variable != date).filter(is_slow).collect()
}

/// The sum of squares between periods of these `sizes`, once the values are standardised.
fn squares_between(periods: &Partition, sizes: &[u32], mut values: Vec<f64>) -> f64 {
    stats::standardise(&mut values, None);
    let totals = periods.totals(values);
    totals.into_iter().zip(sizes).map(|(total, &size)| total * total / f64::from(size)).sum()
}

pub(super) fn has_enough(days: &[f64]) -> bool {
    Partition::by_values(days).count() >= FEWEST_DATES
}

/// A date that most rows lack, such as that of a cancellation, cannot put them in order.
fn may_be_a_record(days: &[f64]) -> bool {
    let mut dates = stats::sorted(days);
    let is_mostly_there = 2 * dates.len() > days.len();
    dates.dedup();
    if !is_mostly_there || dates.len() < FEWEST_DATES {
        return false;
    }
    let gaps: Vec<f64> = dates.windows(2).map(|pair| pair[1] - pair[0]).collect();
    let is_regular = stats::quantile(&gaps, None, 0.25) >= REGULAR * stats::mean(&gaps, None);
    is_regular || gaps.iter().sum::<f64>() <= LONGEST_RECORD
}
