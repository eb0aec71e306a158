//! One sweep of backfitting, from the sums of one pass.
//!
//! Each effect in turn is fitted to what the others leave of all rows. The pass saw the effects before it in the sweep as
//! they were, so the sample tells how their changes have moved its gradient since.

use super::coefficients::{linear_of, set_linear};
use super::effects::PassEffect;
use super::features;
use super::tally::{Evaluation, Review, Subject};
use crate::effect::{Dependence, FittedShape, GridSums, Noise, Remainder, absorb};
use crate::eval::Tape;
use crate::formula::Formula;
use crate::model::{Feature, Model};
use crate::objective::{Derivatives, Response};
use crate::search::auto::{PassRules, Standing};
use crate::search::cross_fit::is_entity_table;
use crate::search::problem::Problem;
use crate::sorting::SortByNumber;
use crate::table::{Matrix, all_rows};
use crate::threads::each;
use crate::vector::add_scaled;

/// What every sweep of a fit reads.
pub(super) struct Backfit<'a> {
    sample: &'a Problem,
    subject: &'a Subject,
    rules: &'a PassRules<'a>,
    standing: &'a Standing,
    review: &'a Review,
    response: Response,
    dependence: Dependence,
}

/// A model after a sweep.
pub(super) struct Swept {
    pub model: Model,
    /// Those of the model, with any that have joined it.
    pub effects: Vec<PassEffect>,
    /// About how much the sweep takes off the loss of all rows.
    pub fall: f64,
}

/// The sample in the course of a sweep.
struct SampleState {
    predictors: Matrix,
    /// As the pass saw them, and as they are now.
    at_pass: Derivatives,
    now: Derivatives,
    /// The curvature of all rows over that of the sample.
    growth: f64,
}

/// An effect with its sums on all rows, one for each of its layouts.
struct Summed<'a> {
    effect: &'a PassEffect,
    sums: &'a [GridSums],
}

/// The best values of an effect.
struct Refitted {
    fitted: FittedShape,
    /// The nats that it saves after its price.
    saving: f64,
}

impl<'a> Backfit<'a> {
    pub fn new(
        sample: &'a Problem,
        subject: &'a Subject,
        rules: &'a PassRules<'a>,
        standing: &'a Standing,
        review: &'a Review,
    ) -> Self {
        let response = sample.response(&all_rows(sample.rows()));
        let dependence = Dependence::new(&sample.schema, &sample.data, &sample.units);
        Self { sample, subject, rules, standing, review, response, dependence }
    }

    /// Fits each of the model's `effects` anew, and adds the others that pay their price. `sums` has those of each of their
    /// layouts in turn. Every effect goes only this `share` of the way.
    pub fn sweep(&self, model: &Model, effects: &[PassEffect], mut sums: &[GridSums], share: f64) -> Swept {
        let mut members = Vec::new();
        let mut candidates = Vec::new();
        for effect in effects {
            let (of_effect, rest) = sums.split_at(effect.layouts(model).len());
            sums = rest;
            let list = if effect.feature.is_some() { &mut members } else { &mut candidates };
            list.push(Summed { effect, sums: of_effect });
        }

        let mut swept = Swept { model: model.clone(), effects: Vec::new(), fall: 0.0 };
        let mut state = self.start(model);
        for member in members {
            let refitted = self.refit(&swept.model, &member, &state, share);
            self.apply(&mut swept, member.effect, refitted, &mut state);
        }
        for candidate in self.promising(model, candidates) {
            let refitted = self.refit(&swept.model, &candidate, &state, share);
            if refitted.saving > 0.0 && self.rules.has_room(swept.model.features().len()) {
                self.apply(&mut swept, candidate.effect, refitted, &mut state);
            }
        }
        swept
    }

    fn start(&self, model: &Model) -> SampleState {
        let linear = linear_of(model);
        let predictors =
            Evaluation::new(&model.representation, linear, &self.sample.data, self.subject.clip).predictors;
        let exact = self.subject.objective.derivatives(&self.response, 0, predictors.clone());
        let growth = self.review.curvature / exact.hessians.values().iter().sum::<f64>();
        SampleState { at_pass: self.derivatives(&predictors), now: self.derivatives(&predictors), predictors, growth }
    }

    fn derivatives(&self, predictors: &Matrix) -> Derivatives {
        self.subject.objective.cautious_derivatives(&self.response, predictors.clone())
    }

    /// The candidates that would pay their price as the pass saw the rows, the best first.
    fn promising<'s>(&self, model: &Model, candidates: Vec<Summed<'s>>) -> Vec<Summed<'s>> {
        let saving = |candidate: &Summed| self.best_layout(model, candidate.effect, candidate.sums, 1.0).saving;
        let mut rated = each(candidates, |candidate| (saving(&candidate), candidate));
        rated.retain(|&(saving, _)| saving > 0.0);
        rated.sort_descending(|&(saving, _)| saving);
        rated.into_iter().map(|(_, candidate)| candidate).collect()
    }

    fn refit(&self, model: &Model, summed: &Summed, state: &SampleState, share: f64) -> Refitted {
        let effect = summed.effect;
        let mut sums = summed.sums.to_vec();
        for (sums, layout) in sums.iter_mut().zip(effect.summed(model)) {
            let [now, at_pass] = [&state.now, &state.at_pass].map(|rows| layout.sums(&self.sample.data, rows, None));
            sums.add_gradient(state.growth, &now);
            sums.add_gradient(-state.growth, &at_pass);
            sums.add_gradient(share - 1.0, &sums.clone());
        }
        let independent = self.best_layout(model, effect, &sums, 1.0);
        let design_effect = self.design_effect(effect, &independent.fitted, &state.now);
        if design_effect > 1.0 { self.best_layout(model, effect, &sums, design_effect) } else { independent }
    }

    fn best_layout(&self, model: &Model, effect: &PassEffect, sums: &[GridSums], design_effect: f64) -> Refitted {
        let dispersion = self.review.dispersion(&self.subject.objective);
        let noise = Noise { dispersion, design_effect };
        let prices = self.rules.shape_prices(self.standing);
        let mut refits = Vec::new();
        for (layout, sums) in effect.layouts(model).into_iter().zip(sums) {
            let fitted = layout.template.fit(sums, noise, prices, &self.sample.data);
            let saving = fitted.gain - self.rules.price(&layout.form, self.standing, design_effect);
            refits.push(Refitted { fitted, saving });
        }
        refits.into_iter().max_by(|a, b| a.saving.total_cmp(&b.saving)).expect("an effect has a layout")
    }

    /// More rows of the same entities and periods repeat more of the same errors. The entities' own table is meant to
    /// hold those errors.
    fn design_effect(&self, effect: &PassEffect, fitted: &FittedShape, derivatives: &Derivatives) -> f64 {
        let variables = effect.form.variables();
        let formula = with_factor(effect, fitted);
        if !self.dependence.bears_on(&variables) || is_entity_table(&formula, self.sample) {
            return 1.0;
        }
        let along = (0..self.sample.rows()).map(|row| derivatives.along(row, &effect.coefs));
        let (negative_gradients, curvatures): (Vec<f64>, Vec<f64>) =
            along.map(|(gradient, hessian)| (-gradient, hessian)).unzip();
        let remainder = Remainder { negative_gradients: &negative_gradients, curvatures: &curvatures };
        let mut values: Vec<f64> = Tape::default().column(&formula, &self.sample.data);
        for value in values.iter_mut().filter(|value| !value.is_finite()) {
            *value = 0.0;
        }
        let on_sample = self.dependence.effect(&variables, &remainder.centred(values), remainder);
        1.0 + (on_sample - 1.0) * self.review.rows as f64 / self.sample.rows() as f64
    }

    /// Puts the new values into the model, and follows them on the sample.
    fn apply(&self, swept: &mut Swept, effect: &PassEffect, refitted: Refitted, state: &mut SampleState) {
        let model = &mut swept.model;
        let formula = with_factor(effect, &refitted.fitted);
        let mut change = vec![refitted.fitted.constant; self.sample.rows()];
        let position = match effect.feature {
            Some(position) => {
                add_scaled(&mut change, -1.0, &self.values(model, position));
                features::replace(model, position, formula, self.sample);
                position
            }
            None => {
                // The sample may lack the rows that it changes.
                swept.fall += refitted.fitted.gain * self.review.dispersion(&self.subject.objective);
                features::add(model, formula, &effect.coefs, self.sample)
            }
        };
        add_scaled(&mut change, 1.0, &self.values(model, position));
        swept.effects.push(effect.as_feature(position));

        let mut linear = linear_of(model).clone();
        for (output, &coef) in effect.coefs.iter().enumerate() {
            linear.intercepts[output] += coef * refitted.fitted.constant;
            add_scaled(state.predictors.column_mut(output), coef, &change);
        }
        set_linear(model, linear);
        for (row, change) in change.iter().enumerate() {
            let (_, curvature) = state.now.along(row, &effect.coefs);
            swept.fall += 0.5 * state.growth * curvature * change * change;
        }
        state.now = self.derivatives(&state.predictors);
    }

    fn values(&self, model: &Model, feature: usize) -> Vec<f64> {
        let data = &self.sample.data;
        let features = &model.features()[feature..=feature];
        let (values, _) = Feature::values(features, data, 0..data.rows(), self.subject.clip, &mut Tape::default());
        values.column(0).to_vec()
    }
}

/// The feature, with short values.
fn with_factor(effect: &PassEffect, fitted: &FittedShape) -> Formula {
    let shape = absorb(&fitted.shape, 1.0).unwrap_or_else(|| fitted.shape.clone());
    Formula::product(effect.form.factor.clone().into_iter().chain([shape])).expect("it has a shape")
}
