//! Works out history variables for some rows, from those rows and any earlier ones.

use std::ops::Range;

use super::timeline::{Timeline, series_codes};
use crate::control::Watch;
use crate::table::history::{History, Past, Source, Statistic};
use crate::table::{Column, Kind, MISSING, Table, match_levels};
use crate::threads::each;
use crate::{Error, Result};

/// History variables on the rows that asked for them.
pub struct Recalled {
    /// A column for each variable.
    pub columns: Vec<Column>,
    /// The rows whose history is absent, ends too early or begins too late.
    pub lacking: usize,
}

impl History {
    /// The `variables` on the `rows`, which are history for each other. Where they have the target's column, that counts
    /// too. `earlier` rows come first where both have a series and time.
    pub fn recall(&self, variables: &[&Past], rows: &Table, earlier: Option<&Table>) -> Result<Recalled> {
        let tables: Vec<&Table> = earlier.into_iter().chain([rows]).collect();
        let mut ticks = match earlier {
            Some(earlier) => self.earlier_ticks(variables, earlier)?,
            None => Vec::new(),
        };
        let earlier_rows = ticks.len();
        ticks.extend(self.clock.ticks(rows.column(&self.time.name)?, &self.time)?);
        let timeline = Timeline::new(&series_codes(&tables, &self.series)?, &ticks, earlier_rows);
        let columns = self.derive(variables, &timeline, &tables, &Watch::default())?.into_iter().flatten().collect();
        let target = variables.iter().find(|past| self.reads_target(past)).and_then(|past| past.source.as_ref());
        let known = self.placed(target, &timeline, &tables)?;
        let served = self.served(variables, &timeline, &known);
        Ok(Recalled { columns, lacking: rows.rows() - served })
    }

    /// The ticks of the `earlier` rows, once it is sure that they have all that the variables read.
    fn earlier_ticks(&self, variables: &[&Past], earlier: &Table) -> Result<Vec<Option<i64>>> {
        let mut needed = self.columns(variables);
        if variables.iter().any(|past| self.reads_target(past)) {
            needed.push(&self.target);
        }
        for name in needed {
            earlier.column(name).map_err(in_history)?;
        }
        for source in variables.iter().filter_map(|past| past.source.as_ref()) {
            source.read(earlier.column(&source.column)?).map_err(in_history)?;
        }
        self.clock.ticks(earlier.column(&self.time.name)?, &self.time).map_err(in_history)
    }

    /// Each variable's column, or `None` for those that come after `watch` has stopped.
    pub(super) fn derive(
        &self,
        variables: &[&Past],
        timeline: &Timeline,
        tables: &[&Table],
        watch: &Watch,
    ) -> Result<Vec<Option<Column>>> {
        let mut columns = Vec::new();
        for alike in variables.chunk_by(|a, b| a.source == b.source) {
            let values =
                if watch.stopped() { None } else { Some(self.placed(alike[0].source.as_ref(), timeline, tables)?) };
            columns.extend(each(alike, |past| {
                watch.go_on()?;
                Some(self.derive_column(past, timeline, values.as_ref()?))
            }));
        }
        Ok(columns)
    }

    /// One variable's column, given its source's `values` at each place.
    fn derive_column(&self, past: &Past, timeline: &Timeline, values: &[f64]) -> Column {
        let mut derived = timeline.derive(past, values, self.clock.unit());
        if let Statistic::Level { typical, least } = past.statistic {
            for level in &mut derived {
                *level = if level.is_nan() { typical } else { level.max(least) };
            }
        }
        Column::numbers(&past.name, derived)
    }

    /// A source's value at each place of the timeline, or without one a 1 for each row.
    pub(super) fn placed(&self, source: Option<&Source>, timeline: &Timeline, tables: &[&Table]) -> Result<Vec<f64>> {
        let Some(source) = source else { return Ok(timeline.placed(|_| 1.0)) };
        let mut values = Vec::new();
        for table in tables {
            match table.column(&source.column) {
                Err(_) if source.column == self.target => values.resize(values.len() + table.rows(), f64::NAN),
                column => values.extend(source.read(column?)?),
            }
        }
        Ok(timeline.placed(|row| values[row]))
    }

    /// The rows that have their history, given the `known` values at each place. A gap inside a series is no lack.
    fn served(&self, variables: &[&Past], timeline: &Timeline, known: &[f64]) -> usize {
        let reach = self.reach(variables).unwrap_or(0);
        let nearest = variables.iter().map(|past| past.near.max(self.first_lag())).min().unwrap_or(0);
        let stretches = timeline.series.iter().filter_map(|places| KnownStretch::of(places, timeline, known));
        let earliest = stretches.map(|stretch| stretch.first).min().unwrap_or(0);
        let mut served = 0;
        for places in &timeline.series {
            let Some(stretch) = KnownStretch::of(places, timeline, known) else { continue };
            let is_served = |tick: i64| {
                stretch.first <= tick - self.horizon
                    && (self.step.is_none() || stretch.last >= tick - nearest)
                    && earliest <= (tick - reach).max(self.start)
            };
            let asking = places.clone().filter(|&place| timeline.rows[place] as usize >= timeline.earlier);
            served += asking.filter(|&place| is_served(timeline.ticks[place])).count();
        }
        served
    }
}

impl Source {
    /// Its number on each row of its `column`.
    fn read(&self, column: &Column) -> Result<Vec<f64>> {
        let Some(level) = &self.level else { return Ok(column.as_numbers(Kind::Number)?.to_vec()) };
        let (codes, levels) = column.as_categories();
        let matched = match_levels(&levels, std::slice::from_ref(level));
        let value = |&code: &u32| if code == MISSING { f64::NAN } else { matched[code as usize].is_some().into() };
        Ok(codes.iter().map(value).collect())
    }
}

/// The first and last tick at which a series has a value.
struct KnownStretch {
    first: i64,
    last: i64,
}

impl KnownStretch {
    /// That of the series at these `places`, if it has any of the `known` values.
    fn of(places: &Range<usize>, timeline: &Timeline, known: &[f64]) -> Option<Self> {
        let mut known_places = places.clone().filter(|&place| !known[place].is_nan());
        let first = known_places.next()?;
        let last = known_places.next_back().unwrap_or(first);
        Some(Self { first: timeline.ticks[first], last: timeline.ticks[last] })
    }
}

/// The same error, as one about the earlier rows.
fn in_history(error: Error) -> Error {
    match error {
        Error::Cell { row, column, problem } => {
            Error::Data(format!("the history's row {}, column `{column}`: {problem}", row + 1))
        }
        other => Error::Data(format!("in the history, {other}")),
    }
}
