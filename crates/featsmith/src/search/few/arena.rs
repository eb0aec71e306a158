//! The rows and columns on which features are evolved and validated.

use rand::seq::SliceRandom;

use super::units::SearchUnits;
use crate::Result;
use crate::control::Control;
use crate::formula::{Formula, Node};
use crate::learner::tuning_folds;
use crate::model::Design;
use crate::options::FewOptions;
use crate::random::{Rng, sample, stream};
use crate::search::problem::Problem;
use crate::sorting::SortByNumber;
use crate::table::{Data, Fold, Target, stats};
use crate::threads::{each, for_threads};

/// The most rows that evolve features. The final fit uses all.
const MOST_ROWS: usize = 50_000;
/// A large population gets fewer rows, though not under `ENOUGH_ROWS`, so that its values take at most this many cells.
const MOST_CELLS: usize = 50_000_000;
const ENOUGH_ROWS: usize = 2_000;
/// The hold-out is scored in at most this many parts, of at least `PART_ROWS` rows where it has two such.
const MOST_PARTS: usize = 5;
const PART_ROWS: usize = 10;
/// Handing a step to the pool takes tens of microseconds. That does not pay for a population of fewer cells.
const SMALL_CELLS: usize = 100_000;
/// The same where the pool has one thread.
const SMALL_CELLS_ON_ONE_THREAD: usize = 1_000_000;

/// What was taken out of a column to standardise it.
#[derive(Clone, Copy)]
pub(super) struct MeanAndSpread {
    pub mean: f64,
    pub spread: f64,
}

/// A training side, which alone decides fitness and coefficients, and a hold-out, which picks the generation.
pub(super) struct Arena<'a> {
    pub problem: &'a Problem,
    pub population_size: usize,
    /// The problem's rows that train.
    pub train: Vec<u32>,
    /// Whether they are shuffled, which makes any run of them a fair sample. The caller's own learner may care about
    /// their order, so for it they are not.
    pub is_shuffled: bool,
    /// Whether a generation is so short that it stays on the calling thread.
    is_small: bool,
    /// The hold-out in parts, each with the same training side.
    pub parts: Vec<Fold>,
    /// The parts' test rows, one part after another.
    pub held_out: Vec<u32>,
    /// The raw columns, in the order of the raw model's inputs.
    pub leaves: Vec<Node>,
    pub units: SearchUnits,
    /// The training rows and then the held-out ones, in the search's units.
    pub data: Data<f32>,
    /// Of the training rows, as is all that follows.
    pub target: Target,
    /// A numeric target at mean 0 and spread 1. It is empty for classes.
    pub response: Vec<f32>,
    pub response_scaling: MeanAndSpread,
    pub weights: Option<Vec<f64>>,
    /// The weights again, or ones.
    pub row_weights: Vec<f32>,
    pub total_weight: f64,
    /// Folds for a learner that tunes itself.
    pub inner_folds: Vec<Fold>,
}

impl<'a> Arena<'a> {
    pub fn new(problem: &'a Problem, settings: &FewOptions, is_native: bool) -> Result<Self> {
        let seed = problem.options.seed;
        let rng = &mut stream(seed, &[1]);
        let leaves: Vec<Node> =
            Design::raw_formulas(&problem.schema, &problem.data).iter().map(Formula::root).cloned().collect();
        let population_size = settings.population(leaves.len())?;

        // Of ordered folds, the one that trains on most is the latest.
        let folds = tuning_folds(&problem.folds, &problem.target, seed);
        let fold = folds.iter().max_by_key(|fold| fold.train.len()).unwrap_or(&problem.folds[0]);
        let most_rows = (MOST_CELLS / population_size).clamp(ENOUGH_ROWS, MOST_ROWS);
        let mut train = sample(&fold.train, most_rows, rng);
        let test = sample(&fold.test, most_rows / 2, rng);
        let test_parts = deal(test, problem, rng);
        let held_out = test_parts.concat();
        let parts = test_parts.into_iter().map(|test| Fold { train: train.clone(), test }).collect();
        if is_native {
            train.shuffle(rng);
        }

        let target = problem.target.take(&train);
        let weights = problem.weights_of(&train);
        let (response, response_scaling) = standardised_response(&target, weights.as_deref());
        let row_weights: Vec<f32> = (0..train.len()).map(|row| stats::weight(weights.as_deref(), row) as f32).collect();
        let total_weight = row_weights.iter().map(|&weight| f64::from(weight)).sum();
        let inner_folds = tuning_folds(&Fold::within(&folds, &train), &target, seed);

        let units = SearchUnits::new(problem, &train, settings.scale_fitness);
        let rows = [train.as_slice(), &held_out].concat();
        let data = units.narrow(problem, &rows);
        let cells = population_size * rows.len().max(population_size);
        let small_cells = if problem.options.threads == Some(1) { SMALL_CELLS_ON_ONE_THREAD } else { SMALL_CELLS };
        Ok(Self {
            problem,
            population_size,
            train,
            is_shuffled: is_native,
            is_small: cells < small_cells,
            parts,
            held_out,
            leaves,
            units,
            data,
            target,
            response,
            response_scaling,
            weights,
            row_weights,
            total_weight,
            inner_folds,
        })
    }

    /// Runs a step that uses threads only through [`Arena::map`].
    pub fn run<T: Send>(&self, control: &Control, step: impl FnOnce() -> T + Send) -> T {
        if self.is_small { step() } else { control.parallel(step) }
    }

    /// Applies `job` to each item, with scratch space, on threads where that pays.
    pub fn map<I: Send, S: Default, T: Send>(
        &self,
        items: Vec<I>,
        job: impl Fn(&mut S, I) -> T + Send + Sync,
    ) -> Vec<T> {
        let of_run = |run: Vec<I>| {
            let mut scratch = S::default();
            run.into_iter().map(|item| job(&mut scratch, item)).collect::<Vec<T>>()
        };
        let runs = if self.is_small { vec![items] } else { for_threads(items) };
        each(runs, of_run).into_iter().flatten().collect()
    }
}

/// A numeric target at mean 0 and spread 1, and what was taken out of it. Classes give no values.
fn standardised_response(target: &Target, weights: Option<&[f64]>) -> (Vec<f32>, MeanAndSpread) {
    let numbers = if let Target::Numbers(values) = target { values.as_slice() } else { &[] };
    let (mean, spread) = stats::mean_and_spread(numbers, weights);
    let spread = if spread > 0.0 { spread } else { 1.0 };
    let response = numbers.iter().map(|value| ((value - mean) / spread) as f32).collect();
    (response, MeanAndSpread { mean, spread })
}

/// Deals the hold-out into parts that are alike, also in their shares of each class.
fn deal(mut rows: Vec<u32>, problem: &Problem, rng: &mut Rng) -> Vec<Vec<u32>> {
    let wanted = (rows.len() / PART_ROWS).min(problem.options.cv).clamp(2, MOST_PARTS);
    let parts = wanted.min(rows.len() / 2).max(1);
    rows.shuffle(rng);
    if let Target::Classes { labels, .. } = &problem.target {
        rows.sort_ascending(|&row| labels[row as usize]);
    }
    let mut dealt = Vec::new();
    for first in 0..parts {
        let mut part: Vec<u32> = rows.iter().skip(first).step_by(parts).copied().collect();
        part.sort_unstable();
        dealt.push(part);
    }
    dealt
}
