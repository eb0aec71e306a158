//! What a schema holds of the variables about the past of dated rows: lags, and statistics of windows. `derive` works
//! them out, and `docs/history.md` describes them.

mod in_schema;
mod span;
mod variable;

use serde::{Deserialize, Serialize};

pub use self::span::{Clock, Span};
pub(crate) use self::span::{DAY, HOUR, LONGEST, WEEK};
pub use self::variable::{Call, Past, Role, Source, Statistic, Window};
use super::column_info::ColumnInfo;
use super::zone::Zone;
use crate::{Error, Result};

/// The steps that count as recent where there is no season.
const RECENT_STEPS: i64 = 8;

/// Variables that one search asked for, after a look at the targets of its own rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    /// Those rows lie before this tick.
    pub end: i64,
    /// The names of the variables that no search of fewer rows had asked for.
    pub variables: Vec<String>,
}

/// How a model reads the past.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct History {
    /// The column of times.
    pub time: ColumnInfo,
    /// The columns that name a series.
    pub series: Vec<String>,
    /// The name of the target's column.
    pub target: String,
    /// What ticks are.
    pub clock: Clock,
    /// The usual ticks between two rows of a series; `None` for irregular events.
    pub step: Option<i64>,
    /// The lengths of the calendar's seasons that the training rows went through, ascending.
    pub seasons: Vec<i64>,
    /// The fewest ticks between a row and one that it reads.
    pub horizon: i64,
    /// The first tick of the training rows.
    pub start: i64,
    /// The variables, in the order of their columns.
    pub variables: Vec<Past>,
    /// Whether an empty window is missing, and does not fall back on the latest values of its series.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub leaves_gaps: bool,
    /// During a fit, the variables that not every search may read. A model has none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub requests: Vec<Request>,
}

impl History {
    /// So many ticks as a span, such as `7d`.
    pub fn span_text(&self, ticks: i64) -> String {
        self.clock.text(ticks, self.step)
    }

    /// The variable whose lag, or the length of whose window, is so many `ticks`.
    pub(crate) fn variable(&self, statistic: Statistic, source: Option<&Source>, ticks: i64) -> Past {
        let span = match statistic {
            Statistic::SincePrevious => None,
            Statistic::OnDate { month, day } => Some(format!("\"{month:02}-{day:02}\"")),
            _ => Some(format!("\"{}\"", self.span_text(ticks))),
        };
        let window = match statistic {
            Statistic::Lag | Statistic::LagWithGrowth | Statistic::After => Window::at(ticks),
            Statistic::Before => Window::at(-ticks),
            Statistic::OnDate { .. } => Window::at(0),
            Statistic::SincePrevious => self.all_known(),
            _ => self.window(ticks),
        };
        let arguments: Vec<String> = source.map(Source::text).into_iter().chain(span).collect();
        let name = format!("{}({})", statistic.name(), arguments.join(", "));
        let is_in_utc = self.has_changing_clock() && window.near < DAY && !statistic.is_known_ahead();
        Past { name, statistic, source: source.cloned(), window, is_in_utc, role: Role::Input }
    }

    /// Whether its rows lie hours apart on a wall clock with daylight saving. Days and weeks follow that clock, and
    /// `1h` is always the previous hour.
    fn has_changing_clock(&self) -> bool {
        let offset_varies = self.time.zone.as_ref().is_some_and(Zone::varies);
        self.clock == Clock::Wall && offset_varies && self.step.is_some_and(|step| step < DAY)
    }

    /// The `variables` that count on each clock, with the history as it is on that clock.
    pub fn by_clock<'a>(&self, variables: &[&'a Past]) -> Vec<(Self, Vec<&'a Past>)> {
        let (in_utc, others): (Vec<&Past>, Vec<&Past>) = variables.iter().partition(|past| past.is_in_utc);
        // Within the hour that comes twice, the wall clock cannot tell what is past.
        let horizon = if self.has_changing_clock() { self.horizon.max(HOUR) } else { self.horizon };
        let parts = [(Self { horizon, ..self.clone() }, others), (Self { clock: Clock::Utc, ..self.clone() }, in_utc)];
        parts.into_iter().filter(|(_, variables)| !variables.is_empty()).collect()
    }

    /// The variable that a formula calls for.
    pub fn called(&self, call: &Call) -> Result<Past> {
        let ticks = match call.span {
            Some(span) => self.clock.length(span, self.step)?,
            None => 0,
        };
        let past = self.variable(call.statistic, call.source.as_ref(), ticks);
        let is_too_early =
            if past.statistic.is_known_ahead() { self.reads_target(&past) } else { past.window.near < self.horizon };
        if is_too_early {
            let horizon = self.span_text(self.first_lag());
            return Err(Error::Usage(format!(
                "{} would read what is not yet known a horizon of {horizon} ahead",
                past.name
            )));
        }
        if self.clock == Clock::Months && matches!(past.statistic, Statistic::OnDate { .. }) {
            return Err(Error::Usage(format!("the rows are monthly, so {} names none of them", past.name)));
        }
        Ok(past)
    }

    /// The latest so many ticks that the horizon allows.
    fn window(&self, length: i64) -> Window {
        Window { near: self.horizon, far: Some(self.horizon + length - 1) }
    }

    /// All rows that the horizon allows.
    pub fn all_known(&self) -> Window {
        Window { near: self.horizon, far: None }
    }

    /// The length of time that counts as recent: the shortest season up to a week, or else a quarter of a year.
    pub(crate) fn recent_length(&self) -> i64 {
        let step = self.step.unwrap_or(self.clock.unit());
        match self.seasons.first() {
            Some(&season) if self.clock != Clock::Months && season <= WEEK => season,
            Some(&year) => at_least(year / 4, step).max(2 * step),
            None => RECENT_STEPS * step,
        }
    }

    /// The window of that length, over which growth is measured.
    pub fn recent(&self) -> Window {
        self.window(self.recent_length())
    }

    /// The shortest season of which a lag is a multiple. In a gap, it first falls back on the same point of that.
    pub fn season_of(&self, lag: i64) -> Option<i64> {
        self.seasons.iter().copied().find(|season| lag % season == 0)
    }

    /// The shortest lag that the horizon allows, which is a whole number of steps.
    pub fn first_lag(&self) -> i64 {
        self.step.map_or(self.horizon, |step| at_least(self.horizon, step))
    }

    /// The lag of the latest time at the same point of each season that the horizon allows.
    pub fn seasonal_lags(&self) -> impl Iterator<Item = i64> {
        self.seasons.iter().map(|&season| at_least(self.horizon, season))
    }

    /// A `forecast` in the role of a base.
    pub(crate) fn as_base(&self, forecast: &Past, role: Role) -> Past {
        let name = match (role, forecast.name.strip_prefix(Statistic::Mean.name())) {
            (_, Some(arguments)) => format!("recent_level{arguments}"),
            (Role::Base { shrinkage: Some(shrinkage), .. }, _) if shrinkage > 0.0 => {
                format!(
                    "base({:.2} * {} + {shrinkage:.2} * {})",
                    1.0 - shrinkage,
                    forecast.name,
                    self.recent_mean().name
                )
            }
            _ => format!("base({})", forecast.name),
        };
        Past { name, role, ..forecast.clone() }
    }

    /// The target's mean over the [`History::recent`] window.
    pub(crate) fn recent_mean(&self) -> Past {
        self.variable(Statistic::Mean, Some(&self.target_source()), self.recent_length())
    }

    /// The lag of a variable that repeats the last season.
    pub(crate) fn seasonal_lag_of(&self, past: &Past) -> Option<i64> {
        let is_lag = matches!(past.statistic, Statistic::Lag | Statistic::LagWithGrowth);
        self.seasonal_lags().find(|&lag| is_lag && lag == past.window.near)
    }

    /// The forecast that predictions start from, if there is one.
    pub fn base(&self) -> Option<&Past> {
        self.variables.iter().find(|past| past.role.is_base())
    }

    /// The target as a source.
    pub(crate) fn target_source(&self) -> Source {
        Source { column: self.target.clone(), level: None }
    }

    /// The forecasts of a number that take no model, each with its title. Irregular events have none.
    pub(crate) fn naive_forecasts(&self) -> Vec<(&'static str, Past)> {
        let of_target = |statistic, lag| self.variable(statistic, Some(&self.target_source()), lag);
        let mut forecasts =
            Vec::from_iter(self.step.map(|_| ("last value", of_target(Statistic::Lag, self.first_lag()))));
        for lag in self.seasonal_lags() {
            forecasts.push(("last season", of_target(Statistic::Lag, lag)));
            forecasts.push(("last season with growth", of_target(Statistic::LagWithGrowth, lag)));
        }
        forecasts
    }

    /// The age of the latest target that a row may read.
    pub(crate) fn age_of_target(&self) -> Past {
        let age = self.variable(Statistic::SincePrevious, Some(&self.target_source()), 0);
        Past { role: Role::Gauge, is_in_utc: false, ..age }
    }

    /// Whether a variable reads the target.
    pub fn reads_target(&self, past: &Past) -> bool {
        past.source.as_ref().is_some_and(|source| source.column == self.target)
    }

    /// The columns that any row must have to get these variables: the time, the series, and the inputs that they read.
    pub fn columns<'a>(&'a self, variables: &[&'a Past]) -> Vec<&'a str> {
        let sources = variables.iter().filter(|past| !self.reads_target(past)).filter_map(|past| past.source.as_ref());
        let inputs = sources.map(|source| &source.column);
        let mut names: Vec<&str> = Vec::new();
        for name in [&self.time.name].into_iter().chain(&self.series).chain(inputs) {
            if !names.contains(&name.as_str()) {
                names.push(name);
            }
        }
        names
    }

    /// How many ticks before a row these variables read, apart from `since_previous` and in gaps.
    pub fn reach(&self, variables: &[&Past]) -> Option<i64> {
        let far = |past: &&Past| match past.statistic {
            Statistic::LagWithGrowth => Some(past.window.near + self.recent().far?),
            statistic if statistic.is_known_ahead() => None,
            Statistic::Lag if past.is_shrunk() => {
                let season_before = self.season_of(past.window.near).map(|season| past.window.near + season);
                season_before.max(past.window.far).max(self.recent().far)
            }
            _ => past.window.far,
        };
        let far = variables.iter().filter_map(far).max()?;
        Some(match self.step {
            Some(step) if far >= step => far / step * step,
            _ => far + i64::from(self.horizon > 1),
        })
    }

    /// How many ticks before a row these variables stop reading, if any needs a history.
    pub fn nearest(&self, variables: &[&Past]) -> Option<i64> {
        let near = |past: &&Past| match past.statistic {
            _ if past.statistic == Statistic::LagWithGrowth || past.is_shrunk() => Some(self.first_lag()),
            statistic if statistic.is_known_ahead() => None,
            _ => Some(past.window.near.max(self.first_lag())),
        };
        variables.iter().filter_map(near).min()
    }
}

/// The least multiple of `step` that is no less than `ticks`.
fn at_least(ticks: i64, step: i64) -> i64 {
    (ticks + step - 1) / step * step
}
