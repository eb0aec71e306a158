//! A small table that is whole in memory, as CSV or as a workbook. Its first row holds the headings.

use featsmith::model::Note;
use rust_xlsxwriter::{Format, Workbook, XlsxError};

use super::disarm::{disarmed, disarming};
use crate::rows::cell::Cell;

/// The bytes of a CSV file, and what the user should hear of them.
pub fn as_csv(rows: &[Vec<Cell>]) -> Result<(Vec<u8>, Option<Note>), String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    let mut count = 0;
    for row in rows {
        let texts = row.iter().map(|&cell| disarmed(cell, &mut count).into_owned());
        writer.write_record(texts).map_err(|error| error.to_string())?;
    }
    Ok((writer.into_inner().map_err(|error| error.to_string())?, disarming(count, "a workbook")))
}

/// The bytes of an Excel workbook of one sheet. Text is stored as text, so none of it is run.
pub fn as_workbook(name: &str, rows: &[Vec<Cell>]) -> Result<Vec<u8>, String> {
    let write = || -> Result<Vec<u8>, XlsxError> {
        // A cell keeps all its digits, and shows a few.
        let is_long = |value: f64| (0.001..1000.0).contains(&value.abs()) && value.to_string().len() > 9;
        let short = Format::new().set_num_format("0.0000");
        let mut workbook = Workbook::new();
        let sheet = workbook.add_worksheet().set_name(name)?.set_freeze_panes(1, 0)?;
        sheet.set_row_format(0, &Format::new().set_bold())?;
        for (row, cells) in (0..).zip(rows) {
            for (column, cell) in (0..=u16::MAX).zip(cells) {
                match *cell {
                    Cell::Number(value) if is_long(value) => {
                        sheet.write_number_with_format(row, column, value, &short)?
                    }
                    Cell::Number(value) => sheet.write_number(row, column, value)?,
                    other => sheet.write_string(row, column, other.text())?,
                };
            }
        }
        sheet.autofit();
        workbook.save_to_buffer()
    };
    write().map_err(|error| error.to_string())
}
