//! A file for the Parquet decoder, which sets aside whatever memory a page's header asks for. This refuses a header
//! that asks for far more than its page can hold.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};

use bytes::Bytes;
use parquet::errors::{ParquetError, Result};
use parquet::file::reader::{ChunkReader, Length};

use super::thrift::is_plausible_page;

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
    type T = PageHeader;

    fn get_read(&self, start: u64) -> Result<PageHeader> {
        Ok(PageHeader { bytes: self.file.get_read(start)?, is_checked: false })
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        if start.saturating_add(length as u64) <= self.length {
            self.file.get_bytes(start, length)
        } else {
            Err(ParquetError::EOF("a page ends after the file".to_owned()))
        }
    }
}

/// The decoder reads nothing but headers this way, though it also opens readers that it never uses.
pub struct PageHeader {
    bytes: BufReader<File>,
    is_checked: bool,
}

impl Read for PageHeader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if !std::mem::replace(&mut self.is_checked, true) && !is_plausible_page(self.bytes.fill_buf()?) {
            return Err(io::Error::other("a page states an impossible size"));
        }
        self.bytes.read(buffer)
    }
}
