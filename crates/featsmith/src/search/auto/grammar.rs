//! Which formulas the search may keep, beyond the user's choice of operators.

use super::tables::has_effects_in_place;
use crate::formula::{Formula, Node, Op};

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
pub(super) fn is_sensible(formula: &Formula) -> bool {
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
            Div => last.squash,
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
    has_effects_in_place(formula)
}

/// Every formula that has one operator fewer: each operator replaced by each of its arguments.
pub(super) fn prunings(formula: &Formula) -> impl Iterator<Item = Formula> {
    let pruned = move |root: usize| {
        formula.arguments(root).into_iter().map(move |kept| formula.replace(root, &formula.subtree(kept)))
    };
    (0..formula.size()).flat_map(pruned)
}
