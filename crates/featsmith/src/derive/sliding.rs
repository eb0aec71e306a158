//! Summaries of a window that slides forward over a list of rows.

use std::ops::Range;

/// What some rows come to. The default is that of no rows.
pub(super) trait Summary: Copy + Default {
    /// That of these rows and some `later` ones.
    fn joined(self, later: Self) -> Self;
}

/// Nothing is ever subtracted, so a value leaves no rounding behind once it has left the window: the older part keeps
/// the summary of each of its tails, and the newer part one running summary.
#[derive(Default)]
pub(super) struct Sliding<S> {
    tails: Vec<S>,
    newer: S,
    /// The newer part is `middle..end`.
    middle: usize,
    end: usize,
}

impl<S: Summary> Sliding<S> {
    /// Begins with an empty window at this position.
    pub fn restart(&mut self, start: usize) {
        self.newer = S::default();
        self.middle = start;
        self.end = start;
    }

    /// The summary of a window, of which neither end lies before that of the previous one.
    #[inline]
    pub fn over(&mut self, window: Range<usize>, summary_of: impl Fn(usize) -> S) -> S {
        if window.start > self.middle {
            // The older part is used up, so the whole window becomes the older part.
            self.tails.clear();
            let mut tail = S::default();
            for position in window.clone().rev() {
                tail = summary_of(position).joined(tail);
                self.tails.push(tail);
            }
            self.restart(window.end);
        }
        for position in self.end..window.end {
            self.newer = self.newer.joined(summary_of(position));
        }
        self.end = window.end;
        if window.start < self.middle {
            self.tails[self.middle - 1 - window.start].joined(self.newer)
        } else {
            self.newer
        }
    }
}

/// The count and sum of some values.
#[derive(Clone, Copy, Default)]
pub(super) struct Total {
    pub count: f64,
    pub sum: f64,
}

impl Total {
    pub fn of(value: f64) -> Self {
        Self { count: 1.0, sum: value }
    }

    pub fn mean(self) -> f64 {
        self.sum / self.count
    }
}

impl Summary for Total {
    fn joined(self, later: Self) -> Self {
        Self { count: self.count + later.count, sum: self.sum + later.sum }
    }
}

/// The least and the greatest of some values. Of none, both are NaN.
#[derive(Clone, Copy)]
pub(super) struct Extremes {
    pub least: f64,
    pub greatest: f64,
}

impl Extremes {
    pub fn of(value: f64) -> Self {
        Self { least: value, greatest: value }
    }
}

impl Default for Extremes {
    fn default() -> Self {
        Self::of(f64::NAN)
    }
}

impl Summary for Extremes {
    fn joined(self, later: Self) -> Self {
        Self { least: self.least.min(later.least), greatest: self.greatest.max(later.greatest) }
    }
}

/// The count and mean of some values, and the sum of their squared deviations from that mean.
#[derive(Clone, Copy, Default)]
pub(super) struct Moments {
    count: f64,
    mean: f64,
    squared_deviations: f64,
}

impl Moments {
    pub fn of(value: f64) -> Self {
        Self { count: 1.0, mean: value, squared_deviations: 0.0 }
    }

    /// The population standard deviation.
    pub fn spread(self) -> f64 {
        (self.squared_deviations / self.count).sqrt()
    }
}

impl Summary for Moments {
    /// By Chan's formula.
    fn joined(self, later: Self) -> Self {
        if self.count == 0.0 {
            return later;
        }
        if later.count == 0.0 {
            return self;
        }
        let count = self.count + later.count;
        let gap = later.mean - self.mean;
        let mean = self.mean + gap * later.count / count;
        let between_groups = gap * gap * self.count * later.count / count;
        Self { count, mean, squared_deviations: self.squared_deviations + later.squared_deviations + between_groups }
    }
}

/// What the least-squares line through some points needs.
#[derive(Clone, Copy, Default)]
pub(super) struct Line {
    count: f64,
    mean_x: f64,
    mean_y: f64,
    /// The sums of the products of deviations from those means.
    xx: f64,
    xy: f64,
}

impl Line {
    pub fn of(x: f64, y: f64) -> Self {
        Self { count: 1.0, mean_x: x, mean_y: y, xx: 0.0, xy: 0.0 }
    }

    /// NaN unless two points differ in `x`.
    pub fn slope(self) -> f64 {
        self.xy / self.xx
    }
}

impl Summary for Line {
    /// By Chan's formula.
    fn joined(self, later: Self) -> Self {
        if self.count == 0.0 {
            return later;
        }
        let count = self.count + later.count;
        let later_share = later.count / count;
        let gap_x = later.mean_x - self.mean_x;
        let gap_y = later.mean_y - self.mean_y;
        Self {
            count,
            mean_x: self.mean_x + gap_x * later_share,
            mean_y: self.mean_y + gap_y * later_share,
            xx: self.xx + later.xx + gap_x * gap_x * self.count * later_share,
            xy: self.xy + later.xy + gap_x * gap_y * self.count * later_share,
        }
    }
}

/// The total of the values at the latest tick.
#[derive(Clone, Copy, Default)]
pub(super) struct Latest {
    tick: i64,
    pub total: Total,
}

impl Latest {
    pub fn of(tick: i64, value: f64) -> Self {
        Self { tick, total: Total::of(value) }
    }
}

impl Summary for Latest {
    fn joined(self, later: Self) -> Self {
        if later.total.count == 0.0 {
            return self;
        }
        if self.tick == later.tick { Self { total: self.total.joined(later.total), ..self } } else { later }
    }
}
