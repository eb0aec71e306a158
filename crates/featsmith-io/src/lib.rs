//! Files in and out: tables from text, workbooks and Parquet, results as CSV or Parquet, and the model file.
//!
//! A [`Source`] gives rows of raw cells in any format, and a [`Reader`] finds the table among them. For a fit,
//! [`learn`] surveys every cell to decide what each column holds. For a model, [`Applier`] reads block by block as the
//! schema says. `docs/reading.md` gives the rules.

mod apply;
mod cells;
mod error;
mod files;
mod formats;
mod frame;
mod learn;
mod limits;
mod packed;
mod reader;
mod row;
mod settings;
mod source;
mod spelling;
mod write;

pub use apply::{Applier, Block, Scored};
pub use cells::codes::{is_long_code, repeats_long_numbers};
pub use error::{Error, Result};
pub use files::{AtomicFile, load_model, save_model, write_atomically};
pub use learn::{Learned, Roles, learn, weights};
pub use limits::{COLUMNS as MOST_COLUMNS, LEVELS as MOST_LEVELS};
pub use reader::{Layout, Reader};
pub use row::{Cell, Place, Row, Type};
pub use settings::Settings;
pub use source::Source;
pub use spelling::{DateOrder, Mark};
pub use write::{Field, Sink, Writer, sheet};
