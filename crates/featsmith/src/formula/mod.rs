//! Formulas: their form, meaning and text.

mod bands;
mod kind;
mod labels;
mod lookup;
mod op;
mod operators;
mod parse;
mod print;
mod protected;
mod simplify;
mod slots;
mod spline;
mod token_sum;
mod trend;
mod unit;
mod units;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::bands::{Patch, bands_label};
pub use self::kind::FormulaKind;
pub use self::labels::level_label;
pub use self::lookup::{Axis, Bins, Cell, Lookup, LookupKind};
pub use self::op::Op;
pub use self::operators::Operators;
pub use self::parse::{history_calls, related_calls, token_call};
pub use self::print::variable_text;
pub use self::slots::Slots;
pub use self::spline::{Place, Side, Special, Spline};
pub use self::token_sum::TokenSum;
pub use self::trend::{Course, Trend};
pub use self::unit::Unit;
pub use self::units::Units;
use crate::table::Schema;

/// The deepest nesting of a formula that is parsed or loaded.
pub const MAX_DEPTH: usize = 200;
/// The most nodes of a formula that is parsed or loaded.
pub const MAX_NODES: usize = 2000;

/// A leaf or an operator. Variables go by their number in the schema.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Node {
    /// A finite constant.
    Const(f64),
    /// A numeric variable, which reads as its training median where it is missing or special.
    Var(u32),
    /// 1 where the variable is missing.
    IsMissing(u32),
    /// 1 where the variable holds this one of its special values.
    IsSpecial(u32, f64),
    /// 1 where the variable has this value: a level's code, or a number (the median, where missing).
    Equals(u32, f64),
    /// A table's value.
    Lookup(Arc<Lookup>),
    /// The value of a curve or a surface.
    Spline(Arc<Spline>),
    /// The sum of the effects of a text's tokens.
    Tokens(Arc<TokenSum>),
    /// An operator on the subtrees before it.
    Op(Op),
}

impl Node {
    /// The number of arguments.
    #[inline]
    pub fn arity(&self) -> usize {
        if let Self::Op(op) = self { op.arity() } else { 0 }
    }
}

/// A tree in postfix order: each subtree is one slice that ends in its root.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<Node>", into = "Vec<Node>")]
pub struct Formula(Vec<Node>);

impl TryFrom<Vec<Node>> for Formula {
    type Error = String;

    fn try_from(nodes: Vec<Node>) -> Result<Self, String> {
        if nodes.len() > MAX_NODES {
            return Err(format!("a formula has more than {MAX_NODES} nodes"));
        }
        if !is_tree(&nodes) {
            return Err("a formula's nodes do not form a tree".to_owned());
        }
        let formula = Self(nodes);
        if formula.depth() > MAX_DEPTH {
            return Err(format!("a formula is nested more than {MAX_DEPTH} deep"));
        }
        Ok(formula)
    }
}

/// Whether nodes in postfix order leave just one value, with enough arguments for each operator.
fn is_tree(nodes: &[Node]) -> bool {
    let mut stack_height = 0;
    for node in nodes {
        let takes_nothing = matches!(node, Node::Op(op) if op.arity() == 0);
        if takes_nothing || stack_height < node.arity() {
            return false;
        }
        stack_height = stack_height - node.arity() + 1;
    }
    stack_height == 1
}

impl From<Formula> for Vec<Node> {
    fn from(formula: Formula) -> Self {
        formula.0
    }
}

impl Formula {
    /// A formula of one leaf.
    pub fn leaf(node: Node) -> Self {
        debug_assert_eq!(node.arity(), 0);
        Self(vec![node])
    }

    /// A constant.
    pub fn constant(value: f64) -> Self {
        Self::leaf(Node::Const(value))
    }

    /// A numeric variable.
    pub fn variable(variable: u32) -> Self {
        Self::leaf(Node::Var(variable))
    }

    /// A table.
    pub fn lookup(lookup: Lookup) -> Self {
        Self::leaf(Node::Lookup(Arc::new(lookup)))
    }

    /// A curve or a surface.
    pub fn spline(spline: Spline) -> Self {
        Self::leaf(Node::Spline(Arc::new(spline)))
    }

    /// `op` of as many arguments as it takes.
    pub fn call(op: Op, arguments: impl IntoIterator<Item = Self>) -> Self {
        let mut nodes: Vec<Node> = arguments.into_iter().flat_map(|argument| argument.0).collect();
        nodes.push(Node::Op(op));
        Self(nodes)
    }

    /// `op(self)`.
    pub fn then(mut self, op: Op) -> Self {
        debug_assert_eq!(op.arity(), 1);
        self.0.push(Node::Op(op));
        self
    }

    /// `op(self, other)`.
    pub fn with(mut self, op: Op, other: Self) -> Self {
        debug_assert_eq!(op.arity(), 2);
        self.0.reserve(other.0.len() + 4);
        self.0.extend(other.0);
        self.0.push(Node::Op(op));
        self
    }

    /// The nodes in postfix order.
    pub fn nodes(&self) -> &[Node] {
        &self.0
    }

    /// The number of nodes.
    pub fn size(&self) -> usize {
        self.0.len()
    }

    /// The last node.
    pub fn root(&self) -> &Node {
        &self.0[self.0.len() - 1]
    }

    /// The most operators between the root and a leaf.
    pub fn depth(&self) -> usize {
        self.fold(|_, depths: Vec<usize>| depths.into_iter().max().map_or(0, |depth| depth + 1))
    }

    /// The positions of the subtree whose root is at `root`.
    pub fn span(&self, root: usize) -> Range<usize> {
        let mut start = root;
        let mut open_arguments = self.0[root].arity();
        while open_arguments > 0 {
            start -= 1;
            open_arguments = open_arguments - 1 + self.0[start].arity();
        }
        start..root + 1
    }

    /// The roots of the arguments of the node at `root`, first to last.
    pub fn arguments(&self, root: usize) -> Vec<usize> {
        let mut roots = vec![0; self.0[root].arity()];
        let mut end = root;
        for argument in roots.iter_mut().rev() {
            *argument = end - 1;
            end = self.span(end - 1).start;
        }
        roots
    }

    /// A copy of the subtree at `root`.
    pub fn subtree(&self, root: usize) -> Self {
        Self(self.0[self.span(root)].to_vec())
    }

    /// A copy with the subtree at `root` replaced.
    pub fn replace(&self, root: usize, graft: &Self) -> Self {
        let span = self.span(root);
        Self([&self.0[..span.start], &graft.0, &self.0[span.end..]].concat())
    }

    /// The formulas whose product this is.
    pub fn factors(&self) -> Vec<Self> {
        let mut factors = Vec::new();
        let mut open = vec![self.size() - 1];
        while let Some(root) = open.pop() {
            match self.0[root] {
                Node::Op(Op::Mul) => open.extend(self.arguments(root).into_iter().rev()),
                _ => factors.push(self.subtree(root)),
            }
        }
        factors
    }

    /// The product of the formulas, or `None` of none.
    pub fn product(factors: impl IntoIterator<Item = Self>) -> Option<Self> {
        factors.into_iter().reduce(|product, factor| product.with(Op::Mul, factor))
    }

    /// Changes one node for another of the same arity.
    pub fn set(&mut self, position: usize, node: Node) {
        debug_assert_eq!(node.arity(), self.0[position].arity());
        self.0[position] = node;
    }

    /// Builds a value from the leaves up: `visit` gets each node with the values of its arguments.
    pub fn fold<T>(&self, mut visit: impl FnMut(&Node, Vec<T>) -> T) -> T {
        let mut stack = Vec::new();
        for node in &self.0 {
            let arguments = stack.split_off(stack.len() - node.arity());
            stack.push(visit(node, arguments));
        }
        stack.pop().expect("a formula has a root")
    }

    /// The variables that are read, once each, in order of appearance.
    pub fn variables(&self) -> Vec<u32> {
        let mut variables = Vec::new();
        let mut note = |variable: u32| {
            if !variables.contains(&variable) {
                variables.push(variable);
            }
        };
        for node in &self.0 {
            match node {
                Node::Var(id) | Node::IsMissing(id) | Node::IsSpecial(id, _) | Node::Equals(id, _) => note(*id),
                Node::Lookup(lookup) => {
                    for axis in &lookup.axes {
                        note(axis.variable);
                    }
                }
                Node::Spline(spline) => {
                    for variable in spline.sides.iter().flat_map(|side| side.argument().variables()) {
                        note(variable);
                    }
                }
                Node::Tokens(sum) => note(sum.variable),
                Node::Const(_) | Node::Op(_) => {}
            }
        }
        variables
    }

    /// Whether any of the formulas reads each of the schema's variables.
    pub fn read_by<'a>(formulas: impl IntoIterator<Item = &'a Self>, schema: &Schema) -> Vec<bool> {
        let mut read = vec![false; schema.variables.len()];
        for variable in formulas.into_iter().flat_map(Self::variables) {
            read[variable as usize] = true;
        }
        read
    }

    /// The names of the columns that are read, once each.
    pub fn columns<'a>(&self, schema: &'a Schema) -> Vec<&'a str> {
        let mut names: Vec<&str> = Vec::new();
        for variable in self.variables() {
            let name = schema.column_of(variable).name.as_str();
            if !names.contains(&name) {
                names.push(name);
            }
        }
        names
    }

    /// A hash of the nodes. A table counts by its first value.
    pub fn fingerprint(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        for node in &self.0 {
            std::mem::discriminant(node).hash(&mut hasher);
            match node {
                Node::Const(value) => value.to_bits().hash(&mut hasher),
                Node::Var(id) | Node::IsMissing(id) => id.hash(&mut hasher),
                Node::IsSpecial(id, value) | Node::Equals(id, value) => (id, value.to_bits()).hash(&mut hasher),
                Node::Lookup(table) => table.cells.first().map(|cell| cell.value.to_bits()).hash(&mut hasher),
                Node::Spline(spline) => spline.values.first().map(|value| value.to_bits()).hash(&mut hasher),
                Node::Tokens(sum) => (sum.variable, sum.values.iter().sum::<f64>().to_bits()).hash(&mut hasher),
                Node::Op(op) => std::mem::discriminant(op).hash(&mut hasher),
            }
        }
        hasher.finish()
    }

    /// The tables, in order of appearance, with those in the arguments of curves and surfaces.
    pub fn lookups(&self) -> impl Iterator<Item = &Lookup> {
        let sides = self.splines().flat_map(|spline| &spline.sides);
        let inner = sides.flat_map(|side| match side {
            Side::Knots { quantity, .. } | Side::Bands { quantity, .. } => quantity.nodes(),
            Side::Levels { .. } => &[],
        });
        self.0.iter().chain(inner).filter_map(|node| match node {
            Node::Lookup(table) => Some(table.as_ref()),
            _ => None,
        })
    }

    /// Whether every leaf refers to a variable of the right kind, so that nothing can go wrong in using it.
    pub fn is_valid(&self, schema: &Schema) -> bool {
        let variable = |id: &u32| schema.variables.get(*id as usize);
        self.0.iter().all(|node| match node {
            Node::Const(value) => value.is_finite(),
            Node::Var(id) => variable(id).is_some_and(|variable| variable.levels().is_none()),
            Node::IsMissing(id) => variable(id).is_some(),
            Node::IsSpecial(id, value) => variable(id).is_some() && schema.is_special(*id, *value),
            Node::Equals(id, value) => variable(id).is_some_and(|variable| match variable.levels() {
                Some(levels) => value.fract() == 0.0 && (0.0..levels.len() as f64).contains(value),
                None => value.is_finite(),
            }),
            Node::Lookup(lookup) => lookup.is_valid(schema),
            Node::Spline(spline) => spline.is_valid(schema),
            Node::Tokens(sum) => self.size() == 1 && sum.is_valid(schema),
            Node::Op(_) => true,
        })
    }
}
