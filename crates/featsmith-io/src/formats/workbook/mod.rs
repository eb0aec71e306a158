//! Excel and OpenDocument workbooks.

mod choice;
mod grid;
mod ods;

use std::collections::HashMap;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufReader, Seek};

use calamine::{Data, Dimensions, Ods, Reader, SheetVisible, Sheets, Xls, XlsOptions, Xlsb, Xlsx};
use featsmith::error::suggestion;
use featsmith::model::Note;

use self::choice::Candidate;
use self::grid::Grid;
use super::{foreign, guarded};
use crate::frame::Wanted;
use crate::packed::Zip;
use crate::{Row, limits};

/// One sheet's rows.
pub struct Sheet {
    pub name: String,
    pub rows: Vec<Row>,
    pub notes: Vec<Note>,
}

/// Whether the archive is a document of an office program.
pub fn is_in(zip: &Zip) -> bool {
    ["[Content_Types].xml", "content.xml", "workbook.bin"].into_iter().any(|name| zip.has(name))
}

/// Reads the sheet that is `named`. Otherwise it is the first sheet of data with all the wanted columns, where
/// `familiar` is tried first, or failing that the one that comes nearest.
pub fn read(
    file: File,
    zip: Option<Zip>,
    named: Option<&str>,
    familiar: Option<&str>,
    wanted: &Wanted,
) -> io::Result<Sheet> {
    guarded("workbook", || {
        let mut workbook = Workbook::open(file, zip)?;
        let sheets = workbook.sheets.sheets_metadata();
        let visible = sheets.iter().filter(|sheet| sheet.visible == SheetVisible::Visible);
        let mut names: Vec<String> = visible.map(|sheet| sheet.name.clone()).collect();
        let (among, has_hidden) = (names.len(), names.len() < sheets.len());
        names.sort_by_key(|name| Some(name.as_str()) != familiar);
        if let Some(named) = named {
            names = vec![find(named, &workbook.sheets.sheet_names())?];
        }
        let Candidate { name, grid, .. } = workbook.choose(names, familiar, wanted)?;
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

fn damaged(error: impl Display) -> io::Error {
    io::Error::other(format!("the workbook is damaged or protected ({error})"))
}

fn overexpanded() -> io::Error {
    let (factor, size) = (limits::EXPANSION, limits::WORKBOOK_BYTES >> 30);
    io::Error::other(format!(
        "the workbook expands past the limit of {factor} times or {size} GB; save the sheet as CSV"
    ))
}

struct Workbook {
    sheets: Sheets<BufReader<File>>,
    /// The bytes to which it may expand.
    most: u64,
    /// Those of an OpenDocument workbook, by sheet.
    merges: HashMap<String, Vec<Dimensions>>,
}

impl Workbook {
    fn open(mut file: File, mut zip: Option<Zip>) -> io::Result<Self> {
        let (most, mut merges) = (limits::unpacked(file.metadata()?.len()).min(limits::WORKBOOK_BYTES), HashMap::new());
        if let Some(zip) = &mut zip {
            zip.is_within(most)?.then_some(()).ok_or_else(overexpanded)?;
            if zip.has("content.xml") {
                merges = ods::merges(zip.entry("content.xml")?, most.max(limits::GRID_BYTES))?;
            }
        }
        file.rewind()?;
        let bytes = BufReader::new(file);
        let sheets = match zip {
            None => {
                let mut options = XlsOptions::default();
                options.max_cells = most.max(limits::GRID_BYTES) as usize / size_of::<Data>();
                Xls::new_with_options(bytes, options).map(Sheets::Xls).map_err(damaged)
            }
            Some(zip) if zip.has("workbook.bin") => Xlsb::new(bytes).map(Sheets::Xlsb).map_err(damaged),
            Some(zip) if zip.has("content.xml") => Ods::new(bytes).map(Sheets::Ods).map_err(damaged),
            Some(zip) if zip.has("word/document.xml") => Err(foreign::refusal("a Word document")),
            Some(_) => Xlsx::new(bytes).map(Sheets::Xlsx).map_err(damaged),
        };
        Ok(Self { sheets: sheets?, most, merges })
    }

    /// The best of these sheets.
    fn choose(&mut self, names: Vec<String>, familiar: Option<&str>, wanted: &Wanted) -> io::Result<Candidate> {
        let mut names = names.into_iter();
        let first = names.next().ok_or_else(|| io::Error::other("the workbook has no visible sheet"))?;
        let grid = self.grid(&first)?;
        let mut best = Candidate::new(first, grid, wanted);
        for name in names {
            if best.will_do(wanted) && (!best.may_be_preface() || Some(best.name.as_str()) == familiar) {
                break;
            }
            let later = match self.grid(&name) {
                Ok(grid) => Candidate::new(name, grid, wanted),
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

    fn grid(&mut self, name: &str) -> io::Result<Grid> {
        let mut grid = Grid::new(self.most);
        let merges = match &mut self.sheets {
            Sheets::Xlsx(workbook) => {
                let mut cells = match workbook.worksheet_cells_reader(name) {
                    Err(calamine::XlsxError::NotAWorksheet(_)) => return Ok(grid),
                    cells => cells.map_err(damaged)?,
                };
                while let Some(cell) = cells.next_cell_with_formula_metadata().map_err(damaged)? {
                    let value = cell.value.into();
                    grid.add(cell.pos, &value)?;
                    cell.formula.iter().for_each(|_| grid.add_formula(cell.pos, &value));
                }
                drop(cells);
                workbook.merge_cells_by_sheet_name(name).map_err(damaged)?
            }
            Sheets::Xlsb(workbook) => {
                let mut cells = workbook.worksheet_cells_reader(name).map_err(damaged)?;
                while let Some(cell) = cells.next_cell().map_err(damaged)? {
                    grid.add(cell.get_position(), &cell.get_value().clone().into())?;
                }
                drop(cells);
                workbook.merge_cells_by_sheet_name(name).map_err(damaged)?
            }
            Sheets::Xls(workbook) => {
                add_whole(workbook, name, &mut grid)?;
                workbook.merge_cells_by_sheet_name(name).map_err(damaged)?
            }
            Sheets::Ods(workbook) => {
                add_whole(workbook, name, &mut grid)?;
                self.merges.remove(name).unwrap_or_default()
            }
        };
        grid.finish_dates();
        merges.iter().try_for_each(|merge| grid.fill_down(merge))?;
        Ok(grid)
    }
}

/// Adds a sheet of a format that calamine can only read whole.
fn add_whole<W: Reader<BufReader<File>, Error: Display>>(
    workbook: &mut W,
    name: &str,
    grid: &mut Grid,
) -> io::Result<()> {
    let values = workbook.worksheet_range(name).map_err(damaged)?;
    let address = |start: Option<(u32, u32)>, line, position| {
        let (top, left) = start.unwrap_or_default();
        (top + line as u32, left + position as u32)
    };
    for (line, position, value) in values.used_cells() {
        grid.add(address(values.start(), line, position), value)?;
    }
    let formulas = workbook.worksheet_formula(name).map_err(damaged)?;
    for (line, position, _) in formulas.used_cells() {
        let address = address(formulas.start(), line, position);
        grid.add_formula(address, values.get_value(address).unwrap_or(&Data::Empty));
    }
    Ok(())
}
