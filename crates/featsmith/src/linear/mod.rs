//! Linear models and their solvers.

mod cholesky;
mod descent;
mod equation;
pub mod glm;
pub mod gram;
pub mod lasso;
pub mod newton;
mod path;
pub mod penalised;
pub mod projection;
mod shapley;
mod sharpen;
mod statistics;
pub mod stepwise;

pub use self::cholesky::Cholesky;
pub use self::equation::{Linear, Term};
pub use self::statistics::Statistics;
