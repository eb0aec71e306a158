//! A quantity whose coefficient depends on a category, such as `area * lookup(insulation)`. It only completes a
//! law. Elsewhere it would stand in for a main effect, and a surface says the same.

use super::histogram::Residuals;
use super::state::{Proposer, State};
use crate::effect::{Form, Shape};
use crate::eval::Tape;
use crate::formula::Formula;
use crate::random::Rng;
use crate::sorting::SortByNumber;
use crate::table::stats;

/// The most categories that are tried.
const CATEGORIES: usize = 12;

pub(in crate::search::auto) struct Slopes;

/// Each number or closed form that the `forms` read, times a table of each category.
fn screened<'a>(forms: impl Iterator<Item = &'a Form>, state: &State) -> Vec<(f64, Form)> {
    let is_category = |id: &u32| state.schema().variable(*id).levels().is_some();
    let mut categories: Vec<u32> = state.plan.variables.iter().copied().filter(is_category).collect();
    categories.sort_ascending(|id| !state.variables_in_use().contains(id));
    categories.truncate(CATEGORIES);
    let parts =
        |form: &Form| if form.shape == Shape::Plain { Vec::from_iter(form.factor.clone()) } else { form.arguments() };
    let is_amount = |part: &Formula| part.kind() == "formula" && !part.variables().iter().any(is_category);
    let mut screened = Vec::new();
    for factor in forms.flat_map(parts).filter(|part| !categories.is_empty() && is_amount(part)) {
        let values: Vec<f64> = Tape::default().column(&factor, &state.screen.data);
        let (mean, spread) = stats::mean_and_spread(&values, None);
        let times = |([pull, curvature], value): (&[f32; 2], &f64)| {
            let value = (value / mean.hypot(spread)) as f32;
            [pull * value, curvature * value * value]
        };
        let residuals = Residuals(state.residuals.0.iter().zip(&values).map(times).collect());
        for &id in &categories {
            let form = Form { factor: Some(factor.clone()), ..state.effect_of(Formula::variable(id)) };
            screened.push((residuals.table_gain(state.screen.data.raw(id)), form));
        }
    }
    screened
}

impl Proposer for Slopes {
    fn propose(&mut self, state: &State, _: &mut Rng) -> Vec<Form> {
        state.best(screened(state.forms(), state), 1)
    }
}
