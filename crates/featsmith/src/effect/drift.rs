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
    let arguments: Vec<Formula> = curve.sides.iter().map(Side::argument).collect();
    (is_of_elapsed_time(&arguments, schema) && !curve.is_banded()).then_some(curve)
}

/// The same centred curve, but back at its mean on the day after its last rows.
pub fn without_future(curve: &Spline) -> Spline {
    let mut curve = curve.clone();
    if let [Side::Knots { knots, .. }] = &mut curve.sides[..] {
        let count = knots.len();
        let with_rows = curve.rows[..count].iter().rposition(|&rows| rows > 0).map_or(0, |last| last + 1);
        let kept = with_rows.max(2);
        knots.splice(kept.., [knots[kept - 1].floor() + 1.0]);
        curve.values.splice(kept..count, [0.0]);
        curve.rows.splice(kept..count, [0]);
    }
    curve
}

/// A knot after the last date.
struct FutureKnot {
    day: f64,
    value: f64,
}

/// Continues the curve after its last date: level, or back to its mean.
pub(super) fn continue_later(curve: &mut Spline) {
    curve.is_level = true;
    let [Side::Knots { knots, .. }] = &mut curve.sides[..] else { return };
    let values = &curve.values[..knots.len()];
    let future = match start_of_first_departure(values) {
        Some(start) => as_long_again(knots, values, start),
        None => as_in_the_past(knots, values),
    };
    for knot in future {
        curve.values.insert(knots.len(), knot.value);
        knots.push(knot.day);
    }
}

/// The first knot of the present departure from the mean, if the curve has never gone half as far before.
fn start_of_first_departure(values: &[f64]) -> Option<usize> {
    let mean = stats::mean(values, None);
    let departure = values[values.len() - 1] - mean;
    let start = values.iter().rposition(|value| (value - mean) / departure < 0.5)? + 1;
    let has_precedent = values[..start].iter().any(|value| (value - mean).abs() >= 0.5 * departure.abs());
    (!has_precedent && start < values.len()).then_some(start)
}

/// Nothing tells how long a first departure lasts, so it is as likely to be in its first half as in its second. It
/// holds for as long as it has lasted, and takes as long again to go back.
fn as_long_again(knots: &[f64], values: &[f64], start: usize) -> Vec<FutureKnot> {
    let last = knots.len() - 1;
    let days = (knots[last] - 0.5 * (knots[start - 1] + knots[start])).ceil();
    let end = knots[last].floor() + days;
    let usual = stats::mean(&values[..start], None);
    vec![FutureKnot { day: end, value: values[last] }, FutureKnot { day: end + days, value: usual }]
}

/// If each knot keeps the share r of the one before, a departure lasts 1 / (1 − r) knots on average. A straight line to
/// the mean that is twice as long has the same area.
fn as_in_the_past(knots: &[f64], values: &[f64]) -> Vec<FutureKnot> {
    let count = knots.len();
    let measured = stats::correlation(&values[1..], &values[..count - 1]);
    // Kendall's correction, since a short series understates its own persistence.
    let persistence = (measured + (1.0 + 3.0 * measured) / count as f64).max(0.0);
    let knots_to_mean = 2.0 / (1.0 - persistence);
    if persistence >= 1.0 || knots_to_mean >= 0.5 * count as f64 {
        return Vec::new();
    }
    let days_a_knot = (knots[count - 1] - knots[0]) / count as f64;
    let day = (knots[count - 1] + knots_to_mean * days_a_knot).ceil();
    vec![FutureKnot { day, value: stats::mean(values, None) }]
}
