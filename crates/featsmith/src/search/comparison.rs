//! The losses of held-out rows, and by how much one set of them beats another.

use super::offer::Trial;
use super::problem::Problem;
use crate::objective::Link;
use crate::table::{Fold, Matrix, Target, gather, stats};

/// What stands for a loss that is not finite.
const HUGE_LOSS: f64 = 1e305;
/// The log loss reads a lesser probability as this.
const LEAST_PROBABILITY: f64 = 1e-9;

/// The best predictions that read no input.
pub(super) fn constant(problem: &Problem, folds: &[Fold]) -> Trial {
    let mut trial = Vec::new();
    for Fold { train, test } in folds {
        let intercepts = problem.constant_intercepts(train);
        let columns = intercepts.into_iter().map(|intercept| vec![intercept; test.len()]);
        let predictors = Matrix::from_columns(test.len(), columns);
        let offsets = problem.offsets_of(test);
        trial.push(problem.objective.link().predict(predictors, None, offsets.as_deref()));
    }
    trial
}

/// The `predictions` of a number on these rows, with each entity at its observed level: by a shift under the identity,
/// and by a factor under the logarithm. It is `None` without entities, and under any other link.
pub(super) fn at_entity_levels(problem: &Problem, link: Link, rows: &[u32], predictions: &Matrix) -> Option<Matrix> {
    let Target::Numbers(targets) = &problem.target else { return None };
    let entities = problem.units.entities.as_ref()?.take(rows);
    let weights = problem.weights_of(rows);
    let totals = |values: &[f64]| {
        let weighted = values.iter().enumerate().map(|(row, value)| stats::weight(weights.as_deref(), row) * value);
        entities.totals(weighted)
    };
    let sizes = totals(&vec![1.0; rows.len()]);
    let observed = totals(&gather(targets, rows));
    let predicted = totals(predictions.values());
    let mut levelled = predictions.clone();
    for (value, &entity) in levelled.values_mut().iter_mut().zip(entities.of_rows()) {
        let entity = entity as usize;
        match link {
            Link::Identity => *value += (observed[entity] - predicted[entity]) / sizes[entity],
            Link::Log => *value *= observed[entity] / predicted[entity],
            Link::Logistic | Link::Softmax => return None,
        }
    }
    Some(levelled)
}

/// For each fold, the [`losses`] of its test rows [`at_entity_levels`].
pub(super) fn losses_within_entities(
    problem: &Problem,
    folds: &[Fold],
    trial: &Trial,
    link: Link,
) -> Option<Vec<Vec<f64>>> {
    let mut by_fold = Vec::new();
    for (fold, predictions) in folds.iter().zip(trial) {
        let levelled = at_entity_levels(problem, link, &fold.test, predictions)?;
        by_fold.push(losses(problem, &fold.test, &levelled));
    }
    Some(by_fold)
}

/// For each fold, the [`losses`] of its test rows, or of its entities.
pub(super) fn trial_losses(problem: &Problem, folds: &[Fold], trial: &Trial) -> Vec<Vec<f64>> {
    let mut by_fold = Vec::new();
    for (fold, predictions) in folds.iter().zip(trial) {
        by_fold.push(problem.units.pooled(&fold.test, losses(problem, &fold.test, predictions)));
    }
    by_fold
}

/// Each row's weighted error. For classes it is the Brier score, which stays finite for
/// learners that give a probability of zero.
pub(super) fn losses(problem: &Problem, rows: &[u32], predictions: &Matrix) -> Vec<f64> {
    let mut losses = Vec::with_capacity(rows.len());
    for (position, &row) in rows.iter().enumerate() {
        let row = row as usize;
        let loss = match &problem.target {
            Target::Numbers(values) => problem.objective.error(values[row], predictions.at(position, 0)),
            Target::Classes { labels, count } => {
                let error = |class: usize| f64::from(labels[row] as usize == class) - predictions.at(position, class);
                (0..*count).map(|class| 0.5 * error(class).powi(2)).sum()
            }
        };
        let loss = if loss.is_finite() { loss } else { HUGE_LOSS };
        losses.push(stats::weight(problem.weights.as_deref(), row) * loss);
    }
    losses
}

/// As [`trial_losses`], under the linear learner. That never gives a probability of zero, and the log loss shows a rare
/// class's signal far better.
pub(super) fn linear_losses(problem: &Problem, folds: &[Fold], trial: &Trial) -> Vec<Vec<f64>> {
    let Target::Classes { labels, .. } = &problem.target else {
        return trial_losses(problem, folds, trial);
    };
    let mut by_fold = Vec::new();
    for (fold, probabilities) in folds.iter().zip(trial) {
        let mut losses = Vec::with_capacity(fold.test.len());
        for (position, &row) in fold.test.iter().enumerate() {
            let probability = probabilities.at(position, labels[row as usize] as usize);
            let weight = stats::weight(problem.weights.as_deref(), row as usize);
            losses.push(-weight * probability.max(LEAST_PROBABILITY).ln());
        }
        by_fold.push(problem.units.pooled(&fold.test, losses));
    }
    by_fold
}

/// The sum over all folds.
pub(super) fn total(losses: &[Vec<f64>]) -> f64 {
    losses.iter().flatten().sum()
}

/// By how many standard errors of the paired differences `losses` lie below `rival`.
pub(super) fn advantage(losses: &[Vec<f64>], rival: &[Vec<f64>]) -> f64 {
    let pairs = rival.iter().flatten().zip(losses.iter().flatten());
    let gains: Vec<f64> = pairs.map(|(rival_loss, loss)| rival_loss - loss).collect();
    let (mean, spread) = stats::mean_and_spread(&gains, None);
    if mean == 0.0 { 0.0 } else { mean / spread * (gains.len() as f64).sqrt() }
}
