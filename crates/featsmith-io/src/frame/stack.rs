//! Tables that stand below each other in one file or sheet, of which one is read.

use std::collections::VecDeque;
use std::io;
use std::ops::Range;

use featsmith::model::Note;

use super::shape::{is_marked, is_year};
use super::wanted::WantedNames;
use crate::cells::missing::MissingMarkers;
use crate::cells::{is_word, number, words};
use crate::limits;
use crate::message::at_line;
use crate::rows::cell::Cell;
use crate::rows::row::Row;
use crate::rows::stream::{RowStream, SAMPLE_ROWS};

/// Rows of comments above a table, or of notes under it, that are held to see where they end.
pub const MARGIN_ROWS: usize = 10_000;
/// Rows among which the table is chosen, beyond those up to the wanted names.
const CHOICE_ROWS: usize = 1000;
/// Rows of notes, titles and names that may stand between the data of two tables.
const ROWS_BETWEEN: usize = 40;
/// A shorter table before a larger one is taken for a preamble.
const LEAST_ROWS: usize = 10;

/// Where one table ends and another begins, as positions among the rows ahead.
struct Break {
    /// The first row that is not of the table above.
    start: usize,
    header: usize,
    /// Whether the table above has the same names.
    is_repeat: bool,
    has_title: bool,
}

impl Break {
    /// Whether the same table goes on, as on a new page.
    fn goes_on(&self) -> bool {
        self.is_repeat && !self.has_title
    }
}

/// The rows of one table, with whatever stands above and below it.
pub struct Stack {
    rows: Box<dyn RowStream>,
    ahead: VecDeque<Row>,
    /// The rows at the table's top that may be its header.
    headers: Vec<Row>,
    /// Whether the user named the table by its line.
    is_picked: bool,
    has_ended: bool,
    notes: Vec<Note>,
}

impl Stack {
    /// Goes to the table whose header is on the line given. Otherwise it is the first with the most wanted columns,
    /// unless that is far smaller than another such.
    pub fn open(rows: Box<dyn RowStream>, header_line: Option<u64>, wanted: &WantedNames) -> io::Result<Self> {
        let mut stack = Self {
            rows,
            ahead: VecDeque::new(),
            headers: Vec::new(),
            is_picked: header_line.is_some(),
            has_ended: false,
            notes: Vec::new(),
        };
        stack.read_start(header_line.unwrap_or(0), wanted)?;
        let start = if stack.is_picked { 0 } else { stack.choose(wanted) };
        if start > 0 {
            let line = stack.ahead[start].place.line;
            let note = format!("skipped what stands above line {line} as another table; --header-row picks a table");
            stack.notes.push(Note::remark(note));
            stack.ahead.drain(..start);
        }
        stack.headers = stack.headers_from(0);
        Ok(stack)
    }

    fn read_start(&mut self, first_line: u64, wanted: &WantedNames) -> io::Result<()> {
        let mut bytes = 0;
        let mut count = if wanted.count() == 0 { CHOICE_ROWS } else { MARGIN_ROWS };
        while self.ahead.len() < count
            && bytes < limits::ROW_BYTES
            && let Some(row) = self.rows.next_row()?
        {
            if row.place.line < first_line {
                continue;
            }
            if count == MARGIN_ROWS && wanted.found_in(&row) == wanted.count() {
                count = self.ahead.len() + CHOICE_ROWS;
            }
            bytes += row.bytes();
            self.ahead.push_back(row);
        }
        Ok(())
    }

    /// The position at which the chosen table starts.
    fn choose(&self, wanted: &WantedNames) -> usize {
        let mut tables = self.tables();
        if tables.len() == 1 {
            return 0;
        }
        let rows = |table: &Range<usize>| self.ahead.range(table.clone());
        let found = |table: &Range<usize>| rows(table).take(SAMPLE_ROWS).map(|row| wanted.found_in(row)).max();
        let most_found = tables.iter().filter_map(found).max();
        tables.retain(|table| found(table) == most_found);

        let cells = |table: &Range<usize>| rows(table).map(|row| row.filled().count()).sum::<usize>();
        let most_cells = tables.iter().map(cells).max().unwrap_or(0);
        let is_large = |table: &&Range<usize>| {
            cells(table) == most_cells || (table.len() >= LEAST_ROWS && 2 * cells(table) >= most_cells)
        };
        tables.iter().find(is_large).map_or(0, |table| table.start)
    }

    /// The positions of each table among the rows ahead. Those with the same names count as one.
    fn tables(&self) -> Vec<Range<usize>> {
        let (mut tables, mut start) = (Vec::new(), 0);
        let mut headers = self.headers_from(0);
        for last in 0..self.ahead.len() {
            if let Some(next) = self.break_after(last, &headers)
                && !next.is_repeat
            {
                tables.push(start..next.start);
                start = next.start;
                headers = self.headers_from(start);
            }
        }
        tables.push(start..self.ahead.len());
        tables
    }

    /// The first few rows of names from a position on, up to the end of the first block of data under them.
    fn headers_from(&self, start: usize) -> Vec<Row> {
        let mut headers = Vec::new();
        for row in self.ahead.range(start..).filter(|row| !is_marked(row)).take(SAMPLE_ROWS) {
            if is_names(row, None) && headers.len() < ROWS_BETWEEN {
                headers.push(row.clone());
            } else if is_data(row) && !headers.is_empty() {
                break;
            }
        }
        headers
    }

    fn follows_directly(&self, position: usize) -> bool {
        self.ahead[position - 1].place.line + 1 == self.ahead[position].place.line
    }

    /// Whether nothing sets this row off from the one before it.
    fn runs_on(&self, position: usize) -> bool {
        self.follows_directly(position) && has_cells(&self.ahead[position])
    }

    /// The break that follows the row at `last`, if that is the last data of a table with these headers.
    fn break_after(&self, last: usize, headers: &[Row]) -> Option<Break> {
        let above = &self.ahead[last];
        if last + 1 == self.ahead.len() || self.runs_on(last + 1) || !is_data(above) || is_names(above, None) {
            return None;
        }
        let start = last + 1;
        let is_header = |position: usize| is_names(&self.ahead[position], Some(above));
        let is_next_data = |position: usize| is_data(&self.ahead[position]) && !is_header(position);
        let data = (start..self.ahead.len()).take(ROWS_BETWEEN).find(|&position| is_next_data(position))?;
        let last_names = (start..data).rev().find(|&position| has_cells(&self.ahead[position]))?;
        let is_of_header =
            |&position: &usize| is_header(position) && (position == last_names || self.runs_on(position + 1));
        let names: Vec<usize> = (start..=last_names).rev().take_while(is_of_header).collect();
        // Between spaces a title has cells too, but fewer.
        let is_full = |&&position: &&usize| self.ahead[position].filled().count() >= self.ahead[data].filled().count();
        let header = *names.iter().rfind(is_full).or(names.first())?;
        let row = &self.ahead[header];

        // Words in the place of numbers may as well be strays in a row of data, unless more speaks for a header.
        let has_value = |position| is_value(above.get(position)) || is_value(self.ahead[data].get(position));
        let in_place_of_values = row.filled().filter(|&(position, _)| has_value(position)).count();
        let has_comment = self.ahead.range(start..header).any(is_marked);
        let stands_out = in_place_of_values > 1 || row.width() > above.width() || has_comment;
        let shares_name = |known: &Row| row.filled().any(|(position, name)| known.get(position).trimmed() == name);
        let is_new_header = (stands_out && self.runs_on(last_names + 1)) || headers.iter().any(shares_name);
        (in_place_of_values > 0 && is_new_header).then(|| Break {
            start,
            header,
            is_repeat: headers.iter().any(|known| known.filled().eq(row.filled())),
            has_title: self.ahead.range(start..header).any(|row| !row.is_blank() && !is_marked(row)),
        })
    }

    fn read_ahead(&mut self, count: usize) -> io::Result<()> {
        let mut bytes = 0;
        while self.ahead.len() < count
            && bytes < limits::ROW_BYTES
            && let Some(row) = self.rows.next_row()?
        {
            bytes += row.bytes();
            self.ahead.push_back(row);
        }
        Ok(())
    }

    /// Ends the rows after the next one, if another table follows that.
    fn look_for_end(&mut self) -> io::Result<()> {
        if self.ahead.len() < 2 || self.runs_on(1) || !has_cells(&self.ahead[0]) {
            return Ok(());
        }
        self.read_ahead(ROWS_BETWEEN + 2)?;
        let Some(next) = self.break_after(0, &self.headers).filter(|next| !next.goes_on()) else { return Ok(()) };
        let header = &self.ahead[next.header];
        let line = header.place.line;
        if next.is_repeat && !self.is_picked {
            let problem = "starts another table with the same names under a title; remove such titles to read the tables \
                           as one, or pick one with --header-row";
            return Err(at_line(line, problem));
        }
        let names = header.excerpt();
        self.notes.push(Note::remark(format!(
            "stopped at another table, with the header {names} on line {line}; --header-row {line} reads that one"
        )));
        self.ahead.truncate(next.start);
        self.has_ended = true;
        Ok(())
    }
}

impl RowStream for Stack {
    fn next_row(&mut self) -> io::Result<Option<Row>> {
        if !self.has_ended {
            while self.ahead.len() < 2
                && let Some(row) = self.rows.next_row()?
            {
                self.ahead.push_back(row);
            }
            self.look_for_end()?;
        }
        Ok(self.ahead.pop_front())
    }

    fn take_notes(&mut self) -> Vec<Note> {
        std::mem::take(&mut self.notes)
    }
}

/// Whether the row is more than an empty line, a title or a comment.
fn has_cells(row: &Row) -> bool {
    row.filled().nth(1).is_some() && !is_marked(row)
}

fn is_data(row: &Row) -> bool {
    has_cells(row) && row.filled().any(|(_, cell)| is_value(cell))
}

/// Whether the cell is a number, a date or a truth value, whatever stands beside it.
fn is_value(cell: Cell) -> bool {
    let cell = cell.trimmed();
    let Cell::Text(text) = cell else { return true };
    let starts_as_number = text.starts_with(|c: char| c.is_ascii_digit() || number::CURRENCIES.contains(&c))
        && text.contains(|c: char| c.is_ascii_digit());
    starts_as_number || !is_word(cell) || number::is_flagged(text) || words::boolean(text).is_some()
}

/// Whether all its cells can name columns. Years can, where the data `above` has none.
fn is_names(row: &Row, above: Option<&Row>) -> bool {
    let is_name = |(position, cell): (usize, Cell)| {
        if is_value(cell) {
            position > 0 && is_year(cell) && above.is_none_or(|above| is_no_year(above.get(position)))
        } else {
            !MissingMarkers::default().among_values(&cell.text())
        }
    };
    let years = row.filled().filter(|&(_, cell)| is_year(cell)).count();
    has_cells(row) && years != 1 && row.filled().all(is_name)
}

fn is_no_year(cell: Cell) -> bool {
    is_value(cell) && !is_year(cell)
}
