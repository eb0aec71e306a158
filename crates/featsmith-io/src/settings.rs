//! What the user says about a file.

use crate::cells::spelling::{DateOrder, DecimalMark};

/// The user's word on how to read a file. What is left open is worked out from the file.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The sheet of a workbook: its name, or its number from 1.
    pub sheet: Option<String>,
    /// The byte between cells.
    pub separator: Option<u8>,
    /// The label of a text encoding.
    pub encoding: Option<String>,
    /// The line that holds the column names, from 1.
    pub header_row: Option<u64>,
    /// Whether the first row is data.
    pub no_header: bool,
    /// The decimal mark.
    pub decimal: Option<DecimalMark>,
    /// The order of day and month.
    pub date_order: Option<DateOrder>,
    /// Further words for a missing value.
    pub missing: Vec<String>,
    /// Whether levels that differ only in case stay apart.
    pub keep_case: bool,
}
