//! Fits one effect to rows that are only known by their sums, while the other effects stand still. The sums of disjoint
//! rows merge, so one pass over a table of any length gives them.

use serde::{Deserialize, Serialize};

use super::basis::Basis;
use super::cells::{CellSums, Prior};
use super::design_effect::Noise;
use super::form::{Form, KnotResolution, Shape};
use super::main_effects::MainEffects;
use super::prior;
use super::schur::{RatedRidge, RidgeRange, SchurComplement};
use super::shape_layout::ShapeLayout;
use super::sides::Sides;
use super::simplify::{ShapePrices, ShapeRules, simplified};
use super::tidy::tidied;
use crate::eval::keys;
use crate::formula::{Axis, Formula, Lookup, Side, Spline};
use crate::table::{Data, Matrix, Schema, stats};
use crate::vector::{add_scaled, dot};

/// The least and greatest ridge, as shares of the rows' total curvature.
const LEAST_RIDGE: f64 = 1e-10;
const MOST_RIDGE: f64 = 10.0;

/// The slots for which rows are summed.
#[derive(Clone, Serialize, Deserialize)]
pub enum Grid {
    /// The cells of a table.
    Cells(Vec<Axis>),
    /// The knots of a curve or a surface.
    Knots(Vec<Side>),
}

/// The loss of each row, as a parabola in the value of one curve, surface or table.
pub struct RowParabolas<'a> {
    /// Weighted, at the present values.
    pub negative_gradients: Vec<f64>,
    /// Weighted.
    pub curvatures: Vec<f64>,
    /// The present values of a curve or surface.
    pub values: Vec<f64>,
    /// How many rows each stands for.
    pub counts: Option<&'a [f64]>,
}

/// What rows add up to on a grid.
#[derive(Clone, Serialize, Deserialize)]
pub enum GridSums {
    /// For [`Grid::Cells`].
    Cells(CellSums),
    /// For [`Grid::Knots`].
    Knots(KnotSums),
}

/// With B the basis of the knots, W the curvatures, g the negative gradients and f the present values.
#[derive(Clone, Serialize, Deserialize)]
pub struct KnotSums {
    /// Bᵀg.
    negative_gradient: Vec<f64>,
    /// BᵀWf, which carries the present values over to other knots.
    present: Vec<f64>,
    /// BᵀWB, as [`Basis::own_products`] gives it.
    products: Vec<f64>,
}

impl Grid {
    /// The variables that it reads.
    pub fn variables(&self) -> Vec<u32> {
        match self {
            Self::Cells(axes) => axes.iter().map(|axis| axis.variable).collect(),
            Self::Knots(sides) => sides.iter().flat_map(|side| side.argument().variables()).collect(),
        }
    }

    /// Adds up the rows of `data`.
    pub fn sums(&self, data: &Data, rows: &RowParabolas) -> GridSums {
        match self {
            Self::Cells(axes) => {
                let summand = |(row, key): (usize, Option<u64>)| {
                    let count = stats::weight(rows.counts, row) as u64;
                    (key, (rows.negative_gradients[row], rows.curvatures[row]), count)
                };
                let summands = keys(axes, data, 0..data.rows()).into_iter().enumerate().map(summand);
                GridSums::Cells(CellSums::new(axes, summands).unwrap_or_default())
            }
            Self::Knots(sides) => {
                let basis = Basis::on_sides(sides, data);
                let weighted: Vec<f64> = rows.values.iter().zip(&rows.curvatures).map(|(f, w)| f * w).collect();
                GridSums::Knots(KnotSums {
                    negative_gradient: basis.totals(&rows.negative_gradients),
                    present: basis.totals(&weighted),
                    products: basis.own_products(&rows.curvatures),
                })
            }
        }
    }
}

impl GridSums {
    /// Adds further rows.
    pub fn merge(&mut self, other: Self) {
        match (self, other) {
            (Self::Cells(sums), Self::Cells(more)) => sums.merge(more),
            (Self::Knots(sums), Self::Knots(more)) => {
                add_scaled(&mut sums.negative_gradient, 1.0, &more.negative_gradient);
                add_scaled(&mut sums.present, 1.0, &more.present);
                add_scaled(&mut sums.products, 1.0, &more.products);
            }
            _ => unreachable!("sums on one grid are of one kind"),
        }
    }

    /// Adds so many times the negative gradient of `other`, which is of some of the same rows.
    pub fn add_gradient(&mut self, factor: f64, other: &Self) {
        match (self, other) {
            (Self::Cells(sums), Self::Cells(other)) => {
                for cell in &other.0 {
                    if let Ok(position) = sums.0.binary_search_by_key(&cell.key, |known| known.key) {
                        sums.0[position].negative_gradient += factor * cell.negative_gradient;
                    }
                }
            }
            (Self::Knots(sums), Self::Knots(other)) => {
                add_scaled(&mut sums.negative_gradient, factor, &other.negative_gradient);
            }
            _ => unreachable!("sums on one grid are of one kind"),
        }
    }
}

/// New values of a curve, surface or table.
pub struct FittedShape {
    /// The curve, surface or table alone.
    pub shape: Formula,
    /// What it leaves to the intercept.
    pub constant: f64,
    /// Its log evidence over having no such effect, in nats.
    pub gain: f64,
}

/// A grid with the prior on its values.
pub enum Template {
    /// A table as it stands. One of several sides is meant to be read, so it gains no cells.
    Table(Lookup),
    /// A curve or surface.
    Spline(SplineTemplate),
}

/// Knots, and the priors that the evidence chooses between.
#[derive(Default)]
pub struct SplineTemplate {
    /// Without values.
    blank: Spline,
    /// As in [`ShapeRules`].
    cycles: Vec<bool>,
    /// L of [`super::prior`], for each.
    roots: Vec<Matrix>,
    /// Whether no factor multiplies it, so that its level belongs to the intercept.
    is_bare: bool,
}

impl Template {
    /// The curve or surface of a form, with knots from a `sample`. The `resolutions` must have the same knots.
    /// A curve also gets knots in its far tails, where a long table still has rows.
    pub fn spline(
        form: &Form,
        resolutions: &[KnotResolution],
        main_effects: MainEffects,
        schema: &Schema,
        sample: &Data,
    ) -> Self {
        let arguments = form.arguments();
        let known = if arguments.len() == 1 { Sides::with_far_tails() } else { Sides::default() };
        let blank = form.cut_bands().cloned().unwrap_or(Spline { jumps: form.jumps.clone(), ..Spline::default() });
        let mut template = SplineTemplate { is_bare: form.factor.is_none(), blank, ..SplineTemplate::default() };
        for &resolution in resolutions {
            let form = Form { shape: Shape::Spline(arguments.clone(), resolution), ..form.clone() };
            let layout = ShapeLayout::new(&form, &main_effects, schema, sample, &known);
            template.roots.push(prior::root(layout.basis.slots, &layout.components));
            template.blank.sides = layout.sides;
            template.cycles = layout.cycles;
        }
        Self::Spline(template)
    }

    /// Its slots.
    pub fn grid(&self) -> Grid {
        match self {
            Self::Table(table) => Grid::Cells(table.axes.clone()),
            Self::Spline(spline) => Grid::Knots(spline.blank.sides.clone()),
        }
    }

    /// The values under the prior with the most evidence. The `sample` only serves to centre them.
    pub fn fit(&self, sums: &GridSums, noise: Noise, prices: ShapePrices, sample: &Data) -> FittedShape {
        match (self, sums) {
            (Self::Table(table), GridSums::Cells(sums)) => fit_table(table, sums, noise),
            (Self::Spline(spline), GridSums::Knots(sums)) => spline.fit(sums, noise, prices, sample),
            _ => unreachable!("the sums are those of its grid"),
        }
    }
}

fn best_ridge(block: &SchurComplement, total_curvature: f64, noise: Noise) -> RatedRidge {
    let total = total_curvature.max(f64::MIN_POSITIVE / LEAST_RIDGE);
    let range = RidgeRange { least: LEAST_RIDGE * total, most: MOST_RIDGE * total };
    let dispersion = noise.design_effect * noise.dispersion;
    let best = block.best_ridge(range, dispersion, |fall| 0.5 * fall / dispersion);
    RatedRidge { gain: noise.design_effect * best.gain, ..best }
}

fn fit_table(table: &Lookup, sums: &CellSums, noise: Noise) -> FittedShape {
    let mut sums = sums.clone().at_prior_of(table);
    sums.0.retain(|cell| table.axes.len() == 1 || table.has(cell.key));
    let total_curvature = sums.total().curvature;
    let RatedRidge { gain, ridge, .. } = best_ridge(&SchurComplement::Diagonal(sums.clone()), total_curvature, noise);
    let cells = sums.estimate(Prior { mean: table.prior, precision: ridge });
    // The prior counts for so many rows of the cells that lie far out, which decide a coefficient on the table.
    let mut far_rows = 0.0;
    let mut far_curvature = 0.0;
    for (cell, sum) in cells.iter().zip(&sums.0) {
        far_rows += sum.rows as f64 * cell.value.powi(2);
        far_curvature += sum.curvature * cell.value.powi(2);
    }
    let shrinkage = ridge * far_rows / far_curvature;
    let fitted = Lookup { cells, shrinkage: if shrinkage.is_finite() { shrinkage } else { 0.0 }, ..table.clone() };
    FittedShape { shape: Formula::lookup(fitted), constant: 0.0, gain }
}

impl SplineTemplate {
    fn fit(&self, sums: &KnotSums, noise: Noise, prices: ShapePrices, sample: &Data) -> FittedShape {
        let gram_of_slots = Basis::without_rows(&self.blank.sides).gram(&sums.products);
        let mut gram = gram_of_slots.clone();
        let mut residual = sums.present.clone();
        add_scaled(&mut residual, 1.0, &sums.negative_gradient);
        // A row's weights on its knots add up to one, so each column of the Gram matrix adds up to a knot's curvature.
        let knot_curvatures: Vec<f64> = gram.columns().map(|column| column.iter().sum()).collect();
        let total: f64 = knot_curvatures.iter().sum();
        let mut mean_residual = 0.0;
        if self.is_bare {
            // The Schur complement of a free constant.
            mean_residual = residual.iter().sum::<f64>() / total;
            add_scaled(&mut residual, -mean_residual, &knot_curvatures);
            for (knot, curvature) in knot_curvatures.iter().enumerate() {
                add_scaled(gram.column_mut(knot), -curvature / total, &knot_curvatures);
            }
        }

        let rate = |root: &Matrix| {
            let negative_gradient = root.dots(&residual);
            let matrix = gram.cross(root).cross(root);
            best_ridge(&SchurComplement::Dense { matrix, negative_gradient }, total, noise)
        };
        let rated = self.roots.iter().map(|root| (rate(root), root));
        let (best, root) = rated.max_by(|(a, _), (b, _)| a.gain.total_cmp(&b.gain)).expect("a template has a prior");
        let values = root.combination(&best.coefs);

        let squared_length = dot(&values, &gram.dots(&values));
        let shrinkage = best.ridge * dot(&best.coefs, &best.coefs) / squared_length.max(f64::MIN_POSITIVE);
        let level = if self.is_bare { mean_residual - dot(&knot_curvatures, &values) / total } else { 0.0 };
        let mut spline = Spline { values, shrinkage, ..self.blank.clone() };
        if !spline.is_banded() {
            let rules = ShapeRules { slopes: &[], cycles: &self.cycles };
            spline = simplified(spline, &gram_of_slots, noise, rules, prices);
        }
        let first_value = spline.values[0];
        let spline = tidied(spline, self.is_bare, sample);
        let constant = level + first_value - spline.values[0];
        FittedShape { shape: Formula::spline(spline), constant, gain: best.gain }
    }
}
