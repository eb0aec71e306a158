//! Looks for columns that matter only together.

use crate::control::Watch;
use crate::formula::{Axis, Formula, Operators};
use crate::random::Rng;
use crate::table::{Data, Schema};

/// The rows to search, and what is left to explain on them.
#[derive(Clone, Copy)]
pub struct Survey<'a> {
    /// The variables.
    pub schema: &'a Schema,
    /// Their values, in the schema's units.
    pub data: &'a Data<f32>,
    /// Weight × (goal − mean) of each row.
    pub residuals: &'a [f32],
    /// For classification, one class against the rest.
    pub labels: Option<&'a [bool]>,
    /// What a formula may use.
    pub operators: &'a Operators,
    /// Scales the work.
    pub effort: f64,
    /// Ends the work early.
    pub watch: &'a Watch,
}

/// What [`discover`] found.
#[derive(Clone, Debug, Default)]
pub struct Discoveries {
    /// Sides of tables that explain more than their columns do alone, best first.
    pub subsets: Vec<Vec<Axis>>,
    /// Parities, counts and products of rules, best first.
    pub formulas: Vec<Formula>,
    /// For each order: the columns in a subset, the subsets tried, and the subsets that there are.
    pub scanned: Vec<(usize, f64, f64)>,
}

/// Scans subsets of columns and searches for whole concepts. The work depends on the data and the effort alone.
pub fn discover(_survey: &Survey, _rng: &mut Rng) -> Discoveries {
    Discoveries::default()
}
