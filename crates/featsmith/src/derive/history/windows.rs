//! Statistics over windows of a timeline. Each takes a value for each place, and gives one.

use std::collections::HashMap;

use super::timeline::Timeline;
use crate::derive::sliding::{Extremes, Moments, Sliding, Summary, Total};
use crate::memory::claim;
use crate::table::history::Window;

impl Timeline {
    pub fn mean(&self, values: &[f64], window: Window) -> Vec<f64> {
        self.slide(values, window, Total::of, Total::mean)
    }

    pub fn sum(&self, values: &[f64], window: Window) -> Vec<f64> {
        self.slide(values, window, Total::of, |total| if total.count > 0.0 { total.sum } else { f64::NAN })
    }

    pub fn count(&self, values: &[f64], window: Window) -> Vec<f64> {
        self.slide(values, window, Total::of, |total| total.count)
    }

    pub fn min(&self, values: &[f64], window: Window) -> Vec<f64> {
        self.slide(values, window, Extremes::of, |extremes| extremes.least)
    }

    pub fn max(&self, values: &[f64], window: Window) -> Vec<f64> {
        self.slide(values, window, Extremes::of, |extremes| extremes.greatest)
    }

    pub fn std(&self, values: &[f64], window: Window) -> Vec<f64> {
        self.slide(values, window, Moments::of, Moments::spread)
    }

    /// Fills the `gaps` of each series with the latest of its `values` that lies at least `near` ticks earlier, and a
    /// whole number of `period`s.
    pub fn fill_with_latest(&self, gaps: &mut [f64], values: &[f64], near: i64, period: i64) {
        let mut latest: HashMap<i64, f64> = HashMap::new();
        for places in &self.series {
            latest.clear();
            let mut unread = places.start;
            for place in places.clone() {
                if !gaps[place].is_nan() {
                    continue;
                }
                let tick = self.ticks[place];
                while self.ticks[unread] <= tick - near {
                    if !values[unread].is_nan() {
                        latest.insert(self.ticks[unread].rem_euclid(period), values[unread]);
                    }
                    unread += 1;
                }
                gaps[place] = latest.get(&tick.rem_euclid(period)).copied().unwrap_or(f64::NAN);
            }
        }
    }

    /// Summarises each row's window.
    fn slide<S: Summary>(
        &self,
        values: &[f64],
        window: Window,
        of: impl Fn(f64) -> S,
        finish: impl Fn(S) -> f64,
    ) -> Vec<f64> {
        claim::<f64>(values.len());
        let mut derived = Vec::with_capacity(values.len());
        let mut sliding = Sliding::default();
        let summary_of = |place: usize| if values[place].is_nan() { S::default() } else { of(values[place]) };
        for places in &self.series {
            sliding.restart(places.start);
            let mut low = places.start;
            let mut high = places.start;
            for place in places.clone() {
                let tick = self.ticks[place];
                while high < places.end && self.ticks[high] <= tick - window.near {
                    high += 1;
                }
                while low < high && window.far.is_some_and(|far| self.ticks[low] < tick - far) {
                    low += 1;
                }
                derived.push(finish(sliding.over(low..high, summary_of)));
            }
        }
        derived
    }
}
