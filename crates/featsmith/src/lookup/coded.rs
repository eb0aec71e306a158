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
        let raw = Some(data.raw(variable)).filter(|raw| !raw.is_empty())?;
        let specials = schema.special_values(variable);
        let widened =
            |cell: f32| specials.iter().copied().find(|&special| special as f32 == cell).unwrap_or(cell.into());
        let values: Vec<f64> = rows.iter().map(|&row| widened(raw[row as usize])).collect();
        let bins = match &schema.variable(variable).domain {
            Domain::Category { levels } => Bins::Levels(levels.len() as u32),
            Domain::Number { values, .. } if !values.is_empty() => Bins::Values(values.clone()),
            Domain::Number { .. } => {
                let bins = (rows.len() / ROWS_IN_A_BIN / COARSE * COARSE).clamp(COARSE, FINE);
                let mut numbers = stats::sorted(&values);
                numbers.retain(|value| !specials.contains(value));
                Bins::Edges(stats::bin_edges(&numbers, bins))
            }
        };
        let axis = Axis::new(variable, bins, schema);
        let (size, bin_count) = (axis.size() as usize, axis.bin_count() as usize);
        let positions: Vec<u32> =
            values.into_iter().map(axis.locator()).map(|at| at.unwrap_or(size as u32 - 1)).collect();
        let (width, is_binned) = match axis.bins {
            Bins::Levels(_) => (size.min(FINE + 1), false),
            Bins::Values(_) => (size, bin_count > FEW_VALUES),
            Bins::Edges(_) => (size, bin_count > COARSE),
        };
        let fine = if width < size { pooled(&positions, size) } else { positions.iter().map(|&at| at as u8).collect() };
        let mut counts = vec![0; width];
        fine.iter().for_each(|&at| counts[usize::from(at)] += 1);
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
        let Some(edges) = self.axis.edges().filter(|_| self.is_binned) else { return self.axis.clone() };
        let kept = edges.into_iter().zip(groups.windows(2)).filter(|(_, pair)| pair[0] != pair[1]);
        Axis { bins: Bins::Edges(kept.map(|(edge, _)| edge).collect()), is_exact: false, ..self.axis.clone() }
    }
}

/// The commonest levels keep a position each, and the others share one.
fn pooled(positions: &[u32], size: usize) -> Vec<u8> {
    let mut counts = vec![0u32; size];
    positions.iter().for_each(|&at| counts[at as usize] += 1);
    let mut levels: Vec<usize> = (0..size - 1).collect();
    levels.sort_descending(|&level| counts[level]);
    let mut codes = vec![FINE as u8; size];
    levels.into_iter().enumerate().for_each(|(rank, level)| codes[level] = rank.min(FINE - 1) as u8);
    positions.iter().map(|&at| codes[at as usize]).collect()
}

/// A group for each quarter of the rows in the first, `binned` positions, and one for each other position that holds rows.
fn grouped(counts: &[usize], binned: usize) -> Vec<u8> {
    let present: usize = counts[..binned].iter().sum();
    let (mut passed, mut last, mut group) = (0, None, 0);
    let mut next = |(position, &count): (usize, &usize)| {
        if count > 0 {
            let part = if position < binned { (passed + count / 2) * COARSE / present } else { position };
            group += u8::from(last.replace(part).is_some_and(|last| last != part));
            passed += count;
        }
        group
    };
    counts.iter().enumerate().map(&mut next).collect()
}
