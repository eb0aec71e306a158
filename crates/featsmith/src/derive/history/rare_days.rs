//! How far each row stands out from those around it, and the dates of the year that always do.

use std::collections::BTreeMap;

use super::statistics::{Readings, month_and_day};
use super::survey::Survey;
use crate::sorting::SortByNumber;
use crate::table::history::{Clock, DAY, Past, Statistic, WEEK};
use crate::table::stats;

/// A row is set against those that lie so many weeks or steps before and after it.
const NEIGHBOURS: [i64; 4] = [-2, -1, 1, 2];
/// A date stands out if it lies so many typical deviations to one side, in this share of its years, and in at least
/// two.
const LEAST_DEVIATIONS: f64 = 4.0;
const LEAST_SHARE_OF_YEARS: f64 = 0.75;
const MOST_DATES: usize = 12;

/// How the target differs from its neighbours, at each place.
pub(super) struct Deviations {
    pub deviations: Vec<f64>,
    /// The size of the neighbours' median.
    sizes: Vec<f64>,
    /// How far the neighbours lie ahead.
    reach: i64,
}

impl Deviations {
    /// `None` for irregular events.
    pub fn new(targets: Readings) -> Option<Self> {
        let history = targets.history;
        let step = history.step?;
        let gap = if history.clock != Clock::Months && WEEK % step == 0 { WEEK } else { step };
        let neighbours = NEIGHBOURS.map(|count| targets.exact_lag(count * gap));
        let mut deviations = Self { deviations: Vec::new(), sizes: Vec::new(), reach: NEIGHBOURS[3] * gap };
        for (place, target) in targets.values.iter().enumerate() {
            let usual = median_of_few(neighbours.each_ref().map(|values| values[place]));
            deviations.deviations.push(target - usual);
            deviations.sizes.push(usual.abs());
        }
        Some(deviations)
    }
}

/// It is missing if all are.
fn median_of_few<const N: usize>(mut values: [f64; N]) -> f64 {
    values.sort_unstable_by(|a, b| a.is_nan().cmp(&b.is_nan()).then(a.total_cmp(b)));
    let known = values.iter().filter(|value| !value.is_nan()).count();
    values[known.saturating_sub(1) / 2].midpoint(values[known / 2])
}

impl Survey<'_> {
    /// The places whose deviation owes nothing to the targets from the tick `end` on.
    pub(super) fn settled_places(&self, deviations: &Deviations, end: i64) -> impl Iterator<Item = usize> {
        let ticks = &self.timeline.ticks;
        (0..ticks.len())
            .filter(move |&place| ticks[place] + deviations.reach < end && deviations.deviations[place].is_finite())
    }

    /// A variable for each date that stands out in the years before the tick `end`.
    pub(super) fn rare_dates(&self, deviations: &Deviations, end: i64) -> Vec<Past> {
        if self.history.clock != Clock::Wall || self.history.step.is_none_or(|step| step > DAY) {
            return Vec::new();
        }
        let mut totals_by_day: BTreeMap<i64, (f64, f64)> = BTreeMap::new();
        for place in self.settled_places(deviations, end) {
            let (deviation, size) = totals_by_day.entry(self.timeline.ticks[place].div_euclid(DAY)).or_default();
            *deviation += deviations.deviations[place];
            *size += deviations.sizes[place];
        }
        let mut by_date: BTreeMap<(i8, i8), Vec<f64>> = BTreeMap::new();
        for (day, (deviation, size)) in totals_by_day {
            if let Some(date) = month_and_day(day * DAY).filter(|_| size > 0.0) {
                by_date.entry(date).or_default().push(deviation / size);
            }
        }
        let all_sizes: Vec<f64> = by_date.values().flatten().map(|deviation| deviation.abs()).collect();
        let least = LEAST_DEVIATIONS * stats::median(&all_sizes, None);
        let stands_out = |years: &[f64], sign: f64| {
            let count = years.iter().filter(|&deviation| sign * deviation > least).count();
            count >= 2 && count as f64 >= LEAST_SHARE_OF_YEARS * years.len() as f64
        };
        let mut dates = Vec::from_iter(by_date);
        dates.retain(|(_, years)| stands_out(years, 1.0) || stands_out(years, -1.0));
        dates.sort_descending(|(_, years)| stats::mean(years, None).abs());
        let variable = |((month, day), _)| self.history.variable(Statistic::OnDate { month, day }, None, 0);
        dates.into_iter().take(MOST_DATES).map(variable).collect()
    }
}
