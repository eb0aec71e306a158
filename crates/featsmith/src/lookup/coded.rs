//! A column as small whole numbers, for counting.

use crate::formula::{Axis, Bins};
use crate::sorting::SortByNumber;
use crate::table::{Data, Domain, Schema, stats};

/// The most fine positions of a column, besides the one for a missing cell.
const FINE: usize = 32;
/// A number gets a fine bin for so many rows.
const ROWS_IN_A_BIN: usize = 16;
/// The bins of a number in a scan. An even count puts an edge at the median.
const COARSE: usize = 4;
/// Whole numbers with at most this many values are scanned as levels.
const FEW_VALUES: usize = 8;

/// One variable on the surveyed rows.
pub(super) struct Coded {
    /// The finest axis that it offers.
    pub axis: Axis,
    /// Each row's fine position. That is its position on `axis`, unless the rarest levels had to share one.
    pub fine: Vec<u8>,
    /// The number of fine positions, of which the last are for special values and a missing cell.
    pub width: usize,
    /// The group of each fine position in a scan. Every group holds a row.
    pub groups: Vec<u8>,
    /// The number of groups.
    pub group_count: usize,
    /// Whether the groups are runs of an ordered axis, which may be cut elsewhere.
    pub is_binned: bool,
}

impl Coded {
    /// `None` where the rows all fall in one group.
    pub fn new(schema: &Schema, data: &Data<f32>, variable: u32, rows: &[u32]) -> Option<Self> {
        let raw = data.raw(variable);
        if raw.is_empty() {
            return None;
        }
        let specials = schema.special_values(variable);
        let values: Vec<f64> = rows.iter().map(|&row| widened(raw[row as usize], specials)).collect();
        let bins = finest_bins(&schema.variable(variable).domain, &values, specials);
        let axis = Axis::new(variable, bins, schema);
        let size = axis.size() as usize;
        let bin_count = axis.bin_count() as usize;
        let missing = axis.size() - 1;
        let positions: Vec<u32> =
            values.into_iter().map(axis.locator()).map(|position| position.unwrap_or(missing)).collect();
        let width = if matches!(axis.bins, Bins::Levels(_)) { size.min(FINE + 1) } else { size };
        let is_binned = match axis.bins {
            Bins::Levels(_) => false,
            Bins::Values(_) => bin_count > FEW_VALUES,
            Bins::Edges(_) => bin_count > COARSE,
        };
        let fine = if width < size {
            pooled(&positions, size)
        } else {
            positions.iter().map(|&position| position as u8).collect()
        };
        let mut counts = vec![0; width];
        for &position in &fine {
            counts[usize::from(position)] += 1;
        }
        let groups = grouped(&counts, if is_binned { bin_count } else { 0 });
        let group_count = usize::from(*groups.iter().max()?) + 1;
        (group_count > 1).then_some(Self { axis, fine, width, groups, group_count, is_binned })
    }

    /// Whether it has a few levels or values, each with its own position.
    pub fn is_discrete(&self) -> bool {
        !matches!(self.axis.bins, Bins::Edges(_)) && self.width <= FEW_VALUES + 1
    }

    /// The axis that keeps only the edges between different groups.
    pub fn axis_of(&self, groups: &[u8]) -> Axis {
        if !self.is_binned {
            return self.axis.clone();
        }
        let Some(edges) = self.axis.edges() else { return self.axis.clone() };
        let kept = edges.into_iter().zip(groups.windows(2)).filter(|(_, pair)| pair[0] != pair[1]);
        Axis { bins: Bins::Edges(kept.map(|(edge, _)| edge).collect()), is_exact: false, ..self.axis.clone() }
    }
}

/// A cell as `f64`. A special value gets back the digits that `f32` lost.
fn widened(cell: f32, specials: &[f64]) -> f64 {
    specials.iter().copied().find(|&special| special as f32 == cell).unwrap_or(cell.into())
}

/// The finest bins that a variable with these `values` offers.
fn finest_bins(domain: &Domain, values: &[f64], specials: &[f64]) -> Bins {
    match domain {
        Domain::Category { levels } => Bins::Levels(levels.len() as u32),
        Domain::Number { values: listed, .. } if !listed.is_empty() => Bins::Values(listed.clone()),
        Domain::Number { .. } => {
            let bin_count = (values.len() / ROWS_IN_A_BIN / COARSE * COARSE).clamp(COARSE, FINE);
            let mut numbers = stats::sorted(values);
            numbers.retain(|value| !specials.contains(value));
            Bins::Edges(stats::bin_edges(&numbers, bin_count))
        }
    }
}

/// The commonest levels keep a position each, and the others share one.
fn pooled(positions: &[u32], size: usize) -> Vec<u8> {
    let mut counts = vec![0u32; size];
    for &position in positions {
        counts[position as usize] += 1;
    }
    let mut levels: Vec<usize> = (0..size - 1).collect();
    levels.sort_descending(|&level| counts[level]);
    let mut codes = vec![FINE as u8; size];
    for (rank, level) in levels.into_iter().enumerate() {
        codes[level] = rank.min(FINE - 1) as u8;
    }
    positions.iter().map(|&position| codes[position as usize]).collect()
}

/// A group for each quarter of the rows in the first, `binned` positions, and one for each other position that holds
/// rows.
fn grouped(counts: &[usize], binned: usize) -> Vec<u8> {
    let binned_rows: usize = counts[..binned].iter().sum();
    let mut groups = Vec::with_capacity(counts.len());
    let mut group = 0;
    let mut rows_before = 0;
    let mut last_part = None;
    for (position, &count) in counts.iter().enumerate() {
        if count > 0 {
            let part = if position < binned { (rows_before + count / 2) * COARSE / binned_rows } else { position };
            if last_part.is_some_and(|last_part| last_part != part) {
                group += 1;
            }
            last_part = Some(part);
            rows_before += count;
        }
        groups.push(group);
    }
    groups
}
