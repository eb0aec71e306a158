//! Minimises a smooth function plus an L1 penalty: L-BFGS, kept within one orthant at each step (OWL-QN).

use std::collections::VecDeque;

use super::vector::{add_scaled, dot};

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

impl Descent<'_> {
    /// Descends from `point`. `smooth` gives the function's value and gradient, or `None` to end the descent.
    pub fn minimise(&self, mut point: Vec<f64>, mut smooth: impl FnMut(&[f64]) -> Option<(f64, Vec<f64>)>) -> Vec<f64> {
        let mut evaluate = |point: &[f64]| {
            let (value, gradient) = smooth(point)?;
            Some((value + point.iter().zip(self.l1).map(|(at, l1)| at.abs() * l1).sum::<f64>(), gradient))
        };
        let Some((mut value, mut gradient)) = evaluate(&point) else { return point };
        let mut secants: VecDeque<Secant> = VecDeque::new();
        for _ in 0..self.steps {
            let slopes = self.slopes(&point, &gradient);
            if slopes.iter().all(|slope| slope.abs() <= self.tolerance) {
                break;
            }
            let free: Vec<bool> = (0..point.len()).map(|i| point[i] != 0.0 || slopes[i] != 0.0).collect();
            let direction = quasi_newton(&slopes, &free, &secants);
            let mut reached = None;
            for halvings in 0..30 {
                let next = self.advance(&point, &slopes, &direction, 0.5f64.powi(halvings));
                let Some((next_value, next_gradient)) = evaluate(&next) else { return point };
                let step = difference(&next, &point);
                let promised = dot(&step, &slopes);
                if promised < 0.0 && next_value <= value + 1e-4 * promised {
                    reached = Some((next, step, next_value, next_gradient));
                    break;
                }
            }
            let Some((next, step, next_value, next_gradient)) = reached else {
                if secants.is_empty() {
                    break;
                }
                secants.clear();
                continue;
            };
            let mut change = difference(&next_gradient, &gradient);
            // The curvature that matters is that among the coordinates that move.
            change.iter_mut().zip(&step).filter(|(_, step)| **step == 0.0).for_each(|(change, _)| *change = 0.0);
            let curvature = dot(&step, &change);
            if curvature > 1e-12 * dot(&step, &step) {
                secants.truncate(MEMORY - 1);
                secants.push_front(Secant { step, change, curvature });
            }
            (point, value, gradient) = (next, next_value, next_gradient);
        }
        point
    }

    /// The gradient with the penalty. At zero the penalty holds against any slope that is less than it.
    fn slopes(&self, point: &[f64], gradient: &[f64]) -> Vec<f64> {
        let slope = |((&at, &slope), &l1): ((&f64, &f64), &f64)| match at {
            0.0 => (slope.abs() - l1).max(0.0).copysign(slope),
            _ => slope + l1.copysign(at),
        };
        point.iter().zip(gradient).zip(self.l1).map(slope).collect()
    }

    /// Moves along `direction`. A penalised coordinate stops at zero, and leaves it only downhill.
    fn advance(&self, point: &[f64], slopes: &[f64], direction: &[f64], length: f64) -> Vec<f64> {
        let coordinate = |i: usize| {
            let (next, side) = (point[i] + length * direction[i], if point[i] == 0.0 { -slopes[i] } else { point[i] });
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
    direction.iter_mut().zip(free).for_each(|(value, &free)| *value *= if free { scale } else { 0.0 });
    for (secant, share) in secants.iter().zip(shares).rev() {
        let correction = share - dot(&secant.change, &direction) / secant.curvature;
        add_scaled(&mut direction, correction, &secant.step);
    }
    direction
}
