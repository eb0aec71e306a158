//! What a smooth effect of one aggregate would gain against the residuals, from a histogram.

use crate::objective::Derivatives;
use crate::table::{evenly_spaced, stats};

/// The bins of the numbers. One more holds the missing values.
const BINS: usize = 16;
const SLOTS: usize = BINS + 1;
/// The values from which the edges of the bins are taken.
const SAMPLED_VALUES: usize = 400;
/// The nats that each further shape of an effect must gain.
const SHAPE_NATS: f64 = 1.0;
/// The stretches of rows that are the cases of ε-lexicase survival.
pub(super) const CASES: usize = 12;

type PerSlot = [f64; SLOTS];

/// An aggregate's slot on each sampled row.
pub(super) struct Binned {
    slots: Vec<u8>,
    /// The mean value in each slot.
    centers: PerSlot,
}

impl Binned {
    pub fn new(values: &[f64]) -> Self {
        let mut sampled = stats::sorted(&evenly_spaced(values, SAMPLED_VALUES));
        if sampled.first() == sampled.last() {
            // A rare value may have been missed.
            sampled = stats::sorted(values);
        }
        let mut edges = [f64::INFINITY; BINS - 1];
        for (edge, found) in edges.iter_mut().zip(stats::bin_edges(&sampled, BINS)) {
            *edge = found;
        }
        let slot_of = |&value: &f64| {
            if value.is_nan() { BINS as u8 } else { edges.iter().map(|&edge| u8::from(value > edge)).sum() }
        };
        let mut sums = [0.0; SLOTS];
        let mut counts = [0.0_f64; SLOTS];
        for value in &sampled {
            sums[slot_of(value) as usize] += value;
            counts[slot_of(value) as usize] += 1.0;
        }
        let centers = std::array::from_fn(|slot| sums[slot] / counts[slot].max(1.0));
        Self { slots: values.iter().map(slot_of).collect(), centers }
    }
}

/// What a model leaves of each sampled row, in units in which a gain is in nats.
#[derive(Clone, Copy, Default)]
pub(super) struct Left {
    pub negative_gradient: f32,
    pub curvature: f32,
}

/// One list for each linear predictor. A row that the scout may not read has zeros.
pub(super) struct Residuals(pub Vec<Vec<Left>>);

/// The fitted effect of an aggregate.
pub(super) struct Effect {
    /// For each linear predictor, its value in each slot.
    values: Vec<PerSlot>,
    /// The nats that it gains, less those of its shapes.
    pub gain: f64,
    /// The nats that it gains on each case.
    pub of_cases: [f32; CASES],
}

impl Residuals {
    /// From the derivatives on these `rows`, of so many that were sampled.
    pub fn new(derivatives: &Derivatives, rows: &[u32], sampled: usize) -> Self {
        let Derivatives { gradients, hessians, .. } = derivatives;
        let squares: f64 = gradients.values().iter().map(|gradient| gradient * gradient).sum();
        let dispersion = (squares / hessians.values().iter().sum::<f64>()).max(f64::MIN_POSITIVE);
        let mut outputs = Vec::new();
        for (gradients, hessians) in gradients.columns().zip(hessians.columns()) {
            // The unit of the linear predictor is free, so the curvatures are brought to about 1.
            let unit = stats::mean(hessians, None).max(f64::MIN_POSITIVE);
            let gradient_unit = (unit * dispersion).sqrt().max(f64::MIN_POSITIVE);
            let mut left = vec![Left::default(); sampled];
            for ((&row, gradient), hessian) in rows.iter().zip(gradients).zip(hessians) {
                let negative_gradient = (-gradient / gradient_unit) as f32;
                left[row as usize] = Left { negative_gradient, curvature: (hessian / unit) as f32 };
            }
            outputs.push(left);
        }
        Self(outputs)
    }

    pub fn effect(&self, binned: &Binned) -> Effect {
        let mut effect = Effect { values: Vec::new(), gain: 0.0, of_cases: [0.0; CASES] };
        for left in &self.0 {
            let of_cases = histograms(left, binned);
            let total = |part: fn(&Left) -> f32| -> PerSlot {
                std::array::from_fn(|slot| of_cases.iter().map(|case| f64::from(part(&case[slot]))).sum())
            };
            let (values, gain) = smooth(&total(|left| left.negative_gradient), &total(|left| left.curvature), binned);
            for (gained, histogram) in effect.of_cases.iter_mut().zip(&of_cases) {
                let of_slot = |(left, &value): (&Left, &f64)| {
                    value as f32 * (left.negative_gradient - 0.5 * left.curvature * value as f32)
                };
                *gained += histogram.iter().zip(&values).map(of_slot).sum::<f32>();
            }
            effect.values.push(values);
            effect.gain += gain;
        }
        effect
    }

    /// Takes the effect of an aggregate out, by the quadratic expansion of the loss.
    pub fn remove(&mut self, binned: &Binned) {
        for (values, left) in self.effect(binned).values.iter().zip(&mut self.0) {
            for (left, &slot) in left.iter_mut().zip(&binned.slots) {
                left.negative_gradient -= left.curvature * values[slot as usize] as f32;
            }
        }
    }
}

/// The sums in each slot, for each case. Cases take turns with the rows, so that no sum waits for the previous one.
fn histograms(left: &[Left], binned: &Binned) -> [[Left; SLOTS]; CASES] {
    let mut of_cases = [[Left::default(); SLOTS]; CASES];
    for (left, slots) in left.chunks(CASES).zip(binned.slots.chunks(CASES)) {
        for ((histogram, left), &slot) in of_cases.iter_mut().zip(left).zip(slots) {
            let sums = &mut histogram[usize::from(slot).min(BINS)];
            sums.negative_gradient += left.negative_gradient;
            sums.curvature += left.curvature;
        }
    }
    of_cases
}

/// The values and the gain of an effect that is made of those shapes that pay: a gap, a slope by rank, a slope by
/// value and a bend. Gram-Schmidt makes each independent of the earlier ones, so their gains add up.
fn smooth(negative_gradients: &PerSlot, curvatures: &PerSlot, binned: &Binned) -> (PerSlot, f64) {
    let mut below = 0.0;
    let ranks: PerSlot = std::array::from_fn(|slot| {
        below += curvatures[slot];
        below - 0.5 * curvatures[slot]
    });
    let is_missing = std::array::from_fn(|slot| f64::from(slot == BINS));
    let shapes = [[1.0; SLOTS], is_missing, ranks, binned.centers, ranks.map(|rank| rank * rank)];
    let product = |a: &PerSlot, b: &PerSlot| (0..SLOTS).map(|slot| curvatures[slot] * a[slot] * b[slot]).sum::<f64>();
    let mut basis: Vec<PerSlot> = Vec::with_capacity(shapes.len());
    let mut values = [0.0; SLOTS];
    let mut gain = 0.0;
    for mut shape in shapes {
        let whole = product(&shape, &shape);
        for earlier in &basis {
            let overlap = product(&shape, earlier);
            shape = std::array::from_fn(|slot| shape[slot] - overlap * earlier[slot]);
        }
        let new = product(&shape, &shape);
        if !new.is_finite() || new <= 1e-12 * whole {
            continue;
        }
        let shape = shape.map(|value| value / new.sqrt());
        let score: f64 = shape.iter().zip(negative_gradients).map(|(value, gradient)| value * gradient).sum();
        if !basis.is_empty() && 0.5 * score * score > SHAPE_NATS {
            gain += 0.5 * score * score - SHAPE_NATS;
            values = std::array::from_fn(|slot| values[slot] + score * shape[slot]);
        }
        basis.push(shape);
    }
    (values, gain)
}
