//! The three fitnesses. Lower is better.

use std::collections::HashMap;

use super::genetic::{Chromosome, Subset};
use super::projection::{JointCell, project};
use super::rows::{EncodedRows, rounded};
use super::tables::truths;
use crate::Result;
use crate::control::{Control, Watch};
use crate::learner::{Fitted, Learner, Lesson};
use crate::lookup::Bits;
use crate::options::{Fitness, LearnerKind, MfeOptions};
use crate::random::{Rng, sample};
use crate::search::problem::Problem;
use crate::table::{Fold, Matrix, Split, Target, all_rows, gather, stats};
use crate::threads::each;
use crate::vector::vectorised;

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
    let mut likeliest = 0;
    let mut greatest = f64::MIN;
    for (class, weight) in weights.enumerate() {
        if weight > greatest {
            likeliest = class;
            greatest = weight;
        }
    }
    likeliest
}

/// The loss of some rows, and their weight.
#[derive(Default)]
struct LossAndWeight {
    loss: f64,
    weight: f64,
}

impl LossAndWeight {
    #[inline(always)]
    fn add(&mut self, other: Self) {
        self.loss += other.loss;
        self.weight += other.weight;
    }
}

/// Scores individuals on the rows of one search.
pub(super) struct Evaluator<'a> {
    problem: &'a Problem,
    rows: &'a EncodedRows<'a>,
    fitness: Fitness,
    /// The most cells that an individual's tables can have.
    most_cells: f64,
    /// The folds of the error fitness. The other fitnesses have none.
    folds: Vec<Fold>,
    /// The test rows of each fold.
    test_sets: Vec<Bits>,
    /// The rows that build the tables: one set, or one for each fold.
    learning_sets: Vec<Bits>,
    /// Each subset's features, for each learning set.
    features: HashMap<Subset, Vec<Vec<Bits>>>,
    /// The fitness of each individual that has been scored.
    known: HashMap<Chromosome, f64>,
}

impl<'a> Evaluator<'a> {
    pub fn new(problem: &'a Problem, settings: &MfeOptions, rows: &'a EncodedRows, rng: &mut Rng) -> Result<Self> {
        let fitness = settings.fitness()?;
        let mut folds = Vec::new();
        let learning_sets = match fitness {
            Fitness::Mdl => vec![row_set(&all_rows(rows.len()), rows.len())],
            Fitness::Entropy => {
                let count = (ENTROPY_SHARE * rows.len() as f64).ceil() as usize;
                let members = sample(&all_rows(rows.len()), count, rng);
                vec![row_set(&members, rows.len())]
            }
            Fitness::Error => {
                folds = Fold::within(&problem.folds, &rows.numbers);
                if folds.is_empty() {
                    folds = Split::Shuffled.folds(4, &problem.target.take(&rows.numbers), rng)?;
                }
                folds.iter().map(|fold| row_set(&fold.train, rows.len())).collect()
            }
        };
        let test_sets = folds.iter().map(|fold| row_set(&fold.test, rows.len())).collect();
        let mut levels = rows.levels.clone();
        levels.sort_by(|a, b| b.total_cmp(a));
        let largest_table: f64 = levels.iter().take(settings.max_subset_size).product();
        Ok(Self {
            problem,
            rows,
            fitness,
            most_cells: settings.max_subsets as f64 * largest_table,
            folds,
            test_sets,
            learning_sets,
            features: HashMap::new(),
            known: HashMap::new(),
        })
    }

    /// The result of `job` for each item, in tasks of enough rows to be worth a thread.
    fn in_tasks<T: Sync, U: Send>(&self, items: &[T], job: impl Fn(&T) -> U + Sync) -> Vec<U> {
        let length = (ROWS_IN_A_TASK / (self.rows.len() * self.learning_sets.len())).max(1);
        let results = each(items.chunks(length), |task| task.iter().map(&job).collect::<Vec<U>>());
        results.into_iter().flatten().collect()
    }

    /// Extracts the features that `batch` lacks, and returns the individuals that have no fitness yet.
    fn prepare<'b>(&mut self, batch: &'b [Chromosome], watch: &Watch) -> Vec<&'b Chromosome> {
        self.empty_full_caches();
        let new: Vec<&Chromosome> = batch.iter().filter(|&individual| !self.known.contains_key(individual)).collect();
        let mut subsets: Vec<&Subset> =
            new.iter().copied().flatten().filter(|&subset| !self.features.contains_key(subset)).collect();
        subsets.sort_unstable();
        subsets.dedup();
        let extracted = self.in_tasks(&subsets, |&subset| {
            watch.go_on()?;
            Some((subset.clone(), truths(self.rows, subset, &self.learning_sets)))
        });
        self.features.extend(extracted.into_iter().flatten());
        new
    }

    fn empty_full_caches(&mut self) {
        let subset_bytes = self.learning_sets.len() * self.rows.classes * (self.rows.len() / 8 + 64);
        let feature_bytes = self.features.len() * subset_bytes;
        let known_bytes = self.known.len() * 256;
        if feature_bytes.max(known_bytes) > CACHE_BYTES {
            self.features = HashMap::new();
            self.known = HashMap::new();
        }
    }

    /// Remembers the scores of the `new` individuals, and returns those of the whole `batch`.
    fn record(&mut self, batch: &[Chromosome], new: Vec<&Chromosome>, scores: Vec<f64>) -> Vec<f64> {
        self.known.extend(new.into_iter().cloned().zip(scores));
        batch.iter().map(|individual| self.known[individual]).collect()
    }

    /// The fitness of each individual, on the pool's threads.
    pub fn natively(&mut self, batch: &[Chromosome], watch: &Watch) -> Result<Vec<f64>> {
        let new = self.prepare(batch, watch);
        let kind = self.problem.options.learner();
        let score = |individual: &&Chromosome| {
            let fit_predict = |lesson: &Lesson, test: &Matrix| Ok(Fitted::new(kind, lesson)?.predict(test));
            self.score(individual, (kind != LearnerKind::Tree).then_some(&fit_predict), watch)
        };
        let scores = self.in_tasks(&new, score).into_iter().collect::<Result<_>>()?;
        Ok(self.record(batch, new, scores))
    }

    /// The error fitness with the caller's learner, on the caller's thread.
    pub fn with_learner(
        &mut self,
        batch: &[Chromosome],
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
    fn score(&self, individual: &Chromosome, learner: Option<FitPredict>, watch: &Watch) -> Result<f64> {
        let mut total = LossAndWeight::default();
        for fold in 0..self.learning_sets.len() {
            if watch.stopped() {
                return Ok(f64::INFINITY);
            }
            let features: Vec<&Bits> = individual.iter().flat_map(|subset| &self.features[subset][fold]).collect();
            total.add(match learner {
                Some(learner) if self.fitness == Fitness::Error => {
                    self.learner_errors(&features, &self.folds[fold], learner, watch)?
                }
                _ => self.projection_loss(&features, fold),
            });
        }
        let cells: f64 = individual.iter().map(|subset| self.table_size(subset)).sum();
        let cost_of_a_cell = if self.fitness == Fitness::Mdl { 1.0 } else { TIE_BREAK };
        let theory = cells * cost_of_a_cell;
        Ok(rounded(total.loss / total.weight + theory / self.most_cells))
    }

    /// The number of cells in a subset's table.
    fn table_size(&self, subset: &Subset) -> f64 {
        subset.iter().map(|&column| self.rows.levels[column as usize]).product()
    }

    /// The loss over the cells of the joint projection: on a fold's test rows, or without folds on all rows.
    fn projection_loss(&self, features: &[&Bits], fold: usize) -> LossAndWeight {
        let all = Bits::full(self.rows.len());
        let test = self.test_sets.get(fold);
        let learning = if test.is_some() { &self.learning_sets[fold] } else { &all };
        let scored = test.unwrap_or(&all);
        let mut total = LossAndWeight::default();
        vectorised(
            #[inline(always)]
            || project(self.rows.labelled(), features, learning, |cell| total.add(self.cell_loss(cell, scored))),
        );
        total
    }

    /// The loss of those of a cell's rows that are `scored`.
    #[inline(always)]
    fn cell_loss(&self, cell: &mut JointCell, scored: &Bits) -> LossAndWeight {
        let guess = if self.fitness == Fitness::Error { likeliest(cell.learning_weights().iter().copied()) } else { 0 };
        let class_weights = cell.weights_in(scored);
        let weight: f64 = class_weights.iter().sum();
        let present = class_weights.iter().filter(|&&class_weight| class_weight > 0.0);
        let loss = match self.fitness {
            Fitness::Mdl => f64::from(present.count() > 1) * weight,
            Fitness::Entropy => present.map(|class_weight| class_weight * (weight / class_weight).log2()).sum(),
            Fitness::Error => weight - class_weights[guess],
        };
        LossAndWeight { loss, weight }
    }

    /// The weight of a fold's test rows that the learner gets wrong from the features alone, and that of all of them.
    fn learner_errors(
        &self,
        features: &[&Bits],
        fold: &Fold,
        learner: FitPredict,
        watch: &Watch,
    ) -> Result<LossAndWeight> {
        let rows = self.rows;
        let weights = rows.weights.as_ref().map(|weights| gather(weights, &fold.train));
        let lesson = Lesson {
            x: &signs(features, &fold.train),
            target: &Target::Classes { labels: gather(&rows.labels, &fold.train), count: rows.classes },
            weights: weights.as_deref(),
            folds: &[],
            objective: &self.problem.objective,
            offsets: None,
            seed: self.problem.options.seed,
            watch,
        };
        let predictions = learner(&lesson, &signs(features, &fold.test))?;
        let mut total = LossAndWeight::default();
        for (position, &row) in fold.test.iter().enumerate() {
            let guess = likeliest(predictions.columns().map(|class| class[position]));
            let is_wrong = guess != rows.labels[row as usize] as usize;
            let weight = stats::weight(rows.weights.as_deref(), row as usize);
            total.add(LossAndWeight { loss: f64::from(is_wrong) * weight, weight });
        }
        Ok(total)
    }
}

/// The set of these `members` among so many rows.
fn row_set(members: &[u32], rows: usize) -> Bits {
    let mut is_member = vec![false; rows];
    for &row in members {
        is_member[row as usize] = true;
    }
    Bits::of(&is_member, |&is_member| is_member)
}

/// The features on the given rows, as 1 and −1.
fn signs(features: &[&Bits], rows: &[u32]) -> Matrix {
    let column = |ones: &&Bits| rows.iter().map(|&row| if ones.has(row as usize) { 1.0 } else { -1.0 }).collect();
    Matrix::from_columns::<Vec<f64>>(rows.len(), features.iter().map(column))
}
