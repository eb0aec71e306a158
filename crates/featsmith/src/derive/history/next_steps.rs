//! The steps after the end of a history, and the rows that hold what is known of them.

use std::collections::{HashMap, HashSet};

use super::steps::UsualSteps;
use super::timeline::{Timeline, series_codes};
use crate::table::history::{Clock, DAY, History};
use crate::table::{Column, Table, Zone, civil, on_clock};
use crate::{Error, Result};

/// The most rows of a forecast.
const MOST_ROWS: usize = 100_000_000;

/// One step of one series.
#[derive(Clone, Copy)]
pub struct NextStep {
    /// The history's latest row of the series that has a target.
    pub latest_row: u32,
    tick: i64,
    /// Seconds since 1970 on the model's wall clock.
    pub clock: f64,
    /// The same in UTC, where the model knows its zone.
    pub instant: Option<f64>,
    /// Whether it lies past the horizon, and only tells the steps before it of its marks.
    pub is_extra: bool,
    /// Whether its series had ended before the history did.
    pub has_ended: bool,
}

impl NextStep {
    /// The seconds by which its clock is ahead of UTC, if that is known.
    pub fn offset(&self) -> Option<i32> {
        self.instant.map(|instant| (self.clock - instant).round() as i32)
    }
}

/// What a table has of the steps.
pub struct RowsOfSteps {
    /// For each step.
    pub rows: Vec<Vec<u32>>,
    /// How many of its series have no steps, since they have no history.
    pub unknown_series: usize,
}

/// The steps of all series, each series in the order of time.
pub struct NextSteps<'a> {
    history: &'a History,
    past: &'a Table,
    /// The steps.
    pub steps: Vec<NextStep>,
}

impl<'a> NextSteps<'a> {
    /// Those up to the horizon after the latest target of the `past`, and up to so many `extra` ticks further.
    pub fn new(history: &'a History, past: &'a Table, extra: i64) -> Result<Self> {
        let time = past.column(&history.time.name)?;
        let timeline =
            Timeline::new(&series_codes(&[past], &history.series)?, &history.clock.ticks(time, &history.time)?, 0);
        let step = history.step.filter(|&step| keeps_to(step, &timeline));
        let (Some(usual_steps), Some(step)) = (UsualSteps::new(history, &timeline), step) else {
            return Err(Error::Usage("irregular events have no next steps; give their rows to predict".to_owned()));
        };
        let target = past.column(&history.target)?;
        let has_target = |place: &usize| !target.is_missing(timeline.rows[*place] as usize);
        let latest_places: Vec<usize> =
            timeline.series.iter().filter_map(|places| places.clone().rfind(has_target)).collect();
        let Some(end) = latest_places.iter().map(|&place| timeline.ticks[place]).max() else {
            return Err(Error::Data(format!("no row of the history has both a time and `{}`", history.target)));
        };
        if latest_places.len().saturating_mul((history.first_lag() / step) as usize) > MOST_ROWS {
            return Err(Error::Data(format!("the forecast would have more than {MOST_ROWS} rows")));
        }
        let clocks = on_clock(time, history.time.notation, history.time.zone.as_ref())?;
        let clocks = clocks.cells.values().cloned().unwrap_or_default();
        let calendar = Calendar::new(history)?;

        let mut steps = Vec::new();
        for place in latest_places {
            let latest_row = timeline.rows[place];
            let latest_tick = timeline.ticks[place];
            // The series keeps its own day of the week or month.
            let resumption = latest_tick + (end - latest_tick) / step * step;
            let first = usual_steps.after(resumption).next().unwrap_or(resumption + step);
            let last = first.max(end + history.first_lag());
            let has_ended = usual_steps.after(latest_tick).next().is_some_and(|next| next <= end);
            for tick in usual_steps.after(resumption).take_while(|&tick| tick <= last + extra) {
                for (clock, instant) in calendar.times_at(tick, clocks[latest_row as usize]) {
                    steps.push(NextStep { latest_row, tick, clock, instant, is_extra: tick > last, has_ended });
                }
            }
        }
        Ok(Self { history, past, steps })
    }

    /// The rows of a `table` at each step's time that agree with it in those columns of the series that the table has.
    /// One calendar thus serves all series.
    pub fn rows_in(&self, table: &Table) -> Result<RowsOfSteps> {
        let history = self.history;
        let names: Vec<String> = history.series.iter().filter(|name| table.column(name).is_ok()).cloned().collect();
        let series = series_codes(&[self.past, table], &names)?;
        let (of_past, of_table) = series.split_at(self.past.rows());
        let ticks = history.clock.ticks(table.column(&history.time.name)?, &history.time)?;
        let first = self.steps.iter().map(|step| step.tick).min();
        let mut by_key: HashMap<(u32, Option<i64>), Vec<u32>> = HashMap::new();
        for (key, row) in of_table.iter().copied().zip(ticks).zip(0..).filter(|&((_, tick), _)| tick >= first) {
            by_key.entry(key).or_default().push(row);
        }
        let key_of = |step: &NextStep| (of_past[step.latest_row as usize], Some(step.tick));
        let mut rows = Vec::new();
        for twins in self.steps.chunk_by(|a, b| (a.latest_row, a.tick) == (b.latest_row, b.tick)) {
            match by_key.get(&key_of(&twins[0])) {
                // The hour that comes twice has its rows in order.
                Some(found) if found.len() == twins.len() => rows.extend(found.iter().map(|&row| vec![row])),
                found => rows.extend(twins.iter().map(|_| found.cloned().unwrap_or_default())),
            }
        }
        let known: HashSet<u32> = self.steps.iter().map(|step| key_of(step).0).collect();
        let unknown: HashSet<u32> =
            by_key.keys().map(|&(series, _)| series).filter(|series| !known.contains(series)).collect();
        Ok(RowsOfSteps { rows, unknown_series: unknown.len() })
    }

    /// Whether a column of the past never changes within a series, as a shop's region does not.
    pub fn is_fixed(&self, column: &Column) -> Result<bool> {
        let series = series_codes(&[self.past], &self.history.series)?;
        let mut first_cells = HashMap::new();
        let mut cells = series.iter().zip(0..).filter_map(|(series, row)| Some((series, column.text(row)?)));
        Ok(cells.all(|(series, cell)| *first_cells.entry(series).or_insert_with(|| cell.clone()) == cell))
    }
}

/// Whether nine gaps in ten are whole steps, which those of the 1st and 15th of each month are not.
fn keeps_to(step: i64, timeline: &Timeline) -> bool {
    10 * timeline.gaps().filter(|gap| gap % step != 0).count() <= timeline.gaps().count()
}

/// Turns ticks into times.
struct Calendar {
    clock: Clock,
    /// What the model's clock shows at an instant, if it knows its zone.
    to_wall: Option<Box<dyn Fn(f64) -> f64>>,
    has_hours: bool,
}

impl Calendar {
    fn new(history: &History) -> Result<Self> {
        let zone = history.time.zone.as_ref().filter(|zone| !matches!(zone, Zone::Local(_)));
        let convert = zone.map(Zone::converter).transpose()?;
        if convert.is_none() && history.clock == Clock::Utc {
            let name = &history.time.name;
            return Err(Error::Data(format!(
                "`{name}` had several offsets and no zone, so its next steps are unknown"
            )));
        }
        let to_wall =
            convert.map(|convert| Box::new(move |instant| convert(instant, Some(0))) as Box<dyn Fn(f64) -> f64>);
        Ok(Self { clock: history.clock, to_wall, has_hours: history.step.is_some_and(|step| step < DAY) })
    }

    /// The wall clock and any instant of each time at a tick: of none or two in the hour in which the clocks change.
    /// `latest` is the wall clock of the series' latest row.
    fn times_at(&self, tick: i64, latest: f64) -> Vec<(f64, Option<f64>)> {
        let seconds = if self.clock == Clock::Months { same_day_of_month(tick, latest) } else { tick as f64 / 1000.0 };
        let Some(to_wall) = &self.to_wall else { return vec![(seconds, None)] };
        if self.clock == Clock::Utc {
            return vec![(to_wall(seconds), Some(seconds))];
        }
        // The offsets of the days before and after are the only ones that the clock can have.
        let day = (DAY / 1000) as f64;
        let mut instants = [seconds - day, seconds + day].map(|near| seconds - (to_wall(near) - near)).to_vec();
        instants.dedup();
        if self.has_hours {
            instants.retain(|&instant| to_wall(instant) == seconds);
        } else {
            instants.sort_by_key(|&instant| to_wall(instant) != seconds);
            instants.truncate(1);
        }
        instants.into_iter().map(|instant| (to_wall(instant), Some(instant))).collect()
    }
}

/// The seconds since 1970, in the month of this tick, of the same day as the `latest` time, or the last day if that is
/// one.
fn same_day_of_month(tick: i64, latest: f64) -> f64 {
    let moved = |latest: jiff::civil::DateTime| {
        let months = tick - 12 * i64::from(latest.year()) - i64::from(latest.month());
        let later = latest.checked_add(jiff::Span::new().try_months(months).ok()?).ok()?;
        let later = if latest == latest.last_of_month() { later.last_of_month() } else { later };
        Some(later.duration_since(latest).as_secs_f64())
    };
    latest + civil(latest).and_then(moved).unwrap_or(f64::NAN)
}
