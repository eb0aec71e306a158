//! A quantity whose coefficient depends on a category, such as `area * lookup(insulation)`. It only completes a
//! law. Elsewhere it would stand in for a main effect, and a surface says the same.

use super::histogram::{GradientSums, Residuals};
use super::state::{Proposer, Screened, State};
use crate::effect::Form;
use crate::eval::Tape;
use crate::formula::{Formula, FormulaKind};
use crate::random::Rng;
use crate::sorting::SortByNumber;
use crate::table::stats;

/// The most categories that are tried.
const CATEGORIES: usize = 12;

pub(in crate::search::auto) struct Slopes;

impl Proposer for Slopes {
    /// Each number or closed form that the model reads, times a table of each category.
    fn propose(&mut self, state: &State, _: &mut Rng) -> Vec<Form> {
        let categories = categories(state);
        if categories.is_empty() {
            return Vec::new();
        }
        let mut screened = Vec::new();
        for factor in state.forms().flat_map(Form::quantities).filter(|factor| is_amount(factor, state)) {
            let residuals = residuals_along(&factor, state);
            for &id in &categories {
                let form = Form { factor: Some(factor.clone()), ..state.effect_of(Formula::variable(id)) };
                screened.push(Screened { gain: residuals.table_gain(state.screen.data.raw(id)), form });
            }
        }
        state.best(screened, 1)
    }
}

fn is_category(id: u32, state: &State) -> bool {
    state.schema().variable(id).levels().is_some()
}

/// The categories to try, those in use first.
fn categories(state: &State) -> Vec<u32> {
    let in_use = state.variables_in_use();
    let mut categories: Vec<u32> = state.plan.variables.iter().copied().filter(|&id| is_category(id, state)).collect();
    categories.sort_ascending(|id| !in_use.contains(id));
    categories.truncate(CATEGORIES);
    categories
}

fn is_amount(factor: &Formula, state: &State) -> bool {
    factor.kind() == FormulaKind::Formula && !factor.variables().into_iter().any(|id| is_category(id, state))
}

/// The derivatives of the loss on each row by the coefficient of a factor, which is scaled to a mean square of 1.
fn residuals_along(factor: &Formula, state: &State) -> Residuals {
    let values: Vec<f64> = Tape::default().column(factor, &state.screen.data);
    let (mean, spread) = stats::mean_and_spread(&values, None);
    let size = mean.hypot(spread);
    let along = |(row, value): (&GradientSums, &f64)| {
        let value = (value / size) as f32;
        GradientSums { negative_gradient: row.negative_gradient * value, hessian: row.hessian * value * value }
    };
    Residuals { rows: state.residuals.rows.iter().zip(&values).map(along).collect() }
}
