//! Running out of memory as a failure that a caller can catch.
//!
//! Rust ends the process when an allocation fails. So the few functions through which tables and matrices grow first
//! [`claim`] their bytes, which asks the system for them and for enough beyond them to serve the small allocations
//! in between.

use std::cell::Cell;
use std::hint::black_box;
use std::panic::resume_unwind;

/// What the user is told.
pub const PROBLEM: &str = "the table is too large for the memory at hand; use fewer rows or columns";

/// The system is asked whenever a thread has claimed this many bytes more.
const STEP: usize = 4 << 20;
/// A claim needs as much again beyond itself, within these bounds.
const LEAST_HEADROOM: usize = 64 << 20;
const MOST_HEADROOM: usize = 512 << 20;

thread_local! {
    /// The bytes that this thread has claimed since it last asked the system.
    static UNASKED: Cell<usize> = const { Cell::new(0) };
}

/// The payload with which [`claim`] unwinds.
pub struct Exhausted;

/// Whether `count` values of this type may be allocated. Asking touches no page, so it takes microseconds.
pub fn has_room<T>(count: usize) -> bool {
    let bytes = UNASKED.get().saturating_add(count.saturating_mul(size_of::<T>()));
    if bytes < STEP {
        UNASKED.set(bytes);
        return true;
    }
    UNASKED.set(0);
    let headroom = bytes.clamp(LEAST_HEADROOM, MOST_HEADROOM);
    let mut probe = Vec::<u8>::new();
    let is_granted = probe.try_reserve_exact(bytes.saturating_add(headroom)).is_ok();
    // The compiler may take for granted an allocation that nothing reads.
    black_box(&probe);
    is_granted
}

/// Unwinds with [`Exhausted`] unless there is room for `count` values of this type.
pub fn claim<T>(count: usize) {
    if !has_room::<T>(count) {
        resume_unwind(Box::new(Exhausted));
    }
}
