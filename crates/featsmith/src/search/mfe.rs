//! The `mfe` search.

use super::{Judge, Proposal};
use crate::options::MfeOptions;
use crate::{Error, Result};

pub(super) fn search(_judge: &Judge, _settings: &MfeOptions) -> Result<Proposal> {
    Err(Error::Usage("the method `mfe` is not built yet".to_owned()))
}
