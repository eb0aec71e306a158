//! The rows of one search, and the tables that subsets of columns define on them.

use std::collections::HashSet;

use rand::RngExt;

use super::genetic::Individual;
use super::projection::{Labelled, project};
use crate::control::Watch;
use crate::formula::{Axis, Bins, Cell, Formula, Lookup, LookupKind};
use crate::lookup::{Bits, code_length, complete_keys, sequence_length};
use crate::random::stream;
use crate::search::Problem;
use crate::sorting::SortByNumber;
use crate::table::{Domain, Target, gather, stats};

/// Whole numbers with at most this many values are levels.
const FEW_VALUES: usize = 12;
/// The bins of any other number.
const BINS: usize = 4;

/// Sums of weights are compared after this, so that a weight of 2 and a repeated row give one answer.
pub(super) fn rounded(value: f64) -> f64 {
    const STEPS: f64 = (1u64 << 36) as f64;
    (value * STEPS).round() / STEPS
}

/// Cut points that part the weight of the values about evenly.
fn edges(mut pairs: Vec<(f64, f64)>) -> Vec<f64> {
    pairs.retain(|pair| !pair.0.is_nan());
    pairs.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let (total, mut passed) = (pairs.iter().map(|pair| pair.1).sum::<f64>(), 0.0);
    let gap = |pair: &[(f64, f64)]| {
        passed += pair[0].1;
        (pair[0].0 < pair[1].0).then_some((passed / total, pair[0].0, pair[1].0))
    };
    let mut gaps: Vec<(f64, f64, f64)> = pairs.windows(2).filter_map(gap).collect();
    if gaps.len() >= BINS {
        let nearest = |bin: usize| {
            let distance = |gap: &(f64, f64, f64)| rounded((gap.0 - bin as f64 / BINS as f64).abs());
            gaps.iter().copied().min_by(|a, b| distance(a).total_cmp(&distance(b)))
        };
        gaps = (1..BINS).filter_map(nearest).collect();
    }
    let mut edges: Vec<f64> = gaps.into_iter().map(|(_, low, high)| stats::short_between(low, high)).collect();
    edges.dedup();
    edges
}

/// An axis for each variable that tells `rows` apart.
pub(super) fn axes(problem: &Problem, rows: &[u32], watch: &Watch) -> Vec<Axis> {
    let axis = |variable: u32| {
        let values = gather(problem.data.raw(variable), rows);
        let weighted = |(&value, &row)| (value, stats::weight(problem.weights.as_deref(), row as usize));
        let bins = match &problem.schema.variable(variable).domain {
            Domain::Category { levels } => Bins::Levels(levels.len() as u32),
            Domain::Number { values, .. } if (1..=FEW_VALUES).contains(&values.len()) => Bins::Values(values.clone()),
            Domain::Number { .. } => Bins::Edges(edges(
                gather(problem.data.numbers(variable), rows).iter().zip(rows).map(weighted).collect(),
            )),
        };
        let axis = Axis::new(variable, bins, &problem.schema);
        let locate = axis.locator();
        values.iter().any(|&value| locate(value) != locate(values[0])).then(|| axis.clone())
    };
    problem.schema.ids().take_while(|_| !watch.stopped()).filter_map(axis).collect()
}

/// Rows as positions on each axis. They are sorted by class, so a set of them is pure if its first and last agree.
pub(super) struct Rows<'a> {
    problem: &'a Problem,
    axes: &'a [Axis],
    /// Each row's number in the problem.
    pub numbers: Vec<u32>,
    positions: Vec<Vec<u32>>,
    /// For each column, how many of its positions hold rows.
    pub levels: Vec<f64>,
    pub labels: Vec<u32>,
    pub classes: usize,
    pub weights: Option<Vec<f64>>,
}

/// The cells of one subset that hold rows.
struct Cells {
    /// In no particular order.
    keys: Vec<u64>,
    /// Each row's position in `keys`.
    of_row: Vec<u32>,
}

/// One class against the rest, over some cells.
struct ClassTable {
    values: Vec<bool>,
    /// The class's share of the weight.
    prior: f64,
    /// Seeds the draws of empty cells.
    seed: u64,
}

impl ClassTable {
    /// The value of a cell without rows: a draw from the class prior, which is the same whenever it is asked for.
    fn draw(&self, key: u64) -> bool {
        stream(self.seed, &[key]).random::<f64>() < self.prior
    }
}

impl<'a> Rows<'a> {
    /// `None` if `watch` stops first.
    pub fn new(problem: &'a Problem, axes: &'a [Axis], mut numbers: Vec<u32>, watch: &Watch) -> Option<Self> {
        let Target::Classes { labels, count } = &problem.target else { unreachable!("the search checks the task") };
        numbers.sort_ascending(|&row| labels[row as usize]);
        let locate = |axis: &Axis| -> Option<Vec<u32>> {
            watch.go_on()?;
            let (locate, values) = (axis.locator(), problem.data.raw(axis.variable));
            Some(numbers.iter().map(|&row| locate(values[row as usize]).unwrap_or(axis.size() - 1)).collect())
        };
        let positions: Vec<Vec<u32>> = axes.iter().map(locate).collect::<Option<_>>()?;
        let held = |(axis, positions): (&Axis, &Vec<u32>)| {
            let mut held = vec![0.0; axis.size() as usize];
            positions.iter().for_each(|&at| held[at as usize] = 1.0);
            held.into_iter().sum()
        };
        let levels = axes.iter().zip(&positions).map(held).collect();
        let (labels, weights) = (gather(labels, &numbers), problem.weights_of(&numbers));
        Some(Self { problem, axes, numbers, positions, levels, labels, classes: *count, weights })
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.numbers.len()
    }

    pub fn labelled(&self) -> Labelled<'_> {
        Labelled { labels: &self.labels, classes: self.classes, weights: self.weights.as_deref() }
    }

    /// The leading columns of a subset whose keys a table can hold. That is all of them, short of huge categories.
    fn usable<'s>(&self, subset: &'s [u32]) -> &'s [u32] {
        let mut count = 1.0;
        let fits = |&&column: &&u32| {
            count *= f64::from(self.axes[column as usize].size());
            count < (1u64 << 52) as f64
        };
        &subset[..subset.iter().take_while(fits).count()]
    }

    fn cells(&self, subset: &[u32]) -> Cells {
        let (mut keys, mut count) = (vec![0u64; self.len()], 1);
        for &column in self.usable(subset) {
            let size = u64::from(self.axes[column as usize].size());
            for (key, &at) in keys.iter_mut().zip(&self.positions[column as usize]) {
                *key = key.wrapping_mul(size).wrapping_add(at.into());
            }
            count *= size;
        }
        let mut distinct = Vec::new();
        let of_row = if count <= 100 * self.len() as u64 {
            let mut places = vec![u32::MAX; count as usize];
            let place = |&key: &u64| {
                if places[key as usize] == u32::MAX {
                    places[key as usize] = distinct.len() as u32;
                    distinct.push(key);
                }
                places[key as usize]
            };
            keys.iter().map(place).collect()
        } else {
            distinct.clone_from(&keys);
            distinct.sort_unstable();
            distinct.dedup();
            keys.iter().map(|key| distinct.partition_point(|other| other < key) as u32).collect()
        };
        Cells { keys: distinct, of_row }
    }

    /// The table of each class against the rest, from the `learning` rows; with two classes, only the second's.
    ///
    /// A pure cell takes its class. A mixed cell takes the side with fewer pure cells: under `f and g`, the cells where
    /// `f` is false are pure and the others mixed, so this recovers `f` where a majority vote would not.
    fn tables(&self, subset: &[u32], cells: &Cells, learning: &Bits) -> impl Iterator<Item = ClassTable> {
        let seed = subset.iter().fold(self.problem.options.seed, |seed, &column| {
            stream(seed, &[self.axes[column as usize].variable.into()]).random()
        });
        (u32::from(self.classes == 2)..self.classes as u32).map(move |class| {
            // The weight of the other classes and of this one.
            let (mut weights, mut total) = (vec![[0.0; 2]; cells.keys.len()], [0.0; 2]);
            for (row, (&cell, &label)) in cells.of_row.iter().zip(&self.labels).enumerate() {
                let weight = if learning.has(row) { stats::weight(self.weights.as_deref(), row) } else { 0.0 };
                weights[cell as usize][usize::from(label == class)] += weight;
            }
            let mut pure = [0, 0];
            for cell in &weights {
                for side in [0, 1] {
                    total[side] += cell[side];
                    pure[side] += usize::from(cell[side] > 0.0 && cell[1 - side] == 0.0);
                }
            }
            let share = |cell: [f64; 2]| rounded(cell[1] / (cell[0] + cell[1]));
            let mut table = ClassTable { values: Vec::new(), prior: share(total), seed: seed ^ u64::from(class) << 54 };
            let value = |(&cell, &key): (&[f64; 2], &u64)| match cell.map(|weight| weight > 0.0) {
                [false, false] => table.draw(key),
                [true, true] if pure[0] == pure[1] => share(cell) > table.prior,
                [true, true] => pure[0] > pure[1],
                [_, positive] => positive,
            };
            table.values = weights.iter().zip(&cells.keys).map(value).collect();
            table
        })
    }

    /// For each set of rows to learn from, the rows on which each of the subset's tables is 1.
    pub fn truths(&self, subset: &[u32], learning: &[Bits]) -> Vec<Vec<Bits>> {
        let cells = self.cells(subset);
        let ones = |table: ClassTable| Bits::of(&cells.of_row, |&cell| table.values[cell as usize]);
        learning.iter().map(|rows| self.tables(subset, &cells, rows).map(ones).collect()).collect()
    }

    /// An individual's tables on all these rows, without constants and repeats, and whether they shorten the
    /// labels' description by more than they cost. It is `None` if `watch` stops first.
    pub fn features(&self, individual: &Individual, watch: &Watch) -> Option<(Vec<Formula>, bool)> {
        let all = Bits::full(self.len());
        let mut seen = HashSet::from([all.clone(), all.without(&all)]);
        let (mut features, mut ones) = (Vec::new(), Vec::new());
        for subset in individual {
            let cells = self.cells(subset);
            for table in self.tables(subset, &cells, &all) {
                watch.go_on()?;
                let truths = Bits::of(&cells.of_row, |&cell| table.values[cell as usize]);
                if seen.insert(truths.clone()) {
                    features.push(self.lookup(subset, &cells, &table));
                    ones.push(truths);
                }
            }
        }
        let price: f64 = features.iter().map(|table| code_length(table, self.axes.len())).sum();
        let saving = self.label_length(&[]) - self.label_length(&ones);
        Some((features.into_iter().map(Formula::lookup).collect(), saving > price))
    }

    /// The code length of the labels, given which of `sets` each row is in.
    fn label_length(&self, sets: &[Bits]) -> f64 {
        let mut length = 0.0;
        project(self.labelled(), &sets.iter().collect::<Vec<_>>(), &Bits::full(self.len()), |cell| {
            // Each class in turn is told from those after it.
            let mut rest = 0;
            for weight in cell.learning_weights().iter().rev() {
                let count = rounded(*weight).round() as usize;
                length += if rest > 0 || count > 0 { sequence_length(count, rest) } else { 0.0 };
                rest += count;
            }
        });
        length
    }

    fn lookup(&self, subset: &[u32], cells: &Cells, table: &ClassTable) -> Lookup {
        let axes: Vec<Axis> = self.usable(subset).iter().map(|&column| self.axes[column as usize].clone()).collect();
        let cell = |key: u64, value: bool| Cell { key, value: value.into(), rows: 0 };
        let mut listed: Vec<Cell> =
            cells.keys.iter().zip(&table.values).map(|(&key, &value)| cell(key, value)).collect();
        cells.of_row.iter().for_each(|&at| listed[at as usize].rows += 1);
        // Where the empty cells are too many to list, they all take the likelier side.
        listed.extend(complete_keys(&axes).into_iter().flatten().map(|key| cell(key, table.draw(key))));
        listed.sort_ascending(|cell| cell.key);
        listed.dedup_by_key(|cell| cell.key);
        Lookup { kind: LookupKind::Rule, axes, cells: listed, prior: f64::from(table.prior > 0.5), shrinkage: 0.0 }
    }
}
