//! Calls of `words`, `tags` and `prefixes`.

use super::Parser;
use super::tokens::{Parsed, Tokens};
use crate::formula::{Formula, TokenSum};
use crate::table::TokenKind;

/// The column and the kind of a formula such as `words(title)`. A column must be split before that can be read.
pub fn token_call(text: &str) -> Option<(String, TokenKind)> {
    let mut tokens = Tokens { rest: text };
    let kind = TokenKind::named(&tokens.name().ok()?)?;
    tokens.expect("(").ok()?;
    Some((tokens.name().ok()?, kind))
}

impl Parser<'_> {
    /// A sum of tokens without values, after its bracket.
    pub(super) fn blank_token_sum(&mut self, kind: TokenKind) -> Parsed<Formula> {
        let function = kind.name();
        if !self.takes_blanks {
            return Err(format!("{function}() has fitted values, which only a model file can carry"));
        }
        let name = self.tokens.name()?;
        self.tokens.expect(")")?;
        let column = self.schema.variable(self.find(&name, Some("is_missing"))?).column;
        match self.schema.tokens_of(column) {
            Some((variable, vocabulary)) if vocabulary.kind == kind => {
                let size = vocabulary.tokens.len();
                let sum = TokenSum { variable, values: vec![0.0; size], rows: vec![0; size], ..TokenSum::default() };
                Ok(Formula::of_tokens(sum))
            }
            Some((_, other)) => Err(format!("`{name}` is already read as {}", other.kind.name())),
            None => Err(format!("{function}() must be a whole feature")),
        }
    }
}
