//! Text whose lines are counted. They end in LF, CRLF or CR.

use std::io::{self, BufRead, BufReader, Read};

use crate::limits;
use crate::message::at_line;

pub struct Lines {
    bytes: BufReader<Box<dyn Read>>,
    /// The line that the next byte is on.
    pub line: u64,
    after_return: bool,
}

impl Lines {
    pub fn new(bytes: Box<dyn Read>) -> Self {
        // With a line end after the last row, input that ends inside a row can only mean an open quote.
        let bytes: Box<dyn Read> = Box::new(bytes.chain(&b"\n"[..]));
        Self { bytes: BufReader::with_capacity(1 << 16, bytes), line: 1, after_return: false }
    }

    /// Some of the next bytes, or none at the end.
    pub fn ahead(&mut self) -> io::Result<&[u8]> {
        self.bytes.fill_buf()
    }

    /// Passes over empty lines, and says whether a row follows.
    pub fn skip_line_ends(&mut self) -> io::Result<bool> {
        loop {
            let input = self.bytes.fill_buf()?;
            let available = input.len();
            let count = input.iter().take_while(|byte| b"\r\n".contains(byte)).count();
            self.consume(count);
            if count < available || available == 0 {
                return Ok(available > 0);
            }
        }
    }

    pub fn consume(&mut self, count: usize) {
        let passed = &self.bytes.buffer()[..count];
        if let Some(&last) = passed.last() {
            let ends = passed.iter().filter(|&&byte| byte == b'\n' || byte == b'\r').count();
            let inner = if ends > 1 { passed.windows(2).filter(|pair| pair == b"\r\n").count() } else { 0 };
            self.line += (ends - inner - usize::from(self.after_return && passed[0] == b'\n')) as u64;
            self.after_return = last == b'\r';
        }
        self.bytes.consume(count);
    }

    /// The next line that is not empty, with its number.
    pub fn next_line(&mut self) -> io::Result<Option<(u64, String)>> {
        if !self.skip_line_ends()? {
            return Ok(None);
        }
        let mut bytes = Vec::new();
        while let piece @ [_, ..] = first_line(self.ahead()?) {
            let count = piece.len();
            bytes.extend_from_slice(piece);
            self.consume(count);
            if bytes.len() > limits::ROW_BYTES {
                return Err(too_long(self.line));
            }
        }
        Ok(Some((self.line, String::from_utf8(bytes).map_err(io::Error::other)?)))
    }
}

pub fn first_line(bytes: &[u8]) -> &[u8] {
    bytes.split(|&byte| byte == b'\n' || byte == b'\r').next().unwrap_or_default()
}

pub fn too_long(line: u64) -> io::Error {
    at_line(line, format!("is longer than the limit of {} MB", limits::ROW_BYTES >> 20))
}

pub fn too_wide(line: u64) -> io::Error {
    at_line(line, format!("has more than the limit of {} columns", limits::COLUMNS))
}
