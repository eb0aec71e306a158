//! Subsets of columns whose table explains more than the columns do alone.

use super::Survey;
use super::code::naming_length;
use super::coded::Coded;
use super::scan::{CellEvidence, Scanner};
use crate::formula::Axis;
use crate::sorting::SortByNumber;

/// The most columns in a subset.
const HIGHEST_ORDER: usize = 6;
/// The most subsets that one order gives, and that all orders give.
const MOST_SUBSETS: (usize, usize) = (3, 6);
/// The best subsets of an order are tried with one more column where the next order cannot be scanned in full.
const SEEDS: usize = 8;
/// The work of the pair scan for each cell of the data, in words: all pairs of some 5,000 three-valued columns.
const PAIR_WORK: f64 = 500.0;
/// The same for each higher order, and the most for one order: all triples of some 100 such columns.
const HIGHER_WORK: (f64, f64) = (800.0, 1e8);
/// The share of its budget that a higher order gets when it cannot be finished.
const PARTIAL_SHARE: f64 = 0.03;
/// The share of the cost of naming a subset that its evidence must pay. The caller sets the full price.
const NAMING_SHARE: f64 = 0.8;
/// Residuals are clipped at so many standard deviations, so that no outlier makes an interaction.
const CLIP: f32 = 4.0;
/// The cost of one more edge of a binned column, in nats.
const EDGE_PRICE: f32 = 3.0;

/// The rows and the sum of residuals of each cell.
type Tallies = Vec<(usize, f32)>;

/// A column, and the group of each of its fine positions.
type Side<'a> = (&'a Coded, Vec<u8>);

/// What the tables found so far leave unexplained, in standard deviations.
pub(super) struct Residuals {
    pub values: Vec<f32>,
    evidence: CellEvidence,
}

/// The result of the scans.
#[derive(Default)]
pub(super) struct Found {
    pub subsets: Vec<Vec<Axis>>,
    pub scanned: Vec<(usize, f64, f64)>,
}

/// The cell of each row in a table over `sides`, and the number of cells.
fn cells(sides: &[Side], rows: usize) -> (Vec<u32>, usize) {
    let (mut cells, mut count) = (vec![0; rows], 1);
    for (column, groups) in sides {
        let size = u32::from(groups.iter().copied().max().unwrap_or(0)) + 1;
        for (cell, &at) in cells.iter_mut().zip(&column.fine) {
            *cell = *cell * size + u32::from(groups[usize::from(at)]);
        }
        count *= size as usize;
    }
    (cells, count)
}

impl Residuals {
    /// `None` where nothing is left to explain.
    pub fn new(values: Vec<f32>) -> Option<Self> {
        let mut residuals = Self { evidence: CellEvidence::new(values.len()), values };
        residuals.standardise().then(|| {
            residuals.values.iter_mut().for_each(|value| *value = value.clamp(-CLIP, CLIP));
            residuals.standardise();
            residuals
        })
    }

    /// Returns whether the values vary.
    fn standardise(&mut self) -> bool {
        let values: Vec<f64> = self.values.iter().map(|&value| value.into()).collect();
        let (mean, spread) = crate::table::stats::mean_and_spread(&values, None);
        self.values = values.iter().map(|value| ((value - mean) / spread) as f32).collect();
        spread > 0.0 && spread.is_finite()
    }

    fn tallies(&self, cells: impl Iterator<Item = usize>, count: usize) -> Tallies {
        let mut tallies = vec![(0, 0.0); count];
        for (cell, value) in cells.zip(&self.values) {
            tallies[cell] = (tallies[cell].0 + 1, tallies[cell].1 + value);
        }
        tallies
    }

    fn total(&self, tallies: &[(usize, f32)]) -> f32 {
        tallies.iter().map(|&(rows, sum)| self.evidence.of(rows, sum)).sum()
    }

    fn evidence(&self, sides: &[Side]) -> f32 {
        let (cells, count) = cells(sides, self.values.len());
        self.total(&self.tallies(cells.iter().map(|&cell| cell as usize), count))
    }

    /// Subtracts each cell's mean. The scale stays, so that rounding errors never pass for signal.
    fn remove(&mut self, sides: &[Side]) {
        let (cells, count) = cells(sides, self.values.len());
        let tallies = self.tallies(cells.iter().map(|&cell| cell as usize), count);
        let means: Vec<f32> = tallies.iter().map(|&(rows, sum)| sum / rows.max(1) as f32).collect();
        self.values.iter_mut().zip(cells).for_each(|(value, cell)| *value -= means[cell as usize]);
    }

    /// Removes what single columns explain, and returns the columns with the strongest effect first.
    pub fn remove_main_effects(&mut self, columns: &[Coded]) -> Vec<usize> {
        let strength = |column: &Coded| {
            let fine = self.tallies(column.fine.iter().map(|&at| at.into()), column.width);
            let mut coarse = vec![(0, 0.0); column.group_count];
            for (&group, (rows, sum)) in column.groups.iter().zip(&fine) {
                let tally = &mut coarse[usize::from(group)];
                *tally = (tally.0 + rows, tally.1 + sum);
            }
            self.total(&fine).max(self.total(&coarse))
        };
        let strengths: Vec<f32> = columns.iter().map(strength).collect();
        let mut ranked: Vec<usize> = (0..columns.len()).collect();
        ranked.sort_descending(|&at| strengths[at]);
        let strong = ranked.partition_point(|&column| strengths[column] > 0.5 * (columns.len() as f32).ln());
        // The second pass undoes most of what correlated columns put back in the first.
        for column in ranked[..strong].repeat(2).into_iter().map(|column| &columns[column]) {
            self.remove(&[(column, (0..column.width as u8).collect())]);
        }
        let left = self.values.iter().map(|value| value * value).sum::<f32>() / self.values.len() as f32;
        if left > 1e-4 {
            self.standardise();
        }
        ranked
    }

    /// The best groups of one binned side, given the others: the shortest path over its fine positions.
    fn best_groups(&self, sides: &[Side], moved: usize) -> Vec<u8> {
        let (column, mut others) = (sides[moved].0, sides.to_vec());
        others.remove(moved);
        let (cells, count) = cells(&others, self.values.len());
        let slot = |(&at, &cell): (&u8, &u32)| usize::from(at) * count + cell as usize;
        let tallies = self.tallies(column.fine.iter().zip(&cells).map(slot), column.width * count);
        let bins = column.axis.bin_count() as usize;
        // For each end of a run of positions: the best evidence up to there, and where its last run starts.
        let mut best = vec![(0.0, 0)];
        for end in 1..=bins {
            let mut run = vec![(0, 0.0); count];
            let from = |start: usize| {
                for (total, tally) in run.iter_mut().zip(&tallies[start * count..]) {
                    *total = (total.0 + tally.0, total.1 + tally.1);
                }
                (best[start].0 + self.total(&run) - EDGE_PRICE, start)
            };
            let choice = (0..end).rev().map(from).max_by(|a, b| a.0.total_cmp(&b.0));
            best.extend(choice);
        }
        let starts: Vec<usize> = std::iter::successors(Some(bins), |&end| (end > 0).then(|| best[end].1)).collect();
        // Each position after the bins is a group of its own.
        let group = |at: usize| starts.iter().filter(|&&start| start <= at).count() - 1 + at.saturating_sub(bins);
        (0..column.width).map(|at| group(at) as u8).collect()
    }

    /// Moves the edges of the binned sides to where the residuals change.
    fn move_edges(&self, sides: &mut [Side]) {
        let binned: Vec<usize> = (0..sides.len()).filter(|&side| sides[side].0.is_binned).collect();
        for side in binned.repeat(if binned.len() > 1 { 2 } else { 1 }) {
            let groups = self.best_groups(sides, side);
            if groups[0] != groups[sides[side].0.axis.bin_count() as usize - 1] {
                sides[side].1 = groups;
            }
        }
    }
}

/// Scans each order in turn. A subset that is taken leaves the residuals, so that its supersets gain nothing from it,
/// and its columns move to the front of `ranked`.
pub(super) fn find(survey: &Survey, columns: &[Coded], residuals: &mut Residuals, ranked: &mut [usize]) -> Found {
    let size = (residuals.values.len() * columns.len()) as f64;
    let evidence = CellEvidence::new(residuals.values.len());
    let sides = |subset: &[usize]| -> Vec<Side> {
        subset.iter().map(|&column| (&columns[column], columns[column].groups.clone())).collect()
    };
    let (mut taken, mut scanned, mut seeds) = (Vec::new(), Vec::new(), Vec::<Vec<usize>>::new());
    let mut packed = None;
    for order in (2..=HIGHEST_ORDER.min(columns.len())).take_while(|_| !survey.watch.stopped()) {
        let scanner = packed.get_or_insert_with(|| Scanner::new(columns, &residuals.values, &evidence));
        let (budget, share) = match order {
            2 => (PAIR_WORK * size * survey.effort, 1.0),
            _ => ((HIGHER_WORK.0 * size).min(HIGHER_WORK.1) * survey.effort, PARTIAL_SHARE),
        };
        let mut scan = scanner.scan(order, ranked, budget, budget * share, survey.watch);
        let naming = naming_length(columns.len(), order);
        let total = naming.exp().round();
        if (scan.tried as f64) < total {
            seeds.iter().for_each(|seed| scan.extend(seed, ranked));
        }
        if scan.best.is_empty() {
            break;
        }
        scanned.push((order, scan.tried as f64, total));
        let (mut rivals, bar) = (scan.best, (NAMING_SHARE * naming + 1.0) as f32);
        seeds = rivals.iter().take(SEEDS).map(|rival| rival.1.clone()).collect();
        rivals.retain(|rival| rival.0 > 0.5 * bar);
        for _ in 0..MOST_SUBSETS.0 {
            rivals.iter_mut().for_each(|rival| rival.0 = residuals.evidence(&sides(&rival.1)));
            rivals.retain(|rival| rival.0 > bar);
            rivals.sort_ascending(|item| item.0);
            let Some((evidence, subset)) = rivals.pop() else { break };
            let mut sides = sides(&subset);
            residuals.move_edges(&mut sides);
            residuals.remove(&sides);
            taken.push((evidence - bar, sides.iter().map(|(column, groups)| column.axis_of(groups)).collect()));
            ranked.sort_ascending(|column| !subset.contains(column));
            packed = None;
        }
    }
    taken.sort_by(|a: &(f32, Vec<Axis>), b| b.0.total_cmp(&a.0));
    Found { subsets: taken.into_iter().take(MOST_SUBSETS.1).map(|subset| subset.1).collect(), scanned }
}
