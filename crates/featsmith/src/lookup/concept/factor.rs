//! One factor of a conjunction, and how it is written as a formula.

use super::one_vs_rest::OneVsRest;
use crate::eval::keys;
use crate::formula::{Axis, Bins, Cell, Formula, Lookup, LookupKind, Node, Op};
use crate::lookup::Bits;
use crate::lookup::rule::is_complete;
use crate::sorting::SortByNumber;

/// The most cells of a table that stands in for a formula with too many nodes.
const MOST_CELLS: u64 = 8192;

/// The test that a column has one value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Literal {
    pub column: usize,
    pub position: u8,
}

/// What a factor tests.
#[derive(Clone)]
pub(super) enum FactorForm {
    /// Whether each cell passes, by its key.
    Table { columns: Vec<usize>, passing: Vec<bool> },
    /// That an odd, or an even, number of the literals hold.
    Parity { literals: Vec<Literal>, odd: bool },
    /// That the number of literals that hold lies in a range, ends included.
    Count { literals: Vec<Literal>, low: usize, high: usize },
}

/// A test with the rows that pass it and its description length.
#[derive(Clone)]
pub(super) struct Factor {
    pub form: FactorForm,
    pub passes: Bits,
    pub cost: f32,
}

impl Factor {
    pub fn is_table(&self) -> bool {
        matches!(self.form, FactorForm::Table { .. })
    }
}

impl Literal {
    /// Whether it holds at each position of its column. A missing number reads as the median.
    fn truths(self, task: &OneVsRest) -> Vec<bool> {
        let column = task.columns[self.column];
        let mut truths: Vec<bool> = (0..column.width).map(|position| position == usize::from(self.position)).collect();
        if let Some(median) = task.survey.schema.variable(column.axis.variable).median() {
            truths[column.width - 1] = match self.leaf(task) {
                Node::Equals(_, value) => median == value,
                Node::IsSpecial(..) => false,
                _ => median > 0.0,
            };
        }
        truths
    }

    /// The rows on which it holds.
    pub fn rows(self, task: &OneVsRest) -> Bits {
        let truths = self.truths(task);
        Bits::of(&task.columns[self.column].fine[..task.rows], |&position| truths[usize::from(position)])
    }

    fn leaf(self, task: &OneVsRest) -> Node {
        let axis = &task.columns[self.column].axis;
        if let Some(special) = axis.special_value(self.position.into()) {
            return Node::IsSpecial(axis.variable, special);
        }
        let is_flag = |values: &[f64]| values == [0.0, 1.0] && axis.special_values.is_empty();
        match &axis.bins {
            Bins::Values(values) if is_flag(values) && self.position == 1 => Node::Var(axis.variable),
            Bins::Values(values) => Node::Equals(axis.variable, values[usize::from(self.position)]),
            _ => Node::Equals(axis.variable, self.position.into()),
        }
    }
}

/// The literals in the order of the table's columns.
fn in_order(task: &OneVsRest, literals: &[Literal]) -> Vec<Literal> {
    let mut literals = literals.to_vec();
    literals.sort_ascending(|literal| task.columns[literal.column].axis.variable);
    literals
}

fn call(task: &OneVsRest, op: fn(u8) -> Op, literals: &[Literal]) -> Formula {
    let leaves = in_order(task, literals).into_iter().map(|literal| Formula::leaf(literal.leaf(task)));
    Formula::call(op(literals.len() as u8), leaves)
}

/// A table over `columns` whose value at some positions is `passes`. It lists the cells that hold training rows, and
/// those in which nothing is missing.
fn table(task: &OneVsRest, columns: &[usize], passes: impl Fn(&[u32]) -> bool) -> Option<Formula> {
    let axes: Vec<Axis> = columns.iter().map(|&column| task.columns[column].axis.clone()).collect();
    let key_count = Lookup::key_count(&axes)?;
    if key_count > MOST_CELLS {
        return None;
    }
    let data = task.survey.data;
    let mut rows_by_key = vec![0u32; key_count as usize];
    for key in keys(&axes, data, 0..data.rows()).into_iter().flatten() {
        rows_by_key[key as usize] += 1;
    }
    let mut lookup = Lookup { kind: LookupKind::Rule, axes, cells: Vec::new(), prior: 0.0, shrinkage: 0.0 };
    for (key, rows) in (0..).zip(rows_by_key) {
        let positions = lookup.positions(key);
        if rows > 0 || is_complete(&lookup, &positions) {
            lookup.cells.push(Cell { key, value: f64::from(passes(&positions)), rows });
        }
    }
    let passing: u64 = lookup.cells.iter().filter(|cell| cell.value > 0.0).map(|cell| u64::from(cell.rows)).sum();
    lookup.prior = f64::from(2 * passing > data.rows() as u64);
    Some(Formula::lookup(lookup))
}

impl FactorForm {
    /// Its columns, one bit each.
    pub fn reads(&self) -> u128 {
        match self {
            Self::Table { columns, .. } => columns.iter().fold(0, |set, column| set | 1 << column),
            Self::Parity { literals, .. } | Self::Count { literals, .. } => {
                literals.iter().fold(0, |set, literal| set | 1 << literal.column)
            }
        }
    }

    /// The factor without a table, where it has such a form.
    fn spelled(&self, task: &OneVsRest) -> Option<Formula> {
        match self {
            Self::Table { columns, passing } => {
                let passes: Vec<usize> = (0..passing.len() - 1).filter(|&key| passing[key]).collect();
                let &[column] = &columns[..] else { return None };
                let &[position] = &passes[..] else { return None };
                Some(Formula::leaf(Literal { column, position: position as u8 }.leaf(task)))
            }
            Self::Parity { literals, odd: true } => Some(call(task, Op::Parity, literals)),
            Self::Parity { literals, odd: false } => Some(call(task, Op::Parity, literals).then(Op::Not)),
            Self::Count { literals, low, high } => Some(count_in_range(task, literals, *low, *high)),
        }
    }

    /// The factor as one table, unless that is too large.
    fn tabulated(&self, task: &OneVsRest) -> Option<Formula> {
        match self {
            Self::Parity { literals, odd } => table_by_count(task, literals, &|count| (count % 2 == 1) == *odd),
            Self::Count { literals, low, high } => {
                table_by_count(task, literals, &|count| (*low..=*high).contains(&count))
            }
            Self::Table { columns, passing } => table(task, columns, |positions| {
                let mut key = 0;
                for (&column, &position) in columns.iter().zip(positions) {
                    key = key * task.columns[column].width + position as usize;
                }
                passing[key]
            }),
        }
    }
}

/// The test that from `low` to `high` of the literals hold.
fn count_in_range(task: &OneVsRest, literals: &[Literal], low: usize, high: usize) -> Formula {
    let half_past = |count: usize| Formula::constant(count as f64 + 0.5);
    let count = call(task, Op::Count, literals);
    if low == 0 {
        count.with(Op::Lt, half_past(high))
    } else if high == literals.len() {
        count.with(Op::Gt, half_past(low - 1))
    } else {
        let distance = count.with(Op::Sub, Formula::constant((low + high) as f64 / 2.0)).then(Op::Abs);
        distance.with(Op::Lt, Formula::constant((high - low + 1) as f64 / 2.0))
    }
}

/// A table over the literals' columns, whose value follows from how many of them hold.
fn table_by_count(task: &OneVsRest, literals: &[Literal], passes: &dyn Fn(usize) -> bool) -> Option<Formula> {
    let literals = in_order(task, literals);
    let columns: Vec<usize> = literals.iter().map(|literal| literal.column).collect();
    let truths: Vec<Vec<bool>> = literals.iter().map(|literal| literal.truths(task)).collect();
    table(task, &columns, |positions| {
        let count = truths.iter().zip(positions).filter(|&(truths, &position)| truths[position as usize]).count();
        passes(count)
    })
}

/// One factor as a formula: spelled out where the operators allow that, and otherwise as a table.
fn written(task: &OneVsRest, form: &FactorForm, is_alone: bool) -> Option<Formula> {
    let spelled = match form {
        // On its own, a parity says as much as its negation.
        FactorForm::Parity { literals, .. } if is_alone => Some(call(task, Op::Parity, literals)),
        _ => form.spelled(task),
    };
    spelled.filter(|formula| task.survey.operators.allow(formula)).or_else(|| form.tabulated(task))
}

/// The product of the factors, within the allowed operators and nodes. A lone count also comes without its test, for
/// a target that depends on it in some other way.
pub(super) fn formulas(task: &OneVsRest, factors: &[Factor]) -> Vec<Formula> {
    let operators = task.survey.operators;
    let most_nodes = task.survey.max_complexity;
    let mut parts = Vec::with_capacity(factors.len());
    for factor in factors {
        let Some(part) = written(task, &factor.form, factors.len() == 1) else { return Vec::new() };
        parts.push(part);
    }
    // A table is a single node, so one factor after another becomes a table until the product is small enough.
    for (position, factor) in factors.iter().enumerate() {
        let is_too_large = parts.iter().map(|part| part.size() + 1).sum::<usize>() > most_nodes + 1;
        if is_too_large && let Some(table) = factor.form.tabulated(task) {
            parts[position] = table;
        }
    }
    parts.sort_by_key(Formula::variables);
    let join = if operators.has(Op::Mul) { Op::Mul } else { Op::And };
    let mut formulas = Vec::from_iter(parts.into_iter().reduce(|product, part| product.with(join, part)));
    if let [Factor { form: FactorForm::Count { literals, .. }, .. }] = factors {
        formulas.push(call(task, Op::Count, literals));
    }
    formulas.retain(|formula| formula.size() <= most_nodes && operators.allow(formula));
    formulas
}
