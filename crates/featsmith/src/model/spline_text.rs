//! A curve or a surface as text, and as a record.

use serde_json::{Value, json};

use crate::formula::{Node, Side, Spline};
use crate::table::{Schema, number_text};

/// A curve's value and rows at each knot, or a surface's values with its longer side running down.
pub(super) fn describe(spline: &Spline, schema: &Schema) -> String {
    let name = |side: usize| spline.sides[side].argument().text(schema);
    let label = |side: usize, slot: usize| spline.sides[side].label(slot, schema);
    let mut lines: Vec<Vec<String>> = Vec::new();
    if let [_, second] = &spline.sides[..] {
        let (down, across) = if spline.shown_slots(0) < spline.shown_slots(1) { (1, 0) } else { (0, 1) };
        let (strides, columns) = ([second.size(), 1], 0..spline.shown_slots(across));
        let corner = format!("{} \\ {}", name(down), name(across));
        lines.push([corner].into_iter().chain(columns.clone().map(|slot| label(across, slot))).collect());
        for row in 0..spline.shown_slots(down) {
            let value = |column: usize| number_text(spline.values[row * strides[down] + column * strides[across]]);
            lines.push([label(down, row)].into_iter().chain(columns.clone().map(value)).collect());
        }
    } else {
        let line = |slot: usize| vec![label(0, slot), number_text(spline.values[slot]), spline.rows[slot].to_string()];
        lines.push(vec![name(0), "value".to_owned(), "rows".to_owned()]);
        lines.extend((0..spline.shown_slots(0)).map(line));
    }
    crate::lookup::in_columns(lines, 1).join("\n")
}

/// The same fields as a table's record, and each side's `knots`, which are null for a category.
pub(super) fn record(spline: &Spline, schema: &Schema) -> Value {
    let name = |side: &Side| match *side.argument().nodes() {
        [Node::Var(id)] if schema.variable(id).part.is_none() => schema.column_of(id).name.clone(),
        _ => side.argument().text(schema),
    };
    let knots = |side: &Side| if let Side::Knots { knots, .. } = side { json!(knots) } else { Value::Null };
    let cell = |at| json!({ "levels": spline.labels(at, schema), "value": spline.values[at], "rows": spline.rows[at] });
    json!({
        "columns": spline.sides.iter().map(name).collect::<Vec<_>>(),
        "knots": spline.sides.iter().map(knots).collect::<Vec<_>>(),
        "cells": (0..spline.values.len()).map(cell).collect::<Vec<_>>(),
        "prior": spline.values.last(),
    })
}
