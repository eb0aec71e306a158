//! The bands that no new row falls in.

use super::completion::{Completed, DIGITS, MeanChange, ScaledLeaf, SlotOrigin};
use crate::formula::{Formula, Spline};
use crate::table::stats;

/// The new bands with the old effects of those that they have no rows for, if there are any. Where the model
/// `is_monotonic`, a band between edges follows its neighbours, so that it keeps their order.
pub(super) fn complete(new: ScaledLeaf<Spline>, old: ScaledLeaf<Spline>, is_monotonic: bool) -> Option<Completed> {
    (new.leaf.patches == old.leaf.patches).then_some(())?;
    let effects =
        |bands: &ScaledLeaf<Spline>| Vec::from_iter(bands.leaf.patch_values().iter().map(|value| bands.coef * value));
    let (mut values, old_values) = (effects(&new), effects(&old));
    let (rows, old_rows) = (new.leaf.patch_rows(), old.leaf.patch_rows());
    let mut change = MeanChange::default();
    for ((value, old_value), &rows) in values.iter().zip(&old_values).zip(&rows) {
        change.add(value - old_value, rows.into());
    }

    let mut origins = Vec::new();
    let mut labels = Vec::new();
    for (position, patch) in new.leaf.patches.iter().enumerate() {
        let is_unordered = patch.0.iter().zip(&new.leaf.sides).all(|(run, side)| run.end > side.listed());
        let is_kept = rows[position] == 0 && old_rows[position] > 0 && (is_unordered || !is_monotonic);
        if is_kept {
            values[position] = stats::round_digits(old_values[position] + change.value(), DIGITS);
            labels.push(format!("`{}`", new.leaf.patch_labels(position, new.schema).join(", ")));
        }
        origins.push(if is_kept { SlotOrigin::Old(position) } else { SlotOrigin::New(position) });
    }
    let mut bands = new.leaf.with_patch_values(&values);
    for (cell, patch) in new.leaf.patch_of_cells().into_iter().enumerate() {
        if matches!(origins[patch], SlotOrigin::Old(_)) {
            bands.rows[cell] = old.leaf.rows.get(cell).copied().unwrap_or(0);
        }
    }
    (!labels.is_empty()).then(|| Completed { leaf: Formula::spline(bands), origins, labels })
}
