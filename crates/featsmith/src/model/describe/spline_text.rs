//! A curve or a surface as text, and as a record.

use serde_json::{Value, json};

use crate::formula::{Node, Side, Spline};
use crate::table::{Schema, number_text};

/// A curve's value and rows at each knot, or a surface's values with its longer side running down.
pub(super) fn describe(spline: &Spline, schema: &Schema) -> String {
    let lines = if spline.sides.len() == 2 { surface_lines(spline, schema) } else { curve_lines(spline, schema) };
    crate::lookup::in_columns(lines, 1).join("\n")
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

/// The same fields as a table's record, and each side's `knots`, which are null for a category.
pub(super) fn record(spline: &Spline, schema: &Schema) -> Value {
    let name = |side: &Side| match *side.argument().nodes() {
        [Node::Var(id)] => schema.origin(id).name(),
        _ => side.argument().text(schema),
    };
    let knots = |side: &Side| if let Side::Knots { knots, .. } = side { json!(knots) } else { Value::Null };
    let cell = |position: usize| {
        let levels = spline.labels(position, schema);
        json!({ "levels": levels, "value": spline.values[position], "rows": spline.rows[position] })
    };
    json!({
        "columns": spline.sides.iter().map(name).collect::<Vec<_>>(),
        "knots": spline.sides.iter().map(knots).collect::<Vec<_>>(),
        "cells": (0..spline.values.len()).map(cell).collect::<Vec<_>>(),
        "prior": spline.values.last(),
    })
}
