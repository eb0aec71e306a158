//! Subsets of columns whose table explains more than the columns do alone.

use super::Survey;
use super::code::naming_length;
use super::coded::Coded;
use super::residuals::{GroupedColumn, ScanResiduals};
use super::scan::{CellEvidence, Scanner};
use crate::formula::Axis;
use crate::sorting::SortByNumber;

/// The most columns in a subset.
const HIGHEST_ORDER: usize = 6;
/// The most subsets that one order gives.
const MOST_PER_ORDER: usize = 3;
/// The most subsets that all orders give.
const MOST_SUBSETS: usize = 6;
/// The best subsets of an order are tried with one more column where the next order cannot be scanned in full.
const SEEDS: usize = 8;
/// The work of the pair scan for each cell of the data, in words: all pairs of some 5,000 three-valued columns.
const PAIR_WORK: f64 = 500.0;
/// The same for each higher order.
const HIGHER_WORK: f64 = 800.0;
/// The most work for one higher order: all triples of some 100 such columns.
const MOST_HIGHER_WORK: f64 = 1e8;
/// The share of its budget that a higher order gets when it cannot be finished.
const PARTIAL_SHARE: f64 = 0.03;
/// The share of the cost of naming a subset that its evidence must pay. The caller sets the full price.
const NAMING_SHARE: f64 = 0.8;

/// The result of the scans, as in [`super::Discoveries`].
#[derive(Default)]
pub(super) struct FoundSubsets {
    pub subsets: Vec<Vec<Axis>>,
    pub scanned: Vec<(usize, f64, f64)>,
}

/// A subset whose table has left the residuals.
struct TakenSubset {
    axes: Vec<Axis>,
    /// Its evidence beyond the bar of its order.
    surplus: f32,
}

/// Scans each order in turn. A subset that is taken leaves the residuals, so that its supersets gain nothing from it,
/// and its columns move to the front of `ranked`.
pub(super) fn find(
    survey: &Survey,
    columns: &[Coded],
    residuals: &mut ScanResiduals,
    ranked: &mut [usize],
) -> FoundSubsets {
    let data_cells = (residuals.values.len() * columns.len()) as f64;
    let cell_evidence = CellEvidence::new(residuals.values.len());
    let mut taken = Vec::new();
    let mut scanned = Vec::new();
    let mut seeds: Vec<Vec<usize>> = Vec::new();
    // The scanner serves until the residuals change.
    let mut current_scanner = None;
    for order in (2..=HIGHEST_ORDER.min(columns.len())).take_while(|_| !survey.watch.stopped()) {
        let scanner = current_scanner.get_or_insert_with(|| Scanner::new(columns, &residuals.values, &cell_evidence));
        let budget = order_work(order, data_cells) * survey.effort;
        let fallback = if order == 2 { budget } else { budget * PARTIAL_SHARE };
        let mut scan = scanner.scan(order, ranked, budget, fallback, survey.watch);
        let naming = naming_length(columns.len(), order);
        let subset_count = naming.exp().round();
        if (scan.tried as f64) < subset_count {
            scan.extend(&seeds, ranked);
        }
        if scan.best.is_empty() {
            break;
        }
        scanned.push((order, scan.tried as f64, subset_count));

        let mut rivals = scan.best;
        let bar = (NAMING_SHARE * naming + 1.0) as f32;
        seeds = rivals.iter().take(SEEDS).map(|rival| rival.columns.clone()).collect();
        rivals.retain(|rival| rival.evidence > 0.5 * bar);
        for _ in 0..MOST_PER_ORDER {
            for rival in &mut rivals {
                rival.evidence = residuals.evidence(&sides_of(&rival.columns, columns));
            }
            rivals.retain(|rival| rival.evidence > bar);
            rivals.sort_ascending(|rival| rival.evidence);
            let Some(best) = rivals.pop() else { break };
            let axes = remove_table(&best.columns, columns, residuals);
            taken.push(TakenSubset { axes, surplus: best.evidence - bar });
            ranked.sort_ascending(|column| !best.columns.contains(column));
            current_scanner = None;
        }
    }
    taken.sort_by(|a, b| b.surplus.total_cmp(&a.surplus));
    let subsets = taken.into_iter().take(MOST_SUBSETS).map(|subset| subset.axes).collect();
    FoundSubsets { subsets, scanned }
}

/// The words that the scan of one order may read at an effort of 1.
fn order_work(order: usize, data_cells: f64) -> f64 {
    if order == 2 { PAIR_WORK * data_cells } else { (HIGHER_WORK * data_cells).min(MOST_HIGHER_WORK) }
}

/// The columns of a subset, grouped as in the scan.
fn sides_of<'a>(subset: &[usize], columns: &'a [Coded]) -> Vec<GroupedColumn<'a>> {
    let side = |column: &'a Coded| GroupedColumn { column, groups: column.groups.clone() };
    subset.iter().map(|&column| side(&columns[column])).collect()
}

/// Takes a subset's table, with its best edges, off the residuals. It returns the axes of that table.
fn remove_table(subset: &[usize], columns: &[Coded], residuals: &mut ScanResiduals) -> Vec<Axis> {
    let mut sides = sides_of(subset, columns);
    residuals.move_edges(&mut sides);
    residuals.remove(&sides);
    sides.iter().map(|side| side.column.axis_of(&side.groups)).collect()
}
