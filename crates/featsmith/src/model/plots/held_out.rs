//! Summaries of the predictions for rows that had no part in making them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Plots;
use super::profile::{Profile, ProfileBins, short_share, shortened, strided};
use crate::model::Decision;
use crate::table::{Matrix, Target, gather, stats};

/// The most classes that a confusion table names.
const MOST_CLASSES: usize = 12;
/// Values enough to choose a density's range by.
const RANGE_ROWS: usize = 2000;

/// Predicted against actual numbers, counted on a square grid.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Density {
    /// The ends of both axes.
    pub range: (f64, f64),
    /// The occupied squares: the position of the prediction, that of the actual value, and the rows there.
    pub squares: Vec<(u8, u8, f64)>,
    /// The share of rows beyond the range.
    pub outside: f64,
    /// The mean absolute error.
    pub mean_error: f64,
}

impl Density {
    /// The squares along each axis.
    pub const SIDE: u8 = 36;

    fn new(predicted: &[f64], actual: &[f64], weights: Option<&[f64]>) -> Self {
        let (low, high) = bulk(&[predicted, actual].concat());
        let side = f64::from(Self::SIDE);
        let place = |value: f64| {
            (low..=high).contains(&value).then(|| ((value - low) / (high - low) * side).min(side - 1.0) as u8)
        };
        let mut squares = BTreeMap::new();
        let mut outside = Vec::new();
        let mut errors = Vec::new();
        for (row, (&predicted, &actual)) in predicted.iter().zip(actual).enumerate() {
            let square = place(predicted).zip(place(actual));
            if let Some(square) = square {
                *squares.entry(square).or_insert(0.0) += stats::weight(weights, row);
            }
            outside.push(f64::from(square.is_none()));
            errors.push((predicted - actual).abs());
        }
        Self {
            range: (low, high),
            squares: squares.into_iter().map(|((x, y), rows)| (x, y, short_count(rows))).collect(),
            outside: short_share(stats::mean(&outside, weights)),
            mean_error: stats::round_digits(stats::mean(&errors, weights), 4),
        }
    }

    pub(super) fn is_valid(&self) -> bool {
        let (low, high) = self.range;
        is_count(high - low)
            && low < high
            && self.squares.iter().all(|&(x, y, rows)| x.max(y) < Self::SIDE && is_count(rows))
            && (0.0..=1.0).contains(&self.outside)
            && is_count(self.mean_error)
    }
}

/// A range around all but the far outliers, which would squeeze the rest into a corner.
pub(super) fn bulk(values: &[f64]) -> (f64, f64) {
    let (least, most) = stats::range(values);
    let sorted = stats::sorted(&strided(values, RANGE_ROWS));
    let trimmed = sorted.len() / 100;
    let (low, high) = stats::range(&sorted[trimmed..sorted.len() - trimmed]);
    let (low, high) = if low < high { (low, high) } else { (least, most) };
    let reach = (high - low) / 2.0;
    let low = least.max(low - reach);
    let high = most.min(high + reach);
    let margin = (high - low) / 50.0;
    let ends = shortened(vec![low - margin, high + margin]);
    (ends[0], ends[1])
}

/// How often each class was predicted as each.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Confusion {
    /// The commonest classes, ascending.
    pub classes: Vec<usize>,
    /// The rows of each actual class, by predicted class. Where `classes` leaves some out, a last entry has those.
    pub counts: Vec<Vec<f64>>,
    /// The threshold at the time of the fit.
    pub threshold: Option<f64>,
}

impl Confusion {
    fn new(actual: &[u32], count: usize, predictions: &Matrix, weights: Option<&[f64]>, decision: Decision) -> Self {
        let mut totals = vec![0.0; count];
        for (row, &class) in actual.iter().enumerate() {
            totals[class as usize] += stats::weight(weights, row);
        }
        let classes = stats::greatest(&totals, MOST_CLASSES);
        let side = count.min(MOST_CLASSES + 1);
        let place = |class: u32| classes.binary_search(&(class as usize)).unwrap_or(classes.len());
        let mut counts = vec![vec![0.0; side]; side];
        for (row, (&actual, predicted)) in actual.iter().zip(decision.labels(predictions)).enumerate() {
            counts[place(actual)][place(predicted)] += stats::weight(weights, row);
        }
        for rows in counts.iter_mut().flatten() {
            *rows = short_count(*rows);
        }
        Self { classes, counts, threshold: decision.threshold }
    }

    pub(super) fn is_valid(&self, classes: usize) -> bool {
        let side = classes.min(self.classes.len() + 1);
        self.classes.is_sorted_by(|a, b| a < b)
            && self.classes.last().is_some_and(|&last| last < classes)
            && self.counts.len() == side
            && self.counts.iter().all(|counts| counts.len() == side && counts.iter().copied().all(is_count))
    }
}

fn is_count(value: f64) -> bool {
    value.is_finite() && value >= 0.0
}

fn short_count(rows: f64) -> f64 {
    (rows * 100.0).round() / 100.0
}

impl Plots {
    pub(super) fn add_held_out(
        &mut self,
        target: &Target,
        weights: Option<&[f64]>,
        folds: &[(&[u32], &Matrix)],
        decision: Decision,
    ) {
        let rows: Vec<u32> = folds.iter().flat_map(|&(rows, _)| rows).copied().collect();
        let joined = |column| -> Vec<f64> {
            folds.iter().flat_map(|(_, predictions)| predictions.column(column)).copied().collect()
        };
        let predictions = Matrix::from_columns(rows.len(), (0..target.width()).map(joined));
        if rows.is_empty() || !predictions.values().iter().all(|value| value.is_finite()) {
            return;
        }
        let weights = weights.map(|weights| gather(weights, &rows));
        let weights = weights.as_deref();
        match target.take(&rows) {
            Target::Numbers(actual) => {
                self.density = Some(Density::new(predictions.column(0), &actual, weights));
                self.calibration = Some(ProfileBins::even(predictions.column(0), weights).of_numbers(&actual));
            }
            Target::Classes { labels, count } => {
                self.confusion = Some(Confusion::new(&labels, count, &predictions, weights, decision));
                self.calibration = Some(calibration(&labels, count, &predictions, weights, decision));
            }
        }
    }
}

/// The share of the positive one of two classes along its probability. Among more classes, the share of rows that
/// are right along the probability of the predicted class.
fn calibration(
    labels: &[u32],
    count: usize,
    predictions: &Matrix,
    weights: Option<&[f64]>,
    decision: Decision,
) -> Profile {
    let tenths: Vec<f64> = (1..10).map(|tenth| f64::from(tenth) / 10.0).collect();
    if count == 2 {
        let bins = ProfileBins::between(predictions.column(decision.positive), &tenths, weights);
        return bins.of_classes(labels, 2, decision.positive, &[]);
    }
    let chosen = decision.labels(predictions);
    let confidence: Vec<f64> =
        chosen.iter().enumerate().map(|(row, &class)| predictions.at(row, class as usize)).collect();
    let bins = ProfileBins::between(&confidence, &tenths, weights);
    let right = bins.means(|row| f64::from(chosen[row] == labels[row]));
    bins.profile(vec![right.into_iter().map(short_share).collect()])
}
