//! Factors that are tables: a cell passes if it holds positive rows, beyond what label noise would give.

use std::collections::HashSet;
use std::f32::consts::LN_2;

use super::factor::{Factor, Form};
use super::{Bits, DISCOUNT, Goal, Tally, keep_best};
use crate::sorting::SortByNumber;

/// The most columns in a table, and the most columns that tables are drawn from.
const MOST_COLUMNS: (usize, usize) = (6, 32);
/// The most keys of a table, those with a missing position included.
const MOST_KEYS: usize = 1024;
/// The rows that the tables of one order may read in all. An order that needs more only extends the best of the last.
const ORDER_WORK: f64 = 6e5;
/// The tables that each class keeps.
const KEPT: usize = 500;

/// The best way that was found to divide one table's cells.
struct Draft {
    columns: Vec<usize>,
    /// A cell passes if its share of positive rows is at least that of this tally.
    least: Tally,
    cost: f32,
    merit: f32,
}

/// The key of each row in a table, and the number of keys.
fn keys(goal: &Goal, columns: &[usize]) -> (Vec<u16>, usize) {
    let (mut keys, mut count) = (vec![0u16; goal.rows], 1);
    for column in columns.iter().map(|&column| goal.columns[column]) {
        for (key, &at) in keys.iter_mut().zip(&column.fine) {
            *key = key.wrapping_mul(column.width as u16).wrapping_add(at.into());
        }
        count *= column.width;
    }
    (keys, count)
}

fn tallies(goal: &Goal, keys: &[u16], count: usize, rows: impl Iterator<Item = usize>) -> Vec<Tally> {
    let mut counts = vec![[0u16; 2]; count];
    rows.for_each(|row| counts[usize::from(keys[row])][usize::from(goal.positives.has(row))] += 1);
    counts.into_iter().map(|[negative, positive]| (positive.into(), negative.into())).collect()
}

/// A bit for each cell, or less where nearly all cells are alike.
fn cells_cost(goal: &Goal, passed: usize, failed: usize) -> f32 {
    goal.lengths.of(passed, failed).min(LN_2 * (passed + failed) as f32)
}

fn is_as_positive(cell: Tally, least: Tally) -> bool {
    cell.0 * least.1 >= cell.1 * least.0
}

/// The division that keeps every positive row, and the one of highest merit if that is another.
fn drafts(goal: &Goal, columns: &[usize], naming: f32, cells: &[(f32, Tally)], out: &mut Vec<Draft>) {
    let (mut inside, mut best, mut last) = ((0, 0), None::<(f32, f32, Tally)>, None);
    for (at, &(rate, cell)) in cells.iter().enumerate().take_while(|(_, cell)| cell.0 > 0.0) {
        inside = (inside.0 + cell.0, inside.1 + cell.1);
        if cells.get(at + 1).is_some_and(|next| next.0 < rate) {
            let cost = naming + cells_cost(goal, at + 1, cells.len() - at - 1);
            last = Some((goal.gain(inside, goal.total) - DISCOUNT * cost, cost, cell));
            best = best.filter(|best| Some(best.0) > last.map(|last| last.0)).or(last);
        }
    }
    let strict = last.filter(|_| cells[cells.len() - 1].0 == 0.0 && last != best);
    let draft = |(merit, cost, least)| Draft { columns: columns.to_vec(), least, cost, merit };
    out.extend(best.into_iter().chain(strict).map(draft));
}

/// The most promising tables for each of the two classes.
pub(super) fn factors(goals: &[Goal; 2]) -> [Vec<Factor>; 2] {
    let goal = &goals[0];
    let offered = goal.columns.len().min(MOST_COLUMNS.1);
    // Small samples are cheap to read, so their limit is on the tables rather than the rows.
    let affordable = (ORDER_WORK * goal.survey.effort / goal.rows.clamp(400, 1200) as f64) as usize + offered;
    let (mut kept, mut parents) = ([Vec::new(), Vec::new()], vec![Vec::new()]);
    for order in (1..=MOST_COLUMNS.0).take_while(|_| !goal.survey.watch.stopped()) {
        let (mut seen, mut scored, naming) = (HashSet::new(), Vec::new(), goal.naming(order));
        let children = parents.iter().flat_map(|parent: &Vec<usize>| {
            (0..offered).filter(|column| !parent.contains(column)).map(|column| [&parent[..], &[column]].concat())
        });
        for mut columns in children {
            columns.sort_ascending(|&column| goal.columns[column].axis.variable);
            let sides = || columns.iter().map(|&column| goal.columns[column]);
            let too_large = sides().map(|side| side.width).product::<usize>() > MOST_KEYS
                || sides().map(|side| side.group_count).product::<usize>() * 5 > goal.rows;
            if scored.len() == affordable {
                break;
            } else if too_large || !seen.insert(columns.iter().fold(0u32, |set, column| set | 1 << column)) {
                continue;
            }
            let (keys, count) = keys(goal, &columns);
            let filled = tallies(goal, &keys, count, 0..goal.rows).into_iter().filter(|&cell| cell != (0, 0));
            let mut cells: Vec<_> = filled.map(|cell| (cell.0 as f32 / (cell.0 + cell.1) as f32, cell)).collect();
            cells.sort_unstable_by_key(|cell| std::cmp::Reverse(cell.0.to_bits()));
            let mut merit = f32::MIN;
            for (goal, kept) in goals.iter().zip(&mut kept) {
                let before = kept.len();
                drafts(goal, &columns, naming, &cells, kept);
                merit = kept[before..].iter().fold(merit, |merit, draft| merit.max(draft.merit));
                cells.reverse();
                cells.iter_mut().for_each(|cell| *cell = (1.0 - cell.0, (cell.1.1, cell.1.0)));
            }
            scored.push((merit, columns));
        }
        keep_best(&mut scored, affordable, |scored| scored.0);
        parents = scored.into_iter().map(|scored| scored.1).collect();
    }
    [0, 1].map(|class| {
        let (goal, mut drafts) = (&goals[class], std::mem::take(&mut kept[class]));
        keep_best(&mut drafts, goal.afford(3000.0, 100, KEPT), |draft| draft.merit);
        let factor = |draft: Draft| {
            let (keys, count) = keys(goal, &draft.columns);
            let cells = tallies(goal, &keys, count, 0..goal.rows);
            let passing = cells.into_iter().map(|cell| cell.0 > 0 && is_as_positive(cell, draft.least)).collect();
            assembled(draft.columns, passing, &keys, draft.cost)
        };
        drafts.into_iter().map(factor).collect()
    })
}

fn assembled(columns: Vec<usize>, passing: Vec<bool>, keys: &[u16], cost: f32) -> Factor {
    Factor { passes: Bits::of(keys, |&key| passing[usize::from(key)]), form: Form::Table { columns, passing }, cost }
}

/// A table fitted to the `alive` rows, which the other factors let through. Cells without such rows cost nothing,
/// and pass if most of the others do. Any other factor stays as it is.
pub(super) fn refitted(goal: &Goal, factor: Factor, alive: &Bits) -> Factor {
    let Form::Table { columns, passing } = factor.form else { return factor };
    let (keys, count) = keys(goal, &columns);
    let cells = tallies(goal, &keys, count, alive.rows());
    let inside = goal.tally(&alive.and(&factor.passes));
    let rate = |tally: Tally| (tally.0 as f32 + 0.5) / ((tally.0 + tally.1) as f32 + 1.0);
    let (within, beyond) = (rate(inside), rate((goal.total.0 - inside.0, goal.total.1 - inside.1)));
    let odds = ((within / beyond).ln(), ((1.0 - within) / (1.0 - beyond)).ln());
    let verdict = |&cell: &Tally| (cell != (0, 0)).then_some(cell.0 as f32 * odds.0 + cell.1 as f32 * odds.1 > 0.0);
    let verdicts: Vec<Option<bool>> = cells.iter().map(verdict).collect();
    let [passed, failed] = [true, false].map(|side| verdicts.iter().filter(|&&verdict| verdict == Some(side)).count());
    let passing = verdicts.iter().zip(passing).map(|(new, old)| new.unwrap_or(old || passed > 2 * failed)).collect();
    let cost = goal.naming(columns.len()) + cells_cost(goal, passed, failed);
    assembled(columns, passing, &keys, cost)
}
