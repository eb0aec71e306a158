//! Bytes from a file or a pipe, decompressed and sorted by format.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::packed::{Gzip, Zip};
use super::{foreign, peek};
use crate::error::{Error, Result};

enum Backing {
    File(File),
    Folder,
    Pipe(Box<dyn Read>),
    Memory(Rc<[u8]>),
}

/// A table's bytes.
pub struct Source {
    name: PathBuf,
    backing: Backing,
    /// The file of a zip archive that is read.
    pub(crate) entry: Option<String>,
}

/// What a source turned out to hold. Formats with an index at their end need a file to seek in.
pub(crate) enum Content {
    Text(Box<dyn Read>),
    Workbook(File, Option<Zip>),
    Parquet(File),
    Folder,
}

impl Source {
    /// Opens a file, a folder of Parquet files, or standard input for `-`.
    pub fn open(path: &Path) -> Result<Self> {
        if path == Path::new("-") {
            return Ok(Self::new("standard input", Backing::Pipe(Box::new(io::stdin()))));
        } else if path.is_dir() {
            return Ok(Self::new(path, Backing::Folder));
        }
        let file = File::open(path).map_err(Error::io("read", path))?;
        let is_file = file.metadata().is_ok_and(|metadata| metadata.is_file());
        Ok(Self::new(path, if is_file { Backing::File(file) } else { Backing::Pipe(Box::new(file)) }))
    }

    /// A file that is held in memory.
    pub fn from_bytes(name: &str, bytes: &[u8]) -> Self {
        Self::new(name, Backing::Memory(bytes.into()))
    }

    fn new(name: impl Into<PathBuf>, backing: Backing) -> Self {
        Self { name: name.into(), backing, entry: None }
    }

    /// What messages call it.
    pub fn name(&self) -> &Path {
        &self.name
    }

    /// The content from its start. With `again`, what a pipe gives is copied to an unnamed temporary file, which the
    /// next call reads.
    pub(crate) fn content(&mut self, again: bool) -> Result<Content> {
        self.sniff(again).map_err(Error::io("read", &self.name))
    }

    fn sniff(&mut self, again: bool) -> io::Result<Content> {
        let mut seekable = None;
        let bytes: Box<dyn Read> = match &mut self.backing {
            Backing::Folder => return Ok(Content::Folder),
            Backing::Memory(bytes) => Box::new(Cursor::new(Rc::clone(bytes))),
            Backing::File(file) => {
                file.rewind()?;
                seekable = Some(file.try_clone()?);
                Box::new(file.try_clone()?)
            }
            Backing::Pipe(pipe) => {
                let pipe = std::mem::replace(pipe, Box::new(io::empty()));
                if again {
                    let copy = tempfile::tempfile()?;
                    self.backing = Backing::File(copy.try_clone()?);
                    Box::new(Tee { pipe, copy })
                } else {
                    pipe
                }
            }
        };
        let (mut start, mut bytes) = peek(bytes, foreign::START)?;
        if start.starts_with(b"\x1f\x8b") {
            self.refuse_nesting()?;
            (start, bytes) = peek(Box::new(Gzip::new(bytes)), foreign::START)?;
            seekable = None;
        }
        let to_file = |mut bytes: Box<dyn Read>| -> io::Result<File> {
            let spooled = || tempfile::tempfile().and_then(|mut file| io::copy(&mut bytes, &mut file).map(|_| file));
            seekable.map_or_else(spooled, Ok)
        };
        match start[..] {
            [b'P', b'A', b'R', b'1', next, ..] if next < b' ' && !next.is_ascii_whitespace() => {
                Ok(Content::Parquet(to_file(bytes)?))
            }
            [0xd0, 0xcf, 0x11, 0xe0, ..] => Ok(Content::Workbook(to_file(bytes)?, None)),
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => {
                let file = to_file(bytes)?;
                let zip = Zip::open(&file)?;
                if zip.is_office_document() {
                    return Ok(Content::Workbook(file, Some(zip)));
                }
                self.refuse_nesting()?;
                let (file, entry) = zip.only_table()?;
                (self.backing, self.entry) = (Backing::File(file), Some(entry));
                self.sniff(again)
            }
            _ => foreign::refuse_bytes(&start).map(|()| Content::Text(bytes)),
        }
    }

    /// Each further layer would multiply the limit on expansion.
    fn refuse_nesting(&self) -> io::Result<()> {
        let nested = |entry| io::Error::other(format!("`{entry}` in the zip archive is packed again; unpack it first"));
        self.entry.as_ref().map_or(Ok(()), |entry| Err(nested(entry)))
    }
}

struct Tee {
    pipe: Box<dyn Read>,
    copy: File,
}

impl Read for Tee {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.pipe.read(buffer)?;
        self.copy.write_all(&buffer[..count]).map(|()| count)
    }
}
