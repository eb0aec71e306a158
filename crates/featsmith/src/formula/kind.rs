//! The kinds of features that a user is told of.

use super::{Formula, Node};

/// What a formula is, taken as a whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FormulaKind {
    /// A spline of one argument.
    Curve,
    /// A spline of two.
    Surface,
    /// A spline of bands.
    Bands,
    /// A lookup, which may be under conditions.
    Table,
    /// A sum of tokens.
    Tokens,
    /// Conditions, or a spline under them.
    Rule,
    /// Anything else.
    Formula,
}

impl FormulaKind {
    /// Its name in a feature's record.
    pub fn name(self) -> &'static str {
        match self {
            Self::Curve => "curve",
            Self::Surface => "surface",
            Self::Bands => "bands",
            Self::Table => "table",
            Self::Tokens => "tokens",
            Self::Rule => "rule",
            Self::Formula => "formula",
        }
    }
}

impl Formula {
    /// Its kind, as a feature.
    pub fn kind(&self) -> FormulaKind {
        let (conditions, rest): (Vec<Self>, Vec<Self>) = self.factors().into_iter().partition(Self::is_boolean);
        let is_count = |formula: &Self| formula.nodes().iter().any(|node| matches!(node, Node::Op(op) if op.counts()));
        if conditions.iter().any(is_count) {
            return FormulaKind::Formula;
        }
        let roots: Vec<&Node> = rest.iter().map(Self::root).collect();
        match roots[..] {
            [] => FormulaKind::Rule,
            [Node::Tokens(_)] => FormulaKind::Tokens,
            [Node::Spline(spline)] if conditions.is_empty() && spline.is_banded() => FormulaKind::Bands,
            [Node::Spline(spline)] if conditions.is_empty() && spline.sides.len() == 1 => FormulaKind::Curve,
            [Node::Spline(_)] if conditions.is_empty() => FormulaKind::Surface,
            [Node::Spline(_)] => FormulaKind::Rule,
            _ if roots.iter().all(|root| matches!(root, Node::Lookup(_))) => FormulaKind::Table,
            _ => FormulaKind::Formula,
        }
    }
}
