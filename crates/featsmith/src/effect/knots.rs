//! Where a curve may bend: at short numbers near the quantiles of its argument.

use std::ops::RangeInclusive;

use crate::table::stats;

/// Rows enough to place knots.
const ROWS: usize = 4000;
/// One row in this many lies beyond each outer knot, so that no end of a curve rests on a single row.
const TAIL: usize = 400;
/// Each tail of this share gets a knot of its own, on a curve of so many knots. More would have one there anyway.
const TAIL_SHARE: f64 = 0.02;
const COUNTS_WITH_TAIL_KNOTS: RangeInclusive<usize> = 12..=36;
/// How far a knot may move to be short, as a share of the gap to its neighbour. One where rows pile up all but stays.
const SLACK: (f64, f64) = (0.25, 0.002);

/// The finite values of a fair sample, ascending and without their far tails.
pub(super) struct Spread(Vec<f64>);

impl Spread {
    pub fn new(values: &[f64]) -> Self {
        let sample: Vec<f64> = values.iter().step_by(values.len().div_ceil(ROWS).max(1)).copied().collect();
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
        let mut picked = runs.clone();
        if runs.len() > count {
            // A value on which rows pile up takes one knot, and leaves the others to the rest.
            let mut most = self.0.len();
            for _ in 0..8 {
                most = runs.iter().map(|run| run.len().min(most)).sum::<usize>().div_ceil(count - 1);
            }
            let places: Vec<usize> =
                (0..runs.len()).flat_map(|i| std::iter::repeat_n(i, runs[i].len().min(most))).collect();
            let tails =
                if COUNTS_WITH_TAIL_KNOTS.contains(&count) { vec![TAIL_SHARE, 1.0 - TAIL_SHARE] } else { vec![] };
            let shares = (0..count).map(|knot| knot as f64 / (count - 1) as f64).chain(tails);
            let mut chosen: Vec<usize> =
                shares.map(|share| places[(share * (places.len() - 1) as f64) as usize]).collect();
            chosen.sort_unstable();
            chosen.dedup();
            picked = chosen.into_iter().map(|i| runs[i]).collect();
        }
        // Differences of knots must be finite, and greater than rounding.
        let value = |run: &[f64]| run[0].clamp(f64::MIN / 4.0, f64::MAX / 4.0);
        picked.dedup_by(|a, b| value(a) - value(b) <= 1e-14 * value(a).abs());
        if picked.len() < 2 {
            let only = picked.first().map_or(0.0, |run| value(run));
            return vec![only, only + only.abs().max(1.0)];
        }
        let short = |i: usize| {
            let neighbours = picked[..i].last().into_iter().chain(picked.get(i + 1));
            let gap = neighbours.map(|run| (value(run) - value(picked[i])).abs()).fold(f64::INFINITY, f64::min);
            let is_pile = runs.len() <= count || 4 * count * picked[i].len() > self.0.len();
            let slack = gap * if is_pile { SLACK.1 } else { SLACK.0 };
            stats::short_between(value(picked[i]) - slack, value(picked[i]) + slack)
        };
        (0..picked.len()).map(short).collect()
    }
}

/// About `count` even knots from one end of a cycle to the other, at quarters of an hour or at whole days.
pub(super) fn around((first, last): (f64, f64), count: usize) -> Vec<f64> {
    let gaps = [48, 32, 24, 16, 12, 8, 6].into_iter().find(|&gaps| gaps <= count).unwrap_or(4);
    let grain = if last - first > 48.0 { 1.0 } else { 0.25 };
    (0..=gaps).map(|knot| first + ((last - first) * knot as f64 / gaps as f64 / grain).round() * grain).collect()
}

/// The positions of the knots that keep a curve within `tolerance` of itself, by Douglas and Peucker's method.
pub(super) fn telling_knots(knots: &[f64], values: &[f64], tolerance: f64) -> Vec<usize> {
    let (mut kept, mut open) = (vec![0, knots.len() - 1], vec![(0, knots.len() - 1)]);
    while let Some((low, high)) = open.pop() {
        let line = |i: usize| {
            values[low] + (knots[i] - knots[low]) / (knots[high] - knots[low]) * (values[high] - values[low])
        };
        let furthest = (low + 1..high).map(|i| ((values[i] - line(i)).abs(), i)).max_by(|a, b| a.0.total_cmp(&b.0));
        if let Some((_, i)) = furthest.filter(|furthest| furthest.0 > tolerance) {
            kept.push(i);
            open.extend([(low, i), (i, high)]);
        }
    }
    kept.sort_unstable();
    kept
}
