//! Lays a shape out on rows: its slots, the rows' places among them, and the components of its prior.

use super::basis::Basis;
use super::drift;
use super::form::{Form, KnotResolution, Shape};
use super::main_effects::{self, MainEffects};
use super::prior::{self, PriorComponent};
use super::sides::{PlacedSide, SideArgument, Sides};
use crate::eval::keys;
use crate::formula::{Axis, Formula, Lookup, LookupKind, Side, Spline};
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
const MAP: KnotBudget = KnotBudget { surface_knots: 576, surface_rank: 380, ..DETAILED };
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
    /// For each of those, whether its last knot is its first.
    pub cycles: Vec<bool>,
    /// Of a table: the key of each slot, ascending.
    pub keys: Vec<u64>,
}

impl ShapeLayout {
    /// With a factor, the prior also holds a constant, which stands for the factor alone.
    pub fn new(form: &Form, main_effects: &MainEffects, schema: &Schema, data: &Data, known: &Sides) -> Self {
        let has_factor = form.factor.is_some();
        if let Some(bands) = form.cut_bands() {
            return Self::bands(bands, has_factor, main_effects, data);
        }
        match &form.shape {
            Shape::Plain => Self {
                basis: Basis::constant(data.rows()),
                components: vec![prior::indicator(1, |_| true)],
                sides: Vec::new(),
                cycles: Vec::new(),
                keys: Vec::new(),
            },
            Shape::Tokens(variable, choice) => {
                let tokens = choice.on_rows(*variable, schema, data);
                Self {
                    basis: Basis::of_bags(tokens.len().max(1), data.bags(*variable).keeping(&tokens, data.rows())),
                    components: Vec::new(),
                    sides: Vec::new(),
                    cycles: Vec::new(),
                    keys: tokens.into_iter().map(u64::from).collect(),
                }
            }
            Shape::Table(axes) => Self::table(axes, has_factor, main_effects, data),
            Shape::Spline(arguments, resolution) => {
                let is_drift = drift::is_of_elapsed_time(arguments, schema);
                let is_curve = arguments.len() == 1;
                let prior = SplinePrior {
                    resolution: *resolution,
                    is_drift,
                    is_curve,
                    has_factor,
                    main_effects,
                    jumps: &form.jumps,
                };
                Self::spline(arguments, &prior, schema, data, known)
            }
        }
    }

    /// A slot for each cell that has rows.
    fn table(axes: &[Axis], has_factor: bool, main_effects: &MainEffects, data: &Data) -> Self {
        let row_keys = keys(axes, data, 0..data.rows());
        let mut cell_keys: Vec<u64> = row_keys.iter().flatten().copied().collect();
        cell_keys.sort_unstable();
        cell_keys.dedup();
        let slots = cell_keys.len().max(1);
        let slot_of = |key: Option<u64>| cell_keys.binary_search(&key?).ok().map(|slot| slot as u32);
        let basis = Basis::of_cells(slots, row_keys.into_iter().map(slot_of));
        let mut components = Vec::new();
        if slots <= MOST_JOINT_CELLS {
            components.extend((0..slots).map(|slot| prior::single_slot(slots, slot)));
            if axes.len() > 1 && !cell_keys.is_empty() {
                cross_sides(&mut components, axes, &cell_keys, main_effects, &basis);
            }
            components.extend(has_factor.then(|| prior::constant(slots)));
        }
        Self { basis, components, sides: Vec::new(), cycles: Vec::new(), keys: cell_keys }
    }

    /// Neighbouring bands differ as the steps of a random walk do. Zones have no order, and are independent.
    fn bands(bands: &Spline, has_factor: bool, main_effects: &MainEffects, data: &Data) -> Self {
        let placed: Vec<PlacedSide> = bands.sides.iter().map(|side| PlacedSide::new(side.clone(), data)).collect();
        let basis = Basis::of_places(&Vec::from_iter(placed.iter().map(|on| (on.side.size(), on.places.clone()))));
        let is_curve = placed.len() == 1;
        let resolution = KnotResolution::Fine;
        let prior = SplinePrior { resolution, is_drift: false, is_curve, has_factor, main_effects, jumps: &[] };
        let along = |side: usize| prior.along_side(side, &placed[side], None);
        let patches = bands.patch_of_cells();
        let mut components = if bands.are_zones {
            (0..bands.patches.len()).map(|zone| prior::indicator(patches.len(), |cell| patches[cell] == zone)).collect()
        } else if is_curve {
            along(0)
        } else {
            prior::products(&along(0), &along(1), FINE.surface_rank)
        };
        if components.is_empty() {
            components.push(prior::constant(patches.len()));
        }
        let rows = basis.totals(&vec![1.0; data.rows()]);
        let components = components.into_iter().map(|component| component.tied(&patches, &rows)).collect();
        Self { basis, components, sides: bands.sides.clone(), cycles: vec![false; placed.len()], keys: Vec::new() }
    }

    fn spline(arguments: &[Formula], spline_prior: &SplinePrior, schema: &Schema, data: &Data, known: &Sides) -> Self {
        let SplinePrior { resolution, is_drift, is_curve, .. } = *spline_prior;
        let arguments: Vec<_> = arguments.iter().map(|argument| known.of(argument, schema, data)).collect();
        let budget = match resolution {
            KnotResolution::Smooth => SMOOTH,
            KnotResolution::Fine => FINE,
            KnotResolution::Detailed { .. } => DETAILED,
            KnotResolution::Map => MAP,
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
            let placed = argument.placed(knot_count, schema, data).with_knots(spline_prior.jumps.as_flattened(), data);
            let size = placed.side.size();
            if matches!(placed.side, Side::Levels { .. }) {
                rank = rank.max(COLUMNS_PER_SLOT * size);
            }
            rank += COLUMNS_PER_SLOT * placed.side.specials().len();
            side_priors.push(spline_prior.along_side(position, &placed, Some(&argument)));
            places.push((size, placed.places));
            sides.push(placed.side);
        }
        let components =
            if is_curve { side_priors.remove(0) } else { prior::products(&side_priors[0], &side_priors[1], rank) };
        Self { basis: Basis::of_places(&places), components, sides, cycles, keys: Vec::new() }
    }
}

/// Turns a value for each cell into the prior of a table of several sides. In one of two sides, the cells of a row or a
/// column also share a value, unless that main effect is left out.
fn cross_sides(
    components: &mut Vec<PriorComponent>,
    axes: &[Axis],
    cell_keys: &[u64],
    main_effects: &MainEffects,
    basis: &Basis,
) {
    let table = Lookup { kind: LookupKind::Effect, axes: axes.to_vec(), cells: Vec::new(), prior: 0.0, shrinkage: 0.0 };
    let of_cell = |&key: &u64| table.positions(key).into_iter().map(|position| position as usize).collect();
    let positions: Vec<Vec<usize>> = cell_keys.iter().map(of_cell).collect();
    main_effects.take_out_of(components, &positions, basis);
    if axes.len() == 2 {
        let held = (0..2).filter(|&side| main_effects.holds(side));
        components.extend(held.flat_map(|side| main_effects::of_side(side, &positions)));
    }
}

/// What decides the prior along the sides of a curve or a surface.
struct SplinePrior<'a> {
    resolution: KnotResolution,
    is_drift: bool,
    is_curve: bool,
    has_factor: bool,
    main_effects: &'a MainEffects,
    jumps: &'a [[f64; 2]],
}

impl SplinePrior<'_> {
    /// The components along the side at this `position`. Only knots need their `argument`.
    fn along_side(&self, position: usize, placed: &PlacedSide, argument: Option<&SideArgument>) -> Vec<PriorComponent> {
        let side = &placed.side;
        let size = side.size();
        let mut components: Vec<PriorComponent> = match (side, argument) {
            (Side::Levels { .. }, _) => (0..size - 1).map(|slot| prior::single_slot(size, slot)).collect(),
            (Side::Knots { knots, .. }, Some(argument)) => {
                let step = |&[_, after]: &[f64; 2]| prior::jump(knots, after);
                self.over_knots(knots, argument).into_iter().chain(self.jumps.iter().map(step)).collect()
            }
            _ => prior::waves(side.listed(), self.resolution),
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
        let mut components: Vec<_> =
            components.into_iter().map(|component| component.centred(&placed.shares)).collect();
        components.extend(self.main_effects.holds(1 - position).then(|| prior::constant(size)));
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
