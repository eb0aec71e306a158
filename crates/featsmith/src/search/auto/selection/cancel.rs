//! No two terms should cancel. Columns that go together can make large effects of opposite signs, of which only the
//! small sum is real. The weaker of two such terms costs more, and its place is offered to their difference or ratio.

use super::{LEAST_SAVING, Selection};
use crate::effect::Form;
use crate::search::auto::propose::{Quantities, best_quantities};
use crate::search::clock::timed;

/// Two terms cancel if their values have a correlation below this.
const CANCELLING: f64 = -0.7;

impl Selection<'_> {
    /// The position of a greater term that undoes the one at `position`.
    pub(super) fn canceller(&self, position: usize) -> Option<usize> {
        let variance = |term: usize| self.model.covariance(term, term);
        let own_variance = variance(position)?;
        let cancels = |&other: &usize| {
            let Some(other_variance) = variance(other).filter(|&variance| variance > own_variance) else {
                return false;
            };
            let least = CANCELLING * (own_variance * other_variance).sqrt();
            self.model.covariance(position, other).is_some_and(|covariance| covariance < least)
        };
        (1..self.model.terms.len()).find(cancels)
    }

    /// Replaces each cancelled term of one column for which that shortens the model's description.
    pub fn replace_cancelled(&mut self, quantities: &Quantities) {
        let forms: Vec<Form> = self.model.forms().cloned().collect();
        for form in forms {
            if let Some(position) = self.model.terms.iter().position(|term| term.effect.form == form && !term.is_fixed)
                && let Some(replaced) = self.replaced(position, quantities)
                && replaced.description_length(self) + LEAST_SAVING < self.description_length(self)
                && !self.watch.stopped()
            {
                self.model = replaced.model;
            }
        }
    }

    /// The model with a quantity of both columns in the place of a cancelled term.
    fn replaced(&self, position: usize, quantities: &Quantities) -> Option<Self> {
        self.watch.go_on()?;
        let terms = &self.model.terms;
        let columns = [position, self.canceller(position)?].map(|term| terms[term].effect.form.variables()).concat();
        if columns.len() != 2 || terms[position].effect.is_drift {
            return None;
        }
        let mut replaced = self.clone();
        timed("refitting", || replaced.model.remove(position));
        let candidates = timed("proposing", || best_quantities(&columns, quantities, &replaced.state()));
        replaced.add_best(candidates, 1);
        Some(replaced)
    }
}
