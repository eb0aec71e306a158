//! Runs the procedure on all rows, and again without each fold, which gives the score of what ships at each size.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::clock::timed;
use super::plan::Plan;
use super::polish::Polished;
use super::procedure;
use crate::control::{Control, Observer, Watch};
use crate::formula::Formula;
use crate::model::Rung;
use crate::objective::Objective;
use crate::options::Method;
use crate::random::stream;
use crate::search::judge::{Judge, Trial};
use crate::search::problem::Packed;
use crate::table::{Matrix, all_rows};
use crate::{Error, Result};

/// The searches of a longer problem stay in this process, since its rows would take too long to send.
const MOST_SHIPPED_ROWS: usize = 500_000;
/// Past this many rungs, only some are scored.
const MOST_SCORED: usize = 40;

/// The model of all rows, and that of each fold's training rows. There are none of those if the fit was stopped first.
pub(super) struct Models {
    pub whole: Polished,
    pub by_fold: Vec<Polished>,
}

/// All that another process needs to run any search of a fit, to the same result.
#[derive(Serialize, Deserialize)]
pub struct Job {
    problem: Packed,
    objective: Objective,
}

impl Job {
    /// Runs the search at `position`, on one thread. If `observer` stops it, it gives its best model so far.
    pub fn run(self, position: usize, seconds: Option<f64>, observer: Observer) -> Result<Polished> {
        let (control, problem) = (Control::new(Some(1), seconds, Some(observer))?, self.problem.unpacked()?);
        let (Method::Auto(settings), watch) = (&problem.options.method, &control.watch) else {
            return Err(Error::Usage("only the default search runs on a cluster".to_owned()));
        };
        let plan = Plan::new(&problem, settings)?;
        let mut model = control.parallel(|| search(&plan, &self.objective, position, watch));
        model.is_short |= watch.interrupted();
        Ok(model)
    }
}

/// Position 0 reads all rows, and each later one the training rows of a fold.
fn search(plan: &Plan, objective: &Objective, position: usize, watch: &Watch) -> Polished {
    let problem = plan.problem;
    let rows =
        position.checked_sub(1).map_or_else(|| all_rows(problem.rows()), |fold| problem.trials[fold].train.clone());
    timed("other", || {
        procedure::run(plan, objective, &rows, &mut stream(problem.options.seed, &[3, position as u64]), watch)
    })
}

/// Runs every search, on the caller's cluster if there is one. Under a time limit each gets an equal share of what is
/// left when it starts.
pub(super) fn search_all(judge: &Judge, plan: &Plan, objective: &Objective, watch: &Watch) -> Result<Models> {
    let (problem, count) = (judge.problem, 1 + judge.problem.trials.len());
    watch.stage("searching", (count as u64).saturating_mul(plan.rounds() as u64));
    let is_worth_sending = plan.searches() && !watch.stopped() && problem.rows() <= MOST_SHIPPED_ROWS;
    let mut done = match judge.hooks.cluster.filter(|_| is_worth_sending) {
        Some(cluster) => {
            cluster.run(&Job { problem: problem.packed(), objective: objective.clone() }, count, watch.remaining())?
        }
        None => Vec::new(),
    };
    judge.control.poll();
    done.resize_with(count, || None);
    if done.iter().flatten().any(|model| model.is_short) {
        watch.note_time_out();
    }
    let waiting = AtomicUsize::new(count);
    let run = |(position, done): (usize, Option<Polished>)| {
        let turns = waiting.fetch_sub(1, Relaxed).div_ceil(rayon::current_num_threads());
        let own = || search(plan, objective, position, &watch.share(1.0 / turns as f64));
        done.or_else(|| (position == 0 || !watch.stopped()).then(own))
    };
    let mut models: Vec<_> =
        judge.control.parallel(|| done.into_par_iter().with_max_len(1).enumerate().map(run).collect());
    let whole = models.remove(0).expect("the search of all rows always runs");
    let by_fold = models.into_iter().collect::<Option<Vec<_>>>().filter(|_| !watch.interrupted());
    Ok(Models { whole, by_fold: by_fold.unwrap_or_default() })
}

impl Models {
    /// Replaces the model of all rows by a choice among all that the searches found. That model stays if it is a law or
    /// a concept, or if there is no time for the choice.
    pub fn agree(&mut self, plan: &Plan, objective: &Objective, watch: &Watch) {
        let own = &self.whole.findings;
        let is_open = plan.searches() && own.law.is_none() && !own.is_concept && plan.config.usual_votes > 0.0;
        if !is_open || self.by_fold.is_empty() || watch.stopped() {
            return;
        }
        watch.stage("choosing among the searches", 0);
        let findings: Vec<_> = [&self.whole].into_iter().chain(&self.by_fold).map(|model| &model.findings).collect();
        let rng = &mut stream(plan.problem.options.seed, &[7]);
        let mut agreed = timed("other", || procedure::agree(plan, objective, &findings, rng, watch));
        if !watch.stopped() {
            (agreed.history, agreed.scans) = (self.whole.history.clone(), self.whole.scans.clone());
            self.whole = agreed;
        }
    }

    /// Each fold as its own model predicts it. It also scores each rung, by the folds' models of that size.
    pub fn trial(&mut self, judge: &Judge) -> Result<Option<Trial>> {
        let (problem, by_fold) = (judge.problem, &self.by_fold);
        if by_fold.is_empty() {
            return Ok(None);
        }
        let features: Vec<Matrix> = judge.control.parallel(|| {
            by_fold.par_iter().zip(&problem.trials).map(|(own, fold)| own.features_on(problem, &fold.test)).collect()
        });
        let at_size = |size: usize| -> Trial {
            let predict = |((own, fold), features): ((&Polished, &crate::table::Fold), &Matrix)| {
                let Some(Rung { features: kept, linear, .. }) =
                    own.ladder.iter().rfind(|rung| rung.features.len() <= size)
                else {
                    return own.predict(problem, &fold.test, &own.linear, features);
                };
                own.predict(
                    problem,
                    &fold.test,
                    linear,
                    &Matrix::from_columns(features.rows(), kept.iter().map(|&i| features.column(i))),
                )
            };
            by_fold.iter().zip(&problem.trials).zip(&features).map(predict).collect()
        };
        let (tests, last) = (judge.tests(&problem.trials), self.whole.ladder.len().saturating_sub(1));
        let is_scored = |i: usize| i < 10 || (last - i).is_multiple_of((last + 1).div_ceil(MOST_SCORED));
        let grace = judge.control.watch.with_grace();
        for (i, rung) in self.whole.ladder.iter_mut().enumerate().rev().filter(|(i, _)| is_scored(*i)) {
            judge.control.poll();
            if grace.stopped() {
                break;
            }
            // The top rung is the model itself, whatever size each fold arrived at.
            let trial = at_size(if i == last { usize::MAX } else { rung.features.len() });
            (rung.score, rung.lead_score) = judge.rung_scores(&tests, &trial)?;
        }
        Ok(Some(at_size(usize::MAX)))
    }

    /// The folds whose search found a feature of the same columns.
    pub fn folds_with(&self, feature: &Formula) -> usize {
        let variables = |formula: &Formula| std::collections::BTreeSet::from_iter(formula.variables());
        let has = |model: &&Polished| model.features.iter().any(|own| variables(&own.formula) == variables(feature));
        self.by_fold.iter().filter(has).count()
    }
}
