//! Which sheet of a workbook holds the data.

use std::collections::{HashMap, HashSet};

use super::grid::Grid;
use crate::cells::is_word;
use crate::cells::words::fold_name;
use crate::frame::{SAMPLE_ROWS, Wanted, column_names};

/// A sheet of more rows than this is no cover, list of contents or description of columns.
const MOST_ROWS_OF_A_PREFACE: usize = 1000;
/// With no column to go by, a short sheet gives way to one of so many times its cells.
const FAR_LARGER: usize = 10;

/// What speaks for a sheet, the weightiest first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Merit {
    /// The wanted names among those of its columns, and in any one row.
    named: usize,
    mentioned: usize,
    is_table: bool,
}

pub struct Candidate {
    pub name: String,
    pub grid: Grid,
    columns: Vec<String>,
    merit: Merit,
}

impl Candidate {
    pub fn new(name: String, grid: Grid, wanted: &Wanted) -> Self {
        let top = &grid.rows[..grid.rows.len().min(SAMPLE_ROWS)];
        let columns = column_names(top, wanted);
        let merit = Merit {
            named: wanted.found_among(columns.iter().map(String::as_str)),
            mentioned: top.iter().map(|row| wanted.found_in(row)).max().unwrap_or(0),
            is_table: grid.rows.iter().filter(|row| row.filled().count() > 1).nth(2).is_some(),
        };
        Self { name, grid, columns, merit }
    }

    /// Whether it is a table with all the wanted columns.
    pub fn will_do(&self, wanted: &Wanted) -> bool {
        self.merit.is_table && self.merit.named == wanted.count()
    }

    pub fn may_be_preface(&self) -> bool {
        self.grid.rows.len() <= MOST_ROWS_OF_A_PREFACE
    }

    /// Whether a later sheet is the better one.
    pub fn gives_way_to(&self, later: &Self, wanted: &Wanted) -> bool {
        let is_as_good = later.merit.is_table && later.merit.named == self.merit.named;
        if !is_as_good || !self.may_be_preface() {
            return later.merit > self.merit;
        }
        later.merit > self.merit || self.lists(&later.columns) || (wanted.count() == 0 && self.is_preface_to(later))
    }

    /// Whether most of these names stand below each other in one of its columns.
    fn lists(&self, names: &[String]) -> bool {
        let names: HashSet<String> = names.iter().map(|name| fold_name(name)).collect();
        let mut listed: HashMap<usize, HashSet<String>> = HashMap::new();
        for (position, cell) in self.grid.rows.iter().flat_map(|row| row.filled()) {
            let name = fold_name(&cell.text());
            if is_word(cell) && names.contains(&name) {
                listed.entry(position).or_default().insert(name);
            }
        }
        let names_them_too = self.columns.iter().filter(|name| names.contains(&fold_name(name))).count() > 1;
        !names_them_too && listed.values().any(|listed| listed.len() > 1 && 2 * listed.len() > names.len())
    }

    fn is_preface_to(&self, later: &Self) -> bool {
        let cells = |sheet: &Self| sheet.grid.rows.iter().map(|row| row.filled().count()).sum::<usize>();
        let has_values = |sheet: &Self| sheet.grid.rows.iter().any(|row| row.filled().any(|(_, cell)| !is_word(cell)));
        let is_prose = !has_values(self) && has_values(later);
        let factor = if is_prose { 1 } else { FAR_LARGER };
        self.columns != later.columns && cells(later) > factor * cells(self)
    }
}
