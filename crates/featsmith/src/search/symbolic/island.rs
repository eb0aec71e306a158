//! One search: a model, a pool of promising features, and the generations that improve both.

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::brood::{Nursery, Parents};
use super::equation::{Equation, Move, class_offsets, sums_of};
use super::grammar::{Rules, prunings};
use super::rating::{Rated, Rater};
use super::sample::Sample;
use super::space::Space;
use super::term::Term;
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

/// A search on one sample. A model of several classes has one equation and one pool for each.
pub(super) struct Island<'a> {
    pub space: &'a Space,
    pub sample: &'a Sample,
    pub rules: Rules,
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
    pub fn new(space: &'a Space, sample: &'a Sample, rules: Rules, rng: Rng) -> Self {
        let outputs = sample.goals.len();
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
        island.settle(1);
        let fixed: Vec<Term> =
            (0..space.fixed.len()).filter_map(|i| Term::fixed(i, space, sample, &mut island.tape)).collect();
        for equation in &mut island.equations {
            fixed.iter().for_each(|term| *equation = equation.changed(sample, None, Some(term.clone())));
        }
        island
    }

    /// The loss of all equations.
    pub fn loss(&self) -> f64 {
        self.equations.iter().map(|equation| equation.loss).sum()
    }

    /// Takes Newton steps on every equation, which squared loss does not need.
    pub fn settle(&mut self, sweeps: usize) {
        (0..sweeps * self.equations.len()).for_each(|step| self.focus(step % self.equations.len()));
    }

    /// Brings an equation's weights and residuals up to date with the whole model.
    pub fn focus(&mut self, output: usize) {
        let (equation, sample) = (&mut self.equations[output], self.sample);
        equation.rescale_prior(sample);
        equation.adapt(sample);
        if !sample.objective.is_quadratic() {
            let offsets = class_offsets(&self.equations, output).or_else(|| sample.offsets.clone());
            self.equations[output] = self.equations[output].clone().refitted(self.sample, offsets);
        }
    }

    /// Runs generations, counting one step of progress for each.
    pub fn evolve(&mut self, generations: usize, watch: &Watch) {
        let tune_every = self.space.config.tune_every;
        let (mut best, mut stalled) = (f64::MIN, 0);
        for generation in 1..=generations {
            if stalled > PATIENCE.max(generations / 3) {
                return watch.advance((generations - generation + 1) as u64);
            }
            for output in 0..self.equations.len() {
                if watch.stopped() {
                    return;
                }
                self.focus(output);
                let offspring = timed("breeding", || self.breed(output));
                self.consider(output, offspring, self.space.config.moves, watch);
                if generation % tune_every == 0 {
                    self.tune(output, 1);
                }
                self.drop_unpaid(output);
            }
            self.generation += 1;
            watch.advance(1);
            let merit = -(0..self.equations.len()).map(|output| self.length(output)).sum::<f64>();
            (best, stalled) = if merit > best + self.rules.penalty { (merit, 0) } else { (best, stalled + 1) };
        }
    }

    /// The formulas that the rules allow, simplified.
    pub fn admissible(&self, formulas: impl IntoIterator<Item = Formula>) -> Vec<Formula> {
        formulas.into_iter().filter_map(|formula| self.rules.admit(&formula, self.space)).collect()
    }

    /// Prices the candidates and the pool, makes up to `moves` moves, and refills the pool from the rest.
    pub fn consider(&mut self, output: usize, mut candidates: Vec<Formula>, moves: usize, watch: &Watch) {
        candidates.append(&mut self.pools[output]);
        let (space, sample) = (self.space, self.sample);
        let judged_by = self.equations[output].clone();
        let rater = Rater::new(&judged_by, space, sample, &mut self.rng);
        let rated = timed("pricing", || rater.rate(candidates, &self.rules, watch));
        let mut rng = stream(self.rng.random(), &[]);
        let make_moves = || {
            let promising = (0..rated.len().min(4 * moves)).take_while(|&i| rated[i].saving > LEAST_SAVING);
            promising.filter(|&i| self.try_move(output, &rated[i].formula)).take(moves).collect::<Vec<usize>>()
        };
        let (taken, kept) =
            rayon::join(|| timed("moves", make_moves), || timed("survival", || rater.survivors(&rated, &mut rng)));
        let stays = |(i, one): (usize, Rated)| (kept.contains(&i) && !taken.contains(&i)).then_some(one.formula);
        self.pools[output] = rated.into_iter().enumerate().filter_map(stays).collect();
    }

    /// Adds the formulas whatever they cost, as far as the cap allows.
    pub fn insert(&mut self, output: usize, formulas: Vec<Formula>) {
        for formula in formulas {
            let equation = &self.equations[output];
            if let Some(term) = Term::new(formula, self.space, self.sample, &mut self.tape)
                .filter(|_| equation.terms.len() < self.rules.cap)
            {
                self.equations[output] = equation.changed(self.sample, None, Some(term));
            }
        }
    }

    /// Takes from the candidates until no more is worth taking.
    pub fn select(&mut self, output: usize, candidates: &[Formula], watch: &Watch) {
        for _ in 0..self.rules.cap.min(200) / 2 + 2 {
            self.focus(output);
            let before = self.length(output);
            self.consider(output, candidates.to_vec(), self.space.config.moves, watch);
            self.drop_unpaid(output);
            if self.length(output) >= before - LEAST_SAVING || watch.stopped() {
                break;
            }
        }
    }

    /// The description length of one equation.
    pub fn length(&self, output: usize) -> f64 {
        self.equations[output].length(self.sample, self.rules.penalty)
    }

    /// Adds the formula, or swaps it in, if that shortens the description.
    pub fn try_move(&mut self, output: usize, formula: &Formula) -> bool {
        let (equation, sample, rules) = (&self.equations[output], self.sample, &self.rules);
        let simple = rules.admit(formula, self.space);
        let Some(term) = simple.and_then(|simple| Term::new(simple, self.space, sample, &mut self.tape)) else {
            return false;
        };
        let Some(best) = equation.price(sample, &term, rules.penalty, equation.terms.len() < rules.cap, None) else {
            return false;
        };
        if best.saving < LEAST_SAVING || !self.is_robust(equation, &term, &best) || !self.space.can_write(&term.formula)
        {
            return false;
        }
        let next = equation.changed(sample, best.replaces, Some(term));
        self.adopt(next)
    }

    /// Whether enough rows speak for a move, by the sandwich estimate of its t statistic.
    fn is_robust(&self, equation: &Equation, term: &Term, best: &Move) -> bool {
        let extra = term.price - best.replaces.map_or(0.0, |i| equation.terms[i].price);
        let sample = self.sample;
        if self.rules.robustness == 0.0 || extra <= 0.0 {
            return true;
        }
        let mut news = sums_of(&equation.terms, &best.imitation, self.sample.rows());
        combine(&mut news, &term.values, |imitation, value| value - imitation);
        let pull = reduce(&news, &equation.residuals, |new, residual| new * residual);
        let noise = reduce(&news, &equation.residuals, |new, residual| (new * residual) * (new * residual));
        // A small table cannot show a large t, however exact the feature.
        0.5 * pull * pull >= noise * (self.rules.robustness * self.rules.penalty * extra).min(sample.count / 30.0)
    }

    /// Takes the changed equation if its true description is shorter.
    fn adopt(&mut self, next: Equation) -> bool {
        let output = next.output;
        let shorter = next.length(self.sample, self.rules.penalty) < self.length(output);
        if shorter {
            self.equations[output] = next;
        }
        shorter
    }

    /// The term whose loss would lengthen the description least, and by how many nats.
    fn weakest(&self, output: usize) -> Option<(f64, usize)> {
        let (equation, sample) = (&self.equations[output], self.sample);
        let worth = |i: usize| {
            let rise = equation.nats(sample, equation.loss + 0.5 * equation.drop_cost(i))
                - equation.nats(sample, equation.loss);
            (rise - self.rules.penalty * equation.terms[i].price, i)
        };
        (0..equation.terms.len())
            .filter(|&i| equation.terms[i].fixed.is_none())
            .map(worth)
            .min_by(|a, b| a.0.total_cmp(&b.0))
    }

    /// Drops the terms that no longer pay for themselves.
    pub fn drop_unpaid(&mut self, output: usize) {
        while let Some((_, i)) = self.weakest(output).filter(|(worth, _)| *worth < 0.0) {
            if !self.adopt(self.equations[output].changed(self.sample, Some(i), None)) {
                break;
            }
        }
    }

    /// Takes out every term, and every part of one, that does not pay for itself, and lets the rest adjust.
    pub fn cut_back(&mut self, watch: &Watch) {
        for output in 0..self.equations.len() {
            for _ in (0..2).take_while(|_| !watch.stopped()) {
                self.focus(output);
                self.drop_unpaid(output);
                self.prune(output, watch);
                self.tune(output, 2);
            }
            self.drop_unpaid(output);
        }
    }

    fn prune(&mut self, output: usize, watch: &Watch) {
        let shorter = self.admissible(self.equations[output].free_formulas().iter().flat_map(prunings));
        self.consider(output, shorter, self.equations[output].terms.len(), watch);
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
        let borrowed = others.filter_map(|other| other.terms.choose(&mut self.rng)).take(12);
        let mut offspring: Vec<Formula> = borrowed.map(|term| Formula::clone(&term.formula)).collect();
        let parents =
            Parents { equation: &self.equations[output], pool: &self.pools[output], generation: self.generation };
        offspring.extend(self.nurseries[output].breed(
            parents,
            (self.space, self.sample),
            &self.rules,
            self.rng.random(),
        ));
        offspring
    }
}
