//! Why a row got its prediction: each feature's or column's part of the linear predictor, and the greatest of those.

use std::collections::HashSet;

use serde::Deserialize;

use super::representation::unique;
use super::{Model, Source};
use crate::linear::Linear;
use crate::linear::vector::add_scaled;
use crate::objective::{Adjustments, Link};
use crate::options::require;
use crate::table::Matrix;
use crate::{Error, Result};

/// The columns that follow the parts.
pub const REMAINDER: [&str; 3] = ["base", "offset", "clip"];
const MOST_REASONS: usize = 100;

/// What an explanation has a column for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum By {
    /// Each feature.
    Feature,
    /// Each input column that is read. A feature's part is shared equally among its columns.
    Column,
}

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

    /// The sign of a reason's part of the linear predictor, which speaks of the second of two classes.
    pub fn sign_in(self, model: &Model) -> Result<f64> {
        model.require_linear("a reason")?;
        require((1..=MOST_REASONS).contains(&self.count), "the number of reasons must lie between 1 and 100")?;
        require(model.target.classes.len() <= 2, "reasons need a number or two classes; explain serves more")?;
        Ok(if model.decision()?.positive == 0 { -self.sign() } else { self.sign() })
    }

    /// For each reason, its position among the `parts` and its effect. Both are NaN where a row has no more.
    pub(super) fn among(self, parts: &Matrix, sign: f64) -> Matrix {
        let mut reasons = Matrix::from_fn(parts.rows(), 2 * self.count, |_, _| f64::NAN);
        for row in 0..parts.rows() {
            let pushes = (0..parts.width()).map(|part| (sign * parts.at(row, part), part));
            let mut pushes: Vec<(f64, usize)> = pushes.filter(|push| push.0 > 0.0).collect();
            pushes.sort_by(|a, b| b.0.total_cmp(&a.0));
            for (rank, (push, part)) in pushes.into_iter().take(self.count).enumerate() {
                reasons.column_mut(2 * rank)[row] = part as f64;
                reasons.column_mut(2 * rank + 1)[row] = self.sign() * push;
            }
        }
        reasons
    }
}

/// One column of an explanation.
pub struct Part {
    /// The name of its feature or column.
    pub name: String,
    /// The learner's inputs that it has a share of, each with that share.
    pub shares: Vec<(usize, f64)>,
}

/// A linear predictor, laid out in parts that are zero on average.
pub struct Explanation<'a> {
    model: &'a Model,
    /// The learner.
    pub linear: &'a Linear,
    /// The same for each sum.
    pub parts: Vec<Part>,
    /// Each input's mean on the training rows.
    pub means: Vec<f64>,
}

impl Model {
    /// The linear learner, or an error that says that `what` needs one.
    pub fn require_linear(&self, what: &str) -> Result<&Linear> {
        let name = &self.learner_name;
        self.linear().ok_or_else(|| Error::Usage(format!("{what} needs the native linear learner, not `{name}`")))
    }

    /// How its predictions are explained.
    pub fn explanation(&self, by: By) -> Result<Explanation<'_>> {
        let (linear, inputs) = (self.require_linear("an explanation")?, &self.representation.inputs);
        let (mut parts, mut means): (Vec<Part>, Vec<f64>) = Default::default();
        for (position, (input, name)) in inputs.iter().zip(self.representation.input_names(&self.schema)).enumerate() {
            let (formula, mean) = match &input.source {
                Source::Feature(feature) => (Some(&self.features()[*feature].formula), self.features()[*feature].mean),
                Source::Raw(raw) => (linear.terms.iter().any(|term| term.input == position).then_some(raw), None),
                Source::Score(_) => return Err(Error::Usage("an explanation needs a sum of features".to_owned())),
            };
            means.push(mean.unwrap_or(input.center));
            let Some(formula) = formula else { continue };
            let names = if by == By::Feature { vec![name.as_str()] } else { formula.columns(&self.schema) };
            for &name in &names {
                let at = parts.iter().position(|part| part.name == name).unwrap_or(parts.len());
                parts.extend((at == parts.len()).then(|| Part { name: name.to_owned(), shares: Vec::new() }));
                parts[at].shares.push((position, (names.len() as f64).recip()));
            }
        }
        if by == By::Column {
            parts.sort_by_cached_key(|part| self.schema.columns.iter().position(|column| column.name == part.name));
        }
        Ok(Explanation { model: self, linear, parts, means })
    }
}

impl Explanation<'_> {
    /// For each sum, the names of the parts and then the [`REMAINDER`]. Underscores keep them apart.
    pub fn names(&self) -> Vec<String> {
        let own = || self.parts.iter().map(|part| part.name.as_str()).chain(REMAINDER);
        let label = |output: usize| match self.linear.link {
            Link::Softmax => format!("_{}", self.model.target.classes[output]),
            _ => String::new(),
        };
        let outputs = 0..self.linear.intercepts.len();
        let mut names: Vec<String> =
            outputs.flat_map(|i| own().map(move |name| format!("{name}{}", label(i)))).collect();
        let mut taken = HashSet::new();
        names.iter_mut().rev().for_each(|name| *name = unique(std::mem::take(name), &mut taken));
        names
    }

    /// A sum where every input has its mean.
    pub fn base(&self, output: usize) -> f64 {
        let terms = self.linear.terms.iter().filter(|term| term.output == output);
        terms.fold(self.linear.intercepts[output], |base, term| base + term.coef * self.means[term.input])
    }

    /// For each part of a sum, its inputs and what multiplies each one's distance from its mean.
    pub fn weights(&self, output: usize) -> Vec<Vec<(usize, f64)>> {
        let mut coefs = vec![0.0; self.means.len()];
        self.linear.terms.iter().filter(|term| term.output == output).for_each(|term| coefs[term.input] += term.coef);
        let weights = |part: &Part| {
            let weights = part.shares.iter().map(|&(input, share)| (input, share * coefs[input]));
            weights.filter(|weight| weight.1 != 0.0).collect()
        };
        self.parts.iter().map(weights).collect()
    }

    /// The parts of one sum, on rows with these inputs.
    pub(super) fn parts_of(&self, output: usize, inputs: &Matrix) -> Matrix {
        let mut parts = Matrix::zeros(inputs.rows(), self.parts.len());
        for (part, weights) in self.weights(output).into_iter().enumerate() {
            for (input, weight) in weights {
                let distances: Vec<f64> = inputs.column(input).iter().map(|value| value - self.means[input]).collect();
                add_scaled(parts.column_mut(part), weight, &distances);
            }
        }
        parts
    }

    /// The columns that [`Explanation::names`] lists, given what the clamp added to the first sum.
    pub(super) fn of(&self, inputs: &Matrix, adjustments: &Adjustments, clips: &[f64]) -> Matrix {
        let (rows, mut all) = (inputs.rows(), Matrix::zeros(inputs.rows(), 0));
        let offsets = adjustments.on_predictor(self.linear.link, rows);
        for output in 0..self.linear.intercepts.len() {
            self.parts_of(output, inputs).columns().for_each(|part| all.push(part));
            let clips = if output == 0 { clips } else { &vec![0.0; rows] };
            [&vec![self.base(output); rows], &offsets, clips].into_iter().for_each(|column| all.push(column));
        }
        all
    }
}
