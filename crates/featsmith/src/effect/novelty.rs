//! What a block of coefficients could add to a model, under any ridge.

use super::cells::CellSums;
use super::curvature::Curvature;
use super::inverse::factor;
use super::layout::Effect;
use crate::linear::vector::dot;
use crate::table::Matrix;

/// The ridges that are tried lie this many times apart.
const RIDGE_STEP: f64 = 3.0;

/// D of [`super::inverse`], and the pull c. The D of a large table is each cell's curvature.
pub(super) enum Novelty {
    Joint(Matrix, Vec<f64>),
    Cells(CellSums),
}

/// An effect at its best ridge.
pub(super) struct Solution {
    pub gain: f64,
    pub ridge: f64,
    pub coefs: Vec<f64>,
}

impl Novelty {
    /// That of an effect which nothing else is taken to imitate.
    pub fn alone(effect: &Effect, pulls: Vec<f64>, curvature: &Curvature) -> Self {
        match effect.is_large() {
            true => Self::Cells(effect.cells(&pulls, &curvature.rows)),
            false => Self::Joint(Matrix::clone(&curvature.product(effect, effect)), pulls),
        }
    }

    /// The ridge between `least` and `most` with the greatest gain. `nats` prices a fall in twice the loss.
    pub fn best(&self, (least, most): (f64, f64), dispersion: f64, nats: impl Fn(f64) -> f64) -> Solution {
        let at = |ridge: f64| {
            let (coefs, fall, freedom) = self.at(ridge);
            Solution {
                gain: Some(nats(fall) - freedom).filter(|gain| gain.is_finite()).unwrap_or(f64::MIN),
                ridge,
                coefs,
            }
        };
        let mut best = at(self.likely_ridge(dispersion).max(least).min(most));
        for step in [RIDGE_STEP.recip(), RIDGE_STEP] {
            let start = best.ridge;
            loop {
                let ridge = Some((best.ridge * step).clamp(least, most)).filter(|&ridge| ridge != best.ridge);
                let Some(next) = ridge.map(at).filter(|next| next.gain > best.gain) else { break };
                best = next;
            }
            if best.ridge != start {
                break;
            }
        }
        best
    }

    /// The effective number of coefficients.
    pub fn degrees(&self, ridge: f64) -> f64 {
        match self {
            Self::Joint(matrix, pulls) => {
                factor(matrix, ridge).inverse().iter().step_by(pulls.len() + 1).map(|own| 1.0 - ridge * own).sum()
            }
            Self::Cells(cells) => cells.degrees(ridge),
        }
    }

    /// zᵀ(D + λ)z: how much twice the loss would rise if these coefficients became zero.
    pub fn rise(&self, coefs: &[f64], ridge: f64) -> f64 {
        let moved: Vec<f64> = match self {
            Self::Joint(matrix, _) => matrix.columns().map(|column| dot(column, coefs)).collect(),
            Self::Cells(cells) => cells.0.iter().zip(coefs).map(|(cell, coef)| cell.curvature * coef).collect(),
        };
        dot(&moved, coefs) + ridge * dot(coefs, coefs)
    }

    /// (D + λ)⁻¹c, cᵀ(D + λ)⁻¹c and ½ ln det(I + D/λ).
    pub fn at(&self, ridge: f64) -> (Vec<f64>, f64, f64) {
        match self {
            Self::Joint(matrix, pulls) => {
                let factor = factor(matrix, ridge);
                let is_sound = (0..pulls.len()).all(|i| factor.keeps(i));
                let freedom = 0.5 * (factor.log_determinant() - pulls.len() as f64 * ridge.ln());
                let coefs = factor.solve(pulls);
                let fall = dot(&coefs, pulls);
                (coefs, fall, if is_sound { freedom } else { f64::MAX })
            }
            Self::Cells(cells) => {
                let coefs: Vec<f64> = cells.effects(ridge).collect();
                let fall = coefs.iter().zip(&cells.0).map(|(coef, cell)| coef * cell.pull).sum();
                (coefs, fall, cells.freedom(ridge))
            }
        }
    }

    /// A ridge to start from, by the method of moments: cᵀc has the mean φ·(tr D + tr D²/λ).
    fn likely_ridge(&self, dispersion: f64) -> f64 {
        let (trace, squares, pull) = match self {
            Self::Joint(matrix, pulls) => {
                let trace: f64 = (0..pulls.len()).map(|i| matrix.at(i, i)).sum();
                (trace, dot(matrix.values(), matrix.values()), dot(pulls, pulls))
            }
            Self::Cells(cells) => cells.0.iter().fold((0.0, 0.0, 0.0), |sums, cell| {
                (sums.0 + cell.curvature, sums.1 + cell.curvature.powi(2), sums.2 + cell.pull.powi(2))
            }),
        };
        squares / (pull / dispersion - trace).max(0.5 * trace)
    }
}
