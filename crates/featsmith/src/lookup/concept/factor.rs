//! One factor of a conjunction, and how it is written as a formula.

use super::Goal;
use crate::eval::keys;
use crate::formula::{Axis, Bins, Cell, Formula, Lookup, LookupKind, Node, Op};
use crate::lookup::Bits;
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
pub(super) enum Form {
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
    pub form: Form,
    pub passes: Bits,
    pub cost: f32,
}

impl Literal {
    /// Whether it holds at each position of its column. A missing number reads as the median.
    fn truths(self, goal: &Goal) -> Vec<bool> {
        let column = goal.columns[self.column];
        let mut truths: Vec<bool> = (0..column.width).map(|at| at == usize::from(self.position)).collect();
        if let Some(median) = goal.survey.schema.variable(column.axis.variable).median() {
            truths[column.width - 1] = match self.leaf(goal) {
                Node::Equals(_, value) => median == value,
                Node::IsSpecial(..) => false,
                _ => median > 0.0,
            };
        }
        truths
    }

    /// The rows on which it holds.
    pub fn rows(self, goal: &Goal) -> Bits {
        let truths = self.truths(goal);
        Bits::of(&goal.columns[self.column].fine[..goal.rows], |&at| truths[usize::from(at)])
    }

    fn leaf(self, goal: &Goal) -> Node {
        let axis @ Axis { variable, bins, .. } = &goal.columns[self.column].axis;
        if let Some(special) = axis.special_value(self.position.into()) {
            return Node::IsSpecial(*variable, special);
        }
        let is_flag = |values: &[f64]| values == [0.0, 1.0] && axis.special_values.is_empty();
        match bins {
            Bins::Values(values) if is_flag(values) && self.position == 1 => Node::Var(*variable),
            Bins::Values(values) => Node::Equals(*variable, values[usize::from(self.position)]),
            _ => Node::Equals(*variable, self.position.into()),
        }
    }
}

/// The literals in the order of the table's columns.
fn in_order(goal: &Goal, literals: &[Literal]) -> Vec<Literal> {
    let mut literals = literals.to_vec();
    literals.sort_ascending(|literal| goal.columns[literal.column].axis.variable);
    literals
}

fn call(goal: &Goal, op: fn(u8) -> Op, literals: &[Literal]) -> Formula {
    let leaves = in_order(goal, literals).into_iter().map(|literal| Formula::leaf(literal.leaf(goal)));
    Formula::call(op(literals.len() as u8), leaves)
}

/// A table over `columns` whose value at some positions is `passes`. It lists the cells that hold training rows, and
/// those that differ from its prior.
fn table(goal: &Goal, columns: &[usize], passes: impl Fn(&[u32]) -> bool) -> Option<Formula> {
    let axes: Vec<Axis> = columns.iter().map(|&column| goal.columns[column].axis.clone()).collect();
    let mut rows = vec![0; Lookup::key_count(&axes).filter(|&count| count <= MOST_CELLS)? as usize];
    let data = goal.survey.data;
    keys(&axes, data, 0..data.rows()).into_iter().flatten().for_each(|key| rows[key as usize] += 1);
    let mut lookup = Lookup { kind: LookupKind::Rule, axes, cells: Vec::new(), prior: 0.0, shrinkage: 0.0 };
    let cell = |(key, rows): (u64, u32)| {
        let positions = lookup.positions(key);
        let listed = rows > 0 || crate::lookup::rule::is_complete(&lookup, &positions);
        listed.then(|| Cell { key, value: f64::from(passes(&positions)), rows })
    };
    lookup.cells = (0..).zip(rows).filter_map(cell).collect();
    let passing: u64 = lookup.cells.iter().filter(|cell| cell.value > 0.0).map(|cell| u64::from(cell.rows)).sum();
    lookup.prior = f64::from(2 * passing > data.rows() as u64);
    Some(Formula::lookup(lookup))
}

impl Form {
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
    fn spelled(&self, goal: &Goal) -> Option<Formula> {
        let half_past = |count: usize| Formula::constant(count as f64 + 0.5);
        Some(match self {
            Self::Table { columns, passing } => {
                let passes: Vec<usize> = (0..passing.len() - 1).filter(|&at| passing[at]).collect();
                let (&[column], &[position]) = (&columns[..], &passes[..]) else { return None };
                Formula::leaf(Literal { column, position: position as u8 }.leaf(goal))
            }
            Self::Parity { literals, odd: true } => call(goal, Op::Parity, literals),
            Self::Parity { literals, odd: false } => call(goal, Op::Parity, literals).then(Op::Not),
            &Self::Count { ref literals, low, high } => {
                let count = call(goal, Op::Count, literals);
                if low == 0 {
                    count.with(Op::Lt, half_past(high))
                } else if high == literals.len() {
                    count.with(Op::Gt, half_past(low - 1))
                } else {
                    let distance = count.with(Op::Sub, Formula::constant((low + high) as f64 / 2.0)).then(Op::Abs);
                    distance.with(Op::Lt, Formula::constant((high - low + 1) as f64 / 2.0))
                }
            }
        })
    }

    /// The factor as one table, unless that is too large.
    fn tabulated(&self, goal: &Goal) -> Option<Formula> {
        let by_count = |literals: &[Literal], passes: &dyn Fn(usize) -> bool| {
            let literals = in_order(goal, literals);
            let truths: Vec<Vec<bool>> = literals.iter().map(|literal| literal.truths(goal)).collect();
            let count = |at: &[u32]| truths.iter().zip(at).filter(|(truths, at)| truths[**at as usize]).count();
            table(goal, &literals.iter().map(|literal| literal.column).collect::<Vec<_>>(), |at| passes(count(at)))
        };
        match self {
            Self::Parity { literals, odd } => by_count(literals, &|count| (count % 2 == 1) == *odd),
            Self::Count { literals, low, high } => by_count(literals, &|count| (*low..=*high).contains(&count)),
            Self::Table { columns, passing } => {
                let step = |key, (&column, &at): (&usize, &u32)| key * goal.columns[column].width + at as usize;
                table(goal, columns, |positions| passing[columns.iter().zip(positions).fold(0, step)])
            }
        }
    }
}

/// The product of the factors, within the allowed operators and nodes. A lone count also comes without its test, for
/// a target that depends on it in some other way.
pub(super) fn formulas(goal: &Goal, factors: &[Factor]) -> Vec<Formula> {
    let (operators, most) = (goal.survey.operators, goal.survey.max_complexity);
    let written = |factor: &Factor| {
        // On its own, a parity says as much as its negation.
        let spelled = match &factor.form {
            Form::Parity { literals, .. } if factors.len() == 1 => Some(call(goal, Op::Parity, literals)),
            form => form.spelled(goal),
        };
        spelled.filter(|formula| operators.allow(formula)).or_else(|| factor.form.tabulated(goal))
    };
    let Some(mut parts) = factors.iter().map(written).collect::<Option<Vec<Formula>>>() else { return Vec::new() };
    for at in 0..parts.len() {
        if parts.iter().map(|part| part.size() + 1).sum::<usize>() > most + 1 {
            parts[at] = factors[at].form.tabulated(goal).unwrap_or_else(|| parts[at].clone());
        }
    }
    parts.sort_by_key(Formula::variables);
    let join = if operators.has(Op::Mul) { Op::Mul } else { Op::And };
    let mut formulas = Vec::from_iter(parts.into_iter().reduce(|product, part| product.with(join, part)));
    if let [Factor { form: Form::Count { literals, .. }, .. }] = factors {
        formulas.push(call(goal, Op::Count, literals));
    }
    formulas.retain(|formula| formula.size() <= most && operators.allow(formula));
    formulas
}
