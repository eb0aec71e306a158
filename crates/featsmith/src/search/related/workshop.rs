//! Works out aggregates on the sampled main rows, for all scouts. It knows nothing of the target, so what one scout
//! leaves here cannot inform another.

use std::sync::Arc;

use super::binned::Binned;
use super::grammar::Grammar;
use super::levels::Levels;
use crate::Result;
use crate::derive::related::{Branch, Selection, Tables};
use crate::table::Table;
use crate::table::related::{Aggregate, Condition, FieldId, RelatedVariable, Relations};
use crate::threads::{Memo, each};

/// The most selections and binned aggregates that are remembered.
const MOST_SELECTIONS: usize = 48;
const MOST_BINNED: usize = 20_000;

/// One table with several rows for a main row.
pub(super) struct Bench<'a> {
    pub branch: Branch<'a>,
    pub grammar: Grammar,
    selections: Memo<(Option<FieldId>, Vec<Condition>), Arc<Selection>>,
    levels: Memo<FieldId, Arc<Levels>>,
}

pub(super) struct Workshop<'a> {
    relations: &'a Relations,
    pub benches: Vec<Bench<'a>>,
    binned: Memo<Aggregate, Arc<Binned>>,
}

impl<'a> Workshop<'a> {
    pub fn new(relations: &'a Relations, tables: &'a Tables, main: &Table) -> Result<Self> {
        let bench = |table: usize| {
            let branch = Branch::new(relations, tables, main, table)?;
            let grammar = Grammar::new(relations, &branch)?;
            Ok(Bench { branch, grammar, selections: Memo::default(), levels: Memo::default() })
        };
        let with_several_rows = (0..relations.links.len()).filter(|&table| !relations.links[table].is_lookup);
        let benches = each(with_several_rows, bench).into_iter().collect::<Result<_>>()?;
        Ok(Self { relations, benches, binned: Memo::default() })
    }

    pub fn bench_of(&self, aggregate: &Aggregate) -> &Bench<'a> {
        self.benches
            .iter()
            .find(|bench| bench.branch.table == aggregate.table)
            .expect("a scout only tries these tables")
    }

    /// The nats of naming an aggregate.
    pub fn nats(&self, aggregate: &Aggregate) -> f64 {
        self.bench_of(aggregate).grammar.nats(aggregate)
    }

    pub fn variable(&self, aggregate: Aggregate) -> RelatedVariable {
        let nats = self.nats(&aggregate);
        self.relations.variable(aggregate, nats)
    }

    /// An aggregate on each sampled row.
    pub fn values(&self, aggregate: &Aggregate) -> Result<Vec<f64>> {
        let bench = self.bench_of(aggregate);
        bench.branch.aggregate(aggregate, &|field, conditions| bench.select(field, conditions))
    }

    pub fn binned(&self, aggregate: &Aggregate) -> Result<Arc<Binned>> {
        let make = || Ok(Arc::new(Binned::new(&self.values(aggregate)?)));
        self.binned.limited(MOST_BINNED).try_get(aggregate.clone(), make)
    }
}

impl Bench<'_> {
    /// As [`Branch::select`].
    pub fn select(&self, field: Option<FieldId>, conditions: &[&Condition]) -> Result<Arc<Selection>> {
        let key = (field, conditions.iter().copied().cloned().collect());
        self.selections.limited(MOST_SELECTIONS).try_get(key, || self.branch.select(field, conditions).map(Arc::new))
    }

    pub fn levels(&self, field: FieldId) -> Result<Arc<Levels>> {
        self.levels.try_get(field, || Levels::new(&self.branch, field).map(Arc::new))
    }
}
