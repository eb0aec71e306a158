//! A banded model, whose features are all bands or tables. Its effects are round numbers or whole points, and are stated
//! against a base row. So a prediction can be worked out by hand from its rating table.

use super::{Model, Source};
use crate::effect::absorb;
use crate::eval::Tape;
use crate::formula::Slots;
use crate::learner::Fitted;
use crate::linear::Linear;
use crate::objective::Link;
use crate::options::Points;
use crate::table::{Data, number_text, stats};
use crate::{Error, Result};

/// An intercept that adds may move by this share of the greatest effect to be short.
const INTERCEPT_SHIFT: f64 = 0.001;

impl Model {
    /// The scale of its points, or an error that says how to get one.
    pub fn require_points(&self) -> Result<Points> {
        let how = "this model has no points; refit it with points, such as 600, 50, 20";
        self.facts.points.ok_or_else(|| Error::Usage(how.to_owned()))
    }

    /// What its points mean, in a sentence.
    pub fn points_text(&self) -> Option<String> {
        let Points { score, odds, to_double } = self.facts.points?;
        let [score, odds, to_double] = [score, odds, to_double].map(number_text);
        let class = &self.target.classes[self.positive()];
        Some(format!(
            "At {score} points the odds against `{class}` are {odds} to 1, and each {to_double} more double them."
        ))
    }

    /// The slot of a feature that the base row of a banded model lies in.
    pub fn base_slot(&self, feature: usize) -> Option<usize> {
        let slots = self.features()[feature].formula.steps().filter(|_| self.facts.is_banded)?;
        let (values, rows) = (slots.values(), slots.rows());
        (0..values.len()).filter(|&slot| values[slot] == 0.0).max_by_key(|&slot| rows[slot])
    }

    /// Whether a model that says it is banded or has points can be so.
    pub(super) fn has_valid_bands(&self) -> bool {
        let is_stepped = || self.features().iter().all(|feature| feature.formula.steps().is_some());
        let is_banded = self.linear().is_some() && self.reads_features_in_order() && is_stepped();
        let takes_points = self.facts.is_banded && self.target.classes.len() == 2 && self.options.offset.is_none();
        (is_banded || !self.facts.is_banded)
            && self.facts.points.is_none_or(|points| takes_points && points.check().is_ok())
    }

    /// Makes the base of a banded model the one of these training rows whose slots are commonest.
    pub(crate) fn state_against_base_row(&mut self, data: &Data, weights: Option<&[f64]>) {
        if !self.facts.is_banded {
            return;
        }
        let all_slots: Vec<Slots> = self.features().iter().filter_map(|feature| feature.formula.steps()).collect();
        let mut commonness = vec![0.0; data.rows()];
        for slots in &all_slots {
            let of_rows = Tape::default().slots(slots, data);
            let mut totals = vec![0.0; slots.rows().len()];
            for (row, &slot) in of_rows.iter().enumerate() {
                totals[slot] += stats::weight(weights, row);
            }
            for (commonness, slot) in commonness.iter_mut().zip(of_rows) {
                *commonness += totals[slot].max(f64::MIN_POSITIVE).ln();
            }
        }
        let base_row = data.part(&[stats::greatest(&commonness, 1)[0] as u32]);
        for (feature, slots) in all_slots.iter().enumerate() {
            let values = slots.values();
            let base = values[Tape::default().slots(slots, &base_row)[0]];
            self.restate(feature, Vec::from_iter(values.iter().map(|value| value - base)), 1.0, base);
        }
        // Bands bound themselves, and a clamp would be no line of the rating table.
        self.limits.of_predictor = None;
        self.round_effects();
    }

    /// Makes the values of a banded model its effects as they stand, and rounds those and the intercepts.
    pub(crate) fn round_effects(&mut self) {
        let Some(link) = self.linear().map(|linear| linear.link).filter(|_| self.facts.is_banded) else { return };
        let mut greatest: f64 = 0.0;
        for feature in 0..self.features().len() {
            let Some(slots) = self.features()[feature].formula.steps() else { continue };
            let coef = self.coefs(feature).into_iter().flatten().find(|&coef| coef != 0.0).unwrap_or(0.0);
            let effects: Vec<f64> = slots.values().iter().map(|value| coef * value).collect();
            let rounded = self.rounded(&slots, &effects, link);
            greatest = rounded.iter().fold(greatest, |greatest, effect| greatest.max(effect.abs()));
            // The intercept takes up what rounding costs on average.
            let errors: Vec<f64> = effects.iter().zip(&rounded).map(|(effect, rounded)| effect - rounded).collect();
            let error = stats::mean(&errors, Some(&Vec::from_iter(slots.rows().into_iter().map(f64::from))));
            let scale = if coef == 0.0 { 1.0 } else { coef };
            self.restate(feature, rounded, scale, if error.is_finite() { error / scale } else { 0.0 });
        }

        let (sign, points) = (self.stated_sign(), self.facts.points);
        let Some(Fitted::Linear(linear)) = &mut self.learner else { return };
        for intercept in &mut linear.intercepts {
            let shift = INTERCEPT_SHIFT * greatest;
            *intercept = match points {
                Some(points) => sign * points.whole_log_odds(sign * *intercept),
                None if link == Link::Log => round_factor(*intercept, 4),
                None if shift > 0.0 => stats::short_between(*intercept - shift, *intercept + shift),
                None => *intercept,
            };
        }
        if let Some(top) = self.ladder.last_mut() {
            top.linear = linear.clone();
        }
    }

    /// Whole points, factors of three decimals, or else effects of a few digits.
    fn rounded(&self, slots: &Slots, effects: &[f64], link: Link) -> Vec<f64> {
        match self.facts.points {
            Some(points) => effects.iter().map(|&effect| points.whole_effect(effect)).collect(),
            None if link == Link::Log => {
                effects.iter().map(|&effect| round_factor(effect, 3 + usize::from(effect > 0.0))).collect()
            }
            None => absorb(&slots.with_values(effects), 1.0)
                .and_then(|short| short.steps())
                .map_or(effects.to_vec(), |short| short.values()),
        }
    }

    /// Gives a feature new `values`, where each old one is about `shift` plus the new one over `scale`.
    fn restate(&mut self, position: usize, values: Vec<f64>, scale: f64, shift: f64) {
        let follow = |linear: &mut Linear, input: usize| {
            for term in linear.terms.iter_mut().filter(|term| term.input == input) {
                linear.intercepts[term.output] += term.coef * shift;
                term.coef /= scale;
            }
        };
        if let Some(Fitted::Linear(linear)) = &mut self.learner {
            follow(linear, position);
        }
        for rung in &mut self.ladder {
            if let Some(input) = rung.features.iter().position(|&kept| kept == position) {
                follow(&mut rung.linear, input);
            }
        }
        if let Some(size) = self.plots.sizes.get_mut(position) {
            *size *= scale.abs();
        }

        let moved = |value: f64| scale * (value - shift);
        let feature = &mut self.representation.features[position];
        let Some(slots) = feature.formula.steps() else { return };
        feature.formula = slots.with_values(&values);
        feature.range = stats::range(&values);
        feature.median = moved(feature.median).clamp(feature.range.0, feature.range.1);
        feature.mean = feature.mean.map(moved);
        for input in self.representation.inputs.iter_mut().filter(|input| input.source == Source::Feature(position)) {
            input.center = moved(input.center);
            input.scale *= scale.abs();
        }
    }
}

/// The nearest effect whose exponential has so many digits.
fn round_factor(effect: f64, digits: usize) -> f64 {
    let rounded = stats::round_digits(effect.exp(), digits).ln();
    if rounded.is_finite() { rounded } else { effect }
}
