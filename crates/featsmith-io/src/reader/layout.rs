//! What a file turned out to be.

use serde::Serialize;

/// What kind of file it is, and where its table starts.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Layout {
    /// `text`, `jsonl`, `arff`, `workbook` or `parquet`.
    pub format: &'static str,
    /// The encoding of text.
    pub encoding: Option<&'static str>,
    /// The character between the cells of text.
    pub separator: Option<char>,
    /// The sheet of a workbook.
    pub sheet: Option<String>,
    /// The line of the column names.
    pub header_row: Option<u64>,
}

impl Layout {
    /// Whether the format has a mark of its own for a missing value, so that a level such as `NA` is meant.
    pub(crate) fn has_nulls(&self) -> bool {
        !matches!(self.format, "text" | "workbook")
    }
}
