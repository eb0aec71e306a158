//! Categories: one level for all the spellings of a value.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use featsmith::model::Note;
use featsmith::table::{Cells, MISSING, Spellings};
use unicode_normalization::UnicodeNormalization;

use crate::cells::folding::{fold, tidy};
use crate::cells::missing::MissingMarkers;
use crate::message::quoted;
use crate::rows::cell::{Cell, trim};

/// Collects a column of text as codes.
#[derive(Default)]
pub struct Levels {
    known: HashMap<Box<str>, u32>,
    /// The texts that stood in the file with spaces around them.
    padded: HashSet<Box<str>>,
    pub codes: Vec<u32>,
}

/// A training column of categories.
pub struct MergedLevels {
    pub cells: Cells,
    /// The texts that were read as another level, or as missing.
    pub spellings: Spellings,
    pub note: Option<Note>,
}

impl Levels {
    /// Adds a cell, and says whether its text is new.
    #[inline]
    pub fn push(&mut self, text: &str) -> bool {
        let next = self.known.len() as u32;
        let code = self.known.get(text).copied().unwrap_or_else(|| *self.known.entry(text.into()).or_insert(next));
        self.codes.push(code);
        code == next
    }

    /// Remembers a cell as the file has it, if its text was trimmed.
    #[inline]
    pub fn note_padding(&mut self, cell: Cell) {
        if let Cell::Text(text) = cell
            && trim(text).len() < text.len()
            && !self.padded.contains(text)
        {
            self.padded.insert(text.into());
        }
    }

    /// The texts in order of code, and the codes.
    fn into_parts(self) -> (Vec<Box<str>>, Vec<u32>) {
        let mut texts = vec![Box::default(); self.known.len()];
        self.known.into_iter().for_each(|(text, code)| texts[code as usize] = text);
        (texts, self.codes)
    }

    /// A training column. Each level keeps its commonest spelling.
    pub fn merged(mut self, name: &str, rules: LevelRules) -> MergedLevels {
        let padded = std::mem::take(&mut self.padded);
        let (texts, codes) = self.into_parts();
        let mut counts = vec![0usize; texts.len()];
        codes.iter().for_each(|&code| counts[code as usize] += 1);
        let mut folded: Vec<String> = texts.iter().map(|text| fold(text)).collect();
        let is_missing = |code: usize| !rules.has_nulls && rules.markers.among_levels(&texts[code]);
        let meant: HashSet<&str> =
            (0..texts.len()).filter(|&code| !is_missing(code)).map(|code| &*folded[code]).collect();
        let is_level = |code: usize| match &*texts[code] {
            text if text.is_empty() || rules.markers.is_declared(text) => false,
            "None" | "-" if rules.is_target || rules.has_nulls => true,
            "-" => meant.iter().any(|level| level.starts_with('+')),
            _ => meant.contains(&*folded[code]),
        };
        let mut present: Vec<usize> = (0..texts.len()).filter(|&code| is_level(code)).collect();
        present.sort_by_key(|&code| Reverse(counts[code]));
        let genotypes = are_genotypes(&meant);
        let mut commonest: HashMap<&str, &str> = HashMap::new();
        let mut clashes =
            present.iter().map(|&code| (*commonest.entry(&folded[code]).or_insert(&texts[code]), &*texts[code]));
        let clash = clashes.find(|(usual, other)| usual != other && tidy(usual) != tidy(other));
        let note = match clash {
            Some((usual, other)) if !rules.keep_case => Some(clash_note(name, usual, other, genotypes)),
            _ => None,
        };
        if rules.keep_case || genotypes {
            folded = texts.iter().map(|text| tidy(text)).collect();
        }
        let mut level_of = HashMap::new();
        let mut levels = Vec::new();
        let mut recoded = vec![MISSING; texts.len()];
        for code in present {
            recoded[code] = *level_of.entry(&folded[code]).or_insert_with(|| {
                levels.push(texts[code].nfc().collect());
                levels.len() as u32 - 1
            });
        }
        let meanings = texts.iter().zip(&recoded).map(|(text, &code)| (&**text, levels.get(code as usize)));
        let spellings = spellings(&meanings.collect(), &padded);
        MergedLevels { cells: recode(codes, &recoded, levels), spellings, note }
    }

    /// A column for a model, in the model's own spellings.
    pub fn matched(self, known: &KnownLevels, markers: &MissingMarkers) -> Cells {
        let (texts, codes) = self.into_parts();
        let (mut levels, mut recoded) = (Vec::new(), Vec::new());
        for text in &texts {
            let level = if markers.is_declared(text) { None } else { known.get(text) };
            // A new text gets the form of accents that training had, so that its tokens are found.
            let level =
                level.map(str::to_owned).or_else(|| (!markers.among_levels(text)).then(|| text.nfc().collect()));
            recoded.push(level.as_ref().map_or(MISSING, |_| levels.len() as u32));
            levels.extend(level);
        }
        recode(codes, &recoded, levels)
    }
}

/// Says what became of two texts that differ only in case.
fn clash_note(name: &str, usual: &str, other: &str, are_genotypes: bool) -> Note {
    let usual = quoted(usual);
    let other = quoted(other);
    Note::remark(if are_genotypes {
        format!("column `{name}`: {usual} and {other} look like genotypes and stay separate levels")
    } else {
        format!("column `{name}`: read {other} as {usual}; --keep-case keeps such spellings apart")
    })
}

/// The texts that are not what they say, given the level that each trimmed text means, if any.
fn spellings(meanings: &HashMap<&str, Option<&String>>, padded: &HashSet<Box<str>>) -> Spellings {
    let mut spellings = Spellings::default();
    for text in meanings.keys().copied().chain(padded.iter().map(|text| &**text)) {
        match meanings.get(trim(text)) {
            Some(Some(level)) if *level != text => _ = spellings.levels.insert(text.to_owned(), level.to_string()),
            Some(None) if !text.is_empty() => _ = spellings.missing_words.insert(text.to_owned()),
            _ => {}
        }
    }
    spellings
}

fn recode(mut codes: Vec<u32>, recoded: &[u32], levels: Vec<String>) -> Cells {
    codes.iter_mut().for_each(|code| *code = recoded[*code as usize]);
    Cells::Categories { codes: Arc::new(codes), levels: Arc::new(levels) }
}

/// How a training column's spellings become levels.
#[derive(Clone, Copy)]
pub struct LevelRules<'a> {
    pub markers: &'a MissingMarkers,
    pub keep_case: bool,
    /// In a target, `None` and `-` are classes, since reading them as missing would drop their rows.
    pub is_target: bool,
    /// In a format with a mark of its own for a missing value, every word is a level.
    pub has_nulls: bool,
}

/// In `AA`, `Aa` and `aa`, or `AaBb`, or a lone `A` and `a`, the case is the information.
fn are_genotypes(folded: &HashSet<&str>) -> bool {
    let is_pairs = |level: &&str| {
        let letters: Vec<u8> = level.bytes().filter(|byte| !b"/|".contains(byte)).collect();
        letters.chunks(2).all(|pair| matches!(pair, [a, b] if a == b && a.is_ascii_alphabetic()))
    };
    folded.iter().all(is_pairs) || (folded.len() == 1 && folded.iter().all(|level| level.len() == 1))
}

/// A model's levels, to be found by any of their spellings.
pub struct KnownLevels {
    exact: HashSet<String>,
    /// `None` where several levels share the key.
    loose: HashMap<String, Option<String>>,
    key: fn(&str) -> String,
}

impl KnownLevels {
    pub fn new(levels: &[String], keep_case: bool) -> Self {
        let key: fn(&str) -> String = if keep_case { tidy } else { fold };
        let mut loose = HashMap::new();
        for level in levels {
            loose.entry(key(level)).and_modify(|only| *only = None).or_insert_with(|| Some(level.clone()));
        }
        Self { exact: levels.iter().cloned().collect(), loose, key }
    }

    fn get(&self, text: &str) -> Option<&str> {
        self.exact.get(text).or_else(|| self.loose.get(&(self.key)(text))?.as_ref()).map(String::as_str)
    }
}
