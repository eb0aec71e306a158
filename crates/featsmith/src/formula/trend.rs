//! Proves which way a formula moves, by interval arithmetic.

use super::{Formula, Node, Op, Spline};
use crate::table::stats;

/// Which way something moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trend {
    /// It does not move.
    Flat,
    /// It never falls.
    Rising,
    /// It never rises.
    Falling,
    /// It may do either.
    Mixed,
}

impl Trend {
    /// That of its negative.
    pub fn reversed(self) -> Self {
        match self {
            Self::Rising => Self::Falling,
            Self::Falling => Self::Rising,
            other => other,
        }
    }

    /// That of a sum of both, or of any function that never falls with either.
    fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Flat, only) | (only, Self::Flat) => only,
            (a, b) if a == b => a,
            _ => Self::Mixed,
        }
    }

    /// That of a function of it, which has the `outer` trend.
    fn through(self, outer: Self) -> Self {
        if self == Self::Flat {
            return self;
        }
        match outer {
            Self::Rising => self,
            Self::Falling => self.reversed(),
            other => other,
        }
    }

    /// That of its product with a `factor` that stands still.
    pub fn times(self, factor: Course) -> Self {
        if factor.low >= 0.0 {
            self.through(Self::Rising)
        } else if factor.high <= 0.0 {
            self.through(Self::Falling)
        } else {
            self.through(Self::Mixed)
        }
    }

    /// The least and greatest coefficient with which it never falls.
    pub fn bounds(self) -> (f64, f64) {
        match self {
            Self::Flat => (f64::NEG_INFINITY, f64::INFINITY),
            Self::Rising => (0.0, f64::INFINITY),
            Self::Falling => (f64::NEG_INFINITY, 0.0),
            Self::Mixed => (0.0, 0.0),
        }
    }
}

/// The values that something can take, and which way it moves.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Course {
    /// The least value.
    pub low: f64,
    /// The greatest value.
    pub high: f64,
    /// The direction.
    pub trend: Trend,
}

impl Course {
    /// The range of these values. What may not be finite may also be undefined, and so has no direction.
    fn over(values: &[f64], trend: Trend) -> Self {
        if values.iter().all(|value| value.is_finite()) {
            let (low, high) = stats::range(values);
            Self { low, high, trend }
        } else {
            Self::undefined(trend)
        }
    }

    /// What may be undefined on some row. It has a direction only if it does not move.
    fn undefined(trend: Trend) -> Self {
        Self { low: f64::NEG_INFINITY, high: f64::INFINITY, trend: trend.through(Trend::Mixed) }
    }

    /// A truth value.
    fn truth(trend: Trend) -> Self {
        Self::over(&[0.0, 1.0], trend)
    }

    /// Whether every value is finite.
    pub fn is_finite(self) -> bool {
        self.low.is_finite() && self.high.is_finite()
    }

    fn has_zero(self) -> bool {
        self.low <= 0.0 && self.high >= 0.0
    }

    /// That of its absolute value.
    fn magnitude(self) -> Self {
        let least = if self.has_zero() { 0.0 } else { self.low.abs() };
        Self::over(&[least, self.low.abs(), self.high.abs()], self.trend.times(self))
    }

    /// `op` of two arguments, where it is least and greatest at their ends.
    fn corners(self, op: Op, other: Self, trend: Trend) -> Self {
        let ends = [self.low, self.high].map(|a| [other.low, other.high].map(|b| op.apply(&[a, b])));
        Self::over(ends.as_flattened(), trend)
    }

    /// A power of what may be negative. Only a whole one is defined.
    fn power_of_negative(self, exponent: Self) -> Self {
        let is_positive_constant = exponent.low == exponent.high && exponent.low > 0.0;
        match exponent.low % 2.0 {
            0.0 if is_positive_constant => self.magnitude().corners(Op::Pow, exponent, self.magnitude().trend),
            1.0 if is_positive_constant => self.corners(Op::Pow, exponent, self.trend),
            _ => Self::undefined(self.trend.and(exponent.trend)),
        }
    }

    /// That of `op` of the arguments.
    fn after(op: Op, arguments: &[Self]) -> Self {
        let a = arguments[0];
        let b = arguments.get(1).copied().unwrap_or(Self::over(&[0.0], Trend::Flat));
        let of_sum = arguments.iter().fold(Trend::Flat, |trend, argument| trend.and(argument.trend));
        let of_difference = a.trend.and(b.trend.reversed());
        let unknown = of_sum.through(Trend::Mixed);
        let magnitude = a.magnitude();
        let is_logic = op.is_boolean() || matches!(op, Op::Count(_));
        let may_be_undefined = !a.is_finite() || !b.is_finite();
        if may_be_undefined && !is_logic {
            return Self::undefined(of_sum);
        }
        match op {
            Op::Add | Op::Min | Op::Max | Op::Hinge | Op::Cube | Op::Exp | Op::Sigmoid => a.corners(op, b, of_sum),
            Op::Sub => a.corners(op, b, of_difference),
            Op::Mul => a.corners(op, b, a.trend.times(b).and(b.trend.times(a))),
            Op::Div | Op::ProtectedDiv if !b.has_zero() => {
                a.corners(op, b, a.trend.times(b).and(b.trend.reversed().times(a)))
            }
            Op::Sqrt | Op::Log if a.low < 0.0 => Self::undefined(of_sum),
            Op::Pow if a.low < 0.0 => a.power_of_negative(b),
            Op::Abs | Op::Square | Op::Sqrt | Op::ProtectedSqrt => magnitude.corners(op, b, magnitude.trend),
            Op::Log | Op::ProtectedLog if !a.has_zero() => magnitude.corners(op, b, magnitude.trend),
            Op::Pow | Op::ProtectedPow if b.trend == Trend::Flat && (b.low > 0.0 || !a.has_zero()) => {
                magnitude.corners(op, b, magnitude.trend.times(b))
            }
            Op::Div | Op::Log | Op::Pow | Op::ProtectedDiv | Op::ProtectedLog | Op::ProtectedPow => {
                Self::undefined(of_sum)
            }
            Op::Bump => magnitude.corners(op, b, magnitude.trend.reversed()),
            Op::Sin | Op::Cos => Self::over(&[-1.0, 1.0], unknown),
            Op::Gt | Op::Step => Self::truth(of_difference),
            Op::Lt | Op::Not => Self::truth(of_difference.reversed()),
            Op::And | Op::Or => Self::truth(of_sum),
            Op::Count(count) => Self::over(&[0.0, count.into()], of_sum),
            Op::Xor | Op::Parity(_) => Self::truth(unknown),
        }
    }

    /// That of the test whether it equals `value`, which has a direction only at an end of its range.
    fn equals(self, value: f64) -> Self {
        let of_test = if value >= self.high {
            Trend::Rising
        } else if value <= self.low {
            Trend::Falling
        } else {
            Trend::Mixed
        };
        Self::truth(self.trend.through(of_test))
    }
}

impl Spline {
    fn course(&self, variables: &[Course]) -> Course {
        let mut trend = Trend::Flat;
        for (position, side) in self.sides.iter().enumerate() {
            let of_argument = side.argument().course(variables).trend;
            trend = trend.and(of_argument.through(self.trend_along(position)));
        }
        // It may go on straight, so its values give it no sign.
        let most = self.values.iter().fold(1.0, |most: f64, value| most.max(value.abs()));
        Course::over(&[-most, most], trend)
    }

    /// Which way its values move from knot to knot of one side.
    fn trend_along(&self, side: usize) -> Trend {
        // Where a surface goes on straight along one side, its slope along the other may turn.
        let mut trend = if self.sides.len() == 1 || self.is_level { Trend::Flat } else { Trend::Mixed };
        for (from, to) in Self::neighbours(&self.sides, side) {
            let step = match self.values[to] - self.values[from] {
                0.0 => Trend::Flat,
                rise if rise > 0.0 => Trend::Rising,
                _ => Trend::Falling,
            };
            trend = trend.and(step);
        }
        trend
    }
}

impl Formula {
    /// Its course where each variable has the given one. A trend holds when any one of the variables moves, or several.
    pub fn course(&self, variables: &[Course]) -> Course {
        let of = |id: u32| variables[id as usize];
        self.fold(|node, arguments| match node {
            Node::Const(value) => Course::over(&[*value], Trend::Flat),
            Node::Var(id) => of(*id),
            Node::IsMissing(_) | Node::IsSpecial(..) => Course::truth(Trend::Flat),
            Node::Equals(id, value) => of(*id).equals(*value),
            Node::Lookup(table) => {
                let moves = table.axes.iter().any(|axis| of(axis.variable).trend != Trend::Flat);
                let values: Vec<f64> = table.cells.iter().map(|cell| cell.value).chain([table.prior]).collect();
                Course::over(&values, if moves { Trend::Mixed } else { Trend::Flat })
            }
            Node::Tokens(sum) => {
                let (low, high) = sum.range();
                Course::over(&[low, high], Trend::Flat)
            }
            Node::Spline(spline) => spline.course(variables),
            Node::Op(op) => Course::after(*op, &arguments),
        })
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;
    use rand::seq::IndexedRandom;

    use super::*;
    use crate::random::{Rng, stream};

    fn random_formula(depth: usize, rng: &mut Rng) -> Formula {
        if depth == 0 || rng.random_bool(0.2) {
            return match rng.random_range(0..4) {
                3 => Formula::constant(rng.random_range(-2.0..2.0)),
                id => Formula::variable(id),
            };
        }
        let op = *Op::ALL.choose(rng).unwrap();
        Formula::call(op, (0..op.arity()).map(|_| random_formula(depth - 1, rng)).collect::<Vec<_>>())
    }

    fn value(formula: &Formula, row: [f64; 3]) -> f64 {
        formula.fold(|node, arguments| match node {
            Node::Op(op) => op.apply(&arguments),
            Node::Var(id) => row[*id as usize],
            Node::Const(value) => *value,
            _ => unreachable!(),
        })
    }

    #[test]
    fn what_is_proved_holds_on_random_rows() {
        let rng = &mut stream(0, &[]);
        let mut proved = 0;
        for _ in 0..200_000 {
            let variables = [Trend::Rising, Trend::Falling, Trend::Flat].map(|trend| {
                let (low, high) = *[(0.5, 3.0), (0.0, 2.0), (-2.0, 2.0), (-3.0, -1.0)].choose(rng).unwrap();
                Course { low, high, trend }
            });
            let formula = random_formula(3, rng);
            let course = formula.course(&variables);
            let sign = match course.trend {
                Trend::Rising => 1.0,
                Trend::Falling => -1.0,
                Trend::Flat => 0.0,
                Trend::Mixed => continue,
            };
            proved += usize::from(course.trend != Trend::Flat);
            if !course.is_finite() {
                continue;
            }
            for _ in 0..10 {
                let row = variables
                    .map(|Course { low, high, .. }| low + (high - low) * f64::from(rng.random_range(0..5)) / 4.0);
                let moved = [rng.random_range(row[0]..=variables[0].high), variables[1].low, row[2]];
                let before = value(&formula, row);
                let after = value(&formula, moved);
                let tolerance = 1e-12 * before.abs().max(1.0);
                assert!(before >= course.low - tolerance && before <= course.high + tolerance, "{formula:?}");
                assert!(sign * (after - before) >= -tolerance, "{formula:?}");
                assert!(course.trend != Trend::Flat || before == after, "{formula:?}");
            }
        }
        assert!(proved > 35_000, "{proved}");
    }
}
