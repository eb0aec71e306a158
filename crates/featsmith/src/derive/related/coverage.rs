//! How well a related table covers some main rows.

use serde::{Deserialize, Serialize};

use super::branch::Branch;
use crate::Result;

/// What shows that a table is out of date, or that its keys are written in another way. Those of parts merge.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Coverage {
    /// The position of the table's link.
    pub table: usize,
    /// The number of main rows.
    pub main_rows: usize,
    /// How many of them see a row of the table.
    pub matched: usize,
    /// The latest cutoff.
    pub latest_cutoff: i64,
    /// The table's own times before that cutoff.
    pub times: Option<Times>,
}

/// Some ticks.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Times {
    /// How many there are.
    pub count: usize,
    /// The earliest.
    pub first: i64,
    /// The latest.
    pub last: i64,
}

impl Coverage {
    /// Adds those of further main rows to a list that has each table once.
    pub fn merge_into(all: &mut Vec<Self>, further: Vec<Self>) {
        for coverage in further {
            match all.iter_mut().find(|earlier| earlier.table == coverage.table) {
                Some(earlier) => earlier.merge(&coverage),
                None => all.push(coverage),
            }
        }
    }

    fn merge(&mut self, other: &Self) {
        self.main_rows += other.main_rows;
        self.matched += other.matched;
        self.latest_cutoff = self.latest_cutoff.max(other.latest_cutoff);
        self.times = self.times.into_iter().chain(other.times).reduce(joined);
    }
}

impl Branch<'_> {
    pub(super) fn coverage(&self) -> Result<Coverage> {
        let counts = self.counts(&self.select(None, &[])?, None);
        let latest_cutoff = self.cutoffs.iter().copied().max().unwrap_or(i64::MIN);
        let dated = self.relations.dated_by(self.table);
        let seconds = dated.map(|table| self.seconds_of(table)).transpose()?.flatten().unwrap_or_default();
        let ticks = seconds.iter().filter_map(|&seconds| self.relations.clock.tick(seconds));
        Ok(Coverage {
            table: self.table,
            main_rows: self.main_rows(),
            matched: counts.iter().filter(|&&count| count > 0.0).count(),
            latest_cutoff,
            times: ticks
                .filter(|&tick| tick < latest_cutoff)
                .map(|tick| Times { count: 1, first: tick, last: tick })
                .reduce(joined),
        })
    }

    /// The most ticks between a cutoff and the latest position before it, of whatever key.
    pub(super) fn longest_silence(&self) -> i64 {
        let mut ticks = self.ticks.to_vec();
        ticks.sort_unstable();
        let latest_before = |cutoff: i64| ticks[..ticks.partition_point(|&tick| tick < cutoff)].last();
        self.cutoffs.iter().filter_map(|&cutoff| Some(cutoff - latest_before(cutoff)?)).max().unwrap_or(0)
    }
}

fn joined(some: Times, others: Times) -> Times {
    Times { count: some.count + others.count, first: some.first.min(others.first), last: some.last.max(others.last) }
}
