//! The default search. Evolution finds what to look at, a shrunk curve, table or surface says how it matters, and one
//! price decides what stays. `schedule.rs` has the steps of one search, and `docs/auto.md` describes the method.

mod config;
mod constraints;
mod dates;
mod draft;
pub(super) mod entity_table;
mod findings;
mod folds;
mod held_out;
mod intervals;
pub(super) mod job;
mod ladder;
mod law;
mod link;
mod map;
mod oddities;
mod offers;
mod pass_rules;
mod pilot;
mod plan;
mod polish;
mod price;
mod procedure;
mod propose;
mod rivals;
mod sample;
mod schedule;
mod search;
pub(super) mod searched;
mod selection;
mod sharing;
mod stretches;
#[cfg(test)]
mod tests;
mod unknowns;
mod views;
mod widening;

use self::findings::Findings;
use self::folds::FoldModels;
use self::held_out::{HeldOut, first_folds};
pub(super) use self::intervals::calibrate;
use self::offers::Models;
pub(super) use self::pass_rules::PassRules;
pub(super) use self::pilot::{Pilot, pilot, pilot_of_columns};
use self::plan::Plan;
pub(super) use self::price::Standing;
use self::procedure::Role;
pub(super) use self::sample::draw_rows;
use self::searched::Searched;
use crate::Result;
use crate::control::Watch;
use crate::objective::Objective;
use crate::options::AutoOptions;
use crate::random::stream;
use crate::search::baseline;
use crate::search::clock::timed;
use crate::search::judge::Judge;
use crate::search::proposal::Proposal;
use crate::table::all_rows;

/// Under a time limit, the share of what is left that each part may take.
struct TimeShares {
    baseline: f64,
    link: f64,
    folds: f64,
    final_search: f64,
}

const WITH_LINEAR_LEARNER: TimeShares = TimeShares { baseline: 0.25, link: 0.2, folds: 0.5, final_search: 0.7 };
/// Any other learner needs most of the time for its own fits.
const WITH_OTHER_LEARNER: TimeShares = TimeShares { baseline: 0.3, link: 0.1, folds: 0.3, final_search: 0.25 };

pub(super) fn search(judge: &Judge, settings: &AutoOptions) -> Result<Proposal> {
    let watch = &judge.control.watch;
    let time = if judge.has_linear_learner() { WITH_LINEAR_LEARNER } else { WITH_OTHER_LEARNER };
    let plan = Plan::new(judge.problem, settings)?;

    // 1. Score the raw columns, on as many folds as a score needs.
    let first = first_folds(&plan);
    let raw_trial = |folds: usize| timed("raw baseline", || baseline::trial(judge, folds, time.baseline));
    let mut raw = raw_trial(first)?;

    // 2. Choose between the identity and the logarithm.
    let objective = link::choose(judge, &plan, first, &watch.share(time.link));

    // 3. Search without each fold. Those models tell the held-out score.
    let folds = FoldModels::search(judge, &plan, &objective, first, &watch.share(time.folds))?;

    // 4. Search all rows, starting from what the folds found. That model ships.
    let whole = judge.control.parallel(|| final_search(&plan, &objective, &folds, &watch.share(time.final_search)));

    // 5. Offer it, beside what it must beat.
    if folds.models.len() > first {
        raw = raw_trial(folds.models.len())?;
    }
    let held_out = HeldOut::new(judge.problem, folds.models.len().max(first));
    Models { whole, folds }.into_proposal(judge, &plan, settings, held_out, raw)
}

/// The model of all rows, unless a stop leaves it behind the best of the folds'.
fn final_search(plan: &Plan, objective: &Objective, folds: &FoldModels, watch: &Watch) -> Searched {
    if let Some(best) = &folds.best
        && plan.searches()
        && watch.stopped()
    {
        return best.clone();
    }
    watch.stage("searching all rows", plan.rounds() as u64);
    let mut findings: Vec<&Findings> = folds.models.iter().map(|model| &model.findings).collect();
    if findings.is_empty() {
        findings.extend(folds.best.iter().map(|model| &model.findings));
    }
    let rows = all_rows(plan.problem.rows());
    let rng = &mut stream(plan.problem.options.seed, &[7]);
    let whole = timed("other", || {
        procedure::run(&plan.of_fold(plan.problem.folds.len()), objective, &rows, Role::Final(&findings), rng, watch)
    });
    match (whole, &folds.best) {
        (Some(whole), Some(best)) if watch.stopped() && plan.searches() && best.explained() > whole.explained() => {
            best.clone()
        }
        (Some(whole), _) => whole,
        (None, Some(best)) => best.clone(),
        (None, None) => unreachable!("the folds only lack a model after a stop, and a search that starts then has one"),
    }
}
