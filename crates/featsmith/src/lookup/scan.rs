//! The exhaustive scan of subsets of columns, by popcount.
//!
//! Rows are sorted by residual and packed so that those in one word have nearly the same residual. A cell's sum of
//! residuals is then the sum over words of popcount × the word's mean: exact for two classes, close for numbers.

use super::coded::Coded;
use crate::control::Watch;
use crate::threads::each;
use crate::vector::vectorised;

/// The most rows of a scan. A count of them fits in the low bits of a tally.
pub(super) const MOST_ROWS: usize = 8192;
const COUNT_BITS: u32 = 14;
/// A residual of one standard deviation, as a whole number.
const UNIT: f32 = 256.0;
/// The widest range of residuals in one word, in standard deviations.
const WORD_RANGE: f32 = 0.9;
/// How many rows the prior of a cell's mean counts for.
const PRIOR_ROWS: f32 = 8.0;
/// The subsets that a scan keeps.
const KEPT: usize = 24;
/// A scan is dealt out in so many hands, whatever the threads, so that its result does not depend on those.
const HANDS: usize = 4;

/// How much likelier, in nats, standardised residuals are if a cell has a mean of its own. With a normal prior on
/// that mean, n rows of sum s give s² / 2(n + λ) − ½ ln(1 + n/λ).
pub(super) struct CellEvidence(Vec<EvidenceTerms>);

/// What the evidence of a cell takes from its number of rows, n.
#[derive(Clone, Copy)]
struct EvidenceTerms {
    /// 1 / 2(n + λ)
    scale: f32,
    /// ½ ln(1 + n/λ)
    price: f32,
}

impl CellEvidence {
    pub fn new(rows: usize) -> Self {
        let terms = |n: f32| EvidenceTerms { scale: 0.5 / (n + PRIOR_ROWS), price: 0.5 * (n / PRIOR_ROWS).ln_1p() };
        Self((0..=rows).map(|n| terms(n as f32)).collect())
    }

    #[inline(always)]
    pub fn of(&self, rows: usize, sum: f32) -> f32 {
        let EvidenceTerms { scale, price } = self.0[rows];
        sum * sum * scale - price
    }

    #[inline(always)]
    fn of_tally(&self, tally: i64) -> f32 {
        let rows = (tally & ((1 << COUNT_BITS) - 1)) as usize;
        let sum = (tally >> COUNT_BITS) as f32 / UNIT;
        self.of(rows, sum)
    }
}

/// A row with its residual.
#[derive(Clone, Copy)]
struct RowResidual {
    residual: f32,
    row: usize,
}

/// Cuts rows that are sorted by residual into those of each word.
fn in_words(sorted: &[RowResidual]) -> Vec<&[RowResidual]> {
    let mut words = Vec::new();
    let mut rest = sorted;
    while let Some(first) = rest.first() {
        let near = rest[1..].iter().take(63).take_while(|other| other.residual - first.residual <= WORD_RANGE);
        let (word, later) = rest.split_at(1 + near.count());
        words.push(word);
        rest = later;
    }
    words
}

/// The tally of one row that has the word's mean residual. Among [`MOST_ROWS`], none lies 91 standard deviations out, so it
/// fits in 32 bits, which vectors multiply fastest.
fn word_weight(word: &[RowResidual]) -> i32 {
    let mean = word.iter().map(|entry| entry.residual).sum::<f32>() / word.len() as f32;
    ((mean * UNIT).round() as i32) << COUNT_BITS | 1
}

/// The rows of each group of one column, group after group, and the tally of each group.
struct PackedColumn {
    bits: Vec<u64>,
    totals: Vec<i64>,
}

impl PackedColumn {
    fn new(column: &Coded, words: &[&[RowResidual]], weights: &[i32]) -> Self {
        let mut bits = vec![0u64; column.group_count * words.len()];
        for (position, word) in words.iter().enumerate() {
            for (bit, entry) in word.iter().enumerate() {
                let group = usize::from(column.groups[usize::from(column.fine[entry.row])]);
                bits[group * words.len() + position] |= 1 << bit;
            }
        }
        let totals = bits.chunks(words.len()).map(|group| tally(group, group, weights)).collect();
        Self { bits, totals }
    }
}

/// Columns and residuals, packed. A tally is a sum of residuals and a count of rows in one number.
pub(super) struct Scanner<'a> {
    /// The tally of one row of each word.
    weights: Vec<i32>,
    columns: Vec<PackedColumn>,
    evidence: &'a CellEvidence,
    rows: usize,
}

/// Some columns, in ascending order, and the evidence for their table.
pub(super) struct ScoredSubset {
    pub evidence: f32,
    pub columns: Vec<usize>,
}

/// A scan of one order, under way.
pub(super) struct OrderScan<'a> {
    scanner: &'a Scanner<'a>,
    order: usize,
    /// The best subsets with their approximate evidence, best first.
    pub best: Vec<ScoredSubset>,
    /// The subsets that were scored.
    pub tried: u64,
    /// The work done, in words.
    work: u64,
    /// The work after which it begins no further branch.
    budget: u64,
}

/// The branches that a scan takes: every `step`th, from the `first` on.
#[derive(Clone, Copy)]
struct Hand {
    first: usize,
    step: usize,
}

impl Hand {
    const ALL: Self = Self { first: 0, step: 1 };
}

/// The tally of the rows in both sets.
#[inline(always)]
fn tally(a: &[u64], b: &[u64], weights: &[i32]) -> i64 {
    let mut tally = 0i64;
    for ((a, b), weight) in a.iter().zip(b).zip(weights) {
        tally = tally.wrapping_add(i64::from((a & b).count_ones()).wrapping_mul(i64::from(*weight)));
    }
    tally
}

impl<'a> Scanner<'a> {
    pub fn new(columns: &[Coded], residuals: &[f32], evidence: &'a CellEvidence) -> Self {
        let mut sorted: Vec<RowResidual> =
            residuals.iter().enumerate().map(|(row, &residual)| RowResidual { residual, row }).collect();
        sorted.sort_unstable_by(|a, b| a.residual.total_cmp(&b.residual).then(a.row.cmp(&b.row)));
        let words = in_words(&sorted);
        let weights: Vec<i32> = words.iter().map(|word| word_weight(word)).collect();
        let columns = each(columns, |column| PackedColumn::new(column, &words, &weights));
        Self { weights, columns, evidence, rows: residuals.len() }
    }

    /// Tries every subset of the first two, three, … of the `ranked` columns. If all of them would take more than
    /// `budget` words, it stops after `fallback` words, or as soon after that as it knows, and at the latest after the
    /// `budget`: one column may lead to far more work than all before it, if those make tables that are too thin.
    pub fn scan(&self, order: usize, ranked: &[usize], budget: f64, fallback: f64, watch: &Watch) -> OrderScan<'_> {
        let mut hands: [OrderScan; HANDS] = std::array::from_fn(|_| OrderScan::new(self, order, budget / HANDS as f64));
        for (position, &column) in ranked.iter().enumerate().skip(order - 1) {
            let packed = &self.columns[column];
            each(hands.iter_mut().enumerate(), |(first, scan)| {
                let hand = Hand { first, step: HANDS };
                scan.descend(&mut vec![column], &packed.bits, &packed.totals, &ranked[..position], hand);
            });
            let share_done: f64 = (0..order).map(|i| (position + 1 - i) as f64 / (ranked.len() - i) as f64).product();
            let work: f64 = hands.iter().map(|scan| scan.work as f64).sum();
            let is_too_long = work > fallback && work > budget * share_done;
            if is_too_long || watch.stopped() {
                break;
            }
        }
        let mut scan = OrderScan::new(self, order, budget);
        for hand in hands {
            scan.tried += hand.tried;
            scan.keep_best_of(hand);
        }
        scan
    }

    /// The cells that hold rows once `cells` are parted by a column, and their tallies.
    #[inline(always)]
    fn part(&self, cells: &[u64], column: usize) -> (Vec<u64>, Vec<i64>) {
        let words = self.weights.len();
        let packed = &self.columns[column];
        let mut parts = Vec::with_capacity(cells.len() * packed.totals.len());
        let mut totals = Vec::with_capacity(parts.capacity() / words);
        for cell in cells.chunks_exact(words) {
            for group in packed.bits.chunks_exact(words) {
                let total = tally(cell, group, &self.weights);
                if total != 0 {
                    parts.extend(cell.iter().zip(group).map(|(a, b)| a & b));
                    totals.push(total);
                }
            }
        }
        (parts, totals)
    }

    /// The evidence for the table of `cells` by a column. Its last row and column follow from the margins.
    #[inline(always)]
    fn score(&self, cells: &[u64], totals: &[i64], column: &PackedColumn, left: &mut [i64]) -> f32 {
        let words = self.weights.len();
        left.copy_from_slice(&column.totals);
        let (last, left) = left.split_last_mut().expect("a column has groups");
        let mut evidence = 0.0;
        for (position, &total) in totals[..totals.len() - 1].iter().enumerate() {
            let cell = &cells[position * words..][..words];
            let mut rest = total;
            for (group, left) in left.iter_mut().enumerate() {
                let tally = tally(cell, &column.bits[group * words..][..words], &self.weights);
                rest -= tally;
                *left -= tally;
                evidence += self.evidence.of_tally(tally);
            }
            *last -= rest;
            evidence += self.evidence.of_tally(rest);
        }
        evidence += self.evidence.of_tally(*last);
        left.iter().fold(evidence, |sum, &tally| sum + self.evidence.of_tally(tally))
    }
}

impl<'a> OrderScan<'a> {
    fn new(scanner: &'a Scanner<'a>, order: usize, budget: f64) -> Self {
        Self { scanner, order, best: Vec::new(), tried: 0, work: 0, budget: budget as u64 }
    }

    /// Also tries the `seeds`, which are one column short, with each of the `others`. These do not count as tried.
    pub fn extend(&mut self, seeds: &[Vec<usize>], others: &[usize]) {
        for extended in each(seeds, |seed| self.of_seed(seed, others)) {
            self.keep_best_of(extended);
        }
    }

    fn of_seed(&self, seed: &[usize], others: &[usize]) -> Self {
        let first = &self.scanner.columns[seed[0]];
        let mut cells = first.bits.clone();
        let mut totals = first.totals.clone();
        for &column in &seed[1..] {
            (cells, totals) = self.scanner.part(&cells, column);
        }
        let others: Vec<usize> = others.iter().copied().filter(|column| !seed.contains(column)).collect();
        let mut scan = Self::new(self.scanner, self.order, f64::INFINITY);
        scan.descend(&mut seed.to_vec(), &cells, &totals, &others, Hand::ALL);
        scan
    }

    fn keep_best_of(&mut self, other: Self) {
        for subset in other.best {
            self.keep(subset.evidence, &subset.columns);
        }
    }

    /// Completes `chosen`, which parts the rows into `cells`, in every way from `others` that starts in the `hand`.
    fn descend(&mut self, chosen: &mut Vec<usize>, cells: &[u64], totals: &[i64], others: &[usize], hand: Hand) {
        let scanner = self.scanner;
        let wanted = self.order - chosen.len();
        // Thinner tables are passed over. Beyond pairs the limit is stricter, since most of the work lies there.
        let most_cells = scanner.rows / if self.order == 2 { 2 } else { 4 };
        let words = scanner.weights.len();
        vectorised(
            #[inline(always)]
            || {
                let mut left = [0; 1 << u8::BITS];
                for (position, &column) in others.iter().enumerate().skip(wanted - 1 + hand.first).step_by(hand.step) {
                    if wanted > 1 && self.work > self.budget {
                        return;
                    }
                    let packed = &scanner.columns[column];
                    let size = totals.len() * packed.totals.len();
                    self.work += 1;
                    if size << (wanted - 1) > most_cells {
                        continue;
                    }
                    self.work += (size * (words + 2)) as u64;
                    chosen.push(column);
                    if wanted == 1 {
                        self.tried += 1;
                        let evidence = scanner.score(cells, totals, packed, &mut left[..packed.totals.len()]);
                        self.keep(evidence, chosen);
                    } else {
                        let (parts, totals) = scanner.part(cells, column);
                        self.descend(chosen, &parts, &totals, &others[..position], Hand::ALL);
                    }
                    chosen.pop();
                }
            },
        );
    }

    #[inline(always)]
    fn keep(&mut self, evidence: f32, subset: &[usize]) {
        if self.best.get(KEPT - 1).is_some_and(|worst| evidence <= worst.evidence) {
            return;
        }
        let mut columns = subset.to_vec();
        columns.sort_unstable();
        if self.best.iter().all(|kept| kept.columns != columns) {
            let rank = self.best.partition_point(|kept| kept.evidence >= evidence);
            self.best.insert(rank, ScoredSubset { evidence, columns });
            self.best.truncate(KEPT);
        }
    }
}
