//! How rows touch an effect's slots. A row touches one slot of a table, two of a curve and four of a surface, so the
//! products of two effects take one pass over the rows, whatever their sizes.

use std::rc::Rc;

use crate::eval::vectorised;
use crate::formula::Place;
use crate::table::Matrix;

/// A sparse matrix B with a column for each slot.
pub struct Basis {
    pub slots: usize,
    /// How far past its first slot each of a row's slots lies.
    corners: Vec<usize>,
    first: Vec<u32>,
    weights: Vec<[f32; 4]>,
}

/// Calls a method with the number of corners as a constant, so that its inner loop is unrolled.
macro_rules! by_corners {
    ($basis:expr, $method:ident($($argument:expr),*)) => {
        vectorised(#[inline(always)] || match $basis.corners.len() {
            1 => $basis.$method::<1>($($argument),*),
            2 => $basis.$method::<2>($($argument),*),
            _ => $basis.$method::<4>($($argument),*),
        })
    };
}

impl Basis {
    /// Each row lies in one slot, or in none.
    pub fn of_cells(slots: usize, cells: impl Iterator<Item = Option<u32>>) -> Self {
        let (first, weights) =
            cells.map(|cell| (cell.unwrap_or(0), [f32::from(cell.is_some()), 0.0, 0.0, 0.0])).unzip();
        Self { slots, corners: vec![0], first, weights }
    }

    /// Every row lies in the one slot.
    pub fn constant(rows: usize) -> Self {
        Self::of_cells(1, std::iter::repeat_n(Some(0), rows))
    }

    /// Each of one or two sides is its number of slots, and each row's place on it.
    pub fn of_places(sides: &[(usize, Rc<[Place]>)]) -> Self {
        let (size, places) = &sides[0];
        let Some((stride, across)) = sides.get(1) else {
            let row = |&(slot, share): &Place| (slot as u32, [1.0 - share as f32, share as f32, 0.0, 0.0]);
            let (first, weights) = places.iter().map(row).unzip();
            return Self { slots: *size, corners: vec![0, 1], first, weights };
        };
        let row = |(&(i, a), &(j, b)): (&Place, &Place)| {
            let (a, b) = (a as f32, b as f32);
            ((i * stride + j) as u32, [(1.0 - a) * (1.0 - b), (1.0 - a) * b, a * (1.0 - b), a * b])
        };
        let (first, weights) = places.iter().zip(across.iter()).map(row).unzip();
        Self { slots: size * stride, corners: vec![0, 1, *stride, stride + 1], first, weights }
    }

    /// Each row times its factor.
    pub fn times(mut self, factors: impl Iterator<Item = f64>) -> Self {
        self.weights.iter_mut().zip(factors).for_each(|(row, factor)| *row = row.map(|weight| weight * factor as f32));
        self
    }

    pub fn rows(&self) -> usize {
        self.first.len()
    }

    /// Bᵀ · `values`.
    pub fn totals(&self, values: &[f64]) -> Vec<f64> {
        let mut lanes = vec![[0.0; 4]; self.slots];
        vectorised(
            #[inline(always)]
            || {
                for ((&first, weights), &value) in self.first.iter().zip(&self.weights).zip(values) {
                    add_lanes(&mut lanes[first as usize], weights.map(f64::from), value);
                }
            },
        );
        let mut totals = vec![0.0; self.slots];
        self.spread(&lanes, &mut totals);
        totals
    }

    /// Moves what was summed under each first slot to the slots that it belongs to.
    fn spread(&self, lanes: &[[f64; 4]], out: &mut [f64]) {
        for (lane, &corner) in self.corners.iter().enumerate() {
            out[corner..].iter_mut().zip(lanes).for_each(|(out, lanes)| *out += lanes[lane]);
        }
    }

    /// The diagonal of BᵀWB, for a table.
    pub fn diagonal(&self, curvatures: &[f64]) -> Vec<f64> {
        self.totals(&self.weights.iter().zip(curvatures).map(|(row, h)| f64::from(row[0]) * h).collect::<Vec<_>>())
    }

    /// `sums += B · values`.
    pub fn add_to(&self, values: &[f64], sums: &mut [f64]) {
        by_corners!(self, add_with(values, sums));
    }

    #[inline(always)]
    fn add_with<const CORNERS: usize>(&self, values: &[f64], sums: &mut [f64]) {
        let around =
            |first: usize| std::array::from_fn(|k| values.get(first + self.corners[k]).copied().unwrap_or(0.0));
        let patches: Vec<[f64; CORNERS]> = (0..self.slots).map(around).collect();
        for ((&first, weights), sum) in self.first.iter().zip(&self.weights).zip(sums) {
            let patch = &patches[first as usize];
            *sum += (0..CORNERS).map(|k| f64::from(weights[k]) * patch[k]).sum::<f64>();
        }
    }

    /// selfᵀ · W · other, where W holds the `curvatures`.
    pub fn cross(&self, other: &Self, curvatures: &[f64]) -> Matrix {
        if other.corners.len() > self.corners.len() {
            return other.cross(self, curvatures).transposed();
        }
        let mut lanes = vec![[0.0; 4]; self.slots * other.slots];
        by_corners!(other, sum_products(self, curvatures, &mut lanes));
        let mut products = Matrix::zeros(self.slots, other.slots);
        lanes.chunks(self.slots).enumerate().for_each(|(slot, lanes)| self.spread(lanes, products.column_mut(slot)));
        products
    }

    /// The `wider` basis's corners share one vector register.
    #[inline(always)]
    fn sum_products<const CORNERS: usize>(&self, wider: &Self, curvatures: &[f64], lanes: &mut [[f64; 4]]) {
        let strides: [usize; CORNERS] = std::array::from_fn(|k| self.corners[k] * wider.slots);
        let (own, others) = (self.first.iter().zip(&self.weights), wider.first.iter().zip(&wider.weights));
        for (((&first, weights), (&other, others)), &curvature) in own.zip(others).zip(curvatures) {
            let (start, others) =
                (first as usize * wider.slots + other as usize, others.map(|w| f64::from(w) * curvature));
            for k in 0..CORNERS {
                add_lanes(&mut lanes[start + strides[k]], others, weights[k].into());
            }
        }
    }
}

#[inline(always)]
fn add_lanes(total: &mut [f64; 4], lanes: [f64; 4], factor: f64) {
    *total = std::array::from_fn(|lane| total[lane] + lanes[lane] * factor);
}
