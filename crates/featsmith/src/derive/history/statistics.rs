//! What each history variable is, in terms of windows. `plan/history.rs` of the exports says the same for them.

use super::timeline::Timeline;
use crate::table::civil;
use crate::table::history::{History, Past, Role, Statistic, Window};

/// A statistic of each place's window.
type Aggregate = fn(&Timeline, &[f64], Window) -> Vec<f64>;

/// The values of one source, at each place of a timeline.
#[derive(Clone, Copy)]
pub(super) struct Readings<'a> {
    pub history: &'a History,
    pub timeline: &'a Timeline,
    pub values: &'a [f64],
}

impl Readings<'_> {
    /// A variable of this source, at each place.
    pub fn variable(self, past: &Past) -> Vec<f64> {
        let mut values = self.statistic(past.statistic, past.window);
        let Role::Base { shrinkage: Some(shrinkage), .. } = past.role else { return values };
        let levels = self.statistic(Statistic::Mean, self.history.recent());
        let season = self.history.season_of(past.window.near).filter(|_| past.is_exposure());
        let season_before = season.map(|season| self.exact_lag(past.window.near + season));
        for (place, (value, level)) in values.iter_mut().zip(levels).enumerate() {
            if *value > 0.0 || !past.is_exposure() {
                *value += shrinkage * (level - *value);
            } else if !season_before.as_ref().is_some_and(|earlier| earlier[place] <= 0.0) {
                // No factor could lift a day off the zero of one on which the shop was shut, unless it always is.
                *value = level;
            }
        }
        values
    }

    pub fn statistic(self, statistic: Statistic, window: Window) -> Vec<f64> {
        let Self { history, timeline, values } = self;
        match statistic {
            Statistic::Lag => self.lag(window.near),
            Statistic::LagWithGrowth => self.lag_with_growth(window.near),
            Statistic::Mean => self.or_latest_window(Timeline::mean, window),
            Statistic::Min => self.or_latest_window(Timeline::min, window),
            Statistic::Max => self.or_latest_window(Timeline::max, window),
            Statistic::Std => self.or_latest_window(Timeline::std, window),
            Statistic::Sum if history.leaves_gaps => timeline.sum(values, window),
            Statistic::Sum => or_zero(timeline.sum(values, window)),
            Statistic::Count => timeline.count(values, window),
            Statistic::SincePrevious => self.since_previous(window),
            Statistic::Before | Statistic::After => or_zero(timeline.mean(values, window)),
            Statistic::OnDate { month, day } => {
                timeline.ticks.iter().map(|&tick| (month_and_day(tick) == Some((month, day))).into()).collect()
            }
        }
    }

    /// The value exactly so many ticks earlier, which is missing in a gap.
    pub fn exact_lag(self, lag: i64) -> Vec<f64> {
        self.timeline.mean(self.values, Window::at(lag))
    }

    /// A gap takes the latest value at the same point of the season, or else the latest of all.
    fn lag(self, lag: i64) -> Vec<f64> {
        let Self { history, timeline, .. } = self;
        let mut lagged = self.exact_lag(lag);
        if !history.leaves_gaps {
            let present = self.exact_lag(0);
            for period in history.season_of(lag).into_iter().chain([1]) {
                timeline.fill_with_latest(&mut lagged, &present, history.horizon, period);
            }
        }
        lagged
    }

    /// Growth is a ratio of two totals, over the recent times that have both a value and its lag. Where there is no
    /// such ratio, or it would be negative, this is the plain lag.
    fn lag_with_growth(self, lag: i64) -> Vec<f64> {
        let lagged = self.exact_lag(lag);
        let recent = self.history.recent();
        let totals_now = self.timeline.sum(&where_known(self.values, &lagged), recent);
        let totals_then = self.timeline.sum(&where_known(&lagged, self.values), recent);
        let mut grown = self.lag(lag);
        for (place, (now, then)) in totals_now.into_iter().zip(totals_then).enumerate() {
            if now >= 0.0 && then > 0.0 && !lagged[place].is_nan() {
                grown[place] *= now / then;
            }
        }
        grown
    }

    /// An empty window gives way to the one that ends with the latest value.
    fn or_latest_window(self, aggregate: Aggregate, window: Window) -> Vec<f64> {
        let Self { history, timeline, values } = self;
        let mut summaries = aggregate(timeline, values, window);
        if !history.leaves_gaps {
            let up_to_each_value = where_known(&aggregate(timeline, values, window.ending_now()), values);
            timeline.fill_with_latest(&mut summaries, &up_to_each_value, window.near, 1);
        }
        summaries
    }

    fn since_previous(self, window: Window) -> Vec<f64> {
        let ticks: Vec<f64> = self.timeline.ticks.iter().map(|&tick| tick as f64).collect();
        let latest = self.timeline.max(&where_known(&ticks, self.values), window);
        let unit = self.history.clock.unit() as f64;
        ticks.iter().zip(latest).map(|(tick, latest)| (tick - latest) / unit).collect()
    }
}

/// Those of a tick of milliseconds.
pub(super) fn month_and_day(tick: i64) -> Option<(i8, i8)> {
    civil(tick as f64 / 1000.0).map(|time| (time.month(), time.day()))
}

/// The `values` at the places where the `others` are not missing.
pub(super) fn where_known(values: &[f64], others: &[f64]) -> Vec<f64> {
    values.iter().zip(others).map(|(&value, other)| if other.is_nan() { f64::NAN } else { value }).collect()
}

fn or_zero(values: Vec<f64>) -> Vec<f64> {
    values.into_iter().map(|value| if value.is_nan() { 0.0 } else { value }).collect()
}
