//! Tells words, lists and codes from plain categories and IDs, by a column's distinct texts.

use std::collections::HashMap;

use crate::table::{ColumnInfo, SetAside, TokenKind, is_unspaced, named_like_an_id};

/// Texts enough to tell by.
const SAMPLE: usize = 2000;
/// With fewer distinct texts, a table of them says all that their tokens could.
const FEWEST_TEXTS: usize = 50;
const FEWEST_LISTS: usize = 8;
/// Of lists: the share that have several items, and the share of the items that are in three lists or more.
const SEVERAL_ITEMS: f64 = 0.3;
const RECURRING_ITEMS: f64 = 0.7;
/// The fewest words in an average row, where two characters of a script without spaces count as one.
const MEAN_WORDS: f64 = 1.5;
const LONGEST_CODE: usize = 12;
/// Codes that are nearly all distinct would be IDs, but for these words in their name.
const NAMES_OF_CODES: [&str; 4] = ["code", "zip", "post", "plz"];

/// `None` for a plain category or an ID.
pub(super) fn kind(column: &ColumnInfo, texts: &[(&str, u32)]) -> Option<TokenKind> {
    let sample: Vec<&str> = sample_of(texts).map(|(text, _)| text).collect();
    let is_bracketed = |text: &str| text.starts_with('[') && text.ends_with(']');
    if sample.iter().all(|text| is_bracketed(text)) || (texts.len() >= FEWEST_LISTS && are_lists(&sample)) {
        Some(TokenKind::Tags)
    } else if texts.len() < FEWEST_TEXTS || named_like_an_id(&column.name) {
        None
    } else if are_codes(&sample) {
        let is_named_so = NAMES_OF_CODES.iter().any(|word| column.name.to_lowercase().contains(word));
        let is_id = column.set_aside == Some(SetAside::Identifier) || are_numbered(&sample);
        (is_named_so || !is_id).then_some(TokenKind::Prefixes)
    } else {
        (mean_words(texts) >= MEAN_WORDS).then_some(TokenKind::Words)
    }
}

/// For a column that must have some kind.
pub(super) fn nearest_kind(texts: &[(&str, u32)]) -> TokenKind {
    let sample: Vec<&str> = sample_of(texts).map(|(text, _)| text).collect();
    if are_codes(&sample) { TokenKind::Prefixes } else { TokenKind::Words }
}

fn sample_of<'a>(texts: &[(&'a str, u32)]) -> impl Iterator<Item = (&'a str, u32)> {
    texts.iter().copied().step_by(texts.len().div_ceil(SAMPLE).max(1))
}

fn mean(texts: &[&str], measure: impl Fn(&str) -> f64) -> f64 {
    texts.iter().map(|text| measure(text)).sum::<f64>() / texts.len() as f64
}

fn mean_words(texts: &[(&str, u32)]) -> f64 {
    let rows: f64 = sample_of(texts).map(|(_, rows)| f64::from(rows)).sum();
    sample_of(texts).map(|(text, rows)| words(text) * f64::from(rows)).sum::<f64>() / rows
}

fn words(text: &str) -> f64 {
    (text.split_whitespace().count() as f64).max(text.chars().filter(|&c| is_unspaced(c)).count() as f64 / 2.0)
}

fn are_lists(texts: &[&str]) -> bool {
    let has_several = |text: &str| TokenKind::Tags.plain(text).trim_matches(',').contains(',');
    if mean(texts, |text| has_several(text).into()) < SEVERAL_ITEMS {
        return false;
    }
    let mut lists_by_item: HashMap<String, usize> = HashMap::new();
    for text in texts {
        TokenKind::Tags
            .split(&TokenKind::Tags.plain(text), |item| *lists_by_item.entry(item.to_owned()).or_default() += 1);
    }
    let recurring: usize = lists_by_item.values().filter(|&&lists| lists >= 3).sum();
    recurring as f64 >= RECURRING_ITEMS * lists_by_item.values().sum::<usize>() as f64
}

/// Short, with a digit, and with no word in lower case.
fn are_codes(texts: &[&str]) -> bool {
    let is_code = |text: &str| {
        let has_word = text.contains(' ') && text.chars().filter(|c| c.is_lowercase()).count() > 2;
        text.chars().count() <= LONGEST_CODE && text.contains(|c: char| c.is_ascii_digit()) && !has_word
    };
    mean(texts, |text| is_code(text).into()) >= 0.9
}

/// Whether they are one stem with a running number, as `C0017` and `C0018` are.
fn are_numbered(texts: &[&str]) -> bool {
    let stem = |text: &str| text.trim_end_matches(|c: char| c.is_ascii_digit()).to_owned();
    let usual = stem(texts[texts.len() / 2]);
    !usual.is_empty() && mean(texts, |text| (stem(text) == usual).into()) >= 0.9
}
