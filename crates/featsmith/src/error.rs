//! What can go wrong, sorted by who can put it right.

/// A name is suggested if it is at least this like the typed one, on a scale from 0 to 1.
const LEAST_LIKENESS: f64 = 0.5;

/// A failure, with one sentence for the user.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The table or the target cannot be used.
    #[error("{0}")]
    Data(String),
    /// One cell cannot be used. A reader can translate `row` into a line of its file.
    #[error("row {}, column `{column}`: {problem}", row + 1)]
    Cell {
        /// Position in the table, from zero.
        row: usize,
        /// The column's name.
        column: String,
        /// What is wrong with the cell.
        problem: String,
    },
    /// An option or a formula is wrong.
    #[error("{0}")]
    Usage(String),
    /// A model file cannot be read.
    #[error("{0}")]
    Model(String),
    /// A watch stopped work that has no result until it is complete. The driver then does with less.
    #[error("the fit was stopped before it had a model")]
    Stopped,
    /// The caller's own learner or scorer failed.
    #[error(transparent)]
    Caller(Box<dyn std::error::Error + Send + Sync>),
}

/// The engine's result type.
pub type Result<T> = std::result::Result<T, Error>;

/// Returns `"; did you mean `x`?"` for the known name nearest to `typed`, or nothing when none is near.
pub fn suggestion<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let typed = typed.to_lowercase();
    let likeness_of = |name: &str| strsim::normalized_damerau_levenshtein(&typed, &name.to_lowercase());
    let nearest = known
        .into_iter()
        .map(|name| (likeness_of(name), name))
        .filter(|(likeness, _)| *likeness >= LEAST_LIKENESS)
        .max_by(|(a, _), (b, _)| a.total_cmp(b));
    match nearest {
        Some((_, name)) => format!("; did you mean `{name}`?"),
        None => String::new(),
    }
}

/// Finds `typed` among named choices, or says which there are.
pub fn choose<T: Copy>(what: &str, typed: &str, choices: &[(&str, T)]) -> Result<T> {
    if let Some((_, choice)) = choices.iter().find(|(name, _)| *name == typed) {
        return Ok(*choice);
    }
    let names: Vec<&str> = choices.iter().map(|(name, _)| *name).collect();
    let hint = suggestion(typed, names.iter().copied());
    Err(Error::Usage(format!("unknown {what} `{typed}` (choose from {}){hint}", names.join(", "))))
}

impl Error {
    /// The same error, for one that arose on the given rows of a longer table.
    pub fn among(self, rows: &[u32]) -> Self {
        match self {
            Self::Cell { row, column, problem } => Self::Cell { row: rows[row] as usize, column, problem },
            other => other,
        }
    }
}
