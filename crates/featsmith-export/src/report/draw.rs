//! Picks the drawing that suits a feature's form: a line, bars, a table or a map.

use featsmith::formula::{Cell, Formula, Node, Side, Slots, Special, Spline};
use featsmith::model::StandIn;
use featsmith::table::related::Statistic;
use featsmith::table::{Domain, stats};

use super::axis::{PlotAxis, name_of};
use super::drawing::{Drawing, Picture};
use super::effect::{FeatureEffect, value_at};
use super::heat::Heat;
use super::levels::{self, Level};
use super::words::{brief, percent};
use super::{line, surface, tokens};

/// `None` for a closed form that has no coefficient, and so no effect of its own.
pub fn draw(effect: &FeatureEffect) -> Option<Drawing> {
    if let Some(sum) = effect.feature().formula.token_sum() {
        return Some(tokens::draw(effect, sum));
    }
    let Some((slots, factor)) = effect.feature().formula.slots() else {
        return effect
            .model
            .coefs(effect.position)
            .map(|_| Drawing { caption: stand_ins_text(effect), ..of_closed_form(effect) });
    };
    let mut drawing = match &slots {
        Slots::Spline(spline) => of_spline(effect, spline, &slots),
        Slots::Bands(_) => of_levels(effect, &slots),
        Slots::Table(table) => {
            let mut drawing = of_levels(effect, &slots);
            if table.axes.len() > 1 {
                let text = |value| effect.terms.change(effect.of(value));
                let said = |cell: &Cell| {
                    let position = table.cells.binary_search_by_key(&cell.key, |known| known.key).ok()?;
                    Some(effect.terms.change(effect.dot_at(position as f64, effect.of(cell.value))?.effect))
                };
                let heat = Heat::showing(table, &effect.model.schema, &text, &|value| effect.of(value), &said);
                (drawing.picture, drawing.caption) = (Picture::Heat(heat), String::new());
            }
            drawing
        }
    };
    if effect.is_beside_own_effects() && effect.feature().formula.axes(&effect.model.schema).len() > 1 {
        drawing.caption = format!("This adds to its columns' own cards. {}", drawing.caption).trim().to_owned();
    }
    if let Some(factor) = factor {
        let opening = if factor.is_condition() { "where" } else { "for each unit of" };
        drawing.sentence = format!("{opening} {}, {}", factor.text(&effect.model.schema), drawing.sentence);
    }
    Some(drawing)
}

fn of_spline(effect: &FeatureEffect, spline: &Spline, slots: &Slots) -> Drawing {
    let axis = |side: usize| match &spline.sides[side] {
        Side::Knots { knots, .. } => Some(PlotAxis::new(effect.model, effect.position, side, stats::range(knots))),
        Side::Bands { .. } | Side::Levels { .. } => None,
    };
    match ([axis(0), (spline.sides.len() > 1).then(|| axis(1)).flatten()], spline.sides.len()) {
        ([None, None], _) => of_levels(effect, slots),
        ([Some(axis), _], 1) => {
            let margins = Spline { values: effect.margins(spline.values.len()), ..spline.clone() };
            let at = |x: f64| {
                let place = [spline.sides[0].place(x, false)];
                (effect.of(spline.at(&place)), margins.at(&place))
            };
            let knots = spline.sides[0].knots();
            let mut drawing = line::draw(&axis, effect, knots, &at);
            let apart = (knots.len()..spline.shown_slots(0)).map(|slot| {
                let special = spline.sides[0].special(slot).map(|special| special.text(&effect.model.schema));
                where_text(effect, special, effect.of(spline.values[slot]))
            });
            drawing.caption = apart.collect::<Vec<_>>().join(" ");
            drawing
        }
        (axes, _) => {
            let mut drawing = surface::draw(effect, spline, axes);
            drawing.caption = [drawing.caption, specials_of_surface(effect, spline)].join(" ").trim().to_owned();
            drawing
        }
    }
}

/// The effect of a `special` value, or else of a missing cell, as a sentence.
fn where_text(effect: &FeatureEffect, special: Option<String>, change: f64) -> String {
    let schema = &effect.model.schema;
    let is_of_rows = |id: u32| schema.origin(id).related().is_some_and(|of| of.aggregate.statistic != Statistic::Cell);
    let are_of_rows = effect.feature().formula.variables().into_iter().all(is_of_rows);
    let missing = if are_of_rows { "there is no such row" } else { "it is missing" };
    let place = special.map_or(missing.to_owned(), |special| special.replacen(" == ", " is ", 1));
    format!("Where {place}: {}.", effect.terms.change(change))
}

/// The average effect on the rows of each special value.
fn specials_of_surface(effect: &FeatureEffect, spline: &Spline) -> String {
    let mut sentences = Vec::new();
    for (position, side) in spline.sides.iter().enumerate() {
        for (slot, special) in (side.listed()..).zip(side.specials()) {
            let along = (0..spline.values.len()).filter(|&at| spline.slots(at)[position] == slot);
            let (values, rows): (Vec<f64>, Vec<f64>) =
                along.map(|at| (spline.values[at], f64::from(spline.rows[at]))).unzip();
            if rows.iter().any(|&rows| rows > 0.0) {
                let place = format!("{}, on average", special.text(&effect.model.schema));
                sentences.push(where_text(effect, Some(place), effect.of(stats::mean(&values, Some(&rows)))));
            }
        }
    }
    sentences.join(" ")
}

/// What a closed form or a rule makes of the special values and the missing cells that training had.
fn stand_ins_text(effect: &FeatureEffect) -> String {
    let feature = effect.feature();
    let schema = &effect.model.schema;
    let mut stand_ins = effect.model.stand_ins(&feature.formula, Some(feature));
    stand_ins.retain(|stand_in| stand_in.special.is_some() || schema.column_of(stand_in.variable).missing > 0);
    let sentence = |stand_in: &StandIn| match stand_in.value {
        Some(value) => {
            let special = stand_in.special.map(|value| Special { variable: stand_in.variable, value });
            where_text(effect, special.map(|special| special.text(schema)), effect.of(value))
        }
        None => format!("Here {}.", stand_in.short_reading),
    };
    stand_ins.iter().map(sentence).collect::<Vec<_>>().join(" ")
}

/// A bar for each slot that has rows.
fn of_levels(effect: &FeatureEffect, slots: &Slots) -> Drawing {
    let schema = &effect.model.schema;
    let values = slots.values();
    let rows = slots.rows();
    let margins = effect.margins(values.len());
    let total = rows.iter().map(|&rows| f64::from(rows)).sum::<f64>();
    let level = |slot: usize| Level {
        label: slots.labels(slot, schema).iter().map(|label| brief(label)).collect::<Vec<_>>().join(", "),
        effect: effect.of(values[slot]),
        margin: margins[slot],
        share: f64::from(rows[slot]) / total,
        dot: effect.dot_at(slot as f64, effect.of(values[slot])).filter(|_| !matches!(slots, Slots::Spline(_))),
    };
    let axes = effect.feature().formula.axes(schema);
    let name = axes.iter().map(|axis| name_of(axis, schema)).collect::<Vec<_>>().join(" and ");
    let is_ordered = matches!(slots, Slots::Bands(_))
        || axes.iter().flat_map(Formula::numbers).all(|id| schema.variable(id).levels().is_none());
    levels::draw(
        &name,
        (0..values.len()).filter(|&slot| rows[slot] > 0).map(level).collect(),
        is_ordered,
        &effect.terms,
    )
}

fn of_closed_form(effect: &FeatureEffect) -> Drawing {
    let feature = effect.feature();
    let schema = &effect.model.schema;
    let level = |label: String, place: f64, value: f64, share: f64| {
        let (change, margin) = effect.of_closed(value);
        Level { label, effect: change, margin, share, dot: effect.dot_at(place, change) }
    };
    if feature.formula.is_condition() {
        let share = effect.mean.clamp(0.0, 1.0);
        let levels =
            vec![level("holds".to_owned(), 1.0, 1.0, share), level("does not".to_owned(), 0.0, 0.0, 1.0 - share)];
        let sentence =
            format!("meeting this condition, as {} of rows do, {}", percent(share), effect.terms.phrase(effect.coef));
        return Drawing { sentence, ..levels::draw("", levels, true, &effect.terms) };
    }
    let axis = PlotAxis::new(effect.model, effect.position, 0, feature.range);
    let [Node::Var(id)] = *feature.formula.axes(schema)[0].nodes() else {
        return line::draw(&axis, effect, &[], &|value| effect.of_closed(value));
    };
    let value_at = |x: f64| value_at(effect.model, effect.position, id, x);
    match (&schema.variable(id).domain, &axis.spread.shares[..]) {
        (Domain::Number { values, .. }, &[first, .., last]) if values.len() == 2 => {
            let levels = values.iter().zip([first, last]).map(|(&x, share)| level(axis.text(x), x, value_at(x), share));
            levels::draw(&axis.name, levels.collect(), true, &effect.terms)
        }
        _ => line::draw(&axis, effect, &[], &|x| effect.of_closed(value_at(x))),
    }
}
