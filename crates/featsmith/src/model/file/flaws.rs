//! Checks that the parts of a loaded model agree, so that using it cannot go wrong.

use crate::model::{Model, Source};
use crate::table::{ColumnInfo, Kind, SetAside, TimePart};

impl Model {
    /// The first part that contradicts the others.
    pub(super) fn flaw(&self) -> Option<&'static str> {
        let (schema, representation) = (&self.schema, &self.representation);
        let (features, width) = (self.features().len(), self.target.classes.len().max(1));
        let sums = representation.score.as_ref().map_or(0, |score| score.intercepts.len());
        let variables = schema.variables.iter().all(|variable| {
            let is_time = |kind: Kind| kind == Kind::Time && variable.levels().is_none();
            let origin_fits = !matches!(variable.part, Some(TimePart::DaysSince(origin)) if origin.abs() > 1e12);
            origin_fits
                && schema.columns.get(variable.column).is_some_and(|c| is_time(c.kind) == variable.part.is_some())
        });
        let input_fits = |source: &Source| match source {
            Source::Raw(formula) => formula.size() == 1,
            Source::Feature(feature) => *feature < features,
            Source::Score(output) => *output < sums,
        };
        let ladder = self.ladder.iter().all(|rung| {
            let ascending = rung.features.is_sorted_by(|a, b| a < b);
            ascending && rung.features.iter().all(|&f| f < features) && rung.linear.fits(rung.features.len(), width)
        });
        let nested = self.ladder.windows(2).all(|pair| pair[0].features.iter().all(|f| pair[1].features.contains(f)));
        let in_order = || (0..features).map(Source::Feature).eq(representation.inputs.iter().map(|i| i.source.clone()));
        let has_column = |name: &Option<String>, role| {
            let is_it = |column: &ColumnInfo| column.set_aside == Some(role) && column.kind == Kind::Number;
            name.as_ref().is_none_or(|name| schema.columns.iter().any(|column| column.name == *name && is_it(column)))
        };
        let takes_offset = self.learner.is_none() || self.linear().is_some_and(|linear| linear.intercepts.len() == 1);
        let parts: [(&str, &dyn Fn() -> bool); 18] = [
            ("schema", &|| variables),
            ("history", &|| schema.history.as_ref().is_none_or(|history| history.fits(schema))),
            ("target", &|| self.target.classes.len() != 1 && self.decision().is_ok()),
            ("loss", &|| self.objective().is_ok()),
            ("exposure", &|| {
                has_column(&self.options.exposure, SetAside::Exposure)
                    && (width == 1 || self.options.exposure.is_none())
            }),
            ("offset", &|| {
                has_column(&self.options.offset, SetAside::Offset) && (takes_offset || self.options.offset.is_none())
            }),
            ("formula", &|| representation.formulas(true).all(|formula| formula.fits(schema))),
            ("range", &|| {
                let limits = self.features().iter().map(|feature| feature.limits);
                limits.chain([self.predictor_limits, self.target_limits]).flatten().all(|(low, high)| low <= high)
            }),
            ("input", &|| representation.inputs.iter().all(|input| input_fits(&input.source) && input.scale > 0.0)),
            ("score", &|| representation.score.as_ref().is_none_or(|score| score.fits(features, width))),
            ("learner", &|| {
                self.learner.as_ref().is_none_or(|learner| learner.fits(representation.inputs.len(), width))
            }),
            ("ladder", &|| {
                ladder && nested && (self.ladder.is_empty() || representation.has_other_inputs() || in_order())
            }),
            ("limit of an input", &|| {
                self.input_limits.iter().all(|(id, (low, high))| schema.ids().contains(id) && low <= high)
            }),
            ("commonest level", &|| self.commonest_levels_fit()),
            ("standard error", &|| self.errors.as_ref().is_none_or(|errors| errors.fits(self))),
            ("interval", &|| self.intervals.as_ref().is_none_or(|intervals| intervals.fits(self))),
            ("list of scores", &|| !self.evidence.scores.is_empty()),
            ("plot", &|| self.plots.fits(self)),
        ];
        parts.into_iter().find(|(_, fits)| !fits()).map(|(part, _)| part)
    }
}
