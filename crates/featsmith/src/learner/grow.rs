//! Grows a regression or entropy tree until its leaves are pure, as scikit-learn does by default.

use std::collections::VecDeque;
use std::ops::Range;

use super::Lesson;
use super::tree::{Branch, LEAST_GAP, Tree};
use crate::memory::claim;
use crate::table::{Target, all_rows, gather, stats};
use crate::threads::each;

/// Databases and compilers refuse expressions that nest much deeper.
const MOST_DEPTH: usize = 60;
/// Cells that a stopped fit may still visit, a few hundredths of a second.
const QUICK_CELLS: usize = 3_000_000;
/// With fewer cells, a branch is too small to hand to threads.
const PARALLEL_CELLS: usize = 50_000;

/// The best place to part a branch's rows by one input.
#[derive(Clone, Copy)]
struct Cut {
    input: usize,
    /// The rows that go left.
    left: usize,
    /// The impurity that it removes, up to a constant of the branch.
    gain: f64,
    /// The greatest value that goes left.
    below: f64,
    /// The least value that goes right.
    above: f64,
}

impl Cut {
    fn gap(&self) -> f64 {
        self.above - self.below
    }

    /// Of equally good cuts, which small branches are full of, the one with the wider gap is the safer.
    fn beats(&self, rival: &Self, tolerance: f64) -> bool {
        self.gain > rival.gain + tolerance
            || (self.gain >= rival.gain - tolerance && self.gap() > rival.gap() + LEAST_GAP)
    }
}

/// The rows in the order of one input. Each branch owns one range of them, which is the same for every input.
struct SortedRows {
    input: usize,
    rows: Vec<u32>,
}

/// A branch that is yet to become a split or a leaf.
struct OpenBranch {
    /// Its range of each [`SortedRows`].
    span: Range<usize>,
    depth: usize,
}

/// What a branch's rows add up to.
struct BranchSummary {
    weight: f64,
    /// The mean target, or each class's weight.
    totals: Vec<f64>,
    is_pure: bool,
    /// Differences of gain below this are rounding.
    tolerance: f64,
}

impl BranchSummary {
    /// The leaf that answers with the mean target, or with each class's share.
    fn leaf(&self) -> Branch {
        let unit = if self.totals.len() > 1 { self.totals.iter().sum() } else { 1.0 };
        claim::<f64>(self.totals.len());
        Branch::Leaf(self.totals.iter().map(|total| total / unit).collect())
    }
}

struct TreeGrower<'a> {
    lesson: &'a Lesson<'a>,
    /// n·ln n for each count of rows, where there are no weights.
    entropies: Vec<f64>,
}

/// Grows level by level, so that a tree that was stopped is shallow and not lopsided.
pub(super) fn grow(lesson: &Lesson) -> Tree {
    let rows = lesson.x.rows();
    let grower = TreeGrower::new(lesson);
    let sorted = each(0..lesson.x.width(), |input| sort_rows(lesson, input));
    let mut orders: Vec<SortedRows> = sorted.into_iter().flatten().collect();
    let unsorted = all_rows(rows);
    let mut goes_left = vec![false; rows];
    let mut spare = vec![0; rows + 1];
    let mut branches = Vec::new();
    let mut visited_cells = 0;
    let mut open = VecDeque::from([OpenBranch { span: 0..rows, depth: 0 }]);
    while let Some(OpenBranch { span, depth }) = open.pop_front() {
        let any_order = orders.first().map_or(&unsorted, |order| &order.rows);
        let summary = grower.summarise(&any_order[span.clone()]);
        visited_cells += span.len() * orders.len();
        let grows = !summary.is_pure && depth < MOST_DEPTH && (visited_cells < QUICK_CELLS || !lesson.watch.stopped());
        let cut = if grows { grower.best_cut(&orders, &span, &summary) } else { None };
        let Some(cut) = cut else {
            branches.push(summary.leaf());
            continue;
        };

        let values = lesson.x.column(cut.input);
        for &row in &orders[0].rows[span.clone()] {
            goes_left[row as usize] = values[row as usize] <= cut.below;
        }
        for order in &mut orders {
            partition(&mut order.rows[span.clone()], &goes_left, &mut spare);
        }

        let child = branches.len() + open.len() + 1;
        let threshold = cut.below.midpoint(cut.above);
        branches.push(Branch::Split { input: cut.input, threshold, left: child, right: child + 1 });
        let middle = span.start + cut.left;
        open.push_back(OpenBranch { span: span.start..middle, depth: depth + 1 });
        open.push_back(OpenBranch { span: middle..span.end, depth: depth + 1 });
    }
    Tree { branches }
}

/// The rows in the order of an input. A fit that was stopped sorts only its first few inputs.
fn sort_rows(lesson: &Lesson, input: usize) -> Option<SortedRows> {
    let rows = lesson.x.rows();
    if input * rows * 10 >= QUICK_CELLS && lesson.watch.stopped() {
        return None;
    }
    claim::<(f64, u32)>(rows);
    let mut pairs: Vec<(f64, u32)> = lesson.x.column(input).iter().copied().zip(0..).collect();
    pairs.sort_unstable_by(|(a, _), (b, _)| a.total_cmp(b));
    Some(SortedRows { input, rows: pairs.into_iter().map(|(_, row)| row).collect() })
}

/// Moves the rows that go left to the front, keeping the order on both sides.
fn partition(rows: &mut [u32], goes_left: &[bool], spare: &mut [u32]) {
    let mut left = 0;
    let mut right = 0;
    for position in 0..rows.len() {
        let row = rows[position];
        // The row is written to both sides and only one count moves on, which takes no branch.
        rows[left] = row;
        spare[right] = row;
        left += usize::from(goes_left[row as usize]);
        right = position + 1 - left;
    }
    rows[left..].copy_from_slice(&spare[..right]);
}

fn times_log(weight: f64) -> f64 {
    if weight > 0.0 { weight * weight.ln() } else { 0.0 }
}

impl<'a> TreeGrower<'a> {
    fn new(lesson: &'a Lesson<'a>) -> Self {
        let mut entropies = Vec::new();
        if lesson.weights.is_none() && lesson.target.task().is_classification() {
            entropies.extend((0..=lesson.x.rows()).map(|count| times_log(count as f64)));
        }
        Self { lesson, entropies }
    }

    fn weight(&self, row: u32) -> f64 {
        stats::weight(self.lesson.weights, row as usize)
    }

    fn summarise(&self, rows: &[u32]) -> BranchSummary {
        let weight: f64 = rows.iter().map(|&row| self.weight(row)).sum();
        match self.lesson.target {
            Target::Numbers(values) => {
                let weights = self.lesson.weights.map(|weights| gather(weights, rows));
                let (mean, spread) = stats::mean_and_spread(&gather(values, rows), weights.as_deref());
                BranchSummary {
                    weight,
                    totals: vec![mean],
                    is_pure: spread == 0.0,
                    tolerance: 1e-10 * weight * spread * spread,
                }
            }
            Target::Classes { labels, count } => {
                let mut totals = vec![0.0; *count];
                for &row in rows {
                    totals[labels[row as usize] as usize] += self.weight(row);
                }
                let is_pure = totals.iter().filter(|&&total| total > 0.0).count() < 2;
                BranchSummary { weight, totals, is_pure, tolerance: 1e-10 * weight }
            }
        }
    }

    /// The best cut by any input, of the branch that owns this `span`.
    fn best_cut(&self, orders: &[SortedRows], span: &Range<usize>, summary: &BranchSummary) -> Option<Cut> {
        let cut_by = |order: &SortedRows| self.best_cut_by(order.input, &order.rows[span.clone()], summary);
        let better = |best: Cut, cut: Cut| if cut.beats(&best, summary.tolerance) { cut } else { best };
        if span.len() * orders.len() < PARALLEL_CELLS {
            orders.iter().filter_map(cut_by).reduce(better)
        } else {
            each(orders, cut_by).into_iter().flatten().reduce(better)
        }
    }

    fn best_cut_by(&self, input: usize, rows: &[u32], summary: &BranchSummary) -> Option<Cut> {
        let total = summary.weight;
        let mut left_weight = 0.0;
        match self.lesson.target {
            Target::Numbers(values) => {
                // With s the left side's sum of deviations, a cut removes s²/w_left + s²/w_right of squared error.
                let mut deviation = 0.0;
                self.sweep(input, rows, summary.tolerance, |row| {
                    left_weight += self.weight(row);
                    deviation += self.weight(row) * (values[row as usize] - summary.totals[0]);
                    deviation * (deviation / (left_weight * (1.0 - left_weight / total).max(1e-15)))
                })
            }
            Target::Classes { labels, count } => {
                // A side's entropy times its weight w is w·ln w − Σ c·ln c over its class weights c.
                let term = |weight: f64| self.entropies.get(weight as usize).map_or_else(|| times_log(weight), |t| *t);
                let both = |left: f64, total: f64| term(left) + term(total - left);
                let mut left = vec![0.0; *count];
                let mut purity = 0.0;
                self.sweep(input, rows, summary.tolerance, |row| {
                    let class = labels[row as usize] as usize;
                    let weight = self.weight(row);
                    purity -= both(left[class], summary.totals[class]);
                    left[class] += weight;
                    left_weight += weight;
                    purity += both(left[class], summary.totals[class]);
                    purity - both(left_weight, total)
                })
            }
        }
    }

    /// Moves the sorted rows to the left one by one. `move_left` returns the gain of cutting after its row.
    #[inline]
    fn sweep(&self, input: usize, rows: &[u32], tolerance: f64, mut move_left: impl FnMut(u32) -> f64) -> Option<Cut> {
        let value = |row: u32| self.lesson.x.at(row as usize, input);
        if value(rows[rows.len() - 1]) - value(rows[0]) <= LEAST_GAP {
            return None;
        }
        let mut best: Option<Cut> = None;
        for (left, pair) in (1..).zip(rows.windows(2)) {
            let cut = Cut { input, left, gain: move_left(pair[0]), below: value(pair[0]), above: value(pair[1]) };
            if cut.gap() > LEAST_GAP && best.is_none_or(|best| cut.beats(&best, tolerance)) {
                best = Some(cut);
            }
        }
        best
    }
}
