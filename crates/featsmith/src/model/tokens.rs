//! What a model keeps of its texts, and which token stands behind a reason.

use std::ops::Range;

use super::{Decision, Explanation, Model, Reasons, Representation, Source};
use crate::formula::{Formula, TokenSum};
use crate::table::{Data, Matrix, Schema, gather};

impl Representation {
    /// Leaves in each vocabulary of the `schema` only the tokens that have an effect.
    pub(crate) fn forget_unused_tokens(&mut self, schema: &mut Schema) {
        for (id, variable) in (0..).zip(&mut schema.variables) {
            let Some(vocabulary) = &mut variable.vocabulary else { continue };
            let own_sum = |formula: &Formula| formula.token_sum().filter(|sum| sum.variable == id).cloned();
            let sums: Vec<TokenSum> = self.features.iter().filter_map(|feature| own_sum(&feature.formula)).collect();
            let has_effect = |&token: &u32| sums.iter().any(|sum| sum.values[token as usize] != 0.0);
            let kept: Vec<u32> = (0..vocabulary.tokens.len() as u32).filter(has_effect).collect();
            vocabulary.tokens = kept.iter().map(|&token| vocabulary.tokens[token as usize].clone()).collect();
            for feature in &mut self.features {
                if let Some(sum) = own_sum(&feature.formula) {
                    let (values, rows) = (gather(&sum.values, &kept), gather(&sum.rows, &kept));
                    feature.formula = Formula::of_tokens(TokenSum { values, rows, ..sum });
                }
            }
        }
    }
}

impl Model {
    /// Whether some feature is a sum of tokens.
    pub fn has_tokens(&self) -> bool {
        self.features().iter().any(|feature| feature.formula.has_tokens())
    }

    /// The tokens of all variables in turn.
    pub(super) fn all_tokens(&self) -> impl Iterator<Item = (u32, &String)> {
        let vocabularies =
            (0..).zip(&self.schema.variables).filter_map(|(id, variable)| Some((id, variable.vocabulary.as_ref()?)));
        vocabularies.flat_map(|(id, vocabulary)| vocabulary.tokens.iter().map(move |token| (id, token)))
    }

    /// For each of the reasons that were `found` on these `rows`, the token of its column that pushes most, by its position
    /// among the [`Model::reason_names`]. It is NaN where there is none.
    pub(super) fn tokens_behind(
        &self,
        (reasons, found): (Reasons, &Matrix),
        (explanation, predictors): (&Explanation, &Matrix),
        data: &Data,
        rows: Range<usize>,
    ) -> Matrix {
        let predicted = Decision { positive: 1, threshold: None }.labels(predictors);
        let mut tokens = Matrix::from_fn(rows.len(), reasons.count, |_, _| f64::NAN);
        for term in &explanation.linear.terms {
            let Source::Feature(feature) = self.representation.inputs[term.input].source else { continue };
            let Some(sum) = self.features()[feature].formula.token_sum() else { continue };
            let column = &self.schema.column_of(sum.variable).name;
            let Some(part) = explanation.parts.iter().position(|part| part.name == *column) else { continue };
            let first = explanation.parts.len() + self.all_tokens().take_while(|&(id, _)| id < sum.variable).count();
            let bags = data.bags(sum.variable);
            let push = |&token: &u32| reasons.sign() * term.coef * sum.values[token as usize];
            for (place, row) in rows.clone().enumerate() {
                let is_of_class =
                    predictors.width() == 1 || reasons.class.unwrap_or(predicted[place] as usize) == term.output;
                let rank = (0..reasons.count).find(|&rank| is_of_class && found.at(place, 2 * rank) == part as f64);
                let strongest =
                    bags.row(row).iter().filter(|token| push(token) > 0.0).max_by(|a, b| push(a).total_cmp(&push(b)));
                if let Some((rank, &token)) = rank.zip(strongest) {
                    tokens.column_mut(rank)[place] = (first + token as usize) as f64;
                }
            }
        }
        tokens
    }
}
