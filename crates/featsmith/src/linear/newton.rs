//! The one Newton driver. It knows nothing of losses or rows: its caller answers with an [`Expansion`], from memory,
//! from cached products, or from a pass over a cluster.

use super::cholesky::Cholesky;
use super::statistics::Statistics;
use crate::vector::dot;

/// How often one step is halved before it is given up.
const HALVINGS: i32 = 10;

/// What the driver wants to know of some coefficients.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wanted {
    /// The loss is enough.
    Loss,
    /// The derivatives too.
    Derivatives,
}

/// What is known of the loss around some coefficients.
pub trait Expansion {
    /// The loss there, without the prior.
    fn loss(&self) -> f64;

    /// The step to the least of the loss's quadratic model with the driver's prior, and the fall that it promises.
    fn step(&mut self, newton: &Newton, coefs: &[f64]) -> (Vec<f64>, f64);
}

impl Expansion for Statistics {
    fn loss(&self) -> f64 {
        self.loss
    }

    fn step(&mut self, newton: &Newton, coefs: &[f64]) -> (Vec<f64>, f64) {
        let penalised_gradient: Vec<f64> =
            (0..coefs.len()).map(|i| self.gradient[i] + newton.ridges[i] * coefs[i]).collect();
        let step = newton.bounded_step(coefs, &penalised_gradient, self);
        let promise = -0.5 * dot(&penalised_gradient, &step);
        (step, promise)
    }
}

/// Minimises a convex loss plus ½·Σ ridge · coefficient², by Newton steps that are halved until the total falls.
#[derive(Clone, Copy)]
pub struct Newton<'a> {
    /// One for each coefficient.
    pub ridges: &'a [f64],
    /// Each coefficient's least and greatest value, or empty where all are free.
    pub bounds: &'a [(f64, f64)],
    /// The most steps.
    pub steps: usize,
    /// A change of less than this share of the loss is none: a step that promises no more is the last.
    pub settled: f64,
    /// A step that promises less than this is not taken at all.
    pub least_fall: f64,
    /// A coefficient stays as it is when earlier ones leave less than this share of its curvature.
    pub dependence: f64,
    /// Whether the loss is quadratic, so that the first step is exact and needs no check.
    pub is_quadratic: bool,
}

/// Where the driver ended.
pub struct Minimum<S = Statistics> {
    /// The coefficients.
    pub coefs: Vec<f64>,
    /// The statistics from which the last step was taken.
    pub statistics: S,
}

impl Newton<'_> {
    /// One checked step, with no prior and no bound.
    pub const ONE_STEP: Self = Self {
        ridges: &[],
        bounds: &[],
        steps: 1,
        settled: 0.0,
        least_fall: f64::NEG_INFINITY,
        dependence: 1e-12,
        is_quadratic: false,
    };

    /// Descends from `coefs`, which lie within the bounds and have these `statistics`. `evaluate` is also shown the
    /// statistics of the place that a step starts from. When it gives `None`, the best coefficients so far stand.
    pub fn minimise<S: Expansion, E>(
        &self,
        coefs: Vec<f64>,
        statistics: S,
        mut evaluate: impl FnMut(&[f64], Wanted, &S) -> Result<Option<S>, E>,
    ) -> Result<Minimum<S>, E> {
        let mut best = Minimum { coefs, statistics };
        for taken in 1..=self.steps {
            let (step, promise) = best.statistics.step(self, &best.coefs);
            let Minimum { coefs, statistics } = &best;
            if promise < self.least_fall || !step.iter().all(|change| change.is_finite()) {
                break;
            }
            if self.is_quadratic {
                best.coefs = self.moved(coefs, &step, 1.0);
                break;
            }
            let total = statistics.loss() + self.prior(coefs);
            let negligible = self.settled * total.abs();
            let is_last = taken == self.steps || promise <= negligible;
            let wanted = if is_last { Wanted::Loss } else { Wanted::Derivatives };
            let mut reached = None;
            for halvings in 0..HALVINGS {
                let next = self.moved(coefs, &step, 0.5f64.powi(halvings));
                let Some(next_statistics) = evaluate(&next, wanted, statistics)? else {
                    break;
                };
                if next_statistics.loss() + self.prior(&next) <= total + negligible {
                    reached = Some(Minimum { coefs: next, statistics: next_statistics });
                    break;
                }
            }
            match reached {
                Some(next) if is_last => return Ok(Minimum { coefs: next.coefs, ..best }),
                Some(next) => best = next,
                None => break,
            }
        }
        Ok(best)
    }

    fn prior(&self, coefs: &[f64]) -> f64 {
        0.5 * coefs.iter().zip(self.ridges).map(|(coef, ridge)| ridge * coef * coef).sum::<f64>()
    }

    fn limits(&self, coef: usize) -> (f64, f64) {
        self.bounds.get(coef).copied().unwrap_or((f64::NEG_INFINITY, f64::INFINITY))
    }

    /// Rounding must not carry a coefficient past its bound.
    fn moved(&self, coefs: &[f64], step: &[f64], share: f64) -> Vec<f64> {
        let moved = |i: usize| {
            let (low, high) = self.limits(i);
            (coefs[i] + share * step[i]).clamp(low, high)
        };
        (0..coefs.len()).map(moved).collect()
    }

    /// The step to the least of the quadratic model within the bounds, by the active-set method: go toward the least
    /// over the free coefficients, hold the first that meets a bound, and free a held one that would move inward.
    fn bounded_step(&self, coefs: &[f64], penalised_gradient: &[f64], statistics: &Statistics) -> Vec<f64> {
        let size = coefs.len();
        let hessian = statistics.penalised_hessian(self.ridges);
        let mut step = vec![0.0; size];
        // The quadratic model's gradient after `step`.
        let mut gradient = penalised_gradient.to_vec();
        // For a held coefficient, the side on which its bound lies, as ±1. For a free one, 0.
        let mut held = vec![0.0; size];
        for _ in 0..=4 * size {
            let mut direction = vec![0.0; size];
            for part in statistics.independent_parts() {
                let free: Vec<usize> = part.filter(|&i| held[i] == 0.0).collect();
                let factor = Cholesky::new(free.len(), self.dependence, |i, j| hessian(free[i], free[j]));
                let negative_gradient: Vec<f64> = free.iter().map(|&i| -gradient[i]).collect();
                for (i, change) in free.into_iter().zip(factor.solve(&negative_gradient)) {
                    direction[i] = change;
                }
            }
            if self.bounds.is_empty() {
                return direction;
            }
            let obstacle = self.first_obstacle(coefs, &step, &direction);
            let share = obstacle.map_or(1.0, |obstacle| obstacle.share);
            for i in 0..size {
                step[i] += share * direction[i];
                gradient[i] += share * (0..size).map(|j| hessian(i, j) * direction[j]).sum::<f64>();
            }
            if let Some(obstacle) = obstacle {
                held[obstacle.coef] = direction[obstacle.coef].signum();
            } else if let Some(coef) = steepest_inward(&held, &gradient) {
                held[coef] = 0.0;
            } else {
                break;
            }
        }
        step
    }

    /// The first bound that is met on the way from `coefs + step` to the end of `direction`.
    fn first_obstacle(&self, coefs: &[f64], step: &[f64], direction: &[f64]) -> Option<StepObstacle> {
        let obstacle = |coef: usize| {
            let (low, high) = self.limits(coef);
            let limit = if direction[coef] > 0.0 { high } else { low };
            let share = ((limit - coefs[coef] - step[coef]) / direction[coef]).max(0.0);
            StepObstacle { coef, share }
        };
        let moving = (0..coefs.len()).filter(|&coef| direction[coef] != 0.0);
        let first = moving.map(obstacle).min_by(|a, b| a.share.total_cmp(&b.share))?;
        (first.share < 1.0).then_some(first)
    }
}

/// A coefficient that meets its bound after a share of a step.
#[derive(Clone, Copy)]
struct StepObstacle {
    coef: usize,
    share: f64,
}

/// The held coefficient whose move away from its bound would lower the loss fastest, if any would.
fn steepest_inward(held: &[f64], gradient: &[f64]) -> Option<usize> {
    let falls = (0..held.len()).map(|coef| (held[coef] * gradient[coef], coef));
    let (fall, coef) = falls.max_by(|(a, _), (b, _)| a.total_cmp(b))?;
    (fall > 0.0).then_some(coef)
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use super::*;
    use crate::objective::{LossOptions, Objective, Response};
    use crate::random::{normal, stream};
    use crate::table::Matrix;

    const NEWTON: Newton = Newton { ridges: &[0.0, 0.5, 0.5, 0.5], steps: 50, settled: 1e-14, ..Newton::ONE_STEP };

    /// Counts on three columns that go together, and their statistics from two parts of the rows.
    fn counts(seed: u64) -> impl Fn(&[f64]) -> Statistics {
        let rng = &mut stream(seed, &[]);
        let common: Vec<f64> = (0..80).map(|_| normal(rng)).collect();
        let x = Matrix::from_columns(80, [(); 3].map(|()| common.iter().map(|c| c + normal(rng)).collect::<Vec<_>>()));
        let targets = (0..80).map(|row| (1.0 + 0.6 * x.at(row, 0) - 0.4 * x.at(row, 1) + 0.3 * normal(rng)).exp());
        let response = Response::plain(Matrix::from_columns(80, [targets.collect::<Vec<_>>()]));
        let objective =
            Objective::new(&LossOptions { loss: "poisson".to_owned(), ..LossOptions::default() }, 0).unwrap();
        move |coefs| {
            let [mut first, second] = [0..30, 30..80].map(|rows| {
                let predictor = |row| coefs[0] + (0..3).map(|input| coefs[input + 1] * x.at(row, input)).sum::<f64>();
                let predictors = Matrix::from_columns(rows.len(), [rows.clone().map(predictor).collect::<Vec<_>>()]);
                let derivatives = objective.derivatives(&response, rows.start, predictors);
                Statistics::of_rows(&x, rows, &[(0, &[0, 1, 2])], &derivatives)
            });
            first.merge(&second);
            first
        }
    }

    fn minimise(newton: Newton, start: Vec<f64>, statistics: impl Fn(&[f64]) -> Statistics) -> Vec<f64> {
        let first = statistics(&start);
        let Ok(minimum) = newton.minimise(start, first, |coefs, _, _| Ok::<_, Infallible>(Some(statistics(coefs))));
        minimum.coefs
    }

    #[test]
    fn a_start_from_which_full_steps_overshoot_reaches_the_same_minimum() {
        let near = minimise(NEWTON, vec![0.0; 4], counts(0));
        let far = minimise(NEWTON, vec![-30.0, 0.0, 3.0, 0.0], counts(0));
        assert!(near.iter().zip(far).all(|(near, far)| (near - far).abs() < 1e-7));
        assert!((near[1] - 0.6).abs() < 0.1 && (near[2] + 0.4).abs() < 0.1, "{near:?}");
    }

    #[test]
    fn a_bounded_minimum_meets_the_conditions_of_optimality() {
        let bounds = [(f64::NEG_INFINITY, f64::INFINITY), (0.0, 0.3), (0.0, f64::INFINITY), (-0.05, 0.05)];
        for seed in 0..20 {
            let coefs = minimise(Newton { bounds: &bounds, ..NEWTON }, vec![0.0; 4], counts(seed));
            let gradient = counts(seed)(&coefs).gradient;
            let mut held = 0;
            for (i, (low, high)) in bounds.into_iter().enumerate() {
                let slope = gradient[i] + NEWTON.ridges[i] * coefs[i];
                let gap = if slope > 0.0 { coefs[i] - low } else { high - coefs[i] };
                assert!(
                    (low..=high).contains(&coefs[i]) && (slope.abs() < 1e-6 || gap < 1e-12),
                    "{coefs:?} {gradient:?}"
                );
                held += usize::from(slope.abs() > 1e-6);
            }
            assert!(held > 0);
        }
    }
}
