//! Sums and products over `f32` columns. Each adds in a fixed order, so results do not depend on threads.

use pulp::{Arch, Simd, WithSimd};

use crate::threads::each;
use crate::vector::vectorised;

/// Rows summed in `f32` before the total moves to `f64`. Four columns of them also fit the first-level cache.
const BLOCK: usize = 1024;
/// Columns of a Gram matrix that one thread takes at a time.
const BAND: usize = 12;

/// Declares a function whose body has the processor's vector instructions as `simd`. The compiler will not vectorise
/// a sum of floats reliably by itself.
macro_rules! with_simd {
    ($(#[$doc:meta])* $vis:vis fn $name:ident<$life:lifetime>($simd:ident, $($argument:ident: $kind:ty),*) -> $output:ty $body:block) => {
        $(#[$doc])*
        $vis fn $name<$life>($($argument: $kind),*) -> $output {
            struct SimdJob<$life> {
                $($argument: $kind),*
            }
            impl WithSimd for SimdJob<'_> {
                type Output = $output;

                #[inline(always)]
                fn with_simd<S: Simd>(self, $simd: S) -> $output {
                    let Self { $($argument),* } = self;
                    $body
                }
            }
            Arch::new().dispatch(SimdJob { $($argument),* })
        }
    };
}

with_simd! {
    /// Σ a.
    pub fn sum<'a>(simd, a: &'a [f32]) -> f64 {
        let mut total = 0.0;
        for block in a.chunks(BLOCK) {
            let (vectors, rest) = S::as_simd_f32s(block);
            let (runs, others) = vectors.as_chunks::<4>();
            let mut lanes = [simd.splat_f32s(0.0); 4];
            for run in runs {
                for lane in 0..4 {
                    lanes[lane] = simd.add_f32s(lanes[lane], run[lane]);
                }
            }
            let mut all = simd.partial_load_f32s(rest);
            for &vector in lanes.iter().chain(others) {
                all = simd.add_f32s(all, vector);
            }
            total += f64::from(simd.reduce_sum_f32s(all));
        }
        total
    }
}

/// Σ f(a, b).
#[inline(always)]
pub fn reduce(a: &[f32], b: &[f32], f: impl Fn(f32, f32) -> f32) -> f64 {
    let mut parts = [0.0; BLOCK];
    let block = |(a, b): (&[f32], &[f32])| {
        vectorised(
            #[inline(always)]
            || {
                for ((part, &a), &b) in parts.iter_mut().zip(a).zip(b) {
                    *part = f(a, b);
                }
            },
        );
        sum(&parts[..a.len()])
    };
    a.chunks(BLOCK).zip(b.chunks(BLOCK)).map(block).sum()
}

with_simd! {
    /// Sets each value to `(value - center) * factor`, and returns the sums of their squares and fourth powers.
    pub fn rescale<'a>(simd, values: &'a mut [f32], center: f32, factor: f32) -> [f64; 2] {
        let centers = simd.splat_f32s(center);
        let factors = simd.splat_f32s(factor);
        // The small constant keeps fourth powers from becoming subnormal, which is slow.
        let tiny = simd.splat_f32s(1e-18);
        let mut totals = [0.0; 2];
        for block in values.chunks_mut(BLOCK) {
            let whole = block.len() - block.len() % (4 * S::F32_LANES);
            let (block, rest) = block.split_at_mut(whole);
            let mut lanes = [[simd.splat_f32s(0.0); 4]; 2];
            for run in S::as_mut_simd_f32s(block).0.as_chunks_mut::<4>().0 {
                for lane in 0..4 {
                    run[lane] = simd.mul_f32s(simd.sub_f32s(run[lane], centers), factors);
                    let square = simd.mul_add_e_f32s(run[lane], run[lane], tiny);
                    lanes[0][lane] = simd.add_f32s(lanes[0][lane], square);
                    lanes[1][lane] = simd.mul_add_e_f32s(square, square, lanes[1][lane]);
                }
            }
            for (total, [a, b, c, d]) in totals.iter_mut().zip(lanes) {
                *total += f64::from(simd.reduce_sum_f32s(simd.add_f32s(simd.add_f32s(a, b), simd.add_f32s(c, d))));
            }
            for value in rest {
                *value = (*value - center) * factor;
                let square = f64::from(*value).powi(2);
                totals[0] += square;
                totals[1] += square * square;
            }
        }
        totals
    }
}

/// The greatest |value|, which is not finite if any value is not.
pub fn magnitude(values: &[f32]) -> f32 {
    // Without its sign bit a float orders as an integer, with NaN above infinity.
    f32::from_bits(vectorised(
        #[inline(always)]
        || {
            let mut most = 0;
            for value in values {
                most = most.max(value.to_bits() & 0x7fff_ffff);
            }
            most
        },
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

/// `out += Σ factor · column`.
pub fn add_columns(out: &mut [f32], columns: &[(f32, &[f32])]) {
    let (fours, rest) = columns.as_chunks::<4>();
    vectorised(
        #[inline(always)]
        || {
            for &[(p, a), (q, b), (r, c), (s, d)] in fours {
                let a = &a[..out.len()];
                let b = &b[..out.len()];
                let c = &c[..out.len()];
                let d = &d[..out.len()];
                for (row, out) in out.iter_mut().enumerate() {
                    *out += (p * a[row] + q * b[row]) + (r * c[row] + s * d[row]);
                }
            }
        },
    );
    for &(factor, column) in rest {
        combine(out, column, |out, value| out + factor * value);
    }
}

with_simd! {
    /// Σ a·b with every product and sum in `f64`, for fits that are nearly exact.
    pub fn exact_dot<'a>(simd, a: &'a [f32], b: &'a [f32]) -> f64 {
        let mut lanes = [simd.splat_f64s(0.0); 4];
        let mut products = [0.0; 128];
        for (a, b) in a.chunks(128).zip(b.chunks(128)) {
            for ((product, &a), &b) in products.iter_mut().zip(a).zip(b) {
                *product = f64::from(a) * f64::from(b);
            }
            products[a.len()..].fill(0.0);
            for run in S::as_simd_f64s(&products).0.as_chunks::<4>().0 {
                for lane in 0..4 {
                    lanes[lane] = simd.add_f64s(lanes[lane], run[lane]);
                }
            }
        }
        simd.reduce_sum_f64s(simd.add_f64s(simd.add_f64s(lanes[0], lanes[1]), simd.add_f64s(lanes[2], lanes[3])))
    }
}

/// Row i holds Σ left[i]·right[j] for each j up to i. It uses the threads of the current pool.
pub fn lower_products(left: &[&[f32]], right: &[&[f32]]) -> Vec<Vec<f64>> {
    let bands = each(left.chunks(BAND).enumerate(), |(position, band)| band_products(band, position * BAND, right));
    bands.into_iter().flatten().collect()
}

/// The rows of [`lower_products`] for a `band` of the left columns, which starts at column `first`.
fn band_products(band: &[&[f32]], first: usize, right: &[&[f32]]) -> Vec<Vec<f64>> {
    let width = first + band.len();
    let mut products = vec![0.0; band.len() * width];
    cross_products(band, &right[..width], &mut products);
    (first..).zip(products.chunks(width)).map(|(i, row)| row[..=i].to_vec()).collect()
}

with_simd! {
    /// Sets `out[i * right.len() + j]` to Σ left[i]·right[j]. All columns have one length.
    ///
    /// Both sides are read in place. A general matrix product would first pack them, which for so few columns costs
    /// as much as the product itself.
    pub fn cross_products<'a>(simd, left: &'a [&'a [f32]], right: &'a [&'a [f32]], out: &'a mut [f64]) -> () {
        out[..left.len() * right.len()].fill(0.0);
        let rows = left.first().map_or(0, |column| column.len());
        for start in (0..rows).step_by(BLOCK) {
            let end = rows.min(start + BLOCK);
            for i in (0..left.len()).step_by(4) {
                // A tile that overhangs repeats the last column, and its extra sums are thrown away.
                let last = left.len() - 1;
                let a = [left[i], left[last.min(i + 1)], left[last.min(i + 2)], left[last.min(i + 3)]];
                let out = &mut out[i * right.len()..left.len().min(i + 4) * right.len()];
                for j in (0..right.len()).step_by(3) {
                    match right[j..] {
                        [b] => tile(simd, a, [b], start..end, &mut out[j..], right.len()),
                        [b, c] => tile(simd, a, [b, c], start..end, &mut out[j..], right.len()),
                        _ => {
                            let b = [right[j], right[j + 1], right[j + 2]];
                            tile(simd, a, b, start..end, &mut out[j..], right.len());
                        }
                    }
                }
            }
        }
    }
}

/// Up to twelve sums in twelve registers, which leaves four for the operands. They are added to `out`, where those of
/// each of `a` start `stride` apart.
#[inline(always)]
#[allow(clippy::needless_range_loop)]
fn tile<S: Simd, const N: usize>(
    simd: S,
    a: [&[f32]; 4],
    b: [&[f32]; N],
    rows: std::ops::Range<usize>,
    out: &mut [f64],
    stride: usize,
) {
    let count = rows.len() / S::F32_LANES;
    let zero = simd.splat_f32s(0.0);
    let mut a_runs = [&[][..]; 4];
    let mut b_runs = [&[][..]; N];
    for k in 0..4 {
        a_runs[k] = &S::as_simd_f32s(&a[k][rows.start..]).0[..count];
    }
    for l in 0..N {
        b_runs[l] = &S::as_simd_f32s(&b[l][rows.start..]).0[..count];
    }
    let mut sums = [[zero; N]; 4];
    let mut right = [zero; N];
    for i in 0..count {
        for l in 0..N {
            right[l] = b_runs[l][i];
        }
        for k in 0..4 {
            for l in 0..N {
                sums[k][l] = simd.mul_add_e_f32s(a_runs[k][i], right[l], sums[k][l]);
            }
        }
    }
    let rest = rows.start + count * S::F32_LANES..rows.end;
    if !rest.is_empty() {
        for l in 0..N {
            right[l] = simd.partial_load_f32s(&b[l][rest.clone()]);
        }
        for k in 0..4 {
            let left = simd.partial_load_f32s(&a[k][rest.clone()]);
            for l in 0..N {
                sums[k][l] = simd.mul_add_e_f32s(left, right[l], sums[k][l]);
            }
        }
    }
    for k in 0..4 {
        for l in 0..N {
            if let Some(out) = out.get_mut(k * stride + l) {
                *out += f64::from(simd.reduce_sum_f32s(sums[k][l]));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn products_match_plain_sums_at_every_awkward_shape() {
        for (rows, lefts, rights) in [(1, 1, 1), (37, 5, 2), (2051, 6, 7)] {
            let column = |seed: usize| (0..rows).map(|i| ((i * 31 + seed * 17) % 23) as f32 - 11.0).collect::<Vec<_>>();
            let columns: Vec<Vec<f32>> = (0..lefts + rights).map(column).collect();
            let columns: Vec<&[f32]> = columns.iter().map(Vec::as_slice).collect();
            let (left, right) = columns.split_at(lefts);
            let mut out = vec![0.0; lefts * rights];
            cross_products(left, right, &mut out);
            for (i, &sum) in out.iter().enumerate() {
                let a = left[i / rights];
                let b = right[i % rights];
                let plain: f64 = a.iter().zip(b).map(|(a, b)| f64::from(a * b)).sum();
                assert_eq!([sum, exact_dot(a, b), reduce(a, b, |a, b| a * b)], [plain; 3]);
            }
            for (i, row) in lower_products(&columns, &columns).into_iter().enumerate() {
                assert_eq!(row, columns[..=i].iter().map(|other| exact_dot(columns[i], other)).collect::<Vec<_>>());
            }
            let mut mixed = vec![1.0; rows];
            add_columns(&mut mixed, &columns.iter().map(|&column| (2.0, column)).collect::<Vec<_>>());
            assert_eq!(mixed[rows - 1], 1.0 + 2.0 * columns.iter().map(|column| column[rows - 1]).sum::<f32>());
            let mut scaled = columns[0].to_vec();
            let sums = rescale(&mut scaled, 1.0, 0.5);
            assert!(scaled.iter().zip(columns[0]).all(|(new, old)| *new == 0.5 * (old - 1.0)));
            assert_eq!(sums, [2, 4].map(|power| scaled.iter().map(|&value| f64::from(value).powi(power)).sum::<f64>()));
        }
    }

    #[test]
    fn magnitude_shows_values_that_are_not_finite() {
        assert_eq!(magnitude(&[1.0, -3.0]), 3.0);
        assert!(!magnitude(&[1.0, f32::NAN, 2.0]).is_finite());
    }
}
