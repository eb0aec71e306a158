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
    /// The values on either side.
    between: (f64, f64),
}

impl Cut {
    /// Of equally good cuts, which small branches are full of, the one with the wider gap is the safer.
    fn beats(&self, rival: &Self, slack: f64) -> bool {
        let gap = |cut: &Self| cut.between.1 - cut.between.0;
        self.gain > rival.gain + slack || (self.gain >= rival.gain - slack && gap(self) > gap(rival) + LEAST_GAP)
    }
}

/// What a branch's rows add up to.
struct Summary {
    weight: f64,
    /// The mean target, or each class's weight.
    totals: Vec<f64>,
    is_pure: bool,
    /// Differences of gain below this are rounding.
    slack: f64,
}

struct Grower<'a> {
    lesson: &'a Lesson<'a>,
    /// n·ln n for each count of rows, where there are no weights.
    entropies: Vec<f64>,
}

/// Grows level by level, so that a tree that was stopped is shallow and not lopsided.
pub(super) fn grow(lesson: &Lesson) -> Tree {
    let (rows, watch) = (lesson.x.rows(), lesson.watch);
    let counted = lesson.weights.is_none() && matches!(lesson.target, Target::Classes { .. });
    let entropies = (0..=rows).take_while(|_| counted).map(|count| times_log(count as f64)).collect();
    let grower = Grower { lesson, entropies };
    let sort = |input: usize| {
        (input * rows * 10 < QUICK_CELLS || !watch.stopped()).then(|| {
            claim::<(f64, u32)>(rows);
            let mut pairs: Vec<(f64, u32)> = lesson.x.column(input).iter().copied().zip(0..).collect();
            pairs.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
            (input, pairs.into_iter().map(|(_, row)| row).collect())
        })
    };
    // Each branch owns one range of every list, in which its rows stand in the order of that list's input.
    let mut orders: Vec<(usize, Vec<u32>)> = each(0..lesson.x.width(), sort).into_iter().flatten().collect();
    let (unsorted, mut goes_left, mut spare) = (all_rows(rows), vec![false; rows], vec![0; rows + 1]);
    let (mut branches, mut visited) = (Vec::new(), 0);
    let mut open: VecDeque<(Range<usize>, usize)> = VecDeque::from([(0..rows, 0)]);
    while let Some((span, depth)) = open.pop_front() {
        let summary = grower.summarise(&orders.first().map_or(&unsorted, |(_, order)| order)[span.clone()]);
        let cells = span.len() * orders.len();
        visited += cells;
        let grows = !summary.is_pure && depth < MOST_DEPTH && (visited < QUICK_CELLS || !watch.stopped());
        let cut_by = |(input, order): &(usize, Vec<u32>)| grower.best_cut(*input, &order[span.clone()], &summary);
        let better = |best: Cut, cut: Cut| if cut.beats(&best, summary.slack) { cut } else { best };
        let cut = match (grows, cells < PARALLEL_CELLS) {
            (false, _) => None,
            (true, true) => orders.iter().filter_map(cut_by).reduce(better),
            (true, false) => each(&orders, cut_by).into_iter().flatten().reduce(better),
        };
        let Some(Cut { input, left, between: (low, high), .. }) = cut else {
            let unit = if summary.totals.len() > 1 { summary.totals.iter().sum() } else { 1.0 };
            claim::<f64>(summary.totals.len());
            branches.push(Branch::Leaf(summary.totals.iter().map(|total| total / unit).collect()));
            continue;
        };
        let values = lesson.x.column(input);
        orders[0].1[span.clone()].iter().for_each(|&row| goes_left[row as usize] = values[row as usize] <= low);
        orders.iter_mut().for_each(|(_, order)| partition(&mut order[span.clone()], &goes_left, &mut spare));
        let child = branches.len() + open.len() + 1;
        branches.push(Branch::Split { input, threshold: low.midpoint(high), left: child, right: child + 1 });
        open.extend([(span.start..span.start + left, depth + 1), (span.start + left..span.end, depth + 1)]);
    }
    Tree { branches }
}

/// Moves the rows that go left to the front, keeping the order on both sides.
fn partition(rows: &mut [u32], goes_left: &[bool], spare: &mut [u32]) {
    let (mut left, mut right) = (0, 0);
    for position in 0..rows.len() {
        let row = rows[position];
        (rows[left], spare[right]) = (row, row);
        left += usize::from(goes_left[row as usize]);
        right = position + 1 - left;
    }
    rows[left..].copy_from_slice(&spare[..right]);
}

fn times_log(weight: f64) -> f64 {
    if weight > 0.0 { weight * weight.ln() } else { 0.0 }
}

impl Grower<'_> {
    fn weight(&self, row: u32) -> f64 {
        stats::weight(self.lesson.weights, row as usize)
    }

    fn summarise(&self, rows: &[u32]) -> Summary {
        let weight: f64 = rows.iter().map(|&row| self.weight(row)).sum();
        match self.lesson.target {
            Target::Numbers(values) => {
                let weights = self.lesson.weights.map(|weights| gather(weights, rows));
                let (mean, spread) = stats::mean_and_spread(&gather(values, rows), weights.as_deref());
                Summary { weight, totals: vec![mean], is_pure: spread == 0.0, slack: 1e-10 * weight * spread * spread }
            }
            Target::Classes { labels, count } => {
                let mut totals = vec![0.0; *count];
                rows.iter().for_each(|&row| totals[labels[row as usize] as usize] += self.weight(row));
                let is_pure = totals.iter().filter(|&&total| total > 0.0).count() < 2;
                Summary { weight, totals, is_pure, slack: 1e-10 * weight }
            }
        }
    }

    fn best_cut(&self, input: usize, rows: &[u32], summary: &Summary) -> Option<Cut> {
        let (mut left_weight, total) = (0.0, summary.weight);
        match self.lesson.target {
            Target::Numbers(values) => {
                // With s the left side's sum of deviations, a cut removes s²/w_left + s²/w_right of squared error.
                let mut deviation = 0.0;
                self.sweep(input, rows, summary.slack, |row| {
                    left_weight += self.weight(row);
                    deviation += self.weight(row) * (values[row as usize] - summary.totals[0]);
                    deviation * (deviation / (left_weight * (1.0 - left_weight / total).max(1e-15)))
                })
            }
            Target::Classes { labels, count } => {
                // A side's entropy times its weight w is w·ln w − Σ c·ln c over its class weights c.
                let term = |weight: f64| self.entropies.get(weight as usize).map_or_else(|| times_log(weight), |t| *t);
                let both = |left: f64, total: f64| term(left) + term(total - left);
                let (mut left, mut purity) = (vec![0.0; *count], 0.0);
                self.sweep(input, rows, summary.slack, |row| {
                    let (class, weight) = (labels[row as usize] as usize, self.weight(row));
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
    fn sweep(&self, input: usize, rows: &[u32], slack: f64, mut move_left: impl FnMut(u32) -> f64) -> Option<Cut> {
        let value = |row: u32| self.lesson.x.at(row as usize, input);
        if value(rows[rows.len() - 1]) - value(rows[0]) <= LEAST_GAP {
            return None;
        }
        let mut best: Option<Cut> = None;
        for (left, pair) in (1..).zip(rows.windows(2)) {
            let cut = Cut { input, left, gain: move_left(pair[0]), between: (value(pair[0]), value(pair[1])) };
            if cut.between.1 - cut.between.0 > LEAST_GAP && best.is_none_or(|best| cut.beats(&best, slack)) {
                best = Some(cut);
            }
        }
        best
    }
}
