//! Adds, replaces, drops and reorders the features of a finished model, whose inputs are just its features.

use super::coefficients::{linear_of, set_linear};
use crate::effect::absorb;
use crate::formula::Formula;
use crate::linear::{Linear, Term};
use crate::model::{Design, Feature, Input, Model, Representation, Source, View};
use crate::search::problem::Problem;
use crate::sorting::SortByNumber;

/// Gives the feature at `position` another formula, with its median, range and scale on the `sample`.
pub(super) fn replace(model: &mut Model, position: usize, formula: Formula, sample: &Problem) {
    let (feature, input) = learned(formula, position, sample);
    let old = &model.representation.features[position];
    let totals = old.totals.clone();
    model.representation.features[position] =
        Feature { importance: old.importance, islands: old.islands, totals, ..feature };
    model.representation.inputs[position] = input;
}

/// Adds a feature with these coefficients, on a rung of its own. It returns the feature's position.
pub(super) fn add(model: &mut Model, formula: Formula, coefs: &[f64], sample: &Problem) -> usize {
    let position = model.features().len();
    let (feature, input) = learned(formula, position, sample);
    let islands = (model.evidence.islands > 0).then_some(0);
    model.representation.features.push(Feature { islands, ..feature });
    model.representation.inputs.push(input);
    model.ladder.extend(model.ladder.last().cloned());
    let mut linear = linear_of(model).clone();
    for (output, &coef) in coefs.iter().enumerate().filter(|&(_, &coef)| coef != 0.0) {
        linear.terms.push(Term { input: position, output, coef });
    }
    set_linear(model, linear);
    position
}

fn learned(formula: Formula, position: usize, sample: &Problem) -> (Feature, Input) {
    let design = Design::new(vec![formula], View::FEATURES);
    let (mut alone, _) = Representation::learn(&design, &[], &sample.schema, &sample.data, sample.weights.as_deref());
    (alone.features.remove(0), Input { source: Source::Feature(position), ..alone.inputs.remove(0) })
}

/// Keeps the features at these positions, in this order. `linear` is the new model, on the old positions. A smaller
/// model that has lost a feature leaves the ladder.
pub(super) fn keep(model: &mut Model, positions: &[usize], linear: &Linear) {
    let old = model.representation.clone();
    model.representation.features = positions.iter().map(|&position| old.features[position].clone()).collect();
    let renumbered = |(new, &position): (usize, &usize)| Input { source: Source::Feature(new), ..old.inputs[position] };
    model.representation.inputs = positions.iter().enumerate().map(renumbered).collect();

    let top = model.ladder.pop();
    let is_whole = |features: &[usize]| features.iter().all(|feature| positions.contains(feature));
    model.ladder.retain(|rung| rung.features.len() < positions.len() && is_whole(&rung.features));
    for rung in &mut model.ladder {
        rung.reorder(positions);
    }
    model.ladder.extend(top);
    set_linear(model, linear.reordered(positions));
}

/// Multiplies each curve, surface and table by its coefficient, so that its values are effects as they stand.
pub(super) fn absorb_coefs(model: &mut Model, sample: &Problem) {
    let sign = sample.decision.sign();
    let mut linear = linear_of(model).clone();
    for term in &mut linear.terms {
        let is_only_term = linear_of(model).terms.iter().filter(|other| other.input == term.input).count() == 1;
        if is_only_term && let Some(scaled) = absorb(&model.features()[term.input].formula, sign * term.coef) {
            replace(model, term.input, scaled, sample);
            term.coef = sign;
        }
    }
    set_linear(model, linear);
}

/// Gives the features these shares of importance, puts the most important first, and names them anew.
pub(super) fn rank(model: &mut Model, gains: &[f64]) {
    let linear = linear_of(model).clone();
    model.representation.share_importance(gains);
    let mut order: Vec<usize> = (0..gains.len()).collect();
    order.sort_descending(|&position| model.features()[position].importance);
    keep(model, &order, &linear);
    model.representation.name_features(&model.schema, &model.target.name, Vec::new(), 0);
}
