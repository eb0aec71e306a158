//! Which tokens of a text have an effect, and the sum that they make.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::additive::Additive;
use super::form::{Form, Shape};
use super::layout::Effect;
use super::term::EffectTerm;
use crate::formula::TokenSum;
use crate::table::{Data, Schema, stats};

/// What any sum pays for the choice of its tokens and its prior. Without it, one text of noise in six got a feature.
const SUM_NATS: f64 = 3.5;

/// The tokens of a sum. Their numbers ascend.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum TokenChoice {
    /// Every one that the rows have.
    All,
    /// Those that stand out one by one. They pay for being named.
    Clear(Vec<u32>),
    /// The strongest of all, which stand for the rest and keep the prior of all.
    Strongest(Vec<u32>),
}

impl TokenChoice {
    /// The chosen ones of a variable's tokens on these rows.
    pub(super) fn on_rows(&self, variable: u32, schema: &Schema, data: &Data) -> Vec<u32> {
        match self {
            Self::All => {
                let counts = data.bags(variable).counts(vocabulary_size(variable, schema));
                (0..).zip(counts).filter(|&(_, rows)| rows > 0).map(|(token, _)| token).collect()
            }
            Self::Clear(tokens) | Self::Strongest(tokens) => tokens.clone(),
        }
    }

    /// The nats of naming a sum of these tokens of a variable.
    pub fn naming(&self, variable: u32, schema: &Schema) -> f64 {
        let Self::Clear(tokens) = self else { return SUM_NATS };
        let size = vocabulary_size(variable, schema);
        SUM_NATS + (0..tokens.len()).map(|named| ((size - named) as f64 / (named + 1) as f64).ln()).sum::<f64>()
    }
}

fn vocabulary_size(variable: u32, schema: &Schema) -> usize {
    schema.variable(variable).vocabulary.as_ref().map_or(0, |vocabulary| vocabulary.tokens.len())
}

impl Form {
    /// The sum of some tokens of a variable.
    pub fn of_tokens(variable: u32, choice: TokenChoice) -> Self {
        Self::bare(Shape::Tokens(variable, choice))
    }

    /// Whether it is the sum of the tokens of this variable.
    pub fn sums_tokens_of(&self, variable: u32) -> bool {
        matches!(self.shape, Shape::Tokens(own, _) if own == variable)
    }
}

impl Additive {
    /// At `most` so many tokens of a variable, each of which would gain more than the nats of naming it. Any that the
    /// model has are judged as if it lacked them.
    pub fn clear_tokens(&self, variable: u32, most: usize, schema: &Schema, data: &Data) -> Vec<u32> {
        let size = vocabulary_size(variable, schema);
        let bags = data.bags(variable);
        let squares: Vec<f64> = self.negative_gradients.iter().map(|gradient| gradient * gradient).collect();
        let [mut scores, curvatures, observed] =
            [&self.negative_gradients, self.curvatures(), &squares].map(|values| bags.totals(values, size));
        let curvature = |token: usize| curvatures[token] * (1.0 - curvatures[token] / self.curvature.total);
        for term in self.terms.iter().filter(|term| term.effect.form.sums_tokens_of(variable)) {
            for (&token, coef) in term.effect.keys.iter().zip(&term.coefs) {
                scores[token as usize] += curvature(token as usize) * coef;
            }
        }
        // A few wild rows are no evidence.
        let noise = |token: usize| (self.dispersion * curvatures[token]).max(observed[token]).max(f64::MIN_POSITIVE);
        let nats: Vec<f64> = (0..size).map(|token| 0.5 * scores[token].powi(2) / noise(token)).collect();
        let clear = stats::greatest(&nats, most).into_iter().filter(|&token| nats[token] > (size as f64).ln().max(1.0));
        let mut clear: Vec<u32> = clear.map(|token| token as u32).collect();
        clear.sort_unstable();
        clear
    }

    /// Cuts a sum of all tokens down to at `most` so many, each worth the `least` nats. It halves them in turn, since
    /// those that go together share one effect until some have gone.
    pub fn keep_strongest_tokens(&mut self, position: usize, most: usize, least: f64, schema: &Schema, data: &Data) {
        let Shape::Tokens(variable, TokenChoice::All) = self.terms[position].effect.form.shape else { return };
        loop {
            let EffectTerm { effect, coefs, ridge, .. } = &self.terms[position];
            let curvatures = effect.basis.diagonal(self.curvatures());
            let of_token = |(coef, curvature): (&f64, f64)| 0.5 * coef * coef * (curvature + ridge) / self.dispersion;
            let nats: Vec<f64> = coefs.iter().zip(curvatures).map(of_token).collect();
            let mut slots = stats::greatest(&nats[..effect.keys.len()], most.max(nats.len() / 2));
            slots.retain(|&slot| nats[slot] >= least);
            slots.sort_unstable();

            let tokens = slots.iter().map(|&slot| effect.keys[slot] as u32).collect();
            let effect = Arc::new(Effect::new(Form::of_tokens(variable, TokenChoice::Strongest(tokens)), schema, data));
            let mut coefs: Vec<f64> = slots.iter().map(|&slot| coefs[slot]).collect();
            coefs.resize(effect.size(), 0.0);
            self.terms[position] = EffectTerm { effect, coefs, ..self.terms[position].clone() };
            self.update_predictor();
            self.update_gradients();
            self.settle();
            if slots.len() <= most {
                return;
            }
        }
    }

    /// A term of tokens as a leaf of a formula.
    pub(super) fn token_sum(&self, term: &EffectTerm, variable: u32, schema: &Schema, data: &Data) -> TokenSum {
        let size = vocabulary_size(variable, schema);
        let mut values = vec![0.0; size];
        for (&token, &coef) in term.effect.keys.iter().zip(&term.coefs) {
            values[token as usize] = coef;
        }
        let prior_rows = term.ridge / stats::mean(self.curvatures(), None);
        TokenSum { variable, values, rows: data.bags(variable).counts(size), prior_rows, shrinkage: 0.0 }
    }
}
