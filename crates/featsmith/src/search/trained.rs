//! A whole model during a fit. The search of a fold, a checkpoint and the final fit each give one.

use serde::{Deserialize, Serialize};

use super::problem::Problem;
use crate::learner::Fitted;
use crate::linear::Linear;
use crate::model::{Limits, Representation};
use crate::table::Matrix;

/// The features and the learner that reads them, in the form that a [`crate::model::Model`] keeps.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Trained {
    pub representation: Representation,
    /// `None` for the caller's learner.
    pub learner: Option<Fitted>,
    pub limits: Limits,
}

impl Trained {
    /// The learner, if it is linear.
    pub fn linear(&self) -> Option<&Linear> {
        self.learner.as_ref()?.linear()
    }

    /// The learner's inputs on rows of the problem, in the user's units.
    pub fn inputs(&self, problem: &Problem, rows: &[u32]) -> Matrix {
        let data = problem.data_for(self.representation.formulas(true), rows);
        self.representation.unscaled_matrix(&data, problem.options.clip)
    }

    /// Its predictions of [`Problem::target`] on the given rows. The learner must be a native one.
    pub fn predict(&self, problem: &Problem, rows: &[u32]) -> Matrix {
        let learner = self.learner.as_ref().expect("only a native learner is asked to predict");
        let mut inputs = self.inputs(problem, rows);
        if learner.stays_scaled() {
            inputs = self.representation.scaled(inputs);
        }
        match learner {
            Fitted::Linear(linear) => self.predict_by(linear, problem, rows, &inputs),
            other => other.predict(&inputs),
        }
    }

    /// What its `linear` learner, or a rung of its ladder, predicts of rows with these inputs.
    pub fn predict_by(&self, linear: &Linear, problem: &Problem, rows: &[u32], inputs: &Matrix) -> Matrix {
        let offsets = problem.offsets_of(rows);
        linear.link.predict(linear.predictors(inputs), self.limits.in_force(problem.options.clip), offsets.as_deref())
    }
}
