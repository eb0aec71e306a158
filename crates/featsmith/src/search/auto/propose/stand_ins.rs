//! Single features that might stand in for all that a model makes of a few columns.

use super::histogram::Residuals;
use super::quantities::Quantities;
use super::rules::with_conditions_reversed;
use super::screen::{BINS, Binned};
use super::state::State;
use crate::effect::Form;
use crate::formula::Formula;

/// The share of the terms' gain that a stand-in must promise. Both are measured by histograms, which miss much of a long
/// tail.
const LEAST_SHARE: f64 = 0.9;

/// The quantities and the rules of these `columns` that promise most of what some terms gain by their `values` on the rows.
pub(in crate::search::auto) fn stand_ins(
    values: &[f64],
    columns: &[u32],
    quantities: &Quantities,
    state: State,
) -> Vec<Form> {
    let values = &values[..state.screen.data.rows()];
    let residuals = Residuals::without(values, state.model);
    let least_gain = LEAST_SHARE * residuals.gain(&Binned::of_numbers(values, BINS));
    // A compound would then only be that column in disguise.
    let suffices_alone = |&column: &u32| residuals.gain(&state.bins(&Formula::variable(column))) > least_gain;
    if columns.iter().any(suffices_alone) {
        return Vec::new();
    }
    let state = State { residuals, ..state };
    let mut screened = quantities.of_columns(columns, &state);
    screened.extend(with_conditions_reversed(columns, &state));
    screened.retain(|candidate| candidate.gain > least_gain);
    // Each quantity comes as a curve and as a line.
    state.best(screened, 2 * state.plan.config.shortlist)
}
