//! Shares small jobs among the threads of a fit. No result depends on how many there are.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;

/// Fewer rows are not worth waking a thread for.
const LEAST_ROWS: usize = 2048;

/// The result of `job` for each item, in order. Outside a fit's own pool it stays on this thread, since rayon's global
/// pool would ignore the user's limit and hang a forked child.
pub(crate) fn each<T: Send, U: Send>(items: impl IntoIterator<Item = T>, job: impl Fn(T) -> U + Sync + Send) -> Vec<U> {
    match threads() {
        1 => items.into_iter().map(job).collect(),
        _ => Vec::from_iter(items).into_par_iter().map(job).collect(),
    }
}

/// Gives each thread a run of the rows, with the position of its first. A row's result must not depend on the runs.
pub(crate) fn by_rows(rows: &mut [f64], job: impl Fn(usize, &mut [f64]) + Sync + Send) {
    let length = rows.len().div_ceil(threads()).max(LEAST_ROWS);
    each(rows.chunks_mut(length).enumerate(), |(run, own)| job(run * length, own));
}

fn threads() -> usize {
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
        let known = self.known().get(&key).cloned();
        known.unwrap_or_else(|| {
            let value = make();
            self.known().entry(key).or_insert(value).clone()
        })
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
