//! Finds the rows that go together, where the user has not said which do. `docs/rows-together.md` describes the method.
//!
//! The columns suggest entities and dates. They count only if the errors of a short search really are alike in them.

mod candidates;
mod column_sets;
mod dates;
mod row_pairs;
mod sampled_column;

use self::candidates::EntityCandidate;
use super::auto::{Pilot, pilot};
use super::problem::Problem;
use crate::checks::listed;
use crate::control::Watch;
use crate::model::Note;
use crate::model::describe::grouped;
use crate::random::stream;
use crate::sorting::SortByNumber;
use crate::table::{FoldRule, Partition, SamplingUnits, Table, entity_folds, forward_folds};
use crate::vector::dot;

/// Entities count if they hold this share of the errors' variance, and so many standard errors show it.
const LEAST_SHARED_VARIANCE: f64 = 0.05;
const LEAST_STANDARD_ERRORS: f64 = 4.0;
/// A drift counts if it removes this share of the loss that is left without it.
const LEAST_DRIFT: f64 = 0.02;
const OPT_OUT: &str = "; if new rows are a random draw like these, give cv=\"shuffled\" (--cv shuffled)";

/// Settles the problem's sampling units, and gives it the folds that go with those that were found. `table` holds its
/// rows' ignored columns too. The notes say what was found.
pub(super) fn settle(problem: &mut Problem, table: &Table, watch: &Watch) -> Vec<Note> {
    let notes = match problem.fold_rule {
        FoldRule::Shuffled if !problem.options.shuffled => {
            let candidates = candidates::all(problem, table, watch);
            let notes = confirm(problem, candidates, OPT_OUT, watch);
            refold(problem);
            notes
        }
        // An order says that later rows are to be predicted, and its folds stand.
        FoldRule::Ordered => confirm(problem, Vec::new(), "", watch),
        _ => Vec::new(),
    };
    if let Some(entities) = &problem.units.entities {
        problem.units.identifiers = candidates::identifiers(problem, entities);
    }
    notes
}

/// Takes the errors to drift along a column that is known to say when each row was recorded, if it has enough dates.
pub(super) fn drift_along(problem: &mut Problem, column: &str) {
    let is_of_column = |&date: &u32| problem.schema.column_of(date).name == column;
    let date = problem.schema.dates().find(is_of_column).filter(|&date| dates::has_enough(problem.data.raw(date)));
    if let Some(date) = date {
        problem.units.drifting_dates = vec![date];
        problem.units.slow_variables = dates::slow_variables(problem, date);
    }
}

/// Makes the problem's units of those candidates and dates in which the errors are alike. Each gets a note, which ends
/// in the `advice`.
fn confirm(problem: &mut Problem, candidates: Vec<EntityCandidate>, advice: &str, watch: &Watch) -> Vec<Note> {
    let dates = dates::latest_first(&problem.schema, &problem.data);
    if candidates.is_empty() && dates.is_empty() {
        return Vec::new();
    }

    watch.stage("looking for rows that go together", 0);
    // The short search must not learn by heart the very errors that it is to show.
    problem.units = suspected_units(problem, &candidates, &dates);
    let pilot = pilot(problem, &problem.objective, watch);
    problem.units = SamplingUnits::default();
    let Some(pilot) = pilot else { return Vec::new() };

    let date = dates.into_iter().find(|&date| pilot.drift(problem, date) >= LEAST_DRIFT);
    let date_name = date.map(|date| problem.schema.column_of(date).name.clone());
    let mut alike = most_alike_first(candidates, problem, &pilot);
    let chosen = take_entities(&mut alike, date_name.as_ref());
    // The ID of any further entity is a category, whose levels the folds have seen.
    alike.retain(|other| candidates::identifiers(problem, &other.entities).is_empty());
    problem.units = SamplingUnits {
        entities: chosen.as_ref().map(|chosen| chosen.entities.clone()),
        other_groups: alike.into_iter().map(|other| other.entities).collect(),
        identifiers: Vec::new(),
        drifting_dates: Vec::from_iter(date),
        slow_variables: date.map_or(Vec::new(), |date| dates::slow_variables(problem, date)),
    };

    let mut notes = Vec::new();
    if let Some(chosen) = &chosen {
        notes.push(Note::remark(entity_finding(chosen) + advice));
    }
    if let Some(name) = date_name {
        notes.push(Note::remark(format!("the errors drift along `{name}`, so the scores are for later rows{advice}")));
    }
    notes
}

/// The units if every candidate and date counted.
fn suspected_units(problem: &Problem, candidates: &[EntityCandidate], dates: &[u32]) -> SamplingUnits {
    let identifiers = |candidate: &EntityCandidate| candidates::identifiers(problem, &candidate.entities);
    SamplingUnits {
        entities: None,
        other_groups: candidates.iter().map(|candidate| candidate.entities.clone()).collect(),
        identifiers: candidates.iter().flat_map(identifiers).collect(),
        drifting_dates: dates.to_vec(),
        slow_variables: dates.iter().flat_map(|&date| dates::slow_variables(problem, date)).collect(),
    }
}

/// Takes out the first candidate that does not read the drifting date. Folds that look forward already keep the rows of
/// a day together.
fn take_entities(candidates: &mut Vec<EntityCandidate>, date_name: Option<&String>) -> Option<EntityCandidate> {
    let is_not_a_day = |candidate: &EntityCandidate| date_name.is_none_or(|name| !candidate.columns.contains(name));
    let position = candidates.iter().position(is_not_a_day)?;
    Some(candidates.remove(position))
}

/// The candidates within which the errors are clearly alike.
fn most_alike_first(candidates: Vec<EntityCandidate>, problem: &Problem, pilot: &Pilot) -> Vec<EntityCandidate> {
    let gradients = pilot.remainder(problem).gradients;
    let mut measured = Vec::new();
    for candidate in candidates {
        if let Some(share) = shared_share(&candidate.entities, gradients.columns()) {
            measured.push((share, candidate));
        }
    }
    measured.sort_descending(|&(share, _)| share);
    measured.into_iter().map(|(_, candidate)| candidate).collect()
}

/// The share of the errors' squares that rows have in common with the others of their entity, if that is enough to
/// count. The errors have one of the `columns` for each linear predictor.
fn shared_share<'a>(entities: &Partition, columns: impl Iterator<Item = &'a [f64]>) -> Option<f64> {
    let per_partner: Vec<f64> = entities.sizes().into_iter().map(|size| f64::from(size.max(2) - 1).recip()).collect();
    let per_partner_squared: Vec<f64> = per_partner.iter().map(|weight| weight * weight).collect();
    let mut shared = 0.0;
    let mut variance = 0.0;
    let mut total = 0.0;
    for errors in columns {
        let squares: Vec<f64> = errors.iter().map(|error| error * error).collect();
        shared += dot(&entities.pair_products(errors), &per_partner);
        // That of `shared` if the rows were independent, however uneven their noise.
        variance += 2.0 * dot(&entities.pair_products(&squares), &per_partner_squared);
        total += squares.iter().sum::<f64>();
    }
    let is_enough = shared > LEAST_SHARED_VARIANCE * total && shared > LEAST_STANDARD_ERRORS * variance.sqrt();
    is_enough.then(|| shared / total)
}

/// Gives the problem folds that keep its entities whole, look forward along its drifting date, or do both.
fn refold(problem: &mut Problem) {
    let count = problem.options.cv;
    let rng = &mut stream(problem.options.seed, &[]);
    let (folds, rule) = match (&problem.units.entities, problem.units.drifting_dates.first()) {
        (None, None) => return,
        (Some(entities), None) => (entity_folds(entities, count, rng), FoldRule::Entities),
        (None, Some(&date)) => (forward_folds(problem.data.raw(date), None, count, rng), FoldRule::Ordered),
        (Some(entities), Some(&date)) => {
            (forward_folds(problem.data.raw(date), Some(entities), count, rng), FoldRule::LaterEntities)
        }
    };
    if !folds.is_empty() {
        problem.set_folds(folds, rule, rng);
    }
}

fn entity_finding(candidate: &EntityCandidate) -> String {
    let columns = listed(candidate.columns.iter().map(|name| format!("`{name}`")));
    let count = grouped(candidate.entities.count());
    format!(
        "rows that agree in {columns} err alike, so they count as {count} entities, and the scores are for new ones"
    )
}
