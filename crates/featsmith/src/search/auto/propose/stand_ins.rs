//! Single features that might stand in for all that a model makes of a few columns.

use super::histogram::Residuals;
use super::quantities::Quantities;
use super::rules::corners_of;
use super::state::State;
use crate::effect::Form;
use crate::sorting::SortByNumber;

/// The share of the effect's gain that a histogram must promise. A few bins miss much of a long tail.
const LEAST_SHARE: f64 = 0.6;

/// The quantities and the rules of these `columns` that promise most of what an `effect` on the rows gains.
pub(in crate::search::auto) fn stand_ins(
    effect: &[f64],
    columns: &[u32],
    quantities: &Quantities,
    state: State,
) -> Vec<Form> {
    let (residuals, gain) = Residuals::without(&effect[..state.screen.data.rows()], state.model);
    let state = State { residuals, ..state };
    let mut screened = quantities.of_columns(columns, &state);
    screened.extend(corners_of(columns, &state));
    screened.retain(|candidate| candidate.gain > LEAST_SHARE * gain);
    screened.retain(|candidate| !state.known.contains(&candidate.form.fingerprint()));
    screened.sort_descending(|candidate| candidate.gain);
    // Each quantity comes as a curve and as a line.
    screened.truncate(2 * state.plan.config.shortlist);
    screened.into_iter().map(|candidate| candidate.form).collect()
}
