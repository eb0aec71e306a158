//! The units in which columns are searched, and the way back to the user's.
//!
//! `sin`, `exp` and sums only make sense of numbers near 1. A column of everyday size stays as it is; any other is
//! multiplied by a power of ten, which prints short.

use std::ops::Range;
use std::sync::Arc;

use crate::eval::Tape;
use crate::formula::{Formula, Node, Op};
use crate::search::Problem;
use crate::sorting::SortByNumber;
use crate::table::{Data, Domain, gather, stats};

/// Typical sizes that are left alone: normally, and where fitness compares a feature with the target as it is.
const EVERYDAY: Range<f64> = 0.1..20.0;
const LITERAL: Range<f64> = 1e-6..1e6;
/// A column is only shifted when its mean is this many spreads from zero, since a shift destroys ratios.
const FAR_FROM_ZERO: f64 = 1000.0;
/// Rows on which two formulas must agree before all rows are tried.
const GLANCE: usize = 32;

/// For each variable, the shift and the factor that give `(x − shift) · factor`.
pub(super) struct Units(Vec<(f64, f64)>);

impl Units {
    pub fn new(problem: &Problem, rows: &[u32], scale_fitness: bool) -> Self {
        let unit = |id: u32| {
            if problem.schema.variable(id).levels().is_some() {
                return (0.0, 1.0);
            }
            let values = gather(problem.data.filled(id), rows);
            let (mean, spread) = stats::mean_and_spread(&values, None);
            let is_far = spread > 0.0 && mean.abs() > FAR_FROM_ZERO * spread;
            let shift = if is_far { stats::short_between(mean - spread, mean + spread) } else { 0.0 };
            let sizes: Vec<f64> = values.iter().map(|value| (value - shift).abs()).filter(|&size| size > 0.0).collect();
            // The largest value must stay within `f32`.
            let typical = stats::median(&sizes, None).max(1e-30 * stats::range(&sizes).1);
            if typical == 0.0 || if scale_fitness { EVERYDAY } else { LITERAL }.contains(&typical) {
                return (shift, 1.0);
            }
            let exponent = (2.0 * typical).log10().floor().clamp(-300.0, 300.0);
            (shift, format!("1e{}", -exponent).parse().unwrap_or(1.0))
        };
        Self(problem.schema.ids().map(unit).collect())
    }

    /// The given rows in these units.
    pub fn narrow(&self, problem: &Problem, rows: &[u32]) -> Data<f32> {
        let mut schema = problem.schema.clone();
        let mut columns = Vec::new();
        for ((id, variable), &(shift, factor)) in (0..).zip(&mut schema.variables).zip(&self.0) {
            if let Domain::Number { median, .. } = &mut variable.domain {
                *median = (*median - shift) * factor;
            }
            let values = problem.data.raw(id);
            let scaled = |cell: f64| if problem.schema.is_special(id, cell) { cell } else { (cell - shift) * factor };
            columns.push(Arc::new(rows.iter().map(|&row| scaled(values[row as usize]) as f32).collect()));
        }
        Data::new(columns, rows.len(), &schema)
    }

    /// The same formula on columns in the user's units, with its operators protected as in the search.
    pub fn written_out(&self, formula: &Formula) -> Formula {
        formula.fold(|node, arguments| match node {
            Node::Op(op) => Formula::call(op.protected(), arguments),
            Node::Var(id) => {
                let ((shift, factor), mut column) = (self.0[*id as usize], Formula::variable(*id));
                if shift != 0.0 {
                    column = column.with(if shift > 0.0 { Op::Sub } else { Op::Add }, Formula::constant(shift.abs()));
                }
                if factor == 1.0 { column } else { Formula::constant(factor).with(Op::Mul, column) }
            }
            leaf => Formula::leaf(leaf.clone()),
        })
    }

    /// The shortest way to write a feature in the user's units that leaves it the same on `data`, up to the scale and
    /// offset that a learner fits anyway. So `log(0.01 * tax)` becomes `log(tax)`, and `log(exp(age))` becomes `age`.
    /// An operator stays protected only if `data` leaves its domain.
    pub fn tidy(&self, formula: &Formula, data: &Data) -> Formula {
        let (exact, mut tape) = (self.written_out(formula), Tape::default());
        let subtrees = (0..formula.size()).map(|root| formula.subtree(root));
        let mut rivals: Vec<Formula> = subtrees
            .flat_map(|subtree| [subtree.simplified_feature(), self.written_out(&subtree).simplified_feature()])
            .map(|rival| rival.protected())
            .filter(|rival| rival.size() <= exact.size() && rival.nodes().iter().all(is_modest))
            .collect();
        rivals.sort_ascending(Formula::size);
        let mut standardised = |formula: &Formula, rows: usize| {
            let mut values = vec![0.0; rows];
            tape.evaluate(formula, data, 0..rows, &mut values);
            let (center, spread) = stats::mean_and_spread(&values, None);
            values.iter_mut().for_each(|value| *value = (*value - center) / spread.max(f64::MIN_POSITIVE));
            values
        };
        let glance = standardised(&exact, GLANCE.min(data.rows()));
        let is_same = |rival: &Formula| {
            *rival == exact
                || (agree(&glance, &standardised(rival, glance.len()))
                    && agree(&standardised(&exact, data.rows()), &standardised(rival, data.rows())))
        };
        let shortest = rivals.into_iter().find(is_same).unwrap_or(exact);
        shortest.protected_where_needed(|part| tape.column(part, data))
    }
}

/// Merging the factors of extreme units can leave a constant that is about to overflow.
fn is_modest(node: &Node) -> bool {
    !matches!(node, Node::Const(value) if value.abs() > 1e300)
}

fn agree(a: &[f64], b: &[f64]) -> bool {
    [1.0, -1.0].iter().any(|sign| a.iter().zip(b).all(|(a, b)| (a - sign * b).abs() < 1e-7))
}
