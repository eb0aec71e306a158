//! Bytes from a file or a pipe, decompressed and sorted by format.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Cursor, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use flate2::read::MultiGzDecoder;

use crate::{Error, Result, limits};

enum Origin {
    File(File),
    Pipe(Box<dyn Read>),
    Memory(Rc<[u8]>),
}

/// A table's bytes.
pub struct Source {
    name: PathBuf,
    origin: Origin,
}

/// What a source turned out to hold. Formats with an index at their end need a file to seek in.
pub(crate) enum Content {
    Text(Box<dyn Read>),
    Workbook(File),
    Parquet(File),
}

impl Source {
    /// Opens a file, or standard input for `-`.
    pub fn open(path: &Path) -> Result<Self> {
        if path == Path::new("-") {
            return Ok(Self { name: "standard input".into(), origin: Origin::Pipe(Box::new(io::stdin())) });
        }
        let file = File::open(path).map_err(Error::io("read", path))?;
        let is_file = file.metadata().is_ok_and(|metadata| metadata.is_file());
        Ok(Self {
            name: path.to_owned(),
            origin: if is_file { Origin::File(file) } else { Origin::Pipe(Box::new(file)) },
        })
    }

    /// A file that is held in memory.
    pub fn from_bytes(name: &str, bytes: &[u8]) -> Self {
        Self { name: name.into(), origin: Origin::Memory(bytes.into()) }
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
        let bytes: Box<dyn Read> = match &mut self.origin {
            Origin::Memory(bytes) => Box::new(Cursor::new(Rc::clone(bytes))),
            Origin::File(file) => {
                file.rewind()?;
                seekable = Some(file.try_clone()?);
                Box::new(file.try_clone()?)
            }
            Origin::Pipe(pipe) => {
                let pipe = std::mem::replace(pipe, Box::new(io::empty()));
                if again {
                    let copy = tempfile::tempfile()?;
                    self.origin = Origin::File(copy.try_clone()?);
                    Box::new(Tee { pipe, copy })
                } else {
                    pipe
                }
            }
        };
        let (mut start, mut bytes) = peek(bytes, 10)?;
        if start.starts_with(b"\x1f\x8b") {
            let packed = Rc::new(Cell::new(0));
            let decoder = MultiGzDecoder::new(Counted { bytes, count: Rc::clone(&packed) });
            (start, bytes) = peek(Box::new(Unpacked { decoder, packed, unpacked: 0 }), 10)?;
            seekable = None;
        }
        let wrap = match start[..] {
            [b'P', b'A', b'R', b'1', next, ..] if next < b' ' && !next.is_ascii_whitespace() => Content::Parquet,
            [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => Content::Workbook,
            [0x28, 0xb5, 0x2f, 0xfd, ..]
            | [0xfd, b'7', b'z', b'X', b'Z', ..]
            | [b'B', b'Z', b'h', _, b'1', b'A', ..] => {
                return Err(io::Error::other("it is compressed with something other than gzip; decompress it first"));
            }
            _ => return Ok(Content::Text(bytes)),
        };
        let mut file = match seekable {
            Some(file) => file,
            None => {
                let mut file = tempfile::tempfile()?;
                io::copy(&mut bytes, &mut file)?;
                file
            }
        };
        file.rewind()?;
        Ok(wrap(file))
    }
}

/// The first `count` bytes, and a reader that still starts with them.
pub(crate) fn peek(mut bytes: Box<dyn Read>, count: usize) -> io::Result<(Vec<u8>, Box<dyn Read>)> {
    let mut start = Vec::new();
    bytes.by_ref().take(count as u64).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(bytes))))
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

struct Counted {
    bytes: Box<dyn Read>,
    count: Rc<Cell<u64>>,
}

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.bytes.read(buffer).inspect(|&count| self.count.set(self.count.get() + count as u64))
    }
}

struct Unpacked {
    decoder: MultiGzDecoder<Counted>,
    packed: Rc<Cell<u64>>,
    unpacked: u64,
}

impl Read for Unpacked {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let damaged = |error| io::Error::other(format!("the gzip stream is damaged or cut short ({error})"));
        let count = self.decoder.read(buffer).map_err(damaged)?;
        self.unpacked += count as u64;
        match limits::overexpanded(self.packed.get(), self.unpacked) {
            true => Err(io::Error::other(limits::expansion_problem())),
            false => Ok(count),
        }
    }
}
