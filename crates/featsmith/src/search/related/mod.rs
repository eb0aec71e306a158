//! The search for aggregates of related tables. `docs/related.md` describes it.
//!
//! Before the search for features, a *scout* for each fold evolves aggregates against the residuals of that fold's
//! training rows, and one more does so on all rows. What they ask for becomes columns of the problem, and each
//! search is kept from the columns that its own scout did not ask for.

mod binned;
mod cutoffs;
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
use crate::table::{Fold, all_rows, gather};
use crate::threads::each;
use crate::{Error, Result};

/// The main rows that the scouts read. They are fewer where they would have more than so many related rows.
const MOST_MAIN_ROWS: usize = 8000;
const FEWEST_MAIN_ROWS: usize = 1000;
const RELATED_ROWS: f64 = 1e6;
/// The rounds of a scout that starts from nothing.
const ROUNDS: usize = 2;
/// The share of a time limit that the scouts may take, and the share of the rest for working out what they ask for.
const SCOUTS_SHARE: f64 = 0.3;
const DERIVING_SHARE: f64 = 0.5;

/// Gives the problem the sampling units that its keys and cutoffs imply, and the aggregates that are worth a search.
pub(super) fn settle(problem: &mut Problem, training: Training, control: &Control) -> Result<()> {
    cutoffs::count_by_keys(problem, training.table)?;
    cutoffs::expect_drift(problem);
    add_aggregates(problem, training, control)?;
    // The aggregates may creep along the cutoffs too.
    cutoffs::expect_drift(problem);

    let names = cutoffs::names_of_cutoffs(problem, training.table)?;
    problem.withheld.resize(problem.folds.len() + 1, Vec::new());
    problem.withheld.iter_mut().for_each(|withheld| withheld.extend(&names));
    Ok(())
}

/// Gives the problem the aggregates that its scouts ask for.
fn add_aggregates(problem: &mut Problem, training: Training, control: &Control) -> Result<()> {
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
    let (of_scouts, variables) = control.parallel(|| {
        let workshop = Workshop::new(&relations, &tables, &main)?;
        let of_scouts = scout(&workshop, &sample, &training_places(folds, &rows), watch)?;
        let mut all = distinct(&of_scouts);
        all.retain(|aggregate| relations.variables.iter().all(|variable| variable.aggregate != *aggregate));
        Ok::<_, Error>((of_scouts, Vec::from_iter(all.into_iter().map(|aggregate| workshop.variable(aggregate)))))
    })?;

    let main = training.table.take(&callers_rows);
    let watch = &control.watch.share(DERIVING_SHARE);
    let derived = match control.parallel(|| related.derive(&relations, &Vec::from_iter(&variables), &main, watch)) {
        Err(Error::Stopped) => return Ok(()),
        derived => derived?,
    };
    let first = problem.schema.variables.len() as u32;
    problem.add_variables(variables, derived.columns)?;
    withhold(problem, first, &of_scouts);
    Ok(())
}

/// For each fold, the places of its training rows among the sampled `rows`, which ascend.
fn training_places(folds: &[Fold], rows: &[u32]) -> Vec<Vec<u32>> {
    let place = |row: &u32| rows.binary_search(row).ok().map(|place| place as u32);
    folds.iter().map(|fold| fold.train.iter().filter_map(place).collect()).collect()
}

/// What the scout of each fold asks for, and then what that of all rows does. The last starts from the others' picks.
fn scout(workshop: &Workshop, sample: &Problem, folds: &[Vec<u32>], watch: &Watch) -> Result<Vec<Vec<Aggregate>>> {
    let run = |turn: usize, rows: &[u32], start: Vec<Aggregate>, rounds: usize| {
        let rng = &mut stream(sample.options.seed, &[11, turn as u64]);
        let asked = Scout { workshop, sample, rows, watch }.run(start, rounds, rng);
        watch.advance(1);
        asked
    };
    let of_folds = each(folds.iter().enumerate(), |(turn, rows)| run(turn, rows, Vec::new(), ROUNDS));
    let mut asked = of_folds.into_iter().collect::<Result<Vec<_>>>()?;
    let rounds = if folds.is_empty() { ROUNDS } else { 1 };
    asked.push(run(folds.len(), &all_rows(sample.rows()), distinct(&asked), rounds)?);
    Ok(asked)
}

/// Each aggregate of the lists once.
fn distinct(lists: &[Vec<Aggregate>]) -> Vec<Aggregate> {
    let mut all = Vec::new();
    extend_with_new(&mut all, lists.concat());
    all
}

/// Keeps each search from those of the variables from `first` on that its own scout did not ask for.
fn withhold(problem: &mut Problem, first: u32, of_scouts: &[Vec<Aggregate>]) {
    let schema = &problem.schema;
    problem.withheld.resize(of_scouts.len(), Vec::new());
    for (withheld, asked) in problem.withheld.iter_mut().zip(of_scouts) {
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
