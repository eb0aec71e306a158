//! The training rows in time, and what they settle of a history: its clock, step and seasons.

use std::collections::{BTreeSet, HashMap};

use super::seasons::{is_monthly, seasons, step};
use super::timeline::{Timeline, series_codes};
use crate::control::Watch;
use crate::table::history::{Clock, DAY, HOUR, History, Past, Role, Span};
use crate::table::{Column, ColumnInfo, Kind, Schema, Table, Zone, all_rows, evenly_spaced, gather};
use crate::{Error, Result};

/// Rows enough to tell what a column holds.
pub(super) const GLANCE: usize = 5000;
/// The steps that must be left for the folds after the first season, beside two horizons.
const FEWEST_STEPS: i64 = 10;
/// The windows over irregular events.
const WINDOWS: [i64; 8] = [HOUR / 60, HOUR / 6, HOUR, DAY, 7 * DAY, 30 * DAY, 90 * DAY, 365 * DAY];
/// The same on a clock of months.
const MONTHLY_WINDOWS: [i64; 3] = [3, 12, 36];
/// A window is too short if it holds an earlier row for less than this share of the rows.
const LEAST_FILLED: f64 = 0.02;

/// The training rows in the order of their series and time.
pub struct Survey<'a> {
    /// The inputs and the target.
    pub(super) table: &'a Table,
    pub(super) timeline: Timeline,
    /// What has been settled so far.
    pub history: History,
}

impl<'a> Survey<'a> {
    /// Finds the clock, step and seasons of the rows that count. The history has no variables yet.
    pub fn new(
        table: &'a Table,
        (time, series, target): (&str, &[String], &str),
        horizon: Option<Span>,
        counts: &dyn Fn(u32) -> bool,
    ) -> Result<Self> {
        let column = table.column(time)?;
        let info = learn_time(column)?;
        let codes = series_codes(&[table], series)?;
        let timeline_on = |clock: Clock| arrange(column, &clock.ticks(column, &info)?, &codes, counts);
        let wall = timeline_on(Clock::Wall)?;
        if wall.gaps().next().is_none() {
            let cure = if series.is_empty() { "" } else { "; name the series by fewer columns" };
            return Err(Error::Data(format!("no row has a history, since no series has two times in `{time}`{cure}")));
        }
        let clock = choose_clock(&wall, info.zone.as_ref());
        let timeline = if clock == Clock::Wall { wall } else { timeline_on(clock)? };
        let horizon = match horizon {
            Some(span) => clock.horizon(span)?,
            None => 1,
        };
        let history = History {
            time: info,
            series: series.to_vec(),
            target: target.to_owned(),
            clock,
            step: step(&timeline),
            seasons: Vec::new(),
            horizon,
            start: timeline.start(),
            variables: Vec::new(),
            leaves_gaps: false,
            requests: Vec::new(),
        };
        let mut survey = Self { table, timeline, history };
        if let Some(step) = survey.history.step {
            survey.history.seasons = seasons(clock, step, survey.length());
        }
        Ok(survey)
    }

    /// The rows under a history that was settled before.
    pub fn under(history: &History, table: &'a Table, counts: &dyn Fn(u32) -> bool) -> Result<Self> {
        let column = table.column(&history.time.name)?;
        let codes = series_codes(&[table], &history.series)?;
        let ticks = history.clock.ticks(column, &history.time)?;
        let timeline = arrange(column, &ticks, &codes, counts)?;
        Ok(Self { table, timeline, history: history.clone() })
    }

    /// The tick of each row; NaN for one that does not count.
    pub fn ticks(&self) -> Vec<f64> {
        let mut ticks = vec![f64::NAN; self.table.rows()];
        for (&row, &tick) in self.timeline.rows.iter().zip(&self.timeline.ticks) {
            ticks[row as usize] = tick as f64;
        }
        ticks
    }

    /// Each variable's column, or `None` for those that come after `watch` has stopped.
    pub fn derive(&self, variables: &[Past], watch: &Watch) -> Result<Vec<Option<Column>>> {
        let mut columns: HashMap<String, Column> = HashMap::new();
        for (history, variables) in self.history.by_clock(&Vec::from_iter(variables)) {
            let moved = (history.clock != self.history.clock).then(|| self.timeline_of(&history)).transpose()?;
            let derived = history.derive(&variables, moved.as_ref().unwrap_or(&self.timeline), &[self.table], watch)?;
            columns.extend(derived.into_iter().flatten().map(|column| (column.name.clone(), column)));
        }
        Ok(variables.iter().map(|past| columns.remove(&past.name)).collect())
    }

    /// The same rows on the clock of another `history`.
    fn timeline_of(&self, history: &History) -> Result<Timeline> {
        let ticks = self.ticks();
        Ok(Self::under(history, self.table, &|row| !ticks[row as usize].is_nan())?.timeline)
    }

    /// The first tick that has the longest seasonal lag among these `variables`: of those that half the time has, or of
    /// a base. Earlier rows are unlike any that a model will predict, and would teach it to do without that lag.
    pub fn warm_up<'p>(&self, variables: impl Iterator<Item = &'p Past>) -> i64 {
        let length = self.length();
        let waited_for = |past: &Past| {
            let lag = self.history.seasonal_lag_of(past)?;
            match past.role {
                Role::Input => (2 * lag <= length).then_some(lag),
                Role::Gauge => None,
                Role::Base { .. } => self.leaves_rows_for_folds(lag).then_some(lag),
            }
        };
        self.timeline.start() + variables.filter_map(waited_for).max().unwrap_or(0)
    }

    /// The length of the warm-up in a search with this `base`.
    pub(super) fn usual_warm_up(&self, base: Option<&Past>) -> i64 {
        let naive = Vec::from_iter(self.history.naive_forecasts().into_iter().map(|(_, past)| past));
        self.warm_up(naive.iter().chain(base)) - self.timeline.start()
    }

    /// Whether the rows that have a value at this lag can be cut into folds.
    pub(super) fn leaves_rows_for_folds(&self, lag: i64) -> bool {
        lag + 2 * self.history.first_lag() + FEWEST_STEPS * self.history.step.unwrap_or(0) <= self.length()
    }

    /// What the columns other than the target hold, by a few rows.
    pub fn glance_at_inputs(&self, categorical: &[String], ignore: &[String]) -> Result<Schema> {
        let rows = gather(&self.timeline.rows, &spaced(self.timeline.rows.len()));
        let ignore = [ignore, std::slice::from_ref(&self.history.target)].concat();
        Schema::learn(&self.table.take(&rows), None, categorical, &ignore).map_err(|error| error.among(&rows))
    }

    /// The ticks from the first row to the last.
    pub(super) fn length(&self) -> i64 {
        self.timeline.length()
    }

    /// The lengths of the windows, ascending. There is at least one.
    pub(super) fn windows(&self) -> Vec<i64> {
        match self.history.step {
            Some(step) => self.regular_windows(step),
            None => self.irregular_windows(),
        }
    }

    /// A few steps, the recent ones, each season that comes round twice, and four of any that the rows have room for
    /// four times.
    fn regular_windows(&self, step: i64) -> Vec<i64> {
        let history = &self.history;
        let length = self.length();
        let few_steps = if history.clock == Clock::Months { 3 } else { 4 };
        let mut windows = BTreeSet::from([step * few_steps]);
        let seasons = history.seasons.iter().copied().filter(|&season| 2 * season <= length + step);
        for season in seasons.chain([history.recent_length()]) {
            windows.insert(season);
            let longer = 4 * season;
            if 4 * longer <= length {
                windows.insert(longer);
            }
        }
        Vec::from_iter(windows)
    }

    /// The usual lengths, from the first that enough rows fill to the first that spans all rows.
    fn irregular_windows(&self) -> Vec<i64> {
        let length = self.length();
        let all = if self.history.clock == Clock::Months { &MONTHLY_WINDOWS[..] } else { &WINDOWS[..] };
        let filled_rows = |window: i64| self.timeline.gaps().filter(|&gap| gap <= window).count() as f64;
        let least_rows = LEAST_FILLED * self.timeline.ticks.len() as f64;
        let last = all.partition_point(|&window| window < length).min(all.len() - 1);
        let first = all.partition_point(|&window| filled_rows(window) < least_rows);
        all[first.min(last)..=last].to_vec()
    }
}

/// How the column of times is read, by a few of its rows. Its zone is that of all rows.
fn learn_time(column: &Column) -> Result<ColumnInfo> {
    let rows = spaced(column.rows());
    let sample = Table::new(vec![column.take(&rows)], rows.len())?;
    let mut schema = Schema::learn(&sample, None, &[], &[]).map_err(|error| error.among(&rows))?;
    let mut info = schema.columns.remove(0);
    if info.kind != Kind::Time {
        let time = &column.name;
        return Err(Error::Data(format!("`{time}` is to be the time, but it does not hold dates such as 2024-01-31")));
    }
    info.zone = Zone::of(column);
    info.missing = 0;
    Ok(info)
}

/// The clock that suits rows which lie so on the `wall` clock.
fn choose_clock(wall: &Timeline, zone: Option<&Zone>) -> Clock {
    if is_monthly(wall) {
        Clock::Months
    } else if zone.is_some_and(Zone::varies) && step(wall).is_none() && wall.gaps().any(|gap| gap % DAY != 0) {
        Clock::Utc
    } else {
        Clock::Wall
    }
}

/// A few of so many rows, evenly spaced.
fn spaced(rows: usize) -> Vec<u32> {
    evenly_spaced(&all_rows(rows), GLANCE)
}

/// The timeline of the rows that count, each of which must have a time.
fn arrange(column: &Column, ticks: &[Option<i64>], series: &[u32], counts: &dyn Fn(u32) -> bool) -> Result<Timeline> {
    let mut counted_ticks = Vec::with_capacity(ticks.len());
    for (row, &tick) in ticks.iter().enumerate() {
        if !counts(row as u32) {
            counted_ticks.push(None);
        } else if tick.is_some() {
            counted_ticks.push(tick);
        } else {
            return Err(column.fault(row, "the time is missing; fill it in, or leave the row out"));
        }
    }
    Ok(Timeline::new(series, &counted_ticks, 0))
}
