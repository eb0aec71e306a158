//! The residuals of a scan: what a table over some columns explains of them, and where its edges lie best.

use super::coded::Coded;
use super::scan::CellEvidence;
use crate::sorting::SortByNumber;
use crate::table::stats;
use crate::threads::each;

/// Residuals are clipped at so many standard deviations, so that no outlier makes an interaction.
const CLIP: f32 = 4.0;
/// The cost of one more edge of a binned column, in nats.
const EDGE_PRICE: f32 = 3.0;

/// One side of a table.
#[derive(Clone)]
pub(super) struct GroupedColumn<'a> {
    pub column: &'a Coded,
    /// The group of each of its fine positions.
    pub groups: Vec<u8>,
}

/// The rows of one cell, and the sum of their residuals.
#[derive(Clone, Copy, Default)]
struct ResidualTally {
    rows: usize,
    sum: f32,
}

impl ResidualTally {
    fn merge(&mut self, other: Self) {
        self.rows += other.rows;
        self.sum += other.sum;
    }
}

/// The best way to cut a column's first bins into runs.
#[derive(Clone, Copy)]
struct Segmentation {
    /// Net of the price of its edges.
    evidence: f32,
    /// The bin at which its last run starts.
    last_start: usize,
}

/// What the tables found so far leave unexplained, in standard deviations.
pub(super) struct ScanResiduals {
    pub values: Vec<f32>,
    evidence: CellEvidence,
}

/// The cell of each row in a table over `sides`, and the number of cells.
fn cells(sides: &[GroupedColumn], rows: usize) -> (Vec<u32>, usize) {
    let mut cells = vec![0; rows];
    let mut count = 1;
    for GroupedColumn { column, groups } in sides {
        let size = u32::from(groups.iter().copied().max().unwrap_or(0)) + 1;
        for (cell, &position) in cells.iter_mut().zip(&column.fine) {
            *cell = *cell * size + u32::from(groups[usize::from(position)]);
        }
        count *= size as usize;
    }
    (cells, count)
}

impl ScanResiduals {
    /// `None` where nothing is left to explain.
    pub fn new(values: Vec<f32>) -> Option<Self> {
        let mut residuals = Self { evidence: CellEvidence::new(values.len()), values };
        if !residuals.standardise() {
            return None;
        }
        for value in &mut residuals.values {
            *value = value.clamp(-CLIP, CLIP);
        }
        residuals.standardise();
        Some(residuals)
    }

    /// Returns whether the values vary.
    fn standardise(&mut self) -> bool {
        let values: Vec<f64> = self.values.iter().map(|&value| value.into()).collect();
        let (mean, spread) = stats::mean_and_spread(&values, None);
        self.values = values.iter().map(|value| ((value - mean) / spread) as f32).collect();
        spread > 0.0 && spread.is_finite()
    }

    /// The tally of each of `count` cells, given the cell of each row.
    fn tallies(&self, cells: impl Iterator<Item = usize>, count: usize) -> Vec<ResidualTally> {
        let mut tallies = vec![ResidualTally::default(); count];
        for (cell, &value) in cells.zip(&self.values) {
            tallies[cell].merge(ResidualTally { rows: 1, sum: value });
        }
        tallies
    }

    fn total_evidence(&self, tallies: &[ResidualTally]) -> f32 {
        tallies.iter().map(|tally| self.evidence.of(tally.rows, tally.sum)).sum()
    }

    /// The evidence for the table over `sides`.
    pub fn evidence(&self, sides: &[GroupedColumn]) -> f32 {
        let (cells, count) = cells(sides, self.values.len());
        self.total_evidence(&self.tallies(cells.iter().map(|&cell| cell as usize), count))
    }

    /// Subtracts each cell's mean. The scale stays, so that rounding errors never pass for signal.
    pub fn remove(&mut self, sides: &[GroupedColumn]) {
        let (cells, count) = cells(sides, self.values.len());
        let tallies = self.tallies(cells.iter().map(|&cell| cell as usize), count);
        let means: Vec<f32> = tallies.iter().map(|tally| tally.sum / tally.rows.max(1) as f32).collect();
        for (value, cell) in self.values.iter_mut().zip(cells) {
            *value -= means[cell as usize];
        }
    }

    /// The evidence for a column alone, by its fine positions or by its groups, whichever is greater.
    fn main_effect_evidence(&self, column: &Coded) -> f32 {
        let fine = self.tallies(column.fine.iter().map(|&position| position.into()), column.width);
        let mut coarse = vec![ResidualTally::default(); column.group_count];
        for (&group, &tally) in column.groups.iter().zip(&fine) {
            coarse[usize::from(group)].merge(tally);
        }
        self.total_evidence(&fine).max(self.total_evidence(&coarse))
    }

    /// Removes what single columns explain, and returns the columns with the strongest effect first.
    pub fn remove_main_effects(&mut self, columns: &[Coded]) -> Vec<usize> {
        let strengths = each(columns, |column| self.main_effect_evidence(column));
        let mut ranked: Vec<usize> = (0..columns.len()).collect();
        ranked.sort_descending(|&column| strengths[column]);
        let bar = 0.5 * (columns.len() as f32).ln();
        let strong = ranked.partition_point(|&column| strengths[column] > bar);
        // The second pass undoes most of what correlated columns put back in the first.
        for _ in 0..2 {
            for &column in &ranked[..strong] {
                let column = &columns[column];
                self.remove(&[GroupedColumn { column, groups: (0..column.width as u8).collect() }]);
            }
        }
        let variance_left = self.values.iter().map(|value| value * value).sum::<f32>() / self.values.len() as f32;
        if variance_left > 1e-4 {
            self.standardise();
        }
        ranked
    }

    /// The best groups of one binned side, given the others.
    fn best_groups(&self, sides: &[GroupedColumn], moved: usize) -> Vec<u8> {
        let column = sides[moved].column;
        let mut others = sides.to_vec();
        others.remove(moved);
        let (cells, count) = cells(&others, self.values.len());
        let slot = |(&position, &cell): (&u8, &u32)| usize::from(position) * count + cell as usize;
        let tallies = self.tallies(column.fine.iter().zip(&cells).map(slot), column.width * count);
        let bins = column.axis.bin_count() as usize;
        let borders = self.best_borders(&tallies, bins, count);
        let group = |position: usize| {
            let run = borders.iter().filter(|&&border| border <= position).count() - 1;
            // Each position after the bins is a group of its own.
            run + position.saturating_sub(bins)
        };
        (0..column.width).map(|position| group(position) as u8).collect()
    }

    /// Where the best runs of bins begin and end, from `bins` down to 0: the shortest path over them. `tallies` has
    /// those of `cells_per_bin` cells for each bin in turn.
    fn best_borders(&self, tallies: &[ResidualTally], bins: usize, cells_per_bin: usize) -> Vec<usize> {
        // Entry i is for the first i bins.
        let mut best = vec![Segmentation { evidence: 0.0, last_start: 0 }];
        for end in 1..=bins {
            let mut run = vec![ResidualTally::default(); cells_per_bin];
            let mut choice: Option<Segmentation> = None;
            for start in (0..end).rev() {
                for (total, &tally) in run.iter_mut().zip(&tallies[start * cells_per_bin..]) {
                    total.merge(tally);
                }
                let evidence = best[start].evidence + self.total_evidence(&run) - EDGE_PRICE;
                if choice.is_none_or(|choice| evidence.total_cmp(&choice.evidence).is_ge()) {
                    choice = Some(Segmentation { evidence, last_start: start });
                }
            }
            best.extend(choice);
        }
        let mut borders = vec![bins];
        let mut end = bins;
        while end > 0 {
            end = best[end].last_start;
            borders.push(end);
        }
        borders
    }

    /// Moves the edges of the binned sides to where the residuals change.
    pub fn move_edges(&self, sides: &mut [GroupedColumn]) {
        let binned: Vec<usize> = (0..sides.len()).filter(|&side| sides[side].column.is_binned).collect();
        let passes = if binned.len() > 1 { 2 } else { 1 };
        for side in binned.repeat(passes) {
            let groups = self.best_groups(sides, side);
            let last_bin = sides[side].column.axis.bin_count() as usize - 1;
            let has_edge = groups[0] != groups[last_bin];
            if has_edge {
                sides[side].groups = groups;
            }
        }
    }
}
