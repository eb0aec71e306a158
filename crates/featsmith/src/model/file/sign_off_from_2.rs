//! From format 2 to format 3: the class that an offset speaks of, and the usual level of each category.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Object, object};
use crate::table::{Kind, TargetInfo};

/// An offset raised the log odds of the second class, even where the first was positive.
pub(super) fn keep_the_offsets_class(file: &mut Object) {
    let Some(Ok(classes)) = file.get("target").map(|target| Vec::deserialize(&target["classes"])) else { return };
    let target = TargetInfo { name: String::new(), kind: Kind::Category, classes };
    let Some(options) = object(file, "options") else { return };
    let has_offset = options.get("offset").is_some_and(Value::is_string);
    let positive = options.get("positive_class").and_then(Value::as_str);
    let is_reversed = has_offset && positive.is_some_and(|label| matches!(target.class(label), Ok(0)));
    if is_reversed && let Some(facts) = object(file, "facts") {
        facts.insert("offset_is_reversed".to_owned(), true.into());
    }
}

/// Only tables and surfaces counted the rows of each level. Of a category that none reads, the first level must do.
pub(super) fn find_commonest_levels(file: &mut Object) {
    let Some(schema) = file.get("schema") else { return };
    let Some(representation) = file.get("representation") else { return };
    let mut counts = Counts::default();
    for node in items(&representation["features"]).iter().flat_map(|feature| items(&feature["formula"])) {
        counts.add_table(&node["lookup"]);
        counts.add_surface(&node["spline"]);
    }
    let mut commonest = Vec::new();
    for (variable, description) in (0..).zip(items(&schema["variables"])) {
        let codes = 0..items(&description["domain"]["category"]["levels"]).len() as u64;
        let code = codes.min_by_key(|&code| Reverse(counts.0.get(&(variable, code))));
        if let Some(code) = code {
            commonest.push((variable, code));
        }
    }
    file.insert("commonest_levels".to_owned(), json!(commonest));
}

/// The training rows of each variable and code.
#[derive(Default)]
struct Counts(BTreeMap<(u64, u64), u64>);

impl Counts {
    fn add(&mut self, variable: &Value, code: Option<u64>, rows: &Value) {
        if let (Some(variable), Some(code), Some(rows)) = (variable.as_u64(), code, rows.as_u64()) {
            let count = self.0.entry((variable, code)).or_default();
            *count = count.saturating_add(rows);
        }
    }

    /// A cell's key has a digit for each axis, whose last value is for a missing cell.
    fn add_table(&mut self, table: &Value) {
        for cell in items(&table["cells"]) {
            let mut key = cell["key"].as_u64().unwrap_or(0);
            for axis in items(&table["axes"]).iter().rev() {
                let bins = &axis["bins"];
                let count = match bins["edges"].as_array() {
                    Some(edges) => edges.len() as u64 + 1,
                    None => bins["levels"].as_u64().unwrap_or(items(&bins["values"]).len() as u64),
                };
                let size = count.saturating_add(1);
                self.add(&axis["variable"], Some(key % size), &cell["rows"]);
                key /= size;
            }
        }
    }

    /// A position among the rows has a digit for each side, whose last value is for all other rows.
    fn add_surface(&mut self, surface: &Value) {
        for (mut position, rows) in items(&surface["rows"]).iter().enumerate() {
            for side in items(&surface["sides"]).iter().rev() {
                let codes = items(&side["levels"]["codes"]);
                let size = codes.len() + items(&side["knots"]["knots"]).len() + 1;
                self.add(&side["levels"]["variable"], codes.get(position % size).and_then(Value::as_u64), rows);
                position /= size;
            }
        }
    }
}

/// The items of a list, and none of anything else.
fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
