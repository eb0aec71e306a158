//! Runs the islands, each blind to one fold.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::draft::Draft;
use super::equation::Equation;
use super::island::{Island, Rules};
use super::round::round_constants;
use super::sample::Sample;
use super::space::Space;
use super::{Limits, interactions, law};
use crate::control::Watch;
use crate::formula::Formula;
use crate::model::{Generation, Scan};
use crate::random::{sample, stream};
use crate::search::Problem;
use crate::table::{Split, all_rows};

/// Up to this many rows, one island overfits enough for several on each fold to be worth their time.
const SMALL_TABLE: usize = 3000;

/// One island's task.
pub(super) struct Voyage {
    pub rows: Vec<u32>,
    /// The fold whose test rows it never sees.
    pub fold: Option<usize>,
    /// Whether it is the first island of its fold.
    pub leads: bool,
    /// Whether its model joins the average that is distilled.
    pub teaches: bool,
}

/// An island's model at one moment.
#[derive(Clone)]
pub(super) struct Snapshot {
    pub draft: Draft,
    /// Each equation's terms, in the search's units.
    pub terms: Vec<Vec<Formula>>,
}

impl Snapshot {
    fn of(island: &mut Island) -> Self {
        island.settle(1);
        Self { draft: Draft::of(island), terms: island.equations.iter().map(Equation::free_formulas).collect() }
    }
}

/// What an island brings back.
pub(super) struct Harvest {
    /// Its model at a low price for features. It overfits, but an average of such models may be the better one.
    pub generous: Snapshot,
    /// That model cut back to the features that the rows clearly support.
    pub strict: Snapshot,
    /// A model within the user's limit on features, where the others may pass it.
    pub limited: Option<Draft>,
    /// Whether the strict model is a simple exact law.
    pub is_law: bool,
    pub history: Vec<Generation>,
    pub scans: Vec<Scan>,
}

impl Harvest {
    pub fn snapshot(&self, strict: bool) -> &Snapshot {
        if strict { &self.strict } else { &self.generous }
    }

    /// The best model on its own.
    pub fn answer(&self) -> &Draft {
        self.limited.as_ref().unwrap_or(&self.strict.draft)
    }
}

/// The islands for the problem's folds, leaders first.
pub(super) fn plan(problem: &Problem, space: &Space) -> crate::Result<Vec<Voyage>> {
    let (folds, recipe) = (&problem.folds, &space.recipe);
    let wanted = if problem.rows() <= SMALL_TABLE && space.effort >= 0.5 { 5 * recipe.islands_per_fold } else { 5 };
    let mut seen = vec![false; problem.rows()];
    folds.iter().flat_map(|fold| &fold.train).for_each(|&row| seen[row as usize] = true);
    // Folds that look forward, or are few, train on too little to teach the final model. Other islands then do.
    let teaches = seen.iter().all(|&seen| seen) && folds.iter().all(|fold| 5 * fold.train.len() >= 3 * problem.rows());
    let mut rng = stream(problem.options.seed, &[2]);
    let mut voyages = Vec::new();
    for round in 0..if teaches { wanted.div_ceil(folds.len()) } else { 1 } {
        for (position, fold) in folds.iter().enumerate() {
            let rows = sample(&fold.train, recipe.island_rows, &mut rng);
            voyages.push(Voyage { rows, fold: Some(position), leads: round == 0, teaches });
        }
    }
    if !teaches {
        for fold in Split::Shuffled.folds(5, &problem.target, &mut rng)? {
            let rows = if fold.train.len() < 4 { all_rows(problem.rows()) } else { fold.train };
            voyages.push(Voyage {
                rows: sample(&rows, recipe.island_rows, &mut rng),
                fold: None,
                leads: true,
                teaches: true,
            });
        }
    }
    Ok(voyages)
}

/// The generations of one island.
pub(super) fn generations(space: &Space) -> usize {
    space.generations(space.recipe.generations, 0.4)
}

/// Runs every island. Under a time limit each gets an equal share of what is left when it starts.
pub(super) fn sail(
    problem: &Problem,
    space: &Space,
    voyages: &[Voyage],
    limits: Limits,
    watch: &Watch,
) -> Vec<Harvest> {
    watch.stage("searching", (voyages.len() as u64).saturating_mul(generations(space) as u64));
    let waiting = AtomicUsize::new(voyages.len());
    let run = |(position, voyage): (usize, &Voyage)| {
        let rounds = waiting.fetch_sub(1, Relaxed).div_ceil(rayon::current_num_threads());
        // An island that starts after the stop only has to return an empty model, for which a few rows do.
        let rows = if watch.stopped() { &voyage.rows[..voyage.rows.len().min(100)] } else { &voyage.rows };
        let sample = Sample::of_rows(space, problem, rows);
        let rng = stream(problem.options.seed, &[3, position as u64]);
        explore(
            Island::new(space, &sample, general_rules(space, limits), rng),
            voyage.leads,
            limits,
            &watch.share(1.0 / rounds as f64),
        )
    };
    voyages.par_iter().with_max_len(1).enumerate().map(run).collect()
}

/// The rules of an island that sees the true target.
pub(super) fn general_rules(space: &Space, limits: Limits) -> Rules {
    let recipe = &space.recipe;
    Rules {
        penalty: recipe.penalty,
        cap: limits.while_searching,
        robustness: recipe.robustness,
        effects: true,
        operators: space.operators.clone(),
    }
}

fn explore(mut island: Island, leads: bool, limits: Limits, watch: &Watch) -> Harvest {
    let (space, outputs) = (island.space, island.equations.len());
    let (total, mut scans) = (generations(space), Vec::new());
    for (phase, generations) in [total.div_ceil(4), total - total.div_ceil(4)].into_iter().enumerate() {
        island.rules.penalty = if phase == 0 { space.recipe.strict_penalty } else { space.recipe.penalty };
        for output in (0..outputs).take_while(|_| !watch.stopped()) {
            if phase == 0 && !space.seeds.is_empty() {
                island.select(output, &space.seeds, watch);
            }
            if space.recipe.interactions && (phase == 0 || outputs == 1) {
                let scanned = interactions::seed(&mut island, output, &watch.share(0.3 / outputs as f64));
                if scans.is_empty() {
                    scans = scanned;
                }
            }
        }
        island.evolve(generations, watch);
    }
    let (history, generous) = (std::mem::take(&mut island.history), Snapshot::of(&mut island));
    island.rules.penalty = space.recipe.strict_penalty;
    island.cut_back(watch);
    let law = (leads && !watch.stopped()).then(|| law::find(&island, limits.per_equation, watch)).flatten();
    let is_law = law.is_some();
    let mut island = law.unwrap_or(island);
    if watch.stopped() {
        // This model may have to stand as the answer.
        round_constants(&mut island, 0.0, watch);
    }
    let strict = Snapshot::of(&mut island);
    let limited = (limits.is_tight && leads && !is_law).then(|| {
        island.shrink(limits.per_equation, watch);
        island.evolve(total / 4, &watch.quiet());
        Snapshot::of(&mut island).draft
    });
    Harvest { generous, strict, limited, is_law, history, scans }
}
