//! From fitted effects to the design that the user sees: short values, exact coefficients, and the ladder of smaller
//! models.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::findings::Findings;
use super::plan::Plan;
use super::sample::Sample;
use crate::control::Watch;
use crate::effect::{Additive, Shape, absorb, parts};
use crate::eval::Tape;
use crate::formula::Formula;
use crate::linear::glm::{Glm, QUICK_ROWS, Ridge};
use crate::linear::{Linear, Term};
use crate::model::{Design, Feature, Generation, Representation, Rung, Scan, View, predictor_limits};
use crate::objective::{Link, Objective, Response};
use crate::search::problem::Problem;
use crate::sorting::SortByNumber;
use crate::table::{Matrix, all_rows, stats};

/// Rows enough to refit the smaller models of classes and counts, whose every rung needs Newton steps.
const LADDER_ROWS: usize = QUICK_ROWS;
/// The cells of features and sums that a stopped fit still has time for, and the fewest rows that it reads.
const HURRIED: (usize, usize) = (400_000, 500);

/// Features with a linear model on them, in the user's units. The user's fixed ones come first.
pub(super) struct Draft {
    features: Vec<Formula>,
    fixed: usize,
    /// Without terms, where nothing has been fitted yet.
    linear: Linear,
    /// The prior on the coefficients, which keeps a last fit from undoing the shrinkage.
    ridge: Ridge,
    objective: Objective,
    /// Rows with the response that stands for their target, where a teacher gave it.
    taught: Option<(Vec<u32>, Response)>,
}

impl Draft {
    /// The user's closed forms, and any others, with no coefficients yet.
    pub fn unfitted(plan: &Plan, objective: &Objective, others: Vec<Formula>) -> Self {
        let closed = plan.fixed.iter().filter(|form| form.shape == Shape::Plain);
        let mut features: Vec<Formula> = closed.filter_map(|form| form.factor.clone()).collect();
        let fixed = features.len();
        others.into_iter().for_each(|other| features.extend(Some(other).filter(|other| !features.contains(other))));
        let linear = Linear { link: objective.link(), intercepts: vec![0.0; objective.outputs()], terms: Vec::new() };
        let ridge = Ridge::common(if objective.has_classes() { Ridge::FOR_CLASSES } else { 0.0 });
        Self { features, fixed, linear, ridge, objective: objective.clone(), taught: None }
    }

    /// A model for each linear predictor, fitted to `sample`. Classes share a closed form that several of them have.
    pub fn of(plan: &Plan, models: &[&Additive], sample: &Sample) -> Self {
        let mut draft = Self {
            features: Vec::new(),
            fixed: 0,
            ridge: Ridge::default(),
            ..Self::unfitted(plan, &sample.objective, Vec::new())
        };
        let (shift, stretch) = sample.objective.link().shift_and_stretch(sample.scaling);
        let (center, scale) = sample.scaling;
        draft.taught = sample
            .is_taught
            .then(|| (sample.rows.clone(), sample.response.clone().scaled((-center / scale, scale.recip()))));
        let (limits, mut all) = (&plan.constraints, Vec::new());
        let may_add = plan.searches() && limits.operators.curve && plan.fixed.is_empty();
        for (output, model) in models.iter().enumerate() {
            draft.linear.intercepts[output] = shift + stretch * stats::mean(&model.sums, None);
            let room = if may_add { limits.per_predictor.saturating_sub(model.terms.len() - 1) } else { 0 };
            all.extend(parts(model, &sample.data, room).into_iter().map(|part| (output, part)));
        }
        all.sort_ascending(|(_, part)| !part.is_fixed);
        for (output, part) in all {
            let input = draft.features.iter().position(|known| *known == part.formula).unwrap_or(draft.features.len());
            if input == draft.features.len() {
                draft.features.push(part.formula);
                draft.ridge.shares.push(part.shrinkage);
                draft.fixed += usize::from(part.is_fixed);
            }
            draft.linear.terms.push(Term { input, output, coef: stretch * part.coef });
        }
        draft.ridge.common = if sample.objective.has_classes() { 0.1 * Ridge::FOR_CLASSES } else { 0.0 };
        draft
    }

    /// For each linear predictor, the features that it reads, in order. Where nothing has been fitted, each reads all.
    fn inputs(&self) -> Vec<Vec<usize>> {
        let (outputs, terms) = (self.objective.outputs(), &self.linear.terms);
        if terms.is_empty() {
            return vec![(0..self.features.len()).collect(); outputs];
        }
        let mut inputs = vec![BTreeSet::new(); outputs];
        terms.iter().filter(|term| term.coef != 0.0).for_each(|term| _ = inputs[term.output].insert(term.input));
        inputs.into_iter().map(Vec::from_iter).collect()
    }
}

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

    /// The features on rows of the problem.
    pub(super) fn features_on(&self, problem: &Problem, rows: &[u32]) -> Matrix {
        let data = problem.data_for(self.features.iter().map(|feature| &feature.formula), rows);
        Feature::values(&self.features, &data, 0..rows.len(), problem.options.clip, &mut Tape::default()).0
    }

    /// What this model, or a smaller one, predicts of rows with these inputs.
    pub(super) fn predict(&self, problem: &Problem, rows: &[u32], linear: &Linear, inputs: &Matrix) -> Matrix {
        let mut sums = linear.sums(inputs);
        if let Some((low, high)) = self.limits.filter(|_| problem.options.clip) {
            sums.values_mut().iter_mut().for_each(|sum| *sum = sum.clamp(low, high));
        }
        linear.link.predict(sums.shifted(problem.offsets_of(rows).as_deref()))
    }
}

/// Fits a draft's coefficients exactly to `rows`, and keeps at most as many features as the plan allows. If `watch`
/// stops first, a sample of them must do.
pub(super) fn polish(plan: &Plan, draft: &Draft, rows: &[u32], watch: &Watch) -> Polished {
    let most = (HURRIED.0 / (draft.features.len() + draft.objective.outputs())).clamp(HURRIED.1, QUICK_ROWS);
    let on_all =
        (rows.len() > most && !watch.stopped()).then(|| polished(plan, draft, rows, watch, &watch.with_grace()));
    on_all.flatten().unwrap_or_else(|| {
        let few: Vec<u32> = rows.iter().copied().step_by(rows.len().div_ceil(most).max(1)).collect();
        polished(plan, draft, &few, watch, &Watch::default()).expect("the default watch never stops")
    })
}

/// The same on just these rows. It cuts its steps short once `watch` has stopped, and gives up once `limit` has.
fn polished(plan: &Plan, draft: &Draft, rows: &[u32], watch: &Watch, limit: &Watch) -> Option<Polished> {
    let (problem, objective, link) = (plan.problem, &draft.objective, draft.objective.link());
    let (rows, response) = draft.taught.clone().unwrap_or_else(|| (rows.to_vec(), problem.response(rows)));
    let data = problem.data_for(&draft.features, &rows);
    let standardised = |features: &[Formula]| {
        let (design, weights) = (Design::new(features.to_vec(), View::FEATURES), response.weights.as_deref());
        Representation::learn_unless_stopped(&design, &[], &problem.schema, &data, weights, limit)
    };
    let (representation, x) = standardised(&draft.features)?;
    let inputs = draft.inputs();
    let mut fit = Glm::new(&x, &response, objective, inputs.clone(), draft.ridge.clone())
        .within(problem.monotony.coef_bounds(&representation));
    if !draft.linear.terms.is_empty() {
        // A draft's intercept is its mean sum, which is that of standardised inputs.
        let terms = draft
            .linear
            .terms
            .iter()
            .map(|term| Term { coef: term.coef * representation.inputs[term.input].scale, ..*term });
        fit.start_from(&Linear { terms: terms.collect(), ..draft.linear.clone() });
    }
    fit.converge(&watch.with_grace());
    limit.go_on()?;
    // A curve, surface or table takes its coefficient in, so that its values are effects as they stand.
    // Of two classes, those are effects on the positive one.
    let sign = problem.decision.sign();
    let (mut linear, mut features) = (fit.linear(), draft.features.clone());
    let mut absorbed = Vec::new();
    for term in &linear.terms {
        if let Some(whole) = absorb(&features[term.input], sign * term.coef / representation.inputs[term.input].scale) {
            features[term.input] = whole;
            absorbed.push(term.input);
        }
    }
    let (representation, x) = if absorbed.is_empty() { (representation, x) } else { standardised(&features)? };
    let scaling = representation.scaling();
    linear
        .terms
        .iter_mut()
        .filter(|term| absorbed.contains(&term.input))
        .for_each(|term| term.coef = sign * scaling[term.input].1);
    let mut sums = linear.sums(&x);
    if let Some(shift) = objective.recentering(&response, &sums) {
        linear.intercepts[0] += shift;
        sums = linear.sums(&x);
    }
    let limits = problem.target_limits(link, &sums, &rows).or(predictor_limits(link, &sums));

    let stride = x.rows().div_ceil(if objective.is_quadratic() { 5 * LADDER_ROWS } else { LADDER_ROWS });
    let some: Vec<u32> = all_rows(x.rows()).into_iter().step_by(stride.max(1)).collect();
    let (x, mut response) = (x.take(&some), response.take(&some));
    // A smaller model of a mean may imitate the full one. A smaller model of a quantile must allow for its own errors.
    if objective.statistic().is_none() {
        response.goals = link.means(response.predictors(0, linear.sums(&x)));
    }
    let fit =
        Glm::new(&x, &response, objective, inputs, Ridge::common(if link == Link::Identity { 0.0 } else { 1e-3 }))
            .within(problem.monotony.coef_bounds(&representation));
    // The features of a refit are only fixed in its full model.
    let is_refit = problem.options.auto().is_some_and(|auto| auto.inherited.is_some());
    let fixed = (draft.fixed, if is_refit { 0 } else { draft.fixed });
    let (steps, shares) = descend(fit, &linear, features.len(), fixed, plan.constraints.max_features, watch);
    let top = steps.last().map_or(Vec::new(), |(kept, ..)| kept.clone());
    let rung = |(kept, linear): &(Vec<usize>, Linear)| Rung {
        features: kept.iter().filter_map(|old| top.binary_search(old).ok()).collect(),
        linear: linear.clone().unscaled(&scaling).reordered(kept),
        score: None,
        lead_score: None,
    };
    let ladder: Vec<Rung> = steps.iter().map(rung).collect();
    Some(Polished {
        features: top.iter().map(|&i| representation.features[i].clone()).collect(),
        linear: ladder.last().map_or(linear.reordered(&[]), |rung| rung.linear.clone()),
        limits,
        importance: top.iter().map(|&i| shares[i]).collect(),
        ladder,
        history: Vec::new(),
        scans: Vec::new(),
        is_short: watch.timed_out(),
        findings: Findings::default(),
    })
}

/// Drops one of the `size` features at a time from the `full` model, and refits the rest. It returns the kept features
/// and their model for each size up to `most`, smallest first, and each feature's share in the greatest of these.
/// `fixed` counts the first features that this one must keep, and that the smaller ones must.
fn descend(
    mut fit: Glm,
    full: &Linear,
    size: usize,
    fixed: (usize, usize),
    most: usize,
    watch: &Watch,
) -> (Vec<(Vec<usize>, Linear)>, Vec<f64>) {
    fit.start_from(full);
    fit.sweep(1, watch);
    let (mut kept, mut steps, mut linear) = ((0..size).collect::<Vec<_>>(), Vec::new(), full.clone());
    let (grace, mut shares) = (watch.with_grace(), Vec::new());
    while !kept.is_empty() {
        let costs = fit.drop_costs();
        let weakest =
            |fixed| kept.iter().copied().filter(|&i| i >= fixed).min_by(|&a, &b| costs[a].total_cmp(&costs[b]));
        let is_idle = weakest(fixed.0).is_some_and(|i| costs[i] == 0.0) && steps.is_empty();
        if kept.len() <= most && !is_idle {
            if steps.is_empty() {
                shares = fit.shares(&grace);
            }
            steps.push((kept.clone(), linear.clone()));
        }
        let weakest = weakest(if steps.is_empty() { fixed.0 } else { fixed.1 });
        let Some(weakest) = weakest.filter(|_| steps.is_empty() || !grace.stopped()) else { break };
        kept.retain(|&i| i != weakest);
        fit.remove(weakest, &grace);
        if full.intercepts.len() > 1 && (kept.len() <= 10 || kept.len() == most) {
            fit.sweep(3, &grace);
        }
        linear = fit.linear();
    }
    steps.reverse();
    (steps, shares)
}
