//! What a search proposes: features, and the view in which a learner sees them.

use std::ops::Range;

use crate::formula::{Formula, Node};
use crate::linear::Linear;
use crate::table::{Data, Matrix, Origin, Schema, gather, stats};

/// A category's raw encoding has an indicator for at most this many of its commonest levels.
const MOST_INDICATORS: usize = 64;

/// What a learner is shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct View {
    /// The raw columns.
    pub raw: bool,
    /// The features.
    pub features: bool,
    /// The linear model's predictors.
    pub score: bool,
    /// Whether inputs are scaled by their effect in the linear model, which suits learners that measure distance.
    pub weighted: bool,
}

impl View {
    /// The raw columns alone.
    pub const RAW: Self = Self { raw: true, features: false, score: false, weighted: false };
    /// The features alone.
    pub const FEATURES: Self = Self { raw: false, features: true, score: false, weighted: false };
    /// The raw columns and the features.
    pub const BOTH: Self = Self { raw: true, features: true, score: false, weighted: false };
}

/// Values of one feature that training rows see in place of its formula's, because the formula's tables were
/// fitted to those very rows.
#[derive(Clone, Debug)]
pub struct Override {
    /// The feature's position.
    pub feature: usize,
    /// One for each row, NaN where the formula's own value stands.
    pub values: Vec<f64>,
}

impl Override {
    /// The same values on the given rows.
    pub fn take(&self, rows: &[u32]) -> Self {
        Self { feature: self.feature, values: gather(&self.values, rows) }
    }
}

/// What a search proposes.
#[derive(Clone, Debug, Default)]
pub struct Design {
    /// In the user's units.
    pub features: Vec<Formula>,
    /// What the learner is shown.
    pub view: View,
    /// The search's own linear model on the features. The `score` and `weighted` views need it.
    pub linear: Option<Linear>,
    /// Cross-fitted values, over all rows of the problem.
    pub overrides: Vec<Override>,
}

impl Design {
    /// Features with no linear model.
    pub fn new(features: Vec<Formula>, view: View) -> Self {
        Self { features, view, ..Self::default() }
    }

    /// No features: the learner reads the raw columns.
    pub fn raw() -> Self {
        Self::new(Vec::new(), View::RAW)
    }

    /// The raw columns as formulas: each number, an indicator for each common level and each special value, and
    /// `is_missing` for each column with gaps. Without any of these, one constant, since a learner needs some input.
    pub fn raw_formulas(schema: &Schema, data: &Data) -> Vec<Formula> {
        let mut leaves = Vec::new();
        // History variables, aggregates and cycles are the search's own work.
        let is_raw = |&id: &u32| match schema.origin(id) {
            Origin::Given(_) | Origin::Tokens(_) => true,
            Origin::DatePart(_, part) => part.cycle().is_none(),
            origin @ (Origin::Past(..) | Origin::Related(..)) => !origin.reads_other_rows(),
        };
        for id in schema.ids().filter(is_raw).filter(|&id| schema.variable(id).varies()) {
            match schema.variable(id).levels() {
                Some(levels) => {
                    let common = common_levels(data.raw(id), levels.len());
                    leaves.extend(common.into_iter().map(|level| Node::Equals(id, level as f64)));
                }
                None => leaves.push(Node::Var(id)),
            }
        }
        for id in schema.with_gaps().into_iter().filter(is_raw) {
            leaves.extend(schema.special_values(id).iter().map(|&value| Node::IsSpecial(id, value)));
            if schema.column_of(id).missing > 0 {
                leaves.push(Node::IsMissing(id));
            }
        }
        if leaves.is_empty() {
            leaves.push(Node::Const(0.0));
        }
        leaves.into_iter().map(Formula::leaf).collect()
    }
}

/// The levels that get an indicator, ascending, given each row's code. Of two levels, one says it all.
fn common_levels(codes: &[f64], levels: usize) -> Vec<usize> {
    let mut counts = vec![0.0; levels];
    for &code in codes {
        if code >= 0.0 {
            counts[code as usize] += 1.0;
        }
    }
    stats::greatest(&counts, if levels == 2 { 1 } else { MOST_INDICATORS })
}

/// Puts cross-fitted values into the features of `rows`.
pub(super) fn apply_overrides(features: &mut Matrix, overrides: &[Override], rows: Range<usize>) {
    for replaced in overrides {
        let values = features.column_mut(replaced.feature);
        for (value, &new) in values.iter_mut().zip(&replaced.values[rows.clone()]) {
            if !new.is_nan() {
                *value = new;
            }
        }
    }
}
