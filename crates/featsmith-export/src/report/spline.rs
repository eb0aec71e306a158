//! A curve as a line over its own argument, and a surface as a heat map of its knots.

use featsmith::formula::{Node, Side, Spline};
use featsmith::model::describe::counted;
use featsmith::table::{Schema, stats};

use super::chart::{Chart, Scale};
use super::heat::{Grid, Heat, Tile};
use super::words::{brief, telling_apart, variable_name};

fn side_name(side: &Side, schema: &Schema) -> String {
    match *side.argument().nodes() {
        [Node::Var(id)] => variable_name(id, schema),
        _ => side.argument().text(schema),
    }
}

/// A dot at each knot, which grows with the rows near it. `None` for a surface.
pub fn curve(spline: &Spline, title: &str, schema: &Schema) -> Option<Chart> {
    let [side @ Side::Knots { knots, .. }] = &spline.sides[..] else { return None };
    let (values, total) = (&spline.values[..knots.len()], spline.rows.iter().map(|&rows| f64::from(rows)).sum::<f64>());
    let along = Scale::around(knots.iter().copied());
    let mut chart =
        Chart::new((&side_name(side, schema), along), (title, Scale::around(values.iter().copied())), 170.0);
    let shares: Vec<f64> = spline.rows.iter().map(|&rows| f64::from(rows) / total.max(1.0)).collect();
    chart.bins("c0", knots, values, &shares);
    Some(chart)
}

/// The longer side runs down. `None` for a curve.
pub fn surface(spline: &Spline, schema: &Schema) -> Option<Heat> {
    let strides = [spline.sides.get(1)?.size(), 1];
    let (down, across) = if spline.shown_slots(0) < spline.shown_slots(1) { (1, 0) } else { (0, 1) };
    let (low, high) = stats::range(&spline.values);
    let (text, reach) = (telling_apart(low, high, 2), high.max(-low).max(f64::MIN_POSITIVE));
    let tile = |at: usize| {
        Some(Tile::new(text(spline.values[at]), counted(spline.rows[at] as usize, "row"), spline.values[at] / reach))
    };
    let label = |side: usize, slot: usize| brief(&spline.sides[side].label(slot, schema));
    let (name, columns) = (|side: usize| side_name(&spline.sides[side], schema), 0..spline.shown_slots(across));
    let row = |row: usize| {
        let tiles = columns.clone().map(|column| tile(row * strides[down] + column * strides[across]));
        (vec![label(down, row)], tiles.collect())
    };
    let grid = Grid {
        top: vec![(name(across), columns.clone().map(|slot| (label(across, slot), 1)).collect())],
        side: vec![name(down)],
        rows: (0..spline.shown_slots(down)).map(row).collect(),
    };
    Some(Heat {
        title: format!("Surface over {} × {}", name(0), name(1)),
        rule: None,
        grid: Some(grid),
        strip: Vec::new(),
        caption: "Between these numbers, the surface runs straight. Blue is above zero and orange below.".to_owned(),
    })
}
