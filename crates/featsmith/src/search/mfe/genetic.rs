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
/// The share of children that have two parents. The others are mutated, as is any copy of an earlier individual.
const CROSSOVER_RATE: f64 = 0.7;

/// Columns, in ascending order.
pub(super) type Subset = Vec<u32>;
/// Distinct subsets, in ascending order.
pub(super) type Individual = Vec<Subset>;

/// The genetic operators.
struct Breeder<'a> {
    settings: &'a MfeOptions,
    columns: u32,
    rng: &'a mut Rng,
}

impl Breeder<'_> {
    fn subset(&mut self) -> Subset {
        let most = self.settings.max_subset_size.min(self.columns as usize);
        let size = self.rng.random_range(most.min(2)..=most);
        index::sample(self.rng, self.columns as usize, size).into_iter().map(|column| column as u32).collect()
    }

    fn individual(&mut self) -> Individual {
        let subsets = (0..self.rng.random_range(1..=self.settings.max_subsets)).map(|_| self.subset()).collect();
        self.repaired(subsets)
    }

    /// Brings subsets within the limits by dropping columns and subsets at random, and puts them in order.
    fn repaired(&mut self, mut subsets: Vec<Subset>) -> Individual {
        fn trim<T: Ord>(items: &mut Vec<T>, most: usize, rng: &mut Rng) {
            items.sort_unstable();
            items.dedup();
            while items.len() > most {
                items.remove(rng.random_range(0..items.len()));
            }
        }
        subsets.retain(|subset| !subset.is_empty());
        if subsets.is_empty() {
            subsets.push(self.subset());
        }
        subsets.iter_mut().for_each(|subset| trim(subset, self.settings.max_subset_size, self.rng));
        trim(&mut subsets, self.settings.max_subsets, self.rng);
        subsets
    }

    /// Flips a column in one subset, or replaces that subset.
    fn mutate(&mut self, mut subsets: Individual) -> Individual {
        let at = self.rng.random_range(0..subsets.len());
        let subset = &mut subsets[at];
        match self.rng.random_range(0..5) {
            0 => *subset = self.subset(),
            // Adding and dropping are equally likely however many columns there are.
            1 | 2 => subset.push(self.rng.random_range(0..self.columns)),
            _ => drop(subset.remove(self.rng.random_range(0..subset.len()))),
        }
        self.repaired(subsets)
    }

    /// Swaps a run of columns between one subset of each parent, or deals out the whole subsets of both.
    fn cross(&mut self, mother: &Individual, father: &Individual) -> Individual {
        let mut child = mother.clone();
        if self.rng.random() {
            let mut ends = [0; 2].map(|_| self.rng.random_range(0..self.columns));
            ends.sort_unstable();
            let in_run = |column: &u32| (ends[0]..=ends[1]).contains(column);
            let subset = &mut child[self.rng.random_range(0..mother.len())];
            subset.retain(|column| !in_run(column));
            subset.extend(father[self.rng.random_range(0..father.len())].iter().copied().filter(in_run));
        } else {
            child.extend_from_slice(father);
            child.shuffle(self.rng);
            child.truncate(self.rng.random_range(1..child.len()));
        }
        self.repaired(child)
    }

    /// The fitter of two, from a population that is sorted by fitness.
    fn tournament<'p>(&mut self, population: &'p [(f64, Individual)]) -> &'p Individual {
        let mut draw = || self.rng.random_range(0..population.len());
        &population[draw().min(draw())].1
    }

    fn children(&mut self, population: &[(f64, Individual)], count: usize) -> Vec<Individual> {
        let mut known: HashSet<Individual> = population.iter().map(|member| member.1.clone()).collect();
        let mut child = || {
            let mother = self.tournament(population);
            let mut child = mother.clone();
            if self.rng.random_bool(CROSSOVER_RATE) {
                let father = self.tournament(population);
                child = self.cross(mother, father);
            }
            if known.insert(child.clone()) { child } else { self.mutate(child) }
        };
        (0..count).map(|_| child()).collect()
    }
}

/// Returns the individual of least fitness, and the best of each generation.
pub(super) fn evolve(
    settings: &MfeOptions,
    columns: usize,
    rng: &mut Rng,
    watch: &Watch,
    mut evaluate: impl FnMut(&[Individual]) -> Result<Vec<f64>>,
) -> Result<(Individual, Vec<Generation>)> {
    let mut breeder = Breeder { settings, columns: columns as u32, rng };
    let elite = (ELITE * settings.population_size as f64).ceil() as usize;
    let mut children: Vec<Individual> = (0..settings.population_size).map(|_| breeder.individual()).collect();
    let (mut population, mut history) = (Vec::new(), Vec::<Generation>::new());
    let mut last_gain = 0;
    for generation in 0.. {
        population.truncate(elite);
        population.extend(evaluate(&children)?.into_iter().zip(children));
        // The sort is stable, so only a strictly fitter child replaces the best.
        population.sort_by(|a: &(f64, Individual), b| a.0.total_cmp(&b.0));
        let (fitness, best) = &population[0];
        if history.last().is_some_and(|last| -fitness > last.score) {
            last_gain = generation;
        }
        history.push(Generation { generation, score: 0.0 - fitness, features: best.len(), diversity: None });
        if generation == settings.generations || generation - last_gain == settings.max_stall || watch.stopped() {
            watch.advance((settings.generations - generation).min(u32::MAX as usize) as u64);
            break;
        }
        children = breeder.children(&population, settings.population_size - elite);
        watch.advance(1);
    }
    Ok((population.swap_remove(0).1, history))
}
