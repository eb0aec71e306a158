//! Arrow's values as cells.

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, downcast_dictionary_array};
use arrow_schema::extension::{ExtensionType, Uuid};
use arrow_schema::{DataType, Field, TimeUnit};
use featsmith::table::SECONDS_PER_DAY;

use super::periods::Frequency;
use crate::rows::cell::{Cell, list_text, time_text};
use crate::rows::row::Row;

const NANOS: i64 = 1_000_000_000;

/// What a column's whole numbers or bytes stand for.
#[derive(Clone, Copy)]
pub enum Extension {
    Uuid,
    Period(Frequency),
}

impl Extension {
    pub fn of(field: &Field) -> Option<Self> {
        if field.extension_type_name() == Some(Uuid::NAME) {
            Some(Self::Uuid)
        } else {
            Frequency::of(field).map(Self::Period)
        }
    }
}

fn at<T: ArrowPrimitiveType>(array: &dyn Array, index: usize) -> T::Native {
    array.as_primitive::<T>().value(index)
}

/// The array and the place that hold a value, which in a dictionary are others. `None` for a null.
fn resolve(array: &dyn Array, index: usize) -> Option<(&dyn Array, usize)> {
    downcast_dictionary_array! {
        array => resolve(array.values(), array.key(index)?),
        DataType::Null => None,
        _ => array.is_valid(index).then_some((array, index)),
    }
}

/// Whole seconds and nanoseconds of an instant, a time of day or a duration.
fn ticks(array: &dyn Array, index: usize) -> Option<(i64, u32)> {
    use {DataType::*, TimeUnit::*};
    let (ticks, per_second) = match array.data_type() {
        Timestamp(Second, _) => (at::<TimestampSecondType>(array, index), 1),
        Timestamp(Millisecond, _) => (at::<TimestampMillisecondType>(array, index), 1_000),
        Timestamp(Microsecond, _) => (at::<TimestampMicrosecondType>(array, index), 1_000_000),
        Timestamp(Nanosecond, _) => (at::<TimestampNanosecondType>(array, index), NANOS),
        Duration(Second) => (at::<DurationSecondType>(array, index), 1),
        Duration(Millisecond) => (at::<DurationMillisecondType>(array, index), 1_000),
        Duration(Microsecond) => (at::<DurationMicrosecondType>(array, index), 1_000_000),
        Duration(Nanosecond) => (at::<DurationNanosecondType>(array, index), NANOS),
        Time32(Second) => (at::<Time32SecondType>(array, index).into(), 1),
        Time32(Millisecond) => (at::<Time32MillisecondType>(array, index).into(), 1_000),
        Time64(Microsecond) => (at::<Time64MicrosecondType>(array, index), 1_000_000),
        Time64(Nanosecond) => (at::<Time64NanosecondType>(array, index), NANOS),
        Date64 => (at::<Date64Type>(array, index), 1_000),
        _ => return None,
    };
    Some((ticks.div_euclid(per_second), (ticks.rem_euclid(per_second) * (NANOS / per_second)) as u32))
}

fn decimal(array: &dyn Array, index: usize) -> Option<String> {
    Some(match array.data_type() {
        DataType::Decimal32(..) => array.as_primitive::<Decimal32Type>().value_as_string(index),
        DataType::Decimal64(..) => array.as_primitive::<Decimal64Type>().value_as_string(index),
        DataType::Decimal128(..) => array.as_primitive::<Decimal128Type>().value_as_string(index),
        DataType::Decimal256(..) => array.as_primitive::<Decimal256Type>().value_as_string(index),
        _ => return None,
    })
}

fn bytes(array: &dyn Array, index: usize) -> Option<&[u8]> {
    Some(match array.data_type() {
        DataType::Binary => array.as_binary::<i32>().value(index),
        DataType::LargeBinary => array.as_binary::<i64>().value(index),
        DataType::BinaryView => array.as_binary_view().value(index),
        DataType::FixedSizeBinary(_) => array.as_fixed_size_binary().value(index),
        _ => return None,
    })
}

/// Gives the row one value of a column. A null or a record leaves the cell empty.
pub fn set(row: &mut Row, position: usize, array: &dyn Array, index: usize, extension: Option<Extension>) {
    use DataType::*;
    let Some((array, index)) = resolve(array, index) else { return };
    let cell = match array.data_type() {
        Boolean => Cell::Boolean(array.as_boolean().value(index)),
        Int8 => Cell::Integer(at::<Int8Type>(array, index).into()),
        Int16 => Cell::Integer(at::<Int16Type>(array, index).into()),
        Int32 => Cell::Integer(at::<Int32Type>(array, index).into()),
        Int64 if let Some(Extension::Period(frequency)) = extension => {
            let ordinal = at::<Int64Type>(array, index);
            frequency.start(ordinal).map_or(Cell::Integer(ordinal), |start| Cell::Period { start, ordinal })
        }
        Int64 => Cell::Integer(at::<Int64Type>(array, index)),
        UInt8 => Cell::Integer(at::<UInt8Type>(array, index).into()),
        UInt16 => Cell::Integer(at::<UInt16Type>(array, index).into()),
        UInt32 => Cell::Integer(at::<UInt32Type>(array, index).into()),
        UInt64 => return row.set_whole(position, at::<UInt64Type>(array, index).into()),
        Float16 => Cell::Number(at::<Float16Type>(array, index).into()),
        Float32 => Cell::Number(at::<Float32Type>(array, index).into()),
        Float64 => Cell::Number(at::<Float64Type>(array, index)),
        Utf8 => Cell::Text(array.as_string::<i32>().value(index)),
        LargeUtf8 => Cell::Text(array.as_string::<i64>().value(index)),
        Utf8View => Cell::Text(array.as_string_view().value(index)),
        List(_) => return set_list(row, position, &array.as_list::<i32>().value(index)),
        LargeList(_) => return set_list(row, position, &array.as_list::<i64>().value(index)),
        Date32 => Cell::Time(f64::from(at::<Date32Type>(array, index)) * SECONDS_PER_DAY),
        kind if let Some((whole, nanos)) = ticks(array, index) => {
            let seconds = whole as f64 + f64::from(nanos) / NANOS as f64;
            match kind {
                Duration(_) => Cell::Number(seconds),
                Time32(_) | Time64(_) => {
                    let text = time_text(whole as f64, nanos, true);
                    return row.set(position, Cell::Text(text.strip_prefix("1970-01-01T").unwrap_or(&text)));
                }
                _ => Cell::Time(seconds),
            }
        }
        // Through text, so that it rounds as the same number does in CSV. A whole one may be a long key.
        _ if let Some(text) = decimal(array, index) => {
            let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
            if fraction.bytes().all(|digit| digit == b'0')
                && let Ok(whole) = whole.parse()
            {
                return row.set_whole(position, whole);
            }
            Cell::Number(text.parse().unwrap_or(f64::NAN))
        }
        _ if let Some(bytes) = bytes(array, index) => {
            let is_uuid = matches!(extension, Some(Extension::Uuid));
            return row.set(position, Cell::Text(&bytes_text(bytes, is_uuid)));
        }
        _ => return,
    };
    row.set(position, cell);
}

fn set_list(row: &mut Row, position: usize, items: &dyn Array) {
    let mut cells = Row::default();
    (0..items.len()).for_each(|item| set(&mut cells, item, items, item, None));
    let texts = (0..items.len()).map(|item| cells.get(item).text().into_owned()).filter(|text| !text.is_empty());
    row.set(position, Cell::Text(&list_text(texts)));
}

fn bytes_text(bytes: &[u8], is_uuid: bool) -> String {
    let hexadecimal = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    if is_uuid && bytes.len() == 16 {
        return [0..4, 4..6, 6..8, 8..10, 10..16].map(|part| hexadecimal(&bytes[part])).join("-");
    }
    str::from_utf8(bytes).map_or_else(|_| hexadecimal(bytes), str::to_owned)
}

/// The text of a decimal or a timestamp of Parquet with all its digits, which its cell would round. An instant is given
/// in UTC.
pub fn exact_text(row: &Row, position: usize) -> Option<String> {
    let origin = row.origin.as_ref()?;
    let column = origin.batch.columns.get(position)?.as_ref()?;
    let (array, index) = resolve(column, origin.index)?;
    let DataType::Timestamp(_, zone) = array.data_type() else { return decimal(array, index) };
    let (whole, nanos) = ticks(array, index)?;
    Some(time_text(whole as f64, nanos, zone.is_some()) + if zone.is_some() { "Z" } else { "" })
}
