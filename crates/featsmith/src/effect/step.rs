//! The Newton step of an additive model.
//!
//! The inverse gives it at once where all effects are joint. Otherwise conjugate gradients find it, with that inverse
//! and each other effect's own as their preconditioner.

use super::cells::CellSums;
use super::curvature::Curvature;
use super::inverse::{Inverse, factor, times};
use super::term::{Term, add_terms};
use crate::linear::Cholesky;
use crate::linear::vector::{add_scaled, dot};
use crate::threads::each;

/// The most conjugate directions of one step.
const DIRECTIONS: usize = 30;

/// How one term's part of the step is guessed.
enum Block {
    Joint,
    Dense(Cholesky),
    /// Those of a large table, and its ridge.
    Cells(CellSums, f64),
}

/// The step of all coefficients, term after term, and the fall in the loss that it promises. A direction that adds
/// less than `negligible` to that is the last.
pub(super) fn newton_step(
    terms: &[Term],
    curvature: &Curvature,
    inverse: &Inverse,
    negligible: f64,
) -> (Vec<f64>, f64) {
    let (blocks, mut slack) = blocks_and_slack(terms, curvature);
    let mut direction = guess(terms, &blocks, inverse, &slack);
    let mut agreement = dot(&slack, &direction);
    if blocks.iter().all(|block| matches!(block, Block::Joint)) {
        return (direction, 0.5 * agreement);
    }
    let (mut step, mut promise) = (vec![0.0; slack.len()], 0.0);
    for _ in 0..DIRECTIONS {
        let pushback = hessian_times(terms, curvature, &direction);
        let Some(length) = Some(agreement / dot(&direction, &pushback)).filter(|length| length.is_normal()) else {
            break;
        };
        add_scaled(&mut step, length, &direction);
        add_scaled(&mut slack, -length, &pushback);
        promise += 0.5 * length * agreement;
        if 0.5 * length * agreement < negligible {
            break;
        }
        let mut next = guess(terms, &blocks, inverse, &slack);
        let before = std::mem::replace(&mut agreement, dot(&slack, &next));
        add_scaled(&mut next, agreement / before, &direction);
        direction = next;
    }
    (step, promise)
}

/// The step of the joint effects and of each other one, as if the rest stood still.
pub(super) fn block_step(terms: &[Term], curvature: &Curvature, inverse: &Inverse) -> Vec<f64> {
    let (blocks, slack) = blocks_and_slack(terms, curvature);
    guess(terms, &blocks, inverse, &slack)
}

fn blocks_and_slack(terms: &[Term], curvature: &Curvature) -> (Vec<Block>, Vec<f64>) {
    let block = |Term { effect, ridge, slack, .. }: &Term| match (effect.is_apart(), effect.is_large()) {
        (false, _) => Block::Joint,
        (true, false) => Block::Dense(factor(&curvature.product(effect, effect), *ridge)),
        (true, true) => Block::Cells(effect.cells(slack, &curvature.rows), *ridge),
    };
    (each(terms, block), terms.iter().flat_map(|term| term.slack.iter().copied()).collect())
}

/// Each term's part of a vector over all coefficients.
fn parts<'a>(terms: &[Term], mut all: &'a [f64]) -> Vec<&'a [f64]> {
    terms.iter().map(|term| all.split_off(..term.coefs.len()).unwrap_or_default()).collect()
}

/// The step if the blocks did not act on each other.
fn guess(terms: &[Term], blocks: &[Block], inverse: &Inverse, slack: &[f64]) -> Vec<f64> {
    let pairs = || blocks.iter().zip(parts(terms, slack));
    let joint: Vec<f64> =
        pairs().filter(|pair| matches!(pair.0, Block::Joint)).flat_map(|pair| pair.1).copied().collect();
    let (mut joint, mut step) = (times(&inverse.0, &joint).into_iter(), Vec::with_capacity(slack.len()));
    for (block, own) in pairs() {
        match block {
            Block::Joint => step.extend(joint.by_ref().take(own.len())),
            Block::Dense(factor) => step.extend(factor.solve(own)),
            Block::Cells(cells, ridge) => step.extend(cells.with_pulls(own).effects(*ridge)),
        }
    }
    step
}

fn hessian_times(terms: &[Term], curvature: &Curvature, vector: &[f64]) -> Vec<f64> {
    let (pairs, mut rows) = (|| terms.iter().zip(parts(terms, vector)), vec![0.0; curvature.rows.len()]);
    add_terms(pairs(), &mut rows);
    rows.iter_mut().zip(&curvature.rows).for_each(|(change, curvature)| *change *= curvature);
    let product = |(term, own): (&Term, &[f64])| {
        let mut product = term.effect.pulls(&rows);
        add_scaled(&mut product, term.ridge, own);
        product
    };
    each(pairs(), product).concat()
}
