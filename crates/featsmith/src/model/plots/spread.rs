//! How the training rows lie along a quantity.

use std::f64::consts::GOLDEN_RATIO;

use serde::{Deserialize, Serialize};

use super::profile::{short_share, shortened, strided};
use crate::table::stats;

const ROWS: usize = 3000;
const BINS: usize = 36;
/// The share of the rows beyond each end of the axis' middle.
const BEYOND_MIDDLE: f64 = 0.1;
/// On a plain axis, that middle would be crowded into less than this share of it.
const CROWDED: f64 = 0.25;
/// A logarithmic axis has ends that are this many times apart.
const LEAST_RATIO: f64 = 20.0;

/// How an axis shares its room among the values.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Spacing {
    /// Equal steps take equal room.
    #[default]
    Even,
    /// Equal ratios do.
    Log,
    /// Steps are even within about `reach` of the `center`, and take ever less room beyond.
    Squeezed {
        /// The middle of the rows.
        center: f64,
        /// See `center`.
        reach: f64,
    },
}

impl Spacing {
    /// The share of the way from `low` to `high` at which a value lies. Halving keeps the differences finite.
    pub fn along(self, (low, high): (f64, f64), value: f64) -> f64 {
        let room = |value: f64| match self {
            Self::Even => value / 2.0,
            Self::Log => value.max(low).ln(),
            Self::Squeezed { center, reach } => ((value - center) / reach).asinh(),
        };
        let share = (room(value) - room(low)) / (room(high) - room(low));
        if share.is_nan() { 0.5 } else { share.clamp(0.0, 1.0) }
    }

    /// The value that lies this share of the way.
    pub fn between(self, (low, high): (f64, f64), share: f64) -> f64 {
        let mixed = |low: f64, high: f64| low * (1.0 - share) + high * share;
        match self {
            Self::Log if low > 0.0 => low * (high / low).powf(share),
            Self::Squeezed { center, reach } if 0.0 < share && share < 1.0 => {
                center + reach * mixed(((low - center) / reach).asinh(), ((high - center) / reach).asinh()).sinh()
            }
            _ => mixed(low, high),
        }
    }
}

/// An axis that holds all rows, with their histogram.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spread {
    /// The ends of the axis.
    pub ends: (f64, f64),
    /// The values between which eight rows in ten lie.
    pub middle: (f64, f64),
    /// Whether equal ratios take equal room.
    pub is_log: bool,
    /// Whether the far tails take less room than the middle.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_squeezed: bool,
    /// Whether the values are whole numbers. The bins then reach half a step beyond the ends.
    pub is_whole: bool,
    /// The share of the rows in each bin. The bins take equal room.
    pub shares: Vec<f64>,
}

impl Spread {
    /// The axis covers a `range`, or else the `values`. It is `None` for fewer than two different finite values.
    /// With `is_even`, it keeps even steps however they crowd.
    pub(super) fn new(values: &[f64], range: Option<(f64, f64)>, is_even: bool) -> Option<Self> {
        let sorted = stats::sorted(&strided(values, ROWS));
        let last = sorted.len().checked_sub(1)?;
        let finite: Vec<f64> = values.iter().copied().filter(|value| value.is_finite()).collect();
        let (low, high) = range.unwrap_or_else(|| stats::range(&finite));
        let inside = |tail: f64| {
            let cut = (tail * last as f64) as usize;
            (sorted[cut] < sorted[last - cut]).then_some((sorted[cut], sorted[last - cut]))
        };
        let middle = inside(BEYOND_MIDDLE).or(inside(BEYOND_MIDDLE / 10.0)).unwrap_or((low, high));
        let is_whole = high - low < 1e9 && sorted.iter().chain([&low, &high]).all(|value| value.fract() == 0.0);
        let has_few_values = is_whole && high - low < BINS as f64;
        let is_crowded = !is_even && !has_few_values && middle.1 - middle.0 < CROWDED * (high - low);
        let has_long_upper_tail = high > 2.0 * middle.1;
        let is_log = is_crowded && has_long_upper_tail && low > 0.0 && high > LEAST_RATIO * low;
        let is_squeezed = is_crowded && !is_log;
        let mut spread =
            Self { ends: (low, high), middle, is_log, is_squeezed, is_whole: is_whole && !is_log, shares: Vec::new() };
        if !is_log && !is_whole {
            let marks = shortened(vec![middle.0, middle.1]);
            spread.middle = (marks[0], marks[1]);
        }
        spread.count_rows(&sorted);
        spread.is_valid().then_some(spread)
    }

    /// Fills the histogram. Bins of whole numbers each take equally many, or it would look like a comb.
    fn count_rows(&mut self, values: &[f64]) {
        let mut bins = BINS;
        if let Some(count) = self.whole_values() {
            let width = count.div_ceil(BINS);
            bins = count.div_ceil(width);
            self.ends.1 = self.ends.0 + (bins * width - 1) as f64;
        }
        let mut shares = vec![0.0; bins];
        for (step, &value) in values.iter().enumerate() {
            // On a squeezed axis, the rows of a whole number fill the step around it.
            let fills_step = self.is_whole && self.is_squeezed;
            let shift = if fills_step { (step as f64 * GOLDEN_RATIO).fract() - 0.5 } else { 0.0 };
            let bin = (self.along(value + shift) * bins as f64) as usize;
            shares[bin.min(bins - 1)] += (values.len() as f64).recip();
        }
        self.shares = shares.into_iter().map(short_share).collect();
    }

    /// How it shares its room.
    pub fn spacing(&self) -> Spacing {
        let (low, high) = self.middle;
        if self.is_log {
            Spacing::Log
        } else if self.is_squeezed {
            Spacing::Squeezed { center: low.midpoint(high), reach: high / 2.0 - low / 2.0 }
        } else {
            Spacing::Even
        }
    }

    /// The ends of the picture: half a step beyond whole numbers.
    pub fn frame(&self) -> (f64, f64) {
        let margin = f64::from(self.is_whole) / 2.0;
        (self.ends.0 - margin, self.ends.1 + margin)
    }

    /// The share of that frame at which a value lies.
    pub fn along(&self, value: f64) -> f64 {
        self.spacing().along(self.frame(), value)
    }

    /// How many whole numbers it spans, if it spaces them evenly.
    pub fn whole_values(&self) -> Option<usize> {
        (self.is_whole && !self.is_squeezed).then(|| ((self.ends.1 - self.ends.0) as usize).saturating_add(1))
    }

    pub(super) fn is_valid(&self) -> bool {
        let (low, high) = self.ends;
        low < high
            && (high - low).is_finite()
            && (!self.is_log || low > 0.0)
            && (!self.is_squeezed || self.middle.0 < self.middle.1)
            && self.shares.len() <= BINS
            && self.shares.iter().all(|share| (0.0..=1.0).contains(share))
    }
}
