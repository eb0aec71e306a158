//! What a file turned out to be.

use serde::Serialize;

/// A format that tables are read from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum FileFormat {
    /// Cells between separators or spaces.
    #[default]
    Text,
    /// One JSON object on each line.
    #[serde(rename = "jsonl")]
    JsonLines,
    /// Weka's format.
    Arff,
    /// Excel or OpenDocument.
    Workbook,
    /// One file, or a folder of parts.
    Parquet,
}

impl FileFormat {
    /// Whether the format has a mark of its own for a missing value, so that a level such as `NA` is meant.
    pub(crate) fn has_nulls(self) -> bool {
        !matches!(self, Self::Text | Self::Workbook)
    }
}

/// What kind of file it is, and where its table starts.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Layout {
    /// What the content turned out to be.
    pub format: FileFormat,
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
    /// Semicolons part the cells where the comma is taken for decimals.
    pub(crate) fn suggests_decimal_comma(&self) -> bool {
        self.separator == Some(';')
    }
}
