//! A sum of tokens as text, and as a record.

use serde_json::{Value, json};

use super::text::{counted, rounded};
use crate::formula::TokenSum;
use crate::table::Schema;

/// The tokens that the text of a model lists.
const LISTED: usize = 12;

pub(super) fn describe(sum: &TokenSum, schema: &Schema) -> String {
    let tokens = &sum.vocabulary(schema).tokens;
    let strongest = sum.strongest();
    let mut lines = vec![["token", "value", "rows"].map(str::to_owned).to_vec()];
    for &token in strongest.iter().take(LISTED) {
        lines.push(vec![json!(tokens[token]).to_string(), rounded(sum.values[token]), sum.rows[token].to_string()]);
    }
    let mut lines = crate::lookup::in_columns(lines, 1);
    if strongest.len() > LISTED {
        lines.push(format!("and {}, which the rating table lists", counted(strongest.len() - LISTED, "weaker token")));
    }
    lines.join("\n")
}

/// The same fields as a table's record, with the strongest tokens first.
pub(super) fn record(sum: &TokenSum, schema: &Schema) -> Value {
    let tokens = &sum.vocabulary(schema).tokens;
    let cell = |token: usize| json!({ "levels": [tokens[token]], "value": sum.values[token], "rows": sum.rows[token] });
    let cells: Vec<Value> = sum.strongest().into_iter().map(cell).collect();
    json!({ "columns": [schema.column_of(sum.variable).name], "cells": cells, "prior": 0.0 })
}
