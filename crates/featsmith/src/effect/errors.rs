//! The standard errors of a fitted linear predictor's effects, with its features taken as given.

use super::basis::Basis;
use crate::eval::{Tape, keys};
use crate::formula::{Formula, Slots};
use crate::linear::Cholesky;
use crate::linear::vector::dot;
use crate::table::{Data, Matrix, stats};
use crate::threads::each;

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
}

/// A feature with a free coefficient for each slot.
struct Block {
    basis: Basis,
    /// The mean square of its effects; `None` for a closed form, which has no prior.
    mean_square: Option<f64>,
    /// What each coefficient adds to the intercept of the features as they are stated.
    in_base: Vec<f64>,
    /// Whether its effects are stated against their mean on the rows, which `in_base` then gives.
    is_centred: bool,
    /// Of a closed form, which is standardised.
    spread: f64,
    is_joint: bool,
}

impl Block {
    fn new(given: &Given, data: &Data) -> Self {
        let (rows, mut tape) = (data.rows(), Tape::default());
        let Some((slots, factor)) = given.formula.slots().filter(|own| own.0.are_effects()) else {
            let (mean, spread) = stats::mean_and_spread(given.values, None);
            let spread = if spread > 0.0 { spread } else { 1.0 };
            let basis = Basis::constant(rows).times(given.values.iter().map(|value| (value - mean) / spread));
            return Self { basis, in_base: vec![-mean / spread], spread, ..Self::intercept(0) };
        };
        let (values, is_centred) = (slots.values(), factor.is_none());
        let (mut basis, is_joint) = match &slots {
            Slots::Spline(spline) => {
                let sides = spline.sides.iter().map(|side| (side.size(), tape.places(side, data, 0..rows).into()));
                (Basis::of_places(&sides.collect::<Vec<_>>()), spline.sides.len() == 1)
            }
            Slots::Table(table) => {
                let cell = |key| table.cells.binary_search_by_key(&key, |cell| cell.key).ok();
                let slot = |key: Option<u64>| Some(key.and_then(cell).unwrap_or(table.cells.len()) as u32);
                let slots = keys(&table.axes, data, 0..rows).into_iter().map(slot);
                (Basis::of_cells(values.len(), slots), values.len() <= MOST_JOINT_SLOTS)
            }
        };
        let (mut in_base, mut spread) = (basis.totals(&vec![f64::from(is_centred) / rows as f64; rows]), 1.0);
        if let Some(factor) = factor {
            let factors: Vec<f64> = tape.column(&factor, data);
            let factors: Vec<f64> = factors.into_iter().map(|own| if own.is_finite() { own } else { 0.0 }).collect();
            spread = factors.iter().fold(f64::MIN_POSITIVE, |most: f64, own| most.max(own.abs()));
            (basis, in_base) = (basis.times(factors.iter().map(|own| own / spread)), vec![0.0; values.len()]);
        }
        let mean_square = Some((given.coef * spread).powi(2) * dot(&values, &values) / values.len() as f64);
        Self { basis, mean_square, in_base, is_centred, spread, is_joint }
    }

    fn intercept(rows: usize) -> Self {
        let basis = Basis::constant(rows);
        Self { basis, mean_square: None, in_base: vec![1.0], is_centred: false, spread: 1.0, is_joint: true }
    }

    /// The precision of its prior, over that of the noise, given the sum of its slots' curvatures.
    fn ridge(&self, curvature: f64, dispersion: f64) -> f64 {
        let usual = self.basis.slots as f64 / curvature;
        self.mean_square.map_or(LEAST_RIDGE * curvature, |own| (own / dispersion + VAGUENESS * usual).recip())
    }
}

/// The standard error of the intercept, and for each feature that of each slot's effect or of its one coefficient.
/// `curvatures` are the rows' weighted Hessians.
pub fn standard_errors(features: &[Given], data: &Data, curvatures: &[f64], dispersion: f64) -> (f64, Vec<Vec<f64>>) {
    let blocks: Vec<Block> = each(features, |given| Block::new(given, data));
    let intercept = Block::intercept(data.rows());
    let joint: Vec<&Block> = [&intercept].into_iter().chain(blocks.iter().filter(|block| block.is_joint)).collect();
    let (base, together) = variances(&joint, curvatures, dispersion);
    let mut together = together.into_iter().skip(1);
    let own = |(block, given): (&Block, &Given)| {
        let variances = if block.is_joint {
            together.next().unwrap_or_default()
        } else if given.formula.splines().next().is_some() {
            variances(&[&intercept, block], curvatures, dispersion).1.swap_remove(1)
        } else {
            let diagonal = block.basis.diagonal(curvatures);
            let ridge = block.ridge(diagonal.iter().sum(), dispersion);
            diagonal.into_iter().map(|own| (own + ridge).recip()).collect()
        };
        variances.into_iter().map(|variance| (dispersion * variance.max(0.0)).sqrt() / block.spread).collect()
    };
    ((dispersion * base.max(0.0)).sqrt(), blocks.iter().zip(features).map(own).collect())
}

/// The variances of the intercept and of each block's effects, over the dispersion.
fn variances(blocks: &[&Block], curvatures: &[f64], dispersion: f64) -> (f64, Vec<Vec<f64>>) {
    let start = |end: &mut usize, block: &&Block| Some(std::mem::replace(end, *end + block.basis.slots));
    let starts: Vec<usize> = blocks.iter().scan(0, start).collect();
    let in_base: Vec<f64> = blocks.iter().flat_map(|block| block.in_base.iter().copied()).collect();
    let (size, mut gram) = (in_base.len(), Matrix::zeros(in_base.len(), in_base.len()));
    for (i, block) in blocks.iter().enumerate() {
        let products = each(&blocks[..=i], |other| block.basis.cross(&other.basis, curvatures));
        for (product, &first) in products.iter().zip(&starts) {
            for (at, column) in product.columns().enumerate() {
                gram.column_mut(first + at)[starts[i]..][..column.len()].copy_from_slice(column);
            }
        }
        let own = starts[i]..starts[i] + block.basis.slots;
        let ridge = block.ridge(own.clone().map(|at| gram.at(at, at)).sum(), dispersion);
        own.for_each(|at| gram.column_mut(at)[at] += ridge);
    }
    let inverse = Cholesky::new(size, 1e-14, |i, j| gram.at(i, j)).inverse();
    let row = |i: usize, first: usize| &inverse[i * size + first..(i + 1) * size];
    let of_block = |(block, &first): (&&Block, &usize)| {
        // An effect is stated against the mean wᵀθ, so its variance is Cᵢᵢ − 2(Cw)ᵢ + wᵀCw.
        let slots = block.basis.slots;
        let with_mean = |i: usize| f64::from(block.is_centred) * dot(&row(first + i, first)[..slots], &block.in_base);
        let with_mean: Vec<f64> = (0..slots).map(with_mean).collect();
        let of_mean = dot(&with_mean, &block.in_base);
        (0..slots).map(|i| row(first + i, first)[i] - 2.0 * with_mean[i] + of_mean).collect()
    };
    let base = (0..size).map(|i| in_base[i] * dot(row(i, 0), &in_base)).sum();
    (base, blocks.iter().zip(&starts).map(of_block).collect())
}
