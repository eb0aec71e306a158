//! The coefficients of a linear model on all rows: their Newton steps, and what each feature is worth.

use super::tally::{Review, Subject, Tally, Wants, inputs_by_output};
use crate::Result;
use crate::effect::ridge_share;
use crate::learner::Fitted;
use crate::linear::glm::{QuadraticModel, Ridge, coef_bounds};
use crate::linear::newton::{Newton, Wanted};
use crate::linear::{Linear, Statistics};
use crate::model::{Input, Model, Source};
use crate::table::Task;

/// The most steps, each of which takes a pass.
const NEWTON_STEPS: usize = 12;
/// A step that promises less than this share of the loss is the last.
const SETTLED: f64 = 1e-5;
/// The share of its curvature that an input must have to itself.
const DEPENDENCE: f64 = 1e-11;

/// Tallies a model on all rows, unless the fit has been stopped.
pub(super) type Pass<'a> = &'a dyn Fn(Subject) -> Result<Option<Tally>>;

/// Newton steps from a model with these `statistics`, within any `bounds` on each input's coefficient. It returns the
/// statistics from which the last step was taken.
pub(super) fn fit(
    model: &mut Model,
    subject: &Subject,
    statistics: Statistics,
    review: &Review,
    bounds: &[(f64, f64)],
    pass: Pass,
) -> Result<Statistics> {
    let start = linear_of(model).clone();
    let scaling = model.representation.scaling();
    let inputs = inputs_by_output(&start);
    let newton = Newton {
        ridges: &ridges(model, subject, &statistics, review),
        bounds: &coef_bounds(bounds, inputs.iter().map(Vec::as_slice)),
        steps: NEWTON_STEPS,
        settled: SETTLED,
        dependence: DEPENDENCE,
        is_quadratic: subject.objective.is_quadratic(),
        ..Newton::ONE_STEP
    };
    let evaluate = |coefs: &[f64], wanted: Wanted, _: &Statistics| {
        set_linear(model, with_coefs(&start, coefs).unscaled(&scaling));
        let wants = Wants { derivatives: wanted == Wanted::Derivatives, ..Wants::default() };
        Ok(pass(subject.asking(model, wants))?.map(|tally| tally.statistics))
    };
    let minimum = newton.minimise::<_, crate::Error>(standardised_coefs(&start, &scaling), statistics, evaluate)?;
    set_linear(model, with_coefs(&start, &minimum.coefs).unscaled(&scaling));
    Ok(minimum.statistics)
}

/// The loss near a model with these `statistics`, by the coefficients of its standardised inputs.
pub(super) fn expansion(model: &Model, subject: &Subject, statistics: &Statistics, review: &Review) -> QuadraticModel {
    let linear = linear_of(model);
    let coefs = standardised_coefs(linear, &model.representation.scaling());
    let ridges = ridges(model, subject, statistics, review);
    QuadraticModel::new(inputs_by_output(linear), &coefs, statistics, &ridges)
}

/// The prior of a curve or table joins its coefficient, or the fit would undo its shrinkage.
fn ridges(model: &Model, subject: &Subject, statistics: &Statistics, review: &Review) -> Vec<f64> {
    let share = |input: &Input| match input.source {
        Source::Feature(feature) => ridge_share(&model.features()[feature].formula),
        Source::Raw(_) | Source::Score(_) => 0.0,
    };
    let ridge = Ridge {
        common: match subject.objective.task() {
            Task::Regression => 0.0,
            Task::Classification => Ridge::FOR_CLASSES * review.mean_weight(),
        },
        shares: model.representation.inputs.iter().map(share).collect(),
    };
    let inputs = inputs_by_output(linear_of(model));
    ridge.precisions(&inputs.iter().map(Vec::as_slice).enumerate().collect::<Vec<_>>(), statistics)
}

/// The coefficients on standardised inputs, in the order of [`inputs_by_output`].
fn standardised_coefs(linear: &Linear, scaling: &[(f64, f64)]) -> Vec<f64> {
    let mut by_output: Vec<Vec<f64>> = linear.intercepts.iter().map(|&intercept| vec![intercept]).collect();
    for term in &linear.terms {
        let (center, scale) = scaling[term.input];
        by_output[term.output][0] += term.coef * center;
        by_output[term.output].push(term.coef * scale);
    }
    by_output.concat()
}

/// A model with the terms of `pattern`, from coefficients in the order of [`inputs_by_output`].
fn with_coefs(pattern: &Linear, coefs: &[f64]) -> Linear {
    let mut linear = pattern.clone();
    let mut coefs = coefs.iter();
    for (output, intercept) in linear.intercepts.iter_mut().enumerate() {
        let slopes = linear.terms.iter_mut().filter(|term| term.output == output).map(|term| &mut term.coef);
        for (slot, &coef) in [intercept].into_iter().chain(slopes).zip(&mut coefs) {
            *slot = coef;
        }
    }
    linear
}

/// The learner of a model that has become a [`Subject`].
pub(super) fn linear_of(model: &Model) -> &Linear {
    model.linear().expect("only a linear model is tallied")
}

/// Makes it the model's learner, and the top of its ladder.
pub(super) fn set_linear(model: &mut Model, linear: Linear) {
    if let Some(top) = model.ladder.last_mut() {
        top.features = (0..model.representation.features.len()).collect();
        top.linear = linear.clone();
    }
    model.learner = Some(Fitted::Linear(linear));
}
