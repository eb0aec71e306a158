//! A model that a search offers, and its predictions of held-out rows.

use super::problem::Problem;
use crate::linear::Linear;
use crate::model::{Design, Rung};
use crate::table::{Matrix, all_rows};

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
    pub predictor: Predictor,
}

/// What makes the final model's predictions.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Predictor {
    #[default]
    Learner,
    /// The design's own linear model.
    Readable,
    /// Both, with this share of the learner.
    Blend(f64),
}

impl Offer {
    /// The learner on the raw columns.
    pub fn raw() -> Self {
        Self { design: Design::raw(), ..Self::default() }
    }

    /// The raw columns stay its inputs, so that whatever reads the transformed table still gets them.
    pub fn constant(problem: &Problem) -> Self {
        let intercepts = problem.constant_intercepts(&all_rows(problem.rows()));
        let linear = Linear { link: problem.objective.link(), intercepts, terms: Vec::new() };
        let design = Design { linear: Some(linear), ..Design::raw() };
        Self { design, predictor: Predictor::Readable, ..Self::default() }
    }

    /// The learner on the raw columns, with this `share` of each prediction. A constant has the rest.
    pub fn raw_beside_a_constant(problem: &Problem, share: f64, trial: Option<Trial>) -> Self {
        Self { predictor: Predictor::Blend(share), trial, ..Self::constant(problem) }
    }

    /// Whether the design's own linear model is the final learner.
    pub fn keeps_linear(&self) -> bool {
        self.predictor == Predictor::Readable
    }

    /// Whether it is more than the learner on the raw columns.
    pub fn adds_to_raw_columns(&self) -> bool {
        !self.design.features.is_empty() || matches!(self.predictor, Predictor::Blend(_))
    }
}
