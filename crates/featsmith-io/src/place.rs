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

/// Counts the lines or cells of some kind, for a note that names the first.
#[derive(Clone, Copy, Default)]
pub struct Occurrences<T> {
    pub count: usize,
    /// Without meaning while the count is 0.
    pub first: T,
}

impl<T> Occurrences<T> {
    pub fn add(&mut self, place: T) {
        if self.count == 0 {
            self.first = place;
        }
        self.count += 1;
    }
}
