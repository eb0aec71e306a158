//! What a proposer is, and what it is shown.

use std::collections::HashSet;

use super::histogram::{Residuals, Screen};
use crate::control::Watch;
use crate::effect::{Additive, Form, Term};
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
    fn relatives(&self, _of: &Term, _state: &State, _rng: &mut Rng) -> Vec<Form> {
        Vec::new()
    }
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

    /// The variables in use, once for each term that reads them.
    pub fn variables_in_use(&self) -> Vec<u32> {
        self.forms().flat_map(Form::variables).collect()
    }

    /// The shape that the operators allow for one argument: a curve or a table, or else the bare quantity.
    pub fn effect_of(&self, argument: Formula) -> Form {
        let is_number = argument.numbers().all(|id| self.schema().variable(id).levels().is_none());
        match is_number && !self.plan.constraints.operators.curve {
            true => Form::plain(argument),
            false => Form::of(vec![argument], self.schema()),
        }
    }

    /// The `count` best of the screened forms, after their price, that are new and look like passing the gate.
    pub fn best(&self, mut screened: Vec<(f64, Form)>, count: usize) -> Vec<Form> {
        let (price, mut seen) = (Price::new(self.plan, self.model), HashSet::new());
        // The histograms see only the first rows, and so that share of a gain.
        let scale = self.sample.rows.len() as f64 / self.screen.data.rows() as f64;
        screened.retain(|(_, form)| !self.known.contains(&form.fingerprint()) && seen.insert(form.fingerprint()));
        screened.retain(|(_, form)| self.plan.constraints.allow(form));
        screened.sort_descending(|item| item.0);
        screened.truncate(12 * count);
        let needed = |form: &Form| self.plan.config.promise * (price.reading(form) + self.to_beat);
        screened.retain(|(gain, form)| form.variables().len() == 1 || scale * gain.max(0.0) >= needed(form));
        screened
            .iter_mut()
            .for_each(|(gain, form)| *gain = scale * gain.max(0.0) + gain.min(0.0) - 0.5 * price.of(form));
        screened.sort_descending(|item| item.0);
        let admitted = screened
            .into_iter()
            .map(|(_, form)| form)
            .filter(|form| self.plan.constraints.admit(form, &self.screen.data));
        admitted.take(count).collect()
    }
}
