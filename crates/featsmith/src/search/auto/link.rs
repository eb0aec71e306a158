//! Chooses between the identity and the logarithm, for squared loss on a target that is never negative.

use super::plan::Plan;
use super::procedure::sketch;
use super::schedule::SKETCH;
use crate::control::Watch;
use crate::objective::{Link, Objective};
use crate::random::stream;
use crate::search::clock::timed;
use crate::search::comparison::{advantage, at_entity_levels, losses};
use crate::search::judge::Judge;
use crate::search::problem::Problem;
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
    if !judge.keeps_readable_model() || !is_open(plan) || watch.stopped() {
        return objective.clone();
    }
    watch.stage("choosing the link", 0);
    let prefers_log = judge.control.parallel(|| timed("link", || prefers_log(plan, folds, watch)));
    if prefers_log && !watch.stopped() { objective.under(Link::Log) } else { objective.clone() }
}

fn is_open(plan: &Plan) -> bool {
    let problem = plan.problem;
    let may_be_log = problem.objective.under(Link::Log).link() != problem.objective.link();
    let is_given = problem.context.keeps_link || problem.options.offset.is_some();
    let may_bend = plan.searches() && plan.fixed.is_empty() && plan.constraints.operators.curve;
    let (least_target, _) = stats::range(&problem.target.column(0));
    may_be_log && !is_given && may_bend && least_target >= 0.0
}

/// The held-out errors under one link.
#[derive(Default)]
struct LinkErrors {
    /// For each fold, the squared errors of its rows, or of its entities.
    squared: Vec<Vec<f64>>,
    absolute: f64,
}

impl LinkErrors {
    fn add(&mut self, problem: &Problem, rows: &[u32], squares: Vec<f64>) {
        self.absolute += squares.iter().map(|square| square.sqrt()).sum::<f64>();
        self.squared.push(problem.units.pooled(rows, squares));
    }
}

fn prefers_log(plan: &Plan, folds: usize, watch: &Watch) -> bool {
    let mut of_identity = LinkErrors::default();
    let mut of_log = LinkErrors::default();
    let mut lead = 0.0;
    for fold in 0..folds.min(FOLDS) {
        let Some(predictions) = Predictions::of_sketches(plan, fold, watch) else { return false };
        let test = &plan.problem.trials[fold].test;
        // One model serves new entities and known ones. The link often matters only to the latter.
        let as_known = predictions.as_known(plan.problem, test);
        for Predictions { identity, log } in as_known.iter().chain([&predictions]) {
            of_identity.add(plan.problem, test, predictions.squared_errors(identity, plan.problem, test));
            of_log.add(plan.problem, test, predictions.squared_errors(log, plan.problem, test));
        }
        lead = advantage(&of_log.squared, &of_identity.squared);
        if lead.abs() > SURE_LEAD || watch.stopped() {
            break;
        }
    }
    // Where a few rows hold the squared errors, those cannot tell the two apart, and the absolute errors decide.
    if lead.abs() > CLEAR_LEAD { lead > 0.0 } else { of_log.absolute < of_identity.absolute }
}

/// What each link predicts of a fold's test rows.
struct Predictions {
    identity: Matrix,
    log: Matrix,
}

impl Predictions {
    fn of_sketches(plan: &Plan, position: usize, watch: &Watch) -> Option<Self> {
        let problem = plan.problem;
        let fold = &problem.trials[position];
        let plan = &plan.of_fold(position);
        let mut by_link = each([problem.objective.clone(), problem.objective.under(Link::Log)], |objective| {
            let rng = &mut stream(problem.options.seed, &[2, position as u64]);
            let sketched = sketch(plan, &objective, &SKETCH, &fold.train, rng, &watch.quiet())?;
            Some(sketched.model.predict(problem, &fold.test))
        });
        Some(Self { identity: by_link[0].take()?, log: by_link[1].take()? })
    }

    /// The same with each entity at its own level. It is `None` where no column names the entities, since a model then
    /// knows none.
    fn as_known(&self, problem: &Problem, rows: &[u32]) -> Option<Self> {
        if problem.units.identifiers.is_empty() {
            return None;
        }
        let identity = at_entity_levels(problem, Link::Identity, rows, &self.identity)?;
        let log = at_entity_levels(problem, Link::Log, rows, &self.log)?;
        Some(Self { identity, log })
    }

    /// Those of the `predicted` values on these rows, in units of the variance that the logarithm gives each.
    fn squared_errors(&self, predicted: &Matrix, problem: &Problem, rows: &[u32]) -> Vec<f64> {
        let mut errors = losses(problem, rows, predicted);
        // Where the variance grows much faster than the mean, the greatest rows would decide by their noise.
        let power = problem.options.objective.variance_power;
        if power > 1.0 {
            for (error, mean) in errors.iter_mut().zip(self.log.values()) {
                *error /= mean.powf(power);
            }
        }
        errors
    }
}
