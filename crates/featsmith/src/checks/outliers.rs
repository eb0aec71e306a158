//! What the checks for wrong and for wild targets share: how far rows are ranked, and how they are named.

use std::cmp::Ordering;

use super::listed;
use crate::model::describe::short;

/// How far one target lies from the median.
#[derive(Clone, Copy)]
pub(super) struct Deviation {
    pub distance: f64,
    /// Its position among the targets.
    pub place: u32,
}

impl Deviation {
    /// The order of a ranking. Of equally far targets the earlier comes first.
    pub fn furthest_first(&self, other: &Self) -> Ordering {
        other.distance.total_cmp(&self.distance).then(self.place.cmp(&other.place))
    }
}

/// Such as `9000 in row 4 and 8000 in row 17`, or without `numbers_rows` the values alone.
pub(super) fn listed_values(values: &[f64], rows: &[u32], numbers_rows: bool) -> String {
    let mut items = Vec::new();
    for (&value, row) in values.iter().zip(rows) {
        items.push(if numbers_rows { format!("{} in row {}", short(value), row + 1) } else { short(value) });
    }
    listed(items)
}
