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

/// Up to 64 rows: one word of a bit set, with its place in that set.
#[derive(Clone, Copy)]
struct RowWord {
    place: usize,
    bits: u64,
}

impl RowWord {
    /// Those of its rows that are also in `mask`, which is a word from the same place.
    #[inline(always)]
    fn masked(self, mask: u64) -> Self {
        Self { bits: self.bits & mask, ..self }
    }

    #[inline(always)]
    fn has_rows(&self) -> bool {
        self.bits != 0
    }

    #[inline(always)]
    fn first_row(self) -> usize {
        64 * self.place + self.bits.trailing_zeros() as usize
    }

    #[inline(always)]
    fn last_row(self) -> usize {
        64 * self.place + self.bits.ilog2() as usize
    }
}

/// The rows that agree in every feature, as the words of a bit set that are not zero.
pub(super) struct JointCell<'a> {
    rows: Labelled<'a>,
    words: &'a [RowWord],
    learning: &'a Bits,
    weights: &'a mut [f64],
}

impl JointCell<'_> {
    /// The weight of each class among the cell's rows that are in `set`.
    #[inline(always)]
    pub fn weights_in(&mut self, set: &Bits) -> &[f64] {
        let labels = self.rows.labels;
        self.weights.fill(0.0);
        for &word in self.words {
            let mut word = word.masked(set.words()[word.place]);
            while word.has_rows() {
                let first = word.first_row();
                let last = word.last_row();
                let class_weight = &mut self.weights[labels[first] as usize];
                if self.rows.weights.is_none() && labels[first] == labels[last] {
                    *class_weight += f64::from(word.bits.count_ones());
                    break;
                }
                *class_weight += stats::weight(self.rows.weights, first);
                // This clears the first row.
                word.bits &= word.bits - 1;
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

/// A cell that may yet be parted. When its turn comes, its words end the stack of words.
struct OpenCell {
    first_word: usize,
    /// The first feature that may part it.
    first_feature: usize,
}

/// Visits the cells of the joint projection on `features`. A cell whose `learning` rows are of one class is not parted
/// further, nor is one by a feature that those rows agree in. The cells are thus the leaves of a fully grown tree.
#[inline(always)]
pub(super) fn project(rows: Labelled, features: &[&Bits], learning: &Bits, mut visit: impl FnMut(&mut JointCell)) {
    let all = Bits::full(rows.labels.len());
    let mut words: Vec<RowWord> =
        all.words().iter().enumerate().map(|(place, &bits)| RowWord { place, bits }).collect();
    let mut open = vec![OpenCell { first_word: 0, first_feature: 0 }];
    let mut weights = vec![0.0; rows.classes];
    let mut parent = Vec::new();
    while let Some(OpenCell { first_word, first_feature }) = open.pop() {
        let cell = &words[first_word..];
        let Some(feature) = parting_feature(cell, rows.labels, features, first_feature, learning) else {
            visit(&mut JointCell { rows, words: cell, learning, weights: &mut weights });
            words.truncate(first_word);
            continue;
        };
        let ones = features[feature].words();
        parent.clear();
        parent.extend(words.drain(first_word..));
        // One child has the rows where the feature is 1, and the other those where it is 0.
        for flip in [0, u64::MAX] {
            open.push(OpenCell { first_word: words.len(), first_feature: feature + 1 });
            words.extend(parent.iter().map(|word| word.masked(ones[word.place] ^ flip)).filter(RowWord::has_rows));
        }
    }
}

/// The first feature from `first_feature` on in which the cell's learning rows differ, unless they are of one class.
#[inline(always)]
fn parting_feature(
    cell: &[RowWord],
    labels: &[u32],
    features: &[&Bits],
    first_feature: usize,
    learning: &Bits,
) -> Option<usize> {
    let learned = || cell.iter().map(|word| word.masked(learning.words()[word.place])).filter(RowWord::has_rows);
    let first_label = learned().next().map(|word| labels[word.first_row()]);
    let last_label = learned().next_back().map(|word| labels[word.last_row()]);
    if first_label == last_label {
        return None;
    }
    (first_feature..features.len()).find(|&feature| {
        let ones = features[feature].words();
        learned().any(|word| word.bits & ones[word.place] != 0)
            && learned().any(|word| word.bits & !ones[word.place] != 0)
    })
}
