//! Shrunk effects: tables whose cells are fitted to the target under one Gaussian prior.

mod cells;
mod table;

pub use self::cells::{CellSum, CellSums, MOST_KEYS, Prior};
pub use self::table::{as_effect, effect_parts, out_of_fold, ridge_share, shorten_table};
