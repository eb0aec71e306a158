//! Symbolic regression: the evolution of closed forms with fitted constants, in `f32`. A formula is judged by what it
//! adds to a linear model. [`evolve`] is the only way in.

mod aim;
mod breed;
mod brood;
mod classes;
mod equation;
mod grammar;
mod island;
mod law;
mod rating;
mod rescaling;
mod round;
mod sample;
mod scratch;
mod settings;
mod shapes;
mod space;
mod term;
mod tune;

use self::grammar::IslandRules;
use self::island::Island;
use self::round::round_constants;
use self::sample::SymbolicSample;
pub(super) use self::settings::SymbolicSettings;
use self::space::Space;
use crate::control::Watch;
use crate::formula::{Formula, Node, Operators};
use crate::objective::{Objective, Response};
use crate::random::Rng;
use crate::table::{Data, Schema};

/// The most formulas of a set that may be a law, and the most constants in one of them.
const MOST_LAW_TERMS: usize = 8;
const MOST_LAW_CONSTANTS: usize = 3;
/// The nats that rounding one constant may cost, in a law and in a feature.
const LAW_ROUNDING_NATS: f64 = 3.0;
const FEATURE_ROUNDING_NATS: f64 = 0.5;

/// What the formulas are for.
#[derive(Clone, Copy)]
pub(super) enum Purpose {
    /// The law behind a number. It gives two rival sets: a few smooth terms, and terms of any kind.
    Law,
    /// The features of a model that may have no curves. It gives one set for each linear predictor.
    Features,
}

/// What to fit, and with which formulas. Rows and formulas are in the user's units.
pub(super) struct SymbolicProblem<'a> {
    pub purpose: Purpose,
    pub schema: &'a Schema,
    /// In random order, since the first few rows stand for all.
    pub data: &'a Data,
    /// It holds `(target - center) / scale`.
    pub response: &'a Response,
    /// That center and scale.
    pub target_scaling: (f64, f64),
    pub objective: &'a Objective,
    pub operators: &'a Operators,
    /// The most nodes in a formula, and the most formulas in a linear predictor.
    pub max_nodes: usize,
    pub max_terms: usize,
    /// The caller's test of whether a formula is plain mathematics on some rows. A new term must pass it.
    pub needs_no_guard: fn(&Formula, &Data) -> bool,
    /// Formulas that every linear predictor keeps. They are not returned.
    pub fixed: &'a [Formula],
    /// Formulas to start from.
    pub seeds: &'a [Formula],
    /// It scales the number of generations.
    pub effort: f64,
    pub settings: &'a SymbolicSettings,
}

/// Evolves sets of formulas. [`Purpose`] says what each set is.
pub(super) fn evolve(problem: &SymbolicProblem, rng: &Rng, watch: &Watch) -> Vec<Vec<Formula>> {
    let space = Space::new(problem);
    let sample = SymbolicSample::new(&space, problem);
    match problem.purpose {
        Purpose::Law => rival_laws(problem, &space, sample, rng, watch),
        Purpose::Features => {
            let island = evolved_island(problem, &space, &sample, rng, watch);
            finished(island, FEATURE_ROUNDING_NATS, watch)
        }
    }
}

/// A search for terms of any kind, from its seeds to its last generation.
fn evolved_island<'a>(
    problem: &SymbolicProblem,
    space: &'a Space,
    sample: &'a SymbolicSample,
    rng: &Rng,
    watch: &Watch,
) -> Island<'a> {
    let settings = problem.settings;
    let max_terms = match problem.purpose {
        Purpose::Law => problem.max_terms.min(MOST_LAW_TERMS),
        Purpose::Features => problem.max_terms,
    };
    let rules = IslandRules {
        penalty: settings.penalty_for(problem.purpose),
        max_terms,
        robustness: settings.robustness,
        operators: space.operators.clone(),
    };
    let mut island = Island::new(space, sample, rules, rng.clone());
    let closed_seeds = problem.seeds.iter().filter(|seed| seed.lookups().next().is_none());
    let seeds = island.admissible(closed_seeds.map(|seed| space.rescaling.adopt(seed)));
    for output in 0..island.equations.len() {
        island.select(output, &seeds, watch);
    }
    let generations = settings.generations_for(problem.purpose) * problem.effort;
    island.evolve(generations.ceil().min(1e9) as usize, &watch.quiet());
    island.cut_back(watch);
    island
}

/// A few smooth terms, and terms of any kind.
fn rival_laws(
    problem: &SymbolicProblem,
    space: &Space,
    mut sample: SymbolicSample,
    rng: &Rng,
    watch: &Watch,
) -> Vec<Vec<Formula>> {
    let general = evolved_island(problem, space, &sample, rng, watch);
    let smooth = law::find(&general, watch);
    let rivals = [&smooth, &general].map(|island| (island.rules.clone(), island.equations[0].free_formulas()));
    // Without noise, a prior would be all the loss, and would favour a law that is split into two small terms.
    sample.prior = 0.0;
    let mut laws = Vec::new();
    for (rules, formulas) in rivals {
        let mut island = Island::new(space, &sample, rules, rng.clone());
        island.insert(0, formulas);
        island.tune(0, 10);
        island.drop_unpaid(0);
        let mut law = finished(island, LAW_ROUNDING_NATS, watch).remove(0);
        law.retain(|formula| count_constants(formula) <= MOST_LAW_CONSTANTS);
        laws.push(law);
    }
    laws
}

fn count_constants(formula: &Formula) -> usize {
    formula.nodes().iter().filter(|node| matches!(node, Node::Const(_))).count()
}

/// Each equation's formulas in the user's units, with constants rounded at a cost of `tolerance` nats each.
fn finished(mut island: Island, tolerance: f64, watch: &Watch) -> Vec<Vec<Formula>> {
    round_constants(&mut island, tolerance, &watch.with_grace());
    let mut sets = Vec::new();
    for equation in &island.equations {
        sets.push(equation.free_formulas().iter().map(|formula| island.space.restored(formula)).collect());
    }
    sets
}
