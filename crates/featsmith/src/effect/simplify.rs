//! Simplifies a fitted curve or surface until each of its knots and turns pays for itself.
//!
//! The fitted values are the best guess at the truth. Values that differ from them by d are expected to lose ½ dᵀGd
//! over the dispersion, in nats, where G is the Gram matrix of the slots. So a simpler shape is the nearest one by that
//! distance, and it is taken if it loses less than it saves in price.

mod knots;
#[cfg(test)]
mod tests;
mod turns;

use super::design_effect::Noise;
use super::inverse::{cholesky, inverted};
use super::monotone::OrderedSlots;
use crate::formula::{Side, Spline, Trend};
use crate::linear::projection::project;
use crate::table::Matrix;
use crate::vector::add_scaled;

/// Every slot has at least this share of the mean curvature, so that one without rows keeps near its fitted value.
const LEAST_CURVATURE: f64 = 1e-3;

/// What the parts of a shape must gain to stay, in nats.
#[derive(Clone, Copy)]
pub struct ShapePrices {
    /// For reading one value of a curve, and one of a surface.
    pub curve_value: f64,
    /// See `curve_value`.
    pub surface_value: f64,
    /// For reading one turn of a curve, from rising to falling or back.
    pub turn: f64,
    /// What a turn must gain beyond that on independent rows, so that it is no luck.
    pub luck_of_turn: f64,
}

impl ShapePrices {
    /// For a shape that nobody reads. Only what changes next to nothing goes.
    pub const LEAST: Self = Self { curve_value: 0.02, surface_value: 0.02, turn: 0.0, luck_of_turn: 0.0 };

    /// For each of so many classes that use a form. A turn of one class is one of its rivals too.
    pub fn shared_by(self, classes: usize) -> Self {
        let share = |price: f64| price / classes as f64;
        Self {
            curve_value: share(self.curve_value),
            surface_value: share(self.surface_value),
            turn: share(self.turn),
            luck_of_turn: share(self.luck_of_turn),
        }
    }
}

/// What a simpler shape must keep to.
#[derive(Clone, Copy)]
pub(super) struct ShapeRules<'a> {
    /// The way that the values must go along each side, or empty where they are free.
    pub slopes: &'a [Trend],
    /// For each side, whether its first and last knot are the same point of a cycle.
    pub cycles: &'a [bool],
}

/// The shape with only the knots and turns that pay. `gram` is that of its slots.
pub(super) fn simplified(
    spline: Spline,
    gram: &Matrix,
    noise: Noise,
    rules: ShapeRules,
    prices: ShapePrices,
) -> Spline {
    let Some(mut shape) = SimplerShape::new(&spline, gram, noise.dispersion) else { return spline };
    for side in (0..spline.sides.len()).filter(|&side| rules.cycles[side]) {
        shape.close_cycle(side);
    }
    let value_price = if spline.sides.len() == 1 { prices.curve_value } else { prices.surface_value };
    let turn_price = prices.turn + noise.design_effect * prices.luck_of_turn;
    // Fewer knots may overshoot a level stretch, and a flattened turn leaves idle knots.
    shape.drop_knots(value_price);
    loop {
        shape.keep_order(rules.slopes);
        shape.drop_turns(turn_price);
        let size = shape.values.len();
        shape.drop_knots(value_price);
        if shape.values.len() == size {
            return Spline { sides: shape.sides, values: shape.values, ..spline };
        }
    }
}

/// A curve or surface on its way to fewer knots and turns.
struct SimplerShape {
    sides: Vec<Side>,
    values: Vec<f64>,
    /// The dispersion over the Gram matrix: how freely the values move, and how far together.
    covariance: Matrix,
}

/// A weighted sum of some of the values, by their positions.
type Contrast = Vec<(usize, f64)>;

impl SimplerShape {
    /// `None` where no row bears on the shape.
    fn new(spline: &Spline, gram: &Matrix, dispersion: f64) -> Option<Self> {
        let size = spline.values.len();
        let mean_curvature = (0..size).map(|slot| gram.at(slot, slot)).sum::<f64>() / size as f64;
        if !mean_curvature.is_normal() {
            return None;
        }
        let mut covariance = inverted(&cholesky(gram, LEAST_CURVATURE * mean_curvature), size);
        for entry in covariance.values_mut() {
            *entry *= dispersion;
        }
        Some(Self { sides: spline.sides.clone(), values: spline.values.clone(), covariance })
    }

    /// The positions of the values at one slot of a side.
    fn positions_at(&self, side: usize, slot: usize) -> Vec<usize> {
        let stride = Spline::stride(&self.sides, side);
        let size = self.sides[side].size();
        (0..self.values.len()).filter(|position| position / stride % size == slot).collect()
    }

    /// Ties the values at the last knot of a side to those at its first.
    fn close_cycle(&mut self, side: usize) {
        let firsts = self.positions_at(side, 0);
        let lasts = self.positions_at(side, self.sides[side].listed() - 1);
        let gaps: Vec<Contrast> =
            firsts.into_iter().zip(lasts).map(|(first, last)| vec![(first, 1.0), (last, -1.0)]).collect();
        self.hold_at_zero(&gaps);
    }

    fn value_of(&self, contrast: &Contrast) -> f64 {
        contrast.iter().map(|&(position, weight)| weight * self.values[position]).sum()
    }

    /// The covariance of some contrasts, inverted.
    fn precision_of(&self, contrasts: &[Contrast]) -> Matrix {
        let covariance = |first: usize, second: usize| {
            let mut total = 0.0;
            for &(row, row_weight) in &contrasts[first] {
                for &(column, column_weight) in &contrasts[second] {
                    total += row_weight * column_weight * self.covariance.at(row, column);
                }
            }
            total
        };
        let count = contrasts.len();
        inverted(&cholesky(&Matrix::from_fn(count, count, covariance), 0.0), count)
    }

    /// Moves to the nearest values at which the contrasts are zero, and keeps them so in all later moves.
    fn hold_at_zero(&mut self, contrasts: &[Contrast]) {
        let size = self.values.len();
        let with_value = |position: usize, contrast: usize| {
            contrasts[contrast].iter().map(|&(other, weight)| weight * self.covariance.at(position, other)).sum()
        };
        let directions = Matrix::from_fn(size, contrasts.len(), with_value);
        let mut steps = Matrix::zeros(size, contrasts.len());
        steps.add_product(1.0, &directions, &self.precision_of(contrasts));
        let present: Vec<f64> = contrasts.iter().map(|contrast| self.value_of(contrast)).collect();
        for (step, present) in steps.columns().zip(present) {
            add_scaled(&mut self.values, -present, step);
        }
        self.covariance.add_product(-1.0, &steps, &directions.transposed());
    }

    /// The nearest values that keep to these orders, and the nats that they lose.
    fn nearest_in_order(&self, orders: &[OrderedSlots]) -> (Vec<f64>, f64) {
        let mut conditions = Matrix::zeros(self.values.len(), orders.len());
        for (position, order) in orders.iter().enumerate() {
            conditions.column_mut(position)[order.from] = -order.sign;
            conditions.column_mut(position)[order.to] = order.sign;
        }
        let (mut values, squared_distance) = project(&self.values, &self.covariance, &conditions);
        OrderedSlots::mend(orders, &mut values);
        (values, 0.5 * squared_distance)
    }

    fn keep_order(&mut self, slopes: &[Trend]) {
        let orders = OrderedSlots::along(&self.sides, slopes);
        (self.values, _) = self.nearest_in_order(&orders);
    }
}
