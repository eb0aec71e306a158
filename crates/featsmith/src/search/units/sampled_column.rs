//! A column on a sample of the rows, as the groups of its values.

use crate::search::problem::Problem;
use crate::table::{Partition, gather};

/// Fewer repeated values make a category.
pub(super) const FEWEST_ENTITIES: usize = 50;

/// A column, or the instant of a date, on a sample of the rows in random order.
pub(super) struct SampledColumn<'a> {
    pub variable: u32,
    pub name: &'a str,
    /// `None` for a category.
    pub numbers: Option<Vec<f64>>,
    /// The rows of each value.
    pub values: Partition,
    /// How many values have several rows.
    pub repeated: usize,
}

impl<'a> SampledColumn<'a> {
    pub fn new(problem: &'a Problem, variable: u32, rows: &[u32]) -> Self {
        let cells = gather(problem.data.raw(variable), rows);
        let values = Partition::by_values(&cells);
        let is_number = problem.schema.variable(variable).levels().is_none();
        Self {
            variable,
            name: &problem.schema.column_of(variable).name,
            numbers: is_number.then_some(cells),
            repeated: values.repeated(),
            values,
        }
    }
}
