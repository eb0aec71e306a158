//! Adds, drops and swaps the effects of one linear predictor, under one price.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::clock::timed;
use super::dates;
use super::findings::Votes;
use super::plan::Plan;
use super::price::Price;
use super::propose::{Proposer, Residuals, Screen, State};
use super::sample::Sample;
use crate::control::Watch;
use crate::effect::{Additive, Dependence, Effect, Form, Grain, Priced, Term};
use crate::eval::Tape;
use crate::objective::Link;
use crate::random::{Rng, branch};
use crate::sorting::SortByNumber;
use crate::table::stats;
use crate::threads::each;

/// A candidate that was refused is not proposed again for this many rounds.
const MEMORY: usize = 3;
/// A swap must save this many nats, so that equal features do not replace each other.
const LEAST_SAVING: f64 = 0.5;
/// A feature of many columns, such as a parity, forfeits no more margins than this.
const MOST_MARGINS: f64 = 3.0;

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
    /// Where the choice is among what earlier searches found.
    pub votes: Option<&'a Votes>,
}

impl<'a> Selection<'a> {
    /// Starts from the user's fixed features, and from any drift.
    pub fn new(plan: &'a Plan, sample: &'a Sample, screen: &'a Screen, output: usize, watch: &'a Watch) -> Self {
        let variance = match sample.objective.link() {
            Link::Identity => plan.config.variance.0,
            Link::Log => {
                let positive = sample.response.goals.column(0).iter().filter(|&&goal| goal > 0.0);
                let spread = stats::mean_and_spread(&positive.map(|goal| goal.ln()).collect::<Vec<_>>(), None).1;
                plan.config.variance.0 * spread.powi(2).max(1.0)
            }
            Link::Logistic | Link::Softmax => plan.config.variance.1,
        };
        let (schema, data) = (&plan.problem.schema, &sample.data);
        let dependence = Dependence::new(schema, data, &plan.problem.units.take(&sample.rows));
        let model = Additive::new(&sample.objective, sample.response_of(output), schema, data, dependence, variance);
        let mut selection =
            Self { plan, sample, screen, output, watch, model, round: 0, refused: HashMap::new(), votes: None };
        for form in plan.fixed_of(output) {
            let priced = selection.price(form.clone());
            selection.model.add(&selection.at_best_grain(priced), true);
        }
        if plan.searches() && plan.constraints.operators.curve {
            plan.problem.units.drifting_dates.iter().for_each(|&date| selection.follow_drift(date));
        }
        selection
    }

    /// Offers a date's seasons, its trend, and a curve of its drift. That comes before the other columns, since any that
    /// changes slowly would otherwise be taken for the cause of the drift.
    ///
    /// Over a year or two, seasons and drift can each imitate the other, and whichever comes first stays. So both
    /// orders are tried.
    fn follow_drift(&mut self, date: u32) {
        let seasons = dates::seasons_and_trend(date, &self.plan.problem.schema);
        let mut drift_first = self.clone();
        drift_first.offer_drift(date);
        drift_first.offer(seasons.clone(), usize::MAX);
        self.offer(seasons, usize::MAX);
        self.offer_drift(date);

        let (prices, dispersion) = (self.prices(), self.model.dispersion());
        let nats = |selection: &Self| selection.model.loss() / dispersion + selection.length(prices);
        if nats(&drift_first) < nats(self) {
            self.model = drift_first.model;
        }
        self.refused.clear();
    }

    /// It passes no gate, since it is the one feature that is meant to hold only for past dates.
    fn offer_drift(&mut self, date: u32) {
        let drift = self.price(dates::drift(date));
        let is_new = self.model.forms().all(|form| form.fingerprint() != drift.effect.form.fingerprint());
        if is_new && self.saving(&drift, self.prices()) > 0.0 {
            self.model.add(&drift, false);
            self.prune(self.plan.constraints.per_predictor);
        }
    }

    /// A new start on the same rows.
    pub fn emptied(&self) -> Self {
        Self::new(self.plan, self.sample, self.screen, self.output, self.watch)
    }

    pub fn size(&self) -> usize {
        self.model.terms.len() - 1
    }

    fn layout(&self, form: Form) -> Effect {
        let slopes = self.plan.constraints.rules.as_ref().map(|rules| rules.slopes(&form)).unwrap_or_default();
        timed("layout", || Effect::remembering(form, &self.plan.problem.schema, &self.sample.data, &self.sample.sides))
            .sloping(slopes)
    }

    fn price(&self, form: Form) -> Priced {
        let effect = Arc::new(self.layout(form));
        timed("pricing", || self.model.price(&effect))
    }

    /// The form with its gain, if it passes the gate. Nothing else can join a model.
    fn candidate(&self, form: Form) -> Option<Priced> {
        let names_entities = form.variables().iter().any(|id| self.plan.problem.units.identifiers.contains(id));
        let is_admitted = || !names_entities && self.plan.constraints.admit(&form, &self.sample.data);
        (!self.watch.stopped() && is_admitted()).then(|| self.price(form))
    }

    pub fn prices(&self) -> Price<'a> {
        Price::new(self.plan, &self.model).with_votes(self.votes)
    }

    /// The nats that a candidate would save, after its price. It saves none unless its sure gain pays that too.
    fn saving(&self, priced: &Priced, prices: Price) -> f64 {
        let form = &priced.effect.form;
        let (cost, further) =
            (prices.doubting(form, priced.design_effect), form.variables().len().saturating_sub(1) as f64);
        let gain = if priced.sure_gain > cost { priced.gain } else { priced.sure_gain };
        gain - self.plan.config.margin * further.min(MOST_MARGINS) * gain.max(0.0) - cost
    }

    /// The nats that all terms cost, apart from their loss.
    pub fn length(&self, prices: Price) -> f64 {
        self.model.complexity() + self.model.forms().map(|form| prices.of(form)).sum::<f64>()
    }

    /// A curve is cheap to price at both grains, and only the fine one may show a short cycle or a narrow peak.
    fn first_price(&self, priced: Priced, prices: Price) -> Priced {
        let form = &priced.effect.form;
        let deserves_both = form.variables().len() == 1 || self.plan.initial.contains(form);
        if deserves_both && self.saving(&priced, prices) <= 0.0 { self.at_best_grain(priced) } else { priced }
    }

    fn at_best_grain(&self, priced: Priced) -> Priced {
        let (form, prices) = (&priced.effect.form, self.prices());
        let has_rows = self.model.joint_size() * self.plan.config.rows_per_coefficient < self.sample.rows.len();
        let other = form
            .regrained()
            .filter(|_| (has_rows || form.is_spline(1)) && !self.watch.stopped())
            .map(|form| self.price(form));
        other.filter(|other| self.saving(other, prices) > self.saving(&priced, prices) + LEAST_SAVING).unwrap_or(priced)
    }

    fn state(&self, avoids_refused: bool) -> State<'_> {
        let refused = self.refused.iter().filter(|(_, round)| avoids_refused && **round + MEMORY > self.round);
        let own = self.model.forms().map(Form::fingerprint);
        State {
            plan: self.plan,
            sample: self.sample,
            screen: self.screen,
            model: &self.model,
            output: self.output,
            residuals: Residuals::new(&self.model, self.screen.data.rows()),
            known: refused.map(|(form, _)| *form).chain(own).collect(),
            to_beat: 0.0,
            watch: self.watch,
        }
    }

    /// One round: takes up to `moves` of what the proposers offer, and returns how many.
    pub fn grow(&mut self, proposers: &mut [&mut dyn Proposer], moves: usize, rng: &mut Rng) -> usize {
        if self.watch.stopped() {
            return 0;
        }
        let state = self.state(true);
        let turns = proposers.iter_mut().map(|one| (one, branch(rng)));
        let forms = timed("proposing", || each(turns, |(one, mut rng)| one.propose(&state, &mut rng)).concat());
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
        let exact = forms.iter().find(is_exact).filter(|_| self.size() == 0 && self.sample.response.goals.width() == 1);
        match exact.and_then(|concept| self.candidate(concept.clone())) {
            Some(concept) => self.model.add(&concept, true),
            None => _ = self.offer(forms, 1),
        }
    }

    /// Adds up to `moves` of the forms, the one that saves most first, and then drops what no longer pays. A saving
    /// seldom rises when another feature joins, so only the leading candidate is priced again.
    pub fn offer(&mut self, forms: Vec<Form>, moves: usize) -> usize {
        let mut seen: HashSet<u64> = self.model.forms().map(Form::fingerprint).collect();
        let (new, mut prices) = (forms.into_iter().filter(|form| seen.insert(form.fingerprint())), self.prices());
        let priced = each(new, |form| Some(self.first_price(self.candidate(form)?, prices))).into_iter().flatten();
        let mut queue: Vec<(f64, Priced, usize)> = priced.map(|one| (self.saving(&one, prices), one, 0)).collect();
        let mut added = 0;
        while added < moves && !(added > 0 && self.watch.stopped()) {
            queue.sort_ascending(|item| item.0);
            let Some((_, priced, as_of)) = queue.pop_if(|best| best.0 > 0.0) else { break };
            if as_of < added {
                let again = timed("pricing", || self.model.price_again(&priced.effect));
                queue.push((self.saving(&again, prices), again, added));
            } else {
                let priced = self.at_best_grain(priced);
                timed("refitting", || self.model.join(&priced));
                (added, prices) = (added + 1, self.prices());
            }
        }
        let refused = queue.iter().filter(|entry| entry.0 <= 0.0);
        self.refused.extend(refused.map(|entry| (entry.1.effect.form.fingerprint(), self.round)));
        if added > 0 {
            timed("refitting", || self.model.settle());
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
            let price = |i: usize| prices.doubting(form(i), model.terms[i].design_effect);
            let worth = |i: usize| {
                let known = confirmed.get(&form(i).fingerprint()).copied();
                (known.unwrap_or_else(|| model.drop_cost(i) - price(i)), i)
            };
            let free = (1..model.terms.len()).filter(|&i| !model.terms[i].is_fixed);
            let weakest = free.map(worth).min_by(|a, b| a.0.total_cmp(&b.0));
            let Some((_, position)) = weakest.filter(|weakest| weakest.0 <= 0.0 || self.size() > most) else { return };
            let (mut without, key) = (model.clone(), form(position).fingerprint());
            timed("refitting", || without.remove(position));
            let worth = model.true_drop_cost(position, &without) - price(position);
            if (model.objective.has_classes() || model.is_monotone())
                && worth > 0.0
                && confirmed.insert(key, worth).is_none()
            {
                continue;
            }
            self.refused.insert(key, self.round);
            self.model = without;
        }
    }

    /// Gives curves and surfaces as many knots as their rows can bear.
    pub fn add_detail(&mut self) {
        let grains = [true, false].map(|has_corners| Grain::Detailed { has_corners });
        let layouts = |form: &Form| {
            // A smooth curve has knots enough for gentle bends.
            let tried = grains.iter().take(form.arguments().len()).filter(|_| !self.watch.stopped());
            tried.filter_map(|&grain| form.at_grain(grain)).map(|form| self.layout(form)).collect()
        };
        let mut model = self.model.clone();
        timed("detail", || model.add_detail(layouts));
        self.model = model;
    }

    /// Offers the place of each term that `is_open` to its relatives. All are tried against the same model, and so side by
    /// side. Those that win are then confirmed one at a time, the weakest term first.
    pub fn swap(&mut self, proposers: &[&dyn Proposer], is_open: fn(&Form) -> bool, rng: &mut Rng) {
        let open = (1..self.model.terms.len()).filter(|&i| !self.model.terms[i].is_fixed);
        let mut terms: Vec<_> = open.map(|i| (self.model.drop_cost(i), self.model.terms[i].clone())).collect();
        terms.retain(|(_, term)| is_open(&term.effect.form));
        terms.sort_ascending(|item| item.0);
        let winners = each(terms.into_iter().map(|term| (term, branch(rng))), |((gain, term), mut rng)| {
            let (without, term) = self.without(&term)?;
            let to_beat = (gain - self.prices().of(&term.effect.form)).max(0.0);
            let mut state = State { to_beat, ..without.state(false) };
            state.known.insert(term.effect.form.fingerprint());
            let relatives = || proposers.iter().flat_map(|one| one.relatives(term, &state, &mut rng)).collect();
            let forms: Vec<Form> = timed("proposing", relatives);
            let new = forms.into_iter().filter(|form| state.known.insert(form.fingerprint()));
            let best = self.better_than(term, new.filter_map(|form| without.candidate(form)), &without)?;
            Some((term.clone(), best.effect))
        });
        for (term, rival) in winners.into_iter().flatten() {
            let is_new = self.model.forms().all(|form| form.fingerprint() != rival.form.fingerprint());
            let Some((mut without, term)) = self.without(&term).filter(|_| is_new) else { continue };
            let again = timed("pricing", || without.model.price(&rival));
            if let Some(best) = self.better_than(term, [again].into_iter(), &without) {
                let best = without.at_best_grain(best);
                timed("refitting", || without.model.add(&best, false));
                self.model = without.model;
            }
        }
        self.model.forget_candidates();
    }

    /// A copy in which a term's place is vacant, and that term as it is now fitted. There is none after a stop.
    fn without(&self, term: &Term) -> Option<(Self, &Term)> {
        self.watch.go_on()?;
        let position = self.model.terms.iter().position(|own| Arc::ptr_eq(&own.effect, &term.effect))?;
        let mut without = self.clone();
        timed("refitting", || without.model.vacate(position));
        Some((without, &self.model.terms[position]))
    }

    /// The best of the `rivals`, if it saves more than the term. Both are priced against the model `without` the term,
    /// but a line costs what it does in the whole model.
    fn better_than(&self, term: &Term, rivals: impl Iterator<Item = Priced>, without: &Self) -> Option<Priced> {
        let prices = self.prices();
        let (saving, best) = rivals.map(|one| (self.saving(&one, prices), one)).max_by(|a, b| a.0.total_cmp(&b.0))?;
        let own = timed("pricing", || without.model.price(&term.effect));
        (saving > self.saving(&own, prices) + LEAST_SAVING).then_some(best)
    }
}
