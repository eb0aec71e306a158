//! The operators of genetic programming: variation, survival and a measure of diversity.

mod survival;
mod variation;

pub use self::survival::{diversity, lexicase, tournament};
pub use self::variation::{Alphabet, crossover, crossover_within};
