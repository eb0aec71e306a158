//! Each effect stands once: a variable has one feature of its own. Rules may join its curve or table, which takes them
//! in as jumps, or as the values of single levels, when the model is written out.

use super::Selection;
use crate::effect::{Form, Shape};

impl Selection<'_> {
    /// Whether another of the search's terms is already the feature of the one variable that a form reads.
    pub(super) fn repeats_a_term(&self, form: &Form) -> bool {
        let [variable] = form.variables()[..] else { return false };
        // A sum of tokens says nothing of an empty text.
        if self.plan.problem.schema.variable(variable).vocabulary.is_some() {
            return false;
        }
        let operators = &self.plan.constraints.operators;
        let is_category = self.plan.problem.schema.variable(variable).levels().is_some();
        let can_be_one_feature = if is_category { operators.lookup } else { operators.curve };
        let free = self.model.terms.iter().filter(|term| !term.is_fixed).map(|term| &term.effect.form);
        // How often a level occurs is another variable than the level, and must not drive its table out.
        let reads_statistic = |form: &Form| form.parts().iter().any(|part| part.lookups().next().is_some());
        let is_of_same_variable =
            |other: &Form| other.variables() == [variable] && reads_statistic(other) == reads_statistic(form);
        let others: Vec<&Form> = free.filter(|other| is_of_same_variable(other) && *other != form).collect();
        let are_rules_taken_in = !is_category || others.iter().any(|other| other.takes_in(form));
        let may_stand_beside = |other: &&Form| match [form, other].map(Form::is_rule_of_one_variable) {
            [true, true] => are_rules_taken_in,
            // The terms of a law are one effect.
            [false, false] => form.shape == Shape::Plain && other.shape == Shape::Plain,
            _ => form.takes_in(other) || other.takes_in(form),
        };
        can_be_one_feature && !others.iter().all(may_stand_beside)
    }

    /// A term's size in nats, which it would gain alone, if it is the curve of a quantity beside the own feature of one
    /// of its columns. Such a curve may join for a small gain, and then take most of that column's effect.
    pub(super) fn size_beside_own_feature(&self, position: usize) -> f64 {
        let form = &self.model.terms[position].effect.form;
        let columns = form.variables();
        let is_own_feature = |other: &Form| matches!(other.variables()[..], [only] if columns.contains(&only));
        if columns.len() == 1 || !form.is_spline(1) || !self.model.forms().any(is_own_feature) {
            return 0.0;
        }
        0.5 * self.model.covariance(position, position).unwrap_or(0.0) / self.model.dispersion()
    }
}
