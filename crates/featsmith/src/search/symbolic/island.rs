//! One search: a model, a pool of promising features, and the generations that improve both.

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::brood::{BreedingStock, Nursery};
use super::classes::class_offsets;
use super::equation::{Equation, TermMove, linear_predictor};
use super::grammar::{IslandRules, prunings};
use super::rating::{Rated, Rater};
use super::sample::SymbolicSample;
use super::space::Space;
use super::term::FormulaTerm;
use super::tune::Tuner;
use crate::control::Watch;
use crate::eval::Tape;
use crate::eval::kernels::{combine, reduce};
use crate::formula::Formula;
use crate::random::{Rng, stream};
use crate::search::clock::timed;

/// A move must save this many nats, so that equal features do not replace each other for ever.
const LEAST_SAVING: f64 = 0.05;
/// The fewest generations without a shorter description after which a search ends.
const PATIENCE: usize = 10;
/// The most terms of other classes that are tried for one class in a generation.
const MOST_BORROWED: usize = 12;

/// A search on one sample. A model of several classes has one equation and one pool for each.
pub(super) struct Island<'a> {
    pub space: &'a Space,
    pub sample: &'a SymbolicSample,
    pub rules: IslandRules,
    pub equations: Vec<Equation>,
    /// The generations so far.
    pub generation: usize,
    pub rng: Rng,
    pub tape: Tape<f32>,
    pools: Vec<Vec<Formula>>,
    nurseries: Vec<Nursery>,
    tuner: Tuner,
}

impl<'a> Island<'a> {
    /// Starts from the user's fixed formulas.
    pub fn new(space: &'a Space, sample: &'a SymbolicSample, rules: IslandRules, rng: Rng) -> Self {
        let outputs = sample.outputs();
        let mut island = Self {
            space,
            sample,
            rules,
            equations: (0..outputs).map(|output| Equation::new(sample, output)).collect(),
            generation: 0,
            rng,
            tape: Tape::default(),
            pools: vec![Vec::new(); outputs],
            nurseries: vec![Nursery::default(); outputs],
            tuner: Tuner::default(),
        };
        for output in 0..outputs {
            island.focus(output);
        }
        for formula in &space.fixed {
            let Some(term) = FormulaTerm::fixed(formula, space, sample, &mut island.tape) else { continue };
            for equation in &mut island.equations {
                *equation = equation.changed(sample, None, Some(term.clone()));
            }
        }
        island
    }

    /// The loss of all equations.
    pub fn loss(&self) -> f64 {
        self.equations.iter().map(|equation| equation.loss).sum()
    }

    /// Brings an equation's weights and residuals up to date with the whole model.
    pub fn focus(&mut self, output: usize) {
        let sample = self.sample;
        let equation = &mut self.equations[output];
        equation.rescale_prior(sample);
        equation.adapt(sample);
        if !sample.objective.is_quadratic() {
            let offsets = class_offsets(&self.equations, output).or_else(|| sample.offsets.clone());
            self.equations[output] = self.equations[output].clone().refitted(sample, offsets);
        }
    }

    /// Runs generations, counting one step of progress for each.
    pub fn evolve(&mut self, generations: usize, watch: &Watch) {
        let settings = &self.space.settings;
        let patience = PATIENCE.max(generations / 3);
        let mut shortest = f64::MAX;
        let mut stalled = 0;
        for generation in 1..=generations {
            if stalled > patience {
                watch.advance((generations - generation + 1) as u64);
                return;
            }
            for output in 0..self.equations.len() {
                if watch.stopped() {
                    return;
                }
                self.focus(output);
                let offspring = timed("breeding", || self.breed(output));
                self.consider(output, offspring, settings.moves, watch);
                if generation % settings.tune_every == 0 {
                    self.tune(output, 1);
                }
                self.drop_unpaid(output);
            }
            self.generation += 1;
            watch.advance(1);
            let length: f64 = (0..self.equations.len()).map(|output| self.description_length(output)).sum();
            if length < shortest - self.rules.penalty {
                shortest = length;
                stalled = 0;
            } else {
                stalled += 1;
            }
        }
    }

    /// The formulas that the rules allow, simplified.
    pub fn admissible(&self, formulas: impl IntoIterator<Item = Formula>) -> Vec<Formula> {
        formulas.into_iter().filter_map(|formula| self.rules.admit(&formula, self.space)).collect()
    }

    /// Prices the candidates and the pool, makes up to `moves` moves, and refills the pool from the rest.
    fn consider(&mut self, output: usize, mut candidates: Vec<Formula>, moves: usize, watch: &Watch) {
        candidates.append(&mut self.pools[output]);
        let judged_by = self.equations[output].clone();
        let rater = Rater::new(&judged_by, self.space, self.sample, &mut self.rng);
        let rated = timed("pricing", || rater.rate(candidates, &self.rules, watch));
        let mut rng = stream(self.rng.random(), &[]);
        let (taken, survivors) = rayon::join(
            || timed("moves", || self.make_moves(output, &rated, moves)),
            || timed("survival", || rater.survivors(&rated, &mut rng)),
        );
        for (position, candidate) in rated.into_iter().enumerate() {
            if survivors.contains(&position) && !taken.contains(&position) {
                self.pools[output].push(candidate.formula);
            }
        }
    }

    /// Tries the best candidates in turn, and returns the positions of up to `moves` that were taken.
    fn make_moves(&mut self, output: usize, rated: &[Rated], moves: usize) -> Vec<usize> {
        let mut taken = Vec::new();
        for (position, candidate) in rated.iter().enumerate().take(4 * moves) {
            if taken.len() == moves || candidate.saving <= LEAST_SAVING {
                break;
            }
            if self.try_move(output, &candidate.formula) {
                taken.push(position);
            }
        }
        taken
    }

    /// Adds the formulas whatever they cost, while there is room.
    pub fn insert(&mut self, output: usize, formulas: Vec<Formula>) {
        for formula in formulas {
            let equation = &self.equations[output];
            if equation.terms.len() < self.rules.max_terms
                && let Some(term) = FormulaTerm::new(formula, self.space, self.sample, &mut self.tape)
            {
                self.equations[output] = equation.changed(self.sample, None, Some(term));
            }
        }
    }

    /// Takes from the candidates until no more is worth taking.
    pub fn select(&mut self, output: usize, candidates: &[Formula], watch: &Watch) {
        for _ in 0..self.rules.max_terms.min(200) / 2 + 2 {
            self.focus(output);
            let before = self.description_length(output);
            self.consider(output, candidates.to_vec(), self.space.settings.moves, watch);
            self.drop_unpaid(output);
            if self.description_length(output) >= before - LEAST_SAVING || watch.stopped() {
                break;
            }
        }
    }

    /// The description length of one equation.
    fn description_length(&self, output: usize) -> f64 {
        self.equations[output].description_length(self.sample, self.rules.penalty)
    }

    /// Adds the formula, or swaps it in, if that shortens the description.
    fn try_move(&mut self, output: usize, formula: &Formula) -> bool {
        let equation = &self.equations[output];
        let sample = self.sample;
        let Some(simple) = self.rules.admit(formula, self.space) else { return false };
        let Some(term) = FormulaTerm::new(simple, self.space, sample, &mut self.tape) else { return false };
        let Some(best) = equation.price(sample, &term, equation.moves_under(&self.rules)) else { return false };
        if best.saving < LEAST_SAVING || !self.is_robust(equation, &term, &best) || !self.space.can_write(&term.formula)
        {
            return false;
        }
        let next = equation.changed(sample, best.replaces, Some(term));
        self.adopt(next)
    }

    /// Whether enough rows speak for a move, by the sandwich estimate of its t statistic.
    fn is_robust(&self, equation: &Equation, term: &FormulaTerm, best: &TermMove) -> bool {
        let extra_price = term.price - best.replaces.map_or(0.0, |index| equation.terms[index].price);
        if self.rules.robustness == 0.0 || extra_price <= 0.0 {
            return true;
        }
        let mut unexplained = linear_predictor(&equation.terms, &best.projection, self.sample.rows());
        combine(&mut unexplained, &term.values, |projection, value| value - projection);
        let residuals = &equation.residuals;
        let negative_gradient = reduce(&unexplained, residuals, |value, residual| value * residual);
        let variance = reduce(&unexplained, residuals, |value, residual| (value * residual) * (value * residual));
        // A small table cannot show a large t, however exact the feature.
        let most_nats = self.sample.effective_rows / 30.0;
        let needed_nats = (self.rules.robustness * self.rules.penalty * extra_price).min(most_nats);
        0.5 * negative_gradient * negative_gradient >= variance * needed_nats
    }

    /// Takes the changed equation if its true description is shorter.
    fn adopt(&mut self, next: Equation) -> bool {
        let output = next.output;
        let is_shorter = next.description_length(self.sample, self.rules.penalty) < self.description_length(output);
        if is_shorter {
            self.equations[output] = next;
        }
        is_shorter
    }

    /// The nats by which dropping a term would lengthen the description.
    fn worth(&self, equation: &Equation, index: usize) -> f64 {
        let loss_without = equation.loss + 0.5 * equation.drop_cost(index);
        let rise = equation.nats(self.sample, loss_without) - equation.nats(self.sample, equation.loss);
        rise - self.rules.penalty * equation.terms[index].price
    }

    /// The term that is worth least, if it does not pay for itself.
    fn unpaid_term(&self, output: usize) -> Option<usize> {
        let equation = &self.equations[output];
        let free_terms = (0..equation.terms.len()).filter(|&index| !equation.terms[index].is_fixed);
        let worths = free_terms.map(|index| (index, self.worth(equation, index)));
        let (weakest, worth) = worths.min_by(|(_, a), (_, b)| a.total_cmp(b))?;
        (worth < 0.0).then_some(weakest)
    }

    /// Drops the terms that no longer pay for themselves.
    pub fn drop_unpaid(&mut self, output: usize) {
        while let Some(index) = self.unpaid_term(output) {
            let without = self.equations[output].changed(self.sample, Some(index), None);
            if !self.adopt(without) {
                break;
            }
        }
    }

    /// Takes out every term, and every part of one, that does not pay for itself, and lets the rest adjust.
    pub fn cut_back(&mut self, watch: &Watch) {
        for output in 0..self.equations.len() {
            for _ in 0..2 {
                if watch.stopped() {
                    break;
                }
                self.focus(output);
                self.drop_unpaid(output);
                self.prune(output, watch);
                self.tune(output, 2);
            }
            self.drop_unpaid(output);
        }
    }

    /// Offers each term's place to the same formula with one operator fewer.
    fn prune(&mut self, output: usize, watch: &Watch) {
        let equation = &self.equations[output];
        let shorter = self.admissible(equation.free_formulas().iter().flat_map(prunings));
        self.consider(output, shorter, equation.terms.len(), watch);
    }

    /// Takes up to `steps` gradient steps on the constants.
    pub fn tune(&mut self, output: usize, steps: usize) {
        for _ in 0..steps {
            let equation = &self.equations[output];
            let Some(tuned) = timed("tuning", || self.tuner.step(equation, self.space, self.sample)) else {
                return;
            };
            let saved = equation.nats(self.sample, equation.loss) - equation.nats(self.sample, tuned.loss);
            self.equations[output] = tuned;
            if saved < LEAST_SAVING * self.rules.penalty {
                return;
            }
        }
    }

    /// Candidates for one equation. What tells one class apart often serves another.
    fn breed(&mut self, output: usize) -> Vec<Formula> {
        let others = self.equations.iter().filter(|other| other.output != output);
        let borrowed = others.filter_map(|other| other.terms.choose(&mut self.rng)).take(MOST_BORROWED);
        let mut offspring: Vec<Formula> = borrowed.map(|term| Formula::clone(&term.formula)).collect();
        let stock = BreedingStock {
            space: self.space,
            sample: self.sample,
            rules: &self.rules,
            equation: &self.equations[output],
            pool: &self.pools[output],
            generation: self.generation,
        };
        offspring.extend(self.nurseries[output].breed(&stock, self.rng.random()));
        offspring
    }
}
