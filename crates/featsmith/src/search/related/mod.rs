//! The search for aggregates of related tables. `docs/related.md` describes it.
//!
//! Before the search for features, a *scout* for each fold evolves aggregates against the residuals of that fold's
//! training rows, and one more does so on all rows. What they ask for becomes columns of the problem, and each fold's
//! search is kept from the columns that its own scout did not ask for.

mod binned;
mod evolution;
mod gain;
mod grammar;
mod levels;
mod linked;
mod scout;
mod workshop;

pub(super) use self::linked::Linked;
pub use self::linked::with_aggregates;
use self::scout::Scout;
use self::workshop::Workshop;
use super::auto::draw_rows;
use super::problem::Problem;
use super::rows::Training;
use crate::control::{Control, Watch};
use crate::random::stream;
use crate::table::related::{Aggregate, RelatedVariable};
use crate::table::{Fold, Partition, all_rows, gather};
use crate::threads::each;
use crate::{Error, Result};

/// The main rows that the scouts read. They are fewer where they would have more than so many related rows.
const MOST_MAIN_ROWS: usize = 8000;
const FEWEST_MAIN_ROWS: usize = 1000;
const RELATED_ROWS: f64 = 1e6;
/// The share of a time limit that the scouts may take, and the share of the rest for working out what they ask for.
const SCOUTS_SHARE: f64 = 0.3;
const DERIVING_SHARE: f64 = 0.5;

/// Counts the rows of one key, and those of one cutoff, as units of evidence. Folds that look forward part the former.
pub(super) fn count_by_keys(problem: &mut Problem, training: Training) -> Result<()> {
    let Some(relations) = problem.schema.related.as_ref().filter(|_| problem.fold_rule.looks_forward()) else {
        return Ok(());
    };
    let rows = problem.origin.distinct();
    let keys = linked::entity_keys(relations, training.table)?;
    let entities = Partition::by_columns(&Vec::from_iter(keys.iter().map(|key| key.take(&rows))));
    let cutoffs = relations.cutoffs(training.table)?.map(|cutoffs| Partition::by(gather(&cutoffs, &rows))).filter(|_| knob("dates", 1.0) > 0.0);
    let groups = entities.into_iter().chain(cutoffs);
    problem.units.other_groups.extend(groups.filter(|groups| groups.count() > 1 && groups.repeated() > 0));
    Ok(())
}

/// Gives the problem the aggregates that its scouts ask for.
pub(super) fn add_aggregates(problem: &mut Problem, training: Training, control: &Control) -> Result<()> {
    let (Some(relations), Some(related)) = (problem.schema.related.clone(), training.related) else { return Ok(()) };
    let searches = problem.options.auto().is_some_and(|settings| settings.effort > 0.0);
    if !searches || relations.links.iter().all(|link| link.is_lookup) || control.watch.stopped() {
        return Ok(());
    }
    let watch = &control.watch.share(SCOUTS_SHARE);
    watch.stage("searching the related tables", problem.folds.len() as u64 + 1);
    let callers_rows = problem.origin.distinct();
    let affordable = (RELATED_ROWS / problem.context.related_rows_per_row) as usize;
    let (rows, weights) = draw_rows(problem, affordable.clamp(FEWEST_MAIN_ROWS, MOST_MAIN_ROWS));
    let main = training.table.take(&gather(&callers_rows, &rows));
    let tables = related.reached(&relations, &main)?;
    let sample = problem.part(&rows, weights);
    let folds = &problem.folds;
    let (of_folds, variables) = control.parallel(|| {
        let workshop = Workshop::new(&relations, &tables, &main)?;
        let (of_folds, mut all) = scout(&workshop, &sample, &training_places(folds, &rows), watch)?;
        all.retain(|aggregate| relations.variables.iter().all(|variable| variable.aggregate != *aggregate));
        Ok::<_, Error>((of_folds, Vec::from_iter(all.into_iter().map(|aggregate| workshop.variable(aggregate)))))
    })?;

    let main = training.table.take(&callers_rows);
    let watch = &control.watch.share(DERIVING_SHARE);
    let derived = match control.parallel(|| related.derive(&relations, &Vec::from_iter(&variables), &main, watch)) {
        Err(Error::Stopped) => return Ok(()),
        derived => derived?,
    };
    let first = problem.schema.variables.len() as u32;
    problem.add_variables(variables, derived.columns)?;
    withhold(problem, first, &of_folds);
    Ok(())
}

/// For each fold, the places of its training rows among the sampled `rows`, which ascend.
fn training_places(folds: &[Fold], rows: &[u32]) -> Vec<Vec<u32>> {
    let place = |row: &u32| rows.binary_search(row).ok().map(|place| place as u32);
    folds.iter().map(|fold| fold.train.iter().filter_map(place).collect()).collect()
}

/// What the scout of each fold asks for, and what any scout does.
fn scout(
    workshop: &Workshop,
    sample: &Problem,
    folds: &[Vec<u32>],
    watch: &Watch,
) -> Result<(Vec<Vec<Aggregate>>, Vec<Aggregate>)> {
    let run = |turn: usize, rows: &[u32], start: Vec<Aggregate>| {
        let rng = &mut stream(sample.options.seed, &[11, turn as u64]);
        let asked = Scout { workshop, sample, rows, watch }.run(start, rng);
        watch.advance(1);
        asked
    };
    let of_folds = each(folds.iter().enumerate(), |(turn, rows)| run(turn, rows, Vec::new()));
    let of_folds = of_folds.into_iter().collect::<Result<Vec<_>>>()?;
    let mut all = Vec::new();
    extend_with_new(&mut all, of_folds.concat());
    let of_all_rows = run(folds.len(), &all_rows(sample.rows()), all.clone())?;
    extend_with_new(&mut all, of_all_rows.clone());
    let mut of_folds = of_folds;
    if knob("own_final", 1.0) > 0.0 { of_folds.push(of_all_rows); }
    Ok((of_folds, all))
}

/// Keeps each fold from those of the variables from `first` on that its own scout did not ask for.
fn withhold(problem: &mut Problem, first: u32, of_folds: &[Vec<Aggregate>]) {
    let schema = &problem.schema;
    problem.withheld.resize(of_folds.len(), Vec::new());
    for (withheld, asked) in problem.withheld.iter_mut().zip(of_folds) {
        let is_foreign = |variable: &RelatedVariable| !asked.contains(&variable.aggregate);
        withheld.extend((first..schema.ids().end).filter(|&id| schema.origin(id).related().is_some_and(is_foreign)));
    }
}

/// Appends those that the list lacks.
fn extend_with_new(aggregates: &mut Vec<Aggregate>, more: impl IntoIterator<Item = Aggregate>) {
    for aggregate in more {
        if !aggregates.contains(&aggregate) {
            aggregates.push(aggregate);
        }
    }
}

pub(crate) fn knob(name: &str, default: f64) -> f64 {
    static K: std::sync::OnceLock<std::collections::HashMap<String, f64>> = std::sync::OnceLock::new();
    let k = K.get_or_init(|| std::env::var("K").unwrap_or_default().split(',').filter_map(|p| p.split_once('=')).map(|(a, b)| (a.to_owned(), b.parse().unwrap())).collect());
    if k.is_empty() { default } else { k.get(name).copied().unwrap_or(default) }
}
