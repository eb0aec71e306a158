//! The nearest coefficients that meet linear conditions, such as those of a curve that never falls.

use crate::table::Matrix;
use crate::vector::{add_scaled, dot};

/// Each condition may give way by this share, since those of a surface depend on each other.
const GIVE: f64 = 1e-10;
/// A condition is met if it is broken by less than this share of the greatest margin.
const TOLERANCE: f64 = 1e-8;

/// The z with aᵀz ≥ 0 for each column a of `conditions` that is nearest to `coefs`, and its squared distance. Distance
/// is measured by the inverse of `covariance`.
pub fn project(coefs: &[f64], covariance: &Matrix, conditions: &Matrix) -> (Vec<f64>, f64) {
    let margins = margins(coefs, conditions);
    let mut nearest = coefs.to_vec();
    if margins.iter().all(|&margin| margin >= 0.0) {
        return (nearest, 0.0);
    }
    let directions = covariance.cross(conditions);
    let multipliers = solve_dual(&conditions.cross(&directions), &margins).multipliers;
    for (direction, &multiplier) in directions.columns().zip(&multipliers) {
        add_scaled(&mut nearest, multiplier, direction);
    }
    (nearest, -dot(&multipliers, &margins))
}

/// The covariance of coefficients that keep to the conditions which bind when `coefs` are projected.
pub fn bound_covariance(coefs: &[f64], covariance: &Matrix, conditions: &Matrix) -> Matrix {
    let margins = margins(coefs, conditions);
    let directions = covariance.cross(conditions);
    let active = solve_dual(&conditions.cross(&directions), &margins).active;
    let root_of = |coef: usize| active.forward(active.conditions.iter().map(|&i| directions.at(coef, i)).collect());
    let roots = Matrix::from_columns(active.rows.len(), (0..coefs.len()).map(root_of));
    let mut bound = covariance.clone();
    bound.add_times(-1.0, &roots.cross(&roots));
    bound
}

/// How far `coefs` lie inside each condition. A broken condition has a negative margin.
fn margins(coefs: &[f64], conditions: &Matrix) -> Vec<f64> {
    conditions.columns().map(|condition| dot(condition, coefs)).collect()
}

/// A multiplier for each condition, and the conditions that bind.
struct DualSolution {
    multipliers: Vec<f64>,
    active: ActiveConditions,
}

/// The μ ≥ 0 with the least ½μᵀKμ + bᵀμ, by Lawson and Hanson's method: hold the condition that is broken most, and let
/// go of any whose multiplier would turn negative.
fn solve_dual(gram: &Matrix, margins: &[f64]) -> DualSolution {
    let count = margins.len();
    let greatest_margin = (0..count).map(|i| relative_margin(gram, margins, i).abs()).fold(0.0, f64::max);
    let tolerance = TOLERANCE * greatest_margin;
    let mut dual = DualSolution { multipliers: vec![0.0; count], active: ActiveConditions::default() };
    for _ in 0..4 * count {
        let Some(condition) = dual.most_broken(gram, margins, tolerance) else { break };
        dual.active.push(condition, gram);
        dual.meet_active_conditions(margins);
    }
    dual
}

/// A condition's margin, in its own standard deviations.
fn relative_margin(gram: &Matrix, margins: &[f64], condition: usize) -> f64 {
    let variance = gram.at(condition, condition);
    if variance > 0.0 { margins[condition] / variance.sqrt() } else { 0.0 }
}

impl DualSolution {
    /// The condition that the multipliers so far leave most broken, if that is by more than `tolerance`.
    fn most_broken(&self, gram: &Matrix, margins: &[f64], tolerance: f64) -> Option<usize> {
        let mut moved_margins = margins.to_vec();
        for &i in &self.active.conditions {
            add_scaled(&mut moved_margins, self.multipliers[i], gram.column(i));
        }
        let (margin, condition) = (0..margins.len())
            .filter(|&i| self.multipliers[i] == 0.0)
            .map(|i| (relative_margin(gram, &moved_margins, i), i))
            .min_by(|(a, _), (b, _)| a.total_cmp(b))?;
        (margin < -tolerance).then_some(condition)
    }

    /// Moves to the multipliers that take the active margins to zero. A condition whose multiplier reaches zero on the
    /// way is let go.
    fn meet_active_conditions(&mut self, margins: &[f64]) {
        loop {
            let aims = self.active.solve(margins);
            let share_until_zero = |position: usize| {
                let multiplier = self.multipliers[self.active.conditions[position]];
                multiplier / (multiplier - aims[position]).max(f64::MIN_POSITIVE)
            };
            let blocked = (0..aims.len())
                .filter(|&position| aims[position] <= 0.0)
                .map(|position| (share_until_zero(position), position))
                .min_by(|(a, _), (b, _)| a.total_cmp(b));
            let share = blocked.map_or(1.0, |(share, _)| share);
            for (&i, aim) in self.active.conditions.iter().zip(&aims) {
                self.multipliers[i] += share * (aim - self.multipliers[i]);
            }
            let Some((_, position)) = blocked else { break };
            let released = self.active.remove(position);
            self.multipliers[released] = 0.0;
        }
    }
}

/// The conditions that hold with equality, and the rows of the Cholesky factor of their part of K.
#[derive(Default)]
struct ActiveConditions {
    conditions: Vec<usize>,
    rows: Vec<Vec<f64>>,
}

impl ActiveConditions {
    /// Solves Lx = `values`.
    fn forward(&self, mut values: Vec<f64>) -> Vec<f64> {
        for (i, row) in self.rows.iter().enumerate() {
            values[i] = (values[i] - dot(&row[..i], &values[..i])) / row[i];
        }
        values
    }

    fn push(&mut self, condition: usize, gram: &Matrix) {
        let mut row = self.forward(self.conditions.iter().map(|&i| gram.at(i, condition)).collect());
        let diagonal = gram.at(condition, condition);
        let schur_complement = (diagonal - dot(&row, &row)).max(0.0);
        row.push((schur_complement + GIVE * diagonal).sqrt());
        self.conditions.push(condition);
        self.rows.push(row);
    }

    /// Returns the condition that was at `position`. Givens rotations make the later rows triangular again.
    fn remove(&mut self, position: usize) -> usize {
        self.rows.remove(position);
        for j in position..self.rows.len() {
            let length = self.rows[j][j].hypot(self.rows[j][j + 1]);
            let cosine = self.rows[j][j] / length;
            let sine = self.rows[j][j + 1] / length;
            for row in &mut self.rows[j..] {
                let left = row[j];
                let right = row[j + 1];
                row[j] = cosine * left + sine * right;
                row[j + 1] = cosine * right - sine * left;
            }
            self.rows[j].pop();
        }
        self.conditions.remove(position)
    }

    /// The multipliers that take the active conditions' margins to zero.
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
            let rng = &mut stream(seed, &[]);
            let size = 12;
            let values: Vec<f64> = (0..size).map(|i| 0.2 * i as f64 + normal(rng)).collect();
            // Every pair, and not only neighbours, so that most conditions depend on others.
            let pairs: Vec<(usize, usize)> = (0..size).flat_map(|j| (0..j).map(move |i| (i, j))).collect();
            let entry = |i: usize, condition: usize| {
                let (lower, upper) = pairs[condition];
                f64::from(i == upper) - f64::from(i == lower)
            };
            let order = Matrix::from_fn(size, pairs.len(), entry);
            let identity = Matrix::from_fn(size, size, |i, j| f64::from(i == j));
            let (nearest, distance) = project(&values, &identity, &order);
            let mean = |from: usize, to: usize| values[from..=to].iter().sum::<f64>() / (to - from + 1) as f64;
            let least = |from: usize, i: usize| (i..size).map(|to| mean(from, to)).fold(f64::MAX, f64::min);
            let expected: Vec<f64> =
                (0..size).map(|i| (0..=i).map(|from| least(from, i)).fold(f64::MIN, f64::max)).collect();
            assert!(nearest.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-6), "{nearest:?} {expected:?}");
            assert!((distance - values.iter().zip(expected).map(|(a, b)| (a - b).powi(2)).sum::<f64>()).abs() < 1e-6);
        }
    }
}
