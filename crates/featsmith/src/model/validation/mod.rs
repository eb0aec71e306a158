//! Evidence on new rows: whether they are like those of training, and how well the model predicts them.
//! `docs/monitoring.md` defines each figure.
//!
//! Rows are added to a [`Tally`] in any number of parts, and a [`Validation`] is made of that.

mod comparison;
mod cut;
mod outcomes;
mod ranking;
mod reference;
mod scored;
mod stability;
mod tally;
mod verdict;

use std::collections::HashSet;

use serde::Serialize;
use serde_json::{Map, Value, json};

pub use self::comparison::{Comparison, DoubleLift};
pub use self::outcomes::{ByColumn, Outcome};
pub use self::reference::Reference;
use self::scored::Scored;
pub use self::scored::{Figure, Segment};
pub use self::stability::Stability;
pub use self::tally::{NewRows, Tally};
pub use self::verdict::Verdict;
use super::Model;
use super::names::unique;
use crate::{Error, Result};

/// What new rows say of a model.
#[derive(Clone, Debug, Serialize)]
pub struct Validation {
    /// The rows of positive weight.
    pub rows: usize,
    /// Of each input, and last of the prediction.
    pub stability: Vec<Stability>,
    /// By each metric of the fit, and by those of ranking. There are none without a target.
    pub scores: Vec<Figure>,
    /// Of all rows that have a target, if any has.
    pub total: Option<Outcome>,
    /// The same by the tenths of the prediction, and then by each column.
    pub by_column: Vec<ByColumn>,
    /// The scores within each band of the columns that were asked for.
    pub segments: Vec<Segment>,
    /// With the model in use.
    pub comparison: Option<Comparison>,
    /// All that in plain words.
    pub verdict: Verdict,
}

impl Validation {
    /// Of all the rows in a tally.
    pub fn new(model: &Model, tally: &Tally) -> Result<Self> {
        if tally.rows() == 0 {
            return Err(Error::Data("there are no rows to validate".to_owned()));
        }
        let scored = Scored::new(model, tally)?;
        let open = tally.open_columns(model);
        let (total, by_column) = outcomes::by_column(model, tally, &open);
        let asked = open.iter().filter(|column| column.is_asked);
        let mut validation = Self {
            rows: tally.rows(),
            stability: stability::of_all(model, tally),
            scores: scored.as_ref().map(Scored::figures).unwrap_or_default(),
            total,
            by_column,
            segments: scored
                .iter()
                .flat_map(|scored| asked.clone().flat_map(|column| scored.segments(column)))
                .collect(),
            comparison: Comparison::new(model, tally, scored.as_ref()),
            verdict: Verdict::default(),
        };
        validation.verdict = Verdict::new(model, &validation);
        Ok(validation)
    }

    /// The fields that Python and `--json` give.
    pub fn record(&self) -> Value {
        let mut taken = HashSet::new();
        let mut stability = Map::new();
        // The prediction comes last, and keeps its name.
        for of_column in self.stability.iter().rev() {
            let is_clash = of_column.column.eq_ignore_ascii_case(PREDICTION);
            let name = if is_clash { unique(of_column.column.clone(), &mut taken) } else { of_column.column.clone() };
            stability.insert(name, json!(of_column.index));
        }
        let unstable = self.stability.iter().filter(|of_column| of_column.is_flagged);
        let lines = self.by_column.iter().flat_map(|of_column| {
            of_column.bands.iter().map(|outcome| {
                let mut line = json!(outcome);
                line["column"] = json!(of_column.column);
                line
            })
        });
        json!({
            "verdict": self.verdict.text(),
            "passed": self.verdict.faults.is_empty(),
            "rows": self.rows,
            "stability": stability,
            "unstable": Vec::from_iter(unstable.map(|of_column| &of_column.column)),
            "scores": scored::by_name(&self.scores),
            "actual_vs_expected": Vec::from_iter(lines),
            "segments": self.segments,
            "comparison": self.comparison.as_ref().map(Comparison::record),
            "notes": self.verdict.notes,
        })
    }
}

/// What stands in the place of a column's name.
pub const PREDICTION: &str = "prediction";
