//! Text with a separator: CSV, TSV and their kin.

use std::io::{self, Read};

use csv_core::ReadRecordResult;

use super::lines::{Lines, first_line, too_long, too_wide};
use crate::limits;
use crate::message::at_line;
use crate::rows::cell::Cell;
use crate::rows::row::Row;
use crate::rows::stream::RowStream;

pub struct Delimited {
    lines: Lines,
    parser: csv_core::Reader,
    text: Vec<u8>,
    ends: Vec<usize>,
}

impl Delimited {
    pub fn new(bytes: Box<dyn Read>, separator: u8) -> Self {
        let parser = csv_core::ReaderBuilder::new().delimiter(separator).build();
        Self { lines: Lines::new(bytes), parser, text: vec![0; 1024], ends: vec![0; 64] }
    }

    /// Whether a row has had more cells than the limit.
    pub fn is_too_wide(&self) -> bool {
        self.ends.len() > limits::COLUMNS
    }

    /// Parses one record into `text` and `ends`, and returns its number of cells.
    fn record(&mut self) -> io::Result<usize> {
        let line = self.lines.line;
        let (mut length, mut cells) = (0, 0);
        loop {
            let input = self.lines.ahead()?;
            if input.is_empty() {
                return Err(at_line(line, "opens a quote that is never closed"));
            }
            let (state, read, written, ended) =
                self.parser.read_record(input, &mut self.text[length..], &mut self.ends[cells..]);
            self.lines.consume(read);
            (length, cells) = (length + written, cells + ended);
            let ends = || self.ends[..cells].iter().copied().chain([length]);
            if length > limits::CELL_BYTES
                && ends().zip([0].into_iter().chain(ends())).any(|(end, start)| end - start > limits::CELL_BYTES)
            {
                let limit = limits::CELL_BYTES >> 20;
                let problem = format!("has a cell longer than the limit of {limit} MB; is a quote left open?");
                return Err(at_line(line, problem));
            } else if length > limits::ROW_BYTES {
                return Err(too_long(line));
            } else if cells > limits::COLUMNS {
                return Err(too_wide(line));
            }
            match state {
                ReadRecordResult::Record | ReadRecordResult::End => return Ok(cells),
                ReadRecordResult::OutputFull => self.text.resize(2 * self.text.len(), 0),
                ReadRecordResult::OutputEndsFull => self.ends.resize(2 * self.ends.len(), 0),
                ReadRecordResult::InputEmpty => {}
            }
        }
    }
}

impl RowStream for Delimited {
    fn next_row(&mut self) -> io::Result<Option<Row>> {
        if !self.lines.skip_line_ends()? {
            return Ok(None);
        }
        let line = self.lines.line;
        let mut row = Row::default();
        if opens_quote_in_comment(self.lines.ahead()?) {
            let (_, comment) = self.lines.next_line()?.unwrap_or_default();
            row.push(Cell::Text(&comment));
        } else {
            let cells = self.record()?;
            let ends = &self.ends[..cells];
            let text = str::from_utf8(&self.text[..ends.last().copied().unwrap_or(0)]).map_err(io::Error::other)?;
            row = Row::from_pieces(text, ends);
            if text.contains('"') {
                row = without_padded_quotes(&row);
            }
        }
        row.place.line = line;
        Ok(Some(row))
    }
}

/// A comment ends with its line, whatever quotes it has.
fn opens_quote_in_comment(ahead: &[u8]) -> bool {
    matches!(ahead, [b'#' | b'%', b' ', ..]) && first_line(ahead).iter().filter(|&&byte| byte == b'"').count() % 2 == 1
}

/// After `, ` a quote no longer starts its cell, so the parser leaves it in.
fn without_padded_quotes(row: &Row) -> Row {
    let mut plain = Row::default();
    for text in (0..row.width()).map(|position| row.get(position).text()) {
        let inner = text.strip_prefix(' ').and_then(|rest| rest.trim().strip_prefix('"')?.strip_suffix('"'));
        plain.push(Cell::Text(inner.unwrap_or(&text)));
    }
    plain
}
