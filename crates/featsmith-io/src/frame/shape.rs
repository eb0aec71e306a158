//! What a table's rows look like, which tells them from the names, units, comments and notes around them.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use crate::cells::missing::MissingMarkers;
use crate::cells::words::{self, COMMENT_MARKS};
use crate::cells::{date, is_word, number};
use crate::rows::cell::Cell;
use crate::rows::row::Row;

/// Whether the row starts as a comment does. It may still be a header or data, as in `#id` or `#ff0000`.
pub fn is_marked(row: &Row) -> bool {
    let Cell::Text(first) = row.get(0).trimmed() else { return false };
    // A lone mark before other cells names a column of numbers or of shares.
    first.starts_with(COMMENT_MARKS)
        && (first.len() > 1 || row.filled().nth(1).is_none())
        && !MissingMarkers::default().among_values(first)
}

/// Whether a space follows the mark, as it does in most comments and in few names.
pub fn is_sentence(row: &Row) -> bool {
    is_marked(row) && row.get(0).trimmed().text().chars().nth(1) == Some(' ')
}

/// Whether the cell is a year, which may name a column.
pub fn is_year(cell: Cell) -> bool {
    cell.trimmed().text().parse::<u16>().is_ok_and(|year| (1800..2200).contains(&year))
}

/// Whether the text reads as a sentence or a footnote does.
fn is_prose(text: &str) -> bool {
    text.ends_with(':') || text.contains(": ") || text.starts_with(['*', '†']) || text.split(' ').nth(3).is_some()
}

#[derive(PartialEq)]
enum CellClass {
    Missing,
    /// A number, a date or a truth value.
    Value,
    Word,
}

#[derive(Clone, Default)]
struct ColumnShape {
    values: usize,
    words: usize,
    /// From the first line of each word to its last.
    lines: HashMap<String, RangeInclusive<u64>>,
    /// Whether rows of data have prose here.
    has_prose: bool,
}

impl ColumnShape {
    fn has_values(&self) -> bool {
        self.values >= self.words.max(1)
    }
}

/// Which columns hold values and which words, by the first rows.
pub struct TableShape {
    columns: Vec<ColumnShape>,
    /// The cells that a row of text must have. A sheet's rows may have any number.
    cells: Option<usize>,
    has_values: bool,
    markers: MissingMarkers,
}

impl TableShape {
    /// Learns from the first rows of a table that is `width` wide.
    pub fn of(rows: &[&Row], width: usize, cells: Option<usize>, markers: &MissingMarkers) -> Self {
        let mut shape =
            Self { columns: vec![ColumnShape::default(); width], cells, has_values: false, markers: markers.clone() };
        let rows: Vec<&Row> = rows.iter().copied().filter(|row| shape.is_complete(row)).collect();
        for row in &rows {
            for (position, cell) in row.filled().take_while(|&(position, _)| position < width) {
                let class = shape.class(cell);
                let line = row.place.line;
                let column = &mut shape.columns[position];
                column.values += usize::from(class == CellClass::Value);
                if class == CellClass::Word {
                    column.words += 1;
                    let lines = column.lines.entry(cell.text().into_owned()).or_insert(line..=line);
                    *lines = *lines.start()..=line;
                }
            }
        }
        shape.has_values = shape.columns.iter().any(ColumnShape::has_values);
        for row in rows {
            if let Some((position, Cell::Text(first))) = row.filled().next()
                && shape.is_data(row)
                && let Some(column) = shape.columns.get_mut(position)
            {
                column.has_prose |= is_prose(first);
            }
        }
        shape
    }

    fn class(&self, cell: Cell) -> CellClass {
        let is_amount = |text| {
            number::split_unit(text).is_some_and(|(number, unit)| number::is_symbol(unit) && number::is_number(&number))
        };
        match cell {
            Cell::Text(text) if self.markers.among_values(text) => CellClass::Missing,
            Cell::Text(text) if number::is_number(number::without_footnote(text)) => CellClass::Value,
            Cell::Text(text) if is_word(cell) && words::boolean(text).is_none() && !is_amount(text) => CellClass::Word,
            _ => CellClass::Value,
        }
    }

    fn holds_values(&self, position: usize) -> bool {
        self.columns.get(position).is_some_and(ColumnShape::has_values)
    }

    /// The row's cells of one class in the columns of values.
    fn among_values<'r>(&self, row: &'r Row, class: CellClass) -> impl Iterator<Item = Cell<'r>> {
        let cells = row.filled().filter(|&(position, _)| self.holds_values(position)).map(|(_, cell)| cell);
        cells.filter(move |&cell| self.class(cell) == class)
    }

    /// How many values and how many words the row has in the columns of values.
    pub fn count(&self, row: &Row) -> (usize, usize) {
        (self.among_values(row, CellClass::Value).count(), self.among_values(row, CellClass::Word).count())
    }

    /// Whether another row has this word in the same column.
    fn recurs(&self, row: &Row, (position, cell): (usize, Cell)) -> bool {
        let lines = self.columns.get(position).and_then(|column| column.lines.get(&*cell.text()));
        lines.is_some_and(|lines| *lines != (row.place.line..=row.place.line))
    }

    pub fn is_complete(&self, row: &Row) -> bool {
        let is_within = || (self.columns.len()..row.width()).all(|position| row.get(position).is_blank());
        self.cells.is_none_or(|cells| row.width() >= cells && (is_within() || self.ends_in_remark(row, cells)))
    }

    /// Whether only words follow the row's `cells`. A separator within a cell would have moved a value there instead.
    fn ends_in_remark(&self, row: &Row, cells: usize) -> bool {
        let Some(last) = cells.checked_sub(1) else { return false };
        let (values, words) = self.count(row);
        let is_word = |position: usize| self.class(row.get(position).trimmed()) == CellClass::Word;
        let ends_in_value = self.columns[last].values >= self.columns[last].words && !is_word(last);
        let remark = row.filled().map(|(position, _)| position).find(|&position| position >= cells);
        ends_in_value && values > 0 && words == 0 && remark.is_some_and(is_word)
    }

    /// Whether the value that should end the row stands beyond the last column.
    fn is_pushed_right(&self, row: &Row) -> bool {
        let (Some(cells @ 1..), Some((position, last))) = (self.cells, row.filled().last()) else { return false };
        position >= cells && self.holds_values(cells - 1) && self.class(last) == CellClass::Value
    }

    pub fn has_values(&self) -> bool {
        self.has_values
    }

    /// Whether the row is plainly one of the table's.
    pub fn is_data(&self, row: &Row) -> bool {
        let (values, words) = self.count(row);
        self.is_complete(row)
            && if self.has_values { values > words } else { 2 * row.filled().count() > self.columns.len() }
    }

    /// Whether a row that stands in the header's place is like those under it.
    pub fn is_like_data(&self, row: &Row) -> bool {
        let (values, words) = self.count(row);
        let recurring = row.filled().filter(|&pair| self.recurs(row, pair)).count();
        if values > 0 { words == 0 || recurring >= words } else { 2 * recurring > row.filled().count().max(2) }
    }

    /// Whether the row's values run as labels do, such as years or wavelengths, and no other cell of it is like data.
    pub fn has_labels(&self, row: &Row) -> bool {
        let value = |cell: Cell| match cell {
            Cell::Time(seconds) => Some(seconds),
            Cell::Text(text) if let Some(date) = date::parse(text) => date.seconds(None).ok()?,
            _ => cell.text().trim_end_matches('%').parse().ok(),
        };
        let values: Option<Vec<f64>> = self.among_values(row, CellClass::Value).map(value).collect();
        let Some(values) = values.filter(|values| !values.is_empty()) else { return false };
        let steps: Vec<f64> = values.windows(2).map(|pair| pair[1] - pair[0]).collect();
        let is_rising = steps.iter().all(|&step| step > 0.0);
        let is_within = |factor: f64| steps.iter().all(|step| (1.0 / factor..=factor).contains(&(step / steps[0])));
        let runs = match steps.len() {
            0 | 1 => values.iter().all(|value| value.fract() == 0.0) && (is_rising || steps == [-1.0]),
            2..5 => is_within(if is_rising { 3.0 } else { 1.0 }),
            _ => is_rising || steps.iter().all(|&step| step < 0.0),
        };
        runs && self.among_values(row, CellClass::Missing).next().is_none()
            && !row.filled().any(|pair| self.recurs(row, pair))
    }

    pub fn is_comment(&self, row: &Row) -> bool {
        is_marked(row) && {
            let (values, words) = self.count(row);
            let is_alone = self.columns.len() > 1 && row.filled().count() == 1 && row.get(0).text().contains(' ');
            !self.is_complete(row) || self.holds_values(0) || (values == 0 && words > 0) || is_alone
        }
    }

    /// Whether a row under the header describes the columns, by their units or otherwise.
    pub fn is_units(&self, row: &Row) -> bool {
        let words: Vec<_> = self.among_values(row, CellClass::Word).map(Cell::text).collect();
        // A ratio has the unit 1, and a count may be in 1000s.
        let is_scale = |cell: Cell| cell.text().trim_end_matches('0') == "1";
        let scales =
            self.among_values(row, CellClass::Value).try_fold(0, |count, cell| is_scale(cell).then_some(count + 1));
        let is_stray =
            words.iter().any(|word| number::is_flagged(word)) || row.filled().any(|pair| self.recurs(row, pair));
        // One unknown word beside other cells is as likely a stray in the first row of data.
        let is_plain = (words.len() > 1 || row.filled().count() == 1 && self.columns.len() > 1)
            && self.columns.iter().any(|column| column.values > 3);
        !is_stray
            && scales.is_some_and(|scales| scales < words.len())
            && (is_plain || words.iter().any(|word| words::is_unit(word) || words::is_rule(word)))
    }

    /// Whether the row may be the first of the notes under a table. A row that is cut short, or that has a
    /// separator within a cell, must not pass for one.
    pub fn starts_notes(&self, row: &Row, is_set_off: bool) -> bool {
        let Some((position, cell @ Cell::Text(first))) = row.filled().next() else { return false };
        let is_complete = self.is_complete(row);
        let has_prose = self.columns.get(position).is_some_and(|column| column.has_prose);
        let is_prose = (is_prose(first) && !has_prose) || words::is_rule(first);
        if (is_complete && !is_prose && !is_set_off) || self.class(cell) != CellClass::Word || self.is_data(row) {
            return false;
        }
        let (values, words) = self.count(row);
        let is_apart = values == 0 && (words > 0 || row.filled().count() == 1) && !self.recurs(row, (position, cell));
        if is_complete {
            return (values == 0 && is_prose) || is_apart;
        }
        if !is_set_off && !is_prose && self.is_pushed_right(row) {
            return false;
        }
        is_prose || is_apart || self.holds_values(position)
    }
}
