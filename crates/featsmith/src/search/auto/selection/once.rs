//! Each effect stands once. Beside a rule on one level, the table of the same column would show a false effect for it.

use super::Selection;
use crate::effect::{Form, Shape};
use crate::formula::Formula;

impl Selection<'_> {
    /// Whether another of the search's terms is already the feature of the one variable that a form reads.
    pub(super) fn repeats_a_term(&self, form: &Form) -> bool {
        let operators = &self.plan.constraints.operators;
        let [variable] = form.variables()[..] else { return false };
        let is_category = self.plan.problem.schema.variable(variable).levels().is_some();
        let can_be_one_feature = if is_category { operators.lookup } else { operators.curve };
        let is_other_feature = |other: &Form| {
            let are_one_law = is_smooth_formula(form) && is_smooth_formula(other);
            other.variables() == [variable] && other != form && !are_one_law
        };
        let mut free = self.model.terms.iter().filter(|term| !term.is_fixed);
        can_be_one_feature && free.any(|term| is_other_feature(&term.effect.form))
    }
}

fn is_smooth_formula(form: &Form) -> bool {
    form.shape == Shape::Plain && !form.factor.as_ref().is_some_and(Formula::is_condition)
}
