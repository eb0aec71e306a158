//! The columns that move a row's prediction most.

use serde::Deserialize;

use super::{By, Decision, Explanation, Model};
use crate::Result;
use crate::options::require;
use crate::table::Matrix;

const MOST_REASONS: usize = 100;

/// Which way reasons move the prediction, or the probability of a class.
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
    /// The position of the class whose probability they move. By default that is the positive one of two, or each row's
    /// predicted one of several.
    #[serde(default)]
    pub class: Option<usize>,
}

impl Model {
    /// The names of the parts that reasons are, by their position, and after them the tokens.
    pub fn reason_names(&self) -> Result<Vec<String>> {
        let explanation = Reasons { count: 1, toward: Toward::Higher, class: None }.explanation(self)?;
        let parts = explanation.parts.into_iter().map(|part| part.name);
        Ok(parts.chain(self.all_tokens().map(|(_, token)| token.clone())).collect())
    }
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
        let is_a_class = self.class.is_none_or(|class| class < model.target.classes.len());
        require(is_a_class, "a label for reasons needs a model of classes")?;

        let is_reversed = model.target.classes.len() == 2 && self.class.is_some_and(|class| class != model.positive());
        let sign = if is_reversed { -1.0 } else { 1.0 };
        let (mut explanation, scale) = match model.facts.points {
            Some(points) => (model.explanation_from_ends(sign * self.sign() < 0.0)?, sign / points.step()),
            None => (model.explanation(By::Column)?, sign),
        };
        explanation.linear = explanation.linear.stretched((0.0, scale));
        Ok(explanation)
    }

    /// The `parts` of each linear predictor, as what they do for each row's class. Of several classes, that is its own
    /// part less the mean of the others', since a column that rules another class out is a reason too.
    pub(super) fn for_class(self, model: &Model, mut parts: Vec<Matrix>, predictors: &Matrix) -> Matrix {
        if parts.len() == 1 {
            let mut parts = parts.swap_remove(0);
            if model.facts.points.is_some() {
                parts.values_mut().iter_mut().for_each(|points| *points = points.round());
            }
            return parts;
        }
        let predicted = Decision { positive: 1, threshold: None }.labels(predictors);
        let others = (parts.len() - 1) as f64;
        Matrix::from_fn(predictors.rows(), parts[0].width(), |row, part| {
            let own = parts[self.class.unwrap_or(predicted[row] as usize)].at(row, part);
            let total: f64 = parts.iter().map(|parts| parts.at(row, part)).sum();
            own - (total - own) / others
        })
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
