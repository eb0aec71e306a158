//! The genetic steps of Figure 1.

use rand::RngExt;
use rand::seq::SliceRandom;

use super::arena::Arena;
use super::fitness::{Assessed, Fitness};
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
use crate::table::{Matrix, stats};

/// Cases that one round of survival draws from. Each round has its own.
const CASES: usize = 64;
/// Rounds of random trees that may try to fill a population, since some trees are constant or overflow.
const FILLING_ROUNDS: usize = 4;
/// Rows on which features of nearly equal fingerprint are compared. A difference on any other row would show in these
/// too, through the mean and spread.
const COMPARED_ROWS: usize = 128;

pub(super) type Population = Vec<Assessed>;

/// Some rows of a population that is not empty, as a learner takes them.
pub(super) fn matrix(population: &Population, values: fn(&Individual) -> &[f32]) -> Matrix {
    let mut matrix = Matrix::zeros(values(&population[0].individual).len(), population.len());
    for (column, one) in population.iter().enumerate() {
        matrix.column_mut(column).iter_mut().zip(values(&one.individual)).for_each(|(out, &value)| *out = value.into());
    }
    matrix
}

pub(super) struct Evolution<'a> {
    arena: &'a Arena<'a>,
    settings: &'a FewOptions,
    watch: &'a Watch,
    survival: Survival,
    fitness: Fitness<'a>,
    alphabet: Alphabet,
    rng: Rng,
    /// Formulas evaluated so far.
    born: u64,
}

impl<'a> Evolution<'a> {
    /// `is_native` says whether the learner is one of ours, to which the fitness can be suited.
    pub fn new(arena: &'a Arena, settings: &'a FewOptions, is_native: bool, watch: &'a Watch) -> Result<Self> {
        let (options, classes) = (&arena.problem.options, arena.has_classes());
        let suited = match (Some(options.learner()).filter(|_| is_native), classes) {
            (Some(LearnerKind::Tree), true) => CaseError::Entropy,
            (_, true) => CaseError::LogLoss,
            (Some(LearnerKind::Svr | LearnerKind::LinearSvr), false) => CaseError::Absolute,
            (_, false) => CaseError::Squared,
        };
        let (kind, mut rng) = (settings.case_error(classes)?.unwrap_or(suited), stream(options.seed, &[2]));
        Ok(Self {
            arena,
            settings,
            watch,
            survival: settings.survival()?,
            fitness: Fitness::new(arena, kind, settings.scale_fitness, &mut rng),
            alphabet: Alphabet { ops: settings.ops(classes)?, leaves: arena.leaves.clone() },
            rng,
            born: 0,
        })
    }

    /// The raw columns that the first model uses, the weightiest where there is no room for all, and random trees.
    pub fn initial_population(&mut self, initial_model: &Answer) -> Population {
        let leaves = &self.arena.leaves;
        let relevance = |leaf: usize| initial_model.relevance.as_ref().map_or(1.0, |relevance| relevance[leaf]);
        let mut seeds: Vec<usize> =
            (0..leaves.len()).filter(|&leaf| self.settings.seed_with_ml && relevance(leaf) != 0.0).collect();
        seeds.shuffle(&mut self.rng);
        seeds.sort_descending(|&at| relevance(at));
        let seeds = seeds.iter().take(self.arena.size).map(|&leaf| Formula::leaf(leaves[leaf].clone())).collect();
        let seeds = self.fitness(seeds);
        let population = self.filled(seeds);
        self.distinct(population)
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

    fn filled(&mut self, mut population: Population) -> Population {
        if self.settings.erc {
            // A quarter of the leaves are constants, and new ones in each generation.
            let columns = self.arena.leaves.len();
            self.alphabet.leaves.truncate(columns);
            let constants = (0..columns.div_ceil(3)).map(|_| stats::round_digits(2.0 * normal(&mut self.rng), 2));
            self.alphabet.leaves.extend(constants.map(Node::Const));
        }
        for _ in 0..FILLING_ROUNDS {
            let vacancies = population.len()..self.arena.size;
            let trees = vacancies.map(|_| self.alphabet.random_tree(self.settings.max_depth, &mut self.rng)).collect();
            population.extend(self.fitness(trees));
        }
        population
    }

    /// One child for each parent, by subtree crossover with a random mate or by point mutation. A child that repeats
    /// a parent is not worth evaluating.
    pub fn variation(&mut self, parents: &Population) -> Vec<Formula> {
        let (settings, rng) = (self.settings, &mut self.rng);
        let crossover_share = settings.crossover_rate / (settings.crossover_rate + settings.mutation_rate);
        let child = |parent: &Assessed| {
            let parent = &parent.individual.formula;
            if rng.random_bool(crossover_share) {
                let mate = &parents[rng.random_range(0..parents.len())].individual.formula;
                crossover_within(parent, mate, settings.max_depth, rng)
            } else {
                self.alphabet.point_mutation(parent, rng)
            }
        };
        let is_new = |child: &Formula| parents.iter().all(|parent| parent.individual.formula != *child);
        parents.iter().map(child).filter(is_new).collect()
    }

    /// Evaluates formulas and their errors. Those that are constant or overflow are dropped.
    pub fn fitness(&mut self, formulas: Vec<Formula>) -> Population {
        let numbered: Vec<(u64, Formula)> = (self.born..).zip(formulas).collect();
        self.born += numbered.len() as u64;
        let assess = |tape: &mut Tape<f32>, (id, formula): (u64, Formula)| {
            let formula = Some(formula).filter(|_| !self.watch.stopped())?;
            Individual::new(id, formula, self.arena, tape).map(|one| self.fitness.assess(one))
        };
        self.arena.map(numbered, assess).into_iter().flatten().collect()
    }

    /// Parents and offspring compete for the places in the next population.
    pub fn survival(&mut self, mut parents: Population, offspring: Population) -> Population {
        parents.extend(offspring);
        let (pool, size) = (self.distinct(parents), self.arena.size);
        let errors: Vec<f64> = pool.iter().map(|one| one.error).collect();
        let mut chosen = match self.survival {
            _ if pool.len() <= size || self.watch.stopped() => return pool,
            Survival::Tournament => tournament(&errors, size, self.settings.tourn_size, &mut self.rng),
            Survival::EpsilonLexicase => {
                let cases = self.fitness.draw_cases(CASES, &mut self.rng);
                let errors = |case: usize, out: &mut [f32]| self.fitness.case_errors(cases.rows(case), &pool, out);
                lexicase(pool.len(), size, cases.count(), errors, &mut self.rng)
            }
        };
        let fittest = (0..pool.len()).min_by(|&a, &b| errors[a].total_cmp(&errors[b]));
        if let Some(fittest) = fittest.filter(|fittest| self.settings.elitism && !chosen.contains(fittest)) {
            chosen[size - 1] = fittest;
        }
        let mut survives = vec![false; pool.len()];
        chosen.into_iter().for_each(|position| survives[position] = true);
        kept(pool, survives)
    }

    /// Of features with the same standardised values, up to their sign, keeps the shortest and then the oldest.
    fn distinct(&self, pool: Population) -> Population {
        let mut order: Vec<usize> = (0..pool.len()).collect();
        order.sort_unstable_by(|&a, &b| pool[a].fingerprint.total_cmp(&pool[b].fingerprint));
        let are_copies = |a: &Individual, b: &Individual| {
            let pairs = || a.train().iter().zip(b.train()).take(COMPARED_ROWS);
            [1.0, -1.0].iter().any(|sign| pairs().all(|(a, b)| (a - sign * b).abs() < 3e-4))
        };
        let mut stays = vec![true; pool.len()];
        for (rank, &a) in order.iter().enumerate() {
            for &b in order[rank + 1..].iter().take_while(|&&b| pool[b].fingerprint - pool[a].fingerprint < 3e-4) {
                if stays[a] && stays[b] && are_copies(&pool[a].individual, &pool[b].individual) {
                    let cost = |one: usize| (pool[one].individual.formula.size(), one);
                    stays[cost(a).max(cost(b)).1] = false;
                }
            }
        }
        kept(pool, stays)
    }
}

fn kept(pool: Population, stays: Vec<bool>) -> Population {
    pool.into_iter().zip(stays).filter_map(|(one, stays)| stays.then_some(one)).collect()
}
