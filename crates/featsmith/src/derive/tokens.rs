//! Gives columns of text their variable of tokens, and finds each row's tokens.

mod counting;
mod guess;

use std::collections::{BTreeMap, HashSet};

use rustc_hash::FxHashMap;

use self::counting::TokenCounts;
use self::guess::TextSample;
use crate::control::Watch;
use crate::table::{Bags, Column, Domain, Kind, MISSING, Schema, SetAside, Table, TokenKind, Variable, Vocabulary};
use crate::{Error, Result};

/// A column that is read as words or codes unasked has at least so many tokens that different texts share.
const FEWEST_SHARED: usize = 5;

/// Which columns are split into tokens.
#[derive(Default)]
pub struct TextColumns<'a> {
    /// Those that are asked for, perhaps with their kind.
    pub named: BTreeMap<String, Option<TokenKind>>,
    /// Whether the cells of the others decide.
    pub finds_others: bool,
    /// The columns that are to stay whole categories, with every level.
    pub whole: Vec<String>,
    /// The schema of an earlier fit, whose levels stay.
    pub known: Option<&'a Schema>,
}

impl Schema {
    /// Adds a variable of tokens for each column of text. Tags then have no other, and the rest no level with a rare token.
    pub fn learn_tokens(&mut self, table: &Table, wanted: &TextColumns, watch: &Watch) -> Result<()> {
        for name in wanted.named.keys() {
            self.check_text_column(name, table)?;
        }
        for position in 0..self.given_columns().len() {
            let info = &self.columns[position];
            let named = wanted.named.get(&info.name);
            let is_whole = wanted.whole.contains(&info.name);
            let is_open = info.kind == Kind::Category && info.set_aside.is_none_or(SetAside::is_guess) && !is_whole;
            if info.set_aside == Some(SetAside::Ignored) || named.is_none() && !(wanted.finds_others && is_open) {
                continue;
            }
            watch.go_on().ok_or(Error::Stopped)?;
            let (codes, levels) = table.column(&info.name)?.as_categories();
            let texts = texts_with_rows(&codes, &levels);
            let sample = TextSample::new(&texts);
            let kind = match named {
                Some(Some(kind)) => Some(*kind),
                Some(None) => sample.kind(info).or_else(|| Some(sample.nearest_kind())),
                None => sample.kind(info),
            };
            let Some(kind) = kind else { continue };
            let counts = TokenCounts::new(kind, &texts, watch).ok_or(Error::Stopped)?;
            if named.is_none() && counts.shared() < if kind == TokenKind::Tags { 1 } else { FEWEST_SHARED } {
                continue;
            }
            let known = wanted.known.and_then(|old| old.variable(old.variable_named(&info.name)?).levels());
            let has_levels = self.variables[self.variables_of(position)].iter().any(|old| old.levels().is_some());
            let whole_texts = match kind {
                _ if is_whole => WholeTexts::All,
                // Programs write one list in different ways, so only its tags could be found again.
                TokenKind::Tags => WholeTexts::None,
                _ if !has_levels => WholeTexts::All,
                _ => WholeTexts::of(&texts, &counts, known.unwrap_or_default()),
            };
            self.add_tokens(position, &counts, &whole_texts);
        }
        Ok(())
    }

    fn check_text_column(&self, name: &str, table: &Table) -> Result<()> {
        table.column(name).map_err(|error| Error::Usage(error.to_string()))?;
        match self.given_columns().iter().find(|column| column.name == name) {
            Some(column) if matches!(column.kind, Kind::Category | Kind::Number) => Ok(()),
            _ => Err(Error::Usage(format!("`{name}` holds no text and no codes, so it has no tokens"))),
        }
    }

    fn add_tokens(&mut self, column: usize, counts: &TokenCounts, whole_texts: &WholeTexts) {
        let positions = self.variables_of(column);
        let mut variables = self.variables[positions.clone()].to_vec();
        if let Some(Variable { domain: Domain::Category { levels }, .. }) = variables.first_mut() {
            match whole_texts {
                WholeTexts::All => {}
                WholeTexts::Except(hidden) => levels.retain(|level| !hidden.contains(level.as_str())),
                WholeTexts::None => variables.clear(),
            }
        }
        let vocabulary = counts.vocabulary(matches!(whole_texts, WholeTexts::Except(_)));
        variables.push(Variable::of_tokens(column, vocabulary));
        self.variables.splice(positions, variables);
        self.columns[column].set_aside = None;
    }
}

/// The texts of a column that stay its levels, beside its tokens.
enum WholeTexts<'a> {
    All,
    Except(HashSet<&'a str>),
    None,
}

impl<'a> WholeTexts<'a> {
    /// Those without a rare token, and those that an earlier fit has `known`.
    fn of(texts: &[(&'a str, u32)], counts: &TokenCounts, known: &[String]) -> Self {
        let known: HashSet<&str> = known.iter().map(String::as_str).collect();
        let is_hidden = |text: &&str| !known.contains(text) && counts.has_rare_token(text);
        Self::Except(texts.iter().map(|&(text, _)| text).filter(is_hidden).collect())
    }
}

/// Each distinct text of a column, with the rows that hold it.
fn texts_with_rows<'a>(codes: &[u32], levels: &'a [String]) -> Vec<(&'a str, u32)> {
    let mut rows = vec![0; levels.len()];
    codes.iter().filter(|&&code| code != MISSING).for_each(|&code| rows[code as usize] += 1);
    let mut texts: Vec<_> = levels.iter().map(String::as_str).zip(rows).filter(|&(_, rows)| rows > 0).collect();
    // The order of the rows must not change what is made of them.
    texts.sort_unstable();
    texts
}

impl Vocabulary {
    /// The known tokens of each row. Each distinct text is split once.
    pub(super) fn bags(&self, column: &Column, is_missing: impl Fn(usize) -> bool) -> Bags {
        let mut numbers: FxHashMap<String, u32> = FxHashMap::default();
        for (token, number) in self.tokens.iter().zip(0..) {
            numbers.extend(self.kind.spellings(token).map(|spelling| (spelling, number)));
        }
        let (codes, texts) = column.as_categories();
        let mut first_rows: FxHashMap<u32, usize> = FxHashMap::default();
        let mut last_rows = vec![usize::MAX; self.tokens.len()];
        let mut bags = Bags::default();
        let mut found = Vec::new();
        for (row, &code) in codes.iter().enumerate() {
            if !is_missing(row) {
                match *first_rows.entry(code).or_insert(row) {
                    first if first < row => found.extend_from_slice(bags.row(first)),
                    _ => self.kind.split(&self.kind.plain(&texts[code as usize]), |token| {
                        let number = numbers.get(token).copied();
                        found.extend(
                            number.filter(|&number| std::mem::replace(&mut last_rows[number as usize], row) != row),
                        );
                    }),
                }
            }
            bags.push(found.drain(..));
        }
        bags
    }
}
