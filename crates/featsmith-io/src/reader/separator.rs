//! Works out what stands between the cells, by splitting the start of the text in each way.

use std::cmp::Reverse;
use std::io::{self, Cursor, Read};

use crate::cells::is_word;
use crate::formats::text::Text;
use crate::formats::text::delimited::Delimited;
use crate::formats::text::lines::first_line;
use crate::formats::text::spaced::{Alignment, Spaced};
use crate::frame::header::{commonest, header_over_row_names};
use crate::frame::shape::is_marked;
use crate::frame::wanted::WantedNames;
use crate::rows::cell::Cell;
use crate::rows::row::Row;
use crate::rows::stream::{RowStream, SAMPLE_ROWS};
use crate::settings::Settings;

/// Of two that fit a file equally well, the earlier wins: a decimal comma in each cell splits as evenly as the rest.
const SEPARATORS: [u8; 4] = *b"\t;|,";

/// The rows and their separator. The training file's is `familiar`.
pub fn split(
    text: Text,
    settings: &Settings,
    familiar: Option<u8>,
    wanted: &WantedNames,
) -> io::Result<(Box<dyn RowStream>, u8)> {
    let announced = announced(&text.sample);
    let trial = SplitTrial { text: &text, first_line: settings.header_row.unwrap_or(0), wanted };
    let given = settings.separator.or(announced);
    let candidates = match given {
        Some(given) => vec![given],
        None => [&SEPARATORS, familiar.as_slice()].concat(),
    };
    let (mut separator, fit) = trial.best(candidates);
    let mut runs = None;
    if given.is_none_or(|given| given == b' ') {
        let alignment = Alignment::find(&text.sample, trial.first_line);
        let spaced = trial.fit(&mut Spaced::new(trial.bytes(), alignment.clone()));
        if separator == b' ' || spaced.beats(&fit, alignment.is_some()) {
            // Where one space is the separator, two stand around an empty cell.
            let single = trial.delimited(b' ');
            let is_single = single.has_full_row && single.alike + usize::from(separator == b' ') > spaced.alike;
            (separator, runs) = (b' ', (!is_single).then_some(alignment));
        }
    }
    let mut rows: Box<dyn RowStream> = match runs {
        Some(alignment) => Box::new(Spaced::new(text.bytes, alignment)),
        None => Box::new(Delimited::new(text.bytes, separator)),
    };
    if announced.is_some() {
        rows.next_row()?;
    }
    Ok((rows, separator))
}

/// The separator that a first line such as `sep=;` names.
fn announced(sample: &str) -> Option<u8> {
    let line = first_line(sample.as_bytes());
    match line.strip_prefix(b"\"").unwrap_or(line) {
        [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', separator] => Some(*separator),
        [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', separator, b'"'] => Some(*separator),
        _ => None,
    }
}

/// How a way of splitting lays bare the wanted names. Greater is better.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct NamesFound {
    /// The most of them in one row.
    count: usize,
    /// Whether that row has the usual width.
    in_usual_row: bool,
}

/// How well one way of splitting suits the sample.
#[derive(Default)]
struct SplitFit {
    names: NamesFound,
    width: usize,
    /// The rows of the usual width, and the numbers and dates in them.
    alike: usize,
    values: usize,
    /// Whether one of those rows has no empty cell, and whether one is all names.
    has_full_row: bool,
    has_header: bool,
}

impl SplitFit {
    /// Whether spaces, whose fit this is, are the separator. They also stand within cells, so they must do better.
    fn beats(&self, other: &Self, is_aligned: bool) -> bool {
        if self.width < 2 || other.names.count > self.names.count || (other.has_header && other.width > 1) {
            return false;
        } else if other.width < 2 && (other.names != self.names || is_aligned && other.values == 0) {
            return self.names >= other.names;
        }
        if self.has_header {
            self.values + usize::from(is_aligned && self.values > 0) > other.values
        } else {
            self.values > 2 * other.values && self.values > self.alike
        }
    }
}

struct SplitTrial<'a> {
    text: &'a Text,
    /// Lines above this one are no part of the table.
    first_line: u64,
    wanted: &'a WantedNames,
}

impl SplitTrial<'_> {
    fn bytes(&self) -> Box<dyn Read> {
        Box::new(Cursor::new(self.text.sample.clone()))
    }

    /// Judges by the wanted names that a separator lays bare, and then by the rows that it splits alike.
    fn best(&self, separators: Vec<u8>) -> (u8, SplitFit) {
        // Where nothing splits, the comma is as good as any.
        let merit = |(separator, fit): &(u8, SplitFit)| {
            Reverse((fit.names, if fit.width > 1 { 2 * fit.alike } else { usize::from(*separator == b',') }))
        };
        let fits = separators.into_iter().map(|separator| (separator, self.delimited(separator)));
        fits.min_by_key(merit).unwrap_or_default()
    }

    fn delimited(&self, separator: u8) -> SplitFit {
        let mut rows = Delimited::new(self.bytes(), separator);
        match self.fit(&mut rows) {
            // The header is past the limit, which reading it will say.
            SplitFit { alike: 0, .. } if rows.is_too_wide() => {
                SplitFit { names: NamesFound { count: usize::MAX, in_usual_row: true }, ..SplitFit::default() }
            }
            fit => fit,
        }
    }

    fn fit(&self, source: &mut dyn RowStream) -> SplitFit {
        let (mut rows, mut comments) = (Vec::new(), Vec::new());
        while rows.len() < SAMPLE_ROWS {
            let Ok(Some(row)) = source.next_row() else {
                rows.truncate(rows.len() - usize::from(self.text.is_longer && rows.len() > 1));
                break;
            };
            if row.place.line >= self.first_line && !row.is_blank() {
                if is_marked(&row) { &mut comments } else { &mut rows }.push(row);
            }
        }
        if rows.is_empty() {
            rows.append(&mut comments);
        }
        let values_in = |row: &Row| row.filled().filter(|&(_, cell)| !is_word(cell)).count();
        let mut width = commonest(rows.iter().map(Row::width));
        if width == 1 {
            // Titles and notes may outnumber the rows of a short table.
            let with_values = rows.iter().filter(|row| values_in(row) > 0).map(Row::width);
            width = if with_values.clone().count() > 1 { commonest(with_values) } else { 1 };
        }
        let usual = || rows.iter().filter(|row| row.width() == width);
        let is_name = |cell: Cell| is_word(cell) && cell.text().contains(char::is_alphabetic);
        let names = rows
            .iter()
            .chain(&comments)
            .map(|row| NamesFound { count: self.wanted.found_in(row), in_usual_row: row.width() == width });
        let mut headers = rows.iter().chain(comments.last()).filter(|row| row.width() == width);
        let has_row_names = header_over_row_names(&rows.iter().collect::<Vec<_>>()).is_some();
        SplitFit {
            names: names.max().unwrap_or_default(),
            width,
            alike: usual().count(),
            values: usual().map(values_in).sum(),
            has_full_row: usual().any(|row| row.filled().count() == width),
            has_header: has_row_names || headers.any(|row| row.filled().all(|(_, cell)| is_name(cell))),
        }
    }
}
