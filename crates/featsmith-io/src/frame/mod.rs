//! The table within text or a sheet: its header, and its rows without the titles, comments, units, totals and notes.

mod header;
mod shape;
mod top;

use std::collections::VecDeque;
use std::io;

use featsmith::model::Note;
use featsmith::model::describe::counted;

pub use self::header::{Wanted, commonest};
use self::shape::Shape;
pub use self::shape::is_marked;
use self::top::{Survey, Top};
use crate::cells::words::is_total;
use crate::error::quoted;
use crate::formats::{Heading, Rows};
use crate::settings::Memory;
use crate::{Cell, Layout, Place, Row, Settings, limits};

/// Rows that are looked at to find the header, comments apart.
pub const SAMPLE_ROWS: usize = 100;
/// Rows of comments above a table, or of notes under it, that are held to see where they end.
const MARGIN_ROWS: usize = 10_000;

/// Raw rows, some of which were read ahead.
struct Lookahead {
    rows: Box<dyn Rows>,
    ahead: VecDeque<Row>,
}

impl Lookahead {
    fn pull(&mut self) -> io::Result<Option<Row>> {
        self.ahead.pop_front().map_or_else(|| self.rows.next_row(), |row| Ok(Some(row)))
    }

    /// Reads the first rows from a line on.
    fn sample(&mut self, first_line: u64) -> io::Result<()> {
        let (mut bytes, mut unmarked) = (0, 0);
        while unmarked < SAMPLE_ROWS
            && self.ahead.len() < MARGIN_ROWS
            && bytes < 2 * limits::ROW_BYTES
            && let Some(row) = self.rows.next_row()?
        {
            if row.place.line >= first_line && !(unmarked == 0 && row.is_blank()) {
                (bytes, unmarked) = (bytes + row.bytes(), unmarked + usize::from(!is_marked(&row)));
                self.ahead.push_back(row);
            }
        }
        Ok(())
    }

    /// The line of the first row after the next that shows the table to go on. With `None`, all the rest is ahead.
    fn next_data(&mut self, shape: &Shape) -> io::Result<Option<u64>> {
        let (mut position, mut bytes) = (1, 0);
        loop {
            if position == self.ahead.len() {
                self.ahead.extend(self.rows.next_row()?);
            }
            let Some(row) = self.ahead.get(position) else { return Ok(None) };
            (position, bytes) = (position + 1, bytes + row.bytes());
            if (shape.is_data(row) && !shape.is_comment(row)) || position > MARGIN_ROWS || bytes > limits::ROW_BYTES {
                return Ok(Some(row.place.line));
            }
        }
    }
}

/// A row's text for a message.
fn excerpt(row: &Row) -> String {
    quoted(&row.filled().take(20).map(|(_, cell)| cell.text()).collect::<Vec<_>>().join(" "))
}

pub struct Frame {
    rows: Lookahead,
    shape: Shape,
    /// Empty where the file has none.
    header: Row,
    /// The header's cells, with any empty ones at its end.
    width: usize,
    /// Those up to the last column.
    named: usize,
    /// Rows of bare separators that are still to be given, and the line of the next.
    blank_rows: (u64, u64),
    /// The last row that was given.
    last: Place,
    /// Whether a row before the last began with a word such as `Total`, which makes that word data.
    total_is_data: bool,
    /// The rows up to this line are known to have data after them.
    goes_on_to: u64,
    /// The comments and repeats of the header among the rows, and the line of the first.
    skipped: (u64, u64),
    notes: Vec<Note>,
}

impl Frame {
    /// Finds the columns, and adds the header's line to the layout.
    pub fn open(
        rows: Box<dyn Rows>,
        layout: &mut Layout,
        (settings, memory): (&Settings, &Memory),
        wanted: &Wanted,
    ) -> io::Result<(Self, Vec<Heading>)> {
        let mut rows = Lookahead { rows, ahead: VecDeque::new() };
        rows.sample(settings.header_row.unwrap_or(0))?;
        let sample: Vec<&Row> = rows.ahead.iter().filter(|row| !row.is_blank()).collect();
        if sample.is_empty() {
            let below = settings.header_row.map(|line| format!(" from line {line} on")).unwrap_or_default();
            return Err(io::Error::other(format!("it is empty{below}")));
        }
        let survey = Survey { sample, gaps: memory.gaps(settings), separator: layout.separator };
        let is_like_training = memory.headerless.is_some()
            && settings.header_row.is_none()
            && survey.sample.iter().all(|row| wanted.found_in(row) == 0);
        let top = match settings.no_header || is_like_training {
            true => survey.without_header(memory.headerless)?,
            false => survey.with_header(settings.header_row.is_some(), wanted)?,
        };
        let Top { header, headings, width, shape, end, notes } = top;
        layout.header_row = (!header.is_blank()).then_some(header.place.line);
        rows.ahead.retain(|row| row.place.line > end);
        let frame = Self {
            rows,
            shape,
            header,
            width,
            named: headings.last().map_or(0, |last| last.position + 1),
            blank_rows: (0, 0),
            last: Place { line: end, row: 0 },
            total_is_data: false,
            goes_on_to: 0,
            skipped: (0, 0),
            notes,
        };
        Ok((frame, headings))
    }

    fn repeats_header(&self, row: &Row) -> bool {
        row.get(0) == self.header.get(0)
            && self.shape.has_values()
            && row.filled().eq(self.header.filled())
            && !self.shape.is_data(row)
    }

    /// Passes over blank rows and comments, and says whether any other follows. Full rows of bare separators are
    /// counted as gaps.
    fn skip_blanks(&mut self) -> io::Result<bool> {
        while let Some(row) = self.rows.pull()? {
            let count = |(count, first): (u64, u64)| (count + 1, if count == 0 { row.place.line } else { first });
            if row.is_blank() {
                if row.width() >= self.width && (self.width > 1 || row.get(0) == Cell::EMPTY) {
                    self.blank_rows = count(self.blank_rows);
                }
            } else if self.shape.is_comment(&row) || self.repeats_header(&row) {
                self.skipped = count(self.skipped);
            } else {
                self.rows.ahead.push_front(row);
                return Ok(true);
            }
        }
        // One such row is a row of missing values, as pandas writes it. Several at the end are a sheet's unused rows.
        if self.blank_rows.0 > 1 && self.last.row > 0 {
            self.blank_rows.0 = 0;
        }
        Ok(false)
    }

    /// Leaves out the rest of the file if it is totals or notes.
    fn skip_end(&mut self) -> io::Result<()> {
        let row = &self.rows.ahead[0];
        let line = row.place.line;
        let first = row.filled().next();
        let is_total = !self.total_is_data && matches!(first, Some((_, Cell::Text(text))) if is_total(text));
        self.total_is_data |= is_total;
        let may_end = line >= self.goes_on_to && self.last.row > u64::from(is_total);
        if !may_end || !(is_total || self.shape.starts_notes(row, line > self.last.line + 1)) {
            return Ok(());
        } else if let Some(data) = self.rows.next_data(&self.shape)? {
            self.goes_on_to = data;
            let doubt =
                format!("line {line} begins with a word for totals, but rows follow it, so it was read as data");
            self.notes.extend(is_total.then(|| Note::remark(doubt)));
            return Ok(());
        }
        let more = self.rows.ahead.iter().skip(1).filter(|row| !row.is_blank()).count();
        let text = excerpt(&self.rows.ahead[0]);
        self.notes.push(Note::remark(match (is_total, more) {
            (true, 0) => format!("left out line {line}, which holds totals"),
            (true, _) => format!("left out line {line}, which holds totals, and {} under it", counted(more, "line")),
            _ => format!("skipped {} of notes under the table, from line {line}: {text}", counted(more + 1, "line")),
        }));
        self.blank_rows.0 = 0;
        self.rows.ahead.clear();
        Ok(())
    }
}

impl Rows for Frame {
    fn next_row(&mut self) -> io::Result<Option<Row>> {
        if self.blank_rows.0 == 0 && self.skip_blanks()? {
            self.skip_end()?;
        }
        if let (count @ 1.., line) = self.blank_rows {
            self.blank_rows = (count - 1, line + 1);
            self.last.row += 1;
            let mut row = Row::default();
            row.place.line = line;
            return Ok(Some(row));
        }
        let Some(row) = self.rows.ahead.pop_front() else { return Ok(None) };
        self.last = Place { line: row.place.line, row: self.last.row + 1 };
        if self.shape.is_complete(&row) {
            return Ok(Some(row));
        }
        let hint = match row.width() < self.named {
            true => "the row is cut short, or is a note that should be removed",
            false => "put quotes around a cell that holds the separator, or see --separator and --header-row",
        };
        let (place, cells, named) = (self.last, counted(row.width(), "cell"), self.named);
        Err(io::Error::other(format!("{place}: it has {cells} where the table has {named}; {hint}")))
    }

    fn take_notes(&mut self) -> Vec<Note> {
        if let (count @ 1.., first) = std::mem::take(&mut self.skipped) {
            let lines = counted(count as usize, "line");
            let text = format!("skipped {lines} of comments or repeated names among the rows, from line {first}");
            self.notes.push(Note::remark(text));
        }
        std::mem::take(&mut self.notes)
    }
}
