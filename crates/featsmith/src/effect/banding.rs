//! Cuts a fitted curve or surface into bands. The edges are round numbers, and lie where steps follow it best.

mod candidates;
mod edges;
mod formulas;
mod grid;
mod zones;

use std::sync::Arc;

use self::candidates::Candidates;
pub use self::formulas::{banded_formula, carried_bands};
use super::additive::Additive;
use super::form::{Form, KnotResolution, Shape};
use super::sides::Sides;
use crate::formula::{Side, Spline};
use crate::table::{Data, Schema, stats};

/// A line must keep this share of all that the model explains, and at least so many nats.
const LINE_SHARE: f64 = 0.001;
const LINE_NATS: f64 = 0.3;
/// The edges that are tried along one number, and along each of two.
const CANDIDATES: usize = 64;
const CANDIDATES_OF_TWO: usize = 24;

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

    fn mean(self) -> f64 {
        if self.rows > 0.0 && self.curvature > 0.0 { self.total / self.curvature } else { 0.0 }
    }

    /// Those of the same rows with this taken off each value.
    fn less(self, value: f64) -> Self {
        Self { total: self.total - value * self.curvature, ..self }
    }

    /// What their mean takes off the squares.
    fn gain(self) -> f64 {
        self.total * self.mean()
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
        let price = (LINE_SHARE * explained).max(2.0 * LINE_NATS * self.dispersion());
        let fitted = Fitted { values: term.on_rows(), curvatures, price };

        let count = if blank.sides.len() == 1 { CANDIDATES } else { CANDIDATES_OF_TWO };
        let candidates = |side: &Side| Candidates::new(with_levels(side, schema, data), count, data);
        let sides: Vec<Candidates> = blank.sides.iter().map(candidates).collect();
        // Cells that share the line for everywhere else could not keep an order.
        let is_free = !term.effect.is_monotone();
        let are_zones = blank.are_zones && is_free;
        let (sides, patches) = if are_zones {
            zones::find(&sides, &fitted)
        } else {
            let are_edges_given = sides.iter().all(|side| side.roughness.is_none());
            let sides = edges::find(&sides, &fitted);
            let patches = grid::patches(&sides, data, (is_free && !are_edges_given).then_some(&fitted));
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
