//! The derivatives of a model's loss on each row, and what a change to the model does to them.

use crate::table::stats;

/// What a model leaves on each row.
#[derive(Clone, Copy)]
pub struct Remainder<'a> {
    /// The weighted negative gradients.
    pub negative_gradients: &'a [f64],
    /// The weighted Hessians.
    pub curvatures: &'a [f64],
}

impl Remainder<'_> {
    /// A change to each row, less what the intercept would take of it.
    pub fn centred(self, mut change: Vec<f64>) -> Vec<f64> {
        let mean = stats::mean(&change, Some(self.curvatures));
        for value in &mut change {
            *value -= mean;
        }
        change
    }

    /// The negative gradients after a change to each row, by the quadratic expansion of the loss.
    pub(super) fn negative_gradients_after(self, change: &[f64]) -> Vec<f64> {
        let rows = self.negative_gradients.iter().zip(self.curvatures).zip(change);
        rows.map(|((negative_gradient, curvature), change)| negative_gradient - curvature * change).collect()
    }
}
