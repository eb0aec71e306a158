//! The genetic algorithm.

use std::collections::HashSet;

use rand::RngExt;
use rand::seq::{SliceRandom, index};

use crate::Result;
use crate::control::Watch;
use crate::model::Generation;
use crate::options::MfeOptions;
use crate::random::Rng;

/// The share of a population that passes unchanged into the next.
const ELITE: f64 = 0.1;
/// The share of children that have two parents. The others start as a copy of one.
const CROSSOVER_RATE: f64 = 0.7;
/// A child is mutated until it is unlike every earlier individual, but at most this often. Without that, a population
/// soon does nothing but try the neighbours of its best member again.
const MOST_MUTATIONS: usize = 4;
/// The most earlier individuals that are remembered.
const REMEMBERED: usize = 50_000;

/// Columns, in ascending order.
pub(super) type Subset = Vec<u32>;
/// An individual: distinct subsets, in ascending order.
pub(super) type Chromosome = Vec<Subset>;

/// A member of the population.
struct ScoredChromosome {
    fitness: f64,
    individual: Chromosome,
}

/// The genetic operators.
struct SubsetBreeder<'a> {
    settings: &'a MfeOptions,
    columns: u32,
    /// The fewest and the most columns in a subset. The table of a single column would construct nothing.
    fewest_columns: usize,
    most_columns: usize,
    /// Earlier individuals, as far as they are remembered.
    born: HashSet<Chromosome>,
    rng: &'a mut Rng,
}

impl SubsetBreeder<'_> {
    /// Half of all new subsets have the largest size. One that holds an interaction shows it and can then shrink,
    /// while one that lacks a column shows nothing.
    fn subset(&mut self) -> Subset {
        let is_largest: bool = self.rng.random();
        let size =
            if is_largest { self.most_columns } else { self.rng.random_range(self.fewest_columns..=self.most_columns) };
        index::sample(self.rng, self.columns as usize, size).into_iter().map(|column| column as u32).collect()
    }

    fn individual(&mut self) -> Chromosome {
        let count = self.rng.random_range(1..=self.settings.max_subsets);
        let subsets = (0..count).map(|_| self.subset()).collect();
        self.repaired(subsets)
    }

    /// Brings subsets within the limits by dropping columns and subsets at random, and puts them in order.
    fn repaired(&mut self, mut subsets: Vec<Subset>) -> Chromosome {
        for subset in &mut subsets {
            trim(subset, self.most_columns, self.rng);
        }
        subsets.retain(|subset| subset.len() >= self.fewest_columns);
        if subsets.is_empty() {
            subsets.push(self.subset());
            subsets[0].sort_unstable();
        }
        trim(&mut subsets, self.settings.max_subsets, self.rng);
        subsets
    }

    /// Replaces one subset, or exchanges, adds or drops one of its columns.
    fn mutate(&mut self, mut subsets: Chromosome) -> Chromosome {
        let chosen = self.rng.random_range(0..subsets.len());
        let subset = &mut subsets[chosen];
        let place = self.rng.random_range(0..subset.len());
        let column = self.rng.random_range(0..self.columns);
        match self.rng.random_range(0..5) {
            0 | 1 => *subset = self.subset(),
            2 => subset[place] = column,
            3 => subset.push(column),
            _ => {
                subset.remove(place);
            }
        }
        self.repaired(subsets)
    }

    fn cross(&mut self, mother: &Chromosome, father: &Chromosome) -> Chromosome {
        let child =
            if self.rng.random() { self.swap_columns(mother, father) } else { self.deal_subsets(mother, father) };
        self.repaired(child)
    }

    /// The mother's subsets, one of which takes a run of columns from one of the father's.
    fn swap_columns(&mut self, mother: &Chromosome, father: &Chromosome) -> Vec<Subset> {
        let end = self.rng.random_range(0..self.columns);
        let other_end = self.rng.random_range(0..self.columns);
        let run = end.min(other_end)..=end.max(other_end);
        let mut child = mother.clone();
        let subset = &mut child[self.rng.random_range(0..mother.len())];
        let donor = &father[self.rng.random_range(0..father.len())];
        subset.retain(|column| !run.contains(column));
        subset.extend(donor.iter().copied().filter(|column| run.contains(column)));
        child
    }

    /// Some of the whole subsets of both parents.
    fn deal_subsets(&mut self, mother: &Chromosome, father: &Chromosome) -> Vec<Subset> {
        let mut child = mother.clone();
        child.extend_from_slice(father);
        child.shuffle(self.rng);
        let count = self.rng.random_range(1..child.len());
        child.truncate(count);
        child
    }

    /// The fitter of two, from a population that is sorted by fitness.
    fn tournament<'p>(&mut self, population: &'p [ScoredChromosome]) -> &'p Chromosome {
        let first = self.rng.random_range(0..population.len());
        let second = self.rng.random_range(0..population.len());
        &population[first.min(second)].individual
    }

    fn child(&mut self, population: &[ScoredChromosome]) -> Chromosome {
        let mother = self.tournament(population);
        let mut child = if self.rng.random_bool(CROSSOVER_RATE) {
            let father = self.tournament(population);
            self.cross(mother, father)
        } else {
            mother.clone()
        };
        for _ in 0..MOST_MUTATIONS {
            if !self.born.contains(&child) {
                break;
            }
            child = self.mutate(child);
        }
        if self.born.len() == REMEMBERED {
            self.born.clear();
        }
        self.born.insert(child.clone());
        child
    }
}

/// Sorts the items, drops repeats, and then drops items at random until at most `most` are left.
fn trim<T: Ord>(items: &mut Vec<T>, most: usize, rng: &mut Rng) {
    items.sort_unstable();
    items.dedup();
    while items.len() > most {
        items.remove(rng.random_range(0..items.len()));
    }
}

/// Returns the individual of least fitness, and the best of each generation.
pub(super) fn evolve(
    settings: &MfeOptions,
    columns: usize,
    rng: &mut Rng,
    watch: &Watch,
    mut evaluate: impl FnMut(&[Chromosome]) -> Result<Vec<f64>>,
) -> Result<(Chromosome, Vec<Generation>)> {
    let most_columns = settings.max_subset_size.min(columns);
    let fewest_columns = most_columns.min(2);
    let mut breeder =
        SubsetBreeder { settings, columns: columns as u32, fewest_columns, most_columns, born: HashSet::new(), rng };
    let elite = (ELITE * settings.population_size as f64).ceil() as usize;
    let mut children: Vec<Chromosome> = (0..settings.population_size).map(|_| breeder.individual()).collect();
    breeder.born.extend(children.iter().take(REMEMBERED).cloned());
    let mut population: Vec<ScoredChromosome> = Vec::new();
    let mut history: Vec<Generation> = Vec::new();
    let mut last_gain = 0;
    for generation in 0.. {
        population.truncate(elite);
        let fitnesses = evaluate(&children)?;
        for (fitness, individual) in fitnesses.into_iter().zip(children) {
            population.push(ScoredChromosome { fitness, individual });
        }
        // The sort is stable, so only a strictly fitter child replaces the best.
        population.sort_by(|a, b| a.fitness.total_cmp(&b.fitness));
        let best = &population[0];
        // Negation would turn a fitness of 0 into −0.
        let score = 0.0 - best.fitness;
        if history.last().is_some_and(|last| score > last.score) {
            last_gain = generation;
        }
        history.push(Generation { generation, score, features: best.individual.len(), diversity: None });
        if generation == settings.generations || generation - last_gain == settings.max_stall || watch.stopped() {
            watch.advance((settings.generations - generation).min(u32::MAX as usize) as u64);
            break;
        }
        children = (elite..settings.population_size).map(|_| breeder.child(&population)).collect();
        watch.advance(1);
    }
    Ok((population.swap_remove(0).individual, history))
}
