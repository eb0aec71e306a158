//! Lays a shape out on rows: its slots, the rows' places among them, and the components of its prior.

use std::collections::BTreeSet;

use super::basis::Basis;
use super::drift;
use super::form::{KnotResolution, Shape};
use super::prior::{self, PriorComponent};
use super::sides::{PlacedSide, SideArgument, Sides};
use crate::eval::keys;
use crate::formula::{Axis, Formula, Side};
use crate::table::{Data, Schema};

/// The size of a curve or a surface at one knot resolution.
struct KnotBudget {
    curve_knots: usize,
    /// A surface's knots in all.
    surface_knots: usize,
    /// The most knots on one side of a surface.
    side_knots: usize,
    /// The most columns of the root of a surface's prior.
    surface_rank: usize,
}

const SMOOTH: KnotBudget = KnotBudget { curve_knots: 12, surface_knots: 49, side_knots: 11, surface_rank: 40 };
const FINE: KnotBudget = KnotBudget { curve_knots: 24, surface_knots: 256, side_knots: 32, surface_rank: 100 };
const DETAILED: KnotBudget = KnotBudget { curve_knots: 48, surface_knots: 256, side_knots: 32, surface_rank: 200 };
/// The fewest rows for each column of a surface's root, beyond those of a smooth one.
const ROWS_PER_COLUMN: usize = 6;
/// The columns of a surface's root that each level or special value gets, for its curve along the other side.
const COLUMNS_PER_SLOT: usize = 4;
/// A table of more cells is too large to solve with the other effects, and is backfitted.
const MOST_JOINT_CELLS: usize = 100;

/// A shape on some rows, before any factor multiplies it.
pub(super) struct ShapeLayout {
    pub basis: Basis,
    /// A large table has none.
    pub components: Vec<PriorComponent>,
    /// Of a curve or a surface.
    pub sides: Vec<Side>,
    /// Of a table: the key of each slot, ascending.
    pub keys: Vec<u64>,
}

impl ShapeLayout {
    /// With a factor, the prior also holds a constant, which stands for the factor alone.
    pub fn new(shape: &Shape, has_factor: bool, schema: &Schema, data: &Data, known: &Sides) -> Self {
        match shape {
            Shape::Plain => Self {
                basis: Basis::constant(data.rows()),
                components: vec![prior::indicator(1, |_| true)],
                sides: Vec::new(),
                keys: Vec::new(),
            },
            Shape::Table(axes) => Self::table(axes, has_factor, data),
            Shape::Spline(arguments, resolution) => {
                Self::spline(arguments, *resolution, has_factor, schema, data, known)
            }
        }
    }

    /// A slot for each cell that has rows.
    fn table(axes: &[Axis], has_factor: bool, data: &Data) -> Self {
        let row_keys = keys(axes, data, 0..data.rows());
        let mut cell_keys: Vec<u64> = row_keys.iter().flatten().copied().collect();
        cell_keys.sort_unstable();
        cell_keys.dedup();
        let slots = cell_keys.len().max(1);
        let slot_of = |key: Option<u64>| cell_keys.binary_search(&key?).ok().map(|slot| slot as u32);
        let basis = Basis::of_cells(slots, row_keys.into_iter().map(slot_of));
        let components =
            if slots > MOST_JOINT_CELLS { Vec::new() } else { table_prior(axes, &cell_keys, slots, has_factor) };
        Self { basis, components, sides: Vec::new(), keys: cell_keys }
    }

    fn spline(
        arguments: &[Formula],
        resolution: KnotResolution,
        has_factor: bool,
        schema: &Schema,
        data: &Data,
        known: &Sides,
    ) -> Self {
        let is_drift = drift::is_of_elapsed_time(arguments, schema);
        let is_curve = arguments.len() == 1;
        let arguments: Vec<_> = arguments.iter().map(|argument| known.of(argument, schema, data)).collect();
        let budget = match resolution {
            KnotResolution::Smooth => SMOOTH,
            KnotResolution::Fine => FINE,
            KnotResolution::Detailed { .. } => DETAILED,
        };
        let knot_count = if is_drift {
            drift::KNOTS
        } else if is_curve {
            budget.curve_knots
        } else {
            // A side of few values leaves more knots to the other.
            let fewest_values = arguments.iter().map(|argument| argument.distinct).min().unwrap_or(1);
            let shorter_side = fewest_values.clamp(1, budget.surface_knots.isqrt());
            (budget.surface_knots / shorter_side).min(budget.side_knots)
        };
        let spline_prior = SplinePrior { resolution, is_drift, is_curve, has_factor };
        let mut rank = (data.rows() / ROWS_PER_COLUMN).clamp(SMOOTH.surface_rank, budget.surface_rank);
        let mut sides = Vec::new();
        let mut places = Vec::new();
        let mut side_priors = Vec::new();
        for argument in arguments {
            let placed = argument.placed(knot_count, schema, data);
            let size = placed.side.size();
            if matches!(placed.side, Side::Levels { .. }) {
                rank = rank.max(COLUMNS_PER_SLOT * size);
            }
            rank += COLUMNS_PER_SLOT * placed.side.specials().len();
            side_priors.push(spline_prior.along_side(&placed, &argument));
            places.push((size, placed.places));
            sides.push(placed.side);
        }
        let components =
            if is_curve { side_priors.remove(0) } else { prior::products(&side_priors[0], &side_priors[1], rank) };
        Self { basis: Basis::of_places(&places), components, sides, keys: Vec::new() }
    }
}

/// A value for each slot. In a table of two sides, the cells of a row or a column also share a value.
fn table_prior(axes: &[Axis], cell_keys: &[u64], slots: usize, has_factor: bool) -> Vec<PriorComponent> {
    let mut components: Vec<PriorComponent> = (0..slots).map(|slot| prior::single_slot(slots, slot)).collect();
    if let [_, second] = axes {
        let width = u64::from(second.size());
        let table_rows: Vec<u64> = cell_keys.iter().map(|key| key / width).collect();
        let table_columns: Vec<u64> = cell_keys.iter().map(|key| key % width).collect();
        for line_of_slot in [table_rows, table_columns] {
            for line in BTreeSet::from_iter(&line_of_slot) {
                components.push(prior::indicator(slots, |slot| line_of_slot[slot] == *line));
            }
        }
    }
    if has_factor {
        components.push(prior::constant(slots));
    }
    components
}

/// What decides the prior along the sides of a curve or a surface.
struct SplinePrior {
    resolution: KnotResolution,
    is_drift: bool,
    is_curve: bool,
    has_factor: bool,
}

impl SplinePrior {
    fn along_side(&self, placed: &PlacedSide, argument: &SideArgument) -> Vec<PriorComponent> {
        let side = &placed.side;
        let size = side.size();
        let mut components = match side {
            Side::Levels { .. } => (0..size - 1).map(|slot| prior::single_slot(size, slot)).collect(),
            Side::Knots { knots, .. } => self.over_knots(knots, argument),
        };
        for component in &mut components {
            component.values.resize(size, 0.0);
        }
        // A special value and a missing cell have no neighbours, so each has a value of its own if rows hold it.
        for slot in side.listed()..size {
            if placed.places.contains(&side.on_slot(slot)) {
                components.push(prior::single_slot(size, slot));
            }
        }
        if self.has_factor || !self.is_curve {
            components.push(prior::constant(size));
        }
        components
    }

    fn over_knots(&self, knots: &[f64], argument: &SideArgument) -> Vec<PriorComponent> {
        if self.is_drift {
            return prior::waves(knots.len(), KnotResolution::Fine);
        }
        if argument.cycle.is_some() {
            return prior::periodic_waves(knots.len(), self.resolution);
        }
        let mut components = prior::waves(knots.len(), self.resolution);
        if self.is_curve && knots.len() > 2 {
            components.push(prior::line(knots, argument.mean, argument.spread));
        }
        components
    }
}
