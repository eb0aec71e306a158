//! Reads ahead, to see where a table begins and whether it goes on.

use std::collections::VecDeque;
use std::io;

use featsmith::model::Note;

use super::header::header_over_row_names;
use super::shape::{TableShape, is_marked};
use super::stack::{MARGIN_ROWS, Stack};
use crate::limits;
use crate::rows::cell::Cell;
use crate::rows::row::Row;
use crate::rows::stream::{RowStream, SAMPLE_ROWS};

/// What else the rows under a row of totals may begin with.
const SUMMARIES: [&str; 12] =
    ["mean", "average", "avg", "median", "min", "max", "minimum", "maximum", "count", "std", "sd", "stdev"];

/// Raw rows, some of which were read ahead.
pub struct Lookahead {
    pub rows: Stack,
    pub ahead: VecDeque<Row>,
}

impl Lookahead {
    pub fn pull(&mut self) -> io::Result<Option<Row>> {
        self.ahead.pop_front().map_or_else(|| self.rows.next_row(), |row| Ok(Some(row)))
    }

    /// Reads the first rows.
    pub fn sample(&mut self) -> io::Result<()> {
        let (mut bytes, mut unmarked) = (0, 0);
        while unmarked < SAMPLE_ROWS
            && self.ahead.len() < MARGIN_ROWS
            && bytes < 2 * limits::ROW_BYTES
            && let Some(row) = self.rows.next_row()?
        {
            if unmarked > 0 || !row.is_blank() {
                (bytes, unmarked) = (bytes + row.bytes(), unmarked + usize::from(!is_marked(&row)));
                self.ahead.push_back(row);
            }
        }
        Ok(())
    }

    /// Moves a header that has no name for the first column over the others.
    pub fn align_header(&mut self) -> Option<Note> {
        let filled: Vec<&Row> = self.ahead.iter().filter(|row| !row.is_blank()).collect();
        let header = filled[header_over_row_names(&filled)?];
        let mut moved = Row::default();
        moved.place = header.place;
        header.filled().for_each(|(position, name)| moved.set(position + 1, name));
        let line = moved.place.line;
        *self.ahead.iter_mut().find(|row| row.place.line == line)? = moved;
        Some(Note::remark(format!("line {line} has a name too few, so the first column was taken for the rows' names")))
    }

    /// The line of the first row after the next that shows the table to go on. With `None`, all the rest is ahead.
    pub fn next_data(&mut self, shape: &TableShape) -> io::Result<Option<u64>> {
        let (mut position, mut bytes) = (1, 0);
        loop {
            if position == self.ahead.len() {
                self.ahead.extend(self.rows.next_row()?);
            }
            let Some(row) = self.ahead.get(position) else { return Ok(None) };
            (position, bytes) = (position + 1, bytes + row.bytes());
            let is_data = shape.is_data(row) && !shape.is_comment(row) && !is_summary(row);
            if is_data || position > MARGIN_ROWS || bytes > limits::ROW_BYTES {
                return Ok(Some(row.place.line));
            }
        }
    }
}

fn is_summary(row: &Row) -> bool {
    let Some((_, Cell::Text(label))) = row.filled().next() else { return false };
    SUMMARIES.iter().any(|word| word.eq_ignore_ascii_case(label.trim_end_matches([':', '.'])))
}
