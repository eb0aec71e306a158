//! How a wrong setting is refused.

use crate::{Error, Result};

/// Refuses an option that breaks `rule`.
pub(crate) fn require(holds: bool, rule: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Usage(rule.to_owned())) }
}
