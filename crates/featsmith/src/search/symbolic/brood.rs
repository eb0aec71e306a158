//! One generation's offspring, aimed and random, each kind bred side by side.

use std::collections::HashMap;

use super::aim::Aim;
use super::breed::FormulaBreeder;
use super::equation::Equation;
use super::grammar::IslandRules;
use super::sample::SymbolicSample;
use super::scratch::{Scratch, with_scratch};
use super::space::Space;
use crate::formula::Formula;
use crate::random::stream;
use crate::threads::each;

/// So many of the pool may be parents even where the model has fewer terms.
const LEAST_POOL_PARENTS: usize = 8;

/// What one equation breeds from in one generation.
pub(super) struct BreedingStock<'a> {
    pub space: &'a Space,
    pub sample: &'a SymbolicSample,
    pub rules: &'a IslandRules,
    pub equation: &'a Equation,
    pub pool: &'a [Formula],
    pub generation: usize,
}

impl BreedingStock<'_> {
    /// The model's terms, and the best of the pool.
    fn parents(&self) -> Vec<&Formula> {
        let mut parents: Vec<&Formula> = self.equation.terms.iter().map(|term| &*term.formula).collect();
        parents.extend(self.pool.iter().take(parents.len().max(LEAST_POOL_PARENTS)));
        parents
    }

    /// The variables of the model's terms, once for each use.
    fn variables_in_use(&self) -> Vec<u32> {
        let variables = self.equation.terms.iter().flat_map(|term| term.formula.variables());
        variables.filter(|&id| self.space.schema.variable(id).varies()).collect()
    }

    /// Each of several classes gets a share of the effort, but enough to get somewhere.
    fn share_of(&self, count: usize) -> usize {
        count.div_ceil(self.sample.outputs().min(2))
    }

    /// An offspring that the rules allow. Few will ever be kept, so simplifying waits until then where it can.
    fn admit(&self, child: Formula) -> Option<Formula> {
        if self.rules.allow(&child, self.space) { Some(child) } else { self.rules.admit(&child, self.space) }
    }
}

/// What one job bred.
struct Litter {
    offspring: Vec<Formula>,
    /// Whether a scan of the residual chose them.
    is_aimed: bool,
    /// From a scan of all variables of a wide table.
    shortlist: Option<Vec<u32>>,
}

/// The jobs of one generation. The first `scans` are aimed, and the last breeds at random.
struct BreedingJobs<'a> {
    stock: &'a BreedingStock<'a>,
    parents: Vec<&'a Formula>,
    in_use: Vec<u32>,
    shortlist: &'a [u32],
    scans: usize,
    seed: u64,
}

impl BreedingJobs<'_> {
    fn run(&self, job: usize, scratch: &mut Scratch) -> Litter {
        let stock = self.stock;
        let mut breeder = FormulaBreeder {
            space: stock.space,
            operators: &stock.rules.operators,
            in_use: &self.in_use,
            shortlist: self.shortlist,
            rng: &mut stream(self.seed, &[job as u64]),
            tape: &mut scratch.tape,
        };
        let is_aimed = job < self.scans;
        let mut children = Vec::new();
        let mut shortlist = None;
        if is_aimed {
            let mut aim = Aim {
                breeder: &mut breeder,
                sample: stock.sample,
                equation: stock.equation,
                adjoints: &mut scratch.adjoints,
            };
            if job == 0 {
                shortlist = aim.at_single_variables(stock.generation, &mut children);
            } else {
                aim.at_a_term(&mut children);
            }
        } else {
            for _ in 0..stock.share_of(stock.space.settings.offspring) {
                children.extend(breeder.offspring(&self.parents));
            }
        }
        let offspring = children.into_iter().filter_map(|child| stock.admit(child)).collect();
        Litter { offspring, is_aimed, shortlist }
    }
}

/// What one equation remembers from generation to generation.
#[derive(Clone, Default)]
pub(super) struct Nursery {
    /// As [`FormulaBreeder::shortlist`].
    shortlist: Vec<u32>,
    /// The generation in which each recent offspring was last priced, by its fingerprint.
    tried: HashMap<u64, usize>,
}

impl Nursery {
    /// Candidates that the rules allow, without those that were priced lately.
    pub fn breed(&mut self, stock: &BreedingStock, seed: u64) -> Vec<Formula> {
        let settings = &stock.space.settings;
        let generation = stock.generation;
        let jobs = BreedingJobs {
            stock,
            parents: stock.parents(),
            in_use: stock.variables_in_use(),
            shortlist: &self.shortlist,
            scans: stock.share_of(settings.scans),
            seed,
        };
        let litters = each(0..jobs.scans + 1, |job| with_scratch(|scratch| jobs.run(job, scratch)));
        self.tried.retain(|_, &mut last| last <= generation && last + settings.memory > generation);
        let mut offspring = Vec::new();
        for litter in litters {
            for child in litter.offspring {
                // A third of all offspring are repeats. One that the residual points at may have become useful since.
                let fingerprint = child.fingerprint();
                let is_due = self.tried.get(&fingerprint).is_none_or(|&last| litter.is_aimed && last < generation);
                if is_due {
                    self.tried.insert(fingerprint, generation);
                    offspring.push(child);
                }
            }
            if let Some(shortlist) = litter.shortlist {
                self.shortlist = shortlist;
            }
        }
        offspring
    }
}
