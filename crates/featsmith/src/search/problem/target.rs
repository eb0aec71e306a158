//! The target of a fit, checked against its loss.

use crate::Result;
use crate::model::Observed;
use crate::objective::Objective;
use crate::options::{FitFacts, Options, require};
use crate::table::{Column, Table, Target, TargetInfo};

/// The squares of larger targets, or their sums, may overflow.
const LARGEST_TARGET: f64 = 1e150;

/// Reads the target with its exposures and offsets, and refuses a row that does not suit the loss.
pub(in crate::search) fn observe(
    options: &Options,
    facts: FitFacts,
    info: &TargetInfo,
    table: &Table,
    column: &Column,
    weights: Option<Vec<f64>>,
) -> Result<Observed> {
    let objective = Objective::new(&options.objective, info.classes.len())?;
    require(
        options.exposure.is_none() || info.task().is_regression(),
        "an exposure is for counts and amounts, not classes",
    )?;
    require(options.offset.is_none() || objective.outputs() == 1, "an offset needs a number or two classes")?;
    let target = info.encode(column)?;
    let adjustments = options.adjustments(facts, table, info)?;
    let observed = Observed::new(&objective, target, weights, adjustments);
    if let Target::Numbers(totals) = &observed.target
        && let Target::Numbers(fitted) = observed.fitted_target()
    {
        for (row, &total) in totals.iter().enumerate() {
            if total.abs().max(fitted[row].abs()) > LARGEST_TARGET {
                return Err(column.fault(row, "the target is too large to square; rescale it"));
            }
            if total != 0.0 && observed.adjustments.is_unexposed(row) {
                return Err(column.fault(row, "the exposure is zero, so the target must be zero too"));
            }
            if let Some(refusal) = objective.refusal(total) {
                return Err(column.fault(row, refusal));
            }
        }
    }
    Ok(observed)
}
