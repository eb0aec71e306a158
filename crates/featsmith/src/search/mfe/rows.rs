//! The rows of one search, and the cells into which a subset of columns parts them.

use super::projection::Labelled;
use crate::control::Watch;
use crate::formula::Axis;
use crate::search::problem::Problem;
use crate::sorting::SortByNumber;
use crate::table::{Target, gather};

/// A table has fewer possible keys than this.
const KEY_LIMIT: f64 = (1u64 << 52) as f64;
/// Up to this many possible keys for each row, cells are numbered through an array of all keys. Beyond, by sorting.
const DENSE_KEYS_PER_ROW: u64 = 100;

/// Sums of weights are compared after this, so that a weight of 2 and a repeated row give one answer.
pub(super) fn rounded(value: f64) -> f64 {
    const STEPS: f64 = (1u64 << 36) as f64;
    (value * STEPS).round() / STEPS
}

/// Rows as positions on each axis. They are sorted by class, so a set of them is pure if its first and last agree.
pub(super) struct EncodedRows<'a> {
    /// The seed of the fit.
    pub seed: u64,
    pub axes: &'a [Axis],
    /// Each row's number in the problem.
    pub numbers: Vec<u32>,
    /// For each column, the position of each row.
    positions: Vec<Vec<u32>>,
    /// For each column, how many of its positions hold rows.
    pub levels: Vec<f64>,
    pub labels: Vec<u32>,
    pub classes: usize,
    pub weights: Option<Vec<f64>>,
}

impl<'a> EncodedRows<'a> {
    /// `None` if `watch` stops first.
    pub fn new(problem: &Problem, axes: &'a [Axis], mut numbers: Vec<u32>, watch: &Watch) -> Option<Self> {
        let Target::Classes { labels, count } = &problem.target else { unreachable!("the search checks the task") };
        numbers.sort_ascending(|&row| labels[row as usize]);
        let mut positions = Vec::new();
        let mut levels = Vec::new();
        for axis in axes {
            watch.go_on()?;
            let locate = axis.locator();
            let values = problem.data.raw(axis.variable);
            let on_axis: Vec<u32> =
                numbers.iter().map(|&row| locate(values[row as usize]).unwrap_or(axis.size() - 1)).collect();
            levels.push(count_occupied(axis, &on_axis) as f64);
            positions.push(on_axis);
        }
        Some(Self {
            seed: problem.options.seed,
            axes,
            positions,
            levels,
            labels: gather(labels, &numbers),
            classes: *count,
            weights: problem.weights_of(&numbers),
            numbers,
        })
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.numbers.len()
    }

    pub fn labelled(&self) -> Labelled<'_> {
        Labelled { labels: &self.labels, classes: self.classes, weights: self.weights.as_deref() }
    }

    /// The leading columns of a subset whose keys a table can hold. That is all of them, short of huge categories.
    pub fn usable<'s>(&self, subset: &'s [u32]) -> &'s [u32] {
        let mut possible_keys = 1.0;
        for (length, &column) in subset.iter().enumerate() {
            possible_keys *= f64::from(self.axes[column as usize].size());
            if possible_keys >= KEY_LIMIT {
                return &subset[..length];
            }
        }
        subset
    }

    pub fn cells(&self, subset: &[u32]) -> OccupiedCells {
        let mut row_keys = vec![0u64; self.len()];
        let mut possible_keys = 1;
        for &column in self.usable(subset) {
            let size = u64::from(self.axes[column as usize].size());
            for (key, &position) in row_keys.iter_mut().zip(&self.positions[column as usize]) {
                *key = key.wrapping_mul(size).wrapping_add(position.into());
            }
            possible_keys *= size;
        }
        if possible_keys <= DENSE_KEYS_PER_ROW * self.len() as u64 {
            OccupiedCells::by_array(&row_keys, possible_keys as usize)
        } else {
            OccupiedCells::by_sorting(&row_keys)
        }
    }
}

/// How many of an axis's positions are among `positions`.
fn count_occupied(axis: &Axis, positions: &[u32]) -> usize {
    let mut is_occupied = vec![false; axis.size() as usize];
    for &position in positions {
        is_occupied[position as usize] = true;
    }
    is_occupied.into_iter().filter(|&is_occupied| is_occupied).count()
}

/// The cells of one subset that hold rows.
pub(super) struct OccupiedCells {
    /// In no particular order.
    pub keys: Vec<u64>,
    /// Each row's position in `keys`.
    pub of_row: Vec<u32>,
}

impl OccupiedCells {
    fn by_array(row_keys: &[u64], possible_keys: usize) -> Self {
        const UNSEEN: u32 = u32::MAX;
        let mut keys = Vec::new();
        let mut cell_of_key = vec![UNSEEN; possible_keys];
        let mut of_row = vec![0; row_keys.len()];
        for (cell_of_row, &key) in of_row.iter_mut().zip(row_keys) {
            let cell = &mut cell_of_key[key as usize];
            if *cell == UNSEEN {
                *cell = keys.len() as u32;
                keys.push(key);
            }
            *cell_of_row = *cell;
        }
        Self { keys, of_row }
    }

    fn by_sorting(row_keys: &[u64]) -> Self {
        let mut keys = row_keys.to_vec();
        keys.sort_unstable();
        keys.dedup();
        let of_row = row_keys.iter().map(|key| keys.partition_point(|other| other < key) as u32).collect();
        Self { keys, of_row }
    }
}
