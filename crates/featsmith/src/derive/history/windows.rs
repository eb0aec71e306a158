//! Statistics over windows of a timeline. Each takes a value for each place, and gives one.

use std::collections::HashMap;

use super::timeline::Timeline;
use crate::memory::claim;
use crate::table::history::Window;

impl Timeline {
    pub fn mean(&self, values: &[f64], window: Window) -> Vec<f64> {
        self.totals(values, window, |total| total.sum / total.count)
    }

    pub fn sum(&self, values: &[f64], window: Window) -> Vec<f64> {
        self.totals(values, window, |total| if total.count > 0.0 { total.sum } else { f64::NAN })
    }

    pub fn count(&self, values: &[f64], window: Window) -> Vec<f64> {
        self.totals(values, window, |total| total.count)
    }

    pub fn min(&self, values: &[f64], window: Window) -> Vec<f64> {
        self.slide(values, window, f64::NAN, |value| value, f64::min, |least| least)
    }

    pub fn max(&self, values: &[f64], window: Window) -> Vec<f64> {
        self.slide(values, window, f64::NAN, |value| value, f64::max, |most| most)
    }

    pub fn std(&self, values: &[f64], window: Window) -> Vec<f64> {
        let of = |value| WindowMoments { count: 1.0, mean: value, squared_deviations: 0.0 };
        let spread = |moments: WindowMoments| (moments.squared_deviations / moments.count).sqrt();
        self.slide(values, window, WindowMoments::default(), of, WindowMoments::joined, spread)
    }

    fn totals(&self, values: &[f64], window: Window, finish: impl Fn(WindowTotal) -> f64) -> Vec<f64> {
        let of = |value| WindowTotal { count: 1.0, sum: value };
        self.slide(values, window, WindowTotal::default(), of, WindowTotal::joined, finish)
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

    /// Summarises each row's window. Nothing is ever subtracted, so a value leaves no rounding behind once it has left
    /// the window: the older part keeps the summary of each of its tails, and the newer part one running summary.
    fn slide<S: Copy>(
        &self,
        values: &[f64],
        window: Window,
        empty: S,
        of: impl Fn(f64) -> S,
        join: impl Fn(S, S) -> S,
        finish: impl Fn(S) -> f64,
    ) -> Vec<f64> {
        claim::<f64>(values.len());
        let mut derived = Vec::with_capacity(values.len());
        let mut tails = Vec::new();
        let summary_of = |place: usize| if values[place].is_nan() { empty } else { of(values[place]) };
        for places in &self.series {
            // The window's older part is `low..middle`, and its newer part `middle..high`.
            let mut low = places.start;
            let mut middle = places.start;
            let mut high = places.start;
            let mut newer = empty;
            for place in places.clone() {
                let tick = self.ticks[place];
                while high < places.end && self.ticks[high] <= tick - window.near {
                    newer = join(newer, summary_of(high));
                    high += 1;
                }
                while low < high && window.far.is_some_and(|far| self.ticks[low] < tick - far) {
                    low += 1;
                }
                if low > middle {
                    // The older part is used up, so the whole window becomes the older part.
                    tails.clear();
                    let mut tail = empty;
                    for older in (low..high).rev() {
                        tail = join(summary_of(older), tail);
                        tails.push(tail);
                    }
                    middle = high;
                    newer = empty;
                }
                derived.push(finish(if low < middle { join(tails[middle - 1 - low], newer) } else { newer }));
            }
        }
        derived
    }
}

/// The count and sum of some values.
#[derive(Clone, Copy, Default)]
struct WindowTotal {
    count: f64,
    sum: f64,
}

impl WindowTotal {
    fn joined(self, other: Self) -> Self {
        Self { count: self.count + other.count, sum: self.sum + other.sum }
    }
}

/// The count and mean of some values, and the sum of their squared deviations from that mean.
#[derive(Clone, Copy, Default)]
struct WindowMoments {
    count: f64,
    mean: f64,
    squared_deviations: f64,
}

impl WindowMoments {
    /// Those of two groups together, by Chan's formula.
    fn joined(self, other: Self) -> Self {
        if self.count == 0.0 {
            return other;
        }
        if other.count == 0.0 {
            return self;
        }
        let count = self.count + other.count;
        let gap = other.mean - self.mean;
        let mean = self.mean + gap * other.count / count;
        let between_groups = gap * gap * self.count * other.count / count;
        Self { count, mean, squared_deviations: self.squared_deviations + other.squared_deviations + between_groups }
    }
}
