//! Tables that read no target: how often each level of a category occurs, and a number's mean at each level.

use super::cells::{CellSum, CellSums};
use crate::eval::keys;
use crate::formula::{Axis, Bins, Cell, Formula, Lookup, LookupKind, Node, Side, Spline};
use crate::table::{Data, Schema, stats};

/// `frequency(category)`, or `group_mean(of, category)`.
pub fn statistic(category: u32, of: Option<u32>, schema: &Schema, data: &Data, weights: Option<&[f64]>) -> Formula {
    let levels = schema.variable(category).levels().map_or(0, <[String]>::len);
    let axes = vec![Axis::new(category, Bins::Levels(levels as u32), schema)];
    let row = |(row, key)| {
        let weight = stats::weight(weights, row);
        (key, (weight * of.map_or(1.0, |of| data.filled(of)[row]), weight), 1)
    };
    let cells =
        CellSums::new(&axes, keys(&axes, data, 0..data.rows()).into_iter().enumerate().map(row)).unwrap_or_default();
    let CellSum { pull: sum, curvature: total, .. } = cells.total();
    let finite = |value: f64| if value.is_finite() { stats::round_digits(value, 6) } else { 0.0 };
    let (kind, prior) = of.map_or((LookupKind::Frequency, 0.0), |of| (LookupKind::GroupMean(of), finite(sum / total)));
    let cell = |CellSum { key, pull: sum, curvature: weight, rows }| Cell {
        key,
        value: finite(sum / if of.is_some() { weight } else { total }),
        rows: rows as u32,
    };
    Formula::lookup(Lookup { kind, axes, cells: cells.0.into_iter().map(cell).collect(), prior, shrinkage: 0.0 })
}

/// A user's formula with its blank frequencies and group means filled in.
pub fn with_statistics(formula: &Formula, schema: &Schema, data: &Data, weights: Option<&[f64]>) -> Formula {
    formula.fold(|node, arguments| match node {
        Node::Op(op) => Formula::call(*op, arguments),
        Node::Lookup(table) if table.kind != LookupKind::Effect => {
            let of = if let LookupKind::GroupMean(of) = table.kind { Some(of) } else { None };
            statistic(table.axes[0].variable, of, schema, data, weights)
        }
        Node::Spline(spline) => {
            let filled = |side: &Side| match side {
                Side::Knots { quantity, .. } => {
                    Side::of_quantity(with_statistics(quantity, schema, data, weights), Vec::new(), schema)
                }
                levels => levels.clone(),
            };
            Formula::spline(Spline { sides: spline.sides.iter().map(filled).collect(), ..Spline::default() })
        }
        leaf => Formula::leaf(leaf.clone()),
    })
}
