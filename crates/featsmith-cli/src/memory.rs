//! Running out of memory. The command has nothing to go on with, so any allocation that fails ends it with one
//! sentence, where Rust would abort.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use crate::{BAD_DATA, interrupt};

/// False in a Python process that has only loaded this code, which gets a `MemoryError` from the engine instead.
static IS_FATAL: AtomicBool = AtomicBool::new(false);

/// From now on, an allocation that fails ends the process.
pub fn make_fatal() {
    IS_FATAL.store(true, SeqCst);
}

struct Checked;

#[global_allocator]
static ALLOCATOR: Checked = Checked;

#[inline(always)]
fn checked(block: *mut u8) -> *mut u8 {
    if block.is_null() && IS_FATAL.load(SeqCst) {
        interrupt::quit(featsmith::memory::PROBLEM, BAD_DATA);
    }
    block
}

// SAFETY: each call goes to the system's allocator as it came, and `checked` returns its answer or never returns.
unsafe impl GlobalAlloc for Checked {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        checked(unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        checked(unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        checked(unsafe { System.realloc(block, layout, size) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}
