//! Cell counting, code lengths and scans over subsets of columns.

mod code;
mod describe;
mod discover;
mod rule;

pub use self::code::code_length;
pub use self::describe::describe;
pub use self::discover::{Discoveries, Survey, discover};
