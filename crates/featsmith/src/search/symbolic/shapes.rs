//! One histogram of the residual over a variable rates every step, hinge and window on it at once.

use crate::eval::kernels::{magnitude, sum};
use crate::eval::vectorised;

/// The most bins of a histogram scan. A category with more levels is left to lookup tables.
pub(super) const SCAN_BINS: usize = 64;
/// The most bins of a number.
pub(super) const NUMBER_BINS: usize = 32;
/// The powers that are tried as factors, beside the first.
const POWERS: [fn(f64) -> f64; 3] = [f64::recip, f64::sqrt, |x| x * x];

/// A function φ of one variable. Positions are bins of its grid.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Shape {
    Line,
    /// One of [`POWERS`] of a positive variable.
    Power(usize),
    /// From this bin up, or below it.
    Step(usize, bool),
    Hinge(usize, bool),
    /// From the first bin to just before the second.
    Window(usize, usize),
    Level(usize),
}

/// With a multiplier g on each row: g·Wr, g²W, the product with what is projected out, and whether g is not 0.
pub(super) type Row = [f32; 4];

/// The parts of a [`Row`], summed under each of up to [`NUMBER_BINS`] shapes.
type Sums = [[f32; NUMBER_BINS]; 4];

/// The places of a number's bins, in the form that rating needs.
#[derive(Default)]
pub(super) struct Ruler {
    /// The line and each of [`POWERS`] at each bin's centre, within ±1. A power that does not apply is 0.
    curves: Vec<[f32; 4]>,
    /// From the lowest bin up, and from the highest down: how far the far edge of each bin but the last lies from its
    /// near edge, and from its centre.
    strides: [Vec<(f32, f32)>; 2],
    is_discrete: bool,
}

impl Ruler {
    /// `centers` and `edges` are in the variable's own units.
    pub fn new(centers: &[f64], edges: &[f64], spread: f64, is_discrete: bool) -> Self {
        let curve = |x: f64, power: usize| match power {
            0 => x,
            _ if centers[0] > 0.0 => POWERS[power - 1](x),
            _ => 0.0,
        };
        let units: [f64; 4] =
            std::array::from_fn(|power| centers.iter().fold(1e-300, |most, &x| curve(x, power).abs().max(most)));
        let at = |&x: &f64| std::array::from_fn(|power| (curve(x, power) / units[power]) as f32);
        let gap = |a: f64, b: f64| ((a - b).abs() / spread) as f32;
        let last = edges.len().saturating_sub(1);
        let up = (0..edges.len()).map(|i| (gap(edges[i], edges[i.saturating_sub(1)]), gap(edges[i], centers[i])));
        let down =
            (0..edges.len()).rev().map(|i| (gap(edges[i], edges[last.min(i + 1)]), gap(edges[i], centers[i + 1])));
        Self { curves: centers.iter().map(at).collect(), strides: [up.collect(), down.collect()], is_discrete }
    }
}

/// A multiplier g, ready to rate the candidates g·φ(x).
pub(super) struct Scan {
    rows: Vec<Row>,
    /// One over the squared length of what is projected out, and the residual's slope on it.
    projection: (f32, f32),
}

impl Scan {
    /// Where the model spans g itself, only what g·φ adds to g counts; otherwise what it adds to the intercept.
    pub fn new(g: &[f32], residuals: &[f32], weights: &[f32], spans_g: bool) -> Self {
        let (shrink, mut rows) = (magnitude(g).recip(), vec![[0.0; 4]; g.len()]);
        vectorised(
            #[inline(always)]
            || {
                for (((row, &g), &residual), &weight) in rows.iter_mut().zip(g).zip(residuals).zip(weights) {
                    let g = if (g * shrink).abs() > 1e-6 { g * shrink } else { 0.0 };
                    let (shared, counts) = (if spans_g { g } else { 1.0 }, if g.abs() > 0.02 { 1.0 } else { 0.0 });
                    *row = [g * residual, g * g * weight, g * weight * shared, counts];
                }
            },
        );
        if !spans_g {
            return Self { rows, projection: (sum(weights).recip() as f32, 0.0) };
        }
        let (fours, rest) = rows.as_chunks::<4>();
        let mut lanes = [[0.0; 4]; 4];
        for four in fours {
            lanes = [add(lanes[0], four[0]), add(lanes[1], four[1]), add(lanes[2], four[2]), add(lanes[3], four[3])];
        }
        let [along, length, ..] = lanes.iter().chain(rest).fold([0.0; 4], |total, row| add(total, *row));
        Self { rows, projection: (length.recip(), along / length) }
    }

    pub fn histogram(&self, bins: &[u8]) -> [Row; SCAN_BINS] {
        // Two tables halve the waits when neighbouring rows fall in one bin.
        let (mut even, mut odd) = ([[0.0; 4]; SCAN_BINS], [[0.0; 4]; SCAN_BINS]);
        vectorised(
            #[inline(always)]
            || {
                for (bins, rows) in bins.as_chunks::<2>().0.iter().zip(self.rows.as_chunks::<2>().0) {
                    let (first, second) = (usize::from(bins[0]) % SCAN_BINS, usize::from(bins[1]) % SCAN_BINS);
                    even[first] = add(even[first], rows[0]);
                    odd[second] = add(odd[second], rows[1]);
                }
                if let ([bin], [row]) = (bins.as_chunks::<2>().1, self.rows.as_chunks::<2>().1) {
                    let last = &mut even[usize::from(*bin) % SCAN_BINS];
                    *last = add(*last, *row);
                }
                for (even, odd) in even.as_flattened_mut().iter_mut().zip(odd.as_flattened()) {
                    *even += odd;
                }
            },
        );
        even
    }

    /// The fall in squared error and the coefficient of g·φ, from Σφ·g·Wr, Σφ²·g²W and Σφ·(the projected product).
    #[inline(always)]
    pub fn gain_and_slope(&self, along: f32, length: f32, projected: f32) -> (f32, f32) {
        let (c, d) = (along - self.projection.1 * projected, length - projected * projected * self.projection.0);
        // Without a branch, a loop over many shapes vectorises.
        let counts = u32::from(d > 1e-3 * length + 1e-30).wrapping_neg();
        let slope = f32::from_bits((c / d).to_bits() & counts);
        (c * slope, slope)
    }

    #[inline(always)]
    pub fn gain(&self, along: f32, length: f32, projected: f32) -> f32 {
        self.gain_and_slope(along, length, projected).0
    }

    /// The greatest gain among the shapes at `positions` that have their support, and its position.
    #[inline(always)]
    #[allow(clippy::needless_range_loop)]
    fn best(&self, sums: &Sums, positions: std::ops::Range<usize>, support: f32) -> (f32, usize) {
        // A positive float orders as its bits do, and its lowest bits can carry the position.
        let (mut keys, mask) = ([0; NUMBER_BINS], NUMBER_BINS as u32 - 1);
        for i in 0..NUMBER_BINS {
            let gain = self.gain(sums[0][i], sums[1][i], sums[2][i]);
            let counts = u32::from((sums[3][i] >= support) & (gain > 0.0)).wrapping_neg();
            keys[i] = (gain.to_bits() & !mask | i as u32) & counts;
        }
        let best = keys.get(positions).unwrap_or_default().iter().fold(0, |best, &key| key.max(best));
        (f32::from_bits(best & !mask), (best & mask) as usize)
    }

    /// The best shape of each family on a number: powers, steps, hinges and windows.
    pub fn best_shapes(&self, histogram: &[Row; SCAN_BINS], ruler: &Ruler, support: f32) -> [(f32, Shape); 4] {
        let (count, mut best) = (ruler.curves.len(), [(0.0, Shape::Line); 4]);
        let mut offer = |family: usize, gain: f32, shape: Shape| {
            if gain > best[family].0 {
                best[family] = (gain, shape);
            }
        };
        let mut curves = [[0.0; 4]; 3];
        for (row, values) in histogram.iter().zip(&ruler.curves) {
            for (power, value) in values.iter().enumerate() {
                curves[0][power] += value * row[0];
                curves[1][power] += value * value * row[1];
                curves[2][power] += value * row[2];
            }
        }
        for (power, shape) in [Shape::Line, Shape::Power(0), Shape::Power(1), Shape::Power(2)].into_iter().enumerate() {
            offer(0, self.gain(curves[0][power], curves[1][power], curves[2][power]), shape);
        }
        vectorised(
            #[inline(always)]
            || {
                for (upward, strides) in [false, true].into_iter().zip(&ruler.strides) {
                    let (steps, hinges) = sweep(strides, |i| histogram[if upward { count - 1 - i } else { i }]);
                    let cut = |i: usize| if upward { count - 1 - i } else { i + 1 };
                    let (step, hinge) =
                        (self.best(&steps, 0..count - 1, support), self.best(&hinges, 0..count - 1, support));
                    offer(1, step.0, Shape::Step(cut(step.1), upward));
                    offer(2, hinge.0, Shape::Hinge(cut(hinge.1), upward));
                }
                let mut windows: Sums = [[0.0; NUMBER_BINS]; 4];
                for (bin, row) in histogram[..NUMBER_BINS].iter().enumerate() {
                    put(&mut windows, bin, *row);
                }
                for width in [1, 2, 4, 8, 16] {
                    // One bin of a continuous number is too narrow to be more than noise.
                    if width > 1 || ruler.is_discrete {
                        let (gain, from) = self.best(&windows, 1..count.saturating_sub(width), support);
                        offer(3, gain, Shape::Window(from, from + width));
                    }
                    for part in &mut windows {
                        let later = *part;
                        for (sum, later) in part.iter_mut().zip(&later[width..]) {
                            *sum += later;
                        }
                    }
                }
            },
        );
        best
    }
}

/// The sums under a step and under a hinge that end after each bin, going one way. No sum is a difference of larger
/// ones, so `f32` holds them well.
#[inline(always)]
fn sweep(strides: &[(f32, f32)], bin: impl Fn(usize) -> Row) -> (Sums, Sums) {
    let (mut steps, mut hinges) = ([[0.0; NUMBER_BINS]; 4], [[0.0; NUMBER_BINS]; 4]);
    let (mut flat, mut ramp, mut squared) = ([0.0; 4], [0.0; 4], 0.0);
    for (i, &(stride, inner)) in strides.iter().enumerate().take(NUMBER_BINS) {
        let row = bin(i);
        squared += stride * (2.0 * ramp[1] + stride * flat[1]) + inner * inner * row[1];
        for part in 0..4 {
            ramp[part] += stride * flat[part] + inner * row[part];
        }
        flat = add(flat, row);
        put(&mut steps, i, flat);
        put(&mut hinges, i, [ramp[0], squared, ramp[2], flat[3]]);
    }
    (steps, hinges)
}

#[inline(always)]
fn put(sums: &mut Sums, position: usize, row: Row) {
    [sums[0][position], sums[1][position], sums[2][position], sums[3][position]] = row;
}

#[inline(always)]
fn add(a: Row, b: Row) -> Row {
    [a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_planted_shape_is_found_with_all_its_variance() {
        let (bins, centers): (Vec<u8>, Vec<f64>) =
            ((0..200).map(|row| row % 20).collect(), (1..=20).map(f64::from).collect());
        let ruler = Ruler::new(&centers, &centers[..19].iter().map(|x| x + 0.5).collect::<Vec<_>>(), 5.0, false);
        type Curve = fn(f32) -> f32;
        let planted: [(usize, Shape, Curve); 6] = [
            (0, Shape::Line, |x| x),
            (0, Shape::Power(0), |x| 1.0 / x),
            (2, Shape::Hinge(7, true), |x| (x - 7.5).max(0.0)),
            (2, Shape::Hinge(12, false), |x| (12.5 - x).max(0.0)),
            (3, Shape::Window(5, 9), |x| f32::from(x > 5.5 && x < 9.5)),
            (1, Shape::Step(3, false), |x| f32::from(x < 3.5)),
        ];
        for (family, shape, curve) in planted {
            let values: Vec<f32> = bins.iter().map(|&bin| curve(f32::from(bin) + 1.0)).collect();
            let mean = values.iter().sum::<f32>() / 200.0;
            let residuals: Vec<f32> = values.iter().map(|value| value - mean).collect();
            let scan = Scan::new(&[1.0; 200], &residuals, &[1.0; 200], true);
            let (gain, found) = scan.best_shapes(&scan.histogram(&bins), &ruler, 6.0)[family];
            assert!(found == shape || matches!(found, Shape::Step(3, _)), "{found:?} is not {shape:?}");
            assert!((gain / residuals.iter().map(|residual| residual * residual).sum::<f32>() - 1.0).abs() < 1e-4);
        }
    }
}
