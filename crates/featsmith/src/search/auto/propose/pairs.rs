//! Two things at once: a surface, or a table of two categories.

use rand::seq::{IndexedRandom, SliceRandom};

use super::state::{Proposer, Screened, State};
use crate::effect::{EffectTerm, Form};
use crate::formula::Formula;
use crate::random::Rng;
use crate::sorting::SortByNumber;
use crate::threads::each;

/// The most columns on both sides together.
const MOST_COLUMNS: usize = 4;
/// Columns that are not in use, and get a chance in each round.
const NEWCOMERS: usize = 8;
/// The pairs that are screened for the place of one term.
const RELATIVES: usize = 48;

pub(in crate::search::auto) struct PairProposer;

impl Proposer for PairProposer {
    fn propose(&mut self, state: &State, rng: &mut Rng) -> Vec<Form> {
        let sides = sides(state, rng);
        let mut pairs = Vec::new();
        for (position, first) in sides.iter().enumerate() {
            pairs.extend(sides[..position].iter().map(|second| (first, second)));
        }
        pairs.shuffle(rng);
        state.best(screened(pairs.into_iter(), state), state.plan.config.shortlist)
    }

    /// Each side or column of the term, with one another or with anything else in use.
    fn relatives(&self, term: &EffectTerm, state: &State, rng: &mut Rng) -> Vec<Form> {
        let form = &term.effect.form;
        let columns = form.variables().into_iter().map(Formula::variable);
        let of_term = distinct(form.arguments().into_iter().chain(columns).collect());
        let partners = if of_term.len() > 1 { [of_term.clone(), sides(state, rng)].concat() } else { Vec::new() };
        let pairs = partners.iter().flat_map(|partner| of_term.iter().map(move |side| (side, partner)));
        state.best(screened(pairs.take(RELATIVES), state), 2)
    }
}

/// What the model reads, and a few other columns.
fn sides(state: &State, rng: &mut Rng) -> Vec<Formula> {
    let mut variables = state.variables_in_use();
    variables.extend(state.plan.variables.sample(rng, NEWCOMERS));
    variables.retain(|&id| state.schema().variable(id).varies());
    let columns = variables.into_iter().map(Formula::variable);
    distinct(state.building_blocks().flat_map(Form::arguments).chain(columns).collect())
}

/// Each formula once, in the order of their fingerprints.
fn distinct(mut formulas: Vec<Formula>) -> Vec<Formula> {
    formulas.sort_ascending(Formula::fingerprint);
    formulas.dedup();
    formulas
}

/// Whether two sides share no column, and have few enough together.
fn may_pair(first: &Formula, second: &Formula) -> bool {
    let of_first = first.variables();
    let of_second = second.variables();
    of_first.len() + of_second.len() <= MOST_COLUMNS && of_first.iter().all(|id| !of_second.contains(id))
}

fn screened<'a>(pairs: impl Iterator<Item = (&'a Formula, &'a Formula)>, state: &State) -> Vec<Screened> {
    let pairs = pairs.filter(|(first, second)| may_pair(first, second)).take(state.plan.config.pairs);
    each(pairs, |(first, second)| screen_pair(first, second, state)).into_iter().flatten().collect()
}

/// `None` once the search is stopped.
fn screen_pair(first: &Formula, second: &Formula, state: &State) -> Option<Screened> {
    state.watch.go_on()?;
    let gain = state.residuals.joint_gain(&state.bins(first), &state.bins(second));
    Some(Screened { gain, form: Form::of(vec![first.clone(), second.clone()], state.schema()) })
}
