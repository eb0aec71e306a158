//! The wrapped learner, which the paper calls the ML method.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::arena::Arena;
use super::evolution::{Population, matrix};
use super::individual::Individual;
use super::quick_lasso::QuickLasso;
use crate::Result;
use crate::control::Watch;
use crate::formula::{Formula, Node};
use crate::learner::{Answer, Fitted, Lesson};
use crate::linear::Linear;
use crate::model::Design;
use crate::search::checkpoint::RawCheckpoint;
use crate::search::judge::Judge;
use crate::search::prepared::Prepared;
use crate::table::{Matrix, stats};

/// Generations can be so short that the pool never looks up from them, so the observer is also called from here.
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// A linear model, from which the next one starts.
struct WarmStart {
    linear: Linear,
    /// The individual that each input is.
    ids: Vec<u64>,
}

impl WarmStart {
    /// The model on these individuals, of which the new ones have no weight.
    fn for_individuals(&self, ids: &[u64]) -> Linear {
        let old_input = |id: &u64| self.ids.iter().position(|old| old == id).unwrap_or(usize::MAX);
        let order: Vec<usize> = ids.iter().map(old_input).collect();
        self.linear.reordered(&order)
    }
}

/// The outcome of one fit.
struct MlFit {
    /// `None` if the search was stopped first.
    answer: Option<Answer>,
    /// The learner, if it is native.
    fitted: Option<Fitted>,
}

/// Fits on the training side and predicts the hold-out. Each fit gives `None` once the search has been stopped.
pub(super) struct Ml<'a> {
    judge: &'a Judge<'a>,
    arena: &'a Arena<'a>,
    watch: &'a Watch,
    quick: Option<QuickLasso<'a>>,
    warm_start: Option<WarmStart>,
    polled: Option<Instant>,
}

impl<'a> Ml<'a> {
    pub fn new(judge: &'a Judge, arena: &'a Arena, watch: &'a Watch) -> Self {
        // A population wider than its rows are long has more products than values.
        let quick = (is_lasso(judge) && arena.population_size <= arena.train.len()).then(|| QuickLasso::new(arena));
        Self { judge, arena, watch, quick, warm_start: None, polled: None }
    }

    /// The model on the raw columns, whose relevances are those of the arena's leaves.
    pub fn fit_raw_columns(&mut self) -> Result<Option<Answer>> {
        let problem = self.judge.problem;
        let arena = self.arena;
        let watch = self.watch;
        let prepare = || {
            let prepared = Prepared::unless_stopped(problem, &Design::raw(), &arena.train, watch)?;
            let held_out = prepared.matrix(problem, &arena.held_out);
            Some((prepared, held_out))
        };
        let Some((prepared, held_out)) = self.judge.control.parallel(prepare) else { return Ok(None) };
        let MlFit { mut answer, fitted } = self.learn(prepared.lesson(problem, watch).x, &held_out, None)?;
        if let Some(Answer { relevance: Some(relevance), .. }) = &mut answer {
            *relevance = relevance_of_leaves(&arena.leaves, &prepared, relevance);
        }
        if let Some(fitted) = fitted {
            self.judge.raw_checkpoint.get_or_init(|| RawCheckpoint::new(problem, prepared, fitted, &arena.held_out));
        }
        Ok(answer)
    }

    /// The model on a population's features.
    pub fn fit(&mut self, generation: usize, population: &Population) -> Result<Option<Answer>> {
        let control = self.judge.control;
        let watch = self.watch;
        if self.polled.is_none_or(|polled| polled.elapsed() > POLL_INTERVAL) {
            control.poll();
            self.polled = Some(Instant::now());
        }
        if population.is_empty() || watch.stopped() {
            return Ok(None);
        }
        let Some(quick) = &mut self.quick else { return self.fit_on_matrix(population) };
        if QuickLasso::is_due_for_tuning(generation) {
            control.parallel(|| quick.tune(population, watch));
        }
        let answer = self.arena.run(control, || quick.fit(population, watch));
        Ok(if watch.stopped() { None } else { Some(answer) })
    }

    /// Any learner but the quick Lasso takes the population's values as a matrix.
    fn fit_on_matrix(&mut self, population: &Population) -> Result<Option<Answer>> {
        let mut x = matrix(population, Individual::train);
        let mut held_out = matrix(population, Individual::held_out);
        if self.arena.problem.context.facts.centers_on_medians {
            center_on_medians(&mut x, &mut held_out);
        }
        let ids: Vec<u64> = population.iter().map(|member| member.individual.id).collect();
        let start = self.warm_start.take().map(|last| last.for_individuals(&ids));
        let MlFit { answer, fitted } = self.learn(&x, &held_out, start.as_ref())?;
        if let Some(Fitted::Linear(linear)) = fitted {
            self.warm_start = Some(WarmStart { linear, ids });
        }
        Ok(answer)
    }

    fn learn(&self, x: &Matrix, held_out: &Matrix, start: Option<&Linear>) -> Result<MlFit> {
        let arena = self.arena;
        let watch = self.watch;
        let options = &self.judge.problem.options;
        let lesson = Lesson {
            x,
            target: &arena.target,
            weights: arena.weights.as_deref(),
            folds: &arena.inner_folds,
            objective: &arena.problem.objective,
            offsets: None,
            seed: options.seed,
            watch,
        };
        if let Some(learner) = self.judge.hooks.learner {
            let mut answer = learner.fit_predict(&lesson, held_out)?;
            // A pipeline's last step may have seen other columns than ours.
            answer.relevance = answer.relevance.filter(|relevance| relevance.len() == x.width());
            return Ok(MlFit { answer: Some(answer), fitted: None });
        }
        self.judge.control.parallel(|| {
            let fitted = Fitted::continued(options.learner(), &lesson, start)?;
            let predictions = fitted.predict_unless_stopped(held_out, watch);
            let relevance = fitted.relevance(x.width());
            let answer = predictions.map(|predictions| Answer { predictions, relevance });
            Ok(MlFit { answer, fitted: Some(fitted) })
        })
    }
}

/// The relevance of each leaf, from that of each input of the raw model. They can differ, since the commonest levels
/// of a category need not be the same on the training side as on all rows.
fn relevance_of_leaves(leaves: &[Node], prepared: &Prepared, relevance: &[f64]) -> Vec<f64> {
    let inputs: HashMap<u64, usize> =
        prepared.representation.formulas(true).map(Formula::fingerprint).zip(0..).collect();
    let of_leaf = |leaf: &Node| {
        let fingerprint = Formula::leaf(leaf.clone()).fingerprint();
        inputs.get(&fingerprint).map_or(0.0, |&input| relevance[input])
    };
    leaves.iter().map(of_leaf).collect()
}

/// Takes each column's median on the training side off both sides.
fn center_on_medians(train: &mut Matrix, held_out: &mut Matrix) {
    for column in 0..train.width() {
        let median = stats::median(train.column(column), None);
        for value in train.column_mut(column).iter_mut().chain(held_out.column_mut(column)) {
            *value -= median;
        }
    }
}

/// Whether the learner is the native Lasso for squared loss.
pub(super) fn is_lasso(judge: &Judge) -> bool {
    judge.hooks.has_linear_learner(&judge.problem.options) && judge.problem.objective.is_quadratic()
}
