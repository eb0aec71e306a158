//! Where a row stands in its file.

use std::fmt;

/// Where a row stands.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Place {
    /// The line of a text file or the row of a sheet, from 1; 0 in Parquet, which has neither.
    pub line: u64,
    /// The position among the data rows, from 1.
    pub row: u64,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.line, self.row) {
            (0, row) => write!(f, "row {row}"),
            (line, 0) => write!(f, "line {line}"),
            (line, row) => write!(f, "line {line} (data row {row})"),
        }
    }
}
