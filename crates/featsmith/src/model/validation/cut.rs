//! How a column's cells fall into a few bands.

use serde::{Deserialize, Serialize};

use crate::formula::{bands_label, level_label};
use crate::table::{evenly_spaced, natural_key, number_text, stats};

/// The bands of a number. One with no more values than `FEW_VALUES` has a band for each.
const BANDS: usize = 10;
const FEW_VALUES: usize = 12;
/// An edge may move by this share of the rows to be round.
const LEEWAY: f64 = 0.02;
/// Values enough to place the edges by.
const EDGE_ROWS: usize = 3000;
/// The commonest levels that have a band of their own.
pub(super) const MOST_LEVELS: usize = 24;

/// The first bands lie between `edges`. Then each value that stands `apart` has one. The last two are for any other value,
/// and for a missing cell.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Cut {
    /// Ascending. Each band holds its lower edge. `None` where only the values apart have bands.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    edges: Option<Vec<f64>>,
    /// Special values, a few numbers, or the codes of levels.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    apart: Vec<f64>,
}

impl Cut {
    /// About tenths of these cells, and each of the `specials`.
    pub fn of_numbers(cells: &[f64], specials: &[f64]) -> Self {
        let mut few = Vec::new();
        for &cell in cells.iter().filter(|cell| !cell.is_nan()) {
            if !few.contains(&cell) {
                few.push(cell);
            }
            if few.len() > FEW_VALUES {
                let mut sample = evenly_spaced(cells, EDGE_ROWS);
                sample.retain(|cell| !specials.contains(cell));
                return Self { edges: Some(round_tenths(&stats::sorted(&sample))), apart: specials.to_vec() };
            }
        }
        Self { edges: None, apart: stats::sorted(&few) }
    }

    /// The commonest of the `levels` whose codes these cells are.
    pub fn of_levels(cells: &[f64], levels: &[String]) -> Self {
        let mut counts = vec![0.0; levels.len()];
        for &code in cells.iter().filter(|&&code| (0.0..levels.len() as f64).contains(&code)) {
            counts[code as usize] += 1.0;
        }
        let mut codes = stats::greatest(&counts, MOST_LEVELS);
        codes.retain(|&code| counts[code] > 0.0);
        codes.sort_by_cached_key(|&code| natural_key(&levels[code]));
        Self { edges: None, apart: codes.into_iter().map(|code| code as f64).collect() }
    }

    fn between_edges(&self) -> usize {
        self.edges.as_ref().map_or(0, |edges| edges.len() + 1)
    }

    /// The number of bands.
    pub fn size(&self) -> usize {
        self.between_edges() + self.apart.len() + 2
    }

    pub fn band(&self, cell: f64) -> usize {
        match (self.apart.iter().position(|&value| value == cell), &self.edges) {
            _ if cell.is_nan() => self.size() - 1,
            (Some(position), _) => self.between_edges() + position,
            (None, Some(edges)) => edges.partition_point(|&edge| edge <= cell),
            (None, None) => self.size() - 2,
        }
    }

    /// Each band in words. The values apart may be the codes of `levels`.
    pub fn labels(&self, levels: Option<&[String]>) -> Vec<String> {
        let edges = self.edges.as_deref().unwrap_or_default();
        let between = (0..self.between_edges()).map(|band| bands_label(edges, band..band + 1));
        let apart = self.apart.iter().map(|&value| match levels.and_then(|levels| levels.get(value as usize)) {
            Some(level) => level_label(level),
            None if self.edges.is_some() => format!("{} (special)", number_text(value)),
            None => number_text(value),
        });
        between.chain(apart).chain(["any other", "missing"].map(str::to_owned)).collect()
    }
}

/// A round number near each tenth of some sorted values. A value on which rows pile up has an edge just above it.
fn round_tenths(sorted: &[f64]) -> Vec<f64> {
    let mut edges = Vec::new();
    for tenth in (1..BANDS).filter(|_| !sorted.is_empty()) {
        let at = |shift: f64| sorted[((tenth as f64 / BANDS as f64 + shift) * (sorted.len() - 1) as f64) as usize];
        let low = at(-LEEWAY);
        if let Some(&next) = sorted.get(sorted.partition_point(|&value| value <= low)) {
            edges.push(stats::roundest(low, at(LEEWAY).max(next)).0);
        }
    }
    let mut edges = stats::sorted(&edges);
    edges.dedup();
    edges
}
