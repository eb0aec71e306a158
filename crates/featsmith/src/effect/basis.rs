//! How rows touch an effect's slots. A row touches one slot of a table, two of a curve and four of a surface, so the
//! products of two effects take one pass over the rows, whatever their sizes.

use std::sync::Arc;

use crate::eval::Tape;
use crate::formula::{Place, Side};
use crate::table::{Bags, Data, Matrix};
use crate::vector::{add_scaled, vectorised};

/// Neighbouring rows add to this many copies of a total in turn, so that none waits for the one before it.
const COPIES: usize = 4;
/// The bytes that those copies may take, which the first-level cache holds.
const CACHE: usize = 24_000;

/// A sparse matrix B with a column for each slot.
pub struct Basis {
    pub slots: usize,
    /// How far past its first slot each of a row's slots lies.
    corners: Vec<usize>,
    first: Vec<u32>,
    /// Row after row, one for each corner.
    weights: Vec<f32>,
    /// In the place of all that, each row's tokens. They are never solved with others, and so need no products.
    pub bags: Option<Bags>,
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
        let (first, weights) = cells.map(|cell| (cell.unwrap_or(0), f32::from(cell.is_some()))).unzip();
        Self { slots, corners: vec![0], first, weights, bags: None }
    }

    /// Each row lies in the slot of each of its tokens.
    pub fn of_bags(slots: usize, bags: Bags) -> Self {
        Self { slots, corners: Vec::new(), first: Vec::new(), weights: Vec::new(), bags: Some(bags) }
    }

    /// Every row lies in the one slot.
    pub fn constant(rows: usize) -> Self {
        Self { slots: 1, corners: vec![0], first: vec![0; rows], weights: vec![1.0; rows], bags: None }
    }

    /// Each of one or two sides is its number of slots, and each row's place on it.
    pub fn of_places(sides: &[(usize, Arc<[Place]>)]) -> Self {
        let (size, places) = &sides[0];
        let Some((stride, across)) = sides.get(1) else {
            let first = places.iter().map(|place| place.0 as u32).collect();
            let weights: Vec<_> = places.iter().map(|place| [1.0 - place.1 as f32, place.1 as f32]).collect();
            return Self { slots: *size, corners: vec![0, 1], first, weights: weights.into_flattened(), bags: None };
        };
        let pairs = || places.iter().zip(across.iter());
        let shares = |(down, across): (&Place, &Place)| {
            let (a, b) = (down.1 as f32, across.1 as f32);
            [(1.0 - a) * (1.0 - b), (1.0 - a) * b, a * (1.0 - b), a * b]
        };
        let first = pairs().map(|(down, across)| (down.0 * stride + across.0) as u32).collect();
        let weights = pairs().map(shares).collect::<Vec<_>>().into_flattened();
        Self { slots: size * stride, corners: vec![0, 1, *stride, stride + 1], first, weights, bags: None }
    }

    /// The rows of `data` on the sides of a curve or a surface.
    pub fn on_sides(sides: &[Side], data: &Data) -> Self {
        let mut tape = Tape::default();
        let placed = sides.iter().map(|side| (side.size(), tape.places(side, data, 0..data.rows()).into()));
        Self::of_places(&placed.collect::<Vec<_>>())
    }

    /// The slots of those sides alone.
    pub fn without_rows(sides: &[Side]) -> Self {
        Self::of_places(&sides.iter().map(|side| (side.size(), [].into())).collect::<Vec<_>>())
    }

    /// Each row times its factor.
    pub fn times(mut self, factors: impl Iterator<Item = f64>) -> Self {
        for (row, factor) in self.weights.chunks_mut(self.corners.len()).zip(factors) {
            row.iter_mut().for_each(|weight| *weight *= factor as f32);
        }
        self
    }

    pub fn rows(&self) -> usize {
        self.bags.as_ref().map_or(self.first.len(), Bags::rows)
    }

    /// Each row's first slot and its weights, from row `start` on.
    #[inline(always)]
    fn entries<const CORNERS: usize>(&self, start: usize) -> impl Iterator<Item = (usize, [f64; CORNERS])> {
        let rows = self.first[start..].iter().zip(&self.weights.as_chunks::<CORNERS>().0[start..]);
        rows.map(|(&first, weights)| (first as usize, weights.map(f64::from)))
    }

    /// Each row's weight times its value, where there is one corner.
    fn weighted(&self, values: &[f64]) -> Vec<f64> {
        self.weights.iter().zip(values).map(|(&weight, value)| f64::from(weight) * value).collect()
    }

    /// Bᵀ · `values`.
    pub fn totals(&self, values: &[f64]) -> Vec<f64> {
        if let Some(bags) = &self.bags {
            return bags.totals(values, self.slots);
        }
        if self.slots == 1 { vec![mixed_dot(&self.weights, values)] } else { by_corners!(self, totals_with(values)) }
    }

    #[inline(always)]
    fn totals_with<const CORNERS: usize>(&self, values: &[f64]) -> Vec<f64> {
        let mut lanes = Lanes::<CORNERS>::new(self.slots, values.len());
        let mut totals = vec![0.0; self.slots];
        for (row, ((first, weights), &value)) in self.entries::<CORNERS>(0).zip(values).enumerate() {
            lanes.add(row, first, weights, value);
        }
        let lanes = lanes.totals();
        for (lane, &corner) in self.corners.iter().enumerate() {
            totals[corner..].iter_mut().zip(&lanes).for_each(|(total, own)| *total += own[lane]);
        }
        totals
    }

    /// The diagonal of BᵀWB, for a table.
    pub fn diagonal(&self, curvatures: &[f64]) -> Vec<f64> {
        if self.bags.is_some() { self.totals(curvatures) } else { self.totals(&self.weighted(curvatures)) }
    }

    /// BᵀWB without its zeros: for each first slot, the products of each pair of corners on the rows that start there.
    pub fn own_products(&self, curvatures: &[f64]) -> Vec<f64> {
        by_corners!(self, own_products_with(curvatures))
    }

    #[inline(always)]
    fn own_products_with<const CORNERS: usize>(&self, curvatures: &[f64]) -> Vec<f64> {
        let mut products = vec![[[0.0; CORNERS]; CORNERS]; self.slots];
        for ((first, weights), &curvature) in self.entries::<CORNERS>(0).zip(curvatures) {
            for (totals, weight) in products[first].iter_mut().zip(weights) {
                *totals = std::array::from_fn(|other| totals[other] + curvature * weight * weights[other]);
            }
        }
        products.into_flattened().into_flattened()
    }

    /// BᵀWB, from its [`Basis::own_products`].
    pub fn gram(&self, own_products: &[f64]) -> Matrix {
        let mut gram = Matrix::zeros(self.slots, self.slots);
        let corners = self.corners.len();
        for (position, &product) in own_products.iter().enumerate().filter(|&(_, &product)| product != 0.0) {
            let first = position / (corners * corners);
            let row = first + self.corners[position / corners % corners];
            let column = first + self.corners[position % corners];
            gram.column_mut(column)[row] += product;
        }
        gram
    }

    /// `sums += B · values`, for the rows from `start` on.
    pub fn add_to(&self, values: &[f64], start: usize, sums: &mut [f64]) {
        match &self.bags {
            Some(bags) => (start..).zip(sums).for_each(|(row, sum)| *sum += bags.sum(row, values)),
            None => by_corners!(self, add_with(values, start, sums)),
        }
    }

    #[inline(always)]
    fn add_with<const CORNERS: usize>(&self, values: &[f64], start: usize, sums: &mut [f64]) {
        if let [value] = values {
            let rows = sums.iter_mut().zip(&self.weights[start..]);
            return rows.for_each(|(sum, &weight)| *sum += f64::from(weight) * value);
        }
        let around =
            |first: usize| std::array::from_fn(|k| values.get(first + self.corners[k]).copied().unwrap_or(0.0));
        let patches: Vec<[f64; CORNERS]> = (0..self.slots).map(around).collect();
        for ((first, weights), sum) in self.entries::<CORNERS>(start).zip(sums) {
            let patch = &patches[first];
            *sum += (1..CORNERS).fold(weights[0] * patch[0], |total, k| total + weights[k] * patch[k]);
        }
    }

    /// selfᵀ · W · other, where W holds the `curvatures`.
    pub fn cross(&self, other: &Self, curvatures: &[f64]) -> Matrix {
        if other.slots == 1 {
            return Matrix::from_columns(self.slots, [self.totals(&other.weighted(curvatures))]);
        }
        if other.corners.len() > self.corners.len() || self.slots == 1 {
            return other.cross(self, curvatures).transposed();
        }
        vectorised(
            #[inline(always)]
            || match (self.corners.len(), other.corners.len()) {
                (1, _) => self.cross_with::<1, 1>(other, curvatures),
                (2, 1) => self.cross_with::<2, 1>(other, curvatures),
                (2, _) => self.cross_curves(other, curvatures),
                (_, 1) => self.cross_with::<4, 1>(other, curvatures),
                (_, 2) => self.cross_with::<4, 2>(other, curvatures),
                _ => self.cross_with::<4, 4>(other, curvatures),
            },
        )
    }

    /// Its own corners share one vector register.
    #[inline(always)]
    fn cross_with<const OWN: usize, const OTHERS: usize>(&self, other: &Self, curvatures: &[f64]) -> Matrix {
        let mut lanes = Lanes::<OWN>::new(self.slots * other.slots, curvatures.len());
        let strides: [usize; OTHERS] = std::array::from_fn(|k| other.corners[k] * self.slots);
        let rows = self.entries::<OWN>(0).zip(other.entries::<OTHERS>(0)).zip(curvatures).enumerate();
        for (row, (((own, weights), (first, others)), &curvature)) in rows {
            let (start, weights) = (first * self.slots + own, weights.map(|weight| weight * curvature));
            for k in 0..OTHERS {
                lanes.add(row, start + strides[k], weights, others[k]);
            }
        }
        let lanes = lanes.totals();
        let mut products = Matrix::zeros(self.slots, other.slots);
        for (slot, lanes) in lanes.chunks(self.slots).enumerate() {
            for (lane, &corner) in self.corners.iter().enumerate() {
                products.column_mut(slot)[corner..].iter_mut().zip(lanes).for_each(|(out, own)| *out += own[lane]);
            }
        }
        products
    }

    /// All four products of two curves' corners share one vector register.
    #[inline(always)]
    fn cross_curves(&self, other: &Self, curvatures: &[f64]) -> Matrix {
        let mut lanes = Lanes::<4>::new(self.slots * other.slots, curvatures.len());
        let rows = self.entries::<2>(0).zip(other.entries::<2>(0)).zip(curvatures).enumerate();
        for (row, (((own, [a, b]), (first, [c, d])), &curvature)) in rows {
            lanes.add(row, first * self.slots + own, [a * c, b * c, a * d, b * d], curvature);
        }
        let lanes = lanes.totals();
        let mut products = Matrix::zeros(self.slots, other.slots);
        for (lane, corner) in [0, 1, self.slots, self.slots + 1].into_iter().enumerate() {
            products.values_mut()[corner..].iter_mut().zip(&lanes).for_each(|(out, own)| *out += own[lane]);
        }
        products
    }
}

/// Running totals, each of a few numbers that share a vector register.
struct Lanes<const LANES: usize> {
    cells: usize,
    /// One less than the number of copies.
    mask: usize,
    copies: Vec<[f64; LANES]>,
}

impl<const LANES: usize> Lanes<LANES> {
    #[inline(always)]
    fn new(cells: usize, rows: usize) -> Self {
        let are_copies_cheap = COPIES * cells * size_of::<[f64; LANES]>() <= CACHE && COPIES * cells <= rows / 4;
        let copies = if are_copies_cheap { COPIES } else { 1 };
        Self { cells, mask: copies - 1, copies: vec![[0.0; LANES]; copies * cells] }
    }

    #[inline(always)]
    fn add(&mut self, row: usize, cell: usize, lanes: [f64; LANES], factor: f64) {
        let total = &mut self.copies[(row & self.mask) * self.cells + cell];
        *total = std::array::from_fn(|lane| total[lane] + lanes[lane] * factor);
    }

    #[inline(always)]
    fn totals(mut self) -> Vec<[f64; LANES]> {
        let (first, others) = self.copies.split_at_mut(self.cells);
        others.chunks(self.cells).for_each(|copy| add_scaled(first.as_flattened_mut(), 1.0, copy.as_flattened()));
        self.copies.truncate(self.cells);
        self.copies
    }
}

/// Σ weight · value.
fn mixed_dot(weights: &[f32], values: &[f64]) -> f64 {
    let (weights, last_weights) = weights.as_chunks::<16>();
    let (values, last_values) = values.as_chunks::<16>();
    let rest: f64 = last_weights.iter().zip(last_values).map(|(&weight, value)| f64::from(weight) * value).sum();
    vectorised(
        #[inline(always)]
        || {
            let mut lanes = [0.0; 16];
            for (weights, values) in weights.iter().zip(values) {
                lanes = std::array::from_fn(|lane| lanes[lane] + f64::from(weights[lane]) * values[lane]);
            }
            lanes.iter().sum::<f64>() + rest
        },
    )
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::vector::dot;

    #[test]
    fn sparse_products_equal_dense_ones() {
        let rows = 101;
        let mut rng = crate::random::stream(0, &[]);
        let values: Vec<f64> = (0..rows).map(|_| rng.random()).collect();
        let mut side = |size: usize| (size, (0..rows).map(|_| (rng.random_range(0..size - 1), rng.random())).collect());
        let bases = [
            Basis::constant(rows).times(values.iter().copied()),
            Basis::of_cells(3, (0..rows as u32).map(|row| (row % 4 < 3).then_some(row % 4))),
            Basis::of_places(&[side(5)]).times(values.iter().map(|value| value - 0.5)),
            Basis::of_places(&[side(3)]),
            Basis::of_places(&[side(3), side(4)]),
        ];
        let column_from = |basis: &Basis, slot: usize, start: usize| {
            let mut column = vec![0.0; rows - start];
            let unit_vector: Vec<f64> = (0..basis.slots).map(|other| f64::from(other == slot)).collect();
            basis.add_to(&unit_vector, start, &mut column);
            column
        };
        let column = |basis: &Basis, slot: usize| column_from(basis, slot, 0);
        for (basis, slot) in bases.iter().flat_map(|basis| (0..basis.slots).map(move |slot| (basis, slot))) {
            assert!((basis.totals(&values)[slot] - dot(&column(basis, slot), &values)).abs() < 1e-12);
            assert_eq!(column_from(basis, slot, rows - 30), column(basis, slot)[rows - 30..]);
            let weighted: Vec<f64> = column(basis, slot).iter().zip(&values).map(|(a, b)| a * b).collect();
            for other in &bases {
                let products = basis.cross(other, &values);
                for other_slot in 0..other.slots {
                    let dense = dot(&weighted, &column(other, other_slot));
                    assert!((products.at(slot, other_slot) - dense).abs() < 1e-12);
                }
            }
        }
    }
}
