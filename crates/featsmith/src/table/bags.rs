//! The tokens that each row holds, as a sparse matrix of ones.

use serde::{Deserialize, Serialize};

/// For each row, the numbers of its tokens, each once.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Bags {
    /// Where each row's tokens end.
    ends: Vec<usize>,
    tokens: Vec<u32>,
}

impl Bags {
    /// Adds a row.
    pub fn push(&mut self, tokens: impl IntoIterator<Item = u32>) {
        self.tokens.extend(tokens);
        self.ends.push(self.tokens.len());
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.ends.len()
    }

    /// The number of tokens in all rows together.
    pub fn entries(&self) -> usize {
        self.tokens.len()
    }

    /// The tokens of a row. One beyond the last has none.
    #[inline]
    pub fn row(&self, row: usize) -> &[u32] {
        let Some(&end) = self.ends.get(row) else { return &[] };
        &self.tokens[row.checked_sub(1).map_or(0, |before| self.ends[before])..end]
    }

    /// The given rows, in the given order.
    pub fn take(&self, rows: &[u32]) -> Self {
        let mut taken = Self::default();
        rows.iter().for_each(|&row| taken.push(self.row(row as usize).iter().copied()));
        taken
    }

    /// So many rows with only the `kept` tokens, which ascend and are numbered anew.
    pub fn keeping(&self, kept: &[u32], rows: usize) -> Self {
        let mut numbers = vec![u32::MAX; kept.last().map_or(0, |&last| last as usize + 1)];
        kept.iter().zip(0..).for_each(|(&token, number)| numbers[token as usize] = number);
        let renumbered = |&token: &u32| numbers.get(token as usize).copied().filter(|&number| number != u32::MAX);
        let mut bags = Self::default();
        (0..rows).for_each(|row| bags.push(self.row(row).iter().filter_map(renumbered)));
        bags
    }

    /// The sum of the `values` of a row's tokens.
    #[inline]
    pub fn sum(&self, row: usize, values: &[f64]) -> f64 {
        let (fours, rest) = self.row(row).as_chunks::<4>();
        let mut lanes = [0.0; 4];
        for four in fours {
            lanes = std::array::from_fn(|lane| lanes[lane] + values[four[lane] as usize]);
        }
        rest.iter().fold((lanes[0] + lanes[1]) + (lanes[2] + lanes[3]), |sum, &token| sum + values[token as usize])
    }

    /// For each of so many tokens, the sum of the `values` of its rows.
    pub fn totals(&self, values: &[f64], count: usize) -> Vec<f64> {
        let mut totals = vec![0.0; count];
        for (row, value) in values.iter().enumerate() {
            self.row(row).iter().for_each(|&token| totals[token as usize] += value);
        }
        totals
    }

    /// For each of so many tokens, the rows that hold it.
    pub fn counts(&self, count: usize) -> Vec<u32> {
        let mut counts = vec![0; count];
        self.tokens.iter().for_each(|&token| counts[token as usize] += 1);
        counts
    }
}
