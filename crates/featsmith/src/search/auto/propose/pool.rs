//! The features that earlier searches of the same table chose.

use super::state::{Proposer, State};
use crate::effect::{Form, Term};
use crate::random::Rng;
use crate::sorting::SortByNumber;

pub(in crate::search::auto) struct Pool(pub Vec<Form>);

impl Proposer for Pool {
    /// Those whose columns overlap most with the term's.
    fn relatives(&self, term: &Term, state: &State, _: &mut Rng) -> Vec<Form> {
        let variables = term.effect.form.variables();
        let is_relative = |form: &&Form| overlap(form, &variables) > 0 && !state.known.contains(&form.fingerprint());
        let mut relatives: Vec<&Form> = self.0.iter().filter(is_relative).collect();
        relatives.sort_descending(|form| overlap(form, &variables));
        relatives.into_iter().take(state.plan.config.shortlist).cloned().collect()
    }
}

/// The variables that a form shares with these, in thousandths of both counts together.
fn overlap(form: &Form, variables: &[u32]) -> usize {
    let of_form = form.variables();
    let shared = of_form.iter().filter(|id| variables.contains(id)).count();
    1000 * shared / (of_form.len() + variables.len()).max(1)
}
