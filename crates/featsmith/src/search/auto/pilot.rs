//! A short search before the real ones, whose errors show what kind of rows these are.

use super::plan::Plan;
use super::procedure::sketch;
use super::schedule::{SKETCH, Step};
use crate::control::Watch;
use crate::effect::as_drift;
use crate::formula::Formula;
use crate::linear::Linear;
use crate::objective::{Derivatives, Objective};
use crate::random::stream;
use crate::search::problem::Problem;
use crate::table::{Matrix, all_rows};

/// A rough model, on every row of a problem.
pub(in crate::search) struct Pilot {
    objective: Objective,
    formulas: Vec<Formula>,
    features: Matrix,
    linear: Linear,
}

/// It is `None` if `watch` stops first, or there is nothing to search.
pub(in crate::search) fn pilot(problem: &Problem, objective: &Objective, watch: &Watch) -> Option<Pilot> {
    Pilot::new(&Plan::unconstrained(problem).ok().filter(Plan::searches)?, objective, &SKETCH, watch)
}

/// A model of each column by itself, or a constant. It is `None` if `watch` stops first.
pub(in crate::search) fn pilot_of_columns(problem: &Problem, watch: &Watch) -> Option<Pilot> {
    let mut plan = Plan::unconstrained(problem).ok()?;
    plan.config.link_rows = problem.rows();
    Pilot::new(&plan, &problem.objective, if plan.searches() { &[Step::Columns] } else { &[] }, watch)
}

impl Pilot {
    fn new(plan: &Plan, objective: &Objective, steps: &[Step], watch: &Watch) -> Option<Self> {
        let problem = plan.problem;
        let rows = all_rows(problem.rows());
        let rng = &mut stream(problem.options.seed, &[10]);
        watch.go_on()?;
        let sketched = sketch(plan, objective, steps, &rows, rng, &watch.quiet())?;
        watch.go_on()?;
        Some(Self {
            objective: objective.clone(),
            formulas: sketched.design().features,
            features: sketched.model.inputs(problem, &rows),
            linear: sketched.linear().clone(),
        })
    }

    /// Its features on each row.
    pub fn features(&self) -> &Matrix {
        &self.features
    }

    /// The variables that it reads.
    pub fn variables(&self) -> impl Iterator<Item = u32> {
        self.formulas.iter().flat_map(Formula::variables)
    }

    /// The derivatives of the loss on each row.
    pub fn remainder(&self, problem: &Problem) -> Derivatives {
        self.derivatives(problem, &self.linear)
    }

    /// The mean that it predicts of each row.
    pub fn means(&self) -> Matrix {
        self.linear.link.means(self.linear.predictors(&self.features))
    }

    /// The share of the loss that its curve of this elapsed time removes.
    pub fn drift(&self, problem: &Problem, date: u32) -> f64 {
        let is_drift =
            |formula: &Formula| as_drift(formula, &problem.schema).is_some() && formula.variables() == [date];
        let mut without = self.linear.clone();
        without.terms.retain(|term| !is_drift(&self.formulas[term.input]));
        1.0 - self.derivatives(problem, &self.linear).loss / self.derivatives(problem, &without).loss
    }

    fn derivatives(&self, problem: &Problem, linear: &Linear) -> Derivatives {
        let response = problem.response(&all_rows(problem.rows()));
        let adapted = self.objective.roughly_adapted(&response, &self.linear.predictors(&self.features));
        let objective = adapted.as_ref().unwrap_or(&self.objective);
        objective.derivatives(&response, 0, linear.predictors(&self.features))
    }
}
