//! A file for the Parquet decoder, which sets aside whatever memory a page's header asks for. This refuses a header
//! that asks for far more than its page can hold.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};

use bytes::Bytes;
use parquet::errors::{ParquetError, Result};
use parquet::file::reader::{ChunkReader, Length};

use crate::limits;

pub struct Pages {
    file: File,
    length: u64,
}

impl Pages {
    pub fn new(file: &File) -> io::Result<Self> {
        Ok(Self { file: file.try_clone()?, length: file.metadata()?.len() })
    }
}

impl Length for Pages {
    fn len(&self) -> u64 {
        self.length
    }
}

impl ChunkReader for Pages {
    type T = Header;

    fn get_read(&self, start: u64) -> Result<Header> {
        Ok(Header { bytes: self.file.get_read(start)?, is_checked: false })
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        match start.saturating_add(length as u64) <= self.length {
            true => self.file.get_bytes(start, length),
            false => Err(ParquetError::EOF("a page ends after the file".to_owned())),
        }
    }
}

/// The decoder reads nothing but headers this way, though it also opens readers that it never uses.
pub struct Header {
    bytes: BufReader<File>,
    is_checked: bool,
}

impl Read for Header {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if !std::mem::replace(&mut self.is_checked, true) && is_plausible(self.bytes.fill_buf()?) != Some(true) {
            return Err(io::Error::other("a page states an impossible size"));
        }
        self.bytes.read(buffer)
    }
}

/// In Thrift's compact form a header has its type, its size unpacked and packed, perhaps a checksum, and then a record
/// that starts with the number of values.
fn is_plausible(mut header: &[u8]) -> Option<bool> {
    const DICTIONARY: u64 = 2;
    let (kind, unpacked, packed) = (integer(&mut header)?, integer(&mut header)?, integer(&mut header)?);
    integer(&mut header);
    let values = if kind == DICTIONARY { integer(&mut header.get(1..)?)? } else { 0 };
    Some(
        unpacked <= limits::unpacked(packed).max(limits::PAGE_BYTES)
            && values <= unpacked.min(limits::unpacked(packed)) + 2,
    )
}

/// Takes the next field if it is a 32-bit integer. A negative one comes back huge.
fn integer(bytes: &mut &[u8]) -> Option<u64> {
    let digits = bytes.strip_prefix(&[0x15])?;
    let (digits, rest) = digits.split_at(digits.iter().take(5).position(|byte| byte & 0x80 == 0)? + 1);
    *bytes = rest;
    let zigzag = digits.iter().rev().fold(0, |high, digit| high << 7 | u64::from(digit & 0x7f));
    Some(if zigzag & 1 == 0 { zigzag >> 1 } else { u64::from(u32::MAX) })
}
