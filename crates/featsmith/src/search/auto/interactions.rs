//! Seeds an island with the pure interactions that give evolution no slope to climb.

use super::island::Island;
use super::tables::Tabulator;
use crate::control::Watch;
use crate::lookup::{Survey, discover};
use crate::model::Scan;

/// Scans what one equation leaves unexplained, offers it the finds, and says how much was scanned.
pub(super) fn seed(island: &mut Island, output: usize, watch: &Watch) -> Vec<Scan> {
    island.focus(output);
    let (space, sample, equation) = (island.space, island.sample, &island.equations[output]);
    let labels: Option<Vec<bool>> =
        (!sample.is_quantity()).then(|| sample.goals[output].iter().map(|&goal| goal > 0.5).collect());
    let survey = Survey {
        schema: &space.schema,
        data: &sample.data,
        residuals: &equation.residuals,
        labels: labels.as_deref(),
        operators: &island.rules.operators,
        max_complexity: space.max_nodes,
        effort: space.effort,
        watch,
    };
    let found = discover(&survey, &mut island.rng);
    let tabulator = Tabulator { sample, equation, penalty: island.rules.penalty };
    let tables = found.subsets.into_iter().filter_map(|axes| tabulator.fit(axes, None, None, &mut island.tape));
    let candidates: Vec<_> = tables.chain(found.formulas).collect();
    island.consider(output, island.admissible(candidates), space.recipe.moves, watch);
    found.scanned.into_iter().map(|(order, scanned, total)| Scan { order, scanned, total }).collect()
}
