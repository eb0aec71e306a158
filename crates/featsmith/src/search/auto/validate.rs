//! Runs the procedure without each fold, which gives the score of what ships at each size, and then on all rows.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use serde::{Deserialize, Serialize};

use super::clock::timed;
use super::held_out::{HeldOut, is_clear};
use super::plan::Plan;
use super::polish::Polished;
use super::procedure;
use crate::control::{Control, Observer, Watch};
use crate::effect::{as_drift, without_future};
use crate::formula::Formula;
use crate::model::Rung;
use crate::objective::Objective;
use crate::options::Method;
use crate::random::stream;
use crate::search::judge::{Judge, Trial};
use crate::search::problem::{Packed, Problem};
use crate::table::{Fold, Matrix, all_rows};
use crate::threads::{each, threads};
use crate::{Error, Result};

/// The searches of a longer problem stay in this process, since its rows would take too long to send.
const MOST_SHIPPED_ROWS: usize = 500_000;
/// Past this many rungs, only some are scored.
const MOST_SCORED: usize = 40;

/// The model of all rows, and that of each fold's training rows. There are none of those if the fit was stopped first.
pub(super) struct Models {
    pub whole: Polished,
    pub by_fold: Vec<Polished>,
    /// Whether all rows had no search of their own, so that the first fold's model stands for theirs.
    is_borrowed: bool,
}

/// All that another process needs to run any search of a fit, to the same result.
#[derive(Serialize, Deserialize)]
pub struct Job {
    problem: Packed,
    objective: Objective,
    round: Round,
}

/// The positions of searches that run side by side.
#[derive(Clone, Serialize, Deserialize)]
struct Round(Range<usize>);

impl Job {
    /// Runs one of its searches, on one thread. If `observer` stops it, it gives its best model so far.
    pub fn run(self, turn: usize, seconds: Option<f64>, observer: Observer) -> Result<Polished> {
        let (control, problem) = (Control::new(Some(1), seconds, Some(observer))?, self.problem.unpacked()?);
        let (Method::Auto(settings), watch) = (&problem.options.method, &control.watch) else {
            return Err(Error::Usage("only the default search runs on a cluster".to_owned()));
        };
        let plan = Plan::new(&problem, settings)?;
        let mut model = control.parallel(|| self.round.search(&plan, &self.objective, turn, watch));
        model.is_short |= watch.interrupted();
        Ok(model)
    }
}

impl Round {
    /// Position 0 reads all rows, and each later one the training rows of a fold.
    fn search(&self, plan: &Plan, objective: &Objective, turn: usize, watch: &Watch) -> Polished {
        let (problem, position) = (plan.problem, self.0.start + turn);
        let rows =
            position.checked_sub(1).map_or_else(|| all_rows(problem.rows()), |fold| problem.trials[fold].train.clone());
        // Where all rows have no search of their own, the final choice makes the swaps.
        let (rng, swaps) = (&mut stream(problem.options.seed, &[3, position as u64]), self.0.start == 0);
        timed("other", || procedure::run(plan, objective, &rows, swaps, rng, watch))
    }

    /// Runs them on the caller's cluster if there is one. Under a time limit each gets an equal share of what is left
    /// when it starts. The first always gives a model.
    fn run(self, judge: &Judge, plan: &Plan, objective: &Objective, watch: &Watch) -> Result<Vec<Option<Polished>>> {
        let (problem, count) = (judge.problem, self.0.len());
        watch.stage("searching", (count as u64).saturating_mul(plan.rounds() as u64));
        let is_worth_sending = plan.searches() && !watch.stopped() && problem.rows() <= MOST_SHIPPED_ROWS;
        let mut done = match judge.hooks.cluster.filter(|_| is_worth_sending) {
            Some(cluster) => {
                let job = Job { problem: problem.packed(), objective: objective.clone(), round: self.clone() };
                cluster.run(&job, count, watch.remaining())?
            }
            None => Vec::new(),
        };
        judge.control.poll();
        done.resize_with(count, || None);
        if done.iter().flatten().any(|model| model.is_short) {
            watch.note_time_out();
        }
        let waiting = AtomicUsize::new(count);
        let run = |(turn, done): (usize, Option<Polished>)| {
            let turns = waiting.fetch_sub(1, Relaxed).div_ceil(threads());
            let own = || self.search(plan, objective, turn, &watch.share(1.0 / turns as f64));
            done.or_else(|| (turn == 0 || !watch.stopped()).then(own))
        };
        Ok(judge.control.parallel(|| each(done.into_iter().enumerate(), run)))
    }
}

impl Models {
    /// Searches all rows and every fold. Where the `first` folds are fewer, it searches only those, and the others too
    /// if that leaves the score in doubt.
    pub fn search(judge: &Judge, plan: &Plan, objective: &Objective, first: usize, watch: &Watch) -> Result<Self> {
        let (problem, count) = (judge.problem, judge.problem.trials.len());
        let is_borrowed = first < count;
        let mut found = Round(usize::from(is_borrowed)..first + 1).run(judge, plan, objective, watch)?;
        let whole = if is_borrowed { found[0].clone() } else { found.remove(0) }.expect("the first search always runs");
        let by_fold = found.into_iter().collect::<Option<Vec<_>>>();
        let mut models = Self { whole, by_fold: by_fold.unwrap_or_default(), is_borrowed };
        let is_in_doubt = || !is_clear(problem, &models.at_size(problem, &models.features(problem), usize::MAX));
        if is_borrowed && !watch.is_cut_short() && judge.control.parallel(is_in_doubt) {
            let others = Round(first + 1..count + 1).run(judge, plan, objective, watch)?;
            models.by_fold.extend(others.into_iter().map_while(|model| model.filter(|model| !model.is_short)));
        }
        if watch.interrupted() {
            models.by_fold.clear();
        }
        Ok(models)
    }

    /// Replaces the model of all rows by a choice among all that the searches found. That model stays if it is a law or
    /// a concept of its own, or if there is no time for the choice.
    pub fn agree(&mut self, plan: &Plan, objective: &Objective, watch: &Watch) {
        let own = &self.whole.findings;
        let is_open = plan.searches() && own.law.is_none() && !own.is_concept && plan.config.usual_votes > 0.0;
        if !(is_open || self.is_borrowed) || self.by_fold.is_empty() || watch.stopped() {
            return;
        }
        watch.stage("choosing among the searches", 0);
        let searches = [&self.whole].into_iter().filter(|_| !self.is_borrowed).chain(&self.by_fold);
        let findings: Vec<_> = searches.map(|model| &model.findings).collect();
        let rng = &mut stream(plan.problem.options.seed, &[7]);
        let mut agreed = timed("other", || procedure::agree(plan, objective, &findings, self.is_borrowed, rng, watch));
        if !watch.stopped() {
            (agreed.history, agreed.scans) = (self.whole.history.clone(), self.whole.scans.clone());
            self.whole = agreed;
        }
    }

    /// Takes every drift to end with its rows, so that later ones get its mean. One that must keep a direction stays.
    pub fn end_drifts(&mut self, problem: &Problem) {
        for feature in [&mut self.whole].into_iter().chain(&mut self.by_fold).flat_map(|model| &mut model.features) {
            if let Some(curve) = as_drift(&feature.formula, &problem.schema)
                && problem.monotony.is_free(&feature.formula)
            {
                feature.formula = Formula::spline(without_future(curve));
            }
        }
    }

    /// The features of each fold's model on its test rows.
    fn features(&self, problem: &Problem) -> Vec<Matrix> {
        each(self.by_fold.iter().zip(&problem.trials), |(model, fold)| model.features_on(problem, &fold.test))
    }

    /// What the folds' models predict from those, when cut to this size.
    fn at_size(&self, problem: &Problem, features: &[Matrix], size: usize) -> Trial {
        let predict = |((own, fold), features): ((&Polished, &Fold), &Matrix)| {
            let Some(Rung { features: kept, linear, .. }) = own.ladder.iter().rfind(|rung| rung.features.len() <= size)
            else {
                return own.predict(problem, &fold.test, &own.linear, features);
            };
            let kept = Matrix::from_columns(features.rows(), kept.iter().map(|&i| features.column(i)));
            own.predict(problem, &fold.test, linear, &kept)
        };
        self.by_fold.iter().zip(&problem.trials).zip(features).map(predict).collect()
    }

    /// Each fold as its own model predicts it. It also scores each rung, by the folds' models of that size.
    pub fn trial(&mut self, judge: &Judge, parts: &HeldOut) -> Result<Option<Trial>> {
        if self.by_fold.is_empty() {
            return Ok(None);
        }
        let features = judge.control.parallel(|| self.features(judge.problem));
        let at_size = |models: &Self, size| parts.deal(&models.at_size(judge.problem, &features, size));
        let (tests, last) = (judge.tests(&parts.folds), self.whole.ladder.len().saturating_sub(1));
        let is_scored = |&i: &usize| i < 10 || (last - i).is_multiple_of((last + 1).div_ceil(MOST_SCORED));
        let grace = judge.control.watch.with_grace();
        for i in (0..self.whole.ladder.len()).rev().filter(is_scored) {
            judge.control.poll();
            if grace.stopped() {
                break;
            }
            // The top rung is the model itself, whatever size each fold arrived at.
            let trial = at_size(self, if i == last { usize::MAX } else { self.whole.ladder[i].features.len() });
            let rung = &mut self.whole.ladder[i];
            (rung.score, rung.lead_score) = judge.rung_scores(&tests, &trial)?;
        }
        Ok(Some(at_size(self, usize::MAX)))
    }

    /// The folds whose search found a feature of the same columns.
    pub fn folds_with(&self, feature: &Formula) -> usize {
        let variables = |formula: &Formula| std::collections::BTreeSet::from_iter(formula.variables());
        let has = |model: &&Polished| model.features.iter().any(|own| variables(&own.formula) == variables(feature));
        self.by_fold.iter().filter(has).count()
    }
}
