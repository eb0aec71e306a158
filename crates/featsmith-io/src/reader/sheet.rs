//! Which sheet of a workbook holds the data.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io;

use featsmith::error::suggestion;
use featsmith::model::Note;

use crate::bytes::packed::Zip;
use crate::cells::folding::fold_name;
use crate::cells::is_word;
use crate::formats::guard::guarded;
use crate::formats::workbook::Workbook;
use crate::formats::workbook::grid::SheetGrid;
use crate::frame::column_names;
use crate::frame::wanted::WantedNames;
use crate::rows::row::Row;
use crate::rows::stream::SAMPLE_ROWS;

/// A sheet of more rows than this is no cover, list of contents or description of columns.
const MOST_ROWS_OF_A_PREFACE: usize = 1000;
/// With no column to go by, a short sheet gives way to one of so many times its cells.
const FAR_LARGER: usize = 10;

/// One sheet's rows.
pub struct Sheet {
    pub name: String,
    pub rows: Vec<Row>,
    pub notes: Vec<Note>,
}

/// Reads the sheet that is `named`. Otherwise it is the first sheet of data with all the wanted columns, where
/// `familiar` is tried first, or failing that the one that comes nearest.
pub fn read(
    file: File,
    zip: Option<Zip>,
    named: Option<&str>,
    familiar: Option<&str>,
    wanted: &WantedNames,
) -> io::Result<Sheet> {
    guarded("workbook", || {
        let mut workbook = Workbook::open(file, zip)?;
        let all_names = workbook.sheet_names();
        let mut names = workbook.visible_sheet_names();
        let among = names.len();
        let has_hidden = among < all_names.len();
        names.sort_by_key(|name| Some(name.as_str()) != familiar);
        if let Some(named) = named {
            names = vec![find(named, &all_names)?];
        }
        let CandidateSheet { name, grid, .. } = choose(&mut workbook, names, familiar, wanted)?;
        let choice = match named {
            None if among > 1 => Some(format!("read the sheet `{name}`, one of {among}; --sheet picks another")),
            Some(number) if number != name && has_hidden => {
                Some(format!("sheet {number} is `{name}`, since hidden sheets count too"))
            }
            _ => None,
        };
        let notes = choice.map(Note::remark).into_iter().chain(grid.notes()).collect();
        Ok(Sheet { name, rows: grid.rows, notes })
    })
}

fn find(named: &str, names: &[String]) -> io::Result<String> {
    let by_number = || names.get(named.parse::<usize>().ok()?.checked_sub(1)?);
    names.iter().find(|name| *name == named).or_else(by_number).cloned().ok_or_else(|| {
        let hint = suggestion(named, names.iter().map(String::as_str));
        io::Error::other(format!("there is no sheet `{named}` (it has {}){hint}", names.join(", ")))
    })
}

/// The best of these sheets.
fn choose(
    workbook: &mut Workbook,
    names: Vec<String>,
    familiar: Option<&str>,
    wanted: &WantedNames,
) -> io::Result<CandidateSheet> {
    let mut names = names.into_iter();
    let first = names.next().ok_or_else(|| io::Error::other("the workbook has no visible sheet"))?;
    let grid = workbook.grid(&first)?;
    let mut best = CandidateSheet::new(first, grid, wanted);
    for name in names {
        if best.will_do(wanted) && (!best.may_be_preface() || Some(best.name.as_str()) == familiar) {
            break;
        }
        let later = match workbook.grid(&name) {
            Ok(grid) => CandidateSheet::new(name, grid, wanted),
            // A sheet that is not needed may be damaged or too large.
            Err(_) if best.will_do(wanted) => continue,
            Err(error) => return Err(error),
        };
        if best.gives_way_to(&later, wanted) {
            best = later;
        }
    }
    Ok(best)
}

/// What speaks for a sheet, the weightiest first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Merit {
    /// The wanted names among those of its columns, and in any one row.
    named: usize,
    mentioned: usize,
    is_table: bool,
}

struct CandidateSheet {
    name: String,
    grid: SheetGrid,
    columns: Vec<String>,
    merit: Merit,
}

impl CandidateSheet {
    fn new(name: String, grid: SheetGrid, wanted: &WantedNames) -> Self {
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
    fn will_do(&self, wanted: &WantedNames) -> bool {
        self.merit.is_table && self.merit.named == wanted.count()
    }

    fn may_be_preface(&self) -> bool {
        self.grid.rows.len() <= MOST_ROWS_OF_A_PREFACE
    }

    /// Whether a later sheet is the better one.
    fn gives_way_to(&self, later: &Self, wanted: &WantedNames) -> bool {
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
