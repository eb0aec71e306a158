//! From a draft to the model that the user sees: exact coefficients, short values, and its smaller models.

use serde::{Deserialize, Serialize};

use super::draft::{Draft, TaughtRows};
use super::findings::Findings;
use super::ladder::{Ladder, LadderLimits, SubModel};
use super::plan::Plan;
use crate::control::Watch;
use crate::effect::absorb;
use crate::eval::Tape;
use crate::formula::Formula;
use crate::linear::Linear;
use crate::linear::glm::{Glm, QUICK_ROWS, Ridge};
use crate::model::{Design, Feature, Generation, Representation, Rung, Scan, View, predictor_limits};
use crate::objective::{Link, Response};
use crate::search::problem::Problem;
use crate::table::{Matrix, all_rows, evenly_spaced};

/// Rows enough to refit the smaller models. Those of classes and counts need Newton steps, and so get fewer.
const LADDER_ROWS: usize = 5 * QUICK_ROWS;
const NEWTON_LADDER_ROWS: usize = QUICK_ROWS;
/// The ridge that keeps the coefficients of such smaller models finite.
const LADDER_RIDGE: f64 = 1e-3;
/// The cells of features and linear predictors that a stopped fit still has time for, and the fewest rows that it reads.
const HURRIED_CELLS: usize = 400_000;
const FEWEST_HURRIED_ROWS: usize = 500;

/// A finished linear model with its smaller ones.
#[derive(Clone, Serialize, Deserialize)]
pub struct Polished {
    /// With their ranges on the rows that they were fitted to.
    pub(super) features: Vec<Feature>,
    pub(super) linear: Linear,
    limits: Option<(f64, f64)>,
    /// Each feature's share of the loss that the model takes off.
    pub(super) importance: Vec<f64>,
    pub(super) ladder: Vec<Rung>,
    pub(super) history: Vec<Generation>,
    pub(super) scans: Vec<Scan>,
    /// Whether the time limit cut its search short.
    pub(super) is_short: bool,
    pub(super) findings: Findings,
}

impl Polished {
    pub(super) fn design(&self) -> Design {
        let features = self.features.iter().map(|feature| feature.formula.clone()).collect();
        Design { linear: Some(self.linear.clone()), ..Design::new(features, View::FEATURES) }
    }

    /// The share of the training loss that its search had removed in the end.
    pub(super) fn explained(&self) -> f64 {
        self.history.last().map_or(0.0, |generation| generation.score)
    }

    /// The features on rows of the problem.
    pub(super) fn features_on(&self, problem: &Problem, rows: &[u32]) -> Matrix {
        let data = problem.data_for(self.features.iter().map(|feature| &feature.formula), rows);
        let (values, _) =
            Feature::values(&self.features, &data, 0..rows.len(), problem.options.clip, &mut Tape::default());
        values
    }

    /// What this model, or a smaller one, predicts of rows with these inputs.
    pub(super) fn predict(&self, problem: &Problem, rows: &[u32], linear: &Linear, inputs: &Matrix) -> Matrix {
        let limits = if problem.options.clip { self.limits } else { None };
        let offsets = problem.offsets_of(rows);
        linear.link.predict(linear.predictors(inputs), limits, offsets.as_deref())
    }
}

/// Fits a draft's coefficients exactly to `rows`, and keeps at most as many features as the plan allows. If `watch`
/// stops first, a sample of them must do.
pub(super) fn polish(plan: &Plan, draft: &Draft, rows: &[u32], watch: &Watch) -> Polished {
    let cells_a_row = draft.features.len() + draft.objective.outputs();
    let hurried_rows = (HURRIED_CELLS / cells_a_row).clamp(FEWEST_HURRIED_ROWS, QUICK_ROWS);
    if rows.len() > hurried_rows
        && !watch.stopped()
        && let Some(polished) = on_rows(plan, draft, rows, watch, &watch.with_grace())
    {
        return polished;
    }
    let few = evenly_spaced(rows, hurried_rows);
    on_rows(plan, draft, &few, watch, &Watch::default()).expect("the default watch never stops")
}

/// Features on some rows, standardised, with a model on them.
struct StandardisedFit {
    representation: Representation,
    x: Matrix,
    linear: Linear,
}

/// The same on just these rows. It cuts its steps short once `watch` has stopped, and gives up once `limit` has.
fn on_rows(plan: &Plan, draft: &Draft, rows: &[u32], watch: &Watch, limit: &Watch) -> Option<Polished> {
    let problem = plan.problem;
    let TaughtRows { rows, response } =
        draft.lesson.clone().unwrap_or_else(|| TaughtRows { rows: rows.to_vec(), response: problem.response(rows) });
    let mut fit = fit_coefficients(problem, draft, &rows, &response, watch, limit)?;
    if let Some(shift) = draft.objective.recentering(&response, &fit.linear.predictors(&fit.x)) {
        fit.linear.intercepts[0] += shift;
    }
    let link = draft.objective.link();
    let predictors = fit.linear.predictors(&fit.x);
    let limits = problem.target_limits(link, &predictors, &rows).or(predictor_limits(link, &predictors));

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
    Some(Polished {
        features: top.iter().map(|&feature| fit.representation.features[feature].clone()).collect(),
        linear: ladder.last().map_or(fit.linear.reordered(&[]), |rung| rung.linear.clone()),
        limits,
        importance: top.iter().map(|&feature| shares[feature]).collect(),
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
    limit: &Watch,
) -> Option<StandardisedFit> {
    let data = problem.data_for(&draft.features, rows);
    let standardised = |features: &[Formula]| {
        let design = Design::new(features.to_vec(), View::FEATURES);
        Representation::learn_unless_stopped(&design, &[], &problem.schema, &data, response.weights.as_deref(), limit)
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
    limit.go_on()?;
    let mut linear = glm.linear();

    let sign = problem.decision.sign();
    let mut features = draft.features.clone();
    let mut absorbed = Vec::new();
    for term in &linear.terms {
        let coef = sign * term.coef / representation.inputs[term.input].scale;
        if let Some(scaled) = absorb(&features[term.input], coef) {
            features[term.input] = scaled;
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
