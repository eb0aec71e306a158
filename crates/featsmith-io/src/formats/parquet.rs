//! Parquet, read a few rows at a time from each column's pages.

use std::fmt::Display;
use std::fs::File;
use std::io;

use featsmith::table::SECONDS_PER_DAY;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type as Physical};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::schema::types::ColumnDescriptor;

use super::{Rows, guarded};
use crate::{Cell, Row, Type, limits};

/// Cells that are decoded at once.
const BATCH_CELLS: usize = 1 << 16;

/// What a column's stored values stand for.
#[derive(Clone, Copy)]
enum Meaning {
    Plain,
    Unsigned,
    /// An integer with this many decimals.
    Decimal(i32),
    /// A time in steps, of which this many make a second.
    Ticks(i64),
    Days,
    Half,
    Uuid,
}

struct Leaf {
    /// Its position among the file's leaves.
    index: usize,
    meaning: Meaning,
    wanted: bool,
    reader: Option<ColumnReader>,
}

pub struct Parquet {
    file: SerializedFileReader<File>,
    leaves: Vec<Leaf>,
    next_group: usize,
    /// Rows of the current group that are not yet decoded.
    left: usize,
    batch: std::vec::IntoIter<Row>,
    pub names: Vec<String>,
    pub types: Vec<Type>,
    /// Columns of lists, maps or structs, which are left out.
    pub nested: Vec<String>,
}

fn damaged(error: impl Display) -> io::Error {
    io::Error::other(format!("the Parquet file is damaged or cut short ({error})"))
}

impl Parquet {
    pub fn open(file: File) -> io::Result<Self> {
        let file = guarded("Parquet file", || SerializedFileReader::new(file).map_err(damaged))?;
        let (mut leaves, mut names, mut types, mut nested) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (index, column) in file.metadata().file_metadata().schema_descr().columns().iter().enumerate() {
            match column.path().parts() {
                // The row labels that pandas writes beside the data.
                [name] if name.starts_with("__index_level_") => {}
                [name] if column.max_rep_level() == 0 => {
                    let (meaning, kind) = meaning(column);
                    leaves.push(Leaf { index, meaning, wanted: true, reader: None });
                    names.push(name.clone());
                    types.push(kind);
                }
                parts => nested.extend(parts.first().cloned()),
            }
        }
        nested.dedup();
        if names.len() > limits::COLUMNS {
            return Err(io::Error::other(format!("it has more than the limit of {} columns", limits::COLUMNS)));
        }
        Ok(Self { file, leaves, next_group: 0, left: 0, batch: Vec::new().into_iter(), names, types, nested })
    }

    fn decode(&mut self) -> io::Result<Vec<Row>> {
        while self.left == 0 && self.next_group < self.file.num_row_groups() {
            let group = self.file.get_row_group(self.next_group).map_err(damaged)?;
            for leaf in self.leaves.iter_mut().filter(|leaf| leaf.wanted) {
                leaf.reader = Some(group.get_column_reader(leaf.index).map_err(damaged)?);
            }
            self.left = usize::try_from(group.metadata().num_rows()).map_err(damaged)?;
            self.next_group += 1;
        }
        let mut rows = vec![Row::default(); self.left.min((BATCH_CELLS / self.leaves.len().max(1)).clamp(16, 1024))];
        if rows.is_empty() {
            return Ok(rows);
        }
        self.left -= rows.len();
        for leaf in &mut self.leaves {
            let (meaning, rows) = (leaf.meaning, rows.as_mut_slice());
            let unsigned = matches!(meaning, Meaning::Unsigned);
            match &mut leaf.reader {
                None => rows.iter_mut().for_each(|row| row.push(Cell::EMPTY)),
                Some(ColumnReader::BoolColumnReader(r)) => fill(r, rows, |row, &v| row.push(Cell::Boolean(v)))?,
                Some(ColumnReader::Int32ColumnReader(r)) => fill(r, rows, |row, &v| {
                    push_integer(row, if unsigned { (v as u32).into() } else { v.into() }, meaning);
                })?,
                Some(ColumnReader::Int64ColumnReader(r)) => fill(r, rows, |row, &v| {
                    push_integer(row, if unsigned { (v as u64).into() } else { v.into() }, meaning);
                })?,
                Some(ColumnReader::Int96ColumnReader(r)) => {
                    fill(r, rows, |row, v| push_integer(row, v.to_micros().into(), meaning))?;
                }
                Some(ColumnReader::FloatColumnReader(r)) => fill(r, rows, |row, &v| row.push(Cell::Number(v.into())))?,
                Some(ColumnReader::DoubleColumnReader(r)) => fill(r, rows, |row, &v| row.push(Cell::Number(v)))?,
                Some(ColumnReader::ByteArrayColumnReader(r)) => {
                    fill(r, rows, |row, v| push_bytes(row, v.data(), meaning))?;
                }
                Some(ColumnReader::FixedLenByteArrayColumnReader(r)) => {
                    fill(r, rows, |row, v| push_bytes(row, v.data(), meaning))?;
                }
            }
        }
        Ok(rows)
    }
}

impl Rows for Parquet {
    fn next_row(&mut self) -> io::Result<Option<Row>> {
        if self.batch.len() == 0 {
            self.batch = guarded("Parquet file", || self.decode())?.into_iter();
        }
        Ok(self.batch.next())
    }

    fn stated_rows(&self) -> Option<usize> {
        self.file.metadata().file_metadata().num_rows().try_into().ok()
    }

    fn narrow(&mut self, wanted: &[usize]) {
        self.leaves.iter_mut().for_each(|leaf| leaf.wanted = false);
        wanted.iter().for_each(|&position| self.leaves[position].wanted = true);
    }
}

fn meaning(column: &ColumnDescriptor) -> (Meaning, Type) {
    use ConvertedType::*;
    let ticks = |unit: &TimeUnit| match unit {
        TimeUnit::MILLIS => 1_000,
        TimeUnit::MICROS => 1_000_000,
        TimeUnit::NANOS => 1_000_000_000,
    };
    match (column.logical_type_ref(), column.converted_type(), column.physical_type()) {
        (Some(LogicalType::Timestamp(time)), ..) => (Meaning::Ticks(ticks(&time.unit)), Type::Time),
        (Some(LogicalType::Time(time)), ..) => (Meaning::Ticks(ticks(&time.unit)), Type::Time),
        (Some(LogicalType::Float16), ..) => (Meaning::Half, Type::Number),
        (Some(LogicalType::Uuid), ..) => (Meaning::Uuid, Type::Text),
        (_, TIMESTAMP_MILLIS | TIME_MILLIS, _) => (Meaning::Ticks(1_000), Type::Time),
        (_, TIMESTAMP_MICROS | TIME_MICROS, _) | (.., Physical::INT96) => (Meaning::Ticks(1_000_000), Type::Time),
        (_, DATE, _) => (Meaning::Days, Type::Date),
        (_, DECIMAL, _) => (Meaning::Decimal(column.type_scale()), Type::Number),
        (_, UINT_8 | UINT_16 | UINT_32, _) => (Meaning::Unsigned, Type::Integer),
        (_, UINT_64, _) => (Meaning::Unsigned, Type::Unsigned),
        (.., Physical::BOOLEAN) => (Meaning::Plain, Type::Boolean),
        (.., Physical::INT32 | Physical::INT64) => (Meaning::Plain, Type::Integer),
        (.., Physical::FLOAT | Physical::DOUBLE) => (Meaning::Plain, Type::Number),
        _ => (Meaning::Plain, Type::Text),
    }
}

/// Gives each row its next cell from one column.
fn fill<T: DataType>(
    reader: &mut ColumnReaderImpl<T>,
    rows: &mut [Row],
    push: impl Fn(&mut Row, &T::T),
) -> io::Result<()> {
    let (mut levels, mut values) = (Vec::new(), Vec::new());
    if reader.read_records(rows.len(), Some(&mut levels), None, &mut values).map_err(damaged)?.0 != rows.len() {
        return Err(damaged("a column has too few rows"));
    }
    let mut values = values.iter();
    for (position, row) in rows.iter_mut().enumerate() {
        // A column that cannot be null has no levels.
        match levels.get(position).is_none_or(|&level| level > 0).then(|| values.next()).flatten() {
            Some(value) => push(row, value),
            None => row.push(Cell::EMPTY),
        }
        if row.bytes() > limits::ROW_BYTES {
            return Err(io::Error::other(format!("a row is longer than the limit of {} MB", limits::ROW_BYTES >> 20)));
        }
    }
    Ok(())
}

fn push_integer(row: &mut Row, value: i128, meaning: Meaning) {
    match (meaning, i64::try_from(value)) {
        // Through text, so that it rounds as the same number does in CSV.
        (Meaning::Decimal(scale), _) => row.push(Cell::Number(format!("{value}e-{scale}").parse().unwrap_or(f64::NAN))),
        (Meaning::Days, _) => row.push(Cell::Time(value as f64 * SECONDS_PER_DAY)),
        (Meaning::Ticks(second), Ok(ticks)) => {
            row.push(Cell::Time((ticks / second) as f64 + (ticks % second) as f64 / second as f64));
        }
        (_, Ok(value)) => row.push(Cell::Integer(value)),
        (_, Err(_)) => row.push(Cell::Text(&value.to_string())),
    }
}

fn push_bytes(row: &mut Row, bytes: &[u8], meaning: Meaning) {
    let hexadecimal = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    match (meaning, bytes) {
        (Meaning::Decimal(_), [first, rest @ ..]) => {
            push_integer(
                row,
                rest.iter().fold((*first as i8).into(), |high, &low| high << 8 | i128::from(low)),
                meaning,
            );
        }
        (Meaning::Half, &[low, high]) => row.push(Cell::Number(half::f16::from_le_bytes([low, high]).into())),
        (Meaning::Uuid, _) if bytes.len() == 16 => {
            row.push(Cell::Text(&[0..4, 4..6, 6..8, 8..10, 10..16].map(|part| hexadecimal(&bytes[part])).join("-")));
        }
        _ => match str::from_utf8(bytes) {
            Ok(text) => row.push(Cell::Text(text)),
            Err(_) => row.push(Cell::Text(&hexadecimal(bytes))),
        },
    }
}
