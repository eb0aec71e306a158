//! Arithmetic that can leave the range of a double. PostgreSQL raises an error where IEEE gives infinity or zero, so
//! there each such operation first tests its operands, in a way that cannot itself leave the range.

use featsmith::formula::Op;

use super::range::{HUGE, TINY};
use super::{Expr, Function, PlanBuilder, Range, Sign, Value};

/// The square roots of the limits, rounded inwards. A product of two roots is always in range.
const ROOT_OF_HUGE: f64 = 1.340_78e154;
const ROOT_OF_TINY: f64 = 2e-162;
/// The logarithms of the limits, rounded inwards.
const LOG_OF_HUGE: f64 = 709.7827;
const LOG_OF_TINY: f64 = -745.0;
/// No sum of the terms of a linear model overflows when each is within this.
const GREATEST_TERM: f64 = 1e304;

/// The power of ten that `round` takes a positive number to, for a limit that need not be exact.
fn power_of_ten(value: f64, round: fn(f64) -> f64) -> f64 {
    format!("1e{}", round(value.log10())).parse().unwrap_or(value)
}

/// The conditions under which `a * b` or `a / b` overflows, and underflows.
fn out_of_range(sign: Sign, a: &Value, b: &Value) -> (Expr, Expr) {
    let outside = |value: &Value, low: f64, high: f64| {
        (value.size().infix(Sign::Greater, high), value.size().infix(Sign::Less, power_of_ten(low, f64::ceil)))
    };
    let root = |value: &Value| value.size().call(Function::Sqrt);
    match (sign, a.size().constant(), b.size().constant()) {
        (Sign::Mul, Some(factor), _) => outside(b, TINY / factor, HUGE / factor),
        (Sign::Mul, _, Some(factor)) => outside(a, TINY / factor, HUGE / factor),
        (Sign::Mul, ..) if a.expr == b.expr => outside(a, ROOT_OF_TINY, ROOT_OF_HUGE),
        (Sign::Mul, ..) => {
            let roots = root(a).infix(Sign::Mul, root(b));
            (roots.infix(Sign::Greater, ROOT_OF_HUGE), roots.infix(Sign::Less, ROOT_OF_TINY))
        }
        (_, _, Some(divisor)) => outside(a, TINY * divisor, HUGE * divisor),
        (_, Some(dividend), _) => (
            b.size().infix(Sign::AtMost, dividend / HUGE),
            b.size().infix(Sign::Greater, power_of_ten(dividend / TINY, f64::floor)),
        ),
        _ => (
            root(a).infix(Sign::Greater, root(b).infix(Sign::Mul, ROOT_OF_HUGE)),
            root(a).infix(Sign::Less, root(b).infix(Sign::Mul, ROOT_OF_TINY)),
        ),
    }
}

fn signum(value: &Value) -> Expr {
    value.expr.constant().map_or_else(|| value.expr.call(Function::Signum), |value| value.signum().into())
}

/// Infinity with the sign of the factors' product.
fn infinity(factors: &[&Value]) -> Expr {
    let (known, unknown): (Vec<&Value>, _) = factors.iter().partition(|factor| factor.expr.constant().is_some());
    let infinity = known.iter().fold(f64::INFINITY, |infinity, factor| infinity * factor.range.low.signum());
    unknown.iter().fold(infinity.into(), |infinity: Expr, factor| infinity.infix(Sign::Mul, signum(factor)))
}

/// `value`, which is e to the power of `exponent`, where that is in range.
fn within_exponents(value: Expr, exponent: &Value) -> Expr {
    let over = (exponent.expr.infix(Sign::Greater, LOG_OF_HUGE), f64::INFINITY.into());
    let under = (exponent.expr.infix(Sign::Less, LOG_OF_TINY), 0.0.into());
    let guards = [(exponent.range.high > LOG_OF_HUGE, over), (exponent.range.low < LOG_OF_TINY, under)];
    value.unless(guards.into_iter().filter_map(|(matters, guard)| matters.then_some(guard)).collect())
}

impl PlanBuilder<'_> {
    /// `a + b`, `a - b`, `a * b`, or `a / b` where `b` is not zero.
    pub(super) fn arithmetic(&mut self, sign: Sign, a: Value, b: Value) -> Expr {
        let (left, right) = (a.range, b.range);
        let (greatest, least) = match sign {
            Sign::Mul => (left.most * right.most, left.least * right.least),
            Sign::Div => (left.most / right.least, left.least / right.most),
            _ => (left.most + right.most, 1.0),
        };
        let overflows = greatest.is_infinite();
        let underflows = least == 0.0;
        if !self.quirks.raises_out_of_range || !(overflows || underflows) {
            return a.expr.infix(sign, b.expr);
        }
        let a = self.testable(a);
        let b = self.testable(b);
        let plain = a.expr.infix(sign, b.expr.clone());
        if let Sign::Add | Sign::Sub = sign {
            let agree = signum(&a).infix(Sign::Mul, signum(&b));
            let agree = agree.infix(if sign == Sign::Add { Sign::Greater } else { Sign::Less }, 0.0);
            let beyond = a.size().infix(Sign::Greater, Expr::Number(HUGE).infix(Sign::Sub, b.size()));
            return agree.infix(Sign::And, beyond).choose(infinity(&[&a]), plain);
        }
        let (over, under) = out_of_range(sign, &a, &b);
        let infinity = if a.expr == b.expr && sign == Sign::Mul { infinity(&[]) } else { infinity(&[&a, &b]) };
        let guards = [overflows.then_some((over, infinity)), underflows.then_some((under, 0.0.into()))];
        plain.unless(guards.into_iter().flatten().collect())
    }

    /// A term of a linear model.
    pub(super) fn term(&mut self, coef: f64, mut input: Value) -> Expr {
        if self.quirks.raises_out_of_range && coef.abs() * input.range.most > GREATEST_TERM {
            let limit = power_of_ten(GREATEST_TERM / coef.abs(), f64::floor);
            input = Value { expr: input.expr.clamp(-limit, limit), range: Range::between(-limit, limit) };
        }
        if coef == 1.0 { input.expr } else { self.arithmetic(Sign::Mul, coef.into(), input) }
    }

    pub(super) fn exponential(&mut self, exponent: Value) -> Expr {
        if !self.quirks.raises_out_of_range || exponent.range.most < LOG_OF_HUGE {
            return exponent.expr.call(Function::Exp);
        }
        let exponent = self.testable(exponent);
        within_exponents(exponent.expr.call(Function::Exp), &exponent)
    }

    /// |base| to the power of `exponent`, where the base is not zero.
    pub(super) fn bounded_power(&mut self, base: Value, exponent: Value) -> Expr {
        if !self.quirks.raises_out_of_range || exponent.range.most <= 0.9 {
            return base.size().call_with(Function::Power, exponent.expr);
        }
        let base = self.shared(base);
        let exponent = self.shared(exponent);
        let logarithm = self.apply(Op::ProtectedLog, vec![base.clone()]);
        let logarithm = self.apply(Op::Mul, vec![exponent.clone(), logarithm]);
        within_exponents(base.size().call_with(Function::Power, exponent.expr), &self.testable(logarithm))
    }
}
