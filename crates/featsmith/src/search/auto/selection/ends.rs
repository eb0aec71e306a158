//! A closed form that suits the many rows in the middle of a column may still be far off at its ends.

use super::Selection;
use crate::effect::Shape;
use crate::model::plots::END_SHARE;
use crate::table::{all_rows, gather, stats};
use crate::vector::dot;

/// By how many standard errors a closed form may miss the rows at an end.
const MOST_STANDARD_ERRORS: f64 = 3.0;
/// A squared error of less than this on a row is rounding, which errs alike on all rows of an exact law.
const ROUNDING: f64 = 1e-9;

impl Selection<'_> {
    /// Whether the model's errors are within chance at both ends of each number that has a closed form of its own.
    pub fn fits_all_ends(&self) -> bool {
        (1..self.model.terms.len()).all(|position| self.fits_ends(position))
    }

    /// The same for the term at one position.
    pub(super) fn fits_ends(&self, position: usize) -> bool {
        let term = &self.model.terms[position];
        let form = &term.effect.form;
        let (Shape::Plain, &[variable]) = (&form.shape, &form.variables()[..]) else { return true };
        if self.plan.problem.schema.variable(variable).levels().is_some() {
            return true;
        }
        let values = self.sample.data.filled(variable);
        let [low, high] = stats::quantiles(values, None, [END_SHARE, 1.0 - END_SHARE]);
        let mut lowest = all_rows(values.len());
        let mut highest = lowest.clone();
        lowest.retain(|&row| values[row as usize] <= low);
        highest.retain(|&row| values[row as usize] >= high);
        self.fits(&lowest, term.design_effect) && self.fits(&highest, term.design_effect)
    }

    fn fits(&self, rows: &[u32], design_effect: f64) -> bool {
        let errors = gather(&self.model.negative_gradients, rows);
        let variance = if self.model.objective.task().is_classification() {
            // Rows whose class is all but certain err alike, but by next to nothing.
            self.model.dispersion() * gather(self.model.curvatures(), rows).iter().sum::<f64>()
        } else {
            dot(&errors, &errors) + ROUNDING * rows.len() as f64
        };
        errors.iter().sum::<f64>().abs() <= MOST_STANDARD_ERRORS * (design_effect * variance).sqrt()
    }
}
