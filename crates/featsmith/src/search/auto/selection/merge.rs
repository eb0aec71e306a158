//! Offers the place of several terms to one quantity or rule of their columns. Curves and surfaces that joined one at a
//! time may together imitate `price / area`, which then adds too little to join, and can replace none of them alone.

use std::collections::BTreeSet;

use super::{LEAST_SAVING, Selection};
use crate::effect::Form;
use crate::search::auto::propose::{Quantities, stand_ins};
use crate::search::clock::timed;
use crate::sorting::SortByNumber;
use crate::vector::add_scaled;

/// The most columns whose terms are merged.
const MOST_MERGED_COLUMNS: usize = 3;

impl Selection<'_> {
    /// Makes each merge that shortens the model's description, and adds no feature.
    pub fn merge(&mut self, quantities: &Quantities) {
        for columns in self.interacting_columns() {
            if let Some(merged) = self.merged(&columns, quantities)
                && merged.size() <= self.size()
                && merged.description_length(self) + LEAST_SAVING < self.description_length(self)
                && !self.watch.stopped()
            {
                self.model = merged.model;
            }
        }
    }

    /// The nats of its loss and its terms, at the noise and the prices of a `reference`.
    fn description_length(&self, reference: &Self) -> f64 {
        let prices = reference.prices();
        let of_terms: f64 = (1..self.model.terms.len()).map(|position| self.term_price(position, prices)).sum();
        self.model.loss() / reference.model.dispersion() + self.model.complexity() + of_terms
    }

    /// The columns of each term that reads several, and those of two such terms with one in common. The largest sets
    /// come first.
    fn interacting_columns(&self) -> Vec<Vec<u32>> {
        let of_terms: Vec<Vec<u32>> = self.model.forms().map(Form::variables).filter(|ids| ids.len() > 1).collect();
        let mut sets = BTreeSet::new();
        for first in &of_terms {
            for second in &of_terms {
                let union: BTreeSet<u32> = first.iter().chain(second).copied().collect();
                if union.len() <= MOST_MERGED_COLUMNS {
                    sets.insert(Vec::from_iter(union));
                }
            }
        }
        let mut sets = Vec::from_iter(sets);
        sets.sort_descending(Vec::len);
        sets
    }

    /// The model with one feature of the `columns` in the place of the terms that read no others. Those that still pay
    /// beside it come back.
    fn merged(&self, columns: &[u32], quantities: &Quantities) -> Option<Self> {
        self.watch.go_on()?;
        let positions = self.terms_within(columns);
        if positions.is_empty() {
            return None;
        }
        let mut joint_values = vec![0.0; self.sample.rows.len()];
        for &position in &positions {
            add_scaled(&mut joint_values, 1.0, &self.model.terms[position].on_rows());
        }
        let candidates = timed("proposing", || stand_ins(&joint_values, columns, quantities, self.state()));
        if candidates.is_empty() {
            return None;
        }
        let mut merged = self.clone();
        for &position in positions.iter().rev() {
            self.watch.go_on()?;
            timed("refitting", || merged.model.remove(position));
        }
        if merged.add_best(candidates, 1) == 0 {
            return None;
        }
        merged.try_forms(positions.iter().map(|&position| self.model.terms[position].effect.form.clone()).collect());
        Some(merged)
    }

    /// The positions of the terms that read only these columns. A fixed one must stay, and so must a drift, which no
    /// gate would let back in.
    fn terms_within(&self, columns: &[u32]) -> Vec<usize> {
        let is_within = |&position: &usize| {
            let term = &self.model.terms[position];
            let may_leave = !term.is_fixed && !term.effect.is_drift;
            may_leave && term.effect.form.variables().iter().all(|id| columns.contains(id))
        };
        (1..self.model.terms.len()).filter(is_within).collect()
    }
}
