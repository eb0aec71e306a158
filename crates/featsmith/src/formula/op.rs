//! Each operator's name, arity and meaning.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::error::choose;

/// An operator. Logic takes a positive value as true, and gives 1 or 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Op {
    /// a + b
    Add,
    /// a − b
    Sub,
    /// a · b
    Mul,
    /// a / b. Where b is 0, it is infinite with the sign of a.
    Div,
    /// a²
    Square,
    /// a³
    Cube,
    /// √a
    Sqrt,
    /// aᵇ. A negative a has only whole powers.
    Pow,
    /// eᵃ
    Exp,
    /// ln a
    Log,
    /// sin a
    Sin,
    /// cos a
    Cos,
    /// |a|
    Abs,
    /// The lesser of a and b
    Min,
    /// The greater of a and b
    Max,
    /// max(a, 0)
    Hinge,
    /// 1 where a > 0
    Step,
    /// 1 / (1 + e⁻ᵃ)
    Sigmoid,
    /// exp(−a²)
    Bump,
    /// 1 where a < b
    Lt,
    /// 1 where a > b
    Gt,
    /// 1 where both are true
    And,
    /// 1 where either is true
    Or,
    /// 1 where a is not true
    Not,
    /// 1 where exactly one is true
    Xor,
    /// How many of its arguments are true
    Count(u8),
    /// 1 where an odd number of its arguments are true
    Parity(u8),
    /// a / b, and 0 where b is 0
    ProtectedDiv,
    /// √|a|
    ProtectedSqrt,
    /// |a|ᵇ, and 0 where a is 0
    ProtectedPow,
    /// ln |a|, and 0 where a is 0
    ProtectedLog,
}

impl Op {
    /// Every operator that has a name of its own; those of any arity appear with two arguments.
    pub const ALL: [Self; 27] = {
        use Op::*;
        [
            Add,
            Sub,
            Mul,
            Div,
            Square,
            Cube,
            Sqrt,
            Pow,
            Exp,
            Log,
            Sin,
            Cos,
            Abs,
            Min,
            Max,
            Hinge,
            Step,
            Sigmoid,
            Bump,
            Lt,
            Gt,
            And,
            Or,
            Not,
            Xor,
            Count(2),
            Parity(2),
        ]
    };

    /// The name in `operators` and in function calls.
    pub fn name(self) -> &'static str {
        match self {
            Self::Add => "add",
            Self::Sub => "sub",
            Self::Mul => "mul",
            Self::Div | Self::ProtectedDiv => "div",
            Self::Square => "square",
            Self::Cube => "cube",
            Self::Sqrt | Self::ProtectedSqrt => "sqrt",
            Self::Pow | Self::ProtectedPow => "pow",
            Self::Exp => "exp",
            Self::Log | Self::ProtectedLog => "log",
            Self::Sin => "sin",
            Self::Cos => "cos",
            Self::Abs => "abs",
            Self::Min => "min",
            Self::Max => "max",
            Self::Hinge => "hinge",
            Self::Step => "step",
            Self::Sigmoid => "sigmoid",
            Self::Bump => "bump",
            Self::Lt => "lt",
            Self::Gt => "gt",
            Self::And => "and",
            Self::Or => "or",
            Self::Not => "not",
            Self::Xor => "xor",
            Self::Count(_) => "count",
            Self::Parity(_) => "parity",
        }
    }

    /// The number of arguments.
    #[inline]
    pub fn arity(self) -> usize {
        use Op::*;
        match self {
            Square | Cube | Sqrt | Exp | Log | Sin | Cos | Abs | Hinge | Step | Sigmoid | Bump | Not => 1,
            Add | Sub | Mul | Div | Pow | Min | Max | Lt | Gt | And | Or | Xor => 2,
            ProtectedSqrt | ProtectedLog => 1,
            ProtectedDiv | ProtectedPow => 2,
            Count(arity) | Parity(arity) => arity.into(),
        }
    }

    /// Whether the result is always 0 or 1.
    pub fn is_boolean(self) -> bool {
        use Op::*;
        matches!(self, Step | Lt | Gt | And | Or | Not | Xor | Parity(_))
    }

    /// Whether it places its arguments in an order. It is then false on a row where it would read a special value, and so
    /// is `not`, which makes `<=` and `>=`.
    #[inline]
    pub fn compares(self) -> bool {
        matches!(self, Self::Lt | Self::Gt | Self::Step | Self::Not)
    }

    /// Whether it counts its true arguments.
    pub fn counts(self) -> bool {
        matches!(self, Self::Xor | Self::Count(_) | Self::Parity(_))
    }

    /// The operator's meaning on one row: the reference for the vectorised evaluator and for every export.
    /// NaN passes through arithmetic, `min`, `max` and `hinge`, and is false in logic.
    pub fn apply(self, arguments: &[f64]) -> f64 {
        let (a, b) = (arguments[0], arguments.get(1).copied().unwrap_or(0.0));
        let true_count = || arguments.iter().filter(|&&value| value > 0.0).count();
        match self {
            Self::Add => a + b,
            Self::Sub => a - b,
            Self::Mul => a * b,
            Self::ProtectedDiv if b == 0.0 => 0.0,
            // Adding zero takes the sign off a negative zero.
            Self::Div | Self::ProtectedDiv => a / (b + 0.0),
            Self::Square => a * a,
            Self::Cube => a * a * a,
            Self::Sqrt => a.sqrt(),
            Self::Pow if a < 0.0 && b.fract() != 0.0 => f64::NAN,
            Self::Pow => (a + 0.0).powf(b),
            Self::Exp => a.exp(),
            Self::Log => a.ln(),
            Self::ProtectedPow | Self::ProtectedLog if a == 0.0 => 0.0,
            Self::ProtectedSqrt => a.abs().sqrt(),
            Self::ProtectedPow => a.abs().powf(b),
            Self::ProtectedLog => a.abs().ln(),
            Self::Sin => a.sin(),
            Self::Cos => a.cos(),
            Self::Abs => a.abs(),
            Self::Min | Self::Max | Self::Hinge if a.is_nan() || b.is_nan() => f64::NAN,
            Self::Min => a.min(b),
            Self::Max | Self::Hinge => a.max(b),
            Self::Sigmoid => 1.0 / (1.0 + (-a).exp()),
            Self::Bump => (-a * a).exp(),
            Self::Lt => f64::from(a < b),
            Self::Gt | Self::Step => f64::from(a > b),
            Self::And => f64::from(true_count() == 2),
            Self::Or => f64::from(true_count() > 0),
            Self::Not => f64::from(true_count() == 0),
            Self::Xor | Self::Parity(_) => (true_count() % 2) as f64,
            Self::Count(_) => true_count() as f64,
        }
    }
}

/// The operators that a search may use.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Operators {
    /// In the order of [`Op::ALL`].
    pub ops: Vec<Op>,
    /// Whether lookup tables may be leaves.
    pub lookup: bool,
    /// Whether curves may be.
    pub curve: bool,
    /// Whether surfaces may be.
    pub surface: bool,
}

impl Operators {
    /// The union of presets (`paper`, `smooth`, `all`) and operator names. An entry may list several with commas.
    pub fn parse<S: AsRef<str>>(names: &[S]) -> Result<Self> {
        use Op::*;
        const PAPER: &[Op] = &[Add, Sub, Mul, Div, Square, Cube, Sqrt, Exp, Log, Sin, Cos];
        const SMOOTH: &[Op] = &[Add, Sub, Mul, Div, Square, Cube, Sqrt, Pow, Exp, Log, Sin, Cos, Sigmoid, Bump];
        const LEAVES: &[&str] = &["lookup", "curve", "surface"];
        type Choice = (&'static [Op], &'static [&'static str]);
        let mut choices: Vec<(&str, Choice)> =
            vec![("paper", (PAPER, &[])), ("smooth", (SMOOTH, &[])), ("all", (&Op::ALL, LEAVES))];
        choices.extend(LEAVES.chunks(1).map(|leaf| (leaf[0], (&[][..], leaf))));
        choices.extend(Op::ALL.chunks(1).map(|op| (op[0].name(), (op, &[][..]))));
        let names = names.iter().flat_map(|names| names.as_ref().split(',')).map(str::trim);
        let chosen = names.map(|name| choose("operator", name, &choices)).collect::<Result<Vec<_>>>()?;
        let ops = Op::ALL.into_iter().filter(|op| chosen.iter().any(|(ops, _)| ops.contains(op))).collect();
        let has = |leaf| chosen.iter().any(|(_, leaves)| leaves.contains(&leaf));
        Ok(Self { ops, lookup: has("lookup"), curve: has("curve"), surface: has("surface") })
    }

    /// Whether `op` may be used, at whatever arity.
    pub fn has(&self, op: Op) -> bool {
        self.ops.iter().any(|allowed| std::mem::discriminant(allowed) == std::mem::discriminant(&op.plain()))
    }

    /// Whether every part of `formula` may be used.
    pub fn allow(&self, formula: &super::Formula) -> bool {
        formula.nodes().iter().all(|node| match node {
            super::Node::Op(op) => self.has(*op),
            super::Node::Lookup(_) => self.lookup,
            super::Node::Spline(spline) => {
                (if spline.sides.len() == 1 { self.curve } else { self.surface })
                    && spline.sides.iter().all(|side| self.allow(&side.argument()))
            }
            _ => true,
        })
    }
}
