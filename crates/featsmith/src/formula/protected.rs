//! Protected operators, which give a number where plain ones do not, as in genetic programming. They print as the plain
//! ones do.

use super::{Formula, Node, Op};

impl Op {
    /// Its protected form, or itself if it is defined everywhere.
    #[inline]
    pub fn protected(self) -> Self {
        match self {
            Self::Div => Self::ProtectedDiv,
            Self::Sqrt => Self::ProtectedSqrt,
            Self::Pow => Self::ProtectedPow,
            Self::Log => Self::ProtectedLog,
            other => other,
        }
    }

    /// The operator that it protects, or else itself.
    pub fn plain(self) -> Self {
        match self {
            Self::ProtectedDiv => Self::Div,
            Self::ProtectedSqrt => Self::Sqrt,
            Self::ProtectedPow => Self::Pow,
            Self::ProtectedLog => Self::Log,
            other => other,
        }
    }

    /// Whether it is the protected form of another.
    pub fn is_protected(self) -> bool {
        self.plain() != self
    }
}

impl Formula {
    /// The same with every operator protected.
    pub fn protected(&self) -> Self {
        let protect = |node: &Node| if let Node::Op(op) = node { Node::Op(op.protected()) } else { node.clone() };
        Self(self.0.iter().map(protect).collect())
    }

    /// The same with plain operators wherever they give the same `values`, if need be on an absolute value. Its text
    /// then means what it computes.
    pub fn protected_where_needed(&self, mut values: impl FnMut(&Self) -> Vec<f64>) -> Self {
        self.fold(|node, arguments| {
            let Node::Op(op) = *node else { return Self::leaf(node.clone()) };
            let given = Self::call(op, arguments.clone());
            if !op.is_protected() {
                return given;
            }
            let mut unsigned = arguments.clone();
            unsigned[0] = unsigned[0].clone().then(Op::Abs);
            let expected = values(&given);
            let plain_forms = [arguments, unsigned].map(|arguments| Self::call(op.plain(), arguments));
            plain_forms.into_iter().find(|plain| values(plain) == expected).unwrap_or(given)
        })
    }

    /// Whether it has a protected operator, in its curves and surfaces too.
    pub fn is_protected(&self) -> bool {
        self.0.iter().any(|node| match node {
            Node::Op(op) => op.is_protected(),
            Node::Spline(spline) => spline.sides.iter().any(|side| side.argument().is_protected()),
            _ => false,
        })
    }
}
