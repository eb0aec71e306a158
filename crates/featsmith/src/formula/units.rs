//! The units of columns, and of the formulas that are made of them. Symbols are compared as they are written.

use std::collections::BTreeMap;
use std::fmt;

use super::{Formula, LookupKind, Node, Op};
use crate::error::suggestion;
use crate::table::{Kind, Schema, number_text, stats};
use crate::{Error, Result};

/// Units of angles and of shares, which are pure numbers.
const PURE: [&str; 2] = ["1", "rad"];
const MOST_BRACKETS: usize = 20;

/// A product of powers of symbols.
#[derive(Clone, Debug, Default)]
pub struct Unit {
    /// In order of appearance, and none of them zero.
    powers: Vec<(String, f64)>,
    /// Whether a column without a unit is a factor.
    is_partial: bool,
}

impl Unit {
    /// Reads a unit such as `kg/m^3`, `m/s²`, `W/(m*K)`, `%` or `1`.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.replace("**", "^").replace('²', "^2").replace('³', "^3").replace('·', "*");
        let mut rest = text.as_str();
        Self::product(&mut rest, MOST_BRACKETS).filter(|_| rest.is_empty())
    }

    fn product(rest: &mut &str, brackets: usize) -> Option<Self> {
        let (mut unit, mut sign) = (Self::default(), 1.0);
        loop {
            let factor = if eat(rest, '(') {
                Self::product(rest, brackets.checked_sub(1)?).filter(|_| eat(rest, ')'))?
            } else {
                let symbol = take(rest, |c| c.is_alphanumeric() || "_%‰°$€£¥₹".contains(c));
                let is_name = symbol.starts_with(|c: char| !c.is_numeric());
                let powers = Vec::from_iter((!PURE.contains(&symbol)).then(|| (symbol.to_owned(), 1.0)));
                (is_name || powers.is_empty()).then_some(Self { powers, is_partial: false })?
            };
            let exponent = match eat(rest, '^') {
                true => take(rest, |c| c.is_ascii_digit() || "-.".contains(c)).parse().ok()?,
                false => 1.0,
            };
            unit = unit.times(&factor, Some(sign * exponent).filter(|own: &f64| own.is_finite())?);
            *rest = rest.trim_start();
            if rest.is_empty() || rest.starts_with(')') {
                return Some(unit);
            }
            // A space multiplies too.
            sign = if !eat(rest, '*') && eat(rest, '/') { -1.0 } else { 1.0 };
        }
    }

    /// Itself times a power of another.
    fn times(mut self, other: &Self, exponent: f64) -> Self {
        for (symbol, power) in &other.powers {
            match self.powers.iter_mut().find(|own| own.0 == *symbol) {
                Some(own) => own.1 += power * exponent,
                None => self.powers.push((symbol.clone(), power * exponent)),
            }
        }
        self.powers.retain(|own| own.1.abs() > 1e-9);
        self.is_partial |= other.is_partial;
        self
    }

    fn is_like(&self, other: &Self) -> bool {
        self.is_partial == other.is_partial && self.clone().times(other, -1.0).powers.is_empty()
    }
}

fn eat(rest: &mut &str, sign: char) -> bool {
    *rest = rest.trim_start();
    rest.strip_prefix(sign).map(|after| *rest = after).is_some()
}

fn take<'a>(rest: &mut &'a str, belongs: impl Fn(char) -> bool) -> &'a str {
    let text = rest.trim_start();
    let (taken, after) = text.split_at(text.find(|c| !belongs(c)).unwrap_or(text.len()));
    *rest = after;
    taken
}

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let side = |sign: f64| -> Vec<String> {
            let power = |(symbol, power): &(String, f64)| match stats::round_digits(sign * power, 6) {
                1.0 => symbol.clone(),
                power => format!("{symbol}^{}", number_text(power)),
            };
            self.powers.iter().filter(|own| sign * own.1 > 0.0).map(power).collect()
        };
        let above = Some(side(1.0).join("*")).filter(|text| !text.is_empty()).unwrap_or("1".to_owned());
        match &side(-1.0)[..] {
            _ if self.is_partial => write!(f, "no given unit"),
            [] => write!(f, "{above}"),
            [below] => write!(f, "{above}/{below}"),
            below => write!(f, "{above}/({})", below.join("*")),
        }
    }
}

/// A part of a formula, as far as its unit goes.
#[derive(Clone, Default)]
struct Measured {
    unit: Unit,
    /// Its value, if it reads no column. Such a number takes the unit of what it is added to or compared with.
    constant: Option<f64>,
    /// Whether it has a constant factor, which may stand for a rate such as that of `exp(-0.2 * t)`.
    is_scaled: bool,
}

impl Measured {
    fn of(unit: Unit) -> Self {
        Self { unit, ..Self::default() }
    }

    fn after(op: Op, arguments: &[Self]) -> std::result::Result<Self, String> {
        if let Some(constants) = arguments.iter().map(|own| own.constant).collect::<Option<Vec<f64>>>() {
            return Ok(Self { constant: Some(op.apply(&constants)), ..Self::default() });
        }
        let (a, b) = (&arguments[0], &arguments[arguments.len() - 1]);
        let is_scaled = arguments.iter().any(|own| own.is_scaled || own.constant.is_some_and(|own| own.abs() != 1.0));
        let power = |exponent: f64| Self { unit: Unit::default().times(&a.unit, exponent), ..a.clone() };
        let shared = || match (a.constant, b.constant) {
            (Some(_), _) => Ok(b.clone()),
            (_, None) if !a.unit.is_like(&b.unit) => Err(format!("it adds or compares {} and {}", a.unit, b.unit)),
            _ => Ok(a.clone()),
        };
        let pure = |own: &Self| match own.unit.powers.is_empty() || own.unit.is_partial || own.is_scaled {
            true => Ok(Self::default()),
            false => Err(format!("{}() needs a pure number, not {}", op.name(), own.unit)),
        };
        Ok(match op {
            Op::Add | Op::Sub | Op::Min | Op::Max => shared()?,
            Op::Lt | Op::Gt => shared().map(|_| Self::default())?,
            Op::Mul => Self { is_scaled, ..Self::of(a.unit.clone().times(&b.unit, 1.0)) },
            Op::Div | Op::ProtectedDiv => Self { is_scaled, ..Self::of(a.unit.clone().times(&b.unit, -1.0)) },
            Op::Abs | Op::Hinge => a.clone(),
            Op::Square => power(2.0),
            Op::Cube => power(3.0),
            Op::Sqrt | Op::ProtectedSqrt => power(0.5),
            Op::Pow | Op::ProtectedPow => {
                b.constant.map_or_else(|| pure(a).and(pure(b)), |exponent| Ok(power(exponent)))?
            }
            Op::Exp | Op::Sin | Op::Cos | Op::Sigmoid | Op::Bump => pure(a)?,
            // Another unit only shifts a logarithm, and leaves a sign as it is.
            Op::Log | Op::ProtectedLog => Self::default(),
            Op::Step | Op::And | Op::Or | Op::Not | Op::Xor | Op::Count(_) | Op::Parity(_) => Self::default(),
        })
    }
}

/// The units that the user gave, by variable.
#[derive(Clone, Debug, Default)]
pub struct Units(BTreeMap<u32, Unit>);

impl Units {
    /// Reads each column's unit.
    pub fn new(given: &BTreeMap<String, String>, schema: &Schema) -> Result<Self> {
        let mut units = BTreeMap::new();
        for (name, text) in given {
            let refusal = |why: String| Error::Usage(format!("cannot give `{name}` the unit {text:?}: {why}"));
            let unit = Unit::parse(text).ok_or_else(|| refusal("a unit looks like kg, m/s^2 or 1".to_owned()))?;
            let Some(column) = schema.columns.iter().position(|column| column.name == *name) else {
                let hint = suggestion(name, schema.columns.iter().map(|column| column.name.as_str()));
                return Err(refusal(format!("there is no such input column{hint}")));
            };
            let Some(id) = schema.ids().find(|&id| schema.variable(id).column == column) else { continue };
            if schema.columns[column].kind == Kind::Time || schema.variable(id).levels().is_some() {
                return Err(refusal("it does not hold quantities".to_owned()));
            }
            units.insert(id, unit);
        }
        Ok(Self(units))
    }

    fn measured(&self, formula: &Formula) -> std::result::Result<Measured, String> {
        let of =
            |id: &u32| Measured::of(self.0.get(id).cloned().unwrap_or(Unit { powers: Vec::new(), is_partial: true }));
        formula.fold(|node, arguments| match node {
            Node::Const(value) => Ok(Measured { constant: Some(*value), ..Measured::default() }),
            Node::Var(id) => Ok(of(id)),
            Node::Lookup(table) => {
                Ok(if let LookupKind::GroupMean(id) = &table.kind { of(id) } else { Measured::default() })
            }
            Node::Spline(spline) => {
                spline.sides.iter().try_for_each(|side| self.measured(&side.argument()).map(drop))?;
                Ok(Measured::default())
            }
            Node::IsMissing(_) | Node::IsSpecial(..) | Node::Equals(..) => Ok(Measured::default()),
            Node::Op(op) => Measured::after(*op, &arguments.into_iter().collect::<std::result::Result<Vec<_>, _>>()?),
        })
    }

    /// How a formula breaks the units, if it does.
    pub fn breach(&self, formula: &Formula) -> Option<String> {
        (!self.0.is_empty()).then(|| self.measured(formula).err()).flatten()
    }

    /// A quantity's unit, unless it is a pure number or is not known.
    pub fn of(&self, quantity: &Formula) -> Option<Unit> {
        let Measured { unit, is_scaled, .. } = self.measured(quantity).ok()?;
        (!unit.is_partial && !is_scaled && !unit.powers.is_empty()).then_some(unit)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::{Column, Table};

    #[test]
    fn units_are_read_as_people_write_them() {
        let written = [("kg/m³", "kg/m^3"), ("W / (m·K)", "W/(m*K)"), ("kg m s**-2", "kg*m/s^2"), ("1/s", "1/s")];
        for (text, plain) in written.into_iter().chain([("€/h", "€/h"), ("m/m", "1"), ("°C", "°C")]) {
            assert_eq!(Unit::parse(text).unwrap().to_string(), plain);
        }
        for text in ["", "kg/", "m^", "m^x", "(m", "m)", "kg+g", "3", "m//s", "m*/s", &"(".repeat(100_000)] {
            assert!(Unit::parse(text).is_none(), "{text}");
        }
    }

    #[test]
    fn only_like_units_meet() {
        let columns = ["x", "y", "t", "v", "p", "q"].map(|name| Column::numbers(name, vec![1.0, 2.0]));
        let schema = Schema::learn(&Table::new(columns.into(), 2).unwrap(), None, &[], &[]).unwrap();
        let given = [("x", "m"), ("y", "m"), ("t", "s"), ("v", "m/s")].map(|(a, b)| (a.to_owned(), b.to_owned()));
        let units = Units::new(&given.into(), &schema).unwrap();
        let read = |text: &str| Formula::parse_with_blanks(text, &schema).unwrap();
        for text in ["x + v * t", "sqrt(x^2 + y^2) - x", "hinge(x - 3)", "exp(-0.2 * t)", "sin(x / y)", "p + q * p"] {
            assert_eq!(units.breach(&read(text)), None, "{text}");
        }
        for text in ["x + t", "x > v", "max(x, t)", "curve(x - t)", "x + 2 * t", "exp(-t)", "x + p", "x * p + t * p"] {
            assert!(units.breach(&read(text)).is_some(), "{text}");
        }
        let unit = |text| units.of(&read(text)).map(|unit| unit.to_string());
        assert_eq!(["v / t", "x / y", "x * p"].map(unit), [Some("m/s^2".to_owned()), None, None]);
    }
}
