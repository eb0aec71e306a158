//! Cuts a fitted curve or surface into bands. The edges are round numbers, and lie where steps follow it best.

mod candidates;
mod edges;
mod formulas;
mod zones;

use std::ops::Range;
use std::sync::Arc;

use self::candidates::Candidates;
pub use self::formulas::{banded_formula, carried_bands};
use super::additive::Additive;
use super::form::{Form, KnotResolution, Shape};
use super::sides::{PlacedSide, Sides};
use crate::formula::{Patch, Side, Spline};
use crate::table::{Data, Schema, stats};

/// A line must keep this share of all that the model explains, and at least so many nats.
const LINE_SHARE: f64 = 0.0005;
const LINE_NATS: f64 = 0.3;
/// The edges that are tried along one number, and along each of two.
const CANDIDATES: usize = 64;
const CANDIDATES_OF_TWO: usize = 24;
/// In a grid, a special value or a missing cell that fewer rows hold has one line, whatever the other side is.
const COMMON: f64 = 0.05;

/// A fitted effect on each row, with how much the row minds a change to it.
struct Fitted<'a> {
    values: Vec<f64>,
    curvatures: &'a [f64],
    /// What a line must take off Σ curvature · (value − step)².
    price: f64,
}

/// What some rows add up to.
#[derive(Clone, Copy, Default)]
struct Sums {
    rows: f64,
    curvature: f64,
    /// Of the values times their curvatures.
    total: f64,
}

impl Sums {
    fn add(&mut self, factor: f64, other: Self) {
        self.rows += factor * other.rows;
        self.curvature += factor * other.curvature;
        self.total += factor * other.total;
    }

    /// What their mean takes off the squares.
    fn gain(self) -> f64 {
        if self.rows > 0.0 && self.curvature > 0.0 { self.total * self.total / self.curvature } else { 0.0 }
    }
}

impl Fitted<'_> {
    fn of_row(&self, row: usize) -> Sums {
        Sums { rows: 1.0, curvature: self.curvatures[row], total: self.curvatures[row] * self.values[row] }
    }
}

impl Additive {
    /// The form of the term at this position with its bands cut, unless it has none to cut. `data` are the model's rows.
    pub fn cut(&self, position: usize, schema: &Schema, data: &Data) -> Option<Form> {
        let term = &self.terms[position];
        let form = &term.effect.form;
        let blank = form.bands.as_deref().filter(|bands| bands.patches.is_empty())?;
        let curvatures = self.curvatures();
        let (_, spread) = stats::mean_and_spread(&self.predictors, Some(curvatures));
        let explained = curvatures.iter().sum::<f64>() * spread * spread;
        let price = (knob("share", LINE_SHARE) * explained).max(2.0 * knob("nats", LINE_NATS) * self.dispersion());
        let fitted = Fitted { values: term.on_rows(), curvatures, price };

        let count = if blank.sides.len() == 1 { CANDIDATES } else { CANDIDATES_OF_TWO };
        let candidates = |side: &Side| Candidates::new(with_levels(side, schema, data), count, data);
        let sides: Vec<Candidates> = blank.sides.iter().map(candidates).collect();
        // Zones that lie on each other could not keep an order.
        let are_zones = blank.are_zones && !term.effect.is_monotone();
        let (sides, patches) = if are_zones {
            zones::find(&sides, &fitted)
        } else {
            let sides = edges::find(&sides, &fitted);
            let patches = patches(&sides, data);
            (sides, patches)
        };
        let bands = Spline { sides, patches, are_zones, is_level: true, ..Spline::default() };
        let shape = Shape::Spline(form.arguments(), KnotResolution::Smooth);
        Some(Form { factor: form.factor.clone(), shape, jumps: Vec::new(), bands: Some(Arc::new(bands)) })
    }
}

/// A category gets the levels that a surface would list.
fn with_levels(side: &Side, schema: &Schema, data: &Data) -> Side {
    match side {
        Side::Levels { .. } => Sides::default().of(&side.argument(), schema, data).placed(0, schema, data).side,
        _ => side.clone(),
    }
}

/// One for each slot of one side. A grid has one for each common cell, one for each rare slot, and one for the rest.
fn patches(sides: &[Side], data: &Data) -> Vec<Patch> {
    let only = |slot: usize| slot..slot + 1;
    let [first, second] = sides else { return (0..sides[0].size()).map(|slot| Patch(vec![only(slot)])).collect() };
    let common_and_rare = |side: &Side| -> (Vec<Range<usize>>, Vec<Range<usize>>) {
        let shares = PlacedSide::new(side.clone(), data).shares;
        let used = (0..side.size()).filter(|&slot| slot < side.listed() || shares[slot] > 0.0);
        used.map(only).partition(|run| run.start < side.listed() || shares[run.start] >= COMMON)
    };
    let (down, rare_down) = common_and_rare(first);
    let (across, rare_across) = common_and_rare(second);
    let mut patches = Vec::new();
    for run in &down {
        patches.extend(across.iter().map(|other| Patch(vec![run.clone(), other.clone()])));
    }
    patches.extend(rare_down.into_iter().map(|run| Patch(vec![run, 0..second.size()])));
    patches.extend(rare_across.into_iter().map(|run| Patch(vec![0..first.size(), run])));

    let mut grid = Spline { sides: sides.to_vec(), patches, ..Spline::default() };
    if grid.patch_of_cells().contains(&grid.patches.len()) {
        grid.patches.push(Patch::everywhere(sides));
    }
    grid.patches
}

pub(crate) fn knob(name: &str, default: f64) -> f64 {
    std::env::var(name).map_or(default, |v| v.parse().unwrap())
}
