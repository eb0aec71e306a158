//! Effects whose values must rise or fall along a side.
//!
//! A model with such effects keeps to their orders in every step, so that its residuals show what the orders cost and
//! other features can make up for that. A candidate is priced by the nearest values that keep to its own order, while
//! the model's values that an order has tied stay tied.

use super::additive::Additive;
use super::form::Shape;
use super::inverse::GramInverse;
use super::layout::Effect;
use super::step::block_step;
use super::term::negative_penalised_gradient;
use crate::formula::{Side, Spline, Trend};
use crate::linear::projection::{bound_covariance, project};
use crate::table::Matrix;
use crate::vector::{add_scaled, dot};

/// Two neighbouring slots, in ascending order along their side.
pub(super) struct OrderedSlots {
    pub from: usize,
    pub to: usize,
    /// The sign that the difference of their values must have.
    pub sign: f64,
}

impl OrderedSlots {
    /// Each pair of neighbouring slots along a side that has an order.
    pub fn along(sides: &[Side], slopes: &[Trend]) -> Vec<Self> {
        let mut orders = Vec::new();
        for (side, &slope) in (0..sides.len()).zip(slopes).filter(|(_, slope)| **slope != Trend::Flat) {
            orders.extend(Spline::neighbours(sides, side).map(|(from, to)| Self { from, to, sign: sign(slope) }));
        }
        orders
    }

    /// Mends what rounding leaves of broken orders among the slots' values.
    pub fn mend(orders: &[Self], values: &mut [f64]) {
        for &Self { from, to, sign } in orders {
            if sign * (values[to] - values[from]) < 0.0 {
                values[to] = values[from];
            }
        }
    }
}

impl Effect {
    /// The same, with the way that its values must go along each side. A closed form has one, for its coefficient.
    pub fn sloping(self, slopes: Vec<Trend>) -> Self {
        Self { slopes, ..self }
    }

    /// Whether its values must keep to some order.
    pub fn is_monotone(&self) -> bool {
        self.slopes.iter().any(|&slope| slope != Trend::Flat)
    }

    /// A column a for each condition aᵀz ≥ 0.
    fn conditions(&self) -> Matrix {
        if self.form.shape == Shape::Plain && self.is_monotone() {
            return Matrix::from_columns(1, [[sign(self.slopes[0])]]);
        }
        let rise = |OrderedSlots { from, to, sign }| -> Vec<f64> {
            self.root.columns().map(|column| sign * (column[to] - column[from])).collect()
        };
        Matrix::from_columns(self.size(), OrderedSlots::along(&self.sides, &self.slopes).into_iter().map(rise))
    }

    /// How much twice the loss rises when `coefs`, which have this covariance, move to keep to the order.
    pub(super) fn cost_of_order(&self, coefs: &[f64], covariance: &Matrix) -> f64 {
        let (_, squared_distance) = project(coefs, covariance, &self.conditions());
        squared_distance
    }
}

fn sign(slope: Trend) -> f64 {
    if slope == Trend::Falling { -1.0 } else { 1.0 }
}

impl Additive {
    /// Whether some effect must keep to an order.
    pub fn is_monotone(&self) -> bool {
        self.terms.iter().any(|term| term.effect.is_monotone())
    }

    /// Moves to the nearest coefficients that keep to every order, if these do not.
    pub(super) fn restore_orders(&mut self) {
        let coefs = self.in_order(self.coefs());
        if coefs != self.coefs() {
            self.set_coefs(&coefs);
            self.update_gradients();
        }
    }

    /// The inverse where what the orders have tied moves only together.
    pub(super) fn tied_inverse(&self) -> GramInverse {
        let inverse = &self.inverse.matrix;
        let free_step = inverse.dots(&self.joint_negative_penalised_gradient());
        let mut free_coefs: Vec<f64> = self.joint_terms().flat_map(|term| term.coefs.iter().copied()).collect();
        add_scaled(&mut free_coefs, 1.0, &free_step);
        GramInverse { matrix: bound_covariance(&free_coefs, inverse, &self.conditions()) }
    }

    /// The conditions of all orders on the joint coefficients. Only joint effects have an order.
    fn conditions(&self) -> Matrix {
        let mut conditions = Matrix::zeros(self.joint_size(), 0);
        for (position, term) in self.terms.iter().enumerate().filter(|(_, term)| term.effect.is_monotone()) {
            for condition in term.effect.conditions().columns() {
                let mut column = vec![0.0; self.joint_size()];
                column[self.span(position)].copy_from_slice(condition);
                conditions.push(&column);
            }
        }
        conditions
    }

    /// The Newton step that ends within the orders, and the fall in the loss that it promises.
    pub(super) fn step_in_order(&self) -> (Vec<f64>, f64) {
        let coefs = self.coefs();
        let free_step = block_step(&self.terms, &self.curvature, &self.inverse);
        let free_end = coefs.iter().zip(free_step).map(|(coef, step)| coef + step).collect();
        let end = self.in_order(free_end);
        let step: Vec<f64> = end.iter().zip(coefs).map(|(end, coef)| end - coef).collect();
        let promise = 0.5 * dot(&negative_penalised_gradient(&self.terms), &step);
        (step, promise)
    }

    /// The coefficients of all terms that are nearest to `coefs` and keep to every order.
    fn in_order(&self, mut coefs: Vec<f64>) -> Vec<f64> {
        let are_joint = self.terms.iter().flat_map(|term| term.coefs.iter().map(|_| !term.effect.is_backfitted()));
        let mut joint_coefs = Vec::new();
        for (coef, is_joint) in coefs.iter_mut().zip(are_joint) {
            if is_joint {
                joint_coefs.push(coef);
            }
        }
        let free_coefs: Vec<f64> = joint_coefs.iter().map(|coef| **coef).collect();
        let (nearest, _) = project(&free_coefs, &self.inverse.matrix, &self.conditions());
        for (coef, nearest) in joint_coefs.into_iter().zip(nearest) {
            *coef = nearest;
        }
        coefs
    }
}
