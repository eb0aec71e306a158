//! Rows out, as CSV or Parquet, to a file or to standard output.

mod parquet;

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use featsmith::model::describe::counted;
use featsmith::model::{Model, Note};
use featsmith::table::Kind;
use flate2::write::GzEncoder;

use self::parquet::ParquetWriter;
use crate::cells::survey::{Hints, Tally, agreed};
use crate::cells::words::is_formula;
use crate::spelling::{Mark, Spelling};
use crate::{Applier, AtomicFile, Cell, Error, Reader, Result, Row, Settings, Source, Type};

/// One column of the output.
#[derive(Clone, Debug)]
pub struct Field {
    /// The heading.
    pub name: String,
    /// Its cell in the input's rows, if it is passed through.
    pub position: Option<usize>,
    kind: Type,
    /// How text becomes a value of that type.
    spelling: Spelling,
}

impl Field {
    /// A column that the model makes.
    pub fn new(name: impl Into<String>, kind: Type) -> Self {
        Self {
            name: name.into(),
            position: None,
            kind,
            spelling: Spelling { decimal: Some(Mark::Point), ..Spelling::default() },
        }
    }

    /// The input's columns of these names, or all of them. Where the format states no type, `types` may.
    pub fn passed(reader: &Reader, names: Option<&[String]>, types: &[Self]) -> Result<Vec<Self>> {
        let columns = match names {
            Some(names) => reader.find(names.iter().map(String::as_str))?,
            None => (0..reader.headings.len()).collect(),
        };
        let field = |column: usize| {
            let heading = &reader.headings[column];
            let stated = || Self::new(&heading.name, heading.stated.unwrap_or(Type::Text));
            Self { position: Some(heading.position), ..types.get(column).cloned().unwrap_or_else(stated) }
        };
        Ok(columns.into_iter().map(field).collect())
    }

    /// Reads a whole text file or sheet to find each column's type. One that would lose anything stays text.
    pub fn survey(source: &mut Source, settings: &Settings, model: &Model) -> Result<Vec<Self>> {
        let (mut reader, gaps) = Applier::start(source, settings, model, true)?.into_parts();
        if reader.layout.format == "parquet" {
            return Ok(Vec::new());
        }
        let mut tallies = vec![Tally::default(); reader.headings.len()];
        while let Some(row) = reader.next_row()? {
            for (heading, tally) in reader.headings.iter().zip(&mut tallies) {
                tally.add(row.get(heading.position), row.place, &gaps);
            }
        }
        let marks = Hints { flag: settings.decimal, file: agreed(tallies.iter().filter_map(Tally::mark)), model: None };
        let orders = Hints { flag: settings.date_order, file: None, model: None };
        let typed = |name: &str, tally: &Tally| {
            let decimal = Some(tally.settle_mark(name, marks, reader.layout.separator == Some(';')).ok()?.0);
            let spelling = Spelling { decimal, date_order: tally.settle_order(orders).ok()?, unit: None };
            let kind = match tally.kind() {
                _ if !tally.is_uniform()
                    || tally.has_leading_zero
                    || tally.has_long_integer
                    || tally.unit().is_some() =>
                {
                    return None;
                }
                Kind::Number if tally.has_fraction || tally.mark().is_some() || decimal != Some(Mark::Point) => {
                    Type::Number
                }
                Kind::Number => Type::Integer,
                Kind::Boolean => Type::Boolean,
                Kind::Time => Type::Time,
                Kind::Category => return None,
            };
            Some(Self { spelling, ..Self::new(name, kind) })
        };
        Ok(reader
            .names()
            .zip(&tallies)
            .map(|(name, tally)| typed(name, tally).unwrap_or_else(|| Self::new(name, Type::Text)))
            .collect())
    }
}

/// Where rows go. The file's ending picks the format.
pub struct Sink {
    name: PathBuf,
    out: Out,
    /// `None` for Parquet.
    separator: Option<u8>,
}

enum Out {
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
            Some(ending @ ("xlsx" | "xls" | "xlsm" | "xlsb" | "ods" | "json" | "zip" | "feather" | "arrow")) => {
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

enum Format {
    Csv(Box<csv::Writer<Out>>),
    Parquet(Box<ParquetWriter<Out>>),
}

/// Writes rows as they come. A file appears only once [`Writer::finish`] has run.
pub struct Writer {
    name: PathBuf,
    format: Format,
    fields: Vec<Field>,
    /// Cells that were given an apostrophe.
    disarmed: usize,
}

impl Writer {
    /// Writes the header.
    pub fn new(sink: Sink, fields: Vec<Field>) -> Result<Self> {
        let (name, mut seen) = (sink.name, HashSet::new());
        if let Some(field) = fields.iter().find(|field| !seen.insert(&field.name)) {
            return Err(Error::data(format!(
                "the output would have two columns named `{}`; rename the input's",
                field.name
            )));
        }
        let format = match sink.separator {
            Some(separator) => {
                let writer =
                    csv::WriterBuilder::new().delimiter(separator).buffer_capacity(1 << 16).from_writer(sink.out);
                Format::Csv(Box::new(writer))
            }
            None => {
                Format::Parquet(Box::new(ParquetWriter::new(sink.out, &fields).map_err(Error::io("write", &name))?))
            }
        };
        let mut writer = Self { name, format, fields, disarmed: 0 };
        if let Format::Csv(csv) = &mut writer.format {
            let names = writer.fields.iter().map(|field| Cell::Text(&field.name));
            write_record(csv, names, &mut writer.disarmed).map_err(Error::io("write", &writer.name))?;
        }
        Ok(writer)
    }

    /// Writes the passed cells of an input row, and then the cells that were `made` for it.
    pub fn write<'a>(&mut self, row: &'a Row, made: impl Iterator<Item = Cell<'a>>) -> Result<()> {
        let cells = self.fields.iter().map_while(|field| field.position).map(|position| row.get(position)).chain(made);
        let written = match &mut self.format {
            Format::Csv(csv) => write_record(csv, cells, &mut self.disarmed),
            Format::Parquet(parquet) => parquet.write(&self.fields, cells),
        };
        written.map_err(Error::io("write", &self.name))
    }

    /// Completes the output, and says what the user should know about it.
    pub fn finish(self) -> Result<Option<Note>> {
        let failed = Error::io("write", &self.name);
        let out = match self.format {
            Format::Csv(csv) => csv.into_inner().map_err(csv::IntoInnerError::into_error),
            Format::Parquet(parquet) => parquet.finish(),
        };
        match out.map_err(&failed)? {
            Out::Stdout(mut out) => out.flush().map_err(failed)?,
            Out::File(file) => file.commit()?,
            Out::Gzip(packer) => packer.finish().map_err(failed)?.commit()?,
        }
        Ok((self.disarmed > 0).then(|| {
            Note::warning(format!(
                "put an apostrophe before {} that a spreadsheet would run as a formula; Parquet output keeps text as it is",
                counted(self.disarmed, "cell")
            ))
        }))
    }
}

fn write_record<'a>(
    csv: &mut csv::Writer<Out>,
    cells: impl Iterator<Item = Cell<'a>>,
    disarmed: &mut usize,
) -> io::Result<()> {
    let text = |cell| match cell {
        Cell::Text(text) if is_formula(text) => {
            *disarmed += 1;
            format!("'{text}").into_bytes().into()
        }
        cell => match cell.text() {
            std::borrow::Cow::Borrowed(text) => std::borrow::Cow::Borrowed(text.as_bytes()),
            std::borrow::Cow::Owned(text) => text.into_bytes().into(),
        },
    };
    csv.write_record(cells.map(text)).map_err(|error| match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    })
}
