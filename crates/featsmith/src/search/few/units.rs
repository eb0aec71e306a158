//! The units in which columns are searched, and the way back to the user's.
//!
//! `sin`, `exp` and sums only make sense of numbers near 1. A column of everyday size stays as it is; any other is
//! multiplied by a power of ten, which prints short.

use std::ops::Range;
use std::sync::Arc;

use crate::eval::Tape;
use crate::formula::{Formula, Node, Op};
use crate::search::problem::Problem;
use crate::sorting::SortByNumber;
use crate::table::{Data, Domain, gather, stats};

/// Typical sizes that are left alone.
const EVERYDAY: Range<f64> = 0.1..20.0;
/// The same where fitness compares a feature with the target as it is.
const LITERAL: Range<f64> = 1e-6..1e6;
/// A column is only shifted when its mean is this many spreads from zero, since a shift destroys ratios.
const FAR_FROM_ZERO: f64 = 1000.0;
/// Rows on which two formulas must agree before all rows are tried.
const GLANCE: usize = 32;

/// Takes a variable from the user's units to the search's.
#[derive(Clone, Copy)]
struct UnitChange {
    shift: f64,
    factor: f64,
}

impl UnitChange {
    /// The one that suits a variable's values on `rows`.
    fn new(problem: &Problem, id: u32, rows: &[u32], scale_fitness: bool) -> Self {
        if problem.schema.variable(id).levels().is_some() {
            return Self { shift: 0.0, factor: 1.0 };
        }
        let values = gather(problem.data.filled(id), rows);
        let (mean, spread) = stats::mean_and_spread(&values, None);
        let is_far = spread > 0.0 && mean.abs() > FAR_FROM_ZERO * spread;
        let shift = if is_far { stats::short_between(mean - spread, mean + spread) } else { 0.0 };

        let sizes: Vec<f64> = values.iter().map(|value| (value - shift).abs()).filter(|&size| size > 0.0).collect();
        let (_, largest) = stats::range(&sizes);
        // The largest value must stay within `f32`.
        let typical = stats::median(&sizes, None).max(1e-30 * largest);
        let left_alone = if scale_fitness { EVERYDAY } else { LITERAL };
        if typical == 0.0 || left_alone.contains(&typical) {
            return Self { shift, factor: 1.0 };
        }
        let exponent = (2.0 * typical).log10().floor().clamp(-300.0, 300.0);
        let factor = format!("1e{}", -exponent).parse().unwrap_or(1.0);
        Self { shift, factor }
    }

    fn apply(self, value: f64) -> f64 {
        (value - self.shift) * self.factor
    }

    /// The same as a formula of the variable.
    fn formula(self, id: u32) -> Formula {
        let mut formula = Formula::variable(id);
        if self.shift != 0.0 {
            let op = if self.shift > 0.0 { Op::Sub } else { Op::Add };
            formula = formula.with(op, Formula::constant(self.shift.abs()));
        }
        if self.factor == 1.0 { formula } else { Formula::constant(self.factor).with(Op::Mul, formula) }
    }
}

/// The change of each variable.
pub(super) struct SearchUnits(Vec<UnitChange>);

impl SearchUnits {
    pub fn new(problem: &Problem, rows: &[u32], scale_fitness: bool) -> Self {
        Self(problem.schema.ids().map(|id| UnitChange::new(problem, id, rows, scale_fitness)).collect())
    }

    /// The given rows in these units.
    pub fn narrow(&self, problem: &Problem, rows: &[u32]) -> Data<f32> {
        let mut schema = problem.schema.clone();
        let mut columns = Vec::new();
        for ((id, variable), &change) in (0..).zip(&mut schema.variables).zip(&self.0) {
            if let Domain::Number { median, .. } = &mut variable.domain {
                *median = change.apply(*median);
            }
            let values = problem.data.raw(id);
            let scaled = |cell: f64| if problem.schema.is_special(id, cell) { cell } else { change.apply(cell) };
            columns.push(Arc::new(rows.iter().map(|&row| scaled(values[row as usize]) as f32).collect()));
        }
        Data::new(columns, rows.len(), &schema)
    }

    /// The same formula on columns in the user's units, with its operators protected as in the search.
    pub fn written_out(&self, formula: &Formula) -> Formula {
        formula.fold(|node, arguments| match node {
            Node::Op(op) => Formula::call(op.protected(), arguments),
            Node::Var(id) => self.0[*id as usize].formula(*id),
            leaf => Formula::leaf(leaf.clone()),
        })
    }

    /// The shortest way to write a feature in the user's units that leaves it the same on `data`, up to the scale and
    /// offset that a learner fits anyway. So `log(0.01 * tax)` becomes `log(tax)`, and `log(exp(age))` becomes `age`.
    /// An operator stays protected only if `data` leaves its domain.
    pub fn tidy(&self, formula: &Formula, data: &Data) -> Formula {
        let exact = self.written_out(formula);
        let rivals = self.rivals(formula, exact.size());
        let mut tape = Tape::default();
        let mut values = |formula: &Formula, rows: usize| standardised(formula, data, rows, &mut tape);
        let glance = values(&exact, GLANCE.min(data.rows()));
        let is_same = |rival: &Formula| {
            if *rival == exact {
                return true;
            }
            agree(&glance, &values(rival, glance.len()))
                && agree(&values(&exact, data.rows()), &values(rival, data.rows()))
        };
        let shortest = rivals.into_iter().find(is_same).unwrap_or(exact);
        shortest.protected_where_needed(|part| tape.column(part, data))
    }

    /// What may be the same feature, shortest first: each subtree, simplified with and without its changes of unit.
    fn rivals(&self, formula: &Formula, most_nodes: usize) -> Vec<Formula> {
        let mut rivals = Vec::new();
        for root in 0..formula.size() {
            let subtree = formula.subtree(root);
            for simplified in [subtree.simplified_feature(), self.written_out(&subtree).simplified_feature()] {
                let rival = simplified.protected();
                if rival.size() <= most_nodes && rival.nodes().iter().all(is_modest) {
                    rivals.push(rival);
                }
            }
        }
        rivals.sort_ascending(Formula::size);
        rivals
    }
}

/// A formula's values on the first `rows` rows, at mean 0 and spread 1.
fn standardised(formula: &Formula, data: &Data, rows: usize, tape: &mut Tape<f64>) -> Vec<f64> {
    let mut values = vec![0.0; rows];
    tape.evaluate(formula, data, 0..rows, &mut values);
    let (mean, spread) = stats::mean_and_spread(&values, None);
    for value in &mut values {
        *value = (*value - mean) / spread.max(f64::MIN_POSITIVE);
    }
    values
}

/// Merging the factors of extreme units can leave a constant that is about to overflow.
fn is_modest(node: &Node) -> bool {
    !matches!(node, Node::Const(value) if value.abs() > 1e300)
}

/// Whether two standardised columns are the same, up to their sign.
fn agree(a: &[f64], b: &[f64]) -> bool {
    [1.0, -1.0].iter().any(|sign| a.iter().zip(b).all(|(a, b)| (a - sign * b).abs() < 1e-7))
}
