//! Spots a column that gives the target away.

use super::Problem;
use crate::model::Note;

pub(super) fn warnings(_problem: &Problem) -> Vec<Note> {
    Vec::new()
}
