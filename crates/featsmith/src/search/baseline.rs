//! The learner on the raw columns: what features are compared with, and what a stopped fit falls back on.

use std::cmp::Reverse;
use std::sync::OnceLock;

use super::comparison::{advantage, losses};
use super::judge::Judge;
use super::offer::Trial;
use super::prepared::{Limits, Prepared, Trained, hurried_rows, predict};
use super::problem::Problem;
use crate::Result;
use crate::control::Watch;
use crate::eval::Tape;
use crate::formula::Formula;
use crate::learner::Fitted;
use crate::model::{Design, Source, View};
use crate::random::{sample, stream};
use crate::table::{Fold, Matrix, Target, stats};
use crate::threads::each;

/// The most inputs of the Lasso on the raw columns, where the rows are more.
const MOST_RAW_INPUTS: usize = 600;
/// The share of a time limit that the standby may take. A model comes before its score, and before any search.
const STANDBY_SHARE: f64 = 0.7;
/// The most rows on which a rival is compared with the standby.
const COMPARED_ROWS: usize = 2000;
/// The most of them that are compared at a time.
const BATCH_ROWS: usize = 200;
/// A difference of so many standard errors is no luck.
const CLEAR_MARGIN: f64 = 3.0;

/// The native learner on the raw columns of one fold's training rows. A stop leaves no time to fit it anew, so it is
/// kept from the baseline.
pub(super) struct Standby {
    pub model: Trained,
    /// The rows that it was fitted to.
    pub rows: Vec<u32>,
    /// As [`Prepared::limits`] gives them.
    pub limits: (Limits, Limits),
    held_out: Vec<u32>,
}

impl Standby {
    /// From a learner that was `fitted` to what was `prepared`, and rows that it has not seen.
    pub fn new(problem: &Problem, prepared: Prepared, fitted: Fitted, held_out: &[u32]) -> Self {
        let learner = fitted.unscaled(&prepared.representation.scaling());
        let limits = prepared.limits(problem, Some(&learner));
        let Prepared { mut representation, rows, .. } = prepared;
        // Screened columns were fitted as features.
        let features = std::mem::take(&mut representation.features);
        for (input, feature) in representation.inputs.iter_mut().zip(features) {
            input.source = Source::Raw(feature.formula);
        }
        Self { model: Trained { representation, learner }, rows, limits, held_out: held_out.to_vec() }
    }

    /// Whether a moment's comparison shows that it predicts its held-out rows better than `rival` does: with less loss,
    /// or with clearly fewer wrong labels. A tree that was stopped near its root has a modest loss, but tells no class.
    pub fn beats(&self, problem: &Problem, rival: &Trained, watch: &Watch) -> bool {
        let rows = hurried_rows(problem, &Design::raw(), &self.held_out);
        let rows = sample(&rows, COMPARED_ROWS, &mut stream(problem.options.seed, &[]));
        let grace = watch.with_grace();
        let mut of_standby = BatchErrors::default();
        let mut of_rival = BatchErrors::default();
        let batches = rows.len().div_ceil(BATCH_ROWS);
        for batch in 0..batches {
            if batch > 0 && grace.stopped() {
                break;
            }
            let batch_rows: Vec<u32> = rows.iter().copied().skip(batch).step_by(batches).collect();
            of_standby.add(problem, &self.model, &batch_rows);
            of_rival.add(problem, rival, &batch_rows);
        }
        of_standby.total_loss() < of_rival.total_loss()
            || advantage(&of_standby.wrong_labels, &of_rival.wrong_labels) > CLEAR_MARGIN
    }
}

/// How one model did on some batches of rows.
#[derive(Default)]
struct BatchErrors {
    /// For each row.
    losses: Vec<f64>,
    /// The [`wrong_labels`] of each batch.
    wrong_labels: Vec<Vec<f64>>,
}

impl BatchErrors {
    fn add(&mut self, problem: &Problem, model: &Trained, rows: &[u32]) {
        let predictions = model.predict(problem, rows);
        self.losses.extend(losses(problem, rows, &predictions));
        self.wrong_labels.push(wrong_labels(problem, rows, &predictions));
    }

    fn total_loss(&self) -> f64 {
        self.losses.iter().sum()
    }
}

/// The weight of each row whose class is missed, and 0 for the others. A numeric target has none.
fn wrong_labels(problem: &Problem, rows: &[u32], probabilities: &Matrix) -> Vec<f64> {
    let Target::Classes { labels, .. } = &problem.target else { return Vec::new() };
    let missed = |(&row, label): (&u32, u32)| {
        f64::from(labels[row as usize] != label) * stats::weight(problem.weights.as_deref(), row as usize)
    };
    rows.iter().zip(problem.decision.labels(probabilities)).map(missed).collect()
}

/// The predictions for each of the first `count` trials, or `None` if this `share` of the time is not enough. The first
/// fold's model becomes the judge's standby.
pub(super) fn trial(judge: &Judge, count: usize, share: f64) -> Result<Option<Trial>> {
    let problem = judge.problem;
    let whole = &judge.control.watch;
    let folds = &problem.trials[..count];
    if judge.hooks.learner.is_some() {
        return judge.raw_trial(folds, &whole.share(share));
    }
    whole.stage("scoring the raw columns", count as u64);
    let standby = &judge.standby;
    let standby_watch = whole.share(STANDBY_SHARE);
    let watch = whole.share(share);
    let of_fold = |(position, fold): (usize, &Fold)| {
        if position == 0 {
            predict_fold(problem, fold, &standby_watch, &watch, Some(standby))
        } else {
            predict_fold(problem, fold, &watch, &watch, None)
        }
    };
    judge.control.parallel(|| each(folds.iter().enumerate(), of_fold).into_iter().collect())
}

/// The native learner's predictions for one fold, unless either watch stops its step. The model is left in `standby`
/// even if there is no time to predict.
fn predict_fold(
    problem: &Problem,
    fold: &Fold,
    fitting: &Watch,
    predicting: &Watch,
    standby: Option<&OnceLock<Standby>>,
) -> Result<Option<Matrix>> {
    let Some(prepared) = screened(problem, &fold.train, fitting) else { return Ok(None) };
    let fitted = prepared.fit_scaled(problem, fitting)?;
    fitting.advance(1);
    let mut predictions = None;
    if !predicting.stopped() {
        let data = problem.data_for(prepared.representation.formulas(true), &fold.test);
        let inputs = prepared.representation.matrix(&data, false);
        predictions = predict(problem, &fitted, &fold.test, &inputs, predicting);
    }
    if let Some(standby) = standby {
        standby.get_or_init(|| Standby::new(problem, prepared, fitted, &fold.test));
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
    leaves.sort_by_cached_key(|leaf| {
        let values: Vec<f64> = tape.column(leaf, &data);
        let (mean, spread) = stats::mean_and_spread(&values, None);
        let pairs = values.iter().zip(&responses);
        let product: f64 = pairs.map(|(value, response)| (value - mean) / spread * (response - mean_response)).sum();
        // A constant column gives NaN, which `max` turns into 0. Sizes have the same order as their bits.
        Reverse(product.abs().max(0.0).to_bits())
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::learner::tree::{Branch, Tree};
    use crate::options::{LearnerKind, Options};
    use crate::random::normal;
    use crate::search::rows::Training;
    use crate::table::{Column, Split, Table, all_rows};

    #[test]
    fn a_tree_that_tells_many_classes_apart_beats_a_bare_root_of_less_loss() {
        let rng = &mut stream(0, &[]);
        let classes = 20;
        let rows = 2000;
        let x = Column::numbers("x", (0..rows).map(|row| (row % classes) as f64 + normal(rng)).collect());
        let names: Vec<String> = (0..rows).map(|row| format!("c{}", row % classes)).collect();
        let table = Table::new(vec![x], rows).unwrap();
        let target = Column::categories("y", names.iter().map(Some));
        let training = Training { table: &table, target: &target, weights: None, split: &Split::Shuffled };
        let options = Options { learner: Some(LearnerKind::Tree), ..Options::default() };
        let watch = Watch::default();
        let problem = Problem::new(training, all_rows(rows), &options, None, &watch).unwrap();
        let Fold { train, test } = &problem.trials[0];
        let prepared = Prepared::new(&problem, &Design::raw(), train);
        let fitted = prepared.fit_scaled(&problem, &watch).unwrap();
        let standby = Standby::new(&problem, prepared, fitted, test);
        let learner = Fitted::Tree(Tree { branches: vec![Branch::Leaf(vec![1.0 / classes as f64; classes])] });
        let root = Trained { learner, ..standby.model.clone() };
        let loss = |model: &Trained| losses(&problem, test, &model.predict(&problem, test)).iter().sum::<f64>();
        assert!(loss(&root) < loss(&standby.model));
        assert!(standby.beats(&problem, &root, &watch));
        assert!(!standby.beats(&problem, &standby.model, &watch));
    }
}
