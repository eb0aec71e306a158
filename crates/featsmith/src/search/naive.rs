//! The forecasts that a model of a regular series must beat, and the model that takes its place if it does not.

use super::baseline;
use super::choice::Verdict;
use super::comparison::constant;
use super::judge::Judge;
use super::problem::Problem;
use super::proposal::Proposal;
use crate::Result;
use crate::model::Naive;
use crate::options::Intercept;
use crate::table::{Fold, Matrix, gather, stats};

/// Their scores on the folds. Of several seasons it keeps the best.
pub(super) fn scores(judge: &Judge, folds: &[Fold]) -> Result<Vec<Naive>> {
    let problem = judge.problem;
    let schema = &problem.schema;
    let Some(history) = schema.history.as_ref().filter(|_| problem.task().is_regression()) else {
        return Ok(Vec::new());
    };
    let mut trials: Vec<(&str, String, Vec<Matrix>)> = Vec::new();
    for (title, past) in history.naive_forecasts() {
        let Some(variable) = schema.variable_named(&past.name) else { continue };
        trials.push((title, past.name, folds.iter().map(|fold| as_fitted(problem, &fold.test, variable)).collect()));
    }
    if let Some(base) = history.base().filter(|_| problem.context.without_search != Some(Intercept::Neutral)) {
        let unchanged = |fold: &Fold| Matrix::from_fn(fold.test.len(), 1, |_, _| f64::from(base.is_exposure()));
        trials.push(("base alone", base.name.clone(), folds.iter().map(unchanged).collect()));
    }
    let mut scored: Vec<Naive> = Vec::new();
    for (title, formula, trial) in trials {
        let lead = judge.all_scores(folds, None, None, Some(&trial))?.swap_remove(0);
        let naive = Naive {
            title: title.to_owned(),
            formula,
            score: lead.validation.filter(|score| score.is_finite()),
            percentage_error: percentage_error(problem, folds, &trial),
        };
        match scored.iter_mut().find(|other| other.title == title) {
            Some(other) if other.score < naive.score => *other = naive,
            Some(_) => {}
            None => scored.push(naive),
        }
    }
    Ok(scored)
}

/// A variable on these rows, as a trial predicts.
fn as_fitted(problem: &Problem, rows: &[u32], variable: u32) -> Matrix {
    let mut totals = gather(problem.data.filled(variable), rows);
    problem.observed.adjustments.take(rows).to_fitted(problem.objective.link(), &mut totals);
    Matrix::from_columns(totals.len(), [totals])
}

/// The weighted percentage error of a trial, as a share, for a number with a time.
pub(super) fn percentage_error(problem: &Problem, folds: &[Fold], trial: &[Matrix]) -> Option<f64> {
    if problem.schema.history.is_none() || problem.task().is_classification() {
        return None;
    }
    let mut total_error = 0.0;
    let mut total_target = 0.0;
    for (fold, predictions) in folds.iter().zip(trial) {
        let observed = problem.observed.take(&fold.test);
        let totals = observed.adjustments.to_totals(problem.objective.link(), predictions.clone());
        for (row, (actual, predicted)) in observed.target.column(0).iter().zip(totals.column(0)).enumerate() {
            let weight = stats::weight(observed.weights.as_deref(), row);
            total_error += weight * (actual - predicted).abs();
            total_target += weight * actual.abs();
        }
    }
    Some(total_error / total_target).filter(|share| share.is_finite())
}

/// What stands in the place of a search and its choice, where the model is its base alone.
pub(super) fn without_search(judge: &Judge) -> Result<(Proposal, Verdict)> {
    let problem = judge.problem;
    let folds = problem.trials.clone();
    let verdict = Verdict { offer: None, is_constant: true, trial: Some(constant(problem, &folds)) };
    let proposal = Proposal {
        baseline: baseline::trial(judge, folds.len(), 1.0)?,
        method: format!("Measured on {}.", problem.trials_in_words()),
        folds,
        ..Proposal::default()
    };
    Ok((proposal, verdict))
}
