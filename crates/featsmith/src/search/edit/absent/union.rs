//! Matches the cells of two tables whose axes may have other levels, values or bins.

use std::collections::{BTreeMap, HashMap};

use super::completion::SlotOrigin;
use crate::formula::{Axis, Bins, Lookup};
use crate::table::Schema;

/// The cells of a new table and of an old one, on axes that have room for both.
pub(super) struct TableUnion {
    /// It has those axes, and no cell.
    pub table: Lookup,
    /// For each key, its slot in that table.
    pub new: BTreeMap<u64, usize>,
    pub old: BTreeMap<u64, usize>,
}

impl TableUnion {
    pub fn of(new: &Lookup, schema: &Schema, old: &Lookup, old_schema: &Schema) -> Option<Self> {
        if new.axes.len() != old.axes.len() {
            return None;
        }
        let axes: Vec<Axis> = new.axes.iter().zip(&old.axes).map(|(new, old)| widened(new, old)).collect();
        Lookup::key_count(&axes)?;
        Some(Self {
            new: slots_by_key(new, schema, &axes, schema),
            old: slots_by_key(old, old_schema, &axes, schema),
            table: Lookup { axes, cells: Vec::new(), ..*new },
        })
    }

    /// Where each cell comes from, unless the new table has them all.
    pub fn origins(&self) -> Option<BTreeMap<u64, SlotOrigin>> {
        let mut origins: BTreeMap<u64, SlotOrigin> =
            self.old.iter().map(|(&key, &slot)| (key, SlotOrigin::Old(slot))).collect();
        origins.extend(self.new.iter().map(|(&key, &slot)| (key, SlotOrigin::New(slot))));
        (origins.len() > self.new.len()).then_some(origins)
    }

    pub fn label(&self, key: u64, schema: &Schema) -> String {
        let places = self.table.axes.iter().zip(self.table.positions(key));
        places.map(|(axis, position)| axis.label(position, schema)).collect::<Vec<_>>().join(", ")
    }

    pub fn kept_labels(&self, schema: &Schema) -> Vec<String> {
        let kept = self.old.keys().filter(|key| !self.new.contains_key(key));
        kept.map(|&key| format!("`{}`", self.label(key, schema))).collect()
    }
}

/// The new axis, with any whole numbers that only the old one has. The schema already has the old levels.
fn widened(new: &Axis, old: &Axis) -> Axis {
    let mut axis = new.clone();
    if let (Bins::Values(values), Bins::Values(earlier)) = (&mut axis.bins, &old.bins) {
        values.extend(earlier);
        values.sort_by(f64::total_cmp);
        values.dedup();
        axis.is_exact |= old.is_exact;
    }
    axis
}

/// The slot of `table` that each key on other `axes` falls in.
fn slots_by_key(table: &Lookup, schema: &Schema, axes: &[Axis], axes_schema: &Schema) -> BTreeMap<u64, usize> {
    let matches: Vec<Vec<Vec<u32>>> =
        table.axes.iter().zip(axes).map(|(from, to)| matching_positions(from, schema, to, axes_schema)).collect();
    let mut slots = BTreeMap::new();
    for (slot, cell) in table.cells.iter().enumerate() {
        let mut keys: Vec<u64> = vec![0];
        for ((position, axis), matches) in table.positions(cell.key).into_iter().zip(axes).zip(&matches) {
            let mut longer_keys = Vec::new();
            for key in keys {
                for &matching in &matches[position as usize] {
                    longer_keys.push(key * u64::from(axis.size()) + u64::from(matching));
                }
            }
            keys = longer_keys;
        }
        slots.extend(keys.into_iter().map(|key| (key, slot)));
    }
    slots
}

/// For each position of one axis, the positions of another that fall in it.
fn matching_positions(from: &Axis, schema: &Schema, to: &Axis, to_schema: &Schema) -> Vec<Vec<u32>> {
    let mut matches = vec![Vec::new(); from.size() as usize];
    for (position, source) in (0..).zip(source_bins(from, schema, to, to_schema)) {
        if let Some(source) = source {
            matches[source as usize].push(position);
        }
    }
    for (position, special) in (to.bin_count()..).zip(&to.special_values) {
        if let Some(source) = from.special_values.iter().position(|known| known == special) {
            matches[from.bin_count() as usize + source].push(position);
        }
    }
    matches[from.size() as usize - 1].push(to.size() - 1);
    matches
}

/// For each bin of the axis `to`, the position on `from` that it falls in, if any.
fn source_bins(from: &Axis, schema: &Schema, to: &Axis, to_schema: &Schema) -> Vec<Option<u32>> {
    let locate = from.locator();
    match (&to.bins, &from.bins) {
        (Bins::Levels(_), _) => {
            let from_levels = schema.variable(from.variable).levels().unwrap_or_default();
            let to_levels = to_schema.variable(to.variable).levels().unwrap_or_default();
            let codes: HashMap<&String, u32> = from_levels.iter().zip(0..).collect();
            to_levels.iter().map(|level| codes.get(level).copied()).collect()
        }
        (_, Bins::Levels(_)) => Vec::new(),
        (Bins::Values(values), Bins::Values(known)) => {
            let position = |value: &f64| known.binary_search_by(|other| other.total_cmp(value)).ok();
            values.iter().map(|value| position(value).map(|position| position as u32)).collect()
        }
        (Bins::Values(values), _) => values.iter().map(|&value| locate(value)).collect(),
        // A bin holds its upper edge.
        (Bins::Edges(edges), _) => edges.iter().chain([&f64::MAX]).map(|&edge| locate(edge)).collect(),
    }
}
