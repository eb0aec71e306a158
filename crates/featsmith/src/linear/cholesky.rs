//! Solves normal equations whose columns may depend on each other.

/// The factor L of a Gram matrix G = LLᵀ. A column that the earlier ones explain is left out and gets coefficient
/// zero, where a library's factorisation would refuse the whole matrix.
#[derive(Clone, Debug, Default)]
pub struct Cholesky {
    /// Row i holds i + 1 entries, the last being 1 / Lᵢᵢ, or 0 for a column left out.
    rows: Vec<Vec<f64>>,
}

/// Σ a·b over the shorter of the two, in four running sums so that it vectorises.
#[inline]
pub(super) fn dot(a: &[f64], b: &[f64]) -> f64 {
    let length = a.len().min(b.len());
    let ((a_runs, a_rest), (b_runs, b_rest)) = (a[..length].as_chunks::<4>(), b[..length].as_chunks::<4>());
    let mut lanes = [0.0; 4];
    for (a, b) in a_runs.iter().zip(b_runs) {
        (0..4).for_each(|lane| lanes[lane] += a[lane] * b[lane]);
    }
    lanes.into_iter().chain(a_rest.iter().zip(b_rest).map(|(a, b)| a * b)).sum()
}

impl Cholesky {
    /// Factors the matrix whose lower triangle is `gram(i, j)`, j ≤ i. A column is left out when the earlier ones
    /// leave less than `tolerance` of its squared length.
    pub fn new(size: usize, tolerance: f64, gram: impl Fn(usize, usize) -> f64) -> Self {
        let mut factor = Self { rows: Vec::with_capacity(size) };
        for i in 0..size {
            let mut row: Vec<f64> = (0..=i).map(|j| gram(i, j)).collect();
            factor.forward(&mut row[..i]);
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

    /// Solves Lx = b in place.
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
        (0..size).flat_map(|i| self.solve(&(0..size).map(|j| f64::from(i == j)).collect::<Vec<_>>())).collect()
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
    }
}
