//! Keeps columns of extreme size within what `f32` can multiply, and translates formulas to and from those units.

use std::sync::Arc;

use crate::formula::{Formula, Node, Op};
use crate::table::{Data, Domain, Schema, stats};

/// A column whose typical size lies outside this range is rescaled.
const PLAIN_SIZES: std::ops::Range<f64> = 1e-3..1e4;
/// A column is shifted only when its mean is this many spreads from zero, since a shift destroys ratios.
const FAR_FROM_ZERO: f64 = 1000.0;

/// For each variable, the search sees `(x - shift) / unit`. Units are powers of ten and shifts are round, so that a
/// constant that is short in the search is also short for the user.
pub(super) struct Units(Vec<(f64, f64)>);

impl Units {
    pub fn new(schema: &Schema, data: &Data) -> Self {
        let choose = |id: u32| {
            let (mean, spread) = stats::mean_and_spread(data.filled(id), None);
            if schema.variable(id).levels().is_some() || spread == 0.0 {
                return (0.0, 1.0);
            }
            let far = mean.abs() > FAR_FROM_ZERO * spread;
            let shift = if far { stats::short_between(mean - 2.0 * spread, mean + 2.0 * spread) } else { 0.0 };
            let size = (mean - shift).hypot(spread);
            (
                shift,
                if PLAIN_SIZES.contains(&size) {
                    1.0
                } else {
                    10f64.powi(size.log10().floor().clamp(-300.0, 300.0) as i32)
                },
            )
        };
        Self(schema.ids().map(choose).collect())
    }

    fn inward(&self, variable: u32, value: f64) -> f64 {
        let (shift, unit) = self.0[variable as usize];
        (value - shift) / unit
    }

    fn is_plain(&self, variable: u32) -> bool {
        self.0[variable as usize] == (0.0, 1.0)
    }

    /// The schema as the search sees it.
    pub fn schema(&self, schema: &Schema) -> Schema {
        let mut schema = schema.clone();
        for (id, variable) in (0..).zip(&mut schema.variables) {
            if let Domain::Number { median, range, values } = &mut variable.domain {
                for value in [median, &mut range.0, &mut range.1].into_iter().chain(values) {
                    *value = self.inward(id, *value);
                }
            }
        }
        schema
    }

    /// The data as the search sees it, given the search's schema. Plain columns are shared, not copied.
    pub fn data(&self, data: &Data, schema: &Schema) -> Data {
        let convert = |(id, column): (u32, Arc<Vec<f64>>)| match self.is_plain(id) {
            true => column,
            false => {
                let inward = |&cell: &f64| if schema.is_special(id, cell) { cell } else { self.inward(id, cell) };
                Arc::new(column.iter().map(inward).collect())
            }
        };
        Data::new((0..).zip(data.to_columns()).map(convert).collect(), data.rows(), schema)
    }

    /// A user's formula, for the search.
    pub fn adopt(&self, formula: &Formula) -> Formula {
        let leaf = |x: Formula, (shift, unit)| {
            x.with(Op::Mul, Formula::constant(unit)).with(Op::Add, Formula::constant(shift))
        };
        self.translate(formula, leaf, |variable, value| self.inward(variable, value))
    }

    /// A formula of the search, with the same values, in the user's units.
    pub fn restore(&self, formula: &Formula) -> Formula {
        let leaf = |x: Formula, (shift, unit)| {
            x.with(Op::Sub, Formula::constant(shift)).with(Op::Div, Formula::constant(unit))
        };
        self.translate(formula, leaf, |variable, value| {
            let (shift, unit) = self.0[variable as usize];
            stats::round_digits(value * unit + shift, 15)
        })
    }

    fn translate(
        &self,
        formula: &Formula,
        leaf: impl Fn(Formula, (f64, f64)) -> Formula,
        point: impl Fn(u32, f64) -> f64,
    ) -> Formula {
        formula.fold(|node, arguments| match node {
            Node::Op(op) => Formula::call(*op, arguments),
            Node::Var(id) if !self.is_plain(*id) => leaf(Formula::variable(*id), self.0[*id as usize]),
            Node::Equals(id, value) if !self.is_plain(*id) => Formula::leaf(Node::Equals(*id, point(*id, *value))),
            other => Formula::leaf(other.clone()),
        })
    }
}
