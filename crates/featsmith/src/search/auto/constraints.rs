//! The one gate that every feature passes before it is priced.

use crate::effect::{Form, Shape};
use crate::eval::Tape;
use crate::formula::{Formula, Node, Op, Operators};
use crate::table::Data;

/// What a model may hold. The user's fixed features are exempt.
#[derive(Clone)]
pub(super) struct Constraints {
    pub operators: Operators,
    /// The most nodes in a feature.
    pub max_complexity: usize,
    /// The most features in all, and in one linear predictor.
    pub max_features: usize,
    pub per_predictor: usize,
}

impl Constraints {
    /// Whether the form uses only what the user allows, and is plain mathematics on these rows.
    pub fn admit(&self, form: &Form, data: &Data) -> bool {
        let (arguments, operators) = (form.arguments(), &self.operators);
        let (is_allowed, own_nodes) = match form.shape {
            Shape::Plain => (true, 0),
            Shape::Table(_) => (operators.lookup, 1),
            Shape::Spline(..) => (
                if arguments.len() == 1 { operators.curve } else { operators.surface },
                1 + arguments.iter().map(Formula::size).sum::<usize>(),
            ),
        };
        let is_product = own_nodes > 0 && form.factor.is_some();
        is_allowed
            && (!is_product || operators.has(Op::Mul))
            && own_nodes + usize::from(is_product) + form.factor.as_ref().map_or(0, Formula::size)
                <= self.max_complexity
            && arguments.iter().chain(&form.factor).all(|part| operators.allow(part) && needs_no_guard(part, data))
    }
}

/// Whether no row is divided by zero or takes the logarithm, root or power of a negative number, and logic reads only
/// truth values. The guards of those operators are for new rows, and a formula that leans on one misleads its reader.
pub(super) fn needs_no_guard(formula: &Formula, data: &Data) -> bool {
    let mut tape = Tape::default();
    let mut all =
        |root: usize, holds: fn(f64) -> bool| tape.column(&formula.subtree(root), data).into_iter().all(holds);
    formula.nodes().iter().enumerate().all(|(position, node)| {
        let (Node::Op(op), arguments) = (node, formula.arguments(position)) else { return true };
        match op {
            Op::Div => all(arguments[1], |value| value != 0.0),
            Op::Log => all(arguments[0], |value| value > 0.0),
            Op::Sqrt if formula.nodes()[arguments[0]] == Node::Op(Op::Square) => false,
            // This needs no guard, but has a shorter spelling.
            Op::Square | Op::Cube if matches!(formula.nodes()[arguments[0]], Node::Op(Op::Square | Op::Cube)) => false,
            Op::Pow if !all(arguments[1], |exponent| exponent > 0.0) => all(arguments[0], |value| value > 0.0),
            Op::Sqrt | Op::Pow => all(arguments[0], |value| value >= 0.0),
            Op::And | Op::Or | Op::Not | Op::Xor | Op::Count(_) | Op::Parity(_) => {
                arguments.into_iter().all(|root| all(root, |value| value == 0.0 || value == 1.0))
            }
            _ => true,
        }
    })
}
