//! Evolves aggregates against one model's residuals, and picks several that add to each other.

use rand::seq::IndexedRandom;

use super::extend_with_new;
use super::gain::{CASES, Residuals};
use super::grammar::as_count;
use super::workshop::Workshop;
use crate::Result;
use crate::control::Watch;
use crate::evolve::lexicase;
use crate::random::{Rng, sample};
use crate::sorting::SortByNumber;
use crate::table::all_rows;
use crate::table::related::{Aggregate, Condition};

/// The aggregates that survive a generation, and the offspring that they have.
const POPULATION: usize = 12;
const OFFSPRING: usize = 12;
/// The best so many that take part in the survival.
const CONTENDERS: usize = 48;
/// The most passes that look for levels in one table.
const MOST_PASSES: usize = 12;

/// The share of its gain that an aggregate forfeits for each nat of its name, so that a plainer one that does all but
/// as well is picked at any number of rows.
const MARGIN: f64 = 0.03;

/// An aggregate with what it would gain beyond its price.
struct Rated {
    aggregate: Aggregate,
    worth: f64,
    of_cases: [f32; CASES],
}

pub(super) struct Evolution<'a> {
    workshop: &'a Workshop<'a>,
    residuals: Residuals,
    /// The plain aggregates and the promising levels. They take part in every generation.
    seeds: Vec<Aggregate>,
    population: Vec<Aggregate>,
}

impl<'a> Evolution<'a> {
    /// The population starts from the aggregates that the model has.
    pub fn new(workshop: &'a Workshop, residuals: Residuals, in_model: &[Aggregate], rng: &mut Rng) -> Result<Self> {
        let mut seeds = Vec::new();
        for bench in &workshop.benches {
            let grammar = &bench.grammar;
            seeds.extend(grammar.seeds());
            let mut passes = Vec::new();
            for &(field, _) in &grammar.with_levels {
                let subjects = grammar.numbers().filter(|&subject| subject != field).map(Some);
                passes.extend(subjects.chain([None]).map(|subject| (field, subject)));
            }
            let of_table = in_model.iter().filter(|aggregate| aggregate.table == bench.branch.table);
            let windows: Vec<Option<i64>> = of_table.map(|aggregate| aggregate.window).chain([None]).collect();
            for pass in sample(&all_rows(passes.len()), MOST_PASSES, rng) {
                let (field, subject) = passes[pass as usize];
                let window = windows.choose(rng).copied().flatten();
                seeds.extend(bench.levels(field)?.proposals(bench, subject, window, &residuals)?);
            }
        }
        Ok(Self { workshop, residuals, seeds, population: in_model.to_vec() })
    }

    /// Up to `count` aggregates. Each generation gives one, whose effect then leaves the residuals.
    pub fn pick(mut self, count: usize, rng: &mut Rng, watch: &Watch) -> Result<Vec<Aggregate>> {
        let mut picks = Vec::new();
        while picks.len() < count && !watch.stopped() {
            let Some(best) = self.generation(rng)? else { break };
            let best = self.climb(best)?;
            if best.worth <= 0.0 {
                break;
            }
            self.residuals.add(&*self.workshop.binned(&best.aggregate)?);
            extend_with_new(&mut self.population, [best.aggregate.clone()]);
            picks.push(best.aggregate);
        }
        Ok(picks)
    }

    /// Breeds, lets the population survive by ε-lexicase, and gives the best of all.
    fn generation(&mut self, rng: &mut Rng) -> Result<Option<Rated>> {
        let mut parents = self.seeds.clone();
        extend_with_new(&mut parents, self.population.drain(..));
        let mut rated = self.rate(parents)?;
        self.population = survivors(&rated, rng);

        let mut offspring = Vec::new();
        for _ in 0..OFFSPRING {
            let Some(parent) = self.population.choose(rng) else { break };
            let in_play = self.conditions_in_play(parent.table);
            extend_with_new(&mut offspring, self.workshop.bench_of(parent).grammar.mutated(parent, &in_play, rng));
        }
        offspring.retain(|child| rated.iter().all(|other| other.aggregate != *child));
        rated.extend(self.rate(offspring)?);
        rated.sort_descending(|rated| rated.worth);
        self.population = survivors(&rated, rng);
        Ok(rated.into_iter().next())
    }

    fn conditions_in_play(&self, table: usize) -> Vec<Condition> {
        let of_table = self.population.iter().chain(&self.seeds).filter(|aggregate| aggregate.table == table);
        of_table.filter_map(|aggregate| as_count(aggregate).condition).collect()
    }

    /// Goes to the best neighbour for as long as that is better.
    fn climb(&self, mut best: Rated) -> Result<Rated> {
        loop {
            let neighbours = self.workshop.bench_of(&best.aggregate).grammar.neighbours(&best.aggregate);
            match self.rate(neighbours)?.into_iter().next() {
                Some(neighbour) if neighbour.worth > best.worth => best = neighbour,
                _ => return Ok(best),
            }
        }
    }

    /// The best comes first.
    fn rate(&self, aggregates: Vec<Aggregate>) -> Result<Vec<Rated>> {
        let mut rated = Vec::new();
        for aggregate in aggregates {
            let gain = self.residuals.gain(&*self.workshop.binned(&aggregate)?);
            let nats = self.workshop.nats(&aggregate);
            let price = nats + gain.nats * (1.0 - (-MARGIN * nats).exp());
            let of_cases = gain.of_cases.map(|gain| gain - price as f32 / CASES as f32);
            rated.push(Rated { aggregate, worth: gain.nats - price, of_cases });
        }
        rated.sort_descending(|rated| rated.worth);
        Ok(rated)
    }
}

/// The survivors among aggregates of which the best comes first.
fn survivors(rated: &[Rated], rng: &mut Rng) -> Vec<Aggregate> {
    let contenders = &rated[..rated.len().min(CONTENDERS)];
    let errors = |case: usize, errors: &mut [f32]| {
        for (error, rated) in errors.iter_mut().zip(contenders) {
            *error = -rated.of_cases[case];
        }
    };
    let positions = lexicase(contenders.len(), POPULATION, CASES, errors, rng);
    positions.into_iter().map(|position| contenders[position].aggregate.clone()).collect()
}
