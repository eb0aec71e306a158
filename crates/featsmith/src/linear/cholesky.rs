//! Solves normal equations whose columns may depend on each other.

use super::vector::{add_scaled, dot};
use crate::eval::vectorised;

/// The factor L of a Gram matrix G = LLᵀ. A column that the earlier ones explain is left out and gets coefficient
/// zero, where a library's factorisation would refuse the whole matrix.
#[derive(Clone, Debug, Default)]
pub struct Cholesky {
    /// Row i holds i + 1 entries, the last being 1 / Lᵢᵢ, or 0 for a column left out.
    rows: Vec<Vec<f64>>,
}

impl Cholesky {
    /// Factors the matrix whose lower triangle is `gram(i, j)`, j ≤ i. A column is left out when the earlier ones
    /// leave less than `tolerance` of its squared length.
    pub fn new(size: usize, tolerance: f64, gram: impl Fn(usize, usize) -> f64) -> Self {
        let mut factor = Self { rows: Vec::with_capacity(size) };
        for i in 0..size {
            let mut row: Vec<f64> = (0..=i).map(|j| gram(i, j)).collect();
            vectorised(
                #[inline(always)]
                || factor.forward(&mut row[..i]),
            );
            let left = row[i] - dot(&row[..i], &row[..i]);
            row[i] = if left > tolerance * row[i] && left.is_finite() { left.sqrt().recip() } else { 0.0 };
            if row[i] == 0.0 {
                row.fill(0.0);
            }
            factor.rows.push(row);
        }
        factor
    }

    /// Whether column `i` was kept.
    pub fn keeps(&self, i: usize) -> bool {
        self.rows[i][i] != 0.0
    }

    /// ln det G, over the columns that were kept.
    pub fn log_determinant(&self) -> f64 {
        -2.0 * (0..self.rows.len()).filter(|&i| self.keeps(i)).map(|i| self.rows[i][i].ln()).sum::<f64>()
    }

    /// Solves Lx = b in place.
    #[inline(always)]
    fn forward(&self, b: &mut [f64]) {
        for (i, row) in self.rows.iter().enumerate() {
            b[i] = if row[i] == 0.0 { 0.0 } else { (b[i] - dot(&row[..i], b)) * row[i] };
        }
    }

    /// Solves Gx = b.
    pub fn solve(&self, b: &[f64]) -> Vec<f64> {
        let mut x = b.to_vec();
        self.forward(&mut x);
        for (i, row) in self.rows.iter().enumerate().rev() {
            let solved = x[i] * row[i];
            x[i] = solved;
            x[..i].iter_mut().zip(row).for_each(|(x, entry)| *x -= entry * solved);
        }
        x
    }

    /// G⁻¹, row after row, with zeros for the columns left out.
    pub fn inverse(&self) -> Vec<f64> {
        let size = self.rows.len();
        let (mut lower, mut inverse) = (vec![0.0; size * size], vec![0.0; size * size]);
        vectorised(
            #[inline(always)]
            || {
                // G⁻¹ is the sum of the outer products of the rows of L⁻¹.
                for (i, row) in self.rows.iter().enumerate().filter(|(i, _)| self.keeps(*i)) {
                    let (earlier, own) = lower.split_at_mut(i * size);
                    own[i] = row[i];
                    for (j, entry) in row[..i].iter().enumerate() {
                        add_scaled(own, -entry * row[i], &earlier[j * size..][..=j]);
                    }
                    for j in 0..=i {
                        add_scaled(&mut inverse[j * size..], own[j], &own[..=j]);
                    }
                }
            },
        );
        for i in 0..size {
            for j in 0..i {
                inverse[j * size + i] = inverse[i * size + j];
            }
        }
        inverse
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copied_column_is_left_out_and_the_rest_are_solved() {
        let gram = [[4.0, 4.0, 2.0], [4.0, 4.0, 2.0], [2.0, 2.0, 5.0]];
        let factor = Cholesky::new(3, 1e-12, |i, j| gram[i][j]);
        assert!(!factor.keeps(1));
        assert_eq!(factor.solve(&[8.0, 8.0, 12.0]), [1.0, 0.0, 2.0]);
        assert_eq!(factor.inverse(), [5.0, 0.0, -2.0, 0.0, 0.0, 0.0, -2.0, 0.0, 4.0].map(|entry| entry / 16.0));
    }
}
