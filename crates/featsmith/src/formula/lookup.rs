//! A small table over a few variables, as a leaf of a formula.

use serde::{Deserialize, Serialize};

use crate::table::{Schema, are_codes};

/// How one variable's numbers or levels fall into the first positions of an axis.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Bins {
    /// A category with this many levels. An unseen level has no position, so its row gets the prior.
    Levels(u32),
    /// Ascending cut points. A number's position is the count of edges below it: bin i is `(edge[i-1], edge[i]]`.
    Edges(Vec<f64>),
    /// Ascending values. A number takes the nearest, or the lower of two that are equally near, unless the axis is exact.
    Values(Vec<f64>),
}

/// One side of a table. It has a position for each bin, then one for each special value, and a last for a missing cell.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Axis {
    /// The variable's number in the schema.
    pub variable: u32,
    /// Its bins.
    pub bins: Bins,
    /// The variable's special values, ascending.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub special_values: Vec<f64>,
    /// Whether its [`Bins::Values`] are codes, which say nothing of their neighbours. Any other number then has no
    /// position, so its row gets the prior.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_exact: bool,
}

impl Axis {
    /// The axis of a variable with these bins.
    pub fn new(variable: u32, bins: Bins, schema: &Schema) -> Self {
        let is_exact = matches!(&bins, Bins::Values(values) if are_codes(&schema.column_of(variable).name, values));
        Self { variable, bins, special_values: schema.special_values(variable).to_vec(), is_exact }
    }

    /// The number of bins.
    pub fn bin_count(&self) -> u32 {
        match &self.bins {
            Bins::Levels(count) => *count,
            Bins::Edges(edges) => edges.len() as u32 + 1,
            Bins::Values(values) => values.len() as u32,
        }
    }

    /// The number of positions.
    pub fn size(&self) -> u32 {
        self.bin_count().saturating_add(self.special_values.len() as u32 + 1)
    }

    /// The special value at a position, if it is for one.
    pub fn special_value(&self, position: u32) -> Option<f64> {
        let special = position.checked_sub(self.bin_count())?;
        self.special_values.get(special as usize).copied()
    }

    /// The values of an exact axis.
    pub fn codes(&self) -> Option<&[f64]> {
        match &self.bins {
            Bins::Values(values) if self.is_exact => Some(values),
            _ => None,
        }
    }

    /// The cut points of a numeric axis, as in [`Bins::Edges`].
    pub fn edges(&self) -> Option<Vec<f64>> {
        match &self.bins {
            Bins::Levels(_) => None,
            Bins::Edges(edges) => Some(edges.clone()),
            Bins::Values(values) => Some(values.windows(2).map(|pair| pair[0].midpoint(pair[1])).collect()),
        }
    }

    /// A function from a raw value (NaN when missing) to its position.
    pub fn locator(&self) -> impl Fn(f64) -> Option<u32> + use<'_> {
        let edges = self.edges();
        move |value| {
            if value.is_nan() {
                return Some(self.size() - 1);
            }
            if let Some(special) = self.special_values.iter().position(|&special| special == value) {
                return Some(self.bin_count() + special as u32);
            }
            let Some(edges) = &edges else {
                return (value >= 0.0 && value < f64::from(self.bin_count())).then_some(value as u32);
            };
            let bin = edges.partition_point(|&edge| edge < value);
            self.codes().is_none_or(|codes| codes[bin] == value).then_some(bin as u32)
        }
    }

    /// Whether its bins and special values suit its variable.
    fn is_valid(&self, schema: &Schema) -> bool {
        let Some(variable) = schema.variables.get(self.variable as usize) else { return false };
        let ascends = |values: &[f64]| values.is_sorted_by(|a, b| a < b);
        let are_bins_valid = match (&self.bins, variable.levels()) {
            (Bins::Levels(count), Some(levels)) => *count as usize == levels.len(),
            (Bins::Edges(edges), None) => ascends(edges),
            (Bins::Values(values), None) => !values.is_empty() && ascends(values),
            _ => false,
        };
        are_bins_valid && self.special_values == schema.special_values(self.variable)
    }
}

/// What a table's values are.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LookupKind {
    /// Shrunk means of what the rest of the model leaves of the target. Prints as `lookup(a, b)`.
    Effect,
    /// A class, 0 or 1, for each cell. Prints as `lookup(a, b)`.
    Rule,
    /// The share of training rows in the cell. Prints as `frequency(a)`.
    Frequency,
    /// The cell's training mean of this variable, which is not read at prediction. Prints as `group_mean(x, a)`.
    GroupMean(u32),
}

/// One entry of a table.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cell {
    /// The positions as one mixed-radix number, the first axis most significant.
    pub key: u64,
    /// The table's value.
    pub value: f64,
    /// The training rows that fell here.
    pub rows: u32,
}

/// A table, frozen at fit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lookup {
    /// What the values are.
    pub kind: LookupKind,
    /// At least one. The product of their sizes fits in 53 bits.
    pub axes: Vec<Axis>,
    /// In ascending order of key.
    pub cells: Vec<Cell>,
    /// The value where no cell applies.
    pub prior: f64,
    /// For an effect table, how many rows the prior counts for in each cell; 0 for any other table.
    #[serde(default)]
    pub shrinkage: f64,
}

impl Lookup {
    /// The value at a key.
    #[inline]
    pub fn get(&self, key: Option<u64>) -> f64 {
        let found = key.and_then(|key| self.cells.binary_search_by_key(&key, |cell| cell.key).ok());
        found.map_or(self.prior, |position| self.cells[position].value)
    }

    /// Whether a key has a cell.
    pub fn has(&self, key: u64) -> bool {
        self.cells.binary_search_by_key(&key, |cell| cell.key).is_ok()
    }

    /// The position on each axis that a key stands for.
    pub fn positions(&self, mut key: u64) -> Vec<u32> {
        let mut positions = vec![0; self.axes.len()];
        for (position, axis) in positions.iter_mut().zip(&self.axes).rev() {
            *position = (key % u64::from(axis.size())) as u32;
            key /= u64::from(axis.size());
        }
        positions
    }

    /// The number of keys that `axes` span, or `None` where they are too many for a table.
    pub fn key_count(axes: &[Axis]) -> Option<u64> {
        let mut count = 1_u64;
        for axis in axes {
            count = count.checked_mul(axis.size().into())?;
        }
        (count < 1 << 53).then_some(count)
    }

    /// Whether some axis is a category or a column of codes, so that training rows must see cross-fitted values.
    pub fn needs_cross_fitting(&self) -> bool {
        self.has_category() || self.axes.iter().any(|axis| axis.is_exact)
    }

    /// Whether some axis is a category.
    pub fn has_category(&self) -> bool {
        self.axes.iter().any(|axis| matches!(axis.bins, Bins::Levels(_)))
    }

    /// Whether the table is well formed and suits the schema.
    pub(super) fn is_valid(&self, schema: &Schema) -> bool {
        if self.axes.is_empty() || !self.axes.iter().all(|axis| axis.is_valid(schema)) {
            return false;
        }
        let Some(key_count) = Self::key_count(&self.axes) else { return false };
        let are_keys_in_range = self.cells.iter().all(|cell| cell.key < key_count);
        let do_keys_ascend = self.cells.is_sorted_by(|a, b| a.key < b.key);
        let averages_unknown =
            matches!(self.kind, LookupKind::GroupMean(variable) if !schema.ids().contains(&variable));
        are_keys_in_range && do_keys_ascend && !averages_unknown
    }
}
