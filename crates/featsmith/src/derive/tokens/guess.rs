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

/// Some of a column's distinct texts, evenly spread.
pub(super) struct TextSample<'a> {
    texts: Vec<&'a str>,
    /// The rows that hold each.
    rows: Vec<u32>,
    /// How many texts the whole column has.
    distinct: usize,
}

impl<'a> TextSample<'a> {
    pub fn new(all: &[(&'a str, u32)]) -> Self {
        let (texts, rows) = all.iter().copied().step_by(all.len().div_ceil(SAMPLE).max(1)).unzip();
        Self { texts, rows, distinct: all.len() }
    }

    /// `None` for a plain category or an ID.
    pub fn kind(&self, column: &ColumnInfo) -> Option<TokenKind> {
        let texts = &self.texts;
        let is_bracketed = |text: &str| text.starts_with('[') && text.ends_with(']');
        if texts.iter().all(|text| is_bracketed(text)) || (self.distinct >= FEWEST_LISTS && are_lists(texts)) {
            Some(TokenKind::Tags)
        } else if self.distinct < FEWEST_TEXTS || named_like_an_id(&column.name) {
            None
        } else if are_codes(texts) {
            let is_named_so = NAMES_OF_CODES.iter().any(|word| column.name.to_lowercase().contains(word));
            let is_id = column.set_aside == Some(SetAside::Identifier) || are_numbered(texts);
            (is_named_so || !is_id).then_some(TokenKind::Prefixes)
        } else {
            (self.mean_words() >= MEAN_WORDS).then_some(TokenKind::Words)
        }
    }

    /// For a column that must have some kind.
    pub fn nearest_kind(&self) -> TokenKind {
        if are_codes(&self.texts) { TokenKind::Prefixes } else { TokenKind::Words }
    }

    fn mean_words(&self) -> f64 {
        let all_words: f64 = self.texts.iter().zip(&self.rows).map(|(text, &rows)| words(text) * f64::from(rows)).sum();
        all_words / f64::from(self.rows.iter().sum::<u32>())
    }
}

fn mean(texts: &[&str], measure: impl Fn(&str) -> f64) -> f64 {
    texts.iter().map(|text| measure(text)).sum::<f64>() / texts.len() as f64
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
