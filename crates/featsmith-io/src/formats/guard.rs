//! Turns the panic of a decoder into an error.

use std::cell::Cell;
use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

thread_local! {
    static IS_GUARDED: Cell<bool> = const { Cell::new(false) };
}

/// Keeps a guarded decoder's panic from being printed. The hook belongs to the whole process, so it is set only once.
fn silence_guarded_panics() {
    static SET_HOOK: Once = Once::new();
    SET_HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_GUARDED.get() {
                usual(panic);
            }
        }));
    });
}

/// Runs a decoder of another crate, which may panic on a damaged file.
pub fn guarded<T>(format: &str, decode: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    silence_guarded_panics();
    let was_guarded = IS_GUARDED.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(decode));
    IS_GUARDED.set(was_guarded);
    outcome.unwrap_or_else(|_| Err(io::Error::other(format!("the {format} is damaged"))))
}
