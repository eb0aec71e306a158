//! Each format as a stream of raw rows.

pub mod delimited;
pub mod parquet;
pub mod workbook;

use std::io;
use std::panic::{self, AssertUnwindSafe};

use crate::Row;

/// Rows in file order, titles and blanks included. An error's text follows "cannot read FILE: ".
pub trait Rows {
    fn next_row(&mut self) -> io::Result<Option<Row>>;

    /// Hears which positions will be looked at. The others may come back empty.
    fn narrow(&mut self, _wanted: &[usize]) {}

    /// The number of rows, if the file states it.
    fn stated_rows(&self) -> Option<usize> {
        None
    }

    /// The first line that was not UTF-8 and was read as Windows-1252.
    fn legacy_line(&self) -> Option<u64> {
        None
    }
}

impl Rows for std::vec::IntoIter<Row> {
    fn next_row(&mut self) -> io::Result<Option<Row>> {
        Ok(self.next())
    }
}

/// Runs a decoder of another crate, which may panic on a damaged file.
fn guarded<T>(format: &str, decode: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    let hook = panic::take_hook();
    panic::set_hook(Box::new(|_| {}));
    let outcome = panic::catch_unwind(AssertUnwindSafe(decode));
    panic::set_hook(hook);
    outcome.unwrap_or_else(|_| Err(io::Error::other(format!("the {format} is damaged"))))
}
