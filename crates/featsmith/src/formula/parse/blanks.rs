//! Calls of curves, surfaces and tables. Their text holds no values, so they are blank until they are fitted.

use super::Parser;
use super::tokens::Parsed;
use crate::formula::{Axis, Bins, Formula, Lookup, LookupKind, Node, Op, Side, Spline};

impl Parser<'_> {
    /// A curve, surface or table with its arguments and no values.
    pub(super) fn blank(&mut self, function: &str) -> Parsed<Formula> {
        if !self.takes_blanks {
            return Err(format!("{function}() has fitted values, which only a model file can carry"));
        }
        let mut sides = vec![self.side()?];
        while self.tokens.eat(",") {
            sides.push(self.side()?);
        }
        self.tokens.expect(")")?;
        match (function, &sides[..]) {
            ("lookup", _) => self.blank_table(function, LookupKind::Effect, &sides),
            ("frequency", [Side::Levels { .. }]) => self.blank_table(function, LookupKind::Frequency, &sides),
            ("group_mean", [averaged @ Side::Knots { .. }, Side::Levels { .. }]) => {
                let kind = LookupKind::GroupMean(self.blank_axis(function, averaged)?.variable);
                let mean = self.blank_table(function, kind, &sides[1..])?;
                match *averaged.argument().nodes() {
                    [_, Node::Const(shift), _] => Ok(mean.with(Op::Add, Formula::constant(shift))),
                    _ => Ok(mean),
                }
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

    fn blank_table(&self, function: &str, kind: LookupKind, sides: &[Side]) -> Parsed<Formula> {
        let axes = sides.iter().map(|side| self.blank_axis(function, side)).collect::<Parsed<_>>()?;
        Ok(Formula::lookup(Lookup { kind, axes, cells: Vec::new(), prior: 0.0, shrinkage: 0.0 }))
    }

    fn blank_axis(&self, function: &str, side: &Side) -> Parsed<Axis> {
        let variable = match *side.argument().nodes() {
            // The origin of a count of days shifts its bins, and changes nothing else.
            [Node::Var(variable)] | [Node::Var(variable), Node::Const(_), Node::Op(Op::Add)] => variable,
            _ => return Err(format!("{function}() takes columns, not formulas")),
        };
        let bins = match self.schema.variable(variable).levels() {
            Some(levels) => Bins::Levels(levels.len() as u32),
            None => Bins::Edges(Vec::new()),
        };
        Ok(Axis::new(variable, bins, self.schema))
    }

    /// A bare category, or any formula. It may hold a `frequency` or a `group_mean`, which read no target.
    fn side(&mut self) -> Parsed<Side> {
        let start = self.tokens.rest;
        if let Some(variable) = self.bare_category() {
            return Ok(Side::Levels { variable, codes: Vec::new() });
        }
        self.tokens.rest = start;
        let quantity = self.comparison()?;
        if quantity.splines().next().is_some() || quantity.lookups().any(|table| table.kind == LookupKind::Effect) {
            return Err("a curve, surface or lookup cannot be an argument of another".to_owned());
        }
        Ok(Side::of_quantity(quantity, Vec::new(), self.schema))
    }

    /// Reads a name, and gives its variable if it is a category and the whole argument.
    fn bare_category(&mut self) -> Option<u32> {
        let name = self.tokens.name().ok()?;
        let name = self.column_name(name).ok()?;
        let variable = self.find(&name, None).ok()?;
        let is_category = self.schema.variable(variable).levels().is_some();
        let ends_argument = self.tokens.rest.trim_start().starts_with([',', ')']);
        (is_category && ends_argument).then_some(variable)
    }
}
