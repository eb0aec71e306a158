//! Counts the rows that hold each token. No target is read.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};
use unicode_normalization::UnicodeNormalization;

use crate::control::Watch;
use crate::table::{FEWEST_TOKEN_ROWS, TokenKind, Vocabulary};

/// The commonest tokens that a search may choose among.
const MOST_TOKENS: usize = 20_000;
/// About as many as there are for a token, so that few share a bound.
const LETTERS_FOR_A_BOUND: usize = 4;
const TEXTS_BETWEEN_STOPS: u32 = 1024;

#[derive(Clone, Copy, Default)]
struct Count {
    rows: u32,
    texts: u32,
    /// The number of the last text that had it.
    last_text: u32,
}

/// One of the distinct texts of a column.
struct Text<'a> {
    /// The first is 1.
    number: u32,
    cell: &'a str,
    rows: u32,
}

/// Shows `visit` each plain token of each text. It is `None` if `watch` stops first.
fn for_each_token(
    kind: TokenKind,
    texts: &[(&str, u32)],
    watch: &Watch,
    mut visit: impl FnMut(&str, &Text),
) -> Option<()> {
    for (number, &(cell, rows)) in (1_u32..).zip(texts) {
        if number.is_multiple_of(TEXTS_BETWEEN_STOPS) {
            watch.go_on()?;
        }
        let text = Text { number, cell, rows };
        kind.split(&kind.plain(cell), |token| visit(token, &text));
    }
    Some(())
}

/// At least the rows of each token, in a byte that it shares with others. Most tokens are rare, and this tells so
/// without a table of them all.
struct RowBounds(Vec<u8>);

impl RowBounds {
    fn new(kind: TokenKind, texts: &[(&str, u32)], watch: &Watch) -> Option<Self> {
        let letters: usize = texts.iter().map(|(text, _)| text.len()).sum();
        let mut bounds = Self(vec![0; (letters / LETTERS_FOR_A_BOUND).next_power_of_two()]);
        for_each_token(kind, texts, watch, |token, text| {
            let rows = u8::try_from(text.rows).unwrap_or(u8::MAX);
            let place = bounds.place(hash_of(&kind.joined(token)));
            bounds.0[place] = bounds.0[place].saturating_add(rows);
        })?;
        Some(bounds)
    }

    fn place(&self, hash: u64) -> usize {
        hash as usize & (self.0.len() - 1)
    }

    fn shows_rare(&self, hash: u64) -> bool {
        u32::from(self.0[self.place(hash)]) < FEWEST_TOKEN_ROWS
    }
}

fn hash_of(token: &str) -> u64 {
    FxBuildHasher.hash_one(token)
}

pub(super) struct TokenCounts {
    kind: TokenKind,
    rows: u32,
    /// By the hash of a plain token. One that is rare may be left out.
    counts: FxHashMap<u64, Count>,
    /// Those that enough rows hold, both plain and as a text spells them.
    common: Vec<(String, String)>,
}

impl TokenCounts {
    /// Of distinct `texts`, each with its rows. It is `None` if `watch` stops first.
    pub fn new(kind: TokenKind, texts: &[(&str, u32)], watch: &Watch) -> Option<Self> {
        let bounds = RowBounds::new(kind, texts, watch)?;
        let mut counts: FxHashMap<u64, Count> = FxHashMap::default();
        let mut common = Vec::new();
        for_each_token(kind, texts, watch, |token, &Text { number, cell, rows }| {
            let joined = kind.joined(token);
            let hash = hash_of(&joined);
            if bounds.shows_rare(hash) {
                return;
            }
            let count = counts.entry(hash).or_default();
            if count.last_text == number {
                return;
            }
            if (count.rows + 1..=count.rows + rows).contains(&FEWEST_TOKEN_ROWS) {
                let spelled = kind.spelled(token, cell);
                let spelled = if joined == token { spelled } else { spelled.nfc().collect() };
                common.push((joined.into_owned(), spelled));
            }
            *count = Count { rows: count.rows + rows, texts: count.texts + 1, last_text: number };
        })?;
        Some(Self { kind, rows: texts.iter().map(|(_, rows)| rows).sum(), counts, common })
    }

    fn of(&self, token: &str) -> Count {
        self.counts.get(&hash_of(&self.kind.joined(token))).copied().unwrap_or_default()
    }

    /// The common tokens that tell more than a shorter one does, and that some row lacks.
    fn telling(&self) -> impl Iterator<Item = (Count, &String)> {
        self.common.iter().filter_map(|(plain, spelled)| {
            let count = self.of(plain);
            let is_repeat = self.kind.implied(plain).into_iter().any(|shorter| self.of(shorter).rows == count.rows);
            (!is_repeat && count.rows < self.rows).then_some((count, spelled))
        })
    }

    /// How many of those are in different texts.
    pub fn shared(&self) -> usize {
        self.telling().filter(|(count, _)| count.texts > 1).count()
    }

    /// The commonest come first.
    pub fn vocabulary(&self, hides_rare_levels: bool) -> Vocabulary {
        let mut tokens: Vec<(Count, &String)> = self.telling().collect();
        tokens.sort_by_key(|&(count, token)| (std::cmp::Reverse(count.rows), token));
        Vocabulary {
            kind: self.kind,
            hides_rare_levels,
            tokens: tokens.into_iter().take(MOST_TOKENS).map(|(_, token)| token.clone()).collect(),
        }
    }

    /// Whether a text has a token that too few rows hold.
    pub fn has_rare_token(&self, text: &str) -> bool {
        let mut has_one = false;
        self.kind.split(&self.kind.plain(text), |token| has_one = has_one || self.of(token).rows < FEWEST_TOKEN_ROWS);
        has_one
    }
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeMap, BTreeSet};

    use rand::RngExt;

    use super::*;

    #[test]
    fn the_common_tokens_are_those_of_a_plain_count() {
        let rng = &mut crate::random::stream(0, &[]);
        let mut texts = Vec::new();
        for _ in 0..2000 {
            let words: Vec<String> = (0..4).map(|_| format!("w{}", 3000 / rng.random_range(1..3000))).collect();
            texts.push((words.join(" "), if rng.random_bool(0.01) { 256 } else { rng.random_range(1..4) }));
        }
        let texts: Vec<(&str, u32)> = texts.iter().map(|(text, rows)| (text.as_str(), *rows)).collect();
        let mut expected: BTreeMap<&str, u32> = BTreeMap::new();
        for (text, rows) in &texts {
            let mut tokens = BTreeSet::new();
            TokenKind::Words.split(text, |token| _ = tokens.insert(token));
            tokens.into_iter().for_each(|token| *expected.entry(token).or_default() += rows);
        }
        expected.retain(|_, rows| *rows >= FEWEST_TOKEN_ROWS);

        let counts = TokenCounts::new(TokenKind::Words, &texts, &Watch::default()).unwrap();
        let found = counts.common.iter().map(|(token, _)| (token.as_str(), counts.of(token).rows));
        assert_eq!(found.collect::<BTreeMap<_, _>>(), expected);
    }
}
