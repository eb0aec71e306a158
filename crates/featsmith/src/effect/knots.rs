//! Where a curve may bend: at short numbers near the quantiles of its argument.

use std::ops::RangeInclusive;

use crate::table::{evenly_spaced, stats};

/// Rows enough to place knots.
const ROWS: usize = 4000;
/// One row in this many lies beyond each outer knot, so that no end of a curve rests on a single row.
const TAIL: usize = 400;
/// Each tail of this share gets a knot of its own, on a curve of so many knots. More would have one there anyway.
const TAIL_SHARE: f64 = 0.02;
const COUNTS_WITH_TAIL_KNOTS: RangeInclusive<usize> = 12..=36;
/// How far a knot may move to be short, as a share of the gap to its neighbour.
const MOST_SHIFT: f64 = 0.25;
/// The same where rows pile up on the knot, which all but stays.
const MOST_SHIFT_OF_PILE: f64 = 0.002;
/// Each knot in a far tail has this many times fewer rows beyond it than the one before.
const FAR_TAIL_STEP: usize = 3;
/// It may move by this share of its gap to be short, and that gap is at least this share of the other knots' range.
const FAR_SHIFT: f64 = 0.05;
const LEAST_FAR_GAP: f64 = 1e-4;

/// The finite values of a fair sample, ascending and without their far tails.
pub(super) struct TrimmedSample(Vec<f64>);

impl TrimmedSample {
    pub fn new(values: &[f64]) -> Self {
        let sample = evenly_spaced(values, ROWS);
        let mut sorted = stats::sorted(&sample);
        let tail = (sorted.len() + TAIL / 2) / TAIL;
        if tail > 0 && sorted[tail] < sorted[sorted.len() - 1 - tail] {
            sorted = sorted[tail..sorted.len() - tail].to_vec();
        } else if sorted.first() == sorted.last() {
            sorted = stats::sorted(values);
        }
        Self(sorted)
    }

    pub fn distinct(&self) -> usize {
        self.0.chunk_by(|a, b| a == b).count()
    }

    pub fn mean_and_spread(&self) -> (f64, f64) {
        stats::mean_and_spread(&self.0, None)
    }

    /// About `count` ascending knots, and at least two.
    pub fn knots(&self, count: usize) -> Vec<f64> {
        let runs: Vec<&[f64]> = self.0.chunk_by(|a, b| a == b).collect();
        let has_few_values = runs.len() <= count;
        let mut picked = if has_few_values { runs } else { self.runs_at_quantiles(&runs, count) };
        // Differences of knots must be greater than rounding.
        picked.dedup_by(|later, kept| run_value(later) - run_value(kept) <= 1e-14 * run_value(later).abs());
        if picked.len() < 2 {
            let only = picked.first().map_or(0.0, |run| run_value(run));
            return vec![only, only + only.abs().max(1.0)];
        }
        let mut knots = Vec::with_capacity(picked.len());
        for (position, run) in picked.iter().enumerate() {
            let value = run_value(run);
            let neighbours = picked[..position].last().into_iter().chain(picked.get(position + 1));
            let gap = neighbours.map(|neighbour| (run_value(neighbour) - value).abs()).fold(f64::INFINITY, f64::min);
            let is_pile = has_few_values || 4 * count * run.len() > self.0.len();
            let shift = gap * if is_pile { MOST_SHIFT_OF_PILE } else { MOST_SHIFT };
            knots.push(stats::short_between(value - shift, value + shift));
        }
        knots
    }

    /// Of the sample's `runs` of equal values, those at about `count` even quantiles.
    fn runs_at_quantiles<'a>(&self, runs: &[&'a [f64]], count: usize) -> Vec<&'a [f64]> {
        // A value on which rows pile up takes one knot, and leaves the others to the rest.
        let mut most_rows = self.0.len();
        for _ in 0..8 {
            let counted_rows: usize = runs.iter().map(|run| run.len().min(most_rows)).sum();
            most_rows = counted_rows.div_ceil(count - 1);
        }
        let mut run_of_row = Vec::new();
        for (position, run) in runs.iter().enumerate() {
            run_of_row.extend(std::iter::repeat_n(position, run.len().min(most_rows)));
        }
        let mut shares: Vec<f64> = (0..count).map(|knot| knot as f64 / (count - 1) as f64).collect();
        if COUNTS_WITH_TAIL_KNOTS.contains(&count) {
            shares.extend([TAIL_SHARE, 1.0 - TAIL_SHARE]);
        }
        let last_row = (run_of_row.len() - 1) as f64;
        let mut chosen: Vec<usize> = shares.into_iter().map(|share| run_of_row[(share * last_row) as usize]).collect();
        chosen.sort_unstable();
        chosen.dedup();
        chosen.into_iter().map(|position| runs[position]).collect()
    }
}

/// Values in the far tails of a quantity, each list from the inside outward.
#[derive(Default)]
pub(super) struct FarTails {
    low: Vec<f64>,
    high: Vec<f64>,
}

impl FarTails {
    /// From the `values` of a sample, and the `range` of all rows where that is known.
    pub fn new(values: &[f64], range: Option<(f64, f64)>) -> Self {
        let sorted = stats::sorted(values);
        let mut tails = Self::default();
        let mut rows_beyond = sorted.len() / TAIL / FAR_TAIL_STEP;
        while rows_beyond > 0 {
            tails.low.push(sorted[rows_beyond]);
            tails.high.push(sorted[sorted.len() - 1 - rows_beyond]);
            rows_beyond /= FAR_TAIL_STEP;
        }
        if let Some((least, greatest)) = range {
            tails.low.push(least);
            tails.high.push(greatest);
        }
        tails
    }

    /// The `knots`, with a short number near each value that lies beyond them.
    pub fn around(&self, mut knots: Vec<f64>) -> Vec<f64> {
        let least_gap = LEAST_FAR_GAP * (knots[knots.len() - 1] - knots[0]);
        let short = |value: f64, gap: f64| stats::short_between(value - FAR_SHIFT * gap, value + FAR_SHIFT * gap);
        for value in self.high.iter().map(|&value| run_value(&[value])) {
            let gap = value - knots[knots.len() - 1];
            if gap > least_gap {
                knots.push(short(value, gap));
            }
        }
        for value in self.low.iter().map(|&value| run_value(&[value])) {
            let gap = knots[0] - value;
            if gap > least_gap {
                knots.insert(0, short(value, gap));
            }
        }
        knots
    }
}

/// The value of a run of equal ones, kept so small that differences of knots are finite.
fn run_value(run: &[f64]) -> f64 {
    run[0].clamp(f64::MIN / 4.0, f64::MAX / 4.0)
}

/// About `count` even knots from one end of a cycle to the other, at quarters of an hour or at whole days.
pub(super) fn periodic_knots(first: f64, last: f64, count: usize) -> Vec<f64> {
    let gaps = [48, 32, 24, 16, 12, 8, 6].into_iter().find(|&gaps| gaps <= count).unwrap_or(4);
    let period = last - first;
    let resolution = if period > 48.0 { 1.0 } else { 0.25 };
    (0..=gaps).map(|knot| first + (period * knot as f64 / gaps as f64 / resolution).round() * resolution).collect()
}
