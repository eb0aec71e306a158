//! Chooses between the identity and the logarithm, for squared loss on a target that is never negative.

use super::plan::Plan;
use super::procedure::sketch;
use crate::control::Watch;
use crate::objective::{Link, Objective};
use crate::random::stream;
use crate::search::clock::timed;
use crate::search::comparison::{advantage, losses};
use crate::search::judge::Judge;
use crate::table::{Matrix, stats};
use crate::threads::each;

/// The most folds on which both links are tried.
const FOLDS: usize = 3;
/// The standard errors by which squared errors must differ to decide alone.
const CLEAR_LEAD: f64 = 1.0;
/// The standard errors at which no further fold is tried.
const SURE_LEAD: f64 = 2.5;

/// The objective of the fit. Where the link is left open, sketches on the first `folds` choose it.
pub(super) fn choose(judge: &Judge, plan: &Plan, folds: usize, watch: &Watch) -> Objective {
    let objective = &plan.problem.objective;
    if !judge.has_linear_learner() || !is_open(plan) || watch.stopped() {
        return objective.clone();
    }
    watch.stage("choosing the link", 0);
    let prefers_log = judge.control.parallel(|| timed("link", || prefers_log(plan, folds, watch)));
    if prefers_log && !watch.stopped() { objective.under(Link::Log) } else { objective.clone() }
}

fn is_open(plan: &Plan) -> bool {
    let problem = plan.problem;
    let may_be_log = problem.objective.under(Link::Log).link() != problem.objective.link();
    let is_given = problem.context.keeps_link || problem.offsets.is_some();
    let may_bend = plan.searches() && plan.fixed.is_empty() && plan.constraints.operators.curve;
    let (least_target, _) = stats::range(&problem.target.column(0));
    may_be_log && !is_given && may_bend && least_target >= 0.0
}

fn prefers_log(plan: &Plan, folds: usize, watch: &Watch) -> bool {
    let mut of_identity = Vec::new();
    let mut of_log = Vec::new();
    for fold in 0..folds.min(FOLDS) {
        let Some([identity_errors, log_errors]) = squared_errors(plan, fold, watch) else { return false };
        of_identity.push(identity_errors);
        of_log.push(log_errors);
        if advantage(&of_log, &of_identity).abs() > SURE_LEAD || watch.stopped() {
            break;
        }
    }
    let lead = advantage(&of_log, &of_identity);
    if lead.abs() > CLEAR_LEAD {
        return lead > 0.0;
    }
    // Where a few rows hold the squared errors, those cannot tell the two apart, and the absolute errors decide.
    let absolute = |squares: &[Vec<f64>]| squares.iter().flatten().map(|square| square.sqrt()).sum::<f64>();
    absolute(&of_log) < absolute(&of_identity)
}

/// On each test row of a fold, those of a sketch under the identity and of one under the logarithm.
fn squared_errors(plan: &Plan, position: usize, watch: &Watch) -> Option<[Vec<f64>; 2]> {
    let problem = plan.problem;
    let fold = &problem.trials[position];
    let plan = &plan.of_fold(position);
    let predictions = each([problem.objective.clone(), problem.objective.under(Link::Log)], |objective| {
        let rng = &mut stream(problem.options.seed, &[2, position as u64]);
        let sketched = sketch(plan, &objective, &fold.train, rng, &watch.quiet())?;
        Some(sketched.model.predict(problem, &fold.test))
    });
    let predictions: Vec<Matrix> = predictions.into_iter().collect::<Option<_>>()?;
    let mut errors = [0, 1].map(|link| losses(problem, &fold.test, &predictions[link]));
    // Where the variance grows much faster than the mean, the greatest rows would decide by their noise.
    let power = problem.options.objective.variance_power;
    if power > 1.0 {
        for of_link in &mut errors {
            for (error, mean) in of_link.iter_mut().zip(predictions[1].column(0)) {
                *error /= mean.powf(power);
            }
        }
    }
    Some(errors)
}
