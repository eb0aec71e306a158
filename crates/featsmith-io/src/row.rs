//! Rows as a file holds them, before anything is decided about their columns.

use std::borrow::Cow;
use std::fmt;
use std::rc::Rc;

use featsmith::table::{date_text, number_text};

use crate::formats::parquet::Batch;

/// The type of a column that is written to Parquet.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Type {
    Text,
    Integer,
    Number,
    Boolean,
    Time,
}

/// One cell. CSV has only text; workbooks and Parquet have the other kinds too.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell<'a> {
    /// Text, which is empty for a cell without a value.
    Text(&'a str),
    /// A whole number, which may be too long for `f64`.
    Integer(i64),
    /// A number.
    Number(f64),
    /// True or false.
    Boolean(bool),
    /// Seconds since 1970.
    Time(f64),
    /// A month, a week or the like, as pandas stores it.
    Period {
        /// Seconds since 1970.
        start: f64,
        /// The count of such periods since 1970, which is its value as a number.
        ordinal: i64,
    },
}

impl<'a> Cell<'a> {
    /// A cell without a value.
    pub const EMPTY: Self = Self::Text("");

    /// The cell as a CSV file would spell it.
    pub fn text(self) -> Cow<'a, str> {
        match self {
            Self::Text(text) => text.into(),
            Self::Integer(value) => value.to_string().into(),
            Self::Number(value) | Self::Time(value) if value.is_nan() => "".into(),
            Self::Number(value) => number_text(value).into(),
            Self::Boolean(value) => if value { "true" } else { "false" }.into(),
            Self::Time(seconds) | Self::Period { start: seconds, .. } => {
                let micros = ((seconds.rem_euclid(1.0) * 1e6).round() as u32).min(999_999);
                time_text(seconds.floor(), 1000 * micros, false).into()
            }
        }
    }

    /// The cell without the spaces or NULs that pad it.
    #[inline]
    pub fn trimmed(self) -> Self {
        match self {
            Self::Text(text) => Self::Text(trim(text)),
            other => other,
        }
    }

    /// Whether it holds nothing but padding.
    pub fn is_blank(self) -> bool {
        self.trimmed() == Self::EMPTY
    }
}

/// A time in ISO 8601. Midnight is its date alone, unless it is to come `with_clock`.
pub(crate) fn time_text(whole_seconds: f64, nanos: u32, with_clock: bool) -> String {
    let whole = date_text(whole_seconds);
    let clock = if (with_clock || nanos > 0) && !whole.contains('T') { "T00:00:00" } else { "" };
    match nanos {
        0 => whole + clock,
        _ if nanos.is_multiple_of(1000) => format!("{whole}{clock}.{:06}", nanos / 1000),
        _ => format!("{whole}{clock}.{nanos:09}"),
    }
}

#[inline]
pub(crate) fn trim(text: &str) -> &str {
    match text.as_bytes() {
        [first, .., last] if first.is_ascii_graphic() && last.is_ascii_graphic() => text,
        _ => text.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\0' | '\u{feff}' | '\u{200b}')),
    }
}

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

#[derive(Clone, Copy, Debug)]
enum Stored {
    /// A span of the row's text.
    Span(u32, u32),
    Value(Cell<'static>),
}

/// One row's cells. All of its text shares one buffer.
#[derive(Clone, Debug, Default)]
pub struct Row {
    text: String,
    cells: Vec<Stored>,
    /// Where it stands.
    pub place: Place,
    /// In Parquet, the columns that it was decoded from and its position in them, for copying values as they are.
    pub(crate) origin: Option<(Rc<Batch>, usize)>,
}

impl Row {
    /// A row whose cells are consecutive pieces of `text`.
    pub(crate) fn from_pieces(text: &str, ends: &[usize]) -> Self {
        let mut start = 0;
        let span = |&end: &usize| Stored::Span(std::mem::replace(&mut start, end as u32), end as u32);
        Self { text: text.to_owned(), cells: ends.iter().map(span).collect(), ..Self::default() }
    }

    pub(crate) fn push(&mut self, cell: Cell) {
        self.set(self.width(), cell);
    }

    /// Puts a cell at a position, with empty ones before it where the row is shorter.
    pub(crate) fn set(&mut self, position: usize, cell: Cell) {
        if position >= self.width() {
            self.cells.resize(position + 1, Stored::Span(0, 0));
        }
        self.cells[position] = match cell {
            Cell::Text(text) => {
                self.text.push_str(text);
                Stored::Span((self.text.len() - text.len()) as u32, self.text.len() as u32)
            }
            Cell::Integer(value) => Stored::Value(Cell::Integer(value)),
            Cell::Number(value) => Stored::Value(Cell::Number(value)),
            Cell::Boolean(value) => Stored::Value(Cell::Boolean(value)),
            Cell::Time(value) => Stored::Value(Cell::Time(value)),
            Cell::Period { start, ordinal } => Stored::Value(Cell::Period { start, ordinal }),
        };
    }

    /// The same for a whole number, which is text where that alone keeps its digits.
    pub(crate) fn set_whole(&mut self, position: usize, value: i128) {
        match value.try_into() {
            Ok(value) => self.set(position, Cell::Integer(value)),
            Err(_) => self.set(position, Cell::Text(&value.to_string())),
        }
    }

    /// A cell, which is empty beyond the end of the row.
    #[inline]
    pub fn get(&self, position: usize) -> Cell<'_> {
        match self.cells.get(position) {
            Some(&Stored::Span(start, end)) => Cell::Text(&self.text[start as usize..end as usize]),
            Some(&Stored::Value(cell)) => cell,
            None => Cell::EMPTY,
        }
    }

    /// A value of Parquet with all its digits, where its cell would round it.
    pub(crate) fn exact_text(&self, position: usize) -> Option<String> {
        self.origin.as_ref().and_then(|(batch, row)| batch.exact_text(position, *row))
    }

    pub(crate) fn width(&self) -> usize {
        self.cells.len()
    }

    /// The cells that hold something, without their padding, and their positions.
    pub(crate) fn filled(&self) -> impl Iterator<Item = (usize, Cell<'_>)> {
        (0..self.width()).map(|position| (position, self.get(position).trimmed())).filter(|pair| pair.1 != Cell::EMPTY)
    }

    pub(crate) fn is_blank(&self) -> bool {
        self.filled().next().is_none()
    }

    /// The memory that it takes.
    pub(crate) fn bytes(&self) -> usize {
        let shared = self.origin.as_ref().map_or(0, |(batch, _)| batch.row_bytes);
        shared + size_of::<Self>() + self.text.capacity() + self.cells.capacity() * size_of::<Stored>()
    }
}
