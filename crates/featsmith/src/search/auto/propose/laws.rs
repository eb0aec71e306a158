//! Free-form formulas. They come as whole sets, since one term of a law explains little without the others.

use crate::control::Watch;
use crate::effect::Form;
use crate::formula::Formula;
use crate::random::Rng;
use crate::search::auto::constraints::needs_no_guard;
use crate::search::auto::plan::Plan;
use crate::search::auto::sample::Sample;
use crate::search::symbolic::{self, Purpose, SymbolicProblem};

/// Sets of closed forms that may be the law behind a target: a few smooth terms, and terms of any kind. The evolution
/// starts from the `seeds`.
pub(in crate::search::auto) fn laws(
    plan: &Plan,
    sample: &Sample,
    seeds: &[Formula],
    rng: &Rng,
    watch: &Watch,
) -> Vec<Vec<Form>> {
    evolved(Purpose::Law, plan, sample, seeds, rng, watch)
}

/// For each linear predictor, formulas that do the work of curves where those are not allowed.
pub(in crate::search::auto) fn closed_forms(plan: &Plan, sample: &Sample, rng: &Rng, watch: &Watch) -> Vec<Vec<Form>> {
    let seeds: Vec<Formula> = plan.initial.iter().filter_map(|form| form.factor.clone()).collect();
    evolved(Purpose::Features, plan, sample, &seeds, rng, watch)
}

fn evolved(
    purpose: Purpose,
    plan: &Plan,
    sample: &Sample,
    seeds: &[Formula],
    rng: &Rng,
    watch: &Watch,
) -> Vec<Vec<Form>> {
    let fixed = plan.fixed_closed_forms();
    let problem = SymbolicProblem {
        purpose,
        schema: &plan.problem.schema,
        data: &sample.data,
        response: &sample.response,
        target_scaling: sample.scaling,
        objective: &sample.objective,
        operators: &plan.constraints.operators,
        max_nodes: plan.constraints.max_complexity,
        max_terms: plan.constraints.per_predictor,
        needs_no_guard,
        fixed: &fixed,
        seeds,
        effort: plan.effort,
        settings: &plan.config.formulas,
    };
    let sets = symbolic::evolve(&problem, rng, watch);
    sets.into_iter().map(|formulas| formulas.into_iter().map(Form::plain).collect()).collect()
}
