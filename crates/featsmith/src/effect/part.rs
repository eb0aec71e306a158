//! One term of a linear predictor, as a formula.

use crate::formula::Formula;

/// A feature, and what its last fit must know of it.
pub struct Part {
    /// The feature.
    pub formula: Formula,
    /// Its coefficient.
    pub coef: f64,
    /// The precision of the prior on that coefficient, as a share of the rows' own.
    pub shrinkage: f64,
    /// Whether it must stay.
    pub is_fixed: bool,
}
