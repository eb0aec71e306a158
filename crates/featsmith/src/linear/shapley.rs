//! Shares out what a linear model explains among its inputs, by the method of Lindeman, Merenda and Gold.
//!
//! An input's share is what it adds to those before it, on average over the orders in which they could join. Inputs
//! that go together split their credit, where dropping either would seem to cost nothing. Inputs that cancel each other
//! get only what they explain together.

use rand::seq::SliceRandom;

use super::cholesky::Cholesky;
use crate::control::Watch;
use crate::random::stream;
use crate::table::Matrix;
use crate::vector::dot;

/// The most orders that are drawn, each with its reverse.
const MOST_ORDERS: usize = 256;
/// The multiplications that those orders may take in all.
const MOST_MULTIPLICATIONS: usize = 1 << 24;
/// An input adds nothing when those before it leave less than this share of its curvature.
const DEPENDENCE: f64 = 1e-10;

/// The loss that each input takes off. Position 0 of `hessian` and `coefs` is the intercept, which gets no share.
/// Once `watch` has stopped, one order and its reverse must do.
pub(super) fn shares(hessian: &Matrix, coefs: &[f64], watch: &Watch) -> Vec<f64> {
    let size = coefs.len();
    let mut rng = stream(0, &[]);
    // That of the quadratic model, where every input's coefficient is zero.
    let negative_gradient: Vec<f64> = hessian.columns().map(|column| dot(&column[1..], &coefs[1..])).collect();
    let most_orders = if watch.stopped() { 1 } else { MOST_ORDERS };
    let turns = 2 * (MOST_MULTIPLICATIONS / size.pow(3)).clamp(1, most_orders);
    let mut order: Vec<usize> = (0..size).collect();
    let mut shares = vec![0.0; size];
    for turn in 0..turns {
        if turn % 2 == 0 {
            order[1..].shuffle(&mut rng);
        } else {
            order[1..].reverse();
        }
        // With H = LLᵀ in this order, each input takes off half the square of its entry in L⁻¹g.
        let mut whitened: Vec<f64> = order.iter().map(|&i| negative_gradient[i]).collect();
        let factor = Cholesky::new(size, DEPENDENCE, |i, j| hessian.at(order[i], order[j]));
        factor.forward(&mut whitened);
        for (&i, entry) in order.iter().zip(whitened) {
            shares[i] += 0.5 * entry * entry / turns as f64;
        }
    }
    shares.split_off(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of_two(correlation: f64, coefs: [f64; 2]) -> Vec<f64> {
        let columns = [[1.0, 0.0, 0.0], [0.0, 1.0, correlation], [0.0, correlation, 1.0]];
        shares(&Matrix::from_columns(3, columns), &[7.0, coefs[0], coefs[1]], &Watch::default())
    }

    #[test]
    fn each_share_is_the_mean_of_what_an_input_adds_first_and_last() {
        // Alone, the inputs explain 2.5² and 2². Last, they add 2² · 0.75 and 1² · 0.75.
        let expected = [(6.25 + 3.0) / 4.0, (4.0 + 0.75) / 4.0];
        assert!(of_two(0.5, [2.0, 1.0]).iter().zip(expected).all(|(found, share)| (found - share).abs() < 1e-12));
    }

    #[test]
    fn inputs_that_cancel_share_only_what_is_left() {
        let total: f64 = of_two(0.9999, [100.0, -100.0]).iter().sum();
        assert!((total - 1.0).abs() < 1e-6, "{total}");
    }
}
