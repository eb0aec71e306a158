//! How well predictions put rows in order.

use super::tally::Tally;
use crate::table::stats;

/// Rows of one value, in ascending order of those.
fn ties(values: &[f64]) -> Vec<Vec<usize>> {
    stats::ascending(values).chunk_by(|&a, &b| values[a] == values[b]).map(<[usize]>::to_vec).collect()
}

/// The share of all weight that lies below each row, with half of that which is tied with it.
fn middle_ranks(values: &[f64], weights: &[f64]) -> Vec<f64> {
    let total: f64 = weights.iter().sum();
    let mut ranks = vec![0.0; values.len()];
    let mut below = 0.0;
    for rows in ties(values) {
        let tied: f64 = rows.iter().map(|&row| weights[row]).sum();
        rows.into_iter().for_each(|row| ranks[row] = (below + tied / 2.0) / total);
        below += tied;
    }
    ranks
}

/// The labels `1` to `10`, and each row's tenth of the exposure that has a target, from the least value up.
pub(super) fn tenths(values: &[f64], tally: &Tally) -> (Vec<String>, Vec<usize>) {
    let mut weights = tally.adjustments.fitted_weights(Some(&tally.weights)).unwrap_or_default();
    for (weight, _) in weights.iter_mut().zip(&tally.targets).filter(|(_, target)| target.is_nan()) {
        *weight = 0.0;
    }
    let bands = middle_ranks(values, &weights).into_iter().map(|rank| ((10.0 * rank) as usize).min(9)).collect();
    ((1..=10).map(|tenth: u8| tenth.to_string()).collect(), bands)
}

/// The area between the Lorenz curve of the `actual` values in the order of the `predicted` ones and the diagonal, over
/// that of the best order. For two classes it is twice the ROC AUC less 1.
pub(super) fn gini(actual: &[f64], predicted: &[f64], weights: &[f64]) -> f64 {
    let area = |order: &[f64]| -> f64 {
        let ranks = middle_ranks(order, weights);
        ranks.iter().zip(actual).zip(weights).map(|((rank, actual), weight)| weight * actual * (rank - 0.5)).sum()
    };
    let (least, greatest) = stats::range(actual);
    if least < greatest { area(predicted) / area(actual) } else { f64::NAN }
}

/// The Kolmogorov-Smirnov statistic: the greatest gap between the shares of two classes that lie below a prediction.
pub(super) fn ks(is_positive: &[f64], predicted: &[f64], weights: &[f64]) -> f64 {
    let positives: f64 = is_positive.iter().zip(weights).map(|(is_positive, weight)| is_positive * weight).sum();
    let negatives: f64 =
        is_positive.iter().zip(weights).map(|(is_positive, weight)| (1.0 - is_positive) * weight).sum();
    let mut gap: f64 = 0.0;
    let mut greatest: f64 = 0.0;
    for rows in ties(predicted) {
        let step = |row: usize| weights[row] * (is_positive[row] / positives - (1.0 - is_positive[row]) / negatives);
        gap += rows.into_iter().map(step).sum::<f64>();
        greatest = greatest.max(gap.abs());
    }
    if positives > 0.0 && negatives > 0.0 { greatest } else { f64::NAN }
}
