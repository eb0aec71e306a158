//! A model that a search offers, and its predictions of held-out rows.

use crate::model::{Design, Rung};
use crate::table::Matrix;

/// Predictions for the test rows of each fold.
pub(super) type Trial = Vec<Matrix>;

/// One model that a search offers.
#[derive(Default)]
pub(super) struct Offer {
    /// The design for the final model.
    pub design: Design,
    /// Predictions for each fold by the same recipe, from searches that never saw those rows. `None` when the fit
    /// was stopped first.
    pub trial: Option<Trial>,
    /// Each feature's part of the gain; `None` leaves it to least squares.
    pub importance: Option<Vec<f64>>,
    /// For each feature, in how many folds one like it was found; empty where the folds did not search.
    pub islands: Vec<usize>,
    /// Smaller models, smallest first, on the design's features.
    pub ladder: Vec<Rung>,
    /// Whether the design's own linear model is the final learner.
    pub keeps_linear: bool,
}

impl Offer {
    /// The learner on the raw columns.
    pub fn raw() -> Self {
        Self { design: Design::raw(), ..Self::default() }
    }
}
