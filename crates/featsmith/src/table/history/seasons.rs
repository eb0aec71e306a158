//! The rhythm of dated rows: their step, the calendar's seasons, and other lags at which the target repeats itself.

use std::collections::BTreeMap;

use super::span::{Clock, DAY};
use super::timeline::Timeline;
use crate::linear::vector::{add_scaled, dot};
use crate::table::stats;
use crate::table::time::civil;

/// Monthly rows lie at least so many days apart, and their days of the month differ by at most so many.
const MONTHLY: (i64, f64) = (25, 6.0);
/// The gaps that are enough to find the commonest.
const GAPS: usize = 100_000;
/// The rows on which lags are tried, the most lags that are tried, and the most that are taken.
const ECHO_ROWS: usize = 3000;
const ECHO_LAGS: (usize, usize) = (200, 3);
/// The standard errors by which a lag must correlate with what the others leave.
const ECHO_STRENGTH: f64 = 5.0;
/// The share of its gain that counts where a lag is no whole number of seasons, and so is harder to explain.
const ODD_LAG: f64 = 0.7;

/// Whether rows on the wall clock come at most once a month, at about the same day of it.
pub(super) fn is_monthly(wall: &Timeline) -> bool {
    let day = |&tick: &i64| civil(tick as f64 / 1000.0).map_or(f64::NAN, |time| time.day().into());
    wall.gaps().all(|gap| gap >= MONTHLY.0 * DAY) && {
        let (first, last) = stats::range(&wall.ticks.iter().map(day).collect::<Vec<_>>());
        last - first <= MONTHLY.1
    }
}

/// The commonest gap between two times of a series, if most gaps have that length.
pub(super) fn step(timeline: &Timeline) -> Option<i64> {
    let mut counts = BTreeMap::new();
    timeline
        .gaps()
        .step_by(timeline.ticks.len().div_ceil(GAPS) | 1)
        .for_each(|gap| *counts.entry(gap).or_insert(0) += 1);
    let total: usize = counts.values().sum();
    counts.into_iter().find(|&(_, count)| 2 * count > total).map(|(gap, _)| gap)
}

/// The calendar's seasons that take several steps, and that rows of this `length` go through twice. A year is 52
/// weeks, so that it keeps the weekday, and is left to `yearday` where rows lie hours apart.
pub(super) fn seasons(clock: Clock, step: i64, length: i64) -> Vec<i64> {
    let all = match clock {
        Clock::Months => vec![12],
        _ if step < DAY => vec![DAY, 7 * DAY],
        _ => vec![7 * DAY, 364 * DAY],
    };
    all.into_iter().filter(|&season| season > step && season % step == 0 && 2 * season <= length + step).collect()
}

/// The few among the `open` lags that best explain what the `known` ones leave of the target, whose `values` are given
/// at each place. It is forward selection by partial autocorrelation.
pub(super) fn echoes(
    timeline: &Timeline,
    values: &[f64],
    known: &[i64],
    open: impl Iterator<Item = i64>,
    season: i64,
) -> Vec<i64> {
    let lags: Vec<i64> =
        known.iter().copied().chain(open.filter(|lag| !known.contains(lag)).take(ECHO_LAGS.0)).collect();
    let (mut residuals, mut columns) = (Vec::new(), vec![Vec::new(); lags.len()]);
    let stride = values.len().div_ceil(ECHO_ROWS) | 1;
    for own in &timeline.series {
        let (ticks, values) = (&timeline.ticks[own.clone()], &values[own.clone()]);
        let sampled = (own.start.next_multiple_of(stride) - own.start..own.len()).step_by(stride);
        let present: Vec<f64> = values.iter().copied().filter(|value| !value.is_nan()).collect();
        let (mean, spread) = stats::mean_and_spread(&present, None);
        let standard = |value: f64| Some((value - mean) / spread).filter(|value| value.is_finite());
        for (tick, value) in sampled.filter_map(|at| Some((ticks[at], standard(values[at])?))) {
            residuals.push(value);
            for (lag, column) in lags.iter().zip(&mut columns) {
                column.push(ticks.binary_search(&(tick - lag)).ok().and_then(|at| standard(values[at])).unwrap_or(0.0));
            }
        }
    }
    let (mut found, least) = (Vec::new(), 1e-6 * residuals.len() as f64);
    for turn in 0..known.len() + ECHO_LAGS.1 {
        let gain = |(column, lag): (&Vec<f64>, &i64)| {
            let share = if lag % season == 0 { 1.0 } else { ODD_LAG };
            share * dot(column, &residuals).powi(2) / dot(column, column).max(least)
        };
        let best = || {
            let (gain, at) = columns.iter().zip(&lags).map(gain).zip(0..).max_by(|a, b| a.0.total_cmp(&b.0))?;
            (gain * residuals.len() as f64 > ECHO_STRENGTH.powi(2) * dot(&residuals, &residuals).max(least))
                .then_some(at)
        };
        let Some(at) = (turn < known.len()).then_some(turn).or_else(best) else { break };
        found.extend((turn >= known.len()).then_some(lags[at]));
        let taken = columns[at].clone();
        let size = dot(&taken, &taken).max(least);
        for column in columns.iter_mut().chain([&mut residuals]) {
            let share = dot(column, &taken) / size;
            add_scaled(column, -share, &taken);
        }
    }
    found
}
