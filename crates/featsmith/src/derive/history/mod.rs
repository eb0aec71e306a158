//! Chooses history variables and works them out. They join a table as further columns, each named as a formula writes
//! it.

mod candidates;
mod level;
mod recall;
mod seasons;
mod survey;
mod ticks;
mod timeline;

pub use self::recall::Recalled;
pub use self::survey::Survey;
