//! Calls of functions: operators, the parts of a date, `is_missing`, and history variables.

use super::Parser;
use super::history::{read_call, statistic_named};
use super::tokens::Parsed;
use crate::error::suggestion;
use crate::formula::{Formula, Node, Op};
use crate::table::history::Statistic;
use crate::table::{SECONDS_PER_DAY, TimePart, TokenKind, parse_date};

const LEAF_FUNCTIONS: [&str; 7] = ["is_missing", "days", "month", "weekday", "hour", "yearday", "time_of_day"];
const FITTED_FUNCTIONS: [&str; 7] = ["curve", "surface", "bands", "zones", "lookup", "frequency", "group_mean"];

impl Parser<'_> {
    /// The call of any function, after its bracket.
    pub(super) fn call(&mut self, function: &str) -> Parsed<Formula> {
        if LEAF_FUNCTIONS.contains(&function) {
            return self.leaf_call(function);
        }
        if let Some(statistic) = statistic_named(function) {
            let variable = self.history_variable(statistic)?;
            return self.variable(variable);
        }
        if let Some(kind) = TokenKind::named(function) {
            return self.blank_token_sum(kind);
        }
        if FITTED_FUNCTIONS.contains(&function) {
            return self.blank(function);
        }
        match Op::ALL.into_iter().find(|op| op.name() == function) {
            Some(op) => self.operator_call(op),
            None => Err(unknown_function(function)),
        }
    }

    fn operator_call(&mut self, op: Op) -> Parsed<Formula> {
        let function = op.name();
        let mut arguments = vec![self.comparison()?];
        while self.tokens.eat(",") {
            arguments.push(self.comparison()?);
        }
        self.tokens.expect(")")?;
        let count = u8::try_from(arguments.len()).map_err(|_| format!("{function}() has too many arguments"))?;
        let op = match op {
            Op::Count(_) => Op::Count(count),
            Op::Parity(_) => Op::Parity(count),
            op => op,
        };
        if op.arity() != arguments.len() {
            return Err(format!("{function}() takes {} argument(s), not {count}", op.arity()));
        }
        Ok(Formula::call(op, arguments))
    }

    /// The variable that the call of a history function stands for.
    fn history_variable(&mut self, statistic: Statistic) -> Parsed<u32> {
        let call = read_call(&mut self.tokens, statistic)?;
        let history = self.schema.history.as_ref().ok_or_else(|| format!("{}() needs a time", statistic.name()))?;
        let past = history.called(&call).map_err(|error| error.to_string())?;
        self.find(&past.name, None)
    }

    /// The call of one of the [`LEAF_FUNCTIONS`].
    fn leaf_call(&mut self, function: &str) -> Parsed<Formula> {
        let variable = self.leaf_argument(function)?;
        let mut offset = 0.0;
        if function == "days"
            && let Some(TimePart::DaysSince(origin)) = self.schema.variable(variable).part
        {
            self.tokens.expect(",")?;
            let date = self.tokens.string()?.as_deref().and_then(parse_date);
            let since = date.ok_or("days() counts from a date such as \"2020-01-31\"")?;
            offset = (origin - since) / SECONDS_PER_DAY;
        }
        self.tokens.expect(")")?;
        if function == "is_missing" {
            return Ok(Formula::leaf(Node::IsMissing(variable)));
        }
        let read = self.variable(variable)?;
        if offset == 0.0 {
            return Ok(read);
        }
        // The variable counts its days from another date than the text does.
        match *read.nodes() {
            [Node::Equals(_, days), ..] => Ok(read.replace(0, &Formula::leaf(Node::Equals(variable, days - offset)))),
            _ => Ok(read.with(Op::Add, Formula::constant(offset))),
        }
    }

    /// The variable that a leaf function reads. `is_missing` also takes a history variable.
    fn leaf_argument(&mut self, function: &str) -> Parsed<u32> {
        let name = self.tokens.name()?;
        if function == "is_missing"
            && let Some(statistic) = statistic_named(&name)
            && self.tokens.eat("(")
        {
            return self.history_variable(statistic);
        }
        let name = self.column_name(name)?;
        self.find(&name, Some(function))
    }
}

fn unknown_function(function: &str) -> String {
    let operators = Op::ALL.map(Op::name);
    let history_functions = Statistic::NAMES.map(|(name, _)| name);
    let known = operators.into_iter().chain(LEAF_FUNCTIONS).chain(FITTED_FUNCTIONS).chain(history_functions);
    let hint = suggestion(function, known.chain(TokenKind::ALL.map(TokenKind::name)));
    format!("there is no function `{function}`{hint}")
}
