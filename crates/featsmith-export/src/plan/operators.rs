//! Each operator as plain arithmetic and conditions. [`Op::apply`] is the reference.

use featsmith::formula::Op;

use super::{Expr, Function, PlanBuilder, Range, Sign, Value};

/// A longer sum is cut into steps, since databases and Python limit the depth of an expression.
const MOST_TERMS: usize = 50;

impl Value {
    /// 1 where the condition holds, and elsewhere 0.
    pub(super) fn truth(condition: Expr) -> Self {
        Self { expr: condition.choose(1.0, 0.0), range: Range::TRUTH }
    }

    pub(super) fn negated(self) -> Self {
        Self { expr: Expr::Negate(Box::new(self.expr)), range: self.range.negated() }
    }

    /// The absolute value.
    pub(super) fn size(&self) -> Expr {
        match self.expr.constant() {
            Some(value) => value.abs().into(),
            None if self.range.low >= 0.0 => self.expr.clone(),
            None => self.expr.call(Function::Abs),
        }
    }
}

impl PlanBuilder<'_> {
    pub(super) fn apply(&mut self, op: Op, arguments: Vec<Value>) -> Value {
        let constants: Option<Vec<f64>> = arguments.iter().map(|argument| argument.expr.constant()).collect();
        if let Some(constants) = constants {
            return op.apply(&constants).into();
        }
        let a = arguments[0].clone();
        let b = arguments.get(1).cloned().unwrap_or_else(|| 0.0.into());
        let range = Range::after(op, a.range, b.range);
        let expr = match op {
            Op::ProtectedDiv if b.expr.constant() == Some(0.0) => return 0.0.into(),
            Op::ProtectedPow if a.expr.constant() == Some(0.0) => return 0.0.into(),
            Op::Mul if a.expr.constant() == Some(-1.0) => return b.negated(),
            Op::Add => self.arithmetic(Sign::Add, a, b),
            Op::Sub => self.arithmetic(Sign::Sub, a, b),
            Op::Mul => self.arithmetic(Sign::Mul, a, b),
            Op::Div => self.quotient(a, b),
            Op::ProtectedDiv => self.zero_at_zero(b, |builder, b| builder.arithmetic(Sign::Div, a, b)),
            Op::Square => {
                let a = self.shared(a);
                self.arithmetic(Sign::Mul, a.clone(), a)
            }
            Op::Cube => {
                let a = self.shared(a);
                let square = self.apply(Op::Square, vec![a.clone()]);
                self.arithmetic(Sign::Mul, square, a)
            }
            Op::Sqrt => self.root(a),
            Op::ProtectedSqrt => a.size().call(Function::Sqrt),
            Op::Pow => self.signed_power(a, b),
            Op::ProtectedPow => self.zero_at_zero(a, |builder, a| builder.power(a, b)),
            Op::Exp => self.exponential(a),
            Op::Log => self.logarithm(a),
            Op::ProtectedLog => self.zero_at_zero(a, |_, a| a.size().call(Function::Ln)),
            Op::Sin => self.wave(Function::Sin, a),
            Op::Cos => self.wave(Function::Cos, a),
            Op::Abs => a.size(),
            Op::Min => self.extreme(Function::Least, a, b),
            Op::Max | Op::Hinge => self.extreme(Function::Greatest, a, b),
            Op::Sigmoid => {
                let power = self.exponential(a.negated());
                Expr::Number(1.0).infix(Sign::Div, Expr::Number(1.0).infix(Sign::Add, power))
            }
            Op::Bump => {
                let square = self.apply(Op::Square, vec![a]);
                self.exponential(square.negated())
            }
            Op::Lt => return Value::truth(a.expr.infix(Sign::Less, self.comparable(b).expr)),
            Op::Gt | Op::Step => return Value::truth(self.comparable(a).expr.infix(Sign::Greater, b.expr)),
            Op::And => return Value::truth(self.is_true(a).infix(Sign::And, self.is_true(b))),
            Op::Or => return Value::truth(self.is_true(a).infix(Sign::Or, self.is_true(b))),
            Op::Not => self.is_true(a).choose(0.0, 1.0),
            Op::Count(_) => self.count(arguments),
            Op::Xor | Op::Parity(_) => self.count(arguments).call(Function::Parity),
        };
        Value { expr, range }
    }

    /// `first` and the terms, added in order.
    pub(super) fn sum(&mut self, first: Expr, terms: &[(Sign, Expr)]) -> Expr {
        terms.chunks(MOST_TERMS).fold(first, |sum, terms| {
            let first = if matches!(sum, Expr::Sum(..)) { self.part(sum) } else { sum };
            Expr::Sum(Box::new(first), terms.to_vec())
        })
    }

    /// The same value, but that no comparison with NaN holds.
    pub(super) fn comparable(&self, value: Value) -> Value {
        let source = if let Expr::Step(step) = value.expr { &self.plan.steps[step].expr } else { &value.expr };
        let is_done = matches!(source, Expr::Missing | Expr::Call(Function::NanToNull, _));
        if !value.range.nan || !self.quirks.nan_is_greatest || is_done {
            return value;
        }
        Value { expr: value.expr.call(Function::NanToNull), ..value }
    }

    /// The same value, ready to be both tested and used.
    pub(super) fn testable(&mut self, value: Value) -> Value {
        self.shared(self.comparable(value))
    }

    pub(super) fn is_true(&self, value: Value) -> Expr {
        match &value.expr {
            Expr::Case(cases, otherwise)
                if cases.len() == 1 && cases[0].1 == 1.0.into() && **otherwise == 0.0.into() =>
            {
                cases[0].0.clone()
            }
            _ => self.comparable(value).expr.infix(Sign::Greater, 0.0),
        }
    }

    fn count(&mut self, arguments: Vec<Value>) -> Expr {
        let ones: Vec<_> = arguments.into_iter().map(|a| (Sign::Add, Value::truth(self.is_true(a)).expr)).collect();
        self.sum(ones[0].1.clone(), &ones[1..])
    }

    fn wave(&mut self, function: Function, angle: Value) -> Expr {
        if angle.range.is_finite() || !self.quirks.raises_on_infinite_angle {
            return angle.expr.call(function);
        }
        let angle = self.part(angle.expr);
        angle.call(Function::IsFinite).choose(angle.call(function), Expr::Missing)
    }

    /// The lesser or greater of two values, and missing where either is.
    fn extreme(&mut self, function: Function, a: Value, b: Value) -> Expr {
        if !self.quirks.has_nulls || !(a.range.nan || b.range.nan) {
            return a.expr.call_with(function, b.expr);
        }
        let a = self.testable(a).expr;
        let b = self.testable(b).expr;
        let (first, second) = if function == Function::Least { (&a, &b) } else { (&b, &a) };
        let cases = [(Sign::AtMost, first), (Sign::Greater, second)];
        Expr::Missing.unless(cases.map(|(sign, value)| (a.infix(sign, b.clone()), value.clone())).to_vec())
    }
}
