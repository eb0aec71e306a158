//! Several classes share their features. Each has its own values of a form, and the first pays for its name.

use std::collections::HashMap;

use crate::effect::Form;
use crate::sorting::SortByNumber;

/// The forms that some classes use.
#[derive(Clone, Default)]
pub(super) struct SharedForms(HashMap<u64, SharedForm>);

#[derive(Clone)]
struct SharedForm {
    form: Form,
    users: usize,
}

impl SharedForms {
    /// Counts one more class, which uses these forms.
    pub fn add<'a>(&mut self, forms: impl Iterator<Item = &'a Form>) {
        for form in forms {
            let shared =
                self.0.entry(form.fingerprint()).or_insert_with(|| SharedForm { form: form.clone(), users: 0 });
            shared.users += 1;
        }
    }

    /// Undoes [`SharedForms::add`].
    pub fn remove<'a>(&mut self, forms: impl Iterator<Item = &'a Form>) {
        for form in forms {
            if let Some(shared) = self.0.get_mut(&form.fingerprint()) {
                shared.users -= 1;
            }
        }
    }

    /// How many classes use a form.
    pub fn users(&self, form: &Form) -> usize {
        if self.0.is_empty() {
            return 0;
        }
        self.0.get(&form.fingerprint()).map_or(0, |shared| shared.users)
    }

    /// Up to so many forms, those with the most users first.
    pub fn commonest(&self, count: usize) -> Vec<Form> {
        let mut in_use: Vec<(&u64, &SharedForm)> = self.0.iter().filter(|(_, shared)| shared.users > 0).collect();
        // A hash map has no fixed order.
        in_use.sort_unstable_by_key(|&(fingerprint, _)| *fingerprint);
        in_use.sort_descending(|(_, shared)| shared.users);
        in_use.into_iter().take(count).map(|(_, shared)| shared.form.clone()).collect()
    }
}
