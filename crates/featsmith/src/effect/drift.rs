//! A curve of elapsed time, which follows the drift of a target. Its prior is about that of a random walk.

use crate::formula::{Formula, Node, Side, Spline};
use crate::table::{Schema, stats};

/// A drift is rough. What the curve misses between its knots, a column that changes slowly could be taken to cause.
pub(super) const KNOTS: usize = 48;

/// Whether these are the arguments of such a curve.
pub(super) fn is_of_elapsed_time(arguments: &[Formula], schema: &Schema) -> bool {
    let [argument] = arguments else { return false };
    matches!(*argument.nodes(), [Node::Var(id)] if schema.variable(id).is_elapsed())
}

/// The curve, if a feature is one of a drift.
pub fn as_drift<'a>(feature: &'a Formula, schema: &Schema) -> Option<&'a Spline> {
    let [Node::Spline(curve)] = feature.nodes() else { return None };
    is_of_elapsed_time(&curve.sides.iter().map(Side::argument).collect::<Vec<_>>(), schema).then_some(curve)
}

/// The same centred curve, but back at its mean on the day after its last rows.
pub fn without_future(curve: &Spline) -> Spline {
    let mut curve = curve.clone();
    if let [Side::Knots { knots, .. }] = &mut curve.sides[..] {
        let count = knots.len();
        let kept = if count > 2 && curve.rows[count - 1] == 0 { count - 1 } else { count };
        knots.splice(kept.., [knots[kept - 1].floor() + 1.0]);
        curve.values.splice(kept..count, [0.0]);
        curve.rows.splice(kept..count, [0]);
    }
    curve
}

/// Continues the curve after its last date: level, or back to its mean as fast as it has returned there before.
///
/// If each knot keeps the share r of the one before, a departure lasts 1 / (1 − r) knots on average. A straight line to
/// the mean that is twice as long has the same area.
pub(super) fn continue_later(curve: &mut Spline) {
    curve.is_level = true;
    let [Side::Knots { knots, .. }] = &mut curve.sides[..] else { return };
    let (count, first, last) = (knots.len(), knots[0], knots[knots.len() - 1]);
    let values = &curve.values[..count];
    let measured = stats::correlation(&values[1..], &values[..count - 1]);
    // Kendall's correction, since a short series understates its own persistence.
    let persistence = (measured + (1.0 + 3.0 * measured) / count as f64).max(0.0);
    let knots_to_mean = 2.0 / (1.0 - persistence);
    if persistence < 1.0 && knots_to_mean < 0.5 * count as f64 {
        knots.push((last + knots_to_mean * (last - first) / count as f64).ceil());
        curve.values.insert(count, stats::mean(values, None));
    }
}
