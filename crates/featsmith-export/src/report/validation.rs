//! What new rows say of a model, for a page of its own and for the report of a fit.

mod charts;
mod tables;

use featsmith::model::Model;
use featsmith::model::validation::{ByColumn, Validation, Verdict};

use self::tables::{OutcomeTable, ScoreTable, StabilityRow};
use super::chart::Figure;

/// The rows of stability, and the tables of columns that nothing is wrong with, that show without a click.
const LISTED_INPUTS: usize = 12;
const LISTED_TABLES: usize = 4;

pub struct ValidationSection {
    pub verdict: Verdict,
    pub scores: Option<ScoreTable>,
    /// Of calibration and lift.
    pub charts: Vec<Figure>,
    /// Against the model in use: the double lift, and how far rows move.
    pub double_lift: Vec<Figure>,
    pub moves: Vec<(String, String, f64)>,
    pub moves_caption: &'static str,
    /// The least stable come first.
    pub stability: Vec<StabilityRow>,
    pub folded_stability: Vec<StabilityRow>,
    /// What the tables of actual against expected show.
    pub outcome: String,
    pub segments: Vec<OutcomeTable>,
    pub tables: Vec<OutcomeTable>,
    pub folded_tables: Vec<OutcomeTable>,
}

impl ValidationSection {
    pub fn new(model: &Model, validation: &Validation) -> Self {
        let mut inputs = Vec::from_iter(&validation.stability);
        inputs.sort_by(|a, b| b.is_flagged.cmp(&a.is_flagged).then(b.index.total_cmp(&a.index)));
        let mut stability: Vec<StabilityRow> = inputs.into_iter().map(StabilityRow::new).collect();
        let flagged = stability.iter().filter(|row| row.is_flagged).count();
        let folded_stability = stability.split_off(flagged.max(LISTED_INPUTS).min(stability.len()));

        let is_segment =
            |of_column: &&ByColumn| validation.segments.iter().any(|segment| segment.column == of_column.column);
        let (segments, mut columns): (Vec<&ByColumn>, Vec<&ByColumn>) =
            validation.by_column.iter().skip(1).partition(is_segment);
        let is_flagged = |of_column: &ByColumn| of_column.bands.iter().any(|band| band.flagged);
        columns.sort_by(|a, b| {
            is_flagged(b).cmp(&is_flagged(a)).then(importance(model, b).total_cmp(&importance(model, a)))
        });
        let listed =
            columns.iter().filter(|of_column| is_flagged(of_column)).count().max(LISTED_TABLES).next_multiple_of(2);
        let table = |of_column: &ByColumn| OutcomeTable::new(model, of_column, &validation.segments);
        let mut tables: Vec<OutcomeTable> = columns.into_iter().map(table).collect();
        let folded_tables = tables.split_off(listed.min(tables.len()));

        let comparison = validation.comparison.as_ref();
        Self {
            verdict: validation.verdict.clone(),
            scores: ScoreTable::new(model, validation),
            charts: charts::of_tenths(model, validation),
            double_lift: comparison.and_then(|comparison| charts::double_lift(model, comparison)).into_iter().collect(),
            moves: comparison.map(tables::moves).unwrap_or_default(),
            moves_caption: match comparison {
                Some(comparison) if comparison.are_moves_relative => {
                    "The change from the prediction in use to this model's."
                }
                _ => {
                    "The change from the prediction in use to this model's, as a share of the mean size of the former."
                }
            },
            stability,
            folded_stability,
            outcome: tables::outcome_name(model),
            segments: segments.into_iter().map(table).collect(),
            tables,
            folded_tables,
        }
    }
}

/// That of the features which read a column.
fn importance(model: &Model, of_column: &ByColumn) -> f64 {
    let features = model.features().iter();
    let readers =
        features.filter(|feature| feature.formula.columns(&model.schema).contains(&of_column.column.as_str()));
    readers.map(|feature| feature.importance).sum()
}
