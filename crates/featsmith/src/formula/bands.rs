//! A spline of bands, which is level within each and steps between them.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Formula, Side, Spline};
use crate::table::{Schema, number_text};

/// The cells of a spline of bands that share one value, and so one line of the rating table. It has a run of slots on
/// each side. A cell belongs to the first patch that holds it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Patch(pub Vec<Range<usize>>);

impl Patch {
    /// The one that holds every cell of these sides.
    pub fn everywhere(sides: &[Side]) -> Self {
        Self(sides.iter().map(|side| 0..side.size()).collect())
    }

    fn holds(&self, slots: &[usize]) -> bool {
        self.0.iter().zip(slots).all(|(run, slot)| run.contains(slot))
    }
}

impl Side {
    /// The side of a quantity that is cut at these edges. A condition has one band for false and one for true.
    pub fn of_bands(quantity: Formula, edges: Vec<f64>, schema: &Schema) -> Self {
        let edges = if quantity.is_condition() { vec![1.0] } else { edges };
        Self::Bands { specials: quantity.specials(schema), quantity, edges }
    }

    /// Those between its bands. Any other side has none.
    pub fn edges(&self) -> &[f64] {
        if let Self::Bands { edges, .. } = self { edges } else { &[] }
    }

    /// Such as `bands(age, 25, 35)`.
    fn bands_text(&self, schema: &Schema) -> String {
        let argument = self.argument();
        let Self::Bands { edges, .. } = self else { return argument.text(schema) };
        let mut parts = vec![argument.text(schema)];
        if !argument.is_condition() {
            parts.extend(edges.iter().map(|&edge| number_text(edge)));
        }
        format!("bands({})", parts.join(", "))
    }

    /// A run of slots in words.
    fn run_label(&self, run: &Range<usize>, schema: &Schema) -> String {
        match run.len() {
            1 => self.label(run.start, schema),
            _ if run.end > self.listed() => "any".to_owned(),
            _ => bands_label(self.edges(), run.clone()),
        }
    }
}

/// A run of the bands between these edges, such as `25 to < 35`.
pub fn bands_label(edges: &[f64], run: Range<usize>) -> String {
    let low = run.start.checked_sub(1).and_then(|previous| edges.get(previous));
    match (low.copied().map(number_text), edges.get(run.end - 1).copied().map(number_text)) {
        (None, None) => "any number".to_owned(),
        (None, Some(high)) => format!("< {high}"),
        (Some(low), None) => format!("≥ {low}"),
        (Some(low), Some(high)) => format!("{low} to < {high}"),
    }
}

impl Spline {
    /// Whether some side is cut into bands. Any other side is then a category.
    pub fn is_banded(&self) -> bool {
        self.sides.iter().any(|side| matches!(side, Side::Bands { .. }))
    }

    /// The number of its values.
    pub fn cell_count(&self) -> usize {
        self.sides.iter().map(Side::size).product()
    }

    /// For each cell, the position of its patch.
    pub fn patch_of_cells(&self) -> Vec<usize> {
        let patch_of = |cell: usize| {
            let slots = self.slots(cell);
            self.patches.iter().position(|patch| patch.holds(&slots)).unwrap_or(self.patches.len())
        };
        (0..self.cell_count()).map(patch_of).collect()
    }

    /// The value of each patch.
    pub fn patch_values(&self) -> Vec<f64> {
        let mut values = vec![0.0; self.patches.len()];
        for (patch, &value) in self.patch_of_cells().into_iter().zip(&self.values) {
            values[patch] = value;
        }
        values
    }

    /// The training rows in each patch.
    pub fn patch_rows(&self) -> Vec<u32> {
        let mut rows = vec![0_u32; self.patches.len()];
        for (patch, &count) in self.patch_of_cells().into_iter().zip(&self.rows) {
            rows[patch] = rows[patch].saturating_add(count);
        }
        rows
    }

    /// The same with these values of its patches.
    pub fn with_patch_values(&self, values: &[f64]) -> Self {
        Self { values: self.patch_of_cells().into_iter().map(|patch| values[patch]).collect(), ..self.clone() }
    }

    /// Where a patch lies on each side, or else just `any other`.
    pub fn patch_labels(&self, patch: usize, schema: &Schema) -> Vec<String> {
        let patch = &self.patches[patch];
        if *patch == Patch::everywhere(&self.sides) {
            return vec!["any other".to_owned()];
        }
        self.sides.iter().zip(&patch.0).map(|(side, run)| side.run_label(run, schema)).collect()
    }

    /// As a formula writes it.
    pub(super) fn bands_text(&self, schema: &Schema) -> String {
        match &self.sides[..] {
            [a, b] if self.are_zones => format!("zones({}, {})", a.argument().text(schema), b.argument().text(schema)),
            [a, b] => format!("lookup({}, {})", a.bands_text(schema), b.bands_text(schema)),
            sides => sides[0].bands_text(schema),
        }
    }

    /// Whether it has patches just if it is banded, and they hold each cell.
    pub(super) fn has_valid_patches(&self) -> bool {
        if !self.is_banded() {
            return self.patches.is_empty();
        }
        let fits = |(run, side): (&Range<usize>, &Side)| !run.is_empty() && run.end <= side.size();
        let is_valid = |patch: &Patch| patch.0.len() == self.sides.len() && patch.0.iter().zip(&self.sides).all(fits);
        self.sides.iter().all(|side| side.knots().is_empty())
            && self.patches.iter().all(is_valid)
            && !self.patch_of_cells().contains(&self.patches.len())
    }
}
