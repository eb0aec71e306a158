//! The words and numbers that stand for a missing value.

use super::words;
use crate::rows::cell::trim;

/// Missing in any column, in any case.
const ANYWHERE: [&str; 21] = [
    "n/a", "n.a.", "nan", "-nan", "null", "(null)", "<na>", "\\n", "?", "#na", "#n/a", "#n/a n/a", "#div/0!",
    "#value!", "#ref!", "#num!", "#name?", "#null!", "1.#ind", "-1.#ind", "1.#qnan",
];
/// Missing in a category only as spelled here: `Na` is sodium, and `none` is often a level.
const IN_EXACT_CASE: [&str; 5] = ["NA", "na", "NaT", "None", "-"];
/// Missing among numbers, dates and Booleans, in any case.
const AMONG_VALUES: [&str; 18] = [
    "na", "nat", "none", "nil", "missing", "-", "--", "---", "–", "—", ".", "..", "...", "…", ":", "***", "****",
    "*****",
];

/// The words for a missing value: the usual ones, and the user's.
#[derive(Clone, Default)]
pub struct MissingMarkers {
    words: Vec<String>,
    /// Those of the user's words that are numbers, such as -999.
    codes: Vec<f64>,
}

impl MissingMarkers {
    pub fn new(words: &[String]) -> Self {
        let words: Vec<String> = words.iter().map(|word| trim(word).to_owned()).collect();
        Self { codes: words.iter().filter_map(|word| word.parse().ok()).collect(), words }
    }

    #[inline]
    pub fn is_declared(&self, text: &str) -> bool {
        self.words.iter().any(|word| word.eq_ignore_ascii_case(text))
    }

    #[inline]
    pub fn is_code(&self, value: f64) -> bool {
        self.codes.contains(&value)
    }

    /// The user's words for a missing value.
    pub fn words(&self) -> &[String] {
        &self.words
    }

    /// Those of them that are numbers.
    pub fn codes(&self) -> &[f64] {
        &self.codes
    }

    /// Whether the text is missing in a column of numbers, dates or Booleans.
    pub fn among_values(&self, text: &str) -> bool {
        words::among(&AMONG_VALUES, text) || self.among_levels(text)
    }

    /// Whether the text is missing in a column of categories.
    pub fn among_levels(&self, text: &str) -> bool {
        text.is_empty() || self.is_declared(text) || words::among(&ANYWHERE, text) || IN_EXACT_CASE.contains(&text)
    }
}
