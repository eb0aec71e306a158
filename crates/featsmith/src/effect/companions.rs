//! Gives special values effects of their own beside closed forms, which have no slots for them.

use super::form::Form;
use crate::formula::{Formula, Node};
use crate::table::{Data, Schema};

/// A rule such as `months == -8` for each special value in `data` that the `new` forms read, and for which none of
/// `all` forms has a slot.
pub fn special_rules(new: &[Form], all: &[Form], schema: &Schema, data: &Data) -> Vec<Form> {
    let closed_forms = new.iter().filter_map(|form| form.factor.as_ref());
    let mut variables: Vec<u32> = closed_forms.flat_map(Formula::numbers).collect();
    variables.sort_unstable();
    variables.dedup();
    let bare = all.iter().filter(|form| form.factor.is_none());
    let with_slots: Vec<u32> = bare.flat_map(Form::variables).collect();
    variables.retain(|id| !with_slots.contains(id));
    let mut rules = Vec::new();
    for id in variables {
        for &value in schema.special_values(id) {
            if data.raw(id).contains(&value) {
                rules.push(Form::plain(Formula::leaf(Node::IsSpecial(id, value))));
            }
        }
    }
    rules.retain(|rule| !all.contains(rule));
    rules
}
