//! The three fitnesses. Lower is better.

use std::collections::HashMap;

use super::genetic::{Individual, Subset};
use super::projection::project;
use super::rows::{Rows, rounded};
use crate::Result;
use crate::control::{Control, Watch};
use crate::eval::vectorised;
use crate::learner::{Fitted, Learner, Lesson};
use crate::lookup::Bits;
use crate::options::{Fitness, LearnerKind, MfeOptions};
use crate::random::{Rng, sample};
use crate::search::Problem;
use crate::table::{Fold, Matrix, Split, Target, all_rows, gather, stats};
use crate::threads::each;

/// The share of the rows that builds the tables under the entropy fitness.
const ENTROPY_SHARE: f64 = 0.9;
/// The weight of the tables' size in the other fitnesses, which only settles ties. Without it, the first tables that
/// memorise the rows would never be replaced.
const TIE_BREAK: f64 = 1e-5;
/// The caches are emptied when either passes about this many bytes.
const CACHE_BYTES: usize = 32 << 20;
/// A thread is handed at least so many rows' worth of work.
const ROWS_IN_A_TASK: usize = 40_000;

/// Fits a learner and predicts class probabilities.
type FitPredict<'a> = &'a dyn Fn(&Lesson, &Matrix) -> Result<Matrix>;

/// The first class of the greatest weight.
fn likeliest(weights: impl Iterator<Item = f64>) -> usize {
    weights.enumerate().fold((0, f64::MIN), |best, class| if class.1 > best.1 { class } else { best }).0
}

/// Scores individuals on the rows of one search.
pub(super) struct Evaluator<'a> {
    problem: &'a Problem,
    rows: &'a Rows<'a>,
    fitness: Fitness,
    /// The most cells that an individual's tables can have.
    longest: f64,
    /// The folds of the error fitness, with their test rows as sets.
    folds: Vec<(Fold, Bits)>,
    /// The rows that build the tables: one set, or one for each fold.
    learning: Vec<Bits>,
    /// Each subset's features, for each learning set.
    features: HashMap<Subset, Vec<Vec<Bits>>>,
    known: HashMap<Individual, f64>,
}

impl<'a> Evaluator<'a> {
    pub fn new(problem: &'a Problem, settings: &MfeOptions, rows: &'a Rows, rng: &mut Rng) -> Result<Self> {
        let (fitness, all) = (settings.fitness()?, all_rows(rows.len()));
        let set = |members: &[u32]| {
            let mut flags = vec![false; rows.len()];
            members.iter().for_each(|&row| flags[row as usize] = true);
            Bits::of(&flags, |&flag| flag)
        };
        let mut folds = Vec::new();
        let learning = match fitness {
            Fitness::Mdl => vec![set(&all)],
            Fitness::Entropy => vec![set(&sample(&all, (ENTROPY_SHARE * rows.len() as f64).ceil() as usize, rng))],
            Fitness::Error => {
                folds = Fold::within(&problem.folds, &rows.numbers);
                if folds.is_empty() {
                    folds = Split::Shuffled.folds(4, &problem.target.take(&rows.numbers), rng)?;
                }
                folds.iter().map(|fold| set(&fold.train)).collect()
            }
        };
        let folds = folds.into_iter().map(|fold| (fold.clone(), set(&fold.test))).collect();
        let mut levels = rows.levels.clone();
        levels.sort_by(|a, b| b.total_cmp(a));
        let longest = settings.max_subsets as f64 * levels.iter().take(settings.max_subset_size).product::<f64>();
        Ok(Self { problem, rows, fitness, longest, folds, learning, features: HashMap::new(), known: HashMap::new() })
    }

    /// The result of `job` for each item, in tasks of enough rows to be worth a thread.
    fn in_tasks<T: Sync, U: Send>(&self, items: &[T], job: impl Fn(&T) -> U + Sync) -> Vec<U> {
        let length = (ROWS_IN_A_TASK / (self.rows.len() * self.learning.len())).max(1);
        each(items.chunks(length), |task| task.iter().map(&job).collect::<Vec<U>>()).into_iter().flatten().collect()
    }

    /// Extracts the features that `batch` lacks, and returns the individuals that have no fitness yet.
    fn prepare<'b>(&mut self, batch: &'b [Individual], watch: &Watch) -> Vec<&'b Individual> {
        let subset_bytes = self.learning.len() * self.rows.classes * (self.rows.len() / 8 + 64);
        if (self.features.len() * subset_bytes).max(self.known.len() * 256) > CACHE_BYTES {
            (self.features, self.known) = Default::default();
        }
        let new: Vec<&Individual> = batch.iter().filter(|&individual| !self.known.contains_key(individual)).collect();
        let mut subsets: Vec<&Subset> =
            new.iter().copied().flatten().filter(|&s| !self.features.contains_key(s)).collect();
        subsets.sort_unstable();
        subsets.dedup();
        let extract =
            |&subset: &&Subset| (!watch.stopped()).then(|| (subset.clone(), self.rows.truths(subset, &self.learning)));
        let extracted = self.in_tasks(&subsets, extract);
        self.features.extend(extracted.into_iter().flatten());
        new
    }

    fn record(&mut self, batch: &[Individual], new: Vec<&Individual>, scores: Vec<f64>) -> Vec<f64> {
        self.known.extend(new.into_iter().cloned().zip(scores));
        batch.iter().map(|individual| self.known[individual]).collect()
    }

    /// The fitness of each individual, on the pool's threads.
    pub fn natively(&mut self, batch: &[Individual], watch: &Watch) -> Result<Vec<f64>> {
        let (new, kind) = (self.prepare(batch, watch), self.problem.options.learner());
        let score = |individual: &&Individual| {
            let fit_predict = |lesson: &Lesson, test: &Matrix| Ok(Fitted::new(kind, lesson)?.predict(test));
            self.score(individual, (kind != LearnerKind::Tree).then_some(&fit_predict), watch)
        };
        let scores = self.in_tasks(&new, score).into_iter().collect::<Result<_>>()?;
        Ok(self.record(batch, new, scores))
    }

    /// The error fitness with the caller's learner, on the caller's thread.
    pub fn with_learner(
        &mut self,
        batch: &[Individual],
        learner: &dyn Learner,
        control: &Control,
        watch: &Watch,
    ) -> Result<Vec<f64>> {
        let new = control.parallel(|| self.prepare(batch, watch));
        let fit_predict = |lesson: &Lesson, test: &Matrix| {
            let predictions = learner.fit_predict(lesson, test)?.predictions;
            control.poll();
            Ok(predictions)
        };
        let scores = new.iter().map(|new| self.score(new, Some(&fit_predict), watch)).collect::<Result<_>>()?;
        Ok(self.record(batch, new, scores))
    }

    /// Infinite once `watch` has stopped. Without a learner, the error is that of a fully grown tree.
    fn score(&self, individual: &Individual, learner: Option<FitPredict>, watch: &Watch) -> Result<f64> {
        let (mut loss, mut weight) = (0.0, 0.0);
        for fold in 0..self.learning.len() {
            if watch.stopped() {
                return Ok(f64::INFINITY);
            }
            let features: Vec<&Bits> = individual.iter().flat_map(|subset| &self.features[subset][fold]).collect();
            let part = match learner.filter(|_| self.fitness == Fitness::Error) {
                Some(learner) => self.learner_errors(&features, &self.folds[fold].0, learner, watch)?,
                None => self.cell_losses(&features, fold),
            };
            (loss, weight) = (loss + part.0, weight + part.1);
        }
        let cells = |subset: &Subset| subset.iter().map(|&column| self.rows.levels[column as usize]).product::<f64>();
        let theory =
            individual.iter().map(cells).sum::<f64>() * if self.fitness == Fitness::Mdl { 1.0 } else { TIE_BREAK };
        Ok(rounded(loss / weight + theory / self.longest))
    }

    /// The loss over the cells of the joint projection, and the weight of the rows that it covers.
    fn cell_losses(&self, features: &[&Bits], fold: usize) -> (f64, f64) {
        let (mut loss, mut total, all) = (0.0, 0.0, Bits::full(self.rows.len()));
        let test = self.folds.get(fold).map(|fold| &fold.1);
        vectorised(
            #[inline(always)]
            || {
                project(
                    self.rows.labelled(),
                    features,
                    if test.is_some() { &self.learning[fold] } else { &all },
                    |cell| {
                        let guess = test.map_or(0, |_| likeliest(cell.learning_weights().iter().copied()));
                        let weights = cell.weights_in(test.unwrap_or(&all));
                        let (weight, held) = (weights.iter().sum::<f64>(), || weights.iter().filter(|&&w| w > 0.0));
                        total += weight;
                        loss += match self.fitness {
                            Fitness::Mdl => f64::from(held().count() > 1) * weight,
                            Fitness::Entropy => held().map(|class| class * (weight / class).log2()).sum(),
                            Fitness::Error => weight - weights[guess],
                        };
                    },
                );
            },
        );
        (loss, total)
    }

    /// The weight of a fold's test rows that the learner gets wrong from the features alone, and that of all of them.
    fn learner_errors(
        &self,
        features: &[&Bits],
        fold: &Fold,
        learner: FitPredict,
        watch: &Watch,
    ) -> Result<(f64, f64)> {
        let matrix = |rows: &[u32]| {
            let column =
                |ones: &&Bits| rows.iter().map(|&row| if ones.has(row as usize) { 1.0 } else { -1.0 }).collect();
            Matrix::from_columns::<Vec<f64>>(rows.len(), features.iter().map(column))
        };
        let (rows, options) = (self.rows, &self.problem.options);
        let weights = rows.weights.as_ref().map(|weights| gather(weights, &fold.train));
        let lesson = Lesson {
            x: &matrix(&fold.train),
            target: &Target::Classes { labels: gather(&rows.labels, &fold.train), count: rows.classes },
            weights: weights.as_deref(),
            folds: &[],
            objective: &self.problem.objective,
            offsets: None,
            seed: options.seed,
            watch,
        };
        let predictions = learner(&lesson, &matrix(&fold.test))?;
        Ok(fold.test.iter().enumerate().fold((0.0, 0.0), |(wrong, all), (at, &row)| {
            let guess = likeliest(predictions.columns().map(|class| class[at]));
            let weight = stats::weight(rows.weights.as_deref(), row as usize);
            (wrong + f64::from(guess != rows.labels[row as usize] as usize) * weight, all + weight)
        }))
    }
}
