//! Rows as a file holds them, before anything is decided about their columns.

use std::borrow::Cow;
use std::fmt;

use featsmith::table::{date_text, number_text};

/// The type of a Parquet column.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Type {
    Text,
    Integer,
    Unsigned,
    Number,
    Boolean,
    Date,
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
            Self::Time(seconds) => match seconds.rem_euclid(1.0) {
                0.0 => date_text(seconds).into(),
                fraction => {
                    let digits = format!("{:06}", ((fraction * 1e6).round() as u32).min(999_999));
                    let whole = date_text(seconds.floor());
                    format!("{whole}{}.{digits}", if whole.contains('T') { "" } else { "T00:00:00" }).into()
                }
            },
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
}

impl Row {
    /// A row whose cells are consecutive pieces of `text`, if each of `ends` lies between characters.
    pub(crate) fn from_pieces(text: &str, ends: &[usize]) -> Option<Self> {
        let mut start = 0;
        let span = |&end: &usize| Stored::Span(std::mem::replace(&mut start, end as u32), end as u32);
        let whole = ends.iter().all(|&end| text.is_char_boundary(end));
        whole.then(|| Self { text: text.to_owned(), cells: ends.iter().map(span).collect(), place: Place::default() })
    }

    pub(crate) fn push(&mut self, cell: Cell) {
        self.cells.push(match cell {
            Cell::Text(text) => {
                self.text.push_str(text);
                Stored::Span((self.text.len() - text.len()) as u32, self.text.len() as u32)
            }
            Cell::Integer(value) => Stored::Value(Cell::Integer(value)),
            Cell::Number(value) => Stored::Value(Cell::Number(value)),
            Cell::Boolean(value) => Stored::Value(Cell::Boolean(value)),
            Cell::Time(value) => Stored::Value(Cell::Time(value)),
        });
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
        size_of::<Self>() + self.text.capacity() + self.cells.capacity() * size_of::<Stored>()
    }
}
