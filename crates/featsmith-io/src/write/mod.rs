//! Rows out, as CSV or Parquet, to a file or to standard output.

mod disarm;
pub mod field;
mod parquet;
pub mod sheet;
pub mod sink;

use std::borrow::Cow;
use std::collections::HashSet;
use std::io::{self, Write};
use std::path::PathBuf;

use featsmith::model::Note;

use self::disarm::{disarmed, disarming};
use self::field::Field;
use self::parquet::ParquetWriter;
use self::sink::{Out, Sink};
use crate::error::{Error, Result};
use crate::formats::parquet::cells::exact_text;
use crate::rows::cell::Cell;
use crate::rows::row::Row;

enum Encoder {
    Csv(Box<csv::Writer<Out>>),
    Parquet(Box<ParquetWriter<Out>>),
}

/// Writes rows as they come. A file appears only once [`Writer::finish`] has run.
pub struct Writer {
    name: PathBuf,
    encoder: Encoder,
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
        let encoder = match sink.separator {
            Some(separator) => {
                let writer =
                    csv::WriterBuilder::new().delimiter(separator).buffer_capacity(1 << 16).from_writer(sink.out);
                Encoder::Csv(Box::new(writer))
            }
            None => {
                Encoder::Parquet(Box::new(ParquetWriter::new(sink.out, &fields).map_err(Error::io("write", &name))?))
            }
        };
        let mut writer = Self { name, encoder, fields, disarmed: 0 };
        if let Encoder::Csv(csv) = &mut writer.encoder {
            let names = writer.fields.iter().map(|field| disarmed(Cell::Text(&field.name), &mut writer.disarmed));
            write_record(csv, &names.collect::<Vec<_>>()).map_err(Error::io("write", &writer.name))?;
        }
        Ok(writer)
    }

    /// Writes the passed cells of an input row, and then the cells that were `made` for it.
    pub fn write<'a>(&mut self, row: &'a Row, made: impl Iterator<Item = Cell<'a>>) -> Result<()> {
        let positions = self.fields.iter().map_while(|field| field.position);
        let written = match &mut self.encoder {
            Encoder::Csv(csv) => {
                let texts = positions.map(|position| match exact_text(row, position) {
                    Some(text) => text.into(),
                    None => disarmed(row.get(position), &mut self.disarmed),
                });
                let mut texts: Vec<Cow<str>> = texts.collect();
                texts.extend(made.map(|cell| disarmed(cell, &mut self.disarmed)));
                write_record(csv, &texts)
            }
            Encoder::Parquet(parquet) => parquet.write(&self.fields, row, positions.map(|at| row.get(at)).chain(made)),
        };
        written.map_err(Error::io("write", &self.name))
    }

    /// Completes the output, and says what the user should know about it.
    pub fn finish(self) -> Result<Option<Note>> {
        let failed = Error::io("write", &self.name);
        let out = match self.encoder {
            Encoder::Csv(csv) => csv.into_inner().map_err(csv::IntoInnerError::into_error),
            Encoder::Parquet(parquet) => parquet.finish(),
        };
        match out.map_err(&failed)? {
            Out::Stdout(mut out) => out.flush().map_err(failed)?,
            Out::File(file) => file.commit()?,
            Out::Gzip(packer) => packer.finish().map_err(failed)?.commit()?,
        }
        Ok(disarming(self.disarmed, "Parquet output"))
    }
}

fn write_record(csv: &mut csv::Writer<Out>, texts: &[Cow<str>]) -> io::Result<()> {
    csv.write_record(texts.iter().map(|text| text.as_bytes())).map_err(|error| match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    })
}
