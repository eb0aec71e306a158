//! Each format as a stream of raw rows.

pub mod foreign;
pub mod parquet;
pub mod text;
pub mod workbook;

use std::cell::Cell;
use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use arrow_schema::{DataType, FieldRef, TimeUnit};
use featsmith::model::Note;

use crate::{Row, limits};

/// One column of a file.
#[derive(Clone, Debug, Default)]
pub struct Heading {
    pub name: String,
    /// Its cell in each row.
    pub position: usize,
    /// Whether the file declares its values to be levels, though some are numbers.
    pub is_coded: bool,
    /// Whether it holds lists or records, which are no input. Its cells are empty.
    pub is_nested: bool,
    /// Its type, if it can be copied from Parquet to Parquet as it is.
    pub arrow: Option<FieldRef>,
}

impl Heading {
    pub fn new(name: impl Into<String>, position: usize) -> Self {
        Self { name: name.into(), position, ..Self::default() }
    }

    fn arrow_type(&self) -> Option<&DataType> {
        self.arrow.as_ref().map(|field| field.data_type())
    }

    /// The zone that the file names for the column. Its cells are then instants, in UTC.
    pub fn zone(&self) -> Option<&str> {
        if let Some(DataType::Timestamp(_, zone)) = self.arrow_type() { zone.as_deref() } else { None }
    }

    /// For a column of durations, whose cells are seconds: how many of the file's own unit make one.
    pub fn ticks_per_second(&self) -> Option<f64> {
        let Some(DataType::Duration(unit)) = self.arrow_type() else { return None };
        Some(match unit {
            TimeUnit::Second => 1.0,
            TimeUnit::Millisecond => 1e3,
            TimeUnit::Microsecond => 1e6,
            TimeUnit::Nanosecond => 1e9,
        })
    }
}

/// Rows in file order. An error's text follows "cannot read FILE: ".
pub trait Rows {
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

impl Rows for std::vec::IntoIter<Row> {
    fn next_row(&mut self) -> io::Result<Option<Row>> {
        Ok(self.next())
    }
}

pub fn at_line(line: u64, problem: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!("line {line} {problem}"))
}

fn check_columns(count: usize) -> io::Result<()> {
    let refusal = || io::Error::other(format!("it has more than the limit of {} columns", limits::COLUMNS));
    (count <= limits::COLUMNS).then_some(()).ok_or_else(refusal)
}

thread_local! {
    static IS_GUARDED: Cell<bool> = const { Cell::new(false) };
}

/// Keeps a guarded decoder's panic from being printed. The hook belongs to the whole process, so it is set only once.
fn silence_guarded_panics() {
    static SET_HOOK: Once = Once::new();
    SET_HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_GUARDED.get() {
                usual(panic);
            }
        }));
    });
}

/// Runs a decoder of another crate, which may panic on a damaged file.
pub fn guarded<T>(format: &str, decode: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    silence_guarded_panics();
    let was_guarded = IS_GUARDED.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(decode));
    IS_GUARDED.set(was_guarded);
    outcome.unwrap_or_else(|_| Err(io::Error::other(format!("the {format} is damaged"))))
}
