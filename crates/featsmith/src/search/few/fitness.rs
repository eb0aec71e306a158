//! How well one feature does alone, case by case.

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::arena::Arena;
use super::individual::Individual;
use crate::eval::kernels;
use crate::options::CaseError;
use crate::random::{Rng, normal};
use crate::table::Target;

/// Rows over which the mean error for classes is taken.
const SAMPLE_ROWS: usize = 256;
/// Rows in one case of entropy.
const SUBSET_ROWS: usize = 32;
/// The least variance within classes, which keeps a perfect feature's errors finite.
const LEAST_VARIANCE: f64 = 0.01;

/// An individual with what its errors are computed from.
pub(super) struct Assessed {
    pub individual: Individual,
    /// Intercepts and slopes: those that predict the standardised target, and the log odds of each class.
    line: (f32, f32),
    class_lines: Vec<(f32, f32)>,
    /// The mean error.
    pub error: f64,
    /// The size of its product with a fixed random vector, which copies share.
    pub fingerprint: f64,
}

pub(super) struct Fitness<'a> {
    arena: &'a Arena<'a>,
    kind: CaseError,
    /// Whether a line is fitted to a numeric target, or the feature is compared with it as it is.
    scaled: bool,
    /// The training rows' classes, if any, and their number.
    labels: &'a [u32],
    classes: usize,
    /// Each row's weight times its standardised target.
    weighted_goal: Vec<f32>,
    /// The weight of each row and all before it.
    cumulative: Vec<f64>,
    sample: Vec<u32>,
    probe: Vec<f32>,
    /// n·ln n for each count of rows.
    entropies: Vec<f32>,
}

impl<'a> Fitness<'a> {
    pub fn new(arena: &'a Arena, kind: CaseError, scaled: bool, rng: &mut Rng) -> Self {
        let (shares, rows) = (&arena.shares.0, arena.train.len());
        let add_up = |total: &mut f64, &share: &f32| {
            *total += f64::from(share);
            Some(*total)
        };
        let mut fitness = Self {
            arena,
            kind,
            scaled,
            labels: if let Target::Classes { labels, .. } = &arena.target { labels } else { &[] },
            classes: arena.target.width(),
            weighted_goal: arena.goal.iter().zip(shares).map(|(goal, share)| goal * share).collect(),
            cumulative: shares.iter().scan(0.0, add_up).collect(),
            sample: Vec::new(),
            probe: (0..rows).map(|_| (normal(rng) / (rows as f64).sqrt()) as f32).collect(),
            entropies: (0..=SAMPLE_ROWS).map(|count| count as f32 * (count.max(1) as f32).ln()).collect(),
        };
        fitness.sample = fitness.draw_rows(SAMPLE_ROWS, rng);
        fitness
    }

    /// Rows drawn in proportion to their weights, at even steps from a random start. Of shuffled rows it takes
    /// neighbours, which share cache lines.
    fn draw_rows(&self, count: usize, rng: &mut Rng) -> Vec<u32> {
        let (rows, total) = (self.cumulative.len(), self.arena.shares.1);
        let (count, start) = (count.min(rows), rng.random::<f64>());
        let step = (if self.arena.is_shuffled { rows } else { count } as f64).recip();
        let row = |draw: usize| {
            let position = start + draw as f64 * step;
            let position = if position < 1.0 { position } else { position - 1.0 };
            match self.arena.weights {
                None => (position * rows as f64) as usize,
                Some(_) => self.cumulative.partition_point(|&before| before <= position * total),
            }
        };
        (0..count).map(row).map(|row| row.min(rows - 1) as u32).collect()
    }

    /// At most `count` cases for one round of survival. Each is a list of rows: one, or for entropy several.
    pub fn draw_cases(&self, count: usize, rng: &mut Rng) -> Cases {
        if self.kind != CaseError::Entropy {
            return Cases { rows: self.draw_rows(count, rng), length: 1 };
        }
        let pool = self.draw_rows(count * SUBSET_ROWS, rng);
        let rows = (0..count * SUBSET_ROWS).filter_map(|_| pool.choose(rng).copied()).collect();
        Cases { rows, length: SUBSET_ROWS }
    }

    pub fn assess(&self, individual: Individual) -> Assessed {
        let (values, total) = (individual.train(), self.arena.shares.1);
        let product = |other: &[f32]| kernels::reduce(values, other, |a, b| a * b);
        let (line, class_lines, error) = match self.kind {
            CaseError::Squared | CaseError::Absolute => {
                // Between standardised columns, the least-squares slope is the correlation.
                let correlation = product(&self.weighted_goal) / total;
                let ((center, spread), (goal_center, goal_spread)) = (individual.scaling, self.arena.goal_scaling);
                let literal = ((center - goal_center) / goal_spread, spread / goal_spread);
                let (intercept, slope) = if self.scaled { (0.0, correlation) } else { literal };
                let line = (intercept as f32, slope as f32);
                let error = if self.kind == CaseError::Squared {
                    1.0 + intercept * intercept + slope * (slope - 2.0 * correlation)
                } else {
                    let mut misses = values.to_vec();
                    kernels::combine(&mut misses, &self.arena.goal, move |value, goal| line.0 + line.1 * value - goal);
                    kernels::reduce(&misses, &self.arena.shares.0, |miss, share| share * miss.abs()) / total
                };
                (line, Vec::new(), error)
            }
            CaseError::LogLoss => {
                let lines = self.discriminants(values);
                let loss = |&row: &u32| log_loss(&lines, values[row as usize], self.labels[row as usize]);
                let error = self.sample.iter().map(loss).sum::<f32>() / self.sample.len() as f32;
                ((0.0, 0.0), lines, error.into())
            }
            CaseError::Entropy => ((0.0, 0.0), Vec::new(), self.entropy(values, &self.sample).into()),
        };
        let error = if error.is_nan() { f64::INFINITY } else { error };
        Assessed { fingerprint: product(&self.probe).abs(), individual, line, class_lines, error }
    }

    /// Writes each individual's error on one case.
    pub fn case_errors(&self, rows: &[u32], pool: &[Assessed], out: &mut [f32]) {
        let row = rows[0] as usize;
        let miss = |one: &Assessed| one.line.0 + one.line.1 * one.individual.train()[row] - self.arena.goal[row];
        for (out, one) in out.iter_mut().zip(pool) {
            *out = match self.kind {
                CaseError::Squared => miss(one).powi(2),
                CaseError::Absolute => miss(one).abs(),
                CaseError::LogLoss => log_loss(&one.class_lines, one.individual.train()[row], self.labels[row]),
                CaseError::Entropy => self.entropy(one.individual.train(), rows),
            };
        }
    }

    /// Linear discriminant analysis on one feature. With class means m, shares p and pooled variance v, the log odds
    /// of a class at z are ln p + m·(z − m/2)/v.
    fn discriminants(&self, values: &[f32]) -> Vec<(f32, f32)> {
        let (shares, total) = &self.arena.shares;
        let mut classes = vec![(0.0f64, 0.0f64); self.classes];
        for ((&label, &share), &value) in self.labels.iter().zip(shares).zip(values) {
            classes[label as usize].0 += f64::from(share);
            classes[label as usize].1 += f64::from(share * value);
        }
        classes.iter_mut().for_each(|(weight, sum)| (*weight, *sum) = (*weight / total, *sum / weight.max(1e-30)));
        let between: f64 = classes.iter().map(|(share, mean)| share * mean * mean).sum();
        let variance = (1.0 - between).max(LEAST_VARIANCE);
        let line = |(share, mean): &(f64, f64)| {
            ((share.max(1e-30).ln() - 0.5 * mean * mean / variance) as f32, (mean / variance) as f32)
        };
        classes.iter().map(line).collect()
    }

    /// The least entropy of the classes, for each row, that one cut by the feature leaves among `rows`.
    fn entropy(&self, values: &[f32], rows: &[u32]) -> f32 {
        let mut pairs: Vec<(f32, u32)> =
            rows.iter().map(|&row| (values[row as usize], self.labels[row as usize])).collect();
        pairs.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        // A side's entropy times its count n is n·ln n − Σ c·ln c over its class counts c.
        let (term, mut counts) = (&self.entropies, vec![(0, 0); self.classes]);
        pairs.iter().for_each(|&(_, label)| counts[label as usize].1 += 1);
        let mut purity: f32 = counts.iter().map(|&(_, right)| term[right]).sum();
        let mut least = term[rows.len()] - purity;
        for (moved, pair) in (1..).zip(pairs.windows(2)) {
            let (left, right) = &mut counts[pair[0].1 as usize];
            purity += term[*left + 1] - term[*left] + term[*right - 1] - term[*right];
            (*left, *right) = (*left + 1, *right - 1);
            if pair[0].0 < pair[1].0 {
                least = least.min(term[moved] + term[rows.len() - moved] - purity);
            }
        }
        least / rows.len() as f32
    }
}

/// Lists of rows, all of one length.
pub(super) struct Cases {
    rows: Vec<u32>,
    length: usize,
}

impl Cases {
    pub fn count(&self) -> usize {
        self.rows.len() / self.length
    }

    pub fn rows(&self, case: usize) -> &[u32] {
        &self.rows[case * self.length..][..self.length]
    }
}

/// Minus the log of the probability that the lines give to `label`.
fn log_loss(lines: &[(f32, f32)], value: f32, label: u32) -> f32 {
    let odds = |(intercept, slope): &(f32, f32)| intercept + slope * value;
    let own = odds(&lines[label as usize]);
    lines.iter().map(|line| (odds(line) - own).min(50.0).exp()).sum::<f32>().ln()
}
