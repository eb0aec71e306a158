//! The learners that features are made for.

mod grow;
mod knn;
mod linear;
mod points;
mod svr;
#[cfg(test)]
mod tests;
pub mod tree;

use serde::{Deserialize, Serialize};

pub use self::knn::Knn;
pub use self::linear::{fit_lasso, tuning_folds};
pub use self::svr::Svr;
use self::tree::Tree;
use crate::control::Watch;
use crate::linear::Linear;
use crate::objective::Objective;
use crate::options::LearnerKind;
use crate::table::{Fold, Matrix, Target, stats};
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
    /// The loss and the link.
    pub objective: &'a Objective,
    /// What a linear learner adds to its linear predictor.
    pub offsets: Option<&'a [f64]>,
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

    /// Whether it is an ensemble of trees, which gets a view and a centring of its own.
    fn is_tree_ensemble(&self) -> bool;

    /// Its name for reports, such as `LGBMRegressor`.
    fn name(&self) -> String;
}

/// A numeric target at mean 0 and spread 1, so that a learner's settings mean the same in any units.
struct StandardisedTarget {
    values: Vec<f64>,
    center: f64,
    scale: f64,
}

impl StandardisedTarget {
    fn new(lesson: &Lesson) -> Self {
        let mut values = lesson.target.column(0);
        let (center, scale) = stats::standardise(&mut values, lesson.weights);
        Self { values, center, scale }
    }
}

/// A fitted native learner.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fitted {
    /// Any linear model.
    Linear(Linear),
    /// A decision tree.
    Tree(Tree),
    /// Nearest neighbours.
    Knn(Knn),
    /// Support vector regression with an RBF kernel.
    Svr(Svr),
}

/// Refuses a learner that cannot serve this objective.
pub fn check(kind: LearnerKind, objective: &Objective) -> Result<()> {
    if kind.is_linear() || objective.is_quadratic() {
        return Ok(());
    }
    let problem = if kind.has_own_loss() && objective.task().is_classification() {
        "predicts numbers, and the target has classes".to_owned()
    } else if kind.has_own_loss() {
        format!("has a loss of its own and cannot use {}", objective.title())
    } else if let Some(statistic) = objective.statistic() {
        format!("predicts the mean, and {} asks for the {statistic}", objective.title())
    } else {
        return Ok(());
    };
    let others = if objective.statistic().is_some() { "linear or lasso" } else { "linear, lasso, knn or tree" };
    Err(Error::Usage(format!("the learner `{}` {problem}; choose {others}", kind.name())))
}

impl Fitted {
    /// Its model, if that is linear.
    pub fn linear(&self) -> Option<&Linear> {
        if let Self::Linear(linear) = self { Some(linear) } else { None }
    }

    /// Fits a native learner. Call it inside [`crate::control::Control::parallel`].
    pub fn new(kind: LearnerKind, lesson: &Lesson) -> Result<Self> {
        Self::continued(kind, lesson, None)
    }

    /// As [`Fitted::new`]. A linear learner that descends to its fit does so from `start`, a fit to similar inputs,
    /// and takes fewer steps.
    pub fn continued(kind: LearnerKind, lesson: &Lesson, start: Option<&Linear>) -> Result<Self> {
        check(kind, lesson.objective)?;
        Ok(match kind {
            LearnerKind::Linear | LearnerKind::Lasso | LearnerKind::LinearSvr => {
                Self::Linear(linear::fit(kind, lesson, start))
            }
            LearnerKind::Knn => Self::Knn(Knn::new(lesson)),
            LearnerKind::Tree => Self::Tree(grow::grow(lesson)),
            LearnerKind::Svr => Self::Svr(Svr::new(lesson, &StandardisedTarget::new(lesson))),
        })
    }

    /// One column of numbers, or a column of probabilities for each class. It starts no threads.
    pub fn predict(&self, x: &Matrix) -> Matrix {
        self.predict_some(x, &Watch::default())
    }

    /// As [`Fitted::predict`], but soon gives up once `watch` has stopped.
    pub fn predict_unless_stopped(&self, x: &Matrix, watch: &Watch) -> Option<Matrix> {
        watch.go_on()?;
        let predictions = self.predict_some(x, watch);
        watch.go_on()?;
        Some(predictions)
    }

    fn predict_some(&self, x: &Matrix, watch: &Watch) -> Matrix {
        match self {
            Self::Linear(linear) => linear.predict(x),
            Self::Tree(tree) => tree.predict(x),
            Self::Knn(knn) => knn.predict(x, watch),
            Self::Svr(svr) => svr.predict(x, watch),
        }
    }

    /// For each of its `inputs`, the size of its coefficients or the number of its splits; zero for one left out.
    pub fn relevance(&self, inputs: usize) -> Option<Vec<f64>> {
        let mut relevance = vec![0.0; inputs];
        match self {
            Self::Linear(linear) => {
                for term in &linear.terms {
                    relevance[term.input] += term.coef.abs();
                }
            }
            Self::Tree(tree) => {
                for branch in &tree.branches {
                    if let tree::Branch::Split { input, .. } = branch {
                        relevance[*input] += 1.0;
                    }
                }
            }
            Self::Knn(_) | Self::Svr(_) => return None,
        }
        Some(relevance)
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
            Self::Knn(_) | Self::Svr(_) => self,
        }
    }

    /// Whether it is well formed, reads `inputs` columns and gives predictions `width` wide.
    pub fn is_valid(&self, inputs: usize, width: usize) -> bool {
        match self {
            Self::Linear(linear) => linear.is_valid(inputs, width),
            Self::Tree(tree) => tree.is_valid(inputs, width),
            Self::Knn(knn) => knn.is_valid(inputs, width),
            Self::Svr(svr) => svr.is_valid(inputs, width),
        }
    }
}
