//! Changes to a fitted model that keep its parts in step: the learner, the ladder, the errors and the limits.

use crate::learner::Fitted;
use crate::linear::{Linear, Term};
use crate::model::{Feature, Model, Source};
use crate::table::stats;

/// A feature's coefficient in each of the learner's linear predictors, whichever class is positive.
pub(super) fn coefs_of(model: &Model, feature: usize) -> Vec<f64> {
    let outputs = model.linear().map_or(1, |linear| linear.intercepts.len());
    let stated = model.coefs(feature).unwrap_or_else(|| vec![0.0; outputs]);
    stated.into_iter().map(|coef| model.stated_sign() * coef).collect()
}

/// Replaces or removes the standard errors of a feature in one linear predictor, if the model has any errors.
pub(super) fn set_errors(model: &mut Model, feature: usize, output: usize, errors: Option<Vec<f64>>) {
    let Some(all) = &mut model.errors else { return };
    all.terms.retain(|&(other_feature, other_output, _)| other_feature != feature || other_output != output);
    if let Some(errors) = errors {
        all.terms.push((feature, output, errors));
    }
}

/// Calls `change` on the learner and on each smaller model, with the input that each feature is there.
pub(super) fn for_each_linear(model: &mut Model, mut change: impl FnMut(&mut Linear, &dyn Fn(usize) -> Option<usize>)) {
    if let Some(Fitted::Linear(linear)) = &mut model.learner {
        let inputs = &model.representation.inputs;
        change(linear, &|feature| inputs.iter().position(|input| input.source == Source::Feature(feature)));
    }
    for rung in &mut model.ladder {
        let features = &rung.features;
        change(&mut rung.linear, &|feature| features.iter().position(|&kept| kept == feature));
    }
}

pub(super) fn set_coef(linear: &mut Linear, input: usize, output: usize, coef: f64) {
    match linear.terms.iter_mut().find(|term| term.input == input && term.output == output) {
        Some(term) => term.coef = coef,
        None => linear.terms.push(Term { input, output, coef }),
    }
}

/// Restates a feature whose values have been multiplied by its coefficient `coef`, which thereby becomes 1.
pub(super) fn rescale(model: &mut Model, position: usize, output: usize, coef: f64) {
    for_each_linear(model, |linear, input_of| {
        let Some(input) = input_of(position) else { return };
        if coef == 0.0 {
            set_coef(linear, input, output, 1.0);
            return;
        }
        for term in linear.terms.iter_mut().filter(|term| term.input == input) {
            term.coef /= coef;
        }
    });
    let feature = &mut model.representation.features[position];
    let (least, greatest) = feature.range;
    feature.range = stats::range(&[coef * least, coef * greatest]);
    feature.median *= coef;
    feature.mean = feature.mean.map(|mean| coef * mean);
    for input in model.representation.inputs.iter_mut().filter(|input| input.source == Source::Feature(position)) {
        input.center *= coef;
        input.scale = if coef == 0.0 { 1.0 } else { input.scale * coef.abs() };
    }
}

/// Lets a feature take the values in a further range too, so that clipping does not undo what was kept.
pub(super) fn widen(model: &mut Model, old: &Model, position: usize, (further_least, further_greatest): (f64, f64)) {
    let coef = coefs_of(model, position)[0];
    let feature = &mut model.representation.features[position];
    let (least, greatest) = feature.range;
    let least = least.min(further_least);
    let greatest = greatest.max(further_greatest);
    feature.range = (least, greatest);
    feature.limits = Feature::new(feature.formula.clone(), feature.median, feature.range).limits;

    let Some((low, high)) = model.limits.of_predictor else { return };
    let mean = feature.mean.unwrap_or(feature.median);
    let (down, up) = stats::range(&[0.0, coef * (least - mean), coef * (greatest - mean)]);
    model.limits.of_predictor = Some((low + down, high + up));
    // A floor or a ceiling of the target stays, unless the old rows went beyond it.
    if let Some((floor, ceiling)) = &mut model.limits.of_target {
        let (old_floor, old_ceiling) = old.limits.in_force(true).unwrap_or((*floor, *ceiling));
        *floor = if *floor == low { low + down } else { floor.min(old_floor) };
        *ceiling = if *ceiling == high { high + up } else { ceiling.max(old_ceiling) };
    }
}
