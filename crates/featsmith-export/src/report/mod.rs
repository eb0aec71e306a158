//! The HTML report.

use featsmith::model::Model;
use featsmith::{Error, Result};

/// One offline page about the model.
pub fn html(_model: &Model) -> Result<String> {
    Err(Error::Usage("the report is not built yet".to_owned()))
}
