//! Two things at once: a surface, or a table of two categories.

use rand::seq::{IndexedRandom, SliceRandom};

use super::state::{Proposer, State};
use crate::effect::{Form, Term};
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

pub(in crate::search::auto) struct Pairs;

/// What the model reads, and a few other columns.
fn sides(state: &State, rng: &mut Rng) -> Vec<Formula> {
    let columns = state.variables_in_use().into_iter().chain(state.plan.variables.sample(rng, NEWCOMERS).copied());
    let columns = columns.filter(|&id| state.schema().variable(id).varies()).map(Formula::variable);
    let mut sides: Vec<Formula> = state.forms().flat_map(Form::arguments).chain(columns).collect();
    sides.sort_ascending(Formula::fingerprint);
    sides.dedup();
    sides
}

fn screened<'a>(pairs: impl Iterator<Item = (&'a Formula, &'a Formula)>, state: &State) -> Vec<(f64, Form)> {
    let are_apart = |(a, b): &(&Formula, &Formula)| {
        let (a, b) = (a.variables(), b.variables());
        a.len() + b.len() <= MOST_COLUMNS && a.iter().all(|id| !b.contains(id))
    };
    let screen = |(a, b): (&Formula, &Formula)| {
        let bins = |side| state.screen.bins(side, state.schema());
        (state.residuals.joint_gain(&bins(a), &bins(b)), Form::of(vec![a.clone(), b.clone()], state.schema()))
    };
    let pairs = pairs.filter(are_apart).take(state.plan.config.pairs);
    each(pairs, |pair| state.watch.go_on().map(|()| screen(pair))).into_iter().flatten().collect()
}

impl Proposer for Pairs {
    fn propose(&mut self, state: &State, rng: &mut Rng) -> Vec<Form> {
        let sides = sides(state, rng);
        let mut pairs: Vec<_> =
            sides.iter().enumerate().flat_map(|(i, a)| sides[..i].iter().map(move |b| (a, b))).collect();
        pairs.shuffle(rng);
        state.best(screened(pairs.into_iter(), state), state.plan.config.shortlist)
    }

    /// Each side or column of the term, with one another or with anything else in use.
    fn relatives(&self, of: &Term, state: &State, rng: &mut Rng) -> Vec<Form> {
        let form = &of.effect.form;
        let columns = form.variables().into_iter().map(Formula::variable);
        let mut own: Vec<Formula> = form.arguments().into_iter().chain(columns).collect();
        own.sort_ascending(Formula::fingerprint);
        own.dedup();
        let others = if own.len() > 1 { [own.clone(), sides(state, rng)].concat() } else { Vec::new() };
        state.best(screened(others.iter().flat_map(|b| own.iter().map(move |a| (a, b))).take(RELATIVES), state), 2)
    }
}
