//! A curve or a surface as text, and as a record.

use serde_json::{Value, json};

use super::text::rounded;
use crate::formula::{Formula, Node, Side, Spline};
use crate::table::{Schema, number_text};

/// A curve's value and rows at each knot, or a surface's values with its longer side running down.
pub(super) fn describe(spline: &Spline, schema: &Schema) -> String {
    let lines = match spline.sides.len() {
        _ if spline.is_banded() => band_lines(spline, schema),
        1 => curve_lines(spline, schema),
        _ => surface_lines(spline, schema),
    };
    crate::lookup::in_columns(lines, 1).join("\n")
}

fn band_lines(bands: &Spline, schema: &Schema) -> Vec<Vec<String>> {
    let names: Vec<String> = bands.sides.iter().map(|side| side.argument().text(schema)).collect();
    let mut lines = vec![vec![names.join(", "), "value".to_owned(), "rows".to_owned()]];
    for (patch, (value, rows)) in bands.patch_values().into_iter().zip(bands.patch_rows()).enumerate() {
        lines.push(vec![bands.patch_labels(patch, schema).join(", "), rounded(value), rows.to_string()]);
    }
    lines
}

fn curve_lines(curve: &Spline, schema: &Schema) -> Vec<Vec<String>> {
    let side = &curve.sides[0];
    let mut lines = vec![vec![side.argument().text(schema), "value".to_owned(), "rows".to_owned()]];
    for slot in 0..curve.shown_slots(0) {
        lines.push(vec![side.label(slot, schema), number_text(curve.values[slot]), curve.rows[slot].to_string()]);
    }
    lines
}

fn surface_lines(surface: &Spline, schema: &Schema) -> Vec<Vec<String>> {
    let name = |side: usize| surface.sides[side].argument().text(schema);
    let label = |side: usize, slot: usize| surface.sides[side].label(slot, schema);
    let down = if surface.shown_slots(0) < surface.shown_slots(1) { 1 } else { 0 };
    let across = 1 - down;
    let strides = [surface.sides[1].size(), 1];
    let columns = 0..surface.shown_slots(across);

    let mut heading = vec![format!("{} \\ {}", name(down), name(across))];
    heading.extend(columns.clone().map(|slot| label(across, slot)));
    let mut lines = vec![heading];
    for row in 0..surface.shown_slots(down) {
        let mut line = vec![label(down, row)];
        for column in columns.clone() {
            line.push(number_text(surface.values[row * strides[down] + column * strides[across]]));
        }
        lines.push(line);
    }
    lines
}

/// The same fields as a table's record, and each side's `knots`, which are null for a category or bands.
pub(super) fn record(spline: &Spline, schema: &Schema) -> Value {
    let name = |side: &Side| match *side.argument().nodes() {
        [Node::Var(id)] => schema.origin(id).name(),
        _ => side.argument().text(schema),
    };
    let knots = |side: &Side| if let Side::Knots { knots, .. } = side { json!(knots) } else { Value::Null };
    let (slots, _) = Formula::spline(spline.clone()).slots().expect("a spline has slots");
    let (values, rows) = (slots.values(), slots.rows());
    let cell = |slot: usize| json!({ "levels": slots.labels(slot, schema), "value": values[slot], "rows": rows[slot] });
    json!({
        "columns": spline.sides.iter().map(name).collect::<Vec<_>>(),
        "knots": spline.sides.iter().map(knots).collect::<Vec<_>>(),
        "cells": (0..values.len()).map(cell).collect::<Vec<_>>(),
        "prior": values.last(),
    })
}
