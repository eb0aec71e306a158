//! Tries designs with the real learner on held-out rows, and scores them.

use std::sync::OnceLock;

use super::baseline::Standby;
use super::prepared::{HURRIED_CELLS, Prepared};
use super::{Hooks, Problem, Scorer};
use crate::control::{Control, Watch};
use crate::learner::Fitted;
use crate::model::{Design, Metric, Observed, Score};
use crate::table::{Fold, Matrix, stats};
use crate::threads::each;
use crate::{Error, Result};

/// Predictions for the test rows of each fold.
pub(super) type Trial = Vec<Matrix>;

/// A search's view of the fit. It stays on the calling thread, as the caller's own code must.
pub(super) struct Judge<'a> {
    pub problem: &'a Problem,
    pub control: &'a Control<'a>,
    pub hooks: Hooks<'a>,
    /// The first fit of a native learner to the raw columns.
    pub standby: OnceLock<Standby>,
    /// Those that are measured, the one that tells most first. `None` is the caller's scorer.
    metrics: Vec<Option<Metric>>,
    /// The one in force.
    metric: Option<Metric>,
}

impl<'a> Judge<'a> {
    pub fn new(problem: &'a Problem, control: &'a Control<'a>, hooks: Hooks<'a>) -> Result<Self> {
        let scoring = problem.options.scoring.as_deref().filter(|_| hooks.scorer.is_none());
        let metric = Some(Metric::named(scoring, &problem.target_info)?).filter(|_| hooks.scorer.is_none());
        if metric == Some(Metric::PoissonDeviance) && stats::range(&problem.observed.target.column(0)).0 < 0.0 {
            return Err(Error::Usage("the Poisson deviance cannot score a target that is negative".to_owned()));
        }
        let mut judge = Self { problem, control, hooks, standby: OnceLock::new(), metrics: Vec::new(), metric };
        judge.metrics.extend(judge.has_own_metric().then_some(metric));
        let others = Metric::telling(&problem.observed).into_iter().map(Some);
        judge.metrics.extend(others.filter(|other| !judge.metrics.contains(other)).collect::<Vec<_>>());
        Ok(judge)
    }

    fn name_of(&self, metric: Option<Metric>) -> String {
        metric
            .map_or_else(|| self.hooks.scorer.map(Scorer::name).unwrap_or_default(), |metric| metric.name().to_owned())
    }

    /// The name of the metric in force.
    pub fn metric_name(&self) -> String {
        self.name_of(self.metric)
    }

    /// Whether the user chose the metric.
    pub fn has_own_metric(&self) -> bool {
        self.hooks.scorer.is_some() || self.problem.options.scoring.is_some()
    }

    /// Scores a trial's predictions of the observed rows. A score that is not finite counts as very bad.
    fn score_by(&self, metric: Option<Metric>, observed: &Observed, predictions: &Matrix) -> Result<f64> {
        let predictions = observed.adjustments.to_totals(self.problem.objective.link(), predictions.clone());
        let score = match (metric, self.hooks.scorer) {
            (Some(metric), _) => metric.score(observed, &predictions, self.problem.decision),
            (None, Some(scorer)) => scorer.score(&observed.target, &predictions, observed.weights.as_deref())?,
            (None, None) => f64::NAN,
        };
        Ok(if score.is_finite() { score } else { -1e300 })
    }

    /// Scores predictions of `rows` by the metric in force.
    pub fn score(&self, rows: &[u32], predictions: &Matrix) -> Result<f64> {
        self.score_by(self.metric, &self.problem.observed.take(rows), predictions)
    }

    /// The mean score of a trial by the metric in force, and by the one that tells most where that is another.
    pub fn rung_scores(&self, tests: &[Observed], trial: &Trial) -> Result<(Option<f64>, Option<f64>)> {
        let mean = |metric| Ok::<_, Error>(stats::mean(&self.fold_scores(metric, tests, trial)?, None));
        let lead = Some(self.metrics[0]).filter(|&lead| lead != self.metric);
        Ok((Some(mean(self.metric)?), lead.map(mean).transpose()?))
    }

    /// The test rows of each fold, or of all together where each has too few for a score of its own.
    pub fn tests(&self, folds: &[Fold]) -> Vec<Observed> {
        if self.problem.pools(folds) {
            return vec![
                self.problem.observed.take(&folds.iter().flat_map(|fold| fold.test.clone()).collect::<Vec<_>>()),
            ];
        }
        folds.iter().map(|fold| self.problem.observed.take(&fold.test)).collect()
    }

    fn fold_scores(&self, metric: Option<Metric>, tests: &[Observed], trial: &[Matrix]) -> Result<Vec<f64>> {
        if tests.len() < trial.len() {
            let pooled: Vec<f64> = trial.iter().flat_map(|fold| fold.column(0)).copied().collect();
            return Ok(vec![
                self.score_by(metric, &tests[0], &Matrix::from_columns(pooled.len(), [pooled]))?;
                trial.len()
            ]);
        }
        tests.iter().zip(trial).map(|(observed, predictions)| self.score_by(metric, observed, predictions)).collect()
    }

    /// Every metric of the raw columns and of the features, as far as each has a trial. A stop leaves time to score
    /// very many predictions by only the leading metric and the one in force.
    pub fn all_scores(&self, folds: &[Fold], baseline: Option<&Trial>, trial: Option<&Trial>) -> Result<Vec<Score>> {
        let tests = self.tests(folds);
        let of = |metric, trial: Option<&Trial>| self.fold_scores(metric, &tests, trial.map_or(&[], Vec::as_slice));
        let score = |&metric: &Option<Metric>| {
            Ok(Score::of_folds(self.name_of(metric), of(metric, baseline)?, of(metric, trial)?))
        };
        let cells: usize = baseline.into_iter().chain(trial).flatten().map(|own| own.values().len()).sum();
        let is_hurried = cells > HURRIED_CELLS && self.control.watch.stopped();
        let is_wanted = |metric: &&Option<Metric>| !is_hurried || [self.metrics[0], self.metric].contains(metric);
        self.metrics.iter().filter(is_wanted).map(score).collect()
    }

    /// The score of each fold.
    pub fn scores(&self, folds: &[Fold], trial: &Trial) -> Result<Vec<f64>> {
        self.fold_scores(self.metric, &self.tests(folds), trial)
    }

    /// Fits the learner to each fold's training rows under that fold's design, and predicts its test rows.
    /// It gives `None` if `watch` stops first, and counts one step of progress for each fold.
    pub fn trial(&self, folds: &[Fold], designs: &[Design], watch: &Watch) -> Result<Option<Trial>> {
        let problem = self.problem;
        let prepare = |fold: &Fold, design: &Design| {
            let prepared = Prepared::unless_stopped(problem, design, &fold.train, watch)?;
            let test = prepared.matrix(problem, &fold.test);
            Some((prepared, test))
        };
        let Some(learner) = self.hooks.learner else {
            let predict = |(fold, design): (&Fold, &Design)| {
                let Some((prepared, test)) = prepare(fold, design) else { return Ok(None) };
                let fitted = Fitted::new(problem.options.learner(), &prepared.lesson(problem, watch))?;
                watch.advance(1);
                Ok(fitted.predict_unless_stopped(&test, watch))
            };
            return self.control.parallel(|| each(folds.iter().zip(designs), predict).into_iter().collect());
        };
        let mut trial = Vec::new();
        for (fold, design) in folds.iter().zip(designs) {
            self.control.poll();
            let Some((prepared, test)) = self.control.parallel(|| prepare(fold, design)) else { return Ok(None) };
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
