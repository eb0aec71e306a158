//! What a model makes of rows in which some cells are replaced: by usual values, or by ones that it cannot know.

use super::{Feature, Model, Representation, Source};
use crate::eval::Tape;
use crate::table::{Data, Domain, Schema, stats};

/// A variable, and the value that it has on every row in place of the row's cell.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Substitute {
    pub variable: u32,
    /// A number, a level's code, or NaN for an empty cell.
    pub value: f64,
}

/// Each category that the features read, with the code of the level that has the most weight on these rows.
pub(crate) fn commonest_levels(
    representation: &Representation,
    schema: &Schema,
    data: &Data,
    weights: Option<&[f64]>,
) -> Vec<(u32, u32)> {
    let is_read = representation.needed(schema, false);
    let commonest = |variable: u32| {
        let mut totals = vec![0.0; schema.variable(variable).levels()?.len()];
        for (row, &code) in data.raw(variable).iter().enumerate() {
            if code >= 0.0 {
                totals[code as usize] += stats::weight(weights, row);
            }
        }
        let code = *stats::greatest(&totals, 1).first()?;
        Some((variable, code as u32))
    };
    schema.ids().filter(|&variable| is_read[variable as usize]).filter_map(commonest).collect()
}

impl Model {
    /// A number's training median, or the code of a category's commonest level.
    pub fn usual_value(&self, variable: u32) -> f64 {
        match &self.schema.variable(variable).domain {
            Domain::Number { median, values, .. } => {
                // The median of a flag or a code may lie between two of its values.
                let distance = |value: &f64| (value - median).abs();
                let nearest = values.iter().copied().min_by(|a, b| distance(a).total_cmp(&distance(b)));
                nearest.unwrap_or(*median)
            }
            Domain::Category { .. } => {
                let commonest = self.commonest_levels.iter().find(|(category, _)| *category == variable);
                commonest.map_or(f64::NAN, |&(_, code)| code.into())
            }
        }
    }

    /// Whether each of the commonest levels is a level of its category.
    pub(super) fn has_valid_commonest_levels(&self) -> bool {
        self.commonest_levels.iter().all(|&(variable, code)| {
            let levels = self.schema.variables.get(variable as usize).and_then(|variable| variable.levels());
            levels.is_some_and(|levels| (code as usize) < levels.len())
        })
    }

    /// The same rows with these substitutes. They are held within the model's limits, as the other cells already are.
    pub(crate) fn substituted(&self, data: &Data, substitutes: &[Substitute]) -> Data {
        let mut data = data.clone();
        for &Substitute { variable, value } in substitutes {
            data.set_everywhere(variable, value, &self.schema);
        }
        let is_substituted = |id: u32| substitutes.iter().any(|substitute| substitute.variable == id);
        let limits: Vec<_> = self.input_limits.iter().copied().filter(|&(id, _)| is_substituted(id)).collect();
        data.within(&limits)
    }

    /// The variables that one of the learner's inputs reads.
    pub(crate) fn input_variables(&self, input: usize) -> Vec<u32> {
        self.input_formula(input).variables()
    }

    /// One of the learner's inputs on all rows of `data`.
    pub(crate) fn input_column(&self, input: usize, data: &Data, tape: &mut Tape<f64>) -> Vec<f64> {
        match self.representation.inputs[input].source {
            Source::Feature(position) => {
                let feature = &self.features()[position..=position];
                let (values, _) = Feature::values(feature, data, 0..data.rows(), self.options.clip, tape);
                values.into_values()
            }
            Source::Raw(_) | Source::Score(_) => tape.column(&self.input_formula(input), data),
        }
    }
}
