//! Runs the islands, each blind to one fold.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::clock::timed;
use super::draft::Draft;
use super::equation::Equation;
use super::island::{Island, Rules};
use super::round::round_constants;
use super::sample::Sample;
use super::space::Space;
use super::{Limits, interactions, law};
use crate::control::{Control, Watch};
use crate::formula::Formula;
use crate::model::{Generation, Scan};
use crate::options::Method;
use crate::random::{sample, stream};
use crate::search::problem::Packed;
use crate::search::{Judge, Problem};
use crate::table::{Split, all_rows};
use crate::{Error, Result};

/// With more variables, an island scans for interactions only once.
const SCANNED_TWICE: usize = 100;
/// The islands of a longer problem stay in this process, since its rows would take too long to send.
const MOST_SHIPPED_ROWS: usize = 500_000;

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
#[derive(Clone, Serialize, Deserialize)]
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
#[derive(Serialize, Deserialize)]
pub struct Harvest {
    /// Its model at a low price for features. It overfits, but an average of such models may be the better one.
    pub(super) generous: Snapshot,
    /// That model cut back to the features that the rows clearly support.
    pub(super) strict: Snapshot,
    /// The description length of the strict model.
    pub(super) length: f64,
    /// A model within the user's limit on features, where the others may pass it.
    pub(super) limited: Option<Draft>,
    /// Whether the strict model is a simple exact law.
    pub(super) is_law: bool,
    /// Whether the time limit cut it short.
    is_short: bool,
    pub(super) history: Vec<Generation>,
    pub(super) scans: Vec<Scan>,
}

impl Harvest {
    pub(super) fn snapshot(&self, strict: bool) -> &Snapshot {
        if strict { &self.strict } else { &self.generous }
    }

    /// The best model on its own.
    pub(super) fn answer(&self) -> &Draft {
        self.limited.as_ref().unwrap_or(&self.strict.draft)
    }
}

/// The islands for the problem's folds, leaders first.
pub(super) fn plan(problem: &Problem, space: &Space) -> Result<Vec<Voyage>> {
    let (folds, recipe) = (&problem.folds, &space.recipe);
    let wanted =
        if problem.rows() <= recipe.small_rows && space.effort >= 0.5 { 5 * recipe.islands_per_fold } else { 5 };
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
    space.generations(space.recipe.generations, space.recipe.growth)
}

/// Runs every island, on the caller's cluster if there is one. Under a time limit each gets an equal share of what
/// is left when it starts.
pub(super) fn sail(
    judge: &Judge,
    space: &Space,
    voyages: &[Voyage],
    limits: Limits,
    watch: &Watch,
) -> Result<Vec<Harvest>> {
    let problem = judge.problem;
    watch.stage("searching", (voyages.len() as u64).saturating_mul(generations(space) as u64));
    let mut done = match judge.hooks.cluster.filter(|_| !watch.stopped() && problem.rows() <= MOST_SHIPPED_ROWS) {
        Some(cluster) => {
            let charter = Charter { problem: problem.packed(), is_for_linear: space.is_for_linear };
            cluster.sail(&charter, voyages.len(), watch.remaining())?
        }
        None => Vec::new(),
    };
    judge.control.poll();
    done.resize_with(voyages.len(), || None);
    if done.iter().flatten().any(|harvest| harvest.is_short) {
        watch.note_time_out();
    }
    let waiting = AtomicUsize::new(voyages.len());
    let run = |(position, done): (usize, Option<Harvest>)| {
        let rounds = waiting.fetch_sub(1, Relaxed).div_ceil(rayon::current_num_threads());
        let watch = watch.share(1.0 / rounds as f64);
        done.unwrap_or_else(|| timed("other", || sail_one(problem, space, voyages, position, limits, &watch)))
    };
    Ok(judge.control.parallel(|| done.into_par_iter().with_max_len(1).enumerate().map(run).collect()))
}

fn sail_one(
    problem: &Problem,
    space: &Space,
    voyages: &[Voyage],
    position: usize,
    limits: Limits,
    watch: &Watch,
) -> Harvest {
    let voyage = &voyages[position];
    // An island that starts after the stop only has to return an empty model, for which a few rows do.
    let rows = if watch.stopped() { &voyage.rows[..voyage.rows.len().min(100)] } else { &voyage.rows };
    let sample = Sample::of_rows(space, problem, rows);
    let rng = stream(problem.options.seed, &[3, position as u64]);
    explore(Island::new(space, &sample, general_rules(space, limits), rng), voyage.leads, limits, watch)
}

/// All that another process needs to run any island of a search, to the same result.
#[derive(Serialize, Deserialize)]
pub struct Charter {
    problem: Packed,
    is_for_linear: bool,
}

impl Charter {
    /// Runs the island at `position`, on one thread.
    pub fn sail(self, position: usize, seconds: Option<f64>) -> Result<Harvest> {
        let (control, problem) = (Control::new(Some(1), seconds, None)?, self.problem.unpacked()?);
        let (Method::Auto(settings), watch) = (&problem.options.method, &control.watch) else {
            return Err(Error::Usage("only the default search has islands".to_owned()));
        };
        control.parallel(|| {
            let space = Space::new(&problem, settings, self.is_for_linear)?;
            let limits = Limits::new(&problem, settings, space.fixed.len());
            Ok(sail_one(&problem, &space, &plan(&problem, &space)?, position, limits, watch))
        })
    }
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

/// Whether an island scans for interactions before its first phase (0), or before its second. Classes need the first
/// scan, which also finds their concepts. A number's interactions show best once its main effects are fitted.
fn scans_in(phase: usize, island: &Island, leads: bool) -> bool {
    let is_cheap = island.space.variables.len() <= SCANNED_TWICE;
    match island.sample.is_quantity() {
        true => phase == 1 || (leads && is_cheap),
        false => phase == 0 || (island.equations.len() == 1 && is_cheap),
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
            if space.recipe.interactions && scans_in(phase, &island, leads) {
                let scanned = timed("interaction scans", || {
                    interactions::seed(&mut island, output, &watch.share(0.3 / outputs as f64))
                });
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
    let length = (0..outputs).map(|output| island.length(output)).sum::<f64>() / island.sample.count;
    let limited = (limits.is_tight && leads && !is_law).then(|| {
        island.shrink(limits.per_equation, watch);
        island.evolve(total / 4, &watch.quiet());
        Snapshot::of(&mut island).draft
    });
    Harvest { generous, strict, length, limited, is_law, is_short: watch.timed_out(), history, scans }
}
