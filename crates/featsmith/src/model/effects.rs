//! A linear model as a rating table: what each knot, level, cell, rule and closed form adds to the linear predictor.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Model, SlotTotal, Source, StandIn};
use crate::Result;
use crate::formula::{Axis, Bins, Formula, Side, Slots, Special};
use crate::objective::Link;
use crate::options::Points;
use crate::table::{Schema, natural_key, stats};

/// Standard errors on the scale of the linear predictor, with the features taken as given.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Errors {
    /// Of each linear predictor's intercept.
    pub bases: Vec<f64>,
    /// A feature, a linear predictor, and the error of each of its [`Slots`] there or of its one coefficient.
    pub terms: Vec<(usize, usize, Vec<f64>)>,
}

impl Errors {
    /// Whether they are well formed and suit the model.
    pub fn is_valid(&self, model: &Model) -> bool {
        let suits = |(feature, _, errors): &(usize, usize, Vec<f64>)| {
            let feature = model.features().get(*feature);
            feature.is_some_and(|feature| errors.len() == estimates_in(&feature.formula)) && are_sound(errors)
        };
        model.linear().is_some_and(|linear| linear.intercepts.len() == self.bases.len())
            && are_sound(&self.bases)
            && self.terms.iter().all(suits)
    }
}

fn are_sound(errors: &[f64]) -> bool {
    errors.iter().all(|error| error.is_finite() && *error >= 0.0)
}

/// How many numbers were estimated for a feature: one for each slot where those are effects, or else its coefficient.
fn estimates_in(formula: &Formula) -> usize {
    match formula.slots() {
        Some((slots, _)) if slots.are_effects() => slots.rows().len(),
        _ => 1,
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
    /// Of a band or a level: the exposure of those rows, or else their weight. It is absent where it was not measured.
    pub exposure: Option<f64>,
    /// Their target for each unit of that, or their share of the class.
    pub observed: Option<f64>,
    /// Of a scorecard: the whole points that it adds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub points: Option<i64>,
    /// The special values that it is for, such as `months == -8`. They are no knots, and nothing lies between them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub special: Option<String>,
}

/// A line of one input, before it has a name and a class.
struct RatingEntry {
    places: Vec<At>,
    specials: Vec<Special>,
    effect: f64,
    std_error: Option<f64>,
    rows: Option<usize>,
    total: Option<SlotTotal>,
}

impl RatingEntry {
    fn new(place: &str, effect: f64, std_error: Option<f64>, rows: Option<usize>) -> Self {
        Self { places: vec![At::Text(place.to_owned())], specials: Vec::new(), effect, std_error, rows, total: None }
    }
}

/// Where a slot lies on one axis.
struct SlotPlace {
    place: At,
    /// The special value that it is for there.
    special: Option<Special>,
}

impl Model {
    /// The standard error of each of a feature's slots in one linear predictor, or else of its coefficient.
    pub fn errors_of(&self, feature: usize, output: usize) -> Option<Vec<f64>> {
        let terms = &self.errors.as_ref()?.terms;
        let (_, _, errors) = terms.iter().find(|&&(of, within, _)| of == feature && within == output)?;
        Some(match self.features()[feature].formula.slots() {
            Some((slots, _)) if !slots.are_effects() => {
                slots.values().iter().map(|value| value.abs() * errors[0]).collect()
            }
            _ => errors.clone(),
        })
    }

    /// For each linear predictor, its base and then the lines of each input that it reads.
    pub fn effects(&self) -> Result<Vec<Line>> {
        let linear = self.require_stated_linear("a table of effects")?;
        let names = self.representation.input_names(&self.schema);
        let mut lines = Vec::new();
        for (output, &intercept) in linear.intercepts.iter().enumerate() {
            let base = RatingEntry {
                places: Vec::new(),
                specials: Vec::new(),
                effect: intercept,
                std_error: self.errors.as_ref().map(|errors| errors.bases[output]),
                rows: Some(self.evidence.rows),
                total: None,
            };
            lines.push(self.line(base, "base", "", linear.link, output));
            for (input, name) in names.iter().enumerate() {
                let coef = linear.coefs(input)[output];
                let is_feature = matches!(self.representation.inputs[input].source, Source::Feature(_));
                if coef != 0.0 || (is_feature && linear.link != Link::Softmax) {
                    let formula = self.input_formula(input).text(&self.schema);
                    for entry in self.entries(input, output, coef) {
                        lines.push(self.line(entry, name, &formula, linear.link, output));
                    }
                }
            }
        }
        Ok(lines)
    }

    /// Gives an entry of one linear predictor its names, its class and its factor.
    fn line(&self, entry: RatingEntry, feature: &str, formula: &str, link: Link, output: usize) -> Line {
        let class = if link == Link::Logistic { self.positive() } else { output };
        // A round factor does not quite come back from its logarithm.
        let factor = stats::round_digits(entry.effect.exp(), 14);
        let points = |points: Points| {
            if entry.places.is_empty() { points.of_log_odds(entry.effect) } else { points.of_effect(entry.effect) }
        };
        let points = self.facts.points.map(|scale| points(scale) as i64);
        let share = entry.total.filter(|total| total.exposure > 0.0).map(|total| total.outcome / total.exposure);
        let observed = share.map(|share| if self.stated_sign() < 0.0 { 1.0 - share } else { share });
        let specials: Vec<String> = entry.specials.iter().map(|special| special.text(&self.schema)).collect();
        Line {
            feature: feature.to_owned(),
            formula: formula.to_owned(),
            class: self.target.task().is_classification().then_some(class),
            at: entry.places,
            effect: entry.effect + 0.0,
            factor: (link != Link::Identity && factor.is_finite()).then_some(factor),
            std_error: entry.std_error,
            rows: entry.rows,
            exposure: entry.total.map(|total| stats::round_digits(total.exposure, 6)),
            observed: observed.map(|observed| stats::round_digits(observed, 4)),
            points,
            special: (!specials.is_empty()).then(|| specials.join(" and ")),
        }
    }

    /// The lines of an input that has this coefficient in one linear predictor.
    fn entries(&self, input: usize, output: usize, coef: f64) -> Vec<RatingEntry> {
        let formula = self.input_formula(input);
        let (feature, errors) = match self.representation.inputs[input].source {
            Source::Feature(position) => (Some(&self.features()[position]), self.errors_of(position, output)),
            _ => (None, None),
        };
        let error = |slot: usize| Some(errors.as_ref()?[slot]);
        let mut entries = Vec::new();
        if let Some((slots, _)) = formula.slots() {
            for (slot, (value, rows)) in slots.values().into_iter().zip(slots.rows()).enumerate() {
                let mut places = Vec::new();
                let mut specials = Vec::new();
                for SlotPlace { place, special } in places_of(&slots, slot, &self.schema) {
                    places.push(place);
                    specials.extend(special);
                }
                entries.push(RatingEntry {
                    places,
                    specials,
                    effect: coef * value,
                    std_error: error(slot),
                    rows: Some(rows as usize),
                    total: feature.and_then(|feature| feature.totals.get(slot).copied()),
                });
            }
            if let Slots::Table(table) = &slots
                && table.has_category()
            {
                in_natural_order(&mut entries[..table.cells.len()]);
            }
        } else if let Some(sum) = formula.token_sum() {
            let tokens = &sum.vocabulary(&self.schema).tokens;
            let entry = |token: usize| {
                RatingEntry::new(&tokens[token], coef * sum.values[token], None, Some(sum.rows[token] as usize))
            };
            entries.extend(sum.strongest().into_iter().map(entry));
        } else if formula.is_condition() {
            entries.push(RatingEntry::new("true", coef, error(0), feature.and_then(|feature| feature.nonzero_rows)));
        } else {
            entries.push(RatingEntry::new("per unit", coef, error(0), Some(self.evidence.rows)));
        }
        let stand_ins = self.stand_ins(&formula, feature).into_iter();
        entries.extend(stand_ins.map(|stand_in| self.stand_in_entry(&stand_in, coef, error(0))));
        entries
    }

    /// The effect of a cell that holds no number. If that depends on other cells, the line only says how to read it.
    fn stand_in_entry(&self, stand_in: &StandIn, coef: f64, coef_error: Option<f64>) -> RatingEntry {
        let variable = stand_in.variable;
        let specials = stand_in.special.map(|value| Special { variable, value }).into_iter().collect();
        let rows = stand_in.special.is_none().then(|| self.schema.column_of(variable).missing);
        let Some(value) = stand_in.value else {
            return RatingEntry { specials, ..RatingEntry::new(&stand_in.reading, 0.0, None, rows) };
        };
        let place = stand_in.special.map_or(At::Text("missing".to_owned()), At::Number);
        let std_error = coef_error.map(|error| error * value.abs());
        RatingEntry { places: vec![place], specials, effect: coef * value, std_error, rows, total: None }
    }
}

/// Sorts the levels of a table of one category as people do: `A2` before `A10`, and a missing cell last.
fn in_natural_order(entries: &mut [RatingEntry]) {
    let key = |entry: &RatingEntry| {
        let [At::Text(level)] = &entry.places[..] else { return None };
        Some((level == "missing", natural_key(level)))
    };
    if entries.iter().all(|entry| key(entry).is_some()) {
        entries.sort_by_cached_key(key);
    }
}

/// Where a slot lies on each axis.
fn places_of(slots: &Slots, slot: usize, schema: &Schema) -> Vec<SlotPlace> {
    match slots {
        Slots::Spline(spline) => {
            spline.sides.iter().zip(spline.slots(slot)).map(|(side, slot)| place_on_side(side, slot, schema)).collect()
        }
        Slots::Bands(bands) => {
            let runs = bands.sides.iter().zip(&bands.patches[slot].0);
            let place = |(label, (side, run)): (String, (&Side, &Range<usize>))| match side.special(run.start) {
                Some(_) if run.len() == 1 => place_on_side(side, run.start, schema),
                _ => SlotPlace { place: At::Text(label), special: None },
            };
            bands.patch_labels(slot, schema).into_iter().zip(runs).map(place).collect()
        }
        Slots::Table(table) => {
            let Some(cell) = table.cells.get(slot) else {
                return vec![SlotPlace { place: At::Text("any other".to_owned()), special: None }];
            };
            let positions = table.axes.iter().zip(table.positions(cell.key));
            positions.map(|(axis, position)| place_on_axis(axis, position, schema)).collect()
        }
    }
}

fn place_on_side(side: &Side, slot: usize, schema: &Schema) -> SlotPlace {
    let special = side.special(slot);
    let place = match (side, special) {
        (Side::Knots { quantity, .. } | Side::Bands { quantity, .. }, Some(special)) if quantity.size() == 1 => {
            At::Number(special.value)
        }
        (Side::Knots { knots, .. }, _) if slot < knots.len() => At::Number(knots[slot]),
        _ => At::Text(side.label(slot, schema)),
    };
    SlotPlace { place, special }
}

fn place_on_axis(axis: &Axis, position: u32, schema: &Schema) -> SlotPlace {
    let special = axis.special_value(position).map(|value| Special { variable: axis.variable, value });
    let place = match (&axis.bins, &special) {
        (_, Some(special)) => At::Number(special.value),
        (Bins::Values(values), _) if (position as usize) < values.len() => At::Number(values[position as usize]),
        _ => At::Text(axis.label(position, schema)),
    };
    SlotPlace { place, special }
}
