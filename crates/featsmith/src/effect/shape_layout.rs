//! Lays a shape out on rows: its slots, the rows' places among them, and the components of its prior.

use std::collections::BTreeSet;

use super::basis::Basis;
use super::drift;
use super::form::{Form, KnotResolution, Shape};
use super::prior::{self, PriorComponent};
use super::sides::{PlacedSide, SideArgument, Sides};
use crate::eval::keys;
use crate::formula::{Axis, Formula, Side};
use crate::table::{Data, Schema, stats};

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

/// For each of two sides, whether a shape holds what that side does on average. Without either it is a pure interaction.
#[derive(Clone, Copy)]
pub struct MainEffects(pub [bool; 2]);

impl MainEffects {
    /// A shape that can take any values.
    pub const BOTH: Self = Self([true; 2]);
}

/// A shape on some rows, before any factor multiplies it.
pub(super) struct ShapeLayout {
    pub basis: Basis,
    /// A large table has none.
    pub components: Vec<PriorComponent>,
    /// Of a curve or a surface.
    pub sides: Vec<Side>,
    /// For each of those, whether its last knot is its first.
    pub cycles: Vec<bool>,
    /// Of a table: the key of each slot, ascending.
    pub keys: Vec<u64>,
}

impl ShapeLayout {
    /// With a factor, the prior also holds a constant, which stands for the factor alone.
    pub fn new(form: &Form, main_effects: MainEffects, schema: &Schema, data: &Data, known: &Sides) -> Self {
        let has_factor = form.factor.is_some();
        match &form.shape {
            Shape::Plain => Self {
                basis: Basis::constant(data.rows()),
                components: vec![prior::indicator(1, |_| true)],
                sides: Vec::new(),
                cycles: Vec::new(),
                keys: Vec::new(),
            },
            Shape::Table(axes) => Self::table(axes, has_factor, main_effects, data),
            Shape::Spline(arguments, resolution) => {
                let is_drift = drift::is_of_elapsed_time(arguments, schema);
                let is_curve = arguments.len() == 1;
                let prior = SplinePrior { resolution: *resolution, is_drift, is_curve, has_factor, main_effects };
                Self::spline(arguments, &prior, schema, data, known)
            }
        }
    }

    /// A slot for each cell that has rows.
    fn table(axes: &[Axis], has_factor: bool, main_effects: MainEffects, data: &Data) -> Self {
        let row_keys = keys(axes, data, 0..data.rows());
        let mut cell_keys: Vec<u64> = row_keys.iter().flatten().copied().collect();
        cell_keys.sort_unstable();
        cell_keys.dedup();
        let slots = cell_keys.len().max(1);
        let slot_of = |key: Option<u64>| cell_keys.binary_search(&key?).ok().map(|slot| slot as u32);
        let basis = Basis::of_cells(slots, row_keys.into_iter().map(slot_of));
        let mut components = Vec::new();
        if slots <= MOST_JOINT_CELLS {
            components = match axes {
                [_, second] if !cell_keys.is_empty() => crossed_prior(&cell_keys, second.size().into(), main_effects, &basis),
                _ => (0..slots).map(|slot| prior::single_slot(slots, slot)).collect(),
            };
            components.extend(has_factor.then(|| prior::constant(slots)));
        }
        Self { basis, components, sides: Vec::new(), cycles: Vec::new(), keys: cell_keys }
    }

    fn spline(arguments: &[Formula], spline_prior: &SplinePrior, schema: &Schema, data: &Data, known: &Sides) -> Self {
        let SplinePrior { resolution, is_drift, is_curve, .. } = *spline_prior;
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
        let cycles = arguments.iter().map(|argument| argument.cycle.is_some()).collect();
        let mut rank = (data.rows() / ROWS_PER_COLUMN).clamp(SMOOTH.surface_rank, budget.surface_rank);
        let mut sides = Vec::new();
        let mut places = Vec::new();
        let mut side_priors = Vec::new();
        for (position, argument) in arguments.into_iter().enumerate() {
            let placed = argument.placed(knot_count, schema, data);
            let size = placed.side.size();
            if matches!(placed.side, Side::Levels { .. }) {
                rank = rank.max(COLUMNS_PER_SLOT * size);
            }
            rank += COLUMNS_PER_SLOT * placed.side.specials().len();
            side_priors.push(spline_prior.along_side(position, &placed, &argument));
            places.push((size, placed.places));
            sides.push(placed.side);
        }
        let components =
            if is_curve { side_priors.remove(0) } else { prior::products(&side_priors[0], &side_priors[1], rank) };
        Self { basis: Basis::of_places(&places), components, sides, cycles, keys: Vec::new() }
    }
}

/// Of a table of two sides, the second of which has this `width`: a value for each cell, less its average along each
/// side. The cells of a row or a column also share a value, where the table holds that side's main effect.
fn crossed_prior(cell_keys: &[u64], width: u64, main_effects: MainEffects, basis: &Basis) -> Vec<PriorComponent> {
    let slots = cell_keys.len();
    let table_rows: Vec<u64> = cell_keys.iter().map(|key| key / width).collect();
    let table_columns: Vec<u64> = cell_keys.iter().map(|key| key % width).collect();
    let shares = stats::shares(&basis.totals(&vec![1.0; basis.rows()]));
    let line = |line_of_slot: &[u64], line: u64| prior::indicator(slots, |slot| line_of_slot[slot] == line);
    let mut components = Vec::new();
    for (&row, &column) in table_rows.iter().zip(&table_columns) {
        let of_row = line(&table_rows, row).centred(&shares);
        components.push(of_row.times(&line(&table_columns, column).centred(&shares)));
    }
    for (line_of_slot, is_held) in [table_rows, table_columns].iter().zip(main_effects.0) {
        if is_held {
            components.extend(BTreeSet::from_iter(line_of_slot).into_iter().map(|&shared| line(line_of_slot, shared)));
        }
    }
    components
}

/// What decides the prior along the sides of a curve or a surface.
struct SplinePrior {
    resolution: KnotResolution,
    is_drift: bool,
    is_curve: bool,
    has_factor: bool,
    main_effects: MainEffects,
}

impl SplinePrior {
    /// The components along the side at this `position`.
    fn along_side(&self, position: usize, placed: &PlacedSide, argument: &SideArgument) -> Vec<PriorComponent> {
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
            if placed.shares[slot] > 0.0 {
                components.push(prior::single_slot(size, slot));
            }
        }
        if self.is_curve {
            components.extend(self.has_factor.then(|| prior::constant(size)));
            return components;
        }
        // What is constant along this side is the main effect of the other.
        let mut components: Vec<_> = components.into_iter().map(|component| component.centred(&placed.shares)).collect();
        components.extend(self.main_effects.0[1 - position].then(|| prior::constant(size)));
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
