//! History variables as window functions over ranges of time.

use featsmith::table::Schema;
use featsmith::table::history::{Clock, History, Past, Source, Statistic};

use super::dialect::Dialect;
use crate::plan::{CalendarField, ReadAs, Times};
use crate::text::{block, indent};

impl Dialect {
    /// A query for the `table`'s own columns and then the `variables`.
    pub fn with_history(self, table: &str, schema: &Schema, history: &History, variables: &[&Past]) -> String {
        let tick = self.tick(history);
        let series: Vec<String> = history.series.iter().map(|name| self.name(name)).collect();
        let partition = if series.is_empty() { String::new() } else { format!("PARTITION BY {}\n", series.join(", ")) };
        let order = format!("{partition}ORDER BY {tick}");
        // Spark cannot add a range to a named window.
        let (base, definition) = match self {
            Self::Spark => (order.as_str(), String::new()),
            _ => ("series_in_time", format!("\n{}", block("WINDOW series_in_time AS (", &order, ")"))),
        };
        let item = |past: &&Past| {
            let from = past.far.map_or("UNBOUNDED".to_owned(), |far| far.to_string());
            let window = format!("OVER ({base} RANGE BETWEEN {from} PRECEDING AND {} PRECEDING)", past.near);
            let over = |function: &str, value: &str| format!("{function}({value}) {window}");
            let value = past.source.as_ref().map_or(String::new(), |source| self.source(past, source, schema, history));
            let statistic = match past.statistic {
                Statistic::Lag | Statistic::Mean | Statistic::Level { .. } => over("avg", &value),
                Statistic::Sum => over("sum", &value),
                Statistic::Min => over("min", &value),
                Statistic::Max => over("max", &value),
                Statistic::Std if self == Self::Sqlite => {
                    let (mean, square) = (over("avg", &value), over("avg", &format!("pow({value}, 2)")));
                    let is_even = format!("{} = {}", over("min", &value), over("max", &value));
                    format!("iif({is_even},\n0.0,\nsqrt(max(0.0, {square}\n- pow({mean}, 2))))")
                }
                Statistic::Std => over("stddev_pop", &value),
                Statistic::Count => over("count", "*"),
                Statistic::SincePrevious => {
                    let ticks = self.as_double(&format!("{tick} - {}", over("max", &tick)));
                    format!("{ticks} / {}", history.clock.unit())
                }
            };
            // Rows without a time would all be each other's past.
            let known =
                block("CASE", &format!("WHEN {} IS NOT NULL\nTHEN {statistic}", self.name(&history.time.name)), "END");
            let value = match past.statistic {
                Statistic::Level { typical, least } => {
                    let greatest = if self == Self::Sqlite { "max" } else { "greatest" };
                    format!("{greatest}(coalesce({known}, {}), {})", self.double(typical), self.double(least))
                }
                _ => known,
            };
            format!("{value} AS {}", self.name(&past.name))
        };
        let items: Vec<String> = ["*".to_owned()].into_iter().chain(variables.iter().map(item)).collect();
        format!("SELECT\n{}\nFROM {table}{definition}", indent(&items.join(",\n")))
    }

    /// A row's time as a whole number.
    fn tick(self, history: &History) -> String {
        let time = self.read_time(&self.name(&history.time.name), Times::of_history(history));
        let tick = match history.clock {
            Clock::Months => format!("12 * {} + {}", self.year(&time), self.calendar(CalendarField::Month, &time)),
            Clock::Wall | Clock::Utc => format!("floor({} * 1000 + 0.5)", self.calendar(CalendarField::Seconds, &time)),
        };
        format!("CAST({tick} AS BIGINT)")
    }

    fn source(self, past: &Past, source: &Source, schema: &Schema, history: &History) -> String {
        let read = |reading| self.read(&self.name(&source.column), reading, Times::of_history(history));
        let test = match (&source.level, crate::plan::source_reading(past, source, schema)) {
            (None, (reading, _)) => return read(reading),
            (Some(_), (reading, Some(number))) => format!("{} = {}", read(reading), self.double(number)),
            (Some(level), _) => format!("{} = {}", read(ReadAs::Text), self.text(level)),
        };
        format!("CASE {test} WHEN TRUE THEN {} WHEN FALSE THEN {} END", self.double(1.0), self.double(0.0))
    }
}
