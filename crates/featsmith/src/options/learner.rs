//! The choice of a native learner.

use serde::{Deserialize, Serialize};

/// The native learners.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LearnerKind {
    /// Cross-validated Lasso for squared loss; a ridge under any other loss.
    Linear,
    /// Cross-validated Lasso, or an L1 penalty under any other loss.
    Lasso,
    /// Five nearest neighbours.
    Knn,
    /// A regression or entropy tree.
    Tree,
    /// Support vector regression with an RBF kernel.
    Svr,
    /// Linear support vector regression.
    LinearSvr,
}

impl LearnerKind {
    /// Each learner under the name that users type.
    pub const NAMES: [(&'static str, Self); 6] = [
        ("linear", Self::Linear),
        ("lasso", Self::Lasso),
        ("knn", Self::Knn),
        ("tree", Self::Tree),
        ("svr", Self::Svr),
        ("linear-svr", Self::LinearSvr),
    ];

    /// The name that users type.
    pub fn name(self) -> &'static str {
        let (name, _) = Self::NAMES[self as usize];
        name
    }

    /// Whether it is a linear model under the loss that the user chose.
    pub fn is_linear(self) -> bool {
        matches!(self, Self::Linear | Self::Lasso)
    }

    /// Whether it predicts numbers under a loss that cannot be changed.
    pub fn has_own_loss(self) -> bool {
        matches!(self, Self::Svr | Self::LinearSvr)
    }
}
