//! Weighs a learner against the readable model on held-out rows.

use super::choice::{choose, merits};
use super::comparison::linear_losses;
use super::judge::Judge;
use super::offer::{Offer, Predictor, Trial};
use super::prepared::quick_rows;
use super::problem::Problem;
use crate::Result;
use crate::control::Watch;
use crate::eval::Tape;
use crate::model::{Blend, Representation, blended};
use crate::table::{Fold, all_rows};

/// The learner's share is a whole number of so many parts. The loss is flat around its best.
const PARTS: u32 = 10;

/// A trial in which the `first` has this `share` of each prediction, and the `second` the rest.
pub(super) fn blended_trial(share: f64, first: &Trial, second: &Trial) -> Trial {
    first.iter().zip(second).map(|(first, second)| blended(share, first, second)).collect()
}

/// Gives the offer's learner the share that serves best. Each fold of its trial gets the share of the other folds.
pub(super) fn weigh(judge: &Judge, folds: &[Fold], offer: &mut Offer, readable: &Trial) -> Result<()> {
    let Some(of_learner) = &offer.trial else { return Ok(()) };
    let share = |parts: usize| parts as f64 / f64::from(PARTS);
    let mut merits_by_share = Vec::new();
    for parts in 0..=PARTS as usize {
        let trial = blended_trial(share(parts), of_learner, readable);
        merits_by_share.push(merits(judge, folds, &trial, || linear_losses(judge.problem, folds, &trial))?);
    }
    let choice = choose(&merits_by_share);
    let of_fold = |(fold, &parts): (usize, &usize)| blended(share(parts), &of_learner[fold], &readable[fold]);
    offer.trial = Some(choice.by_fold.iter().enumerate().map(of_fold).collect());
    offer.predictor = Predictor::Blend(share(choice.overall));
    Ok(())
}

/// The blend of an offer that was weighed, whose features are those of the `representation`.
pub(super) fn of_offer(
    problem: &Problem,
    offer: &Offer,
    representation: &Representation,
    watch: &Watch,
) -> Option<Blend> {
    let Predictor::Blend(learner_share) = offer.predictor else { return None };
    let readable = offer.design.linear.clone()?;
    let mut rows = all_rows(problem.rows());
    if watch.stopped() {
        rows = quick_rows(problem, &offer.design, &rows);
    }
    let data = problem.data_for(&offer.design.features, &rows);
    let (features, _) = representation.feature_values(&data, 0..rows.len(), false, &mut Tape::default());
    let limits = problem.limits(readable.link, &readable.predictors(&features), &rows);
    Some(Blend { learner_share, readable, limits })
}
