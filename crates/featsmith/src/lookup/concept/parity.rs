//! Factors that are parities. A parity gives no hint until all its columns are there, so these are solved for.

use rand::seq::SliceRandom;

use super::factor::{Factor, Form, Literal};
use super::{Bits, COLUMN_COST, Goal, keep_best};
use crate::eval::vectorised;
use crate::random::Rng;

/// Every parity of this many columns is tried at once.
const TRANSFORMED: usize = 16;
/// Systems that are solved for each class, each on other rows in the hope that none of them is mislabelled.
const TRIALS: f64 = 24.0;
/// All the solutions of a system are tried once it has at most this many independent ones.
const FREE: usize = 4;
/// The parities that are kept.
const KEPT: usize = 32;

/// Sets of two-valued columns whose parity says something about the classes.
pub(super) fn sets(goals: &[Goal; 2], residuals: &[f32], rng: &mut Rng) -> Vec<Vec<Literal>> {
    let goal = &goals[0];
    let two_valued = (0..goal.columns.len()).filter(|&column| goal.columns[column].width == 3);
    let literals: Vec<Literal> = two_valued.map(|column| Literal { column, position: 1 }).collect();
    let columns: Vec<Bits> = literals.iter().map(|literal| literal.rows(goal)).collect();
    let word = |row: usize| columns.iter().rev().fold(0u128, |word, column| word << 1 | u128::from(column.has(row)));
    let rows: Vec<u128> = (0..goal.rows).map(word).collect();
    let mut masks = strongest(&rows, residuals, literals.len().min(TRANSFORMED));
    if literals.len() > TRANSFORMED {
        for goal in goals {
            let mut positives: Vec<u128> = goal.positives.rows().map(|row| rows[row]).collect();
            for _ in 0..(TRIALS * goal.survey.effort.min(100.0)).ceil() as usize {
                positives.shuffle(rng);
                masks.extend(constant_on(&positives, &rows, literals.len()));
            }
        }
    }
    masks.sort_unstable();
    masks.dedup();
    let merit = |mask: u128| {
        let odd = Bits::of(&rows, |row| (row & mask).count_ones() % 2 == 1);
        let gain = goals.iter().map(|goal| goal.gain(goal.tally(&odd), goal.total)).fold(0.0, f32::max);
        (gain - 0.5 * goal.naming(mask.count_ones() as usize), mask)
    };
    let mut scored: Vec<(f32, u128)> = masks.into_iter().filter(|mask| mask.count_ones() > 1).map(merit).collect();
    keep_best(&mut scored, KEPT, |scored| scored.0);
    let named = |mask: u128| (0..literals.len()).filter(|at| mask >> at & 1 == 1).map(|at| literals[at]).collect();
    scored.into_iter().map(|(_, mask)| named(mask)).collect()
}

/// The parities of the first `columns` that correlate most with the residuals, by the Walsh–Hadamard transform.
fn strongest(rows: &[u128], residuals: &[f32], columns: usize) -> Vec<u128> {
    let mut sums = vec![0f32; 1 << columns];
    rows.iter().zip(residuals).for_each(|(&row, residual)| sums[row as usize % (1 << columns)] += residual);
    vectorised(
        #[inline(always)]
        || {
            for half in (0..columns).map(|column| 1 << column) {
                for block in sums.chunks_exact_mut(2 * half) {
                    let (even, odd) = block.split_at_mut(half);
                    for (even, odd) in even.iter_mut().zip(odd) {
                        (*even, *odd) = (*even + *odd, *even - *odd);
                    }
                }
            }
        },
    );
    // Residuals are standardised, so a sum below two standard errors is nothing.
    let floor = 2.0 * (rows.len() as f32).sqrt();
    let mut strong: Vec<(f32, u128)> = sums.iter().map(|sum| sum.abs()).zip(0..).filter(|sum| sum.0 > floor).collect();
    keep_best(&mut strong, 2 * KEPT, |sum| sum.0);
    strong.into_iter().map(|sum| sum.1).collect()
}

/// Parities that are the same on as many of the first `positives` as leave a few, by elimination over GF(2).
/// Those that are the same on `all` rows, as where columns are copies, are left out.
fn constant_on(positives: &[u128], all: &[u128], columns: usize) -> Vec<u128> {
    let mut basis: Vec<u128> = (0..columns).map(|column| 1 << column).collect();
    // Keeps the span of the parities that are even on `row`, and returns the one that had to go.
    let require = |basis: &mut Vec<u128>, row: u128| {
        let is_odd = |mask: u128| (mask & row).count_ones() % 2 == 1;
        let pivot = basis.remove(basis.iter().position(|&mask| is_odd(mask))?);
        basis.iter_mut().filter(|mask| is_odd(**mask)).for_each(|mask| *mask ^= pivot);
        Some(pivot)
    };
    let independent = all.iter().take(4 * columns).filter_map(|row| require(&mut basis, row ^ all[0])).collect();
    let mut basis: Vec<u128> = independent;
    for row in positives {
        if basis.len() > FREE {
            require(&mut basis, row ^ positives[0]);
        }
    }
    basis.truncate(FREE);
    basis.iter().fold(vec![0], |span, mask| span.iter().flat_map(|&sum| [sum, sum ^ mask]).collect())
}

/// The parity of `literals`, odd or even as the positive rows tend to be.
pub(super) fn factor(goal: &Goal, literals: &[Literal]) -> Factor {
    let all = Bits::full(goal.rows);
    let even = literals.iter().fold(all.clone(), |even, literal| even.xor(&literal.rows(goal)));
    let tally = goal.tally(&even);
    let odd = tally.0 * goal.total.1 < tally.1 * goal.total.0;
    // Nearly all the columns are cheap to name, but the product of two parities should not be written with them.
    let half = literals.len().min(goal.survey.schema.variables.len() / 2);
    let cost = goal.naming(half) + 1.0 + (literals.len() - half) as f32 * COLUMN_COST as f32;
    let passes = if odd { all.without(&even) } else { even };
    Factor { form: Form::Parity { literals: literals.to_vec(), odd }, passes, cost }
}
