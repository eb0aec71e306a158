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
/// Distinct subsets, in ascending order.
pub(super) type Individual = Vec<Subset>;

/// The genetic operators.
struct Breeder<'a> {
    settings: &'a MfeOptions,
    columns: u32,
    /// The fewest and the most columns in a subset. The table of a single column would construct nothing.
    sizes: (usize, usize),
    born: HashSet<Individual>,
    rng: &'a mut Rng,
}

impl Breeder<'_> {
    /// Half of all new subsets have the largest size. One that holds an interaction shows it and can then shrink,
    /// while one that lacks a column shows nothing.
    fn subset(&mut self) -> Subset {
        let (fewest, most) = self.sizes;
        let size = if self.rng.random() { most } else { self.rng.random_range(fewest..=most) };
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
        subsets.iter_mut().for_each(|subset| trim(subset, self.sizes.1, self.rng));
        subsets.retain(|subset| subset.len() >= self.sizes.0);
        if subsets.is_empty() {
            subsets.push(self.subset());
            subsets[0].sort_unstable();
        }
        trim(&mut subsets, self.settings.max_subsets, self.rng);
        subsets
    }

    /// Replaces one subset, or exchanges, adds or drops one of its columns.
    fn mutate(&mut self, mut subsets: Individual) -> Individual {
        let at = self.rng.random_range(0..subsets.len());
        let subset = &mut subsets[at];
        let (place, column) = (self.rng.random_range(0..subset.len()), self.rng.random_range(0..self.columns));
        match self.rng.random_range(0..5) {
            0 | 1 => *subset = self.subset(),
            2 => subset[place] = column,
            3 => subset.push(column),
            _ => _ = subset.remove(place),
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

    fn child(&mut self, population: &[(f64, Individual)]) -> Individual {
        let mother = self.tournament(population);
        let father = self.rng.random_bool(CROSSOVER_RATE).then(|| self.tournament(population));
        let mut child = father.map_or_else(|| mother.clone(), |father| self.cross(mother, father));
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

/// Returns the individual of least fitness, and the best of each generation.
pub(super) fn evolve(
    settings: &MfeOptions,
    columns: usize,
    rng: &mut Rng,
    watch: &Watch,
    mut evaluate: impl FnMut(&[Individual]) -> Result<Vec<f64>>,
) -> Result<(Individual, Vec<Generation>)> {
    let most = settings.max_subset_size.min(columns);
    let sizes = (most.min(2), most);
    let mut breeder = Breeder { settings, columns: columns as u32, sizes, born: HashSet::new(), rng };
    let elite = (ELITE * settings.population_size as f64).ceil() as usize;
    let mut children: Vec<Individual> = (0..settings.population_size).map(|_| breeder.individual()).collect();
    breeder.born.extend(children.iter().take(REMEMBERED).cloned());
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
        children = (elite..settings.population_size).map(|_| breeder.child(&population)).collect();
        watch.advance(1);
    }
    Ok((population.swap_remove(0).1, history))
}
