//! Works out history variables for some rows, from those rows and any earlier ones.

use super::timeline::{Timeline, series_codes};
use super::{History, Past, Source, Statistic};
use crate::control::Watch;
use crate::table::{Column, Table};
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
        let reads_target = variables.iter().any(|past| self.reads_target(past));
        let in_history = |error: Error| match error {
            Error::Cell { row, column, problem } => {
                Error::Data(format!("the history's row {}, column `{column}`: {problem}", row + 1))
            }
            other => Error::Data(format!("in the history, {other}")),
        };
        let tables: Vec<&Table> = earlier.into_iter().chain([rows]).collect();
        let mut ticks = Vec::new();
        if let Some(earlier) = earlier {
            for name in self.columns(variables).into_iter().chain(reads_target.then_some(self.target.as_str())) {
                earlier.column(name).map_err(in_history)?;
            }
            for source in variables.iter().filter_map(|past| past.source.as_ref()) {
                source.read(earlier.column(&source.column)?).map_err(in_history)?;
            }
            ticks = self.clock.ticks(earlier.column(&self.time.name)?, &self.time).map_err(in_history)?;
        }
        let told = ticks.len();
        ticks.extend(self.clock.ticks(rows.column(&self.time.name)?, &self.time)?);
        let timeline = Timeline::new(&series_codes(&tables, &self.series)?, &ticks, told);
        let columns = self.derive(variables, &timeline, &tables, &Watch::default())?.into_iter().flatten().collect();
        let telling = variables.iter().find(|past| self.reads_target(past)).and_then(|past| past.source.as_ref());
        let served = self.served(variables, &timeline, &self.placed(telling, &timeline, &tables)?);
        Ok(Recalled { columns, lacking: rows.rows() - served })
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
            let values = watch.go_on().map(|()| self.placed(alike[0].source.as_ref(), timeline, tables)).transpose()?;
            columns.extend(each(alike, |past| {
                let mut derived = timeline.derive(past, watch.go_on().and(values.as_ref())?, self.clock.unit());
                if let Statistic::Level { typical, least } = past.statistic {
                    derived
                        .iter_mut()
                        .for_each(|level| *level = if level.is_nan() { typical } else { level.max(least) });
                }
                Some(Column::numbers(&past.name, derived))
            }));
        }
        Ok(columns)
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
        let (ticks, reach) = (&timeline.ticks, self.reach(variables).unwrap_or(0));
        let ends = |own: &std::ops::Range<usize>| {
            let mut places = own.clone().filter(|&place| !known[place].is_nan());
            places.next().map(|first| (ticks[first], ticks[places.next_back().unwrap_or(first)]))
        };
        let start = timeline.series.iter().filter_map(ends).map(|ends| ends.0).min().unwrap_or(0);
        let nearest = variables.iter().map(|past| past.near.max(self.first_lag())).min().unwrap_or(0);
        let served = |own: &std::ops::Range<usize>| {
            let (first, last) = ends(own)?;
            let is_served = |tick: i64| {
                first <= tick - self.horizon
                    && (self.step.is_none() || last >= tick - nearest)
                    && start <= (tick - reach).max(self.start)
            };
            let asking = own.clone().filter(|&place| timeline.rows[place] as usize >= timeline.earlier);
            Some(asking.filter(|&place| is_served(ticks[place])).count())
        };
        timeline.series.iter().filter_map(served).sum()
    }
}
