//! Each format as a stream of raw rows. None of them knows where the table stands among its rows.

pub mod guard;
pub mod parquet;
pub mod text;
pub mod workbook;
