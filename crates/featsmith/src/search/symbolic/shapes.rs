//! One histogram of the residual over a variable rates every step, hinge and window on it at once.
//!
//! A candidate is g·φ(x): a multiplier g that is given on each row, times a shape φ of one variable.

use std::ops::Range;

use crate::eval::kernels::{magnitude, sum};
use crate::vector::vectorised;

/// The most bins of a histogram scan. A category with more levels is left to lookup tables.
pub(super) const SCAN_BINS: usize = 64;
/// The most bins of a number.
pub(super) const NUMBER_BINS: usize = 32;

/// A function φ of one variable. Positions are bins of its grid.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum FactorShape {
    Line,
    /// This and the next two are only for a positive variable.
    Reciprocal,
    Root,
    Square,
    /// From the bin `cut` up, or below it.
    Step {
        cut: usize,
        upward: bool,
    },
    Hinge {
        cut: usize,
        upward: bool,
    },
    /// From the first bin to just before the second.
    Window {
        from: usize,
        to: usize,
    },
    Level(usize),
}

impl FactorShape {
    /// The shapes without a threshold, in the order of [`powers_of`].
    pub const POWERS: [Self; 4] = [Self::Line, Self::Reciprocal, Self::Root, Self::Square];
}

/// The value of each of [`FactorShape::POWERS`]. One that does not apply is 0.
fn powers_of(x: f64, is_always_positive: bool) -> [f64; 4] {
    if is_always_positive { [x, x.recip(), x.sqrt(), x * x] } else { [x, 0.0, 0.0, 0.0] }
}

/// A shape with its fall in squared error.
#[derive(Clone, Copy)]
pub(super) struct RatedShape {
    pub gain: f32,
    pub shape: FactorShape,
}

impl RatedShape {
    #[inline(always)]
    fn keep_better(&mut self, gain: f32, shape: FactorShape) {
        if gain > self.gain {
            *self = Self { gain, shape };
        }
    }
}

/// The families of shapes, of which a scan gives the best one each.
const POWER_FAMILY: usize = 0;
const STEP_FAMILY: usize = 1;
const HINGE_FAMILY: usize = 2;
const WINDOW_FAMILY: usize = 3;

/// What some rows add to a candidate's products. It is an array, so that one instruction adds all four lanes.
pub(super) type ScanMoments = [f32; 4];

/// The lane of g·Wr.
pub(super) const ALONG: usize = 0;
/// The lane of g²W.
pub(super) const LENGTH: usize = 1;
/// The lane of the product of gW with what is projected out.
pub(super) const PROJECTED: usize = 2;
/// The lane that counts the rows on which g is not 0.
const SUPPORT: usize = 3;

/// Each lane of [`ScanMoments`], summed under each of up to [`NUMBER_BINS`] shapes.
type ShapeMoments = [[f32; NUMBER_BINS]; 4];

/// How far the far edge of a bin lies from two other points, in spreads.
#[derive(Clone, Copy)]
struct BinStride {
    from_near_edge: f32,
    from_center: f32,
}

/// The places of a number's bins, in the form that rating needs.
#[derive(Default)]
pub(super) struct Ruler {
    /// Each of [`FactorShape::POWERS`] at each bin's centre, within ±1.
    powers: Vec<[f32; 4]>,
    /// Of each bin but the last, from the lowest up and from the highest down.
    from_lowest: Vec<BinStride>,
    from_highest: Vec<BinStride>,
    is_discrete: bool,
}

impl Ruler {
    /// `centers` and `edges` are in the variable's own units.
    pub fn new(centers: &[f64], edges: &[f64], spread: f64, is_discrete: bool) -> Self {
        let powers: Vec<[f64; 4]> = centers.iter().map(|&center| powers_of(center, centers[0] > 0.0)).collect();
        let greatest = |power: usize| powers.iter().fold(1e-300, |most, values| values[power].abs().max(most));
        let units: [f64; 4] = std::array::from_fn(greatest);
        let in_units = |values: &[f64; 4]| std::array::from_fn(|power| (values[power] / units[power]) as f32);
        let stride = |far_edge: f64, near_edge: f64, center: f64| BinStride {
            from_near_edge: ((far_edge - near_edge).abs() / spread) as f32,
            from_center: ((far_edge - center).abs() / spread) as f32,
        };
        let last = edges.len().saturating_sub(1);
        let from_lowest = (0..edges.len()).map(|i| stride(edges[i], edges[i.saturating_sub(1)], centers[i]));
        let from_highest = (0..edges.len()).rev().map(|i| stride(edges[i], edges[last.min(i + 1)], centers[i + 1]));
        Self {
            powers: powers.iter().map(in_units).collect(),
            from_lowest: from_lowest.collect(),
            from_highest: from_highest.collect(),
            is_discrete,
        }
    }

    fn bins(&self) -> usize {
        self.powers.len()
    }
}

/// A multiplier g, ready to rate the candidates g·φ(x).
pub(super) struct ShapeScan {
    rows: Vec<ScanMoments>,
    /// One over the squared length of what is projected out.
    inverse_length: f32,
    /// The residual's slope on that.
    residual_slope: f32,
}

impl ShapeScan {
    /// Where the model spans g itself, only what g·φ adds to g counts; otherwise what it adds to the intercept.
    pub fn new(multiplier: &[f32], residuals: &[f32], weights: &[f32], is_spanned: bool) -> Self {
        let shrink = magnitude(multiplier).recip();
        let mut rows = vec![[0.0; 4]; multiplier.len()];
        vectorised(
            #[inline(always)]
            || {
                for (((row, &g), &residual), &weight) in rows.iter_mut().zip(multiplier).zip(residuals).zip(weights) {
                    let g = if (g * shrink).abs() > 1e-6 { g * shrink } else { 0.0 };
                    let projected_out = if is_spanned { g } else { 1.0 };
                    let support = if g.abs() > 0.02 { 1.0 } else { 0.0 };
                    *row = [g * residual, g * g * weight, g * weight * projected_out, support];
                }
            },
        );
        if !is_spanned {
            return Self { rows, inverse_length: sum(weights).recip() as f32, residual_slope: 0.0 };
        }
        let total = total_of(&rows);
        Self { rows, inverse_length: total[LENGTH].recip(), residual_slope: total[ALONG] / total[LENGTH] }
    }

    pub fn histogram(&self, bins: &[u8]) -> [ScanMoments; SCAN_BINS] {
        // Two tables halve the waits when neighbouring rows fall in one bin.
        let mut even = [[0.0; 4]; SCAN_BINS];
        let mut odd = [[0.0; 4]; SCAN_BINS];
        vectorised(
            #[inline(always)]
            || {
                let (bin_pairs, last_bin) = bins.as_chunks::<2>();
                let (row_pairs, last_row) = self.rows.as_chunks::<2>();
                for (bins, rows) in bin_pairs.iter().zip(row_pairs) {
                    let first = usize::from(bins[0]) % SCAN_BINS;
                    let second = usize::from(bins[1]) % SCAN_BINS;
                    even[first] = add(even[first], rows[0]);
                    odd[second] = add(odd[second], rows[1]);
                }
                if let ([bin], [row]) = (last_bin, last_row) {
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
        let negative_gradient = along - self.residual_slope * projected;
        let schur_complement = length - projected * projected * self.inverse_length;
        // Without a branch, a loop over many shapes vectorises.
        let mask = u32::from(schur_complement > 1e-3 * length + 1e-30).wrapping_neg();
        let slope = f32::from_bits((negative_gradient / schur_complement).to_bits() & mask);
        (negative_gradient * slope, slope)
    }

    #[inline(always)]
    pub fn gain(&self, along: f32, length: f32, projected: f32) -> f32 {
        self.gain_and_slope(along, length, projected).0
    }

    /// The greatest gain among the shapes at `positions` that have their support, and its position.
    #[inline(always)]
    #[allow(clippy::needless_range_loop)]
    fn best_position(&self, moments: &ShapeMoments, positions: Range<usize>, support: f32) -> (f32, usize) {
        // A positive float orders as its bits do, and its lowest bits can carry the position.
        const POSITION_BITS: u32 = NUMBER_BINS as u32 - 1;
        let mut keys = [0; NUMBER_BINS];
        for i in 0..NUMBER_BINS {
            let gain = self.gain(moments[ALONG][i], moments[LENGTH][i], moments[PROJECTED][i]);
            let mask = u32::from((moments[SUPPORT][i] >= support) & (gain > 0.0)).wrapping_neg();
            keys[i] = (gain.to_bits() & !POSITION_BITS | i as u32) & mask;
        }
        let best = keys.get(positions).unwrap_or_default().iter().fold(0, |best, &key| key.max(best));
        (f32::from_bits(best & !POSITION_BITS), (best & POSITION_BITS) as usize)
    }

    /// The best shape of each family on a number: powers, steps, hinges and windows.
    pub fn best_shapes(&self, histogram: &[ScanMoments; SCAN_BINS], ruler: &Ruler, support: f32) -> [RatedShape; 4] {
        let mut best = [RatedShape { gain: 0.0, shape: FactorShape::Line }; 4];
        self.rate_powers(histogram, ruler, &mut best[POWER_FAMILY]);
        vectorised(
            #[inline(always)]
            || {
                self.rate_steps_and_hinges(histogram, ruler, support, &mut best);
                self.rate_windows(histogram, ruler, support, &mut best[WINDOW_FAMILY]);
            },
        );
        best
    }

    fn rate_powers(&self, histogram: &[ScanMoments; SCAN_BINS], ruler: &Ruler, best: &mut RatedShape) {
        let mut along = [0.0; 4];
        let mut length = [0.0; 4];
        let mut projected = [0.0; 4];
        for (moments, values) in histogram.iter().zip(&ruler.powers) {
            for (power, value) in values.iter().enumerate() {
                along[power] += value * moments[ALONG];
                length[power] += value * value * moments[LENGTH];
                projected[power] += value * moments[PROJECTED];
            }
        }
        for (power, shape) in FactorShape::POWERS.into_iter().enumerate() {
            best.keep_better(self.gain(along[power], length[power], projected[power]), shape);
        }
    }

    #[inline(always)]
    fn rate_steps_and_hinges(
        &self,
        histogram: &[ScanMoments; SCAN_BINS],
        ruler: &Ruler,
        support: f32,
        best: &mut [RatedShape; 4],
    ) {
        let bins = ruler.bins();
        for upward in [false, true] {
            let strides = if upward { &ruler.from_highest } else { &ruler.from_lowest };
            let (steps, hinges) = sweep(strides, |i| histogram[if upward { bins - 1 - i } else { i }]);
            let cut_after = |i: usize| if upward { bins - 1 - i } else { i + 1 };
            let (gain, position) = self.best_position(&steps, 0..bins - 1, support);
            best[STEP_FAMILY].keep_better(gain, FactorShape::Step { cut: cut_after(position), upward });
            let (gain, position) = self.best_position(&hinges, 0..bins - 1, support);
            best[HINGE_FAMILY].keep_better(gain, FactorShape::Hinge { cut: cut_after(position), upward });
        }
    }

    #[inline(always)]
    fn rate_windows(&self, histogram: &[ScanMoments; SCAN_BINS], ruler: &Ruler, support: f32, best: &mut RatedShape) {
        let mut windows: ShapeMoments = [[0.0; NUMBER_BINS]; 4];
        for (bin, moments) in histogram[..NUMBER_BINS].iter().enumerate() {
            put(&mut windows, bin, *moments);
        }
        for width in [1, 2, 4, 8, 16] {
            // One bin of a continuous number is too narrow to be more than noise.
            if width > 1 || ruler.is_discrete {
                let (gain, from) = self.best_position(&windows, 1..ruler.bins().saturating_sub(width), support);
                best.keep_better(gain, FactorShape::Window { from, to: from + width });
            }
            // Each window takes in the next, which doubles its width.
            for lane in &mut windows {
                let narrow = *lane;
                for (total, next) in lane.iter_mut().zip(&narrow[width..]) {
                    *total += next;
                }
            }
        }
    }
}

/// The sum of all rows, by four partial sums that do not wait for each other.
fn total_of(rows: &[ScanMoments]) -> ScanMoments {
    let (fours, rest) = rows.as_chunks::<4>();
    let mut parts = [[0.0; 4]; 4];
    for four in fours {
        parts = [add(parts[0], four[0]), add(parts[1], four[1]), add(parts[2], four[2]), add(parts[3], four[3])];
    }
    parts.iter().chain(rest).fold([0.0; 4], |total, row| add(total, *row))
}

/// The moments under a step and under a hinge that end after each bin, going one way. No sum is a difference of larger
/// ones, so `f32` holds them well.
#[inline(always)]
fn sweep(strides: &[BinStride], moments_of: impl Fn(usize) -> ScanMoments) -> (ShapeMoments, ShapeMoments) {
    let mut steps = [[0.0; NUMBER_BINS]; 4];
    let mut hinges = [[0.0; NUMBER_BINS]; 4];
    // The moments so far, weighted by 1 and by the distance to the edge, and the length weighted by its square.
    let mut flat = [0.0; 4];
    let mut ramp = [0.0; 4];
    let mut squared = 0.0;
    for (i, &BinStride { from_near_edge: width, from_center }) in strides.iter().enumerate().take(NUMBER_BINS) {
        let bin = moments_of(i);
        squared += width * (2.0 * ramp[LENGTH] + width * flat[LENGTH]) + from_center * from_center * bin[LENGTH];
        for lane in 0..4 {
            ramp[lane] += width * flat[lane] + from_center * bin[lane];
        }
        flat = add(flat, bin);
        put(&mut steps, i, flat);
        put(&mut hinges, i, [ramp[ALONG], squared, ramp[PROJECTED], flat[SUPPORT]]);
    }
    (steps, hinges)
}

#[inline(always)]
fn put(shapes: &mut ShapeMoments, position: usize, moments: ScanMoments) {
    [shapes[0][position], shapes[1][position], shapes[2][position], shapes[3][position]] = moments;
}

#[inline(always)]
fn add(a: ScanMoments, b: ScanMoments) -> ScanMoments {
    [a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]]
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Plants a curve of the numbers 1 to 20, and checks that the best shape of its family takes all its variance.
    fn best_of_family(family: usize, curve: fn(f32) -> f32) -> FactorShape {
        let bins: Vec<u8> = (0..200).map(|row| row % 20).collect();
        let centers: Vec<f64> = (1..=20).map(f64::from).collect();
        let edges: Vec<f64> = centers[..19].iter().map(|center| center + 0.5).collect();
        let ruler = Ruler::new(&centers, &edges, 5.0, false);
        let values: Vec<f32> = bins.iter().map(|&bin| curve(f32::from(bin) + 1.0)).collect();
        let mean = values.iter().sum::<f32>() / 200.0;
        let residuals: Vec<f32> = values.iter().map(|value| value - mean).collect();
        let scan = ShapeScan::new(&[1.0; 200], &residuals, &[1.0; 200], true);
        let RatedShape { gain, shape } = scan.best_shapes(&scan.histogram(&bins), &ruler, 6.0)[family];
        let squares: f32 = residuals.iter().map(|residual| residual * residual).sum();
        assert!((gain / squares - 1.0).abs() < 1e-4, "{shape:?} gains {gain} of {squares}");
        shape
    }

    #[test]
    fn each_planted_shape_is_found_with_all_its_variance() {
        use FactorShape::*;
        assert_eq!(best_of_family(POWER_FAMILY, |x| x), Line);
        assert_eq!(best_of_family(POWER_FAMILY, |x| 1.0 / x), Reciprocal);
        assert_eq!(best_of_family(HINGE_FAMILY, |x| (x - 7.5).max(0.0)), Hinge { cut: 7, upward: true });
        assert_eq!(best_of_family(HINGE_FAMILY, |x| (12.5 - x).max(0.0)), Hinge { cut: 12, upward: false });
        assert_eq!(best_of_family(WINDOW_FAMILY, |x| f32::from(x > 5.5 && x < 9.5)), Window { from: 5, to: 9 });
        // Beside an intercept, a step is the same either way.
        assert!(matches!(best_of_family(STEP_FAMILY, |x| f32::from(x < 3.5)), Step { cut: 3, .. }));
    }
}
