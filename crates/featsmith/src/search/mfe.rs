//! MFE: a genetic algorithm over sets of column subsets, each of which defines a table (Shafti & Pérez 2007).
//!
//! The paper is an abstract without formulas, so this is a reconstruction; docs/mfe.md states it in full.

mod axes;
mod fitness;
mod genetic;
mod projection;
mod rows;
mod tables;
#[cfg(test)]
mod tests;

use self::fitness::Evaluator;
use self::genetic::{Chromosome, evolve};
use self::rows::EncodedRows;
use self::tables::ExtractedTables;
use super::baseline;
use super::judge::Judge;
use super::offer::Offer;
use super::problem::Problem;
use super::proposal::{Proposal, Standard};
use crate::control::Watch;
use crate::model::{Design, Generation, View};
use crate::options::{Fitness, MfeOptions};
use crate::random::{sample, stream};
use crate::table::{TargetInfo, all_rows, level_number};
use crate::threads::each;
use crate::{Error, Result};

/// The most rows that one search reads. Its final tables come from all its rows.
const MOST_ROWS: usize = 5000;
/// A target with more values than this, some of them not whole, is a quantity.
const MOST_FRACTIONS: usize = 10;
/// The share of the remaining time that the raw columns may take.
const BASELINE_SHARE: f64 = 0.3;
/// The share of the time after that which the searches may take. The rest is for their scores and the final fit.
const SEARCH_SHARE: f64 = 0.85;
/// The share of the searches' time that the one on all rows may take.
const ALL_ROWS_SHARE: f64 = 0.4;

/// The outcome of one search.
struct MfeRun {
    design: Design,
    history: Vec<Generation>,
    /// Whether the tables describe the labels of their own rows in fewer nats than they cost.
    compresses: bool,
}

impl MfeRun {
    fn without_features() -> Self {
        Self { design: Design::raw(), history: Vec::new(), compresses: false }
    }
}

pub(super) fn search(judge: &Judge, settings: &MfeOptions) -> Result<Proposal> {
    let problem = judge.problem;
    let watch = &judge.control.watch;
    require_classes(&problem.target_info)?;
    let fitness = settings.fitness()?;
    let folds = &problem.trials;
    let baseline = baseline::trial(judge, folds.len(), BASELINE_SHARE)?;

    // The search on all rows gives the model. One more for each fold, blind to its test rows, gives the score.
    let everything = all_rows(problem.rows());
    let mut jobs = vec![everything.as_slice()];
    jobs.extend(folds.iter().map(|fold| fold.train.as_slice()));
    let mut runs = run_all(judge, settings, fitness, &jobs)?;
    let MfeRun { design, history, compresses } = runs.remove(0);
    let fold_designs: Vec<Design> = runs.into_iter().map(|run| run.design).collect();
    watch.stage("scoring the features", folds.len() as u64);
    let trial = judge.trial(folds, &fold_designs, watch)?;

    // Tables know their own rows too well to be compared with a checkpoint, so they need some other evidence.
    let mut offers = Vec::new();
    if compresses || trial.is_some() {
        offers.push(Offer { design, trial, ..Offer::default() });
    }
    // The paper always keeps its features. So does this, unless nothing shows that they know the target.
    let standard = if compresses { Standard::Waived } else { Standard::RawColumns(f64::NEG_INFINITY) };
    Ok(Proposal {
        offers,
        folds: folds.clone(),
        baseline,
        standard: Some(standard),
        method: format!("Measured on {}, each with a search of its own.", problem.trials_in_words()),
        history,
        history_measure: format!("negative {} fitness", settings.fitness),
        ..Proposal::default()
    })
}

/// The command and the Python class always ask for classes, so a quantity may also arrive as a class for each value.
fn require_classes(target: &TargetInfo) -> Result<()> {
    let is_fraction = |label: &String| level_number(label).is_some_and(|number| number.fract() != 0.0);
    let is_quantity = target.task().is_regression()
        || (target.classes.len() > MOST_FRACTIONS && target.classes.iter().any(is_fraction));
    if is_quantity {
        let name = &target.name;
        return Err(Error::Usage(format!(
            "the method `mfe` needs classes, and the target `{name}` is a quantity; use the method `auto`"
        )));
    }
    Ok(())
}

/// One search on the rows of each job. They take turns under a time limit, or with the caller's learner.
fn run_all(judge: &Judge, settings: &MfeOptions, fitness: Fitness, jobs: &[&[u32]]) -> Result<Vec<MfeRun>> {
    let Judge { problem, control, .. } = *judge;
    let searching = control.watch.share(SEARCH_SHARE);
    control.watch.stage("searching", (jobs.len() as u64).saturating_mul(settings.generations as u64));
    let run_natively = |job: usize, watch: &Watch| {
        run(problem, settings, job, jobs[job], watch, |evaluator, batch| evaluator.natively(batch, watch))
    };
    let learner = if fitness == Fitness::Error { judge.hooks.learner } else { None };
    if learner.is_none() && control.watch.remaining().is_none() {
        let runs = control.parallel(|| each(0..jobs.len(), |job| run_natively(job, &searching)));
        return runs.into_iter().collect();
    }
    let mut runs = Vec::new();
    for (job, rows) in jobs.iter().enumerate() {
        let share = if job == 0 { ALL_ROWS_SHARE } else { 1.0 / (jobs.len() - job) as f64 };
        let watch = searching.share(share);
        let outcome = match learner {
            None => control.parallel(|| run_natively(job, &watch)),
            Some(learner) => run(problem, settings, job, rows, &watch, |evaluator, batch| {
                evaluator.with_learner(batch, learner, control, &watch)
            }),
        };
        runs.push(outcome?);
    }
    Ok(runs)
}

/// Evolves subsets on `rows`, and extracts the best individual's tables.
fn run(
    problem: &Problem,
    settings: &MfeOptions,
    job: usize,
    rows: &[u32],
    watch: &Watch,
    mut evaluate: impl FnMut(&mut Evaluator, &[Chromosome]) -> Result<Vec<f64>>,
) -> Result<MfeRun> {
    let mut rng = stream(problem.options.seed, &[job as u64]);
    let axes = axes::varying_on(problem, rows, watch);
    let sampled = sample(rows, MOST_ROWS, &mut rng);
    let Some(searched) = EncodedRows::new(problem, &axes, sampled, watch) else {
        return Ok(MfeRun::without_features());
    };
    if axes.is_empty() {
        return Ok(MfeRun::without_features());
    }
    let mut evaluator = Evaluator::new(problem, settings, &searched, &mut rng)?;
    let (best, history) = evolve(settings, axes.len(), &mut rng, watch, |batch| evaluate(&mut evaluator, batch))?;

    // The tables come from all rows, or from the searched ones if there is no time for that.
    let mut tables = None;
    if rows.len() > MOST_ROWS
        && let Some(all) = EncodedRows::new(problem, &axes, rows.to_vec(), &watch.with_grace())
    {
        tables = tables::extract(&all, &best, &watch.with_grace());
    }
    if tables.is_none() {
        tables = tables::extract(&searched, &best, &watch.with_grace());
    }
    let Some(ExtractedTables { features, compresses }) = tables else { return Ok(MfeRun::without_features()) };
    Ok(MfeRun { design: Design::new(features, View::BOTH), history, compresses })
}
