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
    let (mut tokens, mut end, mut place) = (Vec::new(), 0, 0);
    // A quote that does not close is not looked for again, which would take quadratic time.
    let mut has_quotes = true;
    while let Some(spaces) = line[end..].find(|c| !is_space(c))
        && tokens.len() <= limits::COLUMNS
    {
        let (start, rest) = (end + spaces, &line[end + spaces..]);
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

        let mut places: Vec<(Range<usize>, bool)> = Vec::new();
        for (line, (_, tokens)) in block.iter().enumerate() {
            places.extend(tokens.iter().map(|token| (token.place.clone(), line == 0)));
        }
        places.sort_by_key(|(place, _)| place.start);
        // Each stretch that some line fills, and whether the first line and any other do.
        let mut stretches: Vec<(Range<usize>, bool, bool)> = Vec::new();
        for (place, is_first) in places {
            match stretches.last_mut().filter(|last| place.start <= last.0.end) {
                Some(last) => *last = (last.0.start..last.0.end.max(place.end), last.1 | is_first, last.2 | !is_first),
                None => stretches.push((place, is_first, !is_first)),
            }
        }
        // A column has both a name and values. One space away from a stretch that lacks either, its cell goes on.
        stretches.dedup_by(|next, last| {
            let goes_on = next.0.start == last.0.end + 1 && !(last.1 && last.2 && next.1 && next.2);
            if goes_on {
                *last = (last.0.start..next.0.end, last.1 | next.1, last.2 | next.2);
            }
            goes_on
        });
        let mut alignment =
            Self { columns: stretches.into_iter().map(|stretch| stretch.0).collect(), has_phrases: false };
        for (line, tokens) in &block {
            for cell in
                alignment.cells(tokens)?.into_iter().map(|cell| &line[cell]).filter(|cell| !cell.starts_with('"'))
            {
                // Two numbers in one cell, or a wide gap, show that the columns do not line up after all.
                let numbers = cell.split(' ').filter(|word| word.parse::<f64>().is_ok()).count();
                (numbers < 2 && !cell.contains("  ") && !cell.contains('\t')).then_some(())?;
                alignment.has_phrases |= cell.contains(' ');
            }
        }
        (alignment.columns.len() > 1 && block.len() > 1).then_some(alignment)
    }

    /// The bytes of each cell, if every token stands in one column or goes on from the token before it.
    fn cells(&self, tokens: &[Token]) -> Option<Vec<Range<usize>>> {
        let (mut cells, mut last) = (vec![0..0; self.columns.len()], None);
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
        let is_needed = |alignment: &&Alignment| alignment.has_phrases || alignment.columns.len() != tokens.len();
        let alignment = self.alignment.as_ref().filter(is_needed).filter(|_| !is_comment && !tokens.is_empty());
        let cells = alignment.and_then(|alignment| alignment.cells(&tokens));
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
