//! Chooses and sets up the linear model that a learner's name stands for.

use super::{Lesson, Standardised};
use crate::linear::gram::Sample;
use crate::linear::lasso::Tuning;
use crate::linear::penalised::{Penalised, Penalty};
use crate::linear::{Linear, lasso};
use crate::objective::Objective;
use crate::options::LearnerKind;
use crate::random::stream;
use crate::table::{Fold, Split, Target};

/// Folds that the Lasso makes where it is given none.
const OWN_FOLDS: usize = 5;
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
    let steps = if kind == LearnerKind::Linear { RIDGE_STEPS } else { STEPS };
    let steps = if start.is_some() { CONTINUED_STEPS } else { steps };
    // The goals are brought near 1, so that the penalty does not depend on their units.
    let response = objective.response(target, weights.map(<[f64]>::to_vec), offsets.map(<[f64]>::to_vec));
    let (center, spread) = objective.scaling(response.goals.column(0), weights);
    let scaling = (center, if spread > 0.0 { spread } else { 1.0 });
    let (shift, stretch) = objective.link().shift_and_stretch(scaling);
    let start = start.map(|start| start.clone().stretched((-shift / stretch, stretch.recip())));
    Penalised { x, response: &response.scaled(scaling), objective, penalty }
        .fit(start, steps, watch)
        .stretched((shift, stretch))
}

/// The cross-validated Lasso on a numeric target.
pub fn fit_lasso(lesson: &Lesson, tuning: Tuning) -> Linear {
    let Standardised { values, center, scale } = Standardised::new(lesson);
    let sample = Sample { x: lesson.x, y: &values, weights: lesson.weights };
    let folds = tuning_folds(lesson.folds, lesson.target, lesson.seed);
    lasso::fit(sample, &folds, tuning, lesson.watch).0.stretched((center, scale))
}

/// The folds on which the Lasso chooses its penalty: those given, or shuffled ones where there are none. Very many
/// are thinned, and parts of the rows that are left out in turn are joined instead.
pub fn tuning_folds(given: &[Fold], target: &Target, seed: u64) -> Vec<Fold> {
    let rows = target.rows();
    match given.len() {
        0 if rows < 2 => Vec::new(),
        0 => Split::Shuffled.folds(OWN_FOLDS, target, &mut stream(seed, &[])).unwrap_or_default(),
        1..=MOST_FOLDS => given.to_vec(),
        _ if lasso::is_partition(given, rows) => {
            let mut part = vec![0; rows];
            for (position, fold) in given.iter().enumerate() {
                fold.test.iter().for_each(|&row| part[row as usize] = position % MOST_FOLDS);
            }
            let fold = |held: usize| {
                let (test, train) = (0..rows as u32).partition(|&row| part[row as usize] == held);
                Fold { train, test }
            };
            (0..MOST_FOLDS).map(fold).collect()
        }
        count => given.iter().rev().step_by(count.div_ceil(MOST_FOLDS)).cloned().collect(),
    }
}
