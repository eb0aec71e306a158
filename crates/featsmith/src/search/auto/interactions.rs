//! Seeds an island with the pure interactions that give evolution no slope to climb.

use super::draft::Draft;
use super::island::{Island, Rules};
use super::sample::Sample;
use super::space::Space;
use super::tables::Tabulator;
use crate::control::Watch;
use crate::formula::Formula;
use crate::lookup::{Discoveries, Survey, discover};
use crate::model::Scan;
use crate::random::stream;
use crate::search::Problem;
use crate::table::all_rows;

/// Searches what one equation leaves unexplained. Without `scans`, it only looks for whole concepts.
fn survey(island: &mut Island, output: usize, scans: bool, watch: &Watch) -> Discoveries {
    island.focus(output);
    let (space, sample) = (island.space, island.sample);
    let labels: Option<Vec<bool>> =
        (!sample.is_quantity()).then(|| sample.goals[output].iter().map(|&goal| goal > 0.5).collect());
    let survey = Survey {
        schema: &space.schema,
        data: &sample.data,
        residuals: &island.equations[output].residuals,
        labels: labels.as_deref(),
        scans,
        // Labels do not change as the model grows, so one search of them is enough.
        concepts: labels.is_none() || island.history.is_empty(),
        operators: &island.rules.operators,
        max_complexity: space.max_nodes,
        effort: if scans { space.effort } else { 3.0 * space.effort },
        watch,
    };
    discover(&survey, &mut island.rng)
}

/// Scans what one equation leaves unexplained, offers it the finds, and says how much was scanned.
pub(super) fn seed(island: &mut Island, output: usize, watch: &Watch) -> Vec<Scan> {
    let found = survey(island, output, true, watch);
    let (sample, equation) = (island.sample, &island.equations[output]);
    let tabulator = Tabulator { sample, equation, penalty: island.rules.penalty };
    let tables = found.subsets.into_iter().filter_map(|axes| tabulator.fit(axes, None, None, &mut island.tape));
    let candidates: Vec<_> = tables.chain(found.formulas).collect();
    island.consider(output, island.admissible(candidates), island.space.recipe.moves, watch);
    found.scanned.into_iter().map(|(order, scanned, total)| Scan { order, scanned, total }).collect()
}

/// The model of one concept that gives every row its class, if there is such a concept.
///
/// It is sought on all rows, since few rows pin a concept down far better than four fifths of them do, and an average
/// of islands would only blur it.
pub(super) fn exact_concept(problem: &Problem, space: &Space, rules: Rules, watch: &Watch) -> Option<Draft> {
    let discrete = space.variables.iter().filter(|&&id| space.grid(id).discrete).count();
    let applies = problem.target.width() == 2
        && problem.offsets.is_none()
        && discrete > 1
        && problem.rows() <= space.recipe.island_rows;
    if !applies || !space.recipe.interactions || !space.fixed.is_empty() || watch.stopped() {
        return None;
    }
    let sample = Sample::of_rows(space, problem, &all_rows(problem.rows()));
    let mut island = Island::new(space, &sample, rules, stream(problem.options.seed, &[3, u64::MAX]));
    let found = survey(&mut island, 0, false, watch).formulas;
    let concepts = island.admissible(found);
    let is_exact = |concept: &Formula| {
        let values = island.tape.column(concept, &sample.data);
        let mut pairs = values.iter().zip(&sample.goals[0]);
        pairs.clone().all(|(value, goal)| value == goal) || pairs.all(|(value, goal)| *value == 1.0 - goal)
    };
    let concept = concepts.into_iter().find(is_exact)?;
    island.insert(0, vec![concept]);
    island.settle(8);
    (!island.equations[0].terms.is_empty()).then(|| Draft::of(&island))
}
