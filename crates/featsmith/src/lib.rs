//! The featsmith engine: a [`table::Table`] goes in, a [`model::Model`] comes out.
//!
//! The engine reads no file, prints nothing and knows nothing of Python. Each module imports only from those before
//! it in this list: `table`, `derive`, `formula`, `eval`, `objective`, `linear`, `effect`, `lookup`, `evolve`,
//! `learner`, `model`, `checks`, `search`.

pub mod checks;
pub mod control;
pub mod derive;
pub mod effect;
pub mod error;
pub mod eval;
pub mod evolve;
pub mod formula;
pub mod learner;
pub mod linear;
pub mod lookup;
pub mod memory;
pub mod model;
pub mod objective;
pub mod options;
pub mod random;
pub mod search;
mod sorting;
pub mod table;
mod threads;
pub mod vector;

pub use error::{Error, Result};
