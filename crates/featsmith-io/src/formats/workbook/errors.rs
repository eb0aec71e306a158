//! What can be wrong with a workbook.

use std::fmt::Display;
use std::io;

use crate::limits;

pub fn damaged(error: impl Display) -> io::Error {
    io::Error::other(format!("the workbook is damaged or protected ({error})"))
}

pub fn overexpanded() -> io::Error {
    let factor = limits::EXPANSION;
    let size = limits::WORKBOOK_BYTES >> 30;
    io::Error::other(format!(
        "the workbook expands past the limit of {factor} times or {size} GB; save the sheet as CSV"
    ))
}
