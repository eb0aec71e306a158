//! The mean of one quantity in bins along another.

use serde::{Deserialize, Serialize};

use crate::table::{TargetInfo, stats};

/// The most bins of a profile.
const MOST_BINS: usize = 12;
/// A table is given a bin for each so many rows, so that a short one is not drawn as noise.
const ROWS_PER_BIN: usize = 15;
/// A bin with fewer rows joins its neighbour, so that no mean gives a row away.
pub(super) const FEWEST_ROWS: usize = 5;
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
    pub(super) fn is_valid(&self, target: &TargetInfo) -> bool {
        let bins = self.x.len();
        let is_whole = |values: &Vec<f64>| values.len() == bins && values.iter().all(|value| value.is_finite());
        let are_shares = |values: &Vec<f64>| values.iter().all(|share| (0.0..=1.0).contains(share));
        [&self.x, &self.share].into_iter().chain(&self.means).all(is_whole)
            && (self.spread.is_empty() || is_whole(&self.spread))
            && (bins == 0 || self.means.len() == self.classes.len().max(1))
            && are_shares(&self.share)
            && self.spread.iter().all(|&spread| spread >= 0.0)
            && (target.task().is_regression() || self.means.iter().all(are_shares))
            && self.classes.iter().all(|&class| class < target.classes.len())
    }
}

/// A row's bin, and its share of that bin's weight.
struct BinnedRow {
    bin: usize,
    share: f64,
}

/// Rows sorted into bins along `x`.
pub(super) struct ProfileBins<'a> {
    x: &'a [f64],
    /// Empty where the rows are too few for one bin.
    rows: Vec<BinnedRow>,
    /// The weight of each bin.
    totals: Vec<f64>,
}

impl<'a> ProfileBins<'a> {
    /// Bins of about equally many rows, or one for each value where those are few.
    pub fn even(x: &'a [f64], weights: Option<&[f64]>) -> Self {
        let mut sample = strided(x, EDGE_ROWS);
        // The ends give a rare value of an indicator its bin, even if the stride passed over it.
        let (least, greatest) = stats::range(x);
        sample.extend([least, greatest]);
        let sample = stats::sorted(&sample);
        let mut edges = stats::bin_edges(&sample, (x.len() / ROWS_PER_BIN).clamp(4, MOST_BINS));
        // Bins in the flat tail of a sigmoid or a bump would be drawn on top of each other.
        if let Some(&first) = sample.first()
            && let Some(&last) = edges.last()
        {
            let narrowest = last / 60.0 - first / 60.0;
            let mut previous = first;
            edges.retain(|&edge| {
                let is_wide = edge - previous >= narrowest;
                if is_wide {
                    previous = edge;
                }
                is_wide
            });
        }
        Self::between(x, &edges, weights)
    }

    /// The bins that ascending `edges` make.
    pub fn between(x: &'a [f64], edges: &[f64], weights: Option<&[f64]>) -> Self {
        let places: Vec<usize> = x.iter().map(|value| edges.iter().filter(|&edge| edge < value).count()).collect();
        let mut counts = vec![0; edges.len() + 1];
        for &place in &places {
            counts[place] += 1;
        }

        // Where bins are many, thin ones only add noise; where they are few, a rare value is the point of the plot.
        let fewest = if edges.len() < 4 { FEWEST_ROWS } else { (x.len() / 50).clamp(FEWEST_ROWS, 2 * ROWS_PER_BIN) };
        let mut bin_of_place = Vec::new();
        let mut bins = 0;
        let mut rows_in_open_bin = 0;
        for count in counts {
            bin_of_place.push(bins);
            rows_in_open_bin += count;
            if rows_in_open_bin >= fewest {
                bins += 1;
                rows_in_open_bin = 0;
            }
        }
        if bins == 0 {
            return Self { x, rows: Vec::new(), totals: Vec::new() };
        }

        // The rows of a bin that stayed open join the last full one.
        let bin_of = |place: usize| bin_of_place[place].min(bins - 1);
        let mut totals = vec![0.0; bins];
        for (row, &place) in places.iter().enumerate() {
            totals[bin_of(place)] += stats::weight(weights, row);
        }
        let mut rows = Vec::with_capacity(places.len());
        for (row, &place) in places.iter().enumerate() {
            let bin = bin_of(place);
            rows.push(BinnedRow { bin, share: stats::weight(weights, row) / totals[bin] });
        }
        Self { x, rows, totals }
    }

    /// The mean in each bin of a value of the row.
    pub fn means(&self, value: impl Fn(usize) -> f64) -> Vec<f64> {
        let mut means = vec![0.0; self.totals.len()];
        for (row, &BinnedRow { bin, share }) in self.rows.iter().enumerate() {
            means[bin] += share * value(row);
        }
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
        let variances = self.means(|row| (values[row] - means[self.rows[row].bin]).powi(2));
        let spread = variances.into_iter().map(|variance| stats::round_digits(variance.sqrt(), 3)).collect();
        Profile { spread, ..self.profile(vec![shortened(means)]) }
    }

    /// The share of the `positive` one of two classes. Among more, those that have one of `coefs` come first, and
    /// then those whose shares change most.
    pub fn of_classes(&self, labels: &[u32], count: usize, positive: usize, coefs: &[f64]) -> Profile {
        let mut shares = vec![vec![0.0; self.totals.len()]; count];
        for (&BinnedRow { bin, share }, &label) in self.rows.iter().zip(labels) {
            shares[label as usize][bin] += share;
        }
        let mut classes = vec![positive];
        if count > 2 {
            let mut changes = Vec::new();
            for of_class in &shares {
                let (_, spread) = stats::mean_and_spread(of_class, Some(&self.totals));
                changes.push(spread);
            }
            for (change, &coef) in changes.iter_mut().zip(coefs) {
                *change += f64::from(coef != 0.0);
            }
            classes = stats::greatest(&changes, if count > MOST_CLASSES { MOST_CLASSES - 1 } else { count });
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
