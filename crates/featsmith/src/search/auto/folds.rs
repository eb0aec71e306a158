//! The searches that each leave a fold out. They give the held-out score of a model of each size.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::held_out::is_clear;
use super::job::{Job, search_fold};
use super::plan::Plan;
use super::searched::Searched;
use crate::Result;
use crate::control::Watch;
use crate::formula::Formula;
use crate::objective::Objective;
use crate::search::judge::Judge;
use crate::search::offer::Trial;
use crate::search::problem::Problem;
use crate::table::Matrix;
use crate::threads::{each, threads};

/// The searches of a longer problem stay in this process, since its rows would take too long to send.
const MOST_SHIPPED_ROWS: usize = 500_000;

/// The models of the folds' training rows.
pub(super) struct FoldModels {
    /// For the first folds in turn. There are none if a stop left the score unknown.
    pub models: Vec<Searched>,
    /// The best of them, which ships if a stop leaves no better one.
    pub best: Option<Searched>,
}

impl FoldModels {
    /// Searches the `first` folds, and the others too if that leaves the score in doubt.
    pub fn search(judge: &Judge, plan: &Plan, objective: &Objective, first: usize, watch: &Watch) -> Result<Self> {
        let problem = judge.problem;
        let count = problem.trials.len();
        let found = search_folds(judge, plan, objective, 0..first, watch)?;
        let best = best_model(problem, &found);
        let models = found.into_iter().collect::<Option<Vec<_>>>().unwrap_or_default();
        let mut folds = Self { models, best };

        let is_in_doubt = || !is_clear(problem, &folds.trial(problem, &folds.features(problem), usize::MAX));
        if first < count && !watch.is_cut_short() && judge.control.parallel(is_in_doubt) {
            let others = search_folds(judge, plan, objective, first..count, watch)?;
            folds.models.extend(others.into_iter().map_while(|model| model.filter(|model| !model.is_short)));
        }
        if watch.interrupted() {
            folds.models.clear();
        }
        Ok(folds)
    }

    /// The features of each fold's model on its test rows.
    pub fn features(&self, problem: &Problem) -> Vec<Matrix> {
        each(self.models.iter().zip(&problem.trials), |(searched, fold)| searched.model.inputs(problem, &fold.test))
    }

    /// What the models predict from those `features`, when cut to this size.
    pub fn trial(&self, problem: &Problem, features: &[Matrix], size: usize) -> Trial {
        let mut trial = Vec::new();
        for ((searched, fold), features) in self.models.iter().zip(&problem.trials).zip(features) {
            let predict = |linear, inputs: &Matrix| searched.model.predict_by(linear, problem, &fold.test, inputs);
            trial.push(match searched.ladder.iter().rfind(|rung| rung.features.len() <= size) {
                Some(rung) => {
                    let kept = rung.features.iter().map(|&feature| features.column(feature));
                    predict(&rung.linear, &Matrix::from_columns(features.rows(), kept))
                }
                None => predict(searched.linear(), features),
            });
        }
        trial
    }

    /// How many have a feature of the same columns as this one.
    pub fn count_with(&self, feature: &Formula) -> usize {
        let columns = |formula: &Formula| BTreeSet::from_iter(formula.variables());
        let wanted = columns(feature);
        let has_one = |model: &&Searched| model.features().iter().any(|other| columns(&other.formula) == wanted);
        self.models.iter().filter(has_one).count()
    }
}

/// Runs the searches on the caller's cluster if there is one. Under a time limit each gets an equal share of what is
/// left when it starts. The first starts even after a stop.
fn search_folds(
    judge: &Judge,
    plan: &Plan,
    objective: &Objective,
    folds: Range<usize>,
    watch: &Watch,
) -> Result<Vec<Option<Searched>>> {
    let problem = judge.problem;
    let count = folds.len();
    watch.stage("searching", (count as u64).saturating_mul(plan.rounds() as u64));
    let is_worth_sending = plan.searches() && !watch.stopped() && problem.rows() <= MOST_SHIPPED_ROWS;
    let mut done = Vec::new();
    if is_worth_sending && let Some(cluster) = judge.hooks.cluster {
        let job = Job { problem: problem.packed(), objective: objective.clone(), folds: folds.clone() };
        done = cluster.run(&job, count, watch.remaining())?;
    }
    judge.control.poll();
    done.resize_with(count, || None);
    if done.iter().flatten().any(|model| model.is_short) {
        watch.note_time_out();
    }

    let waiting = AtomicUsize::new(count);
    let search_here = |(turn, done): (usize, Option<Searched>)| {
        let turns_left = waiting.fetch_sub(1, Relaxed).div_ceil(threads());
        if done.is_some() || (turn > 0 && watch.stopped()) {
            return done;
        }
        search_fold(plan, objective, folds.start + turn, &watch.share(1.0 / turns_left as f64))
    };
    Ok(judge.control.parallel(|| each(done.into_iter().enumerate(), search_here)))
}

/// The model that explains most, in all of its rows. A stop may have cut some searches shorter than others.
fn best_model(problem: &Problem, models: &[Option<Searched>]) -> Option<Searched> {
    let with_rows = models.iter().zip(&problem.trials).filter_map(|(model, fold)| Some((model.as_ref()?, fold)));
    let merit = |model: &Searched, rows: usize| model.explained() * rows as f64;
    let best =
        with_rows.max_by(|(a, of_a), (b, of_b)| merit(a, of_a.train.len()).total_cmp(&merit(b, of_b.train.len())));
    best.map(|(model, _)| model.clone())
}
