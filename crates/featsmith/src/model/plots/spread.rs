//! How the training rows lie along a quantity.

use serde::{Deserialize, Serialize};

use super::profile::{short_share, shortened, strided};
use crate::table::stats;

const ROWS: usize = 3000;
const BINS: usize = 36;
/// The share of the rows beyond each end of the axis, and of its middle.
const BEYOND_ENDS: f64 = 0.01;
const BEYOND_MIDDLE: f64 = 0.1;
/// An axis is logarithmic where half of the rows would lie within this share of a plain one.
const CROWDED: f64 = 0.15;
/// Its ends must then be this many times apart.
const LEAST_RATIO: f64 = 20.0;

/// An axis that holds nearly all rows, with their histogram.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spread {
    /// The ends of the axis.
    pub ends: (f64, f64),
    /// The values between which eight rows in ten lie.
    pub middle: (f64, f64),
    /// Whether equal ratios take equal room.
    pub is_log: bool,
    /// Whether the values are whole numbers. The bins then reach half a step beyond the ends.
    pub is_whole: bool,
    /// The share of the rows in each bin. The bins take equal room.
    pub shares: Vec<f64>,
}

impl Spread {
    /// `None` for fewer than two different finite values.
    pub(super) fn new(values: &[f64]) -> Option<Self> {
        let sorted = stats::sorted(&strided(values, ROWS));
        let last = sorted.len().checked_sub(1)?;
        let inside = |tail: f64| {
            let cut = (tail * last as f64) as usize;
            let low = sorted[cut];
            let high = sorted[last - cut];
            (low < high && (high - low).is_finite()).then_some((low, high))
        };
        let (low, high) = inside(BEYOND_ENDS).or(inside(0.0))?;
        let (middle_low, middle_high) = inside(BEYOND_MIDDLE).unwrap_or((low, high));
        let is_log = low > 0.0 && sorted[last / 2] - low < CROWDED * (high - low) && high > LEAST_RATIO * low;
        let is_whole = !is_log && high - low < 1e9 && sorted.iter().all(|value| value.fract() == 0.0);

        // Bins of whole numbers each take equally many, or the histogram would look like a comb.
        let width = ((high - low + 1.0) / BINS as f64).ceil();
        let bins = if is_whole { ((high - low + 1.0) / width).ceil() as usize } else { BINS };
        let high = if is_whole { low + bins as f64 * width - 1.0 } else { high };
        let room = |value: f64| if is_log { value.ln() } else { value };
        let mut shares = vec![0.0; bins];
        for &value in sorted.iter().filter(|&value| (low..=high).contains(value)) {
            let along = (room(value) - room(low)) / (room(high) - room(low));
            let bin = if is_whole { (value - low) / width } else { along * bins as f64 };
            shares[(bin as usize).min(bins - 1)] += (sorted.len() as f64).recip();
        }

        let mut marks = vec![low, high, middle_low, middle_high];
        if !is_log && !is_whole {
            marks = shortened(marks);
        }
        let spread = Self {
            ends: (marks[0], marks[1]),
            middle: (marks[2], marks[3]),
            is_log,
            is_whole,
            shares: shares.into_iter().map(short_share).collect(),
        };
        spread.is_valid().then_some(spread)
    }

    pub(super) fn is_valid(&self) -> bool {
        let (low, high) = self.ends;
        low < high
            && (high - low).is_finite()
            && (!self.is_log || low > 0.0)
            && self.shares.len() <= BINS
            && self.shares.iter().all(|share| (0.0..=1.0).contains(share))
    }
}
