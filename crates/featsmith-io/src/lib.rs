//! Files in and out: tables from CSV, Excel and Parquet, results as CSV or Parquet, and the model file.

mod error;
mod files;

pub use error::{Error, Result};
pub use files::{AtomicFile, load_model, save_model, write_atomically};
