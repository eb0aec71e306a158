//! The labels that a concept must describe, and what a description of them costs and saves.

use std::f32::consts::LN_2;
use std::ops::{Add, Sub};

use crate::lookup::code::{SequenceLengths, naming_length};
use crate::lookup::coded::Coded;
use crate::lookup::{Bits, Survey};

/// Each column of a factor costs this much beside its naming, so that of two equal factors the shorter wins.
pub(super) const COLUMN_COST: f64 = 0.5;
/// Labels without any noise are common enough to deserve a code of their own, which is shorter by about this much.
const EXACT_BONUS: f32 = 4.5;

/// How many of some rows are positive, and how many negative.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct LabelTally {
    pub positives: usize,
    pub negatives: usize,
}

impl LabelTally {
    pub const EMPTY: Self = Self { positives: 0, negatives: 0 };

    pub fn rows(self) -> usize {
        self.positives + self.negatives
    }

    /// Whether it has the greater share of positive rows.
    #[inline(always)]
    pub fn is_more_positive_than(self, other: Self) -> bool {
        self.positives * other.negatives > self.negatives * other.positives
    }

    /// The same rows as the other class sees them.
    pub fn flipped(self) -> Self {
        Self { positives: self.negatives, negatives: self.positives }
    }
}

impl Add for LabelTally {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { positives: self.positives + other.positives, negatives: self.negatives + other.negatives }
    }
}

impl Sub for LabelTally {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self { positives: self.positives - other.positives, negatives: self.negatives - other.negatives }
    }
}

/// Some rows, parted by their label.
pub(super) struct RowsByLabel {
    pub positives: Bits,
    pub negatives: Bits,
}

impl RowsByLabel {
    /// Those that are also among `rows`.
    #[inline]
    pub fn among(&self, rows: &Bits) -> Self {
        Self { positives: rows.and(&self.positives), negatives: rows.and(&self.negatives) }
    }

    /// The tally of them all.
    #[inline(always)]
    pub fn total(&self) -> LabelTally {
        LabelTally { positives: self.positives.count(), negatives: self.negatives.count() }
    }

    /// The tally of those that are also among `rows`.
    #[inline(always)]
    pub fn tally(&self, rows: &Bits) -> LabelTally {
        LabelTally { positives: rows.shared(&self.positives), negatives: rows.shared(&self.negatives) }
    }
}

/// The task of telling one class from the rest.
pub(super) struct OneVsRest<'a> {
    pub survey: &'a Survey<'a>,
    /// Discrete columns, the most promising first.
    pub columns: &'a [&'a Coded],
    pub rows: usize,
    pub lengths: &'a SequenceLengths,
    pub labels: RowsByLabel,
    pub total: LabelTally,
    /// What each row adds to a word that counts rows in its lower 16 bits, and positive rows above them.
    pub steps: Vec<u32>,
}

impl OneVsRest<'_> {
    /// The nats saved by coding the labels of a part of `whole` apart from the rest, if it is the more positive part.
    #[inline(always)]
    pub fn gain(&self, part: LabelTally, whole: LabelTally) -> f32 {
        let length = |tally: LabelTally| self.lengths.of(tally.positives, tally.negatives);
        if part.is_more_positive_than(whole) { length(whole) - length(part) - length(whole - part) } else { 0.0 }
    }

    /// What a conjunction with this tally saves on the labels.
    #[inline(always)]
    pub fn worth(&self, inside: LabelTally) -> f32 {
        let is_exact = inside.positives == self.total.positives && inside.negatives == 0;
        self.gain(inside, self.total) + if is_exact { EXACT_BONUS } else { 0.0 }
    }

    /// The cost of saying how many columns a factor has, and which, when `used` columns are ruled out.
    fn naming_beside(&self, used: usize, chosen: usize) -> f32 {
        (naming_length(self.survey.schema.variables.len() - used, chosen) + COLUMN_COST * chosen as f64) as f32
    }

    /// The same when no column is ruled out.
    pub fn naming(&self, chosen: usize) -> f32 {
        self.naming_beside(0, chosen)
    }

    /// What factors of these sizes save in naming when they share no column, less the bit that says so.
    pub fn rebate(&self, used: usize, chosen: usize) -> f32 {
        (self.naming(chosen) - self.naming_beside(used, chosen) - LN_2).max(0.0)
    }

    /// As many of something as `work` words allow at this effort, within limits.
    pub fn afford(&self, work: f64, least: usize, most: usize) -> usize {
        let count = (work / self.labels.positives.words().len() as f64).clamp(least as f64, most as f64);
        ((count * self.survey.effort.min(100.0)) as usize).max(least)
    }
}
