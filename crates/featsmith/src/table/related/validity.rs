//! Which aggregates have a meaning. A user's formula, a search and a loaded model all keep to these rules.

use super::{Aggregate, Condition, FieldId, Link, Relations, Statistic, Subject};
use crate::table::history::{Clock, LONGEST};
use crate::table::{Kind, Schema};

impl Relations {
    /// Why an aggregate cannot be worked out, if it cannot.
    pub fn objection(&self, aggregate: &Aggregate) -> Option<String> {
        let Aggregate { table, statistic, window, .. } = *aggregate;
        let name = &self.links[table].name;
        if let Some(field) = aggregate.fields().find(|field| !self.can_read(table, field.table)) {
            let other = &self.links[field.table].name;
            return Some(format!("a row of `{name}` has no single row of `{other}`"));
        }
        if statistic.is_of_one_row() && !self.is_lookup_of_main(table) {
            return Some(format!("a row may have several rows of `{name}`; take a statistic of them, such as mean()"));
        }
        if statistic.is_of_one_row() && (window.is_some() || aggregate.condition.is_some()) {
            return Some(format!("{}() takes only a column", statistic.name()));
        }
        if (statistic.needs_time() || window.is_some()) && self.dated_by(table).is_none() {
            return Some(format!("the rows of `{name}` have no time"));
        }
        let of_condition = aggregate.condition.as_ref().and_then(|condition| self.objection_to_condition(condition));
        of_condition.or_else(|| self.objection_to_subject(statistic, &aggregate.subject))
    }

    fn objection_to_subject(&self, statistic: Statistic, subject: &Subject) -> Option<String> {
        let name = statistic.name();
        let field = match subject {
            Subject::Rows if statistic.is_of_rows() => return None,
            Subject::Test(test) if statistic == Statistic::Share => return self.objection_to_condition(test),
            Subject::Field(field) if !statistic.is_of_rows() && statistic != Statistic::Share => *field,
            _ => return Some(format!("{name}() has the wrong arguments")),
        };
        let column = self.full_name(field);
        let is_date = self.field(field).column.kind == Kind::Time;
        match statistic {
            Statistic::DaysSince if self.cutoff.is_none() => Some(format!("{name}() needs a cutoff")),
            Statistic::DaysSince => (!is_date).then(|| format!("{name}() needs a date, and `{column}` is not one")),
            _ if is_date => Some(format!("`{column}` is a date, which only days_since() of a lookup reads")),
            Statistic::Cell | Statistic::Distinct => None,
            _ => self.field(field).is_category.then(|| format!("{name}() needs numbers, and `{column}` has levels")),
        }
    }

    fn objection_to_condition(&self, condition: &Condition) -> Option<String> {
        let field = self.field(condition.field);
        let column = || self.full_name(condition.field);
        match field.column.kind {
            Kind::Time => Some(format!("`{}` is a date, which a condition cannot read", column())),
            _ if field.is_category && condition.comparison.needs_order() => {
                Some(format!("the levels of `{}` have no order", column()))
            }
            Kind::Category => None,
            _ => {
                condition.number().is_nan().then(|| format!("`{}` holds numbers, not {:?}", column(), condition.value))
            }
        }
    }

    /// Whether it describes the last columns of the schema, and can be worked out.
    pub(crate) fn is_valid(&self, schema: &Schema) -> bool {
        let Some(first) = schema.columns.len().checked_sub(self.variables.len()) else { return false };
        let is_valid_link = |(position, link): (usize, &Link)| {
            link.parent.is_none_or(|parent| parent < position)
                && !link.keys.is_empty()
                && (link.time.is_none() || self.cutoff.is_some())
        };
        let is_given = |name: &str| schema.given_columns().iter().any(|column| column.name == name);
        let mut variables = self.variables.iter().zip(&schema.columns[first..]);
        self.clock != Clock::Months
            && self.links.iter().enumerate().all(is_valid_link)
            && self.cutoff.iter().all(|cutoff| (0..=LONGEST).contains(&cutoff.lead))
            && self.main_columns().into_iter().all(is_given)
            && variables.all(|(variable, column)| variable.name == column.name && self.can_derive(&variable.aggregate))
    }

    fn can_derive(&self, aggregate: &Aggregate) -> bool {
        let exists =
            |field: FieldId| self.links.get(field.table).is_some_and(|link| field.position < link.fields.len());
        aggregate.table < self.links.len()
            && aggregate.fields().all(exists)
            && aggregate.window.is_none_or(|window| (1..=LONGEST).contains(&window))
            && self.objection(aggregate).is_none()
    }
}
