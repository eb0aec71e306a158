//! The share of a gain that stands when its noise is taken from the rows that give it, as in a sandwich estimate. So no
//! effect rests on a handful of odd rows, nor in a series on a few odd periods.

use super::remainder::Remainder;
use crate::table::Partition;

/// A centred change to each row of a model, beside what that model leaves.
pub(super) struct Sandwich<'a> {
    change: &'a [f64],
    remainder: Remainder<'a>,
    /// The weighted sum of the change's squares.
    size: f64,
    dispersion: f64,
    is_flag: bool,
}

impl<'a> Sandwich<'a> {
    pub fn new(change: &'a [f64], remainder: Remainder<'a>, dispersion: f64, is_flag: bool) -> Self {
        let size = change.iter().zip(remainder.curvatures).map(|(change, curvature)| change * change * curvature).sum();
        Self { change, remainder, size, dispersion, is_flag }
    }

    pub fn share_by_rows(&self) -> f64 {
        let observed: f64 = self.scores().zip(self.sizes()).map(|(score, size)| self.noise(score, score, size)).sum();
        self.size * self.dispersion / observed
    }

    /// Only what moves a whole period could fit that period's luck by heart. What varies within it is no noise.
    pub fn share_by_periods(&self, periods: &Partition) -> f64 {
        let curvatures = self.remainder.curvatures;
        let scores = periods.totals(self.scores());
        let sizes = periods.totals(self.sizes());
        let shifts = periods.totals(self.change.iter().zip(curvatures).map(|(change, curvature)| change * curvature));
        let weights = periods.totals(curvatures.iter().copied());
        let noise = |period: usize| {
            let size_within = sizes[period] - shifts[period] * shifts[period] / weights[period].max(f64::MIN_POSITIVE);
            self.noise(scores[period] - size_within, scores[period], sizes[period])
        };
        self.size * self.dispersion / (0..scores.len()).map(noise).sum::<f64>()
    }

    fn scores(&self) -> impl Iterator<Item = f64> {
        self.change.iter().zip(self.remainder.negative_gradients).map(|(change, gradient)| change * gradient)
    }

    fn sizes(&self) -> impl Iterator<Item = f64> {
        self.change.iter().zip(self.remainder.curvatures).map(|(change, curvature)| change * change * curvature)
    }

    /// The square of the `doubtful` part of some rows' `score`, where they hold this much of the change's `size`.
    ///
    /// No search chose the rows of a flag, so they are only odd if they disagree. Their noise is at most what the
    /// change would leave of them, had it been fitted to the other rows.
    fn noise(&self, doubtful: f64, score: f64, size: f64) -> f64 {
        let left = if self.is_flag { (score - size) / (1.0 - size / self.size) } else { doubtful };
        (doubtful * doubtful).min(left * left)
    }
}
