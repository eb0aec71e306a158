//! Rough gains from histograms of the residual. They only rank candidates, so they ignore what the model already spans.

use std::ops::{Add, AddAssign, Sub};

use super::screen::{BINS, Binned, RULE_BINS};
use crate::effect::Additive;
use crate::table::stats;

/// A bin's prior counts for this many rows.
const PRIOR_ROWS: f64 = 4.0;
/// The share of a surface's cells that its sides' own effects are taken to leave free.
const FREE_SHARE_OF_A_SURFACE: f64 = 0.7;

/// The derivatives of the loss, summed over some rows.
#[derive(Clone, Copy)]
pub(super) struct GradientSums {
    pub negative_gradient: f32,
    /// It is also the weight of those rows.
    pub hessian: f32,
}

impl GradientSums {
    pub const ZERO: Self = Self { negative_gradient: 0.0, hessian: 0.0 };
}

impl Add for GradientSums {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self {
            negative_gradient: self.negative_gradient + other.negative_gradient,
            hessian: self.hessian + other.hessian,
        }
    }
}

impl AddAssign for GradientSums {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for GradientSums {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self {
            negative_gradient: self.negative_gradient - other.negative_gradient,
            hessian: self.hessian - other.hessian,
        }
    }
}

/// The sums of the rows in each of so many bins. Neighbouring rows add to different copies of a bin, so that none waits
/// for the one before it.
#[inline(always)]
pub(super) fn tally(size: usize, rows: impl Iterator<Item = (u8, GradientSums)>) -> Vec<GradientSums> {
    let mut bins = [[GradientSums::ZERO; 4]; 2 * RULE_BINS];
    for (row, (code, sums)) in rows.enumerate() {
        bins[usize::from(code) % (2 * RULE_BINS)][row % 4] += sums;
    }
    bins[..size].iter().map(|copies| (copies[0] + copies[1]) + (copies[2] + copies[3])).collect()
}

/// What the model leaves on the first rows of a search, scaled so that a row's mean Hessian is 1 and the square of a
/// gradient over its Hessian counts nats twice.
pub(in crate::search::auto) struct Residuals {
    pub(super) rows: Vec<GradientSums>,
}

impl Residuals {
    pub fn new(model: &Additive, rows: usize) -> Self {
        Self::scaled(&model.screening_gradients()[..rows], model)
    }

    /// What the model would leave without terms that have these `values` on its first rows.
    pub(super) fn without(values: &[f64], model: &Additive) -> Self {
        let hessians = &model.curvatures()[..values.len()];
        let mut negative_gradients = model.screening_gradients()[..values.len()].to_vec();
        for ((negative_gradient, hessian), value) in negative_gradients.iter_mut().zip(hessians).zip(values) {
            *negative_gradient += hessian * value;
        }
        Self::scaled(&negative_gradients, model)
    }

    fn scaled(negative_gradients: &[f64], model: &Additive) -> Self {
        let hessians = &model.curvatures()[..negative_gradients.len()];
        let mean_hessian = stats::mean(hessians, None);
        let intercept_step = stats::mean(negative_gradients, None) / mean_hessian;
        let noise = (mean_hessian * model.dispersion()).sqrt();
        let scaled = |(negative_gradient, hessian): (&f64, &f64)| GradientSums {
            negative_gradient: ((negative_gradient - intercept_step * hessian) / noise) as f32,
            hessian: (hessian / mean_hessian) as f32,
        };
        Self { rows: negative_gradients.iter().zip(hessians).map(scaled).collect() }
    }

    pub(super) fn histogram(&self, binned: &Binned) -> Vec<GradientSums> {
        tally(binned.size, binned.codes.iter().copied().zip(self.rows.iter().copied()))
    }

    /// The nats that a curve or table of these bins might gain: the best of a line, a few steps and all of them.
    pub(super) fn gain(&self, binned: &Binned) -> f64 {
        let bins = self.histogram(binned);
        let in_runs = |most: usize| cells_gain(&pooled(&bins, binned.merged(most).into_iter()), 1.0);
        let line = trend_gain(&bins, binned.ranks().into_iter());
        line.max(in_runs(4)).max(in_runs(BINS))
    }

    /// The same for a table of every level, given each row's code.
    pub(super) fn table_gain(&self, codes: &[f64]) -> f64 {
        let (_, greatest_code) = stats::range(codes);
        // The first cell is for rows without a level.
        let mut cells = vec![GradientSums::ZERO; 2 + greatest_code.max(0.0) as usize];
        for (&code, &row) in codes.iter().zip(&self.rows) {
            let cell = if code >= 0.0 { code as usize + 1 } else { 0 };
            cells[cell] += row;
        }
        cells_gain(&cells, 1.0)
    }

    /// The same for a surface, whose sides' own effects the model is taken to have.
    pub(super) fn joint_gain(&self, down: &Binned, across: &Binned) -> f64 {
        let mut cells = vec![GradientSums::ZERO; down.size * across.size];
        for ((&i, &j), &row) in down.codes.iter().zip(&across.codes).zip(&self.rows) {
            cells[i as usize * across.size + j as usize] += row;
        }
        let ranks_down = down.ranks();
        let ranks_across = across.ranks();
        let twist = trend_gain(&cells, ranks_down.iter().flat_map(|i| ranks_across.iter().map(move |j| i * j)));
        let in_runs = |most: usize| coarse_grid_gain(&cells, &down.merged(most), &across.merged(most));
        twist.max(in_runs(3)).max(in_runs(6)).max(in_runs(BINS))
    }
}

/// Of a grid of cells, given the run that each bin of either side falls in.
fn coarse_grid_gain(cells: &[GradientSums], runs_down: &[usize], runs_across: &[usize]) -> f64 {
    let stride = runs_across[runs_across.len() - 1] + 1;
    let places = runs_down.iter().flat_map(|i| runs_across.iter().map(move |j| i * stride + j));
    cells_gain(&pooled(cells, places), FREE_SHARE_OF_A_SURFACE)
}

/// Adds up the cells that have the same place.
fn pooled(cells: &[GradientSums], places: impl Iterator<Item = usize>) -> Vec<GradientSums> {
    let mut pooled = vec![GradientSums::ZERO; cells.len()];
    for (&cell, place) in cells.iter().zip(places) {
        pooled[place] += cell;
    }
    pooled
}

/// The log evidence for `degrees` values whose χ² is this, under the best common shrinkage. Where there is none, a
/// little less than zero, so that candidates are still ranked.
pub(super) fn evidence(chi_square: f64, degrees: f64) -> f64 {
    let excess = chi_square - degrees;
    let nats = if excess > 0.0 { 0.5 * (excess - degrees * (chi_square / degrees).ln()) } else { 0.01 * excess };
    if nats.is_finite() { nats } else { -1.0 }
}

/// Of a value for each cell, where the model leaves this share of the degrees of freedom.
pub(super) fn cells_gain(cells: &[GradientSums], free_share: f64) -> f64 {
    let mut chi_square = 0.0;
    let mut degrees = 0.0;
    for cell in cells.iter().filter(|cell| cell.hessian > 0.0) {
        let negative_gradient = f64::from(cell.negative_gradient);
        let hessian = f64::from(cell.hessian);
        chi_square += negative_gradient * negative_gradient / (hessian + PRIOR_ROWS);
        degrees += hessian / (hessian + PRIOR_ROWS);
    }
    evidence(chi_square, free_share * degrees)
}

/// Of one coefficient for a column that has these heights in the cells.
fn trend_gain(cells: &[GradientSums], heights: impl Iterator<Item = f64>) -> f64 {
    let mut negative_gradient = 0.0;
    let mut total_weight = 0.0;
    let mut total_height = 0.0;
    let mut total_square = 0.0;
    for (cell, height) in cells.iter().zip(heights) {
        let weight = f64::from(cell.hessian);
        negative_gradient += f64::from(cell.negative_gradient) * height;
        total_weight += weight;
        total_height += weight * height;
        total_square += weight * height * height;
    }
    let centred_squares = total_square - total_height * total_height / total_weight;
    evidence(negative_gradient * negative_gradient / (centred_squares + 1.0), 1.0)
}
