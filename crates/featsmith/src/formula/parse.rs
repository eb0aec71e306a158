//! Reads a formula from text. `docs/formulas.md` gives the grammar.

use super::{Axis, Bins, Formula, Lookup, LookupKind, MAX_DEPTH, MAX_NODES, Node, Op, Side, Spline};
use crate::error::suggestion;
use crate::table::history::{Call, Source, Span, Statistic};
use crate::table::{SECONDS_PER_DAY, Schema, TimePart, level_number, level_value, number_text, parse_date};
use crate::{Error, Result};

const LEAF_FUNCTIONS: [&str; 7] = ["is_missing", "days", "month", "weekday", "hour", "yearday", "time_of_day"];
const FITTED_FUNCTIONS: [&str; 5] = ["curve", "surface", "lookup", "frequency", "group_mean"];

impl Formula {
    /// Reads a formula over the schema's columns.
    pub fn parse(text: &str, schema: &Schema) -> Result<Self> {
        Self::read(text, Parser { rest: text, schema, depth: 0, takes_blanks: false })
    }

    /// As [`Formula::parse`], but it also reads curves, surfaces and tables. They are blank, and must be fitted.
    pub fn parse_with_blanks(text: &str, schema: &Schema) -> Result<Self> {
        Self::read(text, Parser { rest: text, schema, depth: 0, takes_blanks: true })
    }

    fn read(text: &str, mut parser: Parser) -> Result<Self> {
        let parsed = parser.comparison().and_then(|formula| match parser.rest.trim() {
            "" => Self::try_from(formula.0),
            _ => Err(parser.expected("an operator")),
        });
        parsed.map_err(|problem| Error::Usage(format!("cannot read the formula {:?}: {problem}", shorten(text, 60))))
    }
}

/// The history variables that a formula's text calls for, which must be worked out before it can be read.
pub fn history_calls(text: &str) -> Vec<Call> {
    let (schema, mut calls) = (Schema::default(), Vec::new());
    let mut parser = Parser { rest: text, schema: &schema, depth: 0, takes_blanks: false };
    while let Some(first) = parser.rest.chars().next() {
        let before = parser.rest;
        if !matches!(parser.string(), Ok(Some(_)))
            && let Ok(name) = parser.name()
            && parser.eat("(")
        {
            calls.extend(parser.history_call(&name).and_then(Parsed::ok));
        }
        if parser.rest.len() == before.len() {
            parser.rest = &before[first.len_utf8()..];
        }
    }
    calls
}

fn shorten(text: &str, length: usize) -> String {
    text.char_indices().nth(length).map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

type Parsed<T> = std::result::Result<T, String>;

struct Parser<'a> {
    rest: &'a str,
    schema: &'a Schema,
    depth: usize,
    takes_blanks: bool,
}

impl Parser<'_> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    fn expected(&self, what: &str) -> String {
        match self.rest.trim() {
            "" => format!("expected {what} at the end"),
            rest => format!("expected {what} before {:?}", shorten(rest, 20)),
        }
    }

    fn comparison(&mut self) -> Parsed<Formula> {
        let left = self.sum()?;
        for (sign, op, negated) in
            [("<=", Op::Gt, true), (">=", Op::Lt, true), ("<", Op::Lt, false), (">", Op::Gt, false)]
        {
            if self.eat(sign) {
                let test = left.with(op, self.sum()?);
                return Ok(if negated { test.then(Op::Not) } else { test });
            }
        }
        Ok(left)
    }

    fn sum(&mut self) -> Parsed<Formula> {
        self.chain([("+", Op::Add), ("-", Op::Sub)], |parser| {
            parser.chain([("*", Op::Mul), ("/", Op::Div)], Self::signed)
        })
    }

    fn chain(&mut self, signs: [(&str, Op); 2], operand: impl Fn(&mut Self) -> Parsed<Formula>) -> Parsed<Formula> {
        let mut formula = operand(self)?;
        while let Some((_, op)) = signs.into_iter().find(|(sign, _)| self.eat(sign)) {
            formula = formula.with(op, operand(self)?);
        }
        Ok(formula)
    }

    /// Every cycle of the grammar passes through here, so this is where nesting and size are bounded.
    fn signed(&mut self) -> Parsed<Formula> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(format!("it is nested more than {MAX_DEPTH} deep"));
        }
        let formula = if self.eat("-") {
            let operand = self.signed()?;
            match operand.nodes() {
                [Node::Const(value)] => Formula::constant(-value),
                _ => Formula::constant(-1.0).with(Op::Mul, operand),
            }
        } else {
            self.power()?
        };
        self.depth -= 1;
        if formula.size() > MAX_NODES { Err(format!("it has more than {MAX_NODES} nodes")) } else { Ok(formula) }
    }

    fn power(&mut self) -> Parsed<Formula> {
        let base = self.atom()?;
        if !self.eat("^") && !self.eat("**") {
            return Ok(base);
        }
        let exponent = self.signed()?;
        Ok(match *exponent.nodes() {
            [Node::Const(1.0)] => base,
            [Node::Const(2.0)] => base.then(Op::Square),
            [Node::Const(3.0)] => base.then(Op::Cube),
            _ => base.with(Op::Pow, exponent),
        })
    }

    fn atom(&mut self) -> Parsed<Formula> {
        if self.eat("(") {
            let inner = self.comparison()?;
            return self.expect(")").map(|()| inner);
        }
        if self.rest.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
            return self.number().map(Formula::constant);
        }
        let quoted = self.rest.starts_with('`');
        let name = self.name()?;
        if !quoted && self.eat("(") { self.call(&name) } else { self.variable(self.find(&name, None)?) }
    }

    fn number(&mut self) -> Parsed<f64> {
        let mut previous = ' ';
        let ends = |c: char| {
            let goes_on = c.is_ascii_digit() || ".eE".contains(c) || ("+-".contains(c) && "eE ".contains(previous));
            previous = c;
            !goes_on
        };
        self.rest = self.rest.trim_start();
        let (digits, rest) = self.rest.split_at(self.rest.find(ends).unwrap_or(self.rest.len()));
        let value = digits.parse().ok().filter(|value: &f64| value.is_finite());
        let value = value.ok_or_else(|| self.expected("a finite number"))?;
        self.rest = rest;
        Ok(value)
    }

    fn name(&mut self) -> Parsed<String> {
        if self.eat("`") {
            let mut name = String::new();
            loop {
                let (part, rest) = self.rest.split_once('`').ok_or("a backtick is not closed")?;
                name.push_str(part);
                self.rest = rest.strip_prefix('`').unwrap_or(rest);
                if !rest.starts_with('`') {
                    return Ok(name);
                }
                name.push('`');
            }
        }
        let end = self.rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(self.rest.len());
        if end == 0 {
            return Err(self.expected("a column, a number or a function"));
        }
        let name = self.rest[..end].to_owned();
        self.rest = &self.rest[end..];
        Ok(name)
    }

    /// Text in double quotes with JSON's escapes, or in single quotes with none.
    fn string(&mut self) -> Parsed<Option<String>> {
        if self.eat("'") {
            let (text, rest) = self.rest.split_once('\'').ok_or("a quote is not closed")?;
            self.rest = rest;
            return Ok(Some(text.to_owned()));
        }
        if !self.rest.starts_with('"') {
            return Ok(None);
        }
        let mut strings = serde_json::Deserializer::from_str(self.rest).into_iter::<String>();
        let text = strings.next().and_then(|text| text.ok()).ok_or("a quote is not closed, or has a bad escape")?;
        self.rest = &self.rest[strings.byte_offset()..];
        Ok(Some(text))
    }

    /// The first variable of the column, or its time part named `part`.
    fn find(&self, name: &str, part: Option<&str>) -> Parsed<u32> {
        let schema = self.schema;
        let Some(column) = schema.columns.iter().find(|column| column.name == name) else {
            let hint = suggestion(name, schema.columns.iter().map(|column| column.name.as_str()));
            return Err(format!("there is no column `{name}`{hint}"));
        };
        if let Some(set_aside) = column.set_aside {
            return Err(format!("column `{name}` is set aside ({})", set_aside.reason()));
        }
        let mut variables = schema.ids().filter(|&id| schema.column_of(id).name == name);
        let wanted = |id: &u32| part == Some("is_missing") || schema.variable(*id).part.map(TimePart::name) == part;
        variables.find(wanted).ok_or_else(|| match part {
            Some(part) => format!("{part}() needs a date, and `{name}` is not one"),
            None => format!("`{name}` is a date; use days(), month(), weekday() or hour() of it, or a cycle: yearday() or time_of_day()"),
        })
    }

    /// A variable, with the `==` or `!=` test that may follow it.
    fn variable(&mut self, variable: u32) -> Parsed<Formula> {
        let (name, levels) = (&self.schema.column_of(variable).name, self.schema.variable(variable).levels());
        let negated = self.eat("!=");
        if !negated && !self.eat("==") {
            return match levels {
                None => Ok(Formula::variable(variable)),
                Some(_) => Err(format!("`{name}` is a category; compare it with a level, as in ({name} == \"a\")")),
            };
        }
        let wanted = self.level()?;
        let value = match levels {
            None => level_number(&wanted).ok_or_else(|| format!("`{name}` holds numbers, not {wanted:?}"))?,
            Some(levels) => {
                let same_value = |level: &String| level_number(level).is_some_and(|v| Some(v) == level_value(&wanted));
                let found =
                    levels.iter().position(|level| *level == wanted).or_else(|| levels.iter().position(same_value));
                let hint = || suggestion(&wanted, levels.iter().map(String::as_str));
                found.ok_or_else(|| format!("`{name}` has no level {wanted:?}{}", hint()))? as f64
            }
        };
        let node = if self.schema.is_special(variable, value) { Node::IsSpecial } else { Node::Equals };
        let test = Formula::leaf(node(variable, value));
        Ok(if negated { test.then(Op::Not) } else { test })
    }

    fn call(&mut self, function: &str) -> Parsed<Formula> {
        if LEAF_FUNCTIONS.contains(&function) {
            return self.leaf_call(function);
        }
        if let Some(variable) = self.history_variable(function) {
            return self.variable(variable?);
        }
        if FITTED_FUNCTIONS.contains(&function) {
            return self.blank(function);
        }
        let Some(op) = Op::ALL.into_iter().find(|op| op.name() == function) else {
            let others = LEAF_FUNCTIONS.into_iter().chain(FITTED_FUNCTIONS).chain(Statistic::NAMES.map(|own| own.0));
            let hint = suggestion(function, Op::ALL.map(Op::name).into_iter().chain(others));
            return Err(format!("there is no function `{function}`{hint}"));
        };
        let mut arguments = vec![self.comparison()?];
        while self.eat(",") {
            arguments.push(self.comparison()?);
        }
        self.expect(")")?;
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

    /// The arguments of a history function, after its bracket; `None` for any other function.
    fn history_call(&mut self, function: &str) -> Option<Parsed<Call>> {
        let statistic = Statistic::NAMES.iter().find(|known| known.0 == function)?.1;
        let mut read = || {
            let (mut source, mut span) = (None, None);
            if statistic.has_source() {
                let column = self.name()?;
                let level = self.eat("==").then(|| self.level()).transpose()?;
                self.expect(",")?;
                source = Some(Source { column, level });
            }
            if statistic != Statistic::SincePrevious {
                let text = self.string()?.ok_or_else(|| self.expected("a length of time such as \"7d\""))?;
                span = Some(Span::parse(&text).map_err(|error| error.to_string())?);
            }
            self.expect(")").map(|()| Call { statistic, source, span })
        };
        Some(read())
    }

    /// The variable of such a call.
    fn history_variable(&mut self, function: &str) -> Option<Parsed<u32>> {
        Some(self.history_call(function)?.and_then(|call| {
            let history = self.schema.history.as_ref().ok_or_else(|| format!("{function}() needs a time"))?;
            self.find(&history.called(&call).map_err(|error| error.to_string())?.name, None)
        }))
    }

    /// What follows `==`.
    fn level(&mut self) -> Parsed<String> {
        self.string()?.map_or_else(|| self.number().map(number_text), Ok)
    }

    /// A curve, surface or table with its arguments and no values.
    fn blank(&mut self, function: &str) -> Parsed<Formula> {
        if !self.takes_blanks {
            return Err(format!("{function}() has fitted values, which only a model file can carry"));
        }
        let mut sides = vec![self.side()?];
        while self.eat(",") {
            sides.push(self.side()?);
        }
        self.expect(")")?;
        let axis = |side: &Side| match *side.argument().nodes() {
            // The origin of a count of days shifts its bins, and changes nothing else.
            [Node::Var(variable)] | [Node::Var(variable), Node::Const(_), Node::Op(Op::Add)] => {
                let levels = self.schema.variable(variable).levels().map(|all| Bins::Levels(all.len() as u32));
                Ok(Axis::new(variable, levels.unwrap_or(Bins::Edges(Vec::new())), self.schema))
            }
            _ => Err(format!("{function}() takes columns, not formulas")),
        };
        let table = |kind, sides: &[Side]| {
            let axes = sides.iter().map(axis).collect::<Parsed<_>>()?;
            Ok(Formula::lookup(Lookup { kind, axes, cells: Vec::new(), prior: 0.0, shrinkage: 0.0 }))
        };
        match (function, &sides[..]) {
            ("lookup", _) => table(LookupKind::Effect, &sides),
            ("frequency", [Side::Levels { .. }]) => table(LookupKind::Frequency, &sides),
            ("group_mean", [of @ Side::Knots { .. }, Side::Levels { .. }]) => {
                let mean = table(LookupKind::GroupMean(axis(of)?.variable), &sides[1..])?;
                Ok(match *of.argument().nodes() {
                    [_, Node::Const(shift), _] => mean.with(Op::Add, Formula::constant(shift)),
                    _ => mean,
                })
            }
            ("curve", [Side::Knots { .. }]) | ("surface", [_, _]) => {
                Ok(Formula::spline(Spline { sides, ..Spline::default() }))
            }
            ("curve", _) => Err("curve() takes one number; a category takes lookup()".to_owned()),
            ("surface", _) => Err(format!("surface() takes 2 arguments, not {}", sides.len())),
            ("frequency", _) => Err("frequency() takes one category".to_owned()),
            _ => Err("group_mean() takes a number and a category".to_owned()),
        }
    }

    /// A bare category, or any formula. It may hold a `frequency` or a `group_mean`, which read no target.
    fn side(&mut self) -> Parsed<Side> {
        let start = self.rest;
        let bare = self.name().and_then(|name| self.find(&name, None)).ok();
        let category = bare.filter(|&id| self.schema.variable(id).levels().is_some());
        if let Some(variable) = category.filter(|_| self.rest.trim_start().starts_with([',', ')'])) {
            return Ok(Side::Levels { variable, codes: Vec::new() });
        }
        self.rest = start;
        let quantity = self.comparison()?;
        if quantity.splines().next().is_some() || quantity.lookups().any(|table| table.kind == LookupKind::Effect) {
            return Err("a curve, surface or lookup cannot be an argument of another".to_owned());
        }
        Ok(Side::of_quantity(quantity, Vec::new(), self.schema))
    }

    fn leaf_call(&mut self, function: &str) -> Parsed<Formula> {
        let name = self.name()?;
        let past = (function == "is_missing" && self.eat("(")).then(|| self.history_variable(&name)).flatten();
        let variable = past.unwrap_or_else(|| self.find(&name, Some(function)))?;
        let mut offset = 0.0;
        if let (Some(TimePart::DaysSince(origin)), "days") = (self.schema.variable(variable).part, function) {
            self.expect(",")?;
            let since = self.string()?.as_deref().and_then(parse_date);
            offset = (origin - since.ok_or("days() counts from a date such as \"2020-01-31\"")?) / SECONDS_PER_DAY;
        }
        self.expect(")")?;
        match function {
            "is_missing" => Ok(Formula::leaf(Node::IsMissing(variable))),
            _ if offset == 0.0 => self.variable(variable),
            _ => self.variable(variable).map(|read| match *read.nodes() {
                [Node::Equals(_, days), ..] => read.replace(0, &Formula::leaf(Node::Equals(variable, days - offset))),
                _ => read.with(Op::Add, Formula::constant(offset)),
            }),
        }
    }
}
