//! One spelling for each quantity, so that equal quantities have equal fingerprints.

use crate::formula::{Formula, Node, Op};

/// A product over a product, or a sum less a sum, each in the order of its columns.
pub(super) fn in_order(quantity: &Formula) -> Formula {
    let (join, inverse) = match quantity.root() {
        Node::Op(Op::Mul | Op::Div) => (Op::Mul, Some(Op::Div)),
        Node::Op(Op::Add | Op::Sub) => (Op::Add, Some(Op::Sub)),
        Node::Op(op) => (*op, None),
        _ => return quantity.clone(),
    };
    let mut plain = Vec::new();
    let mut inverted = Vec::new();
    let mut open = vec![(quantity.size() - 1, false)];
    while let Some((root, is_inverted)) = open.pop() {
        match quantity.nodes()[root] {
            Node::Op(op) if op == join || Some(op) == inverse => {
                let arguments = quantity.arguments(root);
                open.push((arguments[0], is_inverted));
                open.push((arguments[1], if op == join { is_inverted } else { !is_inverted }));
            }
            _ if is_inverted => inverted.push(in_order(&quantity.subtree(root))),
            _ => plain.push(in_order(&quantity.subtree(root))),
        }
    }
    let Some(left) = joined_in_order(plain, join) else { return quantity.clone() };
    match joined_in_order(inverted, join).zip(inverse) {
        Some((right, inverse)) => left.with(inverse, right),
        None => left,
    }
}

/// Every way to add and subtract all these columns, and to multiply and divide them.
pub(super) fn sums_and_products(columns: &[u32]) -> Vec<Formula> {
    let mut quantities = Vec::new();
    for ops in [[Op::Add, Op::Sub], [Op::Mul, Op::Div]] {
        for &first in columns {
            let mut partial = vec![Formula::variable(first)];
            for &next in columns.iter().filter(|&&column| column != first) {
                let longer = |start: &Formula| ops.map(|op| start.clone().with(op, Formula::variable(next)));
                partial = partial.iter().flat_map(longer).collect();
            }
            quantities.extend(partial.iter().map(in_order));
        }
    }
    quantities
}

fn joined_in_order(mut operands: Vec<Formula>, join: Op) -> Option<Formula> {
    operands.sort_by_key(Formula::variables);
    operands.into_iter().reduce(|all, next| all.with(join, next))
}
