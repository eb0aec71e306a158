//! The forecasts that a model of a regular series must beat: the last value, and the value a season ago.

use super::judge::Judge;
use super::problem::Problem;
use crate::Result;
use crate::model::Naive;
use crate::table::history::{Past, Statistic};
use crate::table::{Fold, Matrix, stats};

/// A history variable about the target.
struct PastOfTarget<'a> {
    id: u32,
    past: &'a Past,
}

/// Their scores on the folds, by the metric that tells most. Of several seasons it keeps the best.
pub(super) fn scores(judge: &Judge, folds: &[Fold]) -> Result<Vec<Naive>> {
    let schema = &judge.problem.schema;
    let Some(history) = &schema.history else { return Ok(Vec::new()) };
    if judge.problem.task().is_classification() {
        return Ok(Vec::new());
    }
    let mut lags_and_means = Vec::new();
    for id in schema.ids() {
        let origin = schema.origin(id);
        if let Some(past) = origin.past()
            && origin.reads_target()
            && matches!(past.statistic, Statistic::Lag | Statistic::Mean)
        {
            lags_and_means.push(PastOfTarget { id, past });
        }
    }
    let mut seasonal = Vec::new();
    for lag in history.seasonal_lags() {
        seasonal.extend(score(judge, folds, &lags_and_means, "last season", lag)?);
    }
    let best_seasonal = seasonal.into_iter().max_by(|a, b| a.score.total_cmp(&b.score));
    let last_value = score(judge, folds, &lags_and_means, "last value", history.first_lag())?;
    Ok(last_value.into_iter().chain(best_seasonal).collect())
}

/// The score of the target at this lag, if that is among the `variables` and its score is finite.
fn score(judge: &Judge, folds: &[Fold], variables: &[PastOfTarget], title: &str, lag: i64) -> Result<Option<Naive>> {
    let is_the_lag = |variable: &&PastOfTarget| variable.past.statistic == Statistic::Lag && variable.past.near == lag;
    let Some(lagged) = variables.iter().find(is_the_lag) else { return Ok(None) };
    let trial = folds.iter().map(|fold| predict(judge.problem, &fold.test, lagged, variables)).collect();
    let lead = judge.all_scores(folds, None, Some(&trial))?.swap_remove(0);
    let score = stats::mean(&lead.folds, None);
    if folds.is_empty() || !score.is_finite() {
        return Ok(None);
    }
    Ok(Some(Naive { title: title.to_owned(), formula: lagged.past.name.clone(), score }))
}

/// The `lagged` target on these rows, as a trial predicts. In a gap, the latest value that is known takes its place.
fn predict(problem: &Problem, rows: &[u32], lagged: &PastOfTarget, stand_ins: &[PastOfTarget]) -> Matrix {
    let mut totals = Vec::with_capacity(rows.len());
    for &row in rows {
        let row = row as usize;
        let mut values = [lagged].into_iter().chain(stand_ins).map(|variable| problem.data.raw(variable.id)[row]);
        let known = values.find(|value| !value.is_nan());
        totals.push(known.unwrap_or(problem.data.filled(lagged.id)[row]));
    }
    problem.observed.adjustments.take(rows).to_fitted(problem.objective.link(), &mut totals);
    Matrix::from_columns(totals.len(), [totals])
}
