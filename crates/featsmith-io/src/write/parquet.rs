//! Parquet out. Columns from Parquet are copied as Arrow arrays, and the others are built from their cells.

use std::io::{self, Write};
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use arrow_array::builder::{
    ArrayBuilder, BooleanBuilder, Float64Builder, Int64Builder, StringBuilder, TimestampMicrosecondBuilder,
};
use arrow_array::{ArrayRef, RecordBatch, new_null_array};
use arrow_schema::{DataType, Field as ArrowField, Schema, SchemaRef, TimeUnit};
use featsmith::table::Kind;
use jiff::civil::DateTime;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;

use super::field::{Field, FieldType};
use crate::cells;
use crate::cells::missing::MissingMarkers;
use crate::formats::guard::guarded;
use crate::rows::cell::Cell;
use crate::rows::row::{ArrowBatch, Row};

/// The memory that the rows of one batch, and of one row group, may take.
const BATCH_BYTES: usize = 4 << 20;
const GROUP_BYTES: usize = 48 << 20;

/// One column of the batch that is being gathered.
enum Buffer {
    /// The input's column at this position.
    Copied(usize),
    Texts(StringBuilder),
    Integers(Int64Builder),
    Numbers(Float64Builder),
    Booleans(BooleanBuilder),
    Times(TimestampMicrosecondBuilder),
}

pub struct ParquetWriter<W: Write> {
    file: ArrowWriter<W>,
    schema: SchemaRef,
    buffers: Vec<Buffer>,
    /// The batch of the input that the gathered rows come from, if any, and their places in it.
    source: Option<Rc<ArrowBatch>>,
    rows: Range<usize>,
    bytes: usize,
}

impl<W: Write + Send> ParquetWriter<W> {
    pub fn new(out: W, fields: &[Field]) -> io::Result<Self> {
        let column = |field: &Field| {
            let (kind, buffer) = match (field.arrow.as_ref().zip(field.position), field.kind) {
                (Some((arrow, position)), _) => return (Arc::clone(arrow), Buffer::Copied(position)),
                (_, FieldType::Text) => (DataType::Utf8, Buffer::Texts(StringBuilder::with_capacity(0, 0))),
                (_, FieldType::Integer) => (DataType::Int64, Buffer::Integers(Int64Builder::with_capacity(0))),
                (_, FieldType::Number) => (DataType::Float64, Buffer::Numbers(Float64Builder::with_capacity(0))),
                (_, FieldType::Boolean) => (DataType::Boolean, Buffer::Booleans(BooleanBuilder::with_capacity(0))),
                (_, FieldType::Time) => (
                    DataType::Timestamp(TimeUnit::Microsecond, None),
                    Buffer::Times(TimestampMicrosecondBuilder::with_capacity(0)),
                ),
            };
            (Arc::new(ArrowField::new(&field.name, kind, true)), buffer)
        };
        let (columns, buffers): (Vec<_>, Vec<_>) = fields.iter().map(column).unzip();
        let schema = Arc::new(Schema::new(columns));
        let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
        let file = guarded("input", || Ok(ArrowWriter::try_new(out, Arc::clone(&schema), Some(properties))?))?;
        Ok(Self { file, schema, buffers, source: None, rows: 0..0, bytes: 0 })
    }

    pub fn write<'a>(&mut self, fields: &[Field], row: &Row, cells: impl Iterator<Item = Cell<'a>>) -> io::Result<()> {
        let source = row.origin.as_ref().map(|origin| &origin.batch);
        let index = row.origin.as_ref().map_or(self.rows.end, |origin| origin.index);
        let goes_on = source.map(Rc::as_ptr) == self.source.as_ref().map(Rc::as_ptr) && index == self.rows.end;
        if !goes_on || self.bytes > BATCH_BYTES {
            self.write_batch()?;
            (self.source, self.rows) = (source.cloned(), index..index);
        }
        self.rows.end += 1;
        self.bytes += row.bytes() + 8 * fields.len();
        let markers = &MissingMarkers::default();
        for ((field, cell), buffer) in fields.iter().zip(cells).zip(&mut self.buffers) {
            let value = |kind| cells::value(cell, kind, &field.spelling, markers).ok().filter(|value| !value.is_nan());
            match (buffer, cell) {
                (Buffer::Copied(_), _) => {}
                (Buffer::Texts(texts), _) => texts.append_option(Some(cell.text()).filter(|text| !text.is_empty())),
                (Buffer::Integers(integers), Cell::Integer(value)) => integers.append_value(value),
                (Buffer::Integers(integers), _) => {
                    integers.append_option(value(Kind::Number).map(|value| value as i64))
                }
                (Buffer::Numbers(numbers), _) => numbers.append_option(value(Kind::Number)),
                (Buffer::Booleans(truths), _) => truths.append_option(value(Kind::Boolean).map(|value| value != 0.0)),
                (Buffer::Times(times), _) => {
                    times.append_option(value(Kind::Time).map(|time| microseconds(cell, time)))
                }
            }
        }
        Ok(())
    }

    fn write_batch(&mut self) -> io::Result<()> {
        let start = self.rows.start;
        let count = self.rows.len();
        if count == 0 {
            return Ok(());
        }
        let column = |(buffer, field): (&mut Buffer, &Arc<ArrowField>)| -> ArrayRef {
            match buffer {
                Buffer::Copied(position) => {
                    match self.source.as_ref().and_then(|batch| batch.columns[*position].as_ref()) {
                        Some(column) if !column.data_type().is_null() => column.slice(start, count),
                        _ => new_null_array(field.data_type(), count),
                    }
                }
                Buffer::Texts(texts) => ArrayBuilder::finish(texts),
                Buffer::Integers(integers) => ArrayBuilder::finish(integers),
                Buffer::Numbers(numbers) => ArrayBuilder::finish(numbers),
                Buffer::Booleans(truths) => ArrayBuilder::finish(truths),
                Buffer::Times(times) => ArrayBuilder::finish(times),
            }
        };
        let columns = self.buffers.iter_mut().zip(self.schema.fields()).map(column).collect();
        let batch = RecordBatch::try_new(Arc::clone(&self.schema), columns).map_err(io::Error::other)?;
        self.bytes = 0;
        guarded("input", || {
            self.file.write(&batch)?;
            Ok(if self.file.memory_size() > GROUP_BYTES { self.file.flush() } else { Ok(()) }?)
        })
    }

    pub fn finish(mut self) -> io::Result<W> {
        self.write_batch()?;
        Ok(self.file.into_inner()?)
    }
}

/// Far from 1970 a float has no microseconds. So text gives its own, and a sheet's times have only milliseconds.
fn microseconds(cell: Cell, seconds: f64) -> i64 {
    if seconds.abs() < 4e9 {
        return (seconds * 1e6).round() as i64;
    }
    let exact = if let Cell::Text(text) = cell.trimmed() { text.parse::<DateTime>().ok() } else { None };
    let since_1970 =
        |time: DateTime| time.duration_since(DateTime::constant(1970, 1, 1, 0, 0, 0, 0)).as_micros() as i64;
    exact.map_or(((seconds * 1e3).round() as i64).saturating_mul(1000), since_1970)
}
