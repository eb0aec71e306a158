//! A curve or a surface, as a leaf of a formula: values at knots, joined by straight lines.

use serde::{Deserialize, Serialize};

use super::{Formula, Node, Patch};
use crate::table::{Schema, Variable, stats};

/// One special value of one variable.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Special {
    /// The variable's number in the schema.
    pub variable: u32,
    /// The value.
    pub value: f64,
}

/// What a curve is a function of, or one of a surface's two arguments. It has a *slot* for each knot, band or level, then one
/// for each special value, and one more for all other rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    /// A number. Its last slot is for a row where it is undefined, or where a column of it is missing.
    Knots {
        /// A formula with no curve or surface in it.
        quantity: Formula,
        /// At least two, ascending.
        knots: Vec<f64>,
        /// Those of the quantity's variables. A row takes the slot of the first that it holds.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        specials: Vec<Special>,
        /// Whether an infinite quantity takes the last slot. Otherwise it lies on the outer knot.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        infinity_is_missing: bool,
    },
    /// A number in bands, each of which holds its lower edge. Its other slots are those of [`Side::Knots`].
    Bands {
        /// As in [`Side::Knots`].
        quantity: Formula,
        /// Ascending.
        edges: Vec<f64>,
        /// As in [`Side::Knots`].
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        specials: Vec<Special>,
    },
    /// A category. Its last slot is for a missing cell and for any level that is not listed.
    Levels {
        /// The variable's number in the schema.
        variable: u32,
        /// At least one level's code, ascending.
        codes: Vec<u32>,
    },
}

/// A place on a side: a slot, and the share of the way from it to the next.
pub type Place = (usize, f64);

impl Side {
    /// The side of a quantity with these knots.
    pub fn of_quantity(quantity: Formula, knots: Vec<f64>, schema: &Schema) -> Self {
        Self::Knots { specials: quantity.specials(schema), quantity, knots, infinity_is_missing: false }
    }

    /// The same side of a quantity, with these knots too.
    pub fn with_knots(mut self, further: &[f64]) -> Self {
        if let Self::Knots { knots, .. } = &mut self {
            *knots = stats::sorted(&[knots, further].concat());
            knots.dedup();
        }
        self
    }

    /// Those of a quantity. A category has none.
    pub fn knots(&self) -> &[f64] {
        if let Self::Knots { knots, .. } = self { knots } else { &[] }
    }

    /// The number of knots, bands or levels, whose slots come first.
    pub fn listed(&self) -> usize {
        match self {
            Self::Knots { knots, .. } => knots.len(),
            Self::Bands { edges, .. } => edges.len() + 1,
            Self::Levels { codes, .. } => codes.len(),
        }
    }

    /// The special values, whose slots come next.
    pub fn specials(&self) -> &[Special] {
        if let Self::Knots { specials, .. } | Self::Bands { specials, .. } = self { specials } else { &[] }
    }

    /// The special value of a slot, if it is for one.
    pub fn special(&self, slot: usize) -> Option<Special> {
        let position = slot.checked_sub(self.listed())?;
        self.specials().get(position).copied()
    }

    /// The number of slots.
    pub fn size(&self) -> usize {
        self.listed() + self.specials().len() + 1
    }

    /// The place of a slot itself.
    #[inline]
    pub fn on_slot(&self, slot: usize) -> Place {
        if slot + 1 == self.size() { (slot - 1, 1.0) } else { (slot, 0.0) }
    }

    /// What it is a function of. A category stands as its bare variable, which is for printing and not to evaluate.
    pub fn argument(&self) -> Formula {
        match self {
            Self::Knots { quantity, .. } | Self::Bands { quantity, .. } => quantity.clone(),
            Self::Levels { variable, .. } => Formula::variable(*variable),
        }
    }

    /// The place of a quantity's value or a level's code, which is NaN where missing. Beyond the outer knots, the
    /// share leaves the range from 0 to 1 only if it `extrapolates`.
    #[inline]
    pub fn place(&self, value: f64, extrapolates: bool) -> Place {
        let last = self.on_slot(self.size() - 1);
        match self {
            _ if value.is_nan() => last,
            Self::Levels { codes, .. } => {
                codes.binary_search_by(|&code| f64::from(code).total_cmp(&value)).map_or(last, |slot| (slot, 0.0))
            }
            Self::Bands { edges, .. } => (edges.partition_point(|&edge| edge <= value), 0.0),
            Self::Knots { infinity_is_missing: true, .. } if value.is_infinite() => last,
            Self::Knots { knots, .. } => {
                let slot = knots[1..knots.len() - 1].partition_point(|&knot| knot < value);
                Self::place_after(knots, slot, value, extrapolates && value.is_finite())
            }
        }
    }

    /// The slot that is nearest to a value or a level's code.
    pub fn nearest_slot(&self, value: f64) -> usize {
        let (slot, share) = self.place(value, false);
        slot + usize::from(share > 0.5)
    }

    /// The place of a number, given the count of inner knots below it.
    #[inline(always)]
    pub(crate) fn place_after(knots: &[f64], slot: usize, value: f64, extrapolates: bool) -> Place {
        let share = (value - knots[slot]) / (knots[slot + 1] - knots[slot]);
        (slot, if extrapolates { share } else { share.clamp(0.0, 1.0) })
    }

    fn is_valid(&self, schema: &Schema) -> bool {
        let ascend =
            |values: &[f64]| values.windows(2).all(|pair| pair[0] < pair[1] && (pair[1] - pair[0]).is_finite());
        let is_quantity = |quantity: &Formula| {
            quantity.splines().next().is_none()
                && quantity.is_valid(schema)
                && self.specials() == quantity.specials(schema)
        };
        match self {
            Self::Knots { quantity, knots, .. } => knots.len() > 1 && ascend(knots) && is_quantity(quantity),
            Self::Bands { quantity, edges, .. } => ascend(edges) && is_quantity(quantity),
            Self::Levels { variable, codes } => {
                let Some(levels) = schema.variables.get(*variable as usize).and_then(Variable::levels) else {
                    return false;
                };
                let are_known = codes.last().is_some_and(|&last| (last as usize) < levels.len());
                codes.is_sorted_by(|a, b| a < b) && are_known
            }
        }
    }
}

/// A curve of one side or a surface of two, frozen at fit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spline {
    /// One or two.
    pub sides: Vec<Side>,
    /// One for each slot, or pair of slots with the first side's most significant.
    pub values: Vec<f64>,
    /// The training rows nearest to each.
    pub rows: Vec<u32>,
    /// The precision of the prior on a factor of all values, as a share of the rows' own.
    #[serde(default)]
    pub shrinkage: f64,
    /// Whether it is level beyond its outer knots even without clipping, as a monotonic surface must be.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_level: bool,
    /// Of a curve: the two knots of each jump, which it keeps when it is fitted anew.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub jumps: Vec<[f64; 2]>,
    /// Of bands: which cells share a value.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub patches: Vec<Patch>,
    /// Whether those are the zones of a map, and not the cells of a grid.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub are_zones: bool,
}

impl Spline {
    /// `curve`, `surface`, `bands` or `zones`.
    pub fn name(&self) -> &'static str {
        match self.sides.len() {
            _ if self.are_zones => "zones",
            _ if self.is_banded() => "bands",
            1 => "curve",
            _ => "surface",
        }
    }

    /// The value at a place on each side.
    #[inline]
    pub fn at(&self, places: &[Place]) -> f64 {
        let between = |low: f64, high: f64, share: f64| if share == 1.0 { high } else { low + share * (high - low) };
        let along = |start: usize, (slot, share): Place| {
            between(self.values[start + slot], self.values[start + slot + 1], share)
        };
        match *places {
            [(slot, share), second] => {
                let stride = self.sides[1].size();
                between(along(slot * stride, second), along((slot + 1) * stride, second), share)
            }
            _ => along(0, places[0]),
        }
    }

    /// The slot on each side that a position among the values stands for.
    pub fn slots(&self, position: usize) -> Vec<usize> {
        match self.sides.get(1) {
            Some(second) => vec![position / second.size(), position % second.size()],
            None => vec![position],
        }
    }

    /// How far apart the values of two neighbouring slots of one of the `sides` stand.
    pub fn stride(sides: &[Side], side: usize) -> usize {
        sides[side + 1..].iter().map(Side::size).product()
    }

    /// The positions among the values of each two neighbouring knots of one of the `sides`, in ascending order.
    pub fn neighbours(sides: &[Side], side: usize) -> impl Iterator<Item = (usize, usize)> + use<> {
        let size = sides[side].size();
        let listed = sides[side].listed();
        let stride = Self::stride(sides, side);
        let value_count: usize = sides.iter().map(Side::size).product();
        let has_next = move |position: &usize| position / stride % size + 1 < listed;
        (0..value_count).filter(has_next).map(move |position| (position, position + stride))
    }

    /// The slots of a side that are worth showing: the last only if training rows fell there.
    pub fn shown_slots(&self, side: usize) -> usize {
        let last = self.sides[side].size() - 1;
        let has_rows_in_last = |position: usize| self.rows[position] > 0 && self.slots(position)[side] == last;
        last + usize::from((0..self.rows.len()).any(has_rows_in_last))
    }

    pub(super) fn is_valid(&self, schema: &Schema) -> bool {
        (1..=2).contains(&self.sides.len())
            && self.sides.iter().all(|side| side.is_valid(schema))
            && self.values.len() == self.cell_count()
            && self.has_valid_patches()
            && self.rows.len() == self.values.len()
            && self.values.iter().chain(self.jumps.as_flattened()).all(|value| value.is_finite())
    }
}

impl Formula {
    /// The variables that are read as numbers. A quantity is missing where one of them is.
    pub fn numbers(&self) -> impl Iterator<Item = u32> {
        self.nodes().iter().filter_map(|node| if let Node::Var(id) = node { Some(*id) } else { None })
    }

    /// The special values of those variables, in order of appearance.
    pub fn specials(&self, schema: &Schema) -> Vec<Special> {
        let mut specials = Vec::new();
        for variable in self.numbers() {
            if specials.iter().all(|known: &Special| known.variable != variable) {
                specials.extend(schema.special_values(variable).iter().map(|&value| Special { variable, value }));
            }
        }
        specials
    }

    /// The curves and surfaces, in order of appearance.
    pub fn splines(&self) -> impl Iterator<Item = &Spline> {
        self.nodes().iter().filter_map(|node| if let Node::Spline(spline) = node { Some(&**spline) } else { None })
    }

    /// The [`Spline::jumps`] of its curve.
    pub fn jumps(&self) -> Vec<[f64; 2]> {
        self.splines().flat_map(|spline| spline.jumps.clone()).collect()
    }

    /// The number of nodes, with those in the arguments of curves and surfaces.
    pub fn complexity(&self) -> usize {
        let sides = self.splines().flat_map(|spline| &spline.sides);
        let inner_nodes: usize = sides.map(|side| side.argument().size()).sum();
        self.size() + inner_nodes
    }
}
