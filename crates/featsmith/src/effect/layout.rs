//! A form laid out on rows: its knots or cells, its basis and its prior.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::basis::Basis;
use super::form::{Form, Grain, Shape, category};
use super::knots::Spread;
use super::prior::{self, Component};
use crate::eval::{Tape, keys};
use crate::formula::{Axis, Formula, Place, Side};
use crate::linear::vector::add_scaled;
use crate::table::{Data, Matrix, Schema, stats};

/// The knots of a smooth curve and of a fine one.
const CURVE_KNOTS: [usize; 2] = [12, 30];
/// Likewise for a surface: its knots in all, the most on one side, and the most columns of its prior's root.
const SURFACE_KNOTS: [usize; 2] = [49, 144];
const SIDE_KNOTS: [usize; 2] = [11, 30];
const SURFACE_RANK: [usize; 2] = [40, 80];
/// The most levels that have a curve of their own in a surface.
const MOST_LEVELS: usize = 24;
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
}

impl Effect {
    /// The form on these rows. A factor takes its median where it is not finite.
    pub fn new(form: Form, schema: &Schema, data: &Data) -> Self {
        let (mut sides, mut cell_keys, has_factor) = (Vec::new(), Vec::new(), form.factor.is_some());
        let (basis, components) = match &form.shape {
            Shape::Plain => (constant(data.rows()), vec![prior::indicator(1, |_| true)]),
            Shape::Table(axes) => table(axes, data, has_factor, &mut cell_keys),
            Shape::Spline(arguments, grain) => spline(arguments, *grain, (schema, data), has_factor, &mut sides),
        };
        let factor = factor_values(&form, data);
        let (mean, spread) = factor.as_ref().map_or((0.0, 1.0), |values| stats::mean_and_spread(values, None));
        let (center, unit) = if form.shape == Shape::Plain { (mean, spread) } else { (0.0, mean.hypot(spread)) };
        let (root, unit) = (prior::root(basis.slots, &components), if unit > 0.0 { unit } else { 1.0 });
        Self { form, id: next_id(), sides, keys: cell_keys, center, unit, basis, root }.times(factor)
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
        let on_side = |side: &Side| (side.size(), Tape::default().places(side, data, 0..data.rows()));
        let basis = match self.form.shape {
            Shape::Table(_) => return None,
            Shape::Plain => constant(data.rows()),
            Shape::Spline(..) => Basis::of_places(&self.sides.iter().map(on_side).collect::<Vec<_>>()),
        };
        let (form, sides, root) = (self.form.clone(), self.sides.clone(), self.root.clone());
        let moved = Self { form, id: next_id(), sides, keys: Vec::new(), basis, root, ..*self };
        Some(moved.times(factor_values(&self.form, data)))
    }

    /// Whether it is a table that is fitted in turn with the other effects.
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
        self.basis.add_to(&self.values(coefs), &mut sums);
        sums
    }

    /// For each coefficient, the sum of the rows' pulls on it.
    pub(super) fn pulls(&self, pulls: &[f64]) -> Vec<f64> {
        let totals = self.basis.totals(pulls);
        if self.is_large() {
            totals
        } else {
            self.root.columns().map(|c| crate::linear::vector::dot(c, &totals)).collect()
        }
    }
}

fn next_id() -> u64 {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    COUNT.fetch_add(1, Relaxed)
}

fn constant(rows: usize) -> Basis {
    Basis::of_cells(1, std::iter::repeat_n(Some(0), rows))
}

fn factor_values(form: &Form, data: &Data) -> Option<Vec<f64>> {
    let mut values: Vec<f64> = Tape::default().column(form.factor.as_ref()?, data);
    if !values.iter().all(|value| value.is_finite()) {
        let median = stats::median(&values, None);
        values.iter_mut().filter(|value| !value.is_finite()).for_each(|value| *value = median);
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

/// An argument's values, with its commonest levels or its spread.
enum Argument {
    Category(Side),
    Number(Formula, Spread),
}

impl Argument {
    fn new(argument: &Formula, values: &[f64], schema: &Schema) -> Self {
        let Some(variable) = category(argument, schema) else {
            return Self::Number(argument.clone(), Spread::new(values));
        };
        let mut counts = vec![0usize; schema.variable(variable).levels().map_or(0, <[String]>::len)];
        values.iter().filter(|&&code| code >= 0.0).for_each(|&code| counts[code as usize] += 1);
        let mut codes: Vec<u32> = (0..counts.len().max(1) as u32).collect();
        codes.sort_by_key(|&code| std::cmp::Reverse(counts.get(code as usize)));
        codes.truncate(MOST_LEVELS);
        codes.sort_unstable();
        Self::Category(Side::Levels { variable, codes })
    }

    fn distinct(&self) -> usize {
        match self {
            Self::Category(side) => side.size() - 1,
            Self::Number(_, spread) => spread.distinct(),
        }
    }
}

fn spline(
    arguments: &[Formula],
    grain: Grain,
    (schema, data): (&Schema, &Data),
    has_factor: bool,
    sides: &mut Vec<Side>,
) -> (Basis, Vec<Component>) {
    let values: Vec<Vec<f64>> =
        arguments.iter().map(|one| Tape::default().quantity(one, data, 0..data.rows())).collect();
    let arguments: Vec<Argument> =
        arguments.iter().zip(&values).map(|(one, own)| Argument::new(one, own, schema)).collect();
    let (is_curve, at) = (arguments.len() == 1, grain as usize);
    // A side of few values leaves more knots to the other.
    let even = SURFACE_KNOTS[at].isqrt();
    let fewest = arguments.iter().map(Argument::distinct).min().unwrap_or(1).clamp(1, even);
    let count = if is_curve { CURVE_KNOTS[at] } else { (SURFACE_KNOTS[at] / fewest).min(SIDE_KNOTS[at]) };
    let (mut places, mut priors, mut rank) = (Vec::new(), Vec::new(), SURFACE_RANK[at]);
    for (argument, values) in arguments.into_iter().zip(values) {
        let (side, mut components) = match argument {
            Argument::Category(side) => {
                let size = side.size();
                rank = rank.max(4 * size);
                (side, (0..size - 1).map(|own| prior::indicator(size, |slot| slot == own)).collect())
            }
            Argument::Number(quantity, spread) => {
                let knots = spread.knots(count);
                let mut components = prior::waves(knots.len(), grain);
                components.extend((is_curve && knots.len() > 2).then(|| prior::line(&knots, spread.mean_and_spread())));
                (Side::Knots { quantity, knots }, components)
            }
        };
        let (size, own): (usize, Vec<Place>) =
            (side.size(), values.into_iter().map(|value| side.place(value, false)).collect());
        components.extend(own.contains(&(size - 2, 1.0)).then(|| prior::indicator(size, |slot| slot == size - 1)));
        components.extend((has_factor || !is_curve).then(|| prior::constant(size)));
        places.push((size, own));
        priors.push(components);
        sides.push(side);
    }
    let components = if is_curve { priors.remove(0) } else { prior::products(&priors[0], &priors[1], rank) };
    (Basis::of_places(&places), components)
}
