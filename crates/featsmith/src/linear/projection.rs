//! The nearest coefficients that meet linear conditions, such as those of a curve that never falls.

use super::vector::{add_scaled, dot};
use crate::table::Matrix;

/// Each condition may give way by this share, since those of a surface depend on each other.
const GIVE: f64 = 1e-10;
/// A condition is met if it is broken by less than this share of the greatest margin.
const TOLERANCE: f64 = 1e-8;

/// The z with aᵀz ≥ 0 for each column a of `conditions` that is nearest to `coefs`, and its squared distance. Distance
/// is measured by the inverse of `covariance`.
pub fn project(coefs: &[f64], covariance: &Matrix, conditions: &Matrix) -> (Vec<f64>, f64) {
    let (margins, mut nearest): (Vec<f64>, _) = (conditions.columns().map(|a| dot(a, coefs)).collect(), coefs.to_vec());
    if margins.iter().all(|&margin| margin >= 0.0) {
        return (nearest, 0.0);
    }
    let moves = covariance.cross(conditions);
    let multipliers = multipliers(&conditions.cross(&moves), &margins).0;
    moves.columns().zip(&multipliers).for_each(|(own, &multiplier)| add_scaled(&mut nearest, multiplier, own));
    (nearest, -dot(&multipliers, &margins))
}

/// The covariance of coefficients that keep to the conditions which bind when `coefs` are projected.
pub fn bound_covariance(coefs: &[f64], covariance: &Matrix, conditions: &Matrix) -> Matrix {
    let (margins, moves): (Vec<f64>, _) =
        (conditions.columns().map(|a| dot(a, coefs)).collect(), covariance.cross(conditions));
    let held = multipliers(&conditions.cross(&moves), &margins).1;
    let of_coef = |coef: usize| held.forward(held.conditions.iter().map(|&i| moves.at(coef, i)).collect());
    let (roots, mut bound) = (Matrix::from_columns(held.rows.len(), (0..coefs.len()).map(of_coef)), covariance.clone());
    bound.add_times(-1.0, &roots.cross(&roots));
    bound
}

/// The μ ≥ 0 with the least ½μᵀKμ + bᵀμ, by Lawson and Hanson's method: hold the condition that is broken most, and let
/// go of any whose multiplier would turn negative.
fn multipliers(gram: &Matrix, margins: &[f64]) -> (Vec<f64>, Held) {
    let (count, mut held) = (margins.len(), Held::default());
    let relative =
        |margins: &[f64], i: usize| if gram.at(i, i) > 0.0 { margins[i] / gram.at(i, i).sqrt() } else { 0.0 };
    let tolerance = TOLERANCE * (0..count).map(|i| relative(margins, i).abs()).fold(0.0, f64::max);
    let (mut multipliers, by_size) = (vec![0.0; count], |a: &(f64, usize), b: &(f64, usize)| a.0.total_cmp(&b.0));
    for _ in 0..4 * count {
        let mut now = margins.to_vec();
        held.conditions.iter().for_each(|&i| add_scaled(&mut now, multipliers[i], gram.column(i)));
        let worst = (0..count).filter(|&i| multipliers[i] == 0.0).map(|i| (relative(&now, i), i)).min_by(by_size);
        let Some((_, worst)) = worst.filter(|worst| worst.0 < -tolerance) else { break };
        held.push(worst, gram);
        loop {
            let aims = held.solve(margins);
            let room = |at: usize| {
                let own = multipliers[held.conditions[at]];
                (own / (own - aims[at]).max(f64::MIN_POSITIVE), at)
            };
            let blocked = (0..aims.len()).filter(|&at| aims[at] <= 0.0).map(room).min_by(by_size);
            let share = blocked.map_or(1.0, |blocked| blocked.0);
            held.conditions.iter().zip(&aims).for_each(|(&i, aim)| multipliers[i] += share * (aim - multipliers[i]));
            let Some((_, at)) = blocked else { break };
            multipliers[held.remove(at)] = 0.0;
        }
    }
    (multipliers, held)
}

/// The conditions that hold with equality, and the rows of the Cholesky factor of their part of K.
#[derive(Default)]
struct Held {
    conditions: Vec<usize>,
    rows: Vec<Vec<f64>>,
}

impl Held {
    fn forward(&self, mut values: Vec<f64>) -> Vec<f64> {
        (0..).zip(&self.rows).for_each(|(i, row)| values[i] = (values[i] - dot(&row[..i], &values[..i])) / row[i]);
        values
    }

    fn push(&mut self, condition: usize, gram: &Matrix) {
        let mut row = self.forward(self.conditions.iter().map(|&i| gram.at(i, condition)).collect());
        let own = gram.at(condition, condition);
        row.push(((own - dot(&row, &row)).max(0.0) + GIVE * own).sqrt());
        self.conditions.push(condition);
        self.rows.push(row);
    }

    /// Givens rotations make the later rows triangular again.
    fn remove(&mut self, at: usize) -> usize {
        self.rows.remove(at);
        for j in at..self.rows.len() {
            let length = self.rows[j][j].hypot(self.rows[j][j + 1]);
            let (cosine, sine) = (self.rows[j][j] / length, self.rows[j][j + 1] / length);
            for row in &mut self.rows[j..] {
                (row[j], row[j + 1]) = (cosine * row[j] + sine * row[j + 1], cosine * row[j + 1] - sine * row[j]);
            }
            self.rows[j].pop();
        }
        self.conditions.remove(at)
    }

    /// The multipliers that take the held conditions' margins to zero.
    fn solve(&self, margins: &[f64]) -> Vec<f64> {
        let mut values = self.forward(self.conditions.iter().map(|&i| -margins[i]).collect());
        for (i, row) in self.rows.iter().enumerate().rev() {
            let solved = values[i] / row[i];
            add_scaled(&mut values[..i], -solved, &row[..i]);
            values[i] = solved;
        }
        values
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::{normal, stream};

    #[test]
    fn it_is_isotonic_regression_under_an_order() {
        for seed in 0..30 {
            let (rng, size) = (&mut stream(seed, &[]), 12);
            let values: Vec<f64> = (0..size).map(|i| 0.2 * i as f64 + normal(rng)).collect();
            // Every pair, and not only neighbours, so that most conditions depend on others.
            let pairs: Vec<(usize, usize)> = (0..size).flat_map(|j| (0..j).map(move |i| (i, j))).collect();
            let order =
                Matrix::from_fn(size, pairs.len(), |i, k| f64::from(i == pairs[k].1) - f64::from(i == pairs[k].0));
            let (nearest, distance) = project(&values, &Matrix::from_fn(size, size, |i, j| f64::from(i == j)), &order);
            let mean = |from: usize, to: usize| values[from..=to].iter().sum::<f64>() / (to - from + 1) as f64;
            let least = |from: usize, i: usize| (i..size).map(|to| mean(from, to)).fold(f64::MAX, f64::min);
            let expected: Vec<f64> =
                (0..size).map(|i| (0..=i).map(|from| least(from, i)).fold(f64::MIN, f64::max)).collect();
            assert!(nearest.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-6), "{nearest:?} {expected:?}");
            assert!((distance - values.iter().zip(expected).map(|(a, b)| (a - b).powi(2)).sum::<f64>()).abs() < 1e-6);
        }
    }
}
