//! Words with a meaning of their own.

use unicode_normalization::UnicodeNormalization;

use crate::row::trim;

/// Missing in any column, in any case.
const GAPS: [&str; 21] = [
    "n/a", "n.a.", "nan", "-nan", "null", "(null)", "<na>", "\\n", "?", "#na", "#n/a", "#n/a n/a", "#div/0!",
    "#value!", "#ref!", "#num!", "#name?", "#null!", "1.#ind", "-1.#ind", "1.#qnan",
];
/// Missing in a category only as spelled here: `Na` is sodium, and `none` is often a level.
const EXACT_GAPS: [&str; 5] = ["NA", "na", "NaT", "None", "-"];
/// Missing among numbers, dates and Booleans, in any case.
const VALUE_GAPS: [&str; 18] = [
    "na", "nat", "none", "nil", "missing", "-", "--", "---", "–", "—", ".", "..", "...", "…", ":", "***", "****",
    "*****",
];
/// What a comment starts with.
pub const COMMENT_MARKS: [char; 2] = ['#', '%'];
/// Common units that no sign gives away, in any case.
const UNITS: &str = "mm cm m km in ft mi ha m2 m3 km2 mg g kg t lb lbs oz ml l ms s sec min h hr hours d days mo months \
    yr years k c f deg degc degf degrees pa hpa kpa mb bar psi w kw mw kwh mwh j kj kcal v hz rpm mph kt ppm ppb pct \
    percent usd eur gbp utc meters metres feet inches miles grams pounds tons tonnes \
    seconds minutes celsius kelvin knots volts dollars units number count persons thousands millions";

fn among(words: &[&str], text: &str) -> bool {
    words.iter().any(|word| word.eq_ignore_ascii_case(text))
}

/// The words for a missing value: the usual ones, and the user's.
#[derive(Clone, Default)]
pub struct Gaps {
    words: Vec<String>,
    /// Those of the user's words that are numbers, such as -999.
    codes: Vec<f64>,
}

impl Gaps {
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
        among(&VALUE_GAPS, text) || self.among_levels(text)
    }

    /// Whether the text is missing in a column of categories.
    pub fn among_levels(&self, text: &str) -> bool {
        text.is_empty() || self.is_declared(text) || among(&GAPS, text) || EXACT_GAPS.contains(&text)
    }
}

pub fn boolean(text: &str) -> Option<bool> {
    either(text, &["true"], &["false"])
}

/// What else may stand in a column that is known to be Boolean.
pub fn yes_or_no(text: &str) -> Option<bool> {
    either(text, &["yes", "y", "t"], &["no", "n", "f"])
}

fn either(text: &str, truths: &[&str], falsehoods: &[&str]) -> Option<bool> {
    among(truths, text).then_some(true).or(among(falsehoods, text).then_some(false))
}

/// Whether the word labels a row of totals.
pub fn is_total(text: &str) -> bool {
    among(&["total", "totals", "grand total", "sum", "summe", "gesamt", "totaal", "totale"], text.trim_end_matches(':'))
}

pub fn is_unit(text: &str) -> bool {
    text.starts_with(['(', '['])
        || text.contains(['/', '%', '°', '²', '³', 'µ', '$', '€', '£'])
        || UNITS.split(' ').any(|unit| unit.eq_ignore_ascii_case(text))
}

/// Whether the text draws a line, as under a header.
pub fn is_rule(text: &str) -> bool {
    text.len() > 3 && text.bytes().all(|byte| b"-=_+| ".contains(&byte))
}

/// Whether a spreadsheet would run the text as a formula. After `+`, `-` or `@` that takes a call or a link, so
/// `-5`, `+44 20 7946` and `@name` are left alone.
pub fn is_formula(text: &str) -> bool {
    let text = text.trim_start();
    let calls = || {
        text.char_indices().any(|(at, c)| c == '(' && text[..at].trim_end().ends_with(|c: char| c.is_alphanumeric()))
    };
    let acts = || text.contains(char::is_alphabetic) && (text.contains(['|', '!']) || calls());
    (text.len() > 1 && text.starts_with('=')) || (text.starts_with(['+', '-', '@']) && acts())
}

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
