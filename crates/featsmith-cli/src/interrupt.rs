//! Ctrl-C. It ends the process, unless there is work to keep or a draft to remove; a second one always does.

use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

/// The status of a command that Ctrl-C ended before it had a result.
pub const STATUS: u8 = 130;

static GUARDED: AtomicBool = AtomicBool::new(false);
static PRESSED: AtomicBool = AtomicBool::new(false);

/// While this lives, the first Ctrl-C is only noted.
pub struct Guard(());

impl Guard {
    pub fn new() -> Self {
        static INSTALL: Once = Once::new();
        PRESSED.store(false, SeqCst);
        GUARDED.store(true, SeqCst);
        INSTALL.call_once(|| {
            // Without a handler, Ctrl-C still ends the process.
            let _ = ctrlc::set_handler(|| {
                if PRESSED.swap(true, SeqCst) || !GUARDED.load(SeqCst) {
                    std::process::exit(STATUS.into());
                }
            });
        });
        Self(())
    }

    pub fn pressed(&self) -> bool {
        PRESSED.load(SeqCst)
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        GUARDED.store(false, SeqCst);
    }
}
