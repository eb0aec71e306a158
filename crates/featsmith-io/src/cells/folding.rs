//! What the spellings of one name or level have in common.

use unicode_normalization::UnicodeNormalization;

use super::words::is_formula;
use crate::rows::cell::trim;

/// The text with composed accents and single spaces, and without the apostrophe that disarms a formula.
pub fn tidy(text: &str) -> String {
    let text = trim(text);
    let text = text.strip_prefix('\'').filter(|rest| is_formula(rest)).unwrap_or(text);
    text.split_whitespace().collect::<Vec<_>>().join(" ").nfc().collect()
}

/// [`fold`] for a column's name, which may have kept the mark of a header in a comment.
pub fn fold_name(name: &str) -> String {
    fold(name.strip_prefix('#').filter(|rest| !rest.is_empty()).unwrap_or(name))
}

/// What all spellings of a name or level have in common. Upper case comes first, so that `ß` meets `SS`.
pub fn fold(text: &str) -> String {
    if text.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\'') {
        return text.to_ascii_lowercase();
    }
    tidy(text).to_uppercase().to_lowercase()
}
