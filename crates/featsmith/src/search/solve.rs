//! From a problem to a model: the short searches that settle the problem, the search, the choice and the final fit.

use super::choice::Verdict;
use super::finish::{Completion, finish};
use super::hooks::Hooks;
use super::judge::Judge;
use super::outcome::Fit;
use super::problem::Problem;
use super::proposal::Proposal;
use super::rows::Training;
use super::{auto, choice, few, mfe, naive, related, units, variance};
use crate::Result;
use crate::control::Control;
use crate::model::Note;
use crate::options::Method;

/// The share of a time limit that the short searches before the real ones may take.
const PILOT_SHARE: f64 = 0.5;

/// `training` is the caller's data, from which the problem was made.
pub(super) fn solve(
    problem: &mut Problem,
    training: Training,
    control: &Control,
    hooks: Hooks,
    complete: Option<Completion>,
) -> Result<Fit> {
    if hooks.learner.is_none() {
        crate::learner::check(problem.options.learner(), &problem.objective)?;
    }
    let notes_on_units = settle(problem, training, control, hooks)?;

    let problem = &*problem;
    let judge = Judge::new(problem, control, hooks)?;
    let grace = control.watch.with_grace();
    let findings = control.parallel(|| problem.findings(&grace));
    let (mut proposal, verdict) = if problem.context.without_search.is_some() {
        naive::without_search(&judge)?
    } else {
        search_and_choose(&judge)?
    };
    proposal.notes.splice(0..0, findings.into_iter().chain(notes_on_units));
    finish(&judge, proposal, verdict, complete)
}

/// Finds how the target's variance grows, which rows go together, and which aggregates of related tables are worth a
/// search. The notes are on the rows.
fn settle(problem: &mut Problem, training: Training, control: &Control, hooks: Hooks) -> Result<Vec<Note>> {
    let watch = control.watch.share(PILOT_SHARE);
    let settle_variance = |problem: &mut Problem| {
        if hooks.keeps_readable_model(&problem.options, &problem.context) {
            control.parallel(|| variance::settle(problem, &watch));
        }
    };
    settle_variance(problem);
    let notes = control.parallel(|| units::settle(problem, training.table, &watch));
    if problem.schema.related.is_some() {
        related::settle(problem, training, control)?;
        // The aggregates may be all that tells the rows' means apart.
        settle_variance(problem);
    }
    Ok(notes)
}

fn search_and_choose(judge: &Judge) -> Result<(Proposal, Verdict)> {
    let proposal = match &judge.problem.options.method {
        Method::Auto(settings) => auto::search(judge, settings)?,
        Method::Few(settings) => few::search(judge, settings)?,
        Method::Mfe(settings) => mfe::search(judge, settings)?,
    };
    let verdict = choice::decide(judge, &proposal)?;
    Ok((proposal, verdict))
}
