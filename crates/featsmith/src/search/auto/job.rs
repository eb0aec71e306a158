//! The searches of some folds, as a job that another process can run.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::plan::Plan;
use super::procedure::{self, Role};
use super::searched::Searched;
use crate::control::{Control, Observer, Watch};
use crate::objective::Objective;
use crate::options::Method;
use crate::random::stream;
use crate::search::clock::timed;
use crate::search::problem::Packed;
use crate::{Error, Result};

/// All that another process needs to run the search of a fold, to the same result.
#[derive(Serialize, Deserialize)]
pub struct Job {
    pub(super) problem: Packed,
    pub(super) objective: Objective,
    pub(super) folds: Range<usize>,
}

impl Job {
    /// Runs one of its searches, on one thread. If `observer` stops it, it gives any model that it has.
    pub fn run(self, turn: usize, seconds: Option<f64>, observer: Observer) -> Result<Option<Searched>> {
        let control = Control::new(Some(1), seconds, Some(observer))?;
        let watch = &control.watch;
        let problem = self.problem.unpacked()?;
        let Method::Auto(settings) = &problem.options.method else {
            return Err(Error::Usage("only the default search runs on a cluster".to_owned()));
        };
        let plan = Plan::new(&problem, settings)?;
        let model = control.parallel(|| search_fold(&plan, &self.objective, self.folds.start + turn, watch));
        Ok(model.map(|model| Searched { is_short: model.is_short || watch.interrupted(), ..model }))
    }
}

/// The model of a fold's training rows.
pub(super) fn search_fold(plan: &Plan, objective: &Objective, fold: usize, watch: &Watch) -> Option<Searched> {
    let rows = &plan.problem.trials[fold].train;
    let rng = &mut stream(plan.problem.options.seed, &[3, fold as u64 + 1]);
    timed("other", || procedure::run(&plan.of_fold(fold), objective, rows, Role::Fold, rng, watch))
}
