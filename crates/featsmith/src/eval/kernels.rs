//! Sums and products over `f32` columns. Each adds in a fixed order, so results do not depend on threads.

use pulp::{Arch, Simd, WithSimd};

use super::vectorised;

/// Independent sums that a reduction keeps, enough to fill the vector units.
const LANES: usize = 32;
/// Rows summed in `f32` before the total moves to `f64`. Four columns of them also fit the first-level cache.
const BLOCK: usize = 1024;

/// Σ f(a, b), for `N` sums at once.
#[inline(always)]
pub fn reduce<const N: usize>(a: &[f32], b: &[f32], f: impl Fn(f32, f32) -> [f32; N]) -> [f64; N] {
    vectorised(
        #[inline(always)]
        || {
            let mut totals = [0.0; N];
            for (a, b) in a.chunks(BLOCK).zip(b.chunks(BLOCK)) {
                let ((a_runs, a_rest), (b_runs, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
                for (sum, total) in totals.iter_mut().enumerate() {
                    let mut lanes = [0.0f32; LANES];
                    for (a, b) in a_runs.iter().zip(b_runs) {
                        for lane in 0..LANES {
                            lanes[lane] += f(a[lane], b[lane])[sum];
                        }
                    }
                    for (lane, (&a, &b)) in a_rest.iter().zip(b_rest).enumerate() {
                        lanes[lane] += f(a, b)[sum];
                    }
                    *total += f64::from(fold_lanes(lanes, |a, b| a + b));
                }
            }
            totals
        },
    )
}

#[inline(always)]
fn fold_lanes(mut lanes: [f32; LANES], f: impl Fn(f32, f32) -> f32) -> f32 {
    for width in [16, 8, 4, 2, 1] {
        for lane in 0..width {
            lanes[lane] = f(lanes[lane], lanes[lane + width]);
        }
    }
    lanes[0]
}

/// The greatest |value|, which is not finite if any value is not.
pub fn magnitude(values: &[f32]) -> f32 {
    // Without its sign bit a float orders as an integer, with NaN above infinity.
    f32::from_bits(vectorised(
        #[inline(always)]
        || values.iter().fold(0, |most, value| most.max(value.to_bits() & 0x7fff_ffff)),
    ))
}

/// `out = f(out, other)`, row by row.
#[inline(always)]
pub fn combine(out: &mut [f32], other: &[f32], f: impl Fn(f32, f32) -> f32) {
    vectorised(
        #[inline(always)]
        || {
            for (out, &other) in out.iter_mut().zip(other) {
                *out = f(*out, other);
            }
        },
    );
}

/// `value = f(value)`, row by row.
#[inline(always)]
pub fn apply(values: &mut [f32], f: impl Fn(f32) -> f32) {
    vectorised(
        #[inline(always)]
        || {
            for value in values {
                *value = f(*value);
            }
        },
    );
}

/// Σ a·b with every product and sum in `f64`, for Gram matrices that get inverted.
pub fn exact_dot(a: &[f32], b: &[f32]) -> f64 {
    vectorised(
        #[inline(always)]
        || {
            let ((a_runs, a_rest), (b_runs, b_rest)) = (a.as_chunks::<16>(), b.as_chunks::<16>());
            let mut lanes = [0.0f64; 16];
            for (a, b) in a_runs.iter().zip(b_runs) {
                for lane in 0..16 {
                    lanes[lane] += f64::from(a[lane]) * f64::from(b[lane]);
                }
            }
            let rest = a_rest.iter().zip(b_rest).map(|(&a, &b)| f64::from(a) * f64::from(b));
            lanes.into_iter().chain(rest).sum()
        },
    )
}

/// Sets `out[i * right.len() + j]` to Σ left[i]·right[j]. All columns have one length.
///
/// Both sides are read in place. A general matrix product would first pack them, which for so few columns costs
/// as much as the product itself.
pub fn cross_products(left: &[&[f32]], right: &[&[f32]], out: &mut [f64]) {
    out[..left.len() * right.len()].fill(0.0);
    if !left.is_empty() && !right.is_empty() {
        Arch::new().dispatch(CrossProducts { left, right, out });
    }
}

struct CrossProducts<'a> {
    left: &'a [&'a [f32]],
    right: &'a [&'a [f32]],
    out: &'a mut [f64],
}

impl WithSimd for CrossProducts<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { left, right, out } = self;
        for start in (0..left[0].len()).step_by(BLOCK) {
            let end = left[0].len().min(start + BLOCK);
            // A tile that overhangs repeats the last column, and its extra sums are thrown away.
            for i in (0..left.len()).step_by(4) {
                let a: [&[f32]; 4] = std::array::from_fn(|k| &left[(i + k).min(left.len() - 1)][start..end]);
                for j in (0..right.len()).step_by(3) {
                    let b: [&[f32]; 3] = std::array::from_fn(|k| &right[(j + k).min(right.len() - 1)][start..end]);
                    let sums = tile(simd, a, b);
                    for (k, sums) in sums.iter().enumerate().take(left.len() - i) {
                        for (l, &sum) in sums.iter().enumerate().take(right.len() - j) {
                            out[(i + k) * right.len() + j + l] += f64::from(sum);
                        }
                    }
                }
            }
        }
    }
}

/// Twelve sums in twelve registers, which leaves four for the operands.
#[inline(always)]
fn tile<S: Simd>(simd: S, a: [&[f32]; 4], b: [&[f32]; 3]) -> [[f32; 3]; 4] {
    let count = S::as_simd_f32s(a[0]).0.len();
    let [a0, a1, a2, a3] = a.map(|column| &S::as_simd_f32s(column).0[..count]);
    let [b0, b1, b2] = b.map(|column| &S::as_simd_f32s(column).0[..count]);
    let mut sums = [[simd.splat_f32s(0.0); 3]; 4];
    let (a0, a1, a2, a3, b0, b1, b2) =
        (&a0[..count], &a1[..count], &a2[..count], &a3[..count], &b0[..count], &b1[..count], &b2[..count]);
    for i in 0..count {
        accumulate(simd, &mut sums, [a0[i], a1[i], a2[i], a3[i]], [b0[i], b1[i], b2[i]]);
    }
    if !S::as_simd_f32s(a[0]).1.is_empty() {
        let (mut a_rest, mut b_rest) = ([simd.splat_f32s(0.0); 4], [simd.splat_f32s(0.0); 3]);
        for (rest, column) in a_rest.iter_mut().zip(a).chain(b_rest.iter_mut().zip(b)) {
            *rest = simd.partial_load_f32s(S::as_simd_f32s(column).1);
        }
        accumulate(simd, &mut sums, a_rest, b_rest);
    }
    let mut totals = [[0.0; 3]; 4];
    for k in 0..4 {
        for l in 0..3 {
            totals[k][l] = simd.reduce_sum_f32s(sums[k][l]);
        }
    }
    totals
}

#[inline(always)]
fn accumulate<S: Simd>(simd: S, sums: &mut [[S::f32s; 3]; 4], a: [S::f32s; 4], b: [S::f32s; 3]) {
    for k in 0..4 {
        for l in 0..3 {
            sums[k][l] = simd.mul_add_e_f32s(a[k], b[l], sums[k][l]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn products_match_plain_sums_at_every_awkward_shape() {
        for (rows, lefts, rights) in [(1, 1, 1), (37, 5, 2), (2051, 4, 7)] {
            let column = |seed: usize| (0..rows).map(|i| ((i * 31 + seed * 17) % 23) as f32 - 11.0).collect::<Vec<_>>();
            let columns: Vec<Vec<f32>> = (0..lefts + rights).map(column).collect();
            let columns: Vec<&[f32]> = columns.iter().map(Vec::as_slice).collect();
            let (left, right) = columns.split_at(lefts);
            let mut out = vec![0.0; lefts * rights];
            cross_products(left, right, &mut out);
            for (i, &sum) in out.iter().enumerate() {
                let (a, b) = (left[i / rights], right[i % rights]);
                let plain: f64 = a.iter().zip(b).map(|(a, b)| f64::from(a * b)).sum();
                assert_eq!([sum, exact_dot(a, b), reduce(a, b, |a, b| [a * b])[0]], [plain; 3]);
            }
        }
    }

    #[test]
    fn magnitude_shows_values_that_are_not_finite() {
        assert_eq!(magnitude(&[1.0, -3.0]), 3.0);
        assert!(!magnitude(&[1.0, f32::NAN, 2.0]).is_finite());
    }
}
