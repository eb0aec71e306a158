//! From a draft to the model that the user sees: exact coefficients, short values, and its smaller models.

use super::draft::{Draft, TaughtRows};
use super::findings::Findings;
use super::ladder::{Ladder, LadderLimits, SubModel};
use super::plan::Plan;
use super::searched::Searched;
use crate::control::Watch;
use crate::effect::absorb;
use crate::formula::Formula;
use crate::learner::Fitted;
use crate::linear::Linear;
use crate::linear::glm::{Glm, QUICK_ROWS, Ridge};
use crate::model::{Design, Representation, Rung, View};
use crate::objective::{Link, Response};
use crate::search::problem::Problem;
use crate::search::trained::Trained;
use crate::table::{Matrix, all_rows, evenly_spaced};

/// Rows enough to refit the smaller models. Those of classes and counts need Newton steps, and so get fewer.
const LADDER_ROWS: usize = 5 * QUICK_ROWS;
const NEWTON_LADDER_ROWS: usize = QUICK_ROWS;
/// The ridge that keeps the coefficients of such smaller models finite.
const LADDER_RIDGE: f64 = 1e-3;
/// The cells of features and linear predictors of a fit that may follow a stop, and the fewest rows that it reads.
const CELLS_AFTER_A_STOP: usize = 400_000;
const FEWEST_ROWS_AFTER_A_STOP: usize = 500;

/// Fits a draft's coefficients exactly to `rows`, and keeps at most as many features as the plan allows. After a stop
/// it reads a sample of them. It is `None` only if the whole fit is stopped while it reads more than such a sample.
pub(super) fn polish(plan: &Plan, draft: &Draft, rows: &[u32], watch: &Watch) -> Option<Searched> {
    let cells_a_row = draft.features.len() + draft.objective.outputs();
    let quick_rows = (CELLS_AFTER_A_STOP / cells_a_row).clamp(FEWEST_ROWS_AFTER_A_STOP, QUICK_ROWS);
    if watch.stopped() || rows.len() <= quick_rows {
        on_rows(plan, draft, &evenly_spaced(rows, quick_rows), watch, &Watch::default())
    } else {
        on_rows(plan, draft, rows, watch, &watch.of_whole_call().with_grace())
    }
}

/// Features on some rows, standardised, with a model on them.
struct StandardisedFit {
    representation: Representation,
    x: Matrix,
    linear: Linear,
}

/// The same on just these rows. It cuts its steps short once `watch` has stopped, and is `None` once `give_up` has.
fn on_rows(plan: &Plan, draft: &Draft, rows: &[u32], watch: &Watch, give_up: &Watch) -> Option<Searched> {
    let problem = plan.problem;
    let TaughtRows { rows, response } =
        draft.lesson.clone().unwrap_or_else(|| TaughtRows { rows: rows.to_vec(), response: problem.response(rows) });
    let mut fit = fit_coefficients(problem, draft, &rows, &response, watch, give_up)?;
    if let Some(shift) = draft.objective.recentering(&response, &fit.linear.predictors(&fit.x)) {
        fit.linear.intercepts[0] += shift;
    }
    let limits = problem.limits(draft.objective.link(), &fit.linear.predictors(&fit.x), &rows);

    let Ladder { models, shares } = smaller_models(plan, draft, &fit, &response, watch);
    let top = models.last().map_or(Vec::new(), |top| top.kept.clone());
    let scaling = fit.representation.scaling();
    let rung = |SubModel { kept, linear }: SubModel| Rung {
        features: kept.iter().filter_map(|feature| top.binary_search(feature).ok()).collect(),
        linear: linear.unscaled(&scaling).reordered(&kept),
        score: None,
        lead_score: None,
    };
    let ladder: Vec<Rung> = models.into_iter().map(rung).collect();
    let linear = ladder.last().map_or(fit.linear.reordered(&[]), |rung| rung.linear.clone());
    let mut representation = fit.representation.keep(&top, &linear);
    for (feature, &position) in representation.features.iter_mut().zip(&top) {
        feature.importance = shares[position];
    }
    Some(Searched {
        model: Trained { representation, learner: Some(Fitted::Linear(linear)), limits },
        ladder,
        history: Vec::new(),
        scans: Vec::new(),
        is_short: watch.timed_out(),
        findings: Findings::default(),
    })
}

/// A curve, surface or table then takes its coefficient in, so that its values are effects as they stand. Of two
/// classes, those are effects on the positive one.
fn fit_coefficients(
    problem: &Problem,
    draft: &Draft,
    rows: &[u32],
    response: &Response,
    watch: &Watch,
    give_up: &Watch,
) -> Option<StandardisedFit> {
    let data = problem.data_for(&draft.features, rows);
    let standardised = |features: &[Formula]| {
        let design = Design::new(features.to_vec(), View::FEATURES);
        Representation::learn_unless_stopped(&design, &[], &problem.schema, &data, response.weights.as_deref(), give_up)
    };
    let (representation, x) = standardised(&draft.features)?;
    let bounds = problem.monotony.coef_bounds(&representation);
    let mut glm = Glm::new(&x, response, &draft.objective, draft.inputs(), draft.ridge.clone()).within(bounds);
    if !draft.linear.terms.is_empty() {
        let mut start = draft.linear.clone();
        for term in &mut start.terms {
            term.coef *= representation.inputs[term.input].scale;
        }
        glm.start_from(&start);
    }
    glm.converge(&watch.with_grace());
    give_up.go_on()?;
    let mut linear = glm.linear();

    let sign = problem.decision.sign();
    let mut features = draft.features.clone();
    let mut absorbed = Vec::new();
    for term in &linear.terms {
        let coef = sign * term.coef / representation.inputs[term.input].scale;
        if let Some(scaled) = absorb(&features[term.input], coef) {
            features[term.input] = in_whole_points(scaled, problem);
            absorbed.push(term.input);
        }
    }
    if absorbed.is_empty() {
        return Some(StandardisedFit { representation, x, linear });
    }
    let (representation, x) = standardised(&features)?;
    for term in linear.terms.iter_mut().filter(|term| absorbed.contains(&term.input)) {
        term.coef = sign * representation.inputs[term.input].scale;
    }
    Some(StandardisedFit { representation, x, linear })
}

/// The effects of a scorecard are rounded in the model of each fold too, so that its score is that of whole points.
fn in_whole_points(feature: Formula, problem: &Problem) -> Formula {
    let (Some(points), Some(slots)) = (problem.context.facts.points, feature.steps()) else { return feature };
    slots.with_values(&Vec::from_iter(slots.values().into_iter().map(|effect| points.whole_effect(effect))))
}

fn smaller_models(plan: &Plan, draft: &Draft, full: &StandardisedFit, response: &Response, watch: &Watch) -> Ladder {
    let objective = &draft.objective;
    let link = objective.link();
    let most_rows = if objective.is_quadratic() { LADDER_ROWS } else { NEWTON_LADDER_ROWS };
    let rows = evenly_spaced(&all_rows(full.x.rows()), most_rows);
    let x = full.x.take(&rows);
    let mut response = response.take(&rows);
    // A smaller model of a mean may imitate the full one. A smaller model of a quantile must allow for its own errors.
    if objective.statistic().is_none() {
        response.values = link.means(response.predictors(0, full.linear.predictors(&x)));
    }
    let ridge = Ridge::common(if link == Link::Identity { 0.0 } else { LADDER_RIDGE });
    let bounds = plan.problem.monotony.coef_bounds(&full.representation);
    let glm = Glm::new(&x, &response, objective, draft.inputs(), ridge).within(bounds);

    // The features of a refit are only fixed in its full model.
    let is_refit = plan.problem.context.inherited.is_some();
    let limits = LadderLimits {
        most: plan.constraints.max_features,
        fixed_in_top: draft.fixed,
        fixed_below: if is_refit { 0 } else { draft.fixed },
    };
    Ladder::descend(glm, &full.linear, draft.features.len(), &limits, watch)
}
