//! Shares small jobs among the threads of a fit. No result depends on how many there are.

use std::collections::HashMap;
use std::convert::Infallible;
use std::hash::Hash;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;

/// Fewer rows are not worth waking a thread for.
const LEAST_ROWS: usize = 2048;
/// With several runs each, a thread that is early takes over from one that is late.
const RUNS_PER_THREAD: usize = 4;

/// An item before its job, and that job's result after it.
enum JobSlot<T, U> {
    Waiting(T),
    Running,
    Done(U),
}

/// The result of `job` for each item, in order.
pub(crate) fn each<T: Send, U: Send>(items: impl IntoIterator<Item = T>, job: impl Fn(T) -> U + Sync) -> Vec<U> {
    let mut slots = Vec::new();
    for item in items {
        slots.push(Mutex::new(JobSlot::Waiting(item)));
    }
    for_each_position(slots.len(), &|position| {
        let mut slot = slots[position].lock().unwrap_or_else(PoisonError::into_inner);
        if let JobSlot::Waiting(item) = std::mem::replace(&mut *slot, JobSlot::Running) {
            *slot = JobSlot::Done(job(item));
        }
    });
    let mut results = Vec::with_capacity(slots.len());
    for slot in slots {
        if let Ok(JobSlot::Done(result)) = slot.into_inner() {
            results.push(result);
        }
    }
    results
}

/// This function is not generic, so that rayon's scheduler is compiled once and not for every job.
///
/// Outside a fit's own pool it stays on this thread, since rayon's global pool would ignore the user's limit and hang a
/// forked child.
fn for_each_position(count: usize, job: &(dyn Fn(usize) + Sync)) {
    if count == 1 || threads() == 1 {
        for position in 0..count {
            job(position);
        }
    } else {
        (0..count).into_par_iter().with_max_len(1).for_each(job);
    }
}

/// The items in order, in runs of this length.
pub(crate) fn in_runs<T>(items: Vec<T>, length: usize) -> Vec<Vec<T>> {
    let mut items = items.into_iter();
    let count = items.len().div_ceil(length);
    (0..count).map(|_| items.by_ref().take(length).collect()).collect()
}

/// The items in a few runs for each thread, for jobs that keep scratch space from one item to the next.
pub(crate) fn for_threads<T>(items: Vec<T>) -> Vec<Vec<T>> {
    let length = items.len().div_ceil(RUNS_PER_THREAD * threads());
    in_runs(items, length.max(1))
}

/// Gives each thread a run of the rows, with the position of its first. A row's result must not depend on the runs.
pub(crate) fn by_rows(rows: &mut [f64], job: impl Fn(usize, &mut [f64]) + Sync + Send) {
    let length = rows.len().div_ceil(threads()).max(LEAST_ROWS);
    each(rows.chunks_mut(length).enumerate(), |(run, rows)| job(run * length, rows));
}

/// The threads that the caller's jobs may share.
pub(crate) fn threads() -> usize {
    rayon::current_thread_index().map_or(1, |_| rayon::current_num_threads())
}

/// Values that threads work out and remember together. Each follows from its key alone, so it does no harm when two
/// threads make the same one.
pub(crate) struct Memo<K, V>(Mutex<HashMap<K, V>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Hash + Eq, V: Clone> Memo<K, V> {
    fn known(&self) -> MutexGuard<'_, HashMap<K, V>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The value of a key. No lock is held while `make` runs.
    pub fn get(&self, key: K, make: impl FnOnce() -> V) -> V {
        let Ok(value) = self.try_get(key, || Ok::<V, Infallible>(make()));
        value
    }

    /// As [`Memo::get`], for work that may fail. A failure is not remembered.
    pub fn try_get<E>(&self, key: K, make: impl FnOnce() -> Result<V, E>) -> Result<V, E> {
        let known = self.known().get(&key).cloned();
        if let Some(value) = known {
            return Ok(value);
        }
        let value = make()?;
        Ok(self.known().entry(key).or_insert(value).clone())
    }

    /// Forgets everything once it holds more than so many values.
    pub fn limited(&self, most: usize) -> &Self {
        let mut known = self.known();
        if known.len() > most {
            known.clear();
        }
        self
    }

    /// Forgets the keys that it no longer `keeps`.
    pub fn retain(&self, keeps: impl Fn(&K) -> bool) {
        self.known().retain(|key, _| keeps(key));
    }
}
