//! Why a row got its prediction: each feature's or column's part of the linear predictor.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use serde::Deserialize;

use super::names::unique;
use super::shares::Joint;
use super::{Model, Source};
use crate::linear::Linear;
use crate::objective::{Adjustments, Link};
use crate::table::{Data, Matrix};
use crate::vector::add_scaled;
use crate::{Error, Result};

/// The columns that follow the parts.
pub const REMAINDER: [&str; 3] = ["base", "offset", "clip"];

/// What an explanation has a column for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum By {
    /// Each feature.
    Feature,
    /// Each input column that is read. The columns of one feature get their Shapley shares of it.
    Column,
}

/// One column of an explanation.
pub struct ExplanationPart {
    /// The name of its feature or column.
    pub name: String,
    shares: Vec<Share>,
}

/// What a part has of one input's distance from its center.
#[derive(Clone, Copy)]
pub struct Share {
    /// The position among the learner's inputs.
    pub input: usize,
    /// The position among the columns of a [`Joint`]. Any other input has one share, which is its whole distance.
    pub column: usize,
}

/// A linear predictor, laid out in parts that are zero on a usual row.
pub struct Explanation<'a> {
    model: &'a Model,
    /// The learner, as in [`Model::stated_linear`].
    pub linear: Linear,
    /// The same for each linear predictor.
    pub parts: Vec<ExplanationPart>,
    /// What each input is measured from: its training mean, or for a [`Joint`] its value on usual cells.
    pub centers: Vec<f64>,
    /// For each input, how several parts divide it, if they do.
    pub joints: Vec<Option<Joint>>,
}

impl Model {
    /// The linear learner, or an error that says that `what` needs one.
    pub fn require_linear(&self, what: &str) -> Result<&Linear> {
        let name = &self.learner_name;
        self.linear().ok_or_else(|| Error::Usage(format!("{what} needs the native linear learner, not `{name}`")))
    }

    /// How its predictions are explained.
    pub fn explanation(&self, by: By) -> Result<Explanation<'_>> {
        let linear = self.require_stated_linear("an explanation")?;
        let in_terms: HashSet<usize> = linear.terms.iter().map(|term| term.input).collect();
        let mut explained = Vec::new();
        let mut centers = Vec::new();
        for (position, input) in self.representation.inputs.iter().enumerate() {
            let (is_explained, mean) = match input.source {
                Source::Feature(feature) => (true, self.features()[feature].mean),
                Source::Raw(_) => (in_terms.contains(&position), None),
                Source::Score(_) => return Err(Error::Usage("an explanation needs a sum of features".to_owned())),
            };
            centers.push(mean.unwrap_or(input.center));
            if is_explained {
                explained.push(position);
            }
        }
        let joints = centers.iter().map(|_| None).collect();
        let mut explanation = Explanation { model: self, linear, parts: Vec::new(), centers, joints };
        match by {
            By::Feature => explanation.part_by_input(&explained),
            By::Column => explanation.part_by_column(&explained),
        }
        Ok(explanation)
    }

    /// That of a scorecard, with each feature measured from its least effect in training, or `from_greatest`. Features
    /// of the same columns are one part.
    pub(super) fn explanation_from_ends(&self, from_greatest: bool) -> Result<Explanation<'_>> {
        let mut explanation = self.explanation(By::Feature)?;
        explanation.parts.clear();
        for (input, feature) in self.features().iter().enumerate() {
            let (least, greatest) = feature.formula.steps().map_or(feature.range, |slots| slots.range_in_training());
            explanation.centers[input] = if from_greatest { greatest } else { least };
            let name = feature.columns_text(&self.schema);
            let share = Share { input, column: 0 };
            match explanation.parts.iter_mut().find(|part| part.name == name) {
                Some(part) => part.shares.push(share),
                None => explanation.parts.push(ExplanationPart { name, shares: vec![share] }),
            }
        }
        Ok(explanation)
    }
}

impl Explanation<'_> {
    /// Gives each of these inputs a part.
    fn part_by_input(&mut self, inputs: &[usize]) {
        let names = self.model.representation.input_names(&self.model.schema);
        let part =
            |&input: &usize| ExplanationPart { name: names[input].clone(), shares: vec![Share { input, column: 0 }] };
        self.parts = inputs.iter().map(part).collect();
    }

    /// Gives a part to each column that these inputs read.
    fn part_by_column(&mut self, inputs: &[usize]) {
        let schema = &self.model.schema;
        let mut shares: BTreeMap<usize, Vec<Share>> = BTreeMap::new();
        for &input in inputs {
            let variables = self.model.input_variables(input);
            let mut columns: Vec<usize> = variables.iter().map(|&variable| schema.variable(variable).column).collect();
            columns.sort_unstable();
            columns.dedup();
            for (position, &column) in columns.iter().enumerate() {
                shares.entry(column).or_default().push(Share { input, column: position });
            }
            if columns.len() > 1 {
                let joint = Joint::new(self.model, input, columns);
                self.centers[input] = joint.usual_value(self.model);
                self.joints[input] = Some(joint);
            }
        }
        let part = |(column, shares): (usize, Vec<Share>)| ExplanationPart {
            name: schema.columns[column].name.clone(),
            shares,
        };
        self.parts = shares.into_iter().map(part).collect();
    }

    /// For each linear predictor, the names of the parts and then the [`REMAINDER`]. Underscores keep them apart.
    pub fn names(&self) -> Vec<String> {
        let mut names = Vec::new();
        for output in 0..self.linear.intercepts.len() {
            let label = match self.linear.link {
                Link::Softmax => format!("_{}", self.model.target.classes[output]),
                _ => String::new(),
            };
            let stems = self.parts.iter().map(|part| part.name.as_str()).chain(REMAINDER);
            names.extend(stems.map(|stem| format!("{stem}{label}")));
        }
        let mut taken = HashSet::new();
        for name in names.iter_mut().rev() {
            *name = unique(std::mem::take(name), &mut taken);
        }
        names
    }

    /// A linear predictor where every input is at its center.
    pub fn base(&self, output: usize) -> f64 {
        let terms = self.linear.terms.iter().filter(|term| term.output == output);
        terms.fold(self.linear.intercepts[output], |base, term| base + term.coef * self.centers[term.input])
    }

    /// For each part of a linear predictor, its shares and what multiplies each. That of a [`Joint`] multiplies the sum
    /// of a column's moves over all orders.
    pub fn weights(&self, output: usize) -> Vec<Vec<(Share, f64)>> {
        let mut coefs = vec![0.0; self.centers.len()];
        for term in self.linear.terms.iter().filter(|term| term.output == output) {
            coefs[term.input] += term.coef;
        }
        let weighted = |&share: &Share| {
            let orders = self.joints[share.input].as_ref().map_or(1.0, |joint| joint.orders.count);
            (share, coefs[share.input] / orders)
        };
        let weights =
            |part: &ExplanationPart| part.shares.iter().map(weighted).filter(|(_, weight)| *weight != 0.0).collect();
        self.parts.iter().map(weights).collect()
    }

    /// For each linear predictor, its parts on these `rows`, given the learner's `inputs` there.
    pub(super) fn parts_on(&self, inputs: &Matrix, data: &Data, rows: Range<usize>) -> Vec<Matrix> {
        let shares_of = |input: usize| match &self.joints[input] {
            Some(joint) => joint.summed_moves(self.model, data, rows.clone()),
            None => Matrix::from_fn(rows.len(), 1, |row, _| inputs.at(row, input) - self.centers[input]),
        };
        let shares: Vec<Matrix> = (0..inputs.width()).map(shares_of).collect();
        let parts_of = |output: usize| {
            let mut parts = Matrix::zeros(rows.len(), self.parts.len());
            for (part, weights) in self.weights(output).into_iter().enumerate() {
                for (share, weight) in weights {
                    add_scaled(parts.column_mut(part), weight, shares[share.input].column(share.column));
                }
            }
            parts
        };
        (0..self.linear.intercepts.len()).map(parts_of).collect()
    }

    /// The columns that [`Explanation::names`] lists, given each linear predictor's `parts`, and what the clamp added
    /// to the learner's first one.
    pub(super) fn with_remainder(&self, parts: &[Matrix], adjustments: &Adjustments, clips: &[f64]) -> Matrix {
        let rows = clips.len();
        let sign = self.model.stated_sign();
        // Adding zero keeps a zero from getting a minus sign.
        let stated = |values: &[f64]| -> Vec<f64> { values.iter().map(|value| sign * value + 0.0).collect() };
        let offsets = stated(&adjustments.on_predictor(self.linear.link, rows));
        let mut all = Matrix::zeros(rows, 0);
        for (output, parts) in parts.iter().enumerate() {
            for part in parts.columns() {
                all.push(part);
            }
            all.push(&vec![self.base(output); rows]);
            all.push(&offsets);
            all.push(&if output == 0 { stated(clips) } else { vec![0.0; rows] });
        }
        all
    }
}
