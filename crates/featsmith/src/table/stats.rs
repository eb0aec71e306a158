//! Small statistics of one column. Where `weights` is `None`, every row counts once.

use crate::memory::claim;
use crate::sorting::SortByNumber;
use crate::vector::vectorised;

/// The running sums or extremes of one pass.
const LANES: usize = 8;

/// The weight of `row`.
#[inline]
pub fn weight(weights: Option<&[f64]>, row: usize) -> f64 {
    weights.map_or(1.0, |weights| weights[row])
}

/// Σ `term(value, weight)`, in running sums that do not wait for each other.
#[inline]
fn total_of(values: &[f64], weights: Option<&[f64]>, term: impl Fn(f64, f64) -> f64) -> f64 {
    let (runs, rest) = values.as_chunks::<LANES>();
    let mut lanes = [0.0; LANES];
    vectorised(
        #[inline(always)]
        || match weights {
            Some(weights) => {
                for (run, weights) in runs.iter().zip(weights.as_chunks::<LANES>().0) {
                    lanes = std::array::from_fn(|lane| lanes[lane] + term(run[lane], weights[lane]));
                }
            }
            None => {
                for run in runs {
                    lanes = std::array::from_fn(|lane| lanes[lane] + term(run[lane], 1.0));
                }
            }
        },
    );
    let rest = rest.iter().zip(runs.len() * LANES..).map(|(&value, row)| term(value, weight(weights, row)));
    lanes.into_iter().chain(rest).sum()
}

fn total_weight(values: &[f64], weights: Option<&[f64]>) -> f64 {
    weights.map_or(values.len() as f64, |weights| total_of(weights, None, |weight, _| weight))
}

/// The weighted mean, or 0 of nothing.
pub fn mean(values: &[f64], weights: Option<&[f64]>) -> f64 {
    let total = total_weight(values, weights);
    if total > 0.0 { total_of(values, weights, |value, weight| weight / total * value) } else { 0.0 }
}

/// The weighted mean and population standard deviation. Squares are scaled, so huge values do not overflow.
pub fn mean_and_spread(values: &[f64], weights: Option<&[f64]>) -> (f64, f64) {
    let (low, high) = range(values);
    if low >= high {
        return (values.first().copied().unwrap_or(0.0), 0.0);
    }
    let center = mean(values, weights);
    let unit = high / 2.0 - low / 2.0;
    let squares = total_of(values, weights, |value, weight| weight * ((value - center) / unit).powi(2));
    let total = total_weight(values, weights);
    let spread = if total > 0.0 { unit * (squares / total).sqrt() } else { 0.0 };
    (center, spread)
}

/// Brings the values to mean 0 and spread 1, and returns their mean and spread (1 for a constant).
pub fn standardise(values: &mut [f64], weights: Option<&[f64]>) -> (f64, f64) {
    let (center, spread) = mean_and_spread(values, weights);
    let scale = if spread > 0.0 { spread } else { 1.0 };
    for value in values {
        *value = (*value - center) / scale;
    }
    (center, scale)
}

/// Each of the `gains` as a share of all. The shares are equal where there is no gain.
pub fn shares(gains: &[f64]) -> Vec<f64> {
    let total: f64 = gains.iter().sum();
    let has_gain = total > 0.0 && total.is_finite();
    gains.iter().map(|gain| if has_gain { gain / total } else { 1.0 / gains.len() as f64 }).collect()
}

/// The least and greatest value, passing over NaN.
pub fn range(values: &[f64]) -> (f64, f64) {
    let (runs, rest) = values.as_chunks::<LANES>();
    let mut lows = [f64::INFINITY; LANES];
    let mut highs = [f64::NEG_INFINITY; LANES];
    for run in runs {
        lows = std::array::from_fn(|lane| if run[lane] < lows[lane] { run[lane] } else { lows[lane] });
        highs = std::array::from_fn(|lane| if run[lane] > highs[lane] { run[lane] } else { highs[lane] });
    }
    let end = |lanes: [f64; LANES], pick: fn(f64, f64) -> f64| lanes.iter().chain(rest).copied().fold(lanes[0], pick);
    (end(lows, f64::min), end(highs, f64::max))
}

/// The finite values in ascending order.
pub fn sorted(values: &[f64]) -> Vec<f64> {
    claim::<f64>(values.len());
    let mut sorted: Vec<f64> = values.iter().copied().filter(|value| value.is_finite()).collect();
    sorted.sort_unstable_by(f64::total_cmp);
    sorted
}

/// The weighted median of the finite values, or 0 where there is none.
pub fn median(values: &[f64], weights: Option<&[f64]>) -> f64 {
    if weights.is_some() {
        return quantile(values, weights, 0.5);
    }
    claim::<f64>(values.len());
    let mut finite: Vec<f64> = values.iter().copied().filter(|value| value.is_finite()).collect();
    let count = finite.len();
    if count == 0 {
        return 0.0;
    }
    let (below, &mut middle, _) = finite.select_nth_unstable_by(count / 2, f64::total_cmp);
    if count % 2 == 1 {
        return middle;
    }
    let (_, before_middle) = range(below);
    before_middle.midpoint(middle)
}

/// The value below which `share` of the finite values' weight lies, or 0 where there is none.
pub fn quantile(values: &[f64], weights: Option<&[f64]>, share: f64) -> f64 {
    quantiles(values, weights, [share])[0]
}

/// [`quantile`] of several shares.
pub fn quantiles<const N: usize>(values: &[f64], weights: Option<&[f64]>, shares: [f64; N]) -> [f64; N] {
    claim::<WeightedValue>(values.len());
    let rows = values.iter().enumerate().map(|(row, &value)| WeightedValue { value, weight: weight(weights, row) });
    let mut rows: Vec<WeightedValue> = rows.filter(|row| row.value.is_finite() && row.weight > 0.0).collect();
    rows.sort_unstable_by(|a, b| a.value.total_cmp(&b.value));
    let total = rows.iter().map(|row| row.weight).sum::<f64>();
    shares.map(|share| value_at_weight(&rows, share * total))
}

#[derive(Clone, Copy)]
struct WeightedValue {
    value: f64,
    weight: f64,
}

/// The value at which the weight of the ascending rows reaches `wanted`. Between two rows it is their midpoint.
fn value_at_weight(rows: &[WeightedValue], wanted: f64) -> f64 {
    let mut passed = 0.0;
    for (position, row) in rows.iter().enumerate() {
        passed += row.weight;
        if passed >= wanted {
            return match rows.get(position + 1) {
                Some(next) if passed == wanted => row.value.midpoint(next.value),
                _ => row.value,
            };
        }
    }
    0.0
}

/// Positions in order of value, with the missing ones together.
pub fn ascending(values: &[f64]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_ascending(|&position| values[position]);
    order
}

/// Equal values share the mean of their ranks.
pub fn ranks(values: &[f64]) -> Vec<f64> {
    let mut ranks = vec![0.0; values.len()];
    let mut below = 0;
    for tied in ascending(values).chunk_by(|&a, &b| values[a] == values[b]) {
        let rank = below as f64 + tied.len() as f64 / 2.0;
        for &row in tied {
            ranks[row] = rank;
        }
        below += tied.len();
    }
    ranks
}

/// Pearson's correlation; NaN where either is constant.
pub fn correlation(x: &[f64], y: &[f64]) -> f64 {
    let (x_mean, x_spread) = mean_and_spread(x, None);
    let (y_mean, y_spread) = mean_and_spread(y, None);
    let products = x.iter().zip(y).map(|(x, y)| (x - x_mean) / x_spread * ((y - y_mean) / y_spread));
    products.sum::<f64>() / x.len() as f64
}

/// The line through `values` at two or more ascending `knots`, which is level beyond them.
pub fn interpolate(knots: &[f64], values: &[f64], point: f64) -> f64 {
    let slot = knots[1..knots.len() - 1].partition_point(|&knot| knot < point);
    let share = ((point - knots[slot]) / (knots[slot + 1] - knots[slot])).clamp(0.0, 1.0);
    if share == 1.0 { values[slot + 1] } else { values[slot] + share * (values[slot + 1] - values[slot]) }
}

/// `value` to `digits` significant decimal digits.
pub fn round_digits(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits.max(1) - 1).parse().unwrap_or(value)
}

/// The number with the fewest digits in the middle half of the gap between two observed values.
pub fn short_between(low: f64, high: f64) -> f64 {
    let middle = low.midpoint(high);
    let tolerance = (high - low) / 4.0;
    let mut shortest_first = std::iter::once(0.0).chain((1..17).map(|digits| round_digits(middle, digits)));
    shortest_first.find(|value| (value - middle).abs() <= tolerance).unwrap_or(middle)
}

/// The roundest number above `low` and up to `high`, and the power of ten or the half of one that it is a multiple of.
pub fn roundest(low: f64, high: f64) -> (f64, f64) {
    let first = low.abs().max(high.abs()).log10().ceil() as i32;
    for exponent in (first - 17..=first).rev() {
        for digits in [10.0, 5.0] {
            let step = digits * 10f64.powi(exponent);
            let multiple = |count: f64| format!("{}e{exponent}", count * digits + 0.0).parse().unwrap_or(f64::NAN);
            let nearest = (low.midpoint(high) / step).round();
            if let Some(edge) =
                [nearest, nearest + 1.0].map(multiple).into_iter().find(|&edge| low < edge && edge <= high)
            {
                return (edge, step);
            }
        }
    }
    (high, high - low)
}

/// Cut points that part `sorted` into at most `bins` runs of about equal length. Each lies between observed values,
/// and values that are few enough get a bin each.
pub fn bin_edges(sorted: &[f64], bins: usize) -> Vec<f64> {
    let starts: Vec<usize> = (1..sorted.len()).filter(|&i| sorted[i - 1] < sorted[i]).collect();
    let mut edges = Vec::new();
    let mut begin = 0;
    for (position, &start) in starts.iter().enumerate() {
        let cuts_left = bins.saturating_sub(edges.len() + 1);
        if cuts_left == 0 {
            break;
        }
        // Cut here when that comes nearer to an even share of the remaining rows than the next chance would.
        let next = starts.get(position + 1).copied().unwrap_or(sorted.len());
        let even = begin as f64 + (sorted.len() - begin) as f64 / (cuts_left + 1) as f64;
        if starts.len() - position <= cuts_left || (start + next) as f64 / 2.0 >= even {
            edges.push(short_between(sorted[start - 1], sorted[start]));
            begin = start;
        }
    }
    edges
}

/// The positions of the `most` greatest values, ascending.
pub fn greatest(values: &[f64], most: usize) -> Vec<usize> {
    let mut positions: Vec<usize> = (0..values.len()).collect();
    positions.sort_descending(|&position| values[position]);
    positions.truncate(most);
    positions.sort_unstable();
    positions
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn weights_act_as_repeats_in_a_median() {
        assert_eq!(median(&[4.0, 1.0, f64::NAN, 2.0, 9.0], None), 3.0);
        assert_eq!(median(&[4.0, 1.0, 2.0], Some(&[2.0, 1.0, 1.0])), median(&[4.0, 4.0, 1.0, 2.0], None));
    }

    #[test]
    fn spread_survives_huge_values() {
        assert_eq!(mean_and_spread(&[1e300, -1e300], None), (0.0, 1e300));
    }

    #[test]
    fn edges_are_short_and_lie_between_values() {
        assert_eq!(bin_edges(&[0.0, 0.0, 0.0, 0.0, 1.0, 2.0], 4), [0.5, 1.5]);
        let ramp: Vec<f64> = (0..100).map(f64::from).collect();
        assert_eq!(bin_edges(&ramp, 4), [24.5, 49.5, 74.5]);
        assert_eq!(short_between(1.234, 1.391), 1.3);
    }
}
