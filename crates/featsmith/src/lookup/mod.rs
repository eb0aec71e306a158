//! Cell counting, code lengths and scans over subsets of columns.

mod bits;
mod code;
mod coded;
mod concept;
mod describe;
mod discover;
mod rule;
mod scan;
mod subsets;
mod survey;

pub use self::bits::Bits;
pub use self::code::{code_length, sequence_length};
pub use self::describe::{describe, in_columns};
pub use self::discover::{Discoveries, discover};
pub use self::rule::complete_keys;
pub use self::survey::Survey;
