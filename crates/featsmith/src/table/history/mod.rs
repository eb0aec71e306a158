//! Variables about the past of dated rows: lags, and statistics of windows. They join a table as its last columns,
//! each named as a formula writes it, and are then columns like any other. `docs/history.md` describes them.

mod candidates;
mod recall;
mod seasons;
mod span;
mod timeline;

use serde::{Deserialize, Serialize};

pub use self::candidates::Survey;
pub use self::recall::Recalled;
use self::span::LONGEST;
pub use self::span::{Clock, Span};
use super::{Column, ColumnInfo, Kind, MISSING, Schema, match_levels};
use crate::formula::quote_name;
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
        Self::NAMES.iter().find(|known| known.1 == self).map_or("recent_level", |known| known.0)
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
        let test = self.level.as_deref().map(|level| format!(" == {}", serde_json::Value::from(level)));
        quote_name(&self.column) + &test.unwrap_or_default()
    }

    fn read(&self, column: &Column) -> Result<Vec<f64>> {
        let Some(level) = &self.level else { return Ok(column.as_numbers(Kind::Number)?.to_vec()) };
        let (codes, levels) = column.as_categories();
        let matched = match_levels(&levels, std::slice::from_ref(level));
        let value = |&code: &u32| if code == MISSING { f64::NAN } else { matched[code as usize].is_some().into() };
        Ok(codes.iter().map(value).collect())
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
}

impl History {
    /// So many ticks as a span, such as `7d`.
    pub fn span_text(&self, ticks: i64) -> String {
        self.clock.text(ticks, self.step)
    }

    /// The variable whose lag, or the length of whose window, is so many `ticks`.
    fn variable(&self, statistic: Statistic, source: Option<&Source>, ticks: i64) -> Past {
        let span = (statistic != Statistic::SincePrevious).then(|| format!("\"{}\"", self.span_text(ticks)));
        let arguments: Vec<String> = source.map(Source::text).into_iter().chain(span).collect();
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
        let ticks = call.span.map(|span| self.clock.length(span, self.step)).transpose()?.unwrap_or(0);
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
        let mut names: Vec<&str> = Vec::new();
        for name in [&self.time.name].into_iter().chain(&self.series).chain(sources.map(|source| &source.column)) {
            names.extend(Some(name.as_str()).filter(|name| !names.contains(name)));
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

    /// Whether it describes the last columns of the schema, and can be worked out.
    pub(crate) fn fits(&self, schema: &Schema) -> bool {
        let own = schema.own_columns();
        let is_column = |name: &String| own.iter().any(|column| column.name == *name);
        let is_length = |ticks: &i64| (1..=LONGEST).contains(ticks);
        let fits = |(past, column): (&Past, &ColumnInfo)| {
            (past.name == column.name && column.kind == Kind::Number)
                && (is_length(&past.near) && past.far.iter().all(|far| is_length(far) && *far >= past.near))
                && past.far.is_none() == (past.statistic == Statistic::SincePrevious)
                && past.source.is_some() == past.statistic.has_source()
                && past.source.iter().all(|source| source.column == self.target || is_column(&source.column))
        };
        own.len() + self.variables.len() == schema.columns.len()
            && own.iter().any(|column| column.name == self.time.name && column.kind == Kind::Time)
            && self.series.iter().all(is_column)
            && self.step.iter().chain(&self.seasons).chain([&self.horizon]).all(is_length)
            && self.variables.iter().zip(&schema.columns[own.len()..]).all(fits)
    }
}

/// The least multiple of `step` that is no less than `ticks`.
fn at_least(ticks: i64, step: i64) -> i64 {
    (ticks + step - 1) / step * step
}

impl Schema {
    /// The columns that the user gave, without the history variables.
    pub fn own_columns(&self) -> &[ColumnInfo] {
        let derived = self.history.as_ref().map_or(0, |history| history.variables.len());
        &self.columns[..self.columns.len().saturating_sub(derived)]
    }

    /// The history variable that the column at this position holds, if it holds one.
    pub fn past(&self, column: usize) -> Option<&Past> {
        self.history.as_ref()?.variables.get(column.checked_sub(self.own_columns().len())?)
    }

    /// The same by a variable's number.
    pub fn past_of(&self, variable: u32) -> Option<&Past> {
        self.past(self.variable(variable).column)
    }

    /// The history variable of this name.
    pub fn past_named(&self, name: &str) -> Option<&Past> {
        self.history.as_ref()?.variables.iter().find(|past| past.name == name)
    }

    /// The column whose past a history variable of this name reads. Any other name stands for itself.
    pub fn source_of<'a>(&'a self, name: &'a str) -> &'a str {
        self.past_named(name).and_then(|past| past.source.as_ref()).map_or(name, |source| &source.column)
    }

    /// The variable that counts the days of the history's time.
    pub fn elapsed(&self) -> Option<u32> {
        let name = &self.history.as_ref()?.time.name;
        self.ids().find(|&id| self.column_of(id).name == *name)
    }
}
