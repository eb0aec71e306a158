//! Where rows go: a file, perhaps gzipped, or standard output.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use flate2::write::GzEncoder;

use crate::error::{Error, Result};
use crate::files::AtomicFile;

/// Where rows go. The file's ending picks the format.
pub struct Sink {
    pub(super) name: PathBuf,
    pub(super) out: Out,
    /// `None` for Parquet.
    pub(super) separator: Option<u8>,
}

impl Sink {
    /// Starts a file, or takes standard output without a path.
    pub fn create(path: Option<&Path>) -> Result<Self> {
        let Some(path) = path else {
            return Ok(Self { name: "standard output".into(), out: Out::Stdout(io::stdout()), separator: Some(b',') });
        };
        let lower = path.to_string_lossy().to_lowercase();
        let separator = match lower.trim_end_matches(".gz").rsplit_once('.').map(|(_, ending)| ending) {
            Some("parquet" | "pq") => None,
            Some("tsv" | "tab") => Some(b'\t'),
            Some(
                ending @ ("xlsx" | "xls" | "xlsm" | "xlsb" | "ods" | "json" | "jsonl" | "ndjson" | "arff" | "zip"
                | "feather" | "arrow" | "zst" | "xz" | "bz2"),
            ) => {
                return Err(Error::usage(format!(
                    "rows cannot be written as .{ending}; end --out in .csv or .parquet"
                )));
            }
            _ => Some(b','),
        };
        let file = AtomicFile::create(path)?;
        let out = if lower.ends_with(".gz") {
            Out::Gzip(Box::new(GzEncoder::new(file, Default::default())))
        } else {
            Out::File(file)
        };
        Ok(Self { name: path.to_owned(), out, separator })
    }

    /// Whether the format needs a type for each column.
    pub fn is_typed(&self) -> bool {
        self.separator.is_none()
    }
}

pub enum Out {
    Stdout(io::Stdout),
    File(AtomicFile),
    Gzip(Box<GzEncoder<AtomicFile>>),
}

impl Out {
    fn bytes(&mut self) -> &mut dyn Write {
        match self {
            Self::Stdout(out) => out,
            Self::File(out) => out,
            Self::Gzip(out) => out,
        }
    }
}

impl Write for Out {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.bytes().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.bytes().flush()
    }
}
