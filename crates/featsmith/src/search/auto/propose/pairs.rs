//! Two things at once: a surface, a table of two categories, or a formula whose coefficient depends on a category.

use rand::seq::{IndexedRandom, SliceRandom};

use super::histogram::{Sums, cells_gain, plus};
use super::state::{Proposer, State};
use crate::effect::{Form, Shape, Term};
use crate::eval::Tape;
use crate::formula::Formula;
use crate::random::Rng;

/// The most columns on both sides together.
const MOST_COLUMNS: usize = 4;
/// Columns that are not in use, and get a chance in each round.
const NEWCOMERS: usize = 8;

pub(in crate::search::auto) struct Pairs;

/// What the model reads, and a few other columns.
fn sides(state: &State, rng: &mut Rng) -> Vec<Formula> {
    let columns = state.variables_in_use().into_iter().chain(state.plan.variables.sample(rng, NEWCOMERS).copied());
    let columns = columns.filter(|&id| state.schema().variable(id).varies()).map(Formula::variable);
    let mut sides: Vec<Formula> = state.forms().flat_map(Form::arguments).chain(columns).collect();
    sides.sort_by_key(Formula::fingerprint);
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
    pairs.filter(are_apart).take(state.plan.config.pairs).take_while(|_| !state.watch.stopped()).map(screen).collect()
}

/// A closed form of several columns, times a table of each category.
fn by_category(form: &Form, state: &State) -> Vec<(f64, Form)> {
    let is_compound = |factor: &&Formula| form.shape == Shape::Plain && factor.size() > 1 && factor.kind() == "formula";
    let Some(factor) = form.factor.as_ref().filter(is_compound) else { return Vec::new() };
    let values: Vec<f64> = Tape::default().column(factor, &state.screen.data);
    let (mean, spread) = crate::table::stats::mean_and_spread(&values, None);
    let screen = |&id: &u32| {
        let binned = state.screen.bins(&Formula::variable(id), state.schema());
        let mut sums = vec![Sums::default(); binned.size];
        for ((&code, [pull, curvature]), value) in binned.codes.iter().zip(&state.residuals.0).zip(&values) {
            let value = (value / mean.hypot(spread)) as f32;
            sums[code as usize] = plus(sums[code as usize], [pull * value, curvature * value * value]);
        }
        (cells_gain(&sums, 1.0), Form { factor: Some(factor.clone()), ..state.effect_of(Formula::variable(id)) })
    };
    let is_other_category =
        |id: &&u32| state.schema().variable(**id).levels().is_some() && !factor.variables().contains(id);
    state.plan.variables.iter().filter(is_other_category).map(screen).collect()
}

impl Proposer for Pairs {
    fn propose(&mut self, state: &State, rng: &mut Rng) -> Vec<Form> {
        let sides = sides(state, rng);
        let mut pairs: Vec<_> =
            sides.iter().enumerate().flat_map(|(i, a)| sides[..i].iter().map(move |b| (a, b))).collect();
        pairs.shuffle(rng);
        let mut forms = screened(pairs.into_iter(), state);
        forms.extend(state.forms().flat_map(|form| by_category(form, state)));
        state.best(forms, state.plan.config.shortlist)
    }

    /// Each side or column of the term, with one another or with anything else in use.
    fn relatives(&mut self, of: &Term, state: &State, rng: &mut Rng) -> Vec<Form> {
        let form = &of.effect.form;
        let own: Vec<Formula> =
            form.arguments().into_iter().chain(form.variables().into_iter().map(Formula::variable)).collect();
        let (mut own, mut forms) = (own, by_category(form, state));
        own.sort_by_key(Formula::fingerprint);
        own.dedup();
        let others = [own.clone(), sides(state, rng)].concat();
        if form.variables().len() > 1 {
            forms.extend(screened(others.iter().flat_map(|b| own.iter().map(move |a| (a, b))).take(48), state));
        }
        state.best(forms, 2)
    }
}
