//! Minimises a smooth function plus an L1 penalty: L-BFGS, kept within one orthant at each step (OWL-QN).

use std::collections::VecDeque;

use crate::vector::{add_scaled, dot};

/// Steps that the curvature is learned from.
const MEMORY: usize = 12;

/// When to stop, and what is penalised.
pub(super) struct Descent<'a> {
    /// The L1 penalty of each coordinate.
    pub l1: &'a [f64],
    /// It has converged when no slope is steeper than this.
    pub tolerance: f64,
    /// The most steps.
    pub steps: usize,
}

/// A step, the change of gradient along it, and their product.
struct Secant {
    step: Vec<f64>,
    change: Vec<f64>,
    curvature: f64,
}

impl Secant {
    /// `None` where the function hardly curves upward along the step.
    fn new(step: Vec<f64>, mut change: Vec<f64>) -> Option<Self> {
        // The curvature that matters is that among the coordinates that move.
        for (change, &step) in change.iter_mut().zip(&step) {
            if step == 0.0 {
                *change = 0.0;
            }
        }
        let curvature = dot(&step, &change);
        (curvature > 1e-12 * dot(&step, &step)).then_some(Self { step, change, curvature })
    }
}

/// The end of a step that the line search took.
struct AcceptedStep {
    point: Vec<f64>,
    step: Vec<f64>,
    value: f64,
    gradient: Vec<f64>,
}

impl Descent<'_> {
    /// Descends from `point`. `smooth` gives the function's value and gradient, or `None` to end the descent.
    pub fn minimise(&self, mut point: Vec<f64>, mut smooth: impl FnMut(&[f64]) -> Option<(f64, Vec<f64>)>) -> Vec<f64> {
        let mut evaluate = |point: &[f64]| {
            let (value, gradient) = smooth(point)?;
            Some((value + self.penalty(point), gradient))
        };
        let Some((mut value, mut gradient)) = evaluate(&point) else { return point };
        let mut secants: VecDeque<Secant> = VecDeque::new();
        for _ in 0..self.steps {
            let slopes = self.penalised_gradient(&point, &gradient);
            if slopes.iter().all(|slope| slope.abs() <= self.tolerance) {
                break;
            }
            let free: Vec<bool> = (0..point.len()).map(|i| point[i] != 0.0 || slopes[i] != 0.0).collect();
            let direction = quasi_newton(&slopes, &free, &secants);
            let mut accepted = None;
            for halvings in 0..30 {
                let next = self.advance(&point, &slopes, &direction, 0.5f64.powi(halvings));
                let Some((next_value, next_gradient)) = evaluate(&next) else { return point };
                let step = difference(&next, &point);
                let promised = dot(&step, &slopes);
                if promised < 0.0 && next_value <= value + 1e-4 * promised {
                    accepted = Some(AcceptedStep { point: next, step, value: next_value, gradient: next_gradient });
                    break;
                }
            }
            let Some(next) = accepted else {
                if secants.is_empty() {
                    break;
                }
                secants.clear();
                continue;
            };
            if let Some(secant) = Secant::new(next.step, difference(&next.gradient, &gradient)) {
                secants.truncate(MEMORY - 1);
                secants.push_front(secant);
            }
            point = next.point;
            value = next.value;
            gradient = next.gradient;
        }
        point
    }

    fn penalty(&self, point: &[f64]) -> f64 {
        point.iter().zip(self.l1).map(|(coordinate, l1)| coordinate.abs() * l1).sum()
    }

    /// At zero the penalty holds against any slope that is less than it.
    fn penalised_gradient(&self, point: &[f64], gradient: &[f64]) -> Vec<f64> {
        let mut slopes = Vec::with_capacity(point.len());
        for ((&coordinate, &slope), &l1) in point.iter().zip(gradient).zip(self.l1) {
            if coordinate == 0.0 {
                slopes.push((slope.abs() - l1).max(0.0).copysign(slope));
            } else {
                slopes.push(slope + l1.copysign(coordinate));
            }
        }
        slopes
    }

    /// Moves along `direction`. A penalised coordinate stops at zero, and leaves it only downhill.
    fn advance(&self, point: &[f64], slopes: &[f64], direction: &[f64], length: f64) -> Vec<f64> {
        let coordinate = |i: usize| {
            let next = point[i] + length * direction[i];
            let side = if point[i] == 0.0 { -slopes[i] } else { point[i] };
            if self.l1[i] > 0.0 && next * side <= 0.0 { 0.0 } else { next }
        };
        (0..point.len()).map(coordinate).collect()
    }
}

fn difference(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a - b).collect()
}

/// Minus the slopes times the inverse curvature that the secants imply, newest first: the two-loop recursion.
fn quasi_newton(slopes: &[f64], free: &[bool], secants: &VecDeque<Secant>) -> Vec<f64> {
    let mut direction: Vec<f64> = slopes.iter().map(|slope| -slope).collect();
    let mut shares = Vec::with_capacity(secants.len());
    for secant in secants {
        let share = dot(&secant.step, &direction) / secant.curvature;
        add_scaled(&mut direction, -share, &secant.change);
        shares.push(share);
    }
    let scale = match secants.front() {
        Some(newest) => newest.curvature / dot(&newest.change, &newest.change),
        None => dot(slopes, slopes).sqrt().max(1.0).recip(),
    };
    for (value, &is_free) in direction.iter_mut().zip(free) {
        *value *= if is_free { scale } else { 0.0 };
    }
    for (secant, share) in secants.iter().zip(shares).rev() {
        let correction = share - dot(&secant.change, &direction) / secant.curvature;
        add_scaled(&mut direction, correction, &secant.step);
    }
    direction
}
