//! Factors that are tables: a cell passes if it holds positive rows, beyond what label noise would give.

use std::collections::HashSet;
use std::f32::consts::LN_2;

use super::factor::{Factor, FactorForm};
use super::one_vs_rest::{LabelTally, OneVsRest};
use super::{Bits, DISCOUNT, keep_best};
use crate::sorting::SortByNumber;
use crate::threads::{each, for_threads};
use crate::vector::vectorised;

/// The most columns in a table.
const MOST_COLUMNS: usize = 6;
/// The most columns that tables are drawn from.
const MOST_OFFERED: usize = 32;
/// The most keys of a table, those with a missing position included.
const MOST_KEYS: usize = 1024;
/// The rows that the tables of one order may read in all. An order that needs more only extends the best of the last.
const ORDER_WORK: f64 = 6e5;
/// The tables that each class keeps.
const KEPT: usize = 500;

/// A cell that holds rows.
#[derive(Clone, Copy)]
struct FilledCell {
    /// Its share of positive rows.
    rate: f32,
    tally: LabelTally,
}

/// A way to divide a table's cells into those that pass and those that fail.
#[derive(Clone, Copy, PartialEq)]
struct CellDivision {
    /// A cell passes if its share of positive rows is at least that of this tally.
    least: LabelTally,
    cost: f32,
    merit: f32,
}

/// A table that may become a factor.
struct TableDraft {
    columns: Vec<usize>,
    division: CellDivision,
}

/// A table's columns, and the merit of its best division for either class.
struct RatedColumns {
    merit: f32,
    columns: Vec<usize>,
}

/// The key of each row in a table, and the number of keys.
fn keys(task: &OneVsRest, columns: &[usize]) -> (Vec<u16>, usize) {
    let mut keys = vec![0u16; task.rows];
    let mut count = 1;
    for column in columns.iter().map(|&column| task.columns[column]) {
        let width = column.width as u16;
        vectorised(
            #[inline(always)]
            || {
                for (key, &position) in keys.iter_mut().zip(&column.fine) {
                    *key = key.wrapping_mul(width).wrapping_add(position.into());
                }
            },
        );
        count *= column.width;
    }
    (keys, count)
}

/// The tally of each of `count` cells on some rows.
fn tallies(task: &OneVsRest, keys: &[u16], count: usize, rows: impl Iterator<Item = usize>) -> Vec<LabelTally> {
    let mut counts = vec![0u32; count];
    for row in rows {
        counts[usize::from(keys[row])] += task.steps[row];
    }
    let tally = |count: u32| {
        let positives = (count >> 16) as usize;
        LabelTally { positives, negatives: (count & 0xffff) as usize - positives }
    };
    counts.into_iter().map(tally).collect()
}

/// A bit for each cell, or less where nearly all cells are alike.
fn cells_cost(task: &OneVsRest, passed: usize, failed: usize) -> f32 {
    task.lengths.of(passed, failed).min(LN_2 * (passed + failed) as f32)
}

/// The most promising tables for each of the two classes.
pub(super) fn factors(tasks: &[OneVsRest; 2]) -> Vec<Vec<Factor>> {
    each(tasks.iter().zip(search(tasks)), |(task, drafts)| best_factors(task, drafts))
}

/// The drafts for each class. The tables of each order extend those of the last by one column, the best first.
fn search(tasks: &[OneVsRest; 2]) -> [Vec<TableDraft>; 2] {
    let task = &tasks[0];
    let offered = task.columns.len().min(MOST_OFFERED);
    // Small samples are cheap to read, so their limit is on the tables rather than the rows.
    let affordable = (ORDER_WORK * task.survey.effort / task.rows.clamp(400, 1200) as f64) as usize + offered;
    let mut drafts = [Vec::new(), Vec::new()];
    let mut parents: Vec<Vec<usize>> = vec![Vec::new()];
    for order in (1..=MOST_COLUMNS).take_while(|_| !task.survey.watch.stopped()) {
        let naming = task.naming(order);
        let rate = |tables: Vec<Vec<usize>>| {
            let mut drafts = [Vec::new(), Vec::new()];
            let rated = |columns: Vec<usize>| RatedColumns {
                merit: draft_for_both(tasks, &columns, naming, &mut drafts),
                columns,
            };
            (Vec::from_iter(tables.into_iter().map(rated)), drafts)
        };
        let mut rated = Vec::new();
        for (tables, [first, second]) in each(for_threads(children(task, &parents, offered, affordable)), rate) {
            rated.extend(tables);
            drafts[0].extend(first);
            drafts[1].extend(second);
        }
        keep_best(&mut rated, affordable, |table| table.merit);
        parents = rated.into_iter().map(|table| table.columns).collect();
    }
    drafts
}

/// At `most` so many distinct tables, each a parent with one more of the first `offered` columns.
fn children(task: &OneVsRest, parents: &[Vec<usize>], offered: usize, most: usize) -> Vec<Vec<usize>> {
    let mut seen = HashSet::new();
    let mut children = Vec::new();
    for parent in parents {
        for column in (0..offered).filter(|column| !parent.contains(column)) {
            if children.len() == most {
                return children;
            }
            let mut columns = [&parent[..], &[column]].concat();
            columns.sort_ascending(|&column| task.columns[column].axis.variable);
            let set = columns.iter().fold(0u32, |set, column| set | 1 << column);
            if !is_too_large(task, &columns) && seen.insert(set) {
                children.push(columns);
            }
        }
    }
    children
}

/// Whether a table has too many keys, or too few rows for its cells.
fn is_too_large(task: &OneVsRest, columns: &[usize]) -> bool {
    let sides = || columns.iter().map(|&column| task.columns[column]);
    sides().map(|side| side.width).product::<usize>() > MOST_KEYS
        || sides().map(|side| side.group_count).product::<usize>() * 5 > task.rows
}

/// Adds a table's drafts to those of each class, and returns the highest merit among them.
fn draft_for_both(tasks: &[OneVsRest; 2], columns: &[usize], naming: f32, drafts: &mut [Vec<TableDraft>; 2]) -> f32 {
    let mut cells = filled_cells(&tasks[0], columns);
    let mut merit = f32::MIN;
    for (task, drafts) in tasks.iter().zip(drafts) {
        for division in divisions(task, naming, &cells).into_iter().flatten() {
            merit = merit.max(division.merit);
            drafts.push(TableDraft { columns: columns.to_vec(), division });
        }
        // The other class sees the same cells the other way round.
        cells.reverse();
        for cell in &mut cells {
            *cell = FilledCell { rate: 1.0 - cell.rate, tally: cell.tally.flipped() };
        }
    }
    merit
}

/// The cells of a table that hold rows, the most positive first.
fn filled_cells(task: &OneVsRest, columns: &[usize]) -> Vec<FilledCell> {
    let (keys, count) = keys(task, columns);
    let mut cells: Vec<FilledCell> = tallies(task, &keys, count, 0..task.rows)
        .into_iter()
        .filter(|&tally| tally != LabelTally::EMPTY)
        .map(|tally| FilledCell { rate: tally.positives as f32 / tally.rows() as f32, tally })
        .collect();
    cells.sort_unstable_by_key(|cell| std::cmp::Reverse(cell.rate.to_bits()));
    cells
}

/// The division of highest merit, and the one that keeps every positive row if that is another. The most positive of
/// the `cells` come first.
fn divisions(task: &OneVsRest, naming: f32, cells: &[FilledCell]) -> [Option<CellDivision>; 2] {
    let mut inside = LabelTally::EMPTY;
    let mut best: Option<CellDivision> = None;
    let mut widest = None;
    for (position, cell) in cells.iter().enumerate().take_while(|(_, cell)| cell.rate > 0.0) {
        inside = inside + cell.tally;
        let passed = position + 1;
        if cells.get(passed).is_some_and(|next| next.rate < cell.rate) {
            let cost = naming + cells_cost(task, passed, cells.len() - passed);
            let merit = task.gain(inside, task.total) - DISCOUNT * cost;
            widest = Some(CellDivision { least: cell.tally, cost, merit });
            let best_stands = best.is_some_and(|best| best.merit > merit);
            if !best_stands {
                best = widest;
            }
        }
    }
    let keeps_every_positive = cells.last().is_some_and(|cell| cell.rate == 0.0);
    if keeps_every_positive && widest != best { [best, widest] } else { [best, None] }
}

/// The best of one class's drafts, as factors.
fn best_factors(task: &OneVsRest, mut drafts: Vec<TableDraft>) -> Vec<Factor> {
    keep_best(&mut drafts, task.afford(3000.0, 100, KEPT), |draft| draft.division.merit);
    let mut factors = Vec::with_capacity(drafts.len());
    for TableDraft { columns, division } in drafts {
        let (keys, count) = keys(task, &columns);
        let passes = |cell: LabelTally| cell.positives > 0 && !division.least.is_more_positive_than(cell);
        let passing = tallies(task, &keys, count, 0..task.rows).into_iter().map(passes).collect();
        factors.push(assembled(columns, passing, &keys, division.cost));
    }
    factors
}

fn assembled(columns: Vec<usize>, passing: Vec<bool>, keys: &[u16], cost: f32) -> Factor {
    let passes = Bits::of(keys, |&key| passing[usize::from(key)]);
    Factor { form: FactorForm::Table { columns, passing }, passes, cost }
}

/// A table fitted to the `alive` rows, which the other factors let through. Cells without such rows cost nothing,
/// and pass if most of the others do. Any other factor stays as it is.
pub(super) fn refitted(task: &OneVsRest, factor: Factor, alive: &Bits) -> Factor {
    let FactorForm::Table { columns, passing } = factor.form else { return factor };
    let (keys, count) = keys(task, &columns);
    let cells = tallies(task, &keys, count, alive.rows());
    let inside = task.labels.tally(&alive.and(&factor.passes));
    let verdicts = verdicts(&cells, inside, task.total - inside);
    let passed = verdicts.iter().filter(|&&verdict| verdict == Some(true)).count();
    let failed = verdicts.iter().filter(|&&verdict| verdict == Some(false)).count();
    let most_pass = passed > 2 * failed;
    let passing =
        verdicts.iter().zip(passing).map(|(verdict, did_pass)| verdict.unwrap_or(did_pass || most_pass)).collect();
    let cost = task.naming(columns.len()) + cells_cost(task, passed, failed);
    assembled(columns, passing, &keys, cost)
}

/// For each cell that holds rows, whether its labels are likelier at the rate `inside` the conjunction than `outside`.
fn verdicts(cells: &[LabelTally], inside: LabelTally, outside: LabelTally) -> Vec<Option<bool>> {
    let rate = |tally: LabelTally| (tally.positives as f32 + 0.5) / (tally.rows() as f32 + 1.0);
    let positive_log_ratio = (rate(inside) / rate(outside)).ln();
    let negative_log_ratio = ((1.0 - rate(inside)) / (1.0 - rate(outside))).ln();
    let verdict = |&cell: &LabelTally| {
        let log_ratio = cell.positives as f32 * positive_log_ratio + cell.negatives as f32 * negative_log_ratio;
        (cell != LabelTally::EMPTY).then_some(log_ratio > 0.0)
    };
    cells.iter().map(verdict).collect()
}
