//! The table within text or a sheet: its header, and its rows without the titles, comments, units, totals and notes.

pub mod header;
mod lookahead;
mod names;
pub mod shape;
mod stack;
mod top;
pub mod wanted;

use std::collections::VecDeque;
use std::io;

use featsmith::model::Note;
use featsmith::model::describe::counted;

use self::lookahead::Lookahead;
use self::shape::TableShape;
use self::stack::Stack;
use self::top::{FirstRows, Top};
use self::wanted::WantedNames;
use crate::cells::is_word;
use crate::cells::missing::MissingMarkers;
use crate::cells::words::is_total;
use crate::place::{Occurrences, Place};
use crate::rows::cell::Cell;
use crate::rows::heading::Heading;
use crate::rows::row::Row;
use crate::rows::stream::RowStream;
use crate::settings::Settings;
use crate::training::TrainingFile;

/// The names that the first rows of a sheet give its columns. There are none if it has no header.
pub fn column_names(rows: &[Row], wanted: &WantedNames) -> Vec<String> {
    if rows.is_empty() {
        return Vec::new();
    }
    let first_rows = FirstRows { sample: rows.iter().collect(), markers: MissingMarkers::default(), separator: None };
    let headings = first_rows.with_header(false, wanted).map(|top| top.headings).unwrap_or_default();
    headings.into_iter().map(|heading| heading.name).collect()
}

/// The data rows of one table, out of a stream of all the rows of its file or sheet.
pub struct Frame {
    rows: Lookahead,
    shape: TableShape,
    /// Empty where the file has none.
    header: Row,
    /// The header's cells, with any empty ones at its end.
    width: usize,
    /// Those up to the last column.
    named: usize,
    /// Rows of bare separators that are still to be given.
    blank_rows: Occurrences<u64>,
    /// The last row that was given.
    last: Place,
    /// Whether a row before the last began with a word such as `Total`, which makes that word data.
    total_is_data: bool,
    /// The rows up to this line are known to have data after them.
    goes_on_to: u64,
    /// The comments and repeats of the header among the rows.
    skipped: Occurrences<u64>,
    /// The rows with cells beyond the last column.
    remarks: Occurrences<u64>,
    notes: Vec<Note>,
}

impl Frame {
    /// Finds the columns. A sheet has no `separator`.
    pub fn open(
        rows: Box<dyn RowStream>,
        separator: Option<char>,
        settings: &Settings,
        training: &TrainingFile,
        wanted: &WantedNames,
    ) -> io::Result<(Self, Vec<Heading>)> {
        let mut rows = Lookahead { rows: Stack::open(rows, settings.header_row, wanted)?, ahead: VecDeque::new() };
        rows.sample()?;
        let is_text_with_header = separator.is_some() && !settings.no_header;
        let row_names = if is_text_with_header { rows.align_header() } else { None };
        let sample: Vec<&Row> = rows.ahead.iter().filter(|row| !row.is_blank()).collect();
        if sample.is_empty() {
            let below = settings.header_row.map(|line| format!(" from line {line} on")).unwrap_or_default();
            return Err(io::Error::other(format!("it is empty{below}")));
        }
        let first_rows = FirstRows { sample, markers: training.markers(settings), separator };
        let is_like_training = training.headerless.is_some()
            && settings.header_row.is_none()
            && first_rows.sample.iter().all(|row| wanted.found_in(row) == 0);
        let top = if settings.no_header || is_like_training {
            first_rows.without_header(training.headerless)?
        } else {
            first_rows.with_header(settings.header_row.is_some(), wanted)?
        };
        let Top { header, headings, width, shape, end, mut notes } = top;
        notes.extend(row_names);

        rows.ahead.retain(|row| row.place.line > end);
        let frame = Self {
            rows,
            shape,
            header,
            width,
            named: headings.last().map_or(0, |last| last.position + 1),
            blank_rows: Occurrences::default(),
            last: Place { line: end, row: 0 },
            total_is_data: false,
            goes_on_to: 0,
            skipped: Occurrences::default(),
            remarks: Occurrences::default(),
            notes,
        };
        Ok((frame, headings))
    }

    /// The line of the column names, if the file has any.
    pub fn header_line(&self) -> Option<u64> {
        if self.header.is_blank() { None } else { Some(self.header.place.line) }
    }

    fn repeats_header(&self, row: &Row) -> bool {
        row.get(0) == self.header.get(0)
            && self.shape.has_values()
            && row.filled().eq(self.header.filled())
            && (!self.shape.is_data(row) || is_word(row.get(0)))
    }

    /// Passes over blank rows and comments, and says whether any other follows. Full rows of bare separators are
    /// counted as rows of missing values.
    fn skip_blanks(&mut self) -> io::Result<bool> {
        while let Some(row) = self.rows.pull()? {
            if row.is_blank() {
                if row.width() >= self.width && (self.width > 1 || row.get(0) == Cell::EMPTY) {
                    self.blank_rows.add(row.place.line);
                }
            } else if self.shape.is_comment(&row) || self.repeats_header(&row) {
                self.skipped.add(row.place.line);
            } else {
                self.rows.ahead.push_front(row);
                return Ok(true);
            }
        }
        // One such row is a row of missing values, as pandas writes it. Several at the end are a sheet's unused rows.
        if self.blank_rows.count > 1 && self.last.row > 0 {
            self.blank_rows.count = 0;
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
            if is_total {
                self.notes.push(Note::remark(format!(
                    "line {line} begins with a word for totals, but rows follow it, so it was read as data"
                )));
            }
            return Ok(());
        }
        let more = self.rows.ahead.iter().skip(1).filter(|row| !row.is_blank()).count();
        let text = self.rows.ahead[0].excerpt();
        self.notes.push(Note::remark(match (is_total, more) {
            (true, 0) => format!("left out line {line}, which holds totals"),
            (true, _) => format!("left out line {line}, which holds totals, and {} under it", counted(more, "line")),
            _ => format!("skipped {} of notes under the table, from line {line}: {text}", counted(more + 1, "line")),
        }));
        self.blank_rows.count = 0;
        self.rows.ahead.clear();
        Ok(())
    }
}

impl RowStream for Frame {
    fn next_row(&mut self) -> io::Result<Option<Row>> {
        if self.blank_rows.count == 0 && self.skip_blanks()? {
            self.skip_end()?;
        }
        if self.blank_rows.count > 0 {
            let mut row = Row::default();
            row.place.line = self.blank_rows.first;
            self.blank_rows.count -= 1;
            self.blank_rows.first += 1;
            self.last.row += 1;
            return Ok(Some(row));
        }
        let Some(row) = self.rows.ahead.pop_front() else { return Ok(None) };
        self.last = Place { line: row.place.line, row: self.last.row + 1 };
        if self.shape.is_complete(&row) {
            if (self.named..row.width()).any(|position| !row.get(position).is_blank()) {
                self.remarks.add(row.place.line);
            }
            return Ok(Some(row));
        }
        let hint = if row.width() < self.named {
            "the row is cut short, or is a note that should be removed"
        } else {
            "put quotes around a cell that holds the separator, or see --separator and --header-row"
        };
        let place = self.last;
        let cells = counted(row.width(), "cell");
        let named = self.named;
        Err(io::Error::other(format!("{place}: it has {cells} where the table has {named}; {hint}")))
    }

    fn take_notes(&mut self) -> Vec<Note> {
        if let Occurrences { count: count @ 1.., first } = std::mem::take(&mut self.skipped) {
            let lines = counted(count, "line");
            let text = format!("skipped {lines} of comments or repeated names among the rows, from line {first}");
            self.notes.push(Note::remark(text));
        }
        if let Occurrences { count: count @ 1.., first } = std::mem::take(&mut self.remarks) {
            let rows = counted(count, "row");
            self.notes
                .push(Note::remark(format!("left out a remark after the last column of {rows}, from line {first}")));
        }
        self.notes.extend(self.rows.rows.take_notes());
        std::mem::take(&mut self.notes)
    }
}
