//! What in a feature would be hard to defend to someone who knows the subject. Each such thing raises its price.

use crate::effect::{Form, KnotResolution, Shape};
use crate::formula::{Bins, Formula, LookupKind, Node, Op};
use crate::table::names::words;
use crate::table::{Domain, Schema};

/// A few whole numbers up to this many may well be codes, such as months.
const FEW_VALUES: usize = 12;
/// A frequency or a group mean counts as so many oddities.
const GROUP_STATISTIC: usize = 2;
/// So does a variable that changes slowly. With fewer, unrelated random walks fit what a drift misses between its
/// knots.
const SLOW_VARIABLE: usize = 3;
/// A smooth season counts as fewer, since it has too few knots to fit what a drift misses. It still counts, since a few
/// years of a random walk often look like one.
const SMOOTH_SEASON: usize = 1;
/// The most nodes of a closed form that only names the bend of one column.
const NAME_NODES: usize = 4;

/// How many there are in a form. The `slow_variables` are those that change slowly where the errors drift.
pub(super) fn oddities(form: &Form, schema: &Schema, slow_variables: &[u32]) -> usize {
    let mut count = 0;
    if let Shape::Table(axes) = &form.shape {
        let cut_numbers = axes.iter().filter(|axis| matches!(axis.bins, Bins::Edges(_))).count();
        count += cut_numbers * axes.len();
    }
    // A ratio is an amount for each unit of another. A product seldom names anything, unless it is a law.
    count += form.arguments().iter().flat_map(Formula::nodes).filter(|node| **node == Node::Op(Op::Mul)).count();
    for part in form.parts() {
        count += (0..part.size()).map(|position| oddities_of_node(&part, position, schema)).sum::<usize>();
    }
    // A trend claims that what happened will go on.
    let variables = form.variables();
    let is_trend = form.shape == Shape::Plain && matches!(variables[..], [id] if schema.variable(id).is_elapsed());
    count += usize::from(is_trend);
    // Any two things that wander go together for a while.
    if variables.iter().any(|id| slow_variables.contains(id)) {
        count += if is_smooth_season(form, schema) { SMOOTH_SEASON } else { SLOW_VARIABLE };
    }
    count
}

fn is_smooth_season(form: &Form, schema: &Schema) -> bool {
    let is_smooth_curve = form.factor.is_none() && matches!(form.shape, Shape::Spline(_, KnotResolution::Smooth));
    is_smooth_curve && matches!(form.variables()[..], [id] if schema.variable(id).cycle().is_some())
}

fn oddities_of_node(formula: &Formula, position: usize, schema: &Schema) -> usize {
    match &formula.nodes()[position] {
        Node::Op(op) => usize::from(is_odd_operation(*op, formula, position, schema)),
        Node::Lookup(table) if table.kind != LookupKind::Rule => GROUP_STATISTIC,
        _ => 0,
    }
}

fn is_odd_operation(op: Op, formula: &Formula, position: usize, schema: &Schema) -> bool {
    let operands: Vec<Formula> = formula.arguments(position).into_iter().map(|root| formula.subtree(root)).collect();
    let has_coarse_operand =
        operands.iter().any(|operand| matches!(*operand.nodes(), [Node::Var(id)] if has_few_values(id, schema)));
    let has_flag =
        operands.iter().any(|operand| matches!(*operand.nodes(), [Node::Var(id)] if schema.variable(id).is_flag()));
    let has_constant = operands.iter().any(|operand| matches!(operand.root(), Node::Const(_)));
    let is_periodic = |id: u32| schema.origin(id).is_periodic();
    match op {
        Op::Log | Op::Sqrt | Op::Square | Op::Div if operands.iter().flat_map(Formula::numbers).any(is_periodic) => {
            true
        }
        Op::Lt | Op::Gt => !has_coarse_operand,
        Op::Sin | Op::Cos | Op::Exp | Op::Sigmoid | Op::Bump | Op::Pow => true,
        _ if has_constant => !is_named_bend(op, formula),
        Op::Sub if has_flag => true,
        Op::Add | Op::Sub | Op::Min | Op::Max => !are_named_alike(&operands[0], &operands[1], schema),
        Op::Mul | Op::Div => has_coarse_operand,
        _ => false,
    }
}

/// Whether a variable has only a few values, between which a step is natural and arithmetic is not.
pub(super) fn has_few_values(variable: u32, schema: &Schema) -> bool {
    match &schema.variable(variable).domain {
        Domain::Number { values, .. } => (1..=FEW_VALUES).contains(&values.len()),
        Domain::Category { .. } => true,
    }
}

/// Where one column is bent once, the formula is only the name of its curve.
pub(super) fn is_named_bend(op: Op, formula: &Formula) -> bool {
    matches!(op, Op::Log | Op::Sqrt | Op::Square | Op::Hinge | Op::Add | Op::Sub | Op::Div)
        && formula.variables().len() == 1
        && formula.size() <= NAME_NODES
}

/// Whether a column of each formula has a word in common, as `bill_jan` and `bill_feb` do, or `x1` and `x2`.
pub(super) fn are_named_alike(a: &Formula, b: &Formula, schema: &Schema) -> bool {
    let words_of = |formula: &Formula| -> Vec<String> {
        formula.variables().into_iter().flat_map(|id| words(schema.origin(id).source())).collect()
    };
    let of_a = words_of(a);
    let of_b = words_of(b);
    of_a.iter().any(|word| of_b.contains(word)) || (of_a.is_empty() && of_b.is_empty())
}
