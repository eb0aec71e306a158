//! What a value can be on any row, so that a guard is written only where it can matter.

use featsmith::formula::Op;

/// The least positive number.
pub const TINY: f64 = 5e-324;
/// Just below the greatest number: a result beyond it counts as an overflow.
pub const HUGE: f64 = 1.797_692e308;

/// Bounds that hold on every row, not only on rows like those of training.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Range {
    /// May be infinite.
    pub low: f64,
    /// May be infinite.
    pub high: f64,
    /// Whether the value can be NaN.
    pub nan: bool,
    /// No magnitude but zero is smaller.
    pub least: f64,
    /// No magnitude but infinity is greater.
    pub most: f64,
}

impl Range {
    pub const TRUTH: Self = Self { low: 0.0, high: 1.0, nan: false, least: 1.0, most: 1.0 };
    const ANY: Self = Self { low: f64::NEG_INFINITY, high: f64::INFINITY, nan: true, least: TINY, most: f64::MAX };

    pub fn between(low: f64, high: f64) -> Self {
        Self { low, high, nan: false, least: low.max(-high).clamp(TINY, f64::MAX), most: high.max(-low).min(f64::MAX) }
    }

    /// The range of just these values.
    pub fn of(values: impl IntoIterator<Item = f64>) -> Self {
        let one = |value: f64| match value {
            0.0 => Self { least: f64::MAX, ..Self::between(0.0, 0.0) },
            _ if value.is_nan() => Self::ANY,
            _ => Self::between(value, value),
        };
        values.into_iter().map(one).reduce(Self::union).unwrap_or(Self::ANY)
    }

    pub fn union(self, other: Self) -> Self {
        Self {
            low: self.low.min(other.low),
            high: self.high.max(other.high),
            nan: self.nan || other.nan,
            least: self.least.min(other.least),
            most: self.most.max(other.most),
        }
    }

    pub fn has_zero(self) -> bool {
        self.low <= 0.0 && self.high >= 0.0
    }

    pub fn has_infinity(self) -> bool {
        self.low.is_infinite() || self.high.is_infinite()
    }

    pub fn is_finite(self) -> bool {
        !self.nan && !self.has_infinity()
    }

    pub fn negated(self) -> Self {
        Self { low: -self.high, high: -self.low, ..self }
    }

    fn abs(self) -> Self {
        Self { low: self.low.max(-self.high).max(0.0), high: self.high.max(-self.low), ..self }
    }

    /// The magnitudes that are not zero.
    fn sizes(self) -> Self {
        Self { low: self.least, high: self.abs().high.max(self.least), ..self }
    }

    /// The range of a function that is monotonic in each argument. NaN at a corner leaves it unbounded.
    fn corners(self, other: Self, function: impl Fn(f64, f64) -> f64) -> Self {
        let corners = [self.low, self.high].map(|a| [other.low, other.high].map(|b| function(a, b)));
        let Self { low, high, .. } = Self::of(corners.into_iter().flatten());
        Self { nan: self.nan || other.nan, ..Self::between(low, high) }
    }

    /// The same with what else is known of its magnitudes.
    fn sized(self, least: f64, most: f64) -> Self {
        Self { least: self.least.max(least.min(f64::MAX)), most: self.most.min(most), ..self }
    }

    fn or_nan(self, nan: bool) -> Self {
        Self { nan: self.nan || nan, ..self }
    }

    fn or_zero(self, zero: bool) -> Self {
        if zero { self.union(Self::of([0.0])) } else { self }
    }

    /// The same, and `value` where that `may_occur`.
    fn or(self, value: f64, may_occur: bool) -> Self {
        if !may_occur {
            return self;
        }
        Self { low: self.low.min(value), high: self.high.max(value), ..self }
    }

    /// The range of `op` on arguments in these ranges. A unary operator ignores `b`.
    pub fn after(op: Op, a: Self, b: Self) -> Self {
        let rising = |a: Self, function: fn(f64) -> f64| a.corners(a, |a, _| function(a));
        match op {
            Op::Add => {
                // What a sum leaves of a term is zero, or at least the term's last digit.
                let never_zero = |term: Self| if term.has_zero() { 0.0 } else { term.least };
                let least = a.least.min(b.least).max(never_zero(a)).max(never_zero(b)) * f64::EPSILON / 8.0;
                a.corners(b, |a, b| a + b).sized(least, a.most + b.most).or_nan(a.has_infinity() && b.has_infinity())
            }
            Op::Sub => Self::after(Op::Add, a, b.negated()),
            Op::Mul => {
                let nan = (a.has_infinity() && b.has_zero()) || (a.has_zero() && b.has_infinity());
                a.corners(b, |a, b| a * b).sized(a.least * b.least, a.most * b.most).or_nan(nan)
            }
            Op::Div => Self::after(Op::ProtectedDiv, a, b)
                .or(f64::INFINITY, b.has_zero() && a.high > 0.0)
                .or(f64::NEG_INFINITY, b.has_zero() && a.low < 0.0)
                .or_nan(b.has_zero() && a.has_zero()),
            Op::Sqrt => Self::after(Op::ProtectedSqrt, a, b).or_nan(a.low < 0.0),
            Op::Log => Self::after(Op::ProtectedLog, a, b).or(f64::NEG_INFINITY, a.has_zero()).or_nan(a.low < 0.0),
            Op::Pow => {
                let sizes = Self::after(Op::ProtectedPow, a, b).or(f64::INFINITY, a.has_zero() && b.low < 0.0);
                let sizes = if a.has_zero() && b.has_zero() { sizes.union(Self::of([1.0])) } else { sizes };
                let is_even = b.low == b.high && b.low % 2.0 == 0.0;
                if a.low >= 0.0 || is_even { sizes } else { sizes.union(sizes.negated()).or_nan(true) }
            }
            Op::ProtectedDiv => {
                let side = |b: Self| a.corners(b, |a, b| a / b);
                let sides = [(b.high > 0.0).then(|| b.sizes()), (b.low < 0.0).then(|| b.sizes().negated())];
                let range = sides.into_iter().flatten().map(side).reduce(Self::union).unwrap_or(Self::ANY);
                let nan = a.has_infinity() && b.has_infinity();
                range.sized(a.least / b.most, a.most / b.least).or_zero(b.has_zero()).or_nan(nan)
            }
            Op::Square => rising(a.abs(), |a| a * a).sized(a.least * a.least, a.most * a.most),
            Op::Cube => rising(a, |a| a * a * a).sized(a.least.powi(3), a.most.powi(3)),
            Op::ProtectedSqrt => rising(a.abs(), f64::sqrt).sized(a.least.sqrt(), a.most.sqrt()),
            Op::ProtectedPow => a.sizes().corners(b, f64::powf).or_zero(a.has_zero()),
            Op::Exp => rising(a, f64::exp),
            Op::ProtectedLog => rising(a.sizes(), f64::ln).sized(1e-17, 745.0).or_zero(a.has_zero()),
            Op::Sin | Op::Cos => {
                let least = if op == Op::Sin { (a.least / 2.0).min(1e-20) } else { 1e-20 };
                Self::between(-1.0, 1.0).sized(least, 1.0).or_nan(!a.is_finite())
            }
            Op::Abs => a.abs(),
            Op::Min => Self { high: a.high.min(b.high), ..a.union(b) },
            Op::Max => Self { low: a.low.max(b.low), ..a.union(b) },
            Op::Hinge => Self::after(Op::Max, a, Self::of([0.0])),
            Op::Sigmoid | Op::Bump => Self::between(0.0, 1.0).or_nan(a.nan),
            Op::Count(count) => Self::of([0.0, 1.0, count.into()]),
            Op::Step | Op::Lt | Op::Gt | Op::And | Op::Or | Op::Not | Op::Xor | Op::Parity(_) => Self::TRUTH,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_holds_whatever_its_operator_gives() {
        let sizes = [TINY, 1e-200, 0.3, 1.0, 1.0 + f64::EPSILON, 720.0, 1e200, f64::MAX, f64::INFINITY];
        let values: Vec<f64> = sizes.into_iter().flat_map(|size| [size, -size]).chain([0.0, f64::NAN]).collect();
        let pairs: Vec<[f64; 2]> = values.iter().flat_map(|&a| values.iter().map(move |&b| [a, b])).collect();
        for op in Op::ALL.into_iter().chain([Op::Div, Op::Sqrt, Op::Pow, Op::Log].map(Op::protected)) {
            for (left, right) in pairs.iter().flat_map(|left| pairs.iter().step_by(7).map(move |right| (left, right))) {
                let range = Range::after(op, Range::of(*left), Range::of(*right));
                let value = op.apply(&[left[0], right[0]][..op.arity()]);
                let sized = value == 0.0 || value.is_infinite() || (range.least..=range.most).contains(&value.abs());
                let holds = if value.is_nan() { range.nan } else { sized && (range.low..=range.high).contains(&value) };
                assert!(holds, "{op:?} of {left:?} and {right:?} gives {value:e}, outside {range:?}");
            }
        }
    }
}
