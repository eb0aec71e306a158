//! Keeps a spreadsheet from running a cell of CSV as a formula.

use std::borrow::Cow;

use featsmith::model::Note;
use featsmith::model::describe::counted;

use crate::cells::words::is_formula;
use crate::rows::cell::Cell;

/// The cell's text, with an apostrophe before it if a spreadsheet would run it. `count` counts such cells.
pub fn disarmed<'a>(cell: Cell<'a>, count: &mut usize) -> Cow<'a, str> {
    match cell {
        Cell::Text(text) if is_formula(text) => {
            *count += 1;
            format!("'{text}").into()
        }
        cell => cell.text(),
    }
}

/// Tells of the cells that were given an apostrophe, and of the `other` format that needs none.
pub fn disarming(count: usize, other: &str) -> Option<Note> {
    (count > 0).then(|| {
        Note::warning(format!(
            "put an apostrophe before {} that a spreadsheet would run as a formula; {other} keeps text as it is",
            counted(count, "cell")
        ))
    })
}
