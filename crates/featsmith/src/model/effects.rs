//! A linear model as a rating table: what each knot, level, cell, rule and closed form adds to the linear predictor.

use serde::{Deserialize, Serialize};

use super::{Model, Source, StandIn};
use crate::Result;
use crate::formula::{Axis, Bins, Side, Slots, Special};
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
    /// A knot, a special value, or one of a number's few values.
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
    /// The special values that it is for, such as `months == -8`. They are no knots, and nothing lies between them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub special: Option<String>,
}

/// A line of one input, before it has a name and a class.
struct Entry {
    at: Vec<At>,
    specials: Vec<Special>,
    effect: f64,
    std_error: Option<f64>,
    rows: Option<usize>,
}

impl Entry {
    fn new(at: &str, effect: f64, std_error: Option<f64>, rows: Option<usize>) -> Self {
        Self { at: vec![At::Text(at.to_owned())], specials: Vec::new(), effect, std_error, rows }
    }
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
            let class = if linear.link == Link::Logistic { self.positive() } else { output };
            let line = |feature: &str, formula: &str, entry: Entry| {
                let specials: Vec<String> = entry.specials.iter().map(|special| special.text(&self.schema)).collect();
                Line {
                    feature: feature.to_owned(),
                    formula: formula.to_owned(),
                    class: (!self.target.classes.is_empty()).then_some(class),
                    at: entry.at,
                    effect: entry.effect + 0.0,
                    factor: Some(entry.effect.exp())
                        .filter(|factor| linear.link != Link::Identity && factor.is_finite()),
                    std_error: entry.std_error,
                    rows: entry.rows,
                    special: (!specials.is_empty()).then(|| specials.join(" and ")),
                }
            };
            let error = self.errors.as_ref().map(|errors| errors.bases[output]);
            let base = Entry { at: Vec::new(), ..Entry::new("", intercept, error, Some(self.evidence.rows)) };
            lines.push(line("base", "", base));
            for (input, name) in names.iter().enumerate() {
                let coef = linear.coefs(input)[output];
                let is_feature = matches!(representation.inputs[input].source, Source::Feature(_));
                if coef != 0.0 || (is_feature && linear.link != Link::Softmax) {
                    let text = self.input_formula(input).text(&self.schema);
                    lines.extend(self.entries(input, output, coef).into_iter().map(|entry| line(name, &text, entry)));
                }
            }
        }
        Ok(lines)
    }

    /// The lines of an input that has this coefficient in one sum.
    fn entries(&self, input: usize, output: usize, coef: f64) -> Vec<Entry> {
        let formula = self.input_formula(input);
        let (feature, errors) = match self.representation.inputs[input].source {
            Source::Feature(position) => (Some(&self.features()[position]), self.errors_of(position, output)),
            _ => (None, None),
        };
        let error = |slot: usize| Some(errors.as_ref()?[slot]);
        let mut entries = Vec::new();
        if let Some((slots, _)) = formula.slots() {
            for (slot, (value, rows)) in slots.values().into_iter().zip(slots.rows()).enumerate() {
                let (at, specials): (Vec<At>, Vec<_>) = places(&slots, slot, &self.schema).into_iter().unzip();
                let specials = specials.into_iter().flatten().collect();
                entries.push(Entry {
                    at,
                    specials,
                    effect: coef * value,
                    std_error: error(slot),
                    rows: Some(rows as usize),
                });
            }
        } else if formula.is_condition() {
            entries.push(Entry::new("true", coef, error(0), feature.and_then(|feature| feature.nonzero_rows)));
        } else {
            entries.push(Entry::new("per unit", coef, error(0), Some(self.evidence.rows)));
        }
        let stand_ins = self.stand_ins(&formula, feature).into_iter();
        entries.extend(stand_ins.map(|stand_in| self.stand_in_entry(&stand_in, coef, error(0))));
        entries
    }

    /// The effect of a cell that holds no number. If that depends on other cells, the line only says how to read it.
    fn stand_in_entry(&self, stand_in: &StandIn, coef: f64, coef_error: Option<f64>) -> Entry {
        let variable = stand_in.variable;
        let specials = stand_in.special.map(|value| Special { variable, value }).into_iter().collect();
        let rows = stand_in.special.is_none().then(|| self.schema.column_of(variable).missing);
        let Some(value) = stand_in.value else {
            return Entry { specials, ..Entry::new(&stand_in.reading, 0.0, None, rows) };
        };
        let at = stand_in.special.map_or(At::Text("missing".to_owned()), At::Number);
        let std_error = coef_error.map(|error| error * value.abs());
        Entry { at: vec![at], specials, effect: coef * value, std_error, rows }
    }
}

/// Where a slot lies on each axis, and the special value that it is for there.
fn places(slots: &Slots, slot: usize, schema: &Schema) -> Vec<(At, Option<Special>)> {
    match slots {
        Slots::Spline(spline) => {
            spline.sides.iter().zip(spline.slots(slot)).map(|(side, slot)| place_on_side(side, slot, schema)).collect()
        }
        Slots::Table(table) => {
            let Some(cell) = table.cells.get(slot) else { return vec![(At::Text("any other".to_owned()), None)] };
            let positions = table.axes.iter().zip(table.positions(cell.key));
            positions.map(|(axis, position)| place_on_axis(axis, position, schema)).collect()
        }
    }
}

fn place_on_side(side: &Side, slot: usize, schema: &Schema) -> (At, Option<Special>) {
    let special = side.special(slot);
    let at = match (side, special) {
        (Side::Knots { quantity, .. }, Some(special)) if quantity.size() == 1 => At::Number(special.value),
        (Side::Knots { knots, .. }, _) if slot < knots.len() => At::Number(knots[slot]),
        _ => At::Text(side.label(slot, schema)),
    };
    (at, special)
}

fn place_on_axis(axis: &Axis, position: u32, schema: &Schema) -> (At, Option<Special>) {
    match (&axis.bins, axis.special_value(position)) {
        (_, Some(value)) => (At::Number(value), Some(Special { variable: axis.variable, value })),
        (Bins::Values(values), _) if (position as usize) < values.len() => {
            (At::Number(values[position as usize]), None)
        }
        _ => (At::Text(axis.label(position, schema)), None),
    }
}
