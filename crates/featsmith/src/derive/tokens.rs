//! Gives columns of text their variable of tokens, and finds each row's tokens.

mod counting;
mod guess;

use std::collections::{BTreeMap, HashSet};

use rustc_hash::FxHashMap;

use self::counting::TokenCounts;
use crate::control::Watch;
use crate::table::{Bags, Column, Domain, Kind, MISSING, Schema, SetAside, Table, TokenKind, Variable, Vocabulary};
use crate::{Error, Result};

/// A column that is read as words or codes unasked has at least so many tokens that different texts share.
const FEWEST_SHARED: usize = 5;
/// The share of the rows from which texts that recur and have a rare word make a category.
const SMALL_LEVELS_SHARE: f64 = 0.4;

/// Which columns are split into tokens.
#[derive(Default)]
pub struct TextColumns {
    /// Those that are asked for, perhaps with their kind.
    pub named: BTreeMap<String, Option<TokenKind>>,
    /// Whether the cells of the others decide.
    pub finds_others: bool,
    /// The columns that are to stay whole categories, with every level.
    pub whole: Vec<String>,
    /// The schema of an earlier fit, whose levels stay.
    pub known: Option<Schema>,
}

impl Schema {
    /// Adds a variable of tokens for each column of text. Tags then have no other, and words no level with a rare token.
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
            let texts = texts_with_rows(table.column(&info.name)?);
            let guessed = || guess::kind(info, &texts);
            let kind =
                named.map_or_else(guessed, |kind| kind.or_else(guessed).or_else(|| Some(guess::nearest_kind(&texts))));
            let Some(kind) = kind else { continue };
            let counts = TokenCounts::new(kind, &texts, watch).ok_or(Error::Stopped)?;
            if named.is_some() || counts.shared() >= if kind == TokenKind::Tags { 1 } else { FEWEST_SHARED } {
                let known =
                    wanted.known.as_ref().and_then(|old| old.variable(old.variable_named(&info.name)?).levels());
                let is_whole = is_whole || (kind == TokenKind::Words && are_small_levels(&texts, &counts));
                self.add_tokens(position, &counts, is_whole, known.unwrap_or_default().iter().collect());
            }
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

    fn add_tokens(&mut self, column: usize, counts: &TokenCounts, is_whole: bool, known_levels: HashSet<&String>) {
        let positions = self.variables_of(column);
        let mut variables = self.variables[positions.clone()].to_vec();
        let vocabulary = counts.vocabulary();
        if !is_whole && let Some(Variable { domain: Domain::Category { levels }, .. }) = variables.first_mut() {
            match vocabulary.kind {
                TokenKind::Words => levels.retain(|level| known_levels.contains(level) || !counts.has_rare_word(level)),
                // Programs write one list in different ways, so only its tags could be found again.
                TokenKind::Tags => variables.clear(),
                TokenKind::Prefixes => {}
            }
        }
        variables.push(Variable::of_tokens(column, vocabulary));
        self.variables.splice(positions, variables);
        self.columns[column].set_aside = None;
    }
}

/// Whether the texts are the many small levels of a category, as the models of cars are. Their tokens could not stand
/// in for them, so they stay what any category is.
fn are_small_levels(texts: &[(String, u32)], counts: &TokenCounts) -> bool {
    let small = texts.iter().filter(|(text, rows)| *rows > 1 && counts.has_rare_word(text));
    let rows_in_small: u32 = small.map(|(_, rows)| rows).sum();
    f64::from(rows_in_small) >= SMALL_LEVELS_SHARE * texts.iter().map(|&(_, rows)| f64::from(rows)).sum::<f64>()
}

/// Each distinct text of a column, with the rows that hold it.
fn texts_with_rows(column: &Column) -> Vec<(String, u32)> {
    let (codes, levels) = column.as_categories();
    let mut rows = vec![0; levels.len()];
    codes.iter().filter(|&&code| code != MISSING).for_each(|&code| rows[code as usize] += 1);
    let mut texts: Vec<_> =
        levels.iter().zip(rows).filter(|&(_, rows)| rows > 0).map(|(text, rows)| (text.clone(), rows)).collect();
    texts.sort_unstable();
    texts
}

impl Vocabulary {
    /// The known tokens of each row. Each distinct text is split once.
    pub(super) fn bags(&self, column: &Column, is_missing: impl Fn(usize) -> bool) -> Bags {
        let plain_tokens: Vec<String> = self.tokens.iter().map(|token| self.kind.plain(token)).collect();
        let numbers: FxHashMap<&str, u32> = plain_tokens.iter().map(String::as_str).zip(0..).collect();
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
