//! Standard output for results, standard error for everything else, and the checks on output files.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use featsmith::model::Note;
use featsmith_io::{Error, Result};

/// Writes a result to standard output.
pub fn write(bytes: &[u8]) -> Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(bytes).and_then(|()| out.flush()).map_err(Error::io("write", "standard output"))
}

/// Writes text for people, and a line end.
pub fn print(text: &str) -> Result<()> {
    write(format!("{}\n", if io::stdout().is_terminal() { harmless(text) } else { text.to_owned() }).as_bytes())
}

pub fn print_json(value: &serde_json::Value) -> Result<()> {
    write(format!("{value:#}\n").as_bytes())
}

/// Writes one line to standard error. If that is closed, the work goes on.
pub fn tell(label: &str, text: impl Display) {
    let _ = writeln!(io::stderr(), "{label}: {}", harmless(&text.to_string()));
}

pub fn tell_notes<'a>(notes: impl IntoIterator<Item = &'a Note>) {
    notes.into_iter().for_each(|note| tell(if note.warning { "warning" } else { "note" }, &note.text));
}

/// A name from a file must not be able to steer the terminal.
fn harmless(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n' && c != '\t', "\u{fffd}")
}

/// The file that `--out` names, or `None` for standard output.
pub fn file(out: &Option<PathBuf>) -> Option<&Path> {
    out.as_deref().filter(|path| *path != Path::new("-"))
}

/// Refuses to write `out` over any of `others`, under whatever path or link.
pub fn refuse_overwrite(flag: &str, out: Option<&Path>, others: &[&Path]) -> Result<()> {
    let Some(out) = out.filter(|out| out.is_file() || !out.exists()) else { return Ok(()) };
    let real = |path: &Path| {
        let path = if path == Path::new("-") { Path::new("/dev/stdin") } else { path };
        path.canonicalize().or_else(|_| std::path::absolute(path)).ok()
    };
    // A table may be a folder of files.
    let is_in = |other: &Path| real(out).zip(real(other)).is_some_and(|(out, other)| out.starts_with(other));
    match others.iter().find(|other| real(other) == real(out) || (out.exists() && is_in(other))) {
        Some(other) => Err(Error::usage(format!("{flag} would overwrite {}; choose another name", other.display()))),
        None => Ok(()),
    }
}
