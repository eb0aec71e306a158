//! A learner's predictions, weighed against those of the readable model.

use serde::{Deserialize, Serialize};

use super::{Limits, Model};
use crate::Result;
use crate::linear::Linear;
use crate::objective::{Adjustments, Link};
use crate::table::{Matrix, Table};

/// What a prediction is made of, beside the learner's own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Blend {
    /// The learner's share of each prediction. The readable model has the rest.
    pub learner_share: f64,
    /// The search's linear model on the features.
    pub readable: Linear,
    /// What `clip` holds its linear predictor to.
    #[serde(flatten)]
    pub limits: Limits,
}

/// Numbers or probabilities of which the `first` have this `share`, and the `second` the rest.
pub(crate) fn blended(share: f64, first: &Matrix, second: &Matrix) -> Matrix {
    let mut blended = first.clone();
    for (value, other) in blended.values_mut().iter_mut().zip(second.values()) {
        *value = share * *value + (1.0 - share) * other;
    }
    blended
}

impl Model {
    /// What the readable model of a blend predicts from these features. Without a blend it has no columns.
    pub(super) fn readable_predictions(&self, features: &Matrix) -> Matrix {
        let Some(Blend { readable, limits, .. }) = &self.blend else { return Matrix::zeros(features.rows(), 0) };
        readable.link.predict(readable.predictors(features), limits.in_force(self.options.clip), None)
    }

    /// The predictions of a learner that is not linear: weighed against the `readable` ones if it is a blend, and with
    /// the exposures and offsets of which both know nothing. It only has an offset under the identity.
    pub(super) fn completed(&self, of_learner: Matrix, readable: &Matrix, adjustments: &Adjustments) -> Matrix {
        let weighed = match &self.blend {
            Some(blend) => blended(blend.learner_share, &of_learner, readable),
            None => of_learner,
        };
        adjustments.to_totals(Link::Identity, weighed)
    }

    /// Turns what a caller's learner gives for a table's rows into predictions. `readable` has the last columns of
    /// [`super::Output::Unblended`].
    pub fn complete(&self, table: &Table, mut of_learner: Matrix, readable: &Matrix) -> Result<Matrix> {
        self.objective()?.link().admit(of_learner.values_mut());
        Ok(self.completed(of_learner, readable, &self.adjustments(table)?))
    }

    pub(super) fn has_valid_blend(&self) -> bool {
        self.blend.as_ref().is_none_or(|Blend { learner_share, readable, limits }| {
            (0.0..=1.0).contains(learner_share)
                && readable.is_valid(self.features().len(), self.target.width())
                && [limits.of_predictor, limits.of_target].into_iter().flatten().all(|(low, high)| low <= high)
                && self.linear().is_none()
        })
    }
}
