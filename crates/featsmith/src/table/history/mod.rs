//! What a schema holds of the variables about the past of dated rows: lags, and statistics of windows. `derive` works
//! them out, and `docs/history.md` describes them.

mod in_schema;
mod span;

use serde::{Deserialize, Serialize};

pub use self::span::{Clock, Span};
pub(crate) use self::span::{DAY, HOUR, LONGEST};
use super::column_info::ColumnInfo;
use super::quoting::quote_name;
use crate::{Error, Result};

/// What a variable makes of the rows in its window.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Statistic {
    /// The value at one earlier time, or the mean of several.
    Lag,
    /// The mean.
    Mean,
    /// The sum.
    Sum,
    /// The least.
    Min,
    /// The greatest.
    Max,
    /// The root of the mean squared deviation.
    Std,
    /// The number of rows.
    Count,
    /// The time since the latest row, in [`Clock::unit`]s.
    SincePrevious,
    /// A mean that serves as the exposure, and so is always positive.
    Level {
        /// Its value where the window is empty.
        typical: f64,
        /// Its floor.
        least: f64,
    },
}

impl Statistic {
    /// Those that a formula may call.
    pub const NAMES: [(&str, Self); 8] = [
        ("lag", Self::Lag),
        ("window_mean", Self::Mean),
        ("window_sum", Self::Sum),
        ("window_min", Self::Min),
        ("window_max", Self::Max),
        ("window_std", Self::Std),
        ("window_count", Self::Count),
        ("since_previous", Self::SincePrevious),
    ];

    /// The function's name.
    pub fn name(self) -> &'static str {
        let named = Self::NAMES.iter().find(|(_, statistic)| *statistic == self);
        named.map_or("recent_level", |(name, _)| name)
    }

    /// Whether it reads a column, and not only the times.
    pub fn has_source(self) -> bool {
        !matches!(self, Self::Count | Self::SincePrevious)
    }
}

/// What a variable reads of each earlier row: a number, or whether a column has one level.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Source {
    /// The target or an input.
    pub column: String,
    /// The level that counts as 1.
    pub level: Option<String>,
}

impl Source {
    fn text(&self) -> String {
        let column = quote_name(&self.column);
        match self.level.as_deref() {
            Some(level) => format!("{column} == {}", serde_json::Value::from(level)),
            None => column,
        }
    }
}

/// A history variable as a formula calls it.
#[derive(Clone, Debug)]
pub struct Call {
    /// The function.
    pub statistic: Statistic,
    /// Its first argument, if it reads a column.
    pub source: Option<Source>,
    /// Its last argument, unless it has none.
    pub span: Option<Span>,
}

/// One history variable.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Past {
    /// Its text in a formula, which is also its column's name.
    pub name: String,
    /// What it makes of its window.
    pub statistic: Statistic,
    /// What it reads.
    pub source: Option<Source>,
    /// The window holds the rows of the same series that lie from `near` to `far` ticks earlier, both included.
    pub near: i64,
    /// `None` goes back to the first row.
    pub far: Option<i64>,
}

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
        let mut arguments = Vec::new();
        if let Some(source) = source {
            arguments.push(source.text());
        }
        if statistic != Statistic::SincePrevious {
            arguments.push(format!("\"{}\"", self.span_text(ticks)));
        }
        let (near, far) = match statistic {
            Statistic::Lag => (ticks, Some(ticks)),
            Statistic::SincePrevious => (self.horizon, None),
            _ => (self.horizon, Some(self.horizon + ticks - 1)),
        };
        let name = format!("{}({})", statistic.name(), arguments.join(", "));
        Past { name, statistic, source: source.cloned(), near, far }
    }

    /// The variable that a formula calls for.
    pub fn called(&self, call: &Call) -> Result<Past> {
        let ticks = match call.span {
            Some(span) => self.clock.length(span, self.step)?,
            None => 0,
        };
        let past = self.variable(call.statistic, call.source.as_ref(), ticks);
        if past.near < self.horizon {
            let horizon = self.span_text(self.horizon);
            return Err(Error::Usage(format!(
                "{} would read what is not yet known a horizon of {horizon} ahead",
                past.name
            )));
        }
        Ok(past)
    }

    /// The shortest lag that the horizon allows, which is a whole number of steps.
    pub fn first_lag(&self) -> i64 {
        self.step.map_or(self.horizon, |step| at_least(self.horizon, step))
    }

    /// The lag of the latest time at the same point of each season that the horizon allows.
    pub fn seasonal_lags(&self) -> impl Iterator<Item = i64> {
        self.seasons.iter().map(|&season| at_least(self.horizon, season))
    }

    /// The variable that predictions are proportional to, if there is one.
    pub fn level(&self) -> Option<&Past> {
        self.variables.iter().find(|past| matches!(past.statistic, Statistic::Level { .. }))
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

    /// How many ticks before a row these variables read, apart from `since_previous`.
    pub fn reach(&self, variables: &[&Past]) -> Option<i64> {
        let far = variables.iter().filter_map(|past| past.far).max()?;
        Some(match self.step {
            Some(step) if far >= step => far / step * step,
            _ => far + i64::from(self.horizon > 1),
        })
    }
}

/// The least multiple of `step` that is no less than `ticks`.
fn at_least(ticks: i64, step: i64) -> i64 {
    (ticks + step - 1) / step * step
}
