//! Cell counting, code lengths and scans over subsets of columns.

mod aligned;
mod bits;
mod code;
mod coded;
mod concept;
mod describe;
mod discover;
mod residuals;
mod rule;
mod rule_text;
mod scan;
mod subsets;
mod survey;

pub use self::aligned::in_columns;
pub use self::bits::Bits;
pub use self::code::{code_length, sequence_length};
pub use self::describe::{describe, summarise_rule};
pub use self::discover::{Discoveries, discover};
pub use self::rule::complete_keys;
pub use self::survey::Survey;
