//! Readies a fitted curve or surface for a reader: no idle knot, a mean of zero, and a value in every slot.

use super::knots::needed_knots;
use crate::eval::Tape;
use crate::formula::{Side, Spline};
use crate::table::{Data, stats};
use crate::vector::dot;

/// A knot goes if the curve then moves by less than both this share of its own range and this share of the noise.
const IDLE_SHARE_OF_RANGE: f64 = 0.015;
const IDLE_SHARE_OF_NOISE: f64 = 0.1;

/// The spline with the number of rows nearest to each of its values.
pub(super) fn with_row_counts(mut spline: Spline, data: &Data) -> Spline {
    spline.rows = vec![0; spline.values.len()];
    for position in Tape::default().nearest(&spline, data) {
        spline.rows[position] += 1;
    }
    spline
}

/// Those numbers, as weights of the values.
pub(super) fn row_weights(spline: &Spline) -> Vec<f64> {
    spline.rows.iter().map(|&rows| f64::from(rows)).collect()
}

/// Without a curve's idle knots, and with a mean of zero if it `is_bare` of any factor.
pub(super) fn tidied(mut spline: Spline, is_bare: bool, noise: f64, data: &Data) -> Spline {
    drop_idle_knots(&mut spline, noise);
    spline = with_row_counts(spline, data);
    if is_bare {
        let mean = dot(&spline.values, &row_weights(&spline)) / data.rows() as f64;
        for value in &mut spline.values {
            *value -= mean;
        }
    }
    for side in 0..spline.sides.len() {
        fill_empty_slots(&mut spline, side, data.rows());
    }
    spline
}

/// A surface keeps all of its knots.
fn drop_idle_knots(spline: &mut Spline, noise: f64) {
    let [Side::Knots { knots, .. }] = &mut spline.sides[..] else { return };
    let (low, high) = stats::range(&spline.values);
    let tolerance = (IDLE_SHARE_OF_RANGE * (high - low)).min(IDLE_SHARE_OF_NOISE * noise);
    let kept_knots = needed_knots(knots, &spline.values, tolerance);
    let kept_slots = kept_knots.iter().copied().chain(knots.len()..spline.values.len());
    spline.values = kept_slots.map(|slot| spline.values[slot]).collect();
    *knots = kept_knots.iter().map(|&knot| knots[knot]).collect();
}

/// Where none of so many training rows was missing, special or of another level, such a row gets the average along that
/// side.
fn fill_empty_slots(spline: &mut Spline, side: usize, rows: usize) {
    let stride: usize = spline.sides[side + 1..].iter().map(Side::size).product();
    let slots: Vec<usize> = (0..spline.values.len()).map(|position| spline.slots(position)[side]).collect();
    let mut shares = vec![0.0; spline.sides[side].size()];
    for (&slot, &count) in slots.iter().zip(&spline.rows) {
        shares[slot] += f64::from(count) / rows as f64;
    }
    for (position, &slot) in slots.iter().enumerate() {
        if slot >= spline.sides[side].listed() && shares[slot] == 0.0 {
            let along_side = spline.values[position - slot * stride..].iter().step_by(stride);
            spline.values[position] = shares.iter().zip(along_side).map(|(share, value)| share * value).sum();
        }
    }
}
