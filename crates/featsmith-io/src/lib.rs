//! Files in and out: tables from text, workbooks and Parquet, results as CSV or Parquet, and the model file.
//!
//! A [`Source`] gives bytes, and a [`Reader`] finds the table in them. For a fit, [`learn()`] surveys every cell to
//! decide what each column holds. For a model, [`Applier`] reads block by block as the schema says. `docs/reading.md`
//! gives the rules, and `docs/architecture.md` the layers.

mod apply;
mod bytes;
mod cells;
mod columns;
mod error;
mod files;
mod formats;
mod frame;
mod learn;
mod limits;
mod message;
mod place;
mod reader;
mod related;
mod rows;
mod settings;
mod training;
mod write;

pub use apply::score::Scored;
pub use apply::{Applier, Checked, RowBlock};
pub use bytes::source::Source;
pub use cells::spelling::{DateOrder, DecimalMark};
pub use columns::codes::{is_long_code, repeats_long_numbers};
pub use columns::weights::weights;
pub use error::{Error, Result};
pub use files::{AtomicFile, load_model, save_model, write_atomically};
pub use learn::learn;
pub use learn::learned::Learned;
pub use learn::roles::Roles;
pub use limits::{COLUMNS as MOST_COLUMNS, LEVELS as MOST_LEVELS};
pub use place::Place;
pub use reader::Reader;
pub use reader::layout::{FileFormat, Layout};
pub use related::RelatedFile;
pub use rows::cell::Cell;
pub use rows::row::Row;
pub use settings::Settings;
pub use write::field::{Field, FieldType};
pub use write::sink::Sink;
pub use write::{Writer, sheet};
