//! The operators that are not defined everywhere. Many programs raise an error there, so each case is spelled out.

use super::{Expr, Function, PlanBuilder, Sign, Value};

impl PlanBuilder<'_> {
    /// `a / b`, which is infinite with the sign of `a` where `b` is 0.
    pub(super) fn quotient(&mut self, a: Value, b: Value) -> Expr {
        if !b.range.has_zero() {
            return self.arithmetic(Sign::Div, a, b);
        }
        let a = self.testable(a);
        let b = self.shared(b);
        let at_zero = match a.expr.constant() {
            Some(dividend) => (dividend * f64::INFINITY).into(),
            None => Expr::Missing.unless(vec![
                (a.expr.infix(Sign::Greater, 0.0), f64::INFINITY.into()),
                (a.expr.infix(Sign::Less, 0.0), f64::NEG_INFINITY.into()),
            ]),
        };
        if b.expr.constant() == Some(0.0) {
            return at_zero;
        }
        b.expr.infix(Sign::Equal, 0.0).choose(at_zero, self.arithmetic(Sign::Div, a, b))
    }

    pub(super) fn root(&mut self, a: Value) -> Expr {
        if a.range.low >= 0.0 {
            return a.expr.call(Function::Sqrt);
        }
        let a = self.testable(a).expr;
        a.infix(Sign::AtLeast, 0.0).choose(a.call(Function::Sqrt), Expr::Missing)
    }

    pub(super) fn logarithm(&mut self, a: Value) -> Expr {
        if a.range.low > 0.0 {
            return a.expr.call(Function::Ln);
        }
        let a = self.testable(a).expr;
        Expr::Missing.unless(vec![
            (a.infix(Sign::Greater, 0.0), a.call(Function::Ln)),
            (a.infix(Sign::Equal, 0.0), f64::NEG_INFINITY.into()),
        ])
    }

    /// `base` to the power of `exponent`.
    pub(super) fn signed_power(&mut self, base: Value, exponent: Value) -> Expr {
        let base = self.testable(base);
        let exponent = self.testable(exponent);
        if base.expr.constant() == Some(0.0) {
            return power_of_zero(&exponent.expr);
        }
        let mut size = self.power(base.clone(), exponent.clone());
        if base.range.has_zero() {
            size = base.expr.infix(Sign::Equal, 0.0).choose(power_of_zero(&exponent.expr), size);
        }
        let remainder = exponent.expr.constant().map(|exponent| exponent.rem_euclid(2.0));
        if base.range.low >= 0.0 || remainder == Some(0.0) {
            return size;
        }
        let size = self.part(size);
        let negated = Expr::Negate(Box::new(size.clone()));
        let of_negative = match remainder {
            Some(1.0) => negated,
            Some(_) => Expr::Missing,
            None => {
                let remainder = self.remainder_of_whole(&exponent);
                Expr::Missing.unless(vec![
                    (remainder.infix(Sign::Equal, 0.0), size.clone()),
                    (remainder.infix(Sign::Equal, 1.0), negated),
                ])
            }
        };
        match base.expr.constant() {
            Some(_) => of_negative,
            None => base.expr.infix(Sign::Less, 0.0).choose(of_negative, size),
        }
    }

    /// 0 for an even number and 1 for an odd one, and missing for any other.
    fn remainder_of_whole(&mut self, value: &Value) -> Expr {
        /// Every double from this size up is even.
        const ALL_EVEN: f64 = 9_007_199_254_740_992.0;
        let size = self.part(value.size());
        let halves = size.infix(Sign::Div, 2.0).call(Function::Floor);
        let remainder = Expr::Missing.unless(vec![
            (size.infix(Sign::AtLeast, ALL_EVEN), size.call(Function::IsFinite).choose(0.0, Expr::Missing)),
            (size.infix(Sign::Equal, size.call(Function::Floor)), size.infix(Sign::Sub, halves.infix(Sign::Mul, 2.0))),
        ]);
        self.part(remainder)
    }

    /// 0 where `value` is 0, and elsewhere what `otherwise` makes of it.
    pub(super) fn zero_at_zero(&mut self, value: Value, otherwise: impl FnOnce(&mut Self, Value) -> Expr) -> Expr {
        if !value.range.has_zero() {
            return otherwise(self, value);
        }
        let value = self.shared(value);
        value.expr.infix(Sign::Equal, 0.0).choose(0.0, otherwise(self, value))
    }

    /// |base| to the power of `exponent`, where the base is not zero.
    pub(super) fn power(&mut self, mut base: Value, mut exponent: Value) -> Expr {
        // These powers are 1 whatever the other operand, which a null would not know.
        let mut ones = Vec::new();
        if self.quirks.has_nulls && !exponent.range.is_finite() {
            base = self.shared(base);
            ones.push((base.size().infix(Sign::Equal, 1.0), 1.0.into()));
        }
        if self.quirks.has_nulls && !base.range.is_finite() && exponent.range.has_zero() {
            exponent = self.shared(exponent);
            ones.push((exponent.expr.infix(Sign::Equal, 0.0), 1.0.into()));
        }
        self.bounded_power(base, exponent).unless(ones)
    }
}

fn power_of_zero(exponent: &Expr) -> Expr {
    if let Some(exponent) = exponent.constant() {
        return 0f64.powf(exponent).into();
    }
    let cases = [(Sign::Greater, 0.0), (Sign::Less, f64::INFINITY), (Sign::Equal, 1.0)];
    Expr::Missing.unless(cases.map(|(sign, power)| (exponent.infix(sign, 0.0), power.into())).into())
}
