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

/// The merged cells of each sheet, if all sheets as full grids take at most `most` bytes.
pub fn merges(content: impl Read, most: u64) -> io::Result<HashMap<String, Vec<Dimensions>>> {
    let mut xml = quick_xml::Reader::from_reader(BufReader::new(content));
    xml.config_mut().expand_empty_elements = true;
    let (mut merges, mut buffer) = (HashMap::<String, Vec<Dimensions>>::new(), Vec::new());
    let (mut sheet, mut earlier_bytes, mut text_bytes) = (String::new(), 0u64, 0u64);
    // The current cell's first row and column, how often each is repeated, and the far corner of the filled cells.
    let (mut at, mut repeats, mut corner) = ((0u32, 0u32), (0u32, 0u32), (0u32, 0u32));
    let grid_bytes = |(rows, columns): (u32, u32)| (u64::from(rows) * u64::from(columns)).saturating_mul(CELL_BYTES);
    loop {
        buffer.clear();
        let length = match xml.read_event_into(&mut buffer).map_err(damaged)? {
            Event::Eof => return Ok(merges),
            Event::Start(tag) => match tag.name().as_ref() {
                "table:table" => {
                    sheet = attribute(&tag, "table:name").unwrap_or_default();
                    earlier_bytes += grid_bytes(corner);
                    (at, repeats, corner) = Default::default();
                    0
                }
                "table:table-row" => {
                    (at, repeats) =
                        ((at.0.saturating_add(repeats.0), 0), (count(&tag, "table:number-rows-repeated"), 0));
                    0
                }
                "table:table-cell" | "table:covered-table-cell" => {
                    (at.1, repeats.1) = (at.1.saturating_add(repeats.1), count(&tag, "table:number-columns-repeated"));
                    if let rows @ 2.. = count(&tag, "table:number-rows-spanned") {
                        let merge = Dimensions::new(at, (at.0.saturating_add(rows - 1), at.1));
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
            corner = (corner.0.max(at.0.saturating_add(repeats.0)), corner.1.max(at.1.saturating_add(repeats.1)));
            text_bytes =
                text_bytes.saturating_add((u64::from(repeats.0) * u64::from(repeats.1)).saturating_mul(length));
            if grid_bytes(corner).saturating_add(earlier_bytes).max(text_bytes) > most {
                return Err(overexpanded());
            }
        }
    }
}
