//! Matrices and linear models.

mod cholesky;
mod descent;
mod equation;
pub mod gram;
pub mod lasso;
mod matrix;
pub mod newton;
mod path;
pub mod penalised;
pub mod vector;

pub use self::cholesky::Cholesky;
pub use self::equation::{Linear, Link, Term};
pub use self::matrix::Matrix;
