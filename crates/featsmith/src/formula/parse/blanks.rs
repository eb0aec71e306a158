//! Calls of curves, surfaces, bands and tables. Their text holds no values, so they are blank until they are fitted.

use super::Parser;
use super::tokens::Parsed;
use crate::formula::{Axis, Bins, Formula, Lookup, LookupKind, Node, Op, Side, Spline};

/// The most edges that one call of `bands` takes.
const MOST_EDGES: usize = 99;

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
        let has_bands = sides.iter().any(|side| matches!(side, Side::Bands { .. }));
        match (function, &sides[..]) {
            ("lookup", [_] | [_, _]) if has_bands => Ok(self.blank_bands(sides, false)),
            ("lookup", _) if has_bands => Err("lookup() of bands takes at most 2 arguments".to_owned()),
            _ if has_bands => Err(format!("bands cannot be an argument of {function}()")),
            ("bands", [Side::Knots { quantity, .. }, edges @ ..]) => {
                let side = Side::of_bands(quantity.clone(), read_edges(edges)?, self.schema);
                Ok(self.blank_bands(vec![side], false))
            }
            ("bands", _) => Err("bands() takes a number and any edges; a category takes lookup()".to_owned()),
            ("zones", [Side::Knots { .. }, Side::Knots { .. }]) => Ok(self.blank_bands(sides, true)),
            ("zones", _) => Err("zones() takes two numbers, such as a latitude and a longitude".to_owned()),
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

    /// A number among the `sides` gets bands whose edges are yet to be found.
    fn blank_bands(&self, sides: Vec<Side>, are_zones: bool) -> Formula {
        let banded = |side: Side| match side {
            Side::Knots { quantity, .. } => Side::of_bands(quantity, Vec::new(), self.schema),
            other => other,
        };
        Formula::spline(Spline { sides: sides.into_iter().map(banded).collect(), are_zones, ..Spline::default() })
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

    /// A bare category, bands, or any formula. It may hold a `frequency` or a `group_mean`, which read no target.
    fn side(&mut self) -> Parsed<Side> {
        let start = self.tokens.rest;
        if let Some(variable) = self.bare_category() {
            return Ok(Side::Levels { variable, codes: Vec::new() });
        }
        self.tokens.rest = start;
        let quantity = self.comparison()?;
        if let [Node::Spline(spline)] = quantity.nodes()
            && let [bands @ Side::Bands { .. }] = &spline.sides[..]
        {
            return Ok(bands.clone());
        }
        if quantity.has_tokens() {
            return Err("words(), tags() and prefixes() must each be a whole feature".to_owned());
        }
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

/// The edges that follow the first argument of `bands`.
fn read_edges(arguments: &[Side]) -> Parsed<Vec<f64>> {
    let number = |argument: &Side| match *argument.argument().nodes() {
        [Node::Const(edge)] => Ok(edge),
        _ => Err("the edges of bands() are plain numbers, as in bands(age, 25, 35)".to_owned()),
    };
    let edges: Vec<f64> = arguments.iter().map(number).collect::<Parsed<_>>()?;
    if !edges.is_sorted_by(|a, b| a < b && (b - a).is_finite()) {
        return Err("the edges of bands() must ascend".to_owned());
    }
    if edges.len() > MOST_EDGES {
        return Err(format!("bands() takes at most {MOST_EDGES} edges"));
    }
    Ok(edges)
}
