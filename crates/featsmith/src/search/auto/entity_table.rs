//! The entities' own effects, as a table on top of a finished model.
//!
//! The model was chosen, fitted and validated for new entities. The table only shrinks toward it what it leaves of each
//! known one, so a new entity gets exactly that model, and one model serves both.

mod fitting;

use crate::effect::{Form, Shape};
use crate::search::problem::Problem;

/// A table that a model may get, if it pays its price.
pub(in crate::search) struct EntityTable {
    form: Form,
    /// Whether the user asked for it, so that it stays whatever it gains.
    is_fixed: bool,
    /// The most features that the model may have with it.
    max_features: usize,
}

impl EntityTable {
    /// Whether a form is a bare table of the problem's entities.
    pub(super) fn is_its_form(form: &Form, problem: &Problem) -> bool {
        let is_bare_table = form.factor.is_none() && matches!(form.shape, Shape::Table(_));
        is_bare_table && matches!(form.variables()[..], [variable] if problem.units.identifiers.contains(&variable))
    }
}
