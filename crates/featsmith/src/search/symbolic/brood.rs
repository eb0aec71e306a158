//! One generation's offspring, aimed and random, each kind bred side by side.

use std::collections::HashMap;

use super::aim::Aim;
use super::breed::Breeder;
use super::equation::Equation;
use super::grammar::Rules;
use super::sample::Sample;
use super::scratch::{Scratch, with_scratch};
use super::space::Space;
use crate::formula::Formula;
use crate::random::stream;
use crate::threads::each;

/// What one equation breeds from.
pub(super) struct Parents<'a> {
    pub equation: &'a Equation,
    pub pool: &'a [Formula],
    pub generation: usize,
}

/// What one equation remembers from generation to generation.
#[derive(Clone, Default)]
pub(super) struct Nursery {
    /// As [`Breeder::shortlist`].
    shortlist: Vec<u32>,
    /// The generation in which each recent offspring was last priced, by its fingerprint.
    tried: HashMap<u64, usize>,
}

impl Nursery {
    /// Candidates that the rules allow, without those that were priced lately.
    pub fn breed(
        &mut self,
        parents: Parents,
        (space, sample): (&Space, &Sample),
        rules: &Rules,
        seed: u64,
    ) -> Vec<Formula> {
        let (Parents { equation, pool, generation }, config) = (parents, &space.config);
        let mut parents: Vec<&Formula> = equation.terms.iter().map(|term| &*term.formula).collect();
        let in_use = parents.iter().flat_map(|formula| formula.variables());
        let in_use: Vec<u32> = in_use.filter(|id| space.schema.variable(*id).varies()).collect();
        parents.extend(pool.iter().take(parents.len().max(8)));
        // Each of several classes gets a share of the effort, but enough to get somewhere.
        let share = |count: usize| count.div_ceil(sample.goals.len().min(2));
        let scans = share(config.scans);
        let brood = |job: usize, Scratch { tape, adjoints, .. }: &mut Scratch| {
            let (rng, operators) = (&mut stream(seed, &[job as u64]), &rules.operators);
            let mut breeder = Breeder { space, operators, in_use: &in_use, shortlist: &self.shortlist, rng, tape };
            let (mut young, mut shortlist) = (Vec::new(), None);
            if job < scans {
                let mut aim = Aim { breeder: &mut breeder, sample, equation, adjoints };
                if job == 0 { shortlist = aim.alone(generation, &mut young) } else { aim.at_a_term(&mut young) }
            } else {
                young.extend((0..share(config.offspring)).filter_map(|_| breeder.offspring(&parents)));
            }
            // Few of them will ever be kept, so simplifying waits until then where it can.
            let admit = |one: Formula| if rules.allow(&one, space) { Some(one) } else { rules.admit(&one, space) };
            (young.into_iter().filter_map(admit).collect::<Vec<_>>(), shortlist)
        };
        let broods = each(0..scans + 1, |job| with_scratch(|scratch| brood(job, scratch)));
        self.tried.retain(|_, &mut last| last <= generation && last + config.memory > generation);
        let mut offspring = Vec::new();
        for (job, (young, shortlist)) in broods.into_iter().enumerate() {
            // A third of all offspring are repeats. One that the residual points at may have become useful since.
            offspring.extend(young.into_iter().filter(|one| {
                let is_due = self.tried.get(&one.fingerprint()).is_none_or(|&last| job < scans && last < generation);
                if is_due {
                    self.tried.insert(one.fingerprint(), generation);
                }
                is_due
            }));
            shortlist.into_iter().for_each(|shortlist| self.shortlist = shortlist);
        }
        offspring
    }
}
