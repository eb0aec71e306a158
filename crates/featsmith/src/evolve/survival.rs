//! Who survives, and how varied the survivors are.

use rand::RngExt;

use crate::eval::kernels::cross_products;
use crate::random::Rng;
use crate::vector::vectorised;

/// Candidates that no case can part would read every case. After this many they count as equal.
const MOST_CASES_PER_SURVIVOR: usize = 64;
/// A median of up to this many errors is found by counting, `LANES` at a time.
const COUNTABLE: usize = 256;
const LANES: usize = 8;

/// A case in the deck from which [`lexicase`] draws.
struct LexicaseCard {
    case: usize,
    /// Where its errors are kept, once it has been drawn.
    start: Option<usize>,
}

/// ε-lexicase survival (La Cava & Moore 2017, section 2.1): the positions of `survivors` distinct individuals among
/// `count`, in the order chosen.
///
/// Each is found by taking cases in random order and keeping the candidates within ε of the best of them, where ε is
/// the case's median absolute deviation over all individuals. `errors` writes one case's error for each individual,
/// lower being better and NaN worst. It is called once for each case that gets drawn.
pub fn lexicase(
    count: usize,
    survivors: usize,
    cases: usize,
    mut errors: impl FnMut(usize, &mut [f32]),
    rng: &mut Rng,
) -> Vec<usize> {
    let mut deck: Vec<LexicaseCard> = (0..cases).map(|case| LexicaseCard { case, start: None }).collect();
    // For each case that has been drawn, its errors and then its ε.
    let mut known: Vec<f32> = Vec::with_capacity((count + 1) * cases.min(8 * survivors));
    let mut remaining: Vec<u32> = (0..count as u32).collect();
    let mut candidates = Vec::with_capacity(count);
    let mut chosen = Vec::with_capacity(survivors);
    let mut scratch = vec![i32::MAX; count.next_multiple_of(LANES)];
    for _ in 0..survivors.min(count) {
        candidates.clone_from(&remaining);
        for drawn in 0..cases.min(MOST_CASES_PER_SURVIVOR) {
            if candidates.len() == 1 {
                break;
            }
            deck.swap(drawn, rng.random_range(drawn..cases));
            let card = &mut deck[drawn];
            let start = card.start.unwrap_or(known.len());
            if card.start.is_none() {
                card.start = Some(start);
                known.resize(start + count + 1, 0.0);
                let fresh = &mut known[start..start + count];
                errors(card.case, fresh);
                cap_errors(fresh);
                let epsilon = median_absolute_deviation(fresh, &mut scratch);
                known[start + count] = epsilon;
            }
            keep_near_best(&mut candidates, &known[start..start + count], known[start + count]);
        }
        let survivor = candidates[rng.random_range(0..candidates.len())];
        remaining.remove(remaining.partition_point(|&individual| individual < survivor));
        chosen.push(survivor as usize);
    }
    chosen
}

/// Turns NaN and infinity into the greatest finite error.
fn cap_errors(errors: &mut [f32]) {
    for error in errors {
        *error = if *error < f32::MAX { *error } else { f32::MAX };
    }
}

fn keep_near_best(candidates: &mut Vec<u32>, errors: &[f32], epsilon: f32) {
    let best = candidates.iter().map(|&candidate| ordered(errors[candidate as usize])).min().map_or(0.0, unordered);
    let limit = best.max(best + epsilon);
    let mut kept = 0;
    // Whether a candidate stays cannot be predicted, so it is written either way.
    for position in 0..candidates.len() {
        let candidate = candidates[position];
        candidates[kept] = candidate;
        kept += usize::from(errors[candidate as usize] <= limit);
    }
    candidates.truncate(kept);
}

/// An integer that orders as the float does, and compares faster.
fn ordered(value: f32) -> i32 {
    flip_negative(value.to_bits().cast_signed())
}

fn unordered(key: i32) -> f32 {
    f32::from_bits(flip_negative(key).cast_unsigned())
}

fn flip_negative(bits: i32) -> i32 {
    bits ^ ((bits >> 31) & i32::MAX)
}

/// Equation 1 of the paper.
fn median_absolute_deviation(errors: &[f32], keys: &mut [i32]) -> f32 {
    vectorised(
        #[inline(always)]
        || {
            for (key, &error) in keys.iter_mut().zip(errors) {
                *key = ordered(error);
            }
            let center = median(keys, errors.len());
            for (key, &error) in keys.iter_mut().zip(errors) {
                *key = ordered((error - center).abs());
            }
            median(keys, errors.len())
        },
    )
}

/// The median of the first `count` keys. Those after them are `i32::MAX`, up to a whole number of vectors.
#[inline(always)]
fn median(keys: &mut [i32], count: usize) -> f32 {
    let middle = count / 2;
    let upper = if count > COUNTABLE { *keys.select_nth_unstable(middle).1 } else { ranked(keys, middle) };
    let mut below = 0u32;
    let mut nearest = i32::MIN;
    for &key in keys.iter() {
        below += u32::from(key < upper);
        nearest = nearest.max(if key < upper { key } else { i32::MIN });
    }
    let lower = if count.is_multiple_of(2) && below as usize == middle { nearest } else { upper };
    0.5 * unordered(lower) + 0.5 * unordered(upper)
}

/// The key of the given rank: the greatest with no more than `rank` keys below it. Only a key that lies between the
/// bounds so far is tried, and counting runs in vectors, so for few keys this is quicker than partitioning them.
#[inline(always)]
fn ranked(keys: &[i32], rank: usize) -> i32 {
    let mut low = i32::MIN;
    let mut high = i32::MAX;
    for &pivot in keys {
        // One comparison for low < pivot < high, since two would each be a coin toss to predict.
        if pivot.wrapping_sub(low).wrapping_sub(1).cast_unsigned() < high.wrapping_sub(low).cast_unsigned() - 1 {
            let mut below = [0u32; LANES];
            for run in keys.as_chunks::<LANES>().0 {
                for lane in 0..LANES {
                    below[lane] += u32::from(run[lane] < pivot);
                }
            }
            (low, high) = if below.iter().sum::<u32>() as usize <= rank { (pivot, high) } else { (low, pivot) };
        }
    }
    low
}

/// Tournament survival: the positions of `survivors` distinct individuals, each the one of least error among `size`
/// drawn from those that remain.
pub fn tournament(errors: &[f64], survivors: usize, size: usize, rng: &mut Rng) -> Vec<usize> {
    let mut remaining: Vec<usize> = (0..errors.len()).collect();
    let mut chosen = Vec::with_capacity(survivors.min(errors.len()));
    for _ in 0..survivors.min(errors.len()) {
        let size = size.clamp(1, remaining.len());
        for drawn in 0..size {
            let other = rng.random_range(drawn..remaining.len());
            remaining.swap(drawn, other);
        }
        let winner = (0..size).min_by(|&a, &b| errors[remaining[a]].total_cmp(&errors[remaining[b]]));
        chosen.push(remaining.swap_remove(winner.unwrap_or(0)));
    }
    chosen
}

/// The diversity of Figure 3: one minus the mean squared correlation over all pairs of `outputs`, which are centred.
pub fn diversity(outputs: &[&[f32]]) -> f64 {
    let count = outputs.len();
    let mut products = vec![0.0; count * count];
    cross_products(outputs, outputs, &mut products);
    let square = |i: usize| products[i * count + i].max(f64::MIN_POSITIVE);
    let pairs = (0..count).flat_map(|i| (0..i).map(move |j| (i, j)));
    let squared_correlation =
        |(i, j): (usize, usize)| (products[i * count + j].powi(2) / square(i) / square(j)).min(1.0);
    let total: f64 = pairs.map(squared_correlation).sum();
    let pair_count = count * count.saturating_sub(1) / 2;
    1.0 - total / pair_count.max(1) as f64
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::stream;
    use crate::table::stats;

    #[test]
    fn epsilon_is_the_median_absolute_deviation() {
        assert_eq!(median_absolute_deviation(&[1.0, 1.0, 2.0, 2.0, 4.0, 6.0, 9.0], &mut [i32::MAX; 8]), 1.0);
        assert_eq!(median_absolute_deviation(&[-3.0, -1.0, 2.0, 10.0], &mut [i32::MAX; 8]), 2.5);
        let rng = &mut stream(0, &[]);
        for count in 1..300 {
            let errors: Vec<f64> = (0..count).map(|_| f64::from(rng.random_range(-9..count))).collect();
            let center = stats::median(&errors, None);
            let expected = stats::median(&errors.iter().map(|error| (error - center).abs()).collect::<Vec<_>>(), None);
            let narrow: Vec<f32> = errors.iter().map(|&error| error as f32).collect();
            let keys = &mut [i32::MAX; 304];
            assert_eq!(f64::from(median_absolute_deviation(&narrow, keys)), expected);
        }
    }

    #[test]
    fn specialists_survive_lexicase_and_the_generalist_survives_a_tournament() {
        // Individuals 0 and 1 are each the best on one case and awful on the other; 2 is good on both.
        let cases = [[0.0, 90.0, 3.0, 5.0, 5.1, 5.2, f32::NAN], [90.0, 0.0, 3.0, 5.2, 5.1, 5.0, 5.1]];
        let mut firsts = [0; 7];
        for seed in 0..200 {
            let chosen = lexicase(7, 7, 2, |case, out| out.copy_from_slice(&cases[case]), &mut stream(seed, &[]));
            firsts[chosen[0]] += 1;
            assert!((0..7).all(|individual| chosen.contains(&individual)));
        }
        assert!(firsts[0] > 70 && firsts[1] > 70 && firsts[0] + firsts[1] == 200, "{firsts:?}");
        assert_eq!(tournament(&[45.0, 46.0, 3.0, 5.0], 3, 4, &mut stream(0, &[])), [2, 3, 0]);
    }

    #[test]
    fn a_case_is_read_once_and_only_when_drawn() {
        let mut read = Vec::new();
        let noise = &mut stream(1, &[]);
        let errors = |case: usize, out: &mut [f32]| {
            read.push(case);
            out.fill_with(|| noise.random());
        };
        assert_eq!(lexicase(40, 20, 100_000, errors, &mut stream(0, &[])).len(), 20);
        assert!(read.len() < 200 && (1..read.len()).all(|i| !read[..i].contains(&read[i])));
    }

    #[test]
    fn diversity_is_one_minus_the_mean_squared_correlation() {
        let a = [1.0, -1.0, 1.0, -1.0];
        let b = [2.0, 2.0, -2.0, -2.0];
        assert_eq!(diversity(&[&a, &b]), 1.0);
        assert!((diversity(&[&a, &b, &a.map(|value| -3.0 * value)]) - 2.0 / 3.0).abs() < 1e-12);
    }
}
