//! Chooses between the identity and the logarithm, for squared loss on a target that is never negative.

use super::plan::Plan;
use super::procedure::sketch;
use crate::control::Watch;
use crate::objective::{Link, Objective};
use crate::random::stream;
use crate::search::choice::{advantage, losses};
use crate::table::stats;

/// The most folds on which both links are tried.
const FOLDS: usize = 3;
/// The standard errors by which squared errors must differ to decide alone.
const CLEAR_LEAD: f64 = 1.0;
/// The standard errors at which no further fold is tried.
const SURE_LEAD: f64 = 2.5;

/// The objective whose short searches have the least squared error on the first `folds`, where the link is left open.
pub(super) fn choose(plan: &Plan, folds: usize, watch: &Watch) -> Objective {
    let problem = plan.problem;
    let rivals = [problem.objective.clone(), problem.objective.under(Link::Log)];
    let is_open = rivals[0].link() != rivals[1].link() && !problem.options.keeps_link && problem.offsets.is_none();
    let may_bend = plan.searches() && plan.fixed.is_empty() && plan.constraints.operators.curve;
    if !(is_open && may_bend && !watch.stopped() && stats::range(&problem.target.column(0)).0 >= 0.0) {
        return problem.objective.clone();
    }
    watch.stage("choosing the link", 0);
    let error = |position: usize, rival: &Objective| {
        let (fold, rng) = (&problem.trials[position], &mut stream(problem.options.seed, &[2, position as u64]));
        let model = sketch(plan, rival, &fold.train, rng, &watch.quiet());
        let predictions = model.predict(problem, &fold.test, &model.linear, &model.features_on(problem, &fold.test));
        losses(problem, &fold.test, &predictions)
    };
    let (mut identity, mut log) = (Vec::new(), Vec::new());
    for fold in 0..folds.min(FOLDS) {
        let errors = rayon::join(|| error(fold, &rivals[0]), || error(fold, &rivals[1]));
        identity.push(errors.0);
        log.push(errors.1);
        if advantage(&log, &identity).abs() > SURE_LEAD || watch.stopped() {
            break;
        }
    }
    // Where a few rows hold the squared errors, those cannot tell the two apart, and the absolute errors decide.
    let absolute = |squares: &[Vec<f64>]| squares.iter().flatten().map(|square| square.sqrt()).sum::<f64>();
    let lead = advantage(&log, &identity);
    let prefers_log = if lead.abs() > CLEAR_LEAD { lead > 0.0 } else { absolute(&log) < absolute(&identity) };
    rivals[usize::from(prefers_log && !watch.stopped())].clone()
}
