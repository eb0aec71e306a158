//! Each effect stands once: a variable has one feature of its own. A rule may join its curve or table, which takes the
//! rule in as a jump, or as the value of one level, when the model is written out.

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
            let are_one_feature = form.takes_in(other) || other.takes_in(form);
            other.variables() == [variable] && other != form && !are_one_law && !are_one_feature
        };
        let mut free = self.model.terms.iter().filter(|term| !term.is_fixed);
        can_be_one_feature && free.any(|term| is_other_feature(&term.effect.form))
    }
}

fn is_smooth_formula(form: &Form) -> bool {
    form.shape == Shape::Plain && !form.factor.as_ref().is_some_and(Formula::is_condition)
}
