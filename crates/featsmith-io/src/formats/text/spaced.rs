//! Text whose cells stand between runs of spaces.
//!
//! Where the cells line up, their places also tell an empty cell, and a space within a cell from one between two.

use std::borrow::Cow;
use std::io::{self, Read};
use std::ops::Range;

use super::lines::{Lines, too_wide};
use crate::cells::words::COMMENT_MARKS;
use crate::limits;
use crate::rows::cell::Cell;
use crate::rows::row::Row;
use crate::rows::stream::{RowStream, SAMPLE_ROWS};

/// Text between spaces, or between quotes.
struct Token {
    /// Where it stands in the line, in bytes and in characters.
    bytes: Range<usize>,
    place: Range<usize>,
}

/// A web page pads with no-break spaces. One alone stands within a cell, as between thousands.
fn with_plain_spaces(line: &str) -> Cow<'_, str> {
    if line.contains("\u{a0}\u{a0}") { line.replace('\u{a0}', " ").into() } else { line.into() }
}

fn tokens(line: &str) -> Vec<Token> {
    let is_space = |c: char| c == ' ' || c == '\t';
    let mut tokens = Vec::new();
    let mut end = 0;
    let mut place = 0;
    // A quote that does not close is not looked for again, which would take quadratic time.
    let mut has_quotes = true;
    while let Some(spaces) = line[end..].find(|c| !is_space(c))
        && tokens.len() <= limits::COLUMNS
    {
        let start = end + spaces;
        let rest = &line[end + spaces..];
        let mut quoted = 0;
        if has_quotes && rest.starts_with('"') {
            let closes = |&at: &usize| at > 0 && !rest[at + 1..].starts_with(|c| !is_space(c));
            quoted = rest.match_indices('"').map(|(at, _)| at).find(closes).unwrap_or(0);
            has_quotes = quoted > 0;
        }
        end = start + rest[quoted..].find(is_space).map_or(rest.len(), |length| quoted + length);
        let first = place + spaces;
        place = first + line[start..end].chars().count();
        tokens.push(Token { bytes: start..end, place: first..place });
    }
    tokens
}

/// Characters in a row that some line of a block fills.
struct Stretch {
    place: Range<usize>,
    /// Whether the block's first line has a token here, and whether any other has.
    has_name: bool,
    has_values: bool,
}

impl Stretch {
    fn is_column(&self) -> bool {
        self.has_name && self.has_values
    }

    /// Takes in a stretch that starts no earlier.
    fn absorb(&mut self, next: &Self) {
        self.place.end = self.place.end.max(next.place.end);
        self.has_name |= next.has_name;
        self.has_values |= next.has_values;
    }
}

/// The stretches that the tokens of these lines fill, from left to right.
fn stretches(block: &[(&str, Vec<Token>)]) -> Vec<Stretch> {
    let mut stretches = Vec::new();
    for (line, (_, tokens)) in block.iter().enumerate() {
        for token in tokens {
            stretches.push(Stretch { place: token.place.clone(), has_name: line == 0, has_values: line > 0 });
        }
    }
    stretches.sort_by_key(|stretch| stretch.place.start);
    join_where(&mut stretches, |last, next| next.place.start <= last.place.end);
    // One space away from a stretch that lacks a name or values, its cell goes on.
    join_where(&mut stretches, |last, next| {
        next.place.start == last.place.end + 1 && !(last.is_column() && next.is_column())
    });
    stretches
}

fn join_where(stretches: &mut Vec<Stretch>, are_one: impl Fn(&Stretch, &Stretch) -> bool) {
    stretches.dedup_by(|next, last| {
        let is_joined = are_one(last, next);
        if is_joined {
            last.absorb(next);
        }
        is_joined
    });
}

/// The places of columns that line up.
#[derive(Clone)]
pub struct Alignment {
    columns: Vec<Range<usize>>,
    /// Whether some cell has a space in it, so that a line's count of tokens says nothing.
    has_phrases: bool,
}

impl Alignment {
    /// Finds the columns in the longest block of lines, from the first to the last that has a run of spaces.
    pub fn find(sample: &str, first_line: u64) -> Option<Self> {
        let sample = sample.replace("\r\n", "\n");
        let lines: Vec<Cow<str>> =
            sample.split(['\r', '\n']).map(with_plain_spaces).skip(first_line.saturating_sub(1) as usize).collect();
        let blocks = lines.split(|line| line.trim().is_empty() || line.trim_start().starts_with(COMMENT_MARKS));
        let block = blocks.max_by_key(|block| block.len())?;
        let is_padded = |line: &Cow<str>| line.trim_end().contains("  ") && !line.contains('\t');
        let block = &block[block.iter().position(is_padded)?..=block.iter().rposition(is_padded)?];
        let block: Vec<(&str, Vec<Token>)> =
            block.iter().take(SAMPLE_ROWS).map(|line| (&**line, tokens(line))).collect();

        let columns = stretches(&block).into_iter().map(|stretch| stretch.place).collect();
        let mut alignment = Self { columns, has_phrases: false };
        for (line, tokens) in &block {
            for cell in
                alignment.cells(tokens)?.into_iter().map(|cell| &line[cell]).filter(|cell| !cell.starts_with('"'))
            {
                // Two numbers in one cell, or a wide gap, show that the columns do not line up after all.
                let numbers = cell.split(' ').filter(|word| word.parse::<f64>().is_ok()).count();
                if numbers >= 2 || cell.contains("  ") || cell.contains('\t') {
                    return None;
                }
                alignment.has_phrases |= cell.contains(' ');
            }
        }
        (alignment.columns.len() > 1 && block.len() > 1).then_some(alignment)
    }

    /// The bytes of each cell, if every token stands in one column or goes on from the token before it.
    fn cells(&self, tokens: &[Token]) -> Option<Vec<Range<usize>>> {
        let mut cells = vec![0..0; self.columns.len()];
        let mut last = None;
        for Token { bytes, place } in tokens {
            let first = self.columns.partition_point(|column| column.end <= place.start);
            let column = match self.columns.partition_point(|column| column.start < place.end) - first {
                0 => last.filter(|&last: &usize| cells[last].end + 1 == bytes.start)?,
                1 => first,
                _ => return None,
            };
            cells[column] = if last == Some(column) { cells[column].start..bytes.end } else { bytes.clone() };
            last = Some(column);
        }
        Some(cells)
    }
}

pub struct Spaced {
    lines: Lines,
    alignment: Option<Alignment>,
}

impl Spaced {
    pub fn new(bytes: Box<dyn Read>, alignment: Option<Alignment>) -> Self {
        Self { lines: Lines::new(bytes), alignment }
    }
}

impl RowStream for Spaced {
    fn next_row(&mut self) -> io::Result<Option<Row>> {
        let Some((line, text)) = self.lines.next_line()? else { return Ok(None) };
        let text = with_plain_spaces(&text);
        let mut tokens = tokens(&text);
        if tokens.len() > limits::COLUMNS {
            return Err(too_wide(line));
        }
        let is_comment =
            tokens.first().is_some_and(|mark| text[mark.bytes.clone()].strip_prefix(COMMENT_MARKS) == Some(""));
        if is_comment && tokens.len() > 1 {
            // The mark is no cell, so that the names in `# a b` stand over their columns.
            tokens[1].bytes.start = tokens[0].bytes.start;
            tokens.remove(0);
        }
        let is_needed = |alignment: &Alignment| alignment.has_phrases || alignment.columns.len() != tokens.len();
        let cells = match &self.alignment {
            Some(alignment) if !is_comment && !tokens.is_empty() && is_needed(alignment) => alignment.cells(&tokens),
            _ => None,
        };
        let mut row = Row::default();
        for cell in cells.unwrap_or_else(|| tokens.into_iter().map(|token| token.bytes).collect()) {
            match text[cell.clone()].strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
                Some(inner) => row.push(Cell::Text(&inner.replace("\"\"", "\""))),
                None => row.push(Cell::Text(&text[cell])),
            }
        }
        row.place.line = line;
        Ok(Some(row))
    }
}
