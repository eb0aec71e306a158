//! H, the inverse of a penalised Gram matrix, as blocks of coefficients join and leave it.
//!
//! For a new block with products C against the present ones and G against itself, B = HC says how the present
//! coefficients imitate it, and D = G − CᵀB is what they leave of it.

use std::ops::Range;

use crate::linear::Cholesky;
use crate::linear::vector::dot;
use crate::table::Matrix;

/// The share of its curvature that a coefficient must have to itself. Ridges keep all of them above it.
const DEPENDENCE: f64 = 1e-13;

/// The factor of a symmetric matrix with a ridge on its diagonal.
pub(super) fn factor(matrix: &Matrix, ridge: f64) -> Cholesky {
    Cholesky::new(matrix.width(), DEPENDENCE, |i, j| matrix.at(j, i) + if i == j { ridge } else { 0.0 })
}

fn inverted(factor: &Cholesky, size: usize) -> Matrix {
    Matrix::from_columns(size, factor.inverse().chunks(size))
}

/// A symmetric or transposed matrix times a vector.
pub(super) fn times(matrix: &Matrix, vector: &[f64]) -> Vec<f64> {
    crate::eval::vectorised(
        #[inline(always)]
        || {
            let mut out = Vec::with_capacity(matrix.width());
            for column in matrix.columns() {
                out.push(dot(column, vector));
            }
            out
        },
    )
}

#[derive(Clone, Default)]
pub(super) struct Inverse(pub Matrix);

impl Inverse {
    /// B and D.
    pub fn imitate(&self, cross: &Matrix, own: &Matrix) -> (Matrix, Matrix) {
        let (imitation, mut novelty) = (self.0.cross(cross), own.clone());
        novelty.add_times(-1.0, &cross.cross(&imitation));
        (imitation, novelty)
    }

    /// With one more block, and ln det(I + D/ridge) of that block.
    pub fn extended(&self, cross: &Matrix, own: &Matrix, ridge: f64) -> (Self, f64) {
        let ((imitation, novelty), old, size) = (self.imitate(cross, own), self.0.width(), own.width());
        let (factor, across) = (factor(&novelty, ridge), imitation.transposed());
        let corner = inverted(&factor, size);
        let edge = corner.cross(&across);
        let (rise, mut next) = (across.cross(&edge), Matrix::zeros(old + size, old + size));
        for column in 0..old {
            let (upper, lower) = next.column_mut(column).split_at_mut(old);
            upper.iter_mut().zip(self.0.column(column)).zip(rise.column(column)).for_each(|((out, a), b)| *out = a + b);
            lower.iter_mut().zip(edge.column(column)).for_each(|(out, entry)| *out = -entry);
        }
        for column in 0..size {
            let (upper, lower) = next.column_mut(old + column).split_at_mut(old);
            upper.iter_mut().enumerate().for_each(|(row, out)| *out = -edge.at(column, row));
            lower.copy_from_slice(corner.column(column));
        }
        (Self(next), factor.log_determinant() - size as f64 * ridge.ln())
    }

    /// The factor of one block on the diagonal, whose inverse is that block's D plus its ridge.
    pub fn block(&self, span: &Range<usize>) -> Cholesky {
        Cholesky::new(span.len(), DEPENDENCE, |i, j| self.0.at(span.start + j, span.start + i))
    }

    /// Without one block, and how the other coefficients move to take over from its `coefs`.
    pub fn without(&self, span: &Range<usize>, coefs: &[f64]) -> (Self, Vec<f64>) {
        let (size, rest) = (span.len(), self.0.width() - span.len());
        let old = |i: usize| if i < span.start { i } else { i + size };
        let across = Matrix::from_fn(size, rest, |row, column| self.0.at(span.start + row, old(column)));
        let edge = inverted(&self.block(span), size).cross(&across);
        let mut next = across.cross(&edge);
        for column in 0..rest {
            let (before, (upper, lower)) =
                (self.0.column(old(column)), next.column_mut(column).split_at_mut(span.start));
            upper.iter_mut().zip(before).for_each(|(out, entry)| *out = entry - *out);
            lower.iter_mut().zip(&before[span.end..]).for_each(|(out, entry)| *out = entry - *out);
        }
        (Self(next), times(&edge, coefs).into_iter().map(|shift| -shift).collect())
    }
}
