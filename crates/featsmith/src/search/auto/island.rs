//! One search: a model, a pool of promising features, and the generations that improve both.

mod brood;

use std::collections::HashMap;
use std::sync::Arc;

use rand::RngExt;

use super::clock::timed;
use super::equation::{Equation, Move, class_offsets, sums_of};
use super::grammar::{is_sensible, prunings};
use super::rating::{Rated, Rater};
use super::sample::Sample;
use super::space::Space;
use super::tables::{Tabulator, covers};
use super::term::Term;
use super::tune::Tuner;
use crate::control::Watch;
use crate::effect::ridge_share;
use crate::eval::Tape;
use crate::eval::kernels::{combine, reduce};
use crate::formula::{Formula, Lookup, LookupKind, Operators};
use crate::model::Generation;
use crate::random::{Rng, stream};

/// A move must save this many nats, so that equal features do not replace each other for ever.
const LEAST_SAVING: f64 = 0.05;
/// The fewest generations without a shorter description after which a search ends.
const PATIENCE: usize = 10;
/// Fewer rows than this say little of where the noise is greater.
const ROWS_TO_SHOW_UNEVENNESS: f64 = 6000.0;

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

impl Rules {
    fn allow(&self, formula: &Formula, space: &Space) -> bool {
        formula.size() <= space.max_nodes
            && self.operators.allow(formula)
            && (self.effects || ridge_share(formula) == 0.0)
            && is_sensible(formula)
    }

    /// The formula simplified, if the rules allow it so.
    fn admit(&self, formula: &Formula, space: &Space) -> Option<Formula> {
        Some(formula.simplified_feature()).filter(|simple| self.allow(simple, space))
    }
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
    /// As [`super::breed::Breeder::shortlist`], for each equation.
    shortlists: Vec<Vec<u32>>,
    /// The loss of the intercepts alone.
    null_loss: f64,
    tuner: Tuner,
    /// The generation in which each recent offspring was last priced, by its equation and fingerprint.
    tried: HashMap<(usize, u64), usize>,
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
            shortlists: vec![Vec::new(); outputs],
            null_loss: 0.0,

            tuner: Tuner::default(),
            tried: HashMap::new(),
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
        let (equation, sample) = (&mut self.equations[output], self.sample);
        equation.rescale_prior(sample);
        if equation.adapt(sample) {
            let flat = sample.response.iter().flat_map(|response| sample.objective.intercepts(response));
            self.null_loss = equation.loss_of(sample, &[], &flat.collect::<Vec<_>>()).0;
        }
        if !sample.objective.is_quadratic() {
            let offsets = class_offsets(&self.equations, output).or_else(|| sample.offsets.clone());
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
                let offspring = timed("breeding", || self.breed(output));
                spread = self.consider(output, offspring, self.space.recipe.moves, watch).or(spread);
                if tune_every > 0 && generation % tune_every == 0 {
                    timed("tables", || self.refit_tables(output));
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

    /// The formulas that the rules allow, simplified.
    pub fn admissible(&self, formulas: impl IntoIterator<Item = Formula>) -> Vec<Formula> {
        formulas.into_iter().filter_map(|formula| self.rules.admit(&formula, self.space)).collect()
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
        let (space, sample) = (self.space, self.sample);
        let judged_by =
            if space.recipe.residual_aware { self.equations[output].clone() } else { Equation::new(sample, output) };
        let rater = Rater::new(&judged_by, space, sample, &mut self.rng);
        let rated = timed("pricing", || rater.rate(candidates, &self.rules, watch));
        let mut rng = stream(self.rng.random(), &[]);
        let make_moves = || {
            let promising = (0..rated.len().min(4 * moves)).take_while(|&i| rated[i].saving > LEAST_SAVING);
            promising.filter(|&i| self.try_move(output, &rated[i].formula)).take(moves).collect::<Vec<usize>>()
        };
        let (taken, (kept, spread)) =
            rayon::join(|| timed("moves", make_moves), || timed("survival", || rater.survivors(&rated, &mut rng)));
        let stays = |(i, one): (usize, Rated)| (kept.contains(&i) && !taken.contains(&i)).then_some(one.formula);
        self.pools[output] = rated.into_iter().enumerate().filter_map(stays).collect();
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
        let simple = rules.admit(formula, self.space);
        let Some(term) = simple.and_then(|simple| Term::new(simple, self.space, sample, &mut self.tape)) else {
            return false;
        };
        let Some(best) = equation.price(sample, &term, rules.penalty, equation.terms.len() < rules.cap, None) else {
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
        let (recipe, sample) = (&self.space.recipe, self.sample);
        let is_exempt = |table: &Lookup| table.kind != LookupKind::Effect || !sample.is_quantity();
        if self.rules.robustness == 0.0 || extra <= 0.0 || term.formula.lookups().any(is_exempt) {
            return true;
        }
        let mut news = sums_of(&equation.terms, &best.imitation, self.sample.rows());
        combine(&mut news, &term.values, |imitation, value| value - imitation);
        let pull = reduce(&news, &equation.residuals, |new, residual| new * residual);
        let noise = reduce(&news, &equation.residuals, |new, residual| (new * residual) * (new * residual));
        // Where the noise is above its average, a search finds luck most easily, so the bar is higher there.
        let even = reduce(&news, equation.weights(), |new, weight| new * new * weight)
            * (equation.dispersion(sample) * sample.count / sample.rows() as f64);
        let uneven = if sample.is_quantity() { (1.0 - even / noise).max(0.0) } else { 0.0 };
        let is_noise = ((1.0 - self.explained()) / recipe.noisy_share).min(1.0).powi(2);
        let surcharge = recipe.unevenness * uneven * is_noise * (sample.count / ROWS_TO_SHOW_UNEVENNESS).min(1.0);
        // A small table cannot show a large t, however exact the feature.
        0.5 * pull * pull
            >= noise * (self.rules.robustness * (self.rules.penalty + surcharge) * extra).min(sample.count / 30.0)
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
                let merged = self.with_table_refitted(&once, once.terms.len() - 1)?;
                // However cheap features are, one that repeats a table must earn its full price.
                let allowance = equation.terms[covered].price;
                (merged.length(self.sample, self.rules.penalty) < self.length(output) + allowance).then_some(merged)
            });
            if let Some(merged) = merged {
                self.equations[output] = merged;
            } else if let Some(refitted) = self.with_table_refitted(&equation, place) {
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
