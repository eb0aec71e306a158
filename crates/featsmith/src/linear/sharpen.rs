//! Takes the smoothing off a loss with a corner. Smoothing is all but free unless residuals pile up at that corner, as
//! tied targets make them do.

use crate::control::Watch;
use crate::objective::{ADAPTATIONS, Objective, Response};
use crate::table::Matrix;

/// Each round smooths as for this many times the rows.
const FACTOR: f64 = 32.0;
/// The share by which a round must lower the true loss.
const LEAST_FALL: f64 = 0.002;

/// A model that was fitted under `objective`, refitted under ever less smoothing while its true loss falls.
pub(super) fn sharpened<M>(
    mut model: M,
    objective: &Objective,
    response: &Response,
    linear_predictors: impl Fn(&M) -> Matrix,
    refitted: impl Fn(&M, Objective) -> M,
    watch: &Watch,
) -> M {
    let error = |model: &M| {
        let with_offsets = response.predictors(0, linear_predictors(model));
        objective.total_error(response, &objective.link().means(with_offsets))
    };
    let mut rows = response.values.rows() as f64;
    for _ in (0..ADAPTATIONS).take_while(|_| !watch.stopped()) {
        rows *= FACTOR;
        let Some(sharper_objective) = objective.sharpened(rows) else { break };
        let sharper = refitted(&model, sharper_objective);
        let is_better = error(&sharper) < (1.0 - LEAST_FALL) * error(&model);
        if !is_better {
            break;
        }
        model = sharper;
    }
    model
}
