//! One small model that reproduces the islands' average, on real rows and on jittered copies of them.

use std::sync::Arc;

use rand::RngExt;
use rayon::prelude::*;

use super::archipelago::{Harvest, general_rules};
use super::draft::{Draft, mixture};
use super::island::{Island, Rules};
use super::round::round_constants;
use super::sample::Sample;
use super::space::Space;
use super::teacher::Teacher;
use super::{Limits, law};
use crate::control::Watch;
use crate::formula::Formula;
use crate::random::{Rng, sample, stream};
use crate::search::Problem;
use crate::table::{Data, all_rows, gather};

/// A law must fit all rows about as well as the islands predict held-out ones.
const LAW_ALLOWANCE: f64 = 1.03;
/// The share of the target's variance that a nat of a feature's price must buy, some eight to a feature. Where noise
/// is slight, smaller gains are real, but not worth a line of the model.
const NEGLIGIBLE: f64 = 3e-6;
/// Between these numbers of rows, the least price of a feature rises.
const AMPLE_ROWS: (f64, f64) = (1500.0, 3000.0);
/// The most jittered copies of each real row.
const COPIES: usize = 8;

/// The best of the islands' laws, refitted on all rows, if it does as well as the teacher.
pub(super) fn law(
    problem: &Problem,
    space: &Space,
    harvests: &[Harvest],
    teacher: &Teacher,
    limits: Limits,
    watch: &Watch,
) -> Option<Draft> {
    let laws: Vec<&Harvest> = harvests.iter().filter(|harvest| harvest.is_law).collect();
    laws.first()?;
    let mut rng = stream(problem.options.seed, &[4]);
    let mut sample =
        Sample::of_rows(space, problem, &sample(&all_rows(problem.rows()), space.recipe.student_rows, &mut rng));
    // Without noise, the prior would be all the loss, and would favour a law that is split into two small terms.
    sample.prior = 0.0;
    let rules = law::rules(&Rules { cap: limits.per_equation, ..general_rules(space, limits) });
    let refit = |harvest: &Harvest| {
        let mut island = Island::new(space, &sample, rules.clone(), rng.clone());
        island.insert(0, harvest.strict.terms[0].clone());
        island.tune(0, 10);
        island.drop_unpaid(0);
        round_constants(&mut island, 3.0, &watch.with_grace());
        island
    };
    let best = laws.into_iter().map(refit).min_by(|a, b| a.length(0).total_cmp(&b.length(0)))?;
    let deviance = 2.0 * best.loss() / sample.rows() as f64;
    (deviance <= LAW_ALLOWANCE * teacher.deviance / space.target_scaling.1.powi(2) + 1e-9).then(|| Draft::of(&best))
}

/// The distilled model, and the rows in the user's units that it was fitted on.
pub(super) fn student(
    problem: &Problem,
    space: &Space,
    harvests: &[Harvest],
    teacher: &Teacher,
    limits: Limits,
    watch: &Watch,
) -> (Draft, Data) {
    let (recipe, objective, rows) = (&space.recipe, &problem.objective, problem.rows());
    let wide = 1.0 + recipe.width_growth * (space.variables.len() as f64 / 500.0).min(1.0);
    let generations = space.generations(recipe.student_generations, wide * (1.0 + recipe.student_growth) - 1.0);
    watch.stage("distilling", generations as u64);
    let mut rng = stream(problem.options.seed, &[5]);
    let real = sample(&all_rows(rows), recipe.student_rows, &mut rng);
    // An objective that takes its scale from the residuals needs the true ones, and so the true target.
    let imitates = !objective.is_adaptive();
    let (data, sources) =
        if imitates { with_jitter(problem, space, &real, &mut rng) } else { (problem.data.part(&real), real.clone()) };
    // With rows enough, the true target has more to teach than noise to hide, so it takes a share of the goals.
    let unit = objective.loss_unit(space.target_scaling.1);
    let noisiness =
        if objective.is_quadratic() { (teacher.deviance / unit / recipe.noisy_share).min(1.5) } else { 1.0 };
    let truth = match sources.len() == real.len() {
        _ if !imitates => 1.0,
        true => (rows as f64).powi(2) / ((rows as f64).powi(2) + noisiness * recipe.even_rows.powi(2)),
        false => 0.0,
    };
    let mut response = problem.response(&sources);
    if imitates {
        let taught = objective.link().means(response.predictors(0, teacher.sums(&data)));
        response.goals = mixture([(1.0 - truth, &taught), (truth, &response.goals)]);
    }
    let searched = space.units.data(&data, &space.schema).take(&all_rows(data.rows()));
    let mut sample = Sample::new(space, searched, response, objective);
    sample.count *= real.len() as f64 / sources.len() as f64;
    sample.hidden_noise = (1.0 - truth * truth) * teacher.deviance / unit;
    sample.prior *= recipe.student_ridge + truth * truth * (1.0 - recipe.student_ridge);
    let (clean, noisy) = match teacher.is_strict {
        true => (recipe.strict_student_penalty, recipe.strict_penalty),
        false => (recipe.student_penalty, recipe.noisy_student_penalty),
    };
    let mut penalty = clean + truth * truth * (noisy - clean);
    if objective.is_quadratic() {
        let negligible = NEGLIGIBLE * sample.count * unit / (2.0 * teacher.deviance);
        // Thousands of rows make ever smaller gains pay a token price, so the price rises to the strict one.
        let ample = ((sample.count - AMPLE_ROWS.0) / (AMPLE_ROWS.1 - AMPLE_ROWS.0)).min(1.0);
        penalty = penalty.max(negligible.min(recipe.strict_penalty)).max(ample * recipe.strict_student_penalty);
    }
    let rules = Rules { penalty, robustness: truth * recipe.robustness, ..general_rules(space, limits) };
    let mut island = Island::new(space, &sample, rules, rng);
    let first = harvests.iter().min_by(|a, b| a.length.total_cmp(&b.length)).map(|harvest| &harvest.strict.terms);
    let outputs = island.equations.len();
    (0..outputs).for_each(|output| island.insert(output, first.map_or(Vec::new(), |terms| terms[output].clone())));
    island.settle(if outputs > 1 { 4 } else { 3 });
    for output in 0..outputs {
        let found: Vec<Formula> =
            harvests.iter().flat_map(|harvest| harvest.snapshot(teacher.is_strict).terms[output].clone()).collect();
        island.select(output, &found, watch);
    }
    // A model with room to spare finds features that a full one would not, and the best of both remain.
    island.evolve(generations * 2 / 3, &watch.share(0.5));
    island.cut_back(watch);
    island.shrink(limits.per_equation, watch);
    island.evolve(generations - generations * 2 / 3, &watch.share(0.6));
    island.cut_back(watch);
    let constants: usize =
        island.equations.iter().flat_map(|equation| &equation.terms).map(|term| term.formula.size() / 4).sum();
    round_constants(&mut island, 0.003 * sample.count / constants.max(10) as f64, watch);
    island.settle(1);
    (Draft::of(&island), data)
}

/// The real rows followed by jittered ones, and the row of the problem that each comes from.
///
/// A jittered row lies between a real one and a near neighbour, so it stays where the teacher has learned something.
fn with_jitter(problem: &Problem, space: &Space, real: &[u32], rng: &mut Rng) -> (Data, Vec<u32>) {
    let (recipe, data) = (&space.recipe, &problem.data);
    let extra = recipe.jittered_rows.min(real.len() * (COPIES + 1)).saturating_sub(real.len());
    if extra == 0 {
        return (data.part(real), real.to_vec());
    }
    let distance = |a: usize, b: usize| -> f64 {
        let gap = |&id: &u32| match (space.data.filled(id), space.is_number(id)) {
            (values, true) => (values[a] - values[b]).abs() / space.grid(id).spread.max(f64::MIN_POSITIVE),
            (values, false) => f64::from(values[a] != values[b]),
        };
        space.variables.iter().step_by(space.variables.len().div_ceil(32).max(1)).map(gap).sum()
    };
    let (sources, seed): (Vec<u32>, u64) =
        (real.iter().cycle().take(real.len() + extra).copied().collect(), rng.random());
    let toward_neighbour = |(copy, &from): (usize, &u32)| {
        let rng = &mut stream(seed, &[copy as u64]);
        let others = (0..recipe.neighbours).map(|_| real[rng.random_range(0..real.len())] as usize);
        let nearest = others.map(|other| (distance(from as usize, other), other)).min_by(|a, b| a.0.total_cmp(&b.0));
        (nearest.map_or(from as usize, |nearest| nearest.1), recipe.jitter * rng.random::<f64>())
    };
    let moves: Vec<(usize, f64)> = sources[real.len()..].par_iter().enumerate().map(toward_neighbour).collect();
    let column = |id: u32| {
        let (raw, discrete) = (data.raw(id), space.grid(id).discrete);
        let mut values = gather(raw, &sources);
        for (value, &(neighbour, share)) in values[real.len()..].iter_mut().zip(&moves) {
            if discrete || value.is_nan() || raw[neighbour].is_nan() {
                *value = if rng.random::<f64>() < share { raw[neighbour] } else { *value };
            } else {
                *value += share * (raw[neighbour] - *value);
            }
        }
        Arc::new(values)
    };
    (Data::new(problem.schema.ids().map(column).collect(), sources.len(), &problem.schema), sources)
}
