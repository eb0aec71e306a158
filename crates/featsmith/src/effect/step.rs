//! The Newton step of an additive model.
//!
//! The inverse gives it at once where all effects are joint. Otherwise conjugate gradients find it, with that inverse
//! and each backfitted effect's own as their preconditioner.

use super::cells::CellSums;
use super::curvature::Curvature;
use super::inverse::{GramInverse, cholesky};
use super::term::{EffectTerm, add_terms, negative_penalised_gradient};
use crate::linear::Cholesky;
use crate::threads::each;
use crate::vector::{add_scaled, dot};

/// The most conjugate directions of one step.
const DIRECTIONS: usize = 30;

/// One term's block of the preconditioner.
enum PreconditionerBlock {
    /// It lies in the joint effects' inverse.
    Joint,
    Dense(Cholesky),
    /// That of a large table.
    Diagonal {
        cells: CellSums,
        ridge: f64,
    },
}

impl PreconditionerBlock {
    fn new(term: &EffectTerm, curvature: &Curvature) -> Self {
        let effect = &term.effect;
        if !effect.is_backfitted() {
            Self::Joint
        } else if effect.is_large_table() {
            let cells = effect.cells(&term.negative_penalised_gradient, &curvature.rows);
            Self::Diagonal { cells, ridge: term.ridge }
        } else {
            Self::Dense(cholesky(&curvature.product(effect, effect), term.ridge))
        }
    }

    fn is_joint(&self) -> bool {
        matches!(self, Self::Joint)
    }
}

/// The step of all coefficients, term after term, and the fall in the loss that it promises. A direction that adds
/// less than `negligible` to that is the last.
pub(super) fn newton_step(
    terms: &[EffectTerm],
    curvature: &Curvature,
    inverse: &GramInverse,
    negligible: f64,
) -> (Vec<f64>, f64) {
    let blocks = preconditioner(terms, curvature);
    let mut residual = negative_penalised_gradient(terms);
    let mut direction = precondition(terms, &blocks, inverse, &residual);
    // rᵀM⁻¹r, for the residual r and the preconditioner M.
    let mut squared_norm = dot(&residual, &direction);
    if blocks.iter().all(PreconditionerBlock::is_joint) {
        return (direction, 0.5 * squared_norm);
    }
    let mut step = vec![0.0; residual.len()];
    let mut promise = 0.0;
    for _ in 0..DIRECTIONS {
        let hessian_product = hessian_times(terms, curvature, &direction);
        let length = squared_norm / dot(&direction, &hessian_product);
        if !length.is_normal() {
            break;
        }
        add_scaled(&mut step, length, &direction);
        add_scaled(&mut residual, -length, &hessian_product);
        let fall = 0.5 * length * squared_norm;
        promise += fall;
        if fall < negligible {
            break;
        }
        let mut next_direction = precondition(terms, &blocks, inverse, &residual);
        let next_squared_norm = dot(&residual, &next_direction);
        add_scaled(&mut next_direction, next_squared_norm / squared_norm, &direction);
        direction = next_direction;
        squared_norm = next_squared_norm;
    }
    (step, promise)
}

/// The step of the joint effects and of each backfitted one, as if the rest stood still.
pub(super) fn block_step(terms: &[EffectTerm], curvature: &Curvature, inverse: &GramInverse) -> Vec<f64> {
    let blocks = preconditioner(terms, curvature);
    precondition(terms, &blocks, inverse, &negative_penalised_gradient(terms))
}

fn preconditioner(terms: &[EffectTerm], curvature: &Curvature) -> Vec<PreconditionerBlock> {
    each(terms, |term| PreconditionerBlock::new(term, curvature))
}

/// Each term's part of a vector over all coefficients.
fn split_by_term<'a>(terms: &[EffectTerm], mut vector: &'a [f64]) -> Vec<&'a [f64]> {
    terms.iter().map(|term| vector.split_off(..term.coefs.len()).unwrap_or_default()).collect()
}

/// The step if the blocks did not act on each other.
fn precondition(
    terms: &[EffectTerm],
    blocks: &[PreconditionerBlock],
    inverse: &GramInverse,
    residual: &[f64],
) -> Vec<f64> {
    let parts = split_by_term(terms, residual);
    let mut joint_residual = Vec::new();
    for (block, part) in blocks.iter().zip(&parts) {
        if block.is_joint() {
            joint_residual.extend_from_slice(part);
        }
    }
    let mut joint_step = inverse.matrix.dots(&joint_residual).into_iter();
    let mut step = Vec::with_capacity(residual.len());
    for (block, part) in blocks.iter().zip(parts) {
        match block {
            PreconditionerBlock::Joint => step.extend(joint_step.by_ref().take(part.len())),
            PreconditionerBlock::Dense(factor) => step.extend(factor.solve(part)),
            PreconditionerBlock::Diagonal { cells, ridge } => {
                step.extend(cells.with_negative_gradients(part).effects(*ridge));
            }
        }
    }
    step
}

/// The penalised Hessian of all coefficients times a vector, by way of the rows.
fn hessian_times(terms: &[EffectTerm], curvature: &Curvature, vector: &[f64]) -> Vec<f64> {
    let parts = split_by_term(terms, vector);
    let mut on_rows = vec![0.0; curvature.rows.len()];
    add_terms(terms.iter().zip(parts.iter().copied()), &mut on_rows);
    for (change, curvature) in on_rows.iter_mut().zip(&curvature.rows) {
        *change *= curvature;
    }
    let products = each(terms.iter().zip(parts), |(term, part)| {
        let mut product = term.effect.coef_totals(&on_rows);
        add_scaled(&mut product, term.ridge, part);
        product
    });
    products.concat()
}
