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
        // An operator is drawn even for a leaf. Skipping that draw would change what each seed gives.
        match self.ops.choose(rng) {
            Some(&op) if depth > 0 => {
                let arguments = (0..op.arity()).map(|_| {
                    let argument_depth = if rng.random_bool(early_end) { 0 } else { depth - 1 };
                    self.grow(argument_depth, early_end, rng)
                });
                Formula::call(op, arguments)
            }
            _ => Formula::leaf(self.leaf(rng)),
        }
    }

    fn leaf(&self, rng: &mut Rng) -> Node {
        self.leaves.choose(rng).cloned().unwrap_or(Node::Const(0.0))
    }

    /// A copy in which one node has become another of the same arity, where the alphabet has another.
    pub fn point_mutation(&self, parent: &Formula, rng: &mut Rng) -> Formula {
        let mut child = parent.clone();
        let position = rng.random_range(0..parent.size());
        let old = &parent.nodes()[position];
        let new = match old {
            Node::Op(old) => {
                let peers = || self.ops.iter().filter(|op| op.arity() == old.arity() && *op != old);
                let drawn = rng.random_range(0..peers().count().max(1));
                peers().nth(drawn).map(|&op| Node::Op(op))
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
    let ancestors = (point + 1..receiver.size()).filter(|&root| receiver.span(root).start <= point).count();
    let fitting = shallow_subtrees(donor, depth.saturating_sub(ancestors));
    // A leaf always fits.
    let graft = fitting.choose(rng).copied().unwrap_or(0);
    receiver.replace(point, &donor.subtree(graft))
}

/// The roots of the subtrees that are at most `most_depth` deep.
fn shallow_subtrees(formula: &Formula, most_depth: usize) -> Vec<usize> {
    let mut roots = Vec::with_capacity(formula.size());
    // The depths of the subtrees that still wait for their parent.
    let mut depths: Vec<usize> = Vec::with_capacity(formula.size());
    for (root, node) in formula.nodes().iter().enumerate() {
        let deepest_argument = depths.drain(depths.len() - node.arity()..).max();
        let depth = deepest_argument.map_or(0, |deepest| deepest + 1);
        depths.push(depth);
        if depth <= most_depth {
            roots.push(root);
        }
    }
    roots
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::stream;

    #[test]
    fn offspring_are_trees_within_the_depth_and_a_mutation_changes_one_node() {
        let ops = vec![Op::Add, Op::Div, Op::Sin, Op::Log];
        let alphabet = Alphabet { ops, leaves: (0..9).map(Node::Var).collect() };
        let rng = &mut stream(1, &[]);
        let mut deepest = 0;
        for depth in (0..5).cycle().take(2000) {
            let a = alphabet.random_tree(depth, rng);
            let b = alphabet.random_tree(depth, rng);
            let child = crossover_within(&a, &b, depth, rng);
            let mutant = alphabet.point_mutation(&a, rng);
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
