//! Which formulas the search may keep, beyond the user's choice of operators.

use super::space::Space;
use crate::formula::{Formula, Node, Op, Operators};

/// What one search may do, and at what price.
#[derive(Clone)]
pub(super) struct IslandRules {
    /// The multiple of its code length that a formula pays.
    pub penalty: f64,
    /// The most terms in one equation.
    pub max_terms: usize,
    /// The share of its price that a formula must earn by a statistic that single rows cannot dominate.
    pub robustness: f64,
    pub operators: Operators,
}

impl IslandRules {
    pub fn allow(&self, formula: &Formula, space: &Space) -> bool {
        formula.size() <= space.max_nodes && self.operators.allow(formula) && is_sensible(formula)
    }

    /// The formula simplified, if the rules allow it so.
    pub fn admit(&self, formula: &Formula, space: &Space) -> Option<Formula> {
        let simple = formula.simplified_feature();
        self.allow(&simple, space).then_some(simple)
    }
}

/// What a subtree holds.
#[derive(Clone, Copy, Default)]
struct SubtreeContents {
    /// A sigmoid or a bump.
    squash: bool,
    /// A truth value or a table.
    jump: bool,
    /// An exponential, a logarithm, a root, a power or a wave.
    curve: bool,
}

impl SubtreeContents {
    fn of_leaf(leaf: &Node) -> Self {
        Self { jump: !matches!(leaf, Node::Const(_) | Node::Var(_)), ..Self::default() }
    }

    fn of_operator(op: Op) -> Self {
        use Op::*;
        Self {
            squash: matches!(op, Sigmoid | Bump),
            jump: op.is_boolean(),
            curve: matches!(op, Exp | Log | Sqrt | Pow | Sin | Cos),
        }
    }

    fn union(self, other: Self) -> Self {
        Self { squash: self.squash | other.squash, jump: self.jump | other.jump, curve: self.curve | other.curve }
    }
}

/// Whether a person could make sense of the formula, and `f32` of its values.
///
/// The far tail of a sigmoid or bump is cut off in `f32`, so nothing may magnify it. Curves of truth values, waves of
/// curves and the like fit noise as well as anything does, and explain nothing.
fn is_sensible(formula: &Formula) -> bool {
    use Op::*;
    let mut stack: Vec<SubtreeContents> = Vec::with_capacity(8);
    for node in formula.nodes() {
        let Node::Op(op) = *node else {
            if matches!(node, Node::Const(value) if !value.is_finite()) {
                return false;
            }
            stack.push(SubtreeContents::of_leaf(node));
            continue;
        };
        let last_argument = stack[stack.len() - 1];
        let arguments =
            stack.drain(stack.len() - op.arity()..).fold(SubtreeContents::default(), SubtreeContents::union);
        let is_barred = match op {
            Div => last_argument.squash || last_argument.jump,
            Sin | Cos | Exp => arguments.squash || arguments.jump || arguments.curve,
            Log | Sqrt | Pow => arguments.squash || arguments.jump,
            Sigmoid | Bump | Lt | Gt | Step | And | Or | Xor | Not => arguments.squash,
            _ => false,
        };
        if is_barred {
            return false;
        }
        stack.push(arguments.union(SubtreeContents::of_operator(op)));
    }
    true
}

/// Every formula that has one operator fewer: each operator replaced by each of its arguments.
pub(super) fn prunings(formula: &Formula) -> Vec<Formula> {
    let mut prunings = Vec::new();
    for root in 0..formula.size() {
        for argument in formula.arguments(root) {
            prunings.push(formula.replace(root, &formula.subtree(argument)));
        }
    }
    prunings
}
