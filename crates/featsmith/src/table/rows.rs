//! Lists of row numbers.

use crate::memory::claim;

/// `values` at `rows`.
pub fn gather<T: Copy>(values: &[T], rows: &[u32]) -> Vec<T> {
    claim::<T>(rows.len());
    rows.iter().map(|&row| values[row as usize]).collect()
}

/// `0..count` as row numbers.
pub fn all_rows(count: usize) -> Vec<u32> {
    claim::<u32>(count);
    (0..count as u32).collect()
}

/// At most `most` of the items, evenly spaced from the first.
pub fn evenly_spaced<T: Copy>(items: &[T], most: usize) -> Vec<T> {
    let stride = items.len().div_ceil(most).max(1);
    items.iter().copied().step_by(stride).collect()
}
