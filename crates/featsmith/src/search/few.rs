//! The feature engineering wrapper of La Cava & Moore (2017). Each individual is one feature, and the whole
//! population is the learner's input.

mod archive;
mod arena;
mod evolution;
mod final_model;
mod fitness;
mod individual;
mod ml;
mod quick_lasso;
mod units;

use self::archive::Archive;
use self::arena::Arena;
use self::evolution::GeneticProgramming;
use self::ml::Ml;
use super::judge::Judge;
use super::proposal::{Proposal, Standard};
use crate::Result;
use crate::options::FewOptions;

/// The share of a time limit that the generations may take. The rest is for the final fit.
const SEARCH_SHARE: f64 = 0.9;

/// Figure 1 of the paper.
pub(super) fn search(judge: &Judge, settings: &FewOptions) -> Result<Proposal> {
    let Judge { problem, control, .. } = *judge;
    let is_native = judge.hooks.learner.is_none();
    let watch = &control.watch.share(SEARCH_SHARE);
    watch.stage("evolving features", settings.generations as u64);
    if watch.stopped() {
        return Ok(Proposal { standard: Some(Standard::RawColumns(0.0)), ..Proposal::default() });
    }
    let arena = control.parallel(|| Arena::new(problem, settings, is_native))?;
    let mut gp = GeneticProgramming::new(&arena, settings, is_native, watch)?;
    let mut ml = Ml::new(judge, &arena, watch);
    let mut archive = Archive::new(judge, &arena, settings);

    let Some(initial_model) = ml.fit_raw_columns()? else { return archive.best_model() };
    archive.start(&initial_model)?;
    let mut population = arena.run(control, || gp.initial_population(&initial_model));
    for generation in 1..=settings.generations {
        let Some(model) = ml.fit(generation, &population)? else { break };
        archive.update(generation, &population, &model)?;
        if generation == settings.generations || archive.has_stalled(generation) {
            break;
        }
        population = arena.run(control, || {
            let parents = gp.selection(population, &model);
            let offspring = gp.variation(&parents);
            let offspring = gp.fitness(offspring);
            gp.survival(parents, offspring)
        });
        watch.advance(1);
    }
    archive.best_model()
}
