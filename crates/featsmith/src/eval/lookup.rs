//! Finds the cell of each row in a table.

use std::ops::Range;

use crate::formula::{Axis, Lookup};
use crate::table::{Data, Real};
use crate::vector::vectorised;

/// Up to this many cut points, comparing with all of them at once beats a binary search.
const FEW_EDGES: usize = 48;

/// Each row's key as a float, which holds it exactly, or NaN for a row with an unseen level or code.
fn float_keys<T: Real>(axes: &[Axis], data: &Data<T>, rows: Range<usize>) -> Vec<f64> {
    let mut keys = vec![0.0; rows.len()];
    let mut positions = vec![T::of(0.0); rows.len()];
    for axis in axes {
        let values = &data.raw(axis.variable)[rows.clone()];
        let size = f64::from(axis.size());
        vectorised(
            #[inline(always)]
            || {
                match axis.edges() {
                    None => {
                        for (position, &code) in positions.iter_mut().zip(values) {
                            *position = if code < T::of(0.0) { T::of(f64::NAN) } else { code };
                        }
                    }
                    Some(edges) if edges.len() <= FEW_EDGES => {
                        positions.fill(T::of(0.0));
                        for edge in edges.into_iter().map(T::of) {
                            for (position, &value) in positions.iter_mut().zip(values) {
                                *position = *position + if edge < value { T::of(1.0) } else { T::of(0.0) };
                            }
                        }
                    }
                    Some(edges) => {
                        for (position, &value) in positions.iter_mut().zip(values) {
                            *position = T::of(edges.partition_point(|&edge| edge < value.into()) as f64);
                        }
                    }
                }
                place_exceptions(axis, values, &mut positions);
                for ((key, &position), &value) in keys.iter_mut().zip(&positions).zip(values) {
                    *key = *key * size + if value.into().is_nan() { size - 1.0 } else { position.into() };
                }
            },
        );
    }
    keys
}

/// Takes an unseen code out of its nearest bin, and moves each special value to its own position.
#[inline(always)]
fn place_exceptions<T: Real>(axis: &Axis, values: &[T], positions: &mut [T]) {
    if let Some(codes) = axis.codes() {
        for (position, &value) in positions.iter_mut().zip(values) {
            if T::of(codes[(*position).into() as usize]) != value {
                *position = T::of(f64::NAN);
            }
        }
    }
    for (place, &special) in (axis.bin_count()..).zip(&axis.special_values) {
        for (position, &value) in positions.iter_mut().zip(values) {
            *position = if value == T::of(special) { T::of(place.into()) } else { *position };
        }
    }
}

/// The key of each row in a table over `axes`, or `None` for a row with an unseen level.
pub fn keys<T: Real>(axes: &[Axis], data: &Data<T>, rows: Range<usize>) -> Vec<Option<u64>> {
    float_keys(axes, data, rows).into_iter().map(|key| (key >= 0.0).then_some(key as i64 as u64)).collect()
}

/// Writes the table's value on each of `rows`.
pub(super) fn look_up<T: Real>(lookup: &Lookup, data: &Data<T>, rows: Range<usize>, out: &mut [T]) {
    let keyed_rows = out.iter_mut().zip(float_keys(&lookup.axes, data, rows));
    match Lookup::key_count(&lookup.axes) {
        // Laying out every cell pays while there are few for each row.
        Some(count) if count <= 8 * keyed_rows.len() as u64 => {
            let prior = T::of(lookup.prior);
            let mut dense = vec![prior; count as usize];
            for cell in &lookup.cells {
                dense[cell.key as usize] = T::of(cell.value);
            }
            for (out, key) in keyed_rows {
                *out = if key >= 0.0 { dense[key as i32 as usize] } else { prior };
            }
        }
        _ => {
            for (out, key) in keyed_rows {
                *out = T::of(lookup.get((key >= 0.0).then_some(key as u64)));
            }
        }
    }
}
