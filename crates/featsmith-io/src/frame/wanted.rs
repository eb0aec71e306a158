//! The column names that the caller expects.

use std::collections::{HashMap, HashSet};

use crate::cells::folding::fold_name;
use crate::rows::row::Row;

/// Column names that the caller expects. They tell the header, the separator and the sheet from look-alikes.
#[derive(Default)]
pub struct WantedNames(HashSet<String>);

impl WantedNames {
    pub fn new<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        Self(names.into_iter().map(fold_name).collect())
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// How many of the names the row holds.
    pub fn found_in(&self, row: &Row) -> usize {
        if self.0.is_empty() {
            return 0;
        }
        let names = row.filled().map(|(_, cell)| fold_name(&cell.text()));
        names.filter(|name| self.0.contains(name)).collect::<HashSet<_>>().len()
    }

    /// How many of the names belong to exactly one of these columns.
    pub fn found_among<'a>(&self, columns: impl Iterator<Item = &'a str>) -> usize {
        let mut counts: HashMap<&str, usize> = HashMap::new();
        columns.for_each(|name| *counts.entry(name).or_default() += 1);
        let unique = counts.into_iter().filter(|&(_, count)| count == 1).map(|(name, _)| fold_name(name));
        unique.filter(|name| self.0.contains(name)).collect::<HashSet<_>>().len()
    }
}
