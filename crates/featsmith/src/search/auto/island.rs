//! One search: a model, a pool of promising features, and the generations that improve both.

use std::sync::Arc;

use rand::seq::IndexedRandom;

use super::aim::Aim;
use super::breed::Breeder;
use super::equation::{Equation, Move, class_offsets, sums_of};
use super::grammar::{is_sensible, prunings};
use super::rating::{Rated, Rater, diversity, survivors};
use super::sample::Sample;
use super::space::Space;
use super::tables::{Tabulator, covers, ridge_share};
use super::term::Term;
use super::tune::Tuner;
use crate::control::Watch;
use crate::eval::kernels::{combine, reduce};
use crate::eval::{Adjoints, Tape};
use crate::formula::{Formula, Operators};
use crate::linear::Link;
use crate::model::Generation;
use crate::random::Rng;

/// A move must save this many nats, so that equal features do not replace each other for ever.
const LEAST_SAVING: f64 = 0.05;
/// The fewest generations without a shorter description after which a search ends.
const PATIENCE: usize = 10;

/// What one search may do, and at what price.
#[derive(Clone)]
pub(super) struct Rules {
    /// The multiple of its code length that a feature pays.
    pub penalty: f64,
    /// The most terms in one equation.
    pub cap: usize,
    /// As [`super::recipe::Recipe::robustness`].
    pub robustness: f64,
    /// Whether it may fit effect tables, where the operators allow tables at all.
    pub effects: bool,
    pub operators: Operators,
}

/// A search on one sample. A model of several classes has one equation and one pool for each.
pub(super) struct Island<'a> {
    pub space: &'a Space,
    pub sample: &'a Sample,
    pub rules: Rules,
    pub equations: Vec<Equation>,
    pub history: Vec<Generation>,
    pub rng: Rng,
    pub tape: Tape<f32>,
    pools: Vec<Vec<Formula>>,
    /// The loss of the intercepts alone.
    null_loss: f64,
    rater: Rater,
    tuner: Tuner,
    adjoints: Adjoints,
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
            history: Vec::new(),
            rng,
            tape: Tape::default(),
            pools: vec![Vec::new(); outputs],
            null_loss: 0.0,
            rater: Rater::default(),
            tuner: Tuner::default(),
            adjoints: Adjoints::default(),
        };
        island.settle(1);
        island.null_loss = island.loss();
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

    /// The share of the loss that the terms remove: R² for squared loss.
    pub fn explained(&self) -> f64 {
        1.0 - self.loss() / self.null_loss
    }

    /// Takes Newton steps on every equation, which squared loss does not need.
    pub fn settle(&mut self, sweeps: usize) {
        (0..sweeps * self.equations.len()).for_each(|step| self.focus(step % self.equations.len()));
    }

    /// Brings an equation's weights and residuals up to date with the whole model.
    pub fn focus(&mut self, output: usize) {
        self.equations[output].rescale_prior(self.sample);
        if self.sample.link != Link::Identity {
            let offsets = class_offsets(&self.equations, output);
            self.equations[output] = self.equations[output].clone().refitted(self.sample, offsets);
        }
    }

    /// Runs generations, counting one step of progress for each.
    pub fn evolve(&mut self, generations: usize, watch: &Watch) {
        let tune_every = self.space.recipe.tune_every;
        let (mut best, mut stalled) = (f64::MIN, 0);
        for generation in 1..=generations {
            if stalled > PATIENCE.max(generations / 3) {
                return watch.advance((generations - generation + 1) as u64);
            }
            let mut spread = None;
            for output in 0..self.equations.len() {
                if watch.stopped() {
                    return;
                }
                self.focus(output);
                let offspring = self.breed(output);
                spread = self.consider(output, offspring, self.space.recipe.moves, watch).or(spread);
                if tune_every > 0 && generation % tune_every == 0 {
                    self.refit_tables(output);
                    self.tune(output, 1);
                }
                self.drop_unpaid(output);
            }
            let features = self.equations.iter().map(|equation| equation.terms.len()).sum();
            self.history.push(Generation {
                generation: self.history.len(),
                score: self.explained(),
                features,
                diversity: spread,
            });
            watch.advance(1);
            let merit = -(0..self.equations.len()).map(|output| self.length(output)).sum::<f64>();
            (best, stalled) = if merit > best + self.rules.penalty { (merit, 0) } else { (best, stalled + 1) };
        }
    }

    fn breed(&mut self, output: usize) -> Vec<Formula> {
        let (space, sample, equation) = (self.space, self.sample, &self.equations[output]);
        let mut parents: Vec<&Formula> = equation.terms.iter().map(|term| &*term.formula).collect();
        let in_use = parents
            .iter()
            .flat_map(|formula| formula.variables())
            .filter(|id| space.schema.variable(*id).varies())
            .collect();
        parents.extend(self.pools[output].iter().take(parents.len().max(8)));
        // What tells one class apart often serves another.
        let others = self.equations.iter().filter(|other| other.output != output);
        let borrowed = others.filter_map(|other| other.terms.choose(&mut self.rng)).take(12);
        let mut offspring: Vec<Formula> = borrowed.map(|term| Formula::clone(&term.formula)).collect();
        let mut breeder =
            Breeder { space, operators: &self.rules.operators, in_use, rng: &mut self.rng, tape: &mut self.tape };
        // Each of several classes gets a share of the effort, but enough to get somewhere.
        let share = |count: usize| count.div_ceil(self.equations.len().min(2));
        offspring.extend((0..share(space.recipe.offspring)).filter_map(|_| breeder.offspring(&parents)));
        if self.rules.operators.lookup && self.rules.effects {
            let tabulator = Tabulator { sample, equation, penalty: self.rules.penalty };
            offspring.extend((0..share(space.recipe.tables)).filter_map(|_| tabulator.offspring(&mut breeder)));
        }
        let mut aim = Aim { breeder: &mut breeder, sample, equation, adjoints: &mut self.adjoints };
        for scan in 0..share(space.recipe.scans) {
            if scan == 0 { aim.alone(self.history.len(), &mut offspring) } else { aim.at_a_term(&mut offspring) }
        }
        self.admissible(offspring)
    }

    /// The formulas that the rules allow, simplified.
    pub fn admissible(&self, formulas: impl IntoIterator<Item = Formula>) -> Vec<Formula> {
        let allowed = |formula: &Formula| {
            formula.size() <= self.space.max_nodes
                && self.rules.operators.allow(formula)
                && (self.rules.effects || ridge_share(formula) == 0.0)
                && is_sensible(formula)
        };
        formulas.into_iter().map(|formula| formula.simplified_feature()).filter(allowed).collect()
    }

    /// Prices the candidates and the pool, makes up to `moves` moves, and refills the pool from the rest.
    /// It returns the diversity of the new pool.
    pub fn consider(
        &mut self,
        output: usize,
        mut candidates: Vec<Formula>,
        moves: usize,
        watch: &Watch,
    ) -> Option<f64> {
        candidates.append(&mut self.pools[output]);
        let (space, sample, rules) = (self.space, self.sample, &self.rules);
        let alone = (!space.recipe.residual_aware).then(|| Equation::new(sample, output));
        let judged_by = alone.as_ref().unwrap_or(&self.equations[output]);
        let mut rated = self.rater.rate(candidates, judged_by, space, sample, rules, &mut self.rng, watch);
        let (mut made, mut tried) = (0, 0);
        rated.retain(|candidate: &Rated| {
            let worth_trying = candidate.saving > LEAST_SAVING && made < moves && tried < 4 * moves;
            tried += 1;
            let taken = worth_trying && self.try_move(output, &candidate.formula);
            made += usize::from(taken);
            !taken
        });
        let kept = survivors(rated, &self.space.recipe, &mut self.rng);
        let spread = diversity(&kept);
        self.pools[output] = kept.into_iter().map(|survivor| survivor.formula).collect();
        spread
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
            self.consider(output, candidates.to_vec(), self.space.recipe.moves, watch);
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
        let Some(term) = Term::new(formula.clone(), self.space, sample, &mut self.tape) else { return false };
        let Some(best) = equation.exact_move(sample, &term, rules.penalty, equation.terms.len() < rules.cap, None)
        else {
            return false;
        };
        if best.saving < LEAST_SAVING || !self.is_robust(equation, &term, &best) {
            return false;
        }
        let next = equation.changed(sample, best.replaces, Some(term));
        self.adopt(next)
    }

    /// Whether enough rows speak for a move, by the sandwich estimate of its t statistic.
    fn is_robust(&self, equation: &Equation, term: &Term, best: &Move) -> bool {
        let extra = term.price - best.replaces.map_or(0.0, |i| equation.terms[i].price);
        if self.rules.robustness == 0.0 || extra <= 0.0 || term.formula.lookups().next().is_some() {
            return true;
        }
        let mut news = sums_of(&equation.terms, &best.imitation, self.sample.rows());
        combine(&mut news, &term.values, |imitation, value| value - imitation);
        let [pull, noise] =
            reduce(&news, &equation.residuals, |new, residual| [new * residual, (new * residual).powi(2)]);
        // A small table cannot show a large t, however exact the feature.
        0.5 * pull * pull >= noise * (self.rules.robustness * self.rules.penalty * extra).min(self.sample.count / 30.0)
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
            let rise = sample.nats(equation.loss + 0.5 * equation.drop_cost(i)) - sample.nats(equation.loss);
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
                self.refit_tables(output);
                self.tune(output, 2);
            }
            self.drop_unpaid(output);
        }
    }

    fn prune(&mut self, output: usize, watch: &Watch) {
        let shorter = self.admissible(self.equations[output].free_formulas().iter().flat_map(prunings));
        self.consider(output, shorter, self.equations[output].terms.len(), watch);
    }

    /// Lowers the cap, dropping the weakest terms one at a time and letting the others adjust.
    pub fn shrink(&mut self, cap: usize, watch: &Watch) {
        self.rules.cap = cap;
        for output in 0..self.equations.len() {
            while let Some((_, i)) = self.weakest(output).filter(|_| self.equations[output].terms.len() > cap) {
                self.pools[output].push(Formula::clone(&self.equations[output].terms[i].formula));
                self.equations[output] = self.equations[output].changed(self.sample, Some(i), None);
                if !watch.stopped() && self.equations[output].terms.len() % 4 == cap % 4 {
                    self.focus(output);
                    self.tune(output, 1);
                }
            }
        }
    }

    /// Takes up to `steps` gradient steps on the constants.
    pub fn tune(&mut self, output: usize, steps: usize) {
        for _ in 0..if self.space.recipe.tune_every == 0 { 0 } else { steps } {
            let equation = &self.equations[output];
            let Some(tuned) = self.tuner.step(equation, self.space, self.sample, &mut self.adjoints, &mut self.tape)
            else {
                return;
            };
            let saved = self.sample.nats(equation.loss) - self.sample.nats(tuned.loss);
            self.equations[output] = tuned;
            if saved < LEAST_SAVING * self.rules.penalty {
                return;
            }
        }
    }

    /// Fits each effect table anew to what the other terms now leave, and lets it take over a term that it covers.
    pub fn refit_tables(&mut self, output: usize) {
        let tabled = self.equations[output].terms.iter().filter(|term| term.table_ridge > 0.0);
        for formula in tabled.map(|term| term.formula.clone()).collect::<Vec<_>>() {
            let equation = self.equations[output].clone();
            let Some(place) = equation.terms.iter().position(|term| Arc::ptr_eq(&term.formula, &formula)) else {
                continue;
            };
            let is_covered = |&i: &usize| {
                i != place && equation.terms[i].fixed.is_none() && covers(&formula, &equation.terms[i].formula)
            };
            let merged = (0..equation.terms.len()).find(is_covered).and_then(|covered| {
                let once = self.with_table_refitted(
                    &equation.changed(self.sample, Some(covered), None),
                    place - usize::from(covered < place),
                )?;
                self.with_table_refitted(&once, once.terms.len() - 1)
            });
            if !merged.is_some_and(|merged| self.adopt(merged))
                && let Some(refitted) = self.with_table_refitted(&equation, place)
            {
                self.adopt(refitted);
            }
        }
    }

    /// The equation with the table of term `place` fitted anew, which moves that term to the back.
    fn with_table_refitted(&mut self, equation: &Equation, place: usize) -> Option<Equation> {
        let tabulator = Tabulator { sample: self.sample, equation, penalty: self.rules.penalty };
        let formula = tabulator.refit(&equation.terms[place].formula, Some(place), &mut self.tape)?;
        let term = Term::new(formula, self.space, self.sample, &mut self.tape)?;
        Some(equation.changed(self.sample, Some(place), Some(term)))
    }
}
