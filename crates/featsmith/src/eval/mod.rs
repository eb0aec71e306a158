//! The batched interpreter: one operator at a time over a run of rows that stays in the first-level cache.

mod bins;
mod gradient;
pub mod kernels;
mod lookup;
mod math;
pub mod scalar;
mod spline;

use std::ops::Range;

pub(crate) use self::bins::in_bins;
pub use self::gradient::Adjoints;
pub use self::lookup::keys;
use self::lookup::look_up;
pub use self::math::Float;
use crate::formula::{Formula, Node, Op};
use crate::table::{Data, Real};

/// Rows in a batch.
pub const BATCH: usize = 1024;

/// Runs `job` compiled for the best vector instructions that this processor has. The closure and what it calls
/// must be `#[inline(always)]`, or they are compiled for the baseline.
#[inline]
pub fn vectorised<R>(job: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(job)
}

/// A node's values on the current batch.
#[derive(Clone, Copy)]
enum Values<'a, T> {
    Same(T),
    Each(&'a [T]),
}

/// Scratch space for the nodes' values on one batch. Reuse it, and evaluation allocates nothing.
#[derive(Default)]
pub struct Tape<T> {
    /// Whether curves and surfaces go on straight beyond their outer knots, where they are otherwise level.
    pub extrapolates: bool,
    buffers: Vec<Vec<T>>,
    /// The buffer of each node.
    slots: Vec<usize>,
    /// The first position of each node's subtree.
    starts: Vec<usize>,
}

/// The finished part of a tape.
#[derive(Clone, Copy)]
struct Recorded<'a, T> {
    nodes: &'a [Node],
    data: &'a Data<T>,
    rows: (usize, usize),
    tape: &'a Tape<T>,
}

impl<'a, T: Real> Recorded<'a, T> {
    /// Constants and columns are read in place.
    #[inline(always)]
    fn at(&self, position: usize) -> Values<'a, T> {
        let (start, end) = self.rows;
        match &self.nodes[position] {
            Node::Const(value) => Values::Same(T::of(*value)),
            Node::Var(variable) => Values::Each(&self.data.filled(*variable)[start..end]),
            _ => Values::Each(&self.tape.buffers[self.tape.slots[position]][..end - start]),
        }
    }
}

impl<T: Float> Tape<T> {
    /// Writes the formula's values on `rows` to `out`. They may be infinite or NaN.
    pub fn evaluate(&mut self, formula: &Formula, data: &Data<T>, rows: Range<usize>, out: &mut [T]) {
        debug_assert_eq!(rows.len(), out.len());
        self.plan(formula, false);
        for (batch, out) in out.chunks_mut(BATCH).enumerate() {
            self.record(formula, data, rows.start + batch * BATCH, out);
        }
    }

    /// The formula's values on every row.
    pub fn column(&mut self, formula: &Formula, data: &Data<T>) -> Vec<T> {
        let mut out = vec![T::of(0.0); data.rows()];
        self.evaluate(formula, data, 0..data.rows(), &mut out);
        out
    }

    /// A tape for the arguments of a curve or surface, while this one is in use.
    fn fresh(&self) -> Self {
        Self { extrapolates: self.extrapolates, buffers: Vec::new(), slots: Vec::new(), starts: Vec::new() }
    }

    /// Gives each node a buffer. Unless it `keeps_all`, a node's buffer is used again once its parent has read it.
    fn plan(&mut self, formula: &Formula, keeps_all: bool) {
        self.starts.clear();
        self.slots.clear();
        let mut height = 0;
        for (position, node) in formula.nodes().iter().enumerate() {
            // Each height of the stack has two buffers, and a node takes the one that its first argument left free.
            let (mut start, mut side) = (position, 0);
            for _ in 0..node.arity() {
                (start, side) = (self.starts[start - 1], 1 - self.slots[start - 1] % 2);
            }
            height = height + 1 - node.arity();
            let slot = if keeps_all { position } else { 2 * (height - 1) + side };
            if self.buffers.len() <= slot {
                self.buffers.resize(slot + 1, vec![T::of(0.0); BATCH]);
            }
            self.starts.push(start);
            self.slots.push(slot);
        }
    }

    /// Runs one batch of the planned formula from row `start`. The root goes to `out`.
    fn record(&mut self, formula: &Formula, data: &Data<T>, start: usize, out: &mut [T]) {
        let (nodes, length) = (formula.nodes(), out.len());
        vectorised(
            #[inline(always)]
            || {
                for (position, node) in nodes.iter().enumerate() {
                    let is_root = position + 1 == nodes.len();
                    if !is_root && matches!(node, Node::Const(_) | Node::Var(_)) {
                        continue;
                    }
                    let mut own = std::mem::take(&mut self.buffers[self.slots[position]]);
                    let recorded = Recorded { nodes, data, rows: (start, start + length), tape: self };
                    compute(position, recorded, &self.starts, if is_root { &mut *out } else { &mut own[..length] });
                    self.buffers[self.slots[position]] = own;
                }
            },
        );
    }
}

#[inline(always)]
fn truth<T: Real>(holds: bool) -> T {
    if holds { T::of(1.0) } else { T::of(0.0) }
}

/// `value`, or 0 where the exponent is below its floor. A plateau there, however low, could be scaled up into a feature
/// that the same formula in `f64` does not have.
#[inline(always)]
fn tail<T: Float>(exponent: T, value: T) -> T {
    if exponent < T::floor_exponent(exponent) { T::of(0.0) } else { value }
}

#[inline(always)]
fn map<T: Real>(a: Values<T>, out: &mut [T], f: impl Fn(T) -> T) {
    match a {
        Values::Same(a) => out.fill(f(a)),
        Values::Each(a) => {
            for (out, &a) in out.iter_mut().zip(a) {
                *out = f(a);
            }
        }
    }
}

#[inline(always)]
fn zip<T: Real>(a: Values<T>, b: Values<T>, out: &mut [T], f: impl Fn(T, T) -> T) {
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
fn update<T: Real>(a: Values<T>, out: &mut [T], f: impl Fn(T, T) -> T) {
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

#[inline(always)]
fn compute<T: Float>(position: usize, recorded: Recorded<T>, starts: &[usize], out: &mut [T]) {
    let (data, rows) = (recorded.data, recorded.rows.0..recorded.rows.1);
    let op = match &recorded.nodes[position] {
        Node::Op(op) if T::IS_PROTECTED => op.protected(),
        Node::Op(op) => *op,
        Node::Const(_) | Node::Var(_) => return map(recorded.at(position), out, |a| a),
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
        Node::Lookup(lookup) => return look_up(lookup, data, rows, out),
        Node::Spline(spline) => return recorded.tape.fresh().interpolate(spline, data, rows, out),
    };
    let (zero, one) = (T::of(0.0), T::of(1.0));
    let b = recorded.at(position - 1);
    let a = if op.arity() == 2 { recorded.at(starts[position - 1] - 1) } else { b };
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
                    Op::Count(_) => update(recorded.at(end - 1), out, |count, a| count + truth(a > zero)),
                    _ => update(recorded.at(end - 1), out, |odd, a| truth((odd > zero) != (a > zero))),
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
