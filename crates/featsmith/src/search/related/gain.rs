//! What a smooth effect of one aggregate would add to a model, from histograms.

use super::binned::{Binned, PerSlot, SLOTS};
use crate::objective::Derivatives;
use crate::table::{Matrix, stats};
use crate::eval::vectorised;
use crate::vector::{add_scaled, dot};

/// The nats that each further shape of an effect must gain.
const SHAPE_NATS: f64 = 1.0;
/// The share of what a shape has in common with the model's features that still counts as its own. Without it, the
/// slight difference between two aggregates that cancel would gain as much as anything new.
const SHARED: f64 = 0.05;
/// The sets of rows that are the cases of ε-lexicase survival.
pub(super) const CASES: usize = 12;
/// The numbers that are added at once.
const LANES: usize = 8;

/// What a model leaves of one sampled row, in units in which a gain is in nats.
#[derive(Clone, Copy, Default)]
pub(super) struct Left {
    pub negative_gradient: f32,
    pub curvature: f32,
}

/// What a model leaves of one linear predictor.
pub(super) struct Remainder {
    /// For each sampled row. One that the scout may not read has zeros.
    pub left: Vec<Left>,
    /// The rows that it may read.
    rows: Vec<u32>,
    /// The model's features on those, made orthonormal under the curvatures.
    basis: Vec<Vec<f64>>,
    /// The same times the curvatures, in sets of [`LANES`] features.
    weighted: Vec<Vec<[f32; LANES]>>,
}

/// One for each linear predictor.
pub(super) struct Residuals(pub Vec<Remainder>);

/// What an aggregate would gain.
#[derive(Default)]
pub(super) struct Gain {
    /// In nats, less those of its shapes.
    pub nats: f64,
    /// The nats on each case.
    pub of_cases: [f32; CASES],
}

impl Residuals {
    /// From the derivatives and the `features` of a model on these `rows`, of so many that were sampled.
    pub fn new(derivatives: &Derivatives, features: &Matrix, rows: &[u32], sampled: usize) -> Self {
        let Derivatives { gradients, hessians, .. } = derivatives;
        let squares = dot(gradients.values(), gradients.values());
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
            let mut remainder = Remainder { left, rows: rows.to_vec(), basis: Vec::new(), weighted: Vec::new() };
            remainder.add_feature(vec![1.0; rows.len()]);
            for feature in features.columns() {
                remainder.add_feature(feature.to_vec());
            }
            outputs.push(remainder);
        }
        Self(outputs)
    }

    pub fn gain(&self, binned: &Binned) -> Gain {
        let mut gain = Gain::default();
        for remainder in &self.0 {
            remainder.effect(binned, &mut gain);
        }
        gain
    }

    /// Makes the effect of an aggregate one more of the model's features.
    pub fn add(&mut self, binned: &Binned) {
        for remainder in &mut self.0 {
            let values = remainder.effect(binned, &mut Gain::default());
            let feature = remainder.rows.iter().map(|&row| values[usize::from(binned.slots[row as usize])]).collect();
            remainder.add_feature(feature);
        }
    }
}

impl Remainder {
    /// Takes what a feature explains out of the gradients, by the quadratic expansion of the loss.
    fn add_feature(&mut self, mut feature: Vec<f64>) {
        let curvatures: Vec<f64> = self.rows.iter().map(|&row| self.left[row as usize].curvature.into()).collect();
        let weighted = |values: &[f64]| -> Vec<f64> { values.iter().zip(&curvatures).map(|(a, b)| a * b).collect() };
        let whole = weighted(&feature);
        let squared_length = dot(&whole, &feature);
        for earlier in &self.basis {
            add_scaled(&mut feature, -dot(&whole, earlier), earlier);
        }
        let new = dot(&weighted(&feature), &feature);
        if !new.is_finite() || new <= 1e-12 * squared_length {
            return;
        }
        feature.iter_mut().for_each(|value| *value /= new.sqrt());

        let gradients = self.rows.iter().map(|&row| f64::from(self.left[row as usize].negative_gradient));
        let score: f64 = gradients.zip(&feature).map(|(gradient, value)| gradient * value).sum();
        let lane = self.basis.len() % LANES;
        if lane == 0 {
            self.weighted.push(vec![[0.0; LANES]; self.rows.len()]);
        }
        let lanes = self.weighted.last_mut().expect("there is a set for each feature");
        for ((&row, value), lanes) in self.rows.iter().zip(weighted(&feature)).zip(lanes) {
            self.left[row as usize].negative_gradient -= (score * value) as f32;
            lanes[lane] = value as f32;
        }
        self.basis.push(feature);
    }

    /// The values of an effect that is made of those shapes that pay. Gram-Schmidt makes each independent of the
    /// model's features and of the earlier shapes, so their gains add up.
    fn effect(&self, binned: &Binned, gain: &mut Gain) -> PerSlot {
        let slots: Vec<u8> = self.rows.iter().map(|&row| binned.slots[row as usize]).collect();
        let of_cases = self.histograms(&slots);
        let total = |part: fn(&Left) -> f32| -> PerSlot {
            std::array::from_fn(|slot| of_cases.iter().map(|case| f64::from(part(&case[slot]))).sum())
        };
        let negative_gradients = total(|left| left.negative_gradient);
        let curvatures = total(|left| left.curvature);
        let overlaps = self.overlaps(&slots);
        // The product of a shape with each slot, after the features have been taken out of both.
        let products = |shape: &PerSlot| {
            let mut products: PerSlot = std::array::from_fn(|slot| curvatures[slot] * shape[slot]);
            for overlap in &overlaps[1..] {
                let shared = (1.0 - crate::search::related::knob("shared", SHARED)) * dot(overlap, shape);
                products = std::array::from_fn(|slot| products[slot] - shared * overlap[slot]);
            }
            products
        };

        let mut independent: Vec<(PerSlot, PerSlot)> = Vec::new();
        let mut values = [0.0; SLOTS];
        let mut nats = 0.0;
        for shape in binned.shapes(&curvatures) {
            let mean = stats::mean(&shape, Some(&curvatures));
            let whole = dot(&shape.map(|value| value * value), &curvatures);
            let mut shape = shape.map(|value| value - mean);
            for (earlier, its_products) in &independent {
                let overlap = dot(&shape, its_products);
                shape = std::array::from_fn(|slot| shape[slot] - overlap * earlier[slot]);
            }
            let own_products = products(&shape);
            let new = dot(&own_products, &shape);
            if !new.is_finite() || new <= 1e-10 * whole {
                continue;
            }
            let score = dot(&shape, &negative_gradients) / new.sqrt();
            if 0.5 * score * score > SHAPE_NATS {
                let shape = shape.map(|value| value / new.sqrt());
                nats += 0.5 * score * score;
                gain.nats += 0.5 * score * score - SHAPE_NATS;
                values = std::array::from_fn(|slot| values[slot] + score * shape[slot]);
                independent.push((shape, own_products.map(|product| product / new.sqrt())));
            }
        }
        for (gained, histogram) in gain.of_cases.iter_mut().zip(&of_cases) {
            let first_order = histogram.iter().zip(&values).map(|(left, value)| f64::from(left.negative_gradient) * value);
            *gained += (first_order.sum::<f64>() - nats / CASES as f64) as f32;
        }
        values
    }

    /// The sums in each slot, for each case. Cases take turns with the rows, so that no sum waits for the previous one.
    fn histograms(&self, slots: &[u8]) -> [[Left; SLOTS]; CASES] {
        let mut of_cases = [[Left::default(); SLOTS]; CASES];
        for (rows, slots) in self.rows.chunks(CASES).zip(slots.chunks(CASES)) {
            for ((histogram, &row), &slot) in of_cases.iter_mut().zip(rows).zip(slots) {
                let left = self.left[row as usize];
                let sums = &mut histogram[usize::from(slot)];
                sums.negative_gradient += left.negative_gradient;
                sums.curvature += left.curvature;
            }
        }
        of_cases
    }

    /// The product of each of the model's features with each slot. The constant comes first.
    fn overlaps(&self, slots: &[u8]) -> Vec<PerSlot> {
        let mut overlaps = Vec::with_capacity(self.weighted.len() * LANES);
        for lanes in &self.weighted {
            let mut sums = [[0.0_f32; LANES]; SLOTS];
            vectorised(
                #[inline(always)]
                || {
                    for (lanes, &slot) in lanes.iter().zip(slots) {
                        let sums = &mut sums[usize::from(slot)];
                        *sums = std::array::from_fn(|lane| sums[lane] + lanes[lane]);
                    }
                },
            );
            overlaps.extend((0..LANES).map(|lane| sums.map(|sums| f64::from(sums[lane]))));
        }
        overlaps.truncate(self.basis.len().max(1));
        overlaps.resize(overlaps.len().max(1), [0.0; SLOTS]);
        overlaps
    }
}
