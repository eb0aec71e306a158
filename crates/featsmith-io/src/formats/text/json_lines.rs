//! JSON Lines: one object on each line, whose keys are the columns.

use std::collections::HashMap;
use std::fmt;
use std::io::{self, BufWriter, Read, Seek, Write};

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::Value;

use super::lines::Lines;
use crate::bytes::foreign;
use crate::limits::check_columns;
use crate::message::at_line;
use crate::rows::cell::{Cell, list_text};
use crate::rows::heading::Heading;
use crate::rows::row::Row;
use crate::rows::stream::RowStream;

fn is_skipped(line: &str) -> bool {
    line.trim().is_empty() || line.starts_with('#') || line.starts_with("//")
}

/// Whether the first line is an object, or the next two are. A document laid out for people has no such lines.
pub fn starts(sample: &str) -> bool {
    let is_object = |line: &str| {
        line.strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with(['"', '}']))
            && (line.ends_with('}') || line.len() > sample.len() / 2)
    };
    let lines = sample.split(['\r', '\n']).filter(|line| !is_skipped(line)).take(3);
    matches!(lines.map(|line| is_object(line.trim())).collect::<Vec<_>>()[..], [true, ..] | [_, true, true])
}

/// An object's members in their order, which [`Value`] does not keep.
struct Record(Vec<(String, Value)>);

impl<'de> Deserialize<'de> for Record {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Record {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<Self, A::Error> {
        while let Some(member) = members.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}

fn next_record(lines: &mut Lines) -> io::Result<Option<(u64, String, Record)>> {
    while let Some((line, text)) = lines.next_line()? {
        if !is_skipped(&text) {
            let record = serde_json::from_str(&text).or_else(|_| serde_json::from_str(&with_quoted_nan(&text)));
            let problem = |error: serde_json::Error| {
                let reason = error.to_string().replace("line 1 column", "character");
                at_line(line, format!("is not one JSON object, as JSON Lines needs ({reason})"))
            };
            return record.map(|record| Some((line, text, record))).map_err(problem);
        }
    }
    Ok(None)
}

/// Python writes `NaN` and `Infinity`, which JSON does not have.
fn with_quoted_nan(text: &str) -> String {
    let text = text.replace("\\\\", "\\u005c").replace("\\\"", "\\u0022");
    let piece = |(position, piece): (usize, &str)| match position % 2 {
        0 => piece.replace("NaN", "null").replace("-Infinity", "\"-inf\"").replace("Infinity", "\"inf\""),
        _ => piece.to_owned(),
    };
    text.split('"').enumerate().map(piece).collect::<Vec<_>>().join("\"")
}

pub struct JsonLines {
    lines: Lines,
    positions: HashMap<String, usize>,
}

impl JsonLines {
    /// A key may first appear on any line, so this reads them all, and keeps a copy from which to give the rows.
    pub fn open(bytes: Box<dyn Read>) -> io::Result<(Self, Vec<Heading>)> {
        let mut lines = Lines::new(bytes);
        let mut copy = BufWriter::new(tempfile::tempfile()?);
        let mut headings = Vec::new();
        let mut positions = HashMap::new();
        let mut copied = 1;
        let mut rows = 0;
        let mut has_records = false;
        let mut has_plain_values = false;
        while let Some((line, text, Record(members))) = next_record(&mut lines)? {
            (copied..line).try_for_each(|_| copy.write_all(b"\n"))?;
            copy.write_all(text.as_bytes())?;
            (copied, rows) = (line, rows + 1);
            for (key, value) in members {
                let position = *positions.entry(key).or_insert_with_key(|key| {
                    headings.push(Heading::new(key.trim(), headings.len()));
                    headings.len() - 1
                });
                let is_tag = |item: &Value| item.is_string() || item.is_i64() || item.is_null();
                headings[position].is_nested |=
                    value.is_object() || value.as_array().is_some_and(|items| !items.iter().all(is_tag));
                has_plain_values |= !value.is_array() && !value.is_object();
                has_records |= value[0].is_object() || value[0].is_array();
            }
            check_columns(headings.len())?;
        }
        // A whole table on one line has its rows or columns in lists.
        if rows == 1 && (has_records || !has_plain_values) {
            return Err(foreign::refusal(foreign::JSON));
        }
        let mut copy = copy.into_inner()?;
        copy.rewind()?;
        Ok((Self { lines: Lines::new(Box::new(copy)), positions }, headings))
    }
}

impl RowStream for JsonLines {
    fn next_row(&mut self) -> io::Result<Option<Row>> {
        let Some((line, _, Record(members))) = next_record(&mut self.lines)? else { return Ok(None) };
        let mut row = Row::default();
        for (key, value) in &members {
            let position = self.positions[key];
            match value {
                Value::Bool(value) => row.set(position, Cell::Boolean(*value)),
                Value::String(text) => row.set(position, Cell::Text(text)),
                Value::Number(number) => match number.as_i128() {
                    Some(whole) => row.set_whole(position, whole),
                    None => row.set(position, Cell::Number(number.as_f64().unwrap_or(f64::NAN))),
                },
                Value::Array(items) => {
                    let text = |item: &Value| {
                        item.as_str().map(str::to_owned).or(item.as_i64().map(|whole| whole.to_string()))
                    };
                    row.set(position, Cell::Text(&list_text(items.iter().filter_map(text))));
                }
                Value::Null | Value::Object(_) => {}
            }
        }
        row.place.line = line;
        Ok(Some(row))
    }
}
