//! One row of cells.

use std::rc::Rc;

use arrow_array::ArrayRef;

use super::cell::Cell;
use crate::message::quoted;
use crate::place::Place;

#[derive(Clone, Copy, Debug)]
enum Stored {
    /// A span of the row's text.
    Span(u32, u32),
    Value(Cell<'static>),
}

/// Some rows as Arrow holds them.
#[derive(Debug)]
pub struct ArrowBatch {
    /// By position; `None` where a column was not decoded.
    pub columns: Vec<Option<ArrayRef>>,
    /// One row's share of their memory.
    pub row_bytes: usize,
}

/// A row among those that Arrow holds.
#[derive(Clone, Debug)]
pub struct ArrowRow {
    pub batch: Rc<ArrowBatch>,
    pub index: usize,
}

/// One row's cells. All of its text shares one buffer.
#[derive(Clone, Debug, Default)]
pub struct Row {
    text: String,
    cells: Vec<Stored>,
    /// Where it stands.
    pub place: Place,
    /// In Parquet, what it was decoded from, for copying values as they are.
    pub(crate) origin: Option<ArrowRow>,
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

    pub(crate) fn width(&self) -> usize {
        self.cells.len()
    }

    /// The cells that hold something, without their padding, and their positions.
    pub(crate) fn filled(&self) -> impl Iterator<Item = (usize, Cell<'_>)> {
        (0..self.width())
            .map(|position| (position, self.get(position).trimmed()))
            .filter(|&(_, cell)| cell != Cell::EMPTY)
    }

    pub(crate) fn is_blank(&self) -> bool {
        self.filled().next().is_none()
    }

    /// The start of its text, for a message.
    pub(crate) fn excerpt(&self) -> String {
        let texts: Vec<_> = self.filled().take(20).map(|(_, cell)| cell.text()).collect();
        quoted(&texts.join(" "))
    }

    /// The memory that it takes.
    pub(crate) fn bytes(&self) -> usize {
        let shared = self.origin.as_ref().map_or(0, |origin| origin.batch.row_bytes);
        shared + size_of::<Self>() + self.text.capacity() + self.cells.capacity() * size_of::<Stored>()
    }
}
