//! What a proposer is, and what it is shown.

use std::collections::HashSet;
use std::sync::Arc;

use super::histogram::Residuals;
use super::screen::{Binned, Screen};
use crate::control::Watch;
use crate::effect::{Additive, EffectTerm, Form};
use crate::formula::Formula;
use crate::random::Rng;
use crate::search::auto::plan::Plan;
use crate::search::auto::price::Price;
use crate::search::auto::sample::Sample;
use crate::sorting::SortByNumber;
use crate::table::Schema;

/// A source of candidates.
pub(in crate::search::auto) trait Proposer: Send + Sync {
    /// Forms that might join the model.
    fn propose(&mut self, _state: &State, _rng: &mut Rng) -> Vec<Form> {
        Vec::new()
    }

    /// Forms that might take the place of a term, which the model lacks for the moment.
    fn relatives(&self, _term: &EffectTerm, _state: &State, _rng: &mut Rng) -> Vec<Form> {
        Vec::new()
    }
}

/// A candidate, with the nats that a histogram promises on the rows of the [`Screen`].
pub(super) struct Screened {
    pub gain: f64,
    pub form: Form,
}

/// One linear predictor in the course of its search.
pub(in crate::search::auto) struct State<'a> {
    pub plan: &'a Plan<'a>,
    pub sample: &'a Sample,
    pub screen: &'a Screen,
    pub model: &'a Additive,
    /// Which of several classes it is for.
    pub output: usize,
    pub residuals: Residuals,
    /// The fingerprints of the forms that the model has or has lately refused.
    pub known: HashSet<u64>,
    /// What a candidate must save after its price: in a swap, what the term that it would replace does.
    pub to_beat: f64,
    pub watch: &'a Watch,
}

impl State<'_> {
    pub fn schema(&self) -> &Schema {
        &self.plan.problem.schema
    }

    /// The model's forms.
    pub fn forms(&self) -> impl Iterator<Item = &Form> {
        self.model.forms()
    }

    /// Those that other features may be built on, which a map may not.
    pub fn building_blocks(&self) -> impl Iterator<Item = &Form> {
        self.forms().filter(|form| !self.plan.is_map(form))
    }

    /// Their variables, once for each term that reads them.
    pub fn variables_in_use(&self) -> Vec<u32> {
        self.building_blocks().flat_map(Form::variables).collect()
    }

    /// As [`Screen::bins`].
    pub(super) fn bins(&self, argument: &Formula) -> Arc<Binned> {
        self.screen.bins(argument, self.schema())
    }

    /// As [`Screen::rule_bins`].
    pub(super) fn rule_bins(&self, variable: u32) -> &Binned {
        self.screen.rule_bins(variable, self.schema())
    }

    /// The shape that the operators allow for one argument: a curve or a table, or else the bare quantity.
    pub fn effect_of(&self, argument: Formula) -> Form {
        let is_number = argument.numbers().all(|id| self.schema().variable(id).levels().is_none());
        if is_number && !self.plan.constraints.operators.curve {
            Form::plain(argument)
        } else {
            Form::of(vec![argument], self.schema())
        }
    }

    /// The `count` best of the screened forms, after their price, that are new and look like passing the gate.
    pub(super) fn best(&self, mut screened: Vec<Screened>, count: usize) -> Vec<Form> {
        let constraints = &self.plan.constraints;
        let mut seen = HashSet::new();
        screened.retain(|candidate| {
            let fingerprint = candidate.form.fingerprint();
            !self.known.contains(&fingerprint) && seen.insert(fingerprint)
        });
        screened.retain(|candidate| constraints.allow(&candidate.form));
        screened.sort_descending(|candidate| candidate.gain);
        screened.truncate(12 * count);
        let price = Price::in_model(self.plan, self.model);
        screened.retain(|candidate| self.promises_enough(candidate, &price));
        screened.sort_descending(|candidate| self.rough_saving(candidate, &price));
        let forms = screened.into_iter().map(|candidate| candidate.form);
        forms.filter(|form| constraints.admit(form, &self.screen.data)).take(count).collect()
    }

    /// The histograms see only the first rows, and so that share of a gain. This is the whole, or 0 for a loss.
    fn gain_on_all_rows(&self, candidate: &Screened) -> f64 {
        let scale = self.sample.rows.len() as f64 / self.screen.data.rows() as f64;
        scale * candidate.gain.max(0.0)
    }

    /// A compound candidate must promise a share of the gain that it needs.
    fn promises_enough(&self, candidate: &Screened, price: &Price) -> bool {
        if candidate.form.variables().len() == 1 {
            return true;
        }
        let needed = price.reading(&candidate.form) + self.to_beat;
        self.gain_on_all_rows(candidate) >= self.plan.config.promise * needed
    }

    /// What candidates are ranked by in the end: their gain, less half their price.
    fn rough_saving(&self, candidate: &Screened, price: &Price) -> f64 {
        self.gain_on_all_rows(candidate) + candidate.gain.min(0.0) - 0.5 * price.of(&candidate.form)
    }
}
