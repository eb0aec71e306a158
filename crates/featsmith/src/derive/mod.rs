//! Works out the values of variables from the columns that were given, and learns a schema's variables from those
//! values. `table` only describes them.

mod census;
mod date_parts;
mod encode;
mod history;
mod learn;
pub mod related;
mod sliding;
mod ticks;
mod tokens;

pub use self::census::Census;
pub use self::history::{NextStep, NextSteps, Offering, Recalled, RowsOfSteps, Shortfall, Survey, role_of_base};
pub use self::tokens::TextColumns;
