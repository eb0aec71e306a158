//! A [`HistoryPlan`] as table expressions, with window functions over ranges of time.

use featsmith::table::history::{Clock, History};

use super::dialect::Dialect;
use super::expr::{Sql, aggregate_call};
use super::{Query, select};
use crate::plan::{Aggregate, CalendarField, HistoryPlan, Over, Reading, Step, TICK, Times};
use crate::text::{Syntax, indent};

/// What the user's table is called where its columns are read. SQLite would take a bare name of no column for a text.
const ROW: &str = "source_row";
/// Added to a tick, it gives a positive number of 18 digits.
const TICK_SHIFT: i64 = 200_000_000_000_000_000;

impl Query<'_> {
    /// Makes the table one that also has the history variables. Spark resolves only so many table expressions in a row,
    /// so the plans stand side by side.
    pub(super) fn add_history(&mut self, plans: &[HistoryPlan]) {
        let dialect = self.sql.dialect;
        let mut returned = vec![format!("{ROW}.*")];
        let mut lines = vec![format!("FROM {} AS {ROW}", self.table)];
        for planned in plans {
            let sql = Sql::new(dialect, &planned.plan, self.sql.schema, Vec::new());
            let timeline = Timeline { sql, history: &planned.history };
            let variables = self.add_variables(planned, &timeline);
            for (number, (name, _)) in (1..).zip(&planned.variables) {
                returned.push(format!("{variables}.variable_{number} AS {}", dialect.name(name)));
            }
            let matches: Vec<String> =
                timeline.keys().iter().map(|(name, value)| format!("{variables}.{name} = {value}")).collect();
            lines.push(format!("LEFT JOIN {variables} ON\n{}", indent(&matches.join("\nAND "))));
        }
        let joined = format!("{}\n{}", select("SELECT", &returned), lines.join("\n"));
        self.table = self.open_with("dated_rows", "Each row with its history variables.", &joined);
    }

    /// Adds the table expressions of one plan, and returns the name of the last.
    fn add_variables(&mut self, planned: &HistoryPlan, timeline: &Timeline) -> String {
        let keys = timeline.keys();
        let mut items: Vec<String> = keys.iter().map(|(name, value)| format!("{value} AS {name}")).collect();
        items.extend(planned.readings().map(|(name, reading)| format!("{} AS {name}", timeline.read(reading))));
        let about = "What each row tells the other rows of its series. A tick is its time as a whole number.";
        let readings = format!("{}\nFROM {} AS {ROW}", select("SELECT", &items), self.table);
        let mut source = format!("{}\nWHERE {TICK} IS NOT NULL", self.open_with("readings", about, &readings));
        for items in planned.stages().iter().flat_map(|stage| timeline.selections(stage)) {
            let items = [vec!["*".to_owned()], items].concat();
            source = self.open_with("windows", "", &format!("{}\nFROM {source}", select("SELECT", &items)));
        }

        let key_names: Vec<String> = keys.into_iter().map(|(name, _)| name).collect();
        let mut items = key_names.clone();
        for (number, (name, variable)) in (1..).zip(&planned.variables) {
            items.push(format!(
                "{}\nmax({}) AS variable_{number}",
                Dialect::comment(name),
                timeline.sql.typed(variable)
            ));
        }
        let grouped = format!("{}\nFROM {source}\nGROUP BY {}", select("SELECT", &items), key_names.join(", "));
        self.open_with("history_variables", "The history variables of each series and time.", &grouped)
    }
}

/// Writes the parts of a history's plan.
struct Timeline<'a> {
    sql: Sql<'a>,
    history: &'a History,
}

impl Timeline<'_> {
    fn column(&self, name: &str) -> String {
        format!("{ROW}.{}", self.sql.dialect.name(name))
    }

    fn time(&self) -> String {
        self.sql.dialect.read_time(&self.column(&self.history.time.name), Times::of_history(self.history))
    }

    fn tick(&self) -> String {
        let dialect = self.sql.dialect;
        let time = self.time();
        if self.history.clock != Clock::Months {
            return dialect.milliseconds(&time);
        }
        format!("CAST(12 * {} + {} AS BIGINT)", dialect.year(&time), dialect.calendar(CalendarField::Month, &time))
    }

    fn series_names(&self) -> Vec<String> {
        (1..=self.history.series.len()).map(|number| format!("series_{number}")).collect()
    }

    /// The name and value of each column of the series, and of the tick. An empty cell names a series too.
    fn keys(&self) -> Vec<(String, String)> {
        let key = |name: &String| format!("coalesce('=' || {}, '')", self.sql.dialect.as_text(&self.column(name)));
        let series = self.series_names().into_iter().zip(self.history.series.iter().map(key));
        series.chain([(TICK.to_owned(), self.tick())]).collect()
    }

    fn read(&self, reading: &Reading) -> String {
        let dialect = self.sql.dialect;
        match reading {
            Reading::MonthAndDay => {
                let month = dialect.calendar(CalendarField::Month, &self.time());
                format!("100 * {month} + {}", dialect.day_of_month(&self.time()))
            }
            Reading::Cell { column, read_as, level } => {
                let cell = dialect.read(&self.column(column), *read_as, Times::of_history(self.history));
                let Some(level) = level else { return cell };
                let [one, zero] = [1.0, 0.0].map(|value| dialect.double(value));
                format!("CASE {cell} = {} WHEN TRUE THEN {one} WHEN FALSE THEN {zero} END", self.sql.write(level))
            }
        }
    }

    /// The items of the queries for one stage. SQLite has no spread, so it lists a window's values and then reads
    /// those.
    fn selections(&self, stage: &[(&Step, Over)]) -> Vec<Vec<String>> {
        let mut items = Vec::new();
        let mut spreads = Vec::new();
        for &(Step { name, expr, .. }, over) in stage {
            let value = self.sql.typed(expr);
            if over.aggregate == Aggregate::Std && self.sql.dialect == Dialect::Sqlite {
                let frame = self.frame(over);
                let values = format!("group_concat(quote({value})) FILTER (WHERE {value} IS NOT NULL) {frame}");
                items.push(format!("'[' || {values} || ']' AS {name}_values"));
                items.push(format!("avg({value}) {frame} AS {name}_mean"));
                let spread = format!("sqrt(avg(pow(value - {name}_mean, 2)))");
                spreads.push(format!("(SELECT {spread} FROM json_each({name}_values)) AS {name}"));
            } else {
                items.push(format!("{} AS {name}", self.aggregate(&value, over)));
            }
        }
        [items, spreads].into_iter().filter(|items| !items.is_empty()).collect()
    }

    fn aggregate(&self, value: &str, over: Over) -> String {
        let dialect = self.sql.dialect;
        let frame = self.frame(over);
        match (over.aggregate, dialect) {
            (Aggregate::Latest { .. }, Dialect::DuckDb) => format!("last_value({value} IGNORE NULLS) {frame}"),
            (Aggregate::Latest { .. }, Dialect::Spark) => dialect.as_double(&format!("last({value}, true) {frame}")),
            // These two cannot pass over nulls, so they take the greatest pair of a tick and a value.
            (Aggregate::Latest { .. }, Dialect::PostgreSql) => {
                format!("(max(ARRAY[tick::float8, {value}]) FILTER (WHERE {value} IS NOT NULL) {frame})[2]")
            }
            (Aggregate::Latest { .. }, Dialect::Sqlite) => {
                let pair = format!("max((tick + {TICK_SHIFT}) || quote({value})) FILTER (WHERE {value} IS NOT NULL)");
                dialect.as_double(&format!("substr({pair} {frame}, 19)"))
            }
            (aggregate, _) => format!("{} {frame}", aggregate_call(aggregate, value)),
        }
    }

    fn frame(&self, Over { aggregate, window }: Over) -> String {
        let mut partition = self.series_names();
        if let Aggregate::Latest { period: period @ 2.. } = aggregate {
            partition.push(format!("(tick % {period} + {period}) % {period}"));
        }
        let partition =
            if partition.is_empty() { String::new() } else { format!("PARTITION BY {} ", partition.join(", ")) };
        let end = |ticks: i64| format!("{} {}", ticks.abs(), if ticks < 0 { "FOLLOWING" } else { "PRECEDING" });
        let start = window.far.map_or("UNBOUNDED PRECEDING".to_owned(), end);
        // With this clause SQLite adds each window up anew. It would otherwise subtract, and keep the rounding.
        let is_added_anew = self.sql.dialect == Dialect::Sqlite
            && matches!(aggregate, Aggregate::Mean | Aggregate::Sum | Aggregate::Std);
        let exclusion = if is_added_anew { " EXCLUDE NO OTHERS" } else { "" };
        format!("OVER ({partition}ORDER BY tick RANGE BETWEEN {start} AND {}{exclusion})", end(window.near))
    }
}
