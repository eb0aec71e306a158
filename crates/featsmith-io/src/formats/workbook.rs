//! Excel and OpenDocument workbooks.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek};

use calamine::{Data, Ods, Reader, SheetVisible, Sheets, Xls, Xlsb, Xlsx};
use featsmith::error::suggestion;
use featsmith::table::SECONDS_PER_DAY;

use super::guarded;
use crate::cells::date;
use crate::layout::{SAMPLE_ROWS, Wanted};
use crate::{Cell, Row, limits};

type Workbook = Sheets<BufReader<File>>;

/// One sheet's rows.
pub struct Sheet {
    pub name: String,
    pub rows: Vec<Row>,
    /// The number of visible sheets in the workbook.
    pub among: usize,
}

/// Reads the sheet that is `named`. Otherwise it is the first that has all the wanted columns, where `familiar` is
/// tried first, or failing that the one that comes nearest.
pub fn read(file: File, named: Option<&str>, familiar: Option<&str>, wanted: &Wanted) -> io::Result<Sheet> {
    guarded("workbook", || {
        let mut workbook = open(file)?;
        let visible = workbook.sheets_metadata().iter().filter(|sheet| sheet.visible == SheetVisible::Visible);
        let mut names: Vec<String> = visible.map(|sheet| sheet.name.clone()).collect();
        let among = names.len();
        names.sort_by_key(|name| Some(name.as_str()) != familiar);
        if let Some(named) = named {
            names = vec![find(named, &workbook.sheet_names())?];
        }
        let mut best: Option<((usize, bool), Sheet)> = None;
        for name in names {
            let rows = rows(&mut workbook, &name)?;
            let found = rows.iter().take(SAMPLE_ROWS).map(|row| wanted.found_in(row)).max().unwrap_or(0);
            let merit = (found, rows.iter().filter(|row| row.filled().count() > 1).nth(2).is_some());
            if best.as_ref().is_none_or(|(most, _)| merit > *most) {
                best = Some((merit, Sheet { name, rows, among }));
            }
            if merit == (wanted.count(), true) {
                break;
            }
        }
        best.map(|(_, sheet)| sheet).ok_or_else(|| io::Error::other("the workbook has no visible sheet"))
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

fn open(mut file: File) -> io::Result<Workbook> {
    let mut magic = [0; 2];
    file.read_exact(&mut magic)?;
    let parts = if magic == *b"PK" { Some(checked_parts(&file)?) } else { None };
    file.rewind()?;
    let (bytes, has) = (BufReader::new(file), |end: &str| parts.iter().flatten().any(|part| part.ends_with(end)));
    match parts {
        None => Xls::new(bytes).map(Sheets::Xls).map_err(damaged),
        _ if has("workbook.bin") => Xlsb::new(bytes).map(Sheets::Xlsb).map_err(damaged),
        _ if has("content.xml") => Ods::new(bytes).map(Sheets::Ods).map_err(damaged),
        _ if has("[Content_Types].xml") => Xlsx::new(bytes).map(Sheets::Xlsx).map_err(damaged),
        _ => Err(io::Error::other("it is a zip archive but no workbook; unpack it first")),
    }
}

/// The names in the archive, once it is known not to expand past the limits. Its stated sizes are not trusted.
fn checked_parts(file: &File) -> io::Result<Vec<String>> {
    let packed = file.metadata()?.len();
    let most = limits::FREE_EXPANSION.max(packed.saturating_mul(limits::EXPANSION)).min(limits::WORKBOOK_BYTES);
    let mut archive = zip::ZipArchive::new(BufReader::new(file)).map_err(damaged)?;
    let (mut names, mut unpacked) = (Vec::new(), 0);
    for position in 0..archive.len() {
        let part = archive.by_index(position).map_err(damaged)?;
        names.push(String::from_utf8_lossy(part.name_raw()).into_owned());
        unpacked += io::copy(&mut part.take(most + 1 - unpacked), &mut io::sink()).map_err(damaged)?;
        if unpacked > most {
            let (factor, size) = (limits::EXPANSION, limits::WORKBOOK_BYTES >> 30);
            return Err(io::Error::other(format!(
                "the workbook expands past the limit of {factor} times or {size} GB; save the sheet as CSV"
            )));
        }
    }
    Ok(names)
}

/// The rows that hold anything. An `.xlsx` sheet is read cell by cell, so one far-off cell costs no dense grid.
fn rows(workbook: &mut Workbook, name: &str) -> io::Result<Vec<Row>> {
    let (mut rows, mut padding): (Vec<Row>, usize) = (Vec::new(), 0);
    let mut add = |(line, position): (u32, u32), data: &Data| {
        let (line, position, cell) = (u64::from(line) + 1, position as usize, cell(data));
        if cell.is_blank() {
            return Ok(());
        }
        if rows.last().is_none_or(|row| row.place.line != line) {
            rows.push(Row::default());
        }
        let last = rows.len() - 1;
        let row = &mut rows[last];
        row.place.line = line;
        padding += position.saturating_sub(row.width());
        if position >= limits::COLUMNS || padding > limits::SHEET_GAPS || row.bytes() > limits::ROW_BYTES {
            return Err(io::Error::other(format!("line {line} takes the sheet past the limits; save it as CSV")));
        }
        (row.width()..position).for_each(|_| row.push(Cell::EMPTY));
        row.push(cell);
        Ok(())
    };
    if let Sheets::Xlsx(workbook) = workbook {
        let mut cells = match workbook.worksheet_cells_reader(name) {
            Err(calamine::XlsxError::NotAWorksheet(_)) => return Ok(Vec::new()),
            cells => cells.map_err(damaged)?,
        };
        while let Some(cell) = cells.next_cell().map_err(damaged)? {
            add(cell.get_position(), &cell.get_value().clone().into())?;
        }
    } else {
        let range = workbook.worksheet_range(name).map_err(damaged)?;
        let (top, left) = range.start().unwrap_or_default();
        range
            .used_cells()
            .try_for_each(|(line, position, data)| add((top + line as u32, left + position as u32), data))?;
    }
    Ok(rows)
}

fn cell(data: &Data) -> Cell<'_> {
    match data {
        Data::Int(value) => Cell::Integer(*value),
        Data::Float(value) => Cell::Number(*value),
        Data::Bool(value) => Cell::Boolean(*value),
        Data::String(text) | Data::DateTimeIso(text) | Data::DurationIso(text) => Cell::Text(text),
        // A time of day alone falls on the first day of 1970, as it does in text.
        Data::DateTime(time) if time.is_duration() || time.as_f64() < 1.0 => {
            Cell::Time((time.as_f64() * SECONDS_PER_DAY * 1e3).round() / 1e3)
        }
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
