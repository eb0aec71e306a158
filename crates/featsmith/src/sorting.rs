//! Stable sorting by a number.
//!
//! The standard library compiles its sort anew for each type and each key. Here all of them share one.

/// A number that items can be sorted by. Floats have their total order.
pub(crate) trait SortKey {
    /// A whole number in the same order.
    fn ordinal(self) -> u64;
}

impl SortKey for u64 {
    fn ordinal(self) -> u64 {
        self
    }
}

impl SortKey for u32 {
    fn ordinal(self) -> u64 {
        self.into()
    }
}

impl SortKey for usize {
    fn ordinal(self) -> u64 {
        self as u64
    }
}

impl SortKey for bool {
    fn ordinal(self) -> u64 {
        self.into()
    }
}

const SIGN_BIT: u64 = 1 << 63;

impl SortKey for i64 {
    fn ordinal(self) -> u64 {
        self.cast_unsigned() ^ SIGN_BIT
    }
}

impl SortKey for f64 {
    fn ordinal(self) -> u64 {
        if self.is_sign_negative() { !self.to_bits() } else { self.to_bits() | SIGN_BIT }
    }
}

impl SortKey for f32 {
    fn ordinal(self) -> u64 {
        f64::from(self).ordinal()
    }
}

/// Sorts a slice by a key, which is worked out once for each item. Items of equal keys keep their order.
pub(crate) trait SortByNumber<T> {
    /// Puts the least key first.
    fn sort_ascending<K: SortKey>(&mut self, key: impl FnMut(&T) -> K);

    /// Puts the greatest key first.
    fn sort_descending<K: SortKey>(&mut self, mut key: impl FnMut(&T) -> K) {
        self.sort_ascending(|item| !key(item).ordinal());
    }
}

impl<T> SortByNumber<T> for [T] {
    fn sort_ascending<K: SortKey>(&mut self, mut key: impl FnMut(&T) -> K) {
        let mut keyed = Vec::with_capacity(self.len());
        for (position, item) in self.iter().enumerate() {
            keyed.push((key(item).ordinal(), position));
        }
        for (position, other) in swaps(keyed).into_iter().enumerate() {
            self.swap(position, other);
        }
    }
}

/// For each position in turn, the one with which it swaps so that the items end in the order of their keys.
fn swaps(mut keyed: Vec<(u64, usize)>) -> Vec<usize> {
    keyed.sort_unstable();
    let mut swaps: Vec<usize> = Vec::with_capacity(keyed.len());
    for (position, &(_, mut source)) in keyed.iter().enumerate() {
        // An earlier swap has moved the item on.
        while source < position {
            source = swaps[source];
        }
        swaps.push(source);
    }
    swaps
}

#[cfg(test)]
mod tests {
    use rand::seq::IndexedRandom;

    use super::*;
    use crate::random::stream;

    #[test]
    fn the_order_is_that_of_the_standard_stable_sort() {
        let rng = &mut stream(0, &[]);
        let keys = [f64::NEG_INFINITY, -2.5, -1e-300, -0.0, 0.0, 1.0, 1.5, f64::INFINITY, f64::NAN];
        for length in 0..200 {
            let keys: Vec<f64> = (0..length).map(|_| *keys.choose(rng).unwrap()).collect();
            let mut expected: Vec<usize> = (0..length).collect();
            let mut found = expected.clone();

            expected.sort_by(|&a, &b| keys[a].total_cmp(&keys[b]));
            found.sort_ascending(|&at| keys[at]);
            assert_eq!(found, expected);

            expected.sort_by(|&a, &b| keys[b].total_cmp(&keys[a]));
            found.sort_descending(|&at| keys[at]);
            assert_eq!(found, expected);
        }
    }
}
