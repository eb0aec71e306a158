//! Which history variables a search gets to choose among.

use std::collections::BTreeSet;

use super::seasons::{echoes, is_monthly, seasons, step};
use super::span::{Clock, DAY, HOUR, Span};
use super::timeline::{Timeline, series_codes};
use super::{History, Past, Source, Statistic};
use crate::control::Watch;
use crate::table::{Column, Kind, Schema, Table, Zone, all_rows, sorted_levels, stats};
use crate::{Error, Result};

/// Rows enough to tell what a column holds.
const GLANCE: usize = 5000;
/// The most inputs, and the most classes, whose past is offered.
const MOST_SOURCES: usize = 10;
/// The windows over irregular events.
const WINDOWS: [i64; 8] = [HOUR / 60, HOUR / 6, HOUR, DAY, 7 * DAY, 30 * DAY, 90 * DAY, 365 * DAY];
/// A window is too short if it holds an earlier row for less than this share of the rows.
const LEAST_FILLED: f64 = 0.02;
/// Rows are counted unless this share of them come just one step after another.
const STEADY: f64 = 0.9;
/// The steps that stand for a season where there is none.
const SEASONLESS: i64 = 8;

/// The training rows in the order of their series and time.
pub struct Survey<'a> {
    /// The inputs and the target.
    table: &'a Table,
    timeline: Timeline,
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
        let some = spaced(table.rows());
        let alone = Table::new(vec![column.take(&some)], some.len())?;
        let mut info = Schema::learn(&alone, None, &[], &[]).map_err(|error| error.among(&some))?.columns.remove(0);
        if info.kind != Kind::Time {
            return Err(Error::Data(format!(
                "`{time}` is to be the time, but it does not hold dates such as 2024-01-31"
            )));
        }
        (info.zone, info.missing) = (Zone::of(column), 0);
        let codes = series_codes(&[table], series)?;
        let on = |clock: Clock| Ok::<_, Error>((clock, arrange(column, &clock.ticks(column, &info)?, &codes, counts)?));
        let (_, wall) = on(Clock::Wall)?;
        if wall.gaps().next().is_none() {
            let cure = if series.is_empty() { "" } else { "; name the series by fewer columns" };
            return Err(Error::Data(format!("no row has a history, since no series has two times in `{time}`{cure}")));
        }
        let shifts = matches!(info.zone, Some(Zone::Named(_) | Zone::Local(_)));
        let (clock, timeline) = match () {
            _ if is_monthly(&wall) => on(Clock::Months)?,
            _ if shifts && wall.gaps().any(|gap| gap % DAY != 0) => on(Clock::Utc)?,
            _ => (Clock::Wall, wall),
        };
        let history = History {
            time: info,
            series: series.to_vec(),
            target: target.to_owned(),
            clock,
            step: step(&timeline),
            seasons: Vec::new(),
            horizon: horizon.map_or(Ok(1), |span| clock.horizon(span))?,
            start: timeline.ticks.iter().copied().min().unwrap_or(0),
            variables: Vec::new(),
        };
        let mut survey = Self { table, timeline, history };
        survey.history.seasons = survey.history.step.map_or(Vec::new(), |step| seasons(clock, step, survey.length()));
        Ok(survey)
    }

    /// The rows under a history that was settled before.
    pub fn under(history: &History, table: &'a Table, counts: &dyn Fn(u32) -> bool) -> Result<Self> {
        let (column, codes) = (table.column(&history.time.name)?, series_codes(&[table], &history.series)?);
        let timeline = arrange(column, &history.clock.ticks(column, &history.time)?, &codes, counts)?;
        Ok(Self { table, timeline, history: history.clone() })
    }

    /// The tick of each row; NaN for one that does not count.
    pub fn ticks(&self) -> Vec<f64> {
        let mut ticks = vec![f64::NAN; self.table.rows()];
        self.timeline.rows.iter().zip(&self.timeline.ticks).for_each(|(&row, &tick)| ticks[row as usize] = tick as f64);
        ticks
    }

    /// Each variable's column, or `None` for those that come after `watch` has stopped.
    pub fn derive(&self, variables: &[Past], watch: &Watch) -> Result<Vec<Option<Column>>> {
        self.history.derive(&Vec::from_iter(variables), &self.timeline, &[self.table], watch)
    }

    /// The first tick that has the longest seasonal lag among these `variables`, of those that half the time has. Earlier
    /// rows are unlike any that a model will predict, and would teach it to do without that lag.
    pub fn warm_up<'p>(&self, variables: impl Iterator<Item = &'p Past>) -> i64 {
        let ticks = || self.timeline.ticks.iter().copied();
        let (first, last) = (ticks().min().unwrap_or(0), ticks().max().unwrap_or(0));
        let lags = variables.filter(|past| past.statistic == Statistic::Lag).map(|past| past.near);
        let is_seasonal = |lag: &i64| self.history.seasonal_lags().any(|seasonal| seasonal == *lag);
        first + lags.filter(is_seasonal).filter(|lag| 2 * lag <= last - first).max().unwrap_or(0)
    }

    /// The ticks from the first row to the last.
    fn length(&self) -> i64 {
        self.timeline.ticks.iter().max().map_or(0, |last| last - self.history.start)
    }

    /// The variables worth a try, about the target and about the numbers of the `inputs`.
    pub fn candidates(&self, inputs: &Schema, has_classes: bool) -> Result<Vec<Past>> {
        let (history, mut variables) = (&self.history, Vec::<Past>::new());
        let mut offer = |statistics: &[Statistic], source: Option<&Source>, lengths: &[i64]| {
            for (&statistic, &ticks) in statistics.iter().flat_map(|own| lengths.iter().map(move |ticks| (own, ticks)))
            {
                variables
                    .extend(Some(history.variable(statistic, source, ticks)).filter(|new| !variables.contains(new)));
            }
        };
        let (mut targets, windows) = (self.targets(has_classes)?, self.windows());
        let values = history.placed(targets.first(), &self.timeline, &[self.table])?;
        let mut others = self.inputs(inputs, &values)?;
        if targets.len() > 1 {
            others.splice(0..0, targets.drain(..));
        }
        let (target, spreads) = (targets.first(), [Statistic::Min, Statistic::Max, Statistic::Std]);
        let season = history.step.map(|step| history.seasons.first().copied().unwrap_or(SEASONLESS * step));
        let usual = [season.unwrap_or(windows[(windows.len() - 1) / 2])];
        if target.is_some() {
            offer(&[Statistic::Lag], target, &self.lags(&values));
            offer(&[Statistic::Mean], target, &windows);
            offer(if has_classes { &[] } else { &spreads }, target, &usual);
        }
        // A window that is still filling mostly tells how late the row is.
        let short = &windows[..windows.partition_point(|&window| 4 * window <= self.length()).max(1)];
        for source in others.iter().map(Some) {
            if history.step.is_some() {
                offer(&[Statistic::Lag], source, &Vec::from_iter(history.seasonal_lags().chain([history.first_lag()])));
                offer(&[Statistic::Mean], source, &[usual[0].min(short[short.len() - 1])]);
            } else {
                offer(&[Statistic::Mean], source, &[usual[0], windows[windows.len() - 1]]);
                offer(&[Statistic::Sum, Statistic::Max], source, &usual);
            }
        }
        let steady = self.timeline.gaps().filter(|&gap| Some(gap) == history.step).count() + self.timeline.series.len();
        if history.step.is_none() || (steady as f64) < STEADY * self.timeline.ticks.len() as f64 {
            offer(&[Statistic::Count], None, short);
            offer(&[Statistic::SincePrevious], None, &[0]);
        }
        Ok(variables)
    }

    /// The target; or the second of two classes; or each of the commonest classes.
    fn targets(&self, has_classes: bool) -> Result<Vec<Source>> {
        let source = |level| Source { column: self.history.target.clone(), level };
        if !has_classes {
            return Ok(vec![source(None)]);
        }
        let (codes, levels) = self.table.column(&self.history.target)?.take(&self.timeline.rows).as_categories();
        let mut classes = sorted_levels(&codes, &levels);
        if classes.len() > MOST_SOURCES {
            let mut counts = vec![0; levels.len()];
            codes.iter().for_each(|&code| counts.get_mut(code as usize).into_iter().for_each(|count| *count -= 1));
            classes.sort_by_cached_key(|class| levels.iter().position(|level| level == class).map(|at| counts[at]));
        }
        let first = usize::from(classes.len() == 2);
        Ok(classes.into_iter().skip(first).take(MOST_SOURCES).map(Some).map(source).collect())
    }

    /// The numbers that change within a series. Of too many, it keeps those that go most with the `target`.
    fn inputs(&self, schema: &Schema, target: &[f64]) -> Result<Vec<Source>> {
        let is_number = |&id: &u32| schema.variable(id).part.is_none() && schema.variable(id).levels().is_none();
        let (timeline, mut rated) = (&self.timeline, Vec::new());
        let later = timeline.series.iter().flat_map(|own| own.clone().map(|place| (place, own.start)));
        let places: Vec<(usize, usize)> = later.step_by(timeline.rows.len().div_ceil(GLANCE)).collect();
        for name in schema.ids().filter(is_number).map(|id| &schema.column_of(id).name) {
            let cells = self.table.column(name)?.as_numbers(Kind::Number)?;
            let cell = |place: usize| cells[timeline.rows[place] as usize];
            if places.iter().any(|&(place, first)| cell(place).total_cmp(&cell(first)).is_ne()) {
                let pairs = places.iter().map(|&(place, _)| (cell(place), target[place]));
                let (mut x, mut y): (Vec<f64>, Vec<f64>) = pairs.filter(|(x, y)| (x + y).is_finite()).unzip();
                _ = (stats::standardise(&mut x, None), stats::standardise(&mut y, None));
                rated.push((crate::linear::vector::dot(&x, &y).abs(), Source { column: name.clone(), level: None }));
            }
        }
        if rated.len() > MOST_SOURCES {
            rated.sort_by(|a, b| b.0.total_cmp(&a.0));
        }
        Ok(rated.into_iter().take(MOST_SOURCES).map(|(_, source)| source).collect())
    }

    /// The latest steps; the same point of the last two seasons; the latest steps as they were a season ago; and any
    /// other lag at which the target's `values` repeat themselves.
    fn lags(&self, values: &[f64]) -> Vec<i64> {
        let (history, first) = (&self.history, self.history.first_lag());
        let Some(step) = history.step else { return Vec::new() };
        let mut lags = BTreeSet::from([first, first + step, first + 2 * step]);
        for (lag, season) in history.seasonal_lags().zip(&history.seasons) {
            lags.extend([lag, lag + season, first + season]);
        }
        lags.extend(history.seasons.last().into_iter().flat_map(|season| [1, 2].map(|k| first + k * step + season)));
        let is_short = |lag: &i64| 3 * lag <= 2 * self.length();
        let mut lags: Vec<i64> = lags.into_iter().filter(|lag| *lag == first || is_short(lag)).collect();
        let open = (0..).map(|k| first + k * step).take_while(is_short);
        lags.extend(echoes(&self.timeline, values, &lags, open, history.seasons.first().copied().unwrap_or(step)));
        lags.sort_unstable();
        lags
    }

    /// The lengths of the windows, ascending. There is at least one.
    fn windows(&self) -> Vec<i64> {
        let (history, length) = (&self.history, self.length());
        if let Some(step) = history.step {
            let seasons = if history.seasons.is_empty() { &vec![SEASONLESS * step] } else { &history.seasons };
            let longer = seasons.iter().map(|season| 4 * season).filter(|window| 4 * window <= length);
            let few = step * if history.clock == Clock::Months { 3 } else { 4 };
            return Vec::from_iter(BTreeSet::from_iter(seasons.iter().copied().chain(longer).chain([few])));
        }
        let all = if history.clock == Clock::Months { &[3, 12, 36][..] } else { &WINDOWS[..] };
        let filled = |window: i64| self.timeline.gaps().filter(|&gap| gap <= window).count() as f64;
        let last = all.partition_point(|&window| window < length).min(all.len() - 1);
        let first = all.partition_point(|&window| filled(window) < LEAST_FILLED * self.timeline.ticks.len() as f64);
        all[first.min(last)..=last].to_vec()
    }

    /// The target's mean over the longest season or window, or over a longer one that lies nearer to it, as a level for
    /// predictions to be proportional to. There is one if it is positive and explains most of the target, as where series
    /// differ in size or grow. A model of the ratio then serves them all.
    pub fn level(&self) -> Result<Option<Past>> {
        let (history, source) = (&self.history, Source { column: self.history.target.clone(), level: None });
        let (values, windows) = (history.placed(Some(&source), &self.timeline, &[self.table])?, self.windows());
        let shortest = history.seasons.last().or(windows.last()).copied().unwrap_or(1);
        let tried = |length: i64| {
            let means = self.timeline.derive(&history.variable(Statistic::Mean, Some(&source), length), &values, 1);
            let pairs = self.timeline.rows.iter().map(|&row| means[row as usize]).zip(values.iter().copied());
            let (means, targets): (Vec<f64>, Vec<f64>) =
                pairs.filter(|(mean, target)| (mean + target).is_finite()).unzip();
            let errors: f64 = means.iter().zip(&targets).map(|(mean, target)| (mean - target).powi(2)).sum();
            (errors, length, means, targets)
        };
        let longer = windows.into_iter().filter(|&window| window > shortest).map(&tried);
        let (errors, length, means, targets) =
            longer.fold(tried(shortest), |best, next| if next.0 < best.0 { next } else { best });
        if 4 * means.len() < 3 * self.timeline.rows.len() || stats::range(&targets).0 < 0.0 {
            return Ok(None);
        }
        let variance = stats::mean_and_spread(&targets, None).1.powi(2);
        let [low, typical] = [0.01, 0.5].map(|share| stats::round_digits(stats::quantile(&means, None, share), 3));
        let level = Statistic::Level { typical, least: stats::round_digits(low / 100.0, 1) };
        let is_telling = low > 0.0 && 2.0 * errors < variance * targets.len() as f64;
        Ok(is_telling.then(|| history.variable(level, Some(&source), length)))
    }

    /// What the columns other than the target hold, by a few rows.
    pub fn glance_at_inputs(&self, categorical: &[String], ignore: &[String]) -> Result<Schema> {
        let rows = crate::table::gather(&self.timeline.rows, &spaced(self.timeline.rows.len()));
        let ignore = [ignore, std::slice::from_ref(&self.history.target)].concat();
        Schema::learn(&self.table.take(&rows), None, categorical, &ignore).map_err(|error| error.among(&rows))
    }
}

/// A few of so many rows, evenly spaced.
fn spaced(rows: usize) -> Vec<u32> {
    all_rows(rows).into_iter().step_by(rows.div_ceil(GLANCE).max(1)).collect()
}

/// The timeline of the rows that count, each of which must have a time.
fn arrange(column: &Column, ticks: &[Option<i64>], series: &[u32], counts: &dyn Fn(u32) -> bool) -> Result<Timeline> {
    if let Some(row) = (0..ticks.len()).find(|&row| ticks[row].is_none() && counts(row as u32)) {
        return Err(column.fault(row, "the time is missing; fill it in, or leave the row out"));
    }
    let ticks: Vec<Option<i64>> = ticks.iter().zip(0..).map(|(tick, row)| tick.filter(|_| counts(row))).collect();
    Ok(Timeline::new(series, &ticks, 0))
}
