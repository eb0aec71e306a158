//! The learner on the raw columns: what features are compared with, and the first checkpoint of a fit.

use std::sync::OnceLock;

use super::checkpoint::RawCheckpoint;
use super::judge::Judge;
use super::offer::Trial;
use super::prepared::Prepared;
use super::problem::Problem;
use crate::Result;
use crate::control::Watch;
use crate::eval::Tape;
use crate::formula::Formula;
use crate::learner::Fitted;
use crate::model::{Design, View};
use crate::sorting::SortByNumber;
use crate::table::{Fold, Matrix, stats};
use crate::threads::each;

/// The most inputs of the Lasso on the raw columns, where the rows are more.
const MOST_RAW_INPUTS: usize = 600;
/// The share of a time limit that the first fold may take. A model comes before its score, and before any search.
const CHECKPOINT_SHARE: f64 = 0.7;

/// The predictions for each of the first `count` trials, or `None` if this `share` of the time is not enough. The first
/// fold's model becomes the judge's checkpoint.
pub(super) fn trial(judge: &Judge, count: usize, share: f64) -> Result<Option<Trial>> {
    let problem = judge.problem;
    let whole = &judge.control.watch;
    let folds = &problem.trials[..count];
    if judge.hooks.learner.is_some() {
        return judge.raw_trial(folds, &whole.share(share));
    }
    whole.stage("scoring the raw columns", count as u64);
    let checkpoint = &judge.raw_checkpoint;
    let checkpoint_watch = whole.share(CHECKPOINT_SHARE);
    let watch = whole.share(share);
    let of_fold = |(position, fold): (usize, &Fold)| {
        if position == 0 {
            predict_fold(problem, fold, &checkpoint_watch, &watch, Some(checkpoint))
        } else {
            predict_fold(problem, fold, &watch, &watch, None)
        }
    };
    judge.control.parallel(|| each(folds.iter().enumerate(), of_fold).into_iter().collect())
}

/// The native learner's predictions for one fold, unless either watch stops its step. The model is left in
/// `checkpoint` even if there is no time to predict.
fn predict_fold(
    problem: &Problem,
    fold: &Fold,
    fitting: &Watch,
    predicting: &Watch,
    checkpoint: Option<&OnceLock<RawCheckpoint>>,
) -> Result<Option<Matrix>> {
    let Some(prepared) = screened(problem, &fold.train, fitting) else { return Ok(None) };
    let fitted = prepared.fit_scaled(problem, fitting)?;
    fitting.advance(1);
    let mut predictions = None;
    if !predicting.stopped() {
        let data = problem.data_for(prepared.representation.formulas(true), &fold.test);
        let inputs = prepared.representation.matrix(&data, false);
        predictions = match &fitted {
            Fitted::Linear(linear) => {
                let offsets = problem.offsets_of(&fold.test);
                Some(linear.link.predict(linear.predictors(&inputs), None, offsets.as_deref()))
            }
            other => other.predict_unless_stopped(&inputs, predicting),
        };
    }
    if let Some(checkpoint) = checkpoint {
        checkpoint.get_or_init(|| RawCheckpoint::new(problem, prepared, fitted, &fold.test));
    }
    Ok(predictions)
}

/// The raw columns on `rows`. The Lasso's cost grows with the square of their number, so of very many it gets those
/// that correlate most with the target. Other rows pick them, or chance correlations would pass its own validation.
fn screened(problem: &Problem, rows: &[u32], watch: &Watch) -> Option<Prepared> {
    let is_lasso = problem.options.learner().is_linear() && problem.objective.is_quadratic();
    let mut leaves = Design::raw_formulas(&problem.schema, &problem.data);
    if !is_lasso || leaves.len().min(rows.len() / 3) <= MOST_RAW_INPUTS {
        return Prepared::unless_stopped(problem, &Design::raw(), rows, watch);
    }
    watch.go_on()?;
    let (picking, fitting): (Vec<u32>, Vec<u32>) = rows.iter().partition(|&&row| row % 3 == 0);
    sort_by_correlation(&mut leaves, problem, &picking);
    leaves.truncate(MOST_RAW_INPUTS);
    let rows = if fitting.len() > 1 { &fitting } else { rows };
    Prepared::unless_stopped(problem, &Design::new(leaves, View::FEATURES), rows, watch)
}

/// Puts the columns first that correlate most with the target on `rows`.
fn sort_by_correlation(leaves: &mut [Formula], problem: &Problem, rows: &[u32]) {
    let data = problem.data.take(rows);
    let responses = problem.target.take(rows).column(0);
    let mean_response = stats::mean(&responses, None);
    let mut tape = Tape::default();
    leaves.sort_descending(|leaf| {
        let values: Vec<f64> = tape.column(leaf, &data);
        let (mean, spread) = stats::mean_and_spread(&values, None);
        let pairs = values.iter().zip(&responses);
        let product: f64 = pairs.map(|(value, response)| (value - mean) / spread * (response - mean_response)).sum();
        // A constant column gives NaN, which `max` turns into 0.
        product.abs().max(0.0)
    });
}
