//! One sheet's cells, gathered into rows.

use std::collections::HashMap;
use std::io;

use calamine::{Data, Dimensions, ExcelDateTime};
use featsmith::model::Note;
use featsmith::model::describe::counted;
use featsmith::table::SECONDS_PER_DAY;
use jiff::SignedDuration;

use crate::cells::{date, duration};
use crate::limits;
use crate::message::at_line;
use crate::place::Occurrences;
use crate::rows::cell::Cell;
use crate::rows::row::Row;

/// A cell's row and column, from 0.
type Address = (u32, u32);

/// The rows that hold anything, so that one far-off cell costs no dense grid.
#[derive(Default)]
pub struct SheetGrid {
    pub rows: Vec<Row>,
    /// The bytes that cells may still take. One shared text or one merge may fill any number of them.
    room: u64,
    padding: usize,
    filled_down: usize,
    formulas: usize,
    /// The formulas whose stored value is none, and those whose value is 0.
    empty: Occurrences<Address>,
    zero: Occurrences<Address>,
    /// The columns with dates from before the workbook's day 0, each with the start of that day.
    early_columns: HashMap<usize, f64>,
    /// The row and position of each time within a day of that start.
    near_day_0: Vec<(usize, usize)>,
}

impl SheetGrid {
    pub fn new(room: u64) -> Self {
        Self { room, ..Self::default() }
    }

    /// Cells come row by row.
    pub fn add(&mut self, (line, position): Address, data: &Data) -> io::Result<()> {
        let line = u64::from(line) + 1;
        let position = position as usize;
        let duration = duration_text(data);
        let cell = duration.as_deref().map_or_else(|| cell(data), Cell::Text);
        if cell.is_blank() {
            return Ok(());
        } else if self.rows.last().is_none_or(|row| row.place.line != line) {
            let mut row = Row::default();
            row.place.line = line;
            self.rows.push(row);
        }
        let row = self.rows.len() - 1;
        match data {
            Data::DateTime(time) if time.is_duration() || time.as_f64() >= 1.0 => {}
            Data::DateTime(time) if time.as_f64() > -1.0 => self.near_day_0.push((row, position)),
            Data::DateTime(time) => _ = self.early_columns.insert(position, day_0(time)),
            _ => {}
        }
        self.set(row, position, cell)
    }

    /// Among dates on both sides of day 0, what looked like a time of day alone is a date too.
    pub fn finish_dates(&mut self) {
        for (row, position) in std::mem::take(&mut self.near_day_0) {
            if let (Some(start), Cell::Time(seconds)) =
                (self.early_columns.get(&position), self.rows[row].get(position))
            {
                self.rows[row].set(position, Cell::Time(start + seconds));
            }
        }
    }

    fn set(&mut self, row: usize, position: usize, cell: Cell) -> io::Result<()> {
        let row = &mut self.rows[row];
        let bytes = if let Cell::Text(text) = cell { text.len() as u64 + 1 } else { 1 };
        self.padding += position.saturating_sub(row.width());
        let is_too_large = position >= limits::COLUMNS || row.bytes() > limits::ROW_BYTES;
        if is_too_large || self.padding > limits::SHEET_GAPS || bytes > self.room {
            return Err(at_line(row.place.line, "takes the sheet past the limits; save it as CSV"));
        }
        self.room -= bytes;
        row.set(position, cell);
        Ok(())
    }

    pub fn add_formula(&mut self, address: Address, value: &Data) {
        self.formulas += 1;
        match value {
            Data::Empty => self.empty.add(address),
            Data::Float(0.0) | Data::Int(0) => self.zero.add(address),
            Data::String(text) if text.is_empty() => self.zero.add(address),
            _ => {}
        }
    }

    /// Gives a merged cell's value to each row that it spans. A title across columns stays one cell.
    pub fn fill_down(&mut self, merge: &Dimensions) -> io::Result<()> {
        let line = u64::from(merge.start.0) + 1;
        let position = merge.start.1 as usize;
        let Ok(top) = self.rows.binary_search_by_key(&line, |row| row.place.line) else { return Ok(()) };
        let end = self.rows.partition_point(|row| row.place.line <= u64::from(merge.end.0) + 1);
        let mut source = Row::default();
        source.push(self.rows[top].get(position));
        if end > top + 1 && !source.is_blank() {
            self.filled_down += 1;
            (top + 1..end).try_for_each(|row| self.set(row, position, source.get(0)))?;
        }
        Ok(())
    }

    pub fn notes(&self) -> Vec<Note> {
        let cure = "open the workbook in a spreadsheet program and save it";
        let mut notes = Vec::new();
        if self.filled_down > 0 {
            notes.push(Note::remark(format!("filled {} down", counted(self.filled_down, "merged cell"))));
        }
        if let Occurrences { count: count @ 1.., first } = self.empty {
            let formulas = counted(count, "formula");
            let first = name(first);
            notes.push(Note::warning(format!(
                "read {formulas} without a stored value as missing, from {first}; {cure}"
            )));
        }
        // A program that writes formulas without working them out may store 0 or an empty text.
        if self.zero.count == self.formulas && self.formulas > 1 {
            let first = name(self.zero.first);
            notes.push(Note::warning(format!(
                "every formula, from {first}, has 0 or nothing as its value; if wrongly, {cure}"
            )));
        }
        notes
    }
}

/// As in `AB12`.
fn name((line, position): Address) -> String {
    let columns = std::iter::successors(Some(position), |rest| (rest / 26).checked_sub(1));
    let letters: Vec<char> = columns.map(|rest| char::from(b'A' + (rest % 26) as u8)).collect();
    format!("{}{}", letters.iter().rev().collect::<String>(), u64::from(line) + 1)
}

/// A count of days in seconds, to the millisecond.
fn seconds(days: &ExcelDateTime) -> f64 {
    (days.as_f64() * SECONDS_PER_DAY * 1e3).round() / 1e3
}

/// The day from which a negative count goes back: 1899-12-30, or 1904-01-01 in a workbook from an old Mac.
fn day_0(negative: &ExcelDateTime) -> f64 {
    // calamine gives its epoch for any negative count.
    let (year, ..) = negative.to_ymd_hms_milli();
    let start = if year == 1904 { date::midnight(1904, 1, 1) } else { date::midnight(1899, 12, 30) };
    start.unwrap_or_default()
}

/// A length of time as text, so that it is read as it is in a CSV file.
fn duration_text(data: &Data) -> Option<String> {
    match data {
        Data::DateTime(time) if time.is_duration() => Some(duration::text(seconds(time))),
        // OpenDocument has one type for these and for times of day.
        Data::DurationIso(text) => {
            let seconds = text.parse::<SignedDuration>().ok()?.as_secs_f64();
            let fits_a_day = (0.0..SECONDS_PER_DAY).contains(&seconds);
            Some(if fits_a_day { duration::clock_text(seconds) } else { duration::text(seconds) })
        }
        _ => None,
    }
}

fn cell(data: &Data) -> Cell<'_> {
    match data {
        Data::Int(value) => Cell::Integer(*value),
        Data::Float(value) => Cell::Number(*value),
        Data::Bool(value) => Cell::Boolean(*value),
        Data::String(text) | Data::DateTimeIso(text) | Data::DurationIso(text) => Cell::Text(text),
        // A time of day alone falls on the first day of 1970, as it does in text.
        Data::DateTime(time) if time.as_f64().abs() < 1.0 => Cell::Time(seconds(time)),
        Data::DateTime(time) if time.as_f64() < 0.0 => Cell::Time(day_0(time) + seconds(time)),
        Data::DateTime(time) => {
            let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
            let clock =
                f64::from(hour) * 3600.0 + f64::from(minute) * 60.0 + f64::from(second) + f64::from(milli) / 1e3;
            let midnight = date::midnight(year.into(), month.into(), day.into());
            midnight.map_or(Cell::Number(time.as_f64()), |midnight| Cell::Time(midnight + clock))
        }
        Data::Error(_) => Cell::Text("#N/A"),
        Data::Empty => Cell::EMPTY,
    }
}
