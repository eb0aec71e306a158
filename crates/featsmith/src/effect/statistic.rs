//! Tables that read no target: how often each level of a category occurs, and a number's mean at each level.

use super::cells::{CellSum, CellSums};
use super::form::{Form, Shape};
use crate::eval::keys;
use crate::formula::{Axis, Bins, Cell, Formula, Lookup, LookupKind, Node, Side, Spline};
use crate::table::{Data, Schema, stats};

/// `frequency(category)`, or `group_mean(of, category)`.
pub fn statistic(category: u32, of: Option<u32>, schema: &Schema, data: &Data, weights: Option<&[f64]>) -> Formula {
    let levels = schema.variable(category).levels().map_or(0, <[String]>::len);
    let axes = vec![Axis::new(category, Bins::Levels(levels as u32), schema)];
    // The cells add up weighted values in place of negative gradients, and weights in place of curvatures.
    let summand = |(row, key)| {
        let weight = stats::weight(weights, row);
        let value = of.map_or(1.0, |number| data.filled(number)[row]);
        (key, (weight * value, weight), 1)
    };
    let summands = keys(&axes, data, 0..data.rows()).into_iter().enumerate().map(summand);
    let sums = CellSums::new(&axes, summands).unwrap_or_default();
    let CellSum { negative_gradient: total_sum, curvature: total_weight, .. } = sums.total();
    let mut cells = Vec::with_capacity(sums.0.len());
    for CellSum { key, negative_gradient: sum, curvature: weight, rows } in sums.0 {
        let divisor = if of.is_some() { weight } else { total_weight };
        cells.push(Cell { key, value: rounded(sum / divisor), rows: rows as u32 });
    }
    let kind = of.map_or(LookupKind::Frequency, LookupKind::GroupMean);
    let prior = if of.is_some() { rounded(total_sum / total_weight) } else { 0.0 };
    Formula::lookup(Lookup { kind, axes, cells, prior, shrinkage: 0.0 })
}

/// To six digits, or zero where it is not finite.
fn rounded(value: f64) -> f64 {
    if value.is_finite() { stats::round_digits(value, 6) } else { 0.0 }
}

impl Form {
    /// The same with the frequencies and group means of these rows.
    pub fn with_statistics(&self, schema: &Schema, data: &Data, weights: Option<&[f64]>) -> Self {
        let restated = |formula: &Formula| with_statistics(formula, schema, data, weights);
        let shape = match &self.shape {
            Shape::Spline(arguments, resolution) => {
                Shape::Spline(arguments.iter().map(restated).collect(), *resolution)
            }
            other => other.clone(),
        };
        Self { factor: self.factor.as_ref().map(restated), shape, ..self.clone() }
    }
}

/// A formula with the frequencies and group means of these rows. Its curves and surfaces are left blank.
pub fn with_statistics(formula: &Formula, schema: &Schema, data: &Data, weights: Option<&[f64]>) -> Formula {
    formula.fold(|node, arguments| match node {
        Node::Op(op) => Formula::call(*op, arguments),
        Node::Lookup(table) if matches!(table.kind, LookupKind::Frequency | LookupKind::GroupMean(_)) => {
            let of = if let LookupKind::GroupMean(of) = table.kind { Some(of) } else { None };
            statistic(table.axes[0].variable, of, schema, data, weights)
        }
        Node::Spline(spline) => {
            let filled = |side: &Side| match side {
                Side::Knots { quantity, .. } => {
                    Side::of_quantity(with_statistics(quantity, schema, data, weights), Vec::new(), schema)
                }
                Side::Bands { quantity, edges, .. } => {
                    Side::of_bands(with_statistics(quantity, schema, data, weights), edges.clone(), schema)
                }
                levels => levels.clone(),
            };
            let sides = spline.sides.iter().map(filled).collect();
            Formula::spline(Spline { sides, are_zones: spline.are_zones, ..Spline::default() })
        }
        leaf => Formula::leaf(leaf.clone()),
    })
}
