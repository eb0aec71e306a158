//! The joint projection: the cells into which some yes-or-no features part the rows.

use crate::lookup::Bits;
use crate::table::stats;

/// The classes of rows that are sorted by class.
#[derive(Clone, Copy)]
pub(super) struct Labelled<'a> {
    pub labels: &'a [u32],
    pub classes: usize,
    pub weights: Option<&'a [f64]>,
}

/// The rows that agree in every feature, as the words of a bit set that are not zero, each with its place.
pub(super) struct JointCell<'a> {
    rows: Labelled<'a>,
    words: &'a [(usize, u64)],
    learning: &'a Bits,
    weights: &'a mut [f64],
}

impl JointCell<'_> {
    /// The weight of each class among the cell's rows that are in `set`.
    #[inline(always)]
    pub fn weights_in(&mut self, set: &Bits) -> &[f64] {
        let labels = self.rows.labels;
        self.weights.fill(0.0);
        for &(at, word) in self.words {
            let mut word = word & set.words()[at];
            while word != 0 {
                let (first, last) = (64 * at + word.trailing_zeros() as usize, 64 * at + word.ilog2() as usize);
                let class = &mut self.weights[labels[first] as usize];
                if self.rows.weights.is_none() && labels[first] == labels[last] {
                    *class += f64::from(word.count_ones());
                    break;
                }
                *class += stats::weight(self.rows.weights, first);
                word &= word - 1;
            }
        }
        self.weights
    }

    /// The weight of each class among its learning rows.
    #[inline(always)]
    pub fn learning_weights(&mut self) -> &[f64] {
        self.weights_in(self.learning)
    }
}

/// Visits the cells of the joint projection on `features`. A cell whose `learning` rows are of one class is not parted
/// further, nor is one by a feature that those rows agree in. The cells are thus the leaves of a fully grown tree.
#[inline(always)]
pub(super) fn project(rows: Labelled, features: &[&Bits], learning: &Bits, mut visit: impl FnMut(&mut JointCell)) {
    let mut words: Vec<(usize, u64)> = Bits::full(rows.labels.len()).words().iter().copied().enumerate().collect();
    // Each open cell: where its words start, and the first feature that may part it. Its words end the stack.
    let (mut open, mut weights, mut other) = (vec![(0, 0)], vec![0.0; rows.classes], Vec::new());
    while let Some((start, next)) = open.pop() {
        let cell = &words[start..];
        let learned = || cell.iter().map(|&(at, word)| (at, word & learning.words()[at])).filter(|word| word.1 != 0);
        let first = learned().next().map(|(at, word)| rows.labels[64 * at + word.trailing_zeros() as usize]);
        let last = learned().next_back().map(|(at, word)| rows.labels[64 * at + word.ilog2() as usize]);
        let parts = |&feature: &usize| {
            let ones = features[feature].words();
            learned().any(|(at, word)| word & ones[at] != 0) && learned().any(|(at, word)| word & !ones[at] != 0)
        };
        let Some(feature) = (next..if first == last { next } else { features.len() }).find(parts) else {
            visit(&mut JointCell { rows, words: cell, learning, weights: &mut weights });
            words.truncate(start);
            continue;
        };
        let ones = features[feature].words();
        other.clear();
        other.extend(words.drain(start..));
        for flip in [0, u64::MAX] {
            open.push((words.len(), feature + 1));
            words.extend(other.iter().map(|&(at, word)| (at, word & (ones[at] ^ flip))).filter(|word| word.1 != 0));
        }
    }
}
