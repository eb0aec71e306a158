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

/// A straight line in a feature's standardised value.
#[derive(Clone, Copy, Default)]
struct FeatureLine {
    intercept: f32,
    slope: f32,
}

impl FeatureLine {
    #[inline(always)]
    fn predict(self, value: f32) -> f32 {
        self.intercept + self.slope * value
    }
}

/// An individual with what its errors are computed from.
pub(super) struct Assessed {
    pub individual: Individual,
    /// Predicts the standardised target, where that is a number.
    line: FeatureLine,
    /// Predict the log odds of each class, where the error is the log loss.
    class_lines: Vec<FeatureLine>,
    /// The mean error.
    pub error: f64,
    /// The size of its product with a fixed random vector, which copies share.
    pub fingerprint: f64,
}

pub(super) struct FeatureFitness<'a> {
    arena: &'a Arena<'a>,
    kind: CaseError,
    /// Whether a line is fitted to a numeric target, or the feature is compared with it as it is.
    is_scaled: bool,
    /// The training rows' classes, if any, and their number.
    labels: &'a [u32],
    classes: usize,
    /// Each row's weight times its standardised target.
    weighted_response: Vec<f32>,
    /// The weight of each row and all before it.
    cumulative_weights: Vec<f64>,
    /// The rows over which the mean error for classes is taken.
    sample: Vec<u32>,
    /// The random vector of the fingerprints.
    probe: Vec<f32>,
    /// n·ln n for each count of rows.
    n_log_n: Vec<f32>,
}

impl<'a> FeatureFitness<'a> {
    pub fn new(arena: &'a Arena, kind: CaseError, is_scaled: bool, rng: &mut Rng) -> Self {
        let rows = arena.train.len();
        let weights = &arena.row_weights;
        let mut cumulative_weights = Vec::with_capacity(rows);
        let mut total = 0.0;
        for &weight in weights {
            total += f64::from(weight);
            cumulative_weights.push(total);
        }
        let mut fitness = Self {
            arena,
            kind,
            is_scaled,
            labels: if let Target::Classes { labels, .. } = &arena.target { labels } else { &[] },
            classes: arena.target.width(),
            weighted_response: arena.response.iter().zip(weights).map(|(response, weight)| response * weight).collect(),
            cumulative_weights,
            sample: Vec::new(),
            probe: (0..rows).map(|_| (normal(rng) / (rows as f64).sqrt()) as f32).collect(),
            n_log_n: (0..=SAMPLE_ROWS).map(|count| count as f32 * (count.max(1) as f32).ln()).collect(),
        };
        fitness.sample = fitness.draw_rows(SAMPLE_ROWS, rng);
        fitness
    }

    /// Rows drawn in proportion to their weights, at even steps from a random start. Of shuffled rows it takes
    /// neighbours, which share cache lines.
    fn draw_rows(&self, count: usize, rng: &mut Rng) -> Vec<u32> {
        let rows = self.cumulative_weights.len();
        let count = count.min(rows);
        let start = rng.random::<f64>();
        let steps = if self.arena.is_shuffled { rows } else { count };
        let step = (steps as f64).recip();
        (0..count).map(|draw| self.row_at(start + draw as f64 * step)).collect()
    }

    /// The row that has this share of the weight before it. A share beyond 1 starts again from the first row.
    fn row_at(&self, share: f64) -> u32 {
        let rows = self.cumulative_weights.len();
        let share = if share < 1.0 { share } else { share - 1.0 };
        let row = match self.arena.weights {
            None => (share * rows as f64) as usize,
            Some(_) => self.cumulative_weights.partition_point(|&before| before <= share * self.arena.total_weight),
        };
        row.min(rows - 1) as u32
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
        let values = individual.train();
        let mut line = FeatureLine::default();
        let mut class_lines = Vec::new();
        let error: f64 = match self.kind {
            CaseError::Squared | CaseError::Absolute => {
                let correlation = product(values, &self.weighted_response) / self.arena.total_weight;
                let (intercept, slope) = self.intercept_and_slope(&individual, correlation);
                line = FeatureLine { intercept: intercept as f32, slope: slope as f32 };
                if self.kind == CaseError::Squared {
                    // The mean of (intercept + slope·x − y)², where x and y have mean 0 and spread 1.
                    1.0 + intercept * intercept + slope * (slope - 2.0 * correlation)
                } else {
                    self.mean_absolute_error(values, line)
                }
            }
            CaseError::LogLoss => {
                class_lines = self.discriminants(values);
                self.mean_log_loss(values, &class_lines).into()
            }
            CaseError::Entropy => self.entropy(values, &self.sample).into(),
        };
        let error = if error.is_nan() { f64::INFINITY } else { error };
        let fingerprint = product(values, &self.probe).abs();
        Assessed { individual, line, class_lines, error, fingerprint }
    }

    /// Those of the line from the standardised feature to the standardised target.
    fn intercept_and_slope(&self, individual: &Individual, correlation: f64) -> (f64, f64) {
        if self.is_scaled {
            // Between standardised columns, the least-squares slope is the correlation.
            return (0.0, correlation);
        }
        let feature = individual.scaling;
        let response = self.arena.response_scaling;
        ((feature.mean - response.mean) / response.spread, feature.spread / response.spread)
    }

    fn mean_absolute_error(&self, values: &[f32], line: FeatureLine) -> f64 {
        let arena = self.arena;
        let mut residuals = values.to_vec();
        kernels::combine(&mut residuals, &arena.response, move |value, response| line.predict(value) - response);
        let total = kernels::reduce(&residuals, &arena.row_weights, |residual, weight| weight * residual.abs());
        total / arena.total_weight
    }

    fn mean_log_loss(&self, values: &[f32], class_lines: &[FeatureLine]) -> f32 {
        let loss = |&row: &u32| log_loss(class_lines, values[row as usize], self.labels[row as usize]);
        self.sample.iter().map(loss).sum::<f32>() / self.sample.len() as f32
    }

    /// Writes each individual's error on one case.
    pub fn case_errors(&self, rows: &[u32], pool: &[Assessed], errors: &mut [f32]) {
        let row = rows[0] as usize;
        let residual =
            |member: &Assessed| member.line.predict(member.individual.train()[row]) - self.arena.response[row];
        for (error, member) in errors.iter_mut().zip(pool) {
            *error = match self.kind {
                CaseError::Squared => residual(member).powi(2),
                CaseError::Absolute => residual(member).abs(),
                CaseError::LogLoss => log_loss(&member.class_lines, member.individual.train()[row], self.labels[row]),
                CaseError::Entropy => self.entropy(member.individual.train(), rows),
            };
        }
    }

    /// Linear discriminant analysis on one feature. With class means m, shares p and pooled variance v, the log odds
    /// of a class at z are ln p + m·(z − m/2)/v.
    fn discriminants(&self, values: &[f32]) -> Vec<FeatureLine> {
        let mut classes = vec![ClassTotals::default(); self.classes];
        for ((&label, &weight), &value) in self.labels.iter().zip(&self.arena.row_weights).zip(values) {
            let class = &mut classes[label as usize];
            class.weight += f64::from(weight);
            class.weighted_sum += f64::from(weight * value);
        }
        let share = |class: &ClassTotals| class.weight / self.arena.total_weight;
        let variance_between: f64 = classes.iter().map(|class| share(class) * class.mean() * class.mean()).sum();
        let variance = (1.0 - variance_between).max(LEAST_VARIANCE);
        let mut lines = Vec::with_capacity(classes.len());
        for class in &classes {
            let mean = class.mean();
            let intercept = share(class).max(1e-30).ln() - 0.5 * mean * mean / variance;
            let slope = mean / variance;
            lines.push(FeatureLine { intercept: intercept as f32, slope: slope as f32 });
        }
        lines
    }

    /// The least entropy of the classes, for each row, that one cut by the feature leaves among `rows`.
    fn entropy(&self, values: &[f32], rows: &[u32]) -> f32 {
        let labelled = |&row: &u32| LabelledValue { value: values[row as usize], label: self.labels[row as usize] };
        let mut sorted: Vec<LabelledValue> = rows.iter().map(labelled).collect();
        sorted.sort_unstable_by(|a, b| a.value.total_cmp(&b.value));
        let mut counts = vec![CountsBesideCut::default(); self.classes];
        for row in &sorted {
            counts[row.label as usize].right += 1;
        }
        // A side's entropy times its count n is n·ln n − Σ c·ln c over its class counts c.
        let n_log_n = &self.n_log_n;
        let mut purity: f32 = counts.iter().map(|class| n_log_n[class.right]).sum();
        let mut least = n_log_n[rows.len()] - purity;
        for (moved, pair) in (1..).zip(sorted.windows(2)) {
            let CountsBesideCut { left, right } = &mut counts[pair[0].label as usize];
            purity += n_log_n[*left + 1] - n_log_n[*left] + n_log_n[*right - 1] - n_log_n[*right];
            *left += 1;
            *right -= 1;
            if pair[0].value < pair[1].value {
                least = least.min(n_log_n[moved] + n_log_n[rows.len() - moved] - purity);
            }
        }
        least / rows.len() as f32
    }
}

/// The rows of one class: their weight, and their weighted sum of a feature.
#[derive(Clone, Copy, Default)]
struct ClassTotals {
    weight: f64,
    weighted_sum: f64,
}

impl ClassTotals {
    fn mean(&self) -> f64 {
        self.weighted_sum / self.weight.max(1e-30)
    }
}

/// A feature's value on a row, and that row's class.
#[derive(Clone, Copy)]
struct LabelledValue {
    value: f32,
    label: u32,
}

/// The rows of one class on each side of a cut.
#[derive(Clone, Copy, Default)]
struct CountsBesideCut {
    left: usize,
    right: usize,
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

fn product(left: &[f32], right: &[f32]) -> f64 {
    kernels::reduce(left, right, |a, b| a * b)
}

/// Minus the log of the probability that the lines give to `label`.
fn log_loss(lines: &[FeatureLine], value: f32, label: u32) -> f32 {
    let log_odds_of_label = lines[label as usize].predict(value);
    let odds_against_label = |line: &FeatureLine| (line.predict(value) - log_odds_of_label).min(50.0).exp();
    lines.iter().map(odds_against_label).sum::<f32>().ln()
}
