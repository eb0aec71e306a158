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
        match outer {
            _ if self == Self::Flat => self,
            Self::Rising => self,
            Self::Falling => self.reversed(),
            other => other,
        }
    }

    /// That of its product with a `factor` that stands still.
    pub fn times(self, factor: Course) -> Self {
        self.through(match factor {
            _ if factor.low >= 0.0 => Self::Rising,
            _ if factor.high <= 0.0 => Self::Falling,
            _ => Self::Mixed,
        })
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
        match (values.iter().all(|value| value.is_finite()), stats::range(values)) {
            (true, (low, high)) => Self { low, high, trend },
            _ => Self { low: f64::NEG_INFINITY, high: f64::INFINITY, trend: trend.through(Trend::Mixed) },
        }
    }

    /// Whether every value is finite.
    pub fn is_finite(self) -> bool {
        self.low.is_finite() && self.high.is_finite()
    }

    fn has_zero(self) -> bool {
        self.low <= 0.0 && self.high >= 0.0
    }

    fn size(self) -> Self {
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
        let is_counting = exponent.low == exponent.high && exponent.low > 0.0;
        match exponent.low % 2.0 {
            0.0 if is_counting => self.size().corners(Op::Pow, exponent, self.size().trend),
            1.0 if is_counting => self.corners(Op::Pow, exponent, self.trend),
            _ => Self::over(&[f64::NAN], self.trend.and(exponent.trend)),
        }
    }

    fn after(op: Op, arguments: &[Self]) -> Self {
        let (a, b) = (arguments[0], arguments.get(1).copied().unwrap_or(Self::over(&[0.0], Trend::Flat)));
        let all = arguments.iter().fold(Trend::Flat, |all, argument| all.and(argument.trend));
        let (apart, unknown) = (a.trend.and(b.trend.reversed()), all.through(Trend::Mixed));
        let (size, truth) = (a.size(), |trend| Self::over(&[0.0, 1.0], trend));
        let is_logic = op.is_boolean() || matches!(op, Op::Count(_));
        let may_be_undefined = !a.is_finite() || !b.is_finite();
        match op {
            _ if may_be_undefined && !is_logic => Self::over(&[f64::NAN], all),
            Op::Add | Op::Min | Op::Max | Op::Hinge | Op::Cube | Op::Exp | Op::Sigmoid => a.corners(op, b, all),
            Op::Sub => a.corners(op, b, apart),
            Op::Mul => a.corners(op, b, a.trend.times(b).and(b.trend.times(a))),
            Op::Div | Op::ProtectedDiv if !b.has_zero() => {
                a.corners(op, b, a.trend.times(b).and(b.trend.reversed().times(a)))
            }
            Op::Sqrt | Op::Log if a.low < 0.0 => Self::over(&[f64::NAN], all),
            Op::Pow if a.low < 0.0 => a.power_of_negative(b),
            Op::Abs | Op::Square | Op::Sqrt | Op::ProtectedSqrt => size.corners(op, b, size.trend),
            Op::Log | Op::ProtectedLog if !a.has_zero() => size.corners(op, b, size.trend),
            Op::Pow | Op::ProtectedPow if b.trend == Trend::Flat && (b.low > 0.0 || !a.has_zero()) => {
                size.corners(op, b, size.trend.times(b))
            }
            Op::Div | Op::Log | Op::Pow | Op::ProtectedDiv | Op::ProtectedLog | Op::ProtectedPow => {
                Self::over(&[f64::NAN], all)
            }
            Op::Bump => size.corners(op, b, size.trend.reversed()),
            Op::Sin | Op::Cos => Self::over(&[-1.0, 1.0], unknown),
            Op::Gt | Op::Step => truth(apart),
            Op::Lt | Op::Not => truth(apart.reversed()),
            Op::And | Op::Or => truth(all),
            Op::Count(count) => Self::over(&[0.0, count.into()], all),
            Op::Xor | Op::Parity(_) => truth(unknown),
        }
    }
}

impl Spline {
    fn course(&self, variables: &[Course]) -> Course {
        let along = |side: usize| {
            let step = |(from, to): (usize, usize)| match self.values[to] - self.values[from] {
                0.0 => Trend::Flat,
                rise if rise > 0.0 => Trend::Rising,
                _ => Trend::Falling,
            };
            // Where a surface goes on straight along one side, its slope along the other may turn.
            let start = if self.sides.len() == 1 || self.is_level { Trend::Flat } else { Trend::Mixed };
            let own = Self::neighbours(&self.sides, side).map(step).fold(start, Trend::and);
            self.sides[side].argument().course(variables).trend.through(own)
        };
        // It may go on straight, so its values give it no sign.
        let most = self.values.iter().fold(1.0, |most: f64, value| most.max(value.abs()));
        Course::over(&[-most, most], (0..self.sides.len()).map(along).fold(Trend::Flat, Trend::and))
    }
}

impl Formula {
    /// Its course where each variable has the given one. A trend holds when any one of the variables moves, or several.
    pub fn course(&self, variables: &[Course]) -> Course {
        let of = |id: u32| variables[id as usize];
        self.fold(|node, arguments| match node {
            Node::Const(value) => Course::over(&[*value], Trend::Flat),
            Node::Var(id) => of(*id),
            Node::IsMissing(_) | Node::IsSpecial(..) => Course::over(&[0.0, 1.0], Trend::Flat),
            Node::Equals(id, value) => {
                let own = match of(*id) {
                    own if *value >= own.high => Trend::Rising,
                    own if *value <= own.low => Trend::Falling,
                    _ => Trend::Mixed,
                };
                Course::over(&[0.0, 1.0], of(*id).trend.through(own))
            }
            Node::Lookup(table) => {
                let moves = table.axes.iter().any(|axis| of(axis.variable).trend != Trend::Flat);
                let values: Vec<f64> = table.cells.iter().map(|cell| cell.value).chain([table.prior]).collect();
                Course::over(&values, if moves { Trend::Mixed } else { Trend::Flat })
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
        let (rng, mut proved) = (&mut stream(0, &[]), 0);
        for _ in 0..200_000 {
            let variables = [Trend::Rising, Trend::Falling, Trend::Flat].map(|trend| {
                let (low, high) = *[(0.5, 3.0), (0.0, 2.0), (-2.0, 2.0), (-3.0, -1.0)].choose(rng).unwrap();
                Course { low, high, trend }
            });
            let formula = random_formula(3, rng);
            let course = formula.course(&variables);
            let signs = [Trend::Rising, Trend::Falling].map(|trend| f64::from(course.trend == trend));
            proved += usize::from(signs != [0.0; 2]);
            for _ in (0..10).filter(|_| course.trend != Trend::Mixed && course.is_finite()) {
                let row = variables.map(|own| own.low + (own.high - own.low) * f64::from(rng.random_range(0..5)) / 4.0);
                let moved = [rng.random_range(row[0]..=variables[0].high), variables[1].low, row[2]];
                let (before, after) = (value(&formula, row), value(&formula, moved));
                let slack = 1e-12 * before.abs().max(1.0);
                assert!(before >= course.low - slack && before <= course.high + slack, "{formula:?}");
                assert!((signs[0] - signs[1]) * (after - before) >= -slack, "{formula:?}");
                assert!(course.trend != Trend::Flat || before == after, "{formula:?}");
            }
        }
        assert!(proved > 35_000, "{proved}");
    }
}
