//! The rows of a long table that the search reads: a uniform sample, and more of any rare kind of target.

use std::collections::{BTreeSet, HashMap};
use std::iter::Peekable;
use std::vec::IntoIter;

use crate::options::Options;
use crate::search::rows::{CountedRows, Training, draw_positions};
use crate::table::{Cells, Column, Kind, Task, stats};

/// The rows of the uniform sample.
const SAMPLE_ROWS: usize = 60_000;
/// A wide table gets fewer: about this many cells, but at least so many rows.
const SAMPLE_CELLS: usize = 12_000_000;
const FEWEST_SAMPLE_ROWS: usize = 24_000;
/// A stratum is topped up to this part of an even share of the sample, which grows by that part at most.
const LEAST_SHARE: f64 = 1.0 / 3.0;

pub(super) fn sample_size(columns: usize) -> u64 {
    (SAMPLE_CELLS / columns.max(1)).clamp(FEWEST_SAMPLE_ROWS, SAMPLE_ROWS) as u64
}

/// The ascending positions of the uniform sample among so many `rows` of positive weight. They do not depend on how
/// the table is parted, so every layout gives the same search. The caller adds [`Strata::ranks`].
pub fn sample_positions(rows: u64, columns: usize, seed: u64) -> Vec<u64> {
    draw_positions(rows, sample_size(columns), seed)
}

/// The kinds of target in a table: its classes in any order, or else its zeros and then its other numbers.
pub struct Strata {
    /// The positions that each holds.
    pub sizes: Vec<u64>,
    /// Whether they are classes or numbers.
    pub task: Task,
    /// The table's columns.
    pub columns: usize,
}

impl Strata {
    /// The rows that the uniform sample is expected to lack of a stratum. A few zeros among numbers are nothing special.
    fn shortfalls(&self) -> impl Iterator<Item = u64> {
        let sample = sample_size(self.columns) as f64;
        let rows = self.sizes.iter().sum::<u64>() as f64;
        let least = LEAST_SHARE * sample / self.sizes.len() as f64;
        self.sizes.iter().enumerate().map(move |(stratum, &size)| {
            let is_topped_up = self.task.is_classification() || stratum > 0;
            let expected = size as f64 * sample / rows;
            if is_topped_up { ((least - expected) as u64).min(size) } else { 0 }
        })
    }

    /// For each stratum, the ascending ranks among its own positions that join the uniform sample. A class has at
    /// least one.
    pub fn ranks(&self, seed: u64) -> Vec<Vec<u64>> {
        let fewest = u64::from(self.task.is_classification());
        let draw = |(&size, lack): (&u64, u64)| draw_positions(size, lack.max(fewest), !seed);
        self.sizes.iter().zip(self.shortfalls()).map(draw).collect()
    }

    /// For each row of the sample, given its stratum, how many times more that stratum was thinned than the least
    /// thinned one. As weights these undo the topping up, and a rare row still counts as one whole row of evidence.
    /// `None` where the sample is uniform.
    pub fn thinning(&self, sampled: &[u32]) -> Option<Vec<f64>> {
        let mut taken = vec![0.0; self.sizes.len()];
        for &stratum in sampled {
            taken[stratum as usize] += 1.0;
        }
        let factor = |&stratum: &u32| self.sizes[stratum as usize] as f64 / taken[stratum as usize];
        let factors: Vec<f64> = sampled.iter().map(factor).collect();
        let (least, greatest) = stats::range(&factors);
        let is_uneven = self.shortfalls().any(|lack| lack > 0) && least < greatest;
        is_uneven.then(|| factors.iter().map(|factor| factor / least).collect())
    }
}

/// How far a walk through the table has come in one stratum.
struct StratumWalk {
    /// The positions that have gone by.
    passed: u64,
    /// The ranks still to come.
    ranks: Peekable<IntoIter<u64>>,
}

/// The ascending rows of a sample.
pub(super) struct SampledRows {
    pub rows: Vec<u32>,
    /// As [`Strata::thinning`].
    pub thinning: Option<Vec<f64>>,
}

impl SampledRows {
    /// The sample of a table in memory.
    pub fn draw(training: Training, all: &CountedRows, options: &Options) -> Self {
        let target = training.target.take(&all.kept);
        let columns = training.table.columns().len();
        let task = options.task_for(&target);
        let (codes, count) = match task {
            Task::Regression => (zero_or_not(&target), 2),
            Task::Classification => classes(&target),
        };
        let span = |place: usize| all.first_position(place)..all.first_position(place + 1);
        let mut strata = Strata { sizes: vec![0; count], task, columns };
        for (place, &code) in codes.iter().enumerate() {
            strata.sizes[code as usize] += span(place).end - span(place).start;
        }
        let mut positions = BTreeSet::from_iter(sample_positions(all.count(), columns, options.seed));
        let start = |ranks: Vec<u64>| StratumWalk { passed: 0, ranks: ranks.into_iter().peekable() };
        let mut walks: Vec<StratumWalk> = strata.ranks(options.seed).into_iter().map(start).collect();
        for (place, &code) in codes.iter().enumerate() {
            let walk = &mut walks[code as usize];
            let span = span(place);
            walk.passed += span.end - span.start;
            while let Some(rank) = walk.ranks.next_if(|&rank| rank < walk.passed) {
                positions.insert(span.end - (walk.passed - rank));
            }
        }
        let sampled: Vec<u32> = positions.iter().map(|&position| codes[all.place(position)]).collect();
        Self { rows: all.at(positions), thinning: strata.thinning(&sampled) }
    }

    /// The thinning of these rows of the sample.
    pub fn thinning_of(&self, rows: &[u32]) -> Option<Vec<f64>> {
        let thinning = self.thinning.as_ref()?;
        Some(rows.iter().map(|row| thinning[self.rows.partition_point(|sampled| sampled < row)]).collect())
    }
}

/// A code for each row's label, and the number of labels. Spelling each number as a level would take seconds.
fn classes(target: &Column) -> (Vec<u32>, usize) {
    let mut known = HashMap::new();
    let mut code = |label: u64| {
        let next = known.len() as u32;
        *known.entry(label).or_insert(next)
    };
    let codes = match &target.cells {
        Cells::Numbers(values) | Cells::Booleans(values) => {
            values.iter().map(|label| code((label + 0.0).to_bits())).collect()
        }
        _ => target.as_categories().0.iter().map(|&label| code(label.into())).collect(),
    };
    (codes, known.len())
}

/// A target that is not numbers is refused later, by its row.
fn zero_or_not(target: &Column) -> Vec<u32> {
    match target.as_numbers(Kind::Number) {
        Ok(values) => values.iter().map(|&value| u32::from(value != 0.0)).collect(),
        Err(_) => vec![1; target.rows()],
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::Table;

    fn draw(target: Vec<f64>, counts: Option<&[f64]>, task: Task) -> SampledRows {
        let target = Column::numbers("y", target);
        let table = Table::new(vec![target.clone()], target.rows()).unwrap();
        let training = Training { weights: counts, ..Training::new(&table, &target) };
        let options = Options { task: Some(task), ..Options::default() };
        SampledRows::draw(training, &CountedRows::new(training, counts.is_some()).unwrap(), &options)
    }

    #[test]
    fn rare_rows_are_all_kept_and_the_weights_add_up_to_the_table() {
        for task in [Task::Classification, Task::Regression] {
            let sample = draw((0..400_000).map(|row| f64::from(row % 1000 == 7)).collect(), None, task);
            let thinning = sample.thinning.unwrap();
            let rare = sample.rows.iter().zip(&thinning).filter(|(row, _)| *row % 1000 == 7);
            assert_eq!(rare.map(|(_, &weight)| weight).collect::<Vec<_>>(), [1.0; 400]);
            assert!((thinning.iter().sum::<f64>() - 400_000.0).abs() < 1e-3);
        }
    }

    #[test]
    fn a_rare_row_comes_as_often_as_its_count_says() {
        let sample = draw(vec![0.0, 1.0, 0.0, 1.0], Some(&[1e6, 3.0, 1e6, 5.0]), Task::Classification);
        assert_eq!([1, 3].map(|rare| sample.rows.iter().filter(|&&row| row == rare).count()), [3, 5]);
    }

    #[test]
    fn common_classes_and_a_few_zeros_need_no_weights() {
        let target = |every: u32| (0..100_000).map(|row| f64::from(row % every != 0)).collect();
        assert!(draw(target(4), None, Task::Classification).thinning.is_none());
        assert!(draw(target(1000), None, Task::Regression).thinning.is_none());
    }
}
