//! What goes into the completion of a table or a spline, and what comes out.

use crate::formula::Formula;
use crate::table::Schema;

/// The significant digits of a kept effect.
pub(super) const DIGITS: usize = 4;

/// A table or a spline, with what turns its values into effects.
pub(super) struct ScaledLeaf<'a, T> {
    pub leaf: &'a T,
    pub coef: f64,
    pub schema: &'a Schema,
}

/// Where a slot's estimate comes from.
#[derive(Clone, Copy)]
pub(super) enum SlotOrigin {
    /// This slot of the old feature.
    Old(usize),
    /// This slot of the feature as it was refitted.
    New(usize),
}

/// A table or a spline with the slots that were kept.
pub(super) struct Completed {
    pub leaf: Formula,
    /// For each slot.
    pub origins: Vec<SlotOrigin>,
    /// What was kept, in words.
    pub labels: Vec<String>,
}

/// The weighted mean change of some effects, which is 0 of none.
#[derive(Default)]
pub(super) struct MeanChange {
    sum: f64,
    weight: f64,
}

impl MeanChange {
    pub fn add(&mut self, change: f64, weight: f64) {
        self.sum += weight * change;
        self.weight += weight;
    }

    pub fn value(&self) -> f64 {
        if self.weight > 0.0 { self.sum / self.weight } else { 0.0 }
    }
}
