//! Works out history variables for some rows, from those rows and any earlier ones.

use super::shortfall::Shortfall;
use super::statistics::Readings;
use super::timeline::{Timeline, series_codes};
use crate::control::Watch;
use crate::table::history::{History, Past, Source};
use crate::table::{Column, Kind, MISSING, Table, match_levels};
use crate::threads::each;
use crate::{Error, Result};

/// History variables on the rows that asked for them.
pub struct Recalled {
    /// A column for each variable.
    pub columns: Vec<Column>,
    /// The rows that had too little to read.
    pub shortfall: Shortfall,
}

impl History {
    /// The `variables` on the `rows`, which are history for each other. Where they have the target's column, that
    /// counts too. `earlier` rows come first where both have a series and time.
    pub fn recall(&self, variables: &[&Past], rows: &Table, earlier: Option<&Table>) -> Result<Recalled> {
        let tables: Vec<&Table> = earlier.into_iter().chain([rows]).collect();
        if let Some(earlier) = earlier {
            self.check_earlier(variables, earlier)?;
        }
        let series = series_codes(&tables, &self.series)?;
        let timeline = self.timeline(&series, rows, earlier)?;
        let mut columns = Vec::new();
        for (history, variables) in self.by_clock(variables) {
            let moved = (history.clock != self.clock).then(|| history.timeline(&series, rows, earlier)).transpose()?;
            let derived =
                history.derive(&variables, moved.as_ref().unwrap_or(&timeline), &tables, &Watch::default())?;
            columns.extend(derived.into_iter().flatten());
        }
        let sources =
            variables.iter().filter(|past| !past.statistic.is_known_ahead()).filter_map(|past| past.source.as_ref());
        let scarcest = sources.min_by_key(|source| source.column != self.target);
        let known = self.placed(scarcest, &timeline, &tables)?;
        Ok(Recalled { columns, shortfall: Shortfall::new(self, variables, &timeline, &known, rows.rows()) })
    }

    /// That of the `earlier` rows and then the `rows`, which have these `series`.
    fn timeline(&self, series: &[u32], rows: &Table, earlier: Option<&Table>) -> Result<Timeline> {
        let ticks_of = |table: &Table| self.clock.ticks(table.column(&self.time.name)?, &self.time);
        let mut ticks = earlier.map_or(Ok(Vec::new()), ticks_of).map_err(in_history)?;
        let earlier_rows = ticks.len();
        ticks.extend(ticks_of(rows)?);
        Ok(Timeline::new(series, &ticks, earlier_rows))
    }

    /// Refuses `earlier` rows that lack something which the variables read.
    fn check_earlier(&self, variables: &[&Past], earlier: &Table) -> Result<()> {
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
        Ok(())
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
                let readings = Readings { history: self, timeline, values: values.as_ref()? };
                let on_rows = timeline.on_rows(&readings.variable(past));
                Some(Column::numbers(&past.name, on_rows.into_iter().map(|value| past.role.settled(value)).collect()))
            }));
        }
        Ok(columns)
    }

    /// A source's value at each place of the timeline, or without one a 1 for each row. Only the first of the tables,
    /// which is the history if there is one, must have an input's column.
    pub(super) fn placed(&self, source: Option<&Source>, timeline: &Timeline, tables: &[&Table]) -> Result<Vec<f64>> {
        let Some(source) = source else { return Ok(timeline.placed(|_| 1.0)) };
        let mut values = Vec::new();
        for (position, table) in tables.iter().enumerate() {
            let may_lack = position > 0 || source.column == self.target;
            match table.column(&source.column) {
                Err(_) if may_lack => values.resize(values.len() + table.rows(), f64::NAN),
                column => values.extend(source.read(column?)?),
            }
        }
        Ok(timeline.placed(|row| values[row]))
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

/// The same error, as one about the earlier rows.
fn in_history(error: Error) -> Error {
    match error {
        Error::Cell { row, column, problem } => {
            Error::Data(format!("the history's row {}, column `{column}`: {problem}", row + 1))
        }
        other => Error::Data(format!("in the history, {other}")),
    }
}
