//! Random trees, subtree crossover and point mutation.

use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::formula::{Formula, Node, Op};
use crate::random::Rng;

/// What formulas are made of. A leaf or an operator that is listed twice is drawn twice as often.
#[derive(Clone, Debug, Default)]
pub struct Alphabet {
    /// The operators; there may be none.
    pub ops: Vec<Op>,
    /// The leaves; there must be at least one.
    pub leaves: Vec<Node>,
}

impl Alphabet {
    /// A tree at most `depth` deep, by ramped half-and-half: it draws a depth from 1 up, and then either fills every
    /// branch to that depth or lets each end early.
    pub fn random_tree(&self, depth: usize, rng: &mut Rng) -> Formula {
        let depth = if depth == 0 { 0 } else { rng.random_range(1..=depth) };
        let early_end = if rng.random() { 0.0 } else { 0.5 };
        self.grow(depth, early_end, rng)
    }

    fn grow(&self, depth: usize, early_end: f64, rng: &mut Rng) -> Formula {
        let Some(&op) = self.ops.choose(rng).filter(|_| depth > 0) else {
            return Formula::leaf(self.leaf(rng));
        };
        let argument = |_| self.grow(if rng.random_bool(early_end) { 0 } else { depth - 1 }, early_end, rng);
        Formula::call(op, (0..op.arity()).map(argument))
    }

    fn leaf(&self, rng: &mut Rng) -> Node {
        self.leaves.choose(rng).cloned().unwrap_or(Node::Const(0.0))
    }

    /// A copy in which one node has become another of the same arity, where the alphabet has another.
    pub fn point_mutation(&self, parent: &Formula, rng: &mut Rng) -> Formula {
        let (mut child, position) = (parent.clone(), rng.random_range(0..parent.size()));
        let old = &parent.nodes()[position];
        let new = match old {
            Node::Op(old) => {
                let peers = || self.ops.iter().filter(|op| op.arity() == old.arity() && *op != old);
                peers().nth(rng.random_range(0..peers().count().max(1))).map(|&op| Node::Op(op))
            }
            // Leaves may be thousands, so a few draws are quicker than a list of the others.
            _ => (0..16).map(|_| self.leaf(rng)).find(|leaf| leaf != old),
        };
        if let Some(new) = new {
            child.set(position, new);
        }
        child
    }
}

/// A copy of `receiver` in which a random subtree has given way to a random subtree of `donor`.
pub fn crossover(receiver: &Formula, donor: &Formula, rng: &mut Rng) -> Formula {
    let graft = donor.subtree(rng.random_range(0..donor.size()));
    receiver.replace(rng.random_range(0..receiver.size()), &graft)
}

/// As [`crossover`], drawing only among the subtrees that keep the child within `depth`, as `receiver` must be.
pub fn crossover_within(receiver: &Formula, donor: &Formula, depth: usize, rng: &mut Rng) -> Formula {
    let point = rng.random_range(0..receiver.size());
    let above = (point + 1..receiver.size()).filter(|&root| receiver.span(root).start <= point).count();
    let mut fitting = Vec::with_capacity(donor.size());
    let mut depths: Vec<usize> = Vec::with_capacity(donor.size());
    for (root, node) in donor.nodes().iter().enumerate() {
        let own = depths.drain(depths.len() - node.arity()..).max().map_or(0, |deepest| deepest + 1);
        depths.push(own);
        fitting.extend((own <= depth.saturating_sub(above)).then_some(root));
    }
    // A leaf always fits.
    receiver.replace(point, &donor.subtree(fitting.choose(rng).copied().unwrap_or(0)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::stream;

    #[test]
    fn offspring_are_trees_within_the_depth_and_a_mutation_changes_one_node() {
        let ops = vec![Op::Add, Op::Div, Op::Sin, Op::Log];
        let (alphabet, rng) = (Alphabet { ops, leaves: (0..9).map(Node::Var).collect() }, &mut stream(1, &[]));
        let mut deepest = 0;
        for depth in (0..5).cycle().take(2000) {
            let (a, b) = (alphabet.random_tree(depth, rng), alphabet.random_tree(depth, rng));
            let (child, mutant) = (crossover_within(&a, &b, depth, rng), alphabet.point_mutation(&a, rng));
            assert!(a.depth() <= depth && child.depth() <= depth);
            assert_eq!(a.nodes().iter().zip(mutant.nodes()).filter(|(old, new)| old != new).count(), 1);
            deepest = deepest.max(child.depth());
            for formula in [child, mutant, crossover(&a, &b, rng)] {
                assert!(Formula::try_from(formula.nodes().to_vec()).is_ok());
            }
        }
        assert_eq!(deepest, 4);
    }
}
