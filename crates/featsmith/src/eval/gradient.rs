//! Reverse-mode derivatives of a formula with respect to each of its nodes, for tuning constants.

use super::operators::{map, truth, update, zip};
use super::{BATCH, Float, Recorded, Tape, Values};
use crate::formula::{Formula, Node, Op};
use crate::table::Data;
use crate::vector::vectorised;

/// Scratch space that holds the derivative of the root by every node, on one batch.
#[derive(Default)]
pub struct Adjoints {
    tape: Tape<f32>,
    values: Vec<f32>,
    root: Vec<f32>,
}

impl Adjoints {
    /// Writes ∂formula/∂node on every row for each `(position, column)` in `wanted`.
    /// Steps, comparisons and logic have derivative zero.
    pub fn differentiate(&mut self, formula: &Formula, data: &Data<f32>, wanted: &mut [(usize, &mut [f32])]) {
        let nodes = formula.nodes();
        self.values.resize(self.values.len().max(nodes.len() * BATCH), 0.0);
        self.tape.plan(formula, true);
        for start in (0..data.rows()).step_by(BATCH) {
            let length = BATCH.min(data.rows() - start);
            self.root.resize(length, 0.0);
            self.tape.record(formula, data, start, &mut self.root);
            let root = nodes.len() - 1;
            self.tape.buffers[root][..length].copy_from_slice(&self.root);
            self.values[root * BATCH..][..length].fill(1.0);
            let recorded = Recorded { nodes, data, start, end: start + length, tape: &self.tape };
            vectorised(
                #[inline(always)]
                || {
                    for position in (0..nodes.len()).rev() {
                        let Node::Op(op) = nodes[position] else { continue };
                        let (below, adjoints) = self.values.split_at_mut(position * BATCH);
                        let mut end = position;
                        for argument in (0..op.arity()).rev() {
                            let first = self.tape.starts[end - 1];
                            let last = end - 1;
                            if wanted.iter().any(|(node, _)| (first..=last).contains(node)) {
                                let out = &mut below[last * BATCH..][..length];
                                partial(op, argument, position, recorded, &self.tape.starts, out);
                                update(Values::Each(&adjoints[..length]), out, |partial, adjoint| partial * adjoint);
                            }
                            end = first;
                        }
                    }
                },
            );
            for (position, column) in wanted.iter_mut() {
                column[start..start + length].copy_from_slice(&self.values[*position * BATCH..][..length]);
            }
        }
    }
}

/// Writes the derivative of the operator at `position` by one of its arguments.
#[inline(always)]
fn partial(op: Op, argument: usize, position: usize, recorded: Recorded<f32>, starts: &[usize], out: &mut [f32]) {
    let result = recorded.values(position);
    let b = recorded.values(position - 1);
    let a = if op.arity() == 2 { recorded.values(starts[position - 1] - 1) } else { b };
    let divide = |top: f32, bottom: f32| if bottom == 0.0 { 0.0 } else { top / bottom };
    let is_first = argument == 0;
    match op {
        Op::Add => out.fill(1.0),
        Op::Sub => out.fill(if is_first { 1.0 } else { -1.0 }),
        Op::Mul => map(if is_first { b } else { a }, out, |other| other),
        Op::Div | Op::ProtectedDiv if is_first => map(b, out, |b| divide(1.0, b)),
        Op::Div | Op::ProtectedDiv => zip(result, b, out, |result, b| divide(-result, b)),
        Op::Square => map(a, out, |a| 2.0 * a),
        Op::Cube => map(a, out, |a| 3.0 * a * a),
        Op::Sqrt | Op::ProtectedSqrt => zip(result, a, out, |result, a| divide(0.5 * result, a)),
        Op::Pow | Op::ProtectedPow if is_first => {
            zip(result, a, out, divide);
            update(b, out, |ratio, b| ratio * b);
        }
        Op::Pow | Op::ProtectedPow => {
            map(a, out, |a| if a == 0.0 { 1.0 } else { a.abs() });
            f32::ln_all(out);
            update(result, out, |log, result| log * result);
        }
        Op::Exp => map(result, out, |result| result),
        Op::Log | Op::ProtectedLog => map(a, out, |a| divide(1.0, a)),
        Op::Sin => {
            map(a, out, |a| a);
            f32::cos_all(out);
        }
        Op::Cos => {
            map(a, out, |a| -a);
            f32::sin_all(out);
        }
        Op::Abs => map(a, out, |a| if a < 0.0 { -1.0 } else { 1.0 }),
        Op::Min | Op::Max => zip(result, a, out, |result, a| truth((result == a) == is_first)),
        Op::Hinge => map(a, out, |a| truth(a > 0.0)),
        Op::Sigmoid => map(result, out, |result| result * (1.0 - result)),
        Op::Bump => zip(result, a, out, |result, a| if result < 1e-8 { 0.0 } else { -2.0 * a * result }),
        Op::Step | Op::Lt | Op::Gt | Op::And | Op::Or | Op::Not | Op::Xor | Op::Count(_) | Op::Parity(_) => {
            out.fill(0.0)
        }
    }
}
