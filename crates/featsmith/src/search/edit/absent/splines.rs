//! The slots of curves and surfaces that no new row falls in: those of a level, of one of a few whole
//! numbers, of a special value, and of a missing cell.

use super::completion::{Completed, DIGITS, MeanChange, ScaledLeaf, SlotOrigin};
use super::levels_present;
use crate::formula::{Formula, Node, Place, Side, Special, Spline};
use crate::table::{Data, Domain, Origin, Schema, stats};

/// What else bears on a spline.
#[derive(Clone, Copy)]
pub(super) struct SplineContext<'a> {
    pub data: &'a Data,
    /// Whether the new rows say nothing of any slot.
    pub is_idle: bool,
    /// Whether a level's curve must keep its shape, so that it keeps to the constraints.
    pub is_monotonic: bool,
}

/// One slot of a side that has room for the levels of both splines.
#[derive(Clone, Copy)]
struct SideSlot {
    /// Where it lies on the new side and on the old one.
    new: Place,
    old: Place,
    /// The new rows in it.
    rows: f64,
    is_kept: bool,
}

/// One value of the completed spline, by its slot on each side.
#[derive(Clone)]
struct SplineCell(Vec<SideSlot>);

impl SplineCell {
    fn is_kept(&self) -> bool {
        self.0.iter().any(|slot| slot.is_kept)
    }

    fn new_places(&self) -> Vec<Place> {
        self.0.iter().map(|slot| slot.new).collect()
    }

    fn old_places(&self) -> Vec<Place> {
        self.0.iter().map(|slot| slot.old).collect()
    }
}

/// A refitted spline beside the old one.
struct SplinePair<'a> {
    new: ScaledLeaf<'a, Spline>,
    old: ScaledLeaf<'a, Spline>,
}

impl SplinePair<'_> {
    fn new_effect(&self, cell: &SplineCell) -> f64 {
        self.new.coef * self.new.leaf.at(&cell.new_places())
    }

    fn old_effect(&self, cell: &SplineCell) -> f64 {
        self.old.coef * self.old.leaf.at(&cell.old_places())
    }

    fn change(&self, cell: &SplineCell) -> f64 {
        self.new_effect(cell) - self.old_effect(cell)
    }

    /// The new rows in a cell. One that lies between the new spline's slots has none.
    fn new_rows(&self, cell: &SplineCell) -> u32 {
        let places = cell.new_places();
        let is_slot = places.iter().all(|&place| is_on_slot(place));
        if is_slot { self.new.leaf.rows[nearest(self.new.leaf, &places)] } else { 0 }
    }

    /// The other levels' change at the same knot, since a surface can trade a whole curve with another feature.
    /// It is `None` unless the cell is kept on exactly one side.
    fn change_of_peers(&self, cell: &SplineCell, sides: &[Vec<SideSlot>]) -> Option<f64> {
        let kept_sides: Vec<usize> = (0..cell.0.len()).filter(|&side| cell.0[side].is_kept).collect();
        let [side] = kept_sides[..] else { return None };
        let mut peer = cell.clone();
        let mut mean = MeanChange::default();
        for &slot in sides[side].iter().filter(|slot| !slot.is_kept) {
            peer.0[side] = slot;
            mean.add(self.change(&peer), slot.rows);
        }
        Some(mean.value())
    }
}

/// The new spline with the old slots that it has no rows for, if there are any.
pub(super) fn complete(new: ScaledLeaf<Spline>, old: ScaledLeaf<Spline>, context: SplineContext) -> Option<Completed> {
    if new.leaf.sides.len() != old.leaf.sides.len() {
        return None;
    }
    let pair = SplinePair { new, old };
    let mut spline = Spline { sides: Vec::new(), values: Vec::new(), rows: Vec::new(), ..pair.new.leaf.clone() };
    let mut sides = Vec::new();
    let mut labels = Vec::new();
    for position in 0..pair.new.leaf.sides.len() {
        let (side, slots) = SidePair::new(&pair, position, context).widened()?;
        let kept = (0..slots.len()).filter(|&slot| slots[slot].is_kept);
        labels.extend(kept.map(|slot| format!("`{}`", side.label(slot, pair.new.schema))));
        spline.sides.push(side);
        sides.push(slots);
    }
    if context.is_idle {
        labels = vec!["every value".to_owned()];
    } else if labels.is_empty() {
        return None;
    }

    let cells = cells(&spline, &sides);
    let mut overall = MeanChange::default();
    for cell in cells.iter().filter(|cell| !cell.is_kept()) {
        overall.add(pair.change(cell), pair.new_rows(cell).into());
    }
    let mut origins = Vec::new();
    for cell in &cells {
        if cell.is_kept() {
            let of_peers = if context.is_monotonic { None } else { pair.change_of_peers(cell, &sides) };
            let drift = of_peers.unwrap_or(overall.value());
            let slot = nearest(pair.old.leaf, &cell.old_places());
            spline.values.push(stats::round_digits(pair.old_effect(cell) + drift, DIGITS));
            spline.rows.push(pair.old.leaf.rows[slot]);
            origins.push(SlotOrigin::Old(slot));
        } else {
            let slot = nearest(pair.new.leaf, &cell.new_places());
            spline.values.push(pair.new_effect(cell));
            spline.rows.push(pair.new_rows(cell));
            origins.push(SlotOrigin::New(slot));
        }
    }
    Some(Completed { leaf: Formula::spline(spline), origins, labels })
}

/// The cells of a spline whose sides have these slots, in the order of its values.
fn cells(spline: &Spline, sides: &[Vec<SideSlot>]) -> Vec<SplineCell> {
    let count: usize = sides.iter().map(Vec::len).product();
    let mut cells = Vec::new();
    for position in 0..count {
        let slots = spline.slots(position).into_iter().zip(sides).map(|(slot, side)| side[slot]);
        cells.push(SplineCell(slots.collect()));
    }
    cells
}

/// One side of a spline, with the training rows in each of its slots.
struct CountedSide<'a> {
    side: &'a Side,
    rows: Vec<f64>,
    schema: &'a Schema,
}

impl<'a> CountedSide<'a> {
    fn new(spline: &ScaledLeaf<'a, Spline>, position: usize) -> Self {
        Self { side: &spline.leaf.sides[position], rows: rows_along(spline.leaf, position), schema: spline.schema }
    }
}

/// The same side of the new spline and of the old one.
struct SidePair<'a> {
    new: CountedSide<'a>,
    old: CountedSide<'a>,
    context: SplineContext<'a>,
}

impl<'a> SidePair<'a> {
    fn new(splines: &SplinePair<'a>, position: usize, context: SplineContext<'a>) -> Self {
        Self { new: CountedSide::new(&splines.new, position), old: CountedSide::new(&splines.old, position), context }
    }

    /// That side of the completed spline, and its slots.
    fn widened(&self) -> Option<(Side, Vec<SideSlot>)> {
        let mut side = self.new.side.clone();
        let mut slots = match (&mut side, self.old.side) {
            (Side::Knots { quantity, knots, .. }, Side::Knots { quantity: old_quantity, knots: old_knots, .. }) => {
                self.widen_knots(quantity, knots, old_quantity, old_knots)
            }
            (Side::Levels { variable, codes }, Side::Levels { variable: old_variable, codes: old_codes }) => {
                self.widen_levels(*variable, codes, *old_variable, old_codes)
            }
            _ => return None,
        };
        for (position, special) in (self.new.side.listed()..).zip(self.new.side.specials()) {
            slots.push(self.special_slot(position, special));
        }
        let lacks_missing = self.new.rows.last() == Some(&0.0) && self.old.rows.last() != Some(&0.0);
        slots.push(self.slot(f64::NAN, f64::NAN, lacks_missing));
        Some((side, slots))
    }

    /// Gives `knots` the whole numbers that only the old rows had, and returns the slot of each knot.
    fn widen_knots(
        &self,
        quantity: &Formula,
        knots: &mut Vec<f64>,
        old_quantity: &Formula,
        old_knots: &[f64],
    ) -> Vec<SideSlot> {
        let present = few_values(quantity, self.new.schema);
        let were_few = !few_values(old_quantity, self.old.schema).is_empty();
        let mut absent = Vec::new();
        // A knot from other rows could break the order that a constraint asks for.
        if !present.is_empty() && were_few && !self.context.is_monotonic {
            for (&knot, &rows) in old_knots.iter().zip(&self.old.rows) {
                if rows > 0.0 && knot.fract() == 0.0 && !present.contains(&knot) {
                    absent.push(knot);
                }
            }
        }
        if self.context.is_idle {
            *knots = old_knots.to_vec();
        } else {
            add_knots(knots, &absent, present);
        }
        knots.iter().map(|&knot| self.slot(knot, knot, absent.contains(&knot))).collect()
    }

    /// Gives `codes` the old side's levels that no new row has, and returns the slot of each code.
    fn widen_levels(&self, variable: u32, codes: &mut Vec<u32>, old_variable: u32, old_codes: &[u32]) -> Vec<SideSlot> {
        let levels = levels_of(variable, self.new.schema);
        let old_levels = levels_of(old_variable, self.old.schema);
        let is_present = levels_present(variable, self.new.schema, self.context.data);
        let old_code = |code: u32| old_codes.iter().find(|&&old| old_levels[old as usize] == levels[code as usize]);
        let is_absent = |code: u32| !is_present[code as usize] && old_code(code).is_some();
        codes.extend((0..levels.len() as u32).filter(|&code| is_absent(code)));
        codes.sort_unstable();
        codes.dedup();
        let old_value = |code: u32| old_code(code).map_or(f64::NAN, |&code| code.into());
        codes.iter().map(|&code| self.slot(code.into(), old_value(code), is_absent(code))).collect()
    }

    /// The slot of a knot, level or missing cell that has these values on the new side and on the old one.
    fn slot(&self, new_value: f64, old_value: f64, is_absent: bool) -> SideSlot {
        let new = self.new.side.place(new_value, false);
        let old = self.old.side.place(old_value, false);
        let rows = if is_on_slot(new) { self.new.rows[nearest_slot(new)] } else { 0.0 };
        SideSlot { new, old, rows, is_kept: is_absent || self.context.is_idle }
    }

    /// The slot of the special value at this position of the new side.
    fn special_slot(&self, position: usize, special: &Special) -> SideSlot {
        let Self { new, old, context } = self;
        let is_same = |before: &Special| before.text(old.schema) == special.text(new.schema);
        let old_position = old.side.specials().iter().position(is_same).map(|rank| old.side.listed() + rank);
        let had_rows = old_position.is_some_and(|old_position| old.rows[old_position] > 0.0);
        let is_absent = new.rows[position] == 0.0 && had_rows;
        SideSlot {
            new: new.side.on_slot(position),
            old: old.side.on_slot(old_position.unwrap_or(old.side.size() - 1)),
            rows: new.rows[position],
            is_kept: is_absent || context.is_idle,
        }
    }
}

/// The values of a quantity that is a bare column of a few whole numbers, which are as good as levels.
fn few_values<'a>(quantity: &Formula, schema: &'a Schema) -> &'a [f64] {
    let [Node::Var(id)] = *quantity.nodes() else { return &[] };
    let Domain::Number { values, .. } = &schema.variable(id).domain else { return &[] };
    match schema.origin(id) {
        Origin::Given(_) | Origin::Past(..) | Origin::Related(..) => values,
        Origin::DatePart(..) | Origin::Tokens(_) => &[],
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
