//! What a smooth effect of one aggregate would add to a model, from histograms.

use super::binned::{Binned, PerSlot, SLOTS};
use crate::objective::Derivatives;
use crate::table::{Matrix, stats};
use crate::vector::{add_scaled, dot};

/// The nats that each further shape of an effect must gain.
const SHAPE_NATS: f64 = 1.0;
/// The sets of rows that are the cases of ε-lexicase survival.
pub(super) const CASES: usize = 12;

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
            let mut remainder = Remainder { left, rows: rows.to_vec(), basis: Vec::new() };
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
        for (&row, value) in self.rows.iter().zip(weighted(&feature)) {
            self.left[row as usize].negative_gradient -= (score * value) as f32;
        }
        self.basis.push(feature);
    }

    /// The values of an effect that is made of those shapes that pay. Gram-Schmidt makes each independent of the
    /// earlier ones, so their gains add up.
    ///
    /// They are not made independent of the model's features. The slight difference between two aggregates that cancel
    /// would then gain as much as anything new.
    fn effect(&self, binned: &Binned, gain: &mut Gain) -> PerSlot {
        let of_cases = self.histograms(&binned.slots);
        let total = |part: fn(&Left) -> f32| -> PerSlot {
            std::array::from_fn(|slot| of_cases.iter().map(|case| f64::from(part(&case[slot]))).sum())
        };
        let negative_gradients = total(|left| left.negative_gradient);
        let curvatures = total(|left| left.curvature);
        let product =
            |a: &PerSlot, b: &PerSlot| (0..SLOTS).map(|slot| a[slot] * b[slot] * curvatures[slot]).sum::<f64>();

        let mut independent: Vec<PerSlot> = Vec::new();
        let mut values = [0.0; SLOTS];
        let mut nats = 0.0;
        for whole in binned.shapes(&curvatures) {
            let mean = stats::mean(&whole, Some(&curvatures));
            let mut shape = whole.map(|value| value - mean);
            for earlier in &independent {
                let overlap = product(&shape, earlier);
                add_scaled(&mut shape, -overlap, earlier);
            }
            let new = product(&shape, &shape);
            if !new.is_finite() || new <= 1e-10 * product(&whole, &whole) {
                continue;
            }
            let shape = shape.map(|value| value / new.sqrt());
            let score = dot(&shape, &negative_gradients);
            if 0.5 * score * score > SHAPE_NATS {
                nats += 0.5 * score * score;
                gain.nats += 0.5 * score * score - SHAPE_NATS;
                add_scaled(&mut values, score, &shape);
                independent.push(shape);
            }
        }
        for (gained, histogram) in gain.of_cases.iter_mut().zip(&of_cases) {
            let first_order =
                histogram.iter().zip(&values).map(|(left, value)| f64::from(left.negative_gradient) * value);
            *gained += (first_order.sum::<f64>() - nats / CASES as f64) as f32;
        }
        values
    }

    /// The sums in each slot, for each case. Cases take turns with the rows, so that no sum waits for the previous one.
    fn histograms(&self, slots: &[u8]) -> [[Left; SLOTS]; CASES] {
        let mut of_cases = [[Left::default(); SLOTS]; CASES];
        for rows in self.rows.chunks(CASES) {
            for (histogram, &row) in of_cases.iter_mut().zip(rows) {
                let left = self.left[row as usize];
                let sums = &mut histogram[usize::from(slots[row as usize])];
                sums.negative_gradient += left.negative_gradient;
                sums.curvature += left.curvature;
            }
        }
        of_cases
    }
}
