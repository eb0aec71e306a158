//! The model that a stopped fit falls back on, and the quick comparison of a rival with it.

use super::comparison::{advantage, losses};
use super::prepared::{Limits, Prepared, Trained, hurried_rows};
use super::problem::Problem;
use crate::control::Watch;
use crate::learner::Fitted;
use crate::model::{Design, Source};
use crate::random::{sample, stream};
use crate::table::{Matrix, Target, stats};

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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::learner::tree::{Branch, Tree};
    use crate::options::{FitContext, LearnerKind, Options};
    use crate::random::normal;
    use crate::search::rows::Training;
    use crate::table::{Column, Fold, Split, Table, all_rows};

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
        let problem = Problem::new(training, all_rows(rows), &options, &FitContext::default(), None, &watch).unwrap();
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
