//! The standard errors of a fitted linear predictor's effects, with its features taken as given.

use super::basis::Basis;
use crate::eval::Tape;
use crate::formula::{Formula, Slots};
use crate::linear::Cholesky;
use crate::table::{Data, Matrix, stats};
use crate::threads::each;
use crate::vector::dot;

/// A table of more slots, like a surface, has its errors with the other features' values held still.
const MOST_JOINT_SLOTS: usize = 100;
/// The prior variance of a slot is its feature's mean square, plus this many times the sampling variance of a usual
/// slot. That leaves errors all but classical where there are rows, and finite where there are none.
const VAGUENESS: f64 = 20.0;
/// The ridge on a closed form, as a share of its curvature, which keeps the error of a copy finite.
const LEAST_RIDGE: f64 = 1e-10;

/// One feature of a linear predictor.
pub struct Given<'a> {
    /// The feature.
    pub formula: &'a Formula,
    /// Its values on the rows.
    pub values: &'a [f64],
    /// Its coefficient.
    pub coef: f64,
    /// The slot against which its effects are stated, if that is not their mean.
    pub base: Option<usize>,
}

/// A feature with a free coefficient for each slot.
struct FeatureBlock {
    basis: Basis,
    /// The mean square of its effects; `None` for a closed form, which has no prior.
    mean_square: Option<f64>,
    /// What each coefficient adds to the intercept of the features as they are stated.
    in_intercept: Vec<f64>,
    /// Whether its effects are stated against their mean on the rows or a base, which `in_intercept` then gives.
    is_centred: bool,
    /// What its closed form has been divided by.
    scale: f64,
    is_joint: bool,
}

impl FeatureBlock {
    fn new(given: &Given, data: &Data) -> Self {
        match given.formula.slots() {
            Some((slots, factor)) if slots.are_effects() => Self::of_slots(&slots, factor, given, data),
            _ => Self::of_closed_form(given.values, data.rows()),
        }
    }

    fn intercept(rows: usize) -> Self {
        let basis = Basis::constant(rows);
        Self { basis, mean_square: None, in_intercept: vec![1.0], is_centred: false, scale: 1.0, is_joint: true }
    }

    /// It is standardised.
    fn of_closed_form(values: &[f64], rows: usize) -> Self {
        let (mean, spread) = stats::mean_and_spread(values, None);
        let scale = if spread > 0.0 { spread } else { 1.0 };
        let basis = Basis::constant(rows).times(values.iter().map(|value| (value - mean) / scale));
        Self { basis, mean_square: None, in_intercept: vec![-mean / scale], is_centred: false, scale, is_joint: true }
    }

    /// A curve, surface or table, times any closed `factor`.
    fn of_slots(slots: &Slots, factor: Option<Formula>, given: &Given, data: &Data) -> Self {
        let rows = data.rows();
        let values = slots.values();
        let mut tape = Tape::default();
        let mut basis = match slots {
            Slots::Spline(spline) => {
                let sides = spline.sides.iter().map(|side| (side.size(), tape.places(side, data, 0..rows).into()));
                Basis::of_places(&sides.collect::<Vec<_>>())
            }
            Slots::Bands(_) | Slots::Table(_) => {
                Basis::of_cells(values.len(), tape.slots(slots, data).into_iter().map(|slot| Some(slot as u32)))
            }
        };
        let is_joint = match slots {
            Slots::Spline(spline) => spline.sides.len() == 1,
            Slots::Bands(_) | Slots::Table(_) => values.len() <= MOST_JOINT_SLOTS,
        };
        let is_centred = factor.is_none();
        let in_intercept = match given.base {
            None if is_centred => basis.totals(&vec![1.0 / rows as f64; rows]),
            base => (0..values.len()).map(|slot| f64::from(base == Some(slot))).collect(),
        };
        let mut scale = 1.0;
        if let Some(factor) = factor {
            let mut factors: Vec<f64> = tape.column(&factor, data);
            for value in &mut factors {
                if !value.is_finite() {
                    *value = 0.0;
                }
            }
            scale = factors.iter().fold(f64::MIN_POSITIVE, |largest: f64, value| largest.max(value.abs()));
            basis = basis.times(factors.iter().map(|value| value / scale));
        }
        let mean_square = (given.coef * scale).powi(2) * dot(&values, &values) / values.len() as f64;
        Self { basis, mean_square: Some(mean_square), in_intercept, is_centred, scale, is_joint }
    }

    /// The precision of its prior, over that of the noise, given the sum of its slots' curvatures.
    fn ridge(&self, curvature: f64, dispersion: f64) -> f64 {
        let Some(mean_square) = self.mean_square else { return LEAST_RIDGE * curvature };
        let usual_variance = self.basis.slots as f64 / curvature;
        (mean_square / dispersion + VAGUENESS * usual_variance).recip()
    }

    /// The variances of a large table's cells over the dispersion, with all else held still.
    fn cell_variances(&self, curvatures: &[f64], dispersion: f64) -> Vec<f64> {
        let diagonal = self.basis.diagonal(curvatures);
        let ridge = self.ridge(diagonal.iter().sum(), dispersion);
        diagonal.into_iter().map(|curvature| (curvature + ridge).recip()).collect()
    }
}

/// The standard error of the intercept, and for each feature that of each slot's effect or of its one coefficient.
/// `curvatures` are the rows' weighted Hessians.
pub fn standard_errors(features: &[Given], data: &Data, curvatures: &[f64], dispersion: f64) -> (f64, Vec<Vec<f64>>) {
    let blocks = each(features, |given| FeatureBlock::new(given, data));
    let intercept = FeatureBlock::intercept(data.rows());
    let mut joint_blocks = vec![&intercept];
    joint_blocks.extend(blocks.iter().filter(|block| block.is_joint));
    let joint = joint_variances(&joint_blocks, curvatures, dispersion);
    let mut of_joint_features = joint.of_blocks.into_iter().skip(1);
    let standard_error = |variance: f64| (dispersion * variance.max(0.0)).sqrt();
    let mut errors = Vec::with_capacity(features.len());
    for (block, given) in blocks.iter().zip(features) {
        let variances = if block.is_joint {
            of_joint_features.next().unwrap_or_default()
        } else if given.formula.splines().next().is_some() {
            joint_variances(&[&intercept, block], curvatures, dispersion).of_blocks.swap_remove(1)
        } else {
            block.cell_variances(curvatures, dispersion)
        };
        errors.push(variances.into_iter().map(|variance| standard_error(variance) / block.scale).collect());
    }
    (standard_error(joint.of_intercept), errors)
}

/// The variances, over the dispersion, of blocks that are estimated together.
struct JointVariances {
    /// That of the intercept of the features as they are stated.
    of_intercept: f64,
    /// Those of each block's effects.
    of_blocks: Vec<Vec<f64>>,
}

fn joint_variances(blocks: &[&FeatureBlock], curvatures: &[f64], dispersion: f64) -> JointVariances {
    let mut starts = Vec::with_capacity(blocks.len());
    let mut end = 0;
    for block in blocks {
        starts.push(end);
        end += block.basis.slots;
    }
    let in_intercept: Vec<f64> = blocks.iter().flat_map(|block| block.in_intercept.iter().copied()).collect();
    let size = in_intercept.len();
    let gram = penalised_gram(blocks, &starts, size, curvatures, dispersion);
    let covariance = Cholesky::new(size, 1e-14, |i, j| gram.at(i, j)).inverse();
    let covariance_row = |row: usize| &covariance[row * size..(row + 1) * size];
    let mut of_blocks = Vec::with_capacity(blocks.len());
    for (block, &start) in blocks.iter().zip(&starts) {
        // An effect is stated against the mean wᵀθ, so its variance is Cᵢᵢ − 2(Cw)ᵢ + wᵀCw.
        let slots = block.basis.slots;
        let block_row = |slot: usize| &covariance_row(start + slot)[start..start + slots];
        let with_mean = |slot: usize| f64::from(block.is_centred) * dot(block_row(slot), &block.in_intercept);
        let with_mean: Vec<f64> = (0..slots).map(with_mean).collect();
        let of_mean = dot(&with_mean, &block.in_intercept);
        of_blocks.push((0..slots).map(|slot| block_row(slot)[slot] - 2.0 * with_mean[slot] + of_mean).collect());
    }
    let of_intercept = (0..size).map(|row| in_intercept[row] * dot(covariance_row(row), &in_intercept)).sum();
    JointVariances { of_intercept, of_blocks }
}

/// The blocks' Gram matrix with their ridges. Blocks above the diagonal are left at zero.
fn penalised_gram(
    blocks: &[&FeatureBlock],
    starts: &[usize],
    size: usize,
    curvatures: &[f64],
    dispersion: f64,
) -> Matrix {
    let mut gram = Matrix::zeros(size, size);
    for (position, block) in blocks.iter().enumerate() {
        let start = starts[position];
        let products = each(&blocks[..=position], |other| block.basis.cross(&other.basis, curvatures));
        for (product, &other_start) in products.iter().zip(starts) {
            for (other_slot, column) in product.columns().enumerate() {
                gram.column_mut(other_start + other_slot)[start..start + column.len()].copy_from_slice(column);
            }
        }
        let span = start..start + block.basis.slots;
        let trace = span.clone().map(|slot| gram.at(slot, slot)).sum();
        let ridge = block.ridge(trace, dispersion);
        for slot in span {
            gram.column_mut(slot)[slot] += ridge;
        }
    }
    gram
}
