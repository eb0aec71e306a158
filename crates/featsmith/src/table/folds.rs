//! Folds, and the ways to part rows into them.

use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use super::{Partition, Target, all_rows, evenly_spaced, gather};
use crate::random::Rng;
use crate::sorting::SortByNumber;

/// Times enough to tell where their later half starts.
const MOST_SORTED_TIMES: usize = 100_000;

/// A fold that looks forward tests one in so many of the entities that it could have trained on.
const ENTITY_HANDS: usize = 3;

/// Rows to learn from, and rows to be judged on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fold {
    /// Rows to learn from.
    pub train: Vec<u32>,
    /// Rows held out.
    pub test: Vec<u32>,
}

impl Fold {
    /// The earliest of these times, one for each row, among its test rows.
    pub fn first_tested(&self, times: &[f64]) -> f64 {
        self.test.iter().filter_map(|&row| times.get(row as usize).copied()).fold(f64::INFINITY, f64::min)
    }

    /// The folds as they fall on `rows`, renumbered by position in `rows`, without those that lose a side.
    /// Inner validation made this way obeys whatever groups or order the outer folds obey.
    pub fn within(folds: &[Self], rows: &[u32]) -> Vec<Self> {
        // A row that stands for several comes that many times in a row, so its positions are a range.
        let table_rows = rows.iter().max().map_or(0, |&last| last as usize + 1);
        let mut positions = vec![0..0; table_rows];
        for (&row, position) in rows.iter().zip(0..) {
            let range = &mut positions[row as usize];
            if range.end == 0 {
                range.start = position;
            }
            range.end = position + 1;
        }
        let renumber = |side: &[u32]| {
            let ranges = side.iter().filter_map(|&row| positions.get(row as usize).cloned());
            ranges.flatten().collect()
        };
        let folds = folds.iter().map(|fold| Self { train: renumber(&fold.train), test: renumber(&fold.test) });
        folds.filter(|fold| !fold.train.is_empty() && !fold.test.is_empty()).collect()
    }

    /// Tests the rows of one part, and trains on all others. `parts` gives each row's part.
    pub(crate) fn holding_out(parts: &[usize], tested: usize) -> Self {
        Self { train: rows_where(parts, &|part| part != tested), test: rows_where(parts, &|part| part == tested) }
    }

    /// Tests the rows of one part, and trains on the earlier parts.
    pub(super) fn looking_forward(parts: &[usize], tested: usize) -> Self {
        Self { train: rows_where(parts, &|part| part < tested), test: rows_where(parts, &|part| part == tested) }
    }

    /// Leaves no entity on both sides. One that is on both is tested if it `is_held_out`, and otherwise trains.
    fn separate(&mut self, entities: &Partition, is_held_out: &dyn Fn(u32) -> bool) {
        let entity = |row: u32| entities.of_rows()[row as usize] as usize;
        let mut is_tested = vec![false; entities.count()];
        for &row in &self.test {
            is_tested[entity(row)] = true;
        }
        self.train.retain(|&row| !(is_held_out(row) && is_tested[entity(row)]));
        let mut is_trained = vec![false; entities.count()];
        for &row in &self.train {
            is_trained[entity(row)] = true;
        }
        self.test.retain(|&row| !is_trained[entity(row)]);
    }
}

/// The rows whose part is kept.
fn rows_where(parts: &[usize], keeps: &dyn Fn(usize) -> bool) -> Vec<u32> {
    (0..).zip(parts).filter(|&(_, &part)| keeps(part)).map(|(row, _)| row).collect()
}

/// At most `count` folds of random rows, which keep the share of each class.
pub(super) fn shuffled_folds(target: &Target, count: usize, rng: &mut Rng) -> Vec<Fold> {
    let rows = target.rows();
    let mut order = all_rows(rows);
    order.shuffle(rng);
    if let Target::Classes { labels, .. } = target {
        order.sort_ascending(|&row| labels[row as usize]);
    }
    let mut parts = vec![0; rows];
    for (position, &row) in order.iter().enumerate() {
        parts[row as usize] = position % count;
    }
    (0..count.min(rows)).map(|tested| Fold::holding_out(&parts, tested)).collect()
}

/// At most `count` folds that keep each entity whole.
pub fn entity_folds(entities: &Partition, count: usize, rng: &mut Rng) -> Vec<Fold> {
    let parts = deal(entities, count, rng);
    (0..count.min(entities.count())).map(|tested| Fold::holding_out(&parts, tested)).collect()
}

/// At most `count` folds that test the later half of the rows, each from earlier `days` alone. A row without a day
/// only trains. With `entities`, no fold tests one that it trains on.
pub fn forward_folds(days: &[f64], entities: Option<&Partition>, count: usize, rng: &mut Rng) -> Vec<Fold> {
    let days: Vec<f64> = days.iter().map(|&day| if day.is_nan() { f64::MIN } else { day }).collect();
    let mut folds = later_half(&days, count);
    if let Some(entities) = entities {
        // An entity may have rows at all times, so each fold gives up the earlier rows of a different share of them.
        let hands = deal(entities, ENTITY_HANDS, rng);
        for (turn, fold) in folds.iter_mut().enumerate() {
            fold.separate(entities, &|row| hands[row as usize] == turn % ENTITY_HANDS);
        }
    }
    folds.retain(|fold| fold.train.len() > 1 && !fold.test.is_empty());
    folds
}

/// Folds whose test rows together are the later half, each with all earlier rows to train on.
pub(super) fn later_half(times: &[f64], count: usize) -> Vec<Fold> {
    let parts = cut_by_keys(times, count.saturating_mul(2).min(times.len()));
    let part_count = parts.iter().max().map_or(0, |last| last + 1);
    let first_tested = part_count.saturating_sub(count);
    (first_tested..part_count).map(|tested| Fold::looking_forward(&parts, tested)).collect()
}

/// The earliest time that each fold of [`later_half`] tests.
pub fn starts_in_later_half(times: &[f64], count: usize) -> Vec<f64> {
    let times = evenly_spaced(times, MOST_SORTED_TIMES);
    later_half(&times, count).iter().map(|fold| fold.first_tested(&times)).collect()
}

/// Each row's part, when each group, largest first, goes to the part with the fewest rows.
fn deal(groups: &Partition, count: usize, rng: &mut Rng) -> Vec<usize> {
    let sizes = groups.sizes();
    let mut order = all_rows(groups.count());
    order.shuffle(rng);
    order.sort_descending(|&group| sizes[group as usize]);
    let mut part_of_group = vec![0; groups.count()];
    let mut part_sizes = vec![0; count.min(groups.count())];
    for group in order {
        let smallest = (0..part_sizes.len()).min_by_key(|&part| part_sizes[part]).unwrap_or(0);
        part_sizes[smallest] += sizes[group as usize];
        part_of_group[group as usize] = smallest;
    }
    gather(&part_of_group, groups.of_rows())
}

/// Each row's part, when the rows in order of key are cut into at most `count` parts, never between equal keys.
pub(super) fn cut_by_keys(keys: &[f64], count: usize) -> Vec<usize> {
    let rows = keys.len();
    let mut order: Vec<usize> = (0..rows).collect();
    order.sort_ascending(|&row| keys[row]);
    let mut parts = vec![0; rows];
    let mut part = 0;
    // Which of `count` even shares the present part began in. Ties can make it run ahead of `part`.
    let mut share_of_part = 0;
    for (position, &row) in order.iter().enumerate().skip(1) {
        let share = position * count / rows;
        if share > share_of_part && keys[order[position - 1]] < keys[row] {
            part += 1;
            share_of_part = share;
        }
        parts[row] = part;
    }
    parts
}
