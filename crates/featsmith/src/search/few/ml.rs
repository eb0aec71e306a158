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
use crate::search::Judge;
use crate::search::baseline::Standby;
use crate::search::prepared::Prepared;
use crate::table::{Matrix, stats};

/// Generations can be so short that the pool never looks up from them, so the observer is also called from here.
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Fits on the training side and predicts the hold-out. Each fit gives `None` once the search has been stopped.
pub(super) struct Ml<'a> {
    judge: &'a Judge<'a>,
    arena: &'a Arena<'a>,
    watch: &'a Watch,
    quick: Option<QuickLasso<'a>>,
    /// The last linear model and the individuals that it read, from which the next one starts.
    last: Option<(Linear, Vec<u64>)>,
    polled: Option<Instant>,
}

impl<'a> Ml<'a> {
    pub fn new(judge: &'a Judge, arena: &'a Arena, watch: &'a Watch) -> Self {
        // A population wider than its rows are long has more products than values.
        let quick = (is_lasso(judge) && arena.size <= arena.train.len()).then(|| QuickLasso::new(arena));
        Self { judge, arena, watch, quick, last: None, polled: None }
    }

    /// The model on the raw columns, whose relevances are those of the arena's leaves.
    pub fn fit_raw_columns(&mut self) -> Result<Option<Answer>> {
        let (problem, arena, watch) = (self.judge.problem, self.arena, self.watch);
        let prepare = || {
            let prepared = Prepared::unless_stopped(problem, &Design::raw(), &arena.train, watch)?;
            Some((prepared.matrix(problem, &arena.held_out), prepared))
        };
        let Some((held_out, prepared)) = self.judge.control.parallel(prepare) else { return Ok(None) };
        let (answer, fitted) = self.learn(prepared.lesson(problem, watch).x, &held_out, None)?;
        // The commonest levels of a category need not be the same on the training side as on all rows.
        let inputs: HashMap<u64, usize> =
            prepared.representation.formulas(true).map(Formula::fingerprint).zip(0..).collect();
        let input = |leaf: &Node| inputs.get(&Formula::leaf(leaf.clone()).fingerprint());
        let of_leaves =
            |known: Vec<f64>| arena.leaves.iter().map(|leaf| input(leaf).map_or(0.0, |&i| known[i])).collect();
        if let Some(fitted) = fitted {
            self.judge.standby.get_or_init(|| Standby::new(problem, prepared, fitted, &arena.held_out));
        }
        Ok(answer.map(|answer| Answer { relevance: answer.relevance.map(of_leaves), ..answer }))
    }

    /// The model on a population's features.
    pub fn fit(&mut self, generation: usize, population: &Population) -> Result<Option<Answer>> {
        let (control, watch, arena) = (self.judge.control, self.watch, self.arena);
        if self.polled.is_none_or(|polled| polled.elapsed() > POLL_INTERVAL) {
            control.poll();
            self.polled = Some(Instant::now());
        }
        if population.is_empty() || watch.stopped() {
            return Ok(None);
        }
        if let Some(quick) = &mut self.quick {
            if QuickLasso::is_due_for_tuning(generation) {
                control.parallel(|| quick.tune(population, watch));
            }
            return Ok(Some(arena.run(control, || quick.fit(population, watch))).filter(|_| !watch.stopped()));
        }
        let (mut x, mut held_out) = (matrix(population, Individual::train), matrix(population, Individual::held_out));
        for column in (0..x.width()).take_while(|_| arena.problem.options.centers_on_medians) {
            let median = stats::median(x.column(column), None);
            x.column_mut(column).iter_mut().chain(held_out.column_mut(column)).for_each(|value| *value -= median);
        }
        let ids: Vec<u64> = population.iter().map(|one| one.individual.id).collect();
        let start = self.last.take().map(|(linear, old)| {
            let origin = |id: &u64| old.iter().position(|old| old == id).unwrap_or(usize::MAX);
            linear.reordered(&ids.iter().map(origin).collect::<Vec<_>>())
        });
        let (answer, fitted) = self.learn(&x, &held_out, start.as_ref())?;
        if let Some(Fitted::Linear(linear)) = fitted {
            self.last = Some((linear, ids));
        }
        Ok(answer)
    }

    /// The answer, unless the search was stopped first, and the learner if it is native.
    fn learn(&self, x: &Matrix, held_out: &Matrix, start: Option<&Linear>) -> Result<(Option<Answer>, Option<Fitted>)> {
        let (arena, watch, options) = (self.arena, self.watch, &self.judge.problem.options);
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
            return Ok((Some(answer), None));
        }
        self.judge.control.parallel(|| {
            let fitted = Fitted::continued(options.learner(), &lesson, start)?;
            let (predictions, relevance) =
                (fitted.predict_unless_stopped(held_out, watch), fitted.relevance(x.width()));
            Ok((predictions.map(|predictions| Answer { predictions, relevance }), Some(fitted)))
        })
    }
}

/// Whether the learner is the native Lasso for squared loss.
pub(super) fn is_lasso(judge: &Judge) -> bool {
    judge.hooks.has_linear_learner(&judge.problem.options) && judge.problem.objective.is_quadratic()
}
