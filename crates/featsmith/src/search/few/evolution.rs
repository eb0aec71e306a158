//! The genetic steps of Figure 1.

use rand::RngExt;
use rand::seq::SliceRandom;

use super::arena::Arena;
use super::fitness::{Assessed, FeatureFitness};
use super::individual::Individual;
use crate::Result;
use crate::control::Watch;
use crate::eval::Tape;
use crate::evolve::{Alphabet, crossover_within, lexicase, tournament};
use crate::formula::{Formula, Node};
use crate::learner::Answer;
use crate::options::{CaseError, FewOptions, LearnerKind, Survival};
use crate::random::{Rng, normal, stream};
use crate::sorting::SortByNumber;
use crate::table::{Matrix, Task, stats};

/// Cases that one round of survival draws from. Each round has its own.
const CASES: usize = 64;
/// Rounds of random trees that may try to fill a population, since some trees are constant or overflow.
const FILLING_ROUNDS: usize = 4;
/// Rows on which features of nearly equal fingerprint are compared. A difference on any other row would show in these
/// too, through the mean and spread.
const COMPARED_ROWS: usize = 128;
/// The fingerprints of copies differ by less than this.
const FINGERPRINT_TOLERANCE: f64 = 3e-4;
/// The standardised values of copies differ by less than this.
const VALUE_TOLERANCE: f32 = 3e-4;

pub(super) type Population = Vec<Assessed>;

/// Some rows of a population that is not empty, as a learner takes them.
pub(super) fn matrix(population: &Population, values: fn(&Individual) -> &[f32]) -> Matrix {
    let rows = values(&population[0].individual).len();
    let mut matrix = Matrix::zeros(rows, population.len());
    for (column, member) in population.iter().enumerate() {
        for (cell, &value) in matrix.column_mut(column).iter_mut().zip(values(&member.individual)) {
            *cell = value.into();
        }
    }
    matrix
}

pub(super) struct GeneticProgramming<'a> {
    arena: &'a Arena<'a>,
    settings: &'a FewOptions,
    watch: &'a Watch,
    survival: Survival,
    fitness: FeatureFitness<'a>,
    alphabet: Alphabet,
    rng: Rng,
    /// Formulas evaluated so far.
    born: u64,
}

impl<'a> GeneticProgramming<'a> {
    /// `is_native` says whether the learner is one of ours, to which the fitness can be suited.
    pub fn new(arena: &'a Arena, settings: &'a FewOptions, is_native: bool, watch: &'a Watch) -> Result<Self> {
        let options = &arena.problem.options;
        let task = arena.problem.task();
        let native_learner = is_native.then(|| options.learner());
        let kind = settings.case_error(task)?.unwrap_or(suited_error(native_learner, task));
        let mut rng = stream(options.seed, &[2]);
        Ok(Self {
            arena,
            settings,
            watch,
            survival: settings.survival()?,
            fitness: FeatureFitness::new(arena, kind, settings.scale_fitness, &mut rng),
            alphabet: Alphabet { ops: settings.ops(task)?, leaves: arena.leaves.clone() },
            rng,
            born: 0,
        })
    }

    /// The raw columns that the first model uses, the weightiest where there is no room for all, and random trees.
    pub fn initial_population(&mut self, initial_model: &Answer) -> Population {
        let seeds = if self.settings.seed_with_ml { self.columns_used_by(initial_model) } else { Vec::new() };
        let seeds = self.fitness(seeds);
        let population = self.filled(seeds);
        distinct(population)
    }

    /// As many as a population holds, the weightiest first. Ties are in random order.
    fn columns_used_by(&mut self, model: &Answer) -> Vec<Formula> {
        let leaves = &self.arena.leaves;
        let relevance = |leaf: usize| model.relevance.as_ref().map_or(1.0, |relevance| relevance[leaf]);
        let mut used: Vec<usize> = (0..leaves.len()).filter(|&leaf| relevance(leaf) != 0.0).collect();
        used.shuffle(&mut self.rng);
        used.sort_descending(|&leaf| relevance(leaf));
        used.truncate(self.arena.population_size);
        used.into_iter().map(|leaf| Formula::leaf(leaves[leaf].clone())).collect()
    }

    /// Feedback from the learner: features that it has no use for give way to random trees. Where it says nothing
    /// of its inputs, all stay, and parents are drawn at random.
    pub fn selection(&mut self, mut population: Population, model: &Answer) -> Population {
        if let Some(relevance) = &model.relevance {
            let mut relevance = relevance.iter();
            population.retain(|_| relevance.next() != Some(&0.0));
        }
        self.filled(population)
    }

    /// The population with random trees in its vacant places.
    fn filled(&mut self, mut population: Population) -> Population {
        if self.settings.erc {
            self.renew_constants();
        }
        for _ in 0..FILLING_ROUNDS {
            let vacancies = population.len()..self.arena.population_size;
            let trees = vacancies.map(|_| self.alphabet.random_tree(self.settings.max_depth, &mut self.rng)).collect();
            population.extend(self.fitness(trees));
        }
        population
    }

    /// A quarter of the leaves are constants, and new ones in each generation.
    fn renew_constants(&mut self) {
        let columns = self.arena.leaves.len();
        self.alphabet.leaves.truncate(columns);
        for _ in 0..columns.div_ceil(3) {
            let constant = stats::round_digits(2.0 * normal(&mut self.rng), 2);
            self.alphabet.leaves.push(Node::Const(constant));
        }
    }

    /// One child for each parent, by subtree crossover with a random mate or by point mutation. A child that repeats
    /// a parent is not worth evaluating.
    pub fn variation(&mut self, parents: &Population) -> Vec<Formula> {
        let settings = self.settings;
        let rng = &mut self.rng;
        let crossover_share = settings.crossover_rate / (settings.crossover_rate + settings.mutation_rate);
        let mut offspring = Vec::new();
        for parent in parents {
            let formula = &parent.individual.formula;
            let child = if rng.random_bool(crossover_share) {
                let mate = &parents[rng.random_range(0..parents.len())];
                crossover_within(formula, &mate.individual.formula, settings.max_depth, rng)
            } else {
                self.alphabet.point_mutation(formula, rng)
            };
            let is_new = parents.iter().all(|other| other.individual.formula != child);
            if is_new {
                offspring.push(child);
            }
        }
        offspring
    }

    /// Evaluates formulas and their errors. Those that are constant or overflow are dropped.
    pub fn fitness(&mut self, formulas: Vec<Formula>) -> Population {
        let numbered: Vec<(u64, Formula)> = (self.born..).zip(formulas).collect();
        self.born += numbered.len() as u64;
        let assess = |tape: &mut Tape<f32>, (id, formula): (u64, Formula)| {
            if self.watch.stopped() {
                return None;
            }
            let individual = Individual::new(id, formula, self.arena, tape)?;
            Some(self.fitness.assess(individual))
        };
        self.arena.map(numbered, assess).into_iter().flatten().collect()
    }

    /// Parents and offspring compete for the places in the next population.
    pub fn survival(&mut self, mut parents: Population, offspring: Population) -> Population {
        parents.extend(offspring);
        let pool = distinct(parents);
        let size = self.arena.population_size;
        if pool.len() <= size || self.watch.stopped() {
            return pool;
        }
        let errors: Vec<f64> = pool.iter().map(|member| member.error).collect();
        let mut chosen = match self.survival {
            Survival::Tournament => tournament(&errors, size, self.settings.tourn_size, &mut self.rng),
            Survival::EpsilonLexicase => {
                let cases = self.fitness.draw_cases(CASES, &mut self.rng);
                let case_errors = |case: usize, out: &mut [f32]| self.fitness.case_errors(cases.rows(case), &pool, out);
                lexicase(pool.len(), size, cases.count(), case_errors, &mut self.rng)
            }
        };
        if self.settings.elitism
            && let Some(fittest) = (0..pool.len()).min_by(|&a, &b| errors[a].total_cmp(&errors[b]))
            && !chosen.contains(&fittest)
        {
            chosen[size - 1] = fittest;
        }
        let mut survives = vec![false; pool.len()];
        for position in chosen {
            survives[position] = true;
        }
        kept(pool, survives)
    }
}

/// The error that is closest to what the learner minimises, where that is a native one.
fn suited_error(native_learner: Option<LearnerKind>, task: Task) -> CaseError {
    match (task, native_learner) {
        (Task::Classification, Some(LearnerKind::Tree)) => CaseError::Entropy,
        (Task::Classification, _) => CaseError::LogLoss,
        (Task::Regression, Some(LearnerKind::Svr | LearnerKind::LinearSvr)) => CaseError::Absolute,
        (Task::Regression, _) => CaseError::Squared,
    }
}

/// Of features with the same standardised values, up to their sign, keeps the shortest and then the oldest.
fn distinct(pool: Population) -> Population {
    let mut order: Vec<usize> = (0..pool.len()).collect();
    order.sort_unstable_by(|&a, &b| pool[a].fingerprint.total_cmp(&pool[b].fingerprint));
    let size_then_position = |position: usize| (pool[position].individual.formula.size(), position);
    let mut stays = vec![true; pool.len()];
    for (rank, &a) in order.iter().enumerate() {
        let is_near = |&&b: &&usize| pool[b].fingerprint - pool[a].fingerprint < FINGERPRINT_TOLERANCE;
        for &b in order[rank + 1..].iter().take_while(is_near) {
            if stays[a] && stays[b] && are_copies(&pool[a].individual, &pool[b].individual) {
                let dropped = if size_then_position(a) > size_then_position(b) { a } else { b };
                stays[dropped] = false;
            }
        }
    }
    kept(pool, stays)
}

fn are_copies(a: &Individual, b: &Individual) -> bool {
    let pairs = || a.train().iter().zip(b.train()).take(COMPARED_ROWS);
    [1.0, -1.0].iter().any(|sign| pairs().all(|(a, b)| (a - sign * b).abs() < VALUE_TOLERANCE))
}

fn kept(pool: Population, stays: Vec<bool>) -> Population {
    pool.into_iter().zip(stays).filter_map(|(member, stays)| stays.then_some(member)).collect()
}
