//! Tries designs with the real learner on held-out rows, and scores them.

use std::sync::OnceLock;

use super::checkpoint::RawCheckpoint;
use super::hooks::{Hooks, Scorer};
use super::offer::Trial;
use super::prepared::{Prepared, QUICK_CELLS};
use super::problem::Problem;
use crate::control::{Control, Watch};
use crate::learner::{Fitted, Learner};
use crate::model::{Design, Metric, Observed, Score};
use crate::table::{Fold, Matrix, stats};
use crate::threads::each;
use crate::{Error, Result};

/// What a score is taken by.
#[derive(Clone, Copy, PartialEq)]
enum ScoredBy {
    Native(Metric),
    CallersScorer,
}

/// A search's view of the fit. It stays on the calling thread, as the caller's own code must.
pub(super) struct Judge<'a> {
    pub problem: &'a Problem,
    pub control: &'a Control<'a>,
    pub hooks: Hooks<'a>,
    /// The first fit of a native learner to the raw columns.
    pub raw_checkpoint: OnceLock<RawCheckpoint>,
    /// Those that are measured, the one that tells most first.
    metrics: Vec<ScoredBy>,
    /// The one in force.
    metric: ScoredBy,
}

impl<'a> Judge<'a> {
    /// Whether the learner is a native linear one.
    pub fn has_linear_learner(&self) -> bool {
        self.hooks.has_linear_learner(&self.problem.options)
    }

    /// Whether another learner is weighed against the readable model.
    pub fn blends(&self) -> bool {
        self.hooks.blends(&self.problem.options, &self.problem.context)
    }

    /// Whether the search's own linear model predicts, alone or in a blend.
    pub fn keeps_readable_model(&self) -> bool {
        self.hooks.keeps_readable_model(&self.problem.options, &self.problem.context)
    }

    pub fn new(problem: &'a Problem, control: &'a Control<'a>, hooks: Hooks<'a>) -> Result<Self> {
        let metric = match hooks.scorer {
            Some(_) => ScoredBy::CallersScorer,
            None => ScoredBy::Native(Metric::named(problem.options.scoring.as_deref(), &problem.target_info)?),
        };
        if metric == ScoredBy::Native(Metric::PoissonDeviance) {
            let (least, _) = stats::range(&problem.observed.target.column(0));
            if least < 0.0 {
                return Err(Error::Usage("the Poisson deviance cannot score a target that is negative".to_owned()));
            }
        }
        let metrics = Metric::telling(&problem.observed).into_iter().map(ScoredBy::Native).collect();
        let mut judge = Self { problem, control, hooks, raw_checkpoint: OnceLock::new(), metrics, metric };
        if judge.has_chosen_metric() {
            judge.metrics.retain(|&other| other != metric);
            judge.metrics.insert(0, metric);
        }
        Ok(judge)
    }

    fn name_of(&self, metric: ScoredBy) -> String {
        match metric {
            ScoredBy::Native(metric) => metric.name().to_owned(),
            ScoredBy::CallersScorer => self.hooks.scorer.map(Scorer::name).unwrap_or_default(),
        }
    }

    /// The name of the metric in force.
    pub fn metric_name(&self) -> String {
        self.name_of(self.metric)
    }

    /// Whether the user chose the metric.
    pub fn has_chosen_metric(&self) -> bool {
        self.hooks.scorer.is_some() || self.problem.options.scoring.is_some()
    }

    /// Scores a trial's predictions of the observed rows. A score that is not finite counts as very bad.
    fn score_by(&self, metric: ScoredBy, observed: &Observed, predictions: &Matrix) -> Result<f64> {
        let predictions = observed.adjustments.to_totals(self.problem.objective.link(), predictions.clone());
        let score = match (metric, self.hooks.scorer) {
            (ScoredBy::Native(metric), _) => metric.score(observed, &predictions, self.problem.decision),
            (ScoredBy::CallersScorer, Some(scorer)) => {
                scorer.score(&observed.target, &predictions, observed.weights.as_deref())?
            }
            (ScoredBy::CallersScorer, None) => f64::NAN,
        };
        Ok(if score.is_finite() { score } else { -1e300 })
    }

    /// Scores predictions of `rows` by the metric in force.
    pub fn score(&self, rows: &[u32], predictions: &Matrix) -> Result<f64> {
        self.score_by(self.metric, &self.problem.observed.take(rows), predictions)
    }

    /// The mean score of a trial by the metric in force, and by the one that tells most where that is another.
    pub fn rung_scores(&self, tests: &[Observed], trial: &Trial) -> Result<(Option<f64>, Option<f64>)> {
        let score = self.mean_score(self.metric, tests, trial)?;
        let lead = self.metrics[0];
        let lead_score = if lead == self.metric { None } else { Some(self.mean_score(lead, tests, trial)?) };
        Ok((Some(score), lead_score))
    }

    fn mean_score(&self, metric: ScoredBy, tests: &[Observed], trial: &Trial) -> Result<f64> {
        Ok(stats::mean(&self.fold_scores(metric, tests, trial)?, None))
    }

    /// The test rows of each fold, or of all together where each has too few for a score of its own.
    pub fn tests(&self, folds: &[Fold]) -> Vec<Observed> {
        if self.problem.pools(folds) {
            let rows: Vec<u32> = folds.iter().flat_map(|fold| &fold.test).copied().collect();
            return vec![self.problem.observed.take(&rows)];
        }
        folds.iter().map(|fold| self.problem.observed.take(&fold.test)).collect()
    }

    fn fold_scores(&self, metric: ScoredBy, tests: &[Observed], trial: &[Matrix]) -> Result<Vec<f64>> {
        if tests.len() < trial.len() {
            let pooled: Vec<f64> = trial.iter().flat_map(|fold| fold.column(0)).copied().collect();
            let score = self.score_by(metric, &tests[0], &Matrix::from_columns(pooled.len(), [pooled]))?;
            return Ok(vec![score; trial.len()]);
        }
        tests.iter().zip(trial).map(|(observed, predictions)| self.score_by(metric, observed, predictions)).collect()
    }

    /// Every metric of the raw columns, the readable model and the result, as far as each has a trial. A stop leaves time
    /// to score very many predictions by only the leading metric and the one in force.
    pub fn all_scores(
        &self,
        folds: &[Fold],
        baseline: Option<&Trial>,
        readable: Option<&Trial>,
        trial: Option<&Trial>,
    ) -> Result<Vec<Score>> {
        let tests = self.tests(folds);
        let [baseline, readable, trial] = [baseline, readable, trial].map(|trial| trial.map_or(&[][..], Vec::as_slice));
        let cells: usize = baseline.iter().chain(trial).map(|predictions| predictions.values().len()).sum();
        let is_short_of_time = cells > QUICK_CELLS && self.control.watch.stopped();
        let mut scores = Vec::new();
        for &metric in &self.metrics {
            if is_short_of_time && metric != self.metrics[0] && metric != self.metric {
                continue;
            }
            let name = self.name_of(metric);
            let of_baseline = self.fold_scores(metric, &tests, baseline)?;
            let of_trial = self.fold_scores(metric, &tests, trial)?;
            let of_readable = self.fold_scores(metric, &tests, readable)?;
            scores.push(Score::of_folds(name, of_baseline, &of_readable, of_trial));
        }
        Ok(scores)
    }

    /// The score of each fold.
    pub fn scores(&self, folds: &[Fold], trial: &Trial) -> Result<Vec<f64>> {
        self.fold_scores(self.metric, &self.tests(folds), trial)
    }

    /// Fits the learner to each fold's training rows under that fold's design, and predicts its test rows.
    /// It gives `None` if `watch` stops first, and counts one step of progress for each fold.
    pub fn trial(&self, folds: &[Fold], designs: &[Design], watch: &Watch) -> Result<Option<Trial>> {
        if let Some(learner) = self.hooks.learner {
            return self.trial_with(learner, folds, designs, watch);
        }
        let problem = self.problem;
        let predict = |(fold, design): (&Fold, &Design)| predict_natively(problem, fold, design, watch);
        self.control.parallel(|| each(folds.iter().zip(designs), predict).into_iter().collect())
    }

    /// The same with the caller's learner, which takes one fold after another on this thread.
    fn trial_with(
        &self,
        learner: &dyn Learner,
        folds: &[Fold],
        designs: &[Design],
        watch: &Watch,
    ) -> Result<Option<Trial>> {
        let problem = self.problem;
        let mut trial = Vec::new();
        for (fold, design) in folds.iter().zip(designs) {
            self.control.poll();
            let Some((prepared, test)) = self.control.parallel(|| prepare(problem, fold, design, watch)) else {
                return Ok(None);
            };
            let mut predictions = learner.fit_predict(&prepared.lesson(problem, watch), &test)?.predictions;
            problem.objective.link().admit(predictions.values_mut());
            trial.push(predictions);
            watch.advance(1);
        }
        Ok(Some(trial))
    }

    /// The trial of the raw columns.
    pub fn raw_trial(&self, folds: &[Fold], watch: &Watch) -> Result<Option<Trial>> {
        watch.stage("scoring the raw columns", folds.len() as u64);
        self.trial(folds, &vec![Design::raw(); folds.len()], watch)
    }
}

/// A design fitted to a fold's training rows, and the learner's matrix on its test rows.
fn prepare(problem: &Problem, fold: &Fold, design: &Design, watch: &Watch) -> Option<(Prepared, Matrix)> {
    let prepared = Prepared::unless_stopped(problem, design, &fold.train, watch)?;
    let test = prepared.matrix(problem, &fold.test);
    Some((prepared, test))
}

/// The native learner's predictions for one fold, or `None` if `watch` stops first.
fn predict_natively(problem: &Problem, fold: &Fold, design: &Design, watch: &Watch) -> Result<Option<Matrix>> {
    let Some((prepared, test)) = prepare(problem, fold, design, watch) else { return Ok(None) };
    let fitted = Fitted::new(problem.options.learner(), &prepared.lesson(problem, watch))?;
    watch.advance(1);
    Ok(fitted.predict_unless_stopped(&test, watch))
}
