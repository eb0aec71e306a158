//! Tries designs with the real learner on held-out rows, and scores them.

use rayon::prelude::*;

use super::{Hooks, Problem};
use crate::Result;
use crate::control::{Control, Watch};
use crate::learner::{Fitted, Lesson};
use crate::linear::Matrix;
use crate::model::{Design, Metric, Override, Representation};
use crate::table::{Fold, Target};

/// Predictions for the test rows of each fold.
pub(super) type Trial = Vec<Matrix>;

/// A search's view of the fit. It stays on the calling thread, as the caller's own code must.
pub(super) struct Judge<'a> {
    pub problem: &'a Problem,
    pub control: &'a Control<'a>,
    pub hooks: Hooks<'a>,
    metric: Metric,
}

/// A design fitted to some rows, ready for a learner.
pub(super) struct Prepared {
    pub representation: Representation,
    x: Matrix,
    target: Target,
    weights: Option<Vec<f64>>,
    folds: Vec<Fold>,
}

impl Prepared {
    /// Fits `design` to `rows`.
    pub fn new(problem: &Problem, design: &Design, rows: &[u32]) -> Self {
        let weights = problem.weights_of(rows);
        let overrides: Vec<Override> = design.overrides.iter().map(|values| values.take(rows)).collect();
        let data = if design.view.raw { problem.data.part(rows) } else { problem.data_for(&design.features, rows) };
        let (representation, x) = Representation::learn(design, &overrides, &problem.schema, &data, weights.as_deref());
        Self {
            representation,
            x,
            target: problem.target.take(rows),
            weights,
            folds: Fold::within(&problem.folds, rows),
        }
    }

    /// What the learner is fitted to.
    pub fn lesson<'a>(&'a self, problem: &Problem, watch: &'a Watch) -> Lesson<'a> {
        let (loss, seed) = (problem.options.loss, problem.options.seed);
        Lesson {
            x: &self.x,
            target: &self.target,
            weights: self.weights.as_deref(),
            folds: &self.folds,
            loss,
            seed,
            watch,
        }
    }

    /// The learner's matrix on other rows.
    pub fn matrix(&self, problem: &Problem, rows: &[u32]) -> Matrix {
        self.representation.matrix(&problem.data_for(self.representation.formulas(true), rows), problem.options.clip)
    }
}

impl<'a> Judge<'a> {
    pub fn new(problem: &'a Problem, control: &'a Control<'a>, hooks: Hooks<'a>) -> Result<Self> {
        let scoring = problem.options.scoring.as_deref().filter(|_| hooks.scorer.is_none());
        Ok(Self { problem, control, hooks, metric: Metric::named(scoring, &problem.target_info)? })
    }

    /// The name of the metric in force.
    pub fn metric_name(&self) -> String {
        self.hooks.scorer.map_or_else(|| self.metric.name().to_owned(), |scorer| scorer.name())
    }

    /// Whether the user chose the metric.
    pub fn has_own_metric(&self) -> bool {
        self.hooks.scorer.is_some() || self.problem.options.scoring.is_some()
    }

    /// Scores predictions of `rows`. A score that is not finite counts as very bad.
    pub fn score(&self, rows: &[u32], predictions: &Matrix) -> Result<f64> {
        let (target, weights) = (self.problem.target.take(rows), self.problem.weights_of(rows));
        let score = match self.hooks.scorer {
            Some(scorer) => scorer.score(&target, predictions, weights.as_deref())?,
            None => self.metric.score(&target, predictions, weights.as_deref(), self.problem.decision),
        };
        Ok(if score.is_finite() { score } else { -1e300 })
    }

    /// The score of each fold.
    pub fn scores(&self, folds: &[Fold], trial: &Trial) -> Result<Vec<f64>> {
        folds.iter().zip(trial).map(|(fold, predictions)| self.score(&fold.test, predictions)).collect()
    }

    /// Fits the learner to each fold's training rows under that fold's design, and predicts its test rows.
    /// It gives `None` if `watch` stops first, and counts one step of progress for each fold.
    pub fn trial(&self, folds: &[Fold], designs: &[Design], watch: &Watch) -> Result<Option<Trial>> {
        let problem = self.problem;
        let prepare = |fold: &Fold, design: &Design| {
            let prepared = Prepared::new(problem, design, &fold.train);
            let test = prepared.matrix(problem, &fold.test);
            (prepared, test)
        };
        let Some(learner) = self.hooks.learner else {
            let predict = |(fold, design): (&Fold, &Design)| {
                if watch.stopped() {
                    return Ok(None);
                }
                let (prepared, test) = prepare(fold, design);
                let fitted = Fitted::new(problem.options.learner(), &prepared.lesson(problem, watch))?;
                watch.advance(1);
                Ok(fitted.predict_unless_stopped(&test, watch))
            };
            return self.control.parallel(|| folds.par_iter().zip(designs).map(predict).collect());
        };
        let mut trial = Vec::new();
        for (fold, design) in folds.iter().zip(designs) {
            self.control.poll();
            if watch.stopped() {
                return Ok(None);
            }
            let (prepared, test) = self.control.parallel(|| prepare(fold, design));
            trial.push(learner.fit_predict(&prepared.lesson(problem, watch), &test)?.predictions);
            watch.advance(1);
        }
        Ok(Some(trial))
    }

    /// The learner on the raw columns.
    pub fn baseline(&self, folds: &[Fold], watch: &Watch) -> Result<Option<Trial>> {
        watch.stage("scoring the raw columns", folds.len() as u64);
        self.trial(folds, &vec![Design::raw(); folds.len()], watch)
    }
}
