//! The features that earlier searches of the same table chose.

use super::state::{Proposer, State};
use crate::effect::{Form, Term};
use crate::random::Rng;
use crate::sorting::SortByNumber;

pub(in crate::search::auto) struct Pool(pub Vec<Form>);

impl Proposer for Pool {
    /// Those whose columns overlap most with the term's.
    fn relatives(&self, of: &Term, state: &State, _: &mut Rng) -> Vec<Form> {
        let own = of.effect.form.variables();
        let overlap = |form: &Form| {
            let others = form.variables();
            1000 * others.iter().filter(|id| own.contains(id)).count() / (others.len() + own.len()).max(1)
        };
        let mut kin: Vec<&Form> =
            self.0.iter().filter(|form| overlap(form) > 0 && !state.known.contains(&form.fingerprint())).collect();
        kin.sort_descending(|form| overlap(form));
        kin.into_iter().take(state.plan.config.shortlist).cloned().collect()
    }
}
