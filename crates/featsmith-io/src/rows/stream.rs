//! What every format gives: rows, one after the other.

use std::io;

use featsmith::model::Note;

use super::row::Row;

/// The first rows, comments apart, from which the separator and the header are worked out.
pub const SAMPLE_ROWS: usize = 100;

/// Rows in file order. An error's text follows "cannot read FILE: ".
pub trait RowStream {
    fn next_row(&mut self) -> io::Result<Option<Row>>;

    /// Hears which positions will be looked at. The others may come back empty.
    fn narrow(&mut self, _wanted: &[usize]) {}

    /// The number of rows, if the file states it.
    fn stated_rows(&self) -> Option<usize> {
        None
    }

    /// What the user should hear, once the rows have ended.
    fn take_notes(&mut self) -> Vec<Note> {
        Vec::new()
    }
}

impl RowStream for std::vec::IntoIter<Row> {
    fn next_row(&mut self) -> io::Result<Option<Row>> {
        Ok(self.next())
    }
}
