//! Rows that are copies of others, as a bad join or oversampling leaves them. Unless they are merged, a fold is tested
//! on rows that it has seen, and each row's noise counts as evidence several times.

use rand::{Rng, SeedableRng};
use rand_xoshiro::SplitMix64;

use rustc_hash::FxHashMap;

use crate::control::Watch;
use crate::memory::claim;
use crate::model::Note;
use crate::model::describe::grouped;
use crate::table::{Cells, Column, stats};

/// Copies of a smaller share of the rows, and of each class, cannot move a score.
const LEAST_SHARE: f64 = 0.01;
/// Copying repeats several different rows.
const FEWEST_COPIED: usize = 3;
/// A repeat is a copy where chance would make it this much rarer than repeats are in the table.
const CHANCE: f64 = 0.01;
/// Near misses show that repeats are chance if they account for this share of them.
const LEAST_EXPLAINED: f64 = 0.25;
/// So many near misses may be luck, and none stands for more repeats than this.
const LUCKY_MISSES: usize = 2;
const MOST_ODDS: f64 = 20.0;

/// Which rows of a table stand for which.
pub struct Copies {
    /// The rows that are no copy of an earlier one, ascending.
    pub distinct: Vec<u32>,
    /// For each row, the position in `distinct` of the one that stands for it.
    pub places: Vec<u32>,
}

/// All the rows that are equal in every column.
struct Equals {
    hash: u64,
    rows: Vec<u32>,
}

impl Equals {
    fn is_repeated(&self) -> bool {
        self.rows.len() > 1
    }

    /// The hash of the cell that these rows have in one of the `columns`.
    fn cell_hash(&self, columns: &[&Column], position: usize) -> u64 {
        cell_hash(columns[position], position, self.rows[0])
    }
}

/// A row with the hash of all its cells. Sorting brings equal rows together, in the table's order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct HashedRow {
    hash: u64,
    row: u32,
}

impl Copies {
    /// The copies, if they are enough to matter, in all rows or in one of the `classes`.
    ///
    /// Rows of a few discrete columns also repeat by chance. So a copy must be too unlikely for that, were the columns
    /// independent. Where they are not, near misses give chance away: it also makes rows that differ in one column.
    pub fn find(columns: &[&Column], classes: Option<&Column>, watch: &Watch) -> Option<Self> {
        let rows = columns.first()?.rows();
        let hashed = sorted_by_hash(columns, rows, watch)?;
        let runs = || hashed.chunk_by(|a, b| a.hash == b.hash);
        let repeats = runs().flat_map(|run| &run[1..]).map(|repeat| repeat.row);
        if !are_many(repeats, rows, classes) {
            return None;
        }

        claim::<Equals>(2 * rows);
        let equals =
            |run: &[HashedRow]| Equals { hash: run[0].hash, rows: run.iter().map(|hashed| hashed.row).collect() };
        let mut sets: Vec<Equals> = runs().map(equals).collect();
        // One row that outweighs all others, such as a row of zeros, is the usual case and will come again.
        let squares: usize = sets.iter().map(|set| set.rows.len().pow(2)).sum();
        sets.retain(|set| 2 * set.rows.len().pow(2) <= squares);

        let copied = beyond_chance(columns, &sets, rows, watch)?;
        let copies = copied.iter().flat_map(|set| &set.rows[1..]).copied();
        if copied.len() < FEWEST_COPIED || !are_many(copies, rows, classes) {
            return None;
        }
        Some(Self::merging(&copied, rows))
    }

    /// Lets the first row of each `copied` set stand for the others.
    fn merging(copied: &[&Equals], rows: usize) -> Self {
        let mut originals: Vec<u32> = (0..rows as u32).collect();
        for set in copied {
            for &row in &set.rows {
                originals[row as usize] = set.rows[0];
            }
        }
        let distinct: Vec<u32> = (0..rows as u32).filter(|&row| originals[row as usize] == row).collect();
        let places = originals.iter().map(|original| distinct.partition_point(|row| row < original) as u32).collect();
        Self { distinct, places }
    }

    /// The weight of each distinct row together with its copies.
    pub fn totals(&self, weights: Option<&[f64]>) -> Vec<f64> {
        let mut totals = vec![0.0; self.distinct.len()];
        for (row, &place) in self.places.iter().enumerate() {
            totals[place as usize] += stats::weight(weights, row);
        }
        totals
    }

    /// What the distinct rows are worth under their uneven counts, as a share of their number: Kish's effective size.
    pub fn effective_share(&self) -> f64 {
        let squares: f64 = self.totals(None).iter().map(|count| count * count).sum();
        (self.places.len() as f64).powi(2) / squares / self.distinct.len() as f64
    }

    pub(super) fn note(&self) -> Note {
        let copies = grouped(self.places.len() - self.distinct.len());
        let rows = grouped(self.places.len());
        Note::remark(format!(
            "{copies} of {rows} rows are exact copies of others, too many for chance; a fit keeps a row's copies in one \
             fold and counts them once as evidence, and they only add to its weight; remove them if they are a mistake"
        ))
    }
}

/// All rows in the order of their hashes, unless `watch` stops first.
fn sorted_by_hash(columns: &[&Column], rows: usize, watch: &Watch) -> Option<Vec<HashedRow>> {
    claim::<HashedRow>(rows);
    let mut hashed: Vec<HashedRow> = (0..rows as u32).map(|row| HashedRow { hash: 0, row }).collect();
    for (position, column) in columns.iter().enumerate() {
        watch.go_on()?;
        for HashedRow { hash, row } in &mut hashed {
            *hash ^= cell_hash(column, position, *row);
        }
    }
    hashed.sort_unstable();
    Some(hashed)
}

/// Whether these rows are a share of all rows, or of a class, that can move a score.
fn are_many(repeats: impl Iterator<Item = u32>, rows: usize, classes: Option<&Column>) -> bool {
    let class = |row: u32| classes.map_or(0, |classes| cell_hash(classes, 0, row));
    let repeats_by_class = counts(repeats.map(class));
    let rows_by_class = std::cell::LazyCell::new(|| counts((0..rows as u32).map(class)));
    repeats_by_class.iter().any(|(class, &count)| count as f64 >= LEAST_SHARE * rows_by_class[class] as f64)
}

/// The sets of several rows that chance does not account for, unless `watch` stops first.
fn beyond_chance<'a>(columns: &[&Column], sets: &'a [Equals], rows: usize, watch: &Watch) -> Option<Vec<&'a Equals>> {
    let each_row = || sets.iter().flat_map(|set| std::iter::repeat_n(set, set.rows.len()));
    let rows_read = each_row().count() as f64;

    // Each set's chance under independent columns, and for each column the odds that two rows agree in it.
    let mut chances = vec![1.0; sets.len()];
    let mut odds = Vec::new();
    for position in 0..columns.len() {
        watch.go_on()?;
        let cell = |set: &Equals| set.cell_hash(columns, position);
        let sets_by_cell = counts(sets.iter().map(cell));
        for (chance, set) in chances.iter_mut().zip(sets) {
            *chance *= sets_by_cell[&cell(set)] as f64 / sets.len() as f64;
        }
        let rows_by_cell = counts(each_row().map(cell));
        let squares: usize = rows_by_cell.values().map(|count| count * count).sum();
        let agreement = squares as f64 / (rows_read * rows_read);
        odds.push((agreement / (1.0 - agreement).max(0.0)).min(MOST_ODDS));
    }

    let repeat_rate = each_row().filter(|set| set.is_repeated()).count() as f64 / rows_read;
    let mut unlikely = Vec::new();
    for (set, chance) in sets.iter().zip(chances) {
        if rows as f64 * chance < CHANCE * repeat_rate {
            unlikely.push(set);
        }
    }
    let copied: Vec<&Equals> = unlikely.iter().copied().filter(|set| set.is_repeated()).collect();
    let equal_pairs: usize = copied.iter().map(|set| pairs_among(set.rows.len())).sum();

    let explains = |position: usize| near_misses_explain(columns, position, odds[position], &unlikely, equal_pairs);
    let is_chance = (0..columns.len()).any(|position| watch.stopped() || explains(position));
    watch.go_on()?;
    Some(if is_chance { Vec::new() } else { copied })
}

/// Whether so many rows of the `sets` differ in the column at `position` alone that chance accounts for their
/// `equal_pairs`, given the `odds` that two rows agree in that column.
fn near_misses_explain(columns: &[&Column], position: usize, odds: f64, sets: &[&Equals], equal_pairs: usize) -> bool {
    let without_column = |set: &Equals| set.hash ^ set.cell_hash(columns, position);
    let alike = counts(sets.iter().flat_map(|set| std::iter::repeat_n(without_column(set), set.rows.len())));
    let alike_pairs: usize = alike.values().map(|&rows| pairs_among(rows)).sum();
    let near_pairs = alike_pairs - equal_pairs;
    let near_misses = sets.len() - alike.len();
    near_misses > LUCKY_MISSES && near_pairs as f64 * odds >= LEAST_EXPLAINED * equal_pairs as f64
}

fn pairs_among(rows: usize) -> usize {
    rows * rows.saturating_sub(1) / 2
}

fn counts(keys: impl Iterator<Item = u64>) -> FxHashMap<u64, usize> {
    let mut counts = FxHashMap::default();
    for key in keys {
        *counts.entry(key).or_default() += 1;
    }
    counts
}

/// A row's hash is the exclusive or of its cells', so that one column can be taken out of it again.
fn cell_hash(column: &Column, position: usize, row: u32) -> u64 {
    let bits = match &column.cells {
        Cells::Categories { codes, .. } => codes[row as usize].into(),
        Cells::Numbers(values)
        | Cells::Booleans(values)
        | Cells::Times(values)
        | Cells::Zoned { clocks: values, .. } => match values[row as usize] {
            value if value.is_nan() => f64::NAN.to_bits(),
            value => (value + 0.0).to_bits(),
        },
    };
    let mixed = |seed: u64| SplitMix64::seed_from_u64(seed).next_u64();
    mixed(bits ^ mixed(position as u64))
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::random::stream;

    /// The number of copies among `rows` of a table whose columns have so many values each.
    fn copies(values: &[u32], rows: impl Iterator<Item = u32>) -> usize {
        let rows: Vec<u32> = rows.collect();
        let column = |(position, &values): (usize, &u32)| {
            let cell = |&row: &u32| stream(position as u64, &[row.into()]).random_range(0..values).into();
            Column::numbers("", rows.iter().map(cell).collect())
        };
        count(&values.iter().enumerate().map(column).collect::<Vec<_>>())
    }

    fn count(columns: &[Column]) -> usize {
        let columns: Vec<&Column> = columns.iter().collect();
        let copies = Copies::find(&columns, None, &Watch::default());
        copies.map_or(0, |copies| copies.places.len() - copies.distinct.len())
    }

    #[test]
    fn rows_that_were_copied_are_found() {
        assert_eq!(copies(&[u32::MAX; 3], (0..300).chain(0..300)), 300);
        assert_eq!(copies(&[5; 10], (0..300).chain(0..300)), 300);
        assert_eq!(copies(&[u32::MAX, u32::MAX, 2], (0..2000).chain((0..2000).map(|row| row % 20))), 2000);
    }

    #[test]
    fn rows_that_repeat_by_chance_or_as_the_usual_case_are_not() {
        for values in [&[2; 4][..], &[2; 14], &[6, 4, 2, 2], &[40, 50, 7, 2]] {
            assert_eq!(copies(values, 0..3000), 0, "{values:?}");
        }
        assert_eq!(copies(&[u32::MAX; 3], (0..2000).chain([0; 500])), 0);
    }

    #[test]
    fn sales_of_products_with_many_attributes_are_not() {
        let mut rng = stream(0, &[]);
        let products = 500;
        let sold: Vec<u32> = (0..3000).map(|_| rng.random_range(0..products)).collect();
        let attribute = |i: u32| Column::numbers("", sold.iter().map(|&product| f64::from(product * i)).collect());
        let returned = Column::numbers("", sold.iter().map(|_| f64::from(u8::from(rng.random_bool(0.05)))).collect());
        assert_eq!(count(&(1..8).map(attribute).chain([returned]).collect::<Vec<_>>()), 0);
    }
}
