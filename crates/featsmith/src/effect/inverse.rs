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

pub(super) fn inverted(factor: &Cholesky, size: usize) -> Matrix {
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

/// H is the upper left corner of the matrix. The rest is room for blocks that are yet to join.
#[derive(Default)]
pub(super) struct Inverse(pub Matrix);

impl Inverse {
    /// A copy with room for so many more coefficients.
    pub fn with_room(&self, more: usize) -> Self {
        let mut next = Matrix::zeros(self.0.width() + more, self.0.width() + more);
        self.0.columns().enumerate().for_each(|(at, own)| next.column_mut(at)[..own.len()].copy_from_slice(own));
        Self(next)
    }

    /// B and D.
    pub fn imitate(&self, cross: &Matrix, own: &Matrix) -> (Matrix, Matrix) {
        let (mut imitation, mut novelty) = (Matrix::zeros(cross.rows(), cross.width()), own.clone());
        imitation.add_product(1.0, &self.0, cross);
        novelty.add_times(-1.0, &cross.cross(&imitation));
        (imitation, novelty)
    }

    /// Takes one more block into its room, and returns ln det(I + D/ridge) of that block.
    pub fn extend(&mut self, cross: &Matrix, own: &Matrix, ridge: f64) -> f64 {
        let ((imitation, novelty), old, size) = (self.imitate(cross, own), cross.rows(), own.width());
        let factor = factor(&novelty, ridge);
        let (corner, mut edge) = (inverted(&factor, size), Matrix::zeros(old, size));
        edge.add_product(-1.0, &imitation, &corner);
        let across = edge.transposed();
        self.0.add_product(-1.0, &imitation, &across);
        for column in 0..old {
            self.0.column_mut(column)[old..old + size].copy_from_slice(across.column(column));
        }
        for column in 0..size {
            let (upper, lower) = self.0.column_mut(old + column).split_at_mut(old);
            upper.copy_from_slice(edge.column(column));
            lower[..size].copy_from_slice(corner.column(column));
        }
        factor.log_determinant() - size as f64 * ridge.ln()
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
        let mut next = Matrix::zeros(rest, rest);
        for column in 0..rest {
            let (before, (upper, lower)) =
                (self.0.column(old(column)), next.column_mut(column).split_at_mut(span.start));
            upper.copy_from_slice(&before[..span.start]);
            lower.copy_from_slice(&before[span.end..]);
        }
        next.add_product(-1.0, &across.transposed(), &edge);
        (Self(next), times(&edge, coefs).into_iter().map(|shift| -shift).collect())
    }
}
