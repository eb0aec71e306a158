//! What can go wrong with a file.

use std::io;
use std::path::Path;

use crate::place::Place;

/// A failure, with one sentence for the user that names the file.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The system could not read or write a file.
    #[error("{message}")]
    Io {
        /// What was tried, and why it failed.
        message: String,
        /// The system's reason.
        kind: io::ErrorKind,
    },
    /// The content of a file, or a setting, cannot be used.
    #[error(transparent)]
    Engine(#[from] featsmith::Error),
}

/// This crate's result type.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// Content that cannot be used.
    pub fn data(message: impl Into<String>) -> Self {
        featsmith::Error::Data(message.into()).into()
    }

    /// A setting that cannot be used.
    pub fn usage(message: impl Into<String>) -> Self {
        featsmith::Error::Usage(message.into()).into()
    }

    /// Puts a file's name into one of the engine's errors about its table, and for a cell the row's place.
    pub(crate) fn located(error: featsmith::Error, file: &Path, place: impl Fn(usize) -> Option<Place>) -> Self {
        match error {
            featsmith::Error::Cell { row, column, problem } => {
                Self::cell(file, place(row).unwrap_or(Place { line: 0, row: row as u64 + 1 }), &column, &problem)
            }
            featsmith::Error::Data(problem) => Self::data(format!("{}: {problem}", file.display())),
            other => other.into(),
        }
    }

    pub(crate) fn cell(file: &Path, place: Place, column: &str, problem: &str) -> Self {
        Self::data(format!("{}, {place}, column `{column}`: {problem}", file.display()))
    }

    /// Turns the system's error into one that says what was being done, such as `read`, and to which file.
    pub fn io(verb: &str, path: impl AsRef<Path>) -> impl Fn(io::Error) -> Self {
        move |error| {
            let reason = error.to_string();
            let reason = reason.split(" (os error").next().unwrap_or_default();
            let reason = if error.raw_os_error().is_some() { reason.to_lowercase() } else { reason.to_owned() };
            Self::Io { message: format!("cannot {verb} {}: {reason}", path.as_ref().display()), kind: error.kind() }
        }
    }
}
