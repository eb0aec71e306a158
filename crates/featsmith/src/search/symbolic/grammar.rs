//! Which formulas the search may keep, beyond the user's choice of operators.

use super::space::Space;
use crate::formula::{Formula, Node, Op, Operators};

/// What one search may do, and at what price.
#[derive(Clone)]
pub(super) struct Rules {
    /// The multiple of its code length that a formula pays.
    pub penalty: f64,
    /// The most terms in one equation.
    pub cap: usize,
    /// The share of its price that a formula must earn by a statistic that single rows cannot dominate.
    pub robustness: f64,
    pub operators: Operators,
}

impl Rules {
    pub fn allow(&self, formula: &Formula, space: &Space) -> bool {
        formula.size() <= space.max_nodes && self.operators.allow(formula) && is_sensible(formula)
    }

    /// The formula simplified, if the rules allow it so.
    pub fn admit(&self, formula: &Formula, space: &Space) -> Option<Formula> {
        Some(formula.simplified_feature()).filter(|simple| self.allow(simple, space))
    }
}

/// What a subtree holds.
#[derive(Clone, Copy, Default)]
struct Holds {
    /// A sigmoid or a bump.
    squash: bool,
    /// A truth value or a table.
    jump: bool,
    /// An exponential, a logarithm, a root, a power or a wave.
    curve: bool,
}

/// Whether a person could make sense of the formula, and `f32` of its values.
///
/// The far tail of a sigmoid or bump is cut off in `f32`, so nothing may magnify it. Curves of truth values, waves of
/// curves and the like fit noise as well as anything does, and explain nothing.
fn is_sensible(formula: &Formula) -> bool {
    use Op::*;
    let mut stack: Vec<Holds> = Vec::with_capacity(8);
    for node in formula.nodes() {
        let Node::Op(op) = *node else {
            if matches!(node, Node::Const(value) if !value.is_finite()) {
                return false;
            }
            stack.push(Holds { jump: !matches!(node, Node::Const(_) | Node::Var(_)), ..Holds::default() });
            continue;
        };
        let last = stack[stack.len() - 1];
        let inner = stack.drain(stack.len() - op.arity()..).fold(Holds::default(), |a, b| Holds {
            squash: a.squash | b.squash,
            jump: a.jump | b.jump,
            curve: a.curve | b.curve,
        });
        let barred = match op {
            Div => last.squash || last.jump,
            Sin | Cos | Exp => inner.squash || inner.jump || inner.curve,
            Log | Sqrt | Pow => inner.squash || inner.jump,
            Sigmoid | Bump | Lt | Gt | Step | And | Or | Xor | Not => inner.squash,
            _ => false,
        };
        if barred {
            return false;
        }
        stack.push(Holds {
            squash: inner.squash || matches!(op, Sigmoid | Bump),
            jump: inner.jump || op.is_boolean(),
            curve: inner.curve || matches!(op, Exp | Log | Sqrt | Pow | Sin | Cos),
        });
    }
    true
}

/// Every formula that has one operator fewer: each operator replaced by each of its arguments.
pub(super) fn prunings(formula: &Formula) -> impl Iterator<Item = Formula> {
    let pruned = move |root: usize| {
        formula.arguments(root).into_iter().map(move |kept| formula.replace(root, &formula.subtree(kept)))
    };
    (0..formula.size()).flat_map(pruned)
}
