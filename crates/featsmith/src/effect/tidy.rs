//! Readies a fitted curve or surface for a reader: a mean of zero, and a value in every slot.

use crate::eval::Tape;
use crate::formula::Spline;
use crate::table::Data;
use crate::vector::dot;

/// The spline with the number of rows nearest to each of its values.
fn with_row_counts(mut spline: Spline, data: &Data) -> Spline {
    spline.rows = vec![0; spline.values.len()];
    for position in Tape::default().nearest(&spline, data) {
        spline.rows[position] += 1;
    }
    spline
}

/// With its rows counted, only the jumps that it still has, and with a mean of zero if it `is_bare` of any factor.
pub(super) fn tidied(spline: Spline, is_bare: bool, data: &Data) -> Spline {
    let mut spline = with_row_counts(spline, data);
    if let [side] = &spline.sides[..] {
        let knots = side.knots();
        spline.jumps.retain(|jump| jump.iter().all(|knot| knots.contains(knot)));
        // A jump at an end is no slope to go on with.
        let is_at_an_end = |&[before, after]: &[f64; 2]| before == knots[0] || after == knots[knots.len() - 1];
        spline.is_level |= spline.jumps.iter().any(is_at_an_end);
    }
    if is_bare {
        let rows: Vec<f64> = spline.rows.iter().map(|&rows| f64::from(rows)).collect();
        let mean = dot(&spline.values, &rows) / data.rows() as f64;
        for value in &mut spline.values {
            *value -= mean;
        }
    }
    if spline.is_banded() {
        return with_empty_patches_filled(&spline, data.rows());
    }
    for side in 0..spline.sides.len() {
        fill_empty_slots(&mut spline, side, data.rows());
    }
    spline
}

/// A patch that none of so many training rows fell in gets the average, unless it lies among bands and follows those.
fn with_empty_patches_filled(bands: &Spline, rows: usize) -> Spline {
    let mut values = bands.patch_values();
    let counts: Vec<f64> = bands.patch_rows().into_iter().map(f64::from).collect();
    let average = dot(&values, &counts) / rows as f64;
    for ((value, count), patch) in values.iter_mut().zip(counts).zip(&bands.patches) {
        if count == 0.0 && patch.0.iter().zip(&bands.sides).any(|(run, side)| run.end > side.listed()) {
            *value = average;
        }
    }
    bands.with_patch_values(&values)
}

/// Where none of so many training rows was missing, special or of another level, such a row gets the average along that
/// side.
fn fill_empty_slots(spline: &mut Spline, side: usize, rows: usize) {
    let stride = Spline::stride(&spline.sides, side);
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
