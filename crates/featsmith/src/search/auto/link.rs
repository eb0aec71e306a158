//! Chooses between the identity and the logarithm, for squared loss on a target that is never negative.

use super::plan::Plan;
use super::procedure::sketch;
use crate::control::Watch;
use crate::objective::{Link, Objective};
use crate::random::stream;
use crate::search::choice::{advantage, losses};
use crate::table::{Matrix, stats};
use crate::threads::each;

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
    let predict = |position: usize, rival: &Objective| {
        let (fold, rng) = (&problem.trials[position], &mut stream(problem.options.seed, &[2, position as u64]));
        let model = sketch(plan, rival, &fold.train, rng, &watch.quiet());
        model.predict(problem, &fold.test, &model.linear, &model.features_on(problem, &fold.test))
    };
    let (mut identity, mut log) = (Vec::new(), Vec::new());
    for fold in 0..folds.min(FOLDS) {
        let predictions = each(&rivals, |rival| predict(fold, rival));
        let (of_identity, of_log) = (&predictions[0], &predictions[1]);
        // Where the variance grows much faster than the mean, the greatest rows would decide by their noise.
        let power = problem.options.objective.variance_power;
        let variances = of_log.column(0).iter().map(|mean| if power > 1.0 { mean.powf(power) } else { 1.0 });
        let errors = |predictions: &Matrix| {
            let errors = losses(problem, &problem.trials[fold].test, predictions).into_iter();
            errors.zip(variances.clone()).map(|(error, variance)| error / variance).collect::<Vec<f64>>()
        };
        identity.push(errors(of_identity));
        log.push(errors(of_log));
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
