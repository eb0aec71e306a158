//! An aggregate as a formula writes it, and in plain words.

use super::{Aggregate, Comparison, Condition, FieldId, Relations, Statistic, Subject};
use crate::table::history::{Clock, DAY};
use crate::table::{Kind, quote_name};

const YEAR: i64 = 365 * DAY;

/// So many milliseconds as a span, such as `90d` or `1y`.
pub fn window_text(length: i64) -> String {
    if length % YEAR == 0 { format!("{}y", length / YEAR) } else { Clock::Wall.text(length, None) }
}

impl Relations {
    /// Such as `products.price` or `orders.sum(amount, "90d", status == "late")`.
    pub fn text(&self, aggregate: &Aggregate) -> String {
        let table = aggregate.table;
        let mut arguments = Vec::new();
        match &aggregate.subject {
            Subject::Rows => {}
            Subject::Field(field) => arguments.push(self.field_text(*field, table)),
            Subject::Test(test) => arguments.push(self.condition_text(test, table)),
        }
        arguments.extend(aggregate.window.map(|window| format!("\"{}\"", window_text(window))));
        arguments.extend(aggregate.condition.iter().map(|condition| self.condition_text(condition, table)));
        let arguments = arguments.join(", ");
        let table = quote_name(&self.links[table].name);
        match aggregate.statistic {
            Statistic::Cell => format!("{table}.{arguments}"),
            statistic => format!("{table}.{}({arguments})", statistic.name()),
        }
    }

    /// A column's name, after that of its table unless that is the one `within` which it is read.
    fn field_text(&self, field: FieldId, within: usize) -> String {
        let name = quote_name(&self.field(field).column.name);
        if field.table == within { name } else { format!("{}.{name}", quote_name(&self.links[field.table].name)) }
    }

    fn condition_text(&self, condition: &Condition, within: usize) -> String {
        let field = self.field_text(condition.field, within);
        format!("{field} {} {}", condition.comparison.sign(), self.value_text(condition))
    }

    fn value_text(&self, condition: &Condition) -> String {
        match self.field(condition.field).column.kind {
            Kind::Category => serde_json::Value::from(condition.value.as_str()).to_string(),
            _ => condition.value.clone(),
        }
    }

    /// Such as `the sum of amount over the rows of orders in the 90d before the cutoff whose status is "late"`.
    pub fn words(&self, aggregate: &Aggregate) -> String {
        let table = &self.links[aggregate.table].name;
        let subject = match &aggregate.subject {
            Subject::Rows => String::new(),
            Subject::Field(field) => self.field_text(*field, aggregate.table),
            Subject::Test(test) => self.condition_words(test, aggregate.table),
        };
        let mut which = match (aggregate.window, self.dated_by(aggregate.table)) {
            (Some(window), _) => format!(" in the {} before the cutoff", window_text(window)),
            (None, Some(_)) => " before the cutoff".to_owned(),
            (None, None) => String::new(),
        };
        if let Some(condition) = &aggregate.condition {
            which += &format!(" where {}", self.condition_words(condition, aggregate.table));
        }
        let rows = format!("the rows of {table}{which}");
        match aggregate.statistic {
            Statistic::Cell => format!("{subject} in the matching row of {table}"),
            Statistic::DaysSince => format!("the days since {subject} in the matching row of {table}"),
            Statistic::Count => format!("the number of rows of {table}{which}"),
            Statistic::DaysSinceLast => format!("the days since the latest of {rows}"),
            Statistic::DaysSinceFirst => format!("the days since the first of {rows}"),
            Statistic::Share => format!("of {rows}, the share where {subject}"),
            Statistic::Distinct => format!("the number of different values of {subject} in {rows}"),
            Statistic::Sum => format!("the sum of {subject} over {rows}"),
            Statistic::Mean => format!("the mean of {subject} over {rows}"),
            Statistic::Min => format!("the least {subject} in {rows}"),
            Statistic::Max => format!("the greatest {subject} in {rows}"),
            Statistic::Std => format!("the standard deviation of {subject} over {rows}"),
            Statistic::Last => format!("the latest {subject} in {rows}"),
            Statistic::Trend => format!("the daily change of {subject} over {rows}"),
        }
    }

    fn condition_words(&self, condition: &Condition, within: usize) -> String {
        let verb = match condition.comparison {
            Comparison::Equal => "is",
            Comparison::Unequal => "is not",
            Comparison::AtMost => "is at most",
            Comparison::AtLeast => "is at least",
            Comparison::Less => "is below",
            Comparison::Greater => "is above",
        };
        format!("{} {verb} {}", self.field_text(condition.field, within), self.value_text(condition))
    }
}
