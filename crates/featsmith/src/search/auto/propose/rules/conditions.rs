//! A rule as conditions on bins, and the rows on which it holds.

use crate::search::auto::propose::screen::Binned;
use crate::search::auto::propose::state::State;

/// A rule's prior counts for this many rows.
pub(super) const PRIOR_ROWS: f32 = 8.0;

/// A test of a column's rule bins: above this bin or, for a category, in it. With `is_negated`, the reverse.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Condition {
    pub variable: u32,
    pub bin: u8,
    pub is_negated: bool,
}

impl Condition {
    /// Whether the condition holds in a bin, given the bins of its column.
    pub fn test_of_bins(self, binned: &Binned) -> impl Fn(u8) -> bool {
        let first = if binned.is_number() { self.bin + 1 } else { self.bin };
        let last = if binned.is_number() { u8::MAX } else { self.bin };
        let special = if binned.is_number() { binned.size as u8 - 1 } else { u8::MAX };
        let is_negated = self.is_negated;
        move |code: u8| (((first <= code) & (code <= last)) != is_negated) & (code != special)
    }
}

/// A rule: conditions that must all hold.
pub(super) type Conjunction = Vec<Condition>;

/// The rule less the condition at one position.
pub(super) fn without(rule: &[Condition], position: usize) -> Conjunction {
    [&rule[..position], &rule[position + 1..]].concat()
}

/// The rows of the screen on which all the conditions hold.
pub(super) fn covered_rows(rule: &[Condition], state: &State) -> Vec<u32> {
    let mut holds = vec![true; state.screen.data.rows()];
    for &condition in rule {
        let binned = state.rule_bins(condition.variable);
        let passes = condition.test_of_bins(binned);
        for (holds, &code) in holds.iter_mut().zip(&binned.codes) {
            *holds &= passes(code);
        }
    }
    // Every row is written and only some are kept, since a branch would be mispredicted for half of them.
    let mut rows = vec![0; holds.len()];
    let mut count = 0;
    for (row, holds) in (0..).zip(holds) {
        rows[count] = row;
        count += usize::from(holds);
    }
    rows.truncate(count);
    rows
}
