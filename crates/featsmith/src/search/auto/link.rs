//! Chooses between the identity and the logarithm, for squared loss on a target that is never negative.

use rayon::prelude::*;

use super::plan::Plan;
use super::procedure::sketch;
use crate::control::Watch;
use crate::objective::{Link, Objective};
use crate::random::stream;
use crate::search::choice::losses;
use crate::table::stats;

/// The folds on which both links are tried.
const FOLDS: usize = 3;

/// The objective whose short searches have the least squared error on held-out rows, where the link is left open.
pub(super) fn choose(plan: &Plan, watch: &Watch) -> Objective {
    let problem = plan.problem;
    let rivals = [problem.objective.clone(), problem.objective.under(Link::Log)];
    let is_open = rivals[0].link() != rivals[1].link() && !problem.options.keeps_link && problem.offsets.is_none();
    let may_bend = plan.searches() && plan.fixed.is_empty() && plan.constraints.operators.curve;
    if !(is_open && may_bend && stats::range(&problem.target.column(0)).0 >= 0.0) {
        return problem.objective.clone();
    }
    watch.stage("choosing the link", 0);
    let error = |task: usize| {
        let (fold, rng) = (&problem.trials[task / 2], &mut stream(problem.options.seed, &[2, task as u64 / 2]));
        let model = sketch(plan, &rivals[task % 2], &fold.train, rng, &watch.quiet());
        let predictions = model.predict(problem, &fold.test, &model.linear, &model.features_on(problem, &fold.test));
        losses(problem, &fold.test, &predictions).into_iter().sum::<f64>()
    };
    let errors: Vec<f64> =
        (0..2 * problem.trials.len().min(FOLDS)).into_par_iter().with_max_len(1).map(error).collect();
    let total = |rival: usize| errors.iter().skip(rival).step_by(2).sum::<f64>();
    rivals[usize::from(total(1) < total(0) && !watch.stopped())].clone()
}
