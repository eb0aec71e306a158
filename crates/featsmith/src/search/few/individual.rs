//! One feature with its values.

use super::arena::Arena;
use crate::eval::{Tape, kernels};
use crate::formula::Formula;
use crate::model::CLIP_MARGIN;

/// A feature whose spread is less than this share of its size is rounding noise in `f32`.
const LEAST_SPREAD: f64 = 1e-5;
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
    /// The mean and spread that were taken out.
    pub scaling: (f64, f64),
}

impl Individual {
    /// Evaluates a formula. Held-out rows are treated as a fitted model treats new rows.
    pub fn new(id: u64, formula: Formula, arena: &Arena, tape: &mut Tape<f32>) -> Option<Self> {
        let mut values = tape.column(&formula, &arena.data);
        let (train_rows, (shares, total)) = (arena.train.len(), &arena.shares);
        let size = kernels::magnitude(&values[..train_rows]);
        if !(1e-30..1e36).contains(&size) {
            return None;
        }
        // Values are brought near 1 first, so that their squares neither overflow nor vanish.
        let shrink = size.recip();
        let mean = (kernels::reduce(shares, &values[..train_rows], |w, v| [w * (v * shrink)])[0] / total) as f32;
        let [drift, squares] = kernels::reduce(shares, &values[..train_rows], |w, v| {
            let deviation = v * shrink - mean;
            [w * deviation, w * deviation * deviation]
        });
        let spread = (squares / total - (drift / total).powi(2)).sqrt();
        if spread.is_nan() || spread < LEAST_SPREAD {
            return None;
        }
        let stretch = spread.recip() as f32;
        kernels::apply(&mut values, |value| (value * shrink - mean) * stretch);
        let (train, held_out) = values.split_at_mut(train_rows);
        let is_clipped = arena.problem.options.clip && formula.size() > 1 && !formula.is_boolean();
        let (low, high) = if is_clipped { limits(train) } else { (-FARTHEST, FARTHEST) };
        kernels::apply(held_out, |value| if value.is_finite() { value.max(low).min(high) } else { 0.0 });
        let scaling = (f64::from(mean) * f64::from(size), spread * f64::from(size));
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

/// The range of centred values, with the margin that clipping allows.
fn limits(values: &[f32]) -> (f32, f32) {
    // Positive floats order as their bits do, and so do the sizes of negative ones, whose bits are larger still.
    let (high, low) = crate::eval::vectorised(
        #[inline(always)]
        || {
            let bits = values.iter().map(|value| value.to_bits());
            bits.fold((0i32, 1u32 << 31), |(high, low), bits| (high.max(bits.cast_signed()), low.max(bits)))
        },
    );
    let (low, high) = (f32::from_bits(low), f32::from_bits(high.cast_unsigned()));
    let margin = CLIP_MARGIN as f32 * (high - low);
    (low - margin, high + margin)
}
