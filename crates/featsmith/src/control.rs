//! Threads, progress, the time limit and cancellation of one call into the engine.

use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::time::{Duration, Instant};

use crate::{Error, Result};

const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// The first moment that work gets after a stop. Each that runs out halves the next, so all together take twice this.
const GRACE: Duration = Duration::from_millis(200);

/// How far a fit has come.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// What is being done, such as `searching`.
    pub stage: &'static str,
    /// Steps done in this stage.
    pub done: u64,
    /// Steps planned for this stage.
    pub total: u64,
}

/// Hears of progress on the thread that called the engine. Returning `false` interrupts the fit.
pub type Observer<'a> = &'a dyn Fn(Progress) -> bool;

/// What is being done, and the steps that are planned for it.
#[derive(Clone, Copy, Default)]
struct PlannedStage {
    name: &'static str,
    total: u64,
}

/// What all watches of one call have in common.
#[derive(Default)]
struct CallState {
    interrupted: AtomicBool,
    shortened: AtomicBool,
    /// The end of the whole call's time, of which a watch may have just a share.
    limit: Option<Instant>,
    /// How often the grace has been halved.
    halvings: AtomicU32,
    done: AtomicU64,
    stage: Mutex<PlannedStage>,
}

impl CallState {
    fn stage(&self) -> MutexGuard<'_, PlannedStage> {
        self.stage.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A moment in which a watch does not stop, whatever happens.
#[derive(Clone, Copy)]
struct Grace {
    end: Instant,
    /// The halvings of [`GRACE`] that made it so long.
    halvings: u32,
}

/// The part of [`Control`] that worker threads hold. The default never stops.
#[derive(Clone, Default)]
pub struct Watch {
    shared: Arc<CallState>,
    deadline: Option<Instant>,
    grace: Option<Grace>,
    /// Whether its steps go uncounted.
    quiet: bool,
}

impl Watch {
    /// Whether work should end now with the best result so far. Cheap enough for once a millisecond.
    pub fn stopped(&self) -> bool {
        let has_come = |time: Instant| Instant::now() >= time;
        if let Some(grace) = self.grace {
            if !has_come(grace.end) {
                return false;
            }
            if self.interrupted() || self.shared.limit.is_some_and(has_come) {
                self.shared.halvings.fetch_max(grace.halvings + 1, Relaxed);
            }
        }
        let is_overdue = self.deadline.is_some_and(has_come);
        if is_overdue {
            self.note_time_out();
        }
        is_overdue || self.interrupted()
    }

    /// `None` once it has stopped, for work that then gives up by `?`.
    pub fn go_on(&self) -> Option<()> {
        (!self.stopped()).then_some(())
    }

    /// Records that the time limit cut some work short, here or in another process.
    pub fn note_time_out(&self) {
        self.shared.shortened.store(true, Relaxed);
    }

    /// Whether the observer asked to stop.
    pub fn interrupted(&self) -> bool {
        self.shared.interrupted.load(Relaxed)
    }

    /// Whether the time limit cut some work short.
    pub fn timed_out(&self) -> bool {
        self.shared.shortened.load(Relaxed)
    }

    /// Whether an interrupt or the time limit has cost some work, though there may be time for more.
    pub fn is_cut_short(&self) -> bool {
        self.interrupted() || self.timed_out()
    }

    /// The time until the limit, if there is one.
    pub fn remaining(&self) -> Option<Duration> {
        self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()))
    }

    /// A watch that stops after `share` of the remaining time, which leaves the rest for later work.
    pub fn share(&self, share: f64) -> Self {
        let deadline = self.remaining().map(|left| Instant::now() + left.mul_f64(share));
        Self { deadline, ..self.clone() }
    }

    /// A watch that only stops with the whole call, and not at the end of a share.
    pub fn of_whole_call(&self) -> Self {
        Self { deadline: self.shared.limit, ..self.clone() }
    }

    /// A watch that runs on for a moment even if this one has stopped, for work that turns a search into a model.
    pub fn with_grace(&self) -> Self {
        let halvings = self.shared.halvings.load(Relaxed);
        let end = Instant::now() + GRACE / 2u32.saturating_pow(halvings);
        Self { grace: Some(Grace { end, halvings }), ..self.clone() }
    }

    /// A watch for work that is too slow to gain from a moment's grace.
    pub fn without_grace(&self) -> Self {
        Self { grace: None, ..self.clone() }
    }

    /// Begins a stage of `total` steps.
    pub fn stage(&self, stage: &'static str, total: u64) {
        *self.shared.stage() = PlannedStage { name: stage, total };
        self.shared.done.store(0, Relaxed);
    }

    /// Begins the present stage anew, with `total` steps.
    pub fn plan(&self, total: u64) {
        let stage = self.shared.stage().name;
        self.stage(stage, total);
    }

    /// Counts finished steps.
    pub fn advance(&self, steps: u64) {
        if !self.quiet {
            self.shared.done.fetch_add(steps, Relaxed);
        }
    }

    /// A watch for side work, whose steps are no part of the stage's plan.
    pub fn quiet(&self) -> Self {
        Self { quiet: true, ..self.clone() }
    }
}

/// Owned by the calling thread. The pool is built per call, since a global one hangs a forked child.
pub struct Control<'a> {
    pool: rayon::ThreadPool,
    observer: Option<Observer<'a>>,
    /// For worker threads.
    pub watch: Watch,
}

impl<'a> Control<'a> {
    /// Starts the clock and `threads` workers (by default, one for each core).
    pub fn new(threads: Option<usize>, max_time: Option<f64>, observer: Option<Observer<'a>>) -> Result<Self> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads.unwrap_or(cores).clamp(1, 256))
            .build()
            .map_err(|error| Error::Usage(format!("cannot start threads: {error}")))?;
        let limit = max_time.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let deadline = limit.and_then(|limit| Instant::now().checked_add(limit));
        let shared = Arc::new(CallState { limit: deadline, ..CallState::default() });
        let watch = Watch { shared, deadline, grace: None, quiet: false };
        Ok(Self { pool, observer, watch })
    }

    /// Runs `job` in the pool, where it may use all threads, while this thread keeps the observer informed.
    pub fn parallel<T: Send>(&self, job: impl FnOnce() -> T + Send) -> T {
        let mut result = None;
        self.run_in_pool(Box::new(|| result = Some(job())));
        result.expect("the pool passes on a job's panic")
    }

    /// This function is not generic, so that the pool's machinery is compiled once.
    fn run_in_pool(&self, job: Box<dyn FnOnce() + Send + '_>) {
        let (sender, receiver) = mpsc::channel::<()>();
        self.pool.in_place_scope(|scope| {
            scope.spawn(move |_| {
                job();
                drop(sender);
            });
            while receiver.recv_timeout(POLL_INTERVAL) == Err(mpsc::RecvTimeoutError::Timeout) {
                self.poll();
            }
        });
    }

    /// Tells the observer of progress and hears whether to go on.
    pub fn poll(&self) {
        let shared = &self.watch.shared;
        let stage = *shared.stage();
        let done = shared.done.load(Relaxed).min(stage.total);
        let progress = Progress { stage: stage.name, done, total: stage.total };
        if self.observer.is_some_and(|observer| !observer(progress)) {
            shared.interrupted.store(true, Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Waits for a grace of this watch to run out, and gives the halvings of the next.
    fn lapse(watch: &Watch) -> u32 {
        let grace = watch.with_grace();
        while !grace.stopped() {
            std::thread::sleep(Duration::from_millis(5));
        }
        watch.with_grace().grace.unwrap().halvings
    }

    #[test]
    fn graces_only_shrink_once_the_whole_call_has_stopped() {
        let control = Control::new(Some(1), Some(1000.0), Some(&|_| false)).unwrap();
        assert_eq!(lapse(&control.watch.share(0.0)), 0);
        control.poll();
        assert_eq!(lapse(&control.watch), 1);
        assert_eq!(lapse(&control.watch), 2);
    }
}
