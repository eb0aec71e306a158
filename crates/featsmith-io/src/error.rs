//! What can go wrong with a file.

use std::io;
use std::path::Path;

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
    /// Turns the system's error into one that says what was being done, such as `read`, and to which file.
    pub fn io(verb: &str, path: &Path) -> impl Fn(io::Error) -> Self {
        move |error| {
            let reason = error.to_string();
            let reason = reason.split(" (os error").next().unwrap_or_default().to_lowercase();
            Self::Io { message: format!("cannot {verb} {}: {reason}", path.display()), kind: error.kind() }
        }
    }
}
