//! Where the time of a search goes. It is measured for `benchmarks/speed.py`.

use std::sync::LazyLock;

/// Only a build with the `ablation` feature measures, and only if `FEATSMITH_STAGES` is set.
fn is_running() -> bool {
    static IS_WANTED: LazyLock<bool> = LazyLock::new(|| std::env::var_os("FEATSMITH_STAGES").is_some());
    cfg!(feature = "ablation") && *IS_WANTED
}

/// Runs `job`, and counts its time toward `stage`, less that of the stages within it. That is exact on one thread.
#[inline(always)]
pub(super) fn timed<T>(stage: &'static str, job: impl FnOnce() -> T) -> T {
    if !is_running() {
        return job();
    }
    let outer = measuring::enter(stage);
    let result = job();
    measuring::enter(outer);
    result
}

/// The seconds since the last call, as a JSON object.
pub(super) fn reading() -> Option<String> {
    is_running().then(measuring::take)
}

mod measuring {
    use std::cell::Cell;
    use std::collections::BTreeMap;
    use std::sync::{Mutex, PoisonError};
    use std::time::Instant;

    static TOTALS: Mutex<BTreeMap<&str, f64>> = Mutex::new(BTreeMap::new());

    thread_local! {
        static RUNNING: Cell<(&'static str, Instant)> = Cell::new(("", Instant::now()));
    }

    /// Switches this thread to another stage, and returns the one that it left.
    pub fn enter(stage: &'static str) -> &'static str {
        let now = Instant::now();
        let (left, since) = RUNNING.replace((stage, now));
        if !left.is_empty() {
            add(left, (now - since).as_secs_f64());
        }
        left
    }

    fn add(name: &'static str, amount: f64) {
        *TOTALS.lock().unwrap_or_else(PoisonError::into_inner).entry(name).or_default() += amount;
    }

    pub fn take() -> String {
        serde_json::json!(std::mem::take(&mut *TOTALS.lock().unwrap_or_else(PoisonError::into_inner))).to_string()
    }
}
