//! A form laid out on rows: its knots or cells, its basis and its prior.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::basis::Basis;
use super::cells::{CellSum, CellSums};
use super::drift;
use super::form::{Form, Grain, Shape};
use super::prior::{self, Component};
use super::sides::Sides;
use crate::eval::{Tape, keys};
use crate::formula::{Axis, Formula, Side, Trend};
use crate::linear::vector::{add_scaled, dot};
use crate::table::{Data, Matrix, Schema, stats};

/// The knots of a smooth curve, a fine one and a detailed one.
const CURVE_KNOTS: [usize; 3] = [12, 24, 48];
/// Likewise for a surface: its knots in all, the most on one side, and the most columns of its prior's root.
const SURFACE_KNOTS: [usize; 3] = [49, 256, 256];
const SIDE_KNOTS: [usize; 3] = [11, 32, 32];
const SURFACE_RANK: [usize; 3] = [40, 100, 200];
/// The fewest rows for each column of a surface's root, beyond those of a smooth one.
const ROWS_PER_COLUMN: usize = 6;
/// The columns of a surface's root that each level or special value gets, for its curve along the other side.
const COLUMNS_PER_SLOT: usize = 4;
/// A table of more cells is too large to solve with the other effects, and is fitted in turn with them.
const MOST_JOINT_CELLS: usize = 100;

/// An effect on some rows, without its values.
pub struct Effect {
    /// What it looks at.
    pub form: Form,
    /// Tells it from every other effect, so that products can be remembered.
    pub(super) id: u64,
    /// Of a curve or a surface.
    pub(super) sides: Vec<Side>,
    /// Of a table: the key of each slot, ascending.
    pub(super) keys: Vec<u64>,
    /// The factor enters as `(factor - center) / unit`.
    pub(super) center: f64,
    pub(super) unit: f64,
    pub(super) basis: Basis,
    /// L of [`super::prior`]. A large table has no column in it: its cells are independent, and are their own z.
    pub(super) root: Matrix,
    /// The way that its values must go along each side, or empty where they are free.
    pub(super) slopes: Vec<Trend>,
    /// Whether it is a curve of elapsed time, whose last slope says nothing of later dates.
    pub(super) is_drift: bool,
}

impl Effect {
    /// The form on these rows. A factor takes its median where it is undefined, and its end where it is infinite.
    pub fn new(form: Form, schema: &Schema, data: &Data) -> Self {
        Self::remembering(form, schema, data, &Sides::default())
    }

    /// The same where `known` has served no other rows.
    pub fn remembering(form: Form, schema: &Schema, data: &Data, known: &Sides) -> Self {
        let (mut sides, mut cell_keys, has_factor) = (Vec::new(), Vec::new(), form.factor.is_some());
        let (basis, components) = match &form.shape {
            Shape::Plain => (Basis::constant(data.rows()), vec![prior::indicator(1, |_| true)]),
            Shape::Table(axes) => table(axes, data, has_factor, &mut cell_keys),
            Shape::Spline(arguments, grain) => spline(arguments, *grain, (schema, data, known), has_factor, &mut sides),
        };
        let factor = factor_values(&form, data);
        let (mean, spread) = factor.as_ref().map_or((0.0, 1.0), |values| stats::mean_and_spread(values, None));
        let (center, unit) = if form.shape == Shape::Plain { (mean, spread) } else { (0.0, mean.hypot(spread)) };
        let (root, unit) = (prior::root(basis.slots, &components), if unit > 0.0 { unit } else { 1.0 });
        let is_drift =
            matches!(&form.shape, Shape::Spline(arguments, _) if drift::is_of_elapsed_time(arguments, schema));
        Self { form, id: next_id(), sides, keys: cell_keys, center, unit, basis, root, slopes: Vec::new(), is_drift }
            .times(factor)
    }

    /// The intercept.
    pub(super) fn intercept(schema: &Schema, data: &Data) -> Self {
        Self::new(Form { factor: None, shape: Shape::Plain }, schema, data)
    }

    fn times(mut self, factor: Option<Vec<f64>>) -> Self {
        if let Some(values) = factor {
            self.basis = self.basis.times(values.into_iter().map(|value| (value - self.center) / self.unit));
        }
        self
    }

    /// The same knots and prior on other rows, so that coefficients keep their meaning. A table has none, since other
    /// rows fill other cells.
    pub(super) fn moved(&self, data: &Data) -> Option<Self> {
        let on_side = |side: &Side| (side.size(), Tape::default().places(side, data, 0..data.rows()).into());
        let basis = match self.form.shape {
            Shape::Table(_) => return None,
            Shape::Plain => Basis::constant(data.rows()),
            Shape::Spline(..) => Basis::of_places(&self.sides.iter().map(on_side).collect::<Vec<_>>()),
        };
        let (form, sides, root) = (self.form.clone(), self.sides.clone(), self.root.clone());
        let moved =
            Self { form, id: next_id(), sides, keys: Vec::new(), basis, root, slopes: self.slopes.clone(), ..*self };
        Some(moved.times(factor_values(&self.form, data)))
    }

    /// Whether it is fitted in turn with the other effects, and not solved together with them.
    pub(super) fn is_apart(&self) -> bool {
        self.is_large() || matches!(self.form.shape, Shape::Spline(_, Grain::Detailed { .. }))
    }

    /// The number of its coefficients that are solved together with those of other effects.
    pub(super) fn joint_size(&self) -> usize {
        if self.is_apart() { 0 } else { self.root.width() }
    }

    /// Whether it is a table of too many cells for a root.
    pub(super) fn is_large(&self) -> bool {
        self.root.width() == 0
    }

    /// The number of its coefficients.
    pub(super) fn size(&self) -> usize {
        if self.is_large() { self.basis.slots } else { self.root.width() }
    }

    /// The value in each slot.
    pub(super) fn values(&self, coefs: &[f64]) -> Vec<f64> {
        let mut values = if self.is_large() { coefs.to_vec() } else { vec![0.0; self.basis.slots] };
        self.root.columns().zip(coefs).for_each(|(column, &coef)| add_scaled(&mut values, coef, column));
        values
    }

    /// Its value on each row.
    pub(super) fn on_rows(&self, coefs: &[f64]) -> Vec<f64> {
        let mut sums = vec![0.0; self.basis.rows()];
        self.basis.add_to(&self.values(coefs), 0, &mut sums);
        sums
    }

    /// productsᵀ · L, for products with a row for each slot.
    pub(super) fn on_coefs(&self, products: Matrix) -> Matrix {
        if self.form.shape == Shape::Plain { products.transposed() } else { products.cross(&self.root) }
    }

    /// The cells of a large table, given the pull on each and the rows' curvatures.
    pub(super) fn cells(&self, pulls: &[f64], curvatures: &[f64]) -> CellSums {
        let cell = |(&pull, curvature)| CellSum { pull, curvature, ..CellSum::default() };
        CellSums(pulls.iter().zip(self.basis.diagonal(curvatures)).map(cell).collect())
    }

    /// For each coefficient, the sum of the rows' pulls on it.
    pub(super) fn pulls(&self, pulls: &[f64]) -> Vec<f64> {
        let totals = self.basis.totals(pulls);
        if self.is_large() { totals } else { self.root.columns().map(|c| dot(c, &totals)).collect() }
    }
}

fn next_id() -> u64 {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    COUNT.fetch_add(1, Relaxed)
}

fn factor_values(form: &Form, data: &Data) -> Option<Vec<f64>> {
    let mut values: Vec<f64> = Tape::default().column(form.factor.as_ref()?, data);
    if !values.iter().all(|value| value.is_finite()) {
        let median = stats::median(&values, None);
        let finite = values.iter().filter(|value| value.is_finite());
        let (low, high) = finite.fold((median, median), |(low, high), &value| (low.min(value), high.max(value)));
        values.iter_mut().for_each(|value| *value = if value.is_nan() { median } else { value.clamp(low, high) });
    }
    Some(values)
}

/// A slot for each cell that has rows. In a table of two sides, the cells of a row or a column also share a value.
fn table(axes: &[Axis], data: &Data, has_factor: bool, cells: &mut Vec<u64>) -> (Basis, Vec<Component>) {
    let row_keys = keys(axes, data, 0..data.rows());
    *cells = row_keys.iter().flatten().copied().collect();
    cells.sort_unstable();
    cells.dedup();
    let (slots, slot) = (cells.len().max(1), |key: Option<u64>| cells.binary_search(&key?).ok().map(|at| at as u32));
    let basis = Basis::of_cells(slots, row_keys.into_iter().map(slot));
    if slots > MOST_JOINT_CELLS {
        return (basis, Vec::new());
    }
    let mut components: Vec<Component> = (0..slots).map(|own| prior::indicator(slots, |slot| slot == own)).collect();
    if let [_, second] = axes {
        let size = u64::from(second.size());
        for lines in
            [cells.iter().map(|key| key / size).collect::<Vec<_>>(), cells.iter().map(|key| key % size).collect()]
        {
            let distinct = std::collections::BTreeSet::from_iter(&lines);
            components.extend(distinct.into_iter().map(|line| prior::indicator(slots, |slot| lines[slot] == *line)));
        }
    }
    components.extend(has_factor.then(|| prior::constant(slots)));
    (basis, components)
}

fn spline(
    arguments: &[Formula],
    grain: Grain,
    (schema, data, known): (&Schema, &Data, &Sides),
    has_factor: bool,
    sides: &mut Vec<Side>,
) -> (Basis, Vec<Component>) {
    let is_drift = drift::is_of_elapsed_time(arguments, schema);
    let arguments: Vec<_> = arguments.iter().map(|argument| known.of(argument, schema, data)).collect();
    let at = match grain {
        Grain::Smooth => 0,
        Grain::Fine => 1,
        Grain::Detailed { .. } => 2,
    };
    let is_curve = arguments.len() == 1;
    // A side of few values leaves more knots to the other.
    let even = SURFACE_KNOTS[at].isqrt();
    let fewest = arguments.iter().map(|argument| argument.distinct).min().unwrap_or(1).clamp(1, even);
    let count = match (is_drift, is_curve) {
        (true, _) => drift::KNOTS,
        (false, true) => CURVE_KNOTS[at],
        (false, false) => (SURFACE_KNOTS[at] / fewest).min(SIDE_KNOTS[at]),
    };
    let (mut places, mut priors, mut rank) =
        (Vec::new(), Vec::new(), (data.rows() / ROWS_PER_COLUMN).clamp(SURFACE_RANK[0], SURFACE_RANK[at]));
    for argument in arguments {
        let (side, rows) = argument.placed(count, schema, data);
        let size = side.size();
        let mut components = match &side {
            Side::Levels { .. } => {
                rank = rank.max(COLUMNS_PER_SLOT * size);
                (0..size - 1).map(|own| prior::indicator(size, |slot| slot == own)).collect()
            }
            Side::Knots { knots, .. } if is_drift => prior::waves(knots.len(), Grain::Fine),
            Side::Knots { knots, .. } if argument.cycle.is_some() => prior::closed_waves(knots.len(), grain),
            Side::Knots { knots, .. } => {
                let line = (is_curve && knots.len() > 2).then(|| prior::line(knots, argument.mean_and_spread));
                prior::waves(knots.len(), grain).into_iter().chain(line).collect::<Vec<_>>()
            }
        };
        // A special value and a missing cell have no neighbours, so each has a value of its own if rows hold it.
        components.iter_mut().for_each(|(_, values)| values.resize(size, 0.0));
        let held = (side.listed()..size).filter(|&slot| rows.contains(&side.on_slot(slot)));
        components.extend(held.map(|held| prior::indicator(size, |slot| slot == held)));
        rank += COLUMNS_PER_SLOT * side.specials().len();
        components.extend((has_factor || !is_curve).then(|| prior::constant(size)));
        places.push((size, rows));
        priors.push(components);
        sides.push(side);
    }
    let components = if is_curve { priors.remove(0) } else { prior::products(&priors[0], &priors[1], rank) };
    (Basis::of_places(&places), components)
}
