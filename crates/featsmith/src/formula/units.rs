//! The units of columns, and of the formulas that are made of them.

use std::collections::BTreeMap;

use super::{Formula, LookupKind, Node, Op, Unit};
use crate::error::suggestion;
use crate::table::{Kind, Schema};
use crate::{Error, Result};

/// A part of a formula with its unit, or how it breaks the units.
type Measurement = std::result::Result<Measured, String>;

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

    /// `op` of the arguments.
    fn after(op: Op, arguments: &[Self]) -> Measurement {
        let constants: Option<Vec<f64>> = arguments.iter().map(|argument| argument.constant).collect();
        if let Some(constants) = constants {
            return Ok(Self { constant: Some(op.apply(&constants)), ..Self::default() });
        }
        let a = &arguments[0];
        let b = &arguments[arguments.len() - 1];
        let is_scaled = arguments.iter().any(Self::scales_product);
        let product = |exponent: f64| Self { is_scaled, ..Self::of(a.unit.clone().times(&b.unit, exponent)) };
        Ok(match op {
            Op::Add | Op::Sub | Op::Min | Op::Max => a.shared_with(b)?.clone(),
            Op::Lt | Op::Gt => {
                a.shared_with(b)?;
                Self::default()
            }
            Op::Mul => product(1.0),
            Op::Div | Op::ProtectedDiv => product(-1.0),
            Op::Abs | Op::Hinge => a.clone(),
            Op::Square => a.power(2.0),
            Op::Cube => a.power(3.0),
            Op::Sqrt | Op::ProtectedSqrt => a.power(0.5),
            Op::Pow | Op::ProtectedPow => match b.constant {
                Some(exponent) => a.power(exponent),
                None => {
                    a.require_pure(op)?;
                    b.require_pure(op)?;
                    Self::default()
                }
            },
            Op::Exp | Op::Sin | Op::Cos | Op::Sigmoid | Op::Bump => {
                a.require_pure(op)?;
                Self::default()
            }
            // Another unit only shifts a logarithm, and leaves a sign as it is.
            Op::Log | Op::ProtectedLog => Self::default(),
            Op::Step | Op::And | Op::Or | Op::Not | Op::Xor | Op::Count(_) | Op::Parity(_) => Self::default(),
        })
    }

    /// Whether a product with it has a constant factor.
    fn scales_product(&self) -> bool {
        self.is_scaled || self.constant.is_some_and(|constant| constant.abs() != 1.0)
    }

    fn power(&self, exponent: f64) -> Self {
        Self { unit: Unit::default().times(&self.unit, exponent), ..self.clone() }
    }

    /// Of two parts that are added or compared, the one whose unit they share.
    fn shared_with<'a>(&'a self, other: &'a Self) -> std::result::Result<&'a Self, String> {
        if self.constant.is_some() {
            return Ok(other);
        }
        if other.constant.is_none() && !self.unit.is_like(&other.unit) {
            return Err(format!("it adds or compares {} and {}", self.unit, other.unit));
        }
        Ok(self)
    }

    /// Refuses it as an argument of `op`, unless it may be a pure number.
    fn require_pure(&self, op: Op) -> std::result::Result<(), String> {
        if self.unit.is_definite() && !self.is_scaled {
            return Err(format!("{}() needs a pure number, not {}", op.name(), self.unit));
        }
        Ok(())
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

    fn measured(&self, formula: &Formula) -> Measurement {
        formula.fold(|node, arguments| self.measured_node(node, arguments))
    }

    fn measured_node(&self, node: &Node, arguments: Vec<Measurement>) -> Measurement {
        match node {
            Node::Const(value) => Ok(Measured { constant: Some(*value), ..Measured::default() }),
            Node::Var(id) => Ok(self.measured_variable(*id)),
            Node::Lookup(table) => match table.kind {
                LookupKind::GroupMean(id) => Ok(self.measured_variable(id)),
                _ => Ok(Measured::default()),
            },
            Node::Spline(spline) => {
                for side in &spline.sides {
                    self.measured(&side.argument())?;
                }
                Ok(Measured::default())
            }
            Node::IsMissing(_) | Node::IsSpecial(..) | Node::Equals(..) | Node::Tokens(_) => Ok(Measured::default()),
            Node::Op(op) => {
                let arguments = arguments.into_iter().collect::<std::result::Result<Vec<_>, _>>()?;
                Measured::after(*op, &arguments)
            }
        }
    }

    fn measured_variable(&self, id: u32) -> Measured {
        Measured::of(self.0.get(&id).cloned().unwrap_or_else(Unit::not_given))
    }

    /// How a formula breaks the units, if it does.
    pub fn breach(&self, formula: &Formula) -> Option<String> {
        if self.0.is_empty() {
            return None;
        }
        self.measured(formula).err()
    }

    /// A quantity's unit, unless it is a pure number or is not known.
    pub fn of(&self, quantity: &Formula) -> Option<Unit> {
        let Measured { unit, is_scaled, .. } = self.measured(quantity).ok()?;
        (unit.is_definite() && !is_scaled).then_some(unit)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::{Column, Table};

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
