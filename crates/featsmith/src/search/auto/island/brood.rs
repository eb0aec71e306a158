//! One generation's offspring: aimed, tabled and random, each kind bred side by side.

use rand::RngExt;
use rand::seq::IndexedRandom;
use rayon::prelude::*;

use super::Island;
use crate::formula::Formula;
use crate::random::stream;
use crate::search::auto::aim::Aim;
use crate::search::auto::breed::Breeder;
use crate::search::auto::clock::timed;
use crate::search::auto::scratch::{Scratch, with_scratch};
use crate::search::auto::tables::Tabulator;

impl Island<'_> {
    /// Candidates for one equation that the rules allow, without those that were priced lately.
    pub(super) fn breed(&mut self, output: usize) -> Vec<Formula> {
        let (space, sample, equation) = (self.space, self.sample, &self.equations[output]);
        let mut parents: Vec<&Formula> = equation.terms.iter().map(|term| &*term.formula).collect();
        let in_use: Vec<u32> = parents
            .iter()
            .flat_map(|formula| formula.variables())
            .filter(|id| space.schema.variable(*id).varies())
            .collect();
        parents.extend(self.pools[output].iter().take(parents.len().max(8)));
        // What tells one class apart often serves another.
        let others = self.equations.iter().filter(|other| other.output != output);
        let borrowed = others.filter_map(|other| other.terms.choose(&mut self.rng)).take(12);
        let mut offspring: Vec<Formula> = borrowed.map(|term| Formula::clone(&term.formula)).collect();
        // Each of several classes gets a share of the effort, but enough to get somewhere.
        let share = |count: usize| count.div_ceil(self.equations.len().min(2));
        let (seed, rules, generation, recipe) = (self.rng.random(), &self.rules, self.history.len(), &space.recipe);
        let (scans, tables) =
            (share(recipe.scans), if rules.operators.lookup && rules.effects { share(recipe.tables) } else { 0 });
        let brood = |job: usize, Scratch { tape, adjoints, .. }: &mut Scratch| {
            let rng = &mut stream(seed, &[job as u64]);
            let mut breeder = Breeder {
                space,
                operators: &rules.operators,
                in_use: &in_use,
                shortlist: &self.shortlists[output],
                rng,
                tape,
            };
            let (mut young, mut shortlist) = (Vec::new(), None);
            if job < scans {
                let mut aim = Aim { breeder: &mut breeder, sample, equation, adjoints };
                timed("histograms", || {
                    if job == 0 { shortlist = aim.alone(generation, &mut young) } else { aim.at_a_term(&mut young) }
                });
            } else if job < scans + tables {
                let tabulator = Tabulator { sample, equation, penalty: rules.penalty };
                young.extend(timed("tables", || tabulator.offspring(&mut breeder)));
            } else {
                young.extend((0..share(recipe.offspring)).filter_map(|_| breeder.offspring(&parents)));
            }
            // Few of them will ever be kept, so simplifying waits until then where it can.
            let admit = |one: Formula| if rules.allow(&one, space) { Some(one) } else { rules.admit(&one, space) };
            (young.into_iter().filter_map(admit).collect::<Vec<_>>(), shortlist)
        };
        let jobs = (0..scans + tables + 1).into_par_iter().with_max_len(1);
        let broods: Vec<_> = jobs.map(|job| with_scratch(|scratch| brood(job, scratch))).collect();
        self.tried.retain(|_, &mut last| last <= generation && last + recipe.memory > generation);
        for (job, (young, shortlist)) in broods.into_iter().enumerate() {
            // A third of all offspring are repeats. One that the residual points at may have become useful since.
            let is_aimed = job < scans + tables;
            offspring.extend(young.into_iter().filter(|one| {
                let key = (output, one.fingerprint());
                let is_due = self.tried.get(&key).is_none_or(|&last| is_aimed && last < generation);
                if is_due {
                    self.tried.insert(key, generation);
                }
                is_due
            }));
            shortlist.into_iter().for_each(|shortlist| self.shortlists[output] = shortlist);
        }
        offspring
    }
}
