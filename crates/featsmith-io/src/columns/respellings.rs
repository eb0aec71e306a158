//! Records the cells of a training file that were not read as they stand, so that a model reads them alike anywhere.

use std::collections::{BTreeSet, HashSet};

use featsmith::table::{Kind, Schema, Spellings};

use crate::cells::missing::MissingMarkers;
use crate::rows::cell::Cell;

/// The words that stood for a missing value in one column of numbers, Booleans or dates.
#[derive(Clone, Default)]
pub struct MissingWords(BTreeSet<String>);

impl MissingWords {
    /// Hears that a cell was read as `value`.
    #[inline]
    pub fn note(&mut self, cell: Cell, value: f64) {
        if value.is_nan()
            && let Cell::Text(text) = cell
            && !text.is_empty()
            && !self.0.contains(text)
            && text.trim().parse::<f64>().is_err()
        {
            self.0.insert(text.to_owned());
        }
    }

    pub fn into_spellings(self) -> Spellings {
        Spellings { missing_words: self.0, ..Spellings::default() }
    }
}

/// Gives the input columns of a schema what was `found` in each, and the user's words for a missing value.
pub fn record(schema: &mut Schema, found: impl Fn(&str) -> Option<Spellings>, markers: &MissingMarkers) {
    let inputs = schema.given_columns().len();
    let listed_levels = |column: usize| -> Option<HashSet<String>> {
        schema.tokens_of(column)?;
        Some(schema.variables[schema.variables_of(column).start].levels().unwrap_or_default().iter().cloned().collect())
    };
    let of_texts: Vec<_> = (0..inputs).map(listed_levels).collect();
    for (column, listed) in schema.columns.iter_mut().zip(of_texts).filter(|(column, _)| column.set_aside.is_none()) {
        let mut spellings = found(&column.name).unwrap_or_default();
        // A text that the model does not list may hold a name.
        spellings.levels.retain(|_, level| listed.as_ref().is_none_or(|listed| listed.contains(level)));
        if column.kind == Kind::Number || column.notation.is_some() {
            spellings.missing_numbers = markers.codes().to_vec();
        } else if column.kind == Kind::Category {
            spellings.missing_words.extend(markers.words().iter().cloned());
        }
        column.spellings.extend(spellings);
    }
}
