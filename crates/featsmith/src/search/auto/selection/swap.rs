//! Offers a term's place to its relatives.

use std::sync::Arc;

use super::{LEAST_SAVING, Selection};
use crate::effect::{Effect, EffectTerm, Form, Priced, Shape};
use crate::formula::FormulaKind;
use crate::random::{Rng, branch};
use crate::search::auto::propose::{ClosedForms, LineOrCurve, Proposer};
use crate::search::clock::timed;
use crate::sorting::SortByNumber;
use crate::threads::each;

/// An effect of the model, and a relative that would do better in its place.
struct Swap {
    old: Arc<Effect>,
    new: Arc<Effect>,
}

impl Selection<'_> {
    /// Puts closed forms in the place of curves where they do as well.
    pub fn name_curves(&mut self, rng: &mut Rng) {
        let most = self.plan.constraints.per_predictor;
        self.prune(most);
        let closed_forms = ClosedForms { explained: self.model.explained() };
        self.swap(&[&closed_forms], |form| form.is_spline(1), rng);
        self.prune(most);
    }

    /// Judges the closed forms of single numbers again. Noise that has since been explained may have bent a line, or
    /// hidden a bend.
    pub(super) fn review_names(&mut self, rng: &mut Rng) {
        let schema = &self.plan.problem.schema;
        let can_bend = |id: u32| {
            let variable = schema.variable(id);
            variable.levels().is_none() && !variable.is_flag()
        };
        let is_name = |form: &Form| {
            let is_formula = form.factor.as_ref().is_some_and(|factor| factor.kind() == FormulaKind::Formula);
            form.shape == Shape::Plain && is_formula && matches!(form.variables()[..], [id] if can_bend(id))
        };
        self.swap(&[&LineOrCurve], is_name, rng);
    }

    /// Offers the place of each term that `is_open` to its relatives. All are tried against the same model, and so side by
    /// side. Those that win are then confirmed one at a time, the weakest term first.
    pub fn swap(&mut self, proposers: &[&dyn Proposer], is_open: impl Fn(&Form) -> bool, rng: &mut Rng) {
        let terms = &self.model.terms;
        let mut open = Vec::new();
        for (position, term) in terms.iter().enumerate() {
            if !term.is_fixed && is_open(&term.effect.form) && !self.plan.is_map(&term.effect.form) {
                open.push((position, self.model.drop_cost(position)));
            }
        }
        open.sort_ascending(|&(_, gain)| gain);
        let turns = open.into_iter().map(|(position, gain)| (position, gain, branch(rng)));
        let swaps = each(turns, |(position, gain, mut rng)| self.best_swap(position, gain, proposers, &mut rng));
        for swap in swaps.into_iter().flatten() {
            self.confirm(&swap);
        }
        self.model.forget_candidates();
    }

    /// For the term at `position`, which has this `gain`.
    fn best_swap(&self, position: usize, gain: f64, proposers: &[&dyn Proposer], rng: &mut Rng) -> Option<Swap> {
        let term = &self.model.terms[position];
        let form = &term.effect.form;
        let without = self.without(position)?;
        let mut state = without.state();
        state.to_beat = (gain - self.price(form, 1.0, self.prices())).max(0.0);
        state.known.insert(form.fingerprint());
        let mut relatives = Vec::new();
        for proposer in proposers {
            relatives.extend(timed("proposing", || proposer.relatives(term, &state, rng)));
        }
        relatives.retain(|relative| state.known.insert(relative.fingerprint()));
        let rivals = relatives.into_iter().filter_map(|relative| without.candidate(relative)).collect();
        let best = self.better_than(term, rivals, &without)?;
        Some(Swap { old: Arc::clone(&term.effect), new: best.effect })
    }

    /// Makes the swap if it still saves, after those before it.
    fn confirm(&mut self, swap: &Swap) {
        let is_new = self.model.forms().all(|form| form.fingerprint() != swap.new.form.fingerprint());
        if is_new
            && let Some(position) = self.model.terms.iter().position(|term| Arc::ptr_eq(&term.effect, &swap.old))
            && let Some(mut without) = self.without(position)
        {
            let rival = timed("pricing", || without.model.price(&swap.new));
            let Some(rival) = self.better_than(&self.model.terms[position], vec![rival], &without) else { return };
            let rival = without.at_best_resolution(rival);
            timed("refitting", || without.model.add(&rival, false));
            if without.fits_ends(without.size()) {
                self.model = without.model;
            }
        }
    }

    /// A copy in which a term's place is vacant. There is none after a stop.
    fn without(&self, position: usize) -> Option<Self> {
        self.watch.go_on()?;
        let mut without = self.clone();
        timed("refitting", || without.model.vacate(position));
        Some(without)
    }

    /// The best of the `rivals`, if it saves more than the term. Both are priced against the model `without` the term,
    /// but a line costs what it does in the whole model.
    fn better_than(&self, term: &EffectTerm, rivals: Vec<Priced>, without: &Self) -> Option<Priced> {
        let prices = self.prices();
        let rated = rivals.into_iter().map(|rival| (self.saving(&rival, prices), rival));
        let (saving, best) = rated.max_by(|(a, _), (b, _)| a.total_cmp(b))?;
        let holder = timed("pricing", || without.model.price(&term.effect));
        (saving > self.saving(&holder, prices) + LEAST_SAVING).then_some(best)
    }
}
