//! Each search asks for derived variables by its own rows. All are worked out once, as columns of the one problem, so a
//! fold must be kept from those that its test rows helped to pick, and from a cycle that only they complete.

use crate::options::FitContext;
use crate::table::{Fold, Origin, Schema, Split, gather, stats};

/// For each fold, the variables that its search may not read.
pub(super) fn withheld(schema: &Schema, context: &FitContext, split: &Split, folds: &[Fold]) -> Vec<Vec<u32>> {
    let (Some(history), Split::Forward { ticks, .. }) = (&context.history, split) else { return Vec::new() };
    let mut by_fold = Vec::new();
    for fold in folds {
        let first_tested = fold.first_tested(ticks);
        let later_requests = history.requests.iter().filter(|request| request.end as f64 > first_tested);
        let names: Vec<&String> = later_requests.flat_map(|request| &request.variables).collect();
        let (first_trained, last_trained) = stats::range(&gather(ticks, &fold.train));
        let days = history.clock.days((last_trained - first_trained) as i64);
        let is_withheld = |&id: &u32| match schema.origin(id) {
            Origin::DatePart(name, part) => name == history.time.name && days < schema.days_to_come_round(part),
            Origin::Past(past, _) => names.contains(&&past.name),
            Origin::Given(_) | Origin::Tokens(_) | Origin::Related(..) => false,
        };
        by_fold.push(schema.ids().filter(is_withheld).collect());
    }
    by_fold
}
