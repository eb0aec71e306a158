//! The rhythm of dated rows: their step, the calendar's seasons, and other lags at which the target repeats itself.

use std::collections::BTreeMap;

use super::timeline::Timeline;
use crate::table::history::{Clock, DAY, WEEK};
use crate::table::{civil, stats};
use crate::vector::{add_scaled, dot};

/// Monthly rows lie at least so many days apart.
const LEAST_MONTHLY_GAP: i64 = 25;
/// Their days of the month differ by at most so many.
const MOST_MONTHLY_SHIFT: f64 = 6.0;
/// The gaps that are enough to find the commonest.
const GAPS: usize = 100_000;
/// The rows on which lags are tried.
const TRIAL_ROWS: usize = 3000;
/// The most lags that are tried, and taken, beside the known ones.
const MOST_TRIED_LAGS: usize = 200;
const MOST_TAKEN_LAGS: usize = 3;
/// The standard errors by which a lag must correlate with what the others leave.
const LEAST_STANDARD_ERRORS: f64 = 5.0;
/// The share of its gain that counts where a lag is no whole number of seasons, and so is harder to explain.
const ODD_LAG: f64 = 0.7;

/// Whether rows on the wall clock come at most once a month, at about the same day of it.
pub(super) fn is_monthly(wall: &Timeline) -> bool {
    if wall.gaps().any(|gap| gap < LEAST_MONTHLY_GAP * DAY) {
        return false;
    }
    let day_of_month = |&tick: &i64| civil(tick as f64 / 1000.0).map_or(f64::NAN, |time| time.day().into());
    let days: Vec<f64> = wall.ticks.iter().map(day_of_month).collect();
    let (first, last) = stats::range(&days);
    last - first <= MOST_MONTHLY_SHIFT
}

/// The commonest gap between two times of a series, if most gaps have that length.
pub(super) fn step(timeline: &Timeline) -> Option<i64> {
    let stride = timeline.ticks.len().div_ceil(GAPS) | 1;
    let mut counts = BTreeMap::new();
    for gap in timeline.gaps().step_by(stride) {
        *counts.entry(gap).or_insert(0) += 1;
    }
    let total: usize = counts.values().sum();
    counts.into_iter().find(|&(_, count)| 2 * count > total).map(|(gap, _)| gap)
}

/// The calendar's seasons that take several steps, and that rows of this `length` have gone through. A year is 52
/// weeks, so that it keeps the weekday, and is left to `yearday` where rows lie hours apart.
pub(super) fn seasons(clock: Clock, step: i64, length: i64) -> Vec<i64> {
    let all = match clock {
        Clock::Months => vec![12],
        _ if step < DAY => vec![DAY, WEEK],
        _ => vec![WEEK, 364 * DAY],
    };
    all.into_iter().filter(|&season| season > step && season % step == 0 && season <= length).collect()
}

/// The few among the `open` lags that best explain what the `known` ones leave of the target, whose `values` are given
/// at each place. It is forward selection by partial autocorrelation.
pub(super) fn lags_by_partial_autocorrelation(
    timeline: &Timeline,
    values: &[f64],
    known: &[i64],
    open: impl Iterator<Item = i64>,
    season: i64,
    steps_ahead: i64,
) -> Vec<i64> {
    let mut lags = known.to_vec();
    lags.extend(open.filter(|lag| !known.contains(lag)).take(MOST_TRIED_LAGS));
    let mut regression = Autoregression::sample(timeline, values, &lags, known.iter().copied().max().unwrap_or(0));
    for position in 0..known.len() {
        regression.project_out(position);
    }
    // Forecasts that overlap in time err alike.
    let design_effect = (steps_ahead as f64 / stride(values) as f64).max(1.0);
    let mut found = Vec::new();
    for _ in 0..MOST_TAKEN_LAGS {
        let Some(position) = regression.best_lag(&lags, season, design_effect) else { break };
        found.push(lags[position]);
        regression.project_out(position);
    }
    found
}

/// How far apart the rows lie on which lags are tried.
fn stride(values: &[f64]) -> usize {
    values.len().div_ceil(TRIAL_ROWS) | 1
}

/// The target and its lags on some rows, each without its projection onto the lags that were taken.
struct Autoregression {
    residuals: Vec<f64>,
    /// One for each lag.
    columns: Vec<Vec<f64>>,
}

impl Autoregression {
    /// Takes evenly spaced rows that have this `reach` of their series behind them, standardised within that series. A
    /// lag that has no value is 0, the series' mean.
    fn sample(timeline: &Timeline, values: &[f64], lags: &[i64], reach: i64) -> Self {
        let mut residuals = Vec::new();
        let mut columns = vec![Vec::new(); lags.len()];
        let stride = stride(values);
        for places in &timeline.series {
            let ticks = &timeline.ticks[places.clone()];
            let values = &values[places.clone()];
            let present: Vec<f64> = values.iter().copied().filter(|value| !value.is_nan()).collect();
            let (mean, spread) = stats::mean_and_spread(&present, None);
            let standardised =
                |position: usize| Some((values[position] - mean) / spread).filter(|value| value.is_finite());
            let first = places.start.next_multiple_of(stride) - places.start;
            for position in (first..places.len()).step_by(stride) {
                let tick = ticks[position];
                let Some(value) = standardised(position).filter(|_| tick - reach >= ticks[0]) else { continue };
                residuals.push(value);
                for (lag, column) in lags.iter().zip(&mut columns) {
                    let lagged = ticks.binary_search(&(tick - lag)).ok().and_then(standardised);
                    column.push(lagged.unwrap_or(0.0));
                }
            }
        }
        Self { residuals, columns }
    }

    /// A sum of squares, kept far enough from zero to divide by.
    fn squared_norm(&self, column: &[f64]) -> f64 {
        dot(column, column).max(1e-6 * self.residuals.len() as f64)
    }

    /// The position of the lag that explains most of the residuals, if that is beyond chance.
    fn best_lag(&self, lags: &[i64], season: i64, design_effect: f64) -> Option<usize> {
        let gain_of = |(column, lag): (&Vec<f64>, &i64)| {
            let share = if lag % season == 0 { 1.0 } else { ODD_LAG };
            share * dot(column, &self.residuals).powi(2) / self.squared_norm(column)
        };
        let gains = self.columns.iter().zip(lags).map(gain_of);
        let (position, gain) = gains.enumerate().max_by(|(_, a), (_, b)| a.total_cmp(b))?;
        let rows = self.residuals.len() as f64;
        let is_beyond_chance =
            gain * rows / design_effect > LEAST_STANDARD_ERRORS.powi(2) * self.squared_norm(&self.residuals);
        is_beyond_chance.then_some(position)
    }

    /// Takes the lag at this position out of the residuals and of every column, by a step of Gram-Schmidt.
    fn project_out(&mut self, position: usize) {
        let taken = self.columns[position].clone();
        let squared_norm = self.squared_norm(&taken);
        for column in self.columns.iter_mut().chain([&mut self.residuals]) {
            let coefficient = dot(column, &taken) / squared_norm;
            add_scaled(column, -coefficient, &taken);
        }
    }
}
