//! One feature with its values.

use pulp::{Arch, Simd, WithSimd};

use super::arena::{Arena, MeanAndSpread};
use crate::eval::Tape;
use crate::formula::Formula;
use crate::memory::claim;
use crate::model::CLIP_MARGIN;

/// A feature whose range is less than this share of its size is rounding noise in `f32`.
const LEAST_RANGE: f32 = 1e-4;
/// Held-out values stay within this many spreads even without clipping, so that sums of them are finite.
const FARTHEST: f32 = 1e15;

/// A formula that is finite and varies on the training rows.
pub(super) struct Individual {
    /// Distinct within a search, so that what is known of a survivor can be found again.
    pub id: u64,
    /// In the search's units.
    pub formula: Formula,
    /// Standardised values on the training rows, and then on the held-out ones.
    values: Vec<f32>,
    train_rows: usize,
    /// What standardising took out.
    pub scaling: MeanAndSpread,
}

impl Individual {
    /// Evaluates a formula. Held-out rows are treated as a fitted model treats new rows.
    pub fn new(id: u64, formula: Formula, arena: &Arena, tape: &mut Tape<f32>) -> Option<Self> {
        claim::<f32>(arena.data.rows());
        let mut values = tape.column(&formula, &arena.data);
        let train_rows = arena.train.len();
        let (train, held_out) = values.split_at_mut(train_rows);
        let is_unbounded = !formula.is_boolean();
        let job = Standardise { train, held_out, arena, is_unbounded };
        let scaling = Arch::new().dispatch(job)?;
        Some(Self { id, formula, values, train_rows, scaling })
    }

    /// Values on the training rows, at mean 0 and spread 1.
    pub fn train(&self) -> &[f32] {
        &self.values[..self.train_rows]
    }

    /// Values on the held-out rows, on the same scale.
    pub fn held_out(&self) -> &[f32] {
        &self.values[self.train_rows..]
    }
}

/// Standardises in three passes, and gives the mean and spread of values that are usable.
struct Standardise<'a> {
    train: &'a mut [f32],
    held_out: &'a mut [f32],
    arena: &'a Arena<'a>,
    /// Whether it is no truth value, so that a model clamps it.
    is_unbounded: bool,
}

impl WithSimd for Standardise<'_> {
    type Output = Option<MeanAndSpread>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let Self { train, held_out, arena, is_unbounded } = self;
        let total_weight = arena.total_weight as f32;
        let first = train[0];
        let (runs, rest) = S::as_simd_f32s(train);
        let (weight_runs, weight_rest) = S::as_simd_f32s(&arena.row_weights);

        // Summing the distances from one of the values keeps the mean exact where it dwarfs the spread.
        let origin = simd.splat_f32s(first);
        let mut sums = simd.splat_f32s(0.0);
        let mut lows = origin;
        let mut highs = origin;
        for (&values, &weights) in runs.iter().zip(weight_runs) {
            sums = simd.add_f32s(sums, simd.mul_f32s(weights, simd.sub_f32s(values, origin)));
            lows = simd.min_f32s(lows, values);
            highs = simd.max_f32s(highs, values);
        }
        let mut sum = simd.reduce_sum_f32s(sums);
        let mut low = simd.reduce_min_f32s(lows);
        let mut high = simd.reduce_max_f32s(highs);
        for (&value, weight) in rest.iter().zip(weight_rest) {
            sum += weight * (value - first);
            low = low.min(value);
            high = high.max(value);
        }
        let mean = first + sum / total_weight;
        let range = high - low;
        if !(mean.is_finite() && (1e-30..1e36).contains(&range) && range > LEAST_RANGE * mean.abs()) {
            return None;
        }

        // Deviations are measured in ranges, so that their squares neither overflow nor vanish.
        let means = simd.splat_f32s(mean);
        let shrink = simd.splat_f32s(range.recip());
        let mut squares = simd.splat_f32s(0.0);
        for (&values, &weights) in runs.iter().zip(weight_runs) {
            let deviations = simd.mul_f32s(simd.sub_f32s(values, means), shrink);
            squares = simd.mul_add_e_f32s(simd.mul_f32s(weights, deviations), deviations, squares);
        }
        let squares_of_rest: f32 =
            rest.iter().zip(weight_rest).map(|(value, weight)| weight * ((value - mean) / range).powi(2)).sum();
        let spread = range * ((simd.reduce_sum_f32s(squares) + squares_of_rest) / total_weight).sqrt();
        let stretch = spread.recip();
        if !(0.0..FARTHEST).contains(&(range * stretch)) {
            return None;
        }

        for value in train {
            *value = (*value - mean) * stretch;
        }
        let is_clipped = is_unbounded && arena.problem.options.clip;
        let margin = if is_clipped { CLIP_MARGIN as f32 * range } else { FARTHEST * spread };
        let floor = (low - margin).max(f32::MIN / 2.0);
        let ceiling = (high + margin).min(f32::MAX / 2.0);
        for value in held_out {
            let finite = if value.abs() <= f32::MAX { *value } else { mean };
            *value = (finite.max(floor).min(ceiling) - mean) * stretch;
        }
        Some(MeanAndSpread { mean: mean.into(), spread: spread.into() })
    }
}
