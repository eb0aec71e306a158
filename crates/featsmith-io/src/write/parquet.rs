//! Parquet out, one row group at a time.

use std::io::{self, Write};
use std::sync::Arc;

use featsmith::table::{Kind, SECONDS_PER_DAY};
use parquet::basic::{Compression, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::column::writer::ColumnWriter;
use parquet::data_type::ByteArray;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::Type as Node;

use super::{Field, Type};
use crate::cells::words::Gaps;
use crate::{Cell, cells};

/// The memory that the values of one row group may take.
const GROUP_BYTES: usize = 48 << 20;

/// One column of the row group that is being gathered. Only the values of its type are used.
#[derive(Clone, Default)]
struct Buffer {
    /// 1 for each row that has a value.
    levels: Vec<i16>,
    integers: Vec<i64>,
    numbers: Vec<f64>,
    texts: Vec<ByteArray>,
}

pub struct ParquetWriter<W: Write> {
    file: SerializedFileWriter<W>,
    buffers: Vec<Buffer>,
    bytes: usize,
}

impl<W: Write + Send> ParquetWriter<W> {
    pub fn new(out: W, fields: &[Field]) -> io::Result<Self> {
        let node = |field: &Field| {
            let (physical, logical) = match field.kind {
                Type::Text => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
                Type::Integer => (Physical::INT64, None),
                Type::Unsigned => (Physical::INT64, Some(LogicalType::integer(64, false))),
                Type::Number => (Physical::DOUBLE, None),
                Type::Boolean => (Physical::BOOLEAN, None),
                Type::Date => (Physical::INT32, Some(LogicalType::Date)),
                Type::Time => (Physical::INT64, Some(LogicalType::timestamp(false, TimeUnit::MICROS))),
            };
            let node = Node::primitive_type_builder(&field.name, physical).with_repetition(Repetition::OPTIONAL);
            node.with_logical_type(logical).build().map(Arc::new)
        };
        let schema = Node::group_type_builder("schema")
            .with_fields(fields.iter().map(node).collect::<Result<_, _>>()?)
            .build()?;
        let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
        let file = SerializedFileWriter::new(out, Arc::new(schema), Arc::new(properties))?;
        Ok(Self { file, buffers: vec![Buffer::default(); fields.len()], bytes: 0 })
    }

    pub fn write<'a>(&mut self, fields: &[Field], cells: impl Iterator<Item = Cell<'a>>) -> io::Result<()> {
        let gaps = &Gaps::default();
        for ((field, cell), buffer) in fields.iter().zip(cells).zip(&mut self.buffers) {
            let value = |kind| cells::value(cell, kind, &field.spelling, gaps).ok().filter(|value| !value.is_nan());
            let integer = match (field.kind, cell) {
                (Type::Text, _) | (Type::Number, _) => None,
                (Type::Integer | Type::Unsigned, Cell::Integer(value)) => Some(value),
                (Type::Unsigned, _) => cell.text().parse::<u64>().ok().map(|value| value as i64),
                (Type::Integer, _) => value(Kind::Number).map(|value| value as i64),
                (Type::Boolean, _) => value(Kind::Boolean).map(|value| value as i64),
                (Type::Date, _) => value(Kind::Time).map(|seconds| (seconds / SECONDS_PER_DAY).floor() as i64),
                (Type::Time, _) => value(Kind::Time).map(|seconds| (seconds * 1e6).round() as i64),
            };
            let number = (field.kind == Type::Number).then(|| value(Kind::Number)).flatten();
            let text = (field.kind == Type::Text).then(|| cell.text()).filter(|text| !text.is_empty());
            buffer.levels.push((integer.is_some() || number.is_some() || text.is_some()).into());
            self.bytes += 10 + text.as_ref().map_or(0, |text| 64 + text.len());
            buffer.integers.extend(integer);
            buffer.numbers.extend(number);
            buffer.texts.extend(text.map(|text| ByteArray::from(&*text)));
        }
        if self.bytes > GROUP_BYTES { self.write_group() } else { Ok(()) }
    }

    fn write_group(&mut self) -> io::Result<()> {
        let mut group = self.file.next_row_group()?;
        for Buffer { levels, integers, numbers, texts } in self.buffers.iter_mut().map(std::mem::take) {
            let Some(mut column) = group.next_column()? else { break };
            let levels = Some(levels.as_slice());
            match column.untyped() {
                ColumnWriter::BoolColumnWriter(out) => {
                    out.write_batch(&integers.iter().map(|&value| value != 0).collect::<Vec<_>>(), levels, None)
                }
                ColumnWriter::Int32ColumnWriter(out) => {
                    out.write_batch(&integers.iter().map(|&value| value as i32).collect::<Vec<_>>(), levels, None)
                }
                ColumnWriter::Int64ColumnWriter(out) => out.write_batch(&integers, levels, None),
                ColumnWriter::DoubleColumnWriter(out) => out.write_batch(&numbers, levels, None),
                ColumnWriter::ByteArrayColumnWriter(out) => out.write_batch(&texts, levels, None),
                _ => unreachable!("the schema has no other type"),
            }?;
            column.close()?;
        }
        self.bytes = 0;
        Ok(group.close().map(drop)?)
    }

    pub fn finish(mut self) -> io::Result<W> {
        if self.bytes > 0 {
            self.write_group()?;
        }
        Ok(self.file.into_inner()?)
    }
}
