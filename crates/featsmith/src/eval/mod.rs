//! The batched interpreter: one operator at a time over a run of rows that stays in the first-level cache.

mod bins;
mod gradient;
pub mod kernels;
mod lookup;
mod math;
mod operators;
pub mod scalar;
mod spline;

use std::ops::Range;

pub(crate) use self::bins::in_bins;
pub use self::gradient::Adjoints;
pub use self::lookup::keys;
pub use self::math::Float;
use self::operators::compute;
use crate::formula::{Formula, Node};
use crate::table::{Data, Real};
use crate::vector::vectorised;

/// Rows in a batch.
pub const BATCH: usize = 1024;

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
    /// The first row of the batch.
    start: usize,
    /// The row after its last.
    end: usize,
    tape: &'a Tape<T>,
}

impl<'a, T: Real> Recorded<'a, T> {
    /// Constants and columns are read in place.
    #[inline(always)]
    fn values(&self, position: usize) -> Values<'a, T> {
        let Self { start, end, .. } = *self;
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
            let mut start = position;
            let mut side = 0;
            for _ in 0..node.arity() {
                let argument = start - 1;
                start = self.starts[argument];
                side = 1 - self.slots[argument] % 2;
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
        let nodes = formula.nodes();
        let length = out.len();
        vectorised(
            #[inline(always)]
            || {
                for (position, node) in nodes.iter().enumerate() {
                    let is_root = position + 1 == nodes.len();
                    if !is_root && matches!(node, Node::Const(_) | Node::Var(_)) {
                        continue;
                    }
                    let mut buffer = std::mem::take(&mut self.buffers[self.slots[position]]);
                    let recorded = Recorded { nodes, data, start, end: start + length, tape: self };
                    let values = if is_root { &mut *out } else { &mut buffer[..length] };
                    compute(position, recorded, &self.starts, values);
                    self.buffers[self.slots[position]] = buffer;
                }
            },
        );
    }
}
