//! Variables of related tables, such as `products.price` and `orders.sum(amount, "90d", status == "late")`.

use super::tokens::{Parsed, Tokens};
use crate::error::suggestion;
use crate::table::history::{Clock, Span};
use crate::table::related::{Aggregate, Comparison, Condition, FieldId, Relations, Statistic, Subject};
use crate::table::{Kind, level_number, number_text};

/// The aggregates that a formula's text calls for, which must be worked out before it can be read. It passes over any
/// that has no meaning, since reading the formula then says why.
pub fn related_calls(text: &str, relations: &Relations) -> Vec<Aggregate> {
    let mut aggregates = Vec::new();
    let mut tokens = Tokens { rest: text };
    while let Some(first) = tokens.rest.chars().next() {
        let before = tokens.rest;
        let was_string = matches!(tokens.string(), Ok(Some(_)));
        if !was_string
            && let Ok(name) = tokens.name()
            && let Ok(Some(aggregate)) = read_aggregate(&mut tokens, &name, relations)
        {
            aggregates.push(aggregate);
        }
        if tokens.rest.len() == before.len() {
            tokens.rest = &before[first.len_utf8()..];
        }
    }
    aggregates
}

/// Reads what follows a `name`, if that is a related table's and a dot comes next.
pub(super) fn read_aggregate(tokens: &mut Tokens, name: &str, relations: &Relations) -> Parsed<Option<Aggregate>> {
    let Some(table) = read_dot(tokens, name, relations)? else { return Ok(None) };
    let member = tokens.name()?;
    let aggregate = if tokens.eat("(") {
        Arguments { tokens, relations, table }.read(statistic_named(&member)?)?
    } else {
        Aggregate::new(table, Statistic::Cell, Subject::Field(relations.field_named(table, &member)?))
    };
    relations.objection(&aggregate).map_or(Ok(Some(aggregate)), Err)
}

/// If a dot comes next, passes over it and gives the table of this name.
fn read_dot(tokens: &mut Tokens, name: &str, relations: &Relations) -> Parsed<Option<usize>> {
    if !tokens.eat(".") {
        return Ok(None);
    }
    let hint = || suggestion(name, relations.links.iter().map(|link| link.name.as_str()));
    relations.table_named(name).map(Some).ok_or_else(|| format!("there is no related table `{name}`{}", hint()))
}

fn statistic_named(name: &str) -> Parsed<Statistic> {
    let hint = || suggestion(name, Statistic::CALLED.map(Statistic::name));
    let found = Statistic::CALLED.into_iter().find(|statistic| statistic.name() == name);
    found.ok_or_else(|| format!("a related table has no statistic `{name}`{}", hint()))
}

/// The arguments of a statistic of one table.
struct Arguments<'a, 'text> {
    tokens: &'a mut Tokens<'text>,
    relations: &'a Relations,
    table: usize,
}

impl Arguments<'_, '_> {
    /// Any subject, then any span and any condition, and the closing bracket.
    fn read(&mut self, statistic: Statistic) -> Parsed<Aggregate> {
        let subject = match statistic {
            Statistic::Share => Subject::Test(self.condition()?),
            _ if statistic.is_of_rows() => Subject::Rows,
            _ => Subject::Field(self.field()?),
        };
        let mut needs_comma = subject != Subject::Rows;
        let mut aggregate = Aggregate::new(self.table, statistic, subject);
        while !self.tokens.eat(")") {
            if std::mem::replace(&mut needs_comma, true) {
                self.tokens.expect(",")?;
            }
            let is_repeated = match self.tokens.string()? {
                Some(span) => aggregate.window.replace(window(&span)?).is_some(),
                None => aggregate.condition.replace(self.condition()?).is_some(),
            };
            if is_repeated {
                return Err(format!("{}() takes at most one span and one condition", statistic.name()));
            }
        }
        Ok(aggregate)
    }

    /// A column of the table, or one of another after that table's name.
    fn field(&mut self) -> Parsed<FieldId> {
        let name = self.tokens.name()?;
        match read_dot(self.tokens, &name, self.relations)? {
            Some(table) => self.relations.field_named(table, &self.tokens.name()?),
            None => self.relations.field_named(self.table, &name),
        }
    }

    fn condition(&mut self) -> Parsed<Condition> {
        let field = self.field()?;
        let comparison = Comparison::ALL.into_iter().find(|comparison| self.tokens.eat(comparison.sign()));
        let comparison = comparison.ok_or_else(|| self.tokens.expected("a comparison such as `==` or `>`"))?;
        let mut value = self.tokens.level()?;
        if self.relations.field(field).column.kind != Kind::Category {
            value = level_number(&value).map_or(value, number_text);
        }
        Ok(Condition { field, comparison, value })
    }
}

/// The milliseconds of a span.
fn window(span: &str) -> Parsed<i64> {
    Span::parse(span).and_then(|span| Clock::Wall.length(span, None)).map_err(|error| error.to_string())
}
