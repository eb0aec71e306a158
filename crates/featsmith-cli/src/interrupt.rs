//! Ctrl-C and SIGTERM. Either ends the process and leaves no draft, unless there is a search to keep; a second one
//! always does.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock, Once};
use std::thread;
use std::time::Duration;

use featsmith_io::AtomicFile;
use signal_hook::consts::{SIGINT, SIGTERM};

const POLL_INTERVAL: Duration = Duration::from_millis(40);

/// The number of a signal that has not been answered, or 0.
static SIGNAL: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);
static GUARDED: AtomicBool = AtomicBool::new(false);
static PRESSED: AtomicBool = AtomicBool::new(false);

/// Answers the signals from now on.
pub fn listen() {
    static START: Once = Once::new();
    START.call_once(|| {
        // Without the thread or a handler, the signal still ends the process.
        if thread::Builder::new().spawn(answer).is_ok() {
            for signal in [SIGINT, SIGTERM] {
                let _ = signal_hook::flag::register_usize(signal, Arc::clone(&SIGNAL), signal as usize);
            }
        }
    });
}

fn answer() {
    loop {
        thread::sleep(POLL_INTERVAL);
        if SIGNAL.load(SeqCst) != 0 && GUARDED.load(SeqCst) && !PRESSED.swap(true, SeqCst) {
            // `timeout` and its like signal the process and then its group, which counts as once.
            thread::sleep(POLL_INTERVAL);
            SIGNAL.store(0, SeqCst);
        } else if !GUARDED.load(SeqCst) || PRESSED.load(SeqCst) {
            heed();
        }
    }
}

/// Ends the process now if a signal is waiting. Call it before the end of the input is taken for real: the same
/// Ctrl-C may have ended the program that was writing it.
pub fn heed() {
    if let signal @ 1.. = SIGNAL.load(SeqCst) {
        quit("interrupted", 128 + signal as u8);
    }
}

/// Ends the process from any thread, whatever the others are doing.
pub fn quit(problem: &str, status: u8) -> ! {
    AtomicFile::abandon_all();
    let _ = writeln!(io::stderr(), "error: {problem}");
    signal_hook::low_level::exit(status.into())
}

/// While this lives, the first signal is only noted.
pub struct Guard(());

impl Guard {
    pub fn new() -> Self {
        heed();
        PRESSED.store(false, SeqCst);
        GUARDED.store(true, SeqCst);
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
