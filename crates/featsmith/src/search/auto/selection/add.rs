//! Adds the candidates that pay their price.

use std::collections::HashSet;

use super::Selection;
use crate::effect::{Form, Priced};
use crate::eval::Tape;
use crate::random::{Rng, branch};
use crate::search::auto::price::Price;
use crate::search::auto::propose::{Proposer, State};
use crate::search::clock::timed;
use crate::sorting::SortByNumber;
use crate::threads::each;

/// A candidate that was refused is not proposed again for this many rounds.
const REFUSAL_ROUNDS: usize = 3;

/// A candidate that waits to join.
struct Waiting {
    priced: Priced,
    saving: f64,
    /// How many others had joined when it was priced.
    joined_before: usize,
}

impl Selection<'_> {
    /// One round: takes what pays of the proposers' candidates, and returns how many.
    pub fn grow(&mut self, proposers: &mut [&mut dyn Proposer], rng: &mut Rng) -> usize {
        self.grow_by(usize::MAX, proposers, rng)
    }

    /// A round that takes at `most` so many.
    pub fn grow_by(&mut self, most: usize, proposers: &mut [&mut dyn Proposer], rng: &mut Rng) -> usize {
        if self.watch.stopped() {
            return 0;
        }
        let state = self.state_without_refused();
        let turns = proposers.iter_mut().map(|proposer| (proposer, branch(rng)));
        let forms = timed("proposing", || each(turns, |(proposer, mut rng)| proposer.propose(&state, &mut rng)));
        self.round += 1;
        self.add_best(forms.concat(), most)
    }

    /// Takes the proposer's best. One that gives every row its class stays whatever it costs: on few rows no concept
    /// could pay, and the proposer has already held its length against theirs.
    pub fn take_concept(&mut self, proposer: &mut dyn Proposer, rng: &mut Rng) {
        let forms = proposer.propose(&self.state_without_refused(), rng);
        let may_be_whole_model = self.size() == 0 && self.sample.response.values.width() == 1;
        if may_be_whole_model
            && let Some(exact) = forms.iter().find(|form| self.gives_every_label(form))
            && let Some(concept) = self.candidate(exact.clone())
        {
            self.model.add(&concept, true);
        } else {
            // The folds may have made something simpler of the same columns.
            let rivals = forms.iter().flat_map(|form| self.votes.within(&form.variables())).collect();
            self.add_best([forms, rivals].concat(), 1);
        }
    }

    /// Takes those of the forms that pay.
    pub fn try_forms(&mut self, forms: Vec<Form>) {
        self.add_best(forms, usize::MAX);
    }

    /// Adds at `most` so many of the forms, the one that saves most first, and then drops what no longer pays. A saving
    /// seldom rises when another feature joins, so only the leading candidate is priced again.
    pub(super) fn add_best(&mut self, forms: Vec<Form>, most: usize) -> usize {
        let mut prices = self.prices();
        let mut queue = self.priced_queue(forms, prices);
        let mut joined = 0;
        while joined < most && !(joined > 0 && self.watch.stopped()) {
            queue.sort_ascending(|waiting| waiting.saving);
            let Some(best) = queue.pop_if(|best| best.saving > 0.0) else { break };
            if best.joined_before < joined {
                let priced = timed("pricing", || self.model.price_again(&best.priced.effect));
                queue.push(Waiting { saving: self.saving(&priced, prices), priced, joined_before: joined });
            } else {
                let priced = self.at_best_resolution(best.priced);
                timed("refitting", || self.model.join(&priced));
                joined += 1;
                prices = self.prices();
            }
        }
        for waiting in queue.iter().filter(|waiting| waiting.saving <= 0.0) {
            self.refused.insert(waiting.priced.effect.form.fingerprint(), self.round);
        }
        if joined > 0 {
            timed("refitting", || self.model.settle());
            // Room beyond the limit lets a feature come in before those that it replaces have gone.
            let limit = self.plan.constraints.per_predictor;
            self.prune(limit + 2 + limit / 3);
        }
        self.model.forget_candidates();
        joined
    }

    /// The forms that are new and pass the gate.
    fn priced_queue(&self, mut forms: Vec<Form>, prices: Price) -> Vec<Waiting> {
        let mut seen: HashSet<u64> = self.model.forms().map(Form::fingerprint).collect();
        forms.retain(|form| seen.insert(form.fingerprint()));
        let waiting = |form: Form| {
            // A curve is cheap to price at both resolutions, and only the fine one may show a short cycle or a
            // narrow peak.
            let deserves_both_resolutions =
                form.variables().len() == 1 || self.plan.is_map(&form) || self.plan.initial.contains(&form);
            let mut priced = self.candidate(form)?;
            if deserves_both_resolutions && self.saving(&priced, prices) <= 0.0 {
                priced = self.at_best_resolution(priced);
            }
            Some(Waiting { saving: self.saving(&priced, prices), priced, joined_before: 0 })
        };
        each(forms, waiting).into_iter().flatten().collect()
    }

    fn state_without_refused(&self) -> State<'_> {
        let mut state = self.state();
        let recent = self.refused.iter().filter(|&(_, round)| round + REFUSAL_ROUNDS > self.round);
        state.known.extend(recent.map(|(fingerprint, _)| fingerprint));
        state
    }

    /// Whether a rule holds on just the rows of one class.
    fn gives_every_label(&self, form: &Form) -> bool {
        let Some(rule) = &form.factor else { return false };
        let labels = self.sample.response.values.column(self.output);
        let values: Vec<f64> = Tape::default().column(rule, &self.sample.data);
        values == labels || values.iter().map(|value| 1.0 - value).eq(labels.iter().copied())
    }
}
