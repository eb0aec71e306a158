//! The tables of 0 and 1 that a subset of columns defines on some rows.

use std::collections::HashSet;
use std::ops::Range;

use rand::RngExt;

use super::genetic::Chromosome;
use super::projection::project;
use super::rows::{EncodedRows, OccupiedCells, rounded};
use crate::control::Watch;
use crate::formula::{Axis, Cell, Formula, Lookup, LookupKind};
use crate::lookup::{Bits, code_length, complete_keys, sequence_length};
use crate::random::stream;
use crate::sorting::SortByNumber;
use crate::table::stats;

/// The two sides of a table as indices: the other classes, and the table's class.
const REST: usize = 0;
const CLASS: usize = 1;

/// One class against the rest, over some cells.
struct ClassTable {
    values: Vec<bool>,
    /// The class's share of the weight.
    prior: f64,
    /// Seeds the draws of empty cells.
    seed: u64,
}

impl ClassTable {
    /// The table of `class`, from the `learning` rows.
    ///
    /// A pure cell takes its class. A mixed cell takes the side with fewer pure cells: under `f and g`, the cells where
    /// `f` is false are pure and the others mixed, so this recovers `f` where a majority vote would not.
    fn learn(rows: &EncodedRows, cells: &OccupiedCells, learning: &Bits, class: u32, subset_seed: u64) -> Self {
        let mut cell_weights = vec![[0.0; 2]; cells.keys.len()];
        for (row, (&cell, &label)) in cells.of_row.iter().zip(&rows.labels).enumerate() {
            let weight = if learning.has(row) { stats::weight(rows.weights.as_deref(), row) } else { 0.0 };
            let side = if label == class { CLASS } else { REST };
            cell_weights[cell as usize][side] += weight;
        }
        let mut total_weights = [0.0; 2];
        let mut pure_cells = [0; 2];
        for weights in &cell_weights {
            for side in [REST, CLASS] {
                total_weights[side] += weights[side];
                pure_cells[side] += usize::from(weights[side] > 0.0 && weights[1 - side] == 0.0);
            }
        }
        let class_share = |weights: [f64; 2]| rounded(weights[CLASS] / (weights[REST] + weights[CLASS]));
        let seed = subset_seed ^ (u64::from(class) << 54);
        let mut table = Self { values: Vec::with_capacity(cells.keys.len()), prior: class_share(total_weights), seed };
        for (&weights, &key) in cell_weights.iter().zip(&cells.keys) {
            let value = match weights.map(|weight| weight > 0.0) {
                [false, false] => table.draw(key),
                [true, true] if pure_cells[REST] == pure_cells[CLASS] => class_share(weights) > table.prior,
                [true, true] => pure_cells[REST] > pure_cells[CLASS],
                [_, has_class] => has_class,
            };
            table.values.push(value);
        }
        table
    }

    /// The value of a cell without rows: a draw from the class prior, which is the same whenever it is asked for.
    fn draw(&self, key: u64) -> bool {
        stream(self.seed, &[key]).random::<f64>() < self.prior
    }

    /// The rows on which it is 1.
    fn ones(&self, cells: &OccupiedCells) -> Bits {
        Bits::of(&cells.of_row, |&cell| self.values[cell as usize])
    }

    /// The same table in the form that a formula holds.
    fn to_lookup(&self, rows: &EncodedRows, subset: &[u32], cells: &OccupiedCells) -> Lookup {
        let axes: Vec<Axis> = rows.usable(subset).iter().map(|&column| rows.axes[column as usize].clone()).collect();
        let empty_cell = |key: u64, value: bool| Cell { key, value: value.into(), rows: 0 };
        let mut listed: Vec<Cell> =
            cells.keys.iter().zip(&self.values).map(|(&key, &value)| empty_cell(key, value)).collect();
        for &cell in &cells.of_row {
            listed[cell as usize].rows += 1;
        }
        // Where the empty cells are too many to list, they all take the likelier side.
        listed.extend(complete_keys(&axes).into_iter().flatten().map(|key| empty_cell(key, self.draw(key))));
        listed.sort_ascending(|cell| cell.key);
        listed.dedup_by_key(|cell| cell.key);
        Lookup { kind: LookupKind::Rule, axes, cells: listed, prior: f64::from(self.prior > 0.5), shrinkage: 0.0 }
    }
}

/// The classes that have a table against the rest: all of them, but of two only the second.
fn classes_with_tables(rows: &EncodedRows) -> Range<u32> {
    let first = if rows.classes == 2 { 1 } else { 0 };
    first..rows.classes as u32
}

/// A seed that depends only on the fit's seed and the subset's variables.
fn subset_seed(rows: &EncodedRows, subset: &[u32]) -> u64 {
    let mut seed = rows.seed;
    for &column in subset {
        let variable = rows.axes[column as usize].variable;
        seed = stream(seed, &[variable.into()]).random();
    }
    seed
}

/// For each set of rows to learn from, the rows on which each of the subset's tables is 1.
pub(super) fn truths(rows: &EncodedRows, subset: &[u32], learning_sets: &[Bits]) -> Vec<Vec<Bits>> {
    let cells = rows.cells(subset);
    let seed = subset_seed(rows, subset);
    let mut truths = Vec::with_capacity(learning_sets.len());
    for learning in learning_sets {
        let ones = |class: u32| ClassTable::learn(rows, &cells, learning, class, seed).ones(&cells);
        truths.push(classes_with_tables(rows).map(ones).collect());
    }
    truths
}

/// An individual's tables, without constants and repeats.
pub(super) struct ExtractedTables {
    pub features: Vec<Formula>,
    /// Whether they shorten the labels' description by more than they cost.
    pub compresses: bool,
}

/// The tables on all these rows, or `None` if `watch` stops first.
pub(super) fn extract(rows: &EncodedRows, individual: &Chromosome, watch: &Watch) -> Option<ExtractedTables> {
    let all = Bits::full(rows.len());
    let none = all.without(&all);
    let mut seen = HashSet::from([all.clone(), none]);
    let mut lookups = Vec::new();
    let mut truths = Vec::new();
    for subset in individual {
        let cells = rows.cells(subset);
        let seed = subset_seed(rows, subset);
        for class in classes_with_tables(rows) {
            let table = ClassTable::learn(rows, &cells, &all, class, seed);
            watch.go_on()?;
            let ones = table.ones(&cells);
            if seen.insert(ones.clone()) {
                lookups.push(table.to_lookup(rows, subset, &cells));
                truths.push(ones);
            }
        }
    }
    let price: f64 = lookups.iter().map(|lookup| code_length(lookup, rows.axes.len())).sum();
    let saving = label_length(rows, &[]) - label_length(rows, &truths);
    let features = lookups.into_iter().map(Formula::lookup).collect();
    Some(ExtractedTables { features, compresses: saving > price })
}

/// The code length of the labels, given which of `sets` each row is in.
fn label_length(rows: &EncodedRows, sets: &[Bits]) -> f64 {
    let sets: Vec<&Bits> = sets.iter().collect();
    let mut length = 0.0;
    project(rows.labelled(), &sets, &Bits::full(rows.len()), |cell| {
        // Each class in turn is told from those after it.
        let mut rest = 0;
        for &weight in cell.learning_weights().iter().rev() {
            let count = rounded(weight).round() as usize;
            if rest > 0 || count > 0 {
                length += sequence_length(count, rest);
            }
            rest += count;
        }
    });
    length
}
