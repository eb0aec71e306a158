//! The learners that features are made for.

pub mod tree;

use serde::{Deserialize, Serialize};

use self::tree::Tree;
use crate::control::Watch;
use crate::linear::newton::Newton;
use crate::linear::{Linear, Link, Matrix};
use crate::options::{LearnerKind, Loss};
use crate::table::{Fold, Target};
use crate::{Error, Result};

/// What a learner is fitted to.
#[derive(Clone, Copy)]
pub struct Lesson<'a> {
    /// Finite, standardised inputs.
    pub x: &'a Matrix,
    /// The target of each row.
    pub target: &'a Target,
    /// Positive row weights.
    pub weights: Option<&'a [f64]>,
    /// Folds of these rows that obey the user's splitter, for a learner that tunes itself. There may be none.
    pub folds: &'a [Fold],
    /// The loss of a regression.
    pub loss: Loss,
    /// The seed of any random choice.
    pub seed: u64,
    /// Once this has stopped, a learner soon returns the model that it has.
    pub watch: &'a Watch,
}

/// What a fitted learner says about new rows.
pub struct Answer {
    /// One column of numbers, or a column of probabilities for each of the target's classes.
    pub predictions: Matrix,
    /// For each input, the size of its coefficient or importance, where the learner has any.
    pub relevance: Option<Vec<f64>>,
}

/// A learner of the caller's. It is only called from the thread that called the engine.
pub trait Learner {
    /// Fits a fresh copy to the lesson and predicts `test`.
    fn fit_predict(&self, lesson: &Lesson, test: &Matrix) -> Result<Answer>;

    /// Whether it is an ensemble of trees, whose own residuals are worth searching.
    fn is_tree_ensemble(&self) -> bool;

    /// Its name for reports, such as `LGBMRegressor`.
    fn name(&self) -> String;
}

/// A fitted native learner.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fitted {
    /// Any linear model.
    Linear(Linear),
    /// A decision tree.
    Tree(Tree),
}

impl Fitted {
    /// Fits a native learner. Call it inside [`crate::control::Control::parallel`].
    pub fn new(kind: LearnerKind, lesson: &Lesson) -> Result<Self> {
        match kind {
            LearnerKind::Linear | LearnerKind::Lasso => {
                let link = Link::of(lesson.target, lesson.loss);
                let goals = link.goals(lesson.target);
                let inputs = vec![(0..lesson.x.width()).collect(); goals.width()];
                let mut newton = Newton::new(lesson.x, &goals, lesson.weights, link, inputs, 1.0);
                newton.converge(25, lesson.watch);
                Ok(Self::Linear(newton.linear()))
            }
            _ => Err(Error::Usage(format!("the learner `{}` is not built yet", kind.name()))),
        }
    }

    /// One column of numbers, or a column of probabilities for each class. It starts no threads.
    pub fn predict(&self, x: &Matrix) -> Matrix {
        match self {
            Self::Linear(linear) => linear.predict(x),
            Self::Tree(tree) => tree.predict(x),
        }
    }

    /// Whether a saved model of this kind reads standardised inputs. Linear models and trees are rewritten by
    /// [`Fitted::unscaled`] to read the user's units, so that they can be printed and exported.
    pub fn stays_scaled(&self) -> bool {
        !matches!(self, Self::Linear(_) | Self::Tree(_))
    }

    /// The form that a model keeps, given each input's centre and scale.
    pub fn unscaled(self, scaling: &[(f64, f64)]) -> Self {
        match self {
            Self::Linear(linear) => Self::Linear(linear.unscaled(scaling)),
            Self::Tree(tree) => Self::Tree(tree.unscaled(scaling)),
        }
    }

    /// Whether it is well formed, reads `inputs` columns and gives predictions `width` wide.
    pub fn fits(&self, inputs: usize, width: usize) -> bool {
        match self {
            Self::Linear(linear) => linear.fits(inputs, width),
            Self::Tree(tree) => tree.fits(inputs, width),
        }
    }
}
