//! Each operator's name, arity and meaning.

use serde::{Deserialize, Serialize};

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
    /// Every operator that has a name of its own; those of any arity appear with two arguments. Each name
    /// also stands in [`crate::table::OPERATOR_NAMES`], so that a column of that name is quoted.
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
        let a = arguments[0];
        let b = arguments.get(1).copied().unwrap_or(0.0);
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::OPERATOR_NAMES;

    #[test]
    fn the_names_that_are_quoted_are_those_of_the_operators() {
        assert_eq!(Op::ALL.map(Op::name), OPERATOR_NAMES);
    }
}
