//! Rows whose target is known, by which predictions are scored.

use std::sync::OnceLock;

use crate::linear::glm::Glm;
use crate::objective::{Adjustments, Objective, Response};
use crate::table::{Matrix, Target, gather};

/// The target and weights of some rows, as the user gave them.
pub struct Observed {
    /// Totals, where there are exposures.
    pub target: Target,
    /// The user's weights.
    pub weights: Option<Vec<f64>>,
    /// The exposures and offsets.
    pub adjustments: Adjustments,
    objective: Objective,
    null: OnceLock<NullFit>,
}

/// The rows as a fit sees them, and the error there of the model that reads no input.
struct NullFit {
    response: Response,
    error: f64,
}

impl Observed {
    /// Gathers the parts, which have one length.
    pub fn new(objective: &Objective, target: Target, weights: Option<Vec<f64>>, adjustments: Adjustments) -> Self {
        Self { target, weights, adjustments, objective: objective.clone(), null: OnceLock::new() }
    }

    /// The given rows, in the given order.
    pub fn take(&self, rows: &[u32]) -> Self {
        let weights = self.weights.as_ref().map(|weights| gather(weights, rows));
        Self::new(&self.objective, self.target.take(rows), weights, self.adjustments.take(rows))
    }

    /// The loss and the link.
    pub fn objective(&self) -> &Objective {
        &self.objective
    }

    /// The target as a fit sees it.
    pub fn fitted_target(&self) -> Target {
        self.adjustments.fitted_target(self.objective.link(), self.target.clone())
    }

    /// The rows as a solver sees them.
    pub fn response(&self) -> Response {
        let weights = self.adjustments.fitted_weights(self.weights.as_deref());
        let offsets = self.adjustments.fitted_offsets(self.objective.link());
        self.objective.response(&self.fitted_target(), weights, offsets)
    }

    /// The error of the model that has these intercepts and no input.
    pub fn flat_error(&self, response: &Response, intercepts: &[f64]) -> f64 {
        let rows = self.target.rows();
        let predictors = Matrix::from_columns(rows, intercepts.iter().map(|&intercept| vec![intercept; rows]));
        let means = self.objective.link().means(response.predictors(0, predictors));
        self.objective.total_error(response, &means)
    }

    /// D²: the share of the error of the best model without inputs that these predictions remove. That model has the
    /// exposures and offsets, so they earn no credit.
    pub(super) fn explained(&self, predictions: &Matrix) -> f64 {
        let null = self.null.get_or_init(|| {
            let response = self.response();
            let error = self.flat_error(&response, &Glm::null_intercepts(&response, &self.objective));
            NullFit { response, error }
        });
        let mut means = self.objective.link().means_in(predictions);
        self.adjustments.to_fitted(self.objective.link(), means.column_mut(0));
        let error = self.objective.total_error(&null.response, &means);
        // As for R², a constant target is explained either wholly or not at all.
        let is_constant = null.response.values.columns().all(|column| column.iter().all(|&value| value == column[0]));
        if null.error > 0.0 && !is_constant { 1.0 - error / null.error } else { f64::from(error <= null.error) }
    }
}
