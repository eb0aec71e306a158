//! A set of rows, 64 to a word.

/// A set of rows. Sets that are combined must span the same number of rows. Counting is a single instruction a word
/// only inside [`crate::vector::vectorised`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Bits(Vec<u64>);

impl Bits {
    /// The positions of the items that pass.
    #[inline]
    pub fn of<T>(items: &[T], passes: impl Fn(&T) -> bool) -> Self {
        let word = |items: &[T]| items.iter().rev().fold(0, |word, item| word << 1 | u64::from(passes(item)));
        Self(items.chunks(64).map(word).collect())
    }

    /// Every one of so many rows.
    pub fn full(rows: usize) -> Self {
        Self((0..rows).step_by(64).map(|start| u64::MAX >> 64usize.saturating_sub(rows - start)).collect())
    }

    /// The words, with row 0 in the lowest bit of the first.
    #[inline(always)]
    pub fn words(&self) -> &[u64] {
        &self.0
    }

    /// Whether the row is in the set.
    #[inline(always)]
    pub fn has(&self, row: usize) -> bool {
        self.0[row / 64] >> (row % 64) & 1 == 1
    }

    /// The number of rows in the set.
    #[inline(always)]
    pub fn count(&self) -> usize {
        self.shared(self)
    }

    /// The number of rows in both sets.
    #[inline(always)]
    pub fn shared(&self, other: &Self) -> usize {
        let mut count = 0u32;
        for (a, b) in self.0.iter().zip(&other.0) {
            count = count.wrapping_add((a & b).count_ones());
        }
        count as usize
    }

    /// Whether some row is in both sets.
    #[inline(always)]
    pub fn meets(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).any(|(a, b)| a & b != 0)
    }

    /// Whether every row is also in `other`.
    #[inline(always)]
    pub fn within(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).all(|(a, b)| a & !b == 0)
    }

    /// Whether there is no row.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        !self.meets(self)
    }

    /// The rows in ascending order.
    pub fn rows(&self) -> impl Iterator<Item = usize> {
        self.0.iter().enumerate().flat_map(|(position, &word)| {
            let rests = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
            rests.take_while(|&rest| rest != 0).map(move |rest| 64 * position + rest.trailing_zeros() as usize)
        })
    }

    #[inline(always)]
    fn combine(&self, other: &Self, word: impl Fn(u64, u64) -> u64) -> Self {
        Self(self.0.iter().zip(&other.0).map(|(&a, &b)| word(a, b)).collect())
    }

    /// The rows in both sets.
    pub fn and(&self, other: &Self) -> Self {
        self.combine(other, |a, b| a & b)
    }

    /// The rows in either set.
    pub fn or(&self, other: &Self) -> Self {
        self.combine(other, |a, b| a | b)
    }

    /// The rows in exactly one set.
    pub fn xor(&self, other: &Self) -> Self {
        self.combine(other, |a, b| a ^ b)
    }

    /// The rows that are not in `other`.
    pub fn without(&self, other: &Self) -> Self {
        self.combine(other, |a, b| a & !b)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(0), ..Default::default() })]

        #[test]
        fn sets_agree_with_lists(pairs in proptest::collection::vec(any::<(bool, bool)>(), 0..200)) {
            let a = Bits::of(&pairs, |pair| pair.0);
            let b = Bits::of(&pairs, |pair| pair.1);
            let list = |test: fn((bool, bool)) -> bool| -> Vec<usize> {
                (0..pairs.len()).filter(|&i| test(pairs[i])).collect()
            };
            prop_assert_eq!(a.without(&b).rows().collect::<Vec<_>>(), list(|(a, b)| a && !b));
            prop_assert_eq!(a.shared(&b), list(|(a, b)| a && b).len());
            prop_assert_eq!(a.within(&b), list(|(a, b)| a && !b).is_empty());
            prop_assert_eq!(Bits::full(pairs.len()), Bits::of(&pairs, |_| true));
        }
    }
}
