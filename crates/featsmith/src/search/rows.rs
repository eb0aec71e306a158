//! The caller's data, and which of its rows a fit reads.

use std::collections::BTreeSet;

use rand::RngExt;

use crate::derive::related::RelatedRows;
use crate::random::stream;
use crate::table::{Column, Split, Table, all_rows};
use crate::{Error, Result};

/// Counts are written out as rows up to this many, or the table's own number where that is more.
const MOST_COPIES: u64 = 1_000_000;
/// Beyond this, whole numbers no longer add up exactly.
const MOST_COUNTED: f64 = 9e15;

/// The data of a fit.
#[derive(Clone, Copy)]
pub struct Training<'a> {
    /// The input columns with any exposure and offset, but without the target, the weights or the groups.
    pub table: &'a Table,
    /// The column to predict, with no missing cell.
    pub target: &'a Column,
    /// Row weights. A row of weight 0 affects nothing.
    pub weights: Option<&'a [f64]>,
    /// How rows are parted for validation.
    pub split: &'a Split,
    /// The rows of any related tables.
    pub related: Option<&'a dyn RelatedRows>,
}

impl<'a> Training<'a> {
    /// One table, whose rows count alike and are parted at random.
    pub fn new(table: &'a Table, target: &'a Column) -> Self {
        Self { table, target, weights: None, split: &Split::Shuffled, related: None }
    }
}

/// Refuses weights that cannot be numbers of rows.
pub fn check_counts(weights: &[f64]) -> Result<()> {
    if let Some(weight) = weights.iter().find(|weight| weight.fract() != 0.0) {
        return Err(Error::Data(format!("a weight that counts rows must be a whole number, but one is {weight}")));
    }
    if weights.iter().sum::<f64>() > MOST_COUNTED {
        return Err(Error::Data(format!("the weights count more than {MOST_COUNTED:e} rows")));
    }
    Ok(())
}

/// At most `size` ascending positions below `count`, by Floyd's algorithm, which holds only what it draws.
pub(super) fn draw_positions(count: u64, size: u64, seed: u64) -> Vec<u64> {
    let mut rng = stream(seed, &[8]);
    let mut drawn = BTreeSet::new();
    for last in count.saturating_sub(size)..count {
        if !drawn.insert(rng.random_range(0..=last)) {
            drawn.insert(last);
        }
    }
    drawn.into_iter().collect()
}

/// The rows that count. Where weights are counts, each row holds as many *positions* as it stands for, so that a fit
/// reads the very table that writing the rows out would give.
pub(super) struct CountedRows {
    /// The rows of positive weight.
    pub kept: Vec<u32>,
    /// With counts, the position after each kept row's last.
    ends: Option<Vec<u64>>,
}

impl CountedRows {
    /// Checks the lengths and the weights.
    pub fn new(training: Training, count_weights: bool) -> Result<Self> {
        let total = training.table.rows();
        if training.target.rows() != total {
            return Err(Error::Data(format!("the target has {} values for {total} rows", training.target.rows())));
        }
        let mut kept = all_rows(total);
        let Some(weights) = training.weights else { return Ok(Self { kept, ends: None }) };
        if weights.len() != total {
            return Err(Error::Data(format!("there are {} weights for {total} rows", weights.len())));
        }
        if let Some(row) = weights.iter().position(|weight| !weight.is_finite() || *weight < 0.0) {
            let weight = weights[row];
            return Err(Error::Data(format!(
                "the weight of row {} is {weight}; weights must be zero or more",
                row + 1
            )));
        }
        kept.retain(|&row| weights[row as usize] > 0.0);
        if kept.is_empty() {
            return Err(Error::Data("all sample weights are zero".to_owned()));
        }
        if !count_weights {
            return Ok(Self { kept, ends: None });
        }
        check_counts(weights)?;
        let mut ends = Vec::with_capacity(kept.len());
        let mut end = 0;
        for &row in &kept {
            end += weights[row as usize] as u64;
            ends.push(end);
        }
        Ok(Self { kept, ends: Some(ends) })
    }

    /// The number of positions.
    pub fn count(&self) -> u64 {
        self.first_position(self.kept.len())
    }

    /// The first position of the row at this place among the kept ones.
    pub fn first_position(&self, place: usize) -> u64 {
        match &self.ends {
            Some(ends) if place > 0 => ends[place - 1],
            _ => place as u64,
        }
    }

    /// The place among the kept rows of the one that holds this position.
    pub fn place(&self, position: u64) -> usize {
        self.ends.as_ref().map_or(position as usize, |ends| ends.partition_point(|&end| end <= position))
    }

    /// The row at each position.
    pub fn at(&self, positions: impl IntoIterator<Item = u64>) -> Vec<u32> {
        positions.into_iter().map(|position| self.kept[self.place(position)]).collect()
    }

    /// The row at every position. Where counts make those too many, at a sample of them.
    pub fn all(&self, seed: u64) -> Vec<u32> {
        let most = MOST_COPIES.max(self.kept.len() as u64);
        if self.count() <= most {
            return self.at(0..self.count());
        }
        self.at(draw_positions(self.count(), most, seed))
    }
}
