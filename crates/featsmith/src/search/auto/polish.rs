//! From a draft to the design that the user sees: tidy formulas, `f64` coefficients, and the ladder of smaller models.

use std::sync::Arc;

use super::draft::Draft;
use crate::control::Watch;
use crate::effect::{ridge_share, shorten_table};
use crate::eval::{Tape, keys};
use crate::formula::{Formula, Lookup, LookupKind, Node, Op};
use crate::linear::Linear;
use crate::linear::glm::{Glm, Ridge};
use crate::model::{Design, Feature, Representation, Rung, View};
use crate::objective::{Link, Objective, Response};
use crate::search::Problem;
use crate::table::{Data, Domain, Matrix, all_rows, stats};

/// Rows enough to refit the smaller models of classes and counts, whose every rung needs Newton steps.
const LADDER_ROWS: usize = 4000;
/// Up to this many coefficients, each class may use every feature.
const DENSE_COEFFICIENTS: usize = 60;

/// A finished linear model with its smaller ones.
#[derive(Clone)]
pub(super) struct Polished {
    pub design: Design,
    /// The loss from dropping each feature.
    pub importance: Vec<f64>,
    pub ladder: Vec<Rung>,
    /// The design's features with their ranges on the rows that they were fitted to.
    features: Vec<Feature>,
}

impl Polished {
    /// The features on rows of the problem.
    pub fn features_on(&self, problem: &Problem, rows: &[u32]) -> Matrix {
        let data = problem.data_for(&self.design.features, rows);
        Feature::values(&self.features, &data, 0..rows.len(), problem.options.clip, &mut Tape::default()).0
    }
}

/// Where the final coefficients come from.
#[derive(Clone, Copy)]
pub(super) enum Teaching<'a> {
    /// The draft's own predictions on these rows. That keeps what distillation and priors did to them.
    Draft(&'a Data),
    /// The true target on these rows of the problem, with this ridge for classes.
    Truth(&'a [u32], f64),
}

/// Finishes a draft whose first `fixed` features are the user's, keeping at most `most` features.
pub(super) fn polish(
    problem: &Problem,
    draft: &Draft,
    teaching: Teaching,
    fixed: usize,
    most: usize,
    watch: &Watch,
) -> Polished {
    let (objective, link) = (&problem.objective, problem.objective.link());
    let tidied = |(i, feature): (usize, &Feature)| match i < fixed {
        true => feature.formula.clone(),
        false => tidy(problem, &feature.formula, draft.linear.coefs(i)),
    };
    let design = Design::new(draft.features.iter().enumerate().map(tidied).collect(), View::FEATURES);
    let (data, truth) = match teaching {
        Teaching::Draft(data) => (data.clone(), None),
        Teaching::Truth(rows, _) => (
            problem.data_for(draft.features.iter().map(|feature| &feature.formula), rows),
            Some(problem.response(rows)),
        ),
    };
    let weights = truth.as_ref().and_then(|truth| truth.weights.clone());
    let (representation, x) = Representation::learn(&design, &[], &problem.schema, &data, weights.as_deref());
    let dense =
        draft.linear.terms.is_empty() || design.features.len() * draft.linear.intercepts.len() <= DENSE_COEFFICIENTS;
    let inputs_of = |output: usize| {
        (0..x.width()).filter(|&i| dense || i < fixed || draft.linear.coefs(i)[output] != 0.0).collect()
    };
    let inputs: Vec<Vec<usize>> = (0..draft.linear.intercepts.len()).map(inputs_of).collect();
    let sums = Response::plain(draft.sums(&data, false));
    let mut linear = Linear { link, ..imitation(&x, &sums, &inputs, watch) };
    if let (Teaching::Truth(_, ridge), Some(truth)) = (teaching, &truth) {
        // A table's prior joins its coefficient, or the fit would undo its shrinkage.
        let shares = design.features.iter().map(ridge_share).collect();
        let ridge = Ridge { common: if objective.has_classes() { ridge } else { 0.0 }, shares };
        let mut fit = Glm::new(&x, truth, objective, inputs.clone(), ridge);
        if !draft.linear.terms.is_empty() {
            fit.start_from(&linear);
        }
        fit.converge(&watch.with_grace());
        linear = fit.linear();
    }
    let stride = x.rows().div_ceil(if objective.is_quadratic() { 5 * LADDER_ROWS } else { LADDER_ROWS });
    let rows: Vec<u32> = all_rows(x.rows()).into_iter().step_by(stride.max(1)).collect();
    let (x, mut response) = (x.take(&rows), truth.as_ref().unwrap_or(&sums).take(&rows));
    // A smaller model of a mean may imitate the full one. A smaller model of a quantile must allow for its own errors.
    if objective.statistic().is_none() {
        response.goals = link.means(response.predictors(0, linear.sums(&x)));
    }
    let ridge = Ridge::common(if link == Link::Identity { 0.0 } else { 1e-3 });
    let steps = descend(Glm::new(&x, &response, objective, inputs, ridge), &linear, x.width(), fixed, most, watch);
    let scaling = representation.scaling();
    let top = steps.last().map_or(Vec::new(), |(kept, ..)| kept.clone());
    let rung = |(kept, linear, _): &(Vec<usize>, Linear, Vec<f64>)| Rung {
        features: kept.iter().filter_map(|old| top.iter().position(|feature| feature == old)).collect(),
        linear: linear.clone().unscaled(&scaling).reordered(kept),
        score: None,
        lead_score: None,
    };
    let ladder: Vec<Rung> = steps.iter().map(rung).collect();
    let features = top.iter().map(|&i| design.features[i].clone()).collect();
    Polished {
        features: top.iter().map(|&i| representation.features[i].clone()).collect(),
        design: Design { features, linear: Some(ladder.last().map_or(linear, |rung| rung.linear.clone())), ..design },
        importance: steps.last().map_or(Vec::new(), |(.., costs)| top.iter().map(|&i| costs[i]).collect()),
        ladder,
    }
}

/// The model on standardised inputs that gives these sums.
fn imitation(x: &Matrix, sums: &Response, inputs: &[Vec<usize>], watch: &Watch) -> Linear {
    let mut fit = Glm::new(x, sums, &Objective::least_squares(), inputs.to_vec(), Ridge::default());
    fit.sweep(1, watch);
    fit.linear()
}

/// Drops one of the `size` features at a time from the `full` model, and refits the rest. It returns the kept features,
/// their model and their drop costs for each size up to `most`, smallest first.
fn descend(
    mut fit: Glm,
    full: &Linear,
    size: usize,
    fixed: usize,
    most: usize,
    watch: &Watch,
) -> Vec<(Vec<usize>, Linear, Vec<f64>)> {
    fit.start_from(full);
    fit.sweep(1, watch);
    let (mut kept, mut steps, mut linear) = ((0..size).collect::<Vec<_>>(), Vec::new(), full.clone());
    let grace = watch.with_grace();
    while !kept.is_empty() {
        let costs = fit.drop_costs();
        let weakest = kept.iter().copied().filter(|&i| i >= fixed).min_by(|&a, &b| costs[a].total_cmp(&costs[b]));
        let is_idle = weakest.is_some_and(|i| costs[i] == 0.0) && steps.is_empty();
        if kept.len() <= most && !is_idle {
            steps.push((kept.clone(), linear.clone(), costs));
        }
        let Some(weakest) = weakest.filter(|_| steps.is_empty() || !grace.stopped()) else { break };
        kept.retain(|&i| i != weakest);
        fit.remove(weakest);
        if full.intercepts.len() > 1 && (kept.len() <= 10 || kept.len() == most) {
            fit.sweep(3, &grace);
        }
        linear = fit.linear();
    }
    steps.reverse();
    steps
}

/// The feature in its shortest form, with thresholds between observed values and tables in the units of the sum.
fn tidy(problem: &Problem, formula: &Formula, coefs: Vec<f64>) -> Formula {
    let mut scale = coefs.into_iter().max_by(|a, b| a.abs().total_cmp(&b.abs())).filter(|&coef| coef != 0.0);
    let is_positive =
        |id: u32| matches!(problem.schema.variable(id).domain, Domain::Number { range: (low, _), .. } if low >= 0.0);
    formula.simplified_feature().fold(|node, mut arguments: Vec<Formula>| match node {
        // Rescaling by powers of ten leaves dust in the last bits.
        Node::Const(value) => Formula::constant(stats::round_digits(*value, 14)),
        Node::Lookup(lookup) if lookup.kind == LookupKind::Effect => {
            Formula::lookup(tidy_table(problem, lookup, scale.take().unwrap_or(1.0)))
        }
        Node::Op(op) => match (op, arguments[0].nodes(), arguments.get(1).map(Formula::nodes)) {
            (Op::Abs, &[Node::Var(id)], _) if is_positive(id) => arguments.remove(0),
            (Op::Gt | Op::Lt, &[Node::Var(id)], Some(&[Node::Const(threshold)])) => {
                arguments.remove(0).with(*op, Formula::constant(off_observed(problem.data.filled(id), threshold, *op)))
            }
            _ => Formula::call(*op, arguments),
        },
        leaf => Formula::leaf(leaf.clone()),
    })
}

/// A threshold that parts the rows as this one does, but equals none of them.
fn off_observed(values: &[f64], threshold: f64, op: Op) -> f64 {
    let same = |value: f64| (value - threshold).abs() <= 1e-13 * threshold.abs();
    let beyond = values.iter().copied().filter(|&value| !same(value) && (value > threshold) == (op == Op::Gt));
    match beyond.min_by(|a, b| (a - threshold).abs().total_cmp(&(b - threshold).abs())) {
        Some(next) if values.iter().any(|&value| same(value)) => {
            stats::short_between(threshold.min(next), threshold.max(next))
        }
        _ => threshold,
    }
}

/// The table times `scale`, with short values and with its counts taken on the real rows.
fn tidy_table(problem: &Problem, lookup: &Arc<Lookup>, scale: f64) -> Lookup {
    let mut table = Lookup::clone(lookup);
    shorten_table(&mut table, scale);
    table.cells.iter_mut().for_each(|cell| cell.rows = 0);
    for key in keys(&table.axes, &problem.data, 0..problem.rows()).into_iter().flatten() {
        if let Ok(i) = table.cells.binary_search_by_key(&key, |cell| cell.key) {
            table.cells[i].rows += 1;
        }
    }
    // Only jittered rows fell in these, and the model file promises each cell's real rows.
    table.cells.retain(|cell| cell.rows > 0);
    table
}
