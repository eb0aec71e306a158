//! A model as SQL, Python, Polars, ONNX, LaTeX or a report.

pub mod report;

use featsmith::formula::Formula;
use featsmith::model::Model;
use featsmith::table::Schema;
use featsmith::{Error, Result};

/// A model in another language.
#[derive(Clone, Debug)]
pub struct Export {
    /// The file's contents.
    pub bytes: Vec<u8>,
    /// Whether the bytes are UTF-8 text, as they are for all but ONNX.
    pub is_text: bool,
    /// What the user should hear, such as that the learner was left out.
    pub notes: Vec<String>,
}

/// Writes the model as `sql`, `python`, `polars`, `onnx` or `latex`. `dialect` and `table` are for SQL.
pub fn export(_model: &Model, to: &str, _dialect: Option<&str>, _table: Option<&str>) -> Result<Export> {
    Err(Error::Usage(format!("the export `{to}` is not built yet")))
}

/// A formula as LaTeX mathematics, without the signs that open and close it.
pub fn latex(formula: &Formula, schema: &Schema) -> String {
    formula.text(schema)
}
