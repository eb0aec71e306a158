//! What was observed in each band or level on the training rows.

use serde::{Deserialize, Serialize};

use super::{Feature, Model, Observed, Representation, Source};
use crate::eval::Tape;
use crate::linear::Linear;
use crate::table::{Data, stats};

/// A longer table is no tariff to read, and its cells may hold single rows.
const MOST_SLOTS: usize = 1000;

/// What the rows of one slot add up to, with their weights.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SlotTotal {
    /// Their exposures, or 1 for each.
    pub exposure: f64,
    /// Their targets. For classes that is 1 for the second of two, or for the feature's own of several.
    pub outcome: f64,
}

impl SlotTotal {
    /// Adds further rows.
    pub fn add(&mut self, other: Self) {
        self.exposure += other.exposure;
        self.outcome += other.outcome;
    }
}

/// For each feature, the totals of its slots on these rows. Only bands and tables have any.
pub(crate) fn slot_totals(
    representation: &Representation,
    linear: &Linear,
    data: &Data,
    observed: &Observed,
) -> Vec<Vec<SlotTotal>> {
    let weights = observed.weights.as_deref();
    let exposures = observed.adjustments.fitted_weights(weights);
    let of_feature = |(position, feature): (usize, &Feature)| {
        let slots = feature.formula.steps()?;
        let mut totals = vec![SlotTotal::default(); Some(slots.rows().len()).filter(|&count| count <= MOST_SLOTS)?];
        let term =
            linear.terms.iter().find(|term| representation.inputs[term.input].source == Source::Feature(position))?;
        let outcomes = observed.target.column(if observed.target.width() == 2 { 1 } else { term.output });
        for (row, slot) in Tape::default().slots(&slots, data).into_iter().enumerate() {
            let exposure = stats::weight(exposures.as_deref(), row);
            totals[slot].add(SlotTotal { exposure, outcome: stats::weight(weights, row) * outcomes[row] });
        }
        Some(totals)
    };
    representation.features.iter().enumerate().map(|feature| of_feature(feature).unwrap_or_default()).collect()
}

impl Model {
    /// As [`slot_totals`]. Only a linear learner has any.
    pub(crate) fn totals_on(&self, data: &Data, observed: &Observed) -> Vec<Vec<SlotTotal>> {
        self.linear().map(|linear| slot_totals(&self.representation, linear, data, observed)).unwrap_or_default()
    }

    /// Gives each feature its totals, unless they overflow.
    pub(crate) fn set_totals(&mut self, totals: Vec<Vec<SlotTotal>>) {
        for (feature, mut totals) in self.representation.features.iter_mut().zip(totals) {
            for total in &mut totals {
                *total = SlotTotal {
                    exposure: stats::round_digits(total.exposure, 9),
                    outcome: stats::round_digits(total.outcome, 9),
                };
            }
            if totals.iter().all(|total| total.exposure.is_finite() && total.outcome.is_finite()) {
                feature.totals = totals;
            }
        }
    }
}
