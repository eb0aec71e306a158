//! What the main table's keys and cutoffs say about its rows as evidence.

use super::linked::entity_keys;
use crate::Result;
use crate::search::problem::Problem;
use crate::search::units;
use crate::table::{Partition, Table, gather};

/// Fewer cutoffs cannot show whether something that all rows of a cutoff share has an effect.
const FEWEST_TO_COMPARE: usize = 6;

/// The problem's rows by their cutoffs, if they have any. `table` is the caller's.
pub(super) fn by_cutoffs(problem: &Problem, table: &Table) -> Result<Option<Partition>> {
    let Some(relations) = &problem.schema.related else { return Ok(None) };
    Ok(relations.cutoffs(table)?.map(|cutoffs| Partition::by(gather(&cutoffs, &problem.origin.distinct()))))
}

/// Counts the rows of one key, and those of one cutoff, as units of evidence. Folds that look forward part the former.
pub(super) fn count_by_keys(problem: &mut Problem, table: &Table) -> Result<()> {
    let Some(relations) = problem.schema.related.as_ref().filter(|_| problem.fold_rule.looks_forward()) else {
        return Ok(());
    };
    let rows = problem.origin.distinct();
    let keys = entity_keys(relations, table)?;
    let entities = Partition::by_columns(&Vec::from_iter(keys.iter().map(|key| key.take(&rows))));
    let groups = entities.into_iter().chain(by_cutoffs(problem, table)?);
    problem.units.other_groups.extend(groups.filter(|groups| groups.count() > 1 && groups.repeated() > 0));
    Ok(())
}

/// Takes the errors to drift along the cutoffs, so that a variable that creeps with them does not pass for a cause.
pub(super) fn expect_drift(problem: &mut Problem) {
    if let Some(cutoff) = problem.options.cutoff.clone().filter(|_| problem.fold_rule.looks_forward()) {
        units::drift_along(problem, &cutoff);
    }
}

/// The variables that only say which of a few cutoffs a row has. Later rows have none of those.
pub(super) fn names_of_cutoffs(problem: &Problem, table: &Table) -> Result<Vec<u32>> {
    let are_few = |cutoffs: &Partition| (2..FEWEST_TO_COMPARE).contains(&cutoffs.count());
    let Some(cutoffs) = by_cutoffs(problem, table)?.filter(are_few) else { return Ok(Vec::new()) };
    let is_a_name = |&id: &u32| cutoffs.crossed(&Partition::by_values(problem.data.raw(id))).count() == cutoffs.count();
    Ok(problem.schema.ids().filter(is_a_name).collect())
}
