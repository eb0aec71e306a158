//! From a table's columns to a schema's variables.

use std::sync::Arc;

use super::data::{Data, UNSEEN};
use super::{Kind, MISSING, Schema, Table, match_levels};
use crate::Result;

impl Schema {
    /// Reads the `needed` variables from a table, matching columns by name. The others stay empty.
    pub fn encode(&self, table: &Table, needed: impl Fn(u32) -> bool) -> Result<Data> {
        let read = |id: u32| -> Result<Arc<Vec<f64>>> {
            if !needed(id) {
                return Ok(Arc::default());
            }
            let (variable, column) = (self.variable(id), table.column(&self.column_of(id).name)?);
            Ok(match (variable.levels(), variable.part) {
                (Some(known), _) => {
                    let (codes, found) = column.as_categories();
                    let matched = match_levels(&found, known);
                    let code = |&code: &u32| match code {
                        MISSING => f64::NAN,
                        code => matched[code as usize].map_or(UNSEEN, f64::from),
                    };
                    Arc::new(codes.iter().map(code).collect())
                }
                (None, Some(part)) => Arc::new(column.as_numbers(Kind::Time)?.iter().map(|&t| part.of(t)).collect()),
                (None, None) => column.as_numbers(Kind::Number)?,
            })
        };
        Ok(Data::new(self.ids().map(read).collect::<Result<_>>()?, table.rows(), self))
    }
}
