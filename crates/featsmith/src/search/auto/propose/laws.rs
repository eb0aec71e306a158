//! Free-form formulas. They come as whole sets, since one term of a law explains little without the others.

use super::formulas::{Island, Rules, Sample, Space, law, round_constants};
use crate::control::Watch;
use crate::effect::Form;
use crate::formula::{Formula, Node};
use crate::random::Rng;
use crate::search::auto::plan::Plan;
use crate::search::auto::sample;

/// The most formulas of a set that may be a law, and the most constants in one of them.
const MOST_TERMS: usize = 8;
const MOST_CONSTANTS: usize = 3;

/// Sets of closed forms that may be the law behind a target: a few smooth terms, and terms of any kind. The evolution
/// starts from the `seeds`.
pub(in crate::search::auto) fn laws(
    plan: &Plan,
    rows: &sample::Sample,
    seeds: &[Formula],
    rng: &Rng,
    watch: &Watch,
) -> Vec<Vec<Form>> {
    let (space, config) = (Space::new(plan, rows), &plan.config.formulas);
    let mut sample = Sample::new(&space, rows);
    let cap = plan.constraints.per_predictor.min(MOST_TERMS);
    let general = evolved(&space, &sample, (config.penalty.0, cap), config.generations.0, seeds, rng, watch);
    let smooth = law::find(&general, cap, watch);
    let sets: Vec<_> = [&smooth, &general]
        .into_iter()
        .map(|found| (found.rules.clone(), found.equations[0].free_formulas()))
        .collect();
    // Without noise, a prior would be all the loss, and would favour a law that is split into two small terms.
    sample.prior = 0.0;
    let refit = |(rules, formulas): (Rules, Vec<Formula>)| {
        let mut island = Island::new(&space, &sample, rules, rng.clone());
        island.insert(0, formulas);
        island.tune(0, 10);
        island.drop_unpaid(0);
        let is_short = |form: &Form| {
            form.factor.iter().flat_map(Formula::nodes).filter(|node| matches!(node, Node::Const(_))).count()
                <= MOST_CONSTANTS
        };
        finished(island, 3.0, watch).remove(0).into_iter().filter(is_short).collect()
    };
    sets.into_iter().map(refit).collect()
}

/// For each linear predictor, formulas that do the work of curves where those are not allowed.
pub(in crate::search::auto) fn closed_forms(
    plan: &Plan,
    rows: &sample::Sample,
    rng: &Rng,
    watch: &Watch,
) -> Vec<Vec<Form>> {
    let (space, config) = (Space::new(plan, rows), &plan.config.formulas);
    let (sample, rules) = (Sample::new(&space, rows), (config.penalty.1, plan.constraints.per_predictor));
    let seeds: Vec<Formula> = plan.initial.iter().filter_map(|form| form.factor.clone()).collect();
    finished(evolved(&space, &sample, rules, config.generations.1, &seeds, rng, watch), 0.5, watch)
}

fn evolved<'a>(
    space: &'a Space,
    sample: &'a Sample,
    (penalty, cap): (f64, usize),
    generations: f64,
    seeds: &[Formula],
    rng: &Rng,
    watch: &Watch,
) -> Island<'a> {
    let rules = Rules { penalty, cap, robustness: space.config.robustness, operators: space.operators.clone() };
    let mut island = Island::new(space, sample, rules, rng.clone());
    let seeds = island
        .admissible(seeds.iter().filter(|seed| seed.lookups().next().is_none()).map(|seed| space.units.adopt(seed)));
    (0..island.equations.len()).for_each(|output| island.select(output, &seeds, watch));
    island.evolve((generations * space.effort).ceil().min(1e9) as usize, &watch.quiet());
    island.cut_back(watch);
    island
}

/// Each equation's formulas in the user's units, with constants rounded at a cost of `tolerance` nats each.
fn finished(mut island: Island, tolerance: f64, watch: &Watch) -> Vec<Vec<Form>> {
    round_constants(&mut island, tolerance, &watch.with_grace());
    let form = |formula: Formula| Form::plain(island.space.restored(&formula));
    island.equations.iter().map(|equation| equation.free_formulas().into_iter().map(form).collect()).collect()
}
