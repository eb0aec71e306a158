//! Learns how one column of the training table is read.

use super::special::{Ends, special_values};
use super::zoned::on_clock;
use super::{Column, ColumnInfo, Kind, Notation, SetAside, Spellings, Zone, sorted_levels, stats};
use crate::Result;

/// Below this many rows, distinct values say nothing about a column being an identifier.
const ROWS_TO_SPOT_IDS: usize = 30;

/// What is settled about a column before its cells are looked at.
#[derive(Clone, Copy)]
pub(crate) struct Declared {
    pub is_ignored: bool,
    /// Such a column is never taken for an ID or for free text.
    pub is_categorical: bool,
    /// Whether to look for a [`Notation`].
    pub may_be_times: bool,
}

impl ColumnInfo {
    /// What a column holds, and the column with any times on its clock.
    pub(crate) fn learn(column: &Column, declared: Declared) -> Result<(Self, Column)> {
        let set_aside = if declared.is_ignored {
            Some(SetAside::Ignored)
        } else if declared.is_categorical {
            None
        } else {
            uninformative(column)
        };
        // Times as text are often all distinct, so only its name can make such a column an ID.
        let is_open = set_aside.is_none_or(|why| why.is_guess() && !named_like_an_id(&column.name));
        let seeks_notation = is_open && !declared.is_categorical && declared.may_be_times;
        let notation = if seeks_notation { Notation::of(column) } else { None };
        let set_aside = if notation.is_some() { None } else { set_aside };
        let zone = Zone::of(column);
        let column = if notation.is_some() || zone.is_some() {
            on_clock(column, notation, zone.as_ref())?
        } else {
            column.clone()
        };
        let info = Self {
            name: column.name.clone(),
            kind: column.kind(),
            set_aside,
            missing: (0..column.rows()).filter(|&row| column.is_missing(row)).count(),
            zone,
            notation,
            special_values: Vec::new(),
            are_special_values_given: false,
            spellings: Spellings::default(),
        };
        Ok((info, column))
    }

    /// Finds the numbers that stand for no amount, or the times that stand for no date.
    pub(crate) fn learn_stand_ins(&mut self, cells: &[f64]) {
        match self.kind {
            Kind::Number => self.special_values = special_values(cells),
            Kind::Time => self.spellings.missing_times = Ends::of(cells).stand_in_dates(),
            Kind::Boolean | Kind::Category => {}
        }
    }
}

/// Spots columns that name rows instead of describing them.
fn uninformative(column: &Column) -> Option<SetAside> {
    let present = (0..column.rows()).filter(|&row| !column.is_missing(row)).count();
    if present < ROWS_TO_SPOT_IDS {
        return None;
    }
    match column.kind() {
        Kind::Category => {
            let (codes, levels) = column.as_categories();
            let levels = sorted_levels(&codes, &levels);
            let words: usize = levels.iter().map(|level| level.split_whitespace().count()).sum();
            if 2 * levels.len() > present && words >= 4 * levels.len() {
                Some(SetAside::FreeText)
            } else if 10 * levels.len() >= 9 * present {
                Some(SetAside::Identifier)
            } else {
                None
            }
        }
        // Distinct integers may as well be prices or a time step, so the name must agree.
        Kind::Number if named_like_an_id(&column.name) => {
            let values = stats::sorted(&column.as_numbers(Kind::Number).ok()?);
            let are_distinct = values.windows(2).all(|pair| pair[0] < pair[1]);
            (are_distinct && values.iter().all(|value| value.fract() == 0.0)).then_some(SetAside::Identifier)
        }
        _ => None,
    }
}

pub(crate) fn named_like_an_id(name: &str) -> bool {
    let lower = name.to_lowercase();
    let last_word = lower.rsplit(|c: char| !c.is_alphanumeric()).next().unwrap_or("");
    ["id", "key", "index", "row", "rowid", "uid"].contains(&last_word)
        || lower == "unnamed: 0"
        || name.ends_with("Id")
        || name.ends_with("ID")
}
