//! The caller's own code, and what the caller says of its table.

use std::time::Duration;

use super::auto::job::Job;
use super::auto::searched::Searched;
use super::long::passes::Parts;
use crate::Result;
use crate::control::Observer;
use crate::learner::Learner;
use crate::options::{FitContext, LearnerKind, Options};
use crate::table::{Matrix, Target};

/// A metric of the caller's. It is only called from the thread that called the engine.
pub trait Scorer {
    /// The name for reports.
    fn name(&self) -> String;

    /// Scores numbers or class probabilities. Higher is better.
    fn score(&self, target: &Target, predictions: &Matrix, weights: Option<&[f64]>) -> Result<f64>;
}

/// Other processes that run the searches of the folds. It is only called from the thread that called the engine.
pub trait Cluster {
    /// The result of [`Job::run`] at each position below `count`, or `None` for one that was given up.
    fn run(&self, job: &Job, count: usize, limit: Option<Duration>) -> Result<Vec<Option<Searched>>>;
}

/// The caller's code.
#[derive(Clone, Copy, Default)]
pub struct Hooks<'a> {
    /// Hears of progress and may interrupt.
    pub observer: Option<Observer<'a>>,
    /// Replaces the native learner. The caller makes its final fit, on the model's learner matrix.
    pub learner: Option<&'a dyn Learner>,
    /// Replaces the native metric.
    pub scorer: Option<&'a dyn Scorer>,
    /// Runs the searches of the folds.
    pub cluster: Option<&'a dyn Cluster>,
    /// The whole of a table of which the caller only gave a sample, by [`super::sample_positions`] and
    /// [`super::Strata`].
    pub parts: Option<&'a dyn Parts>,
    /// Whether the caller will transform the training table. Otherwise a long one gets no
    /// [`super::Fit::overrides`].
    pub transforms: bool,
    /// The seconds of the time limit that the caller took to draw its sample.
    pub spent: f64,
    /// How many partitions of the caller's table the time limit left unread, and how many there are.
    pub unread: Option<(usize, usize)>,
}

impl Hooks<'_> {
    /// Whether the learner is a native linear one.
    pub(super) fn has_linear_learner(&self, options: &Options) -> bool {
        self.learner.is_none() && options.learner().is_linear()
    }

    /// Whether the learner is weighed against the readable model. One that is itself an equation is not, nor one whose
    /// features are meant for another model.
    pub(super) fn blends(&self, options: &Options, context: &FitContext) -> bool {
        let kind = options.learner();
        let is_equation = self.learner.is_none() && (kind.is_linear() || kind == LearnerKind::LinearSvr);
        let searches = options.auto().is_some_and(|settings| settings.effort > 0.0);
        searches && !is_equation && !context.keeps_link
    }

    /// Whether the search's own linear model predicts, alone or in a blend.
    pub(super) fn keeps_readable_model(&self, options: &Options, context: &FitContext) -> bool {
        self.has_linear_learner(options) || self.blends(options, context)
    }
}
