//! The mean of one quantity in bins along another.

use serde::{Deserialize, Serialize};

use crate::table::stats;

/// The most bins of a profile.
const MOST_BINS: usize = 12;
/// A table is given a bin for each so many rows, so that a short one is not drawn as noise.
const ROWS_PER_BIN: usize = 15;
/// A bin with fewer rows joins its neighbour, so that no mean gives a row away.
const FEWEST_ROWS: usize = 5;
/// Values enough to place the bins by.
const EDGE_ROWS: usize = 250;
/// With more classes than this, a profile follows only three.
const MOST_CLASSES: usize = 4;

/// Weighted means in bins. Each list of numbers has an entry for each bin, or none where it does not apply.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Profile {
    /// The mean of what the bins lie along.
    pub x: Vec<f64>,
    /// Each bin's share of the rows.
    pub share: Vec<f64>,
    /// One list for a number, or the shares of each of `classes`.
    pub means: Vec<Vec<f64>>,
    /// The classes that are followed.
    pub classes: Vec<usize>,
    /// A number's standard deviation.
    pub spread: Vec<f64>,
}

impl Profile {
    pub(super) fn fits(&self, classes: usize) -> bool {
        let bins = self.x.len();
        let whole = |values: &Vec<f64>| values.len() == bins && values.iter().all(|value| value.is_finite());
        let shares = |values: &Vec<f64>| values.iter().all(|share| (0.0..=1.0).contains(share));
        [&self.x, &self.share].into_iter().chain(&self.means).all(whole)
            && (self.spread.is_empty() || whole(&self.spread))
            && (bins == 0 || self.means.len() == self.classes.len().max(1))
            && shares(&self.share)
            && self.spread.iter().all(|&spread| spread >= 0.0)
            && (classes == 0 || self.means.iter().all(shares))
            && self.classes.iter().all(|&class| class < classes)
    }
}

/// Rows sorted into bins along `x`.
pub(super) struct Bins<'a> {
    x: &'a [f64],
    /// Each row's bin, and its share of that bin's weight. Empty where the rows are too few for one bin.
    rows: Vec<(usize, f64)>,
    /// The weight of each bin.
    totals: Vec<f64>,
}

impl<'a> Bins<'a> {
    /// Bins of about equally many rows, or one for each value where those are few.
    pub fn even(x: &'a [f64], weights: Option<&[f64]>) -> Self {
        let mut some = strided(x, EDGE_ROWS);
        // The ends give a rare value of an indicator its bin, even if the stride passed over it.
        some.extend(<[f64; 2]>::from(stats::range(x)));
        let some = stats::sorted(&some);
        let mut edges = stats::bin_edges(&some, (x.len() / ROWS_PER_BIN).clamp(4, MOST_BINS));
        // Bins in the flat tail of a sigmoid or a bump would be drawn on top of each other.
        if let (Some(&(mut previous)), Some(&last)) = (some.first(), edges.last()) {
            let narrowest = last / 60.0 - previous / 60.0;
            edges.retain(|&edge| {
                let is_wide = edge - previous >= narrowest;
                previous = if is_wide { edge } else { previous };
                is_wide
            });
        }
        Self::between(x, &edges, weights)
    }

    /// The bins that ascending `edges` make.
    pub fn between(x: &'a [f64], edges: &[f64], weights: Option<&[f64]>) -> Self {
        let places: Vec<usize> = x.iter().map(|value| edges.iter().filter(|&edge| edge < value).count()).collect();
        let mut counts = vec![0; edges.len() + 1];
        places.iter().for_each(|&place| counts[place] += 1);
        let (mut bins, mut open) = (0, 0);
        // Where bins are many, thin ones only add noise; where they are few, a rare value is the point of the plot.
        let fewest = if edges.len() < 4 { FEWEST_ROWS } else { (x.len() / 50).clamp(FEWEST_ROWS, 2 * ROWS_PER_BIN) };
        let mut merged = Vec::new();
        for count in counts {
            merged.push(bins);
            open += count;
            if open >= fewest {
                (bins, open) = (bins + 1, 0);
            }
        }
        let (mut rows, mut totals) = (Vec::new(), vec![0.0; bins]);
        if bins > 0 {
            let placed = places.iter().enumerate();
            rows.extend(placed.map(|(row, &place)| (merged[place].min(bins - 1), stats::weight(weights, row))));
            rows.iter().for_each(|&(bin, weight)| totals[bin] += weight);
            rows.iter_mut().for_each(|(bin, weight)| *weight /= totals[*bin]);
        }
        Self { x, rows, totals }
    }

    /// The mean in each bin of a value of the row.
    pub fn means(&self, value: impl Fn(usize) -> f64) -> Vec<f64> {
        let mut means = vec![0.0; self.totals.len()];
        self.rows.iter().enumerate().for_each(|(row, &(bin, share))| means[bin] += share * value(row));
        means
    }

    /// A profile of the given means.
    pub fn profile(&self, means: Vec<Vec<f64>>) -> Profile {
        let total: f64 = self.totals.iter().sum();
        Profile {
            x: shortened(self.means(|row| self.x[row])),
            share: self.totals.iter().map(|weight| short_share(weight / total)).collect(),
            means,
            ..Profile::default()
        }
    }

    /// The mean and spread of a number.
    pub fn of_numbers(&self, values: &[f64]) -> Profile {
        let means = self.means(|row| values[row]);
        let variances = self.means(|row| (values[row] - means[self.rows[row].0]).powi(2));
        let spread = variances.into_iter().map(|variance| stats::round_digits(variance.sqrt(), 3)).collect();
        Profile { spread, ..self.profile(vec![shortened(means)]) }
    }

    /// The share of the `positive` one of two classes. Among more, those that have one of `coefs` come first, and
    /// then those whose shares change most.
    pub fn of_classes(&self, labels: &[u32], count: usize, positive: usize, coefs: &[f64]) -> Profile {
        let mut shares = vec![vec![0.0; self.totals.len()]; count];
        self.rows.iter().zip(labels).for_each(|(&(bin, share), &label)| shares[label as usize][bin] += share);
        let mut classes = vec![positive];
        if count > 2 {
            let mut change: Vec<f64> =
                shares.iter().map(|own| stats::mean_and_spread(own, Some(&self.totals)).1).collect();
            change.iter_mut().zip(coefs).for_each(|(change, &coef)| *change += f64::from(coef != 0.0));
            classes = stats::greatest(&change, if count > MOST_CLASSES { MOST_CLASSES - 1 } else { count });
        }
        let means = classes.iter().map(|&class| shares[class].iter().copied().map(short_share).collect()).collect();
        Profile { classes, ..self.profile(means) }
    }
}

/// At most `most` values from all along the list. The golden ratio's steps fall in with no period of the rows.
pub(super) fn strided(values: &[f64], most: usize) -> Vec<f64> {
    if values.len() <= most {
        return values.to_vec();
    }
    let place = |step: usize| (step as f64 * std::f64::consts::GOLDEN_RATIO).fract() * values.len() as f64;
    (0..most).map(|step| values[place(step) as usize]).collect()
}

/// The values with just the digits that a picture can show, which keeps the model file short.
pub(super) fn shortened(values: Vec<f64>) -> Vec<f64> {
    let (low, high) = stats::range(&values);
    let shared_digits = if low < high { (low.abs().max(high.abs()) / (high - low)).log10().ceil() } else { 0.0 };
    values.into_iter().map(|value| stats::round_digits(value, 4 + shared_digits.clamp(0.0, 13.0) as usize)).collect()
}

/// A share to four decimals.
pub(super) fn short_share(share: f64) -> f64 {
    (share * 1e4).round() / 1e4
}
