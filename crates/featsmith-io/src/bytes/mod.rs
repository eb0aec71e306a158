//! Bytes: a file or a pipe, unpacked, sorted by format, and decoded if it is text.

pub mod encoding;
pub mod foreign;
pub mod packed;
pub mod source;

use std::io::{self, Cursor, Read};

/// The first `count` bytes, and a reader that still starts with them.
pub fn peek(mut bytes: Box<dyn Read>, count: usize) -> io::Result<(Vec<u8>, Box<dyn Read>)> {
    let mut start = Vec::new();
    bytes.by_ref().take(count as u64).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(bytes))))
}
