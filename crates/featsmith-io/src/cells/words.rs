//! Words with a meaning of their own.

/// What a comment starts with.
pub const COMMENT_MARKS: [char; 2] = ['#', '%'];
/// Common units that no sign gives away, in any case.
const UNITS: &str = "mm cm m km in ft mi ha m2 m3 km2 mg g kg t lb lbs oz ml l ms s sec min h hr hours d days mo months \
    yr years k c f deg degc degf degrees pa hpa kpa mb bar psi w kw mw kwh mwh j kj kcal v hz rpm mph kt ppm ppb pct \
    percent usd eur gbp utc meters metres feet inches miles grams pounds tons tonnes \
    seconds minutes celsius kelvin knots volts dollars units number count persons thousands millions";

/// Whether the text is one of the words, in any case.
pub fn among(words: &[&str], text: &str) -> bool {
    words.iter().any(|word| word.eq_ignore_ascii_case(text))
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
