//! The `few` search.

use super::{Judge, Proposal};
use crate::options::FewOptions;
use crate::{Error, Result};

pub(super) fn search(_judge: &Judge, _settings: &FewOptions) -> Result<Proposal> {
    Err(Error::Usage("the method `few` is not built yet".to_owned()))
}
