//! Numbers with either decimal mark, and with thousands separators.
//!
//! Each is rewritten to its plain spelling and then rounded correctly, as pandas does with `round_trip`.

use unicode_normalization::UnicodeNormalization;

use super::spelling::DecimalMark;

pub const CURRENCIES: [char; 9] = ['$', '€', '£', '¥', '₹', '₩', '₽', '₺', '₪'];
pub const MINUS_SIGNS: [char; 3] = ['-', '−', '–'];
/// What may stand between thousands, beside the mark that is not the decimal one.
const SPACERS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];

/// The number that `text` spells under `mark`.
#[inline]
pub fn parse(text: &str, mark: DecimalMark) -> Option<f64> {
    let plain = if mark == DecimalMark::Point || !text.contains('.') { text.parse().ok() } else { None };
    plain.or_else(|| respelled(text, mark)?.parse().ok())
}

/// The same, times a power of ten.
pub fn parse_scaled(text: &str, mark: DecimalMark, power: i32) -> Option<f64> {
    format!("{}e{power}", respelled(text, mark)?).parse().ok()
}

/// The plain spelling of what may be a number.
fn respelled(text: &str, mark: DecimalMark) -> Option<String> {
    if text.contains(|c| ('０'..='９').contains(&c)) {
        return respelled(&text.nfkc().collect::<String>(), mark);
    }
    let bracketed = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    let negative = bracketed.or_else(|| text.strip_prefix(MINUS_SIGNS)).or_else(|| text.strip_suffix(MINUS_SIGNS));
    let digits = negative.unwrap_or(text.strip_prefix('+').unwrap_or(text));
    if !digits.starts_with(|c: char| c.is_ascii_digit() || c == mark.character()) {
        return None;
    }
    let (whole, fraction) = digits.split_once(mark.character()).unwrap_or((digits, ""));
    let mut plain = String::from(if negative.is_some() { "-" } else { "" });
    match whole.chars().find(|c| SPACERS.contains(c) || *c == mark.other().character()) {
        None => plain.push_str(whole),
        Some(spacer) => {
            let groups: Vec<&str> = whole.split(spacer).collect();
            let sized = |(position, group): (usize, &&str)| match group.len() {
                _ if !group.bytes().all(|byte| byte.is_ascii_digit()) => false,
                1..=3 if position == 0 => !group.starts_with('0'),
                // In India only the last group has three digits.
                2 => spacer == ',' && position + 1 < groups.len(),
                length => length == 3,
            };
            if !groups.iter().enumerate().all(sized) {
                return None;
            }
            plain.extend(groups.iter().copied());
        }
    }
    if whole.len() < digits.len() {
        if fraction.is_empty() {
            return None;
        }
        plain.extend([".", fraction]);
    }
    // Fortran marks the exponent of a double with a D.
    Some(if fraction.contains("D+") || fraction.contains("D-") { plain.replace('D', "e") } else { plain })
}

/// Parts `-$5`, `12 kg` or `45%` into the number's text and its unit.
pub fn split_unit(text: &str) -> Option<(String, &str)> {
    if let Some((start, symbol)) = text.char_indices().take(2).find(|(_, c)| CURRENCIES.contains(c)) {
        let end = start + symbol.len_utf8();
        return Some((format!("{}{}", &text[..start], text[end..].trim_start()), &text[start..end]));
    }
    let number = text.trim_end_matches(|c: char| !c.is_whitespace());
    let (number, unit) = match text.strip_suffix(|c| c == '%' || CURRENCIES.contains(&c)) {
        Some(number) => (number, &text[number.len()..]),
        None if number.is_empty() => text.split_at(text.find(|c: char| c.is_alphabetic() || c == '°')?),
        None => (number, &text[number.len()..]),
    };
    let is_unit = unit.len() <= 12 && unit.starts_with(|c: char| !c.is_ascii_digit());
    is_unit.then(|| (number.trim_end().to_owned(), unit))
}

/// The text without the mark of a footnote, as in `12.3*`.
pub fn without_footnote(text: &str) -> &str {
    text.trim_end_matches(['*', '#', '†', '‡']).trim_end()
}

/// Whether the text is a number with a sign of doubt about it, such as `<0.5` or `12.3*`.
pub fn is_flagged(text: &str) -> bool {
    let bare = without_footnote(text).trim_start_matches(['<', '>', '≤', '≥', '~', '=']).trim();
    bare != text && is_number(bare)
}

/// Whether the text is a number under either mark.
pub fn is_number(text: &str) -> bool {
    [DecimalMark::Point, DecimalMark::Comma].into_iter().any(|mark| parse(text, mark).is_some())
}

/// Whether a unit marks a number even where the column has few values. `3G` and `36 months` may as well be levels.
pub fn is_symbol(unit: &str) -> bool {
    unit == "%" || unit.starts_with(CURRENCIES)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_mark_reads_its_own_spellings() {
        let cases = [
            ("1,234", Some(1234.0), Some(1.234)),
            ("1.234", Some(1.234), Some(1234.0)),
            ("0,125", None, Some(0.125)),
            ("-1,234,567.5", Some(-1_234_567.5), None),
            ("1.234,5", None, Some(1234.5)),
            ("1\u{a0}234,5", None, Some(1234.5)),
            ("12,34,567", Some(1_234_567.0), None),
            ("1'234.5", Some(1234.5), None),
            ("(1,200.50)", Some(-1200.5), None),
            ("−3", Some(-3.0), Some(-3.0)),
            ("12.5-", Some(-12.5), None),
            ("1.234,5-", None, Some(-1234.5)),
            ("-5-", None, None),
            ("1.5D+02", Some(150.0), None),
            ("1,5E-3", None, Some(0.0015)),
            ("１２．５", Some(12.5), None),
            ("1,2,3", None, None),
            ("12,", None, None),
            ("1 2", None, None),
        ];
        for (text, point, comma) in cases {
            assert_eq!((parse(text, DecimalMark::Point), parse(text, DecimalMark::Comma)), (point, comma), "{text}");
        }
    }
}
