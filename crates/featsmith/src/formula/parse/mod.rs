//! Reads a formula from text. `docs/formulas.md` gives the grammar.

mod blanks;
mod calls;
mod history;
mod related;
mod text;
mod tokens;

pub use self::history::history_calls;
pub use self::related::related_calls;
pub use self::text::token_call;
use self::tokens::{Parsed, Tokens, shorten};
use super::{Formula, MAX_DEPTH, MAX_NODES, Node, Op};
use crate::error::suggestion;
use crate::table::{Schema, TimePart, level_number, level_value};
use crate::{Error, Result};

impl Formula {
    /// Reads a formula over the schema's columns.
    pub fn parse(text: &str, schema: &Schema) -> Result<Self> {
        Self::read(text, Parser { tokens: Tokens { rest: text }, schema, depth: 0, takes_blanks: false })
    }

    /// As [`Formula::parse`], but it also reads curves, surfaces and tables. They are blank, and must be fitted.
    pub fn parse_with_blanks(text: &str, schema: &Schema) -> Result<Self> {
        Self::read(text, Parser { tokens: Tokens { rest: text }, schema, depth: 0, takes_blanks: true })
    }

    fn read(text: &str, mut parser: Parser) -> Result<Self> {
        let parsed = parser.whole();
        parsed.map_err(|problem| Error::Usage(format!("cannot read the formula {:?}: {problem}", shorten(text, 60))))
    }
}

/// A recursive descent, with a method for each rule of the grammar.
struct Parser<'a> {
    tokens: Tokens<'a>,
    schema: &'a Schema,
    depth: usize,
    /// Whether curves, surfaces and tables may be called.
    takes_blanks: bool,
}

impl Parser<'_> {
    /// A formula, and then the end of the text.
    fn whole(&mut self) -> Parsed<Formula> {
        let formula = self.comparison()?;
        if !self.tokens.rest.trim().is_empty() {
            return Err(self.tokens.expected("an operator"));
        }
        if formula.has_tokens() && formula.size() > 1 {
            return Err("words(), tags() and prefixes() must each be a whole feature".to_owned());
        }
        Formula::try_from(formula.0)
    }

    fn comparison(&mut self) -> Parsed<Formula> {
        let left = self.sum()?;
        if self.tokens.eat("<=") {
            Ok(left.with(Op::Gt, self.sum()?).then(Op::Not))
        } else if self.tokens.eat(">=") {
            Ok(left.with(Op::Lt, self.sum()?).then(Op::Not))
        } else if self.tokens.eat("<") {
            Ok(left.with(Op::Lt, self.sum()?))
        } else if self.tokens.eat(">") {
            Ok(left.with(Op::Gt, self.sum()?))
        } else {
            Ok(left)
        }
    }

    fn sum(&mut self) -> Parsed<Formula> {
        self.chain([("+", Op::Add), ("-", Op::Sub)], Self::product)
    }

    fn product(&mut self) -> Parsed<Formula> {
        self.chain([("*", Op::Mul), ("/", Op::Div)], Self::signed)
    }

    /// Operands with either of two signs between them, grouped from the left.
    fn chain(&mut self, signs: [(&str, Op); 2], operand: impl Fn(&mut Self) -> Parsed<Formula>) -> Parsed<Formula> {
        let mut formula = operand(self)?;
        while let Some((_, op)) = signs.into_iter().find(|(sign, _)| self.tokens.eat(sign)) {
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
        let formula = if self.tokens.eat("-") {
            let operand = self.signed()?;
            match operand.nodes() {
                [Node::Const(value)] => Formula::constant(-value),
                _ => Formula::constant(-1.0).with(Op::Mul, operand),
            }
        } else {
            self.power()?
        };
        self.depth -= 1;
        if formula.size() > MAX_NODES {
            return Err(format!("it has more than {MAX_NODES} nodes"));
        }
        Ok(formula)
    }

    fn power(&mut self) -> Parsed<Formula> {
        let base = self.atom()?;
        if !self.tokens.eat("^") && !self.tokens.eat("**") {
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
        if self.tokens.eat("(") {
            let inner = self.comparison()?;
            self.tokens.expect(")")?;
            return Ok(inner);
        }
        if self.tokens.rest.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
            return self.tokens.number().map(Formula::constant);
        }
        let is_quoted = self.tokens.rest.starts_with('`');
        let name = self.tokens.name()?;
        if !is_quoted && self.tokens.eat("(") {
            return self.call(&name);
        }
        let name = self.column_name(name)?;
        let variable = self.find(&name, None)?;
        self.variable(variable)
    }

    /// The name that has just been read; or, if it begins a variable of a related table, the name of that.
    fn column_name(&mut self, name: String) -> Parsed<String> {
        let Some(relations) = &self.schema.related else { return Ok(name) };
        let aggregate = related::read_aggregate(&mut self.tokens, &name, relations)?;
        Ok(aggregate.map_or(name, |aggregate| relations.text(&aggregate)))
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
        let is_wanted = |id: &u32| part == Some("is_missing") || schema.variable(*id).part.map(TimePart::name) == part;
        if let Some(variable) = variables.find(is_wanted) {
            return Ok(variable);
        }
        match part {
            Some(part) => Err(format!("{part}() needs a date, and `{name}` is not one")),
            None => Err(format!(
                "`{name}` is a date; use days(), month(), weekday() or hour() of it, or a cycle: yearday() or \
                 time_of_day()"
            )),
        }
    }

    /// A variable, with the `==` or `!=` test that may follow it.
    fn variable(&mut self, variable: u32) -> Parsed<Formula> {
        let name = &self.schema.column_of(variable).name;
        let levels = self.schema.variable(variable).levels();
        if let Some(vocabulary) = &self.schema.variable(variable).vocabulary {
            let function = vocabulary.kind.name();
            return Err(format!("`{name}` is read as {function}; use {function}({name}), or declare it categorical"));
        }
        let is_negated = self.tokens.eat("!=");
        if !is_negated && !self.tokens.eat("==") {
            return match levels {
                None => Ok(Formula::variable(variable)),
                Some(_) => Err(format!("`{name}` is a category; compare it with a level, as in ({name} == \"a\")")),
            };
        }
        let wanted = self.tokens.level()?;
        let value = match levels {
            None => level_number(&wanted).ok_or_else(|| format!("`{name}` holds numbers, not {wanted:?}"))?,
            Some(levels) => level_code(name, levels, &wanted)? as f64,
        };
        let node = if self.schema.is_special(variable, value) { Node::IsSpecial } else { Node::Equals };
        let test = Formula::leaf(node(variable, value));
        Ok(if is_negated { test.then(Op::Not) } else { test })
    }
}

/// The position of the `wanted` level among those of a column: by its text, or else by the number that it spells.
fn level_code(column: &str, levels: &[String], wanted: &str) -> Parsed<usize> {
    let has_same_value = |level: &String| level_number(level).is_some_and(|value| Some(value) == level_value(wanted));
    let by_text = levels.iter().position(|level| level == wanted);
    if let Some(code) = by_text.or_else(|| levels.iter().position(has_same_value)) {
        return Ok(code);
    }
    let hint = suggestion(wanted, levels.iter().map(String::as_str));
    Err(format!("`{column}` has no level {wanted:?}{hint}"))
}
