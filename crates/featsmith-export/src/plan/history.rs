//! The history variables that a plan reads, as a plan of their own: arithmetic, and aggregates over windows.
//!
//! An export works it out on a table of each row's series, tick and readings, and joins the results back by the first
//! two. The engine's own definitions are in `derive/history/statistics.rs`.

use featsmith::model::Model;
use featsmith::table::history::{History, Past, Role, Source, Statistic, Window};
use featsmith::table::{Domain, Kind, Schema, level_number};

use super::{Expr, Function, Phase, Plan, ReadAs, Sign, Step};

/// What is made of the values in a window. All but `Count` and `Distinct` are missing where there is none.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Aggregate {
    Mean,
    Sum,
    Min,
    Max,
    Std,
    Count,
    /// The number of different values.
    Distinct,
    /// The one value that there is, which may be text.
    Only,
    /// The last value, among the rows that lie a whole number of periods away. Its window goes back to the first row.
    Latest {
        period: i64,
    },
}

/// An aggregate over other rows of the series.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Over {
    pub aggregate: Aggregate,
    pub window: Window,
}

/// A number that is read off a row of the user's table.
#[derive(Clone, Debug, PartialEq)]
pub enum Reading<'a> {
    /// A hundred times its month, plus its day.
    MonthAndDay,
    /// A cell, or 1 where it equals the `level` and elsewhere 0.
    Cell { column: &'a str, read_as: ReadAs, level: Option<Expr> },
}

/// The name of a plan's first step, which is each row's tick.
pub const TICK: &str = "tick";

pub struct HistoryPlan<'a> {
    pub history: History,
    /// Its steps are the tick, the `readings`, and then the operands of the `windows`.
    pub plan: Plan,
    readings: Vec<Reading<'a>>,
    windows: Vec<Over>,
    /// Each with its name.
    pub variables: Vec<(&'a str, Expr)>,
}

impl Plan {
    /// The history variables among the columns that are read.
    pub fn pasts<'a>(&self, model: &'a Model) -> Vec<&'a Past> {
        self.columns().into_iter().filter_map(|column| model.schema.origin_of_column(column).past()).collect()
    }
}

impl<'a> HistoryPlan<'a> {
    /// One for each clock that the history variables of the `plan` count on.
    pub fn all(model: &'a Model, plan: &Plan) -> Vec<Self> {
        let by_clock = model.schema.history.iter().flat_map(|history| history.by_clock(&plan.pasts(model)));
        by_clock.map(|(history, pasts)| Self::new(model, history, pasts)).collect()
    }

    fn new(model: &Model, history: History, pasts: Vec<&'a Past>) -> Self {
        let mut planned =
            Self { history, plan: Plan::default(), readings: Vec::new(), windows: Vec::new(), variables: Vec::new() };
        planned.plan.push(Phase::Read, TICK.to_owned(), String::new(), Expr::Missing);
        let operand =
            |past: &&'a Past| reading_of(past, &model.schema).map_or(tick(), |reading| planned.reading(reading));
        let operands: Vec<Expr> = pasts.iter().map(operand).collect();
        for (past, operand) in pasts.into_iter().zip(operands) {
            let variable = planned.variable(past, &operand);
            planned.variables.push((&past.name, variable));
        }
        planned
    }

    /// Each with the name of its step.
    pub fn readings(&self) -> impl Iterator<Item = (&str, &Reading<'a>)> {
        self.plan.steps[1..].iter().map(|step| step.name.as_str()).zip(&self.readings)
    }

    /// The windows with their steps, grouped so that each refers only to earlier groups.
    pub fn stages(&self) -> Vec<Vec<(&Step, Over)>> {
        let first = self.first_window();
        let stages = self.plan.stages((first..self.plan.steps.len()).collect());
        let window = |step: usize| (&self.plan.steps[step], self.windows[step - first]);
        stages.into_iter().map(|stage| stage.into_iter().map(window).collect()).collect()
    }

    fn first_window(&self) -> usize {
        1 + self.readings.len()
    }

    fn reading(&mut self, reading: Reading<'a>) -> Expr {
        if let Some(known) = self.readings.iter().position(|other| *other == reading) {
            return Expr::Step(1 + known);
        }
        self.readings.push(reading);
        let name = format!("reading_{}", self.readings.len());
        Expr::Step(self.plan.push(Phase::Read, name, String::new(), Expr::Missing))
    }

    /// The step that aggregates these values, which is added if there is none.
    fn over(&mut self, aggregate: Aggregate, values: &Expr, window: Window) -> Expr {
        let over = Over { aggregate, window };
        let first = self.first_window();
        let mut known = self.plan.steps[first..].iter().zip(&self.windows);
        if let Some(position) = known.position(|(step, other)| step.expr == *values && *other == over) {
            return Expr::Step(first + position);
        }
        self.windows.push(over);
        let name = format!("window_{}", self.windows.len());
        Expr::Step(self.plan.push(Phase::Formula, name, String::new(), values.clone()))
    }

    fn variable(&mut self, past: &Past, values: &Expr) -> Expr {
        let value = self.statistic(past.statistic, values, past.window);
        let Role::Base { shrinkage: Some(shrinkage), .. } = past.role else { return value };
        let level = self.statistic(Statistic::Mean, values, self.history.recent());
        let shrunk =
            value.infix(Sign::Add, Expr::from(shrinkage).infix(Sign::Mul, level.infix(Sign::Sub, value.clone())));
        if !past.is_exposure() {
            return shrunk;
        }
        let mut cases = vec![(value.infix(Sign::Greater, 0.0), shrunk)];
        if let Some(season) = self.history.season_of(past.window.near) {
            let season_before = self.exact_lag(values, past.window.near + season);
            cases.push((season_before.infix(Sign::AtMost, 0.0), value));
        }
        level.unless(cases)
    }

    fn statistic(&mut self, statistic: Statistic, values: &Expr, window: Window) -> Expr {
        let or_zero = |value: Expr| value.call_with(Function::Fill, 0.0);
        match statistic {
            Statistic::Lag => self.lag(values, window.near),
            Statistic::LagWithGrowth => self.lag_with_growth(values, window.near),
            Statistic::Mean => self.or_latest_window(Aggregate::Mean, values, window),
            Statistic::Min => self.or_latest_window(Aggregate::Min, values, window),
            Statistic::Max => self.or_latest_window(Aggregate::Max, values, window),
            Statistic::Std => self.or_latest_window(Aggregate::Std, values, window),
            Statistic::Sum if self.history.leaves_gaps => self.over(Aggregate::Sum, values, window),
            Statistic::Sum => or_zero(self.over(Aggregate::Sum, values, window)),
            Statistic::Count => self.over(Aggregate::Count, values, window),
            Statistic::SincePrevious => {
                let latest = self.over(Aggregate::Latest { period: 1 }, &where_known(&tick(), values), window);
                tick().infix(Sign::Sub, latest).infix(Sign::Div, self.history.clock.unit() as f64)
            }
            Statistic::Before | Statistic::After => or_zero(self.over(Aggregate::Mean, values, window)),
            Statistic::OnDate { month, day } => {
                values.infix(Sign::Equal, 100.0 * f64::from(month) + f64::from(day)).choose(1.0, 0.0)
            }
        }
    }

    fn exact_lag(&mut self, values: &Expr, lag: i64) -> Expr {
        self.over(Aggregate::Mean, values, Window::at(lag))
    }

    fn lag(&mut self, values: &Expr, lag: i64) -> Expr {
        let mut lagged = self.exact_lag(values, lag);
        if !self.history.leaves_gaps {
            let present = self.exact_lag(values, 0);
            for period in self.history.season_of(lag).into_iter().chain([1]) {
                let latest = self.over(Aggregate::Latest { period }, &present, self.history.all_known());
                lagged = lagged.call_with(Function::Fill, latest);
            }
        }
        lagged
    }

    fn lag_with_growth(&mut self, values: &Expr, lag: i64) -> Expr {
        let lagged = self.exact_lag(values, lag);
        let recent = self.history.recent();
        let now = self.over(Aggregate::Sum, &where_known(values, &lagged), recent);
        let then = self.over(Aggregate::Sum, &where_known(&lagged, values), recent);
        let has_growth = now.infix(Sign::AtLeast, 0.0).infix(Sign::And, then.infix(Sign::Greater, 0.0));
        let grown = has_growth.choose(lagged.infix(Sign::Mul, now.infix(Sign::Div, then)), Expr::Missing);
        grown.call_with(Function::Fill, self.lag(values, lag))
    }

    fn or_latest_window(&mut self, aggregate: Aggregate, values: &Expr, window: Window) -> Expr {
        let summary = self.over(aggregate, values, window);
        if self.history.leaves_gaps {
            return summary;
        }
        let up_to_each_value = where_known(&self.over(aggregate, values, window.ending_now()), values);
        let latest = self.over(Aggregate::Latest { period: 1 }, &up_to_each_value, Window { far: None, ..window });
        summary.call_with(Function::Fill, latest)
    }
}

fn tick() -> Expr {
    Expr::Step(0)
}

/// The `values` on the rows where the `others` are not missing.
fn where_known(values: &Expr, others: &Expr) -> Expr {
    if values == others {
        values.clone()
    } else {
        others.call(Function::IsMissing).choose(Expr::Missing, values.clone())
    }
}

/// What a variable reads of each row, unless that is only its tick.
fn reading_of<'a>(past: &'a Past, schema: &Schema) -> Option<Reading<'a>> {
    let Some(Source { column, level }) = &past.source else {
        return matches!(past.statistic, Statistic::OnDate { .. }).then_some(Reading::MonthAndDay);
    };
    let is_boolean = schema.columns.iter().any(|info| info.name == *column && info.kind == Kind::Boolean);
    let is_share = |id: u32| matches!(schema.variable(id).domain, Domain::Number { range, .. } if range.0 >= 0.0 && range.1 <= 1.0);
    let may_be_bits = matches!(past.statistic, Statistic::Sum | Statistic::SincePrevious)
        || schema.ids().any(|id| schema.origin(id).past() == Some(past) && is_share(id));
    let (read_as, level) = match level {
        None if is_boolean => (ReadAs::Boolean, None),
        None if may_be_bits => (ReadAs::Bit, None),
        None => (ReadAs::Number, None),
        Some(level) => match level_number(level) {
            Some(number) => (ReadAs::Spelled, Some(number.into())),
            None => (ReadAs::Text, Some(Expr::Text(level.clone()))),
        },
    };
    Some(Reading::Cell { column, read_as, level })
}
