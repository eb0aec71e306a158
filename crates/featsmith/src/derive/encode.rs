//! From a table's columns to the values of a schema's variables.

use std::sync::Arc;

use crate::Result;
use crate::memory::claim;
use crate::table::{Column, Data, Kind, MISSING, Origin, Schema, Table, UNSEEN, match_levels, without};

impl Schema {
    /// Reads the `needed` variables from a table, matching columns by name. The others stay empty.
    pub fn encode(&self, table: &Table, needed: impl Fn(u32) -> bool) -> Result<Data> {
        let mut raw = vec![Arc::default(); self.variables.len()];
        let mut bags = Vec::new();
        let ids: Vec<u32> = self.ids().filter(|&id| needed(id)).collect();
        for ids_of_column in ids.chunk_by(|&a, &b| self.variable(a).column == self.variable(b).column) {
            let column = self.column_in(table, ids_of_column[0])?;
            for &id in ids_of_column {
                claim::<f64>(table.rows());
                raw[id as usize] = self.encode_variable(id, &column)?;
                if let Some(vocabulary) = self.variable(id).vocabulary.as_ref().filter(|known| !known.tokens.is_empty())
                {
                    // No export knows the other spellings of whole texts, so tokens are those of the cells as they stand.
                    let is_missing = |row: usize| column.is_missing(row);
                    bags.push((id, Arc::new(vocabulary.bags(table.column(&column.name)?, is_missing))));
                }
            }
        }
        Ok(Data::new(raw, table.rows(), self).with_bags(bags))
    }

    /// One variable's numbers or codes, from its column.
    fn encode_variable(&self, id: u32, column: &Column) -> Result<Arc<Vec<f64>>> {
        if let Some(known) = self.variable(id).levels() {
            return Ok(Arc::new(level_codes(column, known, self.hides_rare_levels(id))));
        }
        match self.origin(id) {
            // What is worked out from other rows has joined the table as a column.
            Origin::Given(_) | Origin::Past(..) | Origin::Related(..) => column.as_numbers(Kind::Number),
            Origin::Tokens(_) => Ok(Arc::new(
                (0..column.rows()).map(|row| if column.is_missing(row) { f64::NAN } else { 0.0 }).collect(),
            )),
            Origin::DatePart(_, part) => {
                let times = column.as_numbers(Kind::Time)?;
                let times = without(&times, &self.column_of(id).spellings.missing_times);
                Ok(Arc::new(times.iter().map(|&time| part.of(time)).collect()))
            }
        }
    }
}

/// Each cell's position among the `known` levels, or else [`UNSEEN`]. A missing cell is NaN. Where levels
/// `are_hidden`, each gets a negative code of its own, so that its rows can still be found to be one entity.
fn level_codes(column: &Column, known: &[String], are_hidden: bool) -> Vec<f64> {
    let (codes, found) = column.as_categories();
    let matched = match_levels(&found, known);
    let recode = |&code: &u32| match code {
        MISSING => f64::NAN,
        code => matched[code as usize].map_or(if are_hidden { UNSEEN - f64::from(code) } else { UNSEEN }, f64::from),
    };
    codes.iter().map(recode).collect()
}
