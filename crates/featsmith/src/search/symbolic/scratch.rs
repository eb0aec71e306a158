//! Buffers that each thread keeps, so that pricing a candidate allocates no column.

use std::cell::Cell;

use crate::eval::{Adjoints, Tape};

#[derive(Default)]
pub(super) struct Scratch {
    pub tape: Tape<f32>,
    pub adjoints: Adjoints,
    pub columns: Vec<Vec<f32>>,
}

thread_local! {
    static SCRATCH: Cell<Scratch> = Cell::default();
}

/// Lends this thread's buffers. They go when the call's pool of threads does.
pub(super) fn with_scratch<T>(job: impl FnOnce(&mut Scratch) -> T) -> T {
    let mut scratch = SCRATCH.take();
    let result = job(&mut scratch);
    SCRATCH.set(scratch);
    result
}
