//! An aggregate in a few bins, and the shapes that its effect may have.

use crate::table::{evenly_spaced, stats};

/// The bins of the numbers. One more holds the missing values.
const BINS: usize = 16;
pub(super) const SLOTS: usize = BINS + 1;
/// The values from which the edges of the bins are taken.
const SAMPLED_VALUES: usize = 400;

pub(super) type PerSlot = [f64; SLOTS];

/// An aggregate's slot on each sampled row.
pub(super) struct Binned {
    pub slots: Vec<u8>,
    /// The mean value in each slot.
    centers: PerSlot,
}

impl Binned {
    pub fn new(values: &[f64]) -> Self {
        let mut sampled = stats::sorted(&evenly_spaced(values, SAMPLED_VALUES));
        if sampled.first() == sampled.last() {
            // A rare value may have been missed.
            sampled = stats::sorted(values);
        }
        let mut edges = [f64::INFINITY; BINS - 1];
        for (edge, found) in edges.iter_mut().zip(stats::bin_edges(&sampled, BINS)) {
            *edge = found;
        }
        let slot_of = |&value: &f64| {
            if value.is_nan() { BINS as u8 } else { edges.iter().map(|&edge| u8::from(value > edge)).sum() }
        };
        let mut sums = [0.0; SLOTS];
        let mut counts = [0.0_f64; SLOTS];
        for value in &sampled {
            sums[slot_of(value) as usize] += value;
            counts[slot_of(value) as usize] += 1.0;
        }
        let centers = std::array::from_fn(|slot| sums[slot] / counts[slot].max(1.0));
        Self { slots: values.iter().map(slot_of).collect(), centers }
    }

    /// A gap, a slope by rank, a slope by value and a bend, where the slots have these weights.
    pub fn shapes(&self, weights: &PerSlot) -> [PerSlot; 4] {
        let mut below = 0.0;
        let ranks: PerSlot = std::array::from_fn(|slot| {
            below += weights[slot];
            below - 0.5 * weights[slot]
        });
        let is_missing = std::array::from_fn(|slot| f64::from(slot == BINS));
        [is_missing, ranks, self.centers, ranks.map(|rank| rank * rank)]
    }
}
