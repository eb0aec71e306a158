//! A constructed feature: its formula, and what keeps its values finite and near those of training.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::SlotTotal;
use super::limits::{CLIP_MARGIN, short_limit};
use crate::eval::Tape;
use crate::formula::{Formula, Node};
use crate::table::{Data, Matrix, Schema, stats};
use crate::vector::vectorised;

/// A constructed feature. Its value is the formula's, or `median` where that is undefined, or one of its
/// [`Feature::ends`] where that is infinite. It is then clamped to `limits` when clipping is on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Feature {
    /// Plain and unique, such as `f1_carat_depth`.
    pub name: String,
    /// In the user's units.
    pub formula: Formula,
    /// The median on the training rows.
    pub median: f64,
    /// The least and greatest value on the training rows.
    pub range: (f64, f64),
    /// The range with its margin; `None` for a curve, a surface, a table or a truth value, which bound themselves.
    pub limits: Option<(f64, f64)>,
    /// Whether an infinite value counts as undefined.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub infinity_is_missing: bool,
    /// The mean on the training rows, where it was measured.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mean: Option<f64>,
    /// Of a rule: the training rows on which it holds, where they were counted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub nonzero_rows: Option<usize>,
    /// Of bands or a table: what the training rows in each slot add up to, where that was measured.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub totals: Vec<SlotTotal>,
    /// Its share of what the features explain together. The shares add up to 1.
    #[serde(default)]
    pub importance: f64,
    /// In how many folds a feature like it was found, for a method that searches each fold.
    #[serde(default)]
    pub islands: Option<usize>,
}

impl Feature {
    /// Learns the median and range from the formula's training values.
    /// Those values are then turned into the feature's.
    pub(super) fn learn(formula: Formula, values: &mut [f64], weights: Option<&[f64]>) -> Self {
        let median = stats::median(values, weights);
        let finite = values.iter().filter(|value| value.is_finite());
        let range = finite.fold((median, median), |(low, high), &value| (low.min(value), high.max(value)));
        let feature = Self::new(formula, median, range);
        let mut clamped = vec![false; values.len()];
        feature.finish(values, false, &mut clamped);
        let nonzero_rows = feature.formula.is_condition().then(|| values.iter().filter(|&&value| value != 0.0).count());
        Self { mean: Some(stats::mean(values, weights)), nonzero_rows, ..feature }
    }

    /// The columns that it reads, such as `debt and income`.
    pub fn columns_text(&self, schema: &Schema) -> String {
        let mut columns = self.formula.columns(schema);
        columns.sort_unstable();
        columns.join(" and ")
    }

    /// Its values where the formula is infinite, below and above.
    pub fn ends(&self) -> (f64, f64) {
        if self.infinity_is_missing { (self.median, self.median) } else { self.limits.unwrap_or(self.range) }
    }

    /// An unnamed feature with this median and range on the training rows.
    pub fn new(formula: Formula, median: f64, (low, high): (f64, f64)) -> Self {
        let margin = CLIP_MARGIN * high - CLIP_MARGIN * low;
        let is_bounded =
            formula.is_boolean() || matches!(formula.root(), Node::Lookup(_) | Node::Spline(_) | Node::Tokens(_));
        let limits = (!is_bounded && margin > 0.0).then(|| (short_limit(low, -margin), short_limit(high, margin)));
        Self {
            name: String::new(),
            formula,
            median,
            range: (low, high),
            limits,
            infinity_is_missing: false,
            mean: None,
            nonzero_rows: None,
            totals: Vec::new(),
            importance: 0.0,
            islands: None,
        }
    }

    /// The features on `rows`, and whether each of those rows was clamped.
    pub fn values(
        features: &[Self],
        data: &Data,
        rows: Range<usize>,
        clip: bool,
        tape: &mut Tape<f64>,
    ) -> (Matrix, Vec<bool>) {
        let mut values = Matrix::zeros(rows.len(), features.len());
        let mut clamped = vec![false; rows.len()];
        tape.extrapolates = !clip;
        for (column, feature) in features.iter().enumerate() {
            tape.evaluate(&feature.formula, data, rows.clone(), values.column_mut(column));
            feature.finish(values.column_mut(column), clip, &mut clamped);
        }
        (values, clamped)
    }

    /// Turns the formula's values into the feature's, and marks the rows that were clamped.
    pub fn finish(&self, values: &mut [f64], clip: bool, clamped: &mut [bool]) {
        let limits = if clip { self.limits } else { None };
        let (low, high) = limits.unwrap_or((f64::MIN, f64::MAX));
        let median = self.median;
        let (least, greatest) = self.ends();
        vectorised(
            #[inline(always)]
            || {
                let mut outside = 0;
                for value in values.iter_mut() {
                    let end = if *value > 0.0 { greatest } else { least };
                    let stand_in = if value.is_nan() { median } else { end };
                    *value = if value.abs() <= f64::MAX { *value } else { stand_in };
                    outside += u64::from((*value < low) | (*value > high));
                }
                if outside == 0 {
                    return;
                }
                for (value, clamped) in values.iter_mut().zip(clamped) {
                    *clamped |= *value < low || *value > high;
                    *value = value.max(low).min(high);
                }
            },
        );
    }
}
