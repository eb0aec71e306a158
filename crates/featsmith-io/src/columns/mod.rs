//! What a whole column holds and how it is spelled, which no single cell can show.

pub mod codes;
pub mod levels;
mod look;
pub mod respellings;
pub mod tally;
pub mod weights;
