//! Excel and OpenDocument workbooks.

mod errors;
pub mod grid;
mod ods;

use std::collections::HashMap;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufReader, Seek};

use calamine::{Data, Dimensions, Ods, Reader, SheetVisible, Sheets, Xls, XlsOptions, Xlsb, Xlsx};

use self::errors::{damaged, overexpanded};
use self::grid::SheetGrid;
use crate::bytes::foreign;
use crate::bytes::packed::Zip;
use crate::limits;

/// An open workbook. Its decoder may panic, so callers run it `guarded`.
pub struct Workbook {
    sheets: Sheets<BufReader<File>>,
    /// The bytes to which it may expand.
    most: u64,
    /// Those of an OpenDocument workbook, by sheet.
    merges: HashMap<String, Vec<Dimensions>>,
}

impl Workbook {
    pub fn open(mut file: File, mut zip: Option<Zip>) -> io::Result<Self> {
        let most = limits::unpacked(file.metadata()?.len()).min(limits::WORKBOOK_BYTES);
        let mut merges = HashMap::new();
        if let Some(zip) = &mut zip {
            if !zip.is_within(most)? {
                return Err(overexpanded());
            }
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

    pub fn sheet_names(&self) -> Vec<String> {
        self.sheets.sheet_names()
    }

    pub fn visible_sheet_names(&self) -> Vec<String> {
        let sheets = self.sheets.sheets_metadata().iter();
        sheets.filter(|sheet| sheet.visible == SheetVisible::Visible).map(|sheet| sheet.name.clone()).collect()
    }

    /// The cells of one sheet.
    pub fn grid(&mut self, name: &str) -> io::Result<SheetGrid> {
        let mut grid = SheetGrid::new(self.most);
        let merges = match &mut self.sheets {
            Sheets::Xlsx(workbook) => {
                let mut cells = match workbook.worksheet_cells_reader(name) {
                    Err(calamine::XlsxError::NotAWorksheet(_)) => return Ok(grid),
                    cells => cells.map_err(damaged)?,
                };
                while let Some(cell) = cells.next_cell_with_formula_metadata().map_err(damaged)? {
                    let value = cell.value.into();
                    grid.add(cell.pos, &value)?;
                    if cell.formula.is_some() {
                        grid.add_formula(cell.pos, &value);
                    }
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
    grid: &mut SheetGrid,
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
