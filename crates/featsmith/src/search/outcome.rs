//! The outcome of a fit, a refit or a change of size.

use crate::model::{Model, Override};

/// What a fit returns.
#[derive(Clone, Debug)]
pub struct Fit {
    /// The model. Its evidence says whether the fit was cut short.
    pub model: Model,
    /// Cross-fitted values for transforming the training table itself.
    pub overrides: Vec<Override>,
}
