//! What one feature does to the prediction, as a picture and a sentence.

use std::sync::Arc;

use featsmith::eval::Tape;
use featsmith::formula::{Formula, Node, Side, Slots, Special, Spline};
use featsmith::model::{By, Feature, Model, Source, StandIn};
use featsmith::table::{Data, Domain, stats};

use super::axis::{Axis, name_of};
use super::bars::{Bars, Level};
use super::chart::Chart;
use super::heat::Heat;
use super::terms::Terms;
use super::words::{brief, capital, percent};
use super::{line, surface};

/// A band or a whisker reaches this many standard errors to each side.
pub const REACH: f64 = 2.0;

pub enum Picture {
    Chart(Chart),
    Bars(Bars),
    Heat(Heat),
}

/// A picture, with a sentence that lacks its capital and its full stop.
pub struct Drawing {
    pub picture: Picture,
    pub sentence: String,
    /// What the picture leaves out; often empty.
    pub caption: String,
}

/// A feature in the sum that it bears on most, or by its own values where the learner is not linear.
pub struct Effect<'a> {
    pub model: &'a Model,
    pub position: usize,
    pub terms: Terms,
    coef: f64,
    /// The feature's value whose effect is stated as none.
    center: f64,
    errors: Option<Vec<f64>>,
}

impl<'a> Effect<'a> {
    pub fn new(model: &'a Model, position: usize) -> Self {
        let input = model.representation.inputs.iter().position(|input| input.source == Source::Feature(position));
        let known = model.coefs(position).zip(model.explanation(By::Feature).ok()).zip(input);
        let Some(((coefs, explanation), input)) = known else {
            return Self { model, position, terms: Terms::new(model, None), coef: 1.0, center: 0.0, errors: None };
        };
        let output = (0..coefs.len()).max_by(|&a, &b| coefs[a].abs().total_cmp(&coefs[b].abs())).unwrap_or(0);
        let has_factor = matches!(model.features()[position].formula.slots(), Some((_, Some(_))));
        let (mut terms, mut coef, mut errors) =
            (Terms::new(model, Some(output)), coefs[output], model.errors_of(position, output));
        // Where it moves several classes, the odds against all others change by no one factor, but those of a pair do.
        if coefs.iter().filter(|&&coef| coef != 0.0).count() > 1 {
            let gap = |&other: &usize| (coef - coefs[other]).abs();
            let rival = (0..coefs.len()).max_by(|a, b| gap(a).total_cmp(&gap(b))).unwrap_or(0);
            terms.subject += &format!(" against “{}”", super::words::brief(&model.target.classes[rival]));
            (coef, errors) = (coef - coefs[rival], None);
        }
        Self { model, position, terms, coef, center: if has_factor { 0.0 } else { explanation.centers[input] }, errors }
    }

    fn feature(&self) -> &'a Feature {
        &self.model.features()[self.position]
    }

    /// The effect of one of the feature's values.
    pub fn of(&self, value: f64) -> f64 {
        self.coef * (value - self.center)
    }

    /// How far the band reaches on each side of each of so many slots.
    pub fn margins(&self, slots: usize) -> Vec<f64> {
        self.errors.as_ref().map_or(vec![0.0; slots], |errors| errors.iter().map(|error| REACH * error).collect())
    }

    /// The effect of a closed form's value, and its margin.
    fn of_closed(&self, value: f64) -> (f64, f64) {
        (self.of(value), self.margins(1)[0] * (value - self.center).abs())
    }

    /// `None` for a closed form that has no coefficient, and so no effect of its own.
    pub fn draw(&self) -> Option<Drawing> {
        let Some((slots, factor)) = self.feature().formula.slots() else {
            return self
                .model
                .coefs(self.position)
                .map(|_| Drawing { caption: self.stand_ins(), ..self.closed_form() });
        };
        let mut drawing = match &slots {
            Slots::Spline(spline) => self.spline(spline, &slots),
            Slots::Table(table) => {
                let mut drawing = self.levels(&slots);
                if table.axes.len() > 1 {
                    let text = |value| self.terms.change(self.of(value));
                    let heat = Heat::showing(table, &self.model.schema, &text, &|value| self.of(value));
                    (drawing.picture, drawing.caption) = (Picture::Heat(heat), String::new());
                }
                drawing
            }
        };
        if let Some(factor) = factor {
            let opening = if factor.is_condition() { "where" } else { "for each unit of" };
            drawing.sentence = format!("{opening} {}, {}", factor.text(&self.model.schema), drawing.sentence);
        }
        Some(drawing)
    }

    fn spline(&self, spline: &Spline, slots: &Slots) -> Drawing {
        let axis = |side: usize| match &spline.sides[side] {
            Side::Knots { knots, .. } => Some(Axis::new(self.model, self.position, side, stats::range(knots))),
            Side::Levels { .. } => None,
        };
        match ([axis(0), (spline.sides.len() > 1).then(|| axis(1)).flatten()], spline.sides.len()) {
            ([None, None], _) => self.levels(slots),
            ([Some(axis), _], 1) => {
                let margins = Spline { values: self.margins(spline.values.len()), ..spline.clone() };
                let at = |x: f64| {
                    let place = [spline.sides[0].place(x, false)];
                    (self.of(spline.at(&place)), margins.at(&place))
                };
                let knots = if let Side::Knots { knots, .. } = &spline.sides[0] { &knots[..] } else { &[] };
                let mut drawing = line::draw(&axis, &self.terms, knots, &at);
                let apart = (knots.len()..spline.shown_slots(0)).map(|slot| {
                    let special = spline.sides[0].special(slot).map(|special| special.text(&self.model.schema));
                    self.where_text(special, self.of(spline.values[slot]))
                });
                drawing.caption = apart.collect::<Vec<_>>().join(" ");
                drawing
            }
            (axes, _) => {
                let mut drawing = surface::draw(self, spline, axes);
                drawing.caption = [drawing.caption, self.specials_of_surface(spline)].join(" ").trim().to_owned();
                drawing
            }
        }
    }

    /// The effect of a `special` value, or else of a missing cell, as a sentence.
    fn where_text(&self, special: Option<String>, effect: f64) -> String {
        let place = special.map_or("it is missing".to_owned(), |special| special.replacen(" == ", " is ", 1));
        format!("Where {place}: {}.", self.terms.change(effect))
    }

    /// The average effect on the rows of each special value.
    fn specials_of_surface(&self, spline: &Spline) -> String {
        let mut sentences = Vec::new();
        for (position, side) in spline.sides.iter().enumerate() {
            for (slot, special) in (side.listed()..).zip(side.specials()) {
                let along = (0..spline.values.len()).filter(|&at| spline.slots(at)[position] == slot);
                let (values, rows): (Vec<f64>, Vec<f64>) =
                    along.map(|at| (spline.values[at], f64::from(spline.rows[at]))).unzip();
                if rows.iter().any(|&rows| rows > 0.0) {
                    let place = format!("{}, on average", special.text(&self.model.schema));
                    sentences.push(self.where_text(Some(place), self.of(stats::mean(&values, Some(&rows)))));
                }
            }
        }
        sentences.join(" ")
    }

    /// What a closed form or a rule makes of the special values and the missing cells that training had.
    fn stand_ins(&self) -> String {
        let (feature, schema) = (self.feature(), &self.model.schema);
        let mut stand_ins = self.model.stand_ins(&feature.formula, Some(feature));
        stand_ins.retain(|stand_in| stand_in.special.is_some() || schema.column_of(stand_in.variable).missing > 0);
        let sentence = |stand_in: &StandIn| match stand_in.value {
            Some(value) => {
                let special = stand_in.special.map(|value| Special { variable: stand_in.variable, value });
                self.where_text(special.map(|special| special.text(schema)), self.of(value))
            }
            None => format!("Here {}.", stand_in.reading),
        };
        stand_ins.iter().map(sentence).collect::<Vec<_>>().join(" ")
    }

    /// A bar for each slot that has rows.
    fn levels(&self, slots: &Slots) -> Drawing {
        let (schema, values, rows) = (&self.model.schema, slots.values(), slots.rows());
        let (margins, total) = (self.margins(values.len()), rows.iter().map(|&rows| f64::from(rows)).sum::<f64>());
        let label = |slot: usize| match slots {
            Slots::Spline(spline) => spline.labels(slot, schema),
            Slots::Table(table) => {
                let positions = table.cells.get(slot).map(|cell| table.positions(cell.key)).unwrap_or_default();
                table.axes.iter().zip(positions).map(|(axis, position)| axis.label(position, schema)).collect()
            }
        };
        let level = |slot: usize| Level {
            label: label(slot).iter().map(|label| brief(label)).collect::<Vec<_>>().join(", "),
            effect: self.of(values[slot]),
            margin: margins[slot],
            share: f64::from(rows[slot]) / total,
        };
        let axes = self.feature().formula.axes(schema);
        let name = axes.iter().map(|axis| name_of(axis, schema)).collect::<Vec<_>>().join(" and ");
        let is_ordered = axes.iter().flat_map(Formula::numbers).all(|id| schema.variable(id).levels().is_none());
        Bars::draw(
            &name,
            (0..values.len()).filter(|&slot| rows[slot] > 0).map(level).collect(),
            is_ordered,
            &self.terms,
        )
    }

    fn closed_form(&self) -> Drawing {
        let (feature, schema) = (self.feature(), &self.model.schema);
        let level = |label: String, value: f64, share: f64| {
            let (effect, margin) = self.of_closed(value);
            Level { label, effect, margin, share }
        };
        if feature.formula.is_condition() {
            let share = self.center.clamp(0.0, 1.0);
            let levels = vec![level("holds".to_owned(), 1.0, share), level("does not".to_owned(), 0.0, 1.0 - share)];
            let sentence =
                format!("meeting this condition, as {} of rows do, {}", percent(share), self.terms.phrase(self.coef));
            return Drawing { sentence, ..Bars::draw("", levels, true, &self.terms) };
        }
        let axis = Axis::new(self.model, self.position, 0, feature.range);
        let [Node::Var(id)] = *feature.formula.axes(schema)[0].nodes() else {
            return line::draw(&axis, &self.terms, &[], &|value| self.of_closed(value));
        };
        let value_at = |x: f64| {
            let mut columns = vec![Arc::default(); schema.variables.len()];
            columns[id as usize] = Arc::new(vec![x]);
            let (data, clip) = (Data::new(columns, 1, schema), self.model.options.clip);
            Feature::values(std::slice::from_ref(feature), &data, 0..1, clip, &mut Tape::default()).0.at(0, 0)
        };
        match (&schema.variable(id).domain, &axis.spread.shares[..]) {
            (Domain::Number { values, .. }, &[first, .., last]) if values.len() == 2 => {
                let levels =
                    values.iter().zip([first, last]).map(|(&x, share)| level(axis.text(x), value_at(x), share));
                Bars::draw(&axis.name, levels.collect(), true, &self.terms)
            }
            _ => line::draw(&axis, &self.terms, &[], &|x| self.of_closed(value_at(x))),
        }
    }
}

impl Drawing {
    /// The sentence, with its capital and its full stop.
    pub fn said(&self) -> String {
        if self.sentence.is_empty() { String::new() } else { capital(&self.sentence) + "." }
    }
}
