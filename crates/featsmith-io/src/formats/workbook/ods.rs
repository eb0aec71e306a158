//! What calamine does not tell of an OpenDocument workbook: its merged cells, and how far its repeats expand.

use std::collections::HashMap;
use std::io::{self, BufReader, Read};

use calamine::Dimensions;
use quick_xml::XmlVersion;
use quick_xml::events::{BytesStart, Event};

use super::errors::{damaged, overexpanded};

/// The bytes that calamine takes for a cell, beside its text.
const CELL_BYTES: u64 = 64;

fn attribute(tag: &BytesStart, name: &str) -> Option<String> {
    Some(tag.try_get_attribute(name).ok()??.normalized_value(XmlVersion::Implicit1_0).ok()?.into_owned())
}

fn count(tag: &BytesStart, name: &str) -> u32 {
    attribute(tag, name).and_then(|count| count.parse().ok()).unwrap_or(1)
}

/// So many rows and columns of a sheet.
#[derive(Clone, Copy, Default)]
struct Extent {
    rows: u32,
    columns: u32,
}

impl Extent {
    fn cells(self) -> u64 {
        u64::from(self.rows) * u64::from(self.columns)
    }

    /// The memory that it takes as a full grid.
    fn bytes(self) -> u64 {
        self.cells().saturating_mul(CELL_BYTES)
    }
}

/// The merged cells of each sheet, if all sheets as full grids take at most `most` bytes.
pub fn merges(content: impl Read, most: u64) -> io::Result<HashMap<String, Vec<Dimensions>>> {
    let mut xml = quick_xml::Reader::from_reader(BufReader::new(content));
    xml.config_mut().expand_empty_elements = true;
    let (mut merges, mut buffer) = (HashMap::<String, Vec<Dimensions>>::new(), Vec::new());
    let mut sheet = String::new();
    let mut earlier_bytes = 0u64;
    let mut text_bytes = 0u64;
    // What lies above and left of the current cell, how often it is repeated, and how far the filled cells reach.
    let (mut before, mut repeats, mut filled) = <(Extent, Extent, Extent)>::default();
    loop {
        buffer.clear();
        let length = match xml.read_event_into(&mut buffer).map_err(damaged)? {
            Event::Eof => return Ok(merges),
            Event::Start(tag) => match tag.name().as_ref() {
                "table:table" => {
                    sheet = attribute(&tag, "table:name").unwrap_or_default();
                    earlier_bytes += filled.bytes();
                    (before, repeats, filled) = Default::default();
                    0
                }
                "table:table-row" => {
                    before = Extent { rows: before.rows.saturating_add(repeats.rows), columns: 0 };
                    repeats = Extent { rows: count(&tag, "table:number-rows-repeated"), columns: 0 };
                    0
                }
                "table:table-cell" | "table:covered-table-cell" => {
                    before.columns = before.columns.saturating_add(repeats.columns);
                    repeats.columns = count(&tag, "table:number-columns-repeated");
                    if let rows @ 2.. = count(&tag, "table:number-rows-spanned") {
                        let last_row = before.rows.saturating_add(rows - 1);
                        let merge = Dimensions::new((before.rows, before.columns), (last_row, before.columns));
                        merges.entry(sheet.clone()).or_default().push(merge);
                    }
                    if tag.contains("value") || tag.contains("table:formula") { tag.len() as u64 } else { 0 }
                }
                "text:s" => count(&tag, "text:c").into(),
                _ => 0,
            },
            Event::Text(text) => text.trim().len() as u64,
            _ => 0,
        };
        if length > 0 {
            filled.rows = filled.rows.max(before.rows.saturating_add(repeats.rows));
            filled.columns = filled.columns.max(before.columns.saturating_add(repeats.columns));
            text_bytes = text_bytes.saturating_add(repeats.cells().saturating_mul(length));
            if filled.bytes().saturating_add(earlier_bytes).max(text_bytes) > most {
                return Err(overexpanded());
            }
        }
    }
}
