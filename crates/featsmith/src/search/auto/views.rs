//! Offers the features to a learner that is not linear, in the few ways that might serve it.

use super::held_out::HeldOut;
use super::searched::Searched;
use crate::Result;
use crate::control::Watch;
use crate::model::{Design, View};
use crate::options::LearnerKind;
use crate::search::cross_fit::{cross_fit, cross_fit_in_time};
use crate::search::judge::Judge;
use crate::search::offer::Offer;
use crate::table::Fold;
use crate::threads::each;

const WITH_SCORE: View = View { score: true, ..View::BOTH };
const WEIGHTED_WITH_SCORE: View = View { score: true, weighted: true, ..View::FEATURES };
const ALL_WEIGHTED: View = View { weighted: true, ..WITH_SCORE };

/// The views worth trying, likeliest first.
fn views(judge: &Judge) -> &'static [View] {
    match (judge.hooks.learner, judge.problem.options.learner()) {
        // From log odds that were fitted to the same rows, trees grow too sure of a class.
        (Some(learner), _) if learner.is_tree_ensemble() && judge.problem.task().is_classification() => &[View::BOTH],
        (Some(learner), _) if learner.is_tree_ensemble() => &[WITH_SCORE],
        (Some(_), _) => &[WITH_SCORE, WEIGHTED_WITH_SCORE],
        (None, LearnerKind::Knn | LearnerKind::Svr) => &[ALL_WEIGHTED, WEIGHTED_WITH_SCORE],
        (None, LearnerKind::Tree) => &[WITH_SCORE, View::BOTH],
        (None, _) => &[View::FEATURES, View::BOTH],
    }
}

/// One offer for each view, with its trial on the `held_out` rows.
pub(super) fn offers(judge: &Judge, whole: &Searched, by_fold: &[Searched], held_out: &HeldOut) -> Result<Vec<Offer>> {
    let problem = judge.problem;
    let watch = &judge.control.watch;
    let views = views(judge);
    let folds = &problem.trials[..by_fold.len()];
    watch.stage("trying the learner", (views.len() * folds.len()) as u64);
    let crossed = |(model, fold): (&Searched, &Fold)| {
        watch.go_on()?;
        let design = model.design();
        Some(Design { overrides: cross_fit(problem, &design, &fold.train), ..design })
    };
    // The caller fits its own learner to all rows, whatever the time.
    let crossing = if judge.hooks.learner.is_none() { watch } else { &Watch::default() };
    let (design, designs) = judge.control.parallel(|| {
        let mut design = whole.design();
        design.overrides = cross_fit_in_time(problem, &design, crossing);
        let designs: Vec<Design> = each(by_fold.iter().zip(folds), crossed).into_iter().flatten().collect();
        (design, designs)
    });
    let can_be_tried = !folds.is_empty() && designs.len() == folds.len() && !design.features.is_empty();
    let mut offers = Vec::new();
    for &view in views {
        // A view that there is no time to try could not be chosen, unless it is the first.
        if !offers.is_empty() && watch.stopped() {
            break;
        }
        let mut trial = None;
        if can_be_tried {
            let shown: Vec<Design> = designs.iter().map(|design| in_view(design, view)).collect();
            trial = judge.trial(folds, &shown, watch)?.map(|trial| held_out.deal(&trial));
        }
        offers.push(Offer { trial, ..whole.offer(in_view(&design, view)) });
    }
    Ok(offers)
}

/// A design without features shows the raw columns, whatever the view.
fn in_view(design: &Design, view: View) -> Design {
    if design.features.is_empty() { Design::raw() } else { Design { view, ..design.clone() } }
}
