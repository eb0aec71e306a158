//! The forecasts that a model of a regular series must beat: the last value, and the value a season ago.

use super::Judge;
use crate::Result;
use crate::model::Naive;
use crate::table::history::{Past, Statistic};
use crate::table::{Fold, Matrix, stats};

/// Their scores on the folds, by the metric that tells most. Of several seasons it keeps the best.
pub(super) fn scores(judge: &Judge, folds: &[Fold]) -> Result<Vec<Naive>> {
    let (problem, schema) = (judge.problem, &judge.problem.schema);
    let Some(history) = schema.history.as_ref().filter(|_| !problem.objective.has_classes()) else {
        return Ok(Vec::new());
    };
    let of_target = |&id: &u32| schema.past_of(id).filter(|past| history.reads_target(past)).map(|past| (id, past));
    let variables: Vec<(u32, &Past)> = schema.ids().filter_map(|id| of_target(&id)).collect();
    let stand_ins = variables.iter().filter(|own| matches!(own.1.statistic, Statistic::Lag | Statistic::Mean));
    let score = |title: &str, lag: i64| -> Result<Option<Naive>> {
        let Some(own) = variables.iter().find(|own| own.1.statistic == Statistic::Lag && own.1.near == lag) else {
            return Ok(None);
        };
        // In a gap, the latest value that is known takes its place.
        let forecast = |&row: &u32| {
            let mut values =
                [own].into_iter().chain(stand_ins.clone()).map(|own| problem.data.raw(own.0)[row as usize]);
            values.find(|value| !value.is_nan()).unwrap_or(problem.data.filled(own.0)[row as usize])
        };
        let predict = |fold: &Fold| {
            let mut totals: Vec<f64> = fold.test.iter().map(forecast).collect();
            problem.observed.adjustments.take(&fold.test).to_fitted(problem.objective.link(), &mut totals);
            Matrix::from_columns(totals.len(), [totals])
        };
        let lead = judge.all_scores(folds, None, Some(&folds.iter().map(predict).collect()))?.swap_remove(0);
        let score = Some(stats::mean(&lead.folds, None)).filter(|score| score.is_finite() && !folds.is_empty());
        Ok(score.map(|score| Naive { title: title.to_owned(), formula: own.1.name.clone(), score }))
    };
    let seasonal = history.seasonal_lags().map(|lag| score("last season", lag)).collect::<Result<Vec<_>>>()?;
    let seasonal = seasonal.into_iter().flatten().max_by(|a, b| a.score.total_cmp(&b.score));
    Ok(score("last value", history.first_lag())?.into_iter().chain(seasonal).collect())
}
