//! H, the inverse of a penalised Gram matrix, as blocks of coefficients join and leave it.
//!
//! For a new block with products C against the present ones and G against itself, B = HC is its projection on the
//! present coefficients, and the Schur complement D = G − CᵀB is what they leave of it.

use std::ops::Range;
use std::sync::Arc;

use crate::linear::Cholesky;
use crate::table::Matrix;

/// The share of its curvature that a coefficient must have to itself. Ridges keep all of them above it.
const DEPENDENCE: f64 = 1e-13;

/// The factor of a symmetric matrix with a ridge on its diagonal.
pub(super) fn cholesky(matrix: &Matrix, ridge: f64) -> Cholesky {
    Cholesky::new(matrix.width(), DEPENDENCE, |i, j| matrix.at(j, i) + if i == j { ridge } else { 0.0 })
}

pub(super) fn inverted(factor: &Cholesky, size: usize) -> Matrix {
    Matrix::from_columns(size, factor.inverse().chunks(size))
}

/// The products of a new block.
pub(super) struct GramBlocks {
    /// C.
    pub cross: Matrix,
    /// G.
    pub gram: Arc<Matrix>,
}

/// A new block, parted into what the present coefficients can do and what they cannot.
pub(super) struct ProjectedBlock {
    /// B.
    pub projection: Matrix,
    /// D.
    pub schur_complement: Matrix,
}

/// What is left when a block goes.
pub(super) struct BlockRemoval {
    pub inverse: GramInverse,
    /// How the other coefficients move to take over from the block.
    pub shifts: Vec<f64>,
}

#[derive(Default)]
pub(super) struct GramInverse {
    /// H is its upper left corner. The rest is room for blocks that are yet to join.
    pub matrix: Matrix,
}

impl GramInverse {
    /// A copy with room for so many more coefficients.
    pub fn with_room(&self, more: usize) -> Self {
        let size = self.matrix.width() + more;
        let mut matrix = Matrix::zeros(size, size);
        for (position, column) in self.matrix.columns().enumerate() {
            matrix.column_mut(position)[..column.len()].copy_from_slice(column);
        }
        Self { matrix }
    }

    pub fn project(&self, blocks: &GramBlocks) -> ProjectedBlock {
        let cross = &blocks.cross;
        let mut projection = Matrix::zeros(cross.rows(), cross.width());
        projection.add_product(1.0, &self.matrix, cross);
        let mut schur_complement = Matrix::clone(&blocks.gram);
        schur_complement.add_times(-1.0, &cross.cross(&projection));
        ProjectedBlock { projection, schur_complement }
    }

    /// Takes one more block into its room, and returns ln det(I + D/ridge) of that block.
    pub fn extend(&mut self, blocks: &GramBlocks, ridge: f64) -> f64 {
        let ProjectedBlock { projection, schur_complement } = self.project(blocks);
        let old_size = blocks.cross.rows();
        let size = blocks.gram.width();
        let factor = cholesky(&schur_complement, ridge);
        // With S = (D + λ)⁻¹ as its new corner, the inverse has the edge −BS, and H grows by BSBᵀ.
        let corner = inverted(&factor, size);
        let mut right_edge = Matrix::zeros(old_size, size);
        right_edge.add_product(-1.0, &projection, &corner);
        let lower_edge = right_edge.transposed();
        self.matrix.add_product(-1.0, &projection, &lower_edge);
        for column in 0..old_size {
            self.matrix.column_mut(column)[old_size..old_size + size].copy_from_slice(lower_edge.column(column));
        }
        for column in 0..size {
            let (upper, lower) = self.matrix.column_mut(old_size + column).split_at_mut(old_size);
            upper.copy_from_slice(right_edge.column(column));
            lower[..size].copy_from_slice(corner.column(column));
        }
        factor.log_determinant() - size as f64 * ridge.ln()
    }

    /// The factor of one block on the diagonal, whose inverse is that block's D plus its ridge.
    pub fn block(&self, span: &Range<usize>) -> Cholesky {
        Cholesky::new(span.len(), DEPENDENCE, |i, j| self.matrix.at(span.start + j, span.start + i))
    }

    /// Without one block, which has these `coefs`.
    pub fn without(&self, span: &Range<usize>, coefs: &[f64]) -> BlockRemoval {
        let size = span.len();
        let new_size = self.matrix.width() - size;
        let old_position = |position: usize| if position < span.start { position } else { position + size };
        let edge =
            Matrix::from_fn(size, new_size, |row, column| self.matrix.at(span.start + row, old_position(column)));
        // −Bᵀ, for the block's projection B on the coefficients that stay.
        let negative_projection = inverted(&self.block(span), size).cross(&edge);
        let mut matrix = Matrix::zeros(new_size, new_size);
        for column in 0..new_size {
            let old_column = self.matrix.column(old_position(column));
            let (upper, lower) = matrix.column_mut(column).split_at_mut(span.start);
            upper.copy_from_slice(&old_column[..span.start]);
            lower.copy_from_slice(&old_column[span.end..]);
        }
        matrix.add_product(-1.0, &edge.transposed(), &negative_projection);
        let shifts = negative_projection.dots(coefs).into_iter().map(|shift| -shift).collect();
        BlockRemoval { inverse: Self { matrix }, shifts }
    }
}
