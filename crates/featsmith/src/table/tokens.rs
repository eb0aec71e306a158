//! The tokens of a text: its words, its tags, or the prefixes of a code.
//!
//! A text is first made *plain*, one character at a time. It has a token if that plain text, trimmed and between two marks,
//! contains one of the token's *patterns*. So every export can find tokens by replacing characters and searching.

use std::borrow::Cow;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

/// No token that fewer rows hold is ever kept, since it may be a name or an address.
pub const FEWEST_TOKEN_ROWS: u32 = 10;
const LONGEST_PREFIX: usize = 8;

const SPACES: &str = " \t\n\r\u{a0}\u{3000}";
const PUNCTUATION: &str = ".,;:!?()[]{}<>\"/\\|-_*=~^@“”«»„–—…¿¡。、，；：！？（）「」【】・،؛؟।";
/// They may stand within a word or quote it, so they neither part words nor count.
const APOSTROPHES: &str = "'‘’";
const TAG_SEPARATORS: &str = ",;|、，；،";
/// What programs put around a list and its items.
const TAG_WRAPPING: &str = "[]{}\"'";

/// How a text is split.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TokenKind {
    /// Words and pairs of words. In a script without spaces, pairs of characters.
    Words,
    /// The items of a list.
    Tags,
    /// The first one, two, three… characters.
    Prefixes,
}

/// The tokens that a variable knows, as a reader sees them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Vocabulary {
    /// How its texts are split.
    pub kind: TokenKind,
    /// A token's number is its position here.
    pub tokens: Vec<String>,
    /// Whether its column lists no level that has a rare token.
    pub hides_rare_levels: bool,
}

impl Vocabulary {
    /// Its tokens, if they are tags.
    pub fn tags(&self) -> Option<&[String]> {
        (self.kind == TokenKind::Tags).then_some(&self.tokens)
    }
}

/// Whether a character is of Thai, Lao, Myanmar, Khmer, Japanese or Chinese.
pub fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{3040}'..='\u{30ff}'
        | '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}')
}

fn lower_case(c: char) -> char {
    let mut lower = c.to_lowercase();
    if lower.len() == 1 { lower.next().unwrap_or(c) } else { c }
}

impl TokenKind {
    /// Every kind.
    pub const ALL: [Self; 3] = [Self::Words, Self::Tags, Self::Prefixes];

    /// The function that sums its tokens in a formula.
    pub fn name(self) -> &'static str {
        match self {
            Self::Words => "words",
            Self::Tags => "tags",
            Self::Prefixes => "prefixes",
        }
    }

    /// The kind of this name.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name() == name)
    }

    /// What stands before and after a plain text, and between its words or tags.
    pub fn mark(self) -> char {
        match self {
            Self::Words => ' ',
            Self::Tags => ',',
            Self::Prefixes => '|',
        }
    }

    /// What a character is in a plain text, unless it is left out.
    #[inline]
    pub fn plain_char(self, c: char) -> Option<char> {
        match self {
            _ if c.is_ascii_alphanumeric() => Some(c.to_ascii_lowercase()),
            Self::Words if c == ' ' || SPACES.contains(c) || PUNCTUATION.contains(c) => Some(' '),
            Self::Words if APOSTROPHES.contains(c) => None,
            Self::Tags if TAG_SEPARATORS.contains(c) => Some(','),
            Self::Tags if SPACES.contains(c) || TAG_WRAPPING.contains(c) => None,
            Self::Prefixes if c == '|' || SPACES.contains(c) => Some(' '),
            _ => Some(lower_case(c)),
        }
    }

    /// A text in lower case, with one separator for all.
    pub fn plain(self, text: &str) -> String {
        if self == Self::Words && text.is_ascii() {
            static PLAIN_BYTES: LazyLock<[Option<u8>; 256]> = LazyLock::new(|| {
                std::array::from_fn(|byte| TokenKind::Words.plain_char((byte as u8).into()).map(|plain| plain as u8))
            });
            let bytes = &*PLAIN_BYTES;
            let mut plain = Vec::with_capacity(text.len());
            plain.extend(text.bytes().filter_map(|byte| bytes[usize::from(byte)]));
            return String::from_utf8(plain).unwrap_or_default();
        }
        let mut plain = String::with_capacity(text.len());
        plain.extend(text.chars().filter_map(|c| self.plain_char(c)));
        plain
    }

    /// The plain spellings of a token: as it stands, and with its accents stored apart if that is a token too.
    pub fn spellings(self, token: &str) -> impl Iterator<Item = String> + use<> {
        let plain = self.plain(token);
        let apart = (!plain.is_ascii()).then(|| self.plain(&plain.nfd().collect::<String>()));
        // No spelling may be that of two tokens, as the lower case of `İ` would be.
        let apart = apart.filter(|apart| *apart != plain && apart.nfc().eq(plain.chars()) && self.is_token(apart));
        [plain].into_iter().chain(apart)
    }

    /// The token, with its accents joined to their letters, of which this plain one is a spelling.
    #[inline]
    pub fn joined(self, plain: &str) -> Cow<'_, str> {
        if plain.is_ascii() || unicode_normalization::is_nfc(plain) {
            return plain.into();
        }
        let joined: String = plain.nfc().collect();
        let is_spelling = self.is_token(&joined) && self.spellings(&joined).any(|spelling| spelling == plain);
        if is_spelling { joined.into() } else { plain.into() }
    }

    fn is_token(self, plain: &str) -> bool {
        let mut is_whole = false;
        self.split(plain, |token| is_whole |= token == plain);
        is_whole
    }

    /// A plain text between marks has this token if it contains one of these.
    pub fn patterns(self, token: &str) -> Vec<String> {
        self.spellings(token).map(|plain| self.pattern(plain)).collect()
    }

    fn pattern(self, plain: String) -> String {
        let mark = self.mark();
        match self {
            Self::Words if plain.chars().count() == 2 && plain.chars().all(is_unspaced) => plain,
            Self::Words | Self::Tags => format!("{mark}{plain}{mark}"),
            Self::Prefixes => format!("{mark}{plain}"),
        }
    }

    /// Visits each token of a `plain` text, perhaps more than once.
    pub fn split<'a>(self, plain: &'a str, mut visit: impl FnMut(&'a str)) {
        match self {
            Self::Words => split_words(plain, visit),
            Self::Tags => plain.split(',').filter(|tag| !tag.is_empty()).for_each(visit),
            Self::Prefixes => {
                let plain = plain.trim_matches(' ');
                let starts = plain.char_indices().take(LONGEST_PREFIX);
                starts.for_each(|(start, c)| visit(&plain[..start + c.len_utf8()]));
            }
        }
    }

    /// A plain token as this `text` spells it. Words stay in lower case.
    pub fn spelled(self, token: &str, text: &str) -> String {
        match self {
            Self::Words => token.to_owned(),
            Self::Tags => {
                let tag = text.split(|c| TAG_SEPARATORS.contains(c)).find(|tag| self.plain(tag) == token);
                tag.unwrap_or(token).trim_matches(|c| self.plain_char(c).is_none()).to_owned()
            }
            Self::Prefixes => {
                let code = text.trim_start_matches(|c| self.plain_char(c) == Some(' '));
                code.chars().take(token.chars().count()).collect()
            }
        }
    }

    /// The shorter tokens that every text with this plain one has too.
    pub fn implied(self, token: &str) -> Vec<&str> {
        match self {
            Self::Words => token.split_once(' ').map_or(Vec::new(), |(first, second)| vec![first, second]),
            Self::Tags => Vec::new(),
            Self::Prefixes => Vec::from_iter(token.char_indices().last().map(|(last, _)| &token[..last])),
        }
    }
}

/// Two words are a pair if just one separator parts them, so "good, but" has none.
fn split_words<'a>(plain: &'a str, mut visit: impl FnMut(&'a str)) {
    let mut start = 0;
    let mut start_before = None;
    // A search for each space costs more than short words are worth.
    for run in plain.as_bytes().split(|&byte| byte == b' ') {
        let run = &plain[start..start + run.len()];
        let mut is_word = !run.is_empty();
        if !run.is_ascii() {
            for ((at, first), second) in run.char_indices().zip(run.chars().skip(1)) {
                if is_unspaced(first) && is_unspaced(second) {
                    is_word = false;
                    visit(&run[at..at + first.len_utf8() + second.len_utf8()]);
                }
            }
        }
        if is_word {
            visit(run);
            if let Some(before) = start_before {
                visit(&plain[before..start + run.len()]);
            }
        }
        start_before = is_word.then_some(start);
        start += run.len() + 1;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn tokens(kind: TokenKind, text: &str) -> Vec<String> {
        let mut tokens = Vec::new();
        kind.split(&kind.plain(text), |token| tokens.push(token.to_owned()));
        tokens
    }

    #[test]
    fn worked_examples() {
        assert_eq!(tokens(TokenKind::Words, "Too small, DON’T"), ["too", "small", "too small", "dont"]);
        assert_eq!(tokens(TokenKind::Words, "'so' ‘good’"), ["so", "good", "so good"]);
        assert_eq!(tokens(TokenKind::Words, "很好用 Ärger"), ["很好", "好用", "ärger"]);
        assert_eq!(TokenKind::Words.spellings("İz").count(), 1);
        assert_eq!(tokens(TokenKind::Tags, "['Dice Rolling', \"War\"; ]"), ["dicerolling", "war"]);
        assert_eq!(tokens(TokenKind::Prefixes, "\t K35 "), ["k", "k3", "k35"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(0), ..ProptestConfig::default() })]

        #[test]
        fn a_text_has_a_token_just_where_it_contains_the_pattern(one in "[aBá\u{301}好用 ',|\\[]{0,7}", other in "[aBá\u{301}好用 ',|\\[]{0,12}") {
            for kind in TokenKind::ALL {
                let marked = format!("{0}{1}{0}", kind.mark(), kind.plain(&other).trim_matches(' '));
                for token in tokens(kind, &one) {
                    let spelled = kind.spelled(&token, &one);
                    let has_pattern = kind.patterns(&spelled).iter().any(|pattern| marked.contains(pattern));
                    let has_token = kind.spellings(&spelled).any(|spelling| tokens(kind, &other).contains(&spelling));
                    prop_assert_eq!(has_pattern, has_token);
                }
            }
        }
    }
}
