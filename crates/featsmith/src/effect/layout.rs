//! A form laid out on rows: its knots or cells, its basis and its prior.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use super::basis::Basis;
use super::cells::{CellSum, CellSums};
use super::drift;
use super::form::{Form, KnotResolution, Shape};
use super::krylov::Spectrum;
use super::main_effects::MainEffects;
use super::prior;
use super::shape_layout::ShapeLayout;
use super::sides::Sides;
use crate::eval::Tape;
use crate::formula::{Formula, Node, Side, Trend};
use crate::table::{Data, Matrix, Schema, stats};

/// An effect on some rows, without its values.
pub struct Effect {
    /// What it looks at.
    pub form: Form,
    /// Tells it from every other effect, so that products can be remembered.
    pub(super) id: u64,
    /// Of a curve or a surface.
    pub(super) sides: Vec<Side>,
    /// For each of those, whether its last knot is its first.
    pub(super) cycles: Vec<bool>,
    /// Which of its sides' own effects it holds.
    pub(super) main_effects: MainEffects,
    /// Of a table or of tokens: the key or the number of each slot, ascending.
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
    pub is_drift: bool,
    /// Whether it is of a variable with two values, or of whether a cell is empty.
    pub(super) is_flag: bool,
    pub(super) spectrum: OnceLock<Arc<Spectrum>>,
}

impl Effect {
    /// The form on these rows. A factor takes its median where it is undefined, and its end where it is infinite.
    pub fn new(form: Form, schema: &Schema, data: &Data) -> Self {
        Self::remembering(form, MainEffects::default(), schema, data, &Sides::default())
    }

    /// The same with only these `main_effects`, where `known` has served no other rows.
    pub fn remembering(form: Form, main_effects: MainEffects, schema: &Schema, data: &Data, known: &Sides) -> Self {
        let ShapeLayout { basis, components, sides, cycles, keys } =
            ShapeLayout::new(&form, &main_effects, schema, data, known);
        let root = prior::root(basis.slots, &components);
        let factor = factor_values(&form, data);
        let (mean, spread) = factor.as_ref().map_or((0.0, 1.0), |values| stats::mean_and_spread(values, None));
        let is_plain = form.shape == Shape::Plain;
        let center = if is_plain { mean } else { 0.0 };
        let scale = if is_plain { spread } else { mean.hypot(spread) };
        let unit = if scale > 0.0 { scale } else { 1.0 };
        let is_drift = form.cut_bands().is_none()
            && matches!(&form.shape, Shape::Spline(arguments, _) if drift::is_of_elapsed_time(arguments, schema));
        let is_flag = matches!(&form.parts()[..], [part] if is_flag(part, schema));
        let effect = Self {
            form,
            id: next_id(),
            sides,
            cycles,
            main_effects,
            keys,
            center,
            unit,
            basis,
            root,
            slopes: Vec::new(),
            is_drift,
            is_flag,
            spectrum: OnceLock::new(),
        };
        effect.times(factor)
    }

    /// The intercept.
    pub(super) fn intercept(schema: &Schema, data: &Data) -> Self {
        Self::new(Form::bare(Shape::Plain), schema, data)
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
        let basis = match self.form.shape {
            Shape::Table(_) | Shape::Tokens(..) => return None,
            Shape::Plain => Basis::constant(data.rows()),
            Shape::Spline(..) => Basis::on_sides(&self.sides, data),
        };
        let moved = Self {
            form: self.form.clone(),
            id: next_id(),
            sides: self.sides.clone(),
            cycles: self.cycles.clone(),
            main_effects: self.main_effects.clone(),
            keys: Vec::new(),
            basis,
            root: self.root.clone(),
            slopes: self.slopes.clone(),
            spectrum: OnceLock::new(),
            ..*self
        };
        Some(moved.times(factor_values(&self.form, data)))
    }

    /// Whether it is fitted in turn with the other effects, and not solved together with them.
    pub(super) fn is_backfitted(&self) -> bool {
        self.is_large_table()
            || matches!(self.form.shape, Shape::Spline(_, KnotResolution::Detailed { .. } | KnotResolution::Map))
    }

    /// The number of its coefficients that are solved together with those of other effects.
    pub(super) fn joint_size(&self) -> usize {
        if self.is_backfitted() { 0 } else { self.root.width() }
    }

    /// Whether it is a table of too many cells for a root.
    pub(super) fn is_large_table(&self) -> bool {
        self.root.width() == 0
    }

    /// That of the Gram matrix of its tokens, if it has some.
    pub(super) fn spectrum(&self) -> Option<Arc<Spectrum>> {
        let bags = self.basis.bags.as_ref()?;
        Some(Arc::clone(self.spectrum.get_or_init(|| Arc::new(Spectrum::new(bags, self.basis.slots)))))
    }

    /// The number of its coefficients.
    pub(super) fn size(&self) -> usize {
        if self.is_large_table() { self.basis.slots } else { self.root.width() }
    }

    /// The value in each slot.
    pub(super) fn values(&self, coefs: &[f64]) -> Vec<f64> {
        if self.is_large_table() { coefs.to_vec() } else { self.root.combination(coefs) }
    }

    /// Its value on each row.
    pub(super) fn on_rows(&self, coefs: &[f64]) -> Vec<f64> {
        let mut row_values = vec![0.0; self.basis.rows()];
        self.basis.add_to(&self.values(coefs), 0, &mut row_values);
        row_values
    }

    /// productsᵀ · L, for products with a row for each slot.
    pub(super) fn on_coefs(&self, products: Matrix) -> Matrix {
        if self.form.shape == Shape::Plain { products.transposed() } else { products.cross(&self.root) }
    }

    /// The cells of a large table, given the negative gradient of each and the rows' curvatures.
    pub(super) fn cells(&self, negative_gradients: &[f64], curvatures: &[f64]) -> CellSums {
        let cell = |(&negative_gradient, curvature)| CellSum { negative_gradient, curvature, ..CellSum::default() };
        CellSums(negative_gradients.iter().zip(self.basis.diagonal(curvatures)).map(cell).collect())
    }

    /// LᵀBᵀ · `row_values`, which turns the rows' gradients into those of the coefficients.
    pub(super) fn coef_totals(&self, row_values: &[f64]) -> Vec<f64> {
        let slot_totals = self.basis.totals(row_values);
        if self.is_large_table() {
            return slot_totals;
        }
        self.root.dots(&slot_totals)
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
        let mut low = median;
        let mut high = median;
        for &value in values.iter().filter(|value| value.is_finite()) {
            low = low.min(value);
            high = high.max(value);
        }
        for value in &mut values {
            *value = if value.is_nan() { median } else { value.clamp(low, high) };
        }
    }
    Some(values)
}

fn is_flag(formula: &Formula, schema: &Schema) -> bool {
    match *formula.nodes() {
        [Node::Var(id)] => schema.variable(id).is_flag(),
        [Node::IsMissing(_)] => true,
        _ => false,
    }
}
