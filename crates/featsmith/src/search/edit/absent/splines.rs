//! The slots of curves and surfaces that no new row falls in: those of a level, of one of a few whole
//! numbers, of a special value, and of a missing cell.

use super::{Completed, DIGITS, Mean, Origin, Scaled};
use crate::formula::{Formula, Node, Place, Side, Special, Spline};
use crate::table::{Data, Domain, Schema, stats};

/// What else bears on a spline.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub data: &'a Data,
    /// Whether the new rows say nothing of any slot.
    pub is_idle: bool,
    /// Whether a level's curve must keep its shape, so that it keeps to the constraints.
    pub is_monotonic: bool,
}

/// One slot of a side that has room for the levels of both splines.
#[derive(Clone, Copy)]
struct Slot {
    /// Where it lies on the new side and on the old one.
    new: Place,
    old: Place,
    /// The new rows in it.
    rows: f64,
    is_kept: bool,
}

/// The new spline with the old slots that it has no rows for, if there are any.
pub(super) fn complete(new: Scaled<Spline>, old: Scaled<Spline>, context: Context) -> Option<Completed> {
    if new.values.sides.len() != old.values.sides.len() {
        return None;
    }
    let mut spline = Spline { sides: Vec::new(), values: Vec::new(), rows: Vec::new(), ..*new.values };
    let (mut sides, mut labels) = (Vec::new(), Vec::new());
    for position in 0..new.values.sides.len() {
        let (side, slots) = widened(&new, &old, position, context)?;
        let kept = (0..slots.len()).filter(|&slot| slots[slot].is_kept);
        labels.extend(kept.map(|slot| format!("`{}`", side.label(slot, new.schema))));
        spline.sides.push(side);
        sides.push(slots);
    }
    if context.is_idle {
        labels = vec!["every value".to_owned()];
    } else if labels.is_empty() {
        return None;
    }

    let count: usize = sides.iter().map(Vec::len).product();
    let cells: Vec<Vec<Slot>> = (0..count)
        .map(|at| spline.slots(at).into_iter().zip(&sides).map(|(slot, side)| side[slot]).collect())
        .collect();
    let on_new = |cell: &[Slot]| cell.iter().map(|slot| slot.new).collect::<Vec<Place>>();
    let on_old = |cell: &[Slot]| cell.iter().map(|slot| slot.old).collect::<Vec<Place>>();
    let change = |cell: &[Slot]| new.coef * new.values.at(&on_new(cell)) - old.coef * old.values.at(&on_old(cell));
    let is_kept = |cell: &[Slot]| cell.iter().any(|slot| slot.is_kept);
    let new_rows = |cell: &[Slot]| {
        let is_slot = cell.iter().all(|slot| is_on_slot(slot.new));
        if is_slot { new.values.rows[nearest(new.values, &on_new(cell))] } else { 0 }
    };
    let mut overall = Mean::default();
    for cell in cells.iter().filter(|cell| !is_kept(cell)) {
        overall.add(change(cell), new_rows(cell).into());
    }
    // The other levels' change at the same knot, since a surface can trade a whole curve with another feature.
    let drift = |cell: &[Slot]| {
        let kept: Vec<usize> = (0..cell.len()).filter(|&side| cell[side].is_kept).collect();
        let ([side], false) = (&kept[..], context.is_monotonic) else { return overall.value() };
        let (mut peer, mut mean) = (cell.to_vec(), Mean::default());
        for &slot in sides[*side].iter().filter(|slot| !slot.is_kept) {
            peer[*side] = slot;
            mean.add(change(&peer), slot.rows);
        }
        mean.value()
    };

    let mut origins = Vec::new();
    for cell in &cells {
        if is_kept(cell) {
            let (places, slot) = (on_old(cell), nearest(old.values, &on_old(cell)));
            spline.values.push(stats::round_digits(old.coef * old.values.at(&places) + drift(cell), DIGITS));
            spline.rows.push(old.values.rows[slot]);
            origins.push(Origin::Old(slot));
        } else {
            let slot = nearest(new.values, &on_new(cell));
            spline.values.push(new.coef * new.values.at(&on_new(cell)));
            spline.rows.push(new_rows(cell));
            origins.push(Origin::New(slot));
        }
    }
    Some(Completed { leaf: Formula::spline(spline), origins, labels })
}

/// One side of the completed spline, and its slots.
fn widened(new: &Scaled<Spline>, old: &Scaled<Spline>, position: usize, context: Context) -> Option<(Side, Vec<Slot>)> {
    let (new_side, old_side) = (&new.values.sides[position], &old.values.sides[position]);
    let (new_rows, old_rows) = (rows_along(new.values, position), rows_along(old.values, position));
    let slot = |new_value: f64, old_value: f64, is_absent: bool| {
        let (new, old) = (new_side.place(new_value, false), old_side.place(old_value, false));
        let rows = if is_on_slot(new) { new_rows[nearest_slot(new)] } else { 0.0 };
        Slot { new, old, rows, is_kept: is_absent || context.is_idle }
    };
    let mut side = new_side.clone();
    let mut slots: Vec<Slot> = match (&mut side, old_side) {
        (Side::Knots { quantity, knots, .. }, Side::Knots { quantity: old_quantity, knots: earlier, .. }) => {
            let present = few_values(quantity, new.schema);
            let mut absent = Vec::new();
            // A knot from other rows could break the order that a constraint asks for.
            if !present.is_empty() && !few_values(old_quantity, old.schema).is_empty() && !context.is_monotonic {
                let had_rows = earlier.iter().zip(&old_rows).filter(|(_, rows)| **rows > 0.0).map(|(knot, _)| *knot);
                absent.extend(had_rows.filter(|knot| knot.fract() == 0.0 && !present.contains(knot)));
            }
            if context.is_idle {
                knots.clone_from(earlier);
            } else {
                add_knots(knots, &absent, present);
            }
            knots.iter().map(|&knot| slot(knot, knot, absent.contains(&knot))).collect()
        }
        (Side::Levels { variable, codes }, Side::Levels { variable: old_variable, codes: old_codes }) => {
            let (levels, old_levels) = (levels_of(*variable, new.schema), levels_of(*old_variable, old.schema));
            let is_present = levels_present(*variable, levels.len(), context.data);
            let old_code = |code: u32| old_codes.iter().find(|&&old| old_levels[old as usize] == levels[code as usize]);
            let is_absent = |code: u32| !is_present[code as usize] && old_code(code).is_some();
            codes.extend((0..levels.len() as u32).filter(|&code| is_absent(code)));
            codes.sort_unstable();
            codes.dedup();
            let before = |code: u32| old_code(code).map_or(f64::NAN, |&code| code.into());
            codes.iter().map(|&code| slot(code.into(), before(code), is_absent(code))).collect()
        }
        _ => return None,
    };
    for (position, special) in (new_side.listed()..).zip(new_side.specials()) {
        let is_same = |before: &Special| before.text(old.schema) == special.text(new.schema);
        let old_position = old_side.specials().iter().position(is_same).map(|at| old_side.listed() + at);
        let is_absent = new_rows[position] == 0.0 && old_position.is_some_and(|at| old_rows[at] > 0.0);
        slots.push(Slot {
            new: new_side.on_slot(position),
            old: old_side.on_slot(old_position.unwrap_or(old_side.size() - 1)),
            rows: new_rows[position],
            is_kept: is_absent || context.is_idle,
        });
    }
    let lacks_missing = new_rows.last() == Some(&0.0) && old_rows.last() != Some(&0.0);
    slots.push(slot(f64::NAN, f64::NAN, lacks_missing));
    Some((side, slots))
}

/// The values of a quantity that is a bare column of a few whole numbers, which are as good as levels.
fn few_values<'a>(quantity: &Formula, schema: &'a Schema) -> &'a [f64] {
    let [Node::Var(id)] = *quantity.nodes() else { return &[] };
    let variable = schema.variable(id);
    match &variable.domain {
        Domain::Number { values, .. } if variable.part.is_none() => values,
        _ => &[],
    }
}

/// Adds a knot at each `absent` value, and at the `present` ones on either side, so that no fitted value changes.
fn add_knots(knots: &mut Vec<f64>, absent: &[f64], present: &[f64]) {
    for &value in absent {
        let (below, above) = present.split_at(present.partition_point(|&other| other < value));
        knots.push(value);
        knots.extend(below.last());
        knots.extend(above.first());
    }
    knots.sort_by(f64::total_cmp);
    knots.dedup();
}

fn levels_of(variable: u32, schema: &Schema) -> &[String] {
    schema.variable(variable).levels().unwrap_or_default()
}

/// Whether some row has each of a category's `count` levels.
pub(super) fn levels_present(variable: u32, count: usize, data: &Data) -> Vec<bool> {
    let mut is_present = vec![false; count];
    for &code in data.raw(variable) {
        if (0.0..count as f64).contains(&code) {
            is_present[code as usize] = true;
        }
    }
    is_present
}

/// The training rows in each slot of one side.
fn rows_along(spline: &Spline, side: usize) -> Vec<f64> {
    let mut rows = vec![0.0; spline.sides[side].size()];
    for (position, &count) in spline.rows.iter().enumerate() {
        rows[spline.slots(position)[side]] += f64::from(count);
    }
    rows
}

fn is_on_slot((_, share): Place) -> bool {
    share == 0.0 || share == 1.0
}

fn nearest_slot((slot, share): Place) -> usize {
    slot + usize::from(share > 0.5)
}

/// The position among a spline's values that is nearest to these places.
fn nearest(spline: &Spline, places: &[Place]) -> usize {
    spline.sides.iter().zip(places).fold(0, |position, (side, &place)| position * side.size() + nearest_slot(place))
}
