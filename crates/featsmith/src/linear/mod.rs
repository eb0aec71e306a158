//! Matrices and linear models.

mod cholesky;
mod equation;
mod matrix;
pub mod newton;

pub use self::cholesky::Cholesky;
pub use self::equation::{Linear, Link, Term};
pub use self::matrix::Matrix;
