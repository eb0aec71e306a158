//! MFE: a genetic algorithm over sets of column subsets, each of which defines a table (Shafti & Pérez 2007).
//!
//! The paper is an abstract without formulas, so this is a reconstruction; docs/mfe.md states it in full.

mod fitness;
mod genetic;
mod projection;
mod rows;
#[cfg(test)]
mod tests;

use self::fitness::Evaluator;
use self::genetic::{Individual, evolve};
use self::rows::Rows;
use super::{Judge, Offer, Problem, Proposal, Standard, baseline};
use crate::control::Watch;
use crate::model::{Design, Generation, View};
use crate::options::{Fitness, MfeOptions};
use crate::random::{sample, stream};
use crate::table::{Task, all_rows, level_number};
use crate::threads::each;
use crate::{Error, Result};

/// The most rows that one search reads. Its final tables come from all its rows.
const MOST_ROWS: usize = 5000;
/// A target with more values than this, some of them not whole, is a quantity.
const MOST_FRACTIONS: usize = 10;

/// The outcome of one search.
struct Run {
    design: Design,
    history: Vec<Generation>,
    /// Whether the tables describe the labels of their own rows in fewer nats than they cost.
    compresses: bool,
}

pub(super) fn search(judge: &Judge, settings: &MfeOptions) -> Result<Proposal> {
    let (problem, control, watch) = (judge.problem, judge.control, &judge.control.watch);
    let target = &problem.target_info;
    // The command and the Python class always ask for classes, so a quantity may also arrive as a class for each value.
    let is_fraction = |label: &String| level_number(label).is_some_and(|number| number.fract() != 0.0);
    if target.task() == Task::Regression
        || target.classes.len() > MOST_FRACTIONS && target.classes.iter().any(is_fraction)
    {
        let name = &target.name;
        return Err(Error::Usage(format!(
            "the method `mfe` needs classes, and the target `{name}` is a quantity; use the method `auto`"
        )));
    }
    let (fitness, folds) = (settings.fitness()?, &problem.trials);
    let baseline = baseline::trial(judge, folds.len(), 0.3)?;

    // The search on all rows gives the model. One more for each fold, blind to its test rows, gives the score.
    let everything = all_rows(problem.rows());
    let jobs: Vec<&[u32]> = [&everything[..]].into_iter().chain(folds.iter().map(|fold| &fold.train[..])).collect();
    let searching = watch.share(0.85);
    watch.stage("searching", (jobs.len() as u64).saturating_mul(settings.generations as u64));
    let native = |job: usize, watch: &Watch| {
        run(problem, settings, job, jobs[job], watch, |evaluator, batch| evaluator.natively(batch, watch))
    };
    let learner = judge.hooks.learner.filter(|_| fitness == Fitness::Error);
    let in_turn = |job: usize| {
        let watch = searching.share(if job == 0 { 0.4 } else { 1.0 / (jobs.len() - job) as f64 });
        let Some(learner) = learner else { return control.parallel(|| native(job, &watch)) };
        run(problem, settings, job, jobs[job], &watch, |evaluator, batch| {
            evaluator.with_learner(batch, learner, control, &watch)
        })
    };
    let mut runs: Vec<Run> = match learner.is_some() || watch.remaining().is_some() {
        true => (0..jobs.len()).map(in_turn).collect::<Result<_>>()?,
        false => control
            .parallel(|| each(0..jobs.len(), |job| native(job, &searching)).into_iter().collect::<Result<_>>())?,
    };

    let Run { design, history, compresses } = runs.remove(0);
    watch.stage("scoring the features", folds.len() as u64);
    let trial = judge.trial(folds, &runs.into_iter().map(|run| run.design).collect::<Vec<_>>(), watch)?;
    Ok(Proposal {
        // Tables know their own rows too well to be compared with the standby, so they need some other evidence.
        offers: Vec::from_iter((compresses || trial.is_some()).then(|| Offer { design, trial, ..Offer::default() })),
        folds: folds.clone(),
        baseline,
        // The paper always keeps its features. So does this, unless nothing shows that they know the target.
        standard: Some(if compresses { Standard::Waived } else { Standard::RawColumns(f64::NEG_INFINITY) }),
        method: format!("Measured on {}, each with a search of its own.", problem.trials_in_words()),
        history,
        history_measure: format!("negative {} fitness", settings.fitness),
        ..Proposal::default()
    })
}

/// Evolves subsets on `rows`, and extracts the best individual's tables.
fn run(
    problem: &Problem,
    settings: &MfeOptions,
    job: usize,
    rows: &[u32],
    watch: &Watch,
    mut evaluate: impl FnMut(&mut Evaluator, &[Individual]) -> Result<Vec<f64>>,
) -> Result<Run> {
    let mut rng = stream(problem.options.seed, &[job as u64]);
    let axes = rows::axes(problem, rows, watch);
    let searched = Rows::new(problem, &axes, sample(rows, MOST_ROWS, &mut rng), watch);
    let nothing = || Run { design: Design::raw(), history: Vec::new(), compresses: false };
    let Some(searched) = searched.filter(|_| !axes.is_empty()) else { return Ok(nothing()) };
    let mut evaluator = Evaluator::new(problem, settings, &searched, &mut rng)?;
    let (best, history) = evolve(settings, axes.len(), &mut rng, watch, |batch| evaluate(&mut evaluator, batch))?;
    let on_all = || Rows::new(problem, &axes, rows.to_vec(), &watch.with_grace())?.features(&best, &watch.with_grace());
    let tables =
        (rows.len() > MOST_ROWS).then(on_all).flatten().or_else(|| searched.features(&best, &watch.with_grace()));
    let Some((features, compresses)) = tables else { return Ok(nothing()) };
    Ok(Run { design: Design::new(features, View::BOTH), history, compresses })
}
