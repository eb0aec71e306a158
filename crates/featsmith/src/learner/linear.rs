//! Chooses and sets up the linear model that a learner's name stands for.

use super::{Lesson, StandardisedTarget};
use crate::linear::gram::RegressionSample;
use crate::linear::lasso::Tuning;
use crate::linear::penalised::{Penalised, Penalty};
use crate::linear::{Linear, lasso};
use crate::objective::Objective;
use crate::options::LearnerKind;
use crate::random::stream;
use crate::table::{Fold, Split, Target};

/// Folds that the Lasso makes where it is given none.
const DEFAULT_FOLDS: usize = 5;
/// The most folds that the Lasso uses, since each holds products of its own.
const MOST_FOLDS: usize = 10;
/// The most steps of descent: for a ridge, which is the baseline of every default fit; for the other penalties and
/// losses; and from an earlier fit.
const RIDGE_STEPS: usize = 120;
const STEPS: usize = 500;
const CONTINUED_STEPS: usize = 40;

pub(super) fn fit(kind: LearnerKind, lesson: &Lesson, start: Option<&Linear>) -> Linear {
    let Lesson { x, target, weights, offsets, watch, .. } = *lesson;
    if kind.is_linear() && lesson.objective.is_quadratic() {
        return fit_lasso(lesson, Tuning::PLAIN);
    }
    let objective = &if kind.is_linear() { lesson.objective.clone() } else { Objective::absolute_error() };
    let penalty = if kind == LearnerKind::Lasso { Penalty::L1 } else { Penalty::Ridge };
    let steps = if start.is_some() {
        CONTINUED_STEPS
    } else if kind == LearnerKind::Linear {
        RIDGE_STEPS
    } else {
        STEPS
    };

    // The response is brought near 1, so that the penalty does not depend on its units.
    let response = objective.response(target, weights.map(<[f64]>::to_vec), offsets.map(<[f64]>::to_vec));
    let (center, spread) = objective.scaling(response.values.column(0), weights);
    let scale = if spread > 0.0 { spread } else { 1.0 };
    let response = response.scaled((center, scale));
    let (shift, stretch) = objective.link().shift_and_stretch((center, scale));
    let start = start.map(|start| start.clone().stretched((-shift / stretch, stretch.recip())));

    let problem = Penalised { x, response: &response, objective, penalty };
    problem.fit(start, steps, watch).stretched((shift, stretch))
}

/// The cross-validated Lasso on a numeric target.
pub fn fit_lasso(lesson: &Lesson, tuning: Tuning) -> Linear {
    let StandardisedTarget { values, center, scale } = StandardisedTarget::new(lesson);
    let sample = RegressionSample { x: lesson.x, y: &values, weights: lesson.weights };
    let folds = tuning_folds(lesson.folds, lesson.target, lesson.seed);
    let (linear, ..) = lasso::fit(sample, &folds, tuning, lesson.watch);
    linear.stretched((center, scale))
}

/// The folds on which the Lasso chooses its penalty: those given, or shuffled ones where there are none. Very many
/// are thinned, and parts of the rows that are left out in turn are joined instead.
pub fn tuning_folds(given: &[Fold], target: &Target, seed: u64) -> Vec<Fold> {
    let rows = target.rows();
    match given.len() {
        0 if rows < 2 => Vec::new(),
        0 => Split::Shuffled.folds(DEFAULT_FOLDS, target, &mut stream(seed, &[])).unwrap_or_default(),
        1..=MOST_FOLDS => given.to_vec(),
        _ if lasso::is_partition(given, rows) => joined_folds(given, rows),
        count => given.iter().rev().step_by(count.div_ceil(MOST_FOLDS)).cloned().collect(),
    }
}

/// [`MOST_FOLDS`] folds, among which the test rows of a `partition` into more are dealt in turn.
fn joined_folds(partition: &[Fold], rows: usize) -> Vec<Fold> {
    let mut fold_of_row = vec![0; rows];
    for (position, fold) in partition.iter().enumerate() {
        for &row in &fold.test {
            fold_of_row[row as usize] = position % MOST_FOLDS;
        }
    }
    (0..MOST_FOLDS).map(|tested| Fold::holding_out(&fold_of_row, tested)).collect()
}
