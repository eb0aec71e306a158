//! Pieces of errors and notes that several layers use.

use std::io;

use featsmith::model::Note;
use featsmith::model::describe::counted;

/// A cell's text for a message: quoted, with control characters escaped, and cut short.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(40) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// The first few names in backticks.
pub fn listed<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let mut names = names.map(|name| format!("`{}`", name.chars().take(60).collect::<String>()));
    let first = names.by_ref().take(12).collect::<Vec<_>>().join(", ");
    match names.count() {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}

/// An error whose `problem` completes the sentence "line 7 …".
pub fn at_line(line: u64, problem: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!("line {line} {problem}"))
}

/// The warnings so far, to follow an error that they may explain.
pub fn warnings(notes: &[Note]) -> String {
    notes.iter().filter(|note| note.warning).map(|note| format!("; {}", note.text)).collect()
}

pub fn no_target(rows: usize, target: &str) -> Note {
    Note::warning(format!("dropped {} with no value in the target `{target}`", counted(rows, "row")))
}
