//! The sum of the effects of a text's tokens, as a leaf of a formula.

use serde::{Deserialize, Serialize};

use super::{Formula, Node};
use crate::sorting::SortByNumber;
use crate::table::{Schema, Vocabulary};

/// An effect for each token of a vocabulary. A missing text has none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TokenSum {
    /// The variable of tokens.
    pub variable: u32,
    /// It is 0 for a token that was not kept.
    pub values: Vec<f64>,
    /// The training rows that held each.
    pub rows: Vec<u32>,
    /// How many rows the prior counts for in each token.
    pub prior_rows: f64,
    /// As [`super::Spline::shrinkage`].
    pub shrinkage: f64,
}

impl TokenSum {
    /// That of its variable.
    pub fn vocabulary<'a>(&self, schema: &'a Schema) -> &'a Vocabulary {
        schema.variable(self.variable).vocabulary.as_ref().expect("a sum of tokens has a variable of tokens")
    }

    /// Such as `words(title)`.
    pub fn text(&self, schema: &Schema) -> String {
        format!("{}({})", self.vocabulary(schema).kind.name(), schema.origin(self.variable).text())
    }

    /// The tokens that have an effect, first those that move the rows most.
    pub fn strongest(&self) -> Vec<usize> {
        let mut tokens: Vec<usize> = (0..self.values.len()).filter(|&token| self.values[token] != 0.0).collect();
        tokens.sort_descending(|&token| self.values[token].abs() * f64::from(self.rows[token]).sqrt());
        tokens
    }

    /// Its least and its greatest value, for a text that has all tokens of one sign.
    pub fn range(&self) -> (f64, f64) {
        let total = |side: fn(f64, f64) -> f64| self.values.iter().map(|&value| side(value, 0.0)).sum();
        (total(f64::min), total(f64::max))
    }

    pub(super) fn is_valid(&self, schema: &Schema) -> bool {
        let vocabulary = schema.variables.get(self.variable as usize).and_then(|variable| variable.vocabulary.as_ref());
        vocabulary.is_some_and(|known| known.tokens.len() == self.values.len() && self.rows.len() == self.values.len())
    }
}

impl Formula {
    /// A sum of tokens.
    pub fn of_tokens(sum: TokenSum) -> Self {
        Self::leaf(Node::Tokens(sum.into()))
    }

    /// Its sum of tokens, which is then the whole formula.
    pub fn token_sum(&self) -> Option<&TokenSum> {
        if let [Node::Tokens(sum)] = self.nodes() { Some(sum) } else { None }
    }

    /// Whether a sum of tokens is anywhere in it.
    pub fn has_tokens(&self) -> bool {
        self.nodes().iter().any(|node| matches!(node, Node::Tokens(_)))
    }
}
