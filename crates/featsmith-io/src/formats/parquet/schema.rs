//! The Arrow type of each Parquet column.

use std::fs::File;
use std::io;
use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef, Schema, TimeUnit};
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use featsmith::model::Note;
use parquet::arrow::ARROW_SCHEMA_META_KEY;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::basic::Type as Physical;
use parquet::file::metadata::ParquetMetaData;
use parquet::file::reader::{ChunkReader, Length};

use super::errors::damaged;
use super::thrift;
use crate::formats::guard::guarded;
use crate::limits;
use crate::rows::heading::Heading;

/// Reads the footer, and gives columns the types that pyarrow would.
pub fn load(file: &File) -> io::Result<ArrowReaderMetadata> {
    if footer(file).is_some_and(|footer| thrift::schema_depth(&footer) > limits::NESTING) {
        return Err(io::Error::other(format!("its columns nest deeper than the limit of {}", limits::NESTING)));
    }
    guarded("Parquet file", || {
        let plain = ArrowReaderMetadata::load(file, ArrowReaderOptions::new()).map_err(damaged)?;
        if plain.parquet_schema().columns().iter().any(|leaf| leaf.type_length() > limits::CELL_BYTES as i32) {
            return Err(damaged("a column's cells are longer than the limit"));
        }
        let written = written_schema(plain.metadata());
        let stored = plain.parquet_schema().root_schema().get_fields();
        let field = |(column, field): (usize, &FieldRef)| {
            let retyped = |kind| Arc::new(Field::clone(field).with_data_type(kind));
            let (unit, zone) = match without_dictionary(field.data_type()) {
                DataType::Timestamp(unit, zone) => (unit, zone),
                kind => return retyped(kind.clone()),
            };
            // Nanoseconds end in 2262, and Spark's dates do not.
            let is_int96 = stored[column].is_primitive() && stored[column].get_physical_type() == Physical::INT96;
            // Parquet has no seconds, and the reader drops the zone of times that were stored in another unit.
            let zone = match written.as_ref().and_then(|schema| schema.fields().get(column)).map(|f| f.data_type()) {
                Some(DataType::Timestamp(_, named @ Some(_))) => named,
                _ => zone,
            };
            retyped(DataType::Timestamp(if is_int96 { TimeUnit::Microsecond } else { *unit }, zone.clone()))
        };
        let fields: Vec<FieldRef> = plain.schema().fields().iter().enumerate().map(field).collect();
        if fields[..] == plain.schema().fields()[..] {
            return Ok(plain);
        }
        let options = ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(fields)));
        ArrowReaderMetadata::try_new(Arc::clone(plain.metadata()), options).map_err(damaged)
    })
}

/// Only text stays a dictionary. The reader fails on one of Booleans, which pandas writes for such categories.
fn without_dictionary(kind: &DataType) -> &DataType {
    match kind {
        DataType::Dictionary(_, values) if !matches!(**values, DataType::Utf8 | DataType::LargeUtf8) => values,
        kind => kind,
    }
}

/// The file ends with the footer, its length, and `PAR1`.
fn footer(file: &File) -> Option<Bytes> {
    let end = file.len().checked_sub(8)?;
    let length = u32::from_le_bytes(file.get_bytes(end, 4).ok()?[..].try_into().ok()?);
    file.get_bytes(end.checked_sub(length.into())?, length as usize).ok()
}

fn written_schema(metadata: &ParquetMetaData) -> Option<Schema> {
    let entry =
        metadata.file_metadata().key_value_metadata()?.iter().find(|entry| entry.key == ARROW_SCHEMA_META_KEY)?;
    arrow_ipc::convert::try_schema_from_ipc_buffer(&BASE64_STANDARD.decode(entry.value.as_ref()?).ok()?).ok()
}

/// The column's heading, unless it is left out.
pub fn heading(field: &FieldRef) -> Option<Heading> {
    // The row labels that pandas and Dask write beside the data.
    let is_index = field.name().starts_with("__index_level_") || field.name() == "__null_dask_index__";
    (!is_index && left_out(field).is_none()).then(|| Heading {
        is_nested: field.data_type().is_nested() && !is_list_of_tags(field.data_type()),
        arrow: Some(Arc::new(Field::clone(field).with_nullable(true))),
        ..Heading::new(field.name(), 0)
    })
}

fn is_list_of_tags(kind: &DataType) -> bool {
    let (DataType::List(item) | DataType::LargeList(item)) = kind else { return false };
    let kind = if let DataType::Dictionary(_, values) = item.data_type() { values } else { item.data_type() };
    kind.is_string() || kind.is_integer()
}

/// Arrow's reader would drop an interval's months.
pub fn left_out(field: &Field) -> Option<Note> {
    matches!(field.data_type(), DataType::Interval(_)).then(|| {
        Note::warning(format!("column `{}` holds calendar intervals and was left out; store seconds", field.name()))
    })
}

/// Adds what another part says of a column, and says whether the two can be one.
pub fn merge(known: &mut Heading, other: &Heading) -> bool {
    let is_null = |heading: &Heading| heading.arrow.as_ref().is_some_and(|field| field.data_type().is_null());
    if is_null(known) {
        *known = Heading { position: known.position, ..other.clone() };
    } else if !is_null(other) && known.arrow != other.arrow {
        // Such as whole numbers that are floats in the parts that have a gap.
        let agrees = known.is_nested == other.is_nested && known.zone().or(other.zone()).is_none();
        known.arrow = None;
        return agrees;
    }
    true
}
