//! Checks that the parts of a loaded model agree, so that using it cannot go wrong.

use crate::model::{Input, Model, Rung, Source};
use crate::table::{ColumnInfo, Kind, Schema, SetAside, TimePart, Variable};

impl Model {
    /// The first part that contradicts the others. Each check may rely on those before it.
    pub(super) fn flaw(&self) -> Option<&'static str> {
        let schema = &self.schema;
        let representation = &self.representation;
        let features = self.features().len();
        let inputs = representation.inputs.len();
        let width = self.target.width();
        let checks: [(&str, &dyn Fn() -> bool); 22] = [
            ("schema", &|| schema.variables.iter().all(|variable| is_valid_variable(variable, schema))),
            ("related table", &|| schema.related.as_ref().is_none_or(|relations| relations.is_valid(schema))),
            ("history", &|| schema.history.as_ref().is_none_or(|history| history.is_valid(schema))),
            ("target", &|| self.target.classes.len() != 1 && self.decision().is_ok()),
            ("loss", &|| self.objective().is_ok()),
            ("exposure", &|| self.has_valid_exposure()),
            ("offset", &|| self.has_valid_offset()),
            ("formula", &|| representation.formulas(true).all(|formula| formula.is_valid(schema))),
            ("range", &|| self.has_valid_limits()),
            ("input", &|| representation.inputs.iter().all(|input| self.is_valid_input(input))),
            ("score", &|| representation.score.as_ref().is_none_or(|score| score.is_valid(features, width))),
            ("learner", &|| self.learner.as_ref().is_none_or(|learner| learner.is_valid(inputs, width))),
            ("blend", &|| self.has_valid_blend()),
            ("ladder", &|| self.has_valid_ladder()),
            ("band", &|| self.has_valid_bands()),
            ("limit of an input", &|| self.has_valid_input_limits()),
            ("commonest level", &|| self.has_valid_commonest_levels()),
            ("standard error", &|| self.errors.as_ref().is_none_or(|errors| errors.is_valid(self))),
            ("interval", &|| self.intervals.as_ref().is_none_or(|intervals| intervals.is_valid(self))),
            ("list of scores", &|| !self.evidence.scores.is_empty()),
            ("reference", &|| self.reference.as_ref().is_none_or(|reference| reference.is_valid(self))),
            ("plot", &|| self.plots.is_valid(self)),
        ];
        checks.into_iter().find(|(_, is_valid)| !is_valid()).map(|(part, _)| part)
    }

    fn has_valid_exposure(&self) -> bool {
        let Some(name) = &self.options.exposure else { return true };
        self.has_number_column(name, SetAside::Exposure) && self.target.task().is_regression()
    }

    fn has_valid_offset(&self) -> bool {
        let Some(name) = &self.options.offset else { return true };
        let takes_offset = match self.linear() {
            Some(linear) => linear.intercepts.len() == 1,
            None => self.learner.is_none() || self.target.task().is_regression(),
        };
        self.has_number_column(name, SetAside::Offset) && takes_offset
    }

    /// Whether the schema has a column of numbers of this name that was set aside for this role.
    fn has_number_column(&self, name: &str, role: SetAside) -> bool {
        let is_it =
            |column: &ColumnInfo| column.name == name && column.set_aside == Some(role) && column.kind == Kind::Number;
        self.schema.columns.iter().any(is_it)
    }

    fn has_valid_limits(&self) -> bool {
        let of_features = self.features().iter().map(|feature| feature.limits);
        let mut limits = of_features.chain([self.limits.of_predictor, self.limits.of_target]).flatten();
        limits.all(|(low, high)| low <= high)
    }

    fn has_valid_input_limits(&self) -> bool {
        self.input_limits.iter().all(|(id, (low, high))| self.schema.ids().contains(id) && low <= high)
    }

    fn is_valid_input(&self, input: &Input) -> bool {
        let score_outputs = self.representation.score.as_ref().map_or(0, |score| score.intercepts.len());
        let has_source = match &input.source {
            Source::Raw(formula) => formula.size() == 1,
            Source::Feature(feature) => *feature < self.features().len(),
            Source::Score(output) => *output < score_outputs,
        };
        has_source && input.scale > 0.0
    }

    fn has_valid_ladder(&self) -> bool {
        let is_nested = |pair: &[Rung]| pair[0].features.iter().all(|feature| pair[1].features.contains(feature));
        self.ladder.iter().all(|rung| self.is_valid_rung(rung))
            && self.ladder.windows(2).all(is_nested)
            && (self.ladder.is_empty() || self.representation.has_other_inputs() || self.reads_features_in_order())
    }

    fn is_valid_rung(&self, rung: &Rung) -> bool {
        rung.features.is_sorted_by(|a, b| a < b)
            && rung.features.iter().all(|&feature| feature < self.features().len())
            && rung.linear.is_valid(rung.features.len(), self.target.width())
    }

    /// Whether the learner's inputs are just the features, in their order.
    pub(in crate::model) fn reads_features_in_order(&self) -> bool {
        let sources = self.representation.inputs.iter().map(|input| input.source.clone());
        sources.eq((0..self.features().len()).map(Source::Feature))
    }
}

/// Whether it has a column, and is a part of a time just where it is a number that a column of times gives.
fn is_valid_variable(variable: &Variable, schema: &Schema) -> bool {
    let Some(column) = schema.columns.get(variable.column) else { return false };
    let is_time = column.kind == Kind::Time && variable.levels().is_none();
    let has_far_origin = matches!(variable.part, Some(TimePart::DaysSince(origin)) if origin.abs() > 1e12);
    !has_far_origin && is_time == variable.part.is_some()
}
