//! Drops the terms that have stopped paying their price.

use std::collections::HashMap;

use super::Selection;
use crate::search::auto::price::Price;
use crate::search::clock::timed;

/// A term, and the nats that it saves after its price.
struct RatedTerm {
    position: usize,
    saving: f64,
    /// Whether another term is a feature of the same one variable.
    is_repeated: bool,
}

impl Selection<'_> {
    /// Refits, and drops the weakest term until each pays its price and stands once, and at most `most` are left.
    pub fn prune(&mut self, most: usize) {
        timed("refitting", || self.model.refresh());
        // The savings that were measured on the true loss, by fingerprint.
        let mut confirmed: HashMap<u64, f64> = HashMap::new();
        loop {
            let prices = self.prices();
            let Some(RatedTerm { position, saving, is_repeated }) = self.weakest_term(prices, &confirmed) else {
                return;
            };
            if saving > 0.0 && self.size() <= most && !is_repeated {
                return;
            }
            let fingerprint = self.model.terms[position].effect.form.fingerprint();
            let mut without = self.model.clone();
            timed("refitting", || without.remove(position));

            // The curvature misprices a term that all but separates the classes, or that an order holds back.
            let may_be_mispriced = self.model.objective.task().is_classification() || self.model.is_monotone();
            if may_be_mispriced && !confirmed.contains_key(&fingerprint) {
                let true_saving = self.model.true_drop_cost(position, &without) - self.term_price(position, prices);
                if true_saving > 0.0 {
                    confirmed.insert(fingerprint, true_saving);
                    continue;
                }
            }
            self.refused.insert(fingerprint, self.round);
            self.model = without;
        }
    }

    /// Of those that are not fixed, and first of any that repeat each other.
    fn weakest_term(&self, prices: Price, confirmed: &HashMap<u64, f64>) -> Option<RatedTerm> {
        let terms = &self.model.terms;
        let rate = |position: usize| {
            let saving = match confirmed.get(&terms[position].effect.form.fingerprint()) {
                Some(&saving) => saving,
                None => self.model.drop_cost(position) - self.term_price(position, prices),
            };
            RatedTerm { position, saving, is_repeated: self.repeats_a_term(&terms[position].effect.form) }
        };
        let free = (1..terms.len()).filter(|&position| !terms[position].is_fixed);
        free.map(rate).min_by(|a, b| b.is_repeated.cmp(&a.is_repeated).then(a.saving.total_cmp(&b.saving)))
    }

    pub(super) fn term_price(&self, position: usize, prices: Price) -> f64 {
        let term = &self.model.terms[position];
        let form = &term.effect.form;
        let of_overlap = self.plan.config.overlap * self.size_beside_own_feature(position);
        self.price(form, term.design_effect, prices) + of_overlap / (self.shared.users(form) + 1) as f64
    }
}
