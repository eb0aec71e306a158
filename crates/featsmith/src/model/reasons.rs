//! The columns that move a row's prediction most.

use serde::Deserialize;

use super::{By, Explanation, Model};
use crate::Result;
use crate::options::require;
use crate::table::Matrix;

const MOST_REASONS: usize = 100;

/// Which way reasons move the prediction, or the positive class's probability.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Toward {
    /// Up.
    Higher,
    /// Down.
    Lower,
}

/// How many reasons each row gets, and of which kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub struct Reasons {
    /// The number.
    pub count: usize,
    /// The direction.
    pub toward: Toward,
}

impl Reasons {
    /// `reason_1`, `reason_1_effect` and so on.
    pub fn names(self) -> Vec<String> {
        let ranks = 1..=self.count.min(MOST_REASONS);
        ranks.flat_map(|rank| [format!("reason_{rank}"), format!("reason_{rank}_effect")]).collect()
    }

    /// The sign of a reason's effect.
    pub fn sign(self) -> f64 {
        if self.toward == Toward::Higher { 1.0 } else { -1.0 }
    }

    /// The explanation whose parts are the reasons, or why the model cannot give these.
    pub fn explanation(self, model: &Model) -> Result<Explanation<'_>> {
        model.require_linear("a reason")?;
        require((1..=MOST_REASONS).contains(&self.count), "the number of reasons must lie between 1 and 100")?;
        require(model.target.classes.len() <= 2, "reasons need a number or two classes; explain serves more")?;
        model.explanation(By::Column)
    }

    /// For each reason, its position among the `parts` and its effect. Both are NaN where a row has no more.
    pub(super) fn among(self, parts: &Matrix) -> Matrix {
        let mut reasons = Matrix::from_fn(parts.rows(), 2 * self.count, |_, _| f64::NAN);
        for row in 0..parts.rows() {
            let push = |part: usize| self.sign() * parts.at(row, part);
            let mut pushing: Vec<usize> = (0..parts.width()).filter(|&part| push(part) > 0.0).collect();
            pushing.sort_by(|&a, &b| push(b).total_cmp(&push(a)));
            for (rank, part) in pushing.into_iter().take(self.count).enumerate() {
                reasons.column_mut(2 * rank)[row] = part as f64;
                reasons.column_mut(2 * rank + 1)[row] = parts.at(row, part);
            }
        }
        reasons
    }
}
