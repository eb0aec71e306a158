//! Solves normal equations whose columns may depend on each other.

use crate::vector::{add_scaled, dot, vectorised};

/// The factor L of a Gram matrix G = LLᵀ. A column that the earlier ones explain is left out and gets coefficient
/// zero, where a library's factorisation would refuse the whole matrix.
#[derive(Clone, Debug, Default)]
pub struct Cholesky {
    size: usize,
    /// The rows one after another. Row i holds i + 1 entries, the last being 1 / Lᵢᵢ, or 0 for a column left out.
    entries: Vec<f64>,
}

fn start_of(row: usize) -> usize {
    row * (row + 1) / 2
}

impl Cholesky {
    /// Factors the matrix whose lower triangle is `gram(i, j)`, j ≤ i. A column is left out when the earlier ones
    /// leave less than `tolerance` of its squared length.
    pub fn new(size: usize, tolerance: f64, gram: impl Fn(usize, usize) -> f64) -> Self {
        // Each finished column is taken off all later ones, in runs that vectorise.
        let mut columns = vec![0.0; size * size];
        for i in 0..size {
            for j in 0..=i {
                columns[j * size + i] = gram(i, j);
            }
        }
        vectorised(
            #[inline(always)]
            || {
                for j in 0..size {
                    let (earlier, current) = columns.split_at_mut(j * size);
                    let current = &mut current[j..size];
                    let squared_length = gram(j, j);
                    let (fours, rest) = earlier.split_at(j / 4 * 4 * size);
                    for four in fours.chunks(4 * size) {
                        let [a, b, c, d] = [0, 1, 2, 3].map(|k| &four[k * size + j..][..current.len()]);
                        for i in 0..current.len() {
                            current[i] -= (a[0] * a[i] + b[0] * b[i]) + (c[0] * c[i] + d[0] * d[i]);
                        }
                    }
                    for column in rest.chunks(size) {
                        add_scaled(current, -column[j], &column[j..]);
                    }
                    let schur_complement = current[0];
                    let is_kept = schur_complement > tolerance * squared_length && schur_complement.is_finite();
                    let scale = if is_kept { schur_complement.sqrt().recip() } else { 0.0 };
                    for entry in current.iter_mut() {
                        *entry = if scale == 0.0 { 0.0 } else { *entry * scale };
                    }
                    current[0] = scale;
                }
            },
        );
        let mut entries = Vec::with_capacity(start_of(size));
        for i in 0..size {
            let is_kept = columns[i * size + i] != 0.0;
            entries.extend((0..=i).map(|j| if is_kept { columns[j * size + i] } else { 0.0 }));
        }
        Self { size, entries }
    }

    #[inline(always)]
    fn rows(&self) -> impl DoubleEndedIterator<Item = (usize, &[f64])> {
        (0..self.size).map(|i| (i, &self.entries[start_of(i)..=start_of(i) + i]))
    }

    /// Whether column `i` was kept.
    pub fn keeps(&self, i: usize) -> bool {
        self.entries[start_of(i) + i] != 0.0
    }

    /// ln det G, over the columns that were kept.
    pub fn log_determinant(&self) -> f64 {
        -2.0 * self.rows().filter(|(i, _)| self.keeps(*i)).map(|(i, row)| row[i].ln()).sum::<f64>()
    }

    /// Solves Lx = b in place.
    pub(super) fn forward(&self, b: &mut [f64]) {
        for (i, row) in self.rows() {
            b[i] = if row[i] == 0.0 { 0.0 } else { (b[i] - dot(&row[..i], b)) * row[i] };
        }
    }

    /// Solves Gx = b.
    pub fn solve(&self, b: &[f64]) -> Vec<f64> {
        let mut x = b.to_vec();
        self.forward(&mut x);
        for (i, row) in self.rows().rev() {
            let solved = x[i] * row[i];
            x[i] = solved;
            for (x, entry) in x[..i].iter_mut().zip(row) {
                *x -= entry * solved;
            }
        }
        x
    }

    /// G⁻¹, row after row, with zeros for the columns left out.
    pub fn inverse(&self) -> Vec<f64> {
        let size = self.size;
        let mut lower = vec![0.0; size * size];
        let mut inverse = vec![0.0; size * size];
        vectorised(
            #[inline(always)]
            || {
                // G⁻¹ is the sum of the outer products of the rows of L⁻¹.
                for (i, row) in self.rows().filter(|(i, _)| self.keeps(*i)) {
                    let (earlier, current) = lower.split_at_mut(i * size);
                    current[i] = row[i];
                    for (j, entry) in row[..i].iter().enumerate() {
                        add_scaled(current, -entry * row[i], &earlier[j * size..][..=j]);
                    }
                    for j in 0..=i {
                        add_scaled(&mut inverse[j * size..], current[j], &current[..=j]);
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
