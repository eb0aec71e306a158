//! A fitted decision tree.

use serde::{Deserialize, Serialize};

use crate::table::{Matrix, stats};

/// Standardised values that lie closer than this are never parted, since rounding may be all that differs.
pub(super) const LEAST_GAP: f64 = 1e-9;

/// A question or an answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Branch {
    /// Rows whose input is at most the threshold go left.
    Split {
        /// The column of the input matrix.
        input: usize,
        /// A value between two that training saw.
        threshold: f64,
        /// A later position in the tree.
        left: usize,
        /// A later position in the tree.
        right: usize,
    },
    /// A number, or a probability for each class.
    Leaf(Vec<f64>),
}

/// A tree whose root is its first branch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tree {
    /// Every branch but the root has one parent, which comes before it.
    pub branches: Vec<Branch>,
}

impl Tree {
    fn leaf(&self, value: impl Fn(usize) -> f64) -> &[f64] {
        let mut position = 0;
        loop {
            match &self.branches[position] {
                Branch::Leaf(answer) => return answer,
                Branch::Split { input, threshold, left, right } => {
                    position = if value(*input) <= *threshold { *left } else { *right };
                }
            }
        }
    }

    /// The leaf of each row.
    pub fn predict(&self, x: &Matrix) -> Matrix {
        let mut out = Matrix::zeros(x.rows(), self.leaf(|_| 0.0).len());
        for row in 0..x.rows() {
            for (column, &value) in self.leaf(|input| x.at(row, input)).iter().enumerate() {
                out.column_mut(column)[row] = value;
            }
        }
        out
    }

    /// The same tree on inputs that have not had `(x - center) / scale` applied.
    pub fn unscaled(mut self, scaling: &[(f64, f64)]) -> Self {
        for branch in &mut self.branches {
            if let Branch::Split { input, threshold, .. } = branch {
                let (center, scale) = scaling[*input];
                let exact = *threshold * scale + center;
                // Within the gap there is room to write 2.5 for 2.4999999999999996.
                let room = 0.5 * LEAST_GAP * scale;
                *threshold = stats::short_between(exact - room, exact + room);
            }
        }
        self
    }

    /// Whether it is well formed, reads `inputs` columns and gives predictions `width` wide.
    pub fn is_valid(&self, inputs: usize, width: usize) -> bool {
        let mut has_parent = vec![false; self.branches.len()];
        let mut adopt = |parent: usize, child: usize| {
            let is_free = child > parent && has_parent.get(child) == Some(&false);
            if is_free {
                has_parent[child] = true;
            }
            is_free
        };
        for (position, branch) in self.branches.iter().enumerate() {
            let is_valid = match branch {
                Branch::Leaf(answer) => is_valid_answer(answer, width),
                Branch::Split { input, left, right, .. } => {
                    *input < inputs && adopt(position, *left) && adopt(position, *right)
                }
            };
            if !is_valid {
                return false;
            }
        }
        !self.branches.is_empty()
    }
}

/// Whether a leaf holds one finite number, or a probability for each of `width` classes.
fn is_valid_answer(answer: &[f64], width: usize) -> bool {
    if width == 1 {
        return answer.len() == 1 && answer[0].is_finite();
    }
    let total: f64 = answer.iter().sum();
    answer.len() == width && answer.iter().all(|&share| share >= 0.0) && (total - 1.0).abs() < 1e-6
}
