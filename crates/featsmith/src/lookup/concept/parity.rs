//! Factors that are parities. A parity gives no hint until all its columns are there, so these are solved for.

use rand::seq::SliceRandom;

use super::factor::{Factor, FactorForm, Literal};
use super::one_vs_rest::{COLUMN_COST, OneVsRest};
use super::{Bits, keep_best};
use crate::random::Rng;
use crate::vector::vectorised;

/// Every parity of this many columns is tried at once.
const TRANSFORMED: usize = 16;
/// Systems that are solved for each class, each on other rows in the hope that none of them is mislabelled.
const TRIALS: f64 = 24.0;
/// All the solutions of a system are tried once it has at most this many independent ones.
const FREE: usize = 4;
/// The parities that are kept.
const KEPT: usize = 32;

/// A parity, as one bit for each of its columns, and how promising it is.
#[derive(Clone, Copy)]
struct RatedParity {
    merit: f32,
    mask: u128,
}

/// Whether an odd number of the columns in `mask` hold on a row.
fn is_odd(mask: u128, row: u128) -> bool {
    (mask & row).count_ones() % 2 == 1
}

/// Sets of two-valued columns whose parity says something about the classes.
pub(super) fn sets(tasks: &[OneVsRest; 2], residuals: &[f32], rng: &mut Rng) -> Vec<Vec<Literal>> {
    let task = &tasks[0];
    let two_valued = (0..task.columns.len()).filter(|&column| task.columns[column].width == 3);
    let literals: Vec<Literal> = two_valued.map(|column| Literal { column, position: 1 }).collect();
    let columns: Vec<Bits> = literals.iter().map(|literal| literal.rows(task)).collect();
    let word = |row: usize| columns.iter().rev().fold(0u128, |word, column| word << 1 | u128::from(column.has(row)));
    let rows: Vec<u128> = (0..task.rows).map(word).collect();
    let mut masks = strongest(&rows, residuals, literals.len().min(TRANSFORMED));
    if literals.len() > TRANSFORMED {
        for task in tasks {
            let mut positives: Vec<u128> = task.labels.positives.rows().map(|row| rows[row]).collect();
            for _ in 0..(TRIALS * task.survey.effort.min(100.0)).ceil() as usize {
                positives.shuffle(rng);
                masks.extend(constant_on(&positives, &rows, literals.len()));
            }
        }
    }
    masks.sort_unstable();
    masks.dedup();
    masks.retain(|mask| mask.count_ones() > 1);
    let mut rated: Vec<RatedParity> = masks.into_iter().map(|mask| rate(tasks, &rows, mask)).collect();
    keep_best(&mut rated, KEPT, |parity| parity.merit);
    rated.into_iter().map(|parity| literals_in(parity.mask, &literals)).collect()
}

/// A parity's merit is its gain for the class that it suits, less half of its naming.
fn rate(tasks: &[OneVsRest; 2], rows: &[u128], mask: u128) -> RatedParity {
    let odd = Bits::of(rows, |&row| is_odd(mask, row));
    let gain = tasks.iter().map(|task| task.gain(task.labels.tally(&odd), task.total)).fold(0.0, f32::max);
    RatedParity { merit: gain - 0.5 * tasks[0].naming(mask.count_ones() as usize), mask }
}

fn literals_in(mask: u128, literals: &[Literal]) -> Vec<Literal> {
    (0..literals.len()).filter(|bit| mask >> bit & 1 == 1).map(|bit| literals[bit]).collect()
}

/// The parities of the first `columns` that correlate most with the residuals, by the Walsh–Hadamard transform.
fn strongest(rows: &[u128], residuals: &[f32], columns: usize) -> Vec<u128> {
    let mut sums = vec![0f32; 1 << columns];
    for (&row, residual) in rows.iter().zip(residuals) {
        sums[row as usize % (1 << columns)] += residual;
    }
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
    let mut strong = Vec::new();
    for (mask, sum) in (0..).zip(sums) {
        if sum.abs() > floor {
            strong.push(RatedParity { merit: sum.abs(), mask });
        }
    }
    keep_best(&mut strong, 2 * KEPT, |parity| parity.merit);
    strong.into_iter().map(|parity| parity.mask).collect()
}

/// Parities that are the same on as many of the first `positives` as leave a few, by elimination over GF(2).
/// Those that are the same on `all` rows, as where columns are copies, are left out.
fn constant_on(positives: &[u128], all: &[u128], columns: usize) -> Vec<u128> {
    let mut constant_on_all: Vec<u128> = (0..columns).map(|column| 1 << column).collect();
    let mut basis = Vec::new();
    for row in all.iter().take(4 * columns) {
        basis.extend(require_even(&mut constant_on_all, row ^ all[0]));
    }
    for row in positives {
        if basis.len() > FREE {
            require_even(&mut basis, row ^ positives[0]);
        }
    }
    basis.truncate(FREE);
    let mut span = vec![0];
    for mask in basis {
        span = span.iter().flat_map(|&sum| [sum, sum ^ mask]).collect();
    }
    span
}

/// Keeps the span of the parities that are even on `row`, and returns the one that had to go.
fn require_even(basis: &mut Vec<u128>, row: u128) -> Option<u128> {
    let first_odd = basis.iter().position(|&mask| is_odd(mask, row))?;
    let pivot = basis.remove(first_odd);
    for mask in basis {
        if is_odd(*mask, row) {
            *mask ^= pivot;
        }
    }
    Some(pivot)
}

/// The parity of `literals`, odd or even as the positive rows tend to be.
pub(super) fn factor(task: &OneVsRest, literals: &[Literal]) -> Factor {
    let all = Bits::full(task.rows);
    let even = literals.iter().fold(all.clone(), |even, literal| even.xor(&literal.rows(task)));
    let odd = task.total.is_more_positive_than(task.labels.tally(&even));
    // Nearly all the columns are cheap to name, but the product of two parities should not be written with them.
    let half = literals.len().min(task.survey.schema.variables.len() / 2);
    let cost = task.naming(half) + 1.0 + (literals.len() - half) as f32 * COLUMN_COST as f32;
    let passes = if odd { all.without(&even) } else { even };
    Factor { form: FactorForm::Parity { literals: literals.to_vec(), odd }, passes, cost }
}
