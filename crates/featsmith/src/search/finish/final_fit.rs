//! Fits the chosen offer, first to a few rows and then to all. After a stop, the best checkpoint ships.

use crate::Result;
use crate::control::Watch;
use crate::search::checkpoint::{Checkpoint, RawCheckpoint};
use crate::search::offer::Offer;
use crate::search::problem::Problem;
use crate::table::all_rows;

/// A fit that was cut short must beat the `rival`. `is_native` says that the learner is not the caller's.
pub(super) fn final_fit(
    problem: &Problem,
    offer: Offer,
    rival: Option<&RawCheckpoint>,
    is_native: bool,
    watch: &Watch,
) -> Result<Checkpoint> {
    let has_features = !offer.design.features.is_empty();
    // The trial of a search's own linear model is that of the folds' models, which may have had more time.
    let is_unproven = watch.is_cut_short() && has_features && (offer.trial.is_none() || offer.keeps_linear());
    let rows = match rival {
        // A learner would know its own rows by heart.
        Some(rival) if is_unproven && !offer.keeps_linear() => rival.uncompared_rows(problem),
        _ => all_rows(problem.rows()),
    };
    let better_of = |checkpoint: Checkpoint| match rival {
        Some(rival) if rival.beats(&checkpoint.model, problem, watch) => rival.checkpoint(),
        _ => checkpoint,
    };

    let mut checkpoint = Checkpoint::quick(problem, offer, &rows, is_native, watch)?;
    if is_unproven && !watch.stopped() {
        checkpoint = better_of(checkpoint);
    }
    checkpoint = checkpoint.completed(problem, watch)?;
    if watch.stopped() {
        checkpoint = better_of(checkpoint);
    }
    Ok(checkpoint)
}
