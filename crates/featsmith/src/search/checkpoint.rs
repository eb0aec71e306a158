//! Whole models that a stop may leave as the result: that of the raw columns, and a quick fit of the chosen offer. The
//! fit to all rows comes after both, so it can simply be dropped.

use std::collections::HashSet;

use super::comparison::{advantage, losses};
use super::offer::Offer;
use super::prepared::{Prepared, quick_rows};
use super::problem::Problem;
use super::trained::Trained;
use crate::Result;
use crate::control::Watch;
use crate::learner::Fitted;
use crate::model::{Design, Source};
use crate::random::{sample, stream};
use crate::table::{Matrix, Target, all_rows, stats};

/// The most rows on which two models are compared.
const COMPARED_ROWS: usize = 2000;
/// The most of them that are compared at a time.
const BATCH_ROWS: usize = 200;
/// A difference of so many standard errors is no luck.
const CLEAR_MARGIN: f64 = 3.0;

/// An offer, and a model of it.
pub(super) struct Checkpoint {
    pub offer: Offer,
    pub model: Trained,
    /// Whether the model has read all of the problem's rows.
    is_final: bool,
}

impl Checkpoint {
    /// Fits an offer to as many of `rows` as a stop leaves time for. `is_native` says that the learner is not the
    /// caller's.
    pub fn quick(problem: &Problem, offer: Offer, rows: &[u32], is_native: bool, watch: &Watch) -> Result<Self> {
        let rows = quick_rows(problem, &offer.design, rows);
        let prepared = Prepared::new(problem, &offer.design, &rows);
        let model = train(problem, &offer, prepared, is_native, watch)?;
        Ok(Self { offer, model, is_final: rows.len() == problem.rows() })
    }

    /// The same offer on all rows, or this checkpoint if `watch` stops first.
    pub fn completed(self, problem: &Problem, watch: &Watch) -> Result<Self> {
        if self.is_final {
            return Ok(self);
        }
        let rows = all_rows(problem.rows());
        let Some(prepared) = Prepared::unless_stopped(problem, &self.offer.design, &rows, watch) else {
            return Ok(self);
        };
        let model = train(problem, &self.offer, prepared, self.model.learner.is_some(), watch)?;
        let may_be_unfinished = watch.stopped() && model.learner.is_some() && !self.offer.keeps_linear();
        Ok(if may_be_unfinished { self } else { Self { model, is_final: true, ..self } })
    }
}

/// With the offer's own linear model, or else the native learner.
fn train(problem: &Problem, offer: &Offer, prepared: Prepared, is_native: bool, watch: &Watch) -> Result<Trained> {
    let learner = match &offer.design.linear {
        Some(linear) if offer.keeps_linear() => Some(Fitted::Linear(linear.clone())),
        _ if is_native => Some(prepared.fit(problem, watch)?),
        _ => None,
    };
    Ok(prepared.with_learner(problem, learner))
}

/// A native learner on the raw columns of one fold's training rows.
pub(super) struct RawCheckpoint {
    model: Trained,
    /// Rows that it has not read.
    held_out: Vec<u32>,
}

impl RawCheckpoint {
    /// From a learner that was `fitted` to what was `prepared`.
    pub fn new(problem: &Problem, prepared: Prepared, fitted: Fitted, held_out: &[u32]) -> Self {
        let learner = fitted.unscaled(&prepared.representation.scaling());
        let mut model = prepared.with_learner(problem, Some(learner));
        // Screened columns were fitted as features.
        let features = std::mem::take(&mut model.representation.features);
        for (input, feature) in model.representation.inputs.iter_mut().zip(features) {
            input.source = Source::Raw(feature.formula);
        }
        Self { model, held_out: held_out.to_vec() }
    }

    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint { offer: Offer::raw(), model: self.model.clone(), is_final: false }
    }

    fn compared_rows(&self, problem: &Problem) -> Vec<u32> {
        let rows = quick_rows(problem, &Design::raw(), &self.held_out);
        sample(&rows, COMPARED_ROWS, &mut stream(problem.options.seed, &[]))
    }

    /// The rows that a rival may read.
    pub fn uncompared_rows(&self, problem: &Problem) -> Vec<u32> {
        let compared: HashSet<u32> = self.compared_rows(problem).into_iter().collect();
        all_rows(problem.rows()).into_iter().filter(|row| !compared.contains(row)).collect()
    }

    /// Whether a moment's comparison on its held-out rows favours it over `rival`: it has less loss, or clearly
    /// fewer wrong labels. A tree that was stopped near its root has a modest loss, but tells no class.
    pub fn beats(&self, rival: &Trained, problem: &Problem, watch: &Watch) -> bool {
        let rows = self.compared_rows(problem);
        let grace = watch.with_grace();
        let mut of_model = BatchErrors::default();
        let mut of_rival = BatchErrors::default();
        let batches = rows.len().div_ceil(BATCH_ROWS);
        for batch in 0..batches {
            if batch > 0 && grace.stopped() {
                break;
            }
            let batch_rows: Vec<u32> = rows.iter().copied().skip(batch).step_by(batches).collect();
            of_model.add(problem, &self.model, &batch_rows);
            of_rival.add(problem, rival, &batch_rows);
        }
        of_model.total_loss() < of_rival.total_loss()
            || advantage(&of_model.wrong_labels, &of_rival.wrong_labels) > CLEAR_MARGIN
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
    use crate::table::{Column, Fold, Table};

    #[test]
    fn a_tree_that_tells_many_classes_apart_beats_a_bare_root_of_less_loss() {
        let rng = &mut stream(0, &[]);
        let classes = 20;
        let rows = 2000;
        let x = Column::numbers("x", (0..rows).map(|row| (row % classes) as f64 + normal(rng)).collect());
        let names: Vec<String> = (0..rows).map(|row| format!("c{}", row % classes)).collect();
        let table = Table::new(vec![x], rows).unwrap();
        let target = Column::categories("y", names.iter().map(Some));
        let training = Training::new(&table, &target);
        let options = Options { learner: Some(LearnerKind::Tree), ..Options::default() };
        let watch = Watch::default();
        let problem = Problem::new(training, all_rows(rows), &options, &FitContext::default(), None, &watch).unwrap();
        let Fold { train, test } = &problem.trials[0];
        let prepared = Prepared::new(&problem, &Design::raw(), train);
        let fitted = prepared.fit_scaled(&problem, &watch).unwrap();
        let raw = RawCheckpoint::new(&problem, prepared, fitted, test);
        let tree = &raw.model;
        let leaf = Fitted::Tree(Tree { branches: vec![Branch::Leaf(vec![1.0 / classes as f64; classes])] });
        let root = Trained { learner: Some(leaf), ..tree.clone() };
        let loss = |model: &Trained| losses(&problem, test, &model.predict(&problem, test)).iter().sum::<f64>();
        assert!(loss(&root) < loss(tree));
        assert!(raw.beats(&root, &problem, &watch));
        assert!(!raw.beats(tree, &problem, &watch));
    }
}
