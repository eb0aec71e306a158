//! What a block of coefficients could add to a model, under any ridge.

use std::sync::Arc;

use super::cells::CellSums;
use super::curvature::Curvature;
use super::inverse::cholesky;
use super::krylov::{Krylov, Spectrum};
use super::layout::Effect;
use super::term::EffectTerm;
use crate::table::{Matrix, stats};
use crate::vector::dot;

/// The ridges that are tried lie this many times apart.
const RIDGE_STEP: f64 = 3.0;
/// For tokens they start from a prior that counts for so many rows.
const USUAL_PRIOR_ROWS: f64 = 30.0;

/// D of [`super::inverse`], with the negative gradient c of the same coefficients.
pub(super) enum SchurComplement {
    Dense {
        matrix: Matrix,
        negative_gradient: Vec<f64>,
    },
    /// The D of a large table is each cell's curvature.
    Diagonal(CellSums),
    /// That of tokens is only known by its products with vectors.
    Sparse {
        spectrum: Arc<Spectrum>,
        mean_curvature: f64,
        size: usize,
        /// It is empty for a term that is already fitted.
        from_gradient: Krylov,
    },
}

/// The ridges that a term may have.
#[derive(Clone, Copy)]
pub(super) struct RidgeRange {
    pub least: f64,
    pub most: f64,
}

/// A block's coefficients under one ridge λ.
pub(super) struct BlockSolution {
    /// (D + λ)⁻¹c.
    coefs: Vec<f64>,
    /// cᵀ(D + λ)⁻¹c, by which twice the loss falls.
    fall: f64,
    /// ½ ln det(I + D/λ).
    pub half_log_determinant: f64,
}

/// A ridge, with the gain in log evidence and the coefficients of an effect under it.
pub(super) struct RatedRidge {
    pub gain: f64,
    pub ridge: f64,
    pub coefs: Vec<f64>,
}

impl SchurComplement {
    /// That of an effect which is projected on no other, so that D is its Gram matrix.
    pub fn unprojected(effect: &Effect, negative_gradient: Vec<f64>, curvature: &Curvature) -> Self {
        if let Some((bags, spectrum)) = effect.basis.bags.as_ref().zip(effect.spectrum()) {
            Self::sparse(effect, spectrum, Krylov::new(bags, &curvature.rows, negative_gradient), curvature)
        } else if effect.is_large_table() {
            Self::Diagonal(effect.cells(&negative_gradient, &curvature.rows))
        } else {
            let matrix = Matrix::clone(&curvature.product(effect, effect));
            Self::Dense { matrix, negative_gradient }
        }
    }

    /// That of a backfitted term of a model.
    pub fn of_backfitted(term: &EffectTerm, curvature: &Curvature) -> Self {
        match term.effect.spectrum() {
            Some(spectrum) => Self::sparse(&term.effect, spectrum, Krylov::default(), curvature),
            None => Self::unprojected(&term.effect, term.negative_penalised_gradient.clone(), curvature),
        }
    }

    fn sparse(effect: &Effect, spectrum: Arc<Spectrum>, from_gradient: Krylov, curvature: &Curvature) -> Self {
        let mean_curvature = curvature.total / curvature.rows.len() as f64;
        Self::Sparse { spectrum, mean_curvature, size: effect.size(), from_gradient }
    }

    /// The ridge within `range` with the greatest gain. `nats` prices a fall in twice the loss.
    pub fn best_ridge(&self, range: RidgeRange, dispersion: f64, nats: impl Fn(f64) -> f64) -> RatedRidge {
        let rate = |ridge: f64| {
            let solution = self.solve(ridge);
            let gain = nats(solution.fall) - solution.half_log_determinant;
            RatedRidge { gain: if gain.is_finite() { gain } else { f64::MIN }, ridge, coefs: solution.coefs }
        };
        let mut best = rate(self.likely_ridge(dispersion).max(range.least).min(range.most));
        for step in [RIDGE_STEP.recip(), RIDGE_STEP] {
            let start = best.ridge;
            loop {
                let ridge = (best.ridge * step).clamp(range.least, range.most);
                if ridge == best.ridge {
                    break;
                }
                let next = rate(ridge);
                if next.gain <= best.gain {
                    break;
                }
                best = next;
            }
            if best.ridge != start {
                break;
            }
        }
        best
    }

    /// The effective number of coefficients.
    pub fn degrees_of_freedom(&self, ridge: f64) -> f64 {
        match self {
            Self::Dense { matrix, negative_gradient } => {
                let inverse = cholesky(matrix, ridge).inverse();
                let diagonal = inverse.iter().step_by(negative_gradient.len() + 1);
                diagonal.map(|variance| 1.0 - ridge * variance).sum()
            }
            Self::Diagonal(cells) => cells.degrees_of_freedom(ridge),
            Self::Sparse { spectrum, mean_curvature, .. } => spectrum.degrees_of_freedom(ridge / mean_curvature),
        }
    }

    /// zᵀ(D + λ)z: how much twice the loss would rise if the coefficients of its term became zero.
    pub fn rise(&self, term: &EffectTerm, curvature: &Curvature) -> f64 {
        let coefs = &term.coefs;
        let of_rows: f64 = match self {
            Self::Dense { matrix, .. } => {
                matrix.columns().zip(coefs).map(|(column, coef)| dot(column, coefs) * coef).sum()
            }
            Self::Diagonal(cells) => cells.0.iter().zip(coefs).map(|(cell, coef)| cell.curvature * coef * coef).sum(),
            Self::Sparse { .. } => {
                curvature.total * stats::mean_and_spread(&term.on_rows(), Some(&curvature.rows)).1.powi(2)
            }
        };
        of_rows + term.penalty()
    }

    pub fn solve(&self, ridge: f64) -> BlockSolution {
        match self {
            Self::Dense { matrix, negative_gradient } => {
                let size = negative_gradient.len();
                let factor = cholesky(matrix, ridge);
                let has_full_rank = (0..size).all(|coef| factor.keeps(coef));
                let half_log_determinant =
                    if has_full_rank { 0.5 * (factor.log_determinant() - size as f64 * ridge.ln()) } else { f64::MAX };
                let coefs = factor.solve(negative_gradient);
                let fall = dot(&coefs, negative_gradient);
                BlockSolution { coefs, fall, half_log_determinant }
            }
            Self::Diagonal(cells) => {
                let coefs: Vec<f64> = cells.effects(ridge).collect();
                let fall = coefs.iter().zip(&cells.0).map(|(coef, cell)| coef * cell.negative_gradient).sum();
                BlockSolution { coefs, fall, half_log_determinant: cells.half_log_determinant(ridge) }
            }
            Self::Sparse { spectrum, mean_curvature, size, from_gradient } => BlockSolution {
                coefs: from_gradient.solve(ridge, *size),
                fall: from_gradient.fall(ridge),
                half_log_determinant: spectrum.half_log_determinant(ridge / mean_curvature),
            },
        }
    }

    /// A ridge to start from, by the method of moments: cᵀc has the mean φ·(tr D + tr D²/λ).
    fn likely_ridge(&self, dispersion: f64) -> f64 {
        let mut trace = 0.0;
        let mut trace_of_square = 0.0;
        let mut squared_gradient = 0.0;
        match self {
            Self::Sparse { mean_curvature, .. } => return USUAL_PRIOR_ROWS * mean_curvature,
            Self::Dense { matrix, negative_gradient } => {
                trace = (0..negative_gradient.len()).map(|i| matrix.at(i, i)).sum();
                trace_of_square = dot(matrix.values(), matrix.values());
                squared_gradient = dot(negative_gradient, negative_gradient);
            }
            Self::Diagonal(cells) => {
                for cell in &cells.0 {
                    trace += cell.curvature;
                    trace_of_square += cell.curvature.powi(2);
                    squared_gradient += cell.negative_gradient.powi(2);
                }
            }
        }
        trace_of_square / (squared_gradient / dispersion - trace).max(0.5 * trace)
    }
}
