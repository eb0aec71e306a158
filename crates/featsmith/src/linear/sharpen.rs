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
    (objective, response): (&Objective, &Response),
    sums: impl Fn(&M) -> Matrix,
    refitted: impl Fn(&M, Objective) -> M,
    watch: &Watch,
) -> M {
    let error =
        |model: &M| objective.total_error(response, &objective.link().means(response.predictors(0, sums(model))));
    let mut rows = response.goals.rows() as f64;
    for _ in (0..ADAPTATIONS).take_while(|_| !watch.stopped()) {
        rows *= FACTOR;
        let sharper = objective.sharpened(rows).map(|sharper| refitted(&model, sharper));
        match sharper.filter(|sharper| error(sharper) < (1.0 - LEAST_FALL) * error(&model)) {
            Some(sharper) => model = sharper,
            None => break,
        }
    }
    model
}
