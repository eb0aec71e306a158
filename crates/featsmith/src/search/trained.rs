//! A whole model during a fit. The search of a fold, a checkpoint and the final fit each give one.

use serde::{Deserialize, Serialize};

use super::problem::Problem;
use crate::eval::Tape;
use crate::learner::Fitted;
use crate::linear::Linear;
use crate::model::{Representation, predictor_limits};
use crate::objective::Link;
use crate::options::Method;
use crate::table::Matrix;

/// The features and the learner that reads them, in the form that a [`crate::model::Model`] keeps.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Trained {
    pub representation: Representation,
    /// `None` for the caller's learner.
    pub learner: Option<Fitted>,
    pub limits: Limits,
}

/// The bounds of the default search's linear predictor.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Limits {
    /// Its range on the training rows, with a margin.
    pub of_predictor: Option<(f64, f64)>,
    /// The narrower bounds that a floor or a ceiling of the target sets.
    pub of_target: Option<(f64, f64)>,
}

impl Limits {
    /// Those of a model with these linear `predictors` on `rows`.
    pub fn new(problem: &Problem, link: Link, predictors: &Matrix, rows: &[u32]) -> Self {
        if !matches!(problem.options.method, Method::Auto(_)) {
            return Self::default();
        }
        Self {
            of_predictor: predictor_limits(link, predictors),
            of_target: problem.target_limits(link, predictors, rows),
        }
    }

    /// The bounds that the problem's options put in force.
    pub fn in_force(self, problem: &Problem) -> Option<(f64, f64)> {
        if problem.options.clip { self.of_target.or(self.of_predictor) } else { None }
    }
}

impl Trained {
    /// The learner, if it is linear.
    pub fn linear(&self) -> Option<&Linear> {
        if let Some(Fitted::Linear(linear)) = &self.learner { Some(linear) } else { None }
    }

    /// The learner's inputs on rows of the problem, in the user's units.
    pub fn inputs(&self, problem: &Problem, rows: &[u32]) -> Matrix {
        let representation = &self.representation;
        let mut tape = Tape::default();
        let data = problem.data_for(representation.formulas(true), rows);
        let (features, _) = representation.feature_values(&data, 0..rows.len(), problem.options.clip, &mut tape);
        representation.input_values(&features, &data, 0..rows.len(), &mut tape)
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
        linear.link.predict(linear.predictors(inputs), self.limits.in_force(problem), offsets.as_deref())
    }
}
