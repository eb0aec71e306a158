//! Adds, drops and swaps the effects of one linear predictor, under one price.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::clock::timed;
use super::plan::Plan;
use super::price::Price;
use super::propose::{Proposer, Residuals, Screen, State};
use super::sample::Sample;
use crate::control::Watch;
use crate::effect::{Additive, Effect, Form, Priced};
use crate::eval::Tape;
use crate::objective::Link;
use crate::random::Rng;
use crate::table::stats;

/// A candidate that was refused is not proposed again for this many rounds.
const MEMORY: usize = 3;
/// A swap must save this many nats, so that equal features do not replace each other.
const LEAST_SAVING: f64 = 0.5;

/// One linear predictor under search.
#[derive(Clone)]
pub(super) struct Selection<'a> {
    plan: &'a Plan<'a>,
    sample: &'a Sample,
    screen: &'a Screen,
    output: usize,
    watch: &'a Watch,
    pub model: Additive,
    /// The rounds so far, and the last in which each form was refused, by its fingerprint.
    round: usize,
    refused: HashMap<u64, usize>,
}

impl<'a> Selection<'a> {
    /// Starts from the user's fixed features.
    pub fn new(plan: &'a Plan, sample: &'a Sample, screen: &'a Screen, output: usize, watch: &'a Watch) -> Self {
        let logs: Vec<f64> =
            sample.response.goals.column(0).iter().filter(|&&goal| goal > 0.0).map(|goal| goal.ln()).collect();
        let variance = match sample.objective.link() {
            Link::Identity => plan.config.variance.0,
            Link::Log => plan.config.variance.0 * stats::mean_and_spread(&logs, None).1.powi(2).max(1.0),
            Link::Logistic | Link::Softmax => plan.config.variance.1,
        };
        let model =
            Additive::new(&sample.objective, sample.response_of(output), &plan.problem.schema, &sample.data, variance);
        let mut selection = Self { plan, sample, screen, output, watch, model, round: 0, refused: HashMap::new() };
        for form in &plan.fixed {
            let priced = selection.price(form.clone());
            selection.model.add(&selection.at_best_grain(priced), true);
        }
        selection
    }

    pub fn size(&self) -> usize {
        self.model.terms.len() - 1
    }

    fn price(&self, form: Form) -> Priced {
        let effect = timed("layout", || Effect::new(form, &self.plan.problem.schema, &self.sample.data));
        timed("pricing", || self.model.price(&Rc::new(effect)))
    }

    pub fn prices(&self) -> Price<'a> {
        Price::new(self.plan, &self.model)
    }

    fn cost(&self, form: &Form) -> f64 {
        self.prices().of(form)
    }

    /// The nats that a candidate would save, after its price. It saves none unless its sure gain pays that too.
    fn saving(&self, priced: &Priced) -> f64 {
        let cost = self.cost(&priced.effect.form);
        if priced.sure_gain > cost { priced.gain - cost } else { priced.sure_gain - cost }
    }

    /// The nats that all terms cost, apart from their loss.
    pub fn length(&self, price: Price) -> f64 {
        let prices = self.model.terms[1..].iter().map(|term| price.of(&term.effect.form));
        self.model.complexity() + prices.sum::<f64>()
    }

    /// A curve is cheap to price at both grains, and only the fine one may show a short cycle or a narrow peak.
    fn first_price(&self, form: Form) -> Priced {
        let priced = self.price(form);
        if (priced.effect.form.variables().len() == 1 || self.plan.initial.contains(&priced.effect.form))
            && self.saving(&priced) <= 0.0
        {
            self.at_best_grain(priced)
        } else {
            priced
        }
    }

    fn at_best_grain(&self, priced: Priced) -> Priced {
        let other = priced.effect.form.regrained().filter(|_| !self.watch.stopped()).map(|form| self.price(form));
        other.filter(|other| self.saving(other) > self.saving(&priced) + LEAST_SAVING).unwrap_or(priced)
    }

    fn state(&self, avoids_refused: bool) -> State<'_> {
        let refused = self.refused.iter().filter(|(_, round)| avoids_refused && **round + MEMORY > self.round);
        let own = self.model.terms[1..].iter().map(|term| term.effect.form.fingerprint());
        State {
            plan: self.plan,
            sample: self.sample,
            screen: self.screen,
            model: &self.model,
            output: self.output,
            residuals: Residuals::new(&self.model, self.screen.data.rows()),
            known: refused.map(|(form, _)| *form).chain(own).collect(),
            watch: self.watch,
        }
    }

    /// One round: takes up to `moves` of what the proposers offer, and returns how many.
    pub fn grow(&mut self, proposers: &mut [&mut dyn Proposer], moves: usize, rng: &mut Rng) -> usize {
        if self.watch.stopped() {
            return 0;
        }
        let state = self.state(true);
        let forms = timed("proposing", || proposers.iter_mut().flat_map(|one| one.propose(&state, rng)).collect());
        self.round += 1;
        self.offer(forms, moves)
    }

    /// Takes the proposer's best. One that gives every row its class stays whatever it costs: on few rows no concept
    /// could pay, and the proposer has already held its length against theirs.
    pub fn take_concept(&mut self, proposer: &mut dyn Proposer, rng: &mut Rng) {
        let (forms, goals) = (proposer.propose(&self.state(true), rng), self.sample.response.goals.column(self.output));
        let is_exact = |form: &&Form| {
            let values: Vec<f64> =
                form.factor.iter().flat_map(|own| Tape::default().column(own, &self.sample.data)).collect();
            values == goals || values.iter().map(|value| 1.0 - value).eq(goals.iter().copied())
        };
        match forms.iter().find(is_exact).filter(|_| self.size() == 0 && self.sample.response.goals.width() == 1) {
            Some(concept) => self.model.add(&self.price(concept.clone()), true),
            None => _ = self.offer(forms, 1),
        }
    }

    /// Adds up to `moves` of the forms, the one that saves most first, and then drops what no longer pays. A saving
    /// seldom rises when another feature joins, so only the leading candidate is priced again.
    pub fn offer(&mut self, forms: Vec<Form>, moves: usize) -> usize {
        let mut seen: HashSet<u64> = self.model.terms[1..].iter().map(|term| term.effect.form.fingerprint()).collect();
        let new =
            forms.into_iter().filter(|form| seen.insert(form.fingerprint())).take_while(|_| !self.watch.stopped());
        let admitted = new.filter(|form| self.plan.constraints.admit(form, &self.sample.data));
        let mut queue: Vec<(f64, Priced, usize)> =
            admitted.map(|form| self.first_price(form)).map(|one| (self.saving(&one), one, 0)).collect();
        let mut added = 0;
        while added < moves && !(added > 0 && self.watch.stopped()) {
            queue.sort_by(|a, b| a.0.total_cmp(&b.0));
            let Some((_, priced, as_of)) = queue.pop_if(|best| best.0 > 0.0) else { break };
            if as_of < added {
                let again = timed("pricing", || self.model.price(&priced.effect));
                queue.push((self.saving(&again), again, added));
            } else {
                let priced = self.at_best_grain(priced);
                timed("refitting", || self.model.add(&priced, false));
                added += 1;
            }
        }
        let refused = queue.iter().filter(|entry| entry.0 <= 0.0);
        self.refused.extend(refused.map(|entry| (entry.1.effect.form.fingerprint(), self.round)));
        if added > 0 {
            // Room beyond the limit lets a feature come in before those that it replaces have gone.
            let most = self.plan.constraints.per_predictor;
            self.prune(most + 2 + most / 3);
        }
        self.model.forget_candidates();
        added
    }

    /// Refits, and drops the weakest term until each pays its price and at most `most` are left.
    pub fn prune(&mut self, most: usize) {
        timed("refitting", || self.model.refresh());
        // The worth of the terms that the true loss has spoken for.
        let mut confirmed: HashMap<u64, f64> = HashMap::new();
        loop {
            let (prices, model) = (self.prices(), &self.model);
            let form = |i: usize| &model.terms[i].effect.form;
            let worth = |i: usize| {
                let known = confirmed.get(&form(i).fingerprint()).copied();
                (known.unwrap_or_else(|| model.drop_cost(i) - prices.of(form(i))), i)
            };
            let free = (1..model.terms.len()).filter(|&i| !model.terms[i].is_fixed);
            let weakest = free.map(worth).min_by(|a, b| a.0.total_cmp(&b.0));
            let Some((_, position)) = weakest.filter(|weakest| weakest.0 <= 0.0 || self.size() > most) else { return };
            let (mut without, key) = (model.clone(), form(position).fingerprint());
            timed("refitting", || without.remove(position));
            let worth = model.true_drop_cost(position, &without) - prices.of(form(position));
            if model.objective.has_classes() && worth > 0.0 && confirmed.insert(key, worth).is_none() {
                continue;
            }
            self.refused.insert(key, self.round);
            self.model = without;
        }
    }

    /// Offers the place of each term that `is_open` to its relatives, the weakest term first.
    pub fn swap(&mut self, proposers: &mut [&mut dyn Proposer], is_open: fn(&Form) -> bool, rng: &mut Rng) {
        let open = (1..self.model.terms.len()).filter(|&i| !self.model.terms[i].is_fixed);
        let mut terms: Vec<_> = open.map(|i| (self.model.drop_cost(i), self.model.terms[i].clone())).collect();
        terms.retain(|(_, term)| is_open(&term.effect.form));
        terms.sort_by(|a, b| a.0.total_cmp(&b.0));
        for (_, term) in terms.into_iter().take_while(|_| !self.watch.stopped()) {
            let Some(position) = self.model.terms.iter().position(|own| Rc::ptr_eq(&own.effect, &term.effect)) else {
                continue;
            };
            let (term, mut without) = (self.model.terms[position].clone(), self.clone());
            // The term or one like it comes back, so the curvatures of the whole model remain the right ones.
            // Those of classes may have all but vanished, and would then price nothing rightly.
            without.model.holds_curvatures = !self.model.objective.has_classes();
            timed("refitting", || without.model.remove(position));
            let mut state = without.state(false);
            state.known.insert(term.effect.form.fingerprint());
            let forms: Vec<Form> =
                timed("proposing", || proposers.iter_mut().flat_map(|one| one.relatives(&term, &state, rng)).collect());
            // Both are priced against the model without the term, but a line costs what it does in the whole model.
            let priced = forms
                .into_iter()
                .filter(|form| !state.known.contains(&form.fingerprint()))
                .map(|form| without.price(form));
            let Some(best) = priced.max_by(|a, b| self.saving(a).total_cmp(&self.saving(b))) else { continue };
            let own = timed("pricing", || without.model.price(&term.effect));
            if self.saving(&best) > self.saving(&own) + LEAST_SAVING {
                let finer = best.effect.form.regrained().map(|form| without.price(form));
                let best = finer.filter(|finer| self.saving(finer) > self.saving(&best) + LEAST_SAVING).unwrap_or(best);
                timed("refitting", || without.model.add(&best, false));
                self.model = without.model;
            }
            self.model.forget_candidates();
        }
    }
}
