//! Each search asks for derived variables by its own rows. All are worked out once, as columns of the one problem, so a
//! fold must be kept from those that its test rows helped to pick.

use crate::options::FitContext;
use crate::table::{Fold, Schema, Split};

/// For each fold, the variables that its search may not read.
pub(super) fn withheld(schema: &Schema, context: &FitContext, split: &Split, folds: &[Fold]) -> Vec<Vec<u32>> {
    let (Some(history), Split::Forward { ticks, .. }) = (&context.history, split) else { return Vec::new() };
    let mut by_fold = Vec::new();
    for fold in folds {
        let first_tested = fold.first_tested(ticks);
        let later_requests = history.requests.iter().filter(|request| request.end as f64 > first_tested);
        let names: Vec<&String> = later_requests.flat_map(|request| &request.variables).collect();
        by_fold.push(schema.ids().filter(|&id| names.contains(&&schema.column_of(id).name)).collect());
    }
    by_fold
}
