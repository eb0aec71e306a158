//! From format 1 to format 2. The other keys that format 1 lacks read as their defaults.

use serde_json::{Value, json};

use super::Object;

pub(super) fn upgrade(file: &mut Object) {
    keep_stored_times(file);
}

/// The command gave these models Parquet's instants in UTC, and its durations in the file's own unit.
fn keep_stored_times(file: &mut Object) {
    match file.get_mut("reading") {
        Some(Value::Object(reading)) => reading.insert("stored_times".to_owned(), true.into()),
        _ => file.insert("reading".to_owned(), json!({ "stored_times": true })),
    };
}
