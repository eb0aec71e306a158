//! Text with a separator: CSV, TSV and their kin.

use std::cmp::Reverse;
use std::io::{self, BufRead, BufReader, Cursor, Read};

use csv_core::ReadRecordResult;
use encoding_rs::{Encoding, UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::Rows;
use crate::layout::{SAMPLE_ROWS, Wanted};
use crate::source::peek;
use crate::{Cell, Row, limits};

/// Of two that fit a file equally well, the earlier wins: a decimal comma in each cell splits as evenly as the rest.
const SEPARATORS: [u8; 4] = *b"\t;|,";
/// Bytes from which the separator is worked out.
const SAMPLE_BYTES: usize = 1 << 18;

pub struct Delimited {
    bytes: BufReader<Box<dyn Read>>,
    parser: csv_core::Reader,
    text: Vec<u8>,
    ends: Vec<usize>,
    /// The line that the next byte is on, and whether the last was a carriage return.
    line: u64,
    after_return: bool,
    /// The encoding of lines that are not UTF-8, and the first such line.
    legacy: &'static Encoding,
    legacy_line: Option<u64>,
    pub separator: u8,
    pub encoding: Option<&'static Encoding>,
}

impl Delimited {
    /// Works out the encoding and the separator, each of which comes as the user named it and as the model knows it.
    pub fn open(
        bytes: Box<dyn Read>,
        (encoding, familiar_encoding): (Option<&'static Encoding>, Option<&'static Encoding>),
        (separator, familiar): (Option<u8>, Option<u8>),
        wanted: &Wanted,
    ) -> io::Result<Self> {
        let (start, bytes) = peek(bytes, 512)?;
        let encoding =
            Encoding::for_bom(&start).map(|(marked, _)| marked).or(encoding).or_else(|| unmarked_utf16(&start));
        let mut decoder = DecodeReaderBytesBuilder::new();
        decoder.encoding(encoding.filter(|&e| e != encoding_rs::UTF_8)).utf8_passthru(true).strip_bom(true);
        let (sample, bytes) = peek(Box::new(decoder.build(bytes)), SAMPLE_BYTES)?;
        let first_line = sample.split(|byte| b"\r\n".contains(byte)).next().unwrap_or_default();
        if first_line.iter().filter(|byte| **byte < 8).count() * 2 > first_line.len() || looks_binary(&sample) {
            return Err(io::Error::other("it is not a table in CSV, Excel or Parquet"));
        }
        let announced = match first_line.strip_prefix(b"\"").unwrap_or(first_line) {
            [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', separator] => Some(*separator),
            [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', separator, b'"'] => Some(*separator),
            _ => None,
        };
        let separator = separator.or(announced.filter(u8::is_ascii)).unwrap_or_else(|| {
            let candidates = SEPARATORS.into_iter().chain(familiar);
            candidates.min_by_key(|&candidate| Reverse(fitness(&sample, candidate, wanted))).unwrap_or(b',')
        });
        let legacy = familiar_encoding.filter(|known| known.is_ascii_compatible()).unwrap_or(WINDOWS_1252);
        let mut rows = Self { encoding, legacy, ..Self::new(bytes, separator) };
        if announced.is_some() {
            rows.next_row()?;
        }
        Ok(rows)
    }

    fn new(bytes: Box<dyn Read>, separator: u8) -> Self {
        // With a line end after the last row, input that ends inside a row can only mean an open quote.
        let bytes: Box<dyn Read> = Box::new(bytes.chain(&b"\n"[..]));
        Self {
            bytes: BufReader::with_capacity(1 << 16, bytes),
            parser: csv_core::ReaderBuilder::new().delimiter(separator).build(),
            text: vec![0; 1024],
            ends: vec![0; 64],
            line: 1,
            after_return: false,
            legacy: WINDOWS_1252,
            legacy_line: None,
            separator,
            encoding: None,
        }
    }

    /// Passes over empty lines, and says whether a row follows.
    fn skip_line_ends(&mut self) -> io::Result<bool> {
        loop {
            let input = self.bytes.fill_buf()?;
            let (available, count) = (input.len(), input.iter().take_while(|byte| b"\r\n".contains(byte)).count());
            self.consume(count);
            if count < available || available == 0 {
                return Ok(available > 0);
            }
        }
    }

    fn consume(&mut self, count: usize) {
        let passed = &self.bytes.buffer()[..count];
        if let Some(&last) = passed.last() {
            let ends = passed.iter().filter(|&&byte| byte == b'\n' || byte == b'\r').count();
            let inner = if ends > 1 { passed.windows(2).filter(|pair| pair == b"\r\n").count() } else { 0 };
            self.line += (ends - inner - usize::from(self.after_return && passed[0] == b'\n')) as u64;
            self.after_return = last == b'\r';
        }
        self.bytes.consume(count);
    }

    /// Parses one record into `text` and `ends`, and returns its number of cells.
    fn record(&mut self) -> io::Result<usize> {
        let line = self.line;
        let refuse = |problem: String| Err(io::Error::other(format!("line {line} {problem}")));
        let (mut length, mut cells) = (0, 0);
        loop {
            let input = self.bytes.fill_buf()?;
            if input.is_empty() {
                return refuse("opens a quote that is never closed".to_owned());
            }
            let (state, read, written, ended) =
                self.parser.read_record(input, &mut self.text[length..], &mut self.ends[cells..]);
            self.consume(read);
            (length, cells) = (length + written, cells + ended);
            let ends = || self.ends[..cells].iter().copied().chain([length]);
            if length > limits::CELL_BYTES
                && ends().zip([0].into_iter().chain(ends())).any(|(end, start)| end - start > limits::CELL_BYTES)
            {
                let limit = limits::CELL_BYTES >> 20;
                return refuse(format!("has a cell longer than the limit of {limit} MB; is a quote left open?"));
            } else if length > limits::ROW_BYTES {
                return refuse(format!("is longer than the limit of {} MB", limits::ROW_BYTES >> 20));
            } else if cells > limits::COLUMNS {
                return refuse(format!("has more than the limit of {} columns", limits::COLUMNS));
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

impl Rows for Delimited {
    fn next_row(&mut self) -> io::Result<Option<Row>> {
        if !self.skip_line_ends()? {
            return Ok(None);
        }
        let line = self.line;
        let cells = self.record()?;
        let ends = &self.ends[..cells];
        let text = &self.text[..ends.last().copied().unwrap_or(0)];
        let mut row = str::from_utf8(text).ok().and_then(|text| Row::from_pieces(text, ends)).unwrap_or_else(|| {
            self.legacy_line.get_or_insert(line);
            let (mut row, starts) = (Row::default(), [&0].into_iter().chain(ends));
            for (&start, &end) in starts.zip(ends) {
                row.push(Cell::Text(&self.legacy.decode_without_bom_handling(&text[start..end]).0));
            }
            row
        });
        if text.contains(&b'"') {
            row = without_padded_quotes(&row);
        }
        row.place.line = line;
        Ok(Some(row))
    }

    fn legacy_line(&self) -> Option<u64> {
        self.legacy_line.filter(|_| self.legacy == WINDOWS_1252)
    }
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

/// Mostly ASCII text in UTF-16 has a zero in every other byte.
fn unmarked_utf16(start: &[u8]) -> Option<&'static Encoding> {
    let zeros = |offset: usize| start.iter().skip(offset).step_by(2).filter(|&&byte| byte == 0).count();
    let is_high_byte = |offset: usize| zeros(offset) > start.len() / 4 && zeros(1 - offset) <= start.len() / 16;
    [(1, UTF_16LE), (0, UTF_16BE)].into_iter().find(|&(offset, _)| is_high_byte(offset)).map(|pair| pair.1)
}

fn looks_binary(sample: &[u8]) -> bool {
    let start = &sample[..sample.len().min(4096)];
    start.iter().filter(|byte| matches!(byte, 1..=8 | 14..=26)).count() * 50 > start.len().max(100)
}

/// How well a separator suits the sample: by the wanted names that it lays bare, then by the rows that it splits alike.
fn fitness(sample: &[u8], separator: u8, wanted: &Wanted) -> (usize, bool, usize) {
    let mut parser = Delimited::new(Box::new(Cursor::new(sample.to_vec())), separator);
    let mut rows: Vec<Row> = std::iter::from_fn(|| parser.next_row().ok().flatten()).take(SAMPLE_ROWS).collect();
    if rows.is_empty() && parser.ends.len() > limits::COLUMNS {
        // The header is past the limit, which reading it will say.
        return (usize::MAX, true, 0);
    } else if sample.len() == SAMPLE_BYTES && rows.len() > 1 {
        rows.pop();
    }
    let alike = |width: usize| rows.iter().filter(|row| row.width() == width).count();
    let usual = rows.iter().map(Row::width).max_by_key(|&width| (alike(width), width)).unwrap_or(0);
    let header = rows.iter().map(|row| (wanted.found_in(row), row.width() == usual)).max().unwrap_or_default();
    // Where nothing splits, the comma is as good as any.
    (header.0, header.1, if usual > 1 { 2 * alike(usual) } else { usize::from(separator == b',') })
}
