//! Gzip and zip, unpacked within the limits. Their stated sizes are not trusted.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::GzDecoder;
use zip::ZipArchive;

use crate::limits;
use crate::message::listed;

struct CountingReader {
    bytes: Box<dyn Read>,
    count: u64,
}

impl Read for CountingReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.bytes.read(buffer).inspect(|&count| self.count += count as u64)
    }
}

/// The members of a gzip file in a row. Zeros after one are the padding of a tape or a block device.
pub struct Gzip {
    member: Option<GzDecoder<BufReader<CountingReader>>>,
    unpacked: u64,
}

impl Gzip {
    pub fn new(bytes: Box<dyn Read>) -> Self {
        Self { member: Some(GzDecoder::new(BufReader::new(CountingReader { bytes, count: 0 }))), unpacked: 0 }
    }

    fn next_member(&mut self) -> io::Result<()> {
        let Some(mut bytes) = self.member.take().map(GzDecoder::into_inner) else { return Ok(()) };
        while !bytes.fill_buf()?.is_empty() {
            match bytes.buffer().iter().take_while(|&&byte| byte == 0).count() {
                0 => {
                    self.member = Some(GzDecoder::new(bytes));
                    break;
                }
                zeros => bytes.consume(zeros),
            }
        }
        Ok(())
    }
}

impl Read for Gzip {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let damaged = |error| io::Error::other(format!("the gzip stream is damaged or cut short ({error})"));
        while !buffer.is_empty()
            && let Some(member) = &mut self.member
        {
            let count = member.read(buffer).map_err(damaged)?;
            self.unpacked += count as u64;
            if self.unpacked > limits::unpacked(member.get_ref().get_ref().count) {
                return Err(overexpanded());
            } else if count > 0 {
                return Ok(count);
            }
            self.next_member()?;
        }
        Ok(0)
    }
}

fn overexpanded() -> io::Error {
    io::Error::other(format!(
        "it expands more than {} times, which is the limit; if it is a real table, decompress it first",
        limits::EXPANSION
    ))
}

/// A zip archive, which is also what most workbooks are.
pub struct Zip {
    archive: ZipArchive<BufReader<File>>,
    /// The name of each entry.
    names: Vec<String>,
    packed: u64,
}

fn damaged(error: impl Display) -> io::Error {
    io::Error::other(format!("the zip archive or workbook is damaged or protected ({error})"))
}

impl Zip {
    pub fn open(file: &File) -> io::Result<Self> {
        let mut archive = ZipArchive::new(BufReader::new(file.try_clone()?)).map_err(damaged)?;
        let entries = 0..archive.len();
        let name = |entry| Ok(String::from_utf8_lossy(archive.by_index_raw(entry).map_err(damaged)?.name_raw()).into());
        let names = entries.map(name).collect::<io::Result<_>>()?;
        Ok(Self { archive, names, packed: file.metadata()?.len() })
    }

    /// Whether the name of some entry ends so.
    pub fn has(&self, ending: &str) -> bool {
        self.names.iter().any(|name| name.ends_with(ending))
    }

    /// Whether the archive is a document of an office program.
    pub fn is_office_document(&self) -> bool {
        ["[Content_Types].xml", "content.xml", "workbook.bin"].into_iter().any(|name| self.has(name))
    }

    pub fn entry(&mut self, name: &str) -> io::Result<impl Read> {
        self.archive.by_name(name).map_err(damaged)
    }

    /// Whether all entries together unpack to at most `most` bytes.
    pub fn is_within(&mut self, most: u64) -> io::Result<bool> {
        let mut unpacked = 0;
        for entry in 0..self.names.len() {
            let bytes = self.archive.by_index(entry).map_err(damaged)?;
            unpacked += io::copy(&mut bytes.take(most + 1 - unpacked), &mut io::sink()).map_err(damaged)?;
            if unpacked > most {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Unpacks the one entry that is not documentation to a temporary file, and gives its name.
    pub fn only_table(mut self) -> io::Result<(File, String)> {
        let tables: Vec<usize> = (0..self.names.len()).filter(|&entry| may_be_table(&self.names[entry])).collect();
        let &[entry] = tables.as_slice() else {
            return Err(io::Error::other(match listed(tables.iter().map(|&entry| self.names[entry].as_str())) {
                names if names.is_empty() => "it is a zip archive without a table".to_owned(),
                names => format!("it is a zip archive of several files ({names}); unpack it and name one"),
            }));
        };
        let mut file = tempfile::tempfile()?;
        let most = limits::unpacked(self.packed);
        let bytes = self.archive.by_index(entry).map_err(damaged)?;
        match io::copy(&mut bytes.take(most + 1), &mut file).map_err(damaged)? {
            unpacked if unpacked > most => Err(overexpanded()),
            _ => Ok((file, self.names.swap_remove(entry))),
        }
    }
}

/// Rules out folders, what macOS adds, and the descriptions that come with published data.
fn may_be_table(path: &str) -> bool {
    let name = path.rsplit(['/', '\\']).next().unwrap_or_default().to_lowercase();
    let starts = [".", "readme", "licen", "metadata_"].iter().any(|start| name.starts_with(start));
    let ends = [".names", ".md", ".pdf", ".html", ".doc", ".docx"].iter().any(|end| name.ends_with(end));
    !(name.is_empty() || name == "index" || starts || ends)
}
