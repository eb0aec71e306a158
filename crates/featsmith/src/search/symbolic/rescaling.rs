//! Keeps columns of extreme size within what `f32` can multiply, and translates formulas to and from those units.

use std::sync::Arc;

use crate::formula::{Formula, Node, Op};
use crate::table::{Data, Domain, Schema, stats};

/// A column whose typical size lies outside this range is rescaled.
const PLAIN_SIZES: std::ops::Range<f64> = 1e-3..1e4;
/// A column is shifted only when its mean is this many spreads from zero, since a shift destroys ratios.
const FAR_FROM_ZERO: f64 = 1000.0;

/// The search sees `(x - shift) / unit`. Units are powers of ten and shifts are round, so that a constant that is short
/// in the search is also short for the user.
#[derive(Clone, Copy, PartialEq)]
struct ShiftAndUnit {
    shift: f64,
    unit: f64,
}

impl ShiftAndUnit {
    const PLAIN: Self = Self { shift: 0.0, unit: 1.0 };

    fn choose(id: u32, schema: &Schema, data: &Data) -> Self {
        let (mean, spread) = stats::mean_and_spread(data.filled(id), None);
        if schema.variable(id).levels().is_some() || spread == 0.0 {
            return Self::PLAIN;
        }
        let is_far = mean.abs() > FAR_FROM_ZERO * spread;
        let shift = if is_far { stats::short_between(mean - 2.0 * spread, mean + 2.0 * spread) } else { 0.0 };
        let size = (mean - shift).hypot(spread);
        if PLAIN_SIZES.contains(&size) {
            return Self { shift, unit: 1.0 };
        }
        let exponent = size.log10().floor().clamp(-300.0, 300.0) as i32;
        Self { shift, unit: 10f64.powi(exponent) }
    }

    fn is_plain(self) -> bool {
        self == Self::PLAIN
    }

    /// A user's value as the search sees it.
    fn inward(self, value: f64) -> f64 {
        (value - self.shift) / self.unit
    }

    /// A value of the search as the user sees it.
    fn outward(self, value: f64) -> f64 {
        stats::round_digits(value * self.unit + self.shift, 15)
    }

    /// The search's variable, as a formula of the user's.
    fn inward_formula(self, variable: Formula) -> Formula {
        variable.with(Op::Sub, Formula::constant(self.shift)).with(Op::Div, Formula::constant(self.unit))
    }

    /// The user's variable, as a formula of the search's.
    fn outward_formula(self, variable: Formula) -> Formula {
        variable.with(Op::Mul, Formula::constant(self.unit)).with(Op::Add, Formula::constant(self.shift))
    }
}

/// The shift and the unit of each variable.
pub(super) struct Rescaling(Vec<ShiftAndUnit>);

impl Rescaling {
    pub fn new(schema: &Schema, data: &Data) -> Self {
        Self(schema.ids().map(|id| ShiftAndUnit::choose(id, schema, data)).collect())
    }

    fn of(&self, variable: u32) -> ShiftAndUnit {
        self.0[variable as usize]
    }

    /// The schema as the search sees it.
    pub fn schema(&self, schema: &Schema) -> Schema {
        let mut schema = schema.clone();
        for (id, variable) in (0..).zip(&mut schema.variables) {
            if let Domain::Number { median, range: (least, greatest), values } = &mut variable.domain {
                for value in [median, least, greatest].into_iter().chain(values) {
                    *value = self.of(id).inward(*value);
                }
            }
        }
        schema
    }

    /// The data as the search sees it, given the search's schema. Plain columns are shared, not copied.
    pub fn data(&self, data: &Data, schema: &Schema) -> Data {
        let mut columns = data.to_columns();
        for (id, column) in (0..).zip(&mut columns) {
            let scale = self.of(id);
            if !scale.is_plain() {
                let inward = |&cell: &f64| if schema.is_special(id, cell) { cell } else { scale.inward(cell) };
                *column = Arc::new(column.iter().map(inward).collect());
            }
        }
        Data::new(columns, data.rows(), schema)
    }

    /// A user's formula, for the search.
    pub fn adopt(&self, formula: &Formula) -> Formula {
        self.translate(formula, ShiftAndUnit::outward_formula, ShiftAndUnit::inward)
    }

    /// A formula of the search, with the same values, in the user's units.
    pub fn restore(&self, formula: &Formula) -> Formula {
        self.translate(formula, ShiftAndUnit::inward_formula, ShiftAndUnit::outward)
    }

    /// Rewrites each rescaled variable, and each value that one is tested for.
    fn translate(
        &self,
        formula: &Formula,
        of_variable: fn(ShiftAndUnit, Formula) -> Formula,
        of_value: fn(ShiftAndUnit, f64) -> f64,
    ) -> Formula {
        formula.fold(|node, arguments| match *node {
            Node::Op(op) => Formula::call(op, arguments),
            Node::Var(id) if !self.of(id).is_plain() => of_variable(self.of(id), Formula::variable(id)),
            Node::Equals(id, value) if !self.of(id).is_plain() => {
                Formula::leaf(Node::Equals(id, of_value(self.of(id), value)))
            }
            _ => Formula::leaf(node.clone()),
        })
    }
}
