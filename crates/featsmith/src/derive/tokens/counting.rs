//! Counts the rows that hold each token. No target is read.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};
use unicode_normalization::UnicodeNormalization;

use crate::control::Watch;
use crate::table::{FEWEST_TOKEN_ROWS, TokenKind, Vocabulary};

/// The commonest tokens that a search may choose among.
const MOST_TOKENS: usize = 20_000;

#[derive(Clone, Copy, Default)]
struct Count {
    rows: u32,
    texts: u32,
    /// One more than the position of the last text that had it.
    last_text: u32,
}

pub(super) struct TokenCounts {
    kind: TokenKind,
    pub rows: u32,
    /// By the hash of a plain token, since most are rare and need no text.
    counts: FxHashMap<u64, Count>,
    /// Those that enough rows hold, both plain and as a text spells them.
    common: Vec<(String, String)>,
}

impl TokenCounts {
    /// Of distinct `texts`, each with its rows. It is `None` if `watch` stops first.
    pub fn new(kind: TokenKind, texts: &[(&str, u32)], watch: &Watch) -> Option<Self> {
        let mut counts: FxHashMap<u64, Count> = FxHashMap::default();
        let mut common = Vec::new();
        for (number, (text, rows)) in (1..).zip(texts) {
            if number % 1024 == 0 {
                watch.go_on()?;
            }
            kind.split(&kind.plain(text), |token| {
                let joined = kind.joined(token);
                let count = counts.entry(FxBuildHasher.hash_one(&*joined)).or_default();
                if count.last_text == number {
                    return;
                }
                if (count.rows + 1..=count.rows + rows).contains(&FEWEST_TOKEN_ROWS) {
                    let spelled = kind.spelled(token, text);
                    let spelled = if joined == token { spelled } else { spelled.nfc().collect() };
                    common.push((joined.into_owned(), spelled));
                }
                *count = Count { rows: count.rows + rows, texts: count.texts + 1, last_text: number };
            });
        }
        Some(Self { kind, rows: texts.iter().map(|(_, rows)| rows).sum(), counts, common })
    }

    fn of(&self, token: &str) -> Count {
        self.counts.get(&FxBuildHasher.hash_one(&*self.kind.joined(token))).copied().unwrap_or_default()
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
