//! Pairs of rows from one group, which show whether a column changes within groups.

use crate::table::{Partition, evenly_spaced};

/// Pairs enough to tell a share by.
const MOST_PAIRS: usize = 3000;
/// A column never changes if it has at most this share of the changes that chance would give. That leaves room for
/// two entities with the same key, and for slips of the pen.
const MOST_CHANGES: f64 = 0.05;
/// Chance must give this many changes before their absence means anything.
const FEWEST_EXPECTED_CHANGES: f64 = 20.0;

/// Each pair has two rows of one group. A group has as many pairs as rows, so that no large one decides alone.
pub(super) struct RowPairs {
    pairs: Vec<(usize, usize)>,
    /// The first rows again, each with some row of the whole table.
    by_chance: Vec<(usize, usize)>,
}

/// The shares of pairs that agree in one column.
#[derive(Clone, Copy)]
pub(super) struct Agreement {
    within: f64,
    /// Among rows that have nothing in common.
    pub by_chance: f64,
    pairs: f64,
}

impl RowPairs {
    /// The rows must be in random order, or neighbours would agree in whatever changes slowly.
    pub fn within(groups: &Partition) -> Self {
        let mut latest_rows = vec![None; groups.count()];
        let mut all_pairs = Vec::new();
        for (row, &group) in groups.of_rows().iter().enumerate() {
            if let Some(earlier_row) = latest_rows[group as usize].replace(row) {
                all_pairs.push((earlier_row, row));
            }
        }
        let pairs = evenly_spaced(&all_pairs, MOST_PAIRS);
        let rows = groups.of_rows().len();
        let by_chance = pairs.iter().map(|&(first, _)| (first, (first + rows / 2) % rows)).collect();
        Self { pairs, by_chance }
    }

    /// How they agree in a column, given as the groups of its values.
    pub fn agreement(&self, column: &Partition) -> Agreement {
        let values = column.of_rows();
        let count = self.pairs.len() as f64;
        let agreeing_share = |pairs: &[(usize, usize)]| {
            let agreeing = pairs.iter().filter(|&&(first, second)| values[first] == values[second]).count();
            agreeing as f64 / count
        };
        Agreement { within: agreeing_share(&self.pairs), by_chance: agreeing_share(&self.by_chance), pairs: count }
    }
}

impl Agreement {
    /// Cohen's κ: 0 at chance, and 1 if the column never changes.
    pub fn kappa(self) -> f64 {
        (self.within - self.by_chance) / (1.0 - self.by_chance)
    }

    pub fn never_changes(self) -> bool {
        self.kappa() >= 1.0 - MOST_CHANGES && self.pairs * (1.0 - self.by_chance) >= FEWEST_EXPECTED_CHANGES
    }

    /// By how many standard errors the pairs agree more than by chance.
    pub fn standard_errors(self) -> f64 {
        let variance = |share: f64| share * (1.0 - share) / self.pairs;
        (self.within - self.by_chance) / (variance(self.within) + variance(self.by_chance)).sqrt()
    }
}
