//! A dense matrix stored by column.

use serde::{Deserialize, Serialize};

use super::gather;
use crate::memory::claim;
use crate::vector::{add_scaled, dot, vectorised};

/// The most rows or columns of a thin product, and the most multiplications of a tiny one.
const THIN: usize = 3;
const TINY: usize = 500;

/// `f64` values, one column after another.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Matrix {
    rows: usize,
    width: usize,
    values: Vec<f64>,
}

impl Clone for Matrix {
    fn clone(&self) -> Self {
        claim::<f64>(self.values.len());
        Self { values: self.values.clone(), ..*self }
    }
}

impl Matrix {
    /// All zeros.
    pub fn zeros(rows: usize, width: usize) -> Self {
        claim::<f64>(rows.saturating_mul(width));
        Self { rows, width, values: vec![0.0; rows * width] }
    }

    /// From columns of `rows` values each.
    pub fn from_columns<C: AsRef<[f64]>>(rows: usize, columns: impl IntoIterator<Item = C>) -> Self {
        let mut matrix = Self::zeros(rows, 0);
        for column in columns {
            matrix.push(column.as_ref());
        }
        matrix
    }

    /// Appends a column.
    pub fn push(&mut self, column: &[f64]) {
        assert_eq!(column.len(), self.rows);
        if self.values.len() + self.rows > self.values.capacity() {
            // The storage doubles.
            claim::<f64>(self.values.capacity().max(self.rows));
        }
        self.values.extend_from_slice(column);
        self.width += 1;
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn width(&self) -> usize {
        self.width
    }

    /// Whether the shape agrees with the values, which a damaged file may break.
    pub fn is_valid(&self) -> bool {
        self.rows.checked_mul(self.width) == Some(self.values.len())
    }

    /// One value.
    #[inline]
    pub fn at(&self, row: usize, column: usize) -> f64 {
        self.values[column * self.rows + row]
    }

    /// One column.
    #[inline]
    pub fn column(&self, column: usize) -> &[f64] {
        &self.values[column * self.rows..][..self.rows]
    }

    /// One column, to write.
    #[inline]
    pub fn column_mut(&mut self, column: usize) -> &mut [f64] {
        &mut self.values[column * self.rows..][..self.rows]
    }

    /// The columns in order.
    pub fn columns(&self) -> impl Iterator<Item = &[f64]> {
        (0..self.width).map(|column| self.column(column))
    }

    /// The columns in order, to write.
    pub fn columns_mut(&mut self) -> impl Iterator<Item = &mut [f64]> {
        let rows = self.rows;
        let mut rest = &mut self.values[..];
        (0..self.width).map(move |_| rest.split_off_mut(..rows).unwrap_or_default())
    }

    /// All values, one column after another.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// All values, to write.
    pub fn values_mut(&mut self) -> &mut [f64] {
        &mut self.values
    }

    /// As [`Matrix::values`], without a copy.
    pub fn into_values(self) -> Vec<f64> {
        self.values
    }

    /// The given rows, in the given order.
    pub fn take(&self, rows: &[u32]) -> Self {
        Self::from_columns(rows.len(), self.columns().map(|column| gather(column, rows)))
    }

    /// Columns of `rows` values, one after another, cut into runs of `size` rows so that threads can fill them.
    pub fn blocks_of(values: &mut [f64], rows: usize, size: usize) -> Vec<Vec<&mut [f64]>> {
        let mut blocks: Vec<Vec<&mut [f64]>> = (0..rows.div_ceil(size)).map(|_| Vec::new()).collect();
        for column in values.chunks_mut(rows.max(1)) {
            for (block, part) in blocks.iter_mut().zip(column.chunks_mut(size)) {
                block.push(part);
            }
        }
        blocks
    }

    /// `self += factor · other`, for a matrix of the same shape.
    pub fn add_times(&mut self, factor: f64, other: &Self) {
        for (value, added) in self.values.iter_mut().zip(&other.values) {
            *value += factor * added;
        }
    }

    /// Multiplies each row by its factor.
    pub fn scale_rows(&mut self, factors: &[f64]) {
        for column in self.columns_mut() {
            for (value, factor) in column.iter_mut().zip(factors) {
                *value *= factor;
            }
        }
    }

    /// The matrix with any offsets added to its first column.
    pub fn shifted(mut self, offsets: Option<&[f64]>) -> Self {
        let first_column = &mut self.values[..self.rows];
        for (value, offset) in first_column.iter_mut().zip(offsets.unwrap_or(&[])) {
            *value += offset;
        }
        self
    }

    /// The matrix whose entry in each row and column is `entry(row, column)`.
    pub fn from_fn(rows: usize, width: usize, entry: impl Fn(usize, usize) -> f64) -> Self {
        let mut out = Self::zeros(rows, width);
        for column in 0..width {
            for (row, value) in out.column_mut(column).iter_mut().enumerate() {
                *value = entry(row, column);
            }
        }
        out
    }

    /// selfᵀ.
    pub fn transposed(&self) -> Self {
        Self::from_fn(self.width, self.rows, |row, column| self.at(column, row))
    }

    /// selfᵀ · vector.
    pub fn dots(&self, vector: &[f64]) -> Vec<f64> {
        let mut dots = vec![0.0; self.width];
        self.write_dots(vector, &mut dots);
        dots
    }

    /// self · coefs: the sum of the columns, each times its coefficient.
    pub fn combination(&self, coefs: &[f64]) -> Vec<f64> {
        let mut sum = vec![0.0; self.rows];
        self.add_combination(1.0, coefs, &mut sum);
        sum
    }

    /// selfᵀ · other.
    pub fn cross(&self, other: &Self) -> Self {
        assert!(self.rows == other.rows);
        let mut out = Self::zeros(self.width, other.width);
        if is_thin(self.width, self.rows, other.width) {
            for column in 0..other.width {
                self.write_dots(other.column(column), out.column_mut(column));
            }
        } else {
            out.multiply(1.0, self.as_transposed_operand(), other, 0.0);
        }
        out
    }

    /// `self += factor · a · b`, where `self` and `a` may be greater than they need be: their upper left corners serve.
    pub fn add_product(&mut self, factor: f64, a: &Self, b: &Self) {
        if !is_thin(a.rows.min(self.rows), b.rows, b.width) && b.rows > THIN {
            return self.multiply(factor, a.as_operand(), b, 1.0);
        }
        for column in 0..b.width {
            a.add_combination(factor, b.column(column), self.column_mut(column));
        }
    }

    fn write_dots(&self, vector: &[f64], dots: &mut [f64]) {
        vectorised(
            #[inline(always)]
            || {
                for (product, column) in dots.iter_mut().zip(self.columns()) {
                    *product = dot(column, vector);
                }
            },
        );
    }

    fn add_combination(&self, factor: f64, coefs: &[f64], sum: &mut [f64]) {
        vectorised(
            #[inline(always)]
            || {
                for (column, &coef) in self.columns().zip(coefs) {
                    add_scaled(sum, factor * coef, column);
                }
            },
        );
    }

    fn as_operand(&self) -> LeftOperand<'_> {
        LeftOperand {
            matrix: self,
            rows: self.rows,
            width: self.width,
            row_stride: 1,
            column_stride: self.rows as isize,
        }
    }

    fn as_transposed_operand(&self) -> LeftOperand<'_> {
        LeftOperand {
            matrix: self,
            rows: self.width,
            width: self.rows,
            row_stride: self.rows as isize,
            column_stride: 1,
        }
    }

    /// `self = kept · self + factor · left · right`.
    #[allow(unsafe_code)]
    fn multiply(&mut self, factor: f64, left: LeftOperand, right: &Self, kept: f64) {
        assert!(left.width >= right.rows && self.width >= right.width);
        assert!(left.matrix.is_valid() && right.is_valid() && self.is_valid());
        let rows = left.rows.min(self.rows);
        // SAFETY: the shapes and strides stay within the three buffers, and `self` overlaps neither input.
        unsafe {
            matrixmultiply::dgemm(
                rows,
                right.rows,
                right.width,
                factor,
                left.matrix.values.as_ptr(),
                left.row_stride,
                left.column_stride,
                right.values.as_ptr(),
                1,
                right.rows as isize,
                kept,
                self.values.as_mut_ptr(),
                1,
                self.rows as isize,
            );
        }
    }
}

/// Whether a product uses its values too seldom to pay for the library's copies of them.
fn is_thin(rows: usize, inner: usize, columns: usize) -> bool {
    rows.min(columns) <= THIN || rows * inner * columns <= TINY
}

/// A matrix or its transpose, as the left side of a product.
struct LeftOperand<'a> {
    matrix: &'a Matrix,
    rows: usize,
    width: usize,
    /// How far apart the values of two neighbouring rows lie.
    row_stride: isize,
    /// The same for columns.
    column_stride: isize,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn products_of_every_shape_equal_their_sums() {
        let whole = |rows, width| Matrix::from_fn(rows, width, |row, column| ((3 * row + 5 * column) % 7) as f64 - 3.0);
        for (rows, inner, columns) in
            [(40, 40, 1), (2, 30, 30), (40, 2, 40), (5, 5, 5), (20, 21, 22), (0, 4, 4), (4, 0, 4)]
        {
            let (a, b) = (whole(rows, inner), whole(inner, columns));
            let entry = |row, column| (0..inner).map(|k| a.at(row, k) * b.at(k, column)).sum();
            let expected = Matrix::from_fn(rows, columns, entry);
            assert_eq!(a.transposed().cross(&b), expected);
            let mut found = Matrix::zeros(rows, columns);
            found.add_product(1.0, &whole(rows + 2, inner + 2), &b);
            assert_eq!(found, expected);
        }
    }
}
