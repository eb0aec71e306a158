//! The variables of related tables that a plan reads, as a plan of their own: joins, arithmetic and aggregates.
//!
//! For each table that is aggregated, an export pairs the main table's distinct keys and cutoffs with the rows that they
//! may see, summarises the pairs of each, and joins those summaries back. The engine's own definitions are in
//! `derive/related/statistics.rs`.

use featsmith::model::Model;
use featsmith::table::related::{self, Comparison, Condition, FieldId, Relations, Statistic, Subject};
use featsmith::table::{ColumnInfo, Kind, Origin, SECONDS_PER_DAY};

use super::{Aggregate, Expr, Function, Phase, Plan, ReadAs, Sign, Step};

const TICKS_PER_DAY: f64 = 1000.0 * SECONDS_PER_DAY;

/// What is read off a row of one of the user's tables.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RowReading<'a> {
    /// A key whose partner holds the same kind of cells.
    Key(&'a str),
    /// A date that is a key, in milliseconds.
    DateKey(&'a str),
    Cell(&'a str, ReadAs),
    /// A time in milliseconds, less so many.
    Tick(&'a ColumnInfo, i64),
}

pub struct RelatedPlan<'a> {
    pub relations: &'a Relations,
    /// Its steps are the readings and the operands of the aggregates.
    pub plan: Plan,
    /// Each with its table, which is `None` for the main one, and its step.
    readings: Vec<(Option<usize>, RowReading<'a>, usize)>,
    pub branches: Vec<Branch>,
}

/// The variables of one table.
#[derive(Default)]
pub struct Branch {
    pub table: usize,
    /// The names of the main table's readings by which pairs are grouped.
    pub asked: Vec<String>,
    /// The name of the cutoff among those.
    pub cutoff: Option<String>,
    /// Parents come first.
    pub joins: Vec<Join>,
    /// The steps of aggregates that each pair gets of its whole group, and of those that summarise a group.
    windows: Vec<(usize, Aggregate)>,
    summaries: Vec<(usize, Aggregate)>,
    /// Each with its column in the schema. They read only summaries, which are missing for a group without pairs.
    pub variables: Vec<(usize, Expr)>,
}

/// One table on the way from a main row to a pair.
pub struct Join {
    pub table: usize,
    /// The names of the parent's readings, and of the table's own that must equal them.
    pub on: Vec<(String, String)>,
    /// The name of its time, which must lie before the cutoff.
    pub tick: Option<String>,
    /// Whether a pair without a row of it stays, with empty cells.
    pub is_optional: bool,
}

impl<'a> RelatedPlan<'a> {
    /// `None` if the `plan` reads no related table.
    pub fn new(model: &'a Model, plan: &Plan) -> Option<Self> {
        let relations = model.schema.related.as_deref()?;
        let aggregate_of = |column: usize| match model.schema.origin_of_column(column) {
            Origin::Related(variable, _) => Some((column, &variable.aggregate)),
            _ => None,
        };
        let mut aggregates: Vec<_> = plan.columns().into_iter().filter_map(aggregate_of).collect();
        aggregates.sort_by_key(|(_, aggregate)| aggregate.table);
        let mut planned = Self { relations, plan: Plan::default(), readings: Vec::new(), branches: Vec::new() };
        for of_table in aggregates.chunk_by(|(_, a), (_, b)| a.table == b.table) {
            planned.add_branch(of_table);
        }
        (!planned.branches.is_empty()).then_some(planned)
    }

    /// The related tables that are read, ascending.
    pub fn tables(&self) -> Vec<usize> {
        (0..self.relations.links.len()).filter(|&table| self.readings_of(Some(table)).next().is_some()).collect()
    }

    /// What is read of one table, each with its name.
    pub fn readings_of(&self, table: Option<usize>) -> impl Iterator<Item = (&str, RowReading<'a>)> {
        let of_table = self.readings.iter().filter(move |(other, ..)| *other == table);
        of_table.map(|&(_, reading, step)| (self.plan.steps[step].name.as_str(), reading))
    }

    /// The names of all readings that a branch's pairs have.
    pub fn readings_in<'b>(&'b self, branch: &'b Branch) -> impl Iterator<Item = &'b str> {
        let of_tables = branch.joins.iter().flat_map(|join| self.readings_of(Some(join.table))).map(|(name, _)| name);
        branch.asked.iter().map(String::as_str).chain(of_tables)
    }

    /// The aggregates that each pair gets of its whole group. They read no other aggregate.
    pub fn windows(&self, branch: &Branch) -> Vec<(&Step, Aggregate)> {
        branch.windows.iter().map(|&(step, aggregate)| (&self.plan.steps[step], aggregate)).collect()
    }

    /// The aggregates that summarise a group.
    pub fn summaries(&self, branch: &Branch) -> Vec<(&Step, Aggregate)> {
        branch.summaries.iter().map(|&(step, aggregate)| (&self.plan.steps[step], aggregate)).collect()
    }

    fn add_branch(&mut self, aggregates: &[(usize, &related::Aggregate)]) {
        let relations = self.relations;
        let table = aggregates[0].1.table;
        let mut tables: Vec<usize> = aggregates.iter().flat_map(|(_, other)| relations.tables_read(other)).collect();
        tables.sort_unstable();
        tables.dedup();
        let path = relations.path(table);
        let joins: Vec<Join> = tables.into_iter().map(|other| self.join(other, !path.contains(&other))).collect();
        let mut asked: Vec<String> = joins[0].on.iter().map(|(of_main, _)| of_main.clone()).collect();
        let reads_cutoff = aggregates.iter().any(|(_, aggregate)| relations.reads_cutoff(aggregate));
        let cutoff = reads_cutoff.then(|| self.cutoff()).map(|cutoff| self.name_of(&cutoff));
        asked.extend(cutoff.clone());
        self.branches.push(Branch { table, asked, cutoff, joins, ..Branch::default() });
        for &(column, aggregate) in aggregates {
            let variable = self.variable(aggregate);
            self.branch().variables.push((column, variable));
        }
    }

    fn branch(&mut self) -> &mut Branch {
        self.branches.last_mut().expect("a branch has been begun")
    }

    fn name_of(&self, step: &Expr) -> String {
        self.plan.steps[step.steps()[0]].name.clone()
    }

    fn join(&mut self, table: usize, is_optional: bool) -> Join {
        let link = &self.relations.links[table];
        let mut on = Vec::new();
        for key in &link.keys {
            let reading = |column: &'a str| match (key.parent_kind, key.own_kind) {
                (Kind::Time, _) | (_, Kind::Time) => RowReading::DateKey(column),
                (parent, own) if parent == own => RowReading::Key(column),
                _ => RowReading::Cell(column, ReadAs::Spelled),
            };
            let of_parent = self.reading(link.parent, "key", reading(&key.parent));
            let own = self.reading(Some(table), "key", reading(&key.own));
            on.push((self.name_of(&of_parent), self.name_of(&own)));
        }
        let tick = self.tick(table).map(|tick| self.name_of(&tick));
        Join { table, on, tick, is_optional }
    }

    fn push(&mut self, role: &str, expr: Expr) -> usize {
        let name = format!("related_{role}_{}", self.plan.steps.len() + 1);
        self.plan.push(Phase::Read, name, String::new(), expr)
    }

    fn reading(&mut self, table: Option<usize>, role: &str, reading: RowReading<'a>) -> Expr {
        if let Some(&(.., step)) = self.readings.iter().find(|known| (known.0, known.1) == (table, reading)) {
            return Expr::Step(step);
        }
        let step = self.push(role, Expr::Missing);
        self.readings.push((table, reading, step));
        Expr::Step(step)
    }

    fn cutoff(&mut self) -> Expr {
        let cutoff = self.relations.cutoff.as_ref().expect("a dated table has a cutoff");
        self.reading(None, "cutoff", RowReading::Tick(&cutoff.column, cutoff.lead))
    }

    fn tick(&mut self, table: usize) -> Option<Expr> {
        let time = self.relations.links[table].time.as_ref()?;
        Some(self.reading(Some(table), "tick", RowReading::Tick(time, 0)))
    }

    /// A column's cells as they are.
    fn cells(&mut self, field: FieldId) -> Expr {
        let info = &self.relations.field(field).column;
        let reading = match info.kind {
            Kind::Number => RowReading::Cell(&info.name, ReadAs::Number),
            Kind::Boolean => RowReading::Cell(&info.name, ReadAs::Boolean),
            Kind::Category => RowReading::Cell(&info.name, ReadAs::Text),
            Kind::Time => RowReading::Tick(info, 0),
        };
        self.reading(Some(field.table), "cell", reading)
    }

    /// The same, but missing where a cell stands for no amount or no date.
    fn values(&mut self, field: FieldId) -> Expr {
        let info = &self.relations.field(field).column;
        let cells = self.cells(field);
        let codes =
            info.special_values.iter().copied().chain(info.spellings.missing_times.iter().map(|time| time * 1e3));
        cells.clone().unless(codes.map(|code| (cells.infix(Sign::Equal, code), Expr::Missing)).collect())
    }

    /// `then` on the pairs that meet a condition, and elsewhere `otherwise`.
    fn meeting(&mut self, condition: &Condition, then: Expr, otherwise: Expr) -> Expr {
        let cells = self.values(condition.field);
        let is_text = self.relations.field(condition.field).column.kind == Kind::Category;
        let value = if is_text { Expr::Text(condition.value.clone()) } else { condition.number().into() };
        let sign = match condition.comparison {
            Comparison::Equal => Sign::Equal,
            Comparison::AtMost => Sign::AtMost,
            Comparison::AtLeast => Sign::AtLeast,
            Comparison::Less => Sign::Less,
            Comparison::Greater => Sign::Greater,
            Comparison::Unequal => {
                let failures = [cells.call(Function::IsMissing), cells.infix(Sign::Equal, value)];
                return then.unless(failures.map(|failure| (failure, otherwise.clone())).into());
            }
        };
        cells.infix(sign, value).choose(then, otherwise)
    }

    /// The step that aggregates these values, which is added if there is none.
    fn aggregated(&mut self, is_window: bool, aggregate: Aggregate, values: &Expr) -> Expr {
        let branch = self.branches.last().expect("a branch has been begun");
        let known = if is_window { &branch.windows } else { &branch.summaries };
        if let Some(&(step, _)) =
            known.iter().find(|&&(step, other)| other == aggregate && self.plan.steps[step].expr == *values)
        {
            return Expr::Step(step);
        }
        let step = self.push(if is_window { "window" } else { "summary" }, values.clone());
        let branch = self.branch();
        if is_window { &mut branch.windows } else { &mut branch.summaries }.push((step, aggregate));
        Expr::Step(step)
    }

    fn window(&mut self, aggregate: Aggregate, values: &Expr) -> Expr {
        self.aggregated(true, aggregate, values)
    }

    fn summary(&mut self, aggregate: Aggregate, values: &Expr) -> Expr {
        self.aggregated(false, aggregate, values)
    }

    /// The ticks from each pair's time to its cutoff, or missing where it has none.
    fn age(&mut self, table: usize) -> Expr {
        match self.relations.dated_by(table).and_then(|dated| self.tick(dated)) {
            Some(tick) => self.cutoff().infix(Sign::Sub, tick),
            None => Expr::Missing,
        }
    }

    /// What an aggregate reads of each pair. It is missing on those that do not count.
    fn operand(&mut self, aggregate: &related::Aggregate) -> Expr {
        let mut values = match (&aggregate.subject, aggregate.statistic) {
            (Subject::Rows, Statistic::Count) => 1.0.into(),
            (Subject::Rows, _) => self.age(aggregate.table),
            (Subject::Field(field), Statistic::Cell) => self.cells(*field),
            (Subject::Field(field), Statistic::DaysSince) => self.cutoff().infix(Sign::Sub, self.values(*field)),
            (Subject::Field(field), _) => self.values(*field),
            (Subject::Test(test), _) => self.meeting(test, 1.0.into(), 0.0.into()),
        };
        if let Some(condition) = &aggregate.condition {
            values = self.meeting(condition, values, Expr::Missing);
        }
        if let Some(window) = aggregate.window {
            values = self.age(aggregate.table).infix(Sign::AtMost, window as f64).choose(values, Expr::Missing);
        }
        values
    }

    fn variable(&mut self, aggregate: &related::Aggregate) -> Expr {
        let values = &self.operand(aggregate);
        let or_zero = |total: Expr| total.call_with(Function::Fill, 0.0);
        let in_days = |ticks: Expr| ticks.infix(Sign::Div, TICKS_PER_DAY);
        match aggregate.statistic {
            Statistic::Cell => self.summary(Aggregate::Only, values),
            Statistic::DaysSince | Statistic::DaysSinceLast => in_days(self.summary(Aggregate::Min, values)),
            Statistic::DaysSinceFirst => in_days(self.summary(Aggregate::Max, values)),
            Statistic::Count => or_zero(self.summary(Aggregate::Count, values)),
            Statistic::Distinct => or_zero(self.summary(Aggregate::Distinct, values)),
            Statistic::Sum => or_zero(self.summary(Aggregate::Sum, values)),
            Statistic::Mean | Statistic::Share => self.summary(Aggregate::Mean, values),
            Statistic::Min => self.summary(Aggregate::Min, values),
            Statistic::Max => self.summary(Aggregate::Max, values),
            Statistic::Std => {
                let deviations = self.deviations(values);
                let variance = self.summary(Aggregate::Mean, &deviations.infix(Sign::Mul, deviations.clone()));
                self.are_alike(values).choose(0.0, variance.call(Function::Sqrt))
            }
            Statistic::Last => {
                let ages = self.ages_of(values, aggregate.table);
                let is_latest = ages.infix(Sign::Equal, self.window(Aggregate::Min, &ages));
                self.summary(Aggregate::Mean, &is_latest.choose(values.clone(), Expr::Missing))
            }
            Statistic::Trend => self.trend(values, aggregate.table),
        }
    }

    /// The age of each pair that has a value.
    fn ages_of(&mut self, values: &Expr, table: usize) -> Expr {
        values.call(Function::IsMissing).choose(Expr::Missing, self.age(table))
    }

    fn deviations(&mut self, values: &Expr) -> Expr {
        values.infix(Sign::Sub, self.window(Aggregate::Mean, values))
    }

    /// Whether a group has values, and all are equal. The rounding of their mean would leave them deviations.
    fn are_alike(&mut self, values: &Expr) -> Expr {
        self.summary(Aggregate::Min, values).infix(Sign::Equal, self.summary(Aggregate::Max, values))
    }

    fn trend(&mut self, values: &Expr, table: usize) -> Expr {
        let ages = self.ages_of(values, table);
        let of_ages = self.deviations(&ages);
        let of_values = self.deviations(values);
        let covariance = self.summary(Aggregate::Mean, &of_ages.infix(Sign::Mul, of_values));
        let variance = self.summary(Aggregate::Mean, &of_ages.infix(Sign::Mul, of_ages.clone()));
        // Time runs against age.
        let slope = covariance.infix(Sign::Div, variance).infix(Sign::Mul, -TICKS_PER_DAY);
        slope.unless(vec![(self.are_alike(&ages), Expr::Missing), (self.are_alike(values), 0.0.into())])
    }
}
