//! What each kind of node computes on one batch of rows.

use std::ops::Range;

use super::lookup::look_up;
use super::{Float, Recorded, Values};
use crate::formula::{Node, Op};
use crate::table::{Data, Real};

/// 1 or 0.
#[inline(always)]
pub(super) fn truth<T: Real>(holds: bool) -> T {
    if holds { T::of(1.0) } else { T::of(0.0) }
}

/// `value`, or 0 where the exponent is below its floor. A plateau there, however low, could be scaled up into a feature
/// that the same formula in `f64` does not have.
#[inline(always)]
fn tail<T: Float>(exponent: T, value: T) -> T {
    if exponent < T::floor_exponent(exponent) { T::of(0.0) } else { value }
}

/// `out = f(a)`.
#[inline(always)]
pub(super) fn map<T: Real>(a: Values<T>, out: &mut [T], f: impl Fn(T) -> T) {
    match a {
        Values::Same(a) => out.fill(f(a)),
        Values::Each(a) => {
            for (out, &a) in out.iter_mut().zip(a) {
                *out = f(a);
            }
        }
    }
}

/// `out = f(a, b)`.
#[inline(always)]
pub(super) fn zip<T: Real>(a: Values<T>, b: Values<T>, out: &mut [T], f: impl Fn(T, T) -> T) {
    match (a, b) {
        (a, Values::Same(b)) => map(a, out, |a| f(a, b)),
        (Values::Same(a), b) => map(b, out, |b| f(a, b)),
        (Values::Each(a), Values::Each(b)) => {
            for ((out, &a), &b) in out.iter_mut().zip(a).zip(b) {
                *out = f(a, b);
            }
        }
    }
}

/// `out = f(out, a)`.
#[inline(always)]
pub(super) fn update<T: Real>(a: Values<T>, out: &mut [T], f: impl Fn(T, T) -> T) {
    match a {
        Values::Same(a) => {
            for out in out {
                *out = f(*out, a);
            }
        }
        Values::Each(a) => {
            for (out, &a) in out.iter_mut().zip(a) {
                *out = f(*out, a);
            }
        }
    }
}

/// Writes the values of the node at `position`, whose arguments are already recorded.
#[inline(always)]
pub(super) fn compute<T: Float>(position: usize, recorded: Recorded<T>, starts: &[usize], out: &mut [T]) {
    let data = recorded.data;
    let rows = recorded.start..recorded.end;
    let op = match &recorded.nodes[position] {
        Node::Op(op) if T::IS_PROTECTED => op.protected(),
        Node::Op(op) => *op,
        Node::Const(_) | Node::Var(_) => return map(recorded.values(position), out, |a| a),
        Node::IsMissing(variable) => return map(Values::Each(&data.raw(*variable)[rows]), out, |a| truth(a.is_nan())),
        Node::IsSpecial(variable, value) => {
            let value = T::of(*value);
            return map(Values::Each(&data.raw(*variable)[rows]), out, |a| truth(a == value));
        }
        Node::Equals(variable, value) => {
            let value = T::of(*value);
            map(Values::Each(&data.filled(*variable)[rows.clone()]), out, |a| truth(a == value));
            return fail_where_special(*variable, data, rows, out);
        }
        Node::Tokens(sum) => {
            let bags = data.bags(sum.variable);
            return out.iter_mut().zip(rows).for_each(|(out, row)| *out = T::of(bags.sum(row, &sum.values)));
        }
        Node::Lookup(lookup) => return look_up(lookup, data, rows, out),
        Node::Spline(spline) => return recorded.tape.fresh().interpolate(spline, data, rows, out),
    };
    let zero = T::of(0.0);
    let one = T::of(1.0);
    let b = recorded.values(position - 1);
    let a = if op.arity() == 2 { recorded.values(starts[position - 1] - 1) } else { b };
    match op {
        Op::Add => zip(a, b, out, |a, b| a + b),
        Op::Sub => zip(a, b, out, |a, b| a - b),
        Op::Mul => zip(a, b, out, |a, b| a * b),
        Op::Div => zip(a, b, out, |a, b| a / (b + zero)),
        Op::ProtectedDiv => zip(a, b, out, |a, b| if b == zero { zero } else { a / b }),
        Op::Square => map(a, out, |a| a * a),
        Op::Cube => map(a, out, |a| a * a * a),
        Op::Sqrt => map(a, out, |a| a.sqrt()),
        Op::ProtectedSqrt => map(a, out, |a| a.abs().sqrt()),
        Op::Pow => zip(a, b, out, |a, b| T::of(Op::Pow.apply(&[a.into(), b.into()]))),
        Op::ProtectedPow => {
            map(a, out, |a| a.abs());
            match b {
                Values::Same(b) => T::pow_all(out, std::iter::repeat(b)),
                Values::Each(b) => T::pow_all(out, b.iter().copied()),
            }
            update(a, out, |power, a| if a == zero { zero } else { power });
        }
        Op::Exp => {
            map(a, out, |a| a);
            T::exp_all(out);
        }
        Op::Log => {
            map(a, out, |a| a);
            T::ln_all(out);
        }
        Op::ProtectedLog => {
            map(a, out, |a| if a == zero { one } else { a.abs() });
            T::ln_all(out);
        }
        Op::Sin => {
            map(a, out, |a| a);
            T::sin_all(out);
        }
        Op::Cos => {
            map(a, out, |a| a);
            T::cos_all(out);
        }
        Op::Abs => map(a, out, |a| a.abs()),
        Op::Min => zip(a, b, out, |a, b| if (a < b) | a.is_nan() { a } else { b }),
        Op::Max => zip(a, b, out, |a, b| if (a > b) | a.is_nan() { a } else { b }),
        Op::Hinge => map(a, out, |a| if a < zero { zero } else { a }),
        Op::Step => map(a, out, |a| truth(a > zero)),
        Op::Sigmoid => map(
            a,
            out,
            #[inline(always)]
            |a| tail(a, one / (one + T::bounded_exp(-T::floor_exponent(a)))),
        ),
        Op::Bump => map(
            a,
            out,
            #[inline(always)]
            |a| tail(-(a * a), T::bounded_exp(-(a * a))),
        ),
        Op::Lt => zip(a, b, out, |a, b| truth(a < b)),
        Op::Gt => zip(a, b, out, |a, b| truth(a > b)),
        Op::And => zip(a, b, out, |a, b| truth((a > zero) & (b > zero))),
        Op::Or => zip(a, b, out, |a, b| truth((a > zero) | (b > zero))),
        Op::Not => map(a, out, |a| one - truth(a > zero)),
        Op::Xor => zip(a, b, out, |a, b| truth((a > zero) != (b > zero))),
        Op::Count(arity) | Op::Parity(arity) => {
            out.fill(zero);
            let mut end = position;
            for _ in 0..arity {
                match op {
                    Op::Count(_) => update(recorded.values(end - 1), out, |count, a| count + truth(a > zero)),
                    _ => update(recorded.values(end - 1), out, |odd, a| truth((odd > zero) != (a > zero))),
                }
                end = starts[end - 1];
            }
        }
    }
    if op.compares() {
        for node in &recorded.nodes[starts[position]..position] {
            if let Node::Var(variable) = node {
                fail_where_special(*variable, data, rows.clone(), out);
            }
        }
    }
}

/// Makes a comparison false on the rows that hold a special value, which has no place among the numbers.
#[inline(always)]
fn fail_where_special<T: Real>(variable: u32, data: &Data<T>, rows: Range<usize>, out: &mut [T]) {
    if data.has_special_values(variable) {
        for (out, row) in out.iter_mut().zip(rows) {
            *out = if data.is_special(variable, row) { T::of(0.0) } else { *out };
        }
    }
}
