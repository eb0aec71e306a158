//! What adding, dropping or swapping one column does to a weighted ridge regression, without refitting it.
//!
//! The model has columns S, row weights W, H = (SᵀWS + ridges)⁻¹, coefficients β and residual r. A candidate f has
//! b = HSᵀWf, d = fᵀWf − bᵀSᵀWf and c = fᵀWr. Each answer is a change of the squared error plus the ridges' terms.

use crate::vector::{add_scaled, dot, vectorised};

/// A fitted regression.
#[derive(Clone, Copy)]
pub struct Stepwise<'a> {
    /// β.
    pub coefs: &'a [f64],
    /// H, row after row, with zeros for a column that the others explain.
    pub inverse: &'a [f64],
}

/// A candidate's place beside the model.
pub struct Candidate {
    /// b: its projection onto the model's columns.
    pub projection: Vec<f64>,
    /// d: the Schur complement, which is the squared length that they leave of it.
    pub schur_complement: f64,
    /// c: the negative gradient by its coefficient.
    negative_gradient: f64,
    ridge: f64,
}

impl Candidate {
    /// Its coefficient, were it added.
    pub fn slope(&self) -> f64 {
        self.negative_gradient / (self.schur_complement + self.ridge)
    }

    /// The fall from adding it: c²/d, with its ridge added to d.
    pub fn add_gain(&self) -> f64 {
        self.slope() * self.negative_gradient
    }
}

impl Stepwise<'_> {
    fn diagonal(&self, column: usize) -> f64 {
        self.inverse[column * (self.coefs.len() + 1)]
    }

    /// The rise from dropping column i: βᵢ²/Hᵢᵢ.
    pub fn drop_cost(&self, column: usize) -> f64 {
        let diagonal = self.diagonal(column);
        if diagonal > 0.0 { self.coefs[column].powi(2) / diagonal } else { 0.0 }
    }

    /// Places a candidate, given SᵀWf, fᵀWf, c and the ridge on its coefficient.
    pub fn candidate(&self, cross: &[f64], length: f64, negative_gradient: f64, ridge: f64) -> Candidate {
        let mut projection = vec![0.0; self.coefs.len()];
        vectorised(
            #[inline(always)]
            || {
                for (row, &product) in self.inverse.chunks_exact(self.coefs.len()).zip(cross) {
                    add_scaled(&mut projection, product, row);
                }
            },
        );
        let schur_complement = length - dot(&projection, cross);
        Candidate { projection, schur_complement, negative_gradient, ridge }
    }

    /// The fall from putting a candidate in the place of column i, and its d there. Dropping that column turns c into
    /// c + bᵢβᵢ/Hᵢᵢ, and d into d + bᵢ²/Hᵢᵢ.
    #[inline]
    pub fn swap_gain(&self, candidate: &Candidate, column: usize) -> (f64, f64) {
        let curvature = self.diagonal(column).recip();
        let projection = candidate.projection[column];
        let coef = self.coefs[column];
        let schur_complement = candidate.schur_complement.max(0.0) + projection * projection * curvature;
        let negative_gradient = candidate.negative_gradient + projection * coef * curvature;
        let add_gain = negative_gradient.powi(2) / (schur_complement + candidate.ridge);
        let drop_cost = coef * coef * curvature;
        (add_gain - drop_cost, schur_complement)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::linear::Cholesky;
    use crate::random::{normal, stream};

    struct RidgeRefit {
        /// The squared error plus the ridges' terms.
        error: f64,
        coefs: Vec<f64>,
        inverse: Vec<f64>,
        residual: Vec<f64>,
    }

    #[test]
    fn each_identity_matches_a_refit() {
        let rng = &mut stream(3, &[]);
        let ridges = [0.0, 2.0, 0.1, 7.0, 1.5];
        let mut draw = || (0..40).map(|_| normal(rng)).collect::<Vec<f64>>();
        let common = draw();
        let y = draw();
        let weights = draw();
        let columns = [(); 5].map(|()| draw().iter().zip(&common).map(|(a, b)| a + b).collect::<Vec<_>>());
        let product = |a: &[f64], b: &[f64]| (0..40).map(|row| weights[row].exp() * a[row] * b[row]).sum::<f64>();
        let refit = |kept: &[usize]| {
            let entry = |i: usize, j: usize| product(&columns[i], &columns[j]) + if i == j { ridges[i] } else { 0.0 };
            let factor = Cholesky::new(kept.len(), 1e-12, |i, j| entry(kept[i], kept[j]));
            let coefs = factor.solve(&kept.iter().map(|&i| product(&columns[i], &y)).collect::<Vec<_>>());
            let mut residual = y.clone();
            let mut prior = 0.0;
            for (&i, coef) in kept.iter().zip(&coefs) {
                add_scaled(&mut residual, -coef, &columns[i]);
                prior += ridges[i] * coef * coef;
            }
            RidgeRefit { error: product(&residual, &residual) + prior, coefs, inverse: factor.inverse(), residual }
        };
        let RidgeRefit { error, coefs, inverse, residual } = refit(&[0, 1, 2, 3]);
        let model = Stepwise { coefs: &coefs, inverse: &inverse };
        let new = &columns[4];
        let cross: Vec<f64> = columns[..4].iter().map(|column| product(column, new)).collect();
        let candidate = model.candidate(&cross, product(new, new), product(new, &residual), ridges[4]);
        let same = |found: f64, expected: f64| assert!((found - expected).abs() < 1e-10, "{found} is not {expected}");
        same(candidate.add_gain(), error - refit(&[0, 1, 2, 3, 4]).error);
        same(candidate.slope(), refit(&[0, 1, 2, 3, 4]).coefs[4]);
        for gone in 0..4 {
            let others: Vec<usize> = (0..5).filter(|&i| i != gone).collect();
            same(model.drop_cost(gone), refit(&others[..3]).error - error);
            same(model.swap_gain(&candidate, gone).0, error - refit(&others).error);
        }
    }
}
