//! What can be wrong with a Parquet file.

use std::fmt::Display;
use std::io;

pub fn damaged(error: impl Display) -> io::Error {
    io::Error::other(format!("the Parquet file is damaged or cut short ({error})"))
}
