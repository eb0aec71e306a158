//! What a search for interactions is given.

use crate::control::Watch;
use crate::formula::Operators;
use crate::table::{Data, Schema};

/// The rows to search, and what is left to explain on them.
#[derive(Clone, Copy)]
pub struct Survey<'a> {
    /// The variables.
    pub schema: &'a Schema,
    /// Their values, in the schema's units.
    pub data: &'a Data<f32>,
    /// Weight × (response − mean) of each row.
    pub residuals: &'a [f32],
    /// For classification, one class against the rest.
    pub labels: Option<&'a [bool]>,
    /// Whether to scan subsets of columns.
    pub scans: bool,
    /// Whether to search for whole concepts.
    pub concepts: bool,
    /// What a formula may use.
    pub operators: &'a Operators,
    /// The most nodes in a formula.
    pub max_complexity: usize,
    /// Scales the work.
    pub effort: f64,
    /// Ends the work early.
    pub watch: &'a Watch,
}
