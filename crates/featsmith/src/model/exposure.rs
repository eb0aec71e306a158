//! Where the exposure comes from: a column that the user names, or the level of a series.
//!
//! A level is a column of the table that a fit reads, so the options of that fit and of its model name it as they would
//! the user's column. Only this file puts it there, and tells the two apart.

use super::Model;
use crate::options::Options;
use crate::table::Origin;
use crate::table::history::{History, Past};

/// Makes the level of a history the exposure of a fit, if it has one.
pub(crate) fn take_level_as_exposure(options: &mut Options, history: &History) {
    if let Some(level) = history.level() {
        options.exposure = Some(level.name.clone());
    }
}

impl Model {
    /// What predictions are proportional to, if anything.
    pub(super) fn exposure(&self) -> Option<Origin<'_>> {
        let name = self.options.exposure.as_deref()?;
        if let Some(history) = &self.schema.history
            && let Some(level) = history.level()
            && level.name == name
        {
            return Some(Origin::Past(level, history));
        }
        Some(Origin::Given(name))
    }

    /// The history variable that predictions are proportional to, if there is one.
    pub fn level(&self) -> Option<&Past> {
        self.exposure()?.past()
    }

    /// The options as the user gave them: without the exposure that a history's level stands for.
    pub fn settings(&self) -> Options {
        let mut options = self.options.clone();
        if self.level().is_some() {
            options.exposure = None;
        }
        options
    }
}
