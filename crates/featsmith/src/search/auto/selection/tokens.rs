//! Offers each column of text the sum of its tokens. A table of the whole texts then stays only for what it adds.

use std::sync::Arc;

use super::Selection;
use crate::effect::{Effect, Form, Shape, TokenChoice};
use crate::random::Rng;
use crate::sorting::SortByNumber;
use crate::threads::each;

/// The most tokens of one column, in all linear predictors together.
const MOST_TOKENS: usize = 1000;

/// A column of text in one linear predictor.
#[derive(Clone, Copy)]
struct Text {
    variable: u32,
    is_fixed: bool,
}

impl Selection<'_> {
    /// The columns take turns, first that whose tokens promise most.
    pub fn add_tokens(&mut self, rng: &mut Rng) {
        let mut texts = each(self.texts(), |text| {
            let all = self.with_gain(Form::of_tokens(text.variable, TokenChoice::All));
            (text, all)
        });
        texts.sort_descending(|(_, all)| all.gain);
        let mut has_changed = false;
        for (text, all) in texts {
            if text.is_fixed || !self.watch.stopped() {
                has_changed |= self.offer_tokens(text, &all.effect);
            }
        }
        if has_changed {
            self.review_names(rng);
            self.prune(self.plan.constraints.per_predictor);
        }
    }

    /// Cuts each sum of all tokens down to its strongest.
    pub fn limit_tokens(&mut self) {
        let most = self.most_tokens();
        let least = self.plan.config.token_nats;
        for position in 0..self.model.terms.len() {
            self.model.keep_strongest_tokens(position, most, least, &self.plan.problem.schema, &self.sample.data);
        }
    }

    fn most_tokens(&self) -> usize {
        (MOST_TOKENS / self.sample.response.values.width()).max(1)
    }

    /// Those that the user has fixed, and in a search those that pass the gate.
    fn texts(&self) -> Vec<Text> {
        let schema = &self.plan.problem.schema;
        let text = |variable: u32| {
            schema.variable(variable).vocabulary.as_ref()?;
            let is_fixed = self.plan.fixed_of(self.output).any(|form| form.sums_tokens_of(variable));
            let is_offered = self.plan.searches()
                && !self.watch.stopped()
                && self.plan.admits(&Form::of_tokens(variable, TokenChoice::All), &self.sample.data);
            (is_fixed || is_offered).then_some(Text { variable, is_fixed })
        };
        schema.ids().filter_map(text).collect()
    }

    /// Takes many weak tokens or a few clear ones, whichever model is shorter, if they pay. They are judged without a
    /// table of the whole texts, which would leave them nothing to explain. It returns whether the model changed.
    fn offer_tokens(&mut self, text: Text, all: &Arc<Effect>) -> bool {
        let (start, tables) = self.without_column(text);
        let rivals = [start.with_tokens(text, all), start.with_clear_tokens(text)];
        let mut rivals: Vec<(f64, Self)> =
            rivals.into_iter().flatten().map(|rival| (rival.length_beyond(&start), rival)).collect();
        rivals.sort_descending(|(length, _)| *length);
        let Some((_, mut best)) = rivals.pop() else { return false };
        for table in tables {
            best.model.add(&start.with_gain(table), false);
            best.model.refresh();
        }
        best.limit_tokens();
        *self = best;
        true
    }

    /// Without its sum of tokens, and without the search's own features of its whole texts. It also gives their table.
    fn without_column(&self, text: Text) -> (Self, Vec<Form>) {
        let schema = &self.plan.problem.schema;
        let is_of_texts = |id: u32| {
            schema.variable(id).column == schema.variable(text.variable).column
                && schema.variable(id).levels().is_some()
        };
        let mut without = self.clone();
        let mut tables = Vec::new();
        for (position, term) in self.model.terms.iter().enumerate().rev() {
            let form = &term.effect.form;
            let is_table = !term.is_fixed && matches!(form.variables()[..], [only] if is_of_texts(only));
            if is_table || form.sums_tokens_of(text.variable) {
                without.model.remove(position);
                tables.extend(matches!(form.shape, Shape::Table(_)).then(|| form.clone()));
            }
        }
        (without, tables)
    }

    /// The nats of its terms, less what they take off the loss of the `start`. That may be most of the noise.
    fn length_beyond(&self, start: &Self) -> f64 {
        self.length(start.prices()) - start.model.nats(2.0 * (start.model.loss() - self.model.loss()))
    }

    /// With this sum as its last term, if that pays its price.
    fn with_tokens(&self, text: Text, effect: &Arc<Effect>) -> Option<Self> {
        let priced = self.model.price(effect);
        if !text.is_fixed && self.saving(&priced, self.prices()) <= 0.0 {
            return None;
        }
        let mut with = self.clone();
        with.model.add(&priced, text.is_fixed);
        with.model.refresh();
        Some(with)
    }

    fn with_clear_tokens(&self, text: Text) -> Option<Self> {
        let (schema, data) = (&self.plan.problem.schema, &self.sample.data);
        let mut with = None;
        let mut before = Vec::new();
        for _ in 0..self.plan.config.token_choices {
            let tokens =
                with.as_ref().unwrap_or(self).model.clear_tokens(text.variable, self.most_tokens(), schema, data);
            if tokens.is_empty() || tokens == before {
                break;
            }
            before.clone_from(&tokens);
            let effect = Arc::new(self.layout(Form::of_tokens(text.variable, TokenChoice::Clear(tokens))));
            // An early choice holds tokens that only go with the real ones, and need not pay for those yet.
            with = self.with_tokens(Text { is_fixed: true, ..text }, &effect);
            if self.watch.stopped() {
                break;
            }
        }
        let effect = Arc::clone(&with?.model.terms.last()?.effect);
        self.with_tokens(text, &effect)
    }
}
