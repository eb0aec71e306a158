//! A linear model as a rating table: what each knot, level, cell, rule and closed form adds to the linear predictor.

use serde::{Deserialize, Serialize};

use super::{Model, Source};
use crate::Result;
use crate::formula::{Bins, Side, Slots};
use crate::objective::Link;
use crate::table::Schema;

/// Standard errors on the scale of the linear predictor, with the features taken as given.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Errors {
    /// Of each sum's intercept.
    pub bases: Vec<f64>,
    /// A feature, a sum, and the error of each of its [`Slots`] there or of its one coefficient.
    pub terms: Vec<(usize, usize, Vec<f64>)>,
}

impl Errors {
    /// Whether they are well formed and suit the model.
    pub fn fits(&self, model: &Model) -> bool {
        let are_sound = |errors: &[f64]| errors.iter().all(|error| error.is_finite() && *error >= 0.0);
        let suits = |(feature, _, errors): &(usize, usize, Vec<f64>)| {
            let slots = model.features().get(*feature).map(|own| own.formula.slots().filter(|own| own.0.are_effects()));
            slots.is_some_and(|slots| errors.len() == slots.map_or(1, |own| own.0.rows().len())) && are_sound(errors)
        };
        model.linear().is_some_and(|linear| linear.intercepts.len() == self.bases.len())
            && are_sound(&self.bases)
            && self.terms.iter().all(suits)
    }
}

/// A place on one axis of a feature.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum At {
    /// A knot, or one of a number's few values.
    Number(f64),
    /// A level, a range, or a word such as `missing`.
    Text(String),
}

/// One line of the rating table.
#[derive(Clone, Debug, Serialize)]
pub struct Line {
    /// The feature's name, or `base`.
    pub feature: String,
    /// Its formula; empty for the base.
    pub formula: String,
    /// For classes, the position of the one whose odds it is about.
    pub class: Option<usize>,
    /// A place on each axis; none for the base.
    pub at: Vec<At>,
    /// What it adds to the linear predictor.
    pub effect: f64,
    /// What that multiplies the prediction or the odds by, under any link but the identity.
    pub factor: Option<f64>,
    /// The standard error of `effect`, where it was measured.
    pub std_error: Option<f64>,
    /// The training rows there, or nearest to it, where they were counted.
    pub rows: Option<usize>,
}

impl Model {
    /// The standard error of each of a feature's slots in one sum, or else of its coefficient.
    pub fn errors_of(&self, feature: usize, output: usize) -> Option<Vec<f64>> {
        let errors = &self.errors.as_ref()?.terms.iter().find(|term| (term.0, term.1) == (feature, output))?.2;
        Some(match self.features()[feature].formula.slots() {
            Some((slots, _)) if !slots.are_effects() => {
                slots.values().iter().map(|own| own.abs() * errors[0]).collect()
            }
            _ => errors.clone(),
        })
    }

    /// For each sum, its base and then the lines of each input that it reads.
    pub fn effects(&self) -> Result<Vec<Line>> {
        let (linear, representation) = (self.require_stated_linear("a table of effects")?, &self.representation);
        let (names, mut lines) = (representation.input_names(&self.schema), Vec::new());
        for (output, &intercept) in linear.intercepts.iter().enumerate() {
            let line = |feature: &str, formula: &str, at, effect: f64, std_error, rows| Line {
                feature: feature.to_owned(),
                formula: formula.to_owned(),
                class: (!self.target.classes.is_empty()).then_some(if linear.link == Link::Logistic {
                    self.positive()
                } else {
                    output
                }),
                at,
                effect: effect + 0.0,
                factor: Some(effect.exp()).filter(|factor| linear.link != Link::Identity && factor.is_finite()),
                std_error,
                rows,
            };
            let error = self.errors.as_ref().map(|errors| errors.bases[output]);
            lines.push(line("base", "", Vec::new(), intercept, error, Some(self.evidence.rows)));
            for (input, name) in names.iter().enumerate() {
                let (coef, formula) = (linear.coefs(input)[output], self.input_formula(input));
                let (errors, nonzero) = match representation.inputs[input].source {
                    Source::Feature(own) if coef != 0.0 || linear.link != Link::Softmax => {
                        (self.errors_of(own, output), self.features()[own].nonzero_rows)
                    }
                    _ if coef == 0.0 => continue,
                    _ => (None, None),
                };
                let (text, error) = (formula.text(&self.schema), |slot: usize| Some(errors.as_ref()?[slot]));
                let Some((slots, _)) = formula.slots() else {
                    let is_rule = formula.is_condition();
                    let (at, rows) = if is_rule { ("true", nonzero) } else { ("per unit", Some(self.evidence.rows)) };
                    lines.push(line(name, &text, vec![At::Text(at.to_owned())], coef, error(0), rows));
                    continue;
                };
                for (slot, (value, rows)) in slots.values().into_iter().zip(slots.rows()).enumerate() {
                    let at = places(&slots, slot, &self.schema);
                    lines.push(line(name, &text, at, coef * value, error(slot), Some(rows as usize)));
                }
            }
        }
        Ok(lines)
    }
}

/// Where a slot lies on each axis.
fn places(slots: &Slots, slot: usize, schema: &Schema) -> Vec<At> {
    match slots {
        Slots::Spline(spline) => {
            let place = |(side, slot): (&Side, usize)| match side {
                Side::Knots { knots, .. } if slot < knots.len() => At::Number(knots[slot]),
                _ => At::Text(side.label(slot, schema)),
            };
            spline.sides.iter().zip(spline.slots(slot)).map(place).collect()
        }
        Slots::Table(table) => {
            let Some(cell) = table.cells.get(slot) else { return vec![At::Text("any other".to_owned())] };
            let place = |(axis, position): (&crate::formula::Axis, u32)| match &axis.bins {
                Bins::Values(values) if (position as usize) < values.len() => At::Number(values[position as usize]),
                _ => At::Text(axis.label(position, schema)),
            };
            table.axes.iter().zip(table.positions(cell.key)).map(place).collect()
        }
    }
}
