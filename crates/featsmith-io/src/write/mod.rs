//! Rows out, as CSV or Parquet, to a file or to standard output.

mod parquet;
pub mod sheet;

use std::borrow::Cow;
use std::collections::HashSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use arrow_schema::FieldRef;
use featsmith::model::describe::counted;
use featsmith::model::{Model, Note};
use featsmith::table::Kind;
use flate2::write::GzEncoder;

use self::parquet::ParquetWriter;
use crate::cells::survey::{Hints, Tally, agreed};
use crate::cells::words::is_formula;
use crate::formats::Heading;
use crate::spelling::{Mark, Spelling};
use crate::{Applier, AtomicFile, Cell, Error, Reader, Result, Row, Settings, Source, Type};

/// One column of the output.
#[derive(Clone, Debug)]
pub struct Field {
    /// The heading.
    pub name: String,
    /// Its cell in the input's rows, if it is passed through.
    pub position: Option<usize>,
    /// What its cells hold.
    pub kind: Type,
    /// How text becomes a value of that type.
    spelling: Spelling,
    /// Its type in the input, if it can be copied as it is.
    arrow: Option<FieldRef>,
}

impl Field {
    /// A column that the model makes.
    pub fn new(name: impl Into<String>, kind: Type) -> Self {
        Self {
            name: name.into(),
            position: None,
            kind,
            spelling: Spelling { decimal: Some(Mark::Point), ..Spelling::default() },
            arrow: None,
        }
    }

    fn copy_of(heading: &Heading) -> Self {
        Self { position: Some(heading.position), arrow: heading.arrow.clone(), ..Self::new(&heading.name, Type::Text) }
    }

    /// The input's columns of these names, or all of them. Only a typed output, which has their `types`, can take
    /// nested values.
    pub fn passed(reader: &Reader, names: Option<&[String]>, types: Option<&[Self]>) -> Result<Vec<Self>> {
        let nested = || reader.nested.iter().filter(|heading| types.is_some() && heading.arrow.is_some());
        let find = |name: &String| match nested().find(|heading| heading.name == *name) {
            Some(heading) => Ok(Self::copy_of(heading)),
            None => reader.find([name.as_str()]).map(|columns| Self::plain(reader, columns[0], types)),
        };
        let Some(names) = names else {
            let plain = (0..reader.headings.len()).map(|column| Self::plain(reader, column, types));
            let mut fields: Vec<Self> = plain.chain(nested().map(Self::copy_of)).collect();
            fields.sort_by_key(|field| field.position);
            return Ok(fields);
        };
        names.iter().map(find).collect()
    }

    fn plain(reader: &Reader, column: usize, types: Option<&[Self]>) -> Self {
        let copy = Self::copy_of(&reader.headings[column]);
        match types.and_then(|types| types.get(column)) {
            Some(Self { kind, spelling, .. }) => Self { kind: *kind, spelling: spelling.clone(), ..copy },
            None => copy,
        }
    }

    /// Reads a whole file to find each column's type, unless it states them. One that would lose anything stays text.
    pub fn survey(source: &mut Source, settings: &Settings, model: &Model) -> Result<Vec<Self>> {
        let (mut reader, gaps) = Applier::start(source, settings, model, true)?.into_parts();
        if reader.headings.iter().all(|heading| heading.arrow.is_some()) {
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
            let date_order = tally.settle_order(orders).ok()?;
            let spelling = Spelling { decimal, date_order, last_year: tally.last_year(), ..Spelling::default() };
            let kind = match tally.kind() {
                _ if tally.needs_text(settings) => return None,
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
            let names = writer.fields.iter().map(|field| disarmed(Cell::Text(&field.name), &mut writer.disarmed));
            write_record(csv, &names.collect::<Vec<_>>()).map_err(Error::io("write", &writer.name))?;
        }
        Ok(writer)
    }

    /// Writes the passed cells of an input row, and then the cells that were `made` for it.
    pub fn write<'a>(&mut self, row: &'a Row, made: impl Iterator<Item = Cell<'a>>) -> Result<()> {
        let positions = self.fields.iter().map_while(|field| field.position);
        let written = match &mut self.format {
            Format::Csv(csv) => {
                let texts = positions.map(|position| match row.exact_text(position) {
                    Some(text) => text.into(),
                    None => disarmed(row.get(position), &mut self.disarmed),
                });
                let mut texts: Vec<Cow<str>> = texts.collect();
                texts.extend(made.map(|cell| disarmed(cell, &mut self.disarmed)));
                write_record(csv, &texts)
            }
            Format::Parquet(parquet) => parquet.write(&self.fields, row, positions.map(|at| row.get(at)).chain(made)),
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
        Ok(disarming(self.disarmed, "Parquet output"))
    }
}

/// Tells of the cells that were given an apostrophe, and of the `other` format that needs none.
fn disarming(count: usize, other: &str) -> Option<Note> {
    (count > 0).then(|| {
        Note::warning(format!(
            "put an apostrophe before {} that a spreadsheet would run as a formula; {other} keeps text as it is",
            counted(count, "cell")
        ))
    })
}

/// The cell's text, with an apostrophe before it if a spreadsheet would run it. `count` counts such cells.
fn disarmed<'a>(cell: Cell<'a>, count: &mut usize) -> Cow<'a, str> {
    match cell {
        Cell::Text(text) if is_formula(text) => {
            *count += 1;
            format!("'{text}").into()
        }
        cell => cell.text(),
    }
}

fn write_record(csv: &mut csv::Writer<Out>, texts: &[Cow<str>]) -> io::Result<()> {
    csv.write_record(texts.iter().map(|text| text.as_bytes())).map_err(|error| match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    })
}
