//! Turns a rule on bins into a formula with exact thresholds, and a formula back into such a rule.

use super::conditions::{Condition, Conjunction, PRIOR_ROWS, covered_rows, without};
use crate::effect::Form;
use crate::formula::{Formula, Node, Op};
use crate::search::auto::propose::histogram::GradientSums;
use crate::search::auto::propose::state::State;
use crate::table::{Domain, stats};

/// A threshold may move within this many bins on either side of its edge.
const NEAR_BINS: f64 = 2.0;

/// The rule with each threshold at the best cut within the bins beside it.
pub(super) fn rule_formula(rule: &[Condition], state: &State) -> Option<Formula> {
    let join = if state.plan.constraints.operators.has(Op::And) { Op::And } else { Op::Mul };
    let mut tests = Vec::new();
    for (position, &condition) in rule.iter().enumerate() {
        let test = match state.rule_bins(condition.variable).levels.get(condition.bin as usize) {
            Some(&level) => level_test(condition, level, state),
            None => number_test(condition, &without(rule, position), state)?,
        };
        tests.push(test);
    }
    tests.into_iter().reduce(|all, test| all.with(join, test))
}

fn level_test(condition: Condition, level: u32, state: &State) -> Formula {
    let variable = condition.variable;
    let equals = |level: u32| Formula::leaf(Node::Equals(variable, level.into()));
    if !condition.is_negated {
        return equals(level);
    }
    match state.rule_bins(variable).levels[..] {
        // Not to be one of two levels is to be the other.
        [first, second] if state.schema().column_of(variable).missing == 0 => equals(first + second - level),
        _ => equals(level).then(Op::Not),
    }
}

/// A comparison or, where only one value passes that, a test for this value.
fn number_test(condition: Condition, others: &[Condition], state: &State) -> Option<Formula> {
    let Condition { variable, is_negated, .. } = condition;
    let cut = best_cut(condition, others, state)?;
    let Domain::Number { values, .. } = &state.schema().variable(variable).domain else { return None };
    let passing: Vec<f64> = values.iter().copied().filter(|&value| (value > cut) != is_negated).collect();
    if let [only] = passing[..] {
        return Some(Formula::leaf(Node::Equals(variable, only)));
    }
    let comparison = if is_negated { Op::Lt } else { Op::Gt };
    Some(Formula::variable(variable).with(comparison, Formula::constant(cut)))
}

/// A row near a threshold. Its value has the sign that makes greater values pass.
struct NearRow {
    value: f64,
    residual: GradientSums,
}

/// A gap between two such values, in which a threshold could lie.
struct RatedGap {
    chi_square: f32,
    low: f64,
    high: f64,
}

/// The best threshold near a condition's edge, on the rows that pass the `others`.
fn best_cut(condition: Condition, others: &[Condition], state: &State) -> Option<f64> {
    let data = &state.screen.data;
    let values = data.filled(condition.variable);
    let codes = &state.rule_bins(condition.variable).codes;
    let residuals = &state.residuals.rows;
    let sign = if condition.is_negated { -1.0 } else { 1.0 };
    let edge = f64::from(condition.bin) + 0.5;
    let mut passing = GradientSums::ZERO;
    let mut near = Vec::new();
    let mut greatest_failing = f64::NEG_INFINITY;
    for row in covered_rows(others, state) {
        let row = row as usize;
        if data.is_special(condition.variable, row) {
            continue;
        }
        let bins_inside = sign * (f64::from(codes[row]) - edge);
        if bins_inside > NEAR_BINS {
            passing += residuals[row];
        } else if bins_inside > -NEAR_BINS {
            near.push(NearRow { value: sign * values[row], residual: residuals[row] });
        } else {
            greatest_failing = greatest_failing.max(sign * values[row]);
        }
    }
    // Many rows tie, which an unstable sort is quickest at.
    near.sort_unstable_by(|a, b| b.value.total_cmp(&a.value));
    let mut gaps = Vec::new();
    for (position, row) in near.iter().enumerate() {
        passing += row.residual;
        let low = near.get(position + 1).map_or(greatest_failing, |next| next.value);
        if low < row.value && low.is_finite() {
            let chi_square = passing.negative_gradient * passing.negative_gradient / (passing.hessian + PRIOR_ROWS);
            gaps.push(RatedGap { chi_square, low, high: row.value });
        }
    }
    let best = gaps.into_iter().max_by(|a, b| a.chi_square.total_cmp(&b.chi_square))?;
    // Adding 0 turns −0 into 0.
    Some(sign * stats::short_between(best.low, best.high) + 0.0)
}

/// The conditions of a form whose factor is a rule, by the bins that they fall in.
pub(super) fn read_rule(form: &Form, state: &State) -> Option<Conjunction> {
    read_conditions(form.factor.as_ref()?, state)
}

fn read_conditions(formula: &Formula, state: &State) -> Option<Conjunction> {
    match *formula.nodes() {
        [Node::Var(variable), Node::Const(cut), Node::Op(op @ (Op::Lt | Op::Gt))] => {
            Some(vec![read_comparison(variable, cut, op == Op::Lt, state)])
        }
        [Node::Equals(variable, value)] => Some(vec![read_equality(variable, value, false, state)?]),
        [Node::Equals(variable, value), Node::Op(Op::Not)] => Some(vec![read_equality(variable, value, true, state)?]),
        [.., Node::Op(Op::And)] => {
            let mut rule = Vec::new();
            for root in formula.arguments(formula.size() - 1) {
                rule.extend(read_conditions(&formula.subtree(root), state)?);
            }
            Some(rule)
        }
        _ => None,
    }
}

fn read_comparison(variable: u32, cut: f64, is_negated: bool, state: &State) -> Condition {
    let edges_below = state.rule_bins(variable).edges.partition_point(|&edge| edge < cut);
    Condition { variable, bin: edges_below.saturating_sub(1) as u8, is_negated }
}

/// A value of a number is taken for its least or its greatest.
fn read_equality(variable: u32, value: f64, is_negated: bool, state: &State) -> Option<Condition> {
    let binned = state.rule_bins(variable);
    if let Some(bin) = binned.levels.iter().position(|&level| f64::from(level) == value) {
        return Some(Condition { variable, bin: bin as u8, is_negated });
    }
    let is_above_first_bin = *binned.edges.first()? < value;
    Some(read_comparison(variable, value, is_above_first_bin == is_negated, state))
}
