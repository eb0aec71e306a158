//! The rows of one related table, joined along its path and sorted so that any window of a main row is one run.

use std::sync::Arc;

use super::keys::{Buckets, Matched, at, run};
use super::{Tables, in_table};
use crate::memory::claim;
use crate::table::related::{FieldId, Link, Relations};
use crate::table::{Cells, Column, Kind, MISSING, Table, all_rows, gather, without};
use crate::threads::Memo;
use crate::{Error, Result};

/// The most rows that a join along many-to-many links may have beyond those of its table.
const MOST_ADDED_ROWS: usize = 100_000_000;
/// The tick of a row without a time, which no cutoff comes after.
pub(super) const NEVER: i64 = i64::MAX;

/// A table's rows as some main rows see them. A *position* is one of its rows with one row of each ancestor. A *group*
/// holds the positions of one key of the main table, in the order of their times. Positions that no main row may see
/// are left out, so that not even the choices of a search depend on them.
pub struct Branch<'a> {
    pub(super) relations: &'a Relations,
    pub(super) tables: &'a Tables,
    /// The position of the table's link.
    pub table: usize,
    /// Each main row's cutoff. Without any, all are [`NEVER`].
    pub(super) cutoffs: Arc<Vec<i64>>,
    /// The main rows of each group, in the order of their cutoffs.
    pub(super) visits: Buckets,
    /// Where each group's positions start, and where the last one's end.
    pub(super) starts: Arc<Vec<u32>>,
    /// Each position's time. It is empty where no table on the path has one.
    pub(super) ticks: Arc<Vec<i64>>,
    /// For each table that has been joined, its row at each position.
    rows: Memo<usize, Arc<Vec<u32>>>,
    values: Memo<FieldId, Arc<Vec<f64>>>,
    pub(super) known: Memo<Vec<usize>, Option<Arc<Vec<i64>>>>,
}

/// Positions on their way into a [`Branch`].
struct Positions {
    starts: Vec<u32>,
    /// For each table of the path so far, its row at each position.
    rows: Vec<Vec<u32>>,
}

impl<'a> Branch<'a> {
    /// Joins the table at this position of the links to `main`.
    pub fn new(relations: &'a Relations, tables: &'a Tables, main: &Table, table: usize) -> Result<Self> {
        let path = relations.path(table);
        let first = &relations.links[path[0]];
        let has_cutoff = relations.cutoff.as_ref().is_some_and(|cutoff| main.column(&cutoff.column.name).is_ok());
        let cutoffs = if has_cutoff { relations.cutoffs(main)? } else { None };
        let cutoffs = cutoffs.unwrap_or_else(|| Arc::new(vec![NEVER; main.rows()]));

        let (matched, of_keys) = tables.matched(first, main)?;
        let mut visits = Buckets::new(&matched.of_parent, matched.count);
        for group in 0..matched.count {
            visits.rows[run(&visits.starts, group)].sort_by_key(|&row| cutoffs[row as usize]);
        }
        drop(matched);
        let mut positions = Positions { starts: of_keys.starts, rows: vec![of_keys.rows] };
        for pair in path.windows(2) {
            let parent = tables.named(&relations.links[pair[0]].name)?;
            positions = positions.expanded(&relations.links[pair[1]], parent, tables)?;
        }

        let mut branch = Self {
            relations,
            tables,
            table,
            cutoffs,
            visits,
            starts: Arc::default(),
            ticks: Arc::default(),
            rows: Memo::default(),
            values: Memo::default(),
            known: Memo::default(),
        };
        if relations.dated_by(table).is_some() {
            (positions, branch.ticks) = branch.visible_in_order(positions, &path)?;
        }
        branch.starts = Arc::new(positions.starts);
        for (table, rows) in path.into_iter().zip(positions.rows) {
            branch.rows.get(table, || Arc::new(rows));
        }
        Ok(branch)
    }

    /// The positions that some main row of their group may see, by time, and those times.
    fn visible_in_order(&self, positions: Positions, path: &[usize]) -> Result<(Positions, Arc<Vec<i64>>)> {
        let mut dated = Vec::new();
        for (&table, rows) in path.iter().zip(&positions.rows) {
            dated.extend(self.seconds_of(table)?.map(|seconds| (seconds, rows)));
        }
        let clock = self.relations.clock;
        let tick_at = |(seconds, rows): &(Arc<Vec<f64>>, &Vec<u32>), position: usize| {
            clock.tick(seconds[rows[position] as usize]).unwrap_or(NEVER)
        };
        let (own, ancestors) = dated.split_last().expect("a table on the path has a time");
        let count = own.1.len();
        claim::<[u32; 3]>(count);
        let mut starts = vec![0];
        let mut order = Vec::with_capacity(count);
        let mut ticks = Vec::with_capacity(count);
        let mut of_group = Vec::new();
        for group in 0..positions.starts.len() - 1 {
            let latest_cutoff = self.visits.of(group as u32).last().map_or(i64::MIN, |&row| self.cutoffs[row as usize]);
            of_group.clear();
            of_group.extend(run(&positions.starts, group).map(|position| (tick_at(own, position), position as u32)));
            of_group.retain(|&(tick, position)| {
                let is_early = |ancestor| tick_at(ancestor, position as usize) < latest_cutoff;
                tick < latest_cutoff && ancestors.iter().all(is_early)
            });
            of_group.sort_unstable();
            ticks.extend(of_group.iter().map(|&(tick, _)| tick));
            order.extend(of_group.iter().map(|&(_, position)| position));
            starts.push(order.len() as u32);
        }
        let rows = positions.rows.iter().map(|rows| gather(rows, &order)).collect();
        Ok((Positions { starts, rows }, Arc::new(ticks)))
    }

    /// The time of each row of a table, if it has one.
    pub(super) fn seconds_of(&self, table: usize) -> Result<Option<Arc<Vec<f64>>>> {
        let link = &self.relations.links[table];
        let Some(time) = &link.time else { return Ok(None) };
        let seconds = self.relations.clock.seconds(self.tables.column(&link.name, &time.name)?, time);
        seconds.map(Some).map_err(|error| in_table(&link.name, error))
    }

    /// The number of positions.
    pub fn positions(&self) -> usize {
        self.starts.last().map_or(0, |&end| end as usize)
    }

    /// The number of main rows.
    pub fn main_rows(&self) -> usize {
        self.cutoffs.len()
    }

    /// At each position, the row of a table that this one [can read](Relations::can_read), or else [`MISSING`].
    pub(super) fn rows_of(&self, table: usize) -> Result<Arc<Vec<u32>>> {
        self.rows.try_get(table, || {
            let link = &self.relations.links[table];
            let parent = link.parent.expect("the first table of the path has been joined");
            let (matched, of_keys) =
                self.tables.matched(link, self.tables.named(&self.relations.links[parent].name)?)?;
            let row_of = |&row: &u32| of_keys.of(at(&matched.of_parent, row)).first().copied().unwrap_or(MISSING);
            Ok(Arc::new(self.rows_of(parent)?.iter().map(row_of).collect()))
        })
    }

    /// A column of a related table, as it was given.
    pub(super) fn given(&self, field: FieldId) -> Result<&'a Column> {
        self.tables.column(&self.relations.links[field.table].name, &self.relations.field(field).column.name)
    }

    /// A column's number at each position, or the code of its level, or its seconds. A special value is missing.
    pub fn values(&self, field: FieldId) -> Result<Arc<Vec<f64>>> {
        self.values.try_get(field, || {
            let info = &self.relations.field(field).column;
            let column = self.given(field)?;
            let rows = self.rows_of(field.table)?;
            claim::<f64>(rows.len());
            if let Some((codes, _)) = self.levels(field)? {
                let code_of = |&row: &u32| Some(at(codes, row)).filter(|&code| code != MISSING);
                return Ok(Arc::new(rows.iter().map(|row| code_of(row).map_or(f64::NAN, f64::from)).collect()));
            }
            let numbers = match info.kind {
                Kind::Time => self.relations.clock.seconds(column, info),
                _ => column.as_numbers(Kind::Number),
            };
            let numbers = numbers.map_err(|error| in_table(&self.relations.links[field.table].name, error))?;
            let values = Arc::new(rows.iter().map(|&row| *numbers.get(row as usize).unwrap_or(&f64::NAN)).collect());
            Ok(without(
                &values,
                if info.kind == Kind::Time { &info.spellings.missing_times } else { &info.special_values },
            ))
        })
    }

    /// The codes and levels of a category that is given as text.
    pub fn levels(&self, field: FieldId) -> Result<Option<(&'a [u32], &'a [String])>> {
        Ok(match &self.given(field)?.cells {
            Cells::Categories { codes, levels } if self.relations.field(field).is_category => Some((codes, levels)),
            _ => None,
        })
    }
}

impl Positions {
    /// Each position once for every row that it has in the table of `link`, whose `parent` was joined last.
    fn expanded(self, link: &Link, parent: &Table, tables: &Tables) -> Result<Self> {
        let (matched, of_keys) = tables.matched(link, parent)?;
        let parent_rows = self.rows.last().expect("the first table has been joined");
        let children = |position: usize| of_keys.of(matched.of_parent[parent_rows[position] as usize]);
        let count: usize = (0..parent_rows.len()).map(|position| children(position).len()).sum();
        if count > matched.of_own.len() + MOST_ADDED_ROWS {
            return Err(Error::Data(format!(
                "joining `{}` to its parent repeats its rows {count} times in all, and the limit is {MOST_ADDED_ROWS}; \
                 summarise it by its key first, or check that key",
                link.name
            )));
        }
        claim::<u32>(count * (self.rows.len() + 2));
        let mut starts = vec![0];
        let mut sources = Vec::with_capacity(count);
        let mut own = Vec::with_capacity(count);
        for group in 0..self.starts.len() - 1 {
            for position in run(&self.starts, group) {
                own.extend_from_slice(children(position));
                sources.resize(own.len(), position as u32);
            }
            starts.push(own.len() as u32);
        }
        let mut rows: Vec<Vec<u32>> = self.rows.iter().map(|rows| gather(rows, &sources)).collect();
        rows.push(own);
        Ok(Self { starts, rows })
    }
}

impl Tables {
    /// The keys of a table against those of its `parent`, and its rows by key. It refuses a lookup that repeats a key.
    pub(super) fn matched(&self, link: &Link, parent: &Table) -> Result<(Matched, Buckets)> {
        let mut pairs = Vec::new();
        for key in &link.keys {
            pairs.push((parent.column(&key.parent)?, self.column(&link.name, &key.own)?));
        }
        let matched = Matched::new(&pairs);
        let of_keys = Buckets::new(&matched.of_own, matched.count);
        let repeated = || all_rows(matched.count).into_iter().find_map(|code| of_keys.of(code).get(1).copied());
        if link.is_lookup
            && let Some(row) = repeated()
        {
            let cells: Vec<String> = pairs.iter().filter_map(|(_, own)| own.text(row as usize)).collect();
            return Err(Error::Data(format!(
                "related table `{}` has several rows for the key {}, but the model reads it as a lookup, which has \
                 one row for each key; remove the repeats, or fit again",
                link.name,
                cells.join(", ")
            )));
        }
        Ok((matched, of_keys))
    }
}
